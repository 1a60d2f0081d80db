"""One concluding column of a decision table as a step of the evaluator.

A case is looked up in plain Python. Many cases are first grouped by their classes, and one of each group is
looked up.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from expertshell.inference import operations as op
from expertshell.inference.calculi import Array
from expertshell.inference.steps import Mask, Operation, Step
from expertshell.inference.tables.inputs import IRREGULAR, State, TableInput, inputs_of
from expertshell.inference.tables.search import Cells, Outcomes, outcomes
from expertshell.syntax.cells import number_of
from expertshell.syntax.table_model import OutputColumn, Policy, ReadTable
from expertshell.syntax.tree import Lookup

if TYPE_CHECKING:
    from expertshell.inference.expressions import Expressions
    from expertshell.inference.graph import Graph

_REMEMBERED = 2**15  # lookups of each column


class Lookups:
    """The lookups of a rule base. The columns of a table share its indexes."""

    def __init__(self, expressions: "Expressions") -> None:
        self._expressions = expressions
        self._inputs: dict[ReadTable, list[TableInput]] = {}
        self.by_output: dict[OutputColumn, TableLookup] = {}

    def of(self, lookup: Lookup) -> "TableLookup":
        table, output = lookup.table, lookup.output
        if table not in self._inputs:
            # A table that reads what it concludes is a loop, and not a fallback as such a rule is.
            own, self._expressions.own = self._expressions.own, ()
            self._inputs[table] = list(inputs_of(table, self._expressions))
            self._expressions.own = own
        if output not in self.by_output:
            kind = NumberLookup if output.of_numbers else ValueLookup
            self.by_output[output] = kind(self._expressions, table, output, self._inputs[table])
        return self.by_output[output]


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
        self.gates = [
            self.graph.new(op.TOTAL, *each.rows[:1] if _is_yes_no(self.graph, each) else each.rows)
            for each in inputs
        ]
        self.rows: dict[int | str, int] = {}
        self.outcomes = lru_cache(_REMEMBERED)(self._outcomes)
        self._by_code: dict[int, Any] = {}

    def add_rows(self, parts: Sequence[int | str], operands: list[int]) -> None:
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
        return cells

    def fill_case(self, values: Array) -> None:
        raise NotImplementedError

    def fill_cases(self, values: Array) -> None:
        raise NotImplementedError

    def bound_case(self, low: Array, high: Array) -> None:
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
        if len(self._by_code) > 4 * _REMEMBERED:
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


def _is_yes_no(graph: "Graph", table_input: TableInput) -> bool:
    return len(table_input.rows) == 2 and graph.nodes[table_input.rows[1]] == (
        op.NOT,
        (table_input.rows[0],),
        (),
    )


class ValueLookup(TableLookup):
    """A column of values. The row of each distinct cell holds the certainty that a row with that cell counts.

    That is the greatest level of certainty at which the inputs settle it, as with `and` and `or` in a rule.
    """

    def __init__(
        self, expressions: "Expressions", table: ReadTable, output: OutputColumn, inputs: list[TableInput]
    ) -> None:
        super().__init__(expressions, table, output, inputs)
        self.add_rows(range(len(output.conclusions)), self.gates)
        self._cells = slice(self.rows[0], self.rows[0] + len(self.rows))
        self._certainties = lru_cache(_REMEMBERED)(self._certainties_of)

    def _certainties_of(self, states: tuple[State, ...]) -> dict[int, float]:
        """By row of the graph, the certainty of each cell that is not certainly false."""
        found: dict[int, float] = {}
        for level in self.levels(states):
            possible, certain, _ = self.outcomes(states, level)
            some, always = frozenset[int]().union(*possible), certain.union(frozenset.intersection(*possible))
            found = found or dict.fromkeys(some if level == 1 else (), 0.0)
            for cell in [cell for cell, certainty in found.items() if not certainty]:
                if cell in always or cell not in some:
                    found[cell] = level if cell in always else -level
        return {self.rows[cell]: certainty for cell, certainty in found.items()}

    def fill_case(self, values: Array) -> None:
        self._fill(values, self.states(values))

    def _fill(self, values: Array, states: tuple[State, ...]) -> None:
        values[self._cells] = -1.0
        for row, certainty in self._certainties(states).items():
            values[row] = certainty

    def fill_cases(self, values: Array) -> None:
        found, groups = self.grouped(values, self._certainties)
        by_group = np.full((len(self.rows), len(found)), -1.0)
        rows = [row - self._cells.start for each in found for row in each]
        columns = [group for group, each in enumerate(found) for _ in each]
        by_group[rows, columns] = [certainty for each in found for certainty in each.values()]
        values[self._cells] = by_group.take(groups, 1)

    def bound_case(self, low: Array, high: Array) -> None:
        states, found, may_change = self.prospects(low, high)
        self._fill(low, states)
        high[self._cells] = low[self._cells]
        if may_change:
            settled = found.certain.union(frozenset.intersection(*found.possible))
            rows = [self.rows[cell] for cell in frozenset[int]().union(*found.possible) - settled]
            low[rows], high[rows] = -1.0, 1.0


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
        self._numbers = lru_cache(_REMEMBERED)(self._numbers_in)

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
        values[self._own] = np.array([result for _, result in found]).T.take(groups, 1)
        kinds = {numbers: kind for kind, (numbers, _) in enumerate(found) if numbers.formulas}
        if not kinds:
            return
        kind_of_case = np.array([kinds.get(numbers, -1) for numbers, _ in found])[groups]
        for numbers, kind in kinds.items():
            cases = np.flatnonzero(kind_of_case == kind)
            ranges = [self._range(row, values, values, cases) for row in numbers.formulas]
            for row, result in enumerate(self._result(numbers, ranges), self._own.start):
                values[row, cases] = result

    def _with_plain_result(self, states: tuple[State, ...]) -> tuple[_Numbers, tuple[float, ...]]:
        found = self._numbers(states)
        return found, self._result(found, [])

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
