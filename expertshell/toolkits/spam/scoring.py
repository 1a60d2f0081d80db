"""From the counts of a message's tokens to its score: 0 for ham and 1 for spam."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np


class SpamVerdict(StrEnum):
    HAM = "ham"
    UNSURE = "unsure"
    SPAM = "spam"


class SpamMethod(StrEnum):
    FISHER = "fisher"
    GRAHAM = "graham"


class Counts(NamedTuple):
    ham: int = 0
    spam: int = 0


class Clue(NamedTuple):
    token: str
    probability: float
    ham: int
    spam: int


# Chosen by cross-validation within the training half of the SpamAssassin corpus.
STRENGTH = 0.05  # the prior of 0.5 weighs as much as this many messages
HAM_CLUE, SPAM_CLUE = 0.1, 0.9  # a token between these is no clue
COMMON = 5  # a token in this many messages is common
HAM_BELOW, SPAM_ABOVE = 0.1, 0.99


def _logistic(log_odds: float) -> float:
    return math.exp(-np.logaddexp(0, -log_odds))


def _strongest(clues: Iterable[Clue], count: int | None = None) -> list[Clue]:
    return sorted(clues, key=lambda clue: -abs(clue.probability - 0.5))[:count]


def graham_probability(token: Counts, messages: Counts) -> float:
    """`token` counts occurrences. Those in ham count twice, to keep false alarms rare."""
    if 2 * token.ham + token.spam < 5:
        return 0.4
    good, bad = min(1, 2 * token.ham / messages.ham), min(1, token.spam / messages.spam)
    return max(0.01, min(0.99, bad / (good + bad)))


def product(probabilities: Sequence[float]) -> float:
    """Πp / (Πp + Π(1 − p)), in logarithms so that nothing underflows."""
    return _logistic(math.fsum(math.log(p / (1 - p)) for p in probabilities))


def robinson_probability(token: Counts, messages: Counts) -> float:
    """`token` counts messages. The rarer it is, the nearer it stays to 0.5."""
    if not (seen := token.ham + token.spam):
        return 0.5
    good, bad = token.ham / messages.ham, token.spam / messages.spam
    return (STRENGTH * 0.5 + seen * bad / (good + bad)) / (STRENGTH + seen)


def _fisher_clues(clues: Iterable[Clue]) -> list[Clue]:
    # Common tokens with the very same counts mostly come together, as a list's footer does: one clue.
    distinct = {
        (clue.ham, clue.spam) if clue.ham + clue.spam >= COMMON else clue.token: clue
        for clue in clues
        if not HAM_CLUE < clue.probability < SPAM_CLUE
    }
    return _strongest(distinct.values())


def diminishing(clues: Iterable[Clue]) -> list[float]:
    """Of the clues from one field, or from the text, that lean the same way, the nth weighs 1/n.

    They mostly repeat each other, and a long text would otherwise outvote the whole header.
    """
    seen, weights = Counter[tuple[str, bool]](), []
    for token, probability, _, _ in clues:
        source = token[: token.find(":") + 1], probability > 0.5
        seen[source] += 1
        weights.append(1 / seen[source])
    return weights


def fisher(probabilities: Sequence[float], weights: Sequence[float]) -> float:
    """Q / (Q + P), where Q and P are Fisher's combined p-values of every p and of every 1 − p.

    The weights add up to Robinson's effective size: the number of independent clues that these are worth.
    """
    if not probabilities:
        return 0.5
    each, total = np.array(probabilities), math.fsum(weights)
    size = round(total)
    halves = -np.log([each, 1 - each]) @ weights * (size / total)
    # With 2n degrees of freedom, the tail of χ² is the first n terms of a Poisson sum.
    terms = np.log(halves[:, None] / np.arange(1, size)).cumsum(axis=1)
    log_q, log_p = np.logaddexp.reduce(terms, axis=1, initial=0) - halves
    return _logistic(log_q - log_p)


def _fisher_verdict(score: float) -> SpamVerdict:
    if score > SPAM_ABOVE:
        return SpamVerdict.SPAM
    return SpamVerdict.HAM if score < HAM_BELOW else SpamVerdict.UNSURE


class Scorer(NamedTuple):
    """The steps of one method, from a token's counts to a message's verdict."""

    probability: Callable[[Counts, Counts], float]
    deciding: Callable[[Iterable[Clue]], list[Clue]]
    combine: Callable[[Sequence[Clue]], float]
    verdict: Callable[[float], SpamVerdict]


SCORERS = {
    SpamMethod.FISHER: Scorer(
        robinson_probability,
        _fisher_clues,
        lambda clues: fisher([clue.probability for clue in clues], diminishing(clues)),
        _fisher_verdict,
    ),
    SpamMethod.GRAHAM: Scorer(
        graham_probability,
        lambda clues: _strongest(clues, 15),
        lambda clues: product([clue.probability for clue in clues]),
        lambda score: SpamVerdict.SPAM if score > 0.9 else SpamVerdict.HAM,
    ),
}
