"""Markov chains: their structure first, from the graph alone, and then their numbers."""

import math
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from expertshell.errors import ExpertShellError
from expertshell.kernels import Floats, Integers, Progress, groups, unobserved
from expertshell.toolkits.markov import elimination
from expertshell.toolkits.markov.elimination import BLOCK, MAX_DENSE
from expertshell.toolkits.markov.sampling import Walker, advance
from expertshell.toolkits.markov.sparse_systems import Matrix

MAX_MATRIX_CELLS = 25_000_000
# Transitions followed in stepping a large chain, before it is given up as not settling.
MAX_STEPPING = 2e10


class Classes(NamedTuple):
    """The communicating classes, numbered in the order of their first states."""

    labels: Integers
    closed: NDArray[np.bool_]

    def members(self) -> list[Integers]:
        return groups(self.labels)

    def closed_members(self) -> list[Integers]:
        return list(compress(self.members(), self.closed))


class Distribution(NamedTuple):
    states: Integers
    probabilities: Floats


class Hitting(NamedTuple):
    probability: Floats
    steps: Floats  # infinite unless the probability is 1
    steps_if_reached: Floats  # NaN where it is 0


class Absorption(NamedTuple):
    transient: Integers
    probability: Floats  # a row for each transient state, a column for each closed class
    steps: Floats


class Chain:
    """Takes a square matrix, dense or sparse, whose rows are distributions."""

    def __init__(self, transitions: Any) -> None:
        self.matrix: Matrix = _as_sparse(transitions)
        self.size = self.matrix.shape[0]

    @cached_property
    def _sources(self) -> Integers:
        return np.repeat(np.arange(self.size), np.diff(self.matrix.indptr))

    @cached_property
    def classes(self) -> Classes:
        if self.matrix.nnz == self.size**2:
            return Classes(np.zeros(self.size, np.intp), np.ones(1, bool))
        count, found = csgraph.connected_components(self.matrix, connection="strong")
        labels = np.argsort(np.argsort(np.unique(found, return_index=True)[1]))[found]
        closed = np.ones(count, bool)
        if count > 1:
            origins = labels[self._sources]
            closed[origins[origins != labels[self.matrix.indices]]] = False
        return Classes(labels, closed)

    @cached_property
    def periods(self) -> Integers:
        """The period of each class; 0 for a state that is never returned to."""
        labels = self.classes.labels
        periods = np.zeros(len(self.classes.closed), np.int64)
        periods[labels[self.matrix.diagonal() > 0]] = 1
        inner = (labels[self._sources] == labels[self.matrix.indices]) & (periods[labels[self._sources]] == 0)
        if inner.any():
            sources, targets = self._sources[inner], self.matrix.indices[inner]
            links = sparse.csr_matrix((np.ones(len(sources)), (sources, targets)), self.matrix.shape)
            roots = np.unique(labels, return_index=True)[1]
            levels = csgraph.dijkstra(links, indices=roots, min_only=True).astype(np.int64)
            np.gcd.at(periods, labels[sources], levels[sources] + 1 - levels[targets])
        return periods

    @property
    def converges(self) -> bool:
        """Whether the matrix's powers have a limit."""
        return bool((self.periods[self.classes.closed] == 1).all())

    def distances(self, start: int) -> Floats:
        """The fewest steps to each state; infinite for those out of reach."""
        return csgraph.dijkstra(self.matrix, indices=[start], unweighted=True, min_only=True)

    def stationary(self, progress: Progress = unobserved) -> list[Distribution]:
        """One distribution for each closed class. Every stationary distribution is a mixture of these."""
        labels, closed = self.classes
        if len(closed) == 1:
            return [Distribution(np.arange(self.size), elimination.stationary(self.matrix, progress))]
        sizes, weights = np.bincount(labels) * closed, np.ones(self.size)
        order = np.lexsort((labels, sizes[labels]))
        grouped, end = self.matrix[order][:, order], np.count_nonzero(sizes[labels] == 0)
        for size, count in zip(*np.unique(sizes[closed], return_counts=True), strict=True):
            # Small classes of one size are solved together.
            together = 1 if size > BLOCK else 1_000_000 // size**2
            most = size * together
            begin, end = end, end + size * count
            for start in range(begin, end, most):
                own = slice(start, min(start + most, end))
                if size > BLOCK:
                    weights[order[own]] = elimination.stationary(grouped[own, own], progress)
                    continue
                cells, stack = grouped[own, own].tocoo(), np.zeros((own.stop - start, size))
                stack[cells.row, cells.col % size] = cells.data
                weights[order[own]] = elimination.stationary_of_each(stack.reshape(-1, size, size)).ravel()
        return [Distribution(states, weights[states]) for states in self.classes.closed_members()]

    def power(self, steps: int, progress: Progress = unobserved) -> Floats:
        if self.size**2 > MAX_MATRIX_CELLS:
            message = f"a matrix for {self.size:,} states is past the limit of {MAX_MATRIX_CELLS:,} cells"
            raise ExpertShellError(message, "ask for one row with --from STATE")
        return advance(np.eye(self.size), self.matrix.toarray(), steps, progress)

    def step(self, start: Floats, steps: int, progress: Progress = unobserved) -> Floats:
        """The distribution that many steps later."""
        step_cost = self.matrix.nnz + 10_000  # in transitions, with the overhead of a call
        squaring_cost = self.size**3 * steps.bit_length() / 20
        if self.size <= MAX_DENSE and steps * step_cost > squaring_cost:
            return advance(start, self.matrix.toarray(), steps, progress)
        period = (
            math.lcm(*np.unique(self.periods[self.classes.closed]).tolist()) if steps > 100 else steps + 1
        )
        backward = sparse.csr_array(self.matrix.T)
        now = earlier = start
        budget = int(MAX_STEPPING / step_cost)
        done = 0
        while done < steps:
            now = np.asarray(backward @ now)
            done += 1
            if done % period == 0:
                now /= now.sum()
                # Once a whole period changes nothing, no later one will.
                if np.abs(now - earlier).sum() < 1e-15:
                    steps = done + (steps - done) % period
                earlier = now
            if done > budget or min(steps, period) > budget:
                raise ExpertShellError(
                    f"the distribution had not settled after {done:,} steps", "ask for fewer steps"
                )
            progress(done / min(steps, budget))
        return now

    def _reaching(self, targets: NDArray[np.bool_], absorbing: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The states from which a target can be reached if the chain stops in the `absorbing` states."""
        if not targets.any():
            return targets
        open_links = sparse.diags_array((~absorbing).astype(float)) @ self.matrix
        return np.isfinite(
            csgraph.dijkstra(open_links.T, indices=np.flatnonzero(targets), min_only=True, unweighted=True)
        )

    def _expected_rewards(self, states: NDArray[np.bool_], rewards: Floats, progress: Progress) -> Floats:
        if not states.any():
            return rewards
        rows = self.matrix[states]
        return elimination.expected_rewards(
            rows[:, states], rows @ (~states).astype(float), rewards, progress
        )

    def hitting(self, targets: Integers, progress: Progress = unobserved) -> Hitting:
        """From each state: the chance of ever being in a target, and the mean number of steps until then."""
        arrived = np.zeros(self.size, bool)
        arrived[targets] = True
        possible = self._reaching(arrived, arrived)
        certain = ~self._reaching(~possible, arrived)
        probability, doubtful = certain.astype(float), possible & ~certain
        rewards = (self.matrix @ probability)[doubtful, None]
        probability[doubtful] = self._expected_rewards(doubtful, rewards, progress)[:, 0].clip(0, 1)
        weighted, on_the_way = np.zeros(self.size), possible & ~arrived
        weighted[on_the_way] = self._expected_rewards(on_the_way, probability[on_the_way, None], progress)[
            :, 0
        ]
        if_reached = np.divide(weighted, probability, out=np.full(self.size, np.nan), where=probability > 0)
        return Hitting(probability, np.where(certain, weighted, np.inf), if_reached)

    def absorption(self, progress: Progress = unobserved) -> Absorption:
        """From each transient state: the chance of ending in each closed class, and the mean steps to it."""
        labels, closed = self.classes
        transient = ~closed[labels]
        if transient.sum() * closed.sum() > MAX_MATRIX_CELLS:
            message = f"{transient.sum():,} states by {closed.sum():,} closed classes is too large a table"
            raise ExpertShellError(message, "ask about one class with `markov hitting`")
        settled = np.flatnonzero(~transient)
        ends = sparse.csr_array(
            (np.ones(len(settled)), (settled, (np.cumsum(closed) - 1)[labels[settled]])),
            (self.size, int(closed.sum())),
        )
        rewards = np.column_stack([(self.matrix[transient] @ ends).toarray(), np.ones(transient.sum())])
        totals = self._expected_rewards(transient, rewards, progress)
        return Absorption(np.flatnonzero(transient), totals[:, :-1].clip(0, 1), totals[:, -1])

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.matrix.indptr, self.matrix.indices, self.matrix.data)

    def simulate(
        self, start: int, steps: int, random: np.random.Generator, progress: Progress = unobserved
    ) -> Integers:
        """The start, and the state after each step."""
        return self._walker.walk(start, steps, random, progress)


def count_transitions(steps: Integers, starts: Integers, size: int) -> Matrix:
    """How often each state follows each.

    Nothing is counted across a gap, which is negative, or between sequences.
    """
    counted = (steps[:-1] >= 0) & (steps[1:] >= 0)
    counted[starts[1:-1] - 1] = False
    pairs = (steps[:-1][counted], steps[1:][counted])
    return sparse.csr_array((np.ones(len(pairs[0])), pairs), (size, size))


def estimate(counts: Matrix, smoothing: float = 0) -> Chain:
    """The likeliest chain, after adding `smoothing` to every count. A state that was never left stays."""
    if smoothing:
        if counts.shape[0] ** 2 > MAX_MATRIX_CELLS:
            raise ExpertShellError(
                f"smoothing would fill a matrix of {counts.shape[0]:,} states", "leave it out"
            )
        counts = sparse.csr_array(counts.toarray() + smoothing)
    counts = sparse.csr_array(counts + sparse.diags_array((counts.sum(axis=1) == 0).astype(float)))
    counts.data /= np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    return Chain(counts)


def _as_sparse(transitions: Any) -> Matrix:
    if isinstance(transitions, np.ndarray) and transitions.all():
        # Looking for the cells that are filled would take longer than solving the chain.
        size = len(transitions)
        columns, starts = np.tile(np.arange(size, dtype=np.int32), size), np.arange(size + 1) * size
        return sparse.csr_array(
            (transitions.ravel().astype(float), columns, starts.astype(np.int32)), (size, size)
        )
    matrix = sparse.csr_array(transitions, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
