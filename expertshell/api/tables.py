"""A caller's table through the rules, and back into the same kind of container."""

import sys
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from expertshell.api.frames import check_lengths, column_cells, column_keys, is_pandas
from expertshell.dispatch import on_cores
from expertshell.errors import ExpertShellError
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


def _series(variable: Variable, name: str, column: Any) -> pl.Series:
    """A caller's column as a Series. Mixed Python values become the text of cells."""
    cells = column_cells(name, column)
    if isinstance(cells, pl.Series):
        return cells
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
    """Numbers or texts, as `read_answers` takes them. A float32 becomes text, so that its 0.1 stays 0.1."""
    if isinstance(variable.type, Number):
        is_readable = cells.dtype.is_integer() or cells.dtype == pl.Float64
    else:
        is_readable = cells.dtype == pl.String
    if is_readable:
        return cells
    texts = as_text(cells.fill_nan(None) if cells.dtype.is_float() else cells)
    if isinstance(variable.type, Number) and cells.dtype.is_numeric():
        return beyond_doubt(texts, texts.is_not_null())
    return texts


class Tables:
    """Evaluates tables under one rule base, and keeps what it compiles for that. Threads may share it."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._results: dict[bool, Results] = {}
        self._known: Meanings = {}

    def evaluate(self, table: Any, reasons: bool) -> Any:
        keys = column_keys(table)
        names, key_of_name = [name for name, _ in keys], dict(keys)
        base, notices = self.network.base, list[str]()
        columns = answering(base, "the table", names, notices.append)
        cells = [
            _series(base.variables[key], name, table[key_of_name[name]]) for key, name in columns.items()
        ]
        check_lengths(cells)
        for notice in notices:
            warnings.warn(notice, stacklevel=3)
        parts = self._evaluated_parts(
            pl.DataFrame(cells), columns, reasons, table.index if is_pandas(table) else None
        )
        for variable in overruled(base, columns):
            count = sum(int(part.disagreeing[variable.key].sum()) for part in parts)
            warnings.warn(overruling_notice(columns[variable.key], variable, count), stacklevel=3)
        found = pl.concat(part.results for part in parts)
        if isinstance(table, pl.DataFrame):
            return found
        arrays = {column.name: column.to_numpy(writable=True) for column in found}
        return (
            sys.modules["pandas"].DataFrame(arrays, table.index, copy=False) if is_pandas(table) else arrays
        )

    def _evaluated_parts(
        self, cells: pl.DataFrame, columns: dict[str, str], reasons: bool, index: Any
    ) -> list[Found]:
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
