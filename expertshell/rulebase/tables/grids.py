"""The cells of a decision table as text, from the rule file itself, a CSV file or a sheet."""

import csv
import io
import re
from bisect import bisect_left
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from expertshell.errors import ExpertShellError, Source, Span
from expertshell.files.text import WORKBOOKS, read_text, refuse_sheet, require_file
from expertshell.syntax.table_tokens import cells_of
from expertshell.syntax.tree import DecisionTable, Word

MAX_ROWS = 200_000
MAX_COLUMNS = 200
MAX_TITLES = 12  # rows above the header

THEN = re.compile(r"then\b:?\s*", re.IGNORECASE)
_POINT_AND_THREE = re.compile(r"(?<![\w,])(?<![0-9]\.)[1-9][0-9]{0,2}\.[0-9]{3}(?!\w|[.,][0-9])")
_DECIMAL_POINT = re.compile(
    r"(?<![0-9])(?<![0-9]\.)(?:0\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))(?![0-9]|\.[0-9])"
)
_DECIMAL_COMMA = re.compile(r"[0-9],[0-9]")


class CellGrid(NamedTuple):
    """The header and the rows below it. Each row's span holds its cells in order."""

    rows: list[list[str]]
    spans: list[Span]

    def cell(self, row: int, column: int) -> Word:
        """A cell with its place in the source."""
        source, position, _ = self.spans[row]
        for text in self.rows[row][: column + 1]:
            position = source.text.index(text, source.text.index("|", position) + 1) + len(text)
        text = self.rows[row][column]
        return Word("NAME", text, "", position - len(text), position)


class SheetSource(Source):
    """A CSV file or a sheet, written out as rows of `| a | b |` so that messages can quote it.

    Each line has the number of its row.
    """

    def __init__(self, name: str, rows: list[list[str]]) -> None:
        super().__init__(name, "".join(f"| {' | '.join(row)} |\n" if row else "\n" for row in rows))
        self.rows = rows

    def place(self, span: Span) -> str:
        header = next((row for row in self.rows if any(map(THEN.match, row))), [])
        row = self.rows[span.line - 1] if span.line <= len(self.rows) else []
        ends = list(accumulate(len(cell) + len("| ") + 1 for cell in row))
        column = bisect_left(ends, span.column)
        if span.column == 1 or column >= len(header):
            return f"{self.name}, row {span.line}"
        return f"{self.name}, row {span.line}, column `{header[column] or column + 1}`"


def written_grid(table: DecisionTable) -> CellGrid:
    """The rows that stand in the rule file."""
    _check_size(len(table.rows) - 1, "this table")
    spans = [Span(table.span.source, row.start, row.end) for row in table.rows]
    return CellGrid([cells_of(row.text) for row in table.rows], spans)


def file_grid(path: Path, sheet: str | None, encoding: str | None) -> CellGrid:
    """The rows of a file from its header on, which is the first row with a `then` column."""
    require_file(path)
    refuse_sheet(path, sheet)
    rows = _sheet_rows(path, sheet) if path.suffix.lower() in WORKBOOKS else _csv_rows(path, encoding)
    filled = [number for number, row in enumerate(rows) if any(row)]
    headers = (number for number in filled[: MAX_TITLES + 1] if any(map(THEN.match, rows[number])))
    first = next(headers, None)
    if first is None:
        raise ExpertShellError(f"{path} has no column that concludes something", "head one `then NAME`")
    _check_size(len(filled) - filled.index(first) - 1, str(path))
    source = SheetSource(str(path) if sheet is None else f"{path}, sheet `{sheet}`", rows)
    numbers, starts = filled[filled.index(first) :], source.line_starts
    return CellGrid(
        [rows[at] for at in numbers], [Span(source, starts[at], starts[at + 1] - 1) for at in numbers]
    )


def _check_size(rows: int, what: str) -> None:
    if rows > MAX_ROWS:
        raise ExpertShellError(f"{what} has more than {MAX_ROWS:,} rows", "split it into several tables")


def _one_line(cell: str) -> str:
    return " ".join(cell.split())


def _csv_rows(path: Path, encoding: str | None) -> list[list[str]]:
    """The separator is the one that cuts the header into the most cells."""
    text = read_text(path, encoding)
    header = re.search(r'(?im)^(?:.*[\t;,|"])?[ ]*then\b.*', text[:100_000])
    separator = max(
        "\t;,|", key=lambda each: len(next(csv.reader([header[0] if header else ""], delimiter=each), []))
    )
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    filled = 0
    try:
        for cells in reader:
            rows.append([_one_line(cell) for cell in cells])
            filled += any(cells)
            _check_size(filled - MAX_TITLES - 1, str(path))
    except csv.Error as error:
        raise ExpertShellError(f"{path}, row {len(rows) + 1}: {error}", 'a " may never be closed') from None
    if separator == ";" and header:
        _refuse_doubtful_points(path, rows)
    return rows


def _refuse_doubtful_points(path: Path, rows: list[list[str]]) -> None:
    """Where spreadsheets save with semicolons, `2.500` is mostly 2500. Only a number like `4.25` says not."""
    header = next((at for at, row in enumerate(rows) if any(map(THEN.match, row))), len(rows))
    lines = [";".join(row) for row in rows[header + 1 :]]
    text = "\n".join(lines)
    doubtful = _POINT_AND_THREE.search(text)
    if doubtful and (_DECIMAL_COMMA.search(text) or not _DECIMAL_POINT.search(text)):
        row, written = header + 2 + text.count("\n", 0, doubtful.start()), doubtful[0]
        whole = written.replace(".", "")
        raise ExpertShellError(
            f"{path}, row {row}: `{written}` could mean {whole} or {float(written):g}",
            f"write `{whole}` or `{written}0`",
        )


def _sheet_rows(path: Path, name: str | None) -> list[list[str]]:
    from expertshell.files.workbooks.reader import fill_merged, read_sheets

    sheets, _ = read_sheets(path, name, only_first=False)
    with_table = [
        sheet
        for sheet in sheets
        if any(THEN.match(cell) for row in sheet.rows[: MAX_TITLES + 1] for cell in row)
    ]
    if len(with_table) > 1:
        names = " or ".join(f'`sheet "{sheet.name}"`' for sheet in with_table[:5])
        raise ExpertShellError(f"several sheets of {path} hold a table", f"add {names}")
    for sheet in with_table or sheets:
        if sheet.error:
            raise ExpertShellError(*sheet.error)
    if not with_table:
        return []
    (sheet,) = with_table
    header = next(place for place, row in enumerate(sheet.rows) if any(map(THEN.match, row)))
    fill_merged(path, sheet, header, len(sheet.rows[header]))
    rows: list[list[str]] = [[] for _ in range(sheet.lines[-1])]
    for line, cells in zip(sheet.lines, sheet.rows, strict=True):
        rows[line - 1] = [_one_line(cell) for cell in cells]
    return rows
