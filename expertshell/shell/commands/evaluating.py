"""`evaluate`: a rule base against cases whose outcome is known."""

from pathlib import Path

import click
import numpy as np

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.inference.network import load
from expertshell.language.rulebase import Recipe
from expertshell.language.settings import Options
from expertshell.language.syntax import Calculus, Enough, Kind, Strategy
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import Section, Text, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns
from expertshell.shell.views.confusion import confusion

_MAX_NOTICES = 5


@command(
    "evaluate",
    Section.AUTHORING,
    "evaluate weather days.csv --target tomorrow",
    "evaluate soybean plants.xlsx --target class --questions best --enough 0.99",
)
@click.argument("rules", type=take.RULES)
@click.argument("table", type=take.file_type())
@click.option("--target", type=Text("COLUMN"), required=True, help="The column with the true outcome.")
@click.option("--goal", type=take.GOAL, help="The conclusion that it is held against, if named otherwise.")
@take.calculus_option
@take.questions_option
@take.enough_option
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
    from expertshell.authoring.evaluation import NO_CLASS, Target, score
    from expertshell.files.tables import joined, records
    from expertshell.inference.columns import answering, read_answers, refuse_faults

    network = load(Recipe(rules, "", Options(calculus, questions, enough)))
    with shell.progress("Reading") as progress:
        block = joined(records(table, shell.notify, progress))
    column = block.named(target)
    wanted = Target(network.base, network.base.variable(goal).name if goal else column)
    known, truth = len(wanted.classes), wanted.truth(block, column)
    if not (told := truth != NO_CLASS).any():
        raise ExpertShellError(f"{block.file} has no row with a value for `{column}`")
    if truth[told].min() >= known:
        raise ExpertShellError(
            f"no value of `{column}` is one of `{wanted.goal.name}`",
            f"those are {listing(wanted.classes[:known])}",
        )
    names = [name for name in block.cells.columns if name != column]
    answered = read_answers(
        network.base, block.cells, answering(network.base, block.file, names, shell.notify)
    )
    refuse_faults(block, [each for each in answered if each.variable.kind in (Kind.NUMBER, Kind.YES_NO)])
    # A category that the rules have never met says nothing either way.
    skipped = [each for each in answered if each.faults]
    for each in skipped[:_MAX_NOTICES]:
        rows_hit = counted(len(each.bad_rows), "row")
        shell.notify(f"{each.fault(block, each.bad_rows[0]).message}; that finding is skipped in {rows_hit}.")
    if others := listing(f"`{each.column}`" for each in skipped[_MAX_NOTICES:]):
        shell.notify(f"So are findings in {others}.")
    if not told.all():
        shell.notify(f"Left out: {counted(int((~told).sum()), 'row')} with no `{column}`.")
    if foreign := listing((f"`{each}`" for each in wanted.classes[known:]), "or"):
        shell.notify(f"The rules never conclude {foreign}.")
    with shell.progress("Consulting") as progress:
        found = score(network, answered, wanted, truth, progress)
    classes = wanted.classes + ["(no conclusion)"] * bool((found.guesses == NO_CLASS).any())
    matrix = confusion(
        classes, truth[told], np.where(found.guesses == NO_CLASS, len(classes) - 1, found.guesses)
    )
    sample = f" (in a sample of {found.counted_on:,} rows)" * (found.counted_on < int(told.sum()))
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
        "cases": int(told.sum()),
        "calibration": found.calibration,
    }
    return Result(lines, lambda: matrix.data() | figures)
