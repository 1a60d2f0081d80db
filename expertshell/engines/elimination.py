"""The linear systems of Markov chains: x = b + Q x for hitting, and π = π P.

Small or dense ones go by Grassmann, Taksar and Heyman's elimination, which never subtracts, and so
stays exact when some probabilities are tiny. Large sparse ones stay sparse, and their residual is checked.
"""

import warnings
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from expertshell.engines.kernels import Floats, Progress
from expertshell.errors import ExpertShellError

Matrix: TypeAlias = "sparse.csr_array[np.float64]"

MAX_DENSE = 3000
MAX_ITERATIONS = 3000
RESIDUAL = 1e-12

_BLOCK = 32
# Sparse LU needs about states × bandwidth cells at the most.
_MAX_BAND_CELLS = 3e8
_NARROW_BAND_CELLS = 3e7


def _is_dense(matrix: Matrix) -> bool:
    return matrix.shape[0] <= MAX_DENSE or matrix.nnz > matrix.shape[0] ** 2 / 8


def _visits(block: Floats, exits: Floats) -> Floats:
    """(I − block)⁻¹, where each pivot is what leaves a state, not 1 less what stays."""
    size = len(block)
    work = np.hstack([block, exits[:, None], np.eye(size)])
    for state in range(size):
        row = work[state, state + 1 :]
        row /= row[: size - state].sum()
        work[state, state] = 0
        work[:, state + 1 :] += work[:, state, None] * row
    return work[:, size + 1 :]


def _eliminate(work: Floats, count: int, progress: Progress) -> list[tuple[slice, Floats]]:
    """Take the first states out of a chain, a block at a time and in place. Returns each block's visits.

    Afterwards, right of a block are its ways out, and below it the visits that each later state pays it.
    """
    blocks = []
    for start in range(0, count, _BLOCK):
        block, rest = slice(start, end := min(start + _BLOCK, count)), slice(end, None)
        work[block, start:] += work[block, :start] @ work[:start, start:]
        visits = _visits(work[block, block], work[block, rest].sum(axis=1))
        work[rest, block] = (work[rest, block] + work[rest, :start] @ work[:start, block]) @ visits
        blocks.append((block, visits))
        progress(end / count)
    return blocks


def stationary(chain: Matrix, progress: Progress) -> Floats:
    """The stationary distribution of an irreducible chain."""
    size = chain.shape[0]
    with np.errstate(all="ignore"):
        if not _is_dense(chain):
            return _sparse_stationary(chain, progress)
        work, weights = chain.toarray(), np.ones(size)
        for block, _ in reversed(_eliminate(work, size - 1, progress)):
            weights[block] = weights[block.stop :] @ work[block.stop :, block]
            weights[block.start :] /= weights[block.start :].sum()
    return _checked(weights)


def accumulate(within: Matrix, exits: Floats, gains: Floats, progress: Progress) -> Floats:
    """What is gained from each state until the chain leaves these states, which it must: a column for each
    gain.
    """
    size = within.shape[0]
    with np.errstate(all="ignore"):
        if not _is_dense(within):
            system = _Sparse(_generator(within, exits), progress)
            return np.column_stack([system.solve(column, column) for column in gains.T])
        work, totals = np.column_stack([within.toarray(), exits]), gains.copy()
        blocks = _eliminate(work, size, progress)
        for block, _ in blocks:
            totals[block] += work[block, : block.start] @ totals[: block.start]
        for block, visits in reversed(blocks):
            totals[block] = visits @ (totals[block] + work[block, block.stop : size] @ totals[block.stop :])
    return _checked(totals)


def _checked(result: Floats) -> Floats:
    if not np.isfinite(result).all():
        raise ExpertShellError(
            "some of this chain's probabilities or times are beyond the range of floating point"
        )
    return result


def _generator(within: Matrix, exits: Floats) -> Matrix:
    """I − within, without the loss of digits in 1 − p."""
    moves = sparse.csr_array(within - sparse.diags_array(within.diagonal()))
    return sparse.csr_array(sparse.diags_array(moves.sum(axis=1) + exits) - moves)


def _sparse_stationary(chain: Matrix, progress: Progress) -> Floats:
    size = chain.shape[0]
    balance = sparse.csr_array(_generator(chain, np.zeros(size)).T)
    system = _Sparse(balance, progress)
    # In terms of the flow through each state, a state that is seldom left weighs like any other.
    leaving = balance.diagonal()
    guess = np.full(size, 1 / size) / leaving
    weights = None if system.is_narrow else system.iterate(np.zeros(size), guess)
    if weights is None:
        # Fix one state's weight. It must be a likely one, or the others would overflow.
        for _ in range(50):
            guess -= 0.5 * (balance @ guess) / leaving
        anchor = int(np.argmax(guess * leaving))
        for _ in range(3):
            others = np.arange(size) != anchor
            inflow = -balance[:, [anchor]].toarray()[others, 0]
            weights = np.insert(system.factorised(others).solve(inflow), anchor, 1)
            if weights.min() >= 0 and weights.max() < 1e4 and system.fits(weights, np.zeros(size)):
                break
            anchor = int(np.argmax(np.nan_to_num(np.abs(weights))))
        else:
            raise system.failure()
    assert weights is not None
    weights = np.maximum(weights / weights.sum(), 0)
    return _checked(weights / weights.sum())


class _Sparse:
    """A sparse system.

    A narrow one, as paths and strips are, is factorised; a wide one mixes fast and is iterated.
    """

    def __init__(self, matrix: Matrix, progress: Progress) -> None:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        self.matrix, self.progress = matrix, progress
        self._whole: Any = None
        place = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=False))
        rows, columns = matrix.nonzero()
        reach = np.zeros(len(place), np.int64)
        np.maximum.at(
            reach,
            np.maximum(place[rows], place[columns]),
            np.abs(place[rows] - place[columns]).astype(np.int64),
        )
        self.cells = float(reach.sum())
        self.is_narrow = self.cells <= _NARROW_BAND_CELLS and float(np.median(reach)) <= 400

    def fits(self, solution: Floats, wanted: Floats) -> bool:
        residual = np.abs(self.matrix @ solution - wanted).sum()
        return bool(residual <= RESIDUAL * np.abs(self.matrix.diagonal() * solution).sum())

    def iterate(self, wanted: Floats, guess: Floats) -> Floats | None:
        """BiCGSTAB on the correction to a guess, restarted from the true residual."""
        from scipy.sparse.linalg import bicgstab

        scaling = sparse.diags_array(1 / self.matrix.diagonal())
        rounds = MAX_ITERATIONS // 100
        for number in range(rounds):
            residual = wanted - self.matrix @ guess
            norm = np.abs(residual).sum() or 1
            goal = 0.1 * RESIDUAL * np.abs(self.matrix.diagonal() * guess).sum() / norm
            correction, _ = bicgstab(
                self.matrix, residual / norm, rtol=min(0.1, max(goal, 1e-13)), maxiter=100, M=scaling
            )
            if not np.isfinite(correction).all():
                return None
            guess = guess + norm * correction
            if self.fits(guess, wanted) and guess.any():
                return guess
            self.progress(number / rounds)
        return None

    def factorised(self, kept: Any = slice(None)) -> Any:
        from scipy.sparse.linalg import splu

        if self.cells > _MAX_BAND_CELLS and self.cells > 1500 * self.matrix.shape[0]:
            raise self.failure()
        try:
            with warnings.catch_warnings(action="ignore"):
                return splu(
                    sparse.csc_array(self.matrix[kept][:, kept]),
                    permc_spec="MMD_AT_PLUS_A",
                    diag_pivot_thresh=0,
                )
        except RuntimeError:
            raise self.failure() from None

    def solve(self, wanted: Floats, guess: Floats) -> Floats:
        solution = None if self.is_narrow or self._whole or not wanted.any() else self.iterate(wanted, guess)
        if solution is None and wanted.any():
            self._whole = self._whole or self.factorised()
            solution = self._whole.solve(wanted)
            if not self.fits(solution, wanted) or solution.min() < -1e-9 * solution.max():
                raise self.failure()
        return wanted if solution is None else solution

    def failure(self) -> ExpertShellError:
        return ExpertShellError(
            f"the solution for these {self.matrix.shape[0]:,} states did not converge",
            "the chain mixes too slowly to iterate, and is too tangled or too stiff to factorise",
        )
