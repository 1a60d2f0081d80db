"""Changing a consultation's answers and course."""

from collections.abc import Callable

from expertshell.consultation import outcome
from expertshell.errors import counted
from expertshell.rulebase.answers import parse_settings
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views import dialog


def _steer(shell: Shell, change: Callable[[], str]) -> Result:
    consultation = shell.consultation
    before = consultation.agenda
    lines = [line(change()), *dialog.progress(before, after := consultation.agenda)]
    if not after.ready and not shell.asking:
        lines += dialog.result(after.final)
    return Result(lines, lambda: outcome.result_data(after.running))


@command(
    "set", Section.STEERING, "set today=dry", "set humidity=low 0.8, sky=clear", in_dialogs=True, private=True
)
@take.words_argument(take.SETTING, required=True)
def set_answers(shell: Shell, text: str) -> Result:
    """Give or change an answer."""
    consultation = shell.consultation
    answers = parse_settings(consultation.base, text)

    def change() -> str:
        old = {
            key: f" (was {answer.text})"
            for key, answer in consultation.answers.items()
            if answer != answers.get(key)
        }
        consultation.set(answers)
        names = consultation.base.variables
        return ", ".join(
            f"{names[key].name} = {answer.text}{old.get(key, '')}" for key, answer in answers.items()
        )

    return _steer(shell, change)


@command("undo", Section.STEERING, in_dialogs=True)
def undo(shell: Shell) -> Result:
    """Take back the last answer or change."""
    return _steer(shell, lambda: f"Took back: {shell.consultation.undo()}")


@command("forget", Section.STEERING, "forget humidity", in_dialogs=True)
@take.words_argument(take.ANSWERED, required=True)
def forget(shell: Shell, text: str) -> Result:
    """Drop one answer, so that it is asked again if it is needed."""
    variable = shell.consultation.base.variable(text)

    def change() -> str:
        shell.consultation.forget(variable)
        return f"Forgot {variable.name}."

    return _steer(shell, change)


@command("restart", Section.STEERING, in_dialogs=True)
def restart(shell: Shell) -> Result:
    """Drop all answers and start again; `undo` brings them back."""

    def change() -> str:
        dropped = counted(len(shell.consultation.answers), "answer")
        shell.consultation.restart()
        return f"Dropped {dropped}; `undo` takes that back."

    return _steer(shell, change)


@command("done", Section.STEERING, in_dialogs=True)
def done(shell: Shell) -> Result:
    """Ask no more, and give the result with the rest unknown."""

    def change() -> str:
        left = len(shell.consultation.agenda.needed)
        shell.consultation.halt()
        if not left:
            return "There were no questions left."
        return f"Stopped with {counted(left, 'question')} left unanswered; `undo` goes on."

    return _steer(shell, change)
