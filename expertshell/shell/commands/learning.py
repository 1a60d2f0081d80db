"""`learn`: a rule file, or new weights for one, from a table of cases."""

from pathlib import Path
from typing import Any

import click

from expertshell.inference.network import load
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.elements import lines_of
from expertshell.syntax.settings import Options
from expertshell.toolkits.results import check_output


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
    **options: Any,
) -> Result:
    """Write a rule file from a table of cases, or fit the weights of your own.

    Each row is a case, and each column a finding. Empty cells, `?` and `NA` are unknown.
    """
    from expertshell.api import learning
    from expertshell.api.rules import Rules
    from expertshell.authoring.learning import checksum

    network = load(shell.new_load_request(refit, Options(), is_data_read=True)) if refit else None
    if output:
        # A name that will be refused should not cost the time of learning first.
        check_output(output, [table, *(network.base.files if network else ())])
        take.fit_name(output, "a rule file", ".rules")
        checksum.refuse_if_edited(output)
    learned = learning.learn(
        table,
        target,
        refit=Rules(network) if network else None,
        locale=None if refit else shell.notation,  # rules that are refitted carry their own
        encoding=shell.encoding,
        sheet=shell.sheet,
        notify=shell.notify,
        progress=shell.progress,
        **options,
    )
    if output:
        learned.save(output)
        shell.notify(f"Wrote {output}.")
        lines = lines_of(learned.elements())
    else:
        lines = [line(row) for row in learned.text.splitlines()]
    data: dict[str, object] = {"cases": learned.cases}
    if not refit:
        data |= {"classes": learned.classes, "questions": learned.questions, "left_out": learned.left_out}
    return Result(lines, lambda: data | {"weights": learned.weights, "rules": learned.text})
