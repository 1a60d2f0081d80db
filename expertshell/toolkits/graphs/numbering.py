"""Numbers names in the order in which they first appear, by their 64-bit hashes."""

import numpy as np
from numpy.typing import NDArray

from expertshell.kernels import Integers, Kernel


@Kernel
def _number(
    hashes: NDArray[np.int64], table: NDArray[np.int64], count: int, numbers: Integers, fresh: Integers
) -> int:
    """Open addressing.

    A row of the table is a hash and its number plus 1. Returns how many hashes were new.
    """
    mask, added = len(table) - 1, 0
    for place in range(len(hashes)):
        slot = hashes[place] & mask
        while table[slot, 1] and table[slot, 0] != hashes[place]:
            slot = (slot + 1) & mask
        if not table[slot, 1]:
            table[slot, 0], table[slot, 1] = hashes[place], count + added + 1
            fresh[added] = place
            added += 1
        numbers[place] = table[slot, 1] - 1
    return added


class Numbering:
    """Two of ten million names share a hash about once in 400,000 such files; a table library is ten times
    slower.
    """

    def __init__(self) -> None:
        self._table = np.zeros((2, 2), np.int64)
        self._known: list[NDArray[np.int64]] = []
        self.count = 0

    def number(self, hashes: NDArray[np.int64]) -> tuple[NDArray[np.uint32], Integers]:
        """Each hash's number, and the places of those that had none before."""
        if 4 * (self.count + len(hashes)) > 3 * len(self._table):
            self._table = np.zeros((1 << (2 * self.count + 2 * len(hashes)).bit_length(), 2), np.int64)
            self._insert(np.concatenate([*self._known, hashes[:0]]), 0)
        numbers, fresh = self._insert(hashes, self.count)
        self._known.append(hashes[fresh])
        self.count += len(fresh)
        return numbers, fresh

    def _insert(self, hashes: NDArray[np.int64], count: int) -> tuple[NDArray[np.uint32], Integers]:
        numbers, fresh = np.empty(len(hashes), np.uint32), np.empty(len(hashes), np.int64)
        return numbers, fresh[: _number.sized(3 * len(hashes))(hashes, self._table, count, numbers, fresh)]
