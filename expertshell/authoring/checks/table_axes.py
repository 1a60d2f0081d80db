"""The inputs of a decision table as *axes*. Each has some *points*: values that stand for all others.

With the cells `< 25` and `25 to 64` on a whole number from 0, the points are 0, 12, 25, 44, 64 and 65.
Columns that test the same name share an axis. A set of points is an int with a bit for each.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from expertshell.authoring.checks.logic import Logic
from expertshell.errors import listing
from expertshell.inference import decimals
from expertshell.inference import operations as op
from expertshell.inference.calculi import Array
from expertshell.inference.tables.index import NO_VALUE, Run, rows_in
from expertshell.inference.tables.inputs import NumberInput, TableInput
from expertshell.rulebase.base import Variable
from expertshell.rulebase.reads import reads_of
from expertshell.rulebase.wholeness import is_whole
from expertshell.syntax.printer import expression_text
from expertshell.syntax.table_model import ReadTable
from expertshell.syntax.tree import Comparison, Expression, Not, Word, first_word
from expertshell.values.base import Answer
from expertshell.values.dates import Date
from expertshell.values.numbers import Number
from expertshell.values.quantities import Quantity
from expertshell.values.texts import Text, fingerprint

# In place of a case's point: the input is unknown there.
NO_POINT = -1

Points = np.typing.NDArray[np.intp]


def runs_in(points: int) -> list[Run]:
    """The stretches of neighbours in a set of points.

    >>> runs_in(0b11101)
    [(0, 0), (2, 4)]
    """
    return list(zip(rows_in(points & ~(points << 1)), rows_in(points & ~(points >> 1)), strict=True))


def points_of(first: int, last: int) -> int:
    return (2 << last) - (1 << first)


class Axis:
    """`tested` is the header, or the condition of a cell that the index does not cover."""

    is_ordered = False

    def __init__(self, logic: Logic, inputs: list[TableInput], tested: Expression) -> None:
        self.inputs, self.label = inputs, f"`{expression_text(tested)}`"
        self.variable = logic.base.variables.get(tested.key) if isinstance(tested, Word) else None
        self.names = {read.name.key for read in reads_of(tested, numeric=isinstance(inputs[0], NumberInput))}
        self.count = 0
        self._logic = logic
        self.watched = [_test_of(logic, inputs[0]).row]  # the rows of the graph that tell a case's point
        # The question whose answers are the points, unless a `when` or a rule may give it other values.
        self.question: Variable | None = None
        variable = self.variable
        if variable and variable.question and not variable.question.guard and not variable.source.is_derived:
            self.question = None if variable.source.is_distribution else variable

    @property
    def everywhere(self) -> int:
        return (1 << self.count) - 1

    @property
    def valued(self) -> int:
        """The points at which the input has a value."""
        return self.everywhere

    @cached_property
    def rows(self) -> list[int]:
        """For each point, the rows whose cells hold there."""
        return [
            reduce(and_, (each.index.rows_for(self._class_of(each, point)) for each in self.inputs))
            for point in range(self.count)
        ]

    def _class_of(self, table_input: TableInput, point: int) -> int:
        raise NotImplementedError

    def answer(self, point: int) -> Answer:
        """The answer that stands for a point, if the axis has a `variable`."""
        raise NotImplementedError

    def points_in(self, values: Array) -> Points:
        """The point of each case that was run, or NO_POINT."""
        raise NotImplementedError

    def is_one_value(self, points: int) -> bool:
        return points.bit_count() == 1

    def describe(self, points: int) -> str:
        raise NotImplementedError


class NumberAxis(Axis):
    """The points are the cuts, and a number between each two, as far as the input can have them."""

    is_ordered = True

    def __init__(self, logic: Logic, inputs: list[TableInput], tested: Expression) -> None:
        super().__init__(logic, inputs, tested)
        self.row = inputs[0].rows[0]
        declared = self.variable.type if self.variable else None
        self.quantity = declared if isinstance(declared, Quantity) else _type_in_cells(inputs[0])
        self._is_whole = is_whole(logic.base, tested)
        self._is_asked = bool(self.variable and not self.variable.source.is_derived)
        self._is_bounded = self._is_asked or self.quantity.dimension == "date"
        low, high = (self.quantity.low, self.quantity.high) if self.question else logic.range_of(self.row)
        cuts = {cut for each in inputs if isinstance(each, NumberInput) for cut in each.line.cuts}
        cuts.update(logic.scales[self.row].cuts if self.row in logic.scales else ())
        self._cuts = sorted(cut for cut in {*cuts, low, high} if low <= cut <= high and math.isfinite(cut))
        # For each point, the cuts on either side of it; or twice the same, if it is a cut.
        self._ends: list[tuple[float, float]] = []
        self.numbers: list[float] = []
        for ends, number in self._candidates():
            if low <= number <= high and (self.quantity.allows(number) or not self._is_bounded):
                self._ends.append(ends)
                self.numbers.append(number)
        self.count = len(self.numbers)

    def _candidates(self) -> Iterator[tuple[tuple[float, float], float]]:
        """An answer has no fraction of a cent, though a computed amount may."""
        grain = self.quantity if self._is_asked else Number()
        for below, above in zip([-math.inf, *self._cuts], [*self._cuts, math.inf], strict=True):
            between = grain.between(below, above)
            for ends, number in (((below, above), between), ((above, above), above)):
                if number is None or math.isinf(number) or grain.rounded(number) != number:
                    continue
                if float(number).is_integer() or not self._is_whole:
                    yield ends, float(number)

    def _class_of(self, table_input: TableInput, point: int) -> int:
        assert isinstance(table_input, NumberInput)
        return table_input.line.class_of(self.numbers[point])

    def answer(self, point: int) -> Answer:
        return self.quantity.answer(self.numbers[point])

    def points_in(self, values: Array) -> Points:
        numbers = values[self.row]
        margin = decimals.TOLERANCE * np.abs(numbers)
        points = np.full(len(numbers), NO_POINT, np.intp)
        if self.count:
            below, above = np.array(self._ends).T
            # The last point that starts below the number, or is the number itself.
            starts = np.where(below == above, below, np.nextafter(below, math.inf))
            found = np.maximum(np.searchsorted(np.asarray(starts), numbers - margin) - 1, 0)
            following = np.minimum(found + 1, self.count - 1)
            for point in (found, following):
                inside = (below[point] + margin < numbers) & (numbers < above[point] - margin)
                at_cut = (below[point] == above[point]) & (np.abs(numbers - below[point]) <= margin)
                points = np.where(inside | at_cut, point, points)
        return points

    def is_one_value(self, points: int) -> bool:
        below, above = self._ends[points.bit_length() - 1]
        return points.bit_count() == 1 and below == above

    def describe(self, points: int) -> str:
        return f"{self.label} is {listing((self._stretch(*run) for run in runs_in(points)), 'or', 3)}"

    def _stretch(self, first: int, last: int) -> str:
        (low, next_cut), (last_cut, high) = self._ends[first], self._ends[last]
        has_low, has_high = low == next_cut, high == last_cut
        if self._is_whole and not has_low and math.isfinite(low):
            low, has_low = math.floor(low) + 1.0, True
        if self._is_whole and not has_high and math.isfinite(high):
            high, has_high = math.ceil(high) - 1.0, True
        written = self.quantity.written
        if has_low and has_high:
            return written(low) if low == high else f"{written(low)} to {written(high)}"
        words = []
        if math.isfinite(low):
            words.append(f"{self.quantity.at_least if has_low else 'above'} {written(low)}")
        if math.isfinite(high):
            words.append(f"{self.quantity.at_most if has_high else 'below'} {written(high)}")
        return " but ".join(words)


def _type_in_cells(table_input: TableInput) -> Quantity:
    """The type of a header that is a formula."""
    limits = (limit for test in table_input.column.tests for limits in test.ranges for limit in limits)
    return Date() if any(first_word(limit.operand).type == "DATE" for limit in limits) else Number()


class TextAxis(Axis):
    """The points are the texts that cells list, and last, any other text."""

    def __init__(self, logic: Logic, inputs: list[TableInput], tested: Expression) -> None:
        super().__init__(logic, inputs, tested)
        words = (value for each in inputs for test in each.column.tests for value in test.values)
        texts = {fingerprint(word.text): word.text for word in words}
        other = "something else"
        while fingerprint(other) in texts:
            other += " again"
        self._fingerprints, self._texts = [*texts, fingerprint(other)], [*texts.values(), other]
        self.count = len(self._texts)

    def _class_of(self, table_input: TableInput, point: int) -> int:
        assert isinstance(table_input, NumberInput)
        return table_input.line.class_of(self._fingerprints[point])

    def answer(self, point: int) -> Answer:
        assert self.variable and isinstance(self.variable.type, Text)
        return self.variable.type.answer(self._texts[point])

    def points_in(self, values: Array) -> Points:
        places = {number: point for point, number in enumerate(self._fingerprints)}
        numbers = values[self.inputs[0].rows[0]].tolist()
        return np.array(
            [NO_POINT if math.isnan(each) else places.get(each, self.count - 1) for each in numbers]
        )

    def describe(self, points: int) -> str:
        names = [f"`{self._texts[each]}`" for each in rows_in(points) if each < self.count - 1]
        if points >> (self.count - 1):
            names.insert(0, "a text that no cell lists")
        return f"{self.label} is {listing(names, 'or', 4)}"


class ChoiceAxis(Axis):
    """The points are choices, or yes and no. A name that rules conclude has one more, for none of them."""

    def __init__(self, logic: Logic, inputs: list[TableInput], tested: Expression) -> None:
        super().__init__(logic, inputs, tested)
        choices = list(self.variable.choices.values()) if self.variable else []
        self._choices = choices or ["yes", "no"]
        self._may_have_none = bool(choices and self.variable and self.variable.source.is_derived)
        self.count = len(self._choices) + self._may_have_none
        if choices:
            self.watched = inputs[0].rows

    @property
    def valued(self) -> int:
        return (1 << len(self._choices)) - 1

    def _class_of(self, table_input: TableInput, point: int) -> int:
        if _test_of(self._logic, table_input).is_negated:
            return 1 - point
        return point if point < len(self._choices) else NO_VALUE

    def answer(self, point: int) -> Answer:
        return self._answers[point]

    @cached_property
    def _answers(self) -> Sequence[Answer]:
        assert self.variable
        return self.variable.type.samples()

    def points_in(self, values: Array) -> Points:
        certainties = values[self.watched]
        if len(self.watched) < len(self._choices):
            certainties = np.vstack([certainties, -certainties])
        points = np.where((certainties > 0).sum(axis=0) == 1, certainties.argmax(axis=0), NO_POINT)
        if self._may_have_none:
            points[(certainties < 0).all(axis=0)] = self.count - 1
        return points

    def describe(self, points: int) -> str:
        if not self.variable:
            return f"{self.label} is {'true' if points == 1 else 'false'}"
        names = [f"`{self._choices[each]}`" for each in rows_in(points & self.valued)]
        return f"{self.label} is {listing(names or ['none of its values'], 'or', 4)}"


class OrderAxis(Axis):
    """For cells such as `< limit` and `>= limit`. The points are less, equal and greater."""

    def __init__(self, logic: Logic, inputs: list[TableInput], tested: Comparison) -> None:
        super().__init__(logic, inputs, tested)
        self.count, self.watched = 3, list(logic.nodes[self.watched[0]].operands)
        self._tested = tested

    def _class_of(self, table_input: TableInput, point: int) -> int:
        _, row, is_negated = _test_of(self._logic, table_input)
        operation = self._logic.nodes[row].operation
        assert operation
        sign = op.SIGN_OF[operation]
        holds = point != 1 if sign == "!=" else "<=>"[point] in sign
        return 0 if holds != is_negated else 1

    def points_in(self, values: Array) -> Points:
        left, right = values[self.watched]
        return np.nan_to_num(decimals.order(left, right) + 1, nan=NO_POINT).astype(np.intp)

    def describe(self, points: int) -> str:
        sign = {0b001: "<", 0b010: "=", 0b100: ">", 0b011: "<=", 0b110: ">=", 0b101: "!="}[points]
        return f"`{expression_text(self._tested.left)} {sign} {expression_text(self._tested.right)}`"


def axes_of(logic: Logic, table: ReadTable) -> list[Axis]:
    """The axes of a table, in the order of its columns."""
    alike: dict[tuple[bool, tuple[int, ...]], list[TableInput]] = defaultdict(list)
    for each in logic.table_inputs[table]:
        tested, row, _ = _test_of(logic, each)
        operation, operands, _ = logic.nodes[row]
        is_order = operation in op.SIGN_OF and isinstance(tested, Comparison)
        alike[is_order, operands if is_order else (row,)].append(each)
    axes: list[Axis] = []
    for (is_order, _), inputs in alike.items():
        tested = _test_of(logic, inputs[0]).expression
        variable = logic.base.variables.get(tested.key) if isinstance(tested, Word) else None
        if is_order and isinstance(tested, Comparison):
            axes.append(OrderAxis(logic, inputs, tested))
        elif not isinstance(inputs[0], NumberInput):
            axes.append(ChoiceAxis(logic, inputs, tested))
        elif variable and isinstance(variable.type, Text):
            axes.append(TextAxis(logic, inputs, tested))
        else:
            axes.append(NumberAxis(logic, inputs, tested))
    return axes


class _Test(NamedTuple):
    """What an input reads, with its row of the graph. Without `not`, `yes` and `no` share an axis."""

    expression: Expression
    row: int
    is_negated: bool


def _test_of(logic: Logic, table_input: TableInput) -> _Test:
    tested, row = _tested_by(logic, table_input), table_input.rows[0]
    if isinstance(tested, Not) and logic.nodes[row].operation is op.NOT:
        return _Test(tested.operand, logic.nodes[row].operands[0], True)
    return _Test(tested, row, False)


def _tested_by(logic: Logic, table_input: TableInput) -> Expression:
    """The header, or the condition of the one cell that an input stands for."""
    column = table_input.column
    header = column.header
    if isinstance(table_input, NumberInput):
        return header
    tested_rows = ~table_input.index.untested
    test = column.tests[column.cell_of_row[(tested_rows & -tested_rows).bit_length() - 1]]
    variable = logic.base.variables.get(header.key) if isinstance(header, Word) else None
    if variable and test.values:
        has_one = (
            variable.key in logic.base.exclusive
            if variable.source.is_derived
            else variable.type.has_one_choice
        )
        if has_one or not variable.choices:
            return header
    return test.condition(header)
