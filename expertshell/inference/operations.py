"""What a node of the network can compute, and how far that may still move."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from expertshell.inference import calculi, calendar, decimals, ranges
from expertshell.inference.calculi import Array, Numbers
from expertshell.inference.ranged_steps import (
    Arithmetic,
    Comparing,
    FallingBack,
    HasRange,
    Prospect,
    Ranged,
    Selecting,
)
from expertshell.inference.ranges import RangeFunction
from expertshell.inference.steps import (
    Bounds,
    Elementwise,
    LikelihoodStep,
    Mask,
    OpaqueReduction,
    Operation,
    Reduction,
    is_fixed,
    widened,
)
from expertshell.values.sureness import mb_minus_md

_BELIEF, _NEGATION, _EITHER, _BOTH, _OTHER, _WEIGHT, _TOTAL = range(7)


def _or_unknown(certainty: Array) -> Array:
    """In place: a step hands its function a copy."""
    certainty[np.isnan(certainty)] = 0
    return certainty


def _shift(probability: Array, prior: Array) -> Array:
    return _or_unknown(mb_minus_md(probability, prior))


def _clipped(function: Callable[..., Array], lows: list[Array], highs: list[Array], *rest: Array) -> Bounds:
    return np.maximum(function(*lows, *rest), -1), np.minimum(function(*highs, *rest), 1)


def _extremes(function: Callable[..., Array], lows: list[Array], highs: list[Array], *rest: Array) -> Bounds:
    """Bounds of a weight, which is monotonic on either side of 0."""
    (low,), (high,) = lows, highs
    first, middle, last = (
        function(each, *rest) for each in (low, np.minimum(np.maximum(0, low), high), high)
    )
    return np.minimum(np.minimum(first, middle), last), np.maximum(np.maximum(first, middle), last)


def _total_bound(low: Array, high: Array) -> Bounds:
    return widened(np.isnan(low) != np.isnan(high), low, high)


def _above(certainty: Array, level: Array) -> Array:
    return np.where(certainty > level, 1.0, -1.0)


def _define(certainty: Array, level: Array) -> Array:
    return np.where((certainty > level) | (certainty < 0), certainty, 0.0)


def _choose(test: Array, then: Array, otherwise: Array) -> Array:
    return np.where(test > 0, then, otherwise)


def _choose_bound(lows: list[Array], highs: list[Array]) -> Bounds:
    low = np.where(lows[0] > 0, lows[1], _choose(highs[0], np.minimum(lows[1], lows[2]), lows[2]))
    high = np.where(lows[0] > 0, highs[1], _choose(highs[0], np.maximum(highs[1], highs[2]), highs[2]))
    return widened((lows[0] <= 0) & (highs[0] > 0) & (np.isnan(lows[1]) != np.isnan(lows[2])), low, high)


READ = Operation(Elementwise, _or_unknown, _BELIEF, partial(_clipped, _or_unknown))
SHIFT = Operation(Elementwise, _shift, _BELIEF, partial(_clipped, _shift))
UNSHIFT = Operation(Elementwise, calculi.probability_at, _BELIEF)
CERTAINTY = Operation(Elementwise, calculi.certainty_of, _BELIEF)
PROBABILITY = Operation(Elementwise, calculi.probability_of, _BELIEF)
NOT = Operation(Elementwise, np.negative, _NEGATION, lambda lows, highs: (-highs[0], -lows[0]))
COPY = Operation(Elementwise, np.positive, _OTHER)
MAXIMUM = Operation(Reduction, np.maximum, _EITHER)
MINIMUM = Operation(Reduction, np.minimum, _BOTH)
ABOVE = Operation(Elementwise, _above, _OTHER)
CHOOSE = Operation(Elementwise, _choose, _OTHER, _choose_bound)
DEFINE = Operation(Elementwise, _define, _WEIGHT)
CERTAINTY_WEIGHT = Operation(
    Elementwise, calculi.certainty_weight, _WEIGHT, partial(_extremes, calculi.certainty_weight)
)
ODDS_WEIGHT = Operation(Elementwise, calculi.odds_weight, _WEIGHT, partial(_extremes, calculi.odds_weight))
LIKELIHOOD = Operation(LikelihoodStep, None, _WEIGHT)
TOTAL = Operation(Reduction, np.add, _TOTAL, _total_bound)
GREATEST = Operation(OpaqueReduction, np.fmax, _TOTAL)
LEAST = Operation(OpaqueReduction, np.fmin, _TOTAL)


def _rivals(joint: Array) -> Array:
    """For each column, the log of the sum over all other columns."""
    rivals = np.full_like(joint, -np.inf)
    rivals[..., 1:] = np.logaddexp.accumulate(joint, axis=-1)[..., :-1]
    later = np.logaddexp.accumulate(joint[..., ::-1], axis=-1)[..., -2::-1]
    rivals[..., :-1] = np.logaddexp(rivals[..., :-1], later)
    return rivals


def _posterior_bound(lows: list[Array], highs: list[Array], priors: Array) -> Bounds:
    least, most = lows[0] + np.log(priors), highs[0] + np.log(priors)
    may_conflict = np.isneginf(least).all(axis=-1, keepdims=True)
    low = np.where(may_conflict, 0, 1 / (1 + np.exp(_rivals(most) - least)))
    high = np.where(may_conflict, 1, 1 / (1 + np.exp(_rivals(least) - most)))
    settled = is_fixed(lows[1], highs[1]) | np.isneginf(most).all(axis=-1, keepdims=True)
    value = calculi.posterior(lows[0], lows[0].max(axis=-1, keepdims=True), priors)
    return np.where(settled, value, low), np.where(settled, value, high)


def posterior() -> Operation:
    """Bayes' rule across a step's nodes. Each table needs its own, so that its columns form one step."""
    return Operation(Elementwise, calculi.posterior, _BELIEF, _posterior_bound)


def _finite(function: Callable[..., Numbers], *operands: Array) -> Array:
    """Unknown in, unknown out; and what has no finite value, such as 1 / 0, is unknown too."""
    result = function(*operands)
    return np.where(reduce(np.logical_and, map(np.isfinite, (result, *operands))), result, np.nan)


def _arithmetic(
    function: Callable[..., Numbers], of_ranges: RangeFunction, spreads: Callable[..., Mask] | None = None
) -> Operation:
    return Operation(Arithmetic, partial(_finite, function), _OTHER, of_ranges, spreads)


def _from_any(*operands: Prospect) -> Mask:
    return reduce(np.logical_or, (each.is_hopeless for each in operands))


def _from_first(*operands: Prospect) -> Mask:
    return operands[0].is_hopeless


def _from_factor(left: Prospect, right: Prospect) -> Mask:
    """Times 0, even an unknown number gives 0."""
    return (left.is_hopeless & right.range.excludes_zero()) | (right.is_hopeless & left.range.excludes_zero())


def _with_count(function: Callable[..., Numbers]) -> Operation:
    return _arithmetic(function, ranges.with_fixed_count(function), _from_first)


def _time_between(function: Callable[..., Numbers]) -> Operation:
    return _arithmetic(function, ranges.time_between(function), _from_any)


def _compare(holds: Any, left: Array, right: Array) -> Array:
    order = decimals.order(left, right)
    return np.where(np.isnan(order), 0.0, np.where(holds(order, 0), 1.0, -1.0))


def _present(number: Array) -> Array:
    return np.where(np.isfinite(number), 1.0, -1.0)


def _as_number_bound(lows: list[Array], highs: list[Array], floor: Array) -> Bounds:
    """A belief that can still go anywhere may also end in a conflict."""
    return widened((lows[0] <= floor) & (highs[0] >= 1), lows[0], highs[0])


ARITHMETIC = {
    "+": _arithmetic(decimals.add, ranges.rising(decimals.add), _from_any),
    "-": _arithmetic(decimals.subtract, ranges.difference(decimals.subtract), _from_any),
    "*": _arithmetic(decimals.multiply, ranges.multiply, _from_factor),
    "/": _arithmetic(decimals.divide, ranges.divide, _from_first),
    "^": _arithmetic(decimals.power, ranges.power),
    "min": _arithmetic(np.minimum, ranges.rising(np.minimum)),
    "max": _arithmetic(np.maximum, ranges.rising(np.maximum)),
    "abs": _arithmetic(np.abs, ranges.absolute),
    "sqrt": _arithmetic(decimals.square_root, ranges.square_root),
    "log": _arithmetic(np.log, ranges.logarithm),
    "exp": _arithmetic(np.exp, ranges.exponential),
    "mod": _arithmetic(decimals.modulo, ranges.modulo),
    "round": _with_count(decimals.round_half_up),
    "round even": _with_count(decimals.round_half_even),
    "floor": _with_count(decimals.floor),
    "ceiling": _with_count(decimals.ceiling),
    # A period is compiled together with the date that it moves.
    "days": _with_count(calendar.add_days),
    "months": _with_count(calendar.add_months),
    "years": _with_count(calendar.add_years),
    "days between": _time_between(calendar.days_between),
    "months between": _time_between(calendar.months_between),
    "years between": _time_between(calendar.years_between),
    "year": _arithmetic(calendar.year_of, ranges.year, _from_first),
    "month": _arithmetic(calendar.month_of, ranges.counted_up_to(12)),
    "day": _arithmetic(calendar.day_of, ranges.counted_up_to(31)),
    "weekday": _arithmetic(calendar.weekday_of, ranges.counted_up_to(7)),
}
SAME = Operation(Arithmetic, np.positive, _OTHER, ranges.same, _from_first)


def _agreed(least: Array, greatest: Array) -> Array:
    return np.where(decimals.order(least, greatest) == 0, least, np.nan)


def _agreed_bound(lows: list[Array], highs: list[Array]) -> Bounds:
    value = _agreed(*lows)
    return widened((lows[0] < highs[0]) | (lows[1] < highs[1]), value, value)


AGREED = Operation(Elementwise, _agreed, _OTHER, _agreed_bound)
# As CHOOSE, but it passes on a number's range.
SELECT = Operation(Selecting, _choose, _OTHER)
OR_ELSE = Operation(FallingBack, lambda number, fallback: number, _OTHER)
UNION = Operation(Ranged, lambda one, other: np.where(one == other, one, np.nan), _OTHER, ranges.union)
HAS_RANGE = Operation(HasRange, None, _OTHER)
_SIGNS = {
    "<": np.less,
    "<=": np.less_equal,
    "=": np.equal,
    "!=": np.not_equal,
    ">=": np.greater_equal,
    ">": np.greater,
}
COMPARISONS = {
    sign: Operation(Comparing, partial(_compare, holds), _OTHER, partial(ranges.compare, holds))
    for sign, holds in _SIGNS.items()
}
SIGN_OF = {operation: sign for sign, operation in COMPARISONS.items()}
# Apart from `=`, so that nothing takes a text's fingerprint for a place on a number line.
SAME_TEXT = replace(COMPARISONS["="])
PRESENT = Operation(
    Elementwise,
    _present,
    _OTHER,
    lambda lows, highs: (_present(lows[0]), np.where(np.isnan(lows[0]), -1.0, 1.0)),
)
AS_NUMBER = Operation(Elementwise, lambda belief, floor: belief, _OTHER, _as_number_bound)
