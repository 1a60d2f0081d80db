"""The network's nodes, and their ordering into steps. Nothing here recurses, so chains may be any depth."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from expertshell.inference.operations import READ
from expertshell.inference.steps import Loop, Node, Operation, Step
from expertshell.rulebase.dependencies import reachable

_LOOP = Operation(Loop, None, rank=99)
_WAIT = Operation(Step, None, rank=-1)  # orders other rows, and is no step


class Graph:
    """A node is known by its row in the matrix of values."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        # What rows hold before anything is answered, and while they wait, where that is not 0.
        self.blank: dict[int, float] = {}
        self._shared: dict[object, int] = {}
        self.missing = self.constant(math.nan)
        # By the row of a number that can have a range, the rows of its least and its greatest.
        self.ends: dict[int, tuple[int, int]] = {}

    def new(
        self, operation: Operation | None = None, *operands: int, parameters: tuple[float, ...] = ()
    ) -> int:
        """A row of its own. Without an operation it holds an answer, or is defined later."""
        self.nodes.append(Node(operation, operands, parameters))
        return len(self.nodes) - 1

    def define(
        self, row: int, operation: Operation, *operands: int, parameters: tuple[float, ...] = ()
    ) -> None:
        self.nodes[row] = Node(operation, operands, parameters)

    def add(self, operation: Operation, *operands: int, parameters: tuple[float, ...] = ()) -> int:
        """A row that is shared by all who want the same thing computed."""
        node = Node(operation, operands, parameters)
        row = self._shared.setdefault(node, len(self.nodes))
        if row == len(self.nodes):
            self.nodes.append(node)
        return row

    def constant(self, value: float) -> int:
        if value not in self._shared:
            self._shared[value] = self.new()
            self.blank[self._shared[value]] = value
        return self._shared[value]

    def is_constant(self, row: int) -> bool:
        """Whether it holds the same finite number in every case."""
        value = self.blank.get(row, math.nan)
        return math.isfinite(value) and self._shared.get(value) == row

    def unknown_within(self, least: float, greatest: float) -> int:
        """A row for a number that is never known, and always has this range."""
        row = self.new()
        self.blank[row], self.ends[row] = math.nan, (self.constant(least), self.constant(greatest))
        return row

    def ends_of(self, row: int) -> tuple[int, int]:
        return self.ends.get(row, (self.missing, self.missing))

    def behind(self, rows: Iterable[int]) -> set[int]:
        """These rows, and all that they are computed from."""
        return set(reachable(rows, lambda row: self.nodes[row].operands))

    def steps(
        self, loops: Sequence[list[int]] = (), after: Iterable[tuple[int, int]] = ()
    ) -> list[Step] | None:
        """The steps in order; None if there are loops other than those given.

        `after` pairs an answer's row with a row to compute before anything reads that answer.
        """
        for row, (operation, _, _) in enumerate(self.nodes):
            if operation and operation.step.gives_ranges and row not in self.ends:
                self.ends[row] = self.new(), self.new()
        outer = {row: node for row, node in enumerate(self.nodes) if node.operation}
        outer |= {row: Node(_WAIT, (first,)) for row, first in after}
        for loop in loops:
            outside = {operand for row in loop for operand in self.nodes[row].operands}.difference(loop)
            outer.update(dict.fromkeys(loop, Node(_WAIT, (loop[0],))))
            outer[loop[0]] = Node(_LOOP, tuple(outside))
        members = {loop[0]: loop for loop in loops}
        batches = list(_batches(outer))
        if sum(len(rows) for _, rows in batches) < len(outer):
            return None
        return [
            self._loop([row for first in rows for row in members[first]])
            if operation is _LOOP
            else operation.step(operation, rows, self)
            for operation, rows in batches
            if operation is not _WAIT
        ]

    def _loop(self, rows: list[int]) -> Loop:
        feedback = {row for row in rows if self.nodes[row].operation is READ}
        cut = {
            row: self.nodes[row]._replace(operands=tuple(set(self.nodes[row].operands) - feedback))
            for row in rows
        }
        return Loop(
            [operation.step(operation, batch, self) for operation, batch in _batches(cut)], [*feedback]
        )

    def loops(self) -> list[list[int]]:
        """The strongly connected components that hold a cycle, by the path-based method."""
        found = []
        position: dict[int, int] = {}  # in `stack`, or -1 once a row's component is complete
        stack: list[int] = []
        boundaries: list[int] = []
        work = [(row, False) for row in range(len(self.nodes))]
        while work:
            row, finished = work.pop()
            if finished:
                if boundaries[-1] == position[row]:
                    component = stack[boundaries.pop() :]
                    del stack[position[row] :]
                    position.update(dict.fromkeys(component, -1))
                    if len(component) > 1 or row in self.nodes[row].operands:
                        found.append(sorted(component))
            elif row not in position:
                position[row] = len(stack)
                boundaries.append(len(stack))
                stack.append(row)
                work.append((row, True))
                work.extend((operand, False) for operand in self.nodes[row].operands)
            elif position[row] >= 0:
                while boundaries[-1] > position[row]:
                    boundaries.pop()
        return found


def _batches(nodes: Mapping[int, Node]) -> Iterator[tuple[Operation, list[int]]]:
    """Rows in an order in which they can be computed. An operand that is not among `nodes` is ready."""
    readers: dict[int, list[int]] = {row: [] for row in nodes}
    lacking: dict[int, int] = {}
    ready: dict[Operation | None, list[int]] = defaultdict(list)
    for row, (operation, operands, _) in nodes.items():
        count = 0
        for operand in operands:
            if operand in readers:
                readers[operand].append(row)
                count += 1
        if count:
            lacking[row] = count
        else:
            ready[operation].append(row)
    while ready:
        operation = min(filter(None, ready), key=lambda each: each.rank)
        rows = ready.pop(operation)
        yield operation, rows
        for row in rows:
            for reader in readers[row]:
                lacking[reader] -= 1
                if not lacking[reader]:
                    ready[nodes[reader].operation].append(reader)
