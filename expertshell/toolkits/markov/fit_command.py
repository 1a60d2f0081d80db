"""`markov fit`: a chain from data."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files import examples
from expertshell.files.names import Names
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.toolkits.results import (
    MAX_COLUMNS,
    ZEROS_LISTED,
    Outputs,
    cells_of,
    matrix_lines,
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
    column: str | None,
    cuts: tuple[float, ...],
    words: bool,
    letters: bool,
    groups: tuple[tuple[str, str], ...],
    first: int | None,
    smoothing: float,
    output: Path | None,
) -> Result:
    """Estimate a chain by counting transitions.

    DATA is a sequence of states, or a file with one sequence a line. `?` and `NA` are gaps.
    """
    from expertshell.files import documents
    from expertshell.toolkits import sequences
    from expertshell.toolkits.markov import analysis as markov
    from expertshell.toolkits.markov import files as chains
    from expertshell.toolkits.steps import data_columns, labels_in

    # One word alone is no sequence, so it must be a file.
    is_file = len(data) == 1 and ({" ", ","}.isdisjoint(data[0].strip()) or os.path.exists(data[0]))  # noqa: PTH110
    path, is_text = examples.locate(data[0], ()) if is_file else file, words or letters or bool(groups)
    clashes = {
        "give either states or one file": bool(file) == bool(data),
        "choose one of --column, --words and --letters": sum([words, letters or bool(groups), bool(column)])
        > 1,
        "--column, --words and --letters need a file": not path and (is_text or bool(column)),
        "--cut is for numbers, not for a text": bool(cuts) and is_text,
        "--first needs --words or --letters": bool(first) and not is_text,
    }
    if clash := next(filter(clashes.__getitem__, clashes), None):
        raise ExpertShellError(clash, "see `help markov fit`")
    outputs = Outputs(shell, filter(None, [path]), output)
    if path and is_text:
        seen = sequences.from_text(path, words, dict(groups), first, shell.encoding)
    else:
        cells = cells_of(shell, data, path, None, bool(column))
        name, *others = data_columns(cells, [column] if column else [], shell.notify)
        if others:
            raise ExpertShellError(
                f"{path} is a table", f"name one of {listing([name, *others], 'or')} with --column"
            )
        found = sequences.in_ranges(cells.numbers(name), cuts) if cuts else labels_in(cells, name)
        seen = sequences.Sequences(*found, cells.starts)
    counts = markov.count_transitions(seen.steps, seen.starts, len(seen.symbols)) if seen.symbols else None
    if counts is None or not counts.nnz:
        raise ExpertShellError(
            "there is no transition to count",
            "a sequence has two or more states in a row",
        )
    names, chain = Names(seen.symbols), markov.estimate(counts, smoothing)
    if unseen := names.of(np.flatnonzero(counts.sum(axis=1) == 0)):
        assumed = "to go anywhere alike" if smoothing else "to stay"
        shell.notify(
            f"There is no data on what follows {listing(f'`{name}`' for name in unseen)}: "
            f"the chain is assumed {assumed}."
        )
    if output and chains.is_yaml(output):
        way_out = "end the name in .csv, for an edge list, which may be of any size"
        documents.check_room(chain.matrix.nnz, 0, way_out)
        outputs.text(documents.readable(chains.chain_text(chains.NamedChain(names, chain)), way_out))
    else:
        sources, targets = chain.matrix.nonzero()
        outputs.table(
            lambda: {
                "source": names.column(sources),
                "target": names.column(targets),
                "weight": chain.matrix.data,
            }
        )
    lines = [line(f"{counted(int(counts.sum()), 'transition')} between {counted(len(names), 'state')}")]
    lines += matrix_lines(names, chain.matrix[:MAX_COLUMNS, :MAX_COLUMNS].toarray())
    return Result(
        lines,
        lambda: {
            "states": names.of(),
            "transitions": dict(_rows(names, chain.matrix)),
            "counts": dict(_rows(names, counts.astype(int))),
            "no_data": unseen,
        },
    )


def _rows(names: Names, matrix: Any) -> Iterator[tuple[str, dict[str, float]]]:
    zeros = dict.fromkeys(names.of(), 0) if len(names) ** 2 <= ZEROS_LISTED else {}
    for name, start, end in zip(names.of(), matrix.indptr, matrix.indptr[1:], strict=False):
        yield (
            name,
            zeros
            | dict(zip(names.of(matrix.indices[start:end]), matrix.data[start:end].tolist(), strict=True)),
        )
