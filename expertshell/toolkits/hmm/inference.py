"""Scoring, filtering, smoothing and decoding: sequences in threads, and each a stretch at a time."""

from collections.abc import Callable, Iterator, Sized
from typing import NamedTuple, TypeVar

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.kernels import (
    Floats,
    Integers,
    Progress,
    in_threads,
    one_ahead,
    stretches,
    unobserved,
)
from expertshell.toolkits.hmm import recursions
from expertshell.toolkits.hmm.parameters import EncodedSequences, Hmm, ImpossibleError, Likelihoods

MAX_CELLS = 500_000_000  # steps × states, where a result or its working needs them all

_STRETCH_CELLS = 130_000
_JOB_CELLS = 400_000
# A thread cannot be interrupted, so a job of more transitions than this is not given to one.
_THREAD_WORK = 3e9
_UNROLLED = 4

Found = TypeVar("Found")


class SequenceScores(NamedTuple):
    """For each sequence: its log probability, and if that is −inf, the step that made it so."""

    totals: Floats
    failed: Integers

    def checked(self) -> Floats:
        if len(impossible := np.flatnonzero(self.totals == -np.inf)):
            raise ImpossibleError(int(impossible[0]), int(self.failed[impossible[0]]))
        return self.totals


def _states(model: Hmm) -> Sized:
    return tuple(range(model.size)) if 1 < model.size <= _UNROLLED else np.arange(model.size)


def _work(model: Hmm, seen: EncodedSequences) -> int:
    return seen.steps.length * (model.size + 4) ** 2 // 3


def _cells(model: Hmm, steps: int) -> Floats:
    if steps * model.size > MAX_CELLS:
        message = f"{steps:,} steps × {model.size:,} states is past the limit of {MAX_CELLS:,}"
        raise ExpertShellError(message, "give fewer steps at a time")
    return np.empty((steps, model.size))


def windows(model: Hmm, seen: EncodedSequences) -> list[tuple[slice, slice]]:
    """Stretches of steps that fit the processor's cache, each with the sequences that it touches."""
    # An odd length keeps the rows of a table from competing for the same lines of the cache.
    length = max(64, _STRETCH_CELLS // (model.size * max(1, len(seen.steps.numbers)))) | 1
    lows = np.arange(0, seen.steps.length, length)
    highs = np.minimum(lows + length, seen.steps.length)
    firsts, lasts = np.searchsorted(seen.starts, lows, "right") - 1, np.searchsorted(seen.starts, highs)
    return [(slice(a, b), slice(c, d)) for a, b, c, d in zip(lows, highs, firsts, lasts, strict=True)]


def _starts_in(seen: EncodedSequences, steps: slice, sequences: slice) -> Integers:
    starts: Integers = seen.starts[sequences.start : sequences.stop + 1] - steps.start
    return starts


def _window_likelihoods(
    model: Hmm, seen: EncodedSequences, progress: Progress, scaled: bool = True
) -> Iterator[tuple[slice, slice, Likelihoods]]:
    parts = windows(model, seen)
    likelihoods = (
        (steps, sequences, model.evidence(seen.steps.at(steps), scaled)) for steps, sequences in parts
    )
    # A long sequence would leave other cores idle, so one of them prepares the next window.
    for part in one_ahead(likelihoods) if seen.steps.length * model.size > 4 * _JOB_CELLS else likelihoods:
        yield part
        progress(part[0].stop / seen.steps.length)


def in_jobs(
    model: Hmm,
    seen: EncodedSequences,
    job: Callable[[EncodedSequences, slice, Progress], Found],
    progress: Progress,
) -> list[Found]:
    """Calls `job` on runs of whole sequences, with the steps that each covers."""
    runs = stretches(seen.lengths.astype(float), _JOB_CELLS / model.size)

    def one(run: tuple[int, int], report: Progress = unobserved) -> Found:
        low, high = seen.starts[list(run)]
        return job(
            seen.between(*run),
            slice(low, high),
            lambda share: report((low + share * (high - low)) / seen.starts[-1]),
        )

    if len(runs) == 1 or seen.lengths.max() * (model.size + 8) ** 2 > _THREAD_WORK:
        return [one(run, progress) for run in runs]
    return in_threads(one, runs, progress)


def joined(parts: list[SequenceScores]) -> SequenceScores:
    return SequenceScores(
        np.concatenate([each.totals for each in parts]), np.concatenate([each.failed for each in parts])
    )


def forward(
    model: Hmm,
    seen: EncodedSequences,
    progress: Progress = unobserved,
    beliefs: Floats | None = None,
    predictions: Floats | None = None,
    evidence: Likelihoods | None = None,
) -> SequenceScores:
    """The forward algorithm. Fills `beliefs` and `predictions` if given; `evidence` saves computing it."""
    count, nothing = len(seen.starts) - 1, np.empty((0, 0))
    scores, scratch = SequenceScores(np.zeros(count), np.zeros(count, np.int64)), np.zeros(4 * model.size)
    kernel, states = recursions.forward.sized(_work(model, seen)), _states(model)
    whole = slice(0, seen.steps.length), slice(0, count)
    parts = [(*whole, evidence)] if evidence else _window_likelihoods(model, seen, progress)
    for steps, sequences, likelihoods in parts:
        with np.errstate(all="ignore"):
            kernel(
                states,
                model.start,
                model.transitions,
                model.log_into,
                *likelihoods,
                _starts_in(seen, steps, sequences),
                scratch,
                scores.totals[sequences],
                scores.failed[sequences],
                nothing if beliefs is None else beliefs[steps],
                nothing if predictions is None else predictions[steps],
            )
    return scores


def forward_backward(
    model: Hmm,
    seen: EncodedSequences,
    progress: Progress,
    beliefs: Floats | None = None,
    counting: bool = False,
) -> tuple[SequenceScores, Floats, Floats]:
    """The scores, the smoothed beliefs, and on request the expected number of each transition."""
    beliefs = _cells(model, seen.steps.length) if beliefs is None else beliefs
    predictions, scratch = np.empty_like(beliefs), np.empty(4 * model.size)
    counts = np.zeros((2 if counting else 0, model.size, model.size))
    scores = forward(model, seen, lambda share: progress(share / 2), beliefs, predictions)
    kernel, states = recursions.backward.sized(_work(model, seen)), _states(model)
    is_possible = np.isfinite(scores.totals).all()
    for steps, sequences in reversed(windows(model, seen) if is_possible else []):
        starts, rest = _starts_in(seen, steps, sequences), slice(steps.start, None)
        length = steps.stop - steps.start
        kernel(
            states,
            model.transitions,
            model.log_into,
            starts,
            length,
            scratch,
            beliefs[rest],
            predictions[rest],
            counts,
        )
        progress(1 - steps.start / seen.steps.length / 2)
    return scores, beliefs, counts[0] * model.transitions + counts[1] if counting else counts


def score(model: Hmm, seen: EncodedSequences, progress: Progress = unobserved) -> SequenceScores:
    """The log likelihood of each sequence, in memory that does not grow with the states."""
    return joined(in_jobs(model, seen, lambda part, _, report: forward(model, part, report), progress))


def filtered(model: Hmm, seen: EncodedSequences, progress: Progress = unobserved) -> tuple[Floats, Floats]:
    """The log likelihoods, and each step's belief given the steps up to it."""
    beliefs = _cells(model, seen.steps.length)
    parts = in_jobs(
        model, seen, lambda part, steps, report: forward(model, part, report, beliefs[steps]), progress
    )
    return joined(parts).checked(), np.maximum(beliefs, 0, out=beliefs)


def smoothed(model: Hmm, seen: EncodedSequences, progress: Progress = unobserved) -> tuple[Floats, Floats]:
    """The log likelihoods, and each step's belief given its whole sequence."""
    beliefs = _cells(model, seen.steps.length)
    parts = in_jobs(
        model,
        seen,
        lambda part, steps, report: forward_backward(model, part, report, beliefs[steps])[0],
        progress,
    )
    return joined(parts).checked(), beliefs


def decode(model: Hmm, seen: EncodedSequences, progress: Progress = unobserved) -> tuple[Floats, Integers]:
    """Viterbi's algorithm: the joint log probability of each sequence and its best path, and the paths."""
    path, states = np.empty(seen.steps.length, np.int32), _states(model)
    with np.errstate(divide="ignore"):
        log_start, log_into = np.log(model.start), np.vstack([model.log_into, np.zeros(model.size)])

    def job(part: EncodedSequences, own: slice, report: Progress) -> SequenceScores:
        best, scratch = _cells(model, part.steps.length), np.empty(4 * model.size)
        kernel = recursions.maximise.sized(_work(model, part))
        for steps, sequences, likelihoods in _window_likelihoods(model, part, report, False):
            starts = _starts_in(part, steps, sequences)
            kernel(
                states,
                log_start,
                model.log_from,
                likelihoods.logs,
                likelihoods.rows,
                starts,
                scratch,
                best[steps],
            )
        recursions.trace_back.sized(3 * best.size)(states, log_into, part.starts, best, path[own])
        totals = best[part.starts[1:] - 1].max(axis=1)
        return (
            SequenceScores(totals, np.zeros(len(totals), np.int64))
            if totals.min() > -np.inf
            else forward(model, part)
        )

    return joined(in_jobs(model, seen, job, progress)).checked(), path
