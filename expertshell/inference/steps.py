"""A step computes many nodes of one operation at once.

`values` has a row for each node and, when there are many cases, a column for each case. Functions get
their operands transposed, nodes last, so that one number a node broadcasts either way.

A step can also bound its nodes, from a matrix of lowest and one of highest values. Bounds are exact
where all operands are fixed. A number that may yet be missing spans −inf to inf; one that is missing
for good, like a conflict, is NaN at both ends.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, chain, groupby
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from expertshell.inference.calculi import Array

if TYPE_CHECKING:
    from expertshell.inference.graph import Graph

Mask: TypeAlias = NDArray[np.bool_]
Bounds: TypeAlias = tuple[Array, Array]

# Below this many cases, ufunc.reduceat beats a reduction for each size of group.
_FEW_CASES = 8


def is_fixed(low: Array, high: Array) -> Mask:
    return ~(low < high)


def widened(where: Mask, low: Array, high: Array) -> Bounds:
    return np.where(where, -np.inf, low), np.where(where, np.inf, high)


@dataclass(frozen=True, eq=False)
class Operation:
    """`bound` takes the operands' lows, their highs and the parameters; without it, `function` must rise.

    Of the nodes that are ready, those of lowest `rank` go first, which gathers the rest into few steps.
    """

    step: type["Step"]
    function: Any
    rank: int
    bound: Any = None
    # For arithmetic: where an operand that no answer can bound any more makes the result such a number too.
    spreads: Callable[..., Mask] | None = None


class Node(NamedTuple):
    operation: Operation | None  # None for an answer or a constant
    operands: tuple[int, ...] = ()
    parameters: tuple[float, ...] = ()


class Step:
    rows: NDArray[np.intp]
    gives_ranges = False

    def __init__(self, operation: Operation, rows: list[int], graph: "Graph") -> None:
        raise NotImplementedError

    def compute(self, values: Array) -> Array:
        raise NotImplementedError

    def limits(self, low: Array, high: Array) -> Bounds:
        raise NotImplementedError

    def run(self, values: Array, pinned: Mask | None) -> None:
        """Fill in this step's rows. A pinned cell keeps the value that it has."""
        if pinned is None:
            values[self.rows] = self.compute(values)
        else:
            self.store(values, self.compute(values), pinned)

    def bound(self, low: Array, high: Array, pinned: Mask | None) -> None:
        lowest, highest = self.limits(low, high)
        self.store(low, lowest, pinned)
        self.store(high, highest, pinned)

    def store(self, values: Array, result: Array, pinned: Mask | None) -> None:
        if pinned is not None and (kept := pinned[self.rows]).any():
            result = np.where(kept, values[self.rows], result)
        values[self.rows] = result


class Elementwise(Step):
    """Nodes with the same number of operands."""

    def __init__(self, operation: Operation, rows: list[int], graph: "Graph") -> None:
        self.function, self.bounding = operation.function, operation.bound
        self.rows = np.array(rows)
        self.operands = [
            np.array(column) for column in zip(*[graph.nodes[row].operands for row in rows], strict=True)
        ]
        self.parameters = [
            np.array(each) for each in zip(*[graph.nodes[row].parameters for row in rows], strict=True)
        ]

    def _gather(self, values: Array) -> list[Array]:
        return [values.take(operand, 0).T for operand in self.operands]

    def compute(self, values: Array) -> Array:
        # Most steps have one operand, and for a single case the gathering would cost more than the work.
        if len(self.operands) == 1:
            result: Array = self.function(values.take(self.operands[0], 0).T, *self.parameters)
        else:
            result = self.function(*self._gather(values), *self.parameters)
        return result.T

    def limits(self, low: Array, high: Array) -> Bounds:
        if self.bounding is None:
            return self.compute(low), self.compute(high)
        lowest, highest = self.bounding(self._gather(low), self._gather(high), *self.parameters)
        return lowest.T, highest.T


class Reduction(Step):
    """Nodes that fold any number of operands with a ufunc."""

    def __init__(self, operation: Operation, rows: list[int], graph: "Graph") -> None:
        self.function, self.bounding = operation.function, operation.bound
        rows = sorted(rows, key=lambda row: len(graph.nodes[row].operands))
        sizes = [len(graph.nodes[row].operands) for row in rows]
        self.rows = np.array(rows)
        self.operands = np.array(list(chain.from_iterable(graph.nodes[row].operands for row in rows)))
        self.starts = np.array(list(accumulate(sizes[:-1], initial=0)))
        self.blocks = [(size, len(list(run))) for size, run in groupby(sizes)]

    def fold(self, ufunc: np.ufunc, operands: NDArray[Any]) -> NDArray[Any]:
        if operands.ndim == 1 or operands.shape[1] < _FEW_CASES:
            return ufunc.reduceat(operands, self.starts)
        result = np.empty((len(self.rows), operands.shape[1]), operands.dtype)
        node = operand = 0
        for size, count in self.blocks:
            block = operands[operand : operand + size * count].reshape(count, size, -1)
            ufunc.reduce(block, axis=1, out=result[node : node + count])
            node, operand = node + count, operand + size * count
        return result

    def compute(self, values: Array) -> Array:
        return self.fold(self.function, values.take(self.operands, 0))

    def limits(self, low: Array, high: Array) -> Bounds:
        lowest, highest = self.compute(low), self.compute(high)
        return self.bounding(lowest, highest) if self.bounding else (lowest, highest)

    def unsettled(self, low: Array, high: Array) -> Mask:
        return self.fold(np.logical_or, low.take(self.operands, 0) < high.take(self.operands, 0))


class OpaqueReduction(Reduction):
    """A reduction of which nothing is known until all its operands are."""

    def limits(self, low: Array, high: Array) -> Bounds:
        value = self.compute(low)
        return widened(self.unsettled(low, high), value, value)


class LikelihoodStep(Reduction):
    """The log of the factor by which one finding of a `hypotheses` table scales one column.

    The operands are the certainties of the finding's outcomes, and each has P(outcome | column) / P(outcome).
    What the outcomes leave unsure scales by 1.
    """

    def __init__(self, operation: Operation, rows: list[int], graph: "Graph") -> None:
        super().__init__(operation, rows, graph)
        self.ratios = np.array(list(chain.from_iterable(graph.nodes[row].parameters for row in self.rows)))

    def compute(self, values: Array) -> Array:
        shares = np.maximum(values.take(self.operands, 0), 0)
        sure = self.fold(np.add, shares)
        scaled = self.fold(np.add, (shares.T * self.ratios).T)
        whole = np.maximum(sure, 1)
        weight: Array = np.log((whole - sure + scaled) / whole)
        return weight

    def limits(self, low: Array, high: Array) -> Bounds:
        possible = np.where(high.take(self.operands, 0).T > 0, np.log(self.ratios), 0).T
        unsettled, value = self.unsettled(low, high), self.compute(low)
        lowest = np.minimum(self.fold(np.minimum, possible), 0)
        highest = np.maximum(self.fold(np.maximum, possible), 0)
        return np.where(unsettled, lowest, value), np.where(unsettled, highest, value)


class Loop(Step):
    """Repeats its steps, upward from false, until the certainties that feed back have settled."""

    def __init__(self, steps: list[Step], feedback: list[int]) -> None:
        self.steps = steps
        self.rows = np.array(feedback)

    def run(self, values: Array, pinned: Mask | None) -> None:
        self._settle([values], lambda step: step.run(values, pinned))

    def bound(self, low: Array, high: Array, pinned: Mask | None) -> None:
        self._settle([low, high], lambda step: step.bound(low, high, pinned))

    def _settle(self, matrices: list[Array], apply: Callable[[Step], None]) -> None:
        for matrix in matrices:
            matrix[self.rows] = -1
        for _ in range(len(self.rows) + 1):
            before = np.array([matrix[self.rows] for matrix in matrices])
            for step in self.steps:
                apply(step)
            # Going through a logarithm and back may add a last bit on every round.
            if np.abs(before - [matrix[self.rows] for matrix in matrices]).max() < 1e-15:
                return
