"""The answers to questions about a hidden Markov model, by the names of its states.

Where several sequences were given, the steps of all lie end to end, and `sequences` describes each.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from expertshell.errors import counted
from expertshell.files.display import bar_pieces
from expertshell.files.names import NameIndex
from expertshell.kernels import Floats, Integers
from expertshell.shell.output import Line, line
from expertshell.shell.views.bars import columns, more
from expertshell.toolkits.hmm.layouts import Layout
from expertshell.toolkits.hmm.observations import ParsedObservations
from expertshell.toolkits.hmm.parameters import EncodedSequences
from expertshell.toolkits.model_result import ModelResult
from expertshell.toolkits.results import (
    ALL_IN_FILES,
    MAX_ROWS,
    by_name,
    distribution_lines,
    greatest,
    number,
    plot_bars,
    plot_lines,
)

MAX_STEPS_SHOWN = 30
MAX_STATES_SHOWN = 6
_MAX_STEP_WIDTH = 24
_MAX_STEPS_PLOTTED = 10_000
# The width of a bar, by the number of states. Beside more states there is no room for bars.
_BAR_WIDTHS = {1: 10, 2: 10, 3: 4}


def _name_column(names: Sequence[str], numbers: Integers) -> Any:
    """The names that have these numbers, as a polars column, which spares a Python string for each."""
    import polars as pl

    places = pl.Series(numbers.astype(np.uint32, copy=False))
    return pl.Series(names, dtype=pl.Enum(list(dict.fromkeys(names)))).gather(places)


def _step_columns(starts: Integers, names: Sequence[str]) -> dict[str, Any]:
    """The columns `sequence` and `step`, for a table with a row for each step."""
    lengths = np.diff(starts)
    owners = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    offsets = np.repeat(starts[:-1].astype(np.uint32), lengths)
    steps = np.arange(1, starts[-1] + 1, dtype=np.uint32) - offsets
    return {"sequence": _name_column(names, owners), "step": steps}


@dataclass(frozen=True, eq=False, repr=False)
class _SequenceResult(ModelResult):
    """A result that has a log probability for each sequence."""

    _names: NameIndex
    _layout: Layout
    _observed: ParsedObservations
    _totals: Floats

    _TOTAL = "log_likelihood"

    @cached_property
    def _sequence_names(self) -> list[str]:
        return self._observed.cells.sequence_names()

    @cached_property
    def sequences(self) -> list[dict[str, Any]]:
        """The name, the length and the log probability of each."""
        described = zip(
            self._sequence_names, self._observed.seen.lengths.tolist(), self._totals.tolist(), strict=True
        )
        return [{"name": name, "length": length, self._TOTAL: total} for name, length, total in described]

    def data(self) -> dict[str, Any]:
        return {self._TOTAL: float(self._totals.sum()), "sequences": self.sequences}

    def _caption(self) -> str:
        return f"{self._TOTAL.replace('_', ' ').capitalize()} {number(self._totals.sum())}"

    def _step_lines(self, header: Sequence[str], cells: Callable[[int], Sequence[str]]) -> list[Line]:
        """A row for each of the first steps: what was observed, and then `cells(step)`."""
        steps, starts = self._observed.seen
        rows = []
        for step, text in enumerate(self._layout.texts(steps.at(slice(MAX_STEPS_SHOWN)))):
            owner = int(np.searchsorted(starts, step, "right")) - 1
            cut = text if len(text) <= _MAX_STEP_WIDTH else f"{text[:_MAX_STEP_WIDTH]}…"
            rows.append((self._sequence_names[owner], str(step - starts[owner] + 1), cut, *cells(step)))
        header = ("sequence", "step", "observed", *header)
        if len(self._sequence_names) == 1:
            header, rows = header[1:], [row[1:] for row in rows]
        return columns(rows, header) + more(starts[-1] - len(rows), ALL_IN_FILES)


class _ScoredResult(_SequenceResult):
    @property
    def log_likelihood(self) -> float:
        """Of all the observations."""
        return float(self._totals.sum())


class LikelihoodResult(_ScoredResult):
    def lines(self) -> list[Line]:
        names, lengths = self._sequence_names, self._observed.seen.lengths
        total = line(f"{self._caption()}, over {counted(int(lengths.sum()), 'step')}")
        if len(names) == 1:
            return [total]
        rows = zip(names[:MAX_ROWS], map(str, lengths), map(number, self._totals), strict=False)
        table = columns(rows, ("sequence", "steps", "log likelihood"))
        return [*table, *more(len(names) - MAX_ROWS, ALL_IN_FILES), total]

    def table(self) -> dict[str, Any]:
        lengths = self._observed.seen.lengths
        return {"sequence": self._sequence_names, "steps": lengths, "log_likelihood": self._totals}


@dataclass(frozen=True, eq=False, repr=False)
class BeliefsResult(_ScoredResult):
    array: Floats  # a row for each step, a column for each of the model's states
    _title: str

    @cached_property
    def beliefs(self) -> list[dict[str, float]]:
        """For each step, the probability of each state."""
        names = self._names.of()
        return [dict(zip(names, row, strict=True)) for row in self.array.tolist()]

    def lines(self) -> list[Line]:
        states = np.sort(greatest(self.array[:MAX_STEPS_SHOWN].max(axis=0), MAX_STATES_SHOWN))

        def cell(share: float) -> str:
            drawn = "".join(part[0] for part in bar_pieces(share, _BAR_WIDTHS.get(len(states), 0)))
            return f"{drawn} {share:.6f}".lstrip()

        table = self._step_lines(
            self._names.of(states), lambda step: list(map(cell, self.array[step, states]))
        )
        return [*table, *more(len(self._names) - len(states), "states"), line(self._caption())]

    def data(self) -> dict[str, Any]:
        return {"steps": self.beliefs, **super().data()}

    def table(self) -> dict[str, Any]:
        table = _step_columns(self._observed.seen.starts, self._sequence_names)
        headers = [f"state {name}" if name in table else name for name in self._names.of()]
        return table | dict(zip(headers, self.array.T, strict=True))

    def _draw(self, path: Path) -> None:
        plot_lines(path, self._title, self._names, self.array[:_MAX_STEPS_PLOTTED], 1)


@dataclass(frozen=True, eq=False, repr=False)
class PredictionResult(_ScoredResult):
    _later: Floats  # a row for each sequence
    _ahead: int

    @cached_property
    def distributions(self) -> list[dict[str, float]]:
        """One for each sequence."""
        return [by_name(self._names, row) for row in self._later]

    @property
    def distribution(self) -> dict[str, float] | None:
        """That of the only sequence; None if there are several."""
        return self.distributions[0] if len(self._later) == 1 else None

    def lines(self) -> list[Line]:
        lines = []
        for name, row in zip(self._sequence_names[:MAX_STATES_SHOWN], self._later, strict=False):
            if len(self._later) > 1:
                lines.append(line((f"Sequence {name}", "bold")))
            lines += distribution_lines(self._names, row, scale=1)
        return lines + more(len(self._later) - MAX_STATES_SHOWN, ALL_IN_FILES)

    def data(self) -> dict[str, Any]:
        pairs = zip(self.sequences, self.distributions, strict=True)
        sequences = [sequence | {"distribution": distribution} for sequence, distribution in pairs]
        return {"distribution": self.distribution, **super().data(), "sequences": sequences}

    def table(self) -> dict[str, Any]:
        return {"": self._sequence_names, **dict(zip(self._names.of(), self._later.T, strict=True))}

    def _draw(self, path: Path) -> None:
        title = f"{counted(self._ahead, 'step')} after sequence {self._sequence_names[-1]}"
        plot_bars(path, title, self._names, self._later[-1])


@dataclass(frozen=True, eq=False, repr=False)
class PathResult(_SequenceResult):
    _path: Integers

    _TOTAL = "log_probability"

    @cached_property
    def states(self) -> list[str]:
        return self._names.of(self._path)

    @property
    def log_probability(self) -> float:
        """Of the observations and these states together."""
        return float(self._totals.sum())

    def lines(self) -> list[Line]:
        table = self._step_lines(["state"], lambda step: [self._names[self._path[step]]])
        return [*table, line(self._caption())]

    def data(self) -> dict[str, Any]:
        return {"path": self.states, **super().data()}

    def table(self) -> dict[str, Any]:
        table = _step_columns(self._observed.seen.starts, self._sequence_names)
        return table | {"state": _name_column(self._names.of(), self._path)}


@dataclass(frozen=True, eq=False, repr=False)
class SampleResult(ModelResult):
    _names: NameIndex
    _layout: Layout
    _path: Integers
    _drawn: EncodedSequences

    @cached_property
    def states(self) -> list[str]:
        return self._names.of(self._path)

    @cached_property
    def observations(self) -> list[Any]:
        """Each step's symbol or number, or a list of them if the model observes several columns."""
        return self._layout.values(self._drawn.steps)

    @property
    def lengths(self) -> list[int]:
        return list(self._drawn.lengths.tolist())

    def lines(self) -> list[Line]:
        length = int(self._drawn.starts[1])
        texts = self._layout.texts(self._drawn.steps.at(slice(MAX_STEPS_SHOWN)))
        rows = [
            (str(step % length + 1), self._names[self._path[step]], text) for step, text in enumerate(texts)
        ]
        return columns(rows, ("step", "state", "observed")) + more(len(self._path) - len(rows), ALL_IN_FILES)

    def data(self) -> dict[str, Any]:
        return {"path": self.states, "observations": self.observations, "lengths": self.lengths}

    def table(self) -> dict[str, Any]:
        (steps, starts), layout = self._drawn, self._layout
        emitted = dict(zip(layout.numbers, steps.numbers, strict=True))
        for (column, symbols), codes in zip(layout.symbols.items(), steps.symbols, strict=True):
            # A gap is −1, which the remainder turns into the place of `?`.
            emitted[column] = _name_column([*symbols, "?"], codes % (len(symbols) + 1))
        table = _step_columns(starts, [str(each) for each in range(1, len(starts))])
        table["state"] = _name_column(self._names.of(), self._path)
        return table | {column: emitted[column] for column in layout.columns}
