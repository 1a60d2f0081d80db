"""The number formats of .xls files."""

import io
from pathlib import Path

import xlrd

from expertshell.files.workbooks.formats import PLAIN, Details, number_format


class Xls:
    def __init__(self, path: Path) -> None:
        self._book = xlrd.open_workbook(str(path), io.StringIO(), formatting_info=True, on_demand=True)
        self._formats = {}
        for number, style in enumerate(self._book.xf_list):
            spelled = self._book.format_map.get(style.format_key)
            if spelled and (found := number_format(spelled.format_str or "")) != PLAIN:
                self._formats[number] = found

    def details(self, sheet: str) -> Details:
        cells, details = self._book.sheet_by_name(sheet), Details()
        for row in range(cells.nrows):
            for column in range(cells.row_len(row)):
                if found := self._formats.get(cells.cell_xf_index(row, column)):
                    details.formats[row, column] = found
        return details
