"""The answers to questions about a Markov chain, by the names of its states."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.names import NameIndex
from expertshell.kernels import Floats, Integers
from expertshell.shell.output import Line, line
from expertshell.shell.views.bars import columns, more
from expertshell.toolkits.markov.analysis import Absorption, Chain, Distribution, Hitting
from expertshell.toolkits.model_result import ModelResult
from expertshell.toolkits.results import (
    MAX_COLUMNS,
    MAX_ROWS,
    ZEROS_LISTED,
    abridged,
    by_name,
    distribution_lines,
    matrix_lines,
    number,
    plot_bars,
    share_bars,
    shown,
)

_MAX_PATH_SHOWN = 200


def _braced(names: NameIndex, states: Integers) -> str:
    listed = names.of(states[:MAX_COLUMNS])
    if len(states) > MAX_COLUMNS:
        listed.append(f"and {len(states) - MAX_COLUMNS:,} more")
    return "{" + ", ".join(listed) + "}"


def _convergence(chain: Chain) -> str:
    if not chain.converges:
        return (
            "The powers of the matrix have no limit, as a closed class is periodic; only their average has."
        )
    if chain.classes.closed.sum() > 1:
        return "The powers of the matrix converge, but the limit depends on the starting state."
    return (
        "The powers of the matrix converge: from any start, the chain tends to its stationary distribution."
    )


@dataclass(frozen=True, eq=False, repr=False)
class StationaryResult(ModelResult):
    _names: NameIndex
    _chain: Chain
    _by_class: list[Distribution]
    _top: int | None

    @cached_property
    def distributions(self) -> list[dict[str, float]]:
        """One for each closed class, over the states of that class."""
        names = self._names.as_list()
        return [
            dict(zip(names.of(states), chances.tolist(), strict=True)) for states, chances in self._by_class
        ]

    @property
    def distribution(self) -> dict[str, float]:
        """The only one, over all states."""
        if len(self._by_class) > 1:
            message = f"there are {len(self._by_class):,} closed classes"
            raise ExpertShellError(message, "`distributions` has a stationary distribution for each")
        return dict.fromkeys(self._names.of(), 0.0) | self.distributions[0]

    @property
    def converges(self) -> bool:
        return self._chain.converges

    def lines(self) -> list[Line]:
        lines, count = [], len(self._by_class)
        for position, (states, chances) in enumerate(self._by_class[:MAX_COLUMNS], 1):
            if count > 1:
                lines.append(line((f"Closed class {position} of {count:,}", "bold")))
            places = shown(chances, self._top)
            hidden = 0 if self._top else len(states) - len(places)
            lines += share_bars(self._names.of(states[places]), chances[places], hidden)
        return [*lines, *more(count - MAX_COLUMNS), line(self._caption())]

    def data(self) -> dict[str, Any]:
        is_small = len(self._by_class) * len(self._names) <= ZEROS_LISTED
        zeros = dict.fromkeys(self._names.of(), 0.0) if is_small else {}
        return {"stationary": [zeros | each for each in self.distributions], "converges": self.converges}

    def _joined(self) -> tuple[Integers, Floats]:
        states, chances = zip(*self._by_class, strict=True)
        return np.concatenate(states), np.concatenate(chances)

    def table(self) -> dict[str, Any]:
        states, chances = self._joined()
        sizes = [len(each.states) for each in self._by_class]
        classes = np.repeat(np.arange(1, len(sizes) + 1), sizes)
        return {"class": classes, "state": self._names.column(states), "probability": chances}

    def _draw(self, path: Path) -> None:
        title = "Stationary probability"
        if len(self._by_class) > 1:
            title += ", within each closed class"
        states, chances = self._joined()
        values = np.zeros(len(self._names))
        values[states] = chances
        plot_bars(path, title, self._names, values, self._top)

    def _caption(self) -> str:
        return _convergence(self._chain)


class CommunicatingClass(NamedTuple):
    states: list[str]
    closed: bool
    period: int | None  # None for a state that is never returned to


@dataclass(frozen=True, eq=False, repr=False)
class ClassesResult(ModelResult):
    _names: NameIndex
    _chain: Chain

    @cached_property
    def classes(self) -> list[CommunicatingClass]:
        """In the order of their first states."""
        names, classes = self._names.as_list(), self._chain.classes
        described = zip(classes.members(), classes.closed.tolist(), self._chain.periods.tolist(), strict=True)
        return [
            CommunicatingClass(names.of(states), closed, period or None)
            for states, closed, period in described
        ]

    @property
    def irreducible(self) -> bool:
        return len(self._chain.classes.closed) == 1

    @property
    def converges(self) -> bool:
        return self._chain.converges

    def lines(self) -> list[Line]:
        closed, members, periods = (
            self._chain.classes.closed,
            self._chain.classes.members(),
            self._chain.periods,
        )
        rows = [
            (
                "closed" if closed[place] else "transient",
                f"period {periods[place]}" if periods[place] else "no return",
                _braced(self._names, members[place]),
            )
            for place in np.argsort(~closed, kind="stable")[:MAX_ROWS]
        ]
        return [*columns(rows), *more(len(members) - MAX_ROWS), line(self._caption())]

    def data(self) -> dict[str, Any]:
        listed = [each._asdict() for each in self.classes]
        return {"classes": listed, "irreducible": self.irreducible, "converges": self.converges}

    def table(self) -> dict[str, Any]:
        labels, closed = self._chain.classes
        periods = self._chain.periods[labels]
        return {"state": self._names.names, "class": labels + 1, "closed": closed[labels], "period": periods}

    def _caption(self) -> str:
        count = len(self._chain.classes.closed)
        verdict = "irreducible" if self.irreducible else f"reducible, into {count:,} classes"
        return f"The chain is {verdict}. {_convergence(self._chain)}"


class ReachResult(ModelResult):
    def __init__(self, names: NameIndex, distances: Floats) -> None:
        order, count = np.argsort(distances, kind="stable"), np.isfinite(distances).sum()
        self._names, self._reached, self._beyond = names, order[:count], order[count:]
        self._steps = distances[self._reached].astype(np.int64)

    @cached_property
    def reachable(self) -> dict[str, int]:
        """The fewest steps to each state that can be reached, nearest first."""
        return dict(zip(self._names.of(self._reached), self._steps.tolist(), strict=True))

    @cached_property
    def unreachable(self) -> list[str]:
        return self._names.of(self._beyond)

    def lines(self) -> list[Line]:
        rows = zip(self._names.of(self._reached[:MAX_ROWS]), map(str, self._steps), strict=False)
        table = columns(rows, ("state", "fewest steps"))
        return [*table, *more(len(self._reached) - MAX_ROWS), line(self._caption())]

    def data(self) -> dict[str, Any]:
        return {"reachable": self.reachable, "unreachable": self.unreachable}

    def table(self) -> dict[str, Any]:
        return {"state": self._names.column(self._reached), "steps": self._steps}

    def _caption(self) -> str:
        if len(self._beyond):
            return f"Out of reach: {_braced(self._names, self._beyond)}"
        return "Every state can be reached."


@dataclass(frozen=True, eq=False, repr=False)
class StepResult(ModelResult):
    _names: NameIndex
    _chances: Floats
    _title: str
    _top: int | None

    @cached_property
    def distribution(self) -> dict[str, float]:
        return by_name(self._names, self._chances)

    def lines(self) -> list[Line]:
        return distribution_lines(self._names, self._chances, self._top)

    def data(self) -> dict[str, Any]:
        return {"distribution": self.distribution}

    def table(self) -> dict[str, Any]:
        return {"state": self._names.names, "probability": self._chances}

    def _draw(self, path: Path) -> None:
        plot_bars(path, self._title, self._names, self._chances, self._top)


@dataclass(frozen=True, eq=False, repr=False)
class PowerResult(ModelResult):
    _names: NameIndex
    _matrix: Floats

    @cached_property
    def matrix(self) -> dict[str, dict[str, float]]:
        """`matrix[a][b]` is the probability of being in b, so many steps after a."""
        rows = zip(self._names.of(), self._matrix, strict=True)
        return {name: by_name(self._names, row) for name, row in rows}

    def lines(self) -> list[Line]:
        return matrix_lines(self._names, self._matrix)

    def data(self) -> dict[str, Any]:
        return {"matrix": self.matrix}

    def table(self) -> dict[str, Any]:
        return {"": self._names.names, **dict(zip(self._names.of(), self._matrix.T, strict=True))}


@dataclass(frozen=True, eq=False, repr=False)
class HittingResult(ModelResult):
    _names: NameIndex
    _targets: list[str]
    _hitting: Hitting

    @cached_property
    def probability(self) -> dict[str, float]:
        """From each state, the probability of ever reaching a target."""
        return by_name(self._names, self._hitting.probability)

    @cached_property
    def steps(self) -> dict[str, float]:
        """The mean number of steps until then; infinite unless the probability is 1."""
        return by_name(self._names, self._hitting.steps)

    @cached_property
    def steps_if_reached(self) -> dict[str, float]:
        """The same among the walks that do reach a target; NaN if none does."""
        return by_name(self._names, self._hitting.steps_if_reached)

    def lines(self) -> list[Line]:
        states = range(min(len(self._names), MAX_ROWS))
        rows = [(self._names[state], *(number(each[state]) for each in self._hitting)) for state in states]
        header = ("from", "probability", "mean steps", "if it is reached")
        return columns(rows, header) + more(len(self._names) - MAX_ROWS)

    def data(self) -> dict[str, Any]:
        # Infinity becomes NaN, which JSON writes as null.
        return {
            field: by_name(self._names, np.where(np.isinf(values), np.nan, values))
            for field, values in self._hitting._asdict().items()
        }

    def table(self) -> dict[str, Any]:
        return {"state": self._names.names, **self._hitting._asdict()}

    def _draw(self, path: Path) -> None:
        title = f"Probability of reaching {listing(self._targets, 'or')}"
        plot_bars(path, title, self._names, self._hitting.probability)


@dataclass(frozen=True, eq=False, repr=False)
class AbsorptionResult(ModelResult):
    _names: NameIndex
    _closed: list[Integers]
    _absorption: Absorption

    @cached_property
    def classes(self) -> list[list[str]]:
        """The closed classes."""
        return [self._names.of(states) for states in self._closed]

    @cached_property
    def probability(self) -> dict[str, list[float]]:
        """From each transient state, the probability of ending in each of `classes`."""
        transient, chances, _ = self._absorption
        return dict(zip(self._names.of(transient), chances.tolist(), strict=True))

    @cached_property
    def steps(self) -> dict[str, float]:
        """From each transient state, the mean number of steps until then."""
        transient, _, steps = self._absorption
        return dict(zip(self._names.of(transient), steps.tolist(), strict=True))

    def _heading(self, states: Integers) -> str:
        return f"to {self._names[states[0]] if len(states) == 1 else _braced(self._names, states)}"

    def lines(self) -> list[Line]:
        transient, chances, steps = self._absorption
        if not len(transient):
            return [line("Every state is in a closed class already.")]
        rows = [
            (self._names[state], number(mean), *map(number, row[:MAX_COLUMNS]))
            for state, mean, row in zip(transient[:MAX_ROWS], steps, chances, strict=False)
        ]
        header = ("from", "mean steps", *map(self._heading, self._closed[:MAX_COLUMNS]))
        return columns(rows, header) + more(len(transient) - MAX_ROWS)

    def data(self) -> dict[str, Any]:
        return {"classes": self.classes, "probability": self.probability, "steps": self.steps}

    def table(self) -> dict[str, Any]:
        transient, chances, steps = self._absorption
        by_class = dict(zip(map(self._heading, self._closed), chances.T, strict=True))
        return {"state": self._names.of(transient), "steps": steps, **by_class}


class WalkResult(ModelResult):
    def __init__(self, names: NameIndex, path: Integers) -> None:
        self._names, self._path = names, path
        self._visits = np.bincount(path, minlength=len(names)) / len(path)

    @cached_property
    def states(self) -> list[str]:
        """The start, and the state after each step."""
        return self._names.of(self._path)

    @cached_property
    def visits(self) -> dict[str, float]:
        """Each state's share of the walk."""
        return by_name(self._names, self._visits)

    def lines(self) -> list[Line]:
        walk = abridged(self._names.of(self._path[: _MAX_PATH_SHOWN + 1]), _MAX_PATH_SHOWN, " ")
        return [line(walk), line(("Share of visits", "bold")), *distribution_lines(self._names, self._visits)]

    def data(self) -> dict[str, Any]:
        return {"path": self.states, "visits": self.visits}

    def table(self) -> dict[str, Any]:
        return {"step": np.arange(len(self._path)), "state": self._names.column(self._path)}

    def _draw(self, path: Path) -> None:
        plot_bars(path, f"Share of {counted(len(self._path), 'visit')}", self._names, self._visits)
