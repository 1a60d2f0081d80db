"""For explanations: which rows of a decision table count in one case, and how each of their cells fares."""

from functools import reduce
from itertools import islice
from operator import and_

from expertshell.errors import listing
from expertshell.inference.calculi import Array
from expertshell.inference.expressions import Clause
from expertshell.inference.tables.index import rows_in
from expertshell.inference.tables.inputs import State, TableInput
from expertshell.inference.tables.lookups import TableLookup
from expertshell.syntax.table_model import NO_CELL, InputColumn, Policy
from expertshell.syntax.tree import Lookup

MAX_ROWS_NAMED = 3
_MAX_CLASSES = 500  # past this many, only `-` is taken to hold for them all


class TableCase:
    """One concluding column in one case. `cell` narrows it to the rows that have this distinct cell."""

    def __init__(self, lookup: TableLookup, values: Array, cell: int | None = None) -> None:
        self.lookup, self.table, self._cell = lookup, lookup.table, cell
        self._states = lookup.states(values)
        self._levels = lookup.levels(self._states)
        self._all = (1 << self.table.tested_rows) - 1
        by_input = [_rows_of(each, state, self._levels[-1]) for each, state in self._inputs()]
        self._may_hold = [may for may, _ in by_input]
        self.holding = reduce(and_, (must for _, must in by_input), self._all)

    @staticmethod
    def of(clause: Clause, values: Array) -> "TableCase | None":
        """The case as a table's clause sees it; None for any other clause."""
        if clause.lookup is None or not isinstance(clause.expression, Lookup):
            return None
        part = clause.expression.part
        return TableCase(clause.lookup, values, part if isinstance(part, int) else None)

    def _inputs(self) -> list[tuple[TableInput, State]]:
        return list(zip(self.lookup.inputs, self._states, strict=True))

    def _concludes(self, row: int) -> bool:
        cell = self.lookup.output.cell_of_row[row]
        return cell != NO_CELL if self._cell is None else cell == self._cell

    def possible_rows(self) -> list[int]:
        """The rows that no cell and no earlier row rules out, whatever they conclude."""
        rows = reduce(and_, self._may_hold, self._all)
        if self.holding and self.table.policy is Policy.FIRST:
            rows &= 2 * (self.holding & -self.holding) - 1
        elif self.holding and self.table.policy is Policy.UNIQUE:
            rows = self.holding
        may_fall_through = self.table.has_else and not self.holding
        return rows_in(rows) + ([self.table.tested_rows] if may_fall_through else [])

    def counting_rows(self) -> list[int]:
        """The rows whose conclusion counts or, while inputs are unknown, still may."""
        cells = self.lookup.counting_cells(self._states)
        cell_of_row = self.lookup.output.cell_of_row
        return [row for row in self.possible_rows() if self._concludes(row) and cell_of_row[row] in cells]

    def title(self) -> str:
        """As in `row 2 of table rates`, or `rows 2 and 5 of table rates`."""
        rows = self.counting_rows()
        if len(rows) == 1:
            return self.table.row_title(rows[0])
        if not rows or len(rows) > MAX_ROWS_NAMED or rows[-1] == self.table.tested_rows:
            return self.table.title
        return f"rows {listing(str(self.table.row_number(row)) for row in rows)} of {self.table.title}"

    def nearest_rows(self, most: int) -> list[int]:
        """The rows that would conclude it: those that no input stops, then those that one does, then any."""
        sets = [reduce(and_, self._may_hold, self._all)]
        for place in range(len(self._may_hold)) if len(self._may_hold) <= _MAX_CLASSES else ():
            sets.append(reduce(and_, self._may_hold[:place] + self._may_hold[place + 1 :], self._all))
        ordered = (row for rows in [*map(rows_in, sets), range(len(self.table.row_spans))] for row in rows)
        return sorted(islice(dict.fromkeys(filter(self._concludes, ordered)), most))

    def certainty(self, row: int, column: InputColumn) -> float:
        """How certain it is that a row's cell in this column holds."""
        for each, state in self._inputs():
            if each.column is column and not each.index.untested >> row & 1:
                for level in self._levels:
                    may, must = _rows_of(each, state, level)
                    if must >> row & 1 or not may >> row & 1:
                        return level if must >> row & 1 else -level
        return 0.0


def _rows_of(table_input: TableInput, state: State, level: float) -> tuple[int, int]:
    """The rows whose cell may hold for an input, and those whose cell must."""
    index, classes = table_input.index, table_input.classes(state, level)
    must = index.untested if len(classes) > _MAX_CLASSES else reduce(and_, map(index.rows_for, classes))
    return index.rows_for_any(classes) if len(classes) > 1 else must, must
