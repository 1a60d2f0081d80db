"""Classifying sequences, by one model for each class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from expertshell.kernels import Floats, Integers, Progress, unobserved
from expertshell.toolkits.hmm import fitting, inference, multiplex
from expertshell.toolkits.hmm.emissions import Categorical, Channel, Gaussian, Smoothing
from expertshell.toolkits.hmm.parameters import Hmm, Observations

# Smoothing: half a count for everything, and four steps' worth of the variance of all the data.
ADDED = 0.5
STRENGTH = 4.0
FOLDS = 5
MAX_CLASSES = 2000
STATES = (1, 2, 4)

_CHOOSING_STEPS = 20_000
_ITERATIONS = 20
_TOLERANCE = 1e-3


class Design(NamedTuple):
    states: int
    full: bool = False
    given: int | None = None  # the row of symbols on which the numbers depend
    multiplex: bool = False
    searched: bool = True  # if not, ω stays in a layer half the time and else takes any


class Classifier(NamedTuple):
    priors: Floats
    layers: list[list[Hmm]]  # by class; a plain model is one layer
    switching: Floats

    def log_posteriors(self, seen: Observations, progress: Progress = unobserved) -> Floats:
        """By sequence and class. A sequence that no class can produce gets NaN."""
        scores = np.empty((len(seen.lengths), len(self.priors)))
        for number, layers in enumerate(self.layers):
            scores[:, number] = inference.score(multiplex.joined(layers, self.switching), seen).totals
            progress((number + 1) / len(self.layers))
        with np.errstate(divide="ignore", invalid="ignore"):
            scores += np.log(self.priors)
            scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return scores


class Training(NamedTuple):
    seen: Observations
    labels: Integers  # of each sequence
    classes: int
    alphabets: Sequence[int]
    priors: Floats | None = None  # unless given, the classes' shares of the sequences

    def chosen(self, mask: np.typing.NDArray[np.bool_]) -> "Training":
        return self._replace(seen=self.seen.chosen(mask), labels=self.labels[mask])


def _split(blank: Hmm, given: int | None) -> list[Hmm]:
    """A layer for each column. Each also emits the symbol on which its numbers depend."""
    common = [each for each in blank.channels if isinstance(each, Categorical) and each.row == given]
    layers: list[tuple[Channel, ...]] = [
        (each,) for each in blank.channels if isinstance(each, Categorical) and each.row != given
    ]
    layers += [
        (*common, Gaussian((row,), each.means[..., [row]], each.spread[..., [row]], given))
        for each in blank.channels
        if isinstance(each, Gaussian)
        for row in each.rows
    ]
    return [Hmm(blank.start, blank.transitions, (layer,)) for layer in layers]


def _fitted(blank: Hmm, seen: Observations, smoothing: Smoothing, random: np.random.Generator) -> Hmm:
    """From the better start: states in the order of time, or states by what they emit."""
    first = fitting.counted(blank, seen, fitting.by_position(blank.size, seen), smoothing)[0]
    if blank.size == 1:
        return first
    starts = [first, *fitting.guesses(blank, seen, smoothing, random, 1)]
    return fitting.best_of(starts, seen, smoothing, _ITERATIONS, _TOLERANCE * seen.steps.length).model


def train(data: Training, design: Design, seed: int = 0, progress: Progress = unobserved) -> Classifier:
    random, steps = np.random.default_rng(seed), data.seen.steps
    blank = fitting.blank(
        design.states, steps, data.alphabets, design.full and not design.multiplex, design.given
    )
    variances = fitting.moments(steps.numbers)[1]
    smoothing = Smoothing(fitting.FLOOR * variances, ADDED, np.diag(variances), STRENGTH)
    layers = []
    for label in range(data.classes):
        own = data.seen.chosen(data.labels == label)
        blanks = _split(blank, design.given) if design.multiplex else [blank]
        layers.append([_fitted(each, own, smoothing, random) for each in blanks])
        progress((label + 1) / data.classes / (1 + design.multiplex))
    priors = np.bincount(data.labels) / len(data.labels) if data.priors is None else data.priors
    if not design.searched:
        return Classifier(priors, layers, (np.eye(len(layers[0])) + 1 / len(layers[0])) / 2)
    switching = multiplex.search(
        layers, priors, data.seen, data.labels, random, lambda share: progress((1 + share) / 2)
    )
    return Classifier(priors, layers, switching)


def cross_validate(
    data: Training, design: Design, folds: int, seed: int = 0, progress: Progress = unobserved
) -> Floats:
    """Each sequence's log posteriors, from a classifier that has not seen it. A class needs two or more."""
    order = np.random.default_rng(seed).permutation(len(data.labels))
    fold_of = np.empty(len(order), np.intp)
    fold_of[order[np.argsort(data.labels[order], kind="stable")]] = np.arange(len(order)) % folds
    found = np.empty((len(order), data.classes))
    for fold in np.unique(fold_of):
        held = fold_of == fold
        found[held] = train(data.chosen(~held), design, seed).log_posteriors(data.seen.chosen(held))
        progress((fold + 1) / folds)
    return found


def choose(
    data: Training, designs: Sequence[Design], seed: int = 0, progress: Progress = unobserved
) -> Design:
    """The design of least squared error in cross-validation, which one wild sequence cannot sway."""
    if len(designs) == 1:
        return designs[0]
    draws = np.random.default_rng(seed).random(len(data.labels))
    shares = np.maximum(_CHOOSING_STEPS / data.seen.steps.length, 4 * FOLDS / np.bincount(data.labels))
    data, errors = data.chosen(draws < shares[data.labels]), []
    for design in designs:
        # Other folds than those of the final report, which would otherwise flatter the winner.
        found = np.exp(cross_validate(data, design._replace(searched=False), FOLDS, seed + 1))
        errors.append(((found - np.eye(data.classes)[data.labels]) ** 2).sum())
        progress(len(errors) / len(designs))
    return designs[int(np.argmin(np.round(errors, 6)))]
