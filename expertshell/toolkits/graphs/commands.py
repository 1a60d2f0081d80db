"""`pagerank` and `mcl`."""

from pathlib import Path
from typing import Any

import click

from expertshell.errors import ExpertShellError
from expertshell.shell.commands import parameters as take
from expertshell.shell.library import MODEL_SUFFIXES
from expertshell.shell.output import Result
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.toolkits.results import Outputs

graph_argument = click.argument("name", type=take.model_type("GRAPH", *MODEL_SUFFIXES))
NODE = ArgumentType("NODE", take.STATE.complete)


@command(
    "pagerank",
    Section.MODELS,
    "pagerank seven-pages --teleport 0.1 --trace",
    "pagerank seven-pages --explain 6",
    "pagerank links.csv --top 10",
)
@graph_argument
@click.option(
    "--damping", type=take.number_type("D", 0, 1), help="The chance of following a link; 0.85 unless given."
)
@click.option("--teleport", type=take.number_type("T", 0, 1), help="The chance of jumping instead: 1 − D.")
@click.option("--restart", type=NODE, multiple=True, help="Jump only to this node; may be repeated.")
@click.option("--reverse", is_flag=True, help="The file's columns run target, source.")
@click.option(
    "--tolerance",
    type=take.number_type("E", 1e-13, 0.1),
    default="1e-9",
    help="The most that all errors add up to; 1e-9 unless given.",
)
@click.option("--trace", is_flag=True, help="Show the steps of the power method.")
@click.option("--explain", type=NODE, help="Show which links bring this node its rank.")
@take.top_option
@take.table_option
@take.plot_option
@take.header_option
@take.data_options
def pagerank(
    shell: Shell,
    name: str,
    damping: float | None,
    teleport: float | None,
    reverse: bool,
    output: Path | None,
    plot: Path | None,
    header: bool | None,
    **options: Any,
) -> Result:
    """Rank a graph's nodes by where a random surfer spends its time.

    GRAPH is an edge list, a labelled matrix or a Matrix Market file.
    """
    if damping is not None and teleport is not None:
        raise ExpertShellError("--damping and --teleport say the same thing", "give one of them")
    if teleport is not None:
        options["damping"] = 1 - teleport
    elif damping is not None:
        options["damping"] = damping
    path = shell.models.path(name)
    outputs = Outputs(shell, [path], output, plot)
    return outputs.deliver(shell.models.graph(shell, path, reverse, header).pagerank(**options))


def _inflations(text: str) -> list[float]:
    """A comma separates values only where there is a decimal point to tell it from, or more than one."""
    parts = text.split(",") if "." in text or text.count(",") > 1 or ", " in text else [text]
    if "," in parts[0]:
        raise ExpertShellError(f"`{text}` could be one inflation or two", "write `1.5`, or `2.0,3.0`")
    return [take.number_type("--inflation", 1.01, 30).parse(part.strip()) for part in parts]


@command("mcl", Section.MODELS, "mcl three-groups", "mcl three-groups --inflation 1.4,2,4")
@graph_argument
@click.option(
    "--inflation",
    type=ArgumentType("R", parse=_inflations),
    multiple=True,
    help=(
        "Higher gives smaller clusters; 2 unless given. Of several, the one of greatest modularity is shown."
    ),
)
@click.option(
    "--expansion",
    type=take.number_type("E", 2, 10, whole=True),
    default="2",
    help="Steps that flow spreads by; 2 unless given.",
)
@click.option(
    "--pruning",
    type=take.number_type("P", 0, 0.01),
    default="1e-4",
    help="Flow below this is dropped; 1e-4 unless given.",
)
@take.table_option
@take.plot_option
@take.header_option
@take.data_options
def mcl(
    shell: Shell,
    name: str,
    inflation: tuple[list[float], ...],
    expansion: int,
    pruning: float,
    output: Path | None,
    plot: Path | None,
    header: bool | None,
) -> Result:
    """Find a graph's clusters by Markov clustering.

    Links count in both directions.
    """
    from expertshell.toolkits.graphs.mcl import INFLATION

    path = shell.models.path(name)
    outputs = Outputs(shell, [path], output, plot)
    graph = shell.models.graph(shell, path, False, header)
    values = [value for listed in inflation for value in listed] or [INFLATION]
    return outputs.deliver(graph.mcl(inflation=values, expansion=expansion, pruning=pruning))
