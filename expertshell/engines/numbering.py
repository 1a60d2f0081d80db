"""Numbers names in the order in which they first appear, by their 64-bit hashes."""

import numpy as np

from expertshell.engines.kernels import Integers, Kernel

_BATCH = 128


@Kernel
def _number(hashes: Integers, table: Integers, count: int, numbers: Integers, fresh: Integers) -> int:
    """Open addressing. A row of the table is a hash and its number plus 1. Returns how many were new."""
    sides, size = hashes.shape
    mask, added = len(table) - 1, 0
    known = np.empty((sides, _BATCH), np.int64)
    for first in range(0, size, _BATCH):
        length = min(_BATCH, size - first)
        # Without a branch, the waits for memory overlap. Most hashes are found in their first slot.
        for side in range(sides):
            for place in range(length):
                value = hashes[side, first + place]
                known[side, place] = table[value & mask, 1] * (table[value & mask, 0] == value)
        for place in range(length):
            for side in range(sides):
                if not known[side, place]:
                    value = hashes[side, first + place]
                    slot = value & mask
                    while table[slot, 1] and table[slot, 0] != value:
                        slot = (slot + 1) & mask
                    if not table[slot, 1]:
                        table[slot, 0], table[slot, 1] = value, count + added + 1
                        fresh[0, added], fresh[1, added] = first + place, side
                        added += 1
                    known[side, place] = table[slot, 1]
                numbers[side, first + place] = known[side, place] - 1
    return added


class Numbering:
    """Two of ten million names share a hash about once in 400,000 such files; a table library is ten times
    slower.
    """

    def __init__(self) -> None:
        self._table = np.zeros((2, 2), np.int64)
        self._known: list[Integers] = [np.empty(0, np.int64)]
        self._count = 0

    def number(self, hashes: Integers) -> tuple[Integers, Integers]:
        """Each hash's number, column by column; and the columns and rows of those that had none before."""
        if 4 * (self._count + hashes.size) > 3 * len(self._table):
            self._table = np.zeros((1 << (2 * self._count + 2 * hashes.size).bit_length(), 2), np.int64)
            self._insert(np.concatenate(self._known)[None], 0)
        numbers, fresh = self._insert(hashes, self._count)
        self._known.append(hashes[fresh[1], fresh[0]])
        self._count += fresh.shape[1]
        return numbers, fresh

    def _insert(self, hashes: Integers, count: int) -> tuple[Integers, Integers]:
        numbers, fresh = np.empty(hashes.shape, np.uint32), np.empty((2, hashes.size), np.int64)
        return numbers, fresh[:, : _number.sized(4 * hashes.size)(hashes, self._table, count, numbers, fresh)]
