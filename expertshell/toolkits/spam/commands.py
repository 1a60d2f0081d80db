"""`spam`: a Bayesian mail filter."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Line, Result, line
from expertshell.shell.registry import ArgumentType, Section, Several, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns, more
from expertshell.toolkits.results import MAX_ROWS
from expertshell.toolkits.spam.scoring import SpamMethod, SpamVerdict

if TYPE_CHECKING:
    from expertshell.toolkits.spam.model import Changes, Judgement, SpamFilter

_STYLES = {SpamVerdict.HAM: "green", SpamVerdict.UNSURE: "yellow", SpamVerdict.SPAM: "red"}

FILE = take.file_type()
PATH = ArgumentType(
    "PATH", parse=lambda text: FILE.parse(text or "''"), suffixes=("",)
)  # "" would be this folder
db_option = click.option("--db", type=FILE, required=True, help="The SQLite file of counts.")
paths_argument = click.argument("paths", type=PATH, nargs=-1, required=True)
ham_option = click.option(
    "--ham", cls=Several, type=PATH, help="Wanted mail: each path up to the next option."
)
spam_option = click.option("--spam", cls=Several, type=PATH, help="Spam: each path up to the next option.")
method_option = click.option(
    "--method",
    type=take.choice_type("M", [method.value for method in SpamMethod]),
    help="fisher, unless given, or graham. A database keeps the method of its first training.",
)


@contextmanager
def _filter(shell: Shell, db: Path, method: str | None = None) -> Iterator["SpamFilter"]:
    from expertshell.toolkits.spam.model import SpamFilter

    with shell.progress("Reading mail") as progress:
        yield SpamFilter(db, method, notify=shell.notify, progress=progress)


def _expanded(paths: Iterable[Path]) -> list[Path]:
    """The REPL and Windows pass patterns on as they were typed."""
    found = []
    for path in paths:
        names = [] if os.path.lexists(path) else glob.glob(str(path), recursive=True)  # noqa: PTH207
        matches = set(map(Path, names))
        # `**` matches a folder and also what is in it, which would be read twice.
        found += sorted(each for each in matches if matches.isdisjoint(each.parents)) or [path]
    return found


def _no_mail(paths: Iterable[Path]) -> ExpertShellError:
    return ExpertShellError(f"there is no message in {listing(map(str, paths), 'or')}")


def _skipped(mail: "SpamFilter") -> dict[str, object]:
    return {"skipped": [{"path": path, "reason": reason} for path, reason in mail.skipped]}


def _changed(mail: "SpamFilter", changes: "Changes", paths: Sequence[Path], summary: str) -> Result:
    *numbers, totals = changes
    if not any(numbers):
        raise _no_mail(paths)
    lines = [line(summary), line(f"{mail.db} holds {totals.ham:,} ham and {totals.spam:,} spam.")]
    lines += [
        line(f"It needs some {label} before it can classify.")
        for label, n in totals._asdict().items()
        if not n
    ]
    return Result(lines, lambda: changes._asdict() | _skipped(mail))


def _judged(mail: "SpamFilter", paths: Sequence[Path], explain: bool = False) -> list["Judgement"]:
    if judgements := mail.classify(_expanded(paths), explain=explain):
        return judgements
    raise _no_mail(paths)


def _verdict_line(each: "Judgement") -> Line:
    subject = each.subject if len(each.subject) <= 60 else f"{each.subject[:60]}…"
    verdict = (f"{each.verdict:6}", _STYLES[each.verdict])
    return line(verdict, f"  {each.score:.6f}  {each.path}  ", (subject, "dim"))


def _listed(judgements: Iterable["Judgement"], explain: bool = False) -> list[dict[str, object]]:
    return [
        {"path": each.path, "score": each.score, "verdict": each.verdict, "subject": each.subject}
        | ({"tokens": each.clues} if explain else {})
        for each in judgements
    ]


@command("spam train", Section.SPAM, "spam train --db mail.db --ham Inbox Sent --spam Junk")
@db_option
@ham_option
@spam_option
@method_option
def train(shell: Shell, db: Path, ham: Sequence[Path], spam: Sequence[Path], method: str | None) -> Result:
    """Learn from mail that is already sorted.

    A PATH is a message, an mbox, a Maildir, a folder, or - for stdin. A message counts once, and moves if it
    is trained under the other label.
    """
    if not ham and not spam:
        raise ExpertShellError("`spam train` needs --ham or --spam", "see `help spam train`")
    with _filter(shell, db, method) as mail:
        changes = mail.train(ham=_expanded(ham), spam=_expanded(spam))
    summary = f"Learned {counted(changes.added, 'message')}"
    if changes.moved:
        summary += f"; {changes.moved:,} moved to the other label"
    if changes.unchanged:
        summary += f"; {changes.unchanged:,} unchanged"
    return _changed(mail, changes, [*ham, *spam], f"{summary}.")


@command("spam classify", Section.SPAM, "spam classify --db mail.db Maildir")
@db_option
@paths_argument
@method_option
def classify(shell: Shell, db: Path, paths: Sequence[Path], method: str | None) -> Result:
    """Call each message ham, spam or unsure."""
    with _filter(shell, db, method) as mail:
        judgements = _judged(mail, paths)
    return Result(map(_verdict_line, judgements), lambda: {"messages": _listed(judgements)} | _skipped(mail))


@command("spam explain", Section.SPAM, "spam explain --db mail.db offer.eml")
@db_option
@paths_argument
@method_option
@take.all_option
def explain(shell: Shell, db: Path, paths: Sequence[Path], method: str | None, whole: bool) -> Result:
    """Show the tokens that decide each message."""
    with _filter(shell, db, method) as mail:
        judgements = _judged(mail, paths, explain=True)

    def lines() -> Iterator[Line]:
        for each in judgements:
            clues = each.clues if whole else each.clues[:MAX_ROWS]
            rows = [(f"{p:.6f}", f"{ham:,}", f"{spam:,}", token) for token, p, ham, spam in clues]
            yield _verdict_line(each)
            if rows:
                yield from columns(rows, ("P(spam)", "in ham", "in spam", "token"))
            else:
                yield line("No token leans far enough either way.", indent=2)
            yield from more(len(each.clues) - len(clues), "--all shows them")

    return Result(lines(), lambda: {"messages": _listed(judgements, explain=True)} | _skipped(mail))


@command("spam forget", Section.SPAM, "spam forget --db mail.db mistake.eml")
@db_option
@paths_argument
def forget(shell: Shell, db: Path, paths: Sequence[Path]) -> Result:
    """Take messages back, as if they had never been trained."""
    with _filter(shell, db) as mail:
        changes = mail.forget(_expanded(paths))
    unknown = f"; {changes.unchanged:,} not in the database" if changes.unchanged else ""
    return _changed(mail, changes, paths, f"Forgot {counted(changes.forgotten, 'message')}{unknown}.")


@command("spam evaluate", Section.SPAM, "spam evaluate --db mail.db --ham new-ham --spam new-spam")
@db_option
@ham_option
@spam_option
@method_option
def evaluate(shell: Shell, db: Path, ham: Sequence[Path], spam: Sequence[Path], method: str | None) -> Result:
    """Count the mistakes on sorted mail that was not trained."""
    if not ham and not spam:
        raise ExpertShellError("`spam evaluate` needs --ham or --spam", "see `help spam evaluate`")
    with _filter(shell, db, method) as mail:
        hams, spams = (_judged(mail, paths) if paths else [] for paths in (ham, spam))
    if trained := sum(each.trained is not None for each in hams + spams):
        shell.notify(f"{db} was trained on {trained:,} of these messages, so new mail will fare worse.")
    alarms = [each for each in hams if each.verdict is SpamVerdict.SPAM]
    missed = [each for each in spams if each.verdict is not SpamVerdict.SPAM]
    table = {
        label: {str(verdict): sum(each.verdict is verdict for each in judged) for verdict in SpamVerdict}
        for label, judged in (("ham", hams), ("spam", spams))
    }
    rows = [(label, *(f"{count:,}" for count in row.values())) for label, row in table.items()]
    lines = columns(rows, ("true \\ called", *SpamVerdict))
    for title, wrong, judged in (("False positives", alarms, hams), ("Missed or unsure spam", missed, spams)):
        if judged:
            lines.append(line((f"{title}: {len(wrong):,} of {len(judged):,}", "bold")))
        lines += [*map(_verdict_line, wrong[:MAX_ROWS]), *more(len(wrong) - MAX_ROWS, "--json gives all")]
    data = {"false_positives": len(alarms), "missed": len(missed), "confusion": table, "trained": trained}
    return Result(lines, lambda: data | {"mistakes": _listed(alarms + missed)} | _skipped(mail))
