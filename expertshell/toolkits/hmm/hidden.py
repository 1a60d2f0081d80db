"""What all hidden Markov models do. Several sequences lie end to end, and `lengths` tells them apart."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from expertshell.errors import ExpertShellError
from expertshell.kernels import Floats, Integers
from expertshell.toolkits import arrays
from expertshell.toolkits.hmm import fitting, inference
from expertshell.toolkits.hmm.emissions import LARGEST, Channel, Smoothing, Steps
from expertshell.toolkits.hmm.parameters import MAX_STATES, EncodedSequences, Hmm, ImpossibleError
from expertshell.toolkits.markov.sampling import MAX_DRAWN, advance

MAX_SYMBOLS = 1_000_000
MAX_EMISSIONS = 25_000_000

Model = TypeVar("Model")


class Decoded(NamedTuple):
    states: Integers
    score: float  # the log probability of the observations and these states together


class Sample(NamedTuple):
    states: Integers
    observations: NDArray[Any]


class HmmFit(NamedTuple, Generic[Model]):
    model: Model
    history: list[float]  # the log likelihood at first, and after each iteration
    converged: bool


def _columns(found: NDArray[Any]) -> NDArray[Any]:
    return found[None] if found.ndim == 1 else np.ascontiguousarray(found.T)


def encode_arrays(
    symbols: Any, numbers: Any, lengths: Any, alphabet: int = MAX_SYMBOLS, name: str = ""
) -> EncodedSequences:
    """Each of `symbols` and `numbers` is None, or has a cell or a row for each step."""
    if symbols is not None:
        symbols = _columns(arrays.indices(symbols, name or "symbols", alphabet, 1, 2, gaps=True))
    if numbers is not None:
        numbers = _columns(
            arrays.floats(numbers, name or "numbers", 1, 2, low=-LARGEST, high=LARGEST, gaps=True)
        )
    counts = {each.shape[1] for each in (symbols, numbers) if each is not None and len(each)}
    if len(counts) != 1:
        raise ExpertShellError(
            "`symbols` and `numbers` differ in length" if counts else "nothing is observed"
        )
    nothing = np.empty((0, *counts))
    steps = Steps(
        (nothing if symbols is None else symbols).astype(np.int32, copy=False),
        nothing if numbers is None else numbers,
    )
    return EncodedSequences(steps, arrays.starts_of(lengths, steps.length))


def checked_state_count(states: object, seen: EncodedSequences, symbols: int) -> int:
    size = arrays.whole(states, "states", 1, min(MAX_STATES, seen.steps.length))
    if size * symbols > MAX_EMISSIONS:
        message = f"{size:,} states × {symbols:,} symbols is past the limit of {MAX_EMISSIONS:,}"
        raise ExpertShellError(message, "number the symbols from 0, leaving none out")
    return size


@contextmanager
def _by_index(seen: EncodedSequences) -> Iterator[None]:
    """Report an impossible observation by its index in the caller's array."""
    try:
        yield
    except ImpossibleError as error:
        place = seen.starts[error.sequence] + error.step
        raise ExpertShellError(f"`observations[{place}]` is impossible under this model") from None


class HiddenModel(ABC):
    """What both kinds of model do. A model never changes, and its arrays are copies."""

    _hmm: Hmm

    def _build(self, start: Floats, transitions: ArrayLike, channel: Channel) -> None:
        size = arrays.whole(len(start), "len(start)", 1, MAX_STATES)
        self._hmm = Hmm(start, arrays.distributions(transitions, "transitions", size, size), ((channel,),))

    @property
    def _channel(self) -> Any:
        return self._hmm.channels[0]

    @abstractmethod
    def _encode(self, observations: ArrayLike, lengths: ArrayLike | None) -> EncodedSequences: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of size {self._hmm.size:,}>"

    @property
    def start(self) -> Floats:
        return self._hmm.start.copy()

    @property
    def transitions(self) -> Floats:
        return self._hmm.transitions.copy()

    @overload
    def score(self, observations: ArrayLike, lengths: None = None) -> float: ...
    @overload
    def score(self, observations: ArrayLike, lengths: ArrayLike) -> Floats: ...
    def score(self, observations: ArrayLike, lengths: ArrayLike | None = None) -> float | Floats:
        """The log likelihood, −inf if it is impossible; with `lengths`, that of each sequence."""
        totals = inference.score(self._hmm, self._encode(observations, lengths)).totals
        return float(totals[0]) if lengths is None else totals

    def filter(self, observations: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """A row for each step: the belief, given the steps up to it."""
        seen = self._encode(observations, lengths)
        with _by_index(seen):
            return inference.filtered(self._hmm, seen)[1]

    def smooth(self, observations: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """A row for each step: the belief, given its whole sequence."""
        seen = self._encode(observations, lengths)
        with _by_index(seen):
            return inference.smoothed(self._hmm, seen)[1]

    def decode(self, observations: ArrayLike, lengths: ArrayLike | None = None) -> Decoded:
        """The likeliest path."""
        seen = self._encode(observations, lengths)
        with _by_index(seen):
            totals, path = inference.decode(self._hmm, seen)
        return Decoded(path, float(totals.sum()))

    def predict(self, observations: ArrayLike, lengths: ArrayLike | None = None, *, ahead: int = 1) -> Floats:
        """The belief some steps after the last; with `lengths`, a row for each sequence."""
        ahead, beliefs = arrays.whole(ahead, "ahead", 0, 1e18), self.filter(observations, lengths)
        last = beliefs[arrays.starts_of(lengths, len(beliefs))[1:] - 1]
        return advance(last[0] if lengths is None else last, self._hmm.transitions, ahead)

    def sample(self, steps: int, *, count: int = 1, seed: arrays.Seed = None) -> Sample:
        """`count` sequences of so many steps, end to end."""
        steps = arrays.whole(steps, "steps", 1, MAX_DRAWN)
        count = arrays.whole(count, "count", 1, MAX_DRAWN // steps)
        path, seen = self._hmm.sample(steps, count, arrays.generator(seed))
        rows: NDArray[Any] = seen.steps.numbers if len(seen.steps.numbers) else seen.steps.symbols
        return Sample(path.view(np.int32), rows[0] if len(rows) == 1 else rows.T)

    def refit(
        self,
        observations: ArrayLike,
        lengths: ArrayLike | None = None,
        *,
        iterations: int = fitting.ITERATIONS,
        tolerance: float | None = None,
        smoothing: float = 0,
    ) -> HmmFit[Self]:
        """A new model, by Baum and Welch's method from this one."""
        seen = self._encode(observations, lengths)
        return self._by_baum_welch(
            [self._hmm], seen, fitting.smoothing_for(self._hmm, seen, smoothing), iterations, tolerance
        )

    @classmethod
    def _by_baum_welch(
        cls,
        starts: list[Hmm],
        seen: EncodedSequences,
        smoothing: Smoothing,
        iterations: int,
        tolerance: float | None,
    ) -> HmmFit[Self]:
        iterations, tolerance = fitting.checked_limits(iterations, tolerance)
        with _by_index(seen):
            return cls._wrapped(fitting.best_of(starts, seen, smoothing, iterations, tolerance))

    @classmethod
    def _wrapped(cls, best: fitting.Estimate) -> HmmFit[Self]:
        model = cls.__new__(cls)
        model._hmm = best.model
        return HmmFit(model, best.history, best.converged)

    @classmethod
    def _fit(
        cls,
        seen: EncodedSequences,
        states: Any,
        alphabets: list[int],
        full: bool,
        restarts: int,
        smoothing: float,
        seed: arrays.Seed,
        iterations: int,
        tolerance: float | None,
    ) -> HmmFit[Self]:
        path = None if np.isscalar(states) else arrays.indices(states, "states", MAX_STATES, gaps=True)
        size = checked_state_count(
            states if path is None else int(path.max(initial=0)) + 1, seen, sum(alphabets)
        )
        blank = fitting.uniform_model(size, seen.steps, alphabets, full)
        smoothed = fitting.smoothing_for(blank, seen, smoothing)
        if path is None:
            random, count = arrays.generator(seed), arrays.whole(restarts, "restarts", 1, 1e6)
            starts = list(fitting.random_starts(blank, seen, smoothed, random, count))
            return cls._by_baum_welch(starts, seen, smoothed, iterations, tolerance)
        arrays.check_shape(path, "states", (seen.steps.length,))
        return cls._wrapped(fitting.by_counting(blank, seen, path.astype(np.intp), smoothed))
