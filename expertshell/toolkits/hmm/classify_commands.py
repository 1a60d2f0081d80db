"""`hmm train` and `hmm classify`: a model for each class of sequences."""

from pathlib import Path
from typing import Any

import click

from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.toolkits.hmm.commands import columns_option, data_source
from expertshell.toolkits.hmm.fit_command import (
    STATES,
    covariance_option,
    given_option,
    kind_option,
    model_output,
)
from expertshell.toolkits.results import Outputs

table_argument = click.argument("table", type=take.file_type())


@command(
    "hmm train",
    Section.HIDDEN,
    "hmm train words.csv --label speaker -o speakers.yaml",
    "hmm train genes.csv --label diagnosis --multiplex",
)
@table_argument
@click.option(
    "--label", type=ArgumentType("COLUMN"), required=True, help="The column with each sequence's class."
)
@columns_option
@click.option("--multiplex", is_flag=True, help="A layer for each column, joined by a layer-switch matrix.")
@click.option("--states", type=STATES, help="The hidden states of each model.")
@covariance_option
@given_option
@click.option("--independent", is_flag=True, help="The numbers depend on the state alone.")
@kind_option
@click.option(
    "--priors",
    type=take.choice_type("P", ("counted", "equal")),
    default="counted",
    help="counted, unless given, or equal.",
)
@click.option(
    "--folds",
    type=take.number_type("K", 0, 1000, whole=True),
    default="5",
    help="For cross-validation; 5 unless given, and 0 for none.",
)
@take.seed_option
@model_output
@take.data_options
def train(shell: Shell, table: Path, output: Path | None, **options: Any) -> Result:
    """Train a classifier of sequences, and cross-validate it.

    What --states, --covariance and --given leave open is chosen by cross-validation too.
    """
    from expertshell.toolkits.hmm.named_classifier import ClassifierModel

    outputs, data = Outputs(shell, [table], output), data_source(shell, (), table, None)
    return outputs.deliver(ClassifierModel.train(data, for_saving=bool(output), reporter=shell, **options))


@command("hmm classify", Section.HIDDEN, "hmm classify speakers.yaml new.csv")
@click.argument("name", type=take.model_type("MODEL"))
@table_argument
@columns_option
@take.table_option
@take.data_options
def classify(shell: Shell, name: str, table: Path, columns: tuple[str, ...], output: Path | None) -> Result:
    """Give each sequence its likeliest class, and the accuracy if the table has labels."""
    path = shell.models.path(name)
    outputs, data = Outputs(shell, [path, table], output), data_source(shell, (), table, None)
    return outputs.deliver(shell.models.classifier(shell, path).classify(data, columns=columns))
