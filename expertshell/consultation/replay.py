"""Plays a dialog file: to check it against its rules, or to take up a saved consultation."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple, TypeAlias

from expertshell.consultation.agenda import Agenda
from expertshell.consultation.dialogs import Case, Dialog, DialogStep
from expertshell.consultation.firings import has_fired
from expertshell.consultation.session import Consultation
from expertshell.errors import Diagnostic, ExpertShellError, FaultyFileError, Span, did_you_mean
from expertshell.files.documents import Item
from expertshell.files.numbers import is_number, parse_number
from expertshell.inference.evaluation import Evaluation
from expertshell.inference.network import Network, load
from expertshell.language.answers import UNKNOWN, parse_answer, parse_settings
from expertshell.language.rulebase import Recipe
from expertshell.language.syntax import key_of

# Runs one command that reads or steers a consultation, and returns what it shows.
Perform: TypeAlias = Callable[[Consultation, str], str]


class Outcome(NamedTuple):
    name: str
    failures: list[Diagnostic]
    asked: tuple[str, ...]
    beliefs: dict[str, float | None]
    fired: set[Span]  # the rules whose condition held at some point


def replay(dialog: Dialog, network: Network, perform: Perform) -> Iterator[Outcome]:
    start = Consultation(network)
    if dialog.steps is not None:
        yield _play(dialog.path.name, dialog.steps, start, perform)
    for case in dialog.cases:
        yield _try(case, Consultation(network, start.planner))


def _fired(agenda: Agenda) -> set[Span]:
    effects, values = agenda.running.network.wiring.effects, agenda.running.values
    return {
        each.origin.span for each in effects if values[each.clauses[0].row] > 0 and has_fired(agenda, each)
    }


def _play(name: str, steps: list[DialogStep], consultation: Consultation, perform: Perform) -> Outcome:
    failures: list[Diagnostic] = []
    fired: set[Span] = set()
    for number, step in enumerate(steps, 1):
        try:
            if step.do is not None:
                fired |= _fired(consultation.agenda)
            _play_step(step, consultation, perform)
            failures = _differences(step.expect, consultation.agenda.running)
        except FaultyFileError as error:
            failures = error.diagnostics
        if failures:
            failures = [failure._replace(message=f"step {number}: {failure.message}") for failure in failures]
            break
    return Outcome(
        name,
        failures,
        consultation.asked,
        consultation.agenda.final.beliefs,
        fired | _fired(consultation.agenda),
    )


def _play_step(step: DialogStep, consultation: Consultation, perform: Perform) -> None:
    if step.ask is not None or step.answer is not None:
        question = consultation.question
        if question is None or (step.ask is not None and key_of(step.ask.text) != question.key):
            expected = f"the question `{step.ask.text}`" if step.ask else "a question"
            got = f"`{question.name}` came instead" if question else "the dialog was over"
            raise (step.ask or step.place).fault(f"expected {expected}, but {got}")
        if step.answer is not None:
            with step.answer.blamed():
                consultation.answer(parse_answer(question, step.answer.text))
    if step.do is not None:
        with step.do.blamed():
            shown = perform(consultation, step.do.text)
        for wanted in step.shows:
            if key_of(wanted.text) not in key_of(shown):
                raise wanted.fault(
                    f"expected `{step.do.text}` to show `{wanted.text}`", f"it showed:\n{shown.rstrip()}"
                )


def _try(case: Case, consultation: Consultation) -> Outcome:
    answers, failures = {}, []
    for name, text in case.answers:
        try:
            with name.blamed():
                variable = consultation.base.variable(name.text)
            with text.blamed():
                answers[variable.key] = parse_answer(variable, text.text)
        except FaultyFileError as error:
            failures += error.diagnostics
    consultation.set(
        {key: answer for key, answer in answers.items() if key not in consultation.base.questions}
    )
    while question := consultation.question:
        consultation.answer(answers.get(question.key, UNKNOWN))
    agenda = consultation.planner.plan(answers, finished=True)
    failures = failures or _differences(case.expect, agenda.final)
    return Outcome(case.name, failures, consultation.asked, agenda.final.beliefs, _fired(agenda))


def _differences(expected: list[tuple[Item, Item]], evaluation: Evaluation) -> list[Diagnostic]:
    if not expected:
        return []
    labelled: dict[str, float | str | None] = {**evaluation.beliefs, **evaluation.results}
    actual = {key_of(label): value for label, value in labelled.items()}
    differences = []
    for label, wanted in expected:
        key = key_of(label.text)
        if key not in actual:
            hint = "inside {…} a number has a decimal point" if key.isdigit() else did_you_mean(key, labelled)
            differences.append(Diagnostic("replay", label.span, f"nothing concludes `{label.text}`", hint))
            continue
        with wanted.blamed():
            got = _mismatch(wanted.text, actual[key])
        if got:
            message = f"expected `{label.text}` to be {wanted.text or 'null'}, but got {got}"
            differences.append(Diagnostic("replay", wanted.span, message))
    return differences


def _mismatch(wanted: str, actual: float | str | None) -> str:
    """The actual value as text, unless it equals the wanted one to the decimals written, two at the least."""
    if actual is None:
        return "" if wanted.lower() in ("", "~", "null", "conflict", "unknown") else "no value"
    if isinstance(actual, str):
        return "" if key_of(actual) == key_of(wanted) else actual
    if not is_number(wanted):
        return f"{actual:g}"
    number = parse_number(wanted)
    mantissa, _, exponent = wanted.lower().replace(",", ".").partition("e")
    places = min(max(2, len(mantissa.partition(".")[2]) - int(Decimal(exponent[:5] or 0))), 300)
    close = abs(actual - number) <= 0.5 * 10.0**-places + 1e-12 * max(abs(number), 10.0**-places)
    return "" if close else f"{actual:.{min(places + 2, 17)}f}"


def resume(dialog: Dialog, wanted: Recipe, perform: Perform) -> tuple[Consultation, list[str]]:
    """The saved consultation under today's rules, and why some of its answers no longer fit."""
    same = wanted.path is None or (
        dialog.rulebase is not None and Path(dialog.rulebase.text).stem == wanted.path.stem
    )
    recipe = (
        wanted._replace(typed=dialog.typed, options=wanted.options.over(dialog.options)) if same else wanted
    )
    consultation = Consultation(load(recipe._replace(path=wanted.path or dialog.recipe().path)))
    if dialog.steps is None and len(dialog.cases) != 1:
        raise ExpertShellError(f"{dialog.path} holds test cases, not one consultation", "`replay` runs them")
    steps = dialog.steps or [
        DialogStep(name, name, text, None, [], []) for case in dialog.cases[:1] for name, text in case.answers
    ]
    misfits = []
    for step in steps:
        command, _, rest = (step.do.text if step.do else "").strip().partition(" ")
        name = step.ask.text if step.ask else ""
        try:
            if step.answer is not None:
                name = name or (consultation.question.name if consultation.question else "")
                consultation.restore(name, step.answer.text, was_asked=True)
            elif command == "set":
                consultation.set(parse_settings(consultation.base, rest, in_full=True))
            elif step.do and command in ("forget", "undo", "restart", "done"):
                perform(consultation, step.do.text)
        except ExpertShellError as error:
            misfits.append(
                f"{f'{name} = {step.answer.text}' if step.answer else rest or command}: {error.message}"
            )
    if not same and len(misfits) >= len(consultation.answers):
        saved = dialog.rulebase.text if dialog.rulebase else "typed rules"
        message = f"{dialog.path} is a consultation of {saved}, not of {consultation.base.name}"
        raise ExpertShellError(message, "leave out the rule base to resume it under its own")
    return consultation, misfits
