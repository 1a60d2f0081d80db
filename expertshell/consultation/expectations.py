"""Compares a dialog file's `expect` with an evaluation: which figures differ, and which conclusions."""

import math
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from expertshell.errors import MAX_SUGGESTIONS, Diagnostic, did_you_mean
from expertshell.files.documents import Item
from expertshell.files.numbers import is_number, parse_number
from expertshell.inference.evaluation import Evaluation
from expertshell.inference.sources.hypotheses import HypothesesTables
from expertshell.rulebase.base import Variable
from expertshell.values.words import key_of

Expected: TypeAlias = list[tuple[Item, Item]]
Value: TypeAlias = float | str | None

_NOTHING = ("", "~", "null", "conflict", "unknown")


class Difference(NamedTuple):
    """An expectation that is not met.

    `wanted` is the expected value in the file. `actual` is the text that should replace it, with a number
    written in the same style.
    """

    diagnostic: Diagnostic
    wanted: Item | None = None  # None if no other value would mend it
    actual: str | None = None
    label: str = ""


class Change(NamedTuple):
    """A goal with another leader than before. Not `sure` if the file has no figure for today's leader."""

    goal: str
    before: str | None
    after: str | None
    sure: bool = True

    def __str__(self) -> str:
        text = f"{self.goal}: {self.before or 'no conclusion'} → {self.after or 'no conclusion'}"
        return text if self.sure else f"{text} (perhaps: no figure for {self.after} was saved)"


def leader(evaluation: Evaluation, goal: Variable) -> str | None:
    """The value that leads a goal, or those that tie; yes or no for a goal without values."""
    names = []
    for verdict in evaluation.verdicts(goal):
        _, value = verdict.fact
        if not value:
            names.append("no" if verdict.denied else "yes")
        elif verdict.denied:
            names.append(f"not {goal.choices[value]}")
        else:
            names.append(goal.choices[value])
    return ", ".join(sorted(names)) or None


def conclusions(evaluation: Evaluation) -> dict[str, str | None]:
    goals = evaluation.network.base.goals
    return {goal.name: leader(evaluation, goal) for goal in goals if not goal.type.is_scalar}


def differences(expected: Expected, evaluation: Evaluation) -> list[Difference]:
    """The expectations that the evaluation does not meet."""
    if not expected:
        return []
    labelled: dict[str, Value] = {**evaluation.beliefs}
    labels = {label.text for label, _ in expected}
    if not labels <= labelled.keys():  # most steps name only beliefs, as they are spelt
        labelled |= evaluation.results
        labels = set(labelled)
    actual = {key_of(label): labelled[label] for label in labels}
    variables = evaluation.network.base.variables
    found: list[Difference] = []
    misread = False
    for label, wanted in expected:
        key = key_of(label.text)
        if key not in actual and key in variables and variables[key].source.is_derived:
            actual[key] = leader(evaluation, variables[key])
        if key not in actual:
            misread |= key.isdigit()
            known = labelled if len(found) < MAX_SUGGESTIONS else ()
            hint = "inside {…} a number has a decimal point" if key.isdigit() else did_you_mean(key, known)
            found.append(
                Difference(Diagnostic("replay", label.span, f"nothing concludes `{label.text}`", hint))
            )
            continue
        with wanted.blamed():
            got = _mismatch(wanted.text, actual[key])
        if got:
            message = f"expected `{label.text}` to be {wanted.text or 'null'}, but got {got}"
            diagnostic = Diagnostic("replay", wanted.span, message)
            found.append(Difference(diagnostic, wanted, _written(actual[key], wanted.text), label.text))
    # In `{rain: 0,71}` the figure only seems to be 0.
    return [Difference(each.diagnostic) for each in found] if misread else found


def _places(number: str) -> int:
    """To how many decimals a written number is compared: as many as it has, but at least two."""
    mantissa, _, exponent = number.lower().replace(",", ".").partition("e")
    return min(max(2, len(mantissa.partition(".")[2]) - int(Decimal(exponent[:5] or 0))), 300)


def _mismatch(wanted: str, actual: Value) -> str:
    """An empty text if the values agree, and otherwise the actual value as text for a message.

    Numbers agree if they are equal to as many decimals as `wanted` has, and at least two.
    """
    if actual is None:
        return "" if wanted.lower() in _NOTHING else "no value"
    if isinstance(actual, str):
        return "" if key_of(actual) == key_of(wanted) else actual
    if not is_number(wanted):
        return f"{actual:g}"
    number, places = parse_number(wanted), _places(wanted)
    close = abs(actual - number) <= 0.5 * 10.0**-places + 1e-12 * max(abs(number), 10.0**-places)
    return "" if close else f"{actual:.{min(places + 2, 17)}f}"


def _written(actual: Value, old: str) -> str | None:
    """A value with the decimals, exponent and decimal comma of the one that it replaces."""
    if not isinstance(actual, float):
        return actual
    if not is_number(old):
        return f"{actual:z.4f}"
    mantissa, has_exponent, _ = old.lower().replace(",", ".").partition("e")
    text = f"{actual:z.{_places(old)}f}"
    if has_exponent and not _mismatch(short := f"{actual:.{len(mantissa.partition('.')[2])}e}", actual):
        text = short
    # `1,250` would be refused as ambiguous.
    return text.replace(".", ",") if "," in old and abs(float(text)) < 1 else text


def changes(expected: Expected, evaluation: Evaluation) -> list[Change]:
    """The goals whose leader is not the one that these expectations name, or imply by their figures."""
    saved = {key_of(label.text): wanted.text for label, wanted in expected}
    found = [_change(saved, evaluation, goal) for goal in evaluation.network.base.goals]
    return [each for each in found if each and key_of(each.before or "") != key_of(each.after or "")]


def _change(saved: dict[str, str], evaluation: Evaluation, goal: Variable) -> Change | None:
    """A goal's leader by the saved expectations and its leader now, or None if they cannot differ."""
    network = evaluation.network
    if goal.type.is_scalar:
        return None
    if goal.choices and goal.key in saved:
        name, now = saved[goal.key], leader(evaluation, goal)
        if not _mismatch(name, now):
            return None
        return Change(goal.name, None if name.lower() in _NOTHING else name, now)
    figures = {fact: saved[key] for fact in goal.facts if (key := key_of(network.base.label(fact))) in saved}
    moved = {fact: text for fact, text in figures.items() if _mismatch(text, evaluation.belief(fact))}
    if not moved or goal.source.is_decision:
        return None
    values = evaluation.values.copy()
    for fact in goal.facts:
        # A figure that still holds keeps today's full precision, so that rounding makes no tie.
        if fact in moved or fact not in figures:
            text = figures.get(fact, "")
            values[network.wiring.belief[fact]] = parse_number(text) if is_number(text) else math.nan
    before = Evaluation(network, values)
    leading = evaluation.verdicts(goal)
    sure = all(each.fact in figures for each in leading) or (
        isinstance(goal.source, HypothesesTables) and any(each.believed for each in before.verdicts(goal))
    )
    return Change(goal.name, leader(before, goal), leader(evaluation, goal), sure)
