"""Hidden Markov models on arrays, of symbols and of numbers."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from expertshell.errors import ExpertShellError
from expertshell.kernels import Floats
from expertshell.toolkits import arrays
from expertshell.toolkits.hmm import fitting
from expertshell.toolkits.hmm.emissions import LARGEST, Categorical, Gaussian, is_covariance
from expertshell.toolkits.hmm.hidden import MAX_SYMBOLS, HiddenModel, HmmFit, encode_arrays
from expertshell.toolkits.hmm.parameters import EncodedSequences


def _one_column(observations: Any, lengths: Any, alphabet: int) -> EncodedSequences:
    seen = encode_arrays(observations, None, lengths, alphabet, "observations")
    if len(seen.steps.symbols) > 1:
        raise ExpertShellError("a step is one symbol", "lay several sequences end to end, and give `lengths`")
    return seen


class DiscreteHmm(HiddenModel):
    """`emissions` has a row for each state and a column for each symbol. An observation of −1 is a gap."""

    def __init__(self, start: ArrayLike, transitions: ArrayLike, emissions: ArrayLike) -> None:
        first = arrays.distributions(start, "start", None)
        self._build(
            first, transitions, Categorical(0, arrays.distributions(emissions, "emissions", len(first), None))
        )

    @property
    def emissions(self) -> Floats:
        return np.array(self._channel.probabilities)

    def _encode(self, observations: ArrayLike, lengths: ArrayLike | None) -> EncodedSequences:
        return _one_column(observations, lengths, self._channel.probabilities.shape[1])

    @classmethod
    def fit(
        cls,
        observations: ArrayLike,
        lengths: ArrayLike | None = None,
        *,
        states: int | ArrayLike,
        symbols: int | None = None,
        restarts: int = fitting.RESTARTS,
        iterations: int = fitting.ITERATIONS,
        tolerance: float | None = None,
        smoothing: float = 0,
        seed: arrays.Seed = 0,
    ) -> HmmFit[Self]:
        """`states` is how many to find; or it is each step's state, and the model is counted."""
        symbols = None if symbols is None else arrays.whole(symbols, "symbols", 1, MAX_SYMBOLS)
        seen = _one_column(observations, lengths, symbols or MAX_SYMBOLS)
        alphabets = [symbols or int(seen.steps.symbols.max(initial=0)) + 1]
        return cls._fit(seen, states, alphabets, False, restarts, smoothing, seed, iterations, tolerance)


class GaussianHmm(HiddenModel):
    """`means` has a number or a row for each state, and `variances` the same or a covariance matrix for each.

    An observation of NaN is a gap.
    """

    def __init__(
        self, start: ArrayLike, transitions: ArrayLike, means: ArrayLike, variances: ArrayLike
    ) -> None:
        first = arrays.distributions(start, "start", None)
        centres = arrays.floats(means, "means", 1, 2, low=-LARGEST, high=LARGEST)
        size, width = len(first), centres.shape[1] if centres.ndim == 2 else 1
        arrays.check_shape(centres, "means", (size, width or 1)[: centres.ndim])
        is_full = arrays.array(variances, "variances", 1, 2, 3).ndim == 3
        spread = arrays.floats(variances, "variances", 1, 2, 3, low=-1e300 if is_full else 1e-300, high=1e300)
        arrays.check_shape(spread, "variances", (size, width, width) if is_full else centres.shape)
        for state, matrix in enumerate(spread if is_full else ()):
            if not is_covariance(matrix):
                raise ExpertShellError(f"`variances[{state}]` is not symmetric and positive definite")
        spread = spread[None] if is_full else spread.reshape(1, size, width)
        channel = Gaussian(tuple(range(width)), centres.reshape(1, size, width).copy(), spread.copy())
        self._build(first, transitions, channel)

    @property
    def means(self) -> Floats:
        """A row for each state."""
        return np.array(self._channel.means[0])

    @property
    def variances(self) -> Floats:
        """A row for each state, or a covariance matrix."""
        return np.array(self._channel.spread[0])

    def _encode(self, observations: ArrayLike, lengths: ArrayLike | None) -> EncodedSequences:
        seen, width = encode_arrays(None, observations, lengths, name="observations"), len(self._channel.rows)
        if len(seen.steps.numbers) != width:
            message = f"a step of `observations` has {len(seen.steps.numbers):,} numbers, not {width:,}"
            raise ExpertShellError(message, "lay several sequences end to end, and give `lengths`")
        return seen

    @classmethod
    def fit(
        cls,
        observations: ArrayLike,
        lengths: ArrayLike | None = None,
        *,
        states: int | ArrayLike,
        full: bool = False,
        restarts: int = fitting.RESTARTS,
        iterations: int = fitting.ITERATIONS,
        tolerance: float | None = None,
        smoothing: float = 0,
        seed: arrays.Seed = 0,
    ) -> HmmFit[Self]:
        """As for `DiscreteHmm`. `full` gives each state a covariance matrix."""
        seen = encode_arrays(None, observations, lengths, name="observations")
        return cls._fit(seen, states, [], full, restarts, smoothing, seed, iterations, tolerance)
