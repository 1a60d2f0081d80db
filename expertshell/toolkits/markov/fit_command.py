"""`markov fit`: a chain from data."""

import os
from pathlib import Path
from typing import Any

import click

from expertshell.errors import ExpertShellError
from expertshell.files import examples
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.toolkits.results import (
    Outputs,
)


def _group(text: str) -> tuple[str, str]:
    name, _, letters = text.partition("=")
    if not name or not letters:
        raise ExpertShellError(f"`{text}` is no group of letters", "write one such as `vowel=aeiou`")
    return name, letters


@command(
    "markov fit",
    Section.MODELS,
    "markov fit a b a c a b",
    "markov fit days.csv --column rainfall --cut 0 -o days.chain.yaml",
    "markov fit poem.txt --group vowel=aeiou --group consonant=*",
)
@click.argument("data", type=ArgumentType("DATA", suffixes=("",)), nargs=-1)
@click.option("--file", type=take.file_type(), help="The file, if it is not given as DATA.")
@click.option("--column", type=ArgumentType("NAME"), help="Read this column of a table.")
@click.option(
    "--cut",
    "cuts",
    type=take.number_type("X", -1e308, 1e308),
    multiple=True,
    help="Divide the column's numbers here; may be repeated.",
)
@click.option("--words", is_flag=True, help="Read a text word by word.")
@click.option("--letters", is_flag=True, help="Read a text letter by letter.")
@click.option(
    "--group",
    "groups",
    type=ArgumentType("NAME=LETTERS", parse=_group),
    multiple=True,
    help="Count these letters as one state, and drop those in no group. * is all others.",
)
@click.option("--first", type=take.COUNT, help="Use only the first N words or letters.")
@click.option("--smoothing", type=take.number_type("X", 0, 1e9), default="0", help="Add this to every count.")
@click.option(
    "-o",
    "--output",
    type=take.output_type("a chain", examples.CHAIN, ".yaml", ".yml", examples.GRAPH, ".csv", ".tsv"),
    help="Write the chain, as YAML or as a CSV edge list.",
)
@take.data_options
def fit(
    shell: Shell,
    data: tuple[str, ...],
    file: Path | None,
    groups: tuple[tuple[str, str], ...],
    output: Path | None,
    **options: Any,
) -> Result:
    """Estimate a chain by counting transitions.

    DATA is a sequence of states, or a file with one sequence a line. `?` and `NA` are gaps.
    """
    from expertshell.toolkits.inputs import DataFile
    from expertshell.toolkits.markov.named import ChainModel
    from expertshell.toolkits.steps import typed_steps

    # One word alone is no sequence, so it must be a file.
    is_file = len(data) == 1 and ({" ", ","}.isdisjoint(data[0].strip()) or os.path.exists(data[0]))  # noqa: PTH110
    path = examples.locate(data[0], ()) if is_file else file
    if bool(file) == bool(data):
        raise ExpertShellError("give either states or one file", "see `help markov fit`")
    outputs = Outputs(shell, [path] if path else [], output)
    source = DataFile(path, shell.encoding, shell.sheet) if path else typed_steps(data, None)
    return outputs.deliver(ChainModel.fit(source, groups=dict(groups), reporter=shell, **options))
