"""The result of a consultation for the shell, the web pages and the API: ranked, in words, and as data."""

from collections.abc import Iterable
from typing import NamedTuple

from expertshell.consultation.open_points import OpenPoints, is_settled
from expertshell.errors import listing
from expertshell.files.numbers import figure, short
from expertshell.inference.evaluation import Evaluation, Verdict
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.values.choices import AnyOf
from expertshell.values.sureness import HEDGES

_FEW = 5
_MAX_EXPLAINED = 20
_LIKELY = {0.99: "almost certain", 0.9: "very likely", 0.65: "likely", 0.5: "more likely than not"}
_UNLIKELY = {0.35: "less likely than not", 0.1: "unlikely", 0.0: "very unlikely"}


class WordedConclusion(NamedTuple):
    """What is concluded, how firmly it is held, and what to do about it."""

    subject: str
    words: str
    advice: list[str]

    @property
    def ending(self) -> str:
        """What follows the subject in a sentence."""
        if not self.words:
            return ""
        separator = ", " if ": " in self.subject else ": "
        return separator + self.words

    def __str__(self) -> str:
        return self.subject + self.ending


def ranked(evaluation: Evaluation, facts: Iterable[Fact]) -> list[Fact]:
    """The facts sorted by belief, the highest first. Those in conflict come before all others."""
    return sorted(
        facts, key=lambda fact: (-2 if (belief := evaluation.belief(fact)) is None else -belief, fact)
    )


def contenders(evaluation: Evaluation) -> list[Fact]:
    """The goals' values, most believed first, without those that nothing speaks for if there are many."""
    base = evaluation.network.base
    goals = [goal for goal in base.goals if not goal.type.is_scalar and not goal.source.is_decision]
    beliefs = {fact: evaluation.belief(fact) for goal in goals for fact in goal.facts}
    few = len(beliefs) <= _FEW
    shown = [
        fact
        for fact, belief in beliefs.items()
        if belief is None or belief > 0 or (few and (belief or base.probability_prior(fact)))
    ]
    return ranked(evaluation, shown)


def value_text(value: float | str | None) -> str:
    if value is None:
        return "unknown"
    return value if isinstance(value, str) else short(value)


def shown_results(evaluation: Evaluation) -> dict[str, str]:
    """Each decision and computed value in words, by name."""
    results = evaluation.results
    return {
        each.name: evaluation.shown(each) if each.type.is_scalar else value_text(results[each.name])
        for each in evaluation.network.computed
    }


def goal_results(evaluation: Evaluation) -> dict[str, str]:
    """The entries of `shown_results` that are goals and have a value or a range."""
    goals = {goal.name for goal in evaluation.network.base.goals}
    shown = shown_results(evaluation)
    return {name: text for name, text in shown.items() if name in goals and text != "unknown"}


def _in_words(base: RuleBase, verdict: Verdict) -> str:
    """A verdict's belief as a phrase, such as "very likely" or "too weak to count"."""
    belief = round(verdict.belief, 12)
    if base.probability_prior(verdict.fact) is None:
        hedge = next((word for word, level in HEDGES.items() if abs(belief) >= level), "maybe")
        if belief < 0:
            return f"{hedge} not"
        return hedge if verdict.believed else "too weak to count"
    if belief in (0, 1):
        return "certain" if belief else "ruled out"
    if not verdict.believed:
        return "the likeliest, but not likely"
    return next(words for level, words in (_LIKELY | _UNLIKELY).items() if belief > level)


def _tie(goal: Variable, verdicts: list[Verdict]) -> str:
    """The words to add if several values lead a goal, such as ", in a tie". Otherwise ""."""
    if len(verdicts) < 2 or (verdicts[0].belief == 1 and isinstance(goal.type, AnyOf)):
        return ""
    if verdicts[0].belief != 1 or goal.source.is_decision:
        return ", in a tie"
    return ", both at once" if len(verdicts) == 2 else ", all at once"


def _could_settle(open_points: OpenPoints, goal: Variable) -> str:
    """A phrase that names the unanswered questions which could settle a goal, or ""."""
    missing = open_points.missing_for(goal)
    if len(missing) > 1:
        return f"answers to {listing(missing, most=5)} could settle it"
    return f"an answer to {missing[0]} could settle it" if missing else ""


def _rank(goal: Variable, verdict: Verdict) -> float:
    """Sorts what is believed first, then decisions, then what is denied; each by falling belief."""
    if goal.source.is_decision:
        return 2
    return 3 - verdict.belief if verdict.denied else -verdict.belief


def conclusions(evaluation: Evaluation) -> list[WordedConclusion]:
    """The conclusions in words: one for each leading value of each goal, the most believed first."""
    base = evaluation.network.base
    found: list[tuple[float, str, str, list[str]]] = []
    open_points, unsettled = OpenPoints(evaluation), []
    for goal in base.goals:
        verdicts = evaluation.verdicts(goal)
        tie = _tie(goal, verdicts)
        for verdict in verdicts:
            if goal.source.is_decision:
                subject = f"{goal.name}: {goal.choices[verdict.fact[1]]}"
                words = f"expected utility {short(verdict.belief)}"
            else:
                subject = base.label(verdict.fact)
                words = f"{_in_words(base, verdict)} ({figure(verdict.belief, 2)})"
            order = _rank(goal, verdict)
            found.append((order, subject, words + tie, verdict.advice))
        if goal.type.is_scalar and evaluation.belief(goal.facts[0]) is not None:
            found.append((1, f"{goal.name} = {evaluation.shown(goal)}", "", []))
        elif goal.type.is_scalar and evaluation.range_of(goal):
            found.append((1, f"{goal.name}: {evaluation.shown(goal)}", _could_settle(open_points, goal), []))
        elif not is_settled(evaluation, goal):
            unsettled.append(goal)
    found.sort(key=lambda each: each[0])
    # Where something is believed, the bars say enough about what is not.
    believed = any(order <= 0 for order, *_ in found)
    for place, goal in enumerate(unsettled):
        if not believed or len(base.goals) <= _FEW:
            could = _could_settle(open_points, goal) if place < _MAX_EXPLAINED else ""
            # Beside another conclusion, it is worth a line only if an answer could settle it.
            words = "; ".join(
                filter(None, ["these answers do not settle it", could.removesuffix(" settle it")])
            )
            found.append((2 if could else 5, goal.name, words, []))
    return [
        WordedConclusion(subject, words, list(advice))
        for order, subject, words, advice in found
        if not believed or order <= 2 or advice
    ]


def conflict_texts(evaluation: Evaluation) -> list[str]:
    return [
        f"{conflict.conclusion} has no value: {listing(conflict.rules)} cannot all be right"
        for conflict in evaluation.conflicts
    ]


def advice_in(evaluation: Evaluation) -> list[str]:
    goals = evaluation.network.base.goals
    return [text for goal in goals for verdict in evaluation.verdicts(goal) for text in verdict.advice]


def result_data(evaluation: Evaluation) -> dict[str, object]:
    """The result as plain data, for JSON."""
    open_points = OpenPoints(evaluation)
    return {
        "beliefs": evaluation.beliefs,
        "values": evaluation.results,
        "conflicts": evaluation.conflicts,
        "utilities": evaluation.utilities,
        "advice": advice_in(evaluation),
        "ranges": evaluation.ranges,
        "missing": open_points.missing,
        "assumed": [each.name for each in open_points.assumed],
    }
