"""What explanations say about a question that a model answers."""

from collections.abc import Iterable

from expertshell.consultation.explain.reasons import Reason, is_answered, is_barred, note, source_of, truth
from expertshell.consultation.session import Consultation
from expertshell.errors import counted
from expertshell.files.numbers import figure
from expertshell.inference.evaluation import Evaluation
from expertshell.rulebase.base import Fact, Variable

MAX_STATES = 4
MAX_STEPS = 6


def shares_text(variable: Variable, shares: Iterable[float], places: int = 4) -> str:
    """The likeliest states, in the model's order."""
    beliefs = dict(zip(variable.choices.values(), shares, strict=True))
    leading = sorted(beliefs, key=lambda state: -beliefs[state])[:MAX_STATES]
    texts = [f"{state} {figure(belief, places)}" for state, belief in beliefs.items() if state in leading]
    return ", ".join(texts + ["…"] * (len(beliefs) > len(texts)))


def shares_in(evaluation: Evaluation, variable: Variable) -> list[float]:
    return [evaluation.belief(fact) or 0.0 for fact in variable.facts]


def _line(variable: Variable, subject: str, shares: Iterable[float]) -> Reason:
    figures = dict(zip(variable.choices.values(), map(float, shares), strict=True))
    return Reason("condition", subject, shares_text(variable, figures.values()), (), figures)


def _prior(variable: Variable) -> Reason:
    tracker = variable.tracker
    assert tracker
    source = "the long run" if tracker.is_long_run else "equal shares, as some states have no long-run share"
    return _line(variable, f"prior ({source})", tracker.prior)


def purpose(variable: Variable) -> Reason:
    tracker = variable.tracker
    assert tracker
    text = f"turns the answer into the probability of each state {tracker.time}"
    return Reason("rule", tracker.title, text, [_prior(variable)])


def derivation(consultation: Consultation, fact: Fact, whole: bool) -> list[Reason]:
    """From the answer to the probabilities, and how conditions see this one."""
    variable, running = consultation.base.variables[fact[0]], consultation.agenda.running
    tracker, question = variable.tracker, variable.question
    assert tracker and question
    shares, text = shares_in(running, variable), ""
    if is_answered(consultation, variable):
        text = consultation.answers[variable.key].text
    elif question.otherwise and is_barred(consultation, variable):
        text = question.otherwise.text
    elif question.default and shares != tracker.prior.tolist():
        text = question.default.text
    parts = []
    if text and tracker.hidden:
        steps, beliefs = tracker.follow(text)
        first = max(0, len(steps) - MAX_STEPS * (10 if whole else 1))
        parts += [note(counted(first, "earlier step"))] * bool(first)
        parts += [
            _line(variable, f"step {at + 1}, {steps[at]}", beliefs[at]) for at in range(first, len(steps))
        ]
    if text and (tracker.ahead or not tracker.hidden):
        parts.append(_line(variable, tracker.time, shares))
    certainty = float(running.values[consultation.network.wiring.value[fact]])
    return [
        Reason("rule", tracker.title, source_of(consultation, variable), [*parts, _prior(variable)]),
        note(f"against its prior, a condition reads it as {truth(certainty)}"),
    ]
