"""Finds the rules that may fire together, without comparing every pair."""

from collections import defaultdict

import numpy as np

from expertshell.authoring.checks.logic import Needs
from expertshell.inference.scales import lowest_bit


class Overlaps:
    """An index over a list of needs, to find those that may be compatible with given needs."""

    def __init__(self, all_needs: list[Needs]) -> None:
        ranges: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for place, needs in enumerate(all_needs):
            for subject, mask in needs.items():
                ranges[subject].append((place, lowest_bit(mask), mask.bit_length() - 1))
        self._ranges = {subject: np.array(each).T.copy() for subject, each in ranges.items() if each[1:]}
        self._count = len(all_needs)
        self._apart: dict[tuple[int, int], int] = {}

    def among(self, candidates: int, needs: Needs) -> int:
        """The `candidates` whose ranges overlap `needs`. Bit i of either mask stands for entry i."""
        for subject, mask in needs.items():
            if candidates and subject in self._ranges:
                if (subject, mask) not in self._apart:
                    places, lows, highs = self._ranges[subject]
                    apart = np.zeros(self._count, bool)
                    apart[places] = (highs < lowest_bit(mask)) | (lows >= mask.bit_length())
                    self._apart[subject, mask] = int.from_bytes(
                        np.packbits(apart, bitorder="little"), "little"
                    )
                candidates &= ~self._apart[subject, mask]
        return candidates
