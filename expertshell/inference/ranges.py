"""Arithmetic on ranges: what can be said of a result when its operands are only bounded.

Each function takes and gives arrays of ranges. NaN at both ends is no range: the number may turn out to
have no value at all, as `1 / x` may for an unknown x. An open end is infinite.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from expertshell.inference import calendar, decimals
from expertshell.inference.calculi import Array


class Range(NamedTuple):
    least: Array
    greatest: Array

    def only_where(self, holds: decimals.Mask) -> "Range":
        return Range(np.where(holds, self.least, np.nan), np.where(holds, self.greatest, np.nan))

    def excludes_zero(self) -> decimals.Mask:
        return (self.least > 0) | (self.greatest < 0)


RangeFunction: TypeAlias = Callable[..., Range]


def same(number: Range) -> Range:
    return number


def union(one: Range, other: Range) -> Range:
    return Range(np.minimum(one.least, other.least), np.maximum(one.greatest, other.greatest))


def rising(function: Callable[..., Array]) -> RangeFunction:
    """For a function that never falls as an operand rises."""

    def of(*operands: Range) -> Range:
        return Range(
            function(*(each.least for each in operands)), function(*(each.greatest for each in operands))
        )

    return of


def difference(function: Callable[[Array, Array], Array]) -> RangeFunction:
    """For a function that rises with its first operand and falls with its second."""
    return lambda left, right: Range(
        function(left.least, right.greatest), function(left.greatest, right.least)
    )


def _by_corners(function: Callable[[Array, Array], Array], left: Range, right: Range) -> Range:
    corners = [function(one, other) for one in left for other in right]
    return Range(np.fmin.reduce(corners), np.fmax.reduce(corners))


def multiply(left: Range, right: Range) -> Range:
    def product(one: Array, other: Array) -> Array:
        # An open end stands for ever larger numbers, each of which gives 0.
        return np.where((one == 0) | (other == 0), 0.0, decimals.multiply(one, other))

    return _by_corners(product, left, right)


def divide(left: Range, right: Range) -> Range:
    return _by_corners(decimals.divide, left, right).only_where(right.excludes_zero())


def absolute(number: Range) -> Range:
    sizes = np.abs(number.least), np.abs(number.greatest)
    return Range(np.where(number.excludes_zero(), np.minimum(*sizes), 0.0), np.maximum(*sizes))


def power(base: Range, exponent: Range) -> Range:
    is_whole = (exponent.least == exponent.greatest) & (exponent.least == np.rint(exponent.least))
    is_even = is_whole & (exponent.least % 2 == 0)
    base = Range(*(np.where(is_even, size, end) for size, end in zip(absolute(base), base, strict=True)))
    is_defined = (is_whole | (base.least >= 0)) & (base.excludes_zero() | (exponent.least >= 0))
    result = _by_corners(decimals.power, base, exponent)
    # An exponent without a bound would soon overflow.
    return result.only_where(is_defined & np.isfinite(exponent.least) & np.isfinite(exponent.greatest))


def square_root(number: Range) -> Range:
    return rising(decimals.square_root)(number).only_where(number.least >= 0)


def logarithm(number: Range) -> Range:
    return rising(np.log)(number).only_where(number.least > 0)


def exponential(number: Range) -> Range:
    result = rising(np.exp)(number)
    return result.only_where(np.isfinite(result.greatest))


def modulo(number: Range, divisor: Range) -> Range:
    return Range(np.minimum(divisor.least, 0), np.maximum(divisor.greatest, 0)).only_where(
        divisor.excludes_zero()
    )


def with_fixed_count(function: Callable[[Array, Array], Array]) -> RangeFunction:
    """For rounding, and for moving a date: it rises with the first operand, and the second must be known."""

    def of(number: Range, count: Range) -> Range:
        ends = (np.where(np.isinf(end), end, function(end, count.least)) for end in number)
        return Range(*ends).only_where(
            (count.least == count.greatest) & (count.least == np.rint(count.least))
        )

    return of


def time_between(function: Callable[[Array, Array], Array]) -> RangeFunction:
    def with_open_ends(end: Array, start: Array) -> Array:
        return np.where(np.isinf(end - start), end - start, function(start, end))

    return lambda start, end: difference(with_open_ends)(end, start)


def year(date: Range) -> Range:
    return Range(*(np.where(np.isinf(end), end, calendar.year_of(end)) for end in date))


def counted_up_to(most: int) -> RangeFunction:
    """For a month, a day or a weekday, of which a range of dates may hold any."""
    return lambda date: Range(np.ones_like(date.least), np.full_like(date.least, most))


def compare(holds: Callable[[int, int], object], left: Range, right: Range) -> Array:
    """1 if a comparison holds over the whole of both ranges, −1 if it fails over all of them, and else 0."""
    lowest, highest = decimals.order(left.least, right.greatest), decimals.order(left.greatest, right.least)
    may_hold, may_fail = np.zeros(lowest.shape, bool), np.zeros(lowest.shape, bool)
    for order in (-1, 0, 1):
        outcomes = may_hold if holds(order, 0) else may_fail
        outcomes |= (lowest <= order) & (order <= highest)
    return np.asarray(may_hold.astype(float) - may_fail)
