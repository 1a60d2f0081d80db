"""The linear systems of Markov chains: x = b + Q x for hitting, and π = π P.

Small or dense ones go by Grassmann, Taksar and Heyman's elimination, which never subtracts, and so
stays exact when some probabilities are tiny. Large sparse ones go to `sparse_systems`.
"""

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.kernels import Floats, Progress
from expertshell.toolkits.markov.sparse_systems import (
    Balance,
    Leaving,
    Matrix,
    by_detailed_balance,
    without_loops,
)

MAX_DENSE = 3000
RESIDUAL = 1e-12
BLOCK = 32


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
    for start in range(0, count, BLOCK):
        block, rest = slice(start, end := min(start + BLOCK, count)), slice(end, None)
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
            found = by_detailed_balance(moves := without_loops(chain), RESIDUAL)
            if found is None:
                found = Balance(moves, RESIDUAL, progress).solve(lambda parts: stationary(parts, progress))
            return _checked(found / found.sum())
        work, weights = chain.toarray(), np.ones(size)
        for block, _ in reversed(_eliminate(work, size - 1, progress)):
            weights[block] = weights[block.stop :] @ work[block.stop :, block]
            weights[block.start :] /= weights[block.start :].sum()
    return _checked(weights)


def stationary_of_each(chains: Floats) -> Floats:
    """The same for a stack of small dense chains, all at once. It is overwritten."""
    weights = np.ones(chains.shape[:2])
    with np.errstate(all="ignore"):
        for state in range(chains.shape[1] - 1, 0, -1):
            chains[:, :state, state] /= chains[:, state, :state].sum(axis=1, keepdims=True)
            chains[:, :state, :state] += chains[:, :state, state, None] * chains[:, None, state, :state]
        for state in range(1, chains.shape[1]):
            weights[:, state] = (weights[:, :state] * chains[:, :state, state]).sum(axis=1)
            weights[:, : state + 1] /= weights[:, : state + 1].sum(axis=1, keepdims=True)
    return _checked(weights)


def accumulate(within: Matrix, exits: Floats, gains: Floats, progress: Progress) -> Floats:
    """What is gained from each state until the chain leaves these states, which it must: a column for each
    gain.
    """
    size = within.shape[0]
    with np.errstate(all="ignore"):
        if not _is_dense(within):
            system = Leaving(without_loops(within), exits, RESIDUAL, progress)
            return np.column_stack([system.solve(column) for column in gains.T])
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
