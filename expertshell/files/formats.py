"""Tables that are not delimited text: workbooks, Parquet and JSON Lines."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from expertshell.engines.kernels import Integers, Progress
from expertshell.errors import ExpertShellError, Notify
from expertshell.files.delimited import delimited
from expertshell.files.tables import Block
from expertshell.files.text import WORKBOOKS, check_packing, reporting, text_blocks
from expertshell.files.workbooks import sheet_rows

_BLOCK_CELLS = 1_000_000
_CELL_BYTES = 4  # of a short cell, as text


@contextmanager
def _unreadable(path: Path, kind: str) -> Iterator[None]:
    try:
        with reporting("read", path):
            path.open("rb").close()
            yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:200]
        raise ExpertShellError(f"{path} cannot be read as {kind}: {cause}") from None


def workbook(path: Path, notify: Notify, progress: Progress) -> Iterator[Block]:
    """The reader of text finds the sheet's header. A cell may hold line breaks."""
    rows = sheet_rows(path, notify)
    row_of_line = np.repeat(np.arange(len(rows) + 1), [1, *(row.count("\n") for row in rows)])
    for block in delimited(path, notify, progress, iter(["".join(rows)]), "\t"):
        yield block._replace(lines=row_of_line[block.lines])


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


def _letters(column: pl.Series) -> int:
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    texts = column.str if column.dtype == pl.String else column.cat
    return int(texts.len_bytes().cast(pl.Int64).sum()) if is_text else 0


def parquet(path: Path, notify: Notify, progress: Progress) -> Iterator[Block]:
    with _unreadable(path, "Parquet"):
        table = pl.scan_parquet(path.absolute(), glob=False)
        height, width = table.select(pl.len()).collect().item(), max(1, len(table.collect_schema()))
        step, packed, letters = max(1000, _BLOCK_CELLS // width), path.stat().st_size, 0
        check_packing(path, _CELL_BYTES * height * width, packed)
        for first in range(0, max(height, 1), step):
            frame = table.slice(first, step).collect()
            # So far, the cells that repeat a text all share it.
            check_packing(path, letters := letters + sum(map(_letters, frame)), packed)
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
    with _unreadable(path, "JSON Lines"):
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
