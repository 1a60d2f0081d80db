"""Tables that are not delimited text: workbooks, Parquet and JSON Lines."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from expertshell.engines.kernels import Integers, Progress
from expertshell.errors import ExpertShellError, Notify
from expertshell.files.tables import Block, delimited
from expertshell.files.text import WORKBOOKS, reporting, text_blocks

_BLOCK_CELLS = 1_000_000


@contextmanager
def _unreadable(path: Path, kind: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        with reporting("read", path):
            path.open("rb").close()
            yield
    except errors as error:
        cause = str(error).partition("\n")[0][:200]
        raise ExpertShellError(f"{path} cannot be read as {kind}: {cause}") from None


def _cell_text(cell: Any) -> str:
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # as many digits as a spreadsheet shows
    return str(cell).lower() if isinstance(cell, bool) else str(getattr(cell, "value", cell))


def workbook(path: Path, notify: Notify, progress: Progress) -> Iterator[Block]:
    """The first visible sheet that holds anything. The reader of text finds its header."""
    import python_calamine as calamine

    with _unreadable(path, "a workbook", calamine.CalamineError), calamine.load_workbook(path) as book:
        names = [
            each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible
        ]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        if (sheet := next((each for each in sheets if each.start), None)) is None:
            raise ExpertShellError(f"{path} is empty")
        rows: Sequence[Sequence[object]] = sheet.to_python(preserve_errors=True)
    if len(names) > 1:
        notify(f"{path} has {len(names)} sheets; `{sheet.name}` is the one that is read.")
    text, rows_at = io.StringIO(), [0]
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number, row in enumerate(rows, 1 + (sheet.start or [0])[0]):
        writer.writerow(cells := [_cell_text(cell).replace("\r", "") for cell in row])
        rows_at += [number] * (1 + "".join(cells).count("\n"))
    for block in delimited(path, notify, progress, iter([text.getvalue()]), "\t"):
        yield block._replace(lines=np.array(rows_at)[block.lines])


def as_text(column: pl.Series) -> pl.Series:
    """A list stands for several choices. What has no text, such as a struct, is left empty."""
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        column = column.cast(pl.List(pl.String)).list.join(", ").replace("", "none")
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.Series(
            column.name, [str(each) if each is not None else None for each in column.to_list()], pl.String
        )
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.str.strip_suffix(".0")
    return text if column.dtype.is_numeric() else text.str.strip_chars().replace("", None)


def _typed_block(path: Path, frame: pl.DataFrame, lines: Integers) -> Block:
    return Block(str(path), pl.DataFrame([as_text(column) for column in frame]), lines, frame)


def parquet(path: Path, notify: Notify, progress: Progress) -> Iterator[Block]:
    with _unreadable(path, "Parquet", pl.exceptions.PolarsError, pl.exceptions.PanicException):
        table = pl.scan_parquet(path.absolute(), glob=False)
        height, step = (
            table.select(pl.len()).collect().item(),
            max(1000, _BLOCK_CELLS // max(1, len(table.collect_schema()))),
        )
        for first in range(0, max(height, 1), step):
            frame = table.slice(first, step).collect()
            yield _typed_block(path, frame, np.arange(first + 1, first + 1 + frame.height))
            progress(min(1, (first + step) / max(height, 1)))


def _json_frames(path: Path) -> Iterator[tuple[pl.DataFrame, Integers]]:
    first = 1
    for text in text_blocks(path):
        lines = text.split("\n")
        numbers = np.array([number for number, line in enumerate(lines, first) if line.strip()], np.int64)
        try:
            if len(numbers):
                yield pl.read_ndjson(text.encode(), infer_schema_length=None), numbers
        except pl.exceptions.PolarsError as error:
            for number in numbers:
                try:
                    if not isinstance(json.loads(lines[number - first]), dict):
                        raise ValueError("it is no object")
                except (ValueError, RecursionError) as cause:
                    raise ExpertShellError(
                        f"{path}:{number}: this line is not a row in JSON: {getattr(cause, 'msg', cause)}"
                    ) from None
            raise ExpertShellError(
                f"{path}:{first}: the rows from here on do not fit one table: {error}"
            ) from None
        first += len(lines) - 1


def json_lines(path: Path, notify: Notify, progress: Progress) -> Iterator[Block]:
    """Read twice, since any row may be the first to have a key."""
    with _unreadable(path, "JSON Lines", pl.exceptions.PolarsError, pl.exceptions.PanicException):
        if not (shapes := [frame.clear() for frame, _ in _json_frames(path)]):
            raise ExpertShellError(f"{path} is empty")
        empty = pl.concat(shapes, how="diagonal_relaxed")
        for number, (frame, lines) in enumerate(_json_frames(path), 1):
            yield _typed_block(path, pl.concat([empty, frame], how="diagonal_relaxed"), lines)
            progress(number / len(shapes))


READERS = dict.fromkeys(WORKBOOKS, workbook) | {
    ".parquet": parquet,
    ".jsonl": json_lines,
    ".ndjson": json_lines,
}
