"""`ask … from model`: a chain or a hidden Markov model turns an answer into a probability for each state."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from expertshell.errors import ExpertShellError, FaultyFileError, counted
from expertshell.files.examples import CHAIN, HMM, locate
from expertshell.files.numbers import figure
from expertshell.inference.reasons import Reason, note, truth
from expertshell.inference.sources.answers import AskedValues
from expertshell.inference.sources.base import Proof
from expertshell.rulebase.base import Fact, Variable
from expertshell.rulebase.source import Expansion
from expertshell.syntax.tree import Declaring, Question, Statement
from expertshell.values.base import ValueType
from expertshell.values.states import type_of_model
from expertshell.values.words import key_of

if TYPE_CHECKING:
    from expertshell.inference.evaluation import Evaluation
    from expertshell.values.tracking import Tracker

MAX_STATES = 4
MAX_STEPS = 6


class MarkovModels(AskedValues):
    """The question's type does the arithmetic when it encodes an answer, so this compiles as any question."""

    described = "a model"
    is_derived = True
    is_distribution = True

    def declares(self, statement: Statement) -> bool:
        return isinstance(statement, Question) and statement.model is not None

    def expand(self, statement: Declaring, expansion: Expansion) -> list[Statement]:
        """The question with its model, whose states are its choices; nothing if the model cannot be read."""
        from expertshell.values.tracking import read_tracker

        assert isinstance(statement, Question) and statement.model
        span, model, faults = statement.span, statement.model, expansion.faults
        try:
            path = locate(model.text, (HMM, CHAIN), Path(span.source.name).parent)
            tracker = read_tracker(path, statement.ahead)
        except ExpertShellError as error:
            fault = error.diagnostics[0] if isinstance(error, FaultyFileError) else None
            message = f"{fault.span}: {fault.message}" if fault else error.message
            faults.add("model", span, model, message, (fault or error).help)
            faults.excused.add(statement.name.key)
            return []
        if tracker.hidden and statement.uncertain:
            message = "the observations of a hidden Markov model cannot be `uncertain`"
            faults.add("model", span, model, message, "drop it; the emissions say how far to trust them")
        expansion.files.append(path.resolve())
        states = tuple(model._replace(text=state, key=key_of(state)) for state in tracker.states)
        return [statement._replace(choices=states, tracker=tracker)]

    def value_type(self, statement: Declaring, currency: str) -> ValueType:
        return type_of_model(statement.name.text, model_in(statement))

    def priors(self, statement: Declaring) -> dict[str, float]:
        model = model_in(statement)
        return dict(zip(map(key_of, model.states), model.prior.tolist(), strict=True))

    def explain(self, proof: Proof, fact: Fact, line: Reason) -> Reason:
        evaluation = proof.evaluation
        variable = evaluation.network.base.variables[fact[0]]
        model, shares = model_in(variable.declaration), shares_in(evaluation, variable)
        answer, origin = proof.answer(variable)
        assert variable.question
        if not answer and variable.question.default and shares != model.prior.tolist():
            answer = variable.question.default.text
        steps = []
        if answer and model.hidden:
            steps += _filtering_steps(variable, answer, 10 * MAX_STEPS if proof.whole else MAX_STEPS)
        if answer and (model.ahead or not model.hidden):
            steps.append(_shares_line(variable, model.time, shares))
        certainty = float(evaluation.values[evaluation.network.wiring.value[fact]])
        parts = [
            Reason("rule", model.title, origin, [*steps, _prior_line(variable)]),
            note(f"against its prior, a condition reads it as {truth(certainty)}"),
        ]
        return line._replace(parts=parts)

    def purpose(self, variable: Variable) -> list[Reason]:
        model = model_in(variable.declaration)
        text = f"turns the answer into the probability of each state {model.time}"
        return [Reason("rule", model.title, text, [_prior_line(variable)])]

    def summary(self, evaluation: "Evaluation", variable: Variable) -> str:
        return shares_text(variable, shares_in(evaluation, variable), 2)


def model_in(statement: Declaring | None) -> "Tracker":
    """The model of an `ask … from model`."""
    assert isinstance(statement, Question) and statement.tracker
    return statement.tracker


def shares_in(evaluation: "Evaluation", variable: Variable) -> list[float]:
    """The probability of each state."""
    return [evaluation.belief(fact) or 0.0 for fact in variable.facts]


def shares_text(variable: Variable, shares: Iterable[float], places: int = 4) -> str:
    """The likeliest states with their probabilities, in the model's order."""
    beliefs = dict(zip(variable.choices.values(), shares, strict=True))
    leading = sorted(beliefs, key=lambda state: -beliefs[state])[:MAX_STATES]
    texts = [f"{state} {figure(belief, places)}" for state, belief in beliefs.items() if state in leading]
    if len(beliefs) > len(texts):
        texts.append("…")
    return ", ".join(texts)


def _filtering_steps(variable: Variable, observations: str, most: int) -> list[Reason]:
    """A line for each of the last observations, with the probability of each state after it."""
    steps, beliefs = model_in(variable.declaration).follow(observations)
    first = max(0, len(steps) - most)
    lines = [note(counted(first, "earlier step"))] if first else []
    for at in range(first, len(steps)):
        lines.append(_shares_line(variable, f"step {at + 1}, {steps[at]}", beliefs[at]))
    return lines


def _shares_line(variable: Variable, subject: str, shares: Iterable[float]) -> Reason:
    figures = dict(zip(variable.choices.values(), map(float, shares), strict=True))
    return Reason("condition", subject, shares_text(variable, figures.values()), (), figures)


def _prior_line(variable: Variable) -> Reason:
    model = model_in(variable.declaration)
    source = "the long run" if model.is_long_run else "equal shares, as some states have no long-run share"
    return _shares_line(variable, f"prior ({source})", model.prior)
