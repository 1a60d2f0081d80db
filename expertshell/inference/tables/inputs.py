"""The inputs of a decision table. Each reads some rows of the graph, and finds its possible classes."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from expertshell.inference import decimals
from expertshell.inference import operations as op
from expertshell.inference.calculi import Array
from expertshell.inference.tables.index import NO_VALUE, ColumnIndex, NumberLine, Run, complement
from expertshell.rulebase.wholeness import is_whole
from expertshell.syntax.cells import Interval
from expertshell.syntax.table_model import InputColumn, ReadTable
from expertshell.syntax.tree import Word
from expertshell.values.choices import TRUTH_VALUES
from expertshell.values.texts import Text, fingerprint

if TYPE_CHECKING:
    from expertshell.inference.expressions import Expressions

Codes: TypeAlias = np.typing.NDArray[np.int64]
# All that an input's classes depend on, for one case. It can be a key of a dict.
State: TypeAlias = tuple[float, ...]

# In place of a case's code: it must be looked at by itself.
IRREGULAR = -1
_REMEMBERED_STATES = 256


class TableInput:
    """One dimension of a table. A column gives one for its plain cells, and one more for each other cell."""

    column: InputColumn
    index: ColumnIndex
    rows: list[int]  # of the graph
    code_count: int

    def state(self, values: Array) -> State:
        """The state in one case."""
        raise NotImplementedError

    def open_state(self, low: Array, high: Array) -> State:
        """A state that encloses all that the answers to come can make of it, by the bounds of one case."""
        raise NotImplementedError

    def sureness(self, state: State) -> Sequence[float]:
        """How certain the parts of a state are."""
        return ()

    def classes(self, state: State, level: float) -> Sequence[int]:
        """The classes that are possible, if whatever is at least this certain counts as known."""
        raise NotImplementedError

    def codes(self, values: Array) -> Codes:
        """For many cases, a number below `code_count` that is the same only where the state is."""
        raise NotImplementedError


class NumberInput(TableInput):
    """A number, a date, or a text by its fingerprint. Its state is its first and last class, or NO_VALUE."""

    def __init__(
        self, expressions: "Expressions", column: InputColumn, height: int, cells: dict[int, list[Interval]]
    ) -> None:
        self.column, self._graph = column, expressions.graph
        self.rows = [expressions.number(column.header)]
        self.line = line = NumberLine(each for own in cells.values() for each in own)
        runs = {cell: list(map(line.run_of, own)) for cell, own in cells.items()}
        self.index = _index(column, height, runs, line.count)
        self.code_count = line.count + 2
        self._cells = cells
        self._is_whole = is_whole(expressions.base, column.header)
        self._is_text = bool(column.tests[next(iter(cells))].values)
        self._cuts = np.array([*line.cuts, math.inf])

    def comparisons(self) -> set[tuple[str, float]]:
        """The sign and the number of each test that its cells make."""
        intervals = [each for own in self._cells.values() for each in own]
        tests = {(">=" if each.has_low else ">", each.low) for each in intervals}
        tests |= {("<=" if each.has_high else "<", each.high) for each in intervals}
        return {(sign, cut) for sign, cut in tests if math.isfinite(cut)}

    def _class_of(self, number: float) -> int:
        """A number that was rounded on its way equals a cut right next to it, as in a comparison."""
        found, cuts = self.line.class_of(number), self.line.cuts
        if found % 2 or self._is_text or math.isinf(number):
            return found
        for place in range(max(found // 2 - 1, 0), min(found // 2 + 1, len(cuts))):
            is_near = abs(number - cuts[place]) <= decimals.TOLERANCE * abs(number)
            if is_near and decimals.order(np.array([number]), np.array([cuts[place]]))[0] == 0:
                return 2 * place + 1
        return found

    def _between(self, least: float, greatest: float) -> State:
        if not math.isnan(least):
            return self._class_of(least), self._class_of(greatest)
        return 0 if self._is_text else NO_VALUE, self.line.count - 1

    def state(self, values: Array) -> State:
        number = values.item(self.rows[0])
        if not math.isnan(number):
            found = self._class_of(number)
            return found, found
        least, greatest = self._graph.ends_of(self.rows[0])
        return self._between(values.item(least), values.item(greatest))

    def open_state(self, low: Array, high: Array) -> State:
        row = self.rows[0]
        least, greatest = (row, row) if math.isfinite(low[row]) else self._graph.ends_of(row)
        return self._between(low.item(least), high.item(greatest))

    def classes(self, state: State, level: float) -> Sequence[int]:
        found = range(int(state[0]), int(state[1]) + 1)
        if self._is_whole and len(found) > 1:
            return [each for each in found if each == NO_VALUE or self.line.has_whole_number(each)]
        return found

    def codes(self, values: Array) -> Codes:
        numbers = values[self.rows[0]]
        margin = 0.0 if self._is_text else decimals.TOLERANCE * np.abs(numbers)
        place = self._cuts[:-1].searchsorted(numbers - margin)
        cut = self._cuts[place]
        codes: Codes = 2 * place + (cut == numbers)
        codes[(cut != numbers) & (cut <= numbers + margin)] = IRREGULAR
        if (unknown := np.isnan(numbers)).any():
            least, greatest = (values[end][unknown] for end in self._graph.ends_of(self.rows[0]))
            is_any = np.isneginf(least) & np.isposinf(greatest)
            codes[unknown] = np.select(
                [is_any, np.isnan(least)], [self.line.count, self.line.count + 1], IRREGULAR
            )
        return codes


class ChoiceInput(TableInput):
    """Choices that exclude each other. Its state is the certainty of each, and each is a class."""

    def __init__(self, column: InputColumn, rows: list[int], index: ColumnIndex, may_have_none: bool) -> None:
        self.column, self.rows, self.index, self._may_have_none = column, rows, index, may_have_none
        self._rows = np.array(rows)
        self.code_count = len(rows) + 2
        self._classes = lru_cache(_REMEMBERED_STATES)(self._classes_in)

    def state(self, values: Array) -> State:
        return tuple(values.take(self._rows).tolist())

    def open_state(self, low: Array, high: Array) -> State:
        return tuple(np.where(high.take(self._rows) <= -1, -1.0, 0.0).tolist())

    def sureness(self, state: State) -> Sequence[float]:
        return [abs(certainty) for certainty in set(state)]

    def classes(self, state: State, level: float) -> Sequence[int]:
        return self._classes(state, level)

    def _classes_in(self, state: State, level: float) -> Sequence[int]:
        if max(state) >= level:
            # An answer such as `rod 0.6, coccus 0.3` leaves both.
            return [place for place, certainty in enumerate(state) if certainty > 0]
        possible = [place for place, certainty in enumerate(state) if certainty > -level]
        return [*possible, NO_VALUE] if self._may_have_none or not possible else possible

    def codes(self, values: Array) -> Codes:
        certainties, count = values.take(self._rows, 0), len(self.rows)
        is_true = certainties == 1
        true, false = is_true.sum(axis=0), (certainties == -1).sum(axis=0)
        codes = np.where((true == 1) & (false == count - 1), np.arange(count) @ is_true, IRREGULAR)
        codes[false == count] = count
        codes[~certainties.any(axis=0)] = count + 1
        return codes


def _index(
    column: InputColumn, height: int, runs: dict[int, list[Run]], count: int, may_have_none: bool = False
) -> ColumnIndex:
    """`runs` are the classes that each cell lists. A cell with `not` holds for the others.

    If the name `may_have_none` of its values, as one that rules conclude may, `not high` holds then too.
    """
    held = dict(runs)
    for cell, listed in runs.items():
        if column.tests[cell].negated:
            held[cell] = complement(listed, count)
            if may_have_none:
                held[cell].append((NO_VALUE, NO_VALUE))
    return ColumnIndex(column.cell_of_row[:height], held)


def inputs_of(table: ReadTable, expressions: "Expressions") -> Iterator[TableInput]:
    for column in table.inputs:
        plain, indexed = _plain_input(column, table.tested_rows, expressions)
        if plain:
            yield plain
        # Any other cell is a condition as in a rule, and so an input with the classes true and false.
        for cell in (cell for cell in range(len(column.tests)) if cell not in indexed):
            row = expressions.condition(column.tests[cell].condition(column.header)).row
            index = ColumnIndex(column.cell_of_row[: table.tested_rows], {cell: [(0, 0)]})
            yield ChoiceInput(column, [row, expressions.graph.add(op.NOT, row)], index, may_have_none=False)


def _plain_input(
    column: InputColumn, height: int, expressions: "Expressions"
) -> tuple[TableInput | None, set[int]]:
    """One input for the cells that list plain numbers, texts or exclusive choices; and those cells."""
    base, header = expressions.base, column.header
    variable = base.variables.get(header.key) if isinstance(header, Word) else None
    listing = {cell: test.values for cell, test in enumerate(column.tests) if test.values}
    intervals = {cell: own for cell, test in enumerate(column.tests) if (own := test.intervals())}
    if variable and isinstance(variable.type, Text):
        points = {cell: [fingerprint(value.text) for value in values] for cell, values in listing.items()}
        intervals = {cell: [Interval(each, each, True, True) for each in own] for cell, own in points.items()}
    if intervals:
        return NumberInput(expressions, column, height, intervals), set(intervals)
    if variable is None or not listing or variable.type.is_scalar:
        return None, set()
    is_answer = not variable.source.is_derived
    if not variable.choices:
        return _yes_no_input(column, height, expressions, listing), set(listing)
    if not (variable.type.has_one_choice if is_answer else variable.key in base.exclusive):
        return None, set()
    assert isinstance(header, Word)
    places = {key: place for place, key in enumerate(variable.choices)}
    rows = [expressions.certainty(header, header._replace(key=key)) for key in places]
    runs = {
        cell: [(places[value.key],) * 2 for value in values if value.key in places]
        for cell, values in listing.items()
    }
    index = _index(column, height, runs, len(places), may_have_none=not is_answer)
    return ChoiceInput(column, rows, index, may_have_none=not is_answer), set(listing)


def _yes_no_input(
    column: InputColumn, height: int, expressions: "Expressions", listing: dict[int, tuple[Word, ...]]
) -> TableInput:
    assert isinstance(column.header, Word)
    row = expressions.certainty(column.header, None)
    runs = {
        cell: [(0, 0) if TRUTH_VALUES.get(value.key) else (1, 1) for value in values]
        for cell, values in listing.items()
    }
    rows = [row, expressions.graph.add(op.NOT, row)]
    return ChoiceInput(column, rows, _index(column, height, runs, 2), may_have_none=False)
