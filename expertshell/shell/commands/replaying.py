"""`replay`: dialog files as tests."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from expertshell.errors import ExpertShellError, counted
from expertshell.files import examples
from expertshell.inference.network import Network, load
from expertshell.language.rulebase import Recipe
from expertshell.language.syntax import Rule
from expertshell.shell.output import Line, Result, diagnostic_lines, error_lines, line
from expertshell.shell.registry import Section, Text, command
from expertshell.shell.state import Shell, perform

if TYPE_CHECKING:
    from expertshell.consultation.replay import Outcome

_PATH = Text("PATH", lambda shell: examples.shipped(examples.DIALOG), suffixes=(".yaml", ".yml"))


def _files(names: tuple[str, ...]) -> Iterator[Path]:
    for name in names:
        if not Path(name).is_dir():
            yield examples.locate(name, examples.DIALOG)
        elif found := sorted(Path(name).rglob(f"*{examples.DIALOG}")):
            yield from found
        else:
            raise ExpertShellError(
                f"there are no dialog files in {name}", f"their names end in {examples.DIALOG}"
            )


@command(
    "replay", Section.RULES, "replay weather", "replay monday.dialog.yaml", "replay my-rules/ --coverage"
)
@click.argument("paths", type=_PATH, nargs=-1, required=True)
@click.option("--coverage", is_flag=True, help="List the rules that no dialog fired.")
def replay(shell: Shell, paths: tuple[str, ...], coverage: bool) -> Result:
    """Replay dialog files, or folders of them, and report what differs."""
    from expertshell.consultation import dialogs
    from expertshell.consultation import replay as playing

    networks: dict[Recipe, Network] = {}
    outcomes: list[tuple[Path, Outcome]] = []
    unreadable: dict[str, ExpertShellError] = {}
    for path in list(_files(paths)):
        try:
            dialog = dialogs.read_dialog(path)
            if (recipe := dialog.recipe()) not in networks:
                networks[recipe] = load(recipe)
            outcomes += [(path, outcome) for outcome in playing.replay(dialog, networks[recipe], perform)]
        except ExpertShellError as error:
            unreadable[str(error)] = error
    for error_found in unreadable.values():
        shell.tell(list(error_lines(error_found)))
    failed = sum(bool(outcome.failures) for _, outcome in outcomes)
    lines = [each for path, outcome in outcomes for each in _outcome_lines(path, outcome)]
    if outcomes:
        lines.append(
            line(
                (f"{len(outcomes) - failed} passed, {failed} failed", "bold red" if failed else "bold green")
            )
        )
    cases = [
        {"name": each.name, "file": str(path), "passed": not each.failures, "asked": each.asked}
        | {"beliefs": each.beliefs, "failures": list(map(str, each.failures))}
        for path, each in outcomes
    ]
    data: dict[str, object] = {"cases": cases, "errors": list(unreadable)}
    if coverage:
        rules = {_place(rule): rule for network in networks.values() for rule in network.base.rules}
        fired = {
            (Path(span.source.name).resolve(), span.start) for _, each in outcomes for span in each.fired
        }
        idle = [
            f"{rule.span}: {rule.title} never fired" for place, rule in rules.items() if place not in fired
        ]
        lines += [*map(line, idle), line(f"{len(rules) - len(idle)} of {counted(len(rules), 'rule')} fired")]
        data["never_fired"] = idle
    return Result(lines, lambda: data, 2 if unreadable else 1 if failed else 0)


def _place(rule: Rule) -> tuple[Path, int]:
    return Path(rule.span.source.name).resolve(), rule.span.start


def _outcome_lines(path: Path, outcome: "Outcome") -> Iterator[Line]:
    name = path.name if path.parent == examples.FOLDER else str(path)
    verdict = ("FAILED  ", "bold red") if outcome.failures else ("passed  ", "green")
    yield Line([name if outcome.name == path.name else f"{name}: {outcome.name}"], [verdict])
    for failure in outcome.failures:
        yield from diagnostic_lines(failure, "differs")
