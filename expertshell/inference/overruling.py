"""Columns that answer a name which rules also conclude. The answer wins, so the user is told of it."""

from collections.abc import Iterable

import numpy as np

from expertshell.errors import counted
from expertshell.inference.calculi import ROUNDING
from expertshell.inference.network import Cases, Network
from expertshell.inference.steps import Mask
from expertshell.kernels import Floats
from expertshell.rulebase.base import RuleBase, Variable


def overruled(base: RuleBase, keys: Iterable[str]) -> list[Variable]:
    """Those of these questions that have rules too."""
    return [base.variables[key] for key in keys if base.variables[key].source.is_concluded]


def disagreements(network: Network, variable: Variable, values: Floats) -> Mask:
    """For each evaluated case, whether the rules for a name conclude something other than its answer.

    There is no disagreement where the answer is unknown, or where the rules conclude nothing.
    """
    rows = [network.wiring.value[slot] for slot in variable.slots]
    answered = values[rows]
    concluded = _by_rules_alone(network, variable, values)[rows]
    if variable.type.is_scalar:
        both_known = ~np.isnan(answered[0]) & ~np.isnan(concluded[0])
        return np.asarray(both_known & (answered[0] != concluded[0]))
    level = network.base.threshold + ROUNDING
    only_rules_affirm = (concluded > level) & (answered <= ROUNDING)
    only_rules_deny = (concluded < -level) & (answered > ROUNDING)
    return np.asarray((only_rules_affirm | only_rules_deny).any(axis=0))


def _by_rules_alone(network: Network, variable: Variable, values: Floats) -> Floats:
    """The same cases evaluated again, without this name's answer and without its default."""
    wiring = network.wiring
    rows = [*wiring.inputs[variable.key], *wiring.defaults.get(variable.key, ())]
    without = values.copy()
    without[rows] = network.blank[rows, None]
    pinned = np.zeros(values.shape, bool)
    pinned[rows] = True
    return network.run(Cases(without, pinned))


def overruling_notice(column: str, variable: Variable, disagreeing_rows: int) -> str:
    return (
        f"The column `{column}` overrules the rules for `{variable.name}`; "
        f"they disagree in {counted(disagreeing_rows, 'row')}."
    )
