"""Stepping distributions forward, and drawing from them at random."""

import numpy as np

from expertshell.kernels import Floats, Integers, Kernel, Progress, unobserved

MAX_DRAWN = 100_000_000  # steps of a simulation or a sample

_STRETCH = 1 << 20
_MAX_BATCH = 63
_MANY_WALKS = 20_000


def advance(start: Floats, transitions: Floats, steps: int, progress: Progress = unobserved) -> Floats:
    """start × transitions ^ steps, by squaring.

    Rows are normalised each time, so that rounding cannot grow.
    """
    for bit in range(steps.bit_length()):
        if steps >> bit & 1:
            start = start @ transitions
        if steps >> bit > 1:
            transitions = transitions @ transitions
            transitions /= transitions.sum(axis=1, keepdims=True)
            # Subnormal numbers would slow every later product a hundredfold.
            transitions[transitions < 1e-150] = 0
        progress((bit + 1) / steps.bit_length())
    return start


@Kernel
def _walk(
    starts: Integers,
    outcomes: Integers,
    cumulative: Floats,
    drawn: Integers,
    random: np.random.Generator,
    path: Integers,
) -> None:
    """Fill `path` with a random walk from `path[0]`.

    Drawing one successor at a time would wait on memory at every step. So each state's successors are drawn
    in batches, into its row of `drawn`, whose first cell counts those that are still unused.
    """
    batch = drawn.shape[1] - 1
    points, places = np.empty(batch), np.empty(batch, np.int64)
    state = path[0]
    for step in range(1, len(path)):
        left = int(drawn[state, 0])
        if not left:
            left, span = batch, starts[state + 1] - starts[state]
            for draw in range(batch):
                points[draw], places[draw] = (
                    random.random() * cumulative[starts[state + 1] - 1],
                    starts[state],
                )
            while span > 1:
                half = span // 2
                for draw in range(batch):
                    places[draw] += half * (cumulative[np.uint64(places[draw] + half - 1)] <= points[draw])
                span -= half
            for draw in range(batch):
                drawn[state, draw + 1] = outcomes[places[draw]]
        drawn[state, 0] = left - 1
        state = path[step] = drawn[state, left]


@Kernel
def _cumulate(starts: Integers, chances: Floats) -> Floats:
    cumulative = np.empty_like(chances)
    for row in range(len(starts) - 1):
        total = 0.0
        for place in range(starts[row], starts[row + 1]):
            total += chances[place]
            cumulative[place] = total
    return cumulative


class Walker:
    """Walks on a sparse matrix of transition probabilities."""

    def __init__(self, starts: Integers, outcomes: Integers, chances: Floats) -> None:
        self._starts, self._outcomes = starts.astype(np.int64), outcomes.astype(np.uint32)
        self._cumulative = _cumulate.sized(len(chances))(self._starts, chances)

    def walks(
        self, firsts: Integers, steps: int, random: np.random.Generator, progress: Progress
    ) -> Integers:
        """One from each of `firsts`, end to end. Many short ones take each step together."""
        if len(firsts) < _MANY_WALKS:
            return np.concatenate([self.walk(first, steps, random, progress) for first in firsts])
        # Raised by the numbers of their rows, all rows can be searched as one.
        raised = self._cumulative + np.repeat(np.arange(len(self._starts) - 1), np.diff(self._starts))
        paths = np.empty((steps + 1, len(firsts)), np.uint32)
        paths[0] = firsts
        for step, states in enumerate(paths[:-1]):
            places = np.searchsorted(raised, states + random.random(len(states)), "right")
            paths[step + 1] = self._outcomes[places.clip(self._starts[states], self._starts[states + 1] - 1)]
            progress(step / steps)
        return paths.T.ravel()

    def walk(
        self, start: int, steps: int, random: np.random.Generator, progress: Progress = unobserved
    ) -> Integers:
        """The start, and the state after each step."""
        path = np.empty(steps + 1, np.uint32)
        path[0] = start
        size = len(self._starts) - 1
        drawn = np.zeros(
            (size, min(_MAX_BATCH + 1, 2 ** max(1, (steps // size).bit_length() - 1))), np.uint32
        )
        walk = _walk.sized(20 * steps)
        for first in range(0, steps, _STRETCH):
            walk(
                self._starts,
                self._outcomes,
                self._cumulative,
                drawn,
                random,
                path[first : first + _STRETCH + 1],
            )
            progress(first / steps)
        return path
