"""One-line conversions between probabilities, odds, likelihood ratios and certainty factors."""

import math
from collections.abc import Callable
from typing import Any

import click
import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.files.numbers import parse_fraction
from expertshell.inference import calculi
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns
from expertshell.syntax.weights import check_prior, likelihood_ratios
from expertshell.toolkits.results import number
from expertshell.values.sureness import mb_minus_md


def _share(name: str) -> Callable[[Any], Any]:
    return click.argument(name, type=take.number_type(name.upper(), 0, 1))


def _ratio(name: str) -> ArgumentType:
    finite = take.number_type(name, 0, math.inf).parse
    return ArgumentType(name, parse=lambda text: math.inf if text.lower() in ("inf", "∞") else finite(text))


def _figures(figures: dict[str, Any]) -> Result:
    values = {name: float(value) + 0.0 for name, value in figures.items()}
    return Result(
        columns((name, number(value)) for name, value in values.items()),
        lambda: {name.lower().replace(" ", "_"): value for name, value in values.items()},
    )


def _odds(weight_for: float, against: float) -> float:
    return weight_for / against if against else math.inf


def _total(weights: Any) -> float:
    if math.isnan(total := float(np.sum(weights))):
        raise ExpertShellError("this is a conflict: certain evidence for, and certain evidence against")
    return total


@command("prob odds", Section.PROBABILITY, "prob odds 0.2", "prob odds 1:4", verbatim=True)
@click.argument("text", type=ArgumentType("P|FOR:AGAINST"))
def odds(shell: Shell, text: str) -> Result:
    """Turn a probability into odds, or odds into a probability."""
    sides = [parse_fraction(side) for side in text.split(":", 1)]
    weight_for, against = sides if sides[1:] else (sides[0], 1 - sides[0])
    if min(weight_for, against) < 0 or not 0 < weight_for + against < math.inf:
        raise ExpertShellError(f"`{text}` is neither a probability nor odds", "write `0.75` or `3:1`")
    return _figures({"probability": weight_for / (weight_for + against), "odds": _odds(weight_for, against)})


@command(
    "prob posterior", Section.PROBABILITY, "prob posterior 0.5 2.5", "prob posterior 0.03 20 4", verbatim=True
)
@_share("prior")
@click.argument("ratios", type=_ratio("LS"), nargs=-1, required=True)
def posterior(shell: Shell, prior: float, ratios: tuple[float, ...]) -> Result:
    """Update a prior by one or more likelihood ratios, LS or LN."""
    check_prior(prior)
    with np.errstate(all="ignore"):
        weight, before = _total(np.log(ratios)), _odds(prior, 1 - prior)
        after, probability = before * np.exp(weight), calculi.probability_of(weight, prior)
    return _figures({"prior odds": before, "posterior odds": after, "posterior": probability})


@command("prob ratios", Section.PROBABILITY, "prob ratios 0.95 0.99", verbatim=True)
@_share("sensitivity")
@_share("specificity")
def ratios(shell: Shell, sensitivity: float, specificity: float) -> Result:
    """Turn a test's sensitivity and specificity into LS and LN."""
    return _figures(dict(zip(("LS", "LN"), likelihood_ratios(sensitivity, specificity), strict=True)))


@command("prob sensitivity", Section.PROBABILITY, "prob sensitivity 2.5 0.6", verbatim=True)
@click.argument("ls", type=_ratio("LS"))
@click.argument("ln", type=_ratio("LN"))
def sensitivity(shell: Shell, ls: float, ln: float) -> Result:
    """Turn LS and LN into the sensitivity and specificity that give them."""
    if ls == ln == 1:
        raise ExpertShellError("any test that says nothing has LS 1 and LN 1", "its two figures add up to 1")
    if not min(ls, ln) < 1 < max(ls, ln):
        raise ExpertShellError(
            f"no test has LS {ls:g} and LN {ln:g}", "if one result speaks for, the other speaks against"
        )
    if ls > 1:
        hits = (1 - ln) / (1 - ln / ls)
        return _figures({"sensitivity": hits, "specificity": 1 - hits / ls})
    misses = (1 - ls) / (1 - ls / ln)
    return _figures({"sensitivity": 1 - misses, "specificity": misses / ln})


@command("prob cf", Section.PROBABILITY, "prob cf 0.5 0.8", verbatim=True)
@_share("prior")
@_share("posterior")
def cf(shell: Shell, prior: float, posterior: float) -> Result:
    """Turn a prior and a posterior into belief, disbelief and a certainty factor."""
    check_prior(prior)
    certainty = float(mb_minus_md(posterior, prior))
    return _figures({"MB": max(certainty, 0), "MD": max(-certainty, 0), "cf": certainty})


@command("prob combine", Section.PROBABILITY, "prob combine 0.8 0.6", "prob combine 0.8 -0.6", verbatim=True)
@click.argument("factors", type=take.number_type("CF", -1, 1), nargs=-1, required=True)
def combine(shell: Shell, factors: tuple[float, ...]) -> Result:
    """Combine the certainty factors of several rules for one conclusion."""
    with np.errstate(all="ignore"):
        return _figures(
            {"cf": calculi.certainty_of(_total(calculi.certainty_weight(1, np.array(factors), 0)))}
        )
