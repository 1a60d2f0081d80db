"""The model behind a `from model` question: it turns an answer into a probability for each state."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from expertshell.errors import ExpertShellError, counted
from expertshell.files.documents import parse_document
from expertshell.files.numbers import exact
from expertshell.files.text import read_source
from expertshell.kernels import GAP, Floats
from expertshell.toolkits.hmm.files import NamedHmm, is_hidden, read_hmm
from expertshell.toolkits.hmm.inference import filtered
from expertshell.toolkits.hmm.layouts import Layout
from expertshell.toolkits.hmm.observations import observed
from expertshell.toolkits.hmm.parameters import ImpossibleError
from expertshell.toolkits.markov import files as chains
from expertshell.toolkits.markov.sampling import advance
from expertshell.toolkits.steps import typed
from expertshell.values.words import key_of

# Each state is a value of the question, and the long run takes dense matrix products.
MAX_STATES = 500

_LONG_RUN = 2**60
_SAMPLES, _SAMPLE_LENGTH = 100, 3


class Track(NamedTuple):
    """The observations as the model spells them, and the belief after each."""

    steps: list[str]
    beliefs: Floats


@dataclass(frozen=True, eq=False)
class Tracker:
    name: str
    states: tuple[str, ...]
    ahead: int
    leap: Floats  # the transitions over that many steps
    prior: Floats
    is_long_run: bool  # else the prior is equal shares
    hidden: NamedHmm | None  # None for a chain

    @property
    def title(self) -> str:
        return f"model {self.name}"

    @property
    def time(self) -> str:
        return f"{counted(self.ahead, 'step')} ahead" if self.ahead else "now"

    @property
    def layout(self) -> Layout:
        return self.hidden.layout if self.hidden else Layout({})

    @property
    def symbols(self) -> list[str]:
        """Those of a model that observes one symbol at each step, and nothing else."""
        columns = list(self.layout.columns.values())
        return (columns[0] or []) if len(columns) == 1 else []

    def joined(self, steps: list[str]) -> str:
        return ("; " if re.search(r"[\s,]", "".join(self.symbols)) else " ").join(steps)

    def follow(self, text: str) -> Track:
        """Filter typed observations. Nothing but gaps gives no steps."""
        assert self.hidden
        record = observed(typed([text], self.layout), self.layout)
        steps = record.seen.steps
        if (steps.symbols == GAP).all() and np.isnan(steps.numbers).all():
            return Track([], np.empty((0, len(self.states))))
        try:
            return Track(self.layout.texts(steps, exact), filtered(self.hidden.hmm, record.seen)[1])
        except ImpossibleError as error:
            raise record.explained(error) from None

    def typical(self) -> Iterator[str]:
        """Each symbol alone, and for each state the short sampled run that speaks most for it."""
        assert self.hidden
        yield from self.symbols
        _, seen = self.hidden.hmm.sample(_SAMPLE_LENGTH, _SAMPLES, np.random.default_rng(0))
        last = filtered(self.hidden.hmm, seen)[1][seen.starts[1:] - 1]
        for run in last.argmax(axis=0).tolist():
            steps = seen.between(run, run + 1).steps
            yield self.joined(self.layout.texts(steps, lambda number: exact(float(f"{number:.4g}"))))

    def nearby(self, text: str) -> list[str]:
        """The same observations with another last symbol, and with one more."""
        steps = self.follow(text).steps
        return [self.joined([*kept, symbol]) for kept in (steps[:-1], steps) for symbol in self.symbols]


def read_tracker(path: Path, ahead: int) -> Tracker:
    if not chains.is_yaml(path):
        raise ExpertShellError(
            f"{path.name} is not a model in YAML", "name a `.hmm.yaml` or `.chain.yaml` file"
        )
    if hidden := read_hmm(path) if is_hidden(path) else None:
        states = _checked(hidden.names.of())
        start, transitions = hidden.hmm.start, hidden.hmm.transitions
    else:
        document = parse_document(read_source(path))
        fields = document.fields(chains.MODEL_KEYS)
        numbers = chains.states_of(document, fields)
        states, size = _checked(list(numbers)), len(numbers)
        transitions = chains.stochastic(fields["transitions"], numbers, numbers).dense(size, size)
        start = chains.distribution(fields["start"], numbers) if "start" in fields else np.ones(size)
    stay = np.eye(len(states))
    # Pausing every other step keeps the long-run shares, and makes a periodic chain settle on them.
    shares = advance(start, (transitions + stay) / 2, _LONG_RUN)
    # Against a prior of 0 or 1, a state that is ruled out or certain would read as unknown.
    is_long_run = bool(shares.all())
    prior = np.minimum(shares / shares.sum(), 1 - 1e-15) if is_long_run else stay.mean(axis=0)
    leap = advance(stay, transitions, ahead)
    prior.flags.writeable = leap.flags.writeable = False
    return Tracker(path.name.partition(".")[0], states, ahead, leap, prior, is_long_run, hidden)


def _checked(states: list[str]) -> tuple[str, ...]:
    if not 2 <= len(states) <= MAX_STATES:
        raise ExpertShellError(
            f"this model has {counted(len(states), 'state')}", f"rules can read one of 2 to {MAX_STATES}"
        )
    if len(set(map(key_of, states)) - {""}) < len(states):
        raise ExpertShellError("rules cannot tell this model's states apart", "names in rules ignore case")
    return tuple(states)
