"""RowGraph from row to row, and what can be reached along those that are open."""

from collections.abc import Iterator
from itertools import chain, compress

import numpy as np

from expertshell.inference.network import Rows
from expertshell.inference.steps import Mask

# A pass of numpy over this many links costs what Python takes for one row.
_LINKS_A_ROW = 500


class RowGraph:
    """They are sorted by the row that they start from."""

    def __init__(self, starts: Rows, ends: Rows, rows: int) -> None:
        order = np.argsort(starts, kind="stable")
        self.starts, self.ends = starts[order], ends[order]
        self._first = np.searchsorted(self.starts, np.arange(rows + 1)).tolist()
        self._ends = self.ends.tolist()

    def following(self, row: int, is_open: bytes) -> Iterator[int]:
        own = slice(self._first[row], self._first[row + 1])
        return compress(self._ends[own], is_open[own])

    def reached(self, roots: Rows, is_open: bytes) -> Mask:
        seen, front = bytearray(len(self._first) - 1), roots.tolist()
        marks = np.frombuffer(seen, bool)
        marks[roots] = True
        while front:
            if (len(front) - 20) * _LINKS_A_ROW > len(self._ends):
                before = marks.copy()
                marks[self.ends[np.frombuffer(is_open, bool) & marks[self.starts]]] = True
                front = np.flatnonzero(marks > before).tolist()
                continue
            last, front = front, []
            for row in chain.from_iterable(self.following(each, is_open) for each in last):
                if not seen[row]:
                    seen[row] = True
                    front.append(row)
        return marks
