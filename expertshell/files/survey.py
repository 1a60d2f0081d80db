"""How a table writes its numbers and dates, as far as its own cells tell; and whole columns of numbers.

`3,5` shows that a table has decimal commas, and `13/02/2024` that its days come first. Such a cell settles
`2.500` or `03/04/2024` anywhere in the table. Cells that disagree settle nothing.
"""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import polars as pl

from expertshell.files.notation import (
    COMMA,
    DAY_FIRST,
    GROUP_MARKS,
    MONTH_FIRST,
    NUMBER_PATTERNS,
    PLAIN,
    POINT,
    YEAR_LAST,
    Notation,
)
from expertshell.kernels import Floats

_OTHER_MARK = {POINT: COMMA, COMMA: POINT}
_WHOLE_CELL = {mark: f"^(?:{pattern})$" for mark, pattern in NUMBER_PATTERNS.items()}
# By mark, a number in which it may end the whole part or the thousands, with any unit around it.
_TWO_READINGS = {
    mark: rf"^[^0-9.,]*[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}(?:[^0-9eE].*|[eE][^-+0-9].*)?$"
    for mark in (POINT, COMMA)
}
_IN_UNIT = {
    mark: f"^[^0-9.,]{{0,6}}(?:{pattern})[^0-9]{{0,12}}$" for mark, pattern in NUMBER_PATTERNS.items()
}
_DATE = rf"^{YEAR_LAST}(?:$|[ T,])"


def _shows_mark(cells: pl.Series, mark: str) -> bool:
    """Whether some cell is a number only if this is the decimal mark."""
    fits = cells.str.contains(_IN_UNIT[mark])
    return bool(fits.any() and (fits & ~cells.str.contains(_IN_UNIT[_OTHER_MARK[mark]])).any())


def _day_and_month(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The first two numbers of each date that ends in its year."""
    is_date = cells.str.contains(_DATE)
    dates = cells.filter(is_date) if is_date.any() else cells.clear()
    return dates.str.extract(_DATE, 1).cast(pl.Int8), dates.str.extract(_DATE, 2).cast(pl.Int8)


def _orders_shown(cells: pl.Series) -> set[str]:
    first, second = _day_and_month(cells)
    shown = {DAY_FIRST: (first > 12) & (second <= 12), MONTH_FIRST: (second > 12) & (first <= 12)}
    return {order for order, found in shown.items() if found.any()}


def has_doubtful_date(cells: pl.Series) -> bool:
    """Whether some date could have either its day or its month first."""
    first, second = _day_and_month(cells)
    return bool(((first <= 12) & (second <= 12)).any())


def has_doubtful_number(cells: pl.Series, separator: str, given: Notation) -> bool:
    """Whether some of these cells cannot be read without a look at the whole table."""
    if not cells.str.contains("|".join(_TWO_READINGS.values())).any():
        return False
    # Beside `4.25` in its own column, `2.500` stays 2.5 whatever the other columns hold.
    stays = separator != ";" and not given.decimal_mark and _shows_mark(cells.head(100), POINT)
    return not stays or bool(cells.str.contains(_TWO_READINGS[COMMA]).any())


class Survey:
    """Gathers what cells show, and gives each column's notation. `given` is that of a locale, if any."""

    def __init__(self, separator: str, given: Notation = PLAIN) -> None:
        self._usual_mark = COMMA if separator == ";" else POINT
        self._given = given
        self._marks: dict[str, set[str]] = defaultdict(set)
        self._orders: dict[str, set[str]] = defaultdict(set)

    def add(self, column: str, cells: pl.Series) -> None:
        found = self._marks[column]
        found.update([mark for mark in (POINT, COMMA) if mark not in found and _shows_mark(cells, mark)])
        self._orders[column] |= _orders_shown(cells)

    def notation(self, column: str, numbers: Collection[str]) -> Notation:
        """`numbers` are the columns that are known to hold numbers."""
        mark, doubts_points = self._decimal_mark(column, numbers)
        return Notation(mark, self._date_order(column), self._given.locale, doubts_points)

    def _date_order(self, column: str) -> str:
        if given := self._given.date_order:
            return given if self._orders[column] <= {given} else ""
        shown = set[str]().union(*self._orders.values())
        return shown.pop() if len(shown) == 1 else ""

    def _decimal_mark(self, column: str, numbers: Collection[str]) -> tuple[str, bool]:
        """A column's decimal mark, or "" if it is not known, and whether to refuse `25.000`."""
        own = self._marks[column]
        if given := self._given.decimal_mark:
            return (given, False) if own <= {given} else ("", True)
        shown = set[str]().union(*self._marks.values())
        in_numbers = set[str]().union(*(self._marks[each] for each in numbers))
        # Another column's `1.2` may be a version or a time, so it only confirms what the separator suggests.
        is_settled = len(shown) == 1 and (shown == in_numbers or self._usual_mark in shown)
        mark = next(iter(shown)) if is_settled else ""
        if self._usual_mark == COMMA:
            return mark, not is_settled
        # Here `25.000` alone is 25. A decimal comma casts doubt on that, but cannot make it 25000.
        return mark, COMMA in shown and POINT not in own


def plain_numbers(cells: pl.Series, notation: Notation) -> Floats:
    """The numbers of a column of text, at the library's speed. NaN marks a cell that needs a closer look."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count() and notation.settles(POINT) == POINT:
        return numbers.to_numpy(writable=True)
    # By decimal mark, the cells with two readings that the notation does not give that mark.
    is_excluded = dict.fromkeys((POINT, COMMA), pl.repeat(False, len(cells), eager=True))
    is_grouped = is_excluded[POINT]
    for written in (POINT, COMMA):
        if cells.str.contains(written, literal=True).any():
            is_doubtful = cells.str.contains(_TWO_READINGS[written]).fill_null(False)
            for mark in {POINT, COMMA} - {notation.settles(written)}:
                is_excluded[mark] = is_excluded[mark] | is_doubtful
            if notation.settles(written) != written:
                is_grouped = is_grouped | is_doubtful
    # Most numbers have a decimal mark and no other.
    simple = cells.str.replace(COMMA, POINT, literal=True).cast(pl.Float64, strict=False)
    values = np.where(is_grouped.to_numpy(), np.nan, simple.to_numpy())
    rest = np.flatnonzero(np.isnan(values) & cells.is_not_null().to_numpy())
    for mark, pattern in _WHOLE_CELL.items():
        rows = rest[(cells.gather(rest).str.contains(pattern) & ~is_excluded[mark].gather(rest)).to_numpy()]
        digits = (
            cells.gather(rows).str.replace_all(GROUP_MARKS[mark], "").str.replace(COMMA, POINT, literal=True)
        )
        values[rows] = digits.cast(pl.Float64, strict=False).to_numpy()
    return values


def beyond_doubt(cells: pl.Series, is_stored: pl.Series) -> pl.Series:
    """Where a file holds a real number, `1.125` becomes `1.125e0`, which no notation reads as 1125."""
    with_exponent = cells.str.replace(r"^(-?[0-9]{1,3}\.[0-9]{3})(%?)$", "${1}e0${2}")
    return with_exponent.zip_with(is_stored, cells)
