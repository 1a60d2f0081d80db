"""`hmm`: questions about a hidden Markov model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from expertshell.errors import ExpertShellError
from expertshell.files import examples
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.toolkits.markov.sampling import MAX_DRAWN
from expertshell.toolkits.results import (
    Outputs,
)

if TYPE_CHECKING:
    from expertshell.toolkits.hmm.layouts import Layout
    from expertshell.toolkits.hmm.named import HmmModel

model_argument = click.argument("name", type=take.model_type("MODEL", examples.HMM))
columns_option = click.option(
    "--column",
    "columns",
    type=ArgumentType("NAME"),
    multiple=True,
    help="Observe this column of a table; may be repeated.",
)


def observations(function: take.Function) -> take.Function:
    words = click.argument(
        "words", type=ArgumentType("OBS", lambda shell: shell.models.symbols(), suffixes=("",)), nargs=-1
    )
    file = click.option(
        "--file", type=take.file_type(), help="A sequence on each line, or a table with a step in each row."
    )
    return words(file(columns_option(function)))


def data_file(words: Sequence[str], file: Path | None, layout: "Layout | None") -> Path | None:
    """The file of observations, if any: that of --file, or a lone word that names a file and no symbol."""
    if file and words:
        raise ExpertShellError("give observations or --file, not both")
    if option := next((word for word in words if word.startswith("--")), None):
        raise ExpertShellError(f"there is no option `{option}`", "`help hmm COMMAND` lists them")
    symbols = layout.vocabulary if layout else []
    is_file = len(words) == 1 and words[0] not in symbols and (words[0] == "-" or os.path.isfile(words[0]))  # noqa: PTH113
    return Path(words[0]) if is_file else file


def data_source(shell: Shell, words: Sequence[str], file: Path | None, layout: "Layout | None") -> object:
    """What a model takes as its `data`: the file, or else the typed steps."""
    from expertshell.toolkits.inputs import DataFile
    from expertshell.toolkits.steps import typed_steps

    return DataFile(file, shell.encoding, shell.sheet) if file else typed_steps(words, layout)


def open_model(
    shell: Shell,
    name: str,
    words: Sequence[str],
    file: Path | None,
    output: Path | None = None,
    plot: Path | None = None,
) -> tuple["HmmModel", object, Outputs]:
    """The model, the data to give it, and the files to write."""
    path = shell.models.path(name)
    # Where a file of observations is read, --encoding is for that.
    has_data_file = data_file(words, file, None) is not None
    model = shell.models.hmm(shell, path, None if has_data_file else shell.encoding)
    file = data_file(words, file, model.layout)
    outputs = Outputs(shell, filter(None, [path, file]), output, plot)
    return model, data_source(shell, words, file, model.layout), outputs


@command("hmm filter", Section.HIDDEN, "hmm filter artur quiet quiet", "hmm filter artur", private=True)
@model_argument
@observations
@take.table_option
@take.plot_option
@take.data_options
def filter_states(shell: Shell, columns: tuple[str, ...], **options: Any) -> Result:
    """Give each step's belief, from the observations up to it.

    Without observations it runs live: type one, and see the new belief.
    """
    if shell.wants_json or columns or any(value for key, value in options.items() if key != "name"):
        model, data, outputs = open_model(shell, **options)
        return outputs.deliver(model.filter(data, columns=columns))
    from expertshell.toolkits.hmm.live import Live

    path = shell.models.path(options["name"])
    shell.live = Live(path.name.partition(".")[0], shell.models.hmm(shell, path, shell.encoding))
    return Result(shell.live.greeting())


@command("hmm smooth", Section.HIDDEN, "hmm smooth artur quiet ? explosion", private=True)
@model_argument
@observations
@take.table_option
@take.plot_option
@take.data_options
def smooth(shell: Shell, columns: tuple[str, ...], **options: Any) -> Result:
    """Give each step's belief, from all the observations."""
    model, data, outputs = open_model(shell, **options)
    return outputs.deliver(model.smooth(data, columns=columns))


@command("hmm predict", Section.HIDDEN, "hmm predict artur quiet quiet --ahead 3", private=True)
@model_argument
@observations
@click.option(
    "--ahead",
    type=take.number_type("K", 0, 1e18, whole=True),
    default="1",
    help="Steps after the last; 1 unless given.",
)
@take.table_option
@take.plot_option
@take.data_options
def predict(shell: Shell, columns: tuple[str, ...], ahead: int, **options: Any) -> Result:
    """Give the belief some steps after the observations."""
    model, data, outputs = open_model(shell, **options)
    return outputs.deliver(model.predict(data, ahead=ahead, columns=columns))


@command("hmm decode", Section.HIDDEN, "hmm decode artur quiet quiet explosion", private=True)
@model_argument
@observations
@take.table_option
@take.data_options
def decode(shell: Shell, columns: tuple[str, ...], **options: Any) -> Result:
    """Find the likeliest path of states, by Viterbi's algorithm."""
    model, data, outputs = open_model(shell, **options)
    return outputs.deliver(model.decode(data, columns=columns))


@command(
    "hmm score",
    Section.HIDDEN,
    "hmm score artur quiet explosion",
    "hmm score artur --file hours.txt",
    private=True,
)
@model_argument
@observations
@take.table_option
@take.data_options
def score(shell: Shell, columns: tuple[str, ...], **options: Any) -> Result:
    """Give the log likelihood of the observations."""
    model, data, outputs = open_model(shell, **options)
    return outputs.deliver(model.score(data, columns=columns))


@command(
    "hmm sample", Section.HIDDEN, "hmm sample artur 8", "hmm sample artur 50 --sequences 100 -o hours.csv"
)
@model_argument
@click.argument("steps", type=take.number_type("N", 1, MAX_DRAWN, whole=True), default="20")
@click.option("--sequences", "count", type=take.COUNT, default="1", help="How many; 1 unless given.")
@take.seed_option
@take.table_option
@take.encoding_option
def sample(shell: Shell, name: str, steps: int, count: int, seed: int, output: Path | None) -> Result:
    """Draw N steps at random, 20 unless given, with their hidden states."""
    path = shell.models.path(name)
    model, outputs = shell.models.hmm(shell, path, shell.encoding), Outputs(shell, [path], output)
    return outputs.deliver(model.sample(steps, count=count, seed=seed))
