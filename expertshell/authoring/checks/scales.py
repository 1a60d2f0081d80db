"""The sure answers to a question, or the ranges of a number, as the bits of a mask."""

import math
from bisect import bisect_left
from collections.abc import Iterable

UNKNOWN_BIT, YES_BIT, NO_BIT = 1, 2, 4


def bits_of(mask: int) -> list[int]:
    return [place for place, digit in enumerate(reversed(f"{mask:b}")) if digit == "1"]


def lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def _rounded(number: float) -> float:
    return float(f"{number:.13g}")


class Scale:
    """A number line, cut where rules compare it. Cut i has the bit 2i + 2, and the gaps have the odd bits."""

    def __init__(self, cuts: Iterable[float], limits: tuple[float, float] | None) -> None:
        self.limits = limits
        self.cuts = sorted({_rounded(cut): cut for cut in (*cuts, *(limits or ()))}.values())
        self._keys = list(map(_rounded, self.cuts))
        self.known = (1 << 2 * len(self.cuts) + 2) - 2
        if limits:
            self.known = self.where(">=", limits[0]) & self.where("<=", limits[1])

    def where(self, sign: str, cut: float) -> int:
        """The numbers that compare so with one of the cuts."""
        at = 1 << 2 * bisect_left(self._keys, _rounded(cut)) + 2
        below, above = at - 1, -2 * at
        if sign == "!=":
            return self.known & ~at
        return self.known & (below * ("<" in sign) | at * ("=" in sign) | above * (">" in sign))

    def number(self, bit: int) -> float:
        """A number of that range, as round as may be."""
        place, is_gap = divmod(bit, 2)
        if not is_gap:
            return self.cuts[place - 1]
        if place in (0, len(self.cuts)):
            return math.ceil(self.cuts[0]) - 1.0 if place == 0 else math.floor(self.cuts[-1]) + 1.0
        low, high = self.cuts[place - 1 : place + 1]
        middle = low / 2 + high / 2
        return next((each for digits in range(12) if low < (each := round(middle, digits)) < high), middle)
