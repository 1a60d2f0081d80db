"""A concluding column of values, such as `high` and `low`."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from expertshell.inference.calculi import Array
from expertshell.inference.tables.inputs import State, TableInput
from expertshell.inference.tables.lookups import REMEMBERED, TableLookup
from expertshell.syntax.table_model import OutputColumn, ReadTable

if TYPE_CHECKING:
    from expertshell.inference.expressions import Expressions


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
        self._certainties = lru_cache(REMEMBERED)(self._certainties_of)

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
