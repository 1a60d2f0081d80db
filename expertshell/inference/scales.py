"""The sure answers to a question, or the ranges of a number, as the bits of a mask."""

import math
from bisect import bisect_left
from collections.abc import Iterable

from expertshell.values.quantities import Quantity

UNKNOWN_BIT, YES_BIT, NO_BIT = 1, 2, 4


def bits_of(mask: int) -> list[int]:
    return [place for place, digit in enumerate(reversed(f"{mask:b}")) if digit == "1"]


def lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


class Scale:
    """A number line, cut where rules compare it. Cut i has the bit 2i + 2, and the gaps have the odd bits."""

    def __init__(self, cuts: Iterable[float], quantity: Quantity, is_bounded: bool = True) -> None:
        """Unless `is_bounded`, rules may give it values that are no answers."""
        self.quantity = quantity
        self.cuts = sorted({*cuts, *filter(math.isfinite, (quantity.low, quantity.high))})
        self.known = (1 << 2 * len(self.cuts) + 2) - 2
        if is_bounded:
            possible = (bit for bit in range(1, 2 * len(self.cuts) + 2) if self._has_answer(bit))
            self.known = sum(1 << bit for bit in possible)

    def _has_answer(self, bit: int) -> bool:
        """No whole number lies between 2 and 3. An amount between two cents does, though none is offered."""
        place, is_gap = divmod(bit, 2)
        if not is_gap:
            return self.quantity.allows(self.cuts[place - 1])
        low, high = self._gap(place)
        inside = self.quantity.between(low, high)
        return self.quantity.allows(low / 2 + high / 2 if inside is None else inside)

    def _gap(self, place: int) -> tuple[float, float]:
        low = self.cuts[place - 1] if place else -math.inf
        return low, self.cuts[place] if place < len(self.cuts) else math.inf

    def where(self, sign: str, cut: float) -> int:
        """The numbers that compare so with one of the cuts."""
        at = 1 << 2 * bisect_left(self.cuts, cut) + 2
        below, above = at - 1, -2 * at
        if sign == "!=":
            return self.known & ~at
        return self.known & (below * ("<" in sign) | at * ("=" in sign) | above * (">" in sign))

    def number(self, bit: int) -> float:
        """A number of that range, as round as may be."""
        place, is_gap = divmod(bit, 2)
        if not is_gap:
            return self.cuts[place - 1]
        low, high = self._gap(place)
        inside = self.quantity.between(low, high)
        return low / 2 + high / 2 if inside is None else inside
