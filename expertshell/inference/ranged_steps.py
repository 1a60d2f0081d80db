"""The steps that work on numbers which may be unknown, and yet have a range.

Such a number has three rows: its value, and the two *ends* of its range. The ends count only where the
value is NaN. A range that has shrunk to a point becomes the value.

In the bounds that `Network.bound` gives, the ends say two more things about a value that may still change:

- the lowest least and the highest greatest enclose it whatever is answered; NaN if it may have no range;
- if the highest least is −inf and the lowest greatest is inf, no answer can bound it any more.
"""

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expertshell.inference import ranges
from expertshell.inference.calculi import Array
from expertshell.inference.ranges import Range
from expertshell.inference.steps import Mask, Operation, Step

if TYPE_CHECKING:
    from expertshell.inference.graph import Graph


Places = Mask | slice


class Prospect(NamedTuple):
    """What the remaining answers can make of some numbers."""

    low: Array  # the bounds of the value
    high: Array
    least: Array  # the range that encloses it; for one that is fixed, its very range
    greatest: Array
    is_hopeless: NDArray[np.bool_]  # it stays unknown and without a bound

    @property
    def is_fixed(self) -> Mask:
        return ~(self.low < self.high)

    @property
    def range(self) -> Range:
        return Range(self.least, self.greatest)

    @property
    def is_lost(self) -> Mask:
        """Whether it stays without a value and without a range."""
        return np.isnan(self.low) & np.isnan(self.least)


def _where(condition: Mask, then: Prospect, otherwise: Prospect) -> Prospect:
    # Most steps have few nodes, which often all take the same side.
    if (count := np.count_nonzero(condition)) in (0, condition.size):
        return then if count else otherwise
    return Prospect._make(np.where(condition, *pair) for pair in zip(then, otherwise, strict=True))


def _fixed(found: Range) -> Prospect:
    value = _point(found)
    return Prospect(value, value, *found, np.isneginf(found.least) & np.isposinf(found.greatest))


def _open(enclosing: Range) -> Prospect:
    """For a value that answers may still change."""
    high = np.full_like(enclosing.least, np.inf)
    return Prospect(-high, high, *enclosing, np.zeros(high.shape, bool))


def _narrowed(prospect: Prospect) -> Prospect:
    """A number is fixed once its range leaves it no room. A mere part of a union is not: it may drop out."""
    return _where(prospect.least == prospect.greatest, _fixed(prospect.range), prospect)


def _point(found: Range) -> Array:
    return np.where((found.least == found.greatest) & np.isfinite(found.least), found.least, np.nan)


class _NumberRows:
    """The three rows of some numbers."""

    def __init__(self, rows: list[int], graph: "Graph") -> None:
        self.value = np.array(rows)
        self.least, self.greatest = np.array([graph.ends_of(row) for row in rows]).T

    def range(self, values: Array, own: Array, where: Places) -> Range:
        """The ranges at some places, given the numbers' `own` values. A known number is its own range."""
        found = own[where]
        unknown = np.isnan(found)
        if not unknown.any():
            return Range(found, found)
        least, greatest = (np.asarray(values.take(end, 0))[where] for end in (self.least, self.greatest))
        return Range(np.where(unknown, least, found), np.where(unknown, greatest, found))

    def prospect(self, low: Array, high: Array) -> Prospect:
        lowest, highest = low.take(self.value, 0), high.take(self.value, 0)
        is_present = np.isfinite(lowest)
        return Prospect(
            lowest,
            highest,
            np.where(is_present, lowest, low.take(self.least, 0)),
            np.where(is_present, highest, high.take(self.greatest, 0)),
            ~is_present & np.isneginf(high.take(self.least, 0)) & np.isposinf(low.take(self.greatest, 0)),
        )


class _ReadsRanges(Step):
    def __init__(self, operation: Operation, rows: list[int], graph: "Graph") -> None:
        self.operation, self.rows = operation, np.array(rows)
        columns = zip(*[graph.nodes[row].operands for row in rows], strict=True)
        self.operands = [_NumberRows(list(column), graph) for column in columns]

    def ranges(self, values: Array, own: list[Array], where: Places) -> list[Range]:
        return [rows.range(values, each, where) for rows, each in zip(self.operands, own, strict=True)]

    def prospects(self, low: Array, high: Array) -> list[Prospect]:
        return [each.prospect(low, high) for each in self.operands]


class Comparing(_ReadsRanges):
    """`function` takes numbers and `bound` their ranges. Both give a certainty."""

    def compute(self, values: Array) -> Array:
        own = [values.take(each.value, 0) for each in self.operands]
        result: Array = self.operation.function(*own)
        unknown = reduce(np.logical_or, map(np.isnan, own))
        if unknown.any():
            result[unknown] = self.operation.bound(*self.ranges(values, own, unknown))
        return result

    def limits(self, low: Array, high: Array) -> tuple[Array, Array]:
        left, right = self.prospects(low, high)
        certainty = self.operation.bound(left.range, right.range)
        stays_unknown = left.is_lost | right.is_lost | left.is_hopeless | right.is_hopeless
        is_settled = (certainty != 0) | stays_unknown | (left.is_fixed & right.is_fixed)
        return np.where(is_settled, certainty, -1.0), np.where(is_settled, certainty, 1.0)


class HasRange(_ReadsRanges):
    """1 for a number that has a value or a range, and else −1."""

    def compute(self, values: Array) -> Array:
        (number,) = self.operands
        return np.where(
            np.isnan(values.take(number.value, 0)) & np.isnan(values.take(number.least, 0)), -1.0, 1.0
        )

    def limits(self, low: Array, high: Array) -> tuple[Array, Array]:
        (number,) = self.prospects(low, high)
        return np.where(np.isnan(number.least), -1.0, 1.0), np.where(number.is_lost, -1.0, 1.0)


class Ranged(_ReadsRanges):
    """Gives numbers. `function` takes values; where that gives NaN, `bound` takes their ranges."""

    gives_ranges = True

    def __init__(self, operation: Operation, rows: list[int], graph: "Graph") -> None:
        super().__init__(operation, rows, graph)
        self.own = _NumberRows(rows, graph)

    def run(self, values: Array, pinned: Mask | None) -> None:
        own = [values.take(each.value, 0) for each in self.operands]
        result = self.operation.function(*own)
        unknown = np.isnan(result)
        if count := np.count_nonzero(unknown):
            # Picking the unknown numbers out pays only if they are few.
            where: Places = unknown if 4 * count < unknown.size else slice(None)
            found = self.range_of(*self.ranges(values, own, where))
            result[where] = np.where(unknown[where], _point(found), result[where])
            for rows, end in zip((self.own.least, self.own.greatest), found, strict=True):
                whole = np.full(result.shape, np.nan)
                whole[where] = end
                values[rows] = whole
        self.store(values, result, pinned)

    def range_of(self, *operands: Range) -> Range:
        found: Range = self.operation.bound(*operands)
        has_all = reduce(np.logical_and, (~np.isnan(each.least) for each in operands))
        exists = has_all & ~np.isnan(found.least) & ~np.isnan(found.greatest)
        return found if exists.all() else found.only_where(exists)

    def bound(self, low: Array, high: Array, pinned: Mask | None) -> None:
        prospect = self.prospect_of(*self.prospects(low, high))
        self.store(low, prospect.low, pinned)
        self.store(high, prospect.high, pinned)
        low[self.own.least], high[self.own.greatest] = prospect.range
        high[self.own.least] = np.where(prospect.is_hopeless, -np.inf, np.nan)
        low[self.own.greatest] = np.where(prospect.is_hopeless, np.inf, np.nan)

    def prospect_of(self, *operands: Prospect) -> Prospect:
        enclosing = self.range_of(*(each.range for each in operands))
        is_fixed = reduce(np.logical_and, (each.is_fixed for each in operands))
        is_lost = reduce(np.logical_or, (each.is_lost for each in operands))
        return _where(is_fixed | is_lost, _fixed(enclosing), _open(enclosing))


class Arithmetic(Ranged):
    """A function that has no value unless all its operands do."""

    def range_of(self, *operands: Range) -> Range:
        found = super().range_of(*operands)
        # Known operands have their one result, or none. A range function may say less than that.
        is_known = reduce(np.logical_and, (each.least == each.greatest for each in operands))
        if not is_known.any():
            return found
        value = self.operation.function(*(each.least for each in operands))
        return Range(*(np.where(is_known, value, end) for end in found))

    def prospect_of(self, *operands: Prospect) -> Prospect:
        prospect = _narrowed(super().prospect_of(*operands))
        spreads: Callable[..., Mask] | None = self.operation.spreads
        if spreads:
            prospect = prospect._replace(
                is_hopeless=prospect.is_hopeless | (~prospect.is_fixed & spreads(*operands))
            )
        # What is computed from beliefs always has a value, which lies within the enclosing range.
        is_present = reduce(np.logical_and, (np.isfinite(each.low) for each in operands))
        is_present &= np.isfinite(prospect.least) & np.isfinite(prospect.greatest)
        return _where(is_present, prospect._replace(low=prospect.least, high=prospect.greatest), prospect)


class Selecting(Ranged):
    """Of a test and two numbers: the first where the test is positive, and else the second."""

    def range_of(self, *operands: Range) -> Range:
        test, then, otherwise = operands
        return Range(*(np.where(test.least > 0, *ends) for ends in zip(then, otherwise, strict=True)))

    def prospect_of(self, *operands: Prospect) -> Prospect:
        test, then, otherwise = operands
        either = _open(ranges.union(then.range, otherwise.range))
        either = _where(then.is_lost & otherwise.is_lost, then, either)
        return _where(test.low > 0, then, _where(test.high <= 0, otherwise, either))


class FallingBack(Ranged):
    """A number; or where it is unknown, a second one, whose range encloses all that the first can be."""

    def range_of(self, *operands: Range) -> Range:
        return operands[1]

    def prospect_of(self, *operands: Prospect) -> Prospect:
        number, fallback = operands
        return _where(
            np.isnan(number.low), fallback, _where(number.is_fixed, number, _narrowed(_open(fallback.range)))
        )
