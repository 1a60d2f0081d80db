"""`evaluate`: a rule base against cases whose outcome is known."""

from pathlib import Path

import click

from expertshell.inference.network import load
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.elements import lines_of
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Calculus, Enough, Strategy

_JSON_KEYS = ("accuracy", "baseline", "confusion", "log_loss", "mean_questions", "cases", "calibration")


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
    from expertshell.api.learning import score
    from expertshell.api.rules import Rules

    network = load(shell.new_load_request(rules, Options(calculus, questions, enough), is_data_read=True))
    scored = score(
        Rules(network),
        table,
        target,
        goal=goal,
        encoding=shell.encoding,
        sheet=shell.sheet,
        notify=shell.notify,
        progress=shell.progress,
    )
    return Result(lines_of(scored.elements()), lambda: {key: getattr(scored, key) for key in _JSON_KEYS})
