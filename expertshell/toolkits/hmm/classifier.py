"""Classifying sequences, by one model for each class."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from expertshell.kernels import Floats, Integers, Progress, unobserved
from expertshell.toolkits.hmm import fitting, inference, multiplex
from expertshell.toolkits.hmm.emissions import Categorical, Channel, Gaussian, Smoothing
from expertshell.toolkits.hmm.parameters import EncodedSequences, Hmm

# Smoothing: half a count for everything, and four steps' worth of the variance of all the data.
ADDED = 0.5
PRIOR_STEPS = 4.0
FOLDS = 5
MAX_CLASSES = 2000
STATES = (1, 2, 4)

# Numbers are tried as depending on the first few columns of symbols that have few values.
_GIVEN_TRIED = 3
_GIVEN_VALUES = 20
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

    def log_posteriors(self, seen: EncodedSequences, progress: Progress = unobserved) -> Floats:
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
    seen: EncodedSequences
    labels: Integers  # of each sequence
    classes: int
    alphabets: Sequence[int]
    priors: Floats | None = None  # unless given, the classes' shares of the sequences

    def chosen(self, mask: np.typing.NDArray[np.bool_]) -> "Training":
        return self._replace(seen=self.seen.chosen(mask), labels=self.labels[mask])

    def single_classes(self) -> list[int]:
        """The classes that have only one sequence, which rules out cross-validation."""
        return list(np.flatnonzero(np.bincount(self.labels) < 2).tolist())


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


def _fitted(blank: Hmm, seen: EncodedSequences, smoothing: Smoothing, random: np.random.Generator) -> Hmm:
    """Baum-Welch from two starts, keeping the better: states in the order of time, or by what they emit."""
    first = fitting.count_model(blank, seen, fitting.equal_segments(blank.size, seen), smoothing)[0]
    if blank.size == 1:
        return first
    starts = [first, *fitting.random_starts(blank, seen, smoothing, random, 1)]
    return fitting.best_of(starts, seen, smoothing, _ITERATIONS, _TOLERANCE * seen.steps.length).model


def train(data: Training, design: Design, seed: int = 0, progress: Progress = unobserved) -> Classifier:
    random, steps = np.random.default_rng(seed), data.seen.steps
    blank = fitting.uniform_model(
        design.states, steps, data.alphabets, design.full and not design.multiplex, design.given
    )
    variances = fitting.moments(steps.numbers)[1]
    smoothing = Smoothing(fitting.FLOOR * variances, ADDED, np.diag(variances), PRIOR_STEPS)
    layers = []
    for label in range(data.classes):
        own = data.seen.chosen(data.labels == label)
        blanks = _split(blank, design.given) if design.multiplex else [blank]
        layers.append([_fitted(each, own, smoothing, random) for each in blanks])
        share = (label + 1) / data.classes
        progress(share / 2 if design.multiplex else share)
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


def candidates(
    data: Training,
    states: int | None,
    full: bool | None,
    multiplex: bool,
    given: int | None = None,
    independent: bool = False,
) -> list[Design]:
    """The designs to choose among: every combination of what the caller has left as None."""
    width = len(data.seen.steps.numbers)
    covariances = [bool(full) and not multiplex]
    if full is None and width > 1 and not multiplex:
        covariances = [False, True]
    conditions = [given]
    if given is None and width and not independent:
        conditions += [row for row, size in enumerate(data.alphabets) if size <= _GIVEN_VALUES][:_GIVEN_TRIED]
    combinations = product([states] if states else STATES, covariances, conditions)
    return [Design(size, is_full, row, multiplex) for size, is_full, row in combinations]


def choose(
    data: Training, designs: Sequence[Design], seed: int = 0, progress: Progress = unobserved
) -> Design:
    """The design with the best cross-validated Brier score, which one outlier cannot dominate."""
    if len(designs) == 1 or data.single_classes():
        return next((design for design in designs if design.states > 1), designs[0])
    draws = np.random.default_rng(seed).random(len(data.labels))
    shares = np.maximum(_CHOOSING_STEPS / data.seen.steps.length, 4 * FOLDS / np.bincount(data.labels))
    data, errors = data.chosen(draws < shares[data.labels]), []
    for design in designs:
        # Other folds than those of the final report, which would otherwise flatter the winner.
        found = np.exp(cross_validate(data, design._replace(searched=False), FOLDS, seed + 1))
        errors.append(((found - np.eye(data.classes)[data.labels]) ** 2).sum())
        progress(len(errors) / len(designs))
    return designs[int(np.argmin(np.round(errors, 6)))]
