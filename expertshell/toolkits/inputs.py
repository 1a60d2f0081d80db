"""The sequences that a program or a command hands to a model: a file, a text, lists or a table in memory."""

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from expertshell.errors import ExpertShellError, did_you_mean, listing
from expertshell.files.examples import expanded
from expertshell.files.numbers import exact
from expertshell.toolkits.hmm.layouts import UNNAMED, Layout
from expertshell.toolkits.reporting import Reporter
from expertshell.toolkits.steps import Cells, TextCells, read_cells, typed

FileName: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class DataFile:
    """A file of sequences, with its encoding or its sheet. Without those, a `Path` does as well."""

    path: FileName
    encoding: str | None = None
    sheet: str | None = None


def as_path(name: object) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise ExpertShellError(f"{name!r:.60} is not the name of a file")
    return expanded(os.fspath(name))


def as_file(data: object) -> DataFile | None:
    """The file that `data` stands for, if any. A plain text is no file: it holds typed steps."""
    if isinstance(data, os.PathLike):
        return DataFile(data)
    return data if isinstance(data, DataFile) else None


def as_names(value: object) -> list[str]:
    """One name or several, as a list. A number stands for the name that it spells."""
    return [str(name) for name in value] if _is_list(value) else [str(value)]  # type: ignore[attr-defined]


def cells_of(data: Any, layout: Layout | None, reporter: Reporter, is_table: bool = False) -> Cells:
    """The steps in `data`, as text. `is_table` says that a file has a header, which is otherwise guessed."""
    if file := as_file(data):
        path = as_path(file.path)
        with reporter.progress("Reading") as progress:
            return read_cells(path, layout, reporter.notify, is_table, progress, file.encoding, file.sheet)
    if isinstance(data, str):
        return typed([data], layout)
    if isinstance(data, Mapping):
        return _MemoryTableCells(data)
    if hasattr(data, "columns"):  # a DataFrame of polars or pandas
        return _MemoryTableCells({name: data[name] for name in data.columns})
    if not _is_list(data):
        raise ExpertShellError(f"{data!r:.60} is not a sequence", "give a list of steps, a table or a Path")
    columns = list(layout.columns) if layout else [UNNAMED]
    sequences = [[_step_text(step, len(columns)) for step in each] for each in _sequences(data, len(columns))]
    if len(sequences) == 1:
        return TextCells.from_steps(sequences, columns, [""])
    if not all(sequences):
        raise ExpertShellError("a sequence is empty", "each needs one step or more")
    places = [f"sequence {number}, " for number in range(1, len(sequences) + 1)]
    return TextCells.from_steps(sequences, columns, places)


def _is_list(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _sequences(data: Iterable[Any], width: int) -> list[list[Any]]:
    """A list of steps is one sequence, and a list of such lists is several.

    Where a model observes several columns, a step is itself a list, so sequences lie one level deeper.
    """
    items = [list(item) if _is_list(item) else item for item in data]
    if not items or not all(isinstance(item, list) for item in items):
        return [items]
    if width > 1 and not any(_is_list(value) for item in items for value in item):
        return [items]
    return items


def _step_text(step: Any, width: int) -> str:
    if width > 1 and _is_list(step):
        return ",".join(map(_cell_text, step))
    return _cell_text(step)


def _cell_text(value: Any) -> str:
    """A Python value as a file would hold it, so that both are read alike. None and NaN are gaps."""
    if isinstance(value, str | numbers.Integral | np.bool_):
        return str(value)
    if _is_list(value) or isinstance(value, Mapping):
        raise ExpertShellError(f"{value!r:.60} is not a symbol or a number")
    if value is None or str(value) in ("nan", "<NA>", "NaT"):
        return "?"
    if isinstance(value, numbers.Real) and np.isfinite(float(value)):
        return exact(float(value))
    return str(value)


class _MemoryTableCells(TextCells):
    """A table with a step in each row. A column `sequence` tells the sequences apart, as in a file."""

    def __init__(self, table: Mapping[Any, Any]) -> None:
        if not all(map(_is_list, table.values())):
            raise ExpertShellError("each column of a table is a list")
        self._cells = {str(name): list(map(_cell_text, column)) for name, column in table.items()}
        heights = set(map(len, self._cells.values()))
        if len(heights) != 1 or 0 in heights:
            raise ExpertShellError("a table needs columns of one length, and at least one row")
        owners: Sequence[str] = ["1"] * heights.pop()
        if self.has("sequence"):
            owners = self._cells[self.named("sequence")]
        rows_of: dict[str, list[int]] = {}
        for row, owner in enumerate(owners):
            rows_of.setdefault(owner, []).append(row)
        self._names = list(rows_of)
        self._rows = [row for rows in rows_of.values() for row in rows]
        grouped = {name: [column[row] for row in self._rows] for name, column in self._cells.items()}
        super().__init__(grouped, np.cumsum([0, *map(len, rows_of.values())]), [])

    def has(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self._cells)

    def named(self, name: str) -> str:
        for column in [name, *self._cells]:
            if column in self._cells and column.casefold() == name.casefold():
                return column
        hint = did_you_mean(name, self._cells) or f"the columns are {listing(self._cells)}"
        raise ExpertShellError(f"there is no column `{name}`", hint)

    def sequence_names(self) -> list[str]:
        return self._names

    def place(self, step: int) -> str:
        return f"row {self._rows[step]:,}: "
