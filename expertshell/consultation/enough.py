"""When a goal needs no more questions."""

import numpy as np

from expertshell.inference.calculi import ROUNDING, Array
from expertshell.inference.evaluation import Evaluation, doubt_band, lead_floor, standing_rows
from expertshell.inference.network import Network
from expertshell.rulebase.base import Origin, Variable

# A lead this small could be a tie once rounded.
_MARGIN = 1e-9


def has_reached(evaluation: Evaluation, goal: Variable, belief: float) -> bool:
    """Whether some value of the goal has at least this belief. Never so for a number or a decision."""
    if goal.type.is_scalar or goal.origin is Origin.DECISION:
        return False
    return bool((evaluation.values[standing_rows(evaluation.network, goal)] >= belief - ROUNDING).any())


def is_settled(network: Network, goal: Variable, low: Array, high: Array) -> bool:
    """Whether the goal has the same leader, or the same lack of one, whatever else is answered."""
    if goal.type.is_scalar:
        return False
    rows = standing_rows(network, goal)
    least, most = low[rows], high[rows]
    if len(rows) == 1:
        below, above = doubt_band(network, goal.facts[0])
        return bool(least[0] > above or most[0] < below or (below <= least[0] and most[0] <= above))
    floor = lead_floor(network, goal)
    if (most <= floor).all():
        return True
    leader = int(np.argmax(np.where(np.isnan(least), -np.inf, least)))
    if (
        least[leader] > floor
        and not (np.delete(most, leader) >= least[leader] - _MARGIN * abs(least[leader])).any()
    ):
        return True
    return goal.origin is Origin.TABLE and _keeps_lead(network, goal, low, high)


def _keeps_lead(network: Network, table: Variable, low: Array, high: Array) -> bool:
    """Whether the leading column of a `hypotheses` table stays ahead, whatever else is answered.

    It compares the leader with each other column, taking the worst answers for that pair. This is tighter
    than comparing bounds, which may assume different answers for the two columns.
    """
    columns = [network.wiring.effects_on[fact] for fact in table.facts]
    with np.errstate(all="ignore"):
        standing = np.log([network.base.priors[fact] for fact in table.facts])
        outcomes = []
        for effects in zip(*columns, strict=True):
            rows = [effect.row for effect in effects]
            if (low[rows] < high[rows]).any():
                possible = high[[clause.row for clause in effects[0].clauses]] > 0
                outcomes.append(np.log([effect.factors for effect in effects])[:, possible])
            else:
                standing += low[rows]
        leader = int(np.argmax(standing))
        lead = standing[leader] - standing
        for likelihoods in outcomes:
            lead += (likelihoods[leader] - likelihoods).min(axis=1, initial=0)
    # NaN, where an answer could rule the leader out, fails this test as it should.
    return bool((np.delete(lead, leader) > _MARGIN).all())
