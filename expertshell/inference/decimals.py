"""Decimal arithmetic on arrays of floats.

A float is *exact* if it stands for a decimal of at most 15 digits, as 19.99 does, or for a whole number up
to 2^53. Such a decimal is a whole count of some unit: 1999 hundredths. Floats add and multiply whole counts
without error, so where the operands and the true result are exact, each function here gives that result.
So 59.97 − 19.99 − 39.98 is 0.

Any other result, such as 1 / 3, is the float's own. Two numbers of which one is not exact are taken as
equal if they agree to 13 digits, so that 1 / 3 * 3 is 1.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from expertshell.files.numbers import MAX_WHOLE
from expertshell.inference.calculi import Array

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

DIGITS = 15
TOLERANCE = 1e-13
# 10^22 is the last power of ten that a float holds exactly.
_MAX_PLACES = 22
_MAX_EXACT_EXPONENT = 64
# By a number of places from −22 to 22: to shift a number so far, multiply by one and divide by the other.
_UP = np.array([float(10**places) for places in range(_MAX_PLACES + 1)] + [1.0] * _MAX_PLACES)
_DOWN = np.array([1.0] * (_MAX_PLACES + 1) + [float(10**-places) for places in range(-_MAX_PLACES, 0)])
# By the binary exponent of a float: the places of the least such float, and the size that has one fewer.
_PLACES_AT = DIGITS - 1 - np.floor((np.arange(2048) - 1023) * np.log10(2)).astype(np.int64)
_NEXT_TEN_AT = np.array([float(f"1e{DIGITS - places}") for places in _PLACES_AT.tolist()])
_NEXT_TEN_AT[(_PLACES_AT <= -_MAX_PLACES) | (_PLACES_AT > _MAX_PLACES)] = np.nan
_PLACES_AT = np.clip(_PLACES_AT, -_MAX_PLACES, _MAX_PLACES)
_TENS_MODULO_2_64 = np.array([10**power % 2**64 for power in range(65)], np.uint64).view(np.int64)


def _places(number: Array) -> Integers:
    """How many decimals a number of this size has when it is written with 15 digits."""
    size = np.abs(number)
    exponent = size.view(np.int64) >> 52
    return np.asarray(_PLACES_AT.take(exponent) - (size >= _NEXT_TEN_AT.take(exponent)))


def _is_huge(places: Integers) -> bool:
    """Whether any number is so large that its unit is 10 or more."""
    return bool(places.min(initial=0) < 0)


def _exact_places(number: Array) -> Integers:
    """The same, but a whole number of 16 digits keeps them all if a float can."""
    places = _places(number)
    return (
        np.where(np.abs(number) <= MAX_WHOLE, np.maximum(places, 0), places) if _is_huge(places) else places
    )


def _count(number: Array, places: Integers) -> Array:
    """The nearest whole count of the unit that has so many decimals: 19.99 and 2 give 1999."""
    shifted = number * _UP.take(places)
    return np.asarray(np.rint(shifted / _DOWN.take(places) if _is_huge(places) else shifted))


def _from_count(count: Array, places: Integers) -> Array:
    shifted = count / _UP.take(places)
    return np.asarray(shifted * _DOWN.take(places) if _is_huge(places) else shifted)


def is_exact(number: Array) -> Mask:
    places = _exact_places(number)
    return np.asarray(_from_count(_count(number, places), places) == number)


def _inexact(number: Array) -> Array:
    """A result that is not exact, moved by one bit if by chance it is the float of a long decimal.

    A short one, such as the 1 of 1 / 3 * 3, is no chance.
    """
    places = _places(number)
    count = _count(number, places)
    looks_exact = (
        (_from_count(count, places) == number)
        & (np.rint(count / 1000) * 1000 != count)
        & (number != np.rint(number))
    )
    return np.where(looks_exact, np.nextafter(number, 0), number)


def order(left: Array, right: Array) -> Array:
    """−1, 0 or 1 as `left` is less than, equal to or greater than `right`; NaN if either is."""
    gap = left - right
    sign: Array = np.sign(gap)
    close = (np.abs(gap) <= TOLERANCE * np.abs(left)) & (gap != 0)
    if close.any():
        both_exact = is_exact(left[close]) & is_exact(right[close])
        sign[close] = np.where(both_exact | np.isinf(gap[close]), sign[close], 0)
    return sign


def _in_counts(
    operate: Callable[[Array, Array], Array], left: Array, right: Array, places: Integers
) -> Array:
    """A sum or a remainder, worked out in whole counts; NaN where the operands are no such counts."""
    left_count, right_count = _count(left, places), _count(right, places)
    fits = (_from_count(left_count, places) == left) & (_from_count(right_count, places) == right)
    return np.where(fits, _from_count(operate(left_count, right_count), places), np.nan)


def add(left: Array, right: Array) -> Array:
    total: Array = left + right
    sizes = np.abs(left), np.abs(right)
    # Of the operands and an exact sum, the one of middle size has the last digit that matters.
    middle = np.clip(np.abs(total), np.minimum(*sizes), np.maximum(*sizes))
    result = _in_counts(np.add, left, right, _exact_places(middle))
    inexact = np.isnan(result) & ~np.isnan(total)
    if inexact.any():
        rough = total[inexact]
        # What is left of two equal numbers is only their rounding.
        cancels = np.abs(rough) <= TOLERANCE * sizes[0][inexact]
        result[inexact] = np.where(cancels & np.isfinite(rough), 0.0, _inexact(rough))
    return result


def subtract(left: Array, right: Array) -> Array:
    return add(left, -right)


def _is_product(left: Array, right: Array, product: Array) -> Mask:
    """Whether three exact numbers have left × right = product in decimals, given that they nearly do.

    The product of two counts may have 30 digits. Its first digits are known to be right, so it is enough to
    compare the last ones, which is what 64-bit integers keep when they overflow.
    """
    numbers = (left, right, product)
    places = [_places(each) for each in numbers]
    counts = [_count(each, own) for each, own in zip(numbers, places, strict=True)]
    left_count, right_count, product_count = (count.astype(np.int64) for count in counts)
    shift = places[0] + places[1] - places[2]
    holds: Mask = left_count * right_count == product_count * _TENS_MODULO_2_64[np.clip(shift, 0, 64)]
    for number, count, own in zip(numbers, counts, places, strict=True):
        holds &= _from_count(count, own) == number
    return holds


def _corrected(result: Array, is_right: Callable[[Array, Mask], Mask]) -> Array:
    """The result to 15 digits wherever `is_right(those numbers, where they are)`."""
    places = _places(result)
    count = _count(result, places)
    rounded = _from_count(count, places)
    is_short = (rounded == result) & (np.rint(count / 1000) * 1000 == count)
    in_doubt = ~is_short & np.isfinite(result)
    if in_doubt.any():
        candidates = rounded[in_doubt]
        exact = is_right(candidates, in_doubt)
        if not exact.all():
            candidates[~exact] = _inexact(result[in_doubt][~exact])
        result[in_doubt] = candidates
    return result


def multiply(left: Array, right: Array) -> Array:
    return _corrected(left * right, lambda product, at: _is_product(left[at], right[at], product))


def divide(left: Array, right: Array) -> Array:
    return _corrected(left / right, lambda quotient, at: _is_product(quotient, right[at], left[at]))


def square_root(number: Array) -> Array:
    return _corrected(np.sqrt(number), lambda root, at: _is_product(root, root, number[at]))


def power(base: Array, exponent: Array) -> Array:
    """A small whole exponent is repeated multiplication, so that 1.1 ^ 2 is 1.21."""
    is_small = (exponent == np.rint(exponent)) & (np.abs(exponent) <= _MAX_EXACT_EXPONENT)
    remaining = np.where(is_small, np.abs(exponent), 0).astype(np.int64)
    product, square = np.where(remaining % 2 == 1, base, 1.0), base
    while (remaining := remaining // 2).any():
        square = multiply(square, square)
        product = np.where(remaining % 2 == 1, multiply(product, square), product)
    if (exponent < 0).any():
        product = np.where(exponent < 0, divide(np.ones_like(product), product), product)
    floating = np.power(base, exponent)
    return np.where(is_small & is_exact(product), product, floating)


def _nearest_half(number: Array) -> Array:
    """An inexact number that lies within its rounding of a whole number or a half, such as 100 / 3 * 3."""
    half = np.rint(2 * number) / 2
    # The last digits of a large quotient may be true ones.
    is_near = np.abs(number - half) <= np.maximum(1e-6, 2 * np.spacing(np.abs(number)))
    return np.where(is_near & (order(number, half) == 0), half, number)


def _half_away_from_zero(number: Array) -> Array:
    whole = np.trunc(number)
    return np.where(np.abs(number - whole) >= 0.5, whole + np.sign(number), whole)


def _rounding(to_whole: Callable[[Array], Array]) -> Callable[[Array, Array], Array]:
    def rounded(number: Array, decimals: Array) -> Array:
        places = np.clip(np.nan_to_num(decimals), -_MAX_PLACES, _MAX_PLACES).astype(np.int64)
        shifted = multiply(number, _UP[places] / _DOWN[places]) if places.any() else number
        result = _from_count(to_whole(_nearest_half(shifted)), places)
        has_no_more_digits = (np.abs(shifted) >= MAX_WHOLE) | (decimals > _MAX_PLACES)
        return np.where(has_no_more_digits, number, result)

    return rounded


# Each takes a number, and how many decimals to keep.
round_half_up = _rounding(_half_away_from_zero)
round_half_even = _rounding(np.rint)
floor = _rounding(np.floor)
ceiling = _rounding(np.ceil)


def modulo(number: Array, divisor: Array) -> Array:
    """The remainder, with the sign of the divisor, as in a spreadsheet."""
    exact = _in_counts(np.mod, number, divisor, _exact_places(np.maximum(np.abs(number), np.abs(divisor))))
    # A quotient that has no exact decimal may be a whole number but for its rounding.
    times = floor(divide(number, divisor), np.zeros_like(number))
    rough = subtract(number, multiply(divisor, times))
    rough = np.where(rough * divisor < 0, subtract(number, multiply(divisor, times - 1)), rough)
    return np.where(np.isnan(exact), rough, exact)
