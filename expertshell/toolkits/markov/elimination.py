"""The linear systems of Markov chains: x = b + Q x for hitting, and π = π P.

Small or dense ones go by Grassmann, Taksar and Heyman's elimination, which never subtracts, and so
stays exact when some probabilities are tiny. Large sparse ones go to `sparse_systems`.
"""

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.kernels import Floats, Progress
from expertshell.toolkits.markov.sparse_systems import (
    AbsorptionSystem,
    BalanceSystem,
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

    Afterwards, the cells to the right of a block hold its transitions to later states, and those below it
    the expected visits to it from each later state.
    """
    blocks = []
    for start in range(0, count, BLOCK):
        end = min(start + BLOCK, count)
        block, rest = slice(start, end), slice(end, None)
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
            moves = without_loops(chain)
            found = by_detailed_balance(moves, RESIDUAL)
            if found is None:
                found = BalanceSystem(moves, RESIDUAL, progress).solve(
                    lambda parts: stationary(parts, progress)
                )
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


def expected_rewards(within: Matrix, exits: Floats, rewards: Floats, progress: Progress) -> Floats:
    """Solve x = rewards + within × x: the total reward expected from each state until the chain exits.

    `exits` is each state's probability of leaving these states. `rewards` has a column for each kind.
    """
    size = within.shape[0]
    with np.errstate(all="ignore"):
        if not _is_dense(within):
            system = AbsorptionSystem(without_loops(within), exits, RESIDUAL, progress)
            return np.column_stack([system.solve(column) for column in rewards.T])
        work, totals = np.column_stack([within.toarray(), exits]), rewards.copy()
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
