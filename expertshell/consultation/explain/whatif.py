"""`whatif`: how the goals would differ under other answers."""

import math
from typing import NamedTuple

from expertshell.consultation.outcome import shown_results
from expertshell.consultation.session import Consultation
from expertshell.errors import listing
from expertshell.files.numbers import figure
from expertshell.inference.evaluation import Evaluation
from expertshell.values.base import Answer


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
    changed = [
        goal.name
        for goal in base.goals
        if goal.name in old
        and (old[goal.name], before.range_of(goal)) != (new[goal.name], after.range_of(goal))
    ]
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
