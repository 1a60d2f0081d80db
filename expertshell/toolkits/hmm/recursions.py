"""The forward, backward and Viterbi loops, over a stretch of steps that may hold many sequences.

Probabilities are scaled, which is fast. But one that would underflow may matter later, so it is kept as its
logarithm, which its minus sign tells apart. `starts` has each sequence's first step, and then the end of the
last; either may lie outside the stretch. `states` counts the states by its length: that of a tuple is known
to the compiler, which then unrolls the loops.
"""

import math
from collections.abc import Sized
from functools import partial

import numpy as np

from expertshell.kernels import Floats, Integers, Kernel, helper

# What underflows in one step is below 1e-308 / _SMALL, and so nothing beside a prediction of _TINY.
_SMALL = 1e-130
_TINY = 1e-150
_LOST = 1e-250

_reordering = partial(Kernel, reorder=True)


@helper
def _rows(scratch: Floats, size: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Cut by a known size, the rows are known not to overlap, and so can stay in registers."""
    assert len(scratch) == 4 * size
    return scratch[:size], scratch[size : 2 * size], scratch[2 * size : 3 * size], scratch[3 * size :]


@helper
def _log(stored: float) -> float:
    return math.log(stored) if stored > 0 else stored if stored < 0 else -math.inf


@helper
def _weigh_in_logs(prior: Floats, logs: Floats, row: int, belief: Floats, exact: Floats) -> float:
    """Bayes' rule, into `belief` and its logarithm `exact`. Returns the log probability of the evidence."""
    peak, total = -math.inf, 0.0
    for state in range(len(prior)):
        exact[state] = _log(prior[state]) + logs[state, row]
        peak = max(peak, exact[state])
    if peak == -math.inf:
        return peak
    for state in range(len(prior)):
        belief[state] = math.exp(exact[state] - peak) if exact[state] - peak > -700 else 0.0
        total += belief[state]
    evidence = peak + math.log(total)
    for state in range(len(prior)):
        belief[state] /= total
        exact[state] -= evidence
    return evidence


@helper
def _predict_in_logs(exact: Floats, log_into: Floats, target: int) -> float:
    peak, total = -math.inf, 0.0
    for state in range(len(exact)):
        peak = max(peak, exact[state] + log_into[target, state])
    for state in range(len(exact)):
        term = exact[state] + log_into[target, state]
        if term > peak - 40:
            total += math.exp(term - peak) if term < peak else 1.0
    return peak + math.log(total) if total > 1 else peak


@_reordering
def forward(
    states: Sized,
    start: Floats,
    transitions: Floats,
    log_into: Floats,
    logs: Floats,
    likelihoods: Floats,
    peaks: Floats,
    rows: Integers,
    starts: Integers,
    scratch: Floats,
    totals: Floats,
    failed: Integers,
    beliefs: Floats,
    predictions: Floats,
) -> None:
    """Step t has the log likelihoods `logs[:, rows[t]]`; `likelihoods` is exp(logs − peaks).

    `scratch` carries the prediction from stretch to stretch. `totals` gathers each sequence's log likelihood,
    and `failed` the step at which it became impossible. `beliefs` and `predictions` may be empty.
    """
    size = len(states)
    prior, joint, after, exact = _rows(scratch, size)
    for sequence in range(len(starts) - 1):
        in_logs, product, total = False, 1.0, totals[sequence]
        for state in range(size):
            prior[state] = start[state] if starts[sequence] >= 0 else prior[state]
            in_logs |= prior[state] < 0
        if total == -math.inf:
            continue
        for step in range(max(starts[sequence], 0), min(starts[sequence + 1], len(rows))):
            row, scale = rows[step] if rows[step] >= 0 else len(peaks) - 1, 0.0
            for state in range(size):
                joint[state] = prior[state] * likelihoods[state, row]
                scale += joint[state]
                after[state] = 0.0
            in_logs |= scale < _SMALL
            if in_logs:
                scale = 1.0
                total += _weigh_in_logs(prior, logs, row, joint, exact)
                if total == -math.inf:
                    failed[sequence] = step - starts[sequence]
                    break
            else:
                total += peaks[row]
                product *= scale
                if product < _TINY:
                    total, product = total + math.log(product), 1.0
            for block in range(size // 4):
                i = 4 * block
                a, b, c, d = joint[i], joint[i + 1], joint[i + 2], joint[i + 3]
                for j in range(size):
                    after[j] += (a * transitions[i, j] + b * transitions[i + 1, j]) + (
                        c * transitions[i + 2, j] + d * transitions[i + 3, j]
                    )
            for i in range(size - size % 4, size):
                for j in range(size):
                    after[j] += joint[i] * transitions[i, j]
            inverse, underflows = 1 / scale, False
            for state in range(size):
                after[state] *= inverse
                underflows |= after[state] < _TINY
            if underflows:
                if not in_logs:
                    _weigh_in_logs(prior, logs, row, joint, exact)
                inverse = 1.0
                for state in range(size):
                    if after[state] < _TINY:
                        after[state] = _predict_in_logs(exact, log_into, state)
                    if joint[state] < _LOST:
                        joint[state] = exact[state]
            in_logs = underflows
            for state in range(size):
                prior[state] = after[state]
            for state in range(size if len(beliefs) else 0):
                beliefs[step, state] = joint[state] * inverse
            for state in range(size if len(predictions) else 0):
                predictions[step, state] = after[state]
        totals[sequence] = total + math.log(product)


@_reordering
def backward(
    states: Sized,
    transitions: Floats,
    log_into: Floats,
    starts: Integers,
    length: int,
    scratch: Floats,
    beliefs: Floats,
    predictions: Floats,
    counts: Floats,
) -> None:
    """Turns the first `length` filtered beliefs into smoothed ones, from the last to the first.

    The expected transitions are `counts[0] × transitions + counts[1]`, unless `counts` is empty.
    """
    size = len(states)
    ratios, filtered, _, _ = _rows(scratch, size)
    for sequence in range(len(starts) - 2, -1, -1):
        for step in range(min(starts[sequence + 1], length) - 1, max(starts[sequence], 0) - 1, -1):
            for state in range(size):
                filtered[state] = beliefs[step, state]
                beliefs[step, state] = max(filtered[state], 0.0)
            if step == starts[sequence + 1] - 1:
                continue
            underflows = False
            for state in range(size):
                ratios[state] = beliefs[step + 1, state] * max(1 / predictions[step, state], 0.0)
                underflows |= predictions[step, state] < 0
            for i in range(size):
                belief, support = beliefs[step, i], 0.0
                for j in range(size):
                    support += transitions[i, j] * ratios[j]
                for j in range(size if len(counts) else 0):
                    counts[0, i, j] += belief * ratios[j]
                beliefs[step, i] = belief * support
            for j in range(size if underflows else 0):
                for i in range(size if predictions[step, j] < 0 < beliefs[step + 1, j] else 0):
                    if log_into[j, i] > -math.inf:
                        share = math.exp(_log(filtered[i]) + log_into[j, i] - predictions[step, j])
                        beliefs[step, i] += share * beliefs[step + 1, j]
                        if len(counts):
                            counts[1, i, j] += share * beliefs[step + 1, j]


@Kernel
def maximise(
    states: Sized,
    log_start: Floats,
    log_from: Floats,
    logs: Floats,
    rows: Integers,
    starts: Integers,
    scratch: Floats,
    best: Floats,
) -> None:
    """`best` takes the log probability of the best path to each state. `trace_back` finds its steps."""
    size = len(states)
    prior, now, _, _ = _rows(scratch, size)
    for sequence in range(len(starts) - 1):
        for state in range(size if starts[sequence] >= 0 else 0):
            prior[state] = log_start[state]
        for step in range(max(starts[sequence], 0), min(starts[sequence + 1], len(rows))):
            row = rows[step] if rows[step] >= 0 else logs.shape[1] - 1
            for state in range(size):
                now[state] = prior[state] + logs[state, row]
                prior[state] = -math.inf
            for block in range(size // 4):
                i = 4 * block
                a, b, c, d = now[i], now[i + 1], now[i + 2], now[i + 3]
                for j in range(size):
                    first = max(a + log_from[i, j], b + log_from[i + 1, j])
                    prior[j] = max(prior[j], max(first, max(c + log_from[i + 2, j], d + log_from[i + 3, j])))
            for i in range(size - size % 4, size):
                for j in range(size):
                    prior[j] = max(prior[j], now[i] + log_from[i, j])
            for state in range(size):
                best[step, state] = now[state]


@Kernel
def trace_back(states: Sized, log_into: Floats, starts: Integers, best: Floats, path: Integers) -> None:
    """Of equally good states, the first is taken. `log_into` has a last row of zeros, for the end."""
    for sequence in range(len(starts) - 1):
        later = np.uint64(len(states))
        for step in range(starts[sequence + 1] - 1, starts[sequence] - 1, -1):
            chosen, peak = 0, best[step, 0] + log_into[later, 0]
            for state in range(1, len(states)):
                score = best[step, state] + log_into[later, state]
                chosen += (score > peak) * (state - chosen)  # a branch would be mispredicted
                peak = max(peak, score)
            path[step], later = chosen, np.uint64(chosen)
