"""Tables that are not delimited text: workbooks, Parquet and JSON Lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from expertshell.engines.kernels import Progress
from expertshell.errors import ExpertShellError, Notify
from expertshell.files.delimited import delimited
from expertshell.files.export import plain
from expertshell.files.json_lines import json_lines
from expertshell.files.tables import BLOCK_CELLS, Block
from expertshell.files.text import WORKBOOKS, check_packing, reporting
from expertshell.files.values import value_text
from expertshell.files.workbooks import sheet_rows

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
    """As answers: a list stands for several choices, and a struct gives each its sureness."""
    column = plain(column)
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        column = column.cast(pl.List(pl.String)).list.join(", ").replace("", "none")
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return pl.Series(column.name, [value_text(each) or None for each in column.to_list()], pl.String)
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.str.strip_suffix(".0")
    return text if column.dtype.is_numeric() else text.str.strip_chars().replace("", None)


def _letters(column: pl.Series) -> int:
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    texts = column.str if column.dtype == pl.String else column.cat
    return int(texts.len_bytes().cast(pl.Int64).sum()) if is_text else 0


def parquet(path: Path, notify: Notify, progress: Progress) -> Iterator[Block]:
    with _unreadable(path, "Parquet"):
        table = pl.scan_parquet(path.absolute(), glob=False)
        height, width = table.select(pl.len()).collect().item(), max(1, len(table.collect_schema()))
        step, packed, letters = max(1000, BLOCK_CELLS // width), path.stat().st_size, 0
        check_packing(path, _CELL_BYTES * height * width, packed)
        for first in range(0, max(height, 1), step):
            frame = table.slice(first, step).collect()
            # So far, the cells that repeat a text all share it.
            check_packing(path, letters := letters + sum(map(_letters, frame)), packed)
            cells = pl.DataFrame({column.name: as_text(column) for column in frame})
            yield Block(str(path), cells, np.arange(first + 1, first + 1 + frame.height), frame)
            progress(min(1, (first + step) / max(height, 1)))


READERS = dict.fromkeys(WORKBOOKS, workbook) | {
    ".parquet": parquet,
    ".jsonl": json_lines,
    ".ndjson": json_lines,
}
