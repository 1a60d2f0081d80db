"""Estimating a model: by counting when the states are known, and otherwise by Baum and Welch's method."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from expertshell.kernels import Floats, Integers, Progress, in_threads, unobserved
from expertshell.toolkits import arrays
from expertshell.toolkits.hmm import inference
from expertshell.toolkits.hmm.emissions import Categorical, Channel, Gaussian, Smoothing, Steps, shares
from expertshell.toolkits.hmm.parameters import EncodedSequences, Hmm

ITERATIONS = 200
TOLERANCE = 1e-6  # the gain in log likelihood, for each step, that counts as none
RESTARTS = 5
FLOOR = 1e-6  # of a column's variance

_CLUSTERED_STEPS = 5000
_THREADED_WINDOWS = 8


class Estimate(NamedTuple):
    model: Hmm
    history: list[float]  # the log likelihood at first, and after each iteration
    converged: bool
    never_left: Integers  # the states whose transitions have no data


def moments(numbers: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each row, without its gaps. Where there is no variance, 1 stands in."""
    present = ~np.isnan(numbers)
    counts = np.maximum(present.sum(axis=1), 1)
    means = np.where(present, numbers, 0).sum(axis=1) / counts
    variances = (np.where(present, numbers - means[:, None], 0) ** 2).sum(axis=1) / counts
    return means, np.where(variances > 1e-24 * means**2, variances, 1)


def default_floor(steps: Steps, model: Hmm) -> Floats:
    """The least variance of each column. It never exceeds the model's own, or the likelihood could fall."""
    floor = FLOOR * moments(steps.numbers)[1]
    for channel in model.channels:
        if isinstance(channel, Gaussian):
            floor[list(channel.rows)] *= min(1.0, channel.least_variance(floor).min())
    return floor


def smoothing_for(model: Hmm, seen: EncodedSequences, added: float, floor: float | None = None) -> Smoothing:
    """Check a caller's pseudo-count and variance floor."""
    if floor is None:
        floors = default_floor(seen.steps, model)
    else:
        floors = np.full(len(seen.steps.numbers), arrays.number(floor, "variance_floor", 1e-300, 1e300))
    return Smoothing(floors, arrays.number(added, "smoothing", 0, 1e9))


def checked_limits(iterations: int | None, tolerance: float | None) -> tuple[int, float | None]:
    iterations = ITERATIONS if iterations is None else arrays.whole(iterations, "iterations", 0, 1e9)
    return iterations, None if tolerance is None else arrays.number(tolerance, "tolerance", 0, 1e9)


def uniform_model(
    size: int, steps: Steps, alphabets: Sequence[int], full: bool, given: int | None = None
) -> Hmm:
    """States that are all alike, with a channel for each row of symbols and one for all the numbers."""
    channels: list[Channel] = [
        Categorical(row, np.full((size, count), 1 / count)) for row, count in enumerate(alphabets)
    ]
    if len(steps.numbers):
        means, variances = moments(steps.numbers)
        spread = np.diag(variances) if full and len(means) > 1 else variances
        shape = (1 if given is None else alphabets[given], size)
        all_means = np.broadcast_to(means, shape + means.shape).copy()
        all_spreads = np.broadcast_to(spread, shape + spread.shape).copy()
        channels.append(Gaussian(tuple(range(len(means))), all_means, all_spreads, given))
    return Hmm(np.full(size, 1 / size), np.full((size, size), 1 / size), (tuple(channels),))


def _summed(parts: Iterable[list[Floats]]) -> list[Floats]:
    totals: list[Floats] = []
    for part in parts:
        totals = [total + each for total, each in zip(totals, part, strict=True)] if totals else part
    return totals


def _emission_statistics(model: Hmm, steps: Steps, beliefs: Floats) -> list[Floats]:
    weights = np.ascontiguousarray(beliefs.T)
    return [channel.statistics(steps, weights) for channel in model.channels]


def _refitted(model: Hmm, statistics: list[Floats], smoothing: Smoothing) -> Hmm:
    start, transitions, *emitted = statistics
    return Hmm(
        shares(start, smoothing.added, model.start),
        shares(transitions, smoothing.added, model.transitions),
        (tuple(each.refitted(sums, smoothing) for each, sums in zip(model.channels, emitted, strict=True)),),
    )


def count_model(
    model: Hmm, seen: EncodedSequences, path: Integers, smoothing: Smoothing
) -> tuple[Hmm, Integers]:
    """The likeliest model for known states, and the states that are never left. A negative state is a gap."""
    firsts, pairs = path[seen.starts[:-1]], (path[:-1] >= 0) & (path[1:] >= 0)
    pairs[seen.starts[1:-1] - 1] = False
    start = np.bincount(firsts[firsts >= 0], minlength=model.size).astype(float)
    moves = np.bincount((path[:-1].astype(np.intp) * model.size + path[1:])[pairs], minlength=model.size**2)
    moves = moves.reshape(model.size, -1)
    # A full covariance with gaps has no closed form.
    must_iterate = (
        any(isinstance(each, Gaussian) and each.is_full for each in model.channels)
        and np.isnan(seen.steps.numbers).any()
    )
    for _ in range(30 if must_iterate else 1):
        emitted = _summed(
            _emission_statistics(
                model, seen.steps.at(steps), (path[steps, None] == np.arange(model.size)).astype(float)
            )
            for steps, _ in inference.windows(model, seen)
        )
        model = _refitted(model, [start, moves.astype(float), *emitted], smoothing)
    return model, np.flatnonzero(moves.sum(axis=1) == 0)


def by_counting(model: Hmm, seen: EncodedSequences, path: Integers, smoothing: Smoothing) -> Estimate:
    model, never_left = count_model(model, seen, path, smoothing)
    return Estimate(model, [float(inference.score(model, seen).totals.sum())], True, never_left)


def _expectation_step(model: Hmm, seen: EncodedSequences, progress: Progress) -> tuple[float, list[Floats]]:
    def job(
        part: EncodedSequences, _: slice, report: Progress
    ) -> tuple[inference.SequenceScores, list[Floats]]:
        scores, beliefs, moves = inference.forward_backward(model, part, report, counting=True)
        if scores.totals.min() == -np.inf:
            return scores, []
        windows = [steps for steps, _ in inference.windows(model, part)]
        # Of many sequences, each job already has its thread.
        each = in_threads if len(windows) > _THREADED_WINDOWS else map
        emitted = _summed(
            each(lambda steps: _emission_statistics(model, part.steps.at(steps), beliefs[steps]), windows)
        )
        return scores, [beliefs[part.starts[:-1]].sum(axis=0), moves, *emitted]

    parts = inference.in_jobs(model, seen, job, progress)
    total = inference.joined([scores for scores, _ in parts]).checked().sum()
    return float(total), _summed(statistics for _, statistics in parts)


def _part_of(progress: Progress, done: int, parts: int) -> Progress:
    """Report the progress of one of several equal parts as progress of the whole."""
    return lambda share: progress((done + share) / parts)


def baum_welch(
    model: Hmm,
    seen: EncodedSequences,
    smoothing: Smoothing,
    iterations: int,
    tolerance: float,
    progress: Progress = unobserved,
) -> Estimate:
    """The last log likelihood is that of the model that is returned."""
    history: list[float] = []
    never_left = np.empty(0, np.intp)
    for done in range(iterations + 1):
        if done == iterations:
            total, statistics = float(inference.score(model, seen).checked().sum()), list[Floats]()
        else:
            total, statistics = _expectation_step(model, seen, _part_of(progress, done, iterations))
        history.append(total)
        if done and abs(total - history[-2]) < tolerance:
            return Estimate(model, history, True, never_left)
        if statistics:
            model, never_left = (
                _refitted(model, statistics, smoothing),
                np.flatnonzero(statistics[1].sum(axis=1) == 0),
            )
    return Estimate(model, history, False, never_left)


def best_of(
    starts: Sequence[Hmm],
    seen: EncodedSequences,
    smoothing: Smoothing,
    iterations: int,
    tolerance: float | None,
    progress: Progress = unobserved,
) -> Estimate:
    gain = TOLERANCE * seen.steps.length if tolerance is None else tolerance

    fits = (
        baum_welch(start, seen, smoothing, iterations, gain, _part_of(progress, number, len(starts)))
        for number, start in enumerate(starts)
    )
    return max(fits, key=lambda fit: fit.history[-1])


def equal_segments(size: int, seen: EncodedSequences) -> Integers:
    """Each sequence cut into equal parts, which suits sequences that all run the same course."""
    places = np.arange(seen.steps.length) - np.repeat(seen.starts[:-1], seen.lengths)
    return places * size // np.repeat(seen.lengths, seen.lengths)


def _k_means(size: int, steps: Steps, random: np.random.Generator) -> Integers:
    """k-means, from centres that are drawn far apart."""
    means, variances = moments(steps.numbers)
    points = np.nan_to_num((steps.numbers.T - means) / np.sqrt(variances))
    centres, nearest = points[random.integers(len(points), size=size)], np.full(len(points), np.inf)
    for state in range(1, size):
        nearest = np.minimum(nearest, ((points - centres[state - 1]) ** 2).sum(axis=1) + 1e-12)
        centres[state] = points[random.choice(len(points), p=nearest / nearest.sum())]
    for _ in range(5):
        path: Integers = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        for state in np.unique(path):
            centres[state] = points[path == state].mean(axis=0)
    return path


def random_starts(
    model: Hmm, seen: EncodedSequences, smoothing: Smoothing, random: np.random.Generator, count: int
) -> Iterator[Hmm]:
    """Starting points, each counted from a guess at the states of some of the steps."""
    smoothing = smoothing._replace(
        added=1.0, prior_covariance=np.diag(moments(seen.steps.numbers)[1]), prior_steps=1.0
    )
    places = np.unique(
        np.linspace(0, seen.steps.length - 1, max(_CLUSTERED_STEPS, 50 * model.size)).astype(int)
    )
    some = EncodedSequences(seen.steps.at(places), np.array([0, len(places)]))
    for _ in range(count):
        guess = model
        if len(seen.steps.numbers):
            guess = count_model(model, some, _k_means(model.size, some.steps, random), smoothing)[0]
        channels = tuple(
            each._replace(probabilities=_perturbed(each, some.steps, random))
            if isinstance(each, Categorical)
            else each
            for each in guess.channels
        )
        staying = random.uniform(0, 0.9)
        moves = staying * np.eye(model.size) + (1 - staying) * random.dirichlet([4] * model.size, model.size)
        yield Hmm(model.start, moves, (channels,))


def _perturbed(channel: Categorical, steps: Steps, random: np.random.Generator) -> Floats:
    frequencies = channel.statistics(steps, np.ones((1, steps.length))) + 1
    weights = frequencies * channel.probabilities * random.gamma(2, size=channel.probabilities.shape)
    return shares(weights, 0, weights)
