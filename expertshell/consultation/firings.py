"""Which rules fired, with their arithmetic. Every figure is read from the evaluation itself."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from expertshell.consultation.agenda import Agenda
from expertshell.files.numbers import figure, short
from expertshell.inference import calculi
from expertshell.inference.effects import Effect, Mode
from expertshell.inference.expressions import Clause
from expertshell.language.rulebase import Fact
from expertshell.language.syntax import Junction, Word
from expertshell.language.unparse import expression_text

_COLUMNS_SHOWN = 4


class Firing(NamedTuple):
    """One effect at work. `gives` is a ratio, a certainty, a number or a table's factor, by `mode`."""

    rule: str
    conclusion: str
    mode: Mode
    certainty: float
    gives: float
    before: float
    after: float
    arithmetic: str


def outcome_of(agenda: Agenda, effect: Effect) -> Clause:
    """A rule's condition, or the outcome of a finding that holds best."""
    return max(effect.clauses, key=lambda clause: agenda.running.values[clause.row])


def has_fired(agenda: Agenda, effect: Effect) -> bool:
    if agenda.waiting[effect.row]:
        return False
    certainty = agenda.running.values[outcome_of(agenda, effect).row]
    if effect.mode in (Mode.ODDS, Mode.TABLE):
        return bool((abs(certainty) if effect.mode is Mode.ODDS else certainty) > calculi.ROUNDING)
    return bool(certainty > agenda.running.network.base.threshold + calculi.ROUNDING)


def strength(agenda: Agenda, effect: Effect) -> float:
    return 1.0 if effect.mode is Mode.NUMBER else float(agenda.running.values[effect.row])


def firings(agenda: Agenda, fact: Fact, shown: list[Effect]) -> list[Firing]:
    """The arithmetic of these effects on one fact, in turn, on top of what all its others give."""
    network, values = agenda.running.network, agenda.running.values
    rows = {effect.row for effect in shown}
    effects = [effect for effect in network.wiring.effects_on[fact] if effect.row not in rows] + shown
    if any(effect.row in network.looped for effect in effects):
        effects.sort(key=lambda effect: 1 if effect.row in network.looped else 2 * (values[effect.row] < 0))
    with np.errstate(all="ignore"):
        beliefs = (
            _table_beliefs(agenda, fact, effects)
            if shown[0].mode is Mode.TABLE
            else _beliefs(agenda, fact, effects)
        )
        found = {
            effect.row: _firing(agenda, effect, float(beliefs[place]), float(beliefs[place + 1]))
            for place, effect in enumerate(effects)
            if effect.row in rows
        }
    return [found[effect.row] for effect in shown]


def _beliefs(agenda: Agenda, fact: Fact, effects: list[Effect]) -> calculi.Array:
    """The belief before the first effect, and after each."""
    network = agenda.running.network
    totals = [0.0]
    for effect in effects:
        weight = float(agenda.running.values[effect.row])
        strongest = effect.mode is Mode.DEFINITION or effect.row in network.looped
        totals.append(
            weight
            if effect.mode is Mode.NUMBER
            else max(totals[-1], weight)
            if strongest
            else totals[-1] + weight
        )
    beliefs = np.array(totals)
    if effects[0].mode is Mode.ODDS:
        beliefs = calculi.probability_of(beliefs, network.base.priors[fact])
    elif effects[0].mode is Mode.CERTAINTY:
        beliefs = calculi.certainty_of(beliefs)
    return beliefs


def _table_beliefs(agenda: Agenda, fact: Fact, effects: list[Effect]) -> calculi.Array:
    network = agenda.running.network
    facts = network.base.variables[fact[0]].facts
    # A finding's effects have consecutive rows, one for each column.
    rows = np.array([effect.row for effect in effects])[:, None] + np.arange(len(facts)) - facts.index(fact)
    weights = np.vstack([np.zeros(len(facts)), agenda.running.values[rows]]).cumsum(axis=0)
    priors = np.array([network.base.priors[each] for each in facts])
    beliefs: calculi.Array = calculi.posterior(weights, weights.max(axis=1, keepdims=True), priors)
    return beliefs[:, facts.index(fact)]


def _firing(agenda: Agenda, effect: Effect, before: float, after: float) -> Firing:
    values = agenda.running.values
    clause = outcome_of(agenda, effect)
    certainty, gives = float(values[clause.row]), float(values[effect.row])
    match effect.mode:
        case Mode.ODDS:
            gives = float(np.exp(gives))
            arithmetic = f"{_odds_text(effect, certainty, gives, before)} → {figure(after)}"
        case Mode.CERTAINTY:
            gives = float(calculi.certainty_of(gives))
            arithmetic = f"{_certainty_text(clause, values)} × cf {short(effect.factors[0])} = {short(gives)}"
            if before:
                joined = "or" if effect.row in agenda.running.network.looped else "with"
                arithmetic += f", {joined} {short(before)} → {figure(after)}"
        case Mode.DEFINITION:
            arithmetic = (
                "holds" if gives == 1 else f"holds at {short(gives)}" if gives > 0 else "does not hold"
            )
        case Mode.NUMBER:
            assert effect.conclusion and effect.conclusion.formula
            formula, number = effect.conclusion.formula, "unknown" if math.isnan(gives) else short(gives)
            is_constant = isinstance(formula, Word) and formula.type == "NUMBER"
            arithmetic = number if is_constant else f"{expression_text(formula)} = {number}"
        case Mode.TABLE:
            gives = float(np.exp(gives))
            sure = "" if certainty == 1 else f" at {short(certainty)}"
            arithmetic = f"× {short(effect.factors[effect.clauses.index(clause)])}{sure} → {figure(after)}"
    label = agenda.running.network.base.label(effect.fact)
    rule = expression_text(clause.expression) if effect.mode is Mode.TABLE else effect.title
    return Firing(rule, label, effect.mode, certainty, gives, before, after, arithmetic)


def _odds_text(effect: Effect, certainty: float, ratio: float, before: float) -> str:
    ls, ln, sign = effect.factors
    weight = f"LS {short(ls)}" if certainty > 0 else f"LN {short(ln)}"
    odds = before / (1 - before) if before != 1 else math.inf
    if abs(certainty) == 1:
        step = f"{'×' if sign > 0 else '÷'} {weight}"
    else:
        step = f"× {short(ratio)} ({'against, ' * (sign < 0)}{weight} at {short(abs(certainty))})"
    result = "" if math.isnan(odds * ratio) else f" = {short(odds * ratio)}"
    return f"odds {'in conflict' if math.isnan(odds) else short(odds)} {step}{result}"


def _certainty_text(clause: Clause, values: calculi.Array) -> str:
    parts = [float(values[part.row]) for part in clause.parts]
    junction = clause.expression
    if (
        isinstance(junction, Junction)
        and junction.operator != "unless"
        and len(parts) < 5
        and len(set(map(abs, parts))) > 1
    ):
        return f"{'min' if junction.operator == 'and' else 'max'}({', '.join(map(short, parts))})"
    return short(float(values[clause.row]))


def newly_fired(before: Agenda | None, after: Agenda, most: int | None) -> tuple[list[Firing], int]:
    """What fired between two moments, in the order of inference, and how many weaker firings are left out."""
    network = after.running.network
    effects = network.wiring.effects
    if before is not None:
        rows, conditions = network.effect_rows
        old, new = before.running.values, after.running.values
        moved = (old[rows] != new[rows]) & ~(np.isnan(old[rows]) & np.isnan(new[rows]))
        # A ratio of 1 moves nothing, yet its rule has been decided.
        decided = (
            (before.waiting[rows] | (old[conditions] == 0)) & ~after.waiting[rows] & (new[conditions] != 0)
        )
        effects = [effects[index] for index in np.flatnonzero(moved | decided)]
    fired = [effect for effect in effects if has_fired(after, effect)]
    working = [effect for effect in fired if effect.mode is not Mode.ODDS or strength(after, effect)]
    fired = working if working or before is None or len(fired) > 1 else fired
    # A finding takes one line, for which its effect on the first column stands.
    lines = {first.row: first for first in (network.effects_beside(effect)[0] for effect in fired)}
    goals = {goal.key for goal in network.base.goals}
    ranked = sorted(
        lines.values(), key=lambda effect: (effect.fact[0] not in goals, -abs(strength(after, effect)))
    )
    shown = sorted(ranked[:most], key=lambda effect: (network.step_of[effect.row], effect.row))
    return _one_line_each(after, shown), len(ranked) - len(shown)


def _one_line_each(agenda: Agenda, effects: list[Effect]) -> list[Firing]:
    network = agenda.running.network
    found = dict(
        _firings_by_row(agenda, (each for effect in effects for each in network.effects_beside(effect)))
    )
    lines = []
    for effect in effects:
        line = found[effect.row]
        if line.mode is Mode.TABLE:
            table = network.base.variables[effect.fact[0]]
            columns = {
                table.choices[each.fact[1]]: found[each.row] for each in network.effects_beside(effect)
            }
            leading = sorted(columns, key=lambda name: -columns[name].after)[:_COLUMNS_SHOWN]
            steps = [f"{name} {firing.arithmetic}" for name, firing in columns.items() if name in leading]
            line = line._replace(
                conclusion=table.name, arithmetic=", ".join(steps + ["…"] * (len(columns) > len(steps)))
            )
        lines.append(line)
    return lines


def _firings_by_row(agenda: Agenda, effects: Iterable[Effect]) -> Iterable[tuple[int, Firing]]:
    by_fact: dict[Fact, list[Effect]] = {}
    for effect in effects:
        by_fact.setdefault(effect.fact, []).append(effect)
    for fact, shown in by_fact.items():
        yield from zip((effect.row for effect in shown), firings(agenda, fact, shown), strict=True)
