"""The columns of a caller's table: a DataFrame of polars or pandas, or a dict of lists or arrays."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from expertshell.errors import ExpertShellError, listing
from expertshell.files.formats import as_text, stored_marks
from expertshell.files.tables import Block
from expertshell.files.values import value_text


def is_pandas(value: object, kind: str = "DataFrame") -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def column_keys(table: Any) -> list[tuple[str, Any]]:
    """Each column's name as text, with the key that the table has for it."""
    if not (is_pandas(table) or isinstance(table, pl.DataFrame | Mapping)):
        hint = "give a DataFrame of polars or pandas, or a dict of columns"
        raise ExpertShellError(f"a {type(table).__name__} is not a table", hint)
    keys = table.columns if isinstance(table, pl.DataFrame) else table
    return [(str(key), key) for key in keys]


def column_cells(name: str, cells: Any) -> pl.Series | Sequence[Any]:
    """A Series if the column has a type of its own, and otherwise its Python values."""
    if isinstance(cells, pl.Series):
        return cells.to_list() if cells.dtype == pl.Object else cells.alias(name)
    if is_pandas(cells, "Series") or is_pandas(cells, "Index"):
        cells = cells.to_numpy() if cells.dtype.kind in "iuf" else cells.to_numpy(object, na_value=None)
    if hasattr(cells, "__array__") and np.ndim(cells) == 1:
        cells = np.asanyarray(cells)
        if cells.dtype.kind in "biuf" and cells.dtype.isnative and not np.ma.is_masked(cells):
            return pl.Series(name, np.asarray(cells, float if cells.itemsize > 8 else None))
        cells = cells.tolist()
    if isinstance(cells, str | bytes) or not isinstance(cells, Sequence):
        hint = "give a list or an array with a cell for each case; `evaluate` takes one case"
        raise ExpertShellError(f"`{name}` is not a column", hint)
    return cells


def check_lengths(columns: Sequence[pl.Series]) -> None:
    lengths = {len(each): each.name for each in columns}
    if len(lengths) > 1:
        sizes = listing(f"`{name}` has {length:,}" for length, name in lengths.items())
        raise ExpertShellError(f"the columns differ in their number of rows: {sizes}")


def frame_block(table: Any) -> Block:
    """The table as it would be read from a file whose cells have types. Its rows count from 0."""
    texts, marks = {}, {}
    keys = column_keys(table)
    for name, count in Counter(name for name, _ in keys).items():
        if count > 1:
            raise ExpertShellError(f"the table has {count} columns named `{name}`", "keep one")
    for name, key in keys:
        cells = column_cells(name, table[key])
        if isinstance(cells, pl.Series):
            cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
            texts[name], marks[name] = as_text(cells), stored_marks(cells)
        else:
            texts[name] = pl.Series(name, [value_text(cell) or None for cell in cells], pl.String)
            # A real number has one reading, whatever the locale.
            marks[name] = pl.Series(
                ["" if isinstance(cell, Number) else None for cell in cells], dtype=pl.String
            )
    check_lengths(list(texts.values()))
    frame = pl.DataFrame(texts)
    if frame.is_empty():
        raise ExpertShellError("the table has no cases", "each row is a case, and each column a finding")
    return Block("the table", frame, np.arange(frame.height), stored=pl.DataFrame(marks))
