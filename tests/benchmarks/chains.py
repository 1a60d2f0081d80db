"""Markov chains beside QuantEcon. Each side starts from the bare matrix every time."""

import numpy as np
import quantecon
from scipy import sparse

from expertshell import MarkovChain
from tests.benchmarks.harness import Row, race, timed

STEPS = 1_000_000


def scattered(size, random):
    """Ten transitions from each state, one of them to the next so that the chain is irreducible."""
    targets = np.column_stack([(np.arange(size) + 1) % size, random.integers(0, size, (size, 9))])
    weights = random.dirichlet(np.ones(10), size)
    return sparse.csr_matrix((weights.ravel(), (np.repeat(np.arange(size), 10), targets.ravel())))


def simulation(work, matrix, random):
    def ours():
        return MarkovChain(matrix).simulate(0, STEPS, seed=random)

    def theirs():
        return quantecon.MarkovChain(matrix).simulate(STEPS, 0, random_state=0)

    # Both spend the same share of their time in each tenth of the states.
    tenths = [np.bincount(walk() * 10 // matrix.shape[0]) / STEPS for walk in (ours, theirs)]
    assert np.abs(tenths[0] - tenths[1]).max() < 0.003
    mine, other = race(ours, theirs, rounds=7)
    return Row(work, mine, 2, "QuantEcon", other)


def rows():
    random = np.random.default_rng(0)
    dense = random.dirichlet(np.ones(1000), 1000)
    assert np.allclose(
        MarkovChain(dense).stationary(), quantecon.MarkovChain(dense).stationary_distributions[0], 1e-12, 0
    )
    mine, other = race(
        lambda: MarkovChain(dense).stationary(),
        lambda: quantecon.MarkovChain(dense).stationary_distributions,
        rounds=7,
    )
    yield Row("Stationary distribution, 1,000 dense states", mine, 5, "QuantEcon", other)
    large, found = scattered(1_000_000, random), []
    elapsed = timed(lambda: found.append(MarkovChain(large).stationary()))
    assert np.abs(found[0] @ large - found[0]).sum() < 1e-11
    yield Row("The same, 1M sparse states", elapsed, None)
    yield simulation("Simulate 1M steps, 1,000 dense states", dense, random)
    yield simulation("The same, 100,000 sparse states", scattered(100_000, random), random)
