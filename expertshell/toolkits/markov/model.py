"""Markov chains on arrays. States are numbered from 0."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from expertshell.errors import ExpertShellError
from expertshell.files.numbers import SUM_TOLERANCE
from expertshell.kernels import Floats, Integers
from expertshell.toolkits import arrays
from expertshell.toolkits.graphs.graph import MAX_NODES
from expertshell.toolkits.markov import analysis as markov
from expertshell.toolkits.markov.sampling import MAX_DRAWN
from expertshell.toolkits.markov.sparse_systems import Matrix


class StateClass(NamedTuple):
    states: Integers
    closed: bool
    period: int | None  # None for a state that is never returned to


class MarkovChain:
    """From a square matrix, dense or scipy's sparse, whose row i says where state i goes."""

    def __init__(self, transitions: Any) -> None:
        self._chain = markov.Chain(arrays.square(transitions, "transitions", 1 + SUM_TOLERANCE))
        own = self._chain.matrix
        sums = np.asarray(own @ np.ones(self.size))
        arrays.check_sums(sums, "transitions")
        if np.abs(sums - 1).max() > 1e-14:
            own.data /= np.repeat(sums, np.diff(own.indptr))

    def __repr__(self) -> str:
        return f"<MarkovChain of size {self.size:,}>"

    @classmethod
    def fit(
        cls,
        states: ArrayLike,
        *,
        lengths: ArrayLike | None = None,
        size: int | None = None,
        smoothing: float = 0,
    ) -> "MarkovChain":
        """The likeliest chain, with `smoothing` added to every count. A state that was never left stays."""
        size = arrays.optional_count(size, "size", MAX_NODES)
        steps = arrays.indices(states, "states", size or MAX_NODES, gaps=True)
        starts = arrays.starts_of(lengths, len(steps))
        if steps.max() < 0:
            raise ExpertShellError("`states` holds nothing but gaps")
        counts = markov.count_transitions(steps, starts, size or int(steps.max()) + 1)
        return cls(markov.estimate(counts, arrays.number(smoothing, "smoothing", 0, 1e9)).matrix)

    @property
    def size(self) -> int:
        return self._chain.size

    @property
    def transitions(self) -> Matrix:
        """A sparse copy."""
        return self._chain.matrix.copy()

    def _state(self, state: object, name: str) -> int:
        return arrays.whole(state, name, 0, self.size - 1)

    @cached_property
    def _stationary(self) -> list[markov.Distribution]:
        return self._chain.stationary()

    def stationary(self, state: int | None = None) -> Floats:
        """The stationary distribution. Of several, `state` chooses the one on its own closed class."""
        labels, closed = self._chain.classes
        label = closed.argmax() if state is None else labels[self._state(state, "state")]
        if not closed[label] or (state is None and closed.sum() > 1):
            cause = (
                f"there are {closed.sum():,} closed classes"
                if state is None
                else f"state {state} is transient"
            )
            raise ExpertShellError(cause, "name a state of a closed class; `classes()` lists them")
        states, probabilities = self._stationary[closed[:label].sum()]
        found = np.zeros(self.size)
        found[states] = probabilities
        return found

    def classes(self) -> list[StateClass]:
        """The communicating classes, in the order of their first states."""
        classes, periods = self._chain.classes, self._chain.periods.tolist()
        return [
            StateClass(states, closed, period or None)
            for states, closed, period in zip(
                classes.members(), classes.closed.tolist(), periods, strict=True
            )
        ]

    def step(self, start: int | ArrayLike, steps: int = 1) -> Floats:
        """The distribution so many steps after a state, or after a distribution."""
        if np.isscalar(start):
            start = np.arange(self.size) == self._state(start, "start")
        now = arrays.distributions(start, "start", self.size)
        return self._chain.step(now, arrays.whole(steps, "steps", 0, 1e18))

    def hitting(self, targets: int | ArrayLike) -> markov.Hitting:
        """From each state: the `probability` of reaching a target, mean `steps` and `steps_if_reached`."""
        return self._chain.hitting(arrays.chosen(targets, "targets", self.size))

    def simulate(self, start: int, steps: int, *, seed: arrays.Seed = None) -> Integers:
        """The start, and the state after each step."""
        first, steps = self._state(start, "start"), arrays.whole(steps, "steps", 0, MAX_DRAWN)
        return self._chain.simulate(first, steps, arrays.generator(seed)).view(np.int32)
