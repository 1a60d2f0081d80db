"""Columns that have types, from Parquet or a data frame, as the text of cells."""

import polars as pl

from expertshell.files.export import plain
from expertshell.files.values import value_text


def as_text(column: pl.Series) -> pl.Series:
    """As answers: a list stands for several choices, and a struct gives each its sureness."""
    # polars would take a name like `^a$` for a pattern.
    return _as_text(plain(column).alias("")).alias(column.name)


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        column = column.cast(pl.List(pl.String)).list.join(", ").replace("", "none")
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return pl.Series(column.name, [value_text(each) or None for each in column.to_list()], pl.String)
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.str.strip_suffix(".0")
    return text if column.dtype.is_numeric() else text.str.strip_chars().replace("", None)


def stored_marks(column: pl.Series) -> pl.Series:
    """A column of `Block.stored`: "" for each number or date, and null for all else."""
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return pl.select(pl.when(column.alias("").is_not_null()).then(pl.lit(""))).to_series()
    return pl.Series(dtype=pl.String).clear(len(column))
