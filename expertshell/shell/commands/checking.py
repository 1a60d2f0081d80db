"""`check`: the faults of rule files."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from expertshell.errors import Diagnostic, ExpertShellError, Severity, counted, listing
from expertshell.files import examples
from expertshell.files.rewriting import gather
from expertshell.inference.sources import SOURCES
from expertshell.rulebase.base import LoadRequest
from expertshell.rulebase.loader import read_rulebase
from expertshell.rulebase.tables.grids import SheetSource
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Line, Result, diagnostic_lines, line
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell
from expertshell.syntax.faults import Faults
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Calculus

SHOWN_OF_A_CODE = 10


@command("check", Section.AUTHORING, "check my.rules", "check my-rules/ --strict")
@click.argument("names", type=take.RULES_OR_FOLDER, nargs=-1)
@take.calculus_option
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@take.all_option
@take.today_option
@take.encoding_option
def check_rules(
    shell: Shell, names: tuple[str, ...], calculus: Calculus | None, strict: bool, whole: bool
) -> Result:
    """Find the errors and likely mistakes in rule files, or folders of them.

    Without RULES, the loaded rules are read again and checked. A comment `# allow: CODE` silences a warning
    for the statement on its line.
    """
    from expertshell.authoring.checks import report_on

    found: dict[object, Diagnostic] = {}
    unreadable: list[str] = []
    sampled: list[str] = []
    unfinished: list[str] = []
    options = Options(calculus)
    load_requests: list[LoadRequest] = []
    for name in names or [None]:
        with shell.surviving(unreadable):
            load_requests += (
                [shell.load_request("check")] if name is None else _load_requests(name, shell.encoding)
            )
    for load_request in load_requests:
        with shell.surviving(unreadable):
            report = report_on(shell.amended(load_request, options))
            sampled += report.sampled
            unfinished += report.unfinished
            for each in report.diagnostics:
                # Several of the files may include the same one.
                found.setdefault((Path(each.span.source.name).resolve(), each.span.start, each.message), each)
    diagnostics = list(found.values())
    failed = any(strict or each.severity is Severity.ERROR for each in diagnostics)
    return Result(
        _lines(diagnostics, sampled, unfinished, whole) if diagnostics or not unreadable else (),
        lambda: {
            "diagnostics": list(map(_data, diagnostics)),
            "errors": unreadable,
            "sampled": [*sampled, *unfinished],
        },
        2 if unreadable else int(failed),
    )


def _load_requests(name: str, encoding: str | None) -> list[LoadRequest]:
    """Of a folder, the files that no other there includes: alone, those may lack names."""
    paths = [file.path for file in gather([name], examples.RULES, "rule files")]
    reads: dict[Path, set[Path]] = {path: set() for path in paths}
    for path in paths if len(paths) > 1 else ():
        with suppress(ExpertShellError):
            reads[path] = {*read_rulebase(LoadRequest(path, encoding=encoding), Faults(), SOURCES).files}
    return [
        LoadRequest(path)
        for path, own in reads.items()
        if not own or not any(own < other for other in reads.values())
    ]


def _data(diagnostic: Diagnostic) -> dict[str, object]:
    code, span, message, help, severity = diagnostic
    place = {"file": span.source.name, "line": span.line, "column": span.column}
    if isinstance(span.source, SheetSource):
        place["place"] = str(span)
    return {"code": code, "severity": severity, **place, "message": message, "help": help}


def _lines(
    diagnostics: list[Diagnostic], sampled: list[str], unfinished: list[str], whole: bool
) -> Iterator[Line]:
    seen: Counter[str] = Counter()
    for diagnostic in diagnostics:
        seen[diagnostic.code] += diagnostic.severity is Severity.WARNING
        if whole or seen[diagnostic.code] <= SHOWN_OF_A_CODE:
            yield from diagnostic_lines(diagnostic)
    for code, count in seen.items():
        if count > SHOWN_OF_A_CODE and not whole:
            yield line((f"… and {count - SHOWN_OF_A_CODE:,} more [{code}]; --all lists them", "dim"))
    totals = Counter(each.severity for each in diagnostics)
    summary = ", ".join(counted(totals[severity], severity) for severity in Severity if totals[severity])
    if totals[Severity.ERROR]:
        colour = "red"
    elif totals:
        colour = "yellow"
    else:
        colour = "green"
    if sampled:
        names = listing(f"`{name}`" for name in dict.fromkeys(sampled))
        yield line(
            f"Only some sets of answers were tried for {names}, so a gap or a contradiction may remain."
        )
    for title in dict.fromkeys(unfinished):
        yield line(
            f"Not every case of {title} could be checked, so a gap, an overlap or a hidden row may remain."
        )
    clean = "No faults found in those." if sampled else "No faults found."
    if unfinished and not sampled:
        clean = "No faults found in what was checked."
    yield line((summary or clean, f"bold {colour}"))
