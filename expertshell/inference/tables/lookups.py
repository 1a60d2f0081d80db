"""One concluding column of a decision table as a step of the evaluator.

A case is looked up in plain Python. Many cases are first grouped by their classes, and one of each group is
looked up.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from expertshell.inference import operations as op
from expertshell.inference.calculi import Array
from expertshell.inference.steps import Mask, Operation, Step
from expertshell.inference.tables.inputs import IRREGULAR, State, TableInput
from expertshell.inference.tables.search import Cells, Outcomes, outcomes
from expertshell.syntax.table_model import OutputColumn, ReadTable

if TYPE_CHECKING:
    from expertshell.inference.expressions import Expressions
    from expertshell.inference.graph import Graph

REMEMBERED = 2**15  # lookups of each column


class _LookupStep(Step):
    def __init__(self, operation: Operation, rows: list[int], graph: "Graph") -> None:
        self.lookup: TableLookup = operation.function
        self.rows = np.array(rows)

    def run(self, values: Array, pinned: Mask | None) -> None:
        kept = None if pinned is None else values[self.rows]
        if values.ndim == 1:
            self.lookup.fill_case(values)
        else:
            self.lookup.fill_cases(values)
        if pinned is not None and kept is not None:
            values[self.rows] = np.where(pinned[self.rows], kept, values[self.rows])

    def bound(self, low: Array, high: Array, pinned: Mask | None) -> None:
        for own_low, own_high in [(low, high)] if low.ndim == 1 else zip(low.T, high.T, strict=True):
            self.lookup.bound_case(own_low, own_high)


class TableLookup:
    """`rows` gives the row of the graph for each `Lookup.part`."""

    def __init__(
        self, expressions: "Expressions", table: ReadTable, output: OutputColumn, inputs: list[TableInput]
    ) -> None:
        self.table, self.output, self.inputs = table, output, inputs
        self.level, self.graph = expressions.level, expressions.graph
        # A gate stands between an input and the lookup. While the input cannot change the outcome, the gate's
        # bounds are closed, so that the agenda does not ask about it.
        self.gates = [self.graph.new(op.TOTAL, *each.rows) for each in inputs]
        self.rows: dict[int | str, int] = {}
        self.outcomes = lru_cache(REMEMBERED)(self._outcomes)
        self._by_code: dict[int, Any] = {}

    def add_rows(self, parts: Sequence[int | str], operands: list[int]) -> None:
        """Give each part a row. They share one operand, so that one step computes them all."""
        operation = Operation(_LookupStep, self, rank=4)
        joined = self.graph.new(op.TOTAL, *operands, self.graph.constant(0.0))
        self.rows = {part: self.graph.new(operation, joined) for part in parts}

    def states(self, values: Array) -> tuple[State, ...]:
        return tuple([each.state(values) for each in self.inputs])

    def levels(self, states: tuple[State, ...]) -> list[float]:
        """The certainties above the threshold that occur among the inputs, the greatest first."""
        found = {
            sure for each, state in zip(self.inputs, states, strict=True) for sure in each.sureness(state)
        }
        return sorted({1.0, *(sure for sure in found if sure > self.level)}, reverse=True)

    def _outcomes(self, states: tuple[State, ...], level: float) -> Outcomes:
        classes = [
            (each.index, each.classes(state, level)) for each, state in zip(self.inputs, states, strict=True)
        ]
        return outcomes(self.table, self.output, classes)

    def counting_cells(self, states: tuple[State, ...]) -> Cells:
        """The distinct cells that count, or that still may."""
        possible, certain, _ = self.outcomes(states, self.levels(states)[-1])
        return certain or frozenset[int]().union(*map(self._without_beaten, possible))

    def _without_beaten(self, cells: Cells) -> Cells:
        """Of cells whose rows hold together, those that count. Among values, all do."""
        return cells

    def fill_case(self, values: Array) -> None:
        """Write this lookup's rows for one case."""
        raise NotImplementedError

    def fill_cases(self, values: Array) -> None:
        """Write them for a matrix with a column for each case."""
        raise NotImplementedError

    def bound_case(self, low: Array, high: Array) -> None:
        """Write their lowest and highest values for one case, whatever is still answered."""
        raise NotImplementedError

    def grouped(self, values: Array, look_up: Any) -> tuple[list[Any], np.typing.NDArray[np.intp]]:
        """`look_up(states)` for each group of cases that are alike, and for each case its group."""
        count = values.shape[1]
        codes, is_irregular, size = np.zeros(count, np.int64), np.zeros(count, bool), 1
        is_lasting = math.prod(each.code_count for each in self.inputs) < 2**62
        for each in self.inputs:
            if size * each.code_count >= 2**62:
                codes, size = np.unique(codes, return_inverse=True)[1], count
            own = each.codes(values)
            is_irregular |= own == IRREGULAR
            codes, size = codes * each.code_count + own, size * each.code_count
        codes[is_irregular] = -1 - np.flatnonzero(is_irregular)
        distinct, groups = np.unique(codes, return_inverse=True)
        example = np.empty(len(distinct), np.intp)
        example[groups] = np.arange(count)
        if len(self._by_code) > 4 * REMEMBERED:
            self._by_code = {}
        found = list(map(self._by_code.get, distinct.tolist()))
        for group in [group for group, each in enumerate(found) if each is None]:
            found[group] = look_up(self.states(values[:, example[group]]))
            if is_lasting and distinct[group] >= 0:
                self._by_code[int(distinct[group])] = found[group]
        return found, groups

    def prospects(self, low: Array, high: Array) -> tuple[tuple[State, ...], Outcomes, bool]:
        """By one case's bounds: the inputs' states, all outcomes, and whether answers may yet decide.

        This closes the gates of the inputs that cannot matter.
        """
        is_open = [low[gate] < high[gate] for gate in self.gates]
        states = tuple(
            each.open_state(low, high) if free else each.state(low)
            for each, free in zip(self.inputs, is_open, strict=True)
        )
        found = self.outcomes(states, 1.0)
        for place, gate in enumerate(self.gates):
            if place not in found.deciding:
                low[gate] = high[gate] = 0.0
        return states, found, any(is_open[place] for place in found.deciding)
