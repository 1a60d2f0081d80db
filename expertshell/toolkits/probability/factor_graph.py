"""Turns the variables that a query reads, and no others, into factors: one operator at a time.

An axis is a variable of the factor graph, and a place along it is one of that variable's values.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise, product
from typing import NamedTuple, TypeAlias

from expertshell.errors import ExpertShellError
from expertshell.toolkits.probability.arithmetic import (
    NotExactError,
    Outcome,
    Polynomial,
    bits_of,
    computed,
    terms_of,
    too_long,
)
from expertshell.toolkits.probability.factors import Factor, Row, WorkBudget, marginal
from expertshell.toolkits.probability.laws import MAX_BITS, Cell, InfiniteDistribution, Normal
from expertshell.toolkits.probability.variables import Constant, Formula, RandomVariable, TableVariable

# What a comparison cuts into cells: one draw, or a weighted sum of normal ones, which is normal too.
LinearCombination: TypeAlias = tuple[tuple[InfiniteDistribution, Fraction], ...]

_CONSTANT_AXIS = 0  # the axis of constants


class AxisValues(NamedTuple):
    """A value for each place along an axis. Functions of one variable share its axis, and need no factor."""

    axis: int
    values: Sequence[Outcome]


class Cut(NamedTuple):
    """A number that is `slope` × (subject − point)."""

    subject: LinearCombination
    point: Fraction
    slope: Fraction


class WeightedValue(NamedTuple):
    value: Outcome
    cells: dict[InfiniteDistribution, Cell]  # where the draws in the value lie
    weight: int


def _ancestors(roots: Sequence[RandomVariable]) -> Iterator[RandomVariable]:
    """Parents first, and without recursion, as a chain may be long."""
    seen, stack = set(), [(root, False) for root in roots]
    while stack:
        variable, is_ready = stack.pop()
        if is_ready:
            yield variable
        elif variable not in seen:
            seen.add(variable)
            stack += [(variable, True), *((parent, False) for parent in reversed(variable.parents))]


def _sign(number: Outcome) -> int:
    return int(number > 0) - int(number < 0)


def _side(cell: Cell, point: Fraction) -> int:
    """−1, 0 or 1, as a cell lies below, at or above a cut point."""
    low, high = cell
    if low == high == point:
        return 0
    return 1 if low is not None and low >= point else -1


class FactorGraph:
    """The cases of `target` in which all the events hold. A weight over `scale` is a probability."""

    def __init__(self, target: RandomVariable, events: Sequence[RandomVariable], budget: WorkBudget) -> None:
        self.budget, self.scale, self.is_exact = budget, 1, True
        self._sizes, self._factors = [1], [Factor((_CONSTANT_AXIS,), {(0,): 1})]
        self._terms: dict[RandomVariable, AxisValues] = {}
        self._signs: list[tuple[int, list[Outcome], int]] = []
        self._points: dict[LinearCombination, set[Fraction]] = defaultdict(set)
        for variable in _ancestors([target, *events]):
            self._terms[variable] = self._term(variable)
            self.is_exact &= not variable.is_rounded
        self._cells = {subject: self._partition(subject) for subject in self._points}
        for each in self._signs:
            self._tabulate_sign(*each)
        self.cases = self._solve(self._distinct(self._terms[target]), [self._terms[each] for each in events])

    def _axis(self, size: int) -> int:
        self._sizes.append(size)
        return len(self._sizes) - 1

    def _term(self, variable: RandomVariable) -> AxisValues:
        parents = [self._terms[parent] for parent in variable.parents]
        if isinstance(variable, Constant):
            return AxisValues(_CONSTANT_AXIS, [variable.value])
        if isinstance(variable, TableVariable):
            return self._table(variable, parents)
        assert isinstance(variable, Formula)
        if variable.name != "sign":
            return self._formula(variable.name, parents)
        # Its factor must wait until every cut of its draws is known.
        source, values = self._distinct(parents[0])
        signs = [-1, 0, 1, None] if None in values else [-1, 0, 1]
        axis = self._axis(len(signs))
        self._signs.append((source, list(map(self._cut, values)), axis))
        return AxisValues(axis, signs)

    def _distinct(self, term: AxisValues) -> AxisValues:
        """The same values on an axis that has each of them once."""
        if len(set(term.values)) == len(term.values):
            return term
        self.budget.spend(len(term.values))
        return self._function([term.axis], term.values)

    def _places(self, axes: Sequence[int]) -> Iterator[Row]:
        return product(*(range(self._sizes[axis]) for axis in axes))

    def _function(self, axes: Sequence[int], results: Sequence[Outcome]) -> AxisValues:
        places = {value: place for place, value in enumerate(dict.fromkeys(results))}
        rows = {(*row, places[value]): 1 for row, value in zip(self._places(axes), results, strict=True)}
        axis = self._axis(len(places))
        self._factors.append(Factor((*axes, axis), rows))
        return AxisValues(axis, list(places))

    def _crossed(self, terms: Sequence[AxisValues]) -> tuple[list[int], Iterator[tuple[Outcome, ...]]]:
        """The axes of some terms, and their values at every combination of places."""
        axes = [axis for axis, _ in terms if axis != _CONSTANT_AXIS]
        if len(set(axes)) == 1:
            size = self._sizes[axes[0]]
            self.budget.spend(size)
            columns = ([*values] * size if axis == _CONSTANT_AXIS else values for axis, values in terms)
            return axes[:1], zip(*columns, strict=True)
        # Terms that share an axis with another need one of their own to be crossed.
        own = [
            self._function([term.axis], term.values) if axes.count(term.axis) > 1 else self._distinct(term)
            for term in terms
        ]
        self.budget.spend(2 * math.prod(len(values) for _, values in own))
        return [axis for axis, _ in own if axis != _CONSTANT_AXIS], product(*(values for _, values in own))

    def _formula(self, name: str, operands: Sequence[AxisValues]) -> AxisValues:
        axes, combinations = self._crossed(operands)
        results = []
        for values in combinations:
            result = computed(name, values)
            results.append(result)
            bits = bits_of(result)
            if bits > MAX_BITS:
                raise too_long()
            if isinstance(result, Polynomial):
                self.budget.spend(10 * len(result.terms), bits, bits)
            elif bits > 64 or type(result) is Fraction:
                self.budget.spend(5, bits, bits)
        return (
            self._function(axes, results)
            if axes[1:]
            else AxisValues(axes[0] if axes else _CONSTANT_AXIS, results)
        )

    def _table(self, table: TableVariable, parents: Sequence[AxisValues]) -> AxisValues:
        axes, combinations = self._crossed(parents)
        values, rows = list(table.values), {}
        for row, given in zip(self._places(axes), combinations, strict=True):
            if (weights := table.row(given)) is None:
                values[len(table.values) :], weights = [None], [(len(table.values), table.scale)]
            rows.update({(*row, place): weight for place, weight in weights if weight})
        self.budget.spend(len(rows), table.scale.bit_length())
        axis = self._axis(len(values))
        self._factors.append(Factor((*axes, axis), rows))
        self.scale *= table.scale
        return AxisValues(axis, values)

    def _cut(self, value: Outcome) -> Outcome:
        if not isinstance(value, Polynomial):
            return value
        self.is_exact &= not any(isinstance(coefficient, float) for _, coefficient in value.terms)
        terms = {draws: Fraction(coefficient) for draws, coefficient in terms_of(value).items()}
        constant = terms.pop((), Fraction(0))
        if any(len(draws) > 1 for draws in terms):
            raise NotExactError("it compares a power or a product of draws")
        if len(terms) > 1 and not all(isinstance(law, Normal) for (law,) in terms):
            raise NotExactError("it compares a sum of draws that are not all normal")
        slope = terms[min(terms)]
        subject = tuple((draws[0], terms[draws] / slope) for draws in sorted(terms))
        if len(subject) > 1:
            greatest = max(map(abs, terms.values()))
            length = math.hypot(*(coefficient / greatest for coefficient in terms.values()))
            slope = Fraction(length) * greatest * _sign(slope)
        self._points[subject].add(-constant / slope)
        return Cut(subject, -constant / slope, slope)

    def _partition(self, subject: LinearCombination) -> AxisValues:
        law, points = subject[0][0], sorted(self._points[subject])
        self.is_exact &= all(map(law.is_exact, points))
        cells: list[Cell] = [*pairwise([None, *points, None]), *((point, point) for point in points)]
        chances = {}
        for cell in cells:
            if chance := law.moment(0, *cell):
                chances[cell] = chance
            self.budget.spend(300, bits_of(chance) // 100, bits_of(chance))
        scale = math.lcm(*(chance.denominator for chance in chances.values()))
        rows: dict[Row, int] = {(place,): int(each * scale) for place, each in enumerate(chances.values())}
        axis = self._axis(len(rows))
        self._factors.append(Factor((axis,), rows))
        self.scale *= scale
        return AxisValues(axis, list(chances))

    def _tabulate_sign(self, source: int, values: list[Outcome], axis: int) -> None:
        subjects = list(dict.fromkeys(value.subject for value in values if isinstance(value, Cut)))
        axes = [source, *(self._cells[subject].axis for subject in subjects)]
        self.budget.spend(5 * math.prod(self._sizes[each] for each in axes))
        rows = {}
        for row in self._places(axes):
            if isinstance(value := values[row[0]], Cut):
                cell = self._cells[value.subject].values[row[1 + subjects.index(value.subject)]]
                value = value.slope * _side(cell, value.point)
            rows[*row, 3 if value is None else 1 + _sign(value)] = 1
        self._factors.append(Factor((*axes, axis), rows))

    def _solve(self, target: AxisValues, events: Sequence[AxisValues]) -> list[WeightedValue]:
        draws = {law for value in target.values for term in terms_of(value) for law in term}
        cut = [law for subject in self._cells for law, _ in subject]
        summed = {law for subject in self._cells if len(subject) > 1 for law, _ in subject}
        if summed & draws or len(cut) > len(set(cut)):
            raise NotExactError("it compares a sum of normal draws, and reads one of them elsewhere too")
        defined = AxisValues(_CONSTANT_AXIS, [True])
        for event in events:
            possible = [place for place, holds in enumerate(event.values) if holds is not False]
            self._factors.append(Factor((event.axis,), {(place,): 1 for place in possible}))
            if None in event.values:
                defined = self._formula("and", [defined, event])
        located = {subject[0][0]: term for subject, term in self._cells.items() if subject[0][0] in draws}
        terms = [defined, target, *located.values()]
        cases = []
        rows = marginal(self._factors, self._sizes, [term.axis for term in terms], self.budget)
        for row, weight in sorted(rows.items()):
            holds, value, *cells = (term.values[place] for term, place in zip(terms, row, strict=True))
            if holds is None or value is None:
                raise ExpertShellError(
                    "this has no value in some cases that can occur, as when it divides by 0",
                    "rule them out with a condition, as in `E(1 / X | X != 0)`",
                )
            cases.append(WeightedValue(value, dict(zip(located, cells, strict=True)), weight))
        return cases
