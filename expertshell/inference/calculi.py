"""The two calculi as pure functions on arrays.

Both add up log weights, so the order of the rules cannot matter and thousands of them cannot overflow.
A certain rule weighs infinity; certain rules on both sides add up to NaN, which marks a conflict.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from expertshell.values.sureness import mb_minus_md

Array: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = Any  # arrays or plain floats

# Half of the twelfth decimal: `x > level + ROUNDING` is `round(x, 12) > level`.
ROUNDING = 5e-13


def certainty_weight(certainty: Numbers, cf: Numbers, level: Numbers) -> Numbers:
    """The weight of what a MYCIN rule gives: certainty × cf if the certainty is above the level, else 0.

    MYCIN combines two positive factors as a + b − ab, which is 1 − (1 − a)(1 − b), and factors of opposite
    signs as (a + b) / (1 − min(|a|, |b|)). With the weight ±ln(1 / (1 − |a|)), all its cases are one sum.
    """
    if_fired = np.where(certainty > level, certainty, 0.0)
    given = if_fired * np.abs(cf)
    return np.copysign(np.log1p(-given), cf)


def certainty_of(weight: Numbers) -> Numbers:
    """The certainty factor of a total weight. Adding weights is MYCIN's combining function."""
    return np.copysign(np.expm1(-np.abs(weight)), weight)


def ratio_shares(prior: float, ratio: float) -> tuple[float, float]:
    """By how much a likelihood ratio scales P(H), and by how much P(not H)."""
    if ratio == np.inf:
        return 1 / prior, 0.0
    evidence = prior * ratio + (1 - prior)
    return ratio / evidence, 1 / evidence


def odds_weight(
    certainty: Numbers,
    ls_for: Numbers,
    ls_against: Numbers,
    ln_for: Numbers,
    ln_against: Numbers,
    sign: Numbers,
) -> Numbers:
    """PROSPECTOR: the log ratio of a rule that moves P a share |certainty| of the way to P⁺ or P⁻."""
    true = certainty > 0
    share = np.abs(certainty)
    doubt = 1 - share
    scaled_for = doubt + share * np.where(true, ls_for, ln_for)
    scaled_against = doubt + share * np.where(true, ls_against, ln_against)
    return sign * np.log(scaled_for / scaled_against)


def probability_of(weight: Numbers, prior: Numbers) -> Numbers:
    """The probability at prior odds × exp(weight)."""
    return prior / (prior + (1 - prior) * np.exp(-weight))


def posterior(weights: Array, greatest: Array, priors: Array) -> Array:
    """Bayes' rule along the last axis, from log likelihoods. Taking off the greatest prevents underflow."""
    joint = priors * np.exp(weights - greatest)
    shares: Array = joint / joint.sum(axis=-1, keepdims=True)
    return shares


def probability_at(certainty: Numbers, prior: Numbers) -> Numbers:
    """The inverse of `mb_minus_md`."""
    return prior + certainty * np.where(certainty > 0, 1 - prior, prior)


def cf_from_ls(ls: float, prior: float) -> float:
    return float(mb_minus_md(prior * ratio_shares(prior, ls)[0], prior))
