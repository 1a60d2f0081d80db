"""A concluding column of numbers or dates."""

import math
from functools import lru_cache, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from expertshell.inference import operations as op
from expertshell.inference.calculi import Array
from expertshell.inference.tables.inputs import State, TableInput
from expertshell.inference.tables.lookups import REMEMBERED, TableLookup
from expertshell.inference.tables.search import Cells
from expertshell.syntax.cells import number_of
from expertshell.syntax.table_model import OutputColumn, Policy, ReadTable

if TYPE_CHECKING:
    from expertshell.inference.expressions import Expressions


class _Numbers(NamedTuple):
    """What a column of numbers gives, apart from the values of its formulas."""

    gives: float  # 1 if it gives a number however the inputs are filled in, −1 if it never does, and else 0
    several: float  # 1 if rows with different cells hold, under `unique`
    least: float  # of the plain numbers that may count
    greatest: float
    formulas: tuple[int, ...] = ()  # the rows of the formulas that may count
    is_settled: bool = True  # these cells all count together, so the policy picks among them


class NumberLookup(TableLookup):
    """A column of numbers or dates. If several rows may still count, its number has their range."""

    def __init__(
        self, expressions: "Expressions", table: ReadTable, output: OutputColumn, inputs: list[TableInput]
    ) -> None:
        super().__init__(expressions, table, output, inputs)
        graph, self._constants = self.graph, [number_of(each.formula) for each in output.conclusions]
        self._formulas = {
            cell: expressions.number(conclusion.formula)
            for cell, conclusion in enumerate(output.conclusions)
            if self._constants[cell] is None and conclusion.formula is not None
        }
        self._formula_gates = {row: graph.new(op.TOTAL, row) for row in self._formulas.values()}
        self.add_rows(
            ["gives", "several", "number", "greatest"], [*self.gates, *self._formula_gates.values()]
        )
        self._ends = graph.ends[self.rows["number"]] = graph.new(), graph.new()
        self._own = slice(self.rows["gives"], self._ends[1] + 1)
        self._numbers = lru_cache(REMEMBERED)(self._numbers_in)

    def _numbers_in(self, states: tuple[State, ...]) -> _Numbers:
        """An answer counts as known if it is above the threshold, as for a rule that gives a number."""
        possible, certain, _ = self.outcomes(states, self.levels(states)[-1])
        return self._numbers_of(frozenset([certain]) if certain else possible)

    def _numbers_of(self, possible: frozenset[Cells]) -> _Numbers:
        is_unique, is_settled = self.table.policy is Policy.UNIQUE, len(possible) == 1
        possible = frozenset(map(self._without_beaten, possible))
        if not all(possible) or (is_unique and not is_settled and any(len(cells) > 1 for cells in possible)):
            return _Numbers(0.0 if any(possible) else -1.0, -1.0, math.nan, math.nan)
        cells = frozenset[int]().union(*possible)
        constants = [number for cell in cells if (number := self._constants[cell]) is not None]
        formulas = tuple(self._formulas[cell] for cell in cells if cell in self._formulas)
        several = 1.0 if is_unique and is_settled and len(cells) > 1 else -1.0
        return _Numbers(
            1.0,
            several,
            min(constants, default=math.inf),
            max(constants, default=-math.inf),
            formulas,
            is_settled,
        )

    def _without_beaten(self, cells: Cells) -> Cells:
        """Of plain numbers that count together, `min` and `max` keep one. Equal ones are one anyway."""
        if len(cells) < 2:
            return cells
        plain = {number: cell for cell in sorted(cells) if (number := self._constants[cell]) is not None}
        if plain and self.table.policy is not Policy.UNIQUE:
            best = min(plain) if self.table.policy is Policy.MIN else max(plain)
            plain = {best: plain[best]}
        return frozenset([*plain.values(), *(cell for cell in cells if cell in self._formulas)])

    def _result(self, found: _Numbers, ranges: list[tuple[Any, Any]]) -> tuple[Any, ...]:
        """The values of this lookup's rows, in one case or many, given the ranges of the formulas."""
        if not ranges:
            least, greatest = found.least, found.least if found.is_settled else found.greatest
            return (
                found.gives,
                found.several,
                least if least == greatest else math.nan,
                found.greatest,
                least,
                greatest,
            )
        lows, highs = zip(
            *ranges, *([(found.least, found.greatest)] if math.isfinite(found.least) else []), strict=True
        )
        takes_greatest = self.table.policy is Policy.MAX
        least = reduce(np.maximum if found.is_settled and takes_greatest else np.minimum, lows)
        top = greatest = reduce(np.maximum, highs)
        if found.is_settled and not takes_greatest:
            greatest = reduce(np.minimum, [*highs, found.least])
        number = np.where((least == greatest) & np.isfinite(least), least, math.nan)
        if found.several > 0:
            # Rows that may yet disagree give no range.
            is_known = reduce(np.logical_and, [low == high for low, high in ranges])
            numbers = (np.where(is_known, each, math.nan) for each in (number, top, least, greatest))
            return found.gives, found.several, *numbers
        return found.gives, found.several, number, top, least, greatest

    def _range(self, row: int, low: Array, high: Array, cases: Any = ...) -> tuple[Any, Any]:
        least, greatest = self.graph.ends_of(row)
        is_known = np.isfinite(low[row, cases])
        return np.where(is_known, low[row, cases], low[least, cases]), np.where(
            is_known, high[row, cases], high[greatest, cases]
        )

    def fill_case(self, values: Array) -> None:
        found = self._numbers(self.states(values))
        values[self._own] = self._result(found, [self._range(row, values, values) for row in found.formulas])

    def fill_cases(self, values: Array) -> None:
        found, groups = self.grouped(values, self._with_plain_result)
        values[self._own] = np.concatenate([result for _, result in found]).reshape(len(found), -1)[groups].T
        if not self._formulas:
            return
        kinds = {numbers: kind for kind, (numbers, _) in enumerate(found) if numbers.formulas}
        kind_of_case = np.array([kinds.get(numbers, -1) for numbers, _ in found])[groups]
        for numbers, kind in kinds.items():
            cases = np.flatnonzero(kind_of_case == kind)
            ranges = [self._range(row, values, values, cases) for row in numbers.formulas]
            for row, result in enumerate(self._result(numbers, ranges), self._own.start):
                values[row, cases] = result

    def _with_plain_result(self, states: tuple[State, ...]) -> tuple[_Numbers, Array]:
        found = self._numbers(states)
        return found, np.array(self._result(found, []))

    def bound_case(self, low: Array, high: Array) -> None:
        states, found, may_change = self.prospects(low, high)
        cells = frozenset[int]().union(*found.possible)
        used = {self._formulas[cell] for cell in cells if cell in self._formulas}
        for row, gate in self._formula_gates.items():
            if row not in used:
                low[gate] = high[gate] = 0.0
        numbers = self._numbers_of(found.possible) if may_change else self._numbers(states)
        ranges = [self._range(row, low, high) for row in numbers.formulas]
        low[self._own] = high[self._own] = self._result(numbers, ranges)
        least, greatest = self._ends
        high[least] = low[greatest] = math.nan
        if may_change and numbers.gives == 0:
            low[self.rows["gives"]], high[self.rows["gives"]] = -1.0, 1.0
        if (
            may_change
            and self.table.policy is Policy.UNIQUE
            and any(len(each) > 1 for each in found.possible)
        ):
            low[self.rows["several"]], high[self.rows["several"]] = -1.0, 1.0
        is_point = math.isfinite(low[self.rows["number"]])
        if (may_change or any(low[row] < high[row] for row in numbers.formulas)) and not is_point:
            rows = [self.rows["number"], self.rows["greatest"]]
            low[rows], high[rows] = -math.inf, math.inf
