"""Saving a consultation, as a dialog file or as a report. Both are private to their owner."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

import click

from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, counted
from expertshell.files.examples import DIALOG
from expertshell.files.text import refuse_to_replace, write_text
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, error_lines, line
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell

_PRIVATE = 0o600


def _write(consultation: Consultation, path: Path, text: str) -> None:
    refuse_to_replace(path, consultation.base.files)
    write_text(path, text, _PRIVATE)


def _check_is_replaceable(path: Path) -> None:
    """A saved dialog may be written over, but not what someone wrote by hand, even with a slip in it."""
    from expertshell.consultation.dialogs import read_dialog

    try:
        dialog = read_dialog(path) if path.is_file() and path.stat().st_size else None
    except ExpertShellError:
        raise ExpertShellError(
            f"{path} is no saved dialog, and this would replace it", "choose another name"
        ) from None
    if dialog and (dialog.cases or any(step.shows for step in dialog.steps or ())):
        raise ExpertShellError(f"{path} holds tests, which this would replace", "choose another name")


def recording(shell: Shell, path: Path) -> Callable[[Consultation], None]:
    """A function that writes a consultation, as it then stands, to this file."""
    from expertshell.consultation.dialogs import Recorder

    _check_is_replaceable(path)
    recorder = Recorder()

    def write(consultation: Consultation) -> None:
        _write(consultation, path, recorder.text(consultation, path))
        if consultation is shell.current:
            shell.saved, shell.save_path = dict(consultation.answers), path

    return write


def _default_path(shell: Shell) -> Path:
    """The path last saved to, or else the first free one of NAME, NAME-2, NAME-3 and so on."""
    name = shell.consultation.base.name.replace(" ", "-")
    if shell.save_path:
        return shell.save_path
    path, numbers = Path(f"{name}{DIALOG}"), count(2)
    while path.exists():
        path = Path(f"{name}-{next(numbers)}{DIALOG}")
    return path


def may_replace(shell: Shell, path: Path) -> None:
    if shell.confirm and path.is_file() and path != shell.save_path and not shell.confirm(f"Replace {path}?"):
        raise ExpertShellError(f"{path} was left as it is", "choose another name")


@command("save", Section.STEERING, "save", "save monday.dialog.yaml")
@click.argument(
    "file", type=take.output_type("a dialog file", *take.NEW_DIALOG.suffixes, ".md"), required=False
)
def save(shell: Shell, file: Path | None) -> Result:
    """Save the consultation, to resume or replay it."""
    path = file or _default_path(shell)
    if path.suffix == ".md":
        return report(shell, path)
    write = recording(shell, path)
    may_replace(shell, path)
    write(shell.consultation)
    if encoding := shell.consultation.base.load_request.encoding:
        rules = shell.consultation.base.load_request.path
        shell.notify(
            f"To resume or replay it, first make the rules UTF-8: `fmt --encoding {encoding} {rules}`."
        )
    name = f'"{path}"' if " " in str(path) else str(path)
    lines = [
        line(f"Saved {counted(len(shell.saved), 'answer')}. To go on later:"),
        line((f"expertshell consult --resume {name}", "cyan"), indent=2),
    ]
    return Result(lines, lambda: {"file": str(path)})


@command("report", Section.STEERING, "report", "report monday.md", in_dialogs=True)
@click.argument("file", type=take.output_type("a report", ".md"), required=False)
def report(shell: Shell, file: Path | None) -> Result:
    """Write the result, the answers and the reasons as Markdown.

    Without FILE, the report is printed.
    """
    from expertshell.shell.views import report as view

    text = view.report(shell.consultation)
    if file is None:
        return Result(map(line, text.splitlines()), lambda: {"report": text})
    if shell.out is None:
        raise ExpertShellError("a dialog file may not write a file", "leave out the file's name")
    refuse_to_replace(file, filter(None, [shell.save_path]))
    may_replace(shell, file)
    _write(shell.consultation, file, text)
    shell.notify(f"Wrote {file}.")
    return Result((), lambda: {"file": str(file)})


def offer_to_save(shell: Shell) -> None:
    """Where someone is there to ask, and would otherwise lose answers."""
    if not shell.confirm or not shell.has_unsaved_answers:
        return
    path = _default_path(shell)
    while shell.confirm(f"Save your answers to {path}?"):
        try:
            shell.tell(list(save(shell, path).lines))
            return
        except ExpertShellError as error:
            shell.tell(list(error_lines(error)))
            shell.save_path = None
            path = Path.home() / _default_path(shell).name
            path = path if not path.exists() else _default_path(shell)
