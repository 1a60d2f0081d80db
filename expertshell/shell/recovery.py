"""At the start of a shell: the offer to go on from answers that an earlier one left unsaved."""

from collections.abc import Callable

from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, counted
from expertshell.inference.network import load
from expertshell.rulebase.base import LoadRequest
from expertshell.shell.commands.consulting import going_on, tell_of_saved_day, warn_of_misfits
from expertshell.shell.output import error_lines
from expertshell.shell.state import Shell
from expertshell.shell.unsaved import Abandoned, Journal, abandoned
from expertshell.shell.views import dialog


def offer_to_recover(shell: Shell, journal: Journal, ask: Callable[[str], bool | None]) -> None:
    """Offer each abandoned dialog until one is taken. `ask` gives None if the user puts the choice off.

    A shell that was started on a rule file offers only the answers to that file, and mentions the others.
    """
    for found in abandoned(shell.notify):
        name = found.load_request.path.stem if found.load_request.path else "typed rules"
        answers = counted(len(found.answers), "unsaved answer")
        summary = f"Found {answers} to {name}, from {found.changed:%Y-%m-%d %H:%M}."
        is_other_file = shell.current and not _is_same_file(
            shell.current.base.load_request, found.load_request
        )
        # A recording would be written over with what was found.
        if is_other_file or shell.record:
            shell.notify(f"{summary} To go on there, start `expertshell` by itself.")
            continue
        shell.notify(summary)
        reply = ask("Go on from there? `n` deletes what was found.")
        if reply is None:
            shell.notify("Kept for the next start.")
            return
        if not reply:
            found.remove()
            continue
        try:
            _recover(shell, journal, found)
        except ExpertShellError as error:
            shell.tell(list(error_lines(error)))
            shell.notify(f"The answers stay in {found.file.name}, and are offered again at the next start.")
        else:
            return


def _is_same_file(one: LoadRequest, other: LoadRequest) -> bool:
    return one.path is not None and other.path is not None and one.path.resolve() == other.path.resolve()


def _recover(shell: Shell, journal: Journal, found: Abandoned) -> None:
    """Make the abandoned dialog the shell's own, under the rule file as it is now."""
    load_request = found.load_request
    if shell.current:
        # What the command line chose wins, as with `consult --resume`.
        load_request = load_request._replace(
            options=shell.current.base.load_request.options.over(load_request.options)
        )
    consultation = Consultation(load(load_request))
    misfits = []
    for name, text, was_asked in found.answers:
        try:
            consultation.restore(name, text, was_asked=was_asked)
        except ExpertShellError as error:
            misfits.append(f"{name} = {text}: {error.message}")
    shell.current, shell.asking = consultation, True
    shell.saved, shell.save_path = {}, None
    if journal.keep(consultation):
        found.remove()
    tell_of_saved_day(shell, consultation)
    warn_of_misfits(shell, misfits)
    if screen := shell.screen:
        screen.show(dialog.heading(consultation.base) + going_on(consultation))
