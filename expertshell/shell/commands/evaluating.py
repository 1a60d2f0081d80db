"""`evaluate`: a rule base against cases whose outcome is known."""

from pathlib import Path

import click
import numpy as np

from expertshell.errors import ExpertShellError, listing
from expertshell.inference.network import load
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns
from expertshell.shell.views.confusion import confusion
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Calculus, Enough, Strategy


@command(
    "evaluate",
    Section.AUTHORING,
    "evaluate weather days.csv --target tomorrow",
    "evaluate soybean plants.xlsx --target class --questions best --enough 0.99",
)
@click.argument("rules", type=take.RULES)
@click.argument("table", type=take.CASES)
@click.option(
    "--target", type=ArgumentType("COLUMN"), required=True, help="The column with the true outcome."
)
@click.option("--goal", type=take.GOAL, help="The conclusion that it is held against, if named otherwise.")
@take.calculus_option
@take.questions_option
@take.enough_option
@take.today_option
@take.locale_option
@take.data_options
def evaluate(
    shell: Shell,
    rules: Path,
    table: Path,
    target: str,
    goal: str | None,
    calculus: Calculus | None,
    questions: Strategy | None,
    enough: Enough | None,
) -> Result:
    """Consult every row of a table, and score the conclusions."""
    from expertshell.authoring.evaluation import NO_CLASS, Target, findings_in, score
    from expertshell.shell.commands.cases import read_cases

    network = load(shell.new_recipe(rules, Options(calculus, questions, enough), is_data_read=True))
    block = read_cases(shell, table, network.base, target)
    column = block.named(target)
    wanted = Target(network.base, network.base.variable(goal).name if goal else column)
    known = len(wanted.classes)
    block, truth = wanted.cases(block, column, shell.notify)
    if truth.min() >= known:
        raise ExpertShellError(
            f"no value of `{column}` is one of `{wanted.goal.name}`",
            f"those are {listing(wanted.classes[:known])}",
        )
    answered = findings_in(network, block, column, shell.notify)
    if foreign := listing((f"`{each}`" for each in wanted.classes[known:]), "or"):
        shell.notify(f"The rules never conclude {foreign}.")
    with shell.progress("Consulting") as progress:
        found = score(network, answered, wanted, truth, progress)
    classes = wanted.classes + ["(no conclusion)"] * bool((found.guesses == NO_CLASS).any())
    matrix = confusion(classes, truth, np.where(found.guesses == NO_CLASS, len(classes) - 1, found.guesses))
    sample = f" (in a sample of {found.counted_on:,} rows)" * (found.counted_on < len(truth))
    lines = [
        *matrix.lines(),
        line(
            (f"{found.mean_questions:.1f} questions", "bold"),
            f" on average, of {len(network.base.questions):,}{sample}",
        ),
    ]
    if found.log_loss is not None:
        rows = [
            (f"{low:g} to {high:g}", f"{count:,}", f"{belief:.3f}", f"{right:.3f}")
            for low, high, count, belief, right in found.calibration
        ]
        lines += [
            line((f"Log loss {found.log_loss:.4f}", "bold")),
            *columns(rows, ("leader's belief", "cases", "mean belief", "share right")),
        ]
    figures = {
        "log_loss": found.log_loss,
        "mean_questions": found.mean_questions,
        "cases": len(truth),
        "calibration": found.calibration,
    }
    return Result(lines, lambda: matrix.data() | figures)
