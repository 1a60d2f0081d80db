"""When a goal needs no more questions."""

import numpy as np

from expertshell.inference.calculi import ROUNDING, Array
from expertshell.inference.evaluation import Evaluation, doubt_band, lead_floor, standing_rows
from expertshell.inference.network import Network
from expertshell.inference.sources.base import belief_source
from expertshell.inference.sources.hypotheses import LEAD_MARGIN
from expertshell.rulebase.base import Variable


def has_reached(evaluation: Evaluation, goal: Variable, belief: float) -> bool:
    """Whether some value of the goal has at least this belief. Never so for a number or a decision."""
    if goal.type.is_scalar or goal.source.is_decision:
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
        and not (np.delete(most, leader) >= least[leader] - LEAD_MARGIN * abs(least[leader])).any()
    ):
        return True
    return belief_source(goal).keeps_lead(network, goal, low, high)
