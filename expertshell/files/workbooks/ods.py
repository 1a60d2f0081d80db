"""The percentages, currencies, merged cells and formulas of .ods files, which are zipped XML."""

from itertools import product
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from expertshell.files.workbooks.formats import PERCENTAGE, Details, NumberFormat

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


class Ods:
    def __init__(self, archive: ZipFile) -> None:
        self._sheets: dict[str, Details] = {}
        details, row = Details(), 0
        with archive.open("content.xml") as content:
            for _, element in ElementTree.iterparse(content):
                if element.tag == f"{_TABLE}table-row":
                    rows = range(row, row + _count(element, "rows-repeated"))
                    _add_row(details, element, rows)
                    row = rows.stop
                    element.clear()
                elif element.tag == f"{_TABLE}table":
                    self._sheets[element.get(f"{_TABLE}name", "")] = details
                    details, row = Details(), 0

    def details(self, sheet: str) -> Details:
        return self._sheets[sheet]


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _add_row(details: Details, element: Element, rows: range) -> None:
    """One element stands for all the equal rows, or equal cells, that follow each other."""
    column = 0
    for cell in element:
        columns = range(column, column + _count(cell, "columns-repeated"))
        kind = cell.get(f"{_OFFICE}value-type")
        if kind in ("percentage", "currency"):
            currency = NumberFormat(currency=cell.get(f"{_OFFICE}currency", ""))
            found = PERCENTAGE if kind == "percentage" else currency
            details.formats.update(dict.fromkeys(product(rows, columns), found))
        # A formula whose result is an empty text has no type either, but it has an empty paragraph.
        if kind is None and cell.get(f"{_TABLE}formula") and not len(cell):
            details.uncomputed = details.uncomputed or (rows.start, column)
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height > 1 or width > 1:
            details.merged += [((row, column), (row + height - 1, column + width - 1)) for row in rows]
        column = columns.stop
