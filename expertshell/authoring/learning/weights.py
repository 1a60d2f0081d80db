"""P(outcome | class) for each finding: counted one finding at a time, or fitted together.

The joint fit is penalised softmax regression, in a form whose weights stay probabilities and whose prior
stays the share of each class. So a finding that is unknown can simply be left out, as with counts.
"""

import math
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from expertshell.authoring.learning.evidence import CodedFinding, NumericFinding
from expertshell.kernels import Floats, Integers, Progress, unobserved

FOLDS = 5
# With fewer cases, cross-validation is mostly chance.
MIN_CASES_TO_COMPARE = 30

# The most cases × findings × classes for the joint fit and for cross-validation. Beyond it, they sample.
_FIT_CELLS = 6_000_000
_COMPARE_CELLS = 600_000
_MAX_ITERATIONS = 100
# A consultation sees only some findings, so each case is also fitted, at this weight, with half hidden.
_PARTIAL_WEIGHT = 0.02
# Weights near the counts read better and settle a dialog sooner, so `auto` allows them this much loss.
_TOLERATED_LOSS_RATIO = 1.75
# The joint fit is used if its log loss is below this share of that of the counts.
_REQUIRED_LOSS_RATIO = 0.98


class FitMethod(StrEnum):
    AUTO = "auto"
    COUNTED = "counted"
    JOINT = "joint"


class CrossValidation(NamedTuple):
    """How a method did on cases that it was not fitted to."""

    accuracy: float
    log_loss: float


class WeightFit(NamedTuple):
    method: FitMethod
    smoothing: float
    priors: Floats
    evidence: list[CodedFinding]
    counts: list[Floats]  # for each finding, by outcome and class
    likelihoods: list[Floats]  # the same
    trials: dict[FitMethod, CrossValidation]  # empty if the methods were not compared

    @property
    def summary(self) -> str:
        if self.method is FitMethod.JOINT:
            return "The weights were fitted jointly, so findings that say the same share their weight."
        return "The weights were counted, one finding at a time."

    @property
    def comparison(self) -> str:
        losses = [f"{trial.log_loss:.3f} {method}" for method, trial in self.trials.items()]
        return f"Log loss in {FOLDS}-fold cross-validation: {', '.join(losses)}." if losses else ""

    def ratios(self, finding: int) -> list[float]:
        """By how much each outcome multiplies the odds of the first of two classes."""
        return [_ratio(own, other) for own, other in self.likelihoods[finding].tolist()]


def _ratio(own: float, other: float) -> float:
    if other:
        return own / other
    return math.inf if own else 1.0


class _Penalty(NamedTuple):
    """What the joint fit is pulled towards, and how hard."""

    to_counts: bool  # or else to no weight at all
    strength: float
    even: bool = False  # numbers are cut into equal shares, not where each alone tells most


# The fits that cross-validation compares: None for plain counts, then ever freer joint fits.
_CANDIDATES = (
    None,
    _Penalty(True, 0.1),
    _Penalty(False, 1.0),
    _Penalty(False, 0.1),
    _Penalty(False, 1.0, even=True),
)


def _shares(counts: Floats, smoothing: float) -> Floats:
    """P(outcome | class) from counts. A class that never has the finding gets the overall shares."""
    overall = counts.sum(axis=1, keepdims=True) + max(smoothing, 1e-9)
    smoothed = np.where(counts.any(axis=0), counts + smoothing, overall)
    shares: Floats = smoothed / smoothed.sum(axis=0)
    return shares


class _DesignMatrix:
    """A row for each case and a column for each outcome. `offsets` are log weights that are not fitted."""

    def __init__(
        self, evidence: Sequence[CodedFinding], labels: Integers, offsets: Floats, rows: Integers
    ) -> None:
        self.evidence = evidence = [each.of(rows) for each in evidence]
        self.labels, self.offsets = labels[rows], offsets[rows]
        self.sizes = np.array([each.outcomes for each in evidence])
        self.starts = np.cumsum(self.sizes) - self.sizes
        columns = np.stack(
            [each.codes.clip(0) + start for each, start in zip(evidence, self.starts, strict=True)], axis=1
        )
        weights = np.stack([each.weights for each in evidence], axis=1)
        ends = np.arange(0, columns.size + 1, len(evidence))
        self.matrix = sparse.csr_array(
            (weights.ravel(), columns.ravel(), ends), shape=(len(rows), self.sizes.sum())
        )

    def totals(self, values: Floats) -> Floats:
        """For each outcome, the sum over its finding."""
        return np.repeat(np.add.reduceat(values, self.starts), self.sizes, axis=0)

    def counted(self, smoothing: float) -> Floats:
        return np.vstack(
            [_shares(each.counts(self.labels, self.offsets.shape[1]), smoothing) for each in self.evidence]
        )

    def log_beliefs(self, priors: Floats, likelihoods: Floats) -> Floats:
        found: Floats = log_softmax(np.log(priors) + self.offsets + self.matrix @ _log(likelihoods), axis=1)
        return found


def _log(shares: Floats) -> Floats:
    return np.log(np.maximum(shares, 1e-12))


@lru_cache(maxsize=256)
def _basis(outcomes: int, are_ranges: bool) -> Any:
    """From parameters to weights. For ranges, the parameters are the steps from each to the next."""
    if not are_ranges:
        return sparse.identity(outcomes, format="coo")
    return sparse.coo_array(np.tri(outcomes) - np.tri(outcomes).mean(axis=0))


def _joint(cases: _DesignMatrix, priors: Floats, counted: Floats, penalty: _Penalty) -> Floats:
    """P(outcome | class) by penalised softmax regression, with the rows of all findings stacked."""
    from scipy.optimize import minimize

    partial = cases.matrix.copy()
    partial.data *= np.random.default_rng(0).random(partial.nnz) < 0.5
    matrix = sparse.vstack([cases.matrix, partial], format="csr")
    matrix.eliminate_zeros()
    # By class and case, since numpy sums over a short last axis slowly.
    weights = np.repeat([1, _PARTIAL_WEIGHT], len(cases.labels))
    wanted = np.tile(cases.labels == np.arange(len(priors))[:, None], 2) * weights
    fixed = np.tile((np.log(priors) + cases.offsets).T, 2)
    start = _log(counted if penalty.to_counts else counted @ priors[:, None])
    basis = sparse.block_diag(
        [_basis(each.outcomes, bool(each.cuts)) for each in cases.evidence], format="csr"
    )

    def log_likelihoods(parameters: Floats) -> Floats:
        raw = start + basis @ parameters.reshape(counted.shape)
        found: Floats = raw - np.logaddexp.reduceat(raw, cases.starts).repeat(cases.sizes, axis=0)
        return found

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logs = log_likelihoods(parameters)
        beliefs = log_softmax(np.add(fixed, (matrix @ logs).T, order="C"), axis=0)
        slope = matrix.T @ (np.exp(beliefs) * weights - wanted).T
        slope -= np.exp(logs) * cases.totals(slope)
        cost = penalty.strength / 2 * np.square(parameters).sum() - (beliefs * wanted).sum()
        return cost, (basis.T @ slope).ravel() + penalty.strength * parameters

    best = minimize(
        loss,
        np.zeros(counted.size),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _MAX_ITERATIONS, "ftol": 1e-6},
    )
    return np.exp(log_likelihoods(best.x))


def _trials(
    findings: Sequence[CodedFinding | NumericFinding],
    labels: Integers,
    offsets: Floats,
    priors: Floats,
    smoothing: float,
    progress: Progress,
) -> list[CrossValidation]:
    """Cross-validate each candidate. Cut points are found in each fold, without its held-out cases."""
    folds = np.argsort(np.argsort(labels, kind="stable")) % FOLDS
    has_numbers = any(isinstance(each, NumericFinding) for each in findings)
    # The last candidate differs from another only in how it cuts numbers.
    candidates = _CANDIDATES if has_numbers else _CANDIDATES[:-1]
    beliefs = np.zeros((len(candidates), *offsets.shape))
    for fold in range(FOLDS):
        held = folds == fold
        for candidate, penalty in enumerate(candidates):
            if not penalty or penalty.even:
                evidence = [
                    each.discretised(np.where(held, -1, labels), len(priors), bool(penalty))
                    for each in findings
                ]
                train, test = (
                    _DesignMatrix(evidence, labels, offsets, np.flatnonzero(rows)) for rows in (~held, held)
                )
                counted = train.counted(smoothing)
            beliefs[candidate, held] = test.log_beliefs(
                priors, _joint(train, priors, counted, penalty) if penalty else counted
            )
        progress((fold + 1) / (FOLDS + 1))
    return [
        CrossValidation(
            float((own.argmax(axis=1) == labels).mean()), float(-own[np.arange(len(labels)), labels].mean())
        )
        for own in beliefs
    ]


def _choose(trials: list[CrossValidation], method: FitMethod) -> tuple[int, bool]:
    """The place of the best joint fit among the candidates, and whether to use it instead of the counts."""
    losses = [trial.log_loss for trial in trials]
    best = losses.index(min(losses[1:]), 1)
    if method is FitMethod.JOINT:
        return best, True
    candidate = (
        1
        if losses[1] <= _TOLERATED_LOSS_RATIO * losses[best] and losses[1] < _REQUIRED_LOSS_RATIO * losses[0]
        else best
    )
    return candidate, losses[candidate] < _REQUIRED_LOSS_RATIO * losses[0]


def fit(
    findings: Sequence[CodedFinding | NumericFinding],
    labels: Integers,
    classes: int,
    method: FitMethod = FitMethod.AUTO,
    smoothing: float | None = None,
    offsets: Floats | None = None,
    progress: Progress = unobserved,
) -> WeightFit:
    """Priors and likelihoods from the findings and each case's class, numbered from 0.

    Every class must have a case. Unless given, the smoothing is one case shared among the classes.
    """
    smoothing = float(f"{1 / classes:.1g}") if smoothing is None else smoothing
    priors = np.bincount(labels, minlength=classes) / len(labels)
    offsets = np.broadcast_to(0.0, (len(labels), classes)) if offsets is None else offsets
    order = np.random.default_rng(0).permutation(len(labels))

    def sample(cells: int) -> Integers:
        return order[: max(1000, cells // (max(len(findings), 10) * classes))]

    penalty = _CANDIDATES[2] if method is FitMethod.JOINT and findings else None
    compared = {}
    if method is not FitMethod.COUNTED and len(labels) >= MIN_CASES_TO_COMPARE and len(findings) > 1:
        rows = sample(_COMPARE_CELLS)
        trials = _trials(
            [each.of(rows) for each in findings], labels[rows], offsets[rows], priors, smoothing, progress
        )
        candidate, wins = _choose(trials, method)
        penalty = _CANDIDATES[candidate] if wins else None
        compared = {FitMethod.COUNTED: trials[0], FitMethod.JOINT: trials[candidate]}
    evidence = [each.discretised(labels, classes, bool(penalty and penalty.even)) for each in findings]
    counts = [each.counts(labels, classes) for each in evidence]
    likelihoods = [_shares(each, smoothing) for each in counts]
    if penalty:
        cases = _DesignMatrix(evidence, labels, offsets, sample(_FIT_CELLS))
        likelihoods = np.split(_joint(cases, priors, np.vstack(likelihoods), penalty), cases.starts[1:])
    used = FitMethod.JOINT if penalty else FitMethod.COUNTED
    return WeightFit(used, smoothing, priors, evidence, counts, likelihoods, compared)
