"""Parquet as a table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from expertshell.errors import ExpertShellError
from expertshell.files.formats import as_text, stored_marks
from expertshell.files.tables import BLOCK_CELLS, Block
from expertshell.files.text import check_packing, reporting, require_file
from expertshell.kernels import Progress

_CELL_BYTES = 4  # of a short cell, as text


def _letters(column: pl.Series) -> int:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return 0
    column = column.alias("")  # polars would take a name like `^a$` for a pattern
    texts = column.str if column.dtype == pl.String else column.cat
    return int(texts.len_bytes().cast(pl.Int64).sum())


def parquet_blocks(path: Path, progress: Progress) -> Iterator[Block]:
    require_file(path)
    try:
        with reporting("read", path):
            yield from _blocks(path, progress)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:200]
        raise ExpertShellError(f"{path} cannot be read as Parquet: {cause}") from None


def _blocks(path: Path, progress: Progress) -> Iterator[Block]:
    table = pl.scan_parquet(path.absolute(), glob=False)
    height, width = table.select(pl.len()).collect().item(), max(1, len(table.collect_schema()))
    step, packed, letters = max(1000, BLOCK_CELLS // width), path.stat().st_size, 0
    check_packing(path, _CELL_BYTES * height * width, packed)
    for first in range(0, max(height, 1), step):
        frame = table.slice(first, step).collect()
        # So far, the cells that repeat a text all share it.
        check_packing(path, letters := letters + sum(map(_letters, frame)), packed)
        cells = pl.DataFrame({column.name: as_text(column) for column in frame})
        stored = pl.DataFrame({column.name: stored_marks(column) for column in frame})
        yield Block(str(path), cells, np.arange(first + 1, first + 1 + frame.height), frame, stored=stored)
        progress(min(1, (first + step) / max(height, 1)))
