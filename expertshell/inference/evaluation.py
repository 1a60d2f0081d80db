"""What one evaluated case says: beliefs, numbers, decisions, conflicts and each goal's leader."""

import math
from collections.abc import Iterator
from itertools import chain, compress
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from expertshell.errors import ExpertShellError, listing
from expertshell.inference.calculi import ROUNDING, Array
from expertshell.inference.network import Answers, Network
from expertshell.inference.steps import Mask
from expertshell.rulebase.base import Fact, Variable
from expertshell.rulebase.placeholders import filled
from expertshell.values.base import UNKNOWN
from expertshell.values.choices import AnyOf
from expertshell.values.quantities import Quantity

NO_ANSWERS: Answers = MappingProxyType({})


class RefusedError(ExpertShellError):
    """Some answers make a `refuse` hold. The message is its text."""


class Conflict(NamedTuple):
    conclusion: str
    rules: list[str]


class Verdict(NamedTuple):
    """A value that leads its goal. `denied` marks the lone value of a goal that is held to be false."""

    fact: Fact
    denied: bool
    belief: float
    believed: bool
    advice: list[str]


def doubt_band(network: Network, fact: Fact) -> tuple[float, float]:
    """A belief above this range is believed, and one below it disbelieved."""
    if network.base.probability_prior(fact) is not None:
        return 0.5 - ROUNDING, 0.5 + ROUNDING
    return -network.base.threshold - ROUNDING, network.base.threshold + ROUNDING


def standing_rows(network: Network, goal: Variable) -> list[int]:
    """The rows by which a goal's values are ranked."""
    return network.wiring.utilities.get(goal.key) or [network.wiring.belief[fact] for fact in goal.facts]


def lead_floor(network: Network, goal: Variable) -> float:
    """What a value must exceed to lead a goal that has several."""
    certainties = any(network.base.probability_prior(fact) is None for fact in goal.facts)
    return ROUNDING if certainties and not goal.source.is_decision else -math.inf


def leaders(network: Network, goal: Variable, values: Array) -> Mask:
    """Which values lead the goal, in each case. A goal with a lone value has two rows: it, and its denial."""
    return leaders_among(network, goal, values[standing_rows(network, goal)])


def is_lone(goal: Variable) -> bool:
    return len(goal.facts) == 1 and not goal.source.is_decision


def outcomes_of(goal: Variable) -> list[str]:
    """What the rows of `leaders` stand for."""
    names = list(goal.choices.values()) or ["yes", "no"]
    return [*names, f"not {names[0]}"] if is_lone(goal) and goal.choices else names


def leaders_among(network: Network, goal: Variable, standing: Array) -> Mask:
    if is_lone(goal):
        low, high = doubt_band(network, goal.facts[0])
        return np.concatenate([standing > high, standing < low])
    top = standing.max(axis=0) if goal.source.is_decision else np.fmax.reduce(standing, axis=0)
    leading: Mask = (standing >= top - 1e-12 * np.abs(top)) & (standing > lead_floor(network, goal))
    if goal.key in network.base.exclusive:
        leading &= ~np.isnan(standing).any(axis=0)
    return leading


def in_conflict(network: Network, values: Array) -> Mask:
    """Which of the fallible facts are, in each case. A number is in conflict only where a rule gave one."""
    _, beliefs, assigned = network.fallible
    missing: Mask = np.isnan(values[beliefs])
    return missing & ~np.isnan(values[assigned]) if missing.any() else missing


class Evaluation:
    def __init__(self, network: Network, values: Array, answers: Answers = NO_ANSWERS) -> None:
        """Without the `answers`, which alone hold the wording of texts, a text cannot be shown."""
        self.network = network
        self.values = values
        self.answers = answers
        self._verdicts: dict[str, list[Verdict]] = {}

    def belief(self, fact: Fact) -> float | None:
        """A fact's belief, or a name's number; None for a conflict or a missing number."""
        return self.at(self.network.wiring.belief[fact])

    def at(self, row: int) -> float | None:
        value = float(self.values[row])
        return None if math.isnan(value) else value + 0.0

    @property
    def beliefs(self) -> dict[str, float | None]:
        numbers = self.values.take(self.network.belief_rows) + 0.0  # never −0
        beliefs = dict(zip(self.network.conclusions, numbers.tolist(), strict=True))
        if math.isnan(numbers.sum()):
            return {label: None if math.isnan(belief) else belief for label, belief in beliefs.items()}
        return beliefs

    @property
    def results(self) -> dict[str, float | str | None]:
        """The decisions, and the computed numbers, dates and texts."""
        results: dict[str, float | str | None] = {}
        for variable in self.network.computed:
            if variable.source.is_decision:
                chosen = [variable.choices[verdict.fact[1]] for verdict in self.verdicts(variable)]
                results[variable.name] = chosen[0] if chosen else None
            else:
                results[variable.name] = self.data(variable)
        return results

    def data(self, variable: Variable) -> float | str | None:
        """A scalar's value as JSON holds it."""
        value = self.belief(variable.facts[0])
        return None if value is None else self._to_data(variable, value)

    def _to_data(self, variable: Variable, value: float) -> float | str:
        own = self.answers.get(variable.key, UNKNOWN)
        return variable.type.to_data(
            value, chain([own], self.answers.values(), self.network.wiring.stand_ins)
        )

    def shown_as(self, variable: Variable, value: float) -> str:
        """A number of the evaluator in words, as a scalar's type shows it."""
        return "unknown" if math.isnan(value) else variable.type.show(self._to_data(variable, value + 0.0))

    def range_of(self, variable: Variable) -> tuple[float | str | None, float | str | None] | None:
        """The least and the greatest of a number that is only bounded, with None for an open end."""
        row = self.network.wiring.belief[variable.facts[0]]
        if not isinstance(variable.type, Quantity) or not math.isnan(self.values[row]):
            return None
        ends = [float(self.values[end]) + 0.0 for end in self.network.wiring.graph.ends_of(row)]
        least, greatest = (self._to_data(variable, end) if math.isfinite(end) else None for end in ends)
        return None if least is None and greatest is None else (least, greatest)

    @property
    def ranges(self) -> dict[str, tuple[float | str | None, float | str | None]]:
        found = ((each.name, self.range_of(each)) for each in self.network.computed if each.type.is_scalar)
        return {name: ends for name, ends in found if ends}

    def shown(self, variable: Variable) -> str:
        """The value of any name in words, as `{name}` shows it."""
        if isinstance(variable.type, Quantity) and (ends := self.range_of(variable)):
            return variable.type.show_range(*ends)
        if variable.type.is_scalar:
            return self.shown_as(variable, float(self.values[self.network.wiring.belief[variable.facts[0]]]))
        if isinstance(variable.type, AnyOf):
            rows, level = self.network.wiring.belief, self.network.base.threshold
            held = [fact[1] for fact in variable.slots if fact in rows and self.values[rows[fact]] > level]
            return listing((variable.type.menu[choice] for choice in held), most=100) or "unknown"
        leading = compress(outcomes_of(variable), leaders(self.network, variable, self.values))
        return listing(leading, "or") or "unknown"

    def filled(self, text: str) -> str:
        """An author's text with the value of each `{name}`."""
        return filled(text, self.network.base.variables, self.shown) if "{" in text else text

    def check_refusals(self, certain: Array | None = None) -> None:
        """Raise if a `refuse` holds: in these values or, while a dialog goes on, in its lower bounds."""
        values = self.values if certain is None else certain
        for refusal, row in zip(self.network.base.refusals, self.network.wiring.refusals, strict=True):
            if values[row] > 0:
                raise RefusedError(self.filled(refusal.text))

    @property
    def utilities(self) -> dict[str, dict[str, float | None]]:
        variables = self.network.base.variables
        return {
            variables[key].name: dict(zip(variables[key].choices.values(), map(self.at, rows), strict=True))
            for key, rows in self.network.wiring.utilities.items()
        }

    def in_conflict(self, fact: Fact) -> bool:
        wiring = self.network.wiring
        if self.network.base.variables[fact[0]].type.is_scalar:
            return (
                fact in wiring.assigned
                and self.belief(fact) is None
                and self.at(wiring.assigned[fact]) is not None
            )
        return self.belief(fact) is None

    @property
    def conflicts(self) -> list[Conflict]:
        base, wiring = self.network.base, self.network.wiring
        found: dict[str, set[str]] = {}
        for fact in compress(self.network.fallible[0], in_conflict(self.network, self.values).tolist()):
            table = base.variables[fact[0]].source.is_distribution or fact[0] in base.exclusive
            culprits = found.setdefault(base.variables[fact[0]].name if table else base.label(fact), set())
            for effect in wiring.effects_on[fact]:
                if effect.is_certain(self.values[effect.row]):
                    culprits.update(effect.culprits(self.values))
        return [
            Conflict(label, sorted(rules, key=lambda rule: (len(rule), rule)))
            for label, rules in found.items()
        ]

    def verdicts(self, goal: Variable) -> list[Verdict]:
        """The goal's leader; several if they tie, and none while nothing stands out."""
        if goal.key not in self._verdicts:
            self._verdicts[goal.key] = [] if goal.type.is_scalar else list(self._leading(goal))
        return self._verdicts[goal.key]

    def _leading(self, goal: Variable) -> Iterator[Verdict]:
        rows = standing_rows(self.network, goal)
        for index in np.flatnonzero(leaders(self.network, goal, self.values)):
            denied, place = divmod(int(index), len(rows))
            fact, belief = goal.facts[place], float(self.values[rows[place]]) + 0.0
            believed = bool(denied) or goal.source.is_decision or belief > doubt_band(self.network, fact)[1]
            advice = self.network.base.advice.get((fact, bool(denied)), []) if believed else []
            yield Verdict(fact, bool(denied), belief, believed, list(map(self.filled, advice)))


def evaluate(network: Network, answers: Answers) -> Evaluation:
    """The final result: whatever has no answer is unknown."""
    return Evaluation(network, network.run(network.encode(answers)), answers)


def accepted(network: Network, answers: Answers) -> Evaluation:
    """As `evaluate`, for answers that someone gives together. Raises if a `refuse` holds for them."""
    evaluation = evaluate(network, answers)
    evaluation.check_refusals()
    return evaluation
