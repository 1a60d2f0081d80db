"""The five things that a rule's conclusion can do to a fact, each with its arithmetic in words."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from expertshell.files.numbers import figure, short
from expertshell.inference import calculi
from expertshell.inference.calculi import ROUNDING, Array
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Clause
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Junction, Lookup, Word, is_literal

if TYPE_CHECKING:
    from expertshell.inference.evaluation import Evaluation


@dataclass(slots=True)
class Odds(Effect):
    """`then flu {LS 9, LN 0.2}`. The row holds the log of the ratio that multiplies the odds."""

    mode = "odds"
    is_weight = True

    def fires(self, certainty: float, threshold: float) -> bool:
        """A false condition counts too, by its LN."""
        return abs(certainty) > ROUNDING

    def is_idle(self, values: Array) -> bool:
        return not values[self.row]

    def weights_text(self) -> str:
        return f" {{LS {self.factors[0]:.4g}, LN {self.factors[1]:.4g}}}"

    def beliefs_in_turn(self, evaluation: "Evaluation", rows: list[int]) -> Array:
        prior = evaluation.network.base.priors[self.fact]
        return np.asarray(calculi.probability_of(_running_totals(evaluation, rows), prior))

    def arithmetic(
        self, evaluation: "Evaluation", clause: Clause, before: float, after: float
    ) -> tuple[float, str]:
        certainty, ratio = float(evaluation.values[clause.row]), float(np.exp(evaluation.values[self.row]))
        ls, ln, sign = self.factors
        weight = f"LS {short(ls)}" if certainty > 0 else f"LN {short(ln)}"
        if abs(certainty) == 1:
            step = f"× {weight}" if sign > 0 else f"÷ {weight}"
        else:
            side = "" if sign > 0 else "against, "
            step = f"× {short(ratio)} ({side}{weight} at {short(abs(certainty))})"
        odds = before / (1 - before) if before != 1 else math.inf
        start = "in conflict" if math.isnan(odds) else short(odds)
        result = "" if math.isnan(odds * ratio) else f" = {short(odds * ratio)}"
        return ratio, f"odds {start} {step}{result} → {figure(after)}"


@dataclass(slots=True)
class CertaintyFactor(Effect):
    """`then flu {cf 0.7}`. The row holds the weight of certainty × cf: see `calculi.certainty_weight`."""

    mode = "certainty"
    is_weight = True

    def weights_text(self) -> str:
        assert self.conclusion
        weights = self.conclusion.weights
        if not weights.weighted:
            return ""
        return f" {{cf {abs(self.factors[0]) if weights.cf is None else weights.cf:.4g}}}"

    def beliefs_in_turn(self, evaluation: "Evaluation", rows: list[int]) -> Array:
        return np.asarray(calculi.certainty_of(_running_totals(evaluation, rows)))

    def arithmetic(
        self, evaluation: "Evaluation", clause: Clause, before: float, after: float
    ) -> tuple[float, str]:
        given = float(calculi.certainty_of(evaluation.values[self.row]))
        text = f"{_certainty_text(clause, evaluation.values)} × cf {short(self.factors[0])} = {short(given)}"
        if before:
            joined = "or" if self.row in evaluation.network.looped else "with"
            so_far = "a conflict" if math.isnan(before) else short(before)
            text += f", {joined} {so_far} → {figure(after)}"
        return given, text


@dataclass(slots=True)
class Definition(Effect):
    """`then adult`, where no rule for the fact has weights. The row holds the condition's own certainty."""

    mode = "definition"

    def is_certain(self, value: float) -> bool:
        return value == 1

    def beliefs_in_turn(self, evaluation: "Evaluation", rows: list[int]) -> Array:
        return np.maximum.accumulate(_after_zero(evaluation, rows))

    def arithmetic(
        self, evaluation: "Evaluation", clause: Clause, before: float, after: float
    ) -> tuple[float, str]:
        certainty = float(evaluation.values[self.row])
        if certainty == 1:
            return certainty, "holds"
        return certainty, f"holds at {short(certainty)}" if certainty > 0 else "does not hold"


@dataclass(slots=True)
class Assignment(Effect):
    """`then fee = 20`. The row holds the number, or NaN unless the rule fires."""

    mode = "number"
    gives_number = True

    def is_certain(self, value: float) -> bool:
        return math.isfinite(value)

    def beliefs_in_turn(self, evaluation: "Evaluation", rows: list[int]) -> Array:
        return _after_zero(evaluation, rows)

    def arithmetic(
        self, evaluation: "Evaluation", clause: Clause, before: float, after: float
    ) -> tuple[float, str]:
        number = float(evaluation.values[self.row])
        return number, _formula_text(self, evaluation, number)


@dataclass(slots=True)
class Points(Effect):
    """`then score += 2`. The row holds the number that is added, or NaN unless the rule fires."""

    mode = "points"
    gives_number = True

    def beliefs_in_turn(self, evaluation: "Evaluation", rows: list[int]) -> Array:
        return np.asarray(np.nan_to_num(_after_zero(evaluation, rows)).cumsum())

    def arithmetic(
        self, evaluation: "Evaluation", clause: Clause, before: float, after: float
    ) -> tuple[float, str]:
        number = float(evaluation.values[self.row])
        return number, _formula_text(self, evaluation, number, plus="+" if number >= 0 else "")


def _after_zero(evaluation: "Evaluation", rows: list[int]) -> Array:
    return np.append(0.0, evaluation.values.take(rows))


def _running_totals(evaluation: "Evaluation", rows: list[int]) -> Array:
    """The sum of the weights so far. A rule on a loop adds nothing: it counts only if it is stronger."""
    weights, looped = _after_zero(evaluation, rows), evaluation.network.looped
    totals = weights.cumsum()
    if not looped.isdisjoint(rows):
        for at, row in enumerate(rows, 1):
            before = totals[at - 1]
            totals[at] = max(before, weights[at]) if row in looped else before + weights[at]
    return np.asarray(totals)


def _formula_text(effect: Effect, evaluation: "Evaluation", number: float, plus: str = "") -> str:
    """The formula and its value, or just the value if the formula is a plain number."""
    conclusion = effect.stated(evaluation.values)
    assert conclusion and conclusion.formula
    formula = conclusion.formula
    variable = evaluation.network.base.variables[effect.fact[0]]
    if isinstance(formula, Lookup) and math.isnan(number):
        return evaluation.shown(variable)
    value = plus + evaluation.shown_as(variable, number)
    if isinstance(formula, Lookup) or (isinstance(formula, Word) and is_literal(formula)):
        return value
    if conclusion.operator == "-=":
        return f"-({expression_text(formula)}) = {value}"
    return f"{expression_text(formula)} = {value}"


def _certainty_text(clause: Clause, values: Array) -> str:
    """A condition's certainty; as `min(1, 0.6)` where a few parts differ."""
    parts = [float(values[part.row]) for part in clause.parts]
    junction = clause.expression
    is_and_or = isinstance(junction, Junction) and junction.operator != "unless"
    if isinstance(junction, Junction) and is_and_or and len(parts) < 5 and len(set(map(abs, parts))) > 1:
        return f"{'min' if junction.operator == 'and' else 'max'}({', '.join(map(short, parts))})"
    return short(float(values[clause.row]))
