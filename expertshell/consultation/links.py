"""A directed graph over the rows of a network, and reachability along a chosen subset of its links."""

from collections.abc import Iterator
from itertools import chain, compress

import numpy as np

from expertshell.inference.network import Rows
from expertshell.inference.steps import Mask

# numpy scans this many links in the time that Python takes for one row, so a wide front uses numpy.
_LINKS_A_ROW = 500


class RowGraph:
    """Link i leads from row `starts[i]` to row `ends[i]`. The links are sorted by their start.

    The methods take `is_open`, a byte for each link in that order, which says whether it may be followed.
    """

    def __init__(self, starts: Rows, ends: Rows, rows: int) -> None:
        order = np.argsort(starts, kind="stable")
        self.starts, self.ends = starts[order], ends[order]
        self._first = np.searchsorted(self.starts, np.arange(rows + 1)).tolist()
        self._ends = self.ends.tolist()

    def following(self, row: int, is_open: bytes) -> Iterator[int]:
        """The rows that one open link leads to from `row`."""
        own = slice(self._first[row], self._first[row + 1])
        return compress(self._ends[own], is_open[own])

    def reached(self, roots: Rows, is_open: bytes) -> Mask:
        """A mask of the rows reachable from `roots` along open links, by breadth-first search."""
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
