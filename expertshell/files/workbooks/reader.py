"""A workbook's sheets as rows of text.

calamine holds a whole sheet in memory, and ends the process where that fails. So this module runs in a
process of its own, with a limit on its memory, and answers in JSON.
"""

import json
import subprocess
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol
from zipfile import ZipFile, is_zipfile

from expertshell.errors import ExpertShellError, did_you_mean, listing
from expertshell.files.text import check_packing, require_file
from expertshell.files.workbooks.formats import PLAIN, Details, NumberFormat, Place
from expertshell.files.workbooks.ods import Ods
from expertshell.files.workbooks.xlsx import Xlsx

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAX_MEMORY = 2 * 2**30
_STRAY_CELL = "delete any stray cell far from the table"


class Sheet(NamedTuple):
    """The rows that hold anything, from the sheet's first used column on."""

    name: str
    lines: list[int]  # each row's number, as the spreadsheet shows it
    rows: list[list[str]]
    stored: list[list[str | None]]  # for each cell, as `Block.stored` has it
    merged: list[tuple[Place, Place]]  # first and last cells, each as a line and a place in its row
    error: tuple[str, str] | None = None  # the message and help of an error, should this sheet be chosen


def read_sheets(path: Path, name: str | None, only_first: bool) -> tuple[list[Sheet], int]:
    """The sheet of this name, or else the visible ones that hold anything; and how many are visible."""
    require_file(path)
    request = json.dumps([str(path), name, only_first]).encode()
    done = subprocess.run([sys.executable, "-P", "-m", __name__], input=request, capture_output=True)
    if done.returncode:
        raise ExpertShellError(
            f"{path} is damaged, or needs more than {MAX_MEMORY >> 30} GB of memory",
            f"{_STRAY_CELL}, name one sheet with --sheet, or save it as CSV",
        )
    found = json.loads(done.stdout)
    if "error" in found:
        raise ExpertShellError(*found["error"])
    return [Sheet(*each) for each in found["sheets"]], found["visible"]


def fill_merged(path: Path, sheet: Sheet, header: int, width: int) -> None:
    """Give each cell of a merged range its value. A title or a column's name does not spread sideways."""
    _, lines, rows, stored, merged, _ = sheet
    packed, added = path.stat().st_size, 0
    for (top, left), (bottom, right) in merged:
        first, end = bisect_left(lines, top), bisect_right(lines, bottom)
        if first == end or lines[first] != top:
            continue
        columns = range(left, min(right + 1, width)) if first > header else [left]
        added += (end - first) * len(columns) * (len(rows[first][left]) + 1)
        check_packing(path, added, packed)
        for row in range(first, end):
            for column in columns:
                rows[row][column], stored[row][column] = rows[first][left], stored[first][left]


def _number_text(number: float, shown: NumberFormat) -> str:
    # A spreadsheet shows 15 digits, which hides the error in 0.1 + 0.2. A long account number keeps all.
    if 1e13 <= abs(number) < 1e21:
        text = f"{Decimal(repr(number)):f}".removesuffix(".0")
    else:
        text = f"{number:.15g}"
    if shown.is_percentage:
        text = f"{Decimal(text).scaleb(2):f}"
    return f"{text}%" if shown.has_percent_sign else text


def _cell(value: Any, shown: NumberFormat) -> tuple[str, str | None]:
    """A cell's text, and its entry in `Sheet.stored`."""
    if isinstance(value, str):
        return value.replace("\r", "").strip(), None
    if isinstance(value, bool):
        return str(value).lower(), None
    if isinstance(value, int | float):
        return _number_text(value, shown), shown.currency
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat(), ""
    if isinstance(value, date | time):
        return value.isoformat(), ""
    if isinstance(value, timedelta):
        return str(value), ""
    return str(value.value), None  # an error, such as #DIV/0!


def _reference(row: int, column: int) -> str:
    """`B3` for row 2 and column 1."""
    letters = ""
    while column >= 0:
        letters = chr(ord("A") + column % 26) + letters
        column = column // 26 - 1
    return f"{letters}{row + 1}"


class _DetailsReader(Protocol):
    def details(self, sheet: str) -> Details: ...


def _details_reader(path: Path) -> _DetailsReader:
    # A newer .xls may have a small zip archive inside it, which holds its colours.
    if is_zipfile(path) and (archive := ZipFile(path)).infolist()[0].header_offset == 0:
        return Ods(archive) if "content.xml" in archive.namelist() else Xlsx(archive)
    from expertshell.files.workbooks.xls import Xls

    return Xls(path)


class _Workbook:
    def __init__(self, path: Path, book: "CalamineWorkbook") -> None:
        self._path, self._book = path, book
        self._details = _details_reader(path)
        self._packed, self._unpacked = path.stat().st_size, 0

    def sheet(self, name: str) -> Sheet:
        from python_calamine import CalamineError

        knows_merged = not isinstance(self._details, Ods)
        try:
            values = self._book.get_sheet_by_name(name, load_merged_cells=knows_merged)
        except CalamineError as error:
            return Sheet(name, [], [], [], [], _unreadable(self._path, error))
        details = self._details.details(name)
        if knows_merged:
            details.merged = values.merged_cell_ranges
        sheet = self._as_text(values, details)
        if details.uncomputed:
            cell = f"cell {_reference(*details.uncomputed)} of sheet `{name}`"
            message = f"{self._path}:{details.uncomputed[0] + 1}: the formula in {cell} has no stored value"
            return sheet._replace(error=(message, "recalculate the workbook in a spreadsheet, and save it"))
        return sheet

    def _as_text(self, values: "CalamineSheet", details: Details) -> Sheet:
        sheet = Sheet(values.name, [], [], [], [])
        if values.start is None or values.end is None:
            return sheet
        left, right = values.start[1], values.end[1]
        rows: Iterator[list[Any]] = values.iter_rows(preserve_errors=True)
        for number, row in enumerate(rows):
            if row.count("") == len(row):
                continue
            cells = [
                _cell(value, details.formats.get((number, column), PLAIN))
                for column, value in enumerate(row[left - right - 1 :], left)
            ]
            texts = [text for text, _ in cells]
            self._unpacked += len(texts) + sum(map(len, texts))
            check_packing(self._path, self._unpacked, self._packed)
            if any(texts):
                sheet.lines.append(number + 1)
                sheet.rows.append(texts)
                sheet.stored.append([stored for _, stored in cells])
        for (top, first), (bottom, last) in details.merged:
            if left <= first <= right:
                sheet.merged.append(((top + 1, first - left), (bottom + 1, last - left)))
        return sheet


def _unreadable(path: Path, error: Exception) -> tuple[str, str]:
    cause = str(error).partition("\n")[0][:200]
    return f"{path} cannot be read as a workbook: {cause}", _STRAY_CELL if "Cell limit" in cause else ""


def _sheet_named(path: Path, name: str, names: list[str]) -> str:
    for each in names:
        if each.strip().casefold() == name.strip().casefold():
            return each
    hint = did_you_mean(name, names) or f"its sheets are {listing(names, most=40)}"
    raise ExpertShellError(f"{path} has no sheet `{name}`", hint)


def _answer(path: Path, name: str | None, only_first: bool) -> dict[str, object]:
    import python_calamine as calamine

    try:
        with calamine.load_workbook(path) as book:
            visible = [
                each.name
                for each in book.sheets_metadata
                if each.visible == calamine.SheetVisibleEnum.Visible
                and each.typ == calamine.SheetTypeEnum.WorkSheet
            ]
            names = visible if name is None else [_sheet_named(path, name, book.sheet_names)]
            sheets = []
            for sheet in map(_Workbook(path, book).sheet, names):
                if sheet.rows or sheet.error:
                    sheets.append(sheet)
                    if only_first:
                        break
            return {"sheets": sheets, "visible": len(visible)}
    except calamine.CalamineError as error:
        return {"error": _unreadable(path, error)}
    except ExpertShellError as error:
        return {"error": [error.message, error.help]}


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # there is no such limit, or a lower one
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    file, sheet_name, only_first = json.load(sys.stdin)
    print(json.dumps(_answer(Path(file), sheet_name, only_first)))
