"""Which rules fired, with their arithmetic. Every figure is read from the evaluation itself."""

import math
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from expertshell.consultation.agenda import Agenda
from expertshell.files.numbers import figure, short
from expertshell.inference import calculi
from expertshell.inference.effects import Effect, Mode
from expertshell.inference.expressions import Clause
from expertshell.rulebase.base import Fact
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Junction, Word, is_literal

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


def worth_showing(agenda: Agenda, fact: Fact) -> list[Effect]:
    """The effects on a fact. One that stands for several branches counts only once it has fired."""
    effects = agenda.running.network.wiring.effects_on[fact]
    return [effect for effect in effects if not effect.is_shared or has_fired(agenda, effect)]


def strength(agenda: Agenda, effect: Effect) -> float:
    return 1.0 if effect.gives_number else float(agenda.running.values[effect.row])


def firings(agenda: Agenda, fact: Fact, shown: list[Effect]) -> list[Firing]:
    """The arithmetic of these effects on one fact, in turn, on top of what all its others give."""
    network, values = agenda.running.network, agenda.running.values
    rows, mode = _rows_ending(agenda, fact, shown), shown[0].mode
    if not network.looped.isdisjoint(rows):
        rows.sort(key=lambda row: 1 if row in network.looped else 2 * (values[row] < 0))
    places = dict(zip(rows, count()))
    with np.errstate(all="ignore"):
        beliefs = (
            _table_beliefs(agenda, fact, rows)[:, network.base.variables[fact[0]].facts.index(fact)]
            if mode is Mode.TABLE
            else _beliefs(agenda, fact, mode, rows)
        )
        return [_firing(agenda, each, *beliefs[places[each.row] :][:2].tolist()) for each in shown]


def _rows_ending(agenda: Agenda, fact: Fact, shown: list[Effect]) -> list[int]:
    """The rows of all the effects on a fact, with these at the end."""
    last = dict.fromkeys(effect.row for effect in shown)
    return [
        *[each.row for each in agenda.final.network.wiring.effects_on[fact] if each.row not in last],
        *last,
    ]


def _beliefs(agenda: Agenda, fact: Fact, mode: Mode, rows: list[int]) -> calculi.Array:
    """The belief before the first effect, and after each."""
    network, weights = agenda.running.network, np.append(0.0, agenda.running.values.take(rows))
    if mode is Mode.POINTS:
        return np.asarray(np.nan_to_num(weights).cumsum())
    if mode in (Mode.NUMBER, Mode.DEFINITION):
        return weights if mode is Mode.NUMBER else np.maximum.accumulate(weights)
    totals = weights.cumsum()
    if not network.looped.isdisjoint(rows):
        for at, row in enumerate(rows, 1):
            before = totals[at - 1]
            totals[at] = max(before, weights[at]) if row in network.looped else before + weights[at]
    beliefs: calculi.Array = (
        calculi.probability_of(totals, network.base.priors[fact])
        if mode is Mode.ODDS
        else calculi.certainty_of(totals)
    )
    return beliefs


def _table_beliefs(agenda: Agenda, fact: Fact, rows: list[int]) -> calculi.Array:
    network = agenda.running.network
    facts = network.base.variables[fact[0]].facts
    # A finding's effects have consecutive rows, one for each column.
    cells = np.array(rows)[:, None] + np.arange(len(facts)) - facts.index(fact)
    weights = np.vstack([np.zeros(len(facts)), agenda.running.values[cells]]).cumsum(axis=0)
    priors = np.array([network.base.priors[each] for each in facts])
    return calculi.posterior(weights, weights.max(axis=1, keepdims=True), priors)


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
                so_far = "a conflict" if math.isnan(before) else short(before)
                arithmetic += f", {joined} {so_far} → {figure(after)}"
        case Mode.DEFINITION:
            arithmetic = (
                "holds" if gives == 1 else f"holds at {short(gives)}" if gives > 0 else "does not hold"
            )
        case Mode.NUMBER | Mode.POINTS:
            arithmetic = _number_text(agenda, effect, gives)
        case Mode.TABLE:
            gives = float(np.exp(gives))
            sure = "" if certainty == 1 else f" at {short(certainty)}"
            arithmetic = f"× {short(effect.factors[effect.clauses.index(clause)])}{sure} → {figure(after)}"
    if effect.is_shared:
        arithmetic += ", by whichever branch is still possible"
    label = agenda.running.network.base.label(effect.fact)
    rule = expression_text(clause.expression) if effect.mode is Mode.TABLE else effect.title
    return Firing(rule, label, effect.mode, certainty, gives, before, after, arithmetic)


def _number_text(agenda: Agenda, effect: Effect, number: float) -> str:
    """The formula and its value; for points, with their sign."""
    assert effect.conclusion and effect.conclusion.formula
    formula, variable = effect.conclusion.formula, agenda.running.network.base.variables[effect.fact[0]]
    value, written = agenda.running.shown_as(variable, number), expression_text(formula)
    if effect.mode is Mode.POINTS:
        value = f"+{value}" if number >= 0 else value
        written = f"-({written})" if effect.conclusion.operator == "-=" else written
    return value if isinstance(formula, Word) and is_literal(formula) else f"{written} = {value}"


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
    by_fact: dict[Fact, list[Effect]] = {}
    for effect in effects:
        by_fact.setdefault(effect.fact, []).append(effect)
    found: dict[int, Firing] = {}
    for fact, shown in by_fact.items():
        lines = (_findings if shown[0].mode is Mode.TABLE else firings)(agenda, fact, shown)
        found.update(zip((effect.row for effect in shown), lines, strict=True))
    return [found[effect.row] for effect in effects]


def _findings(agenda: Agenda, fact: Fact, shown: list[Effect]) -> list[Firing]:
    """As `firings` for a table's first column, but each line tells of the leading columns."""
    network, lines = agenda.running.network, []
    table = network.base.variables[fact[0]]
    names = list(table.choices.values())
    with np.errstate(all="ignore"):
        beliefs = _table_beliefs(agenda, fact, _rows_ending(agenda, fact, shown))[-len(shown) - 1 :]
        for effect, (before, after) in zip(shown, pairwise(beliefs), strict=True):
            leading = sorted(np.argsort(-after, kind="stable")[:_COLUMNS_SHOWN].tolist())
            columns = network.effects_beside(effect)
            first, *others = (
                _firing(agenda, columns[at], float(before[at]), float(after[at])) for at in (0, *leading)
            )
            steps = [f"{names[at]} {each.arithmetic}" for at, each in zip(leading, others, strict=True)]
            text = ", ".join(steps + ["…"] * (len(names) > len(steps)))
            lines.append(first._replace(conclusion=table.name, arithmetic=text))
    return lines
