"""`learn`: a rule file, or new weights for one, from a table of cases."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from expertshell.errors import ExpertShellError, counted
from expertshell.inference.network import load
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Line, Result, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Enough, Strategy
from expertshell.toolkits.results import Outputs

if TYPE_CHECKING:
    from expertshell.authoring.learning.weights import Fit, Method
    from expertshell.files.tables import Block


@command(
    "learn",
    Section.AUTHORING,
    "learn plants.xlsx --target disease -o plants.rules",
    "learn days.csv --target tomorrow --refit weather -o fitted.rules",
)
@click.argument("table", type=take.CASES)
@click.option("--target", type=ArgumentType("COLUMN"), required=True, help="The column with the outcome.")
@click.option(
    "-o",
    "--output",
    type=take.file_type(".rules"),
    help="Write the rules here, not to the screen.",
)
@click.option("--refit", type=take.RULES, help="Keep these rules, and fit only their weights.")
@click.option("--goal", type=take.GOAL, help="With --refit: the conclusion, if not named as the target.")
@click.option(
    "--weights",
    type=take.choice_type("W", ("auto", "counted", "joint")),
    default="auto",
    help="counted, joint, or auto: as cross-validation decides.",
)
@click.option(
    "--smoothing", type=take.number_type("X", 0, 1e9), help="Add this to every count; 1/classes unless given."
)
@click.option(
    "--ignore", type=ArgumentType("COLUMN"), multiple=True, help="Leave this column out; may be repeated."
)
@click.option(
    "--keep",
    type=ArgumentType("COLUMN"),
    multiple=True,
    help="Use this column as it stands; may be repeated.",
)
@click.option(
    "--cuts",
    type=take.number_type("N", 1, 50, whole=True),
    help="The most cut points for a number; 5 unless given.",
)
@click.option(
    "--positive", type=ArgumentType("VALUE"), help="Which of two values the rules conclude; else the rarer."
)
@click.option("--credit", type=ArgumentType("TEXT"), help="Whose data these are, for the file's first lines.")
@take.questions_option
@take.enough_option
@take.today_option
@take.locale_option
@take.data_options
def learn(
    shell: Shell,
    table: Path,
    target: str,
    output: Path | None,
    refit: Path | None,
    goal: str | None,
    weights: str,
    smoothing: float | None,
    **shape: Any,
) -> Result:
    """Write a rule file from a table of cases, or fit the weights of your own.

    Each row is a case, and each column a finding. Empty cells, `?` and `NA` are unknown.
    """
    from expertshell.authoring.learning import checksum, refitting
    from expertshell.authoring.learning.weights import Method
    from expertshell.shell.commands.cases import read_cases

    if refit and (given := next(filter(shape.get, shape), None)):
        raise ExpertShellError(f"--{given} does not go with --refit", "that changes nothing but the weights")
    if goal and not refit:
        raise ExpertShellError("--goal needs --refit", "learned rules conclude the target")
    network = load(shell.new_recipe(refit, Options(), is_data_read=True)) if refit else None
    outputs = Outputs(shell, [table, *(network.base.files if network else ())], output)
    if output:
        take.fit_name(output, "a rule file", ".rules")
        checksum.refuse_if_edited(output)
    block = read_cases(shell, table, network.base if network else None, target)
    column = block.named(target)
    if network:
        goal = network.base.variable(goal).name if goal else column
        text, cases, fits = refitting.refit(
            network, block, column, goal, Method(weights), smoothing, shell.notify
        )
        heading = f"Fitted the weights of {network.base.name} to {counted(cases, 'case')}."
        figures = {"cases": cases}
    else:
        text, heading, figures, fit = _learned(shell, block, column, Method(weights), smoothing, **shape)
        fits = {column: fit}
    if output:
        outputs.text(checksum.stamped(text))
    lines = [line(heading), *_fit_lines(fits)] if output else [line(row) for row in text.splitlines()]
    about = {
        name: {"method": fit.method, "smoothing": fit.smoothing, "cross_validation": fit.trials}
        for name, fit in fits.items()
    }
    return Result(lines, lambda: {**figures, "weights": about, "rules": text})


def _learned(
    shell: Shell,
    block: "Block",
    column: str,
    method: "Method",
    smoothing: float | None,
    ignore: tuple[str, ...],
    keep: tuple[str, ...],
    cuts: int | None,
    positive: str | None,
    credit: str | None,
    questions: Strategy | None,
    enough: Enough | None,
) -> tuple[str, str, dict[str, Any], "Fit"]:
    from expertshell.authoring.learning import findings, weights, writing
    from expertshell.authoring.learning.cuts import MAX_CUTS

    with shell.progress("Counting") as progress:
        cases = findings.read_cases(
            block, findings.Choices(column, positive, ignore, keep, cuts or MAX_CUTS), shell.notify, progress
        )
    with shell.progress("Fitting") as progress:
        evidence, classes = [each.evidence for each in cases.findings], cases.target.values
        fit = weights.fit(evidence, cases.labels, len(classes), method, smoothing, progress=progress)
    used: list[str] = []
    for number, finding in enumerate(cases.findings):
        (cases.left_out["no bearing"] if writing.says_nothing(fit, number) else used).append(finding.column)
    for notice in writing.left_out(cases):
        shell.notify(notice)
    if not used:
        raise ExpertShellError(
            f"no column of {block.file} says anything about `{column}`",
            "each row is a case, and each column a finding",
        )
    text = writing.rule_file(cases, fit, credit or "", Options(None, questions, enough))
    sizes = counted(len(used), "question"), counted(len(cases.labels), "case")
    heading = f"Learned {sizes[0]} from {sizes[1]}, to tell {len(classes)} values of `{column}` apart."
    figures = {"cases": len(cases.labels), "classes": classes, "questions": used, "left_out": cases.left_out}
    return text, heading, figures, fit


def _fit_lines(fits: dict[str, "Fit"]) -> Iterator[Line]:
    for name, fit in fits.items():
        yield line(f"{name}: " * (len(fits) > 1), fit.summary)
        rows = [
            (method, f"{each.accuracy:.3f}", f"{each.log_loss:.3f}") for method, each in fit.trials.items()
        ]
        yield from columns(rows, ("cross-validated", "accuracy", "log loss")) if rows else ()
