"""An index for each column of a decision table: from an input's value to the rows whose cells hold for it.

The values of a column fall into *classes* that no cell tells apart. With the cells `< 25` and `25 to 64`, the
classes are: below 25, 25, between, 64, and above. A set of rows is an int, with a bit for each row.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from expertshell.syntax.cells import Interval

# The class of a number that has no value, or of a name that has none of its values. Only `-` holds for it.
NO_VALUE = -1
_CACHE_BYTES = 32 * 2**20

# The first and the last of some classes in a row.
Run = tuple[int, int]


def rows_in(bits: int) -> list[int]:
    """The rows of a set, in order."""
    if bits.bit_count() > 8:
        packed = np.frombuffer(bits.to_bytes((bits.bit_length() + 7) // 8, "little"), np.uint8)
        return list(np.flatnonzero(np.unpackbits(packed, bitorder="little")).tolist())
    rows = []
    while bits:
        rows.append(bits.bit_length() - 1)
        bits ^= 1 << rows[-1]
    return rows[::-1]


def _as_bits(marks: np.typing.NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(marks, bitorder="little").tobytes(), "little")


class ColumnIndex:
    """`runs` gives the classes for which each distinct cell holds. A row with any other cell always passes.

    A set of rows is made when it is first asked for, so a column with a class for each row stays small.
    """

    def __init__(self, cell_of_row: Sequence[int], runs: Mapping[int, Sequence[Run]]) -> None:
        entries = [(row, *run) for row, cell in enumerate(cell_of_row) for run in runs.get(cell, ())]
        self._row, self._first, self._last = np.array(entries, np.int32).reshape(-1, 3).T.copy()
        self._untested = np.array([cell not in runs for cell in cell_of_row], bool)
        self.untested = _as_bits(self._untested)
        self.rows_for = lru_cache(_CACHE_BYTES // (len(cell_of_row) // 8 + 200))(self._rows_for)

    def _rows_for(self, value_class: int) -> int:
        """The rows whose cell holds for a class."""
        holds = self._untested.copy()
        holds[self._row[(self._first <= value_class) & (value_class <= self._last)]] = True
        return _as_bits(holds)

    def rows_for_any(self, classes: Iterable[int]) -> int:
        """The rows whose cell holds for at least one of these classes."""
        wanted = np.sort(np.fromiter(classes, np.int32))
        holds = self._untested.copy()
        holds[self._row[wanted.searchsorted(self._first) < wanted.searchsorted(self._last, "right")]] = True
        return _as_bits(holds)


class NumberLine:
    """The classes of a column of numbers. Cut i is class 2i + 1, and the stretches around it are even."""

    def __init__(self, intervals: Iterable[Interval]) -> None:
        ends = {end for each in intervals for end in (each.low, each.high)}
        self.cuts = sorted(ends - {-np.inf, np.inf})
        self.count = 2 * len(self.cuts) + 1

    def class_of(self, number: float) -> int:
        place = bisect_left(self.cuts, number)
        return 2 * place + (place < len(self.cuts) and self.cuts[place] == number)

    def run_of(self, interval: Interval) -> Run:
        first, last = self.class_of(interval.low), self.class_of(interval.high)
        if first % 2 and not interval.has_low:
            first += 1
        if last % 2 and not interval.has_high:
            last -= 1
        return first, last

    def has_whole_number(self, value_class: int) -> bool:
        place, is_cut = divmod(value_class, 2)
        if is_cut:
            return self.cuts[place].is_integer()
        return place in (0, len(self.cuts)) or self.cuts[place - 1] // 1 + 1 < self.cuts[place]


def complement(runs: Sequence[Run], count: int) -> list[Run]:
    """The classes from 0 to `count` − 1 that these runs leave out."""
    others, start = [], 0
    for first, last in sorted(runs):
        if start < first:
            others.append((start, first - 1))
        start = max(start, last + 1)
    return [*others, (start, count - 1)] if start < count else others
