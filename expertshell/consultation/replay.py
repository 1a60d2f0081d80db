"""Plays a dialog file: to check it against its rules, or to take up a saved consultation."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from expertshell.consultation.agenda import Agenda
from expertshell.consultation.coverage import Coverage
from expertshell.consultation.dialogs import Case, Dialog, DialogStep
from expertshell.consultation.expectations import Change, Difference, changes, conclusions, differences
from expertshell.consultation.session import Consultation
from expertshell.errors import MAX_SUGGESTIONS, Diagnostic, ExpertShellError, FaultyFileError, Span
from expertshell.inference.evaluation import RefusedError
from expertshell.inference.network import Network, load
from expertshell.rulebase.answers import parse_answer, parse_settings
from expertshell.rulebase.base import LoadRequest
from expertshell.values.base import UNKNOWN
from expertshell.values.words import key_of

# Runs one command that reads or steers a consultation, and returns what it shows.
Perform: TypeAlias = Callable[[Consultation, str], str]


class Outcome(NamedTuple):
    """What happened when one dialog or one case was replayed. It passed if `failures` is empty."""

    name: str
    place: Span
    failures: list[Diagnostic]  # of a dialog, those of the first step that has any
    differences: list[Difference]  # of every step that came as it was saved
    asked: tuple[str, ...]
    beliefs: dict[str, float | None]
    conclusions: dict[str, str | None]
    changes: list[Change]
    fired: set[Span]  # the places of the branches and table rows that held at some point


def replay(dialog: Dialog, network: Network, perform: Perform) -> Iterator[Outcome]:
    """Yield the outcome of the file's dialog, if it has one, and then that of each case."""
    start, coverage = Consultation(network), Coverage(network)
    if dialog.steps is not None:
        yield _play(dialog, dialog.steps, start, perform, coverage)
    for case in dialog.cases:
        yield _play_case(case, Consultation(network), coverage)


def compared(before: Outcome, after: Outcome) -> Outcome:
    """`after`, with a failure for each conclusion that differs from `before`.

    Both are outcomes of the same case, under two rule bases.
    """
    now = {key_of(goal): value for goal, value in after.conclusions.items()}
    found = [
        Change(goal, value, now.get(key_of(goal)))
        for goal, value in before.conclusions.items()
        if key_of(value or "") != key_of(now.get(key_of(goal)) or "")
    ]
    failures = [Diagnostic("replay", after.place, f"the conclusion changed, {each}") for each in found]
    return after._replace(changes=found, failures=after.failures or failures)


def _play(
    dialog: Dialog, steps: list[DialogStep], consultation: Consultation, perform: Perform, coverage: Coverage
) -> Outcome:
    """Play the steps in order, checking each question and expectation.

    After a step that cannot be played, the remaining answers are given by name, so that the outcome still
    shows what they lead to.
    """
    failures: list[Diagnostic] = []
    differing: list[Difference] = []
    fired: set[Span] = set()
    last, on_track = None, True
    for number, step in enumerate(steps, 1):
        if step.do is not None:
            fired |= coverage.reached(consultation.agenda)
        found: list[Diagnostic] = []
        try:
            if on_track:
                found = _play_step(step, consultation, perform)
        except FaultyFileError as error:
            found, on_track = error.diagnostics, False
        if on_track:
            differing += (unmet := differences(step.expect, consultation.agenda.running))
            found = found or [each.diagnostic for each in unmet]
        else:
            with suppress(ExpertShellError):
                _play_by_name(step, consultation, perform)
        if step.expect:
            last = step.expect, consultation.agenda.running
        failures = failures or [each._replace(message=f"step {number}: {each.message}") for each in found]
    agenda = consultation.agenda
    return Outcome(
        dialog.path.name,
        steps[-1].place.span if steps else Span(dialog.source, 0, 0),
        failures,
        differing,
        consultation.asked,
        agenda.final.beliefs,
        conclusions(agenda.final),
        changes(*last) if last and failures else [],
        fired | coverage.reached(agenda),
    )


def _play_step(step: DialogStep, consultation: Consultation, perform: Perform) -> list[Diagnostic]:
    """Play one step. Return a diagnostic if its command does not show the expected text.

    Raises FaultyFileError if the step cannot be played at all.
    """
    if step.ask is not None or step.answer is not None:
        question = consultation.question
        if question is None or (step.ask is not None and key_of(step.ask.text) != question.key):
            expected = f"the question `{step.ask.text}`" if step.ask else "a question"
            got = f"`{question.name}` came instead" if question else "the dialog was over"
            raise (step.ask or step.place).fault(f"expected {expected}, but {got}")
        if step.answer is not None:
            with step.answer.blamed():
                consultation.answer(parse_answer(question, step.answer.text))
    if step.do is None:
        return []
    with step.do.blamed():
        shown = perform(consultation, step.do.text)
    for wanted in step.shows:
        if key_of(wanted.text) not in key_of(shown):
            message = f"expected `{step.do.text}` to show `{wanted.text}`"
            return wanted.fault(message, f"it showed:\n{shown.rstrip()}").diagnostics
    return []


def _play_by_name(step: DialogStep, consultation: Consultation, perform: Perform) -> None:
    """Give a step's answer or run its command, whichever question is due."""
    if step.ask is not None and step.answer is not None:
        consultation.restore(step.ask.text, step.answer.text, was_asked=True)
    elif step.do is not None:
        perform(consultation, step.do.text)


def _play_case(case: Case, consultation: Consultation, coverage: Coverage) -> Outcome:
    """Consult with a case's answers, taking any others as unknown, and check its expectations."""
    answers, failures = {}, []
    for name, text in case.answers:
        try:
            with name.blamed():
                variable = consultation.base.variable(name.text)
            with text.blamed():
                answers[variable.key] = parse_answer(variable, text.text)
        except FaultyFileError as error:
            failures += error.diagnostics
            if len(failures) >= MAX_SUGGESTIONS:
                break
    consultation.set(
        {key: answer for key, answer in answers.items() if key not in consultation.base.questions},
        checked=False,
    )
    while question := consultation.question:
        consultation.answer(answers.get(question.key, UNKNOWN), checked=False)
    agenda = consultation.planner.plan(answers, finished=True)
    failures = failures or _refusal_faults(case, agenda)
    unmet = differences(case.expect, agenda.final)
    return Outcome(
        case.name,
        case.place.span,
        failures or [each.diagnostic for each in unmet],
        [] if failures else unmet,
        consultation.asked,
        agenda.final.beliefs,
        conclusions(agenda.final),
        changes(case.expect, agenda.final) if unmet else [],
        coverage.reached(agenda),
    )


def _refusal_faults(case: Case, agenda: Agenda) -> list[Diagnostic]:
    """A diagnostic if the answers are refused and the case does not expect that, or the reverse."""
    try:
        agenda.check_refusals()
    except RefusedError as error:
        if case.refused and key_of(case.refused.text) in key_of(error.message):
            return []
        return (case.refused or case.place).fault(f"these answers are refused: {error.message}").diagnostics
    if case.refused:
        return case.refused.fault("expected a refusal, but the answers were taken").diagnostics
    return []


def _command_of(step: DialogStep) -> tuple[str, str]:
    """The first word of a `do` step and the rest; both are empty for any other step."""
    command, _, rest = (step.do.text if step.do else "").strip().partition(" ")
    return command, rest


def _without_done(steps: list[DialogStep]) -> Iterator[DialogStep]:
    """The steps without `done`, and without an `undo` that takes one back and would now take an answer."""
    undoable: list[str] = []  # the command of each change that is still in force
    for step in steps:
        command, _ = _command_of(step)
        if step.answer is not None or command in ("set", "forget", "restart", "done"):
            undoable.append(command)
        elif command == "undo" and undoable and undoable.pop() == "done":
            continue
        if command != "done":
            yield step


def resume(dialog: Dialog, wanted: LoadRequest, perform: Perform) -> tuple[Consultation, list[str]]:
    """The saved consultation under today's rules, and why some of its answers no longer fit.

    Whoever resumes wants to go on, so a saved `done` no longer stops the questions.
    """
    same = wanted.path is None or (
        dialog.rulebase is not None and Path(dialog.rulebase.text).stem == wanted.path.stem
    )
    load_request = (
        wanted._replace(typed=dialog.typed, options=wanted.options.over(dialog.options)) if same else wanted
    )
    consultation = Consultation(load(load_request._replace(path=wanted.path or dialog.load_request().path)))
    if dialog.steps is None and len(dialog.cases) != 1:
        raise ExpertShellError(f"{dialog.path} holds test cases, not one consultation", "`replay` runs them")
    steps = dialog.steps or [
        DialogStep(name, name, text, None, [], []) for case in dialog.cases[:1] for name, text in case.answers
    ]
    misfits = []
    for step in _without_done(steps):
        command, rest = _command_of(step)
        name = step.ask.text if step.ask else ""
        try:
            if step.answer is not None:
                name = name or (consultation.question.name if consultation.question else "")
                consultation.restore(name, step.answer.text, was_asked=True)
            elif command == "set":
                consultation.set(parse_settings(consultation.base, rest, in_full=True))
            elif step.do and command in ("forget", "undo", "restart"):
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
