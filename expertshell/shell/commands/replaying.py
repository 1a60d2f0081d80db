"""`replay`: dialog files as tests."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from expertshell.errors import ExpertShellError, Source, Span, counted
from expertshell.files import examples
from expertshell.files.rewriting import FoundFile, gather, rewrite
from expertshell.files.text import name_of, read_source, refuse_to_replace, write_text
from expertshell.inference.network import Network, load
from expertshell.rulebase.base import LoadRequest
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Line, Result, diagnostic_lines, error_lines, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell, perform

if TYPE_CHECKING:
    from expertshell.consultation.dialogs import Dialog
    from expertshell.consultation.expectations import Difference
    from expertshell.consultation.replay import Outcome

_PATH = ArgumentType("PATH", lambda shell: examples.shipped(examples.DIALOG), suffixes=(".yaml", ".yml"))
_BY_HAND = (
    "`--update` rewrites only expected values, and none that a YAML anchor shares. A changed question order, "
    "an answer that no longer fits, a lost conclusion or a `shows` text needs an edit or a new recording."
)


@dataclass
class _Played:
    """One dialog file, and what came of it."""

    file: FoundFile
    dialog: "Dialog | None" = None
    network: Network | None = None
    outcomes: "list[Outcome]" = field(default_factory=list)
    mended: "list[Difference]" = field(default_factory=list)
    error: ExpertShellError | None = None

    @property
    def name(self) -> str:
        return self.file.path.name if self.file.path.parent == examples.FOLDER else name_of(self.file.path)

    def title(self, outcome: "Outcome") -> str:
        return self.name if outcome.name == self.file.path.name else f"{self.name}: {outcome.name}"


@command(
    "replay",
    Section.AUTHORING,
    "replay weather",
    "replay my-rules/ --coverage --junit report.xml",
    "replay monday.dialog.yaml --update",
    "replay my-rules/ --rules draft.rules",
)
@click.argument("paths", type=_PATH, nargs=-1, required=True)
@click.option("--rules", type=take.RULES, help="Use this rule file instead, and compare the conclusions.")
@click.option("--update", is_flag=True, help="Rewrite the expected values that differ.")
@click.option("--coverage", is_flag=True, help="List the rules, branches and table rows that never held.")
@click.option(
    "--junit", type=take.output_type("a JUnit report", ".xml"), help="Write the results as JUnit XML."
)
@take.encoding_option
def replay(
    shell: Shell, paths: tuple[str, ...], rules: Path | None, update: bool, coverage: bool, junit: Path | None
) -> Result:
    """Replay dialog files, or folders of them, and report what differs."""
    if update and rules:
        hint = "put the new rules in place of the old, then update"
        raise ExpertShellError(
            "`--update` with `--rules` would make the files fail under their own rules", hint
        )
    if named := next(
        (path for path in paths if path.lower().endswith(examples.RULES) and Path(path).is_file()), None
    ):
        hint = f"name dialog files, which end in {examples.DIALOG}, or their folder"
        raise ExpertShellError(f"{named} is a rule file", hint)
    played, inputs = _play_all(shell, gather(paths, examples.DIALOG, "dialog files"), rules)
    if junit:
        refuse_to_replace(junit, inputs)
    if update:
        for each in played:
            _update(each, shell.encoding)
    errors = {str(each.error): each.error for each in played if each.error}
    try:
        if junit:
            _write_junit(junit, played)
            shell.notify(f"Wrote {junit}.")
    except ExpertShellError as unwritten:
        # What was updated must still be reported.
        errors[str(unwritten)] = unwritten
    for error in errors.values():
        shell.tell(list(error_lines(error)))
    cases = [
        {"name": outcome.name, "file": str(each.file.path), "passed": not outcome.failures}
        | {"asked": outcome.asked, "beliefs": outcome.beliefs, "failures": list(map(str, outcome.failures))}
        | {"conclusions": outcome.conclusions, "changes": outcome.changes}
        for each in played
        for outcome in each.outcomes
    ]
    mended = [text for each in played for text in _update_texts(each)]
    data: dict[str, object] = {"cases": cases, "errors": list(errors), "updated": mended}
    lines = list(_report(played, update))
    if coverage:
        texts, figures = _coverage(played)
        lines += map(line, texts)
        data |= figures
    if errors:
        status = 2
    elif all(case["passed"] for case in cases):
        status = 0
    else:
        status = 1
    return Result(lines, lambda: data, status)


def _play_all(shell: Shell, files: list[FoundFile], rules: Path | None) -> tuple[list[_Played], set[Path]]:
    """Replay each file. Return the results, and the paths of all files that were read."""
    from expertshell.consultation import dialogs
    from expertshell.consultation import replay as playing

    inputs = {file.path for file in files}

    @cache
    def loaded(load_request: LoadRequest) -> Network:
        inputs.update([load_request.path] if load_request.path else ())
        # The rules that a dialog refers to are UTF-8, whatever the dialog is.
        network = load(load_request._replace(encoding=shell.encoding if load_request.path == rules else None))
        inputs.update(network.base.files)
        return network

    played = list(map(_Played, files))
    for each in played:
        try:
            source = read_source(each.file.path, shell.encoding)
            each.dialog = dialog = dialogs.parse_dialog(source, each.file.path)
            each.network = loaded(dialog.load_request(rules))
            each.outcomes = list(playing.replay(dialog, each.network, perform))
        except ExpertShellError as error:
            each.error = error
            continue
        try:
            if rules:
                before = playing.replay(dialog, loaded(dialog.load_request()), perform)
                each.outcomes = list(map(playing.compared, before, each.outcomes))
        except ExpertShellError:
            shell.notify(f"{each.name}: its own rules do not load, so only its saved values are compared")
    return played, inputs


def _update(played: _Played, encoding: str | None) -> None:
    """Rewrite the expected values that differ in a dialog file, and replay the new text."""
    from expertshell.consultation import dialogs, updating
    from expertshell.consultation import replay as playing

    if played.error or not played.dialog or not played.network:
        return
    source = played.dialog.source
    text, mended = updating.updated(played.dialog, [d for each in played.outcomes for d in each.differences])
    if not mended:
        return
    try:
        dialog = dialogs.parse_dialog(Source(source.name, text), played.file.path)
        outcomes = list(playing.replay(dialog, played.network, perform))
        rewrite(played.file, source, text, encoding)
    except ExpertShellError as error:
        played.error = error
        return
    played.mended = mended
    # The file no longer shows that a conclusion changed, so this is the last chance to say so.
    played.outcomes = [
        new._replace(changes=old.changes) for old, new in zip(played.outcomes, outcomes, strict=True)
    ]


def _update_texts(played: _Played) -> Iterator[str]:
    for diagnostic, wanted, actual, label in played.mended:
        yield f"{diagnostic.span}: {label}: {(wanted and wanted.text) or 'null'} → {actual or 'null'}"


def _report(played: list[_Played], update: bool) -> Iterator[Line]:
    for each in played:
        yield from (Line([text], [("updated ", "yellow")]) for text in _update_texts(each))
        for outcome in each.outcomes:
            verdict = ("FAILED  ", "bold red") if outcome.failures else ("passed  ", "green")
            yield Line([each.title(outcome)], [verdict])
            for failure in outcome.failures:
                yield from diagnostic_lines(failure, "cannot update" if update else "differs")
    outcomes = [(each.title(outcome), outcome) for each in played for outcome in each.outcomes]
    failed = sum(bool(outcome.failures) for _, outcome in outcomes)
    if changed := [(title, outcome) for title, outcome in outcomes if outcome.changes]:
        yield line(
            (f"The conclusion changed in {len(changed):,} of {counted(len(outcomes), 'case')}:", "bold")
        )
        for title, outcome in changed:
            yield line(title, indent=2)
            yield from (line(str(change), indent=4) for change in outcome.changes)
    if update and any(outcome.failures for each in played if not each.error for outcome in each.outcomes):
        yield line(_BY_HAND)
    if outcomes:
        summary = f"{len(outcomes) - failed} passed, {failed} failed"
        if update:
            mended = sum(len(each.mended) for each in played)
            summary += f", {counted(mended, 'value')} updated"
        yield line((summary, "bold red" if failed else "bold green"))


def _write_junit(path: Path, played: list[_Played]) -> None:
    from expertshell.shell.views.junit import JUnitCase, junit

    suites = {}
    for each in played:
        tests = [
            JUnitCase(
                outcome.name,
                [*map(str, outcome.failures), *map(str, outcome.changes)] if outcome.failures else [],
            )
            for outcome in each.outcomes
        ]
        if each.error:
            tests.append(JUnitCase(each.name, [str(each.error)], "error"))
        suites[each.name] = tests
    write_text(path, junit(suites))


def _coverage(played: list[_Played]) -> tuple[list[str], dict[str, object]]:
    """What never held and how much did, as lines of text and as keys for the JSON."""
    from expertshell.consultation.coverage import PartKind, parts_to_cover

    real_path = cache(lambda name: Path(name).resolve())

    def position(place: Span) -> tuple[Path, int]:
        """The same for a file that is reached by several paths."""
        return real_path(place.source.name), place.start

    bases = {id(each.network): each.network.base for each in played if each.network}.values()
    parts = {position(part.place): part for base in bases for part in parts_to_cover(base)}
    reached = {position(place) for each in played for outcome in each.outcomes for place in outcome.fired}
    missed = [part for at, part in parts.items() if at not in reached]
    never_fired = [f"{part.place}: {part.complaint}" for part in missed]

    total = Counter(part.kind for part in parts.values())
    held = total - Counter(part.kind for part in missed)
    branches = total[PartKind.RULE] + total[PartKind.BRANCH]
    fired = held[PartKind.RULE] + held[PartKind.BRANCH]
    lines = list(never_fired)
    if total[PartKind.BRANCH]:
        lines.append(f"{fired:,} of {branches:,} branches fired")
    elif branches or not total[PartKind.ROW]:
        lines.append(f"{fired:,} of {counted(branches, 'rule')} fired")
    if total[PartKind.ROW]:
        lines.append(f"{held[PartKind.ROW]:,} of {counted(total[PartKind.ROW], 'table row')} held")
    counts = {
        "branches": branches,
        "branches_fired": fired,
        "rows": total[PartKind.ROW],
        "rows_held": held[PartKind.ROW],
    }
    return lines, {"never_fired": never_fired, "coverage": counts}
