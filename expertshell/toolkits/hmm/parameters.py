"""A hidden Markov model, and the sequences that it is asked about."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.kernels import GAP, Floats, Integers, Progress, groups, unobserved
from expertshell.toolkits.hmm.emissions import Categorical, Channel, Gaussian, Steps
from expertshell.toolkits.markov.sampling import Walker

MAX_STATES = 5000


class EncodedSequences(NamedTuple):
    """Sequences end to end, none of them empty."""

    steps: Steps
    starts: Integers  # of each sequence, and then the end

    @property
    def lengths(self) -> Integers:
        return np.diff(self.starts)

    def between(self, first: int, last: int) -> "EncodedSequences":
        starts = self.starts[first : last + 1]
        return EncodedSequences(self.steps.at(slice(starts[0], starts[-1])), starts - starts[0])

    def chosen(self, mask: np.typing.NDArray[np.bool_]) -> "EncodedSequences":
        places = np.flatnonzero(np.repeat(mask, self.lengths))
        return EncodedSequences(self.steps.at(places), np.append(0, np.cumsum(self.lengths[mask])))


class ImpossibleError(ExpertShellError):
    """An observation that the model cannot emit. `sequence` and `step` count from 0."""

    def __init__(self, sequence: int, step: int) -> None:
        super().__init__(f"sequence {sequence + 1:,} is impossible at step {step + 1:,}")
        self.sequence, self.step = sequence, step


class Likelihoods(NamedTuple):
    """Step t has the log likelihoods `logs[:, rows[t]]`, and `likelihoods` is exp(logs − peaks)."""

    logs: Floats
    likelihoods: Floats
    peaks: Floats
    rows: Integers


def likelihoods_of(logs: Floats, scaled: bool = True) -> Likelihoods:
    rows = np.arange(logs.shape[1], dtype=np.int32)
    if not scaled:
        return Likelihoods(logs, logs, logs[0], rows)
    peaks = logs.max(axis=0, initial=-1e300)
    likelihoods = logs - peaks
    return Likelihoods(logs, np.exp(likelihoods, out=likelihoods), peaks, rows)


@dataclass(frozen=True, eq=False)
class Hmm:
    """`start` is the distribution at the first observation. Given the state, channels are independent.

    A plain model has one layer of channels. In a multiplex, the states are divided among the layers.
    """

    start: Floats
    transitions: Floats
    layers: tuple[tuple[Channel, ...], ...]

    @property
    def size(self) -> int:
        return len(self.start)

    @cached_property
    def channels(self) -> list[Channel]:
        return [channel for layer in self.layers for channel in layer]

    @cached_property
    def log_from(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.transitions)

    @cached_property
    def log_into(self) -> Floats:
        return np.ascontiguousarray(self.log_from.T)

    @cached_property
    def _by_symbol(self) -> Likelihoods | None:
        only = self.channels[0]
        return (
            likelihoods_of(only.table())
            if len(self.channels) == 1 and isinstance(only, Categorical)
            else None
        )

    def logs(self, steps: Steps) -> Floats:
        logs = np.zeros((len(self.layers), self.size // len(self.layers), steps.length))
        with np.errstate(over="ignore", invalid="ignore"):
            for layer, own in zip(self.layers, logs, strict=True):
                for channel in layer:
                    channel.add_logs(steps, own)
        # A number so far out that its square overflows is impossible.
        return np.fmax(logs, -np.inf, out=logs).reshape(self.size, -1)

    def evidence(self, steps: Steps, scaled: bool = True) -> Likelihoods:
        if self._by_symbol is None:
            return likelihoods_of(self.logs(steps), scaled)
        only = self.channels[0]
        assert isinstance(only, Categorical)
        return self._by_symbol._replace(rows=np.array(steps.symbols[only.row], np.int32))

    def sample(
        self, length: int, count: int, random: np.random.Generator, progress: Progress = unobserved
    ) -> tuple[Integers, EncodedSequences]:
        """The hidden states and what they emit. Only the present layer of a multiplex emits."""
        sources, targets = np.nonzero(self.transitions)
        walker = Walker(
            np.searchsorted(sources, np.arange(self.size + 1)), targets, self.transitions[sources, targets]
        )
        firsts = random.choice(self.size, count, p=self.start)
        path = walker.walks(firsts, length - 1, random, progress)
        symbols = max((each.row + 1 for each in self.channels if isinstance(each, Categorical)), default=0)
        numbers = max((max(each.rows) + 1 for each in self.channels if isinstance(each, Gaussian)), default=0)
        steps = Steps(np.full((symbols, len(path)), GAP, np.int32), np.full((numbers, len(path)), np.nan))
        for state, places in enumerate(groups(path)):
            layer, own = divmod(state, self.size // len(self.layers))
            # Symbols come first, since numbers may depend on them.
            for channel in sorted(self.layers[layer], key=lambda each: isinstance(each, Gaussian)):
                channel.draw(own, places, steps, random)
        return path, EncodedSequences(steps, np.arange(count + 1) * length)
