"""A caller's table through the rules, and back into the same kind of container."""

import sys
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from expertshell.dispatch import on_cores
from expertshell.errors import ExpertShellError, listing
from expertshell.files.formats import as_text
from expertshell.files.numbers import MAX_WHOLE
from expertshell.files.survey import beyond_doubt
from expertshell.files.tables import Block
from expertshell.inference.batch import Found, Results, partitions
from expertshell.inference.columns import (
    Conventions,
    Meanings,
    answering,
    conventions_in,
    first_fault,
    read_answers,
    with_notations,
)
from expertshell.inference.network import Network
from expertshell.inference.overruling import overruled, overruling_notice
from expertshell.rulebase.base import Variable
from expertshell.values.numbers import Number


def _is_pandas(value: object, kind: str) -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _series(variable: Variable, name: str, cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        if cells.dtype != pl.Object:
            return cells.alias(name)
        cells = cells.to_list()
    if _is_pandas(cells, "Series") or _is_pandas(cells, "Index"):
        cells = cells.to_numpy() if cells.dtype.kind in "iuf" else cells.to_numpy(object, na_value=None)
    if hasattr(cells, "__array__") and np.ndim(cells) == 1:
        cells = np.asanyarray(cells)
        if cells.dtype.kind in "biuf" and cells.dtype.isnative and not np.ma.is_masked(cells):
            return pl.Series(name, np.asarray(cells, float if cells.itemsize > 8 else None))
        cells = cells.tolist()
    if isinstance(cells, str | bytes) or not isinstance(cells, Sequence):
        hint = "give a list or an array with a cell for each case; `evaluate` takes one case"
        raise ExpertShellError(f"`{name}` is not a column", hint)
    types = set(map(type, cells)) - {type(None)}
    if types <= {str} or types == {bool}:
        return pl.Series(name, list(cells), pl.Boolean if bool in types else pl.String)
    if types <= {int, float} and isinstance(variable.type, Number):
        with suppress(OverflowError):
            numbers = np.array(cells, float)
            if not (np.abs(numbers) >= MAX_WHOLE).any():
                return pl.Series(name, numbers)
    texts = pl.Series(name, [variable.type.to_cell(cell) or None for cell in cells], pl.String)
    if isinstance(variable.type, Number):
        return beyond_doubt(texts, pl.Series([not isinstance(cell, str) for cell in cells], dtype=pl.Boolean))
    return texts


def _readable(variable: Variable, cells: pl.Series) -> pl.Series:
    """Single precision goes by way of text, so that its 0.1 is a rule's 0.1."""
    is_exact = cells.dtype.is_integer() or cells.dtype == pl.Float64
    if is_exact if isinstance(variable.type, Number) else cells.dtype == pl.String:
        return cells
    texts = as_text(cells.fill_nan(None) if cells.dtype.is_float() else cells)
    if isinstance(variable.type, Number) and cells.dtype.is_numeric():
        return beyond_doubt(texts, texts.is_not_null())
    return texts


class Tables:
    """Keeps what is costly to build from one call to the next. Threads may share it."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._results: dict[bool, Results] = {}
        self._known: Meanings = {}

    def evaluate(self, table: Any, reasons: bool) -> Any:
        is_pandas = _is_pandas(table, "DataFrame")
        if not (is_pandas or isinstance(table, pl.DataFrame | Mapping)):
            hint = "give a DataFrame of polars or pandas, or a dict of columns"
            raise ExpertShellError(f"a {type(table).__name__} is not a table", hint)
        names = table.columns if isinstance(table, pl.DataFrame) else list(map(str, table))
        base, notices = self.network.base, list[str]()
        columns = answering(base, "the table", names, notices.append)
        cells = [_series(base.variables[key], name, table[name]) for key, name in columns.items()]
        if len(lengths := {len(each): each.name for each in cells}) > 1:
            sizes = listing(f"`{name}` has {length:,}" for length, name in lengths.items())
            raise ExpertShellError(f"the columns differ in their number of rows: {sizes}")
        for notice in notices:
            warnings.warn(notice, stacklevel=3)
        parts = self._found(pl.DataFrame(cells), columns, reasons, table.index if is_pandas else None)
        for variable in overruled(base, columns):
            count = sum(int(part.disagreeing[variable.key].sum()) for part in parts)
            warnings.warn(overruling_notice(columns[variable.key], variable, count), stacklevel=3)
        found = pl.concat(part.results for part in parts)
        if isinstance(table, pl.DataFrame):
            return found
        arrays = {column.name: column.to_numpy(writable=True) for column in found}
        return sys.modules["pandas"].DataFrame(arrays, table.index, copy=False) if is_pandas else arrays

    def _found(self, cells: pl.DataFrame, columns: dict[str, str], reasons: bool, index: Any) -> list[Found]:
        if reasons not in self._results:
            self._results[reasons] = Results(self.network, reasons)
        base, results, known = self.network.base, self._results[reasons], self._known
        variables = [base.variables[key] for key in columns]

        def job(block: Block) -> tuple[Found, Mapping[str, Collection[tuple[str, str]]]]:
            texts = pl.DataFrame(list(map(_readable, variables, block.cells)))
            answered = read_answers(base, block._replace(cells=texts), columns, known)
            found = results.of(answered, texts.height)
            if fault := first_fault(answered, found.refusals):
                row, message, hint = fault
                place = block.lines[row]
                raise ExpertShellError(f"row {place if index is None else index[place]}, {message}", hint)
            return found, conventions_in(answered)

        whole = [Block("", cells, np.arange(cells.height))]
        blocks = list(partitions(with_notations(base, columns, whole, lambda: whole), len(results.names)))
        done = [job(blocks[0])] if len(blocks) == 1 else list(on_cores(job, blocks))
        conventions = Conventions("the table")
        for _, own in done:
            conventions.add(own)
        return [found for found, _ in done]
