"""The values of one question at which some comparison turns, whatever arithmetic lies between.

The question is tried over a wide grid. Wherever the comparisons differ between two neighbours, the stretch
between them is tried again more finely, until the point is found.
"""

import math
from collections.abc import Collection, Iterable
from decimal import Decimal
from itertools import pairwise

import numpy as np

from expertshell.inference import decimals
from expertshell.inference import operations as op
from expertshell.inference.calculi import Array
from expertshell.inference.network import Answers, Network
from expertshell.values.base import Answer
from expertshell.values.quantities import Quantity

MAX_POINTS = 12  # the nearest to the present answer
_PARTS = 12
_ROUNDS = 20
_SIZES = [digit * 10.0**power for power in range(-3, 13) for digit in (1, 2, 5)]


def turning_points(
    network: Network, answers: Answers, key: str, comparisons: Collection[int], near: Iterable[float]
) -> list[float]:
    """`comparisons` are rows with two operands. `near` are further values that are worth a try."""
    quantity = network.base.variables[key].type
    assert isinstance(quantity, Quantity)
    given = answers[key].values if key in answers else ()
    centre = given[0] if given else 0.0
    grid = [start + sign * size for start in {0.0, centre} for sign in (-1, 1) for size in _SIZES]
    stretches = [_answerable(quantity, [*grid, *near, 0.0, centre, quantity.low, quantity.high])]
    turns: list[tuple[float, float]] = []
    for _ in range(_ROUNDS):
        tried = [value for stretch in stretches for value in stretch]
        outcomes = iter(
            _outcomes(network, answers, key, [quantity.answer(value) for value in tried], comparisons)
        )
        turns = []
        for stretch in stretches:
            own = [(value, next(outcomes)) for value in stretch]
            turns += [
                (low, high) for (low, before), (high, after) in pairwise(own) if (before != after).any()
            ]
        turns = sorted(turns, key=lambda turn: min(abs(end - centre) for end in turn))[: 2 * MAX_POINTS]
        stretches = [_finer(quantity, *turn) for turn in turns]
        if all(len(stretch) == 2 for stretch in stretches):
            break
    return sorted({_roundest(quantity, *turn) for turn in turns})


def _answerable(quantity: Quantity, values: Iterable[float]) -> list[float]:
    rounded = {quantity.rounded(value) for value in values if math.isfinite(value)}
    return sorted(filter(quantity.allows, rounded))


def _finer(quantity: Quantity, low: float, high: float) -> list[float]:
    if high - low <= 1e-10 * max(abs(low), abs(high), 1e-6):
        return [low, high]
    return _answerable(quantity, [low, high, *np.linspace(low, high, _PARTS + 1)[1:-1].tolist()])


def _roundest(quantity: Quantity, low: float, high: float) -> float:
    """The value with the fewest digits from one end of a short stretch to the other."""
    inside = quantity.between(low, high)
    candidates = [low, high] if inside is None else [low, inside, high]
    return min(candidates, key=lambda value: len(Decimal(repr(value)).normalize().as_tuple().digits))


def _outcomes(
    network: Network, answers: Answers, key: str, tried: list[Answer], comparisons: Collection[int]
) -> Array:
    """For each answer, how each comparison comes out, and which of its sides is the greater."""
    rows = list(comparisons)
    sides = np.array([network.wiring.graph.nodes[row].operands for row in rows]).T
    deciding = [row for row in rows if network.wiring.graph.nodes[row].operation in op.SIGN_OF]
    found = []
    for start in range(0, len(tried), network.chunk):
        values = network.run(
            network.vary(answers, [{key: each} for each in tried[start : start + network.chunk]])
        )
        with np.errstate(all="ignore"):
            orders = np.nan_to_num(decimals.order(*values[sides]), nan=2)
        found.append(np.concatenate([orders, values[deciding]]).T)
    return np.concatenate(found)
