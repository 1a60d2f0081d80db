"""The linear systems of large sparse chains. They stay sparse, and each solution is checked."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from expertshell.errors import ExpertShellError
from expertshell.kernels import Floats, Progress

Matrix: TypeAlias = "sparse.csr_array[np.float64]"

MAX_ITERATIONS = 3000

# Sparse LU needs about states × bandwidth cells at the most.
_MAX_BAND_CELLS = 3e8
_NARROW_BAND_CELLS = 3e7
_ROUND = 100  # iterations
_REFINEMENTS = 20
# Where the chain is slow to leave, a residual that is small beside the solution proves nothing.
_FORWARD_ERROR = 1e-6
# A move that is this much less likely than another of its state may be all that joins two parts.
_WEAK = 1e-4


def without_loops(chain: Matrix) -> Matrix:
    return sparse.csr_array(chain - sparse.diags_array(chain.diagonal()))


def _generator(moves: Matrix, exits: Floats | float) -> Matrix:
    """I − P, without the loss of digits in 1 − p."""
    return sparse.csr_array(sparse.diags_array(moves.sum(axis=1) + exits) - moves)


def _row_sums(matrix: Matrix, values: Floats) -> Floats:
    """Each row's sum by pairwise summation. A matrix product would lose digits on a long row."""
    sums: Floats = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape).sum(axis=1)
    return sums


def by_detailed_balance(moves: Matrix, tolerance: float) -> Floats | None:
    """The stationary weights of a reversible chain, as birth-death chains and undirected walks are.

    They are products along a spanning tree, and so exact however slowly the chain mixes.
    """
    back = sparse.csr_array(moves.T)
    if not (np.array_equal(moves.indptr, back.indptr) and np.array_equal(moves.indices, back.indices)):
        return None
    sources, targets = np.repeat(np.arange(moves.shape[0]), np.diff(moves.indptr)), moves.indices
    ratios, logs = np.log(moves.data / back.data), np.zeros(moves.shape[0])
    above = np.maximum(csgraph.breadth_first_order(moves, 0)[1], 0)
    in_tree = (above[targets] == sources) & (targets > 0)
    logs[targets[in_tree]] = ratios[in_tree]
    while above.any():  # each round doubles the stretch of the path that has been summed
        logs, above = logs + logs[above], above[above]
    errors = np.abs(logs[sources] + ratios - logs[targets])
    return (
        np.exp(logs - logs.max()) if (errors < tolerance * (1 + np.abs(logs[targets]) / 100)).all() else None
    )


class SparseSystem:
    """Solves by sparse LU if the matrix has a narrow band, as that of a path has, and else by iteration."""

    def __init__(self, matrix: Matrix, tolerance: float, progress: Progress) -> None:
        self.matrix = matrix
        self.diagonal: Floats = matrix.diagonal()
        self.tolerance, self.progress = tolerance, progress
        place = np.argsort(csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=False))
        rows, columns = (place[each] for each in matrix.nonzero())
        reach = np.zeros(len(place), np.int64)
        np.maximum.at(reach, np.maximum(rows, columns), np.abs(rows - columns))
        self.is_narrow = reach.sum() <= _NARROW_BAND_CELLS and np.median(reach) <= 400
        self._has_room = reach.sum() <= max(_MAX_BAND_CELLS, 1500 * len(place))

    def residual(self, solution: Floats, right_side: Floats) -> Floats:
        return right_side - _row_sums(self.matrix, self.matrix.data * solution[self.matrix.indices])

    def allowed_residual(self, solution: Floats, right_side: Floats) -> float:
        flow = float(np.abs(self.diagonal * solution).sum())
        return min(self.tolerance * flow, _FORWARD_ERROR * float(right_side.sum()) or np.inf)

    def iterate(self, right_side: Floats, guess: Floats) -> Floats | None:
        """BiCGSTAB on the correction to a guess, restarted from the true residual."""
        scaling, rounds, norms = sparse.diags_array(1 / self.diagonal), MAX_ITERATIONS // _ROUND, []
        for number in range(rounds):
            residual = self.residual(guess, right_side)
            norm = np.abs(residual).sum()
            norms.append(norm)
            goal = self.allowed_residual(guess, right_side) / norm
            if goal >= 1:
                return guess
            is_slow = number >= 3 and (norm / norms[-3]) ** ((rounds - number) / 2) > goal
            is_stuck = number >= 5 and min(norms[-4:]) > 0.5 * min(norms[:-4])
            if not np.isfinite(goal) or is_stuck or (is_slow and self._has_room):
                break
            accuracy = min(0.1, max(0.1 * goal, 1e-13))
            found, _ = linalg.bicgstab(self.matrix, residual / norm, rtol=accuracy, maxiter=_ROUND, M=scaling)
            guess = guess + norm * found
            self.progress(number / rounds)
        return None

    def factorised(self, kept: Any = slice(None)) -> Any:
        if not self._has_room:
            raise self.failure()
        try:
            with warnings.catch_warnings(action="ignore"):
                matrix = sparse.csc_array(self.matrix[kept][:, kept])
                # Minimum degree takes quadratic time on a hub, which the other ordering sets aside.
                has_hub = max(np.diff(each.indptr).max() for each in (matrix, self.matrix)) > 1000
                return linalg.splu(matrix, "COLAMD" if has_hub else "MMD_AT_PLUS_A", diag_pivot_thresh=0)
        except RuntimeError:
            raise self.failure() from None

    def failure(self) -> ExpertShellError:
        return ExpertShellError(
            f"the solution for these {self.matrix.shape[0]:,} states did not converge",
            "the chain mixes too slowly to iterate, and is too tangled or too stiff to factorise",
        )


class AbsorptionSystem(SparseSystem):
    """x = b + Q x, for states that the chain leaves in the end."""

    def __init__(self, moves: Matrix, exits: Floats, tolerance: float, progress: Progress) -> None:
        super().__init__(_generator(moves, exits), tolerance, progress)
        self._moves, self._exits = moves, exits

    @cached_property
    def _factors(self) -> Any:
        return self.factorised()

    def residual(self, solution: Floats, right_side: Floats) -> Floats:
        """Computed from differences, which keep their digits where the solution is huge and nearly even."""
        moves = self._moves
        rises = solution[moves.indices] - np.repeat(solution, np.diff(moves.indptr))
        return right_side - self._exits * solution + _row_sums(moves, moves.data * rises)

    def solve(self, right_side: Floats) -> Floats:
        if not right_side.any():
            return right_side
        if not self.is_narrow and (found := self.iterate(right_side, right_side)) is not None:
            return found
        self.is_narrow, solution = True, np.zeros(len(right_side))
        for _ in range(_REFINEMENTS):
            change = self._factors.solve(self.residual(solution, right_side))
            solution += change
            if max(np.abs(change).max(), -solution.min()) < 1e3 * self.tolerance * solution.max():
                return solution
        raise self.failure()


class BalanceSystem(SparseSystem):
    """π = π P, for an irreducible chain."""

    def __init__(self, moves: Matrix, tolerance: float, progress: Progress) -> None:
        super().__init__(sparse.csr_array(_generator(moves, 0).T), tolerance, progress)
        self._moves, self._zeros = moves, np.zeros(moves.shape[0])

    def _fits(self, weights: Floats) -> bool:
        return bool(
            np.abs(self.residual(weights, self._zeros)).sum() <= self.allowed_residual(weights, self._zeros)
        )

    def _improved(self, guess: Floats) -> Floats:
        if not self.is_narrow and (found := self.iterate(self._zeros, guess)) is not None:
            return found / found.sum()  # type: ignore[no-any-return]
        # Fix one state's weight. It must be a likely one, or the others would overflow.
        for _ in range(50):
            guess = guess + 0.5 * self.residual(guess, self._zeros) / self.diagonal
        anchor = int(np.argmax(guess * self.diagonal))
        for _ in range(3):
            others = np.arange(len(guess)) != anchor
            inflow = -self.matrix[:, [anchor]].toarray()[others, 0]
            weights: Floats = np.insert(self.factorised(others).solve(inflow), anchor, 1)
            if weights.min() >= 0 and weights.max() < 1e4 and self._fits(weights):
                return weights
            anchor = int(np.argmax(np.nan_to_num(np.abs(weights))))
        raise self.failure()

    def solve(self, stationary: Callable[[Matrix], Floats]) -> Floats:
        """The stationary distribution, not yet scaled to add up to 1.

        No residual shows how weight is shared between parts that only weak moves join. So the chain of those
        parts is solved too, by `stationary`, until both agree.
        """
        moves = self._moves.tocoo()
        strong = moves.data >= _WEAK * np.maximum.reduceat(moves.data, self._moves.indptr[:-1])[moves.row]
        sources, targets = moves.row[strong], moves.col[strong]
        links = sparse.csr_array((moves.data[strong], (sources, targets)), moves.shape)
        count, parts = csgraph.connected_components(links, connection="strong")
        closed_parts = count - len(np.unique(parts[sources][parts[sources] != parts[targets]]))
        # In terms of the flow through each state, a state that is seldom left weighs like any other.
        weights: Floats = 1 / self.diagonal / len(parts)
        for _ in range(_REFINEMENTS):
            weights = np.maximum(self._improved(weights), 0)
            if closed_parts == 1:
                return weights
            weights += 1e-100 * weights.max()
            shares = weights / np.bincount(parts, weights)[parts]
            flows = shares[moves.row] * moves.data, (parts[moves.row], parts[moves.col])
            weights = shares * stationary(sparse.csr_array(flows, (count, count)))[parts]
            if self._fits(weights):
                return weights
        raise self.failure()
