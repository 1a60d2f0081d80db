"""Date arithmetic on arrays. A date is the number of days since 1 January 1970, and NaN is none."""

import numpy as np
from numpy.typing import NDArray

from expertshell.inference.calculi import Array
from expertshell.values.dates import FIRST_DAY, LAST_DAY

Integers = NDArray[np.int64]

_MOST_MONTHS = 12 * 10_000


def _in_calendar(days: Array) -> Array:
    return np.where((days >= FIRST_DAY) & (days <= LAST_DAY), days, np.nan)


def _first_of(months: Integers) -> Integers:
    """The first day of each month, which is counted from January 1970."""
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _month_and_day(days: Array) -> tuple[Integers, Integers]:
    """The month, counted from January 1970, and the day of that month. For no date, those of day 0."""
    whole = np.nan_to_num(_in_calendar(days)).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return months, whole - _first_of(months) + 1


def _day_in(months: Integers, day: Integers) -> Array:
    """That day of each month; past the month's end, its last day."""
    return np.minimum(_first_of(months) + day - 1, _first_of(months + 1) - 1).astype(float)


def add_days(days: Array, count: Array) -> Array:
    """There is no date half a day on."""
    return np.where(count == np.rint(count), _in_calendar(days + count), np.nan)


def add_months(days: Array, count: Array) -> Array:
    is_usable = (count == np.rint(count)) & (np.abs(count) < _MOST_MONTHS)
    months, day = _month_and_day(days)
    later = _day_in(months + np.where(is_usable, count, 0).astype(np.int64), day)
    return np.where(is_usable, _in_calendar(later), np.nan)


def add_years(days: Array, count: Array) -> Array:
    return add_months(days, 12 * count)


def days_between(start: Array, end: Array) -> Array:
    return end - start


def months_between(start: Array, end: Array) -> Array:
    """The greatest n with start + n months <= end. If the end is the earlier, they swap and n is negated."""
    earlier, later = np.minimum(start, end), np.maximum(start, end)
    first_month, day = _month_and_day(earlier)
    last_month, _ = _month_and_day(later)
    is_incomplete = _day_in(last_month, day) > later
    whole_months: Array = np.sign(end - start) * (last_month - first_month - is_incomplete)
    return whole_months


def years_between(start: Array, end: Array) -> Array:
    return np.trunc(months_between(start, end) / 12)


def year_of(days: Array) -> Array:
    return (_month_and_day(days)[0] // 12 + 1970).astype(float)


def month_of(days: Array) -> Array:
    return (_month_and_day(days)[0] % 12 + 1).astype(float)


def day_of(days: Array) -> Array:
    return _month_and_day(days)[1].astype(float)


def weekday_of(days: Array) -> Array:
    """Monday is 1. Day 0 was a Thursday."""
    return (days + 3) % 7 + 1
