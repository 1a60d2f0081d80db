"""What a column of a decision table may conclude, over every way of filling in its unknown inputs."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple, TypeAlias

from expertshell.inference.tables.index import ColumnIndex, rows_in
from expertshell.syntax.table_model import NO_CELL, OutputColumn, Policy, ReadTable

# The distinct cells of the rows that count for one filling-in. Empty if the table concludes nothing.
Cells: TypeAlias = frozenset[int]

# In 64-bit words of sets of rows: about a tenth of a second. Past it, every remaining row counts as possible.
MAX_WORK = 6_000_000
_WORK_OF_A_STEP = 60
_MAX_UNKNOWN_INPUTS = 200


class Outcomes(NamedTuple):
    possible: frozenset[Cells]
    certain: Cells  # those of the rows that hold already
    deciding: frozenset[int]  # the places of the unknown inputs that can change the outcome


class _TooMuchWorkError(Exception):
    pass


def counting_rows(table: ReadTable, holding: int) -> list[int]:
    """Which rows count, if exactly these hold."""
    if not holding:
        return [table.tested_rows] if table.has_else else []
    if table.policy is Policy.FIRST:
        return [(holding ^ (holding - 1)).bit_length() - 1]
    return rows_in(holding)


def _cells_of(table: ReadTable, output: OutputColumn, holding: int) -> Cells:
    cells = [output.cell_of_row[row] for row in counting_rows(table, holding)]
    return frozenset([cell for cell in cells if cell != NO_CELL])


def outcomes(
    table: ReadTable, output: OutputColumn, inputs: Sequence[tuple[ColumnIndex, Sequence[int]]]
) -> Outcomes:
    """`inputs` pairs the index of each input with the classes that are possible for it."""
    rows, unknown = (1 << table.tested_rows) - 1, []
    for place, (index, classes) in enumerate(inputs):
        if len(classes) == 1:
            rows &= index.rows_for(classes[0])
        else:
            unknown.append(place)
    # An input that no remaining row tests cannot matter.
    unknown = [place for place in unknown if rows & ~inputs[place][0].untested]
    if not unknown:
        cells = _cells_of(table, output, rows)
        return Outcomes(frozenset([cells]), cells, frozenset())
    search = _Search(table, output)
    try:
        return search.over(rows, {place: inputs[place] for place in unknown})
    except _TooMuchWorkError:
        for place in unknown:
            rows &= inputs[place][0].rows_for_any(inputs[place][1])
        rest = {output.cell_of_row[row] for row in [*rows_in(rows), *counting_rows(table, 0)]} - {NO_CELL}
        holding = reduce(and_, (inputs[place][0].untested for place in unknown), rows)
        possible = frozenset({frozenset[int](), frozenset(rest)})
        return Outcomes(possible, search.certain_cells(holding), frozenset(unknown))


class _Search:
    """Builds a decision diagram, an input a level. Equal parts get one number, so an input whose classes all
    lead to the same number does not matter there.
    """

    def __init__(self, table: ReadTable, output: OutputColumn) -> None:
        self._table, self._output = table, output
        self._work = 0
        self._levels: list[tuple[int, list[int]]] = []  # each input's place, and its distinct sets of rows
        self._holding_from: list[
            int
        ] = []  # by level, the rows that hold whatever the inputs from there on are
        self._parts: dict[object, int] = {}
        self._visited: dict[tuple[int, int], int] = {}
        self._deciding: set[int] = set()

    def certain_cells(self, holding: int) -> Cells:
        """Under `unique`, a row that holds counts at once, as a rule would."""
        return (
            _cells_of(self._table, self._output, holding)
            if holding and self._table.policy is Policy.UNIQUE
            else frozenset()
        )

    def _spend(self, steps: int, rows: int) -> None:
        self._work += steps * (_WORK_OF_A_STEP + rows.bit_length() // 64)
        if self._work > MAX_WORK:
            raise _TooMuchWorkError

    def over(self, rows: int, unknown: dict[int, tuple[ColumnIndex, Sequence[int]]]) -> Outcomes:
        if len(unknown) > _MAX_UNKNOWN_INPUTS:
            raise _TooMuchWorkError
        for place, (index, classes) in unknown.items():
            self._spend(2 * len(classes), 1 << self._table.tested_rows)
            self._levels.append((place, list(dict.fromkeys(rows & index.rows_for(each) for each in classes))))
        self._holding_from = [rows]
        for _, sets in reversed(self._levels):
            self._holding_from.insert(0, reduce(and_, sets, self._holding_from[0]))
        self._part(rows, 0)
        possible = frozenset(part for part in self._parts if isinstance(part, frozenset))
        return Outcomes(possible, self.certain_cells(self._holding_from[0]), frozenset(self._deciding))

    def _part(self, rows: int, level: int) -> int:
        """The number of the part of the diagram in which these rows remain, from this level on."""
        holding = rows & self._holding_from[level]
        if holding and self._table.policy is Policy.FIRST:
            holding &= -holding
            rows &= 2 * holding - 1
        if rows == holding:
            return self._parts.setdefault(_cells_of(self._table, self._output, rows), len(self._parts))
        if (rows, level) not in self._visited:
            place, sets = self._levels[level]
            self._spend(len(sets), rows)
            below = tuple(self._part(rows & each, level + 1) for each in sets)
            if len(set(below)) == 1:
                self._visited[rows, level] = below[0]
            else:
                self._deciding.add(place)
                self._visited[rows, level] = self._parts.setdefault((level, below), len(self._parts))
        return self._visited[rows, level]
