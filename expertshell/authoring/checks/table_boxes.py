"""Searches the space that a table's axes span. A *box* is a part of it: a set of points for each axis.

The cases for which a row holds are a box. A gap is a box that the rows leave out.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from operator import and_, or_
from typing import TypeAlias

from expertshell.authoring.checks.table_axes import Axis, points_of, runs_in

Box: TypeAlias = tuple[int, ...]

# Work is counted, not timed, so that every run gives the same warnings. This is some five seconds of it.
MAX_STEPS = 8_000_000
_ROWS_OF_A_STEP = 8192  # a step on a larger set of rows counts as several
MAX_AXES = 200
MAX_BITS = 1_000_000_000  # rows × points


class WorkLimitError(Exception):
    """The table is too large or too tangled to be searched to its end."""


class _PointTree:
    """Halves the points of an axis again and again, so that like points are passed in one step."""

    def __init__(self, rows: Sequence[int], first: int, last: int) -> None:
        self.first, self.last = first, last
        self.halves: tuple[_PointTree, ...] = ()
        # The rows that hold at some of these points, and those that hold at all of them.
        self.somewhere = self.throughout = rows[first]
        if first < last:
            middle = (first + last) // 2
            left, right = self.halves = _PointTree(rows, first, middle), _PointTree(rows, middle + 1, last)
            self.somewhere = left.somewhere | right.somewhere
            self.throughout = left.throughout & right.throughout


class TableSpace:
    def __init__(self, axes: list[Axis], height: int) -> None:
        if len(axes) > MAX_AXES or height * sum(axis.count for axis in axes) > MAX_BITS:
            raise WorkLimitError
        # An input that can have no value at all is the fault of its own statement.
        axes = [axis for axis in axes if axis.count]
        self.axes, self.all_rows = axes, (1 << height) - 1
        self._trees = [_PointTree(axis.rows, 0, axis.count - 1) for axis in axes]
        self._step = 1 + height // _ROWS_OF_A_STEP
        self._work = 0
        # By axis, the rows that hold whatever the inputs from there on are.
        self._holding_from = [
            reduce(and_, (tree.throughout for tree in self._trees[level:]), self.all_rows)
            for level in range(len(axes) + 1)
        ]
        self._known: dict[tuple[int, ...], tuple[int, int]] = {}

    def spend(self, steps: int) -> None:
        self._work += steps * self._step
        if self._work > MAX_STEPS:
            raise WorkLimitError

    def start_afresh(self) -> None:
        """Each kind of search has the whole limit, so that one that is hard does not keep out the others."""
        self._work = 0

    def _stretches(self, level: int, rows: int, needed: int = 0) -> Iterator[tuple[_PointTree, int]]:
        """Cut an axis where these rows differ. Yield each stretch with those of them that hold there.

        Stretches at which the row `needed`, a set of one, does not hold are left out.
        """
        work, steps = [self._trees[level]], 0
        while work:
            tree, steps = work.pop(), steps + 1
            holding = tree.somewhere & rows
            if holding & needed != needed:
                continue
            if holding == tree.throughout & rows:
                self.spend(steps + 1)
                steps = 0
                yield tree, holding
            else:
                work += reversed(tree.halves)

    def place_of(self, row: int) -> tuple[Box, int]:
        """The box of a row, and the rows whose boxes meet it."""
        box, meeting = [], self.all_rows
        for level, axis in enumerate(self.axes):
            cells = (level, *(each.column.cell_of_row[row] for each in axis.inputs))
            if cells not in self._known:
                trees = [tree for tree, _ in self._stretches(level, 1 << row, 1 << row)]
                points = reduce(or_, (points_of(tree.first, tree.last) for tree in trees), 0)
                self._known[cells] = points, reduce(or_, (tree.somewhere for tree in trees), 0)
            points, rows = self._known[cells]
            box.append(points)
            meeting &= rows
        return tuple(box), meeting

    def uncovered(self, rows: int, within: int | None = None) -> Iterator[Box]:
        """Boxes that together hold each case for which none of `rows` holds, but the row `within` does."""
        needed = 0 if within is None else 1 << within
        covered: set[tuple[int, int]] = set()

        def boxes(level: int, remaining: int) -> Iterator[Box]:
            if remaining & ~needed & self._holding_from[level] or (level, remaining) in covered:
                return
            if level == len(self.axes):
                yield ()
                return
            alike: dict[int, int] = defaultdict(int)
            for tree, holding in self._stretches(level, remaining, needed):
                alike[holding] |= points_of(tree.first, tree.last)
            is_covered = True
            for holding, points in alike.items():
                for rest in boxes(level + 1, holding):
                    is_covered = False
                    yield points, *rest
            if is_covered:
                covered.add((level, remaining))

        return boxes(0, rows | needed)

    def merged(self, boxes: list[Box]) -> list[Box]:
        """The same cases in fewer boxes: those that differ on one axis only are joined."""
        before = len(boxes) + 1
        while len(boxes) < before:
            before = len(boxes)
            for level in reversed(range(len(self.axes))):
                joined: dict[Box, int] = defaultdict(int)
                for box in boxes:
                    joined[box[:level] + box[level + 1 :]] |= box[level]
                boxes = [(*rest[:level], points, *rest[level:]) for rest, points in joined.items()]
        return boxes

    def pieces(self, box: Box) -> Iterator[Box]:
        """A box cut so that each piece has one stretch of every number."""
        return product(
            *(
                [points_of(*run) for run in runs_in(points)] if axis.is_ordered else [points]
                for axis, points in zip(self.axes, box, strict=True)
            )
        )

    def describe(self, box: Box) -> list[str]:
        """A phrase for each axis that the box restricts."""
        return [
            axis.describe(points)
            for axis, points in zip(self.axes, box, strict=True)
            if points & axis.valued != axis.valued
        ]
