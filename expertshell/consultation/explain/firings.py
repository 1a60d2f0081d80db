"""Which rules fired, with their arithmetic. Every figure is read from the evaluation itself."""

from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from expertshell.consultation.agenda import Agenda
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Clause
from expertshell.inference.sources.hypotheses import Likelihood
from expertshell.rulebase.base import Fact

_COLUMNS_SHOWN = 4


class Firing(NamedTuple):
    """One effect at work. `gives` is a ratio, a certainty, a number or a table's factor, by `mode`."""

    rule: str
    conclusion: str
    mode: str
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
    certainty = float(agenda.running.values[outcome_of(agenda, effect).row])
    return effect.fires(certainty, agenda.running.network.base.threshold)


def worth_showing(agenda: Agenda, fact: Fact) -> list[Effect]:
    """The effects on a fact. One that the author never wrote counts only once it has fired."""
    effects = agenda.running.network.wiring.effects_on[fact]
    return [effect for effect in effects if not effect.is_supplementary or has_fired(agenda, effect)]


def strength(agenda: Agenda, effect: Effect) -> float:
    return 1.0 if effect.gives_number else float(agenda.running.values[effect.row])


def firings(agenda: Agenda, fact: Fact, shown: list[Effect]) -> list[Firing]:
    """The arithmetic of these effects on one fact, in turn, on top of what all its others give."""
    network, values = agenda.running.network, agenda.running.values
    rows = _rows_ending(agenda, fact, shown)
    if not network.looped.isdisjoint(rows):
        # Support from outside a loop comes first, then that from within, then what speaks against.
        rows.sort(key=lambda row: (row not in network.looped and values[row] < 0, row in network.looped))
    places = dict(zip(rows, count()))
    with np.errstate(all="ignore"):
        beliefs = shown[0].beliefs_in_turn(agenda.running, rows)
        return [_firing(agenda, each, *beliefs[places[each.row] :][:2].tolist()) for each in shown]


def _rows_ending(agenda: Agenda, fact: Fact, shown: list[Effect]) -> list[int]:
    """The rows of all the effects on a fact, with these at the end."""
    last = dict.fromkeys(effect.row for effect in shown)
    return [
        *[each.row for each in agenda.final.network.wiring.effects_on[fact] if each.row not in last],
        *last,
    ]


def _firing(agenda: Agenda, effect: Effect, before: float, after: float) -> Firing:
    running, clause = agenda.running, outcome_of(agenda, effect)
    gives, arithmetic = effect.arithmetic(running, clause, before, after)
    if effect.is_shared:
        arithmetic += ", by whichever branch is still possible"
    label, certainty = running.network.base.label(effect.fact), float(running.values[clause.row])
    return Firing(
        effect.title_for(clause, running.values),
        label,
        effect.mode,
        certainty,
        gives,
        before,
        after,
        arithmetic,
    )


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
    working = [effect for effect in fired if not effect.is_idle(after.running.values)]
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
        lines = (_findings if isinstance(shown[0], Likelihood) else firings)(agenda, fact, shown)
        found.update(zip((effect.row for effect in shown), lines, strict=True))
    return [found[effect.row] for effect in effects]


def _findings(agenda: Agenda, fact: Fact, shown: list[Effect]) -> list[Firing]:
    """As `firings` for a table's first column, but each line tells of the leading columns."""
    network, lines = agenda.running.network, []
    table = network.base.variables[fact[0]]
    names = list(table.choices.values())
    assert isinstance(shown[0], Likelihood)
    with np.errstate(all="ignore"):
        beliefs = shown[0].distributions_in_turn(agenda.running, _rows_ending(agenda, fact, shown))
        beliefs = beliefs[-len(shown) - 1 :]
        for effect, (before, after) in zip(shown, pairwise(beliefs), strict=True):
            leading = sorted(np.argsort(-after, kind="stable")[:_COLUMNS_SHOWN].tolist())
            columns = network.effects_beside(effect)
            first, *others = (
                _firing(agenda, columns[at], float(before[at]), float(after[at])) for at in (0, *leading)
            )
            steps = [f"{names[at]} {each.arithmetic}" for at, each in zip(leading, others, strict=True)]
            if len(names) > len(steps):
                steps.append("…")
            lines.append(first._replace(conclusion=table.name, arithmetic=", ".join(steps)))
    return lines
