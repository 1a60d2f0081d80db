"""Trying other answers without giving them: `whatif`, and `flip`'s search for the fewest that matter."""

import math
from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np

from expertshell.consultation.outcome import shown_results
from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.numbers import figure
from expertshell.inference.evaluation import Evaluation, evaluate, leaders, standing_rows
from expertshell.language.rulebase import Origin, Variable
from expertshell.values.base import Answer

# Rows × cases that `flip` evaluates at most, a second or two of work.
MAX_FLIP_CELLS = 200_000_000
MAX_FLIP_CASES = 300_000
MAX_FLIPS = 3


class Shift(NamedTuple):
    """A belief or a value that differs, with both sides in words."""

    name: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.name} {self.before} → {self.after}"


def shifts(before: Evaluation, after: Evaluation) -> list[Shift]:
    """How the goals differ between two evaluations: decisions and numbers, then the largest moves."""
    base = before.network.base
    old, new = before.results, after.results
    changed = [goal.name for goal in base.goals if goal.name in old and old[goal.name] != new[goal.name]]
    old_texts, new_texts = (shown_results(each) if changed else {} for each in (before, after))
    found = [Shift(name, old_texts[name], new_texts[name]) for name in changed]
    facts = [
        fact for goal in base.goals if goal.name not in old and not goal.type.is_scalar for fact in goal.facts
    ]
    pairs = [(fact, before.belief(fact), after.belief(fact)) for fact in facts]
    sizes = {
        fact: math.inf if was is None or now is None else abs(now - was)
        for fact, was, now in pairs
        if was != now
    }
    moved = sorted(
        (pair for pair in pairs if sizes.get(pair[0], 0) > 1e-12), key=lambda pair: -sizes[pair[0]]
    )
    return found + [Shift(base.label(fact), figure(was, 2), figure(now, 2)) for fact, was, now in moved]


def changes_text(consultation: Consultation, changes: dict[str, Answer]) -> str:
    old = {
        key: f" (not {answer.text})"
        for key, answer in consultation.answers.items()
        if answer != changes.get(key)
    }
    names = consultation.base.variables
    return listing(
        (f"{names[key].name} = {answer.text}{old.get(key, '')}" for key, answer in changes.items()), most=20
    )


def leader_text(evaluation: Evaluation, goal: Variable) -> str:
    base = evaluation.network.base
    texts = [
        f"{'not ' * each.denied}{base.label(each.fact)}"
        + f" ({figure(each.belief, 2)})" * (goal.origin is not Origin.DECISION)
        for each in evaluation.verdicts(goal)
    ]
    return listing(texts, most=3) or f"no conclusion about {goal.name}"


class Flip(NamedTuple):
    changes: dict[str, Answer]
    result: Evaluation


class FlipSearch(NamedTuple):
    goal: Variable
    flips: list[Flip]  # all of the same, smallest size
    searched: int  # every way of changing up to this many answers was tried
    changeable: int

    @property
    def summary(self) -> str:
        """Follows a sentence that names the leader."""
        if self.flips:
            return f"It takes {counted(self.searched, 'changed answer')} to change that:"
        if self.searched < self.changeable:
            tried = f"Changing up to {self.searched} of the {self.changeable} answers"
            return f"{tried} does not change that. More were not tried."
        return f"No change to the {counted(self.changeable, 'answer')} that bear on it changes that."


def goal_to_flip(consultation: Consultation, text: str) -> Variable:
    """The one that a user names, or else the first; or, of several yes/no goals, the one most believed."""
    if text:
        return consultation.base.variables[consultation.base.facts_named(text)[0][0]]
    goals = [goal for goal in consultation.base.goals if not goal.type.is_scalar]
    if not goals:
        raise ExpertShellError(f"{consultation.base.name} has no goal with a leading conclusion")
    rivals = [goal for goal in goals if len(goal.facts) == 1 and goal.origin is not Origin.DECISION]
    if goals[0] not in rivals[:1]:
        return goals[0]
    return max(rivals, key=lambda goal: consultation.agenda.final.belief(goal.facts[0]) or 0)


def flip(consultation: Consultation, goal: Variable) -> FlipSearch:
    network, answers = consultation.network, consultation.answers
    keys = _answers_behind(consultation, goal)
    options = {
        key: consultation.alternatives.instead_of(consultation.base.variables[key], answers[key])
        for key in keys
    }
    now = leaders(network, goal, consultation.agenda.final.values)
    room = min(MAX_FLIP_CASES, MAX_FLIP_CELLS // len(network.blank))
    counts = [1]  # of the ways to change 0, 1, 2… answers
    for choices in options.values():
        counts = [
            same + fewer * len(choices) for same, fewer in zip([*counts, 0], [0, *counts], strict=True)
        ][:21]
    for size, count in enumerate(counts[1:], 1):
        if (room := room - count) < 0 and size > 1:
            return FlipSearch(goal, [], size - 1, len(keys))
        found: dict[tuple[str, ...], dict[str, Answer]] = {}
        trials = _changes(options, size)
        while chunk := list(islice(trials, network.chunk)):
            values = network.run(network.vary(answers, chunk))
            differs = (now != leaders(network, goal, values).T).any(axis=1)
            for index in np.flatnonzero(differs & ~network.is_refused(values)):
                found.setdefault(tuple(chunk[index]), chunk[index])
        if found:
            # Giving another answer says more than taking one back.
            plainest = sorted(
                found.values(), key=lambda change: sum(answer.unknown for answer in change.values())
            )
            flips = [
                Flip(change, evaluate(network, {**answers, **change})) for change in plainest[:MAX_FLIPS]
            ]
            return FlipSearch(goal, flips, size, len(keys))
    return FlipSearch(goal, [], len(counts) - 1, len(keys))


def _changes(options: dict[str, list[Answer]], size: int) -> Iterator[dict[str, Answer]]:
    for keys in combinations(options, size):
        for answers in product(*(options[key] for key in keys)):
            yield dict(zip(keys, answers, strict=True))


def _answers_behind(consultation: Consultation, goal: Variable) -> list[str]:
    """The answers from which some path leads to the goal."""
    wiring = consultation.network.wiring
    todo = standing_rows(consultation.network, goal).copy()
    behind = set(todo)
    while todo:
        for operand in wiring.graph.nodes[todo.pop()].operands:
            if operand not in behind:
                behind.add(operand)
                todo.append(operand)
    variables = consultation.base.variables
    return [
        key
        for key in consultation.answers
        if not behind.isdisjoint(
            wiring.inputs.get(key) or [wiring.belief[fact] for fact in variables[key].facts]
        )
    ]
