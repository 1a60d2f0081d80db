"""A few round cut points for a column of numbers."""

import math

import numpy as np

from expertshell.kernels import Floats, Integers

MAX_CUTS = 5

_CANDIDATES = 200
_SAMPLE = 100_000
# In log likelihood: what a further cut must gain beyond one for each class, and what a round one may lose.
_LEAST_GAIN = 1.0
_ROUNDING_LOSS = 1.0


def roundest(low: float, high: float) -> tuple[float, float]:
    """The roundest number from `low` to below `high`, and the step that it is a multiple of."""
    if low <= 0 < high:
        return 0.0, math.inf
    middle, top = low / 2 + high / 2, math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top - 1, max(top - 13, -300), -1):
        for step in (10, 5):
            below = math.floor(middle / 10.0**power / step) * step
            neighbours = [float(f"{units}e{power}") for units in (below, below + step)]
            cuts = [cut for cut in neighbours if low <= cut < high]
            if cuts:
                return min(cuts, key=lambda cut: abs(cut - middle)), step * 10.0**power
    return low, 0.0


def _log_likelihood(counts: Floats) -> Floats:
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    total: Floats = (counts * np.log(np.where(counts > 0, shares, 1))).sum(axis=-1)
    return total


def _sample(numbers: Floats) -> Floats:
    return np.sort(np.append(numbers[:: 1 + len(numbers) // _SAMPLE], [numbers.min(), numbers.max()]))


def quantile_cuts(numbers: Floats, most: int) -> list[float]:
    """Round numbers that leave about as many cases in each range. There must be two different numbers."""
    sample = _sample(numbers)
    distinct, places = np.unique(sample), np.arange(1, most + 1)
    lows, highs = (sample[((places + side) / (most + 1) * len(sample)).astype(int)] for side in (-0.25, 0.25))
    lows = np.minimum(lows, distinct[-2])
    highs = np.maximum(highs, distinct[np.searchsorted(distinct, lows, "right")])
    cuts = [cut for cut, _ in map(roundest, lows.tolist(), highs.tolist())]
    # Two cuts in one gap would leave a range empty.
    return sorted(dict(zip(np.searchsorted(distinct, cuts, "right").tolist(), cuts, strict=True)).values())


def supervised_cuts(numbers: Floats, labels: Integers, classes: int, most: int) -> list[float]:
    """One cut at a time, where it parts the classes best. A number equal to a cut lies below it."""
    sample = _sample(numbers)
    marks = np.unique(sample)
    if len(marks) > _CANDIDATES:
        marks = np.unique(sample[np.linspace(0, len(sample) - 1, _CANDIDATES).astype(int)])
    candidates, steps = np.array(list(map(roundest, marks[:-1].tolist(), marks[1:].tolist()))).T
    cells = np.searchsorted(candidates, numbers) * classes + labels
    counts = np.bincount(cells, minlength=len(marks) * classes).reshape(-1, classes)
    below = np.vstack([np.zeros(classes), counts.cumsum(axis=0)])
    edges = np.array([0, len(counts)])
    while len(edges) - 2 < min(most, len(candidates)):
        inner = np.setdiff1d(np.arange(len(counts)), edges)
        after = np.searchsorted(edges, inner)
        left, right = below[inner] - below[edges[after - 1]], below[edges[after]] - below[inner]
        gains = _log_likelihood(left) + _log_likelihood(right) - _log_likelihood(left + right)
        if len(edges) > 2:
            gains[gains < _LEAST_GAIN + np.count_nonzero(left + right, axis=1)] = -np.inf
        if gains.max() == -np.inf:
            break
        near = np.flatnonzero(gains >= max(gains.max() - _ROUNDING_LOSS, 0.9 * gains.max() - 1e-6))
        best = max(near, key=lambda place: (steps[inner[place] - 1], gains[place]))
        edges = np.sort(np.append(edges, inner[best]))
    return [float(candidates[edge - 1]) for edge in edges[1:-1]]
