"""`pagerank` and `mcl`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click
import numpy as np

from expertshell.errors import ExpertShellError, counted
from expertshell.files.names import Names
from expertshell.kernels import Floats, groups
from expertshell.shell.commands import parameters as take
from expertshell.shell.library import MODEL_SUFFIXES
from expertshell.shell.output import Line, Result, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns, more
from expertshell.toolkits.results import MAX_ROWS, Outputs, by_name, greatest, number, share_bars

MAX_TRACED_NODES = 7
MAX_TRACED_STEPS = 100
# The trace is for reading, so it ends where six decimals stop changing.
_TRACE_TOLERANCE = 1e-6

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
    restart: tuple[str, ...],
    reverse: bool,
    tolerance: float,
    trace: bool,
    explain: str | None,
    top: int | None,
    output: Path | None,
    plot: Path | None,
    header: bool | None,
) -> Result:
    """Rank a graph's nodes by where a random surfer spends its time.

    GRAPH is an edge list, a labelled matrix or a Matrix Market file.
    """
    from expertshell.toolkits.graphs import pagerank as engine

    if damping is not None and teleport is not None:
        raise ExpertShellError("--damping and --teleport say the same thing", "give one of them")
    damping = 1 - teleport if teleport is not None else engine.DAMPING if damping is None else damping
    outputs = Outputs(shell, [path := shell.models.path(name)], output, plot)
    names, graph = shell.models.graph(shell, path, reverse, header)
    homes, node = [names.find(each) for each in restart], None if explain is None else names.find(explain)
    with shell.progress("Ranking") as progress:
        ranks = engine.pagerank(graph, damping, homes, tolerance, progress)
    leading = greatest(ranks, top or MAX_ROWS)
    lines = share_bars(names.of(leading), ranks[leading], 0 if top else len(ranks) - len(leading))
    data: dict[str, object] = {}
    if trace:
        traced = np.array(sorted(leading[:MAX_TRACED_NODES], key=lambda each: _natural(names[each])))
        steps = np.array([each[traced] for each in _until_calm(engine.power_steps(graph, damping, homes))])
        rows = [(str(count), *map(number, row)) for count, row in enumerate(steps.tolist())]
        lines = [*columns(rows, ("step", *names.of(traced))), line(), *lines]
        data["trace"] = [dict(zip(names.of(traced), row, strict=True)) for row in steps.tolist()]
        outputs.lines("The power method", Names(names.of(traced)), steps)
    else:
        outputs.bars("PageRank", names, ranks, top or MAX_ROWS)
    if node is not None:
        brought = engine.inflow(graph, ranks, damping, node)
        jumped = max(0.0, float(ranks[node] - sum(brought.values())))
        lines = _inflow_lines(names, node, ranks, brought, jumped, top or MAX_ROWS)
        data["explain"] = {
            "node": names[node],
            "links": dict(zip(names.of(list(brought)), brought.values(), strict=True)),
            "jumps": jumped,
        }

    def table() -> dict[str, object]:
        order = leading if top else greatest(ranks)
        return {"node": names.column(order), "rank": ranks[order]}

    outputs.table(table)
    return Result(
        lines, lambda: {"ranks": by_name(names, ranks, leading if top else greatest(ranks)), **data}
    )


def _until_calm(steps: Iterator[Floats]) -> Iterator[Floats]:
    before = None
    for ranks in islice(steps, MAX_TRACED_STEPS + 1):
        yield ranks
        if before is not None and np.abs(ranks - before).sum() < _TRACE_TOLERANCE:
            return
        before = ranks


def _inflow_lines(
    names: Names, node: int, ranks: Floats, brought: dict[int, float], jumped: float, most: int
) -> list[Line]:
    sources = list(brought)[:most]
    parts = {
        f"link from {name}": brought[source] for name, source in zip(names.of(sources), sources, strict=True)
    }
    if len(brought) > most:
        parts[f"{len(brought) - most:,} more links"] = sum(list(brought.values())[most:])
    parts["jumps"] = jumped
    place = 1 + np.count_nonzero(ranks.astype(np.float32) > np.float32(ranks[node]))
    heading = line(
        (names[node], "bold"), f" has the rank {number(ranks[node])}, number {place:,} of {len(ranks):,}"
    )
    return [heading, *share_bars(list(parts), np.array(list(parts.values())))]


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
    from expertshell.toolkits.graphs import mcl as engine
    from expertshell.toolkits.graphs.graph import graph_of

    outputs = Outputs(shell, [path := shell.models.path(name)], output, plot)
    names, graph = shell.models.graph(shell, path, False, header)
    # Numbered by name, the nodes give the same result whatever the order of the file's lines.
    listed = names.of()
    order = np.array(sorted(range(len(listed)), key=lambda node: _natural(listed[node])))
    names, numbers = Names([listed[node] for node in order], "node"), np.argsort(order)
    graph = graph_of(len(names), numbers[graph.sources], numbers[graph.targets], graph.weights)
    runs = {}
    for value in dict.fromkeys(each for some in inflation or [[engine.INFLATION]] for each in some):
        with shell.progress(f"Inflation {value:g}") as progress:
            runs[value] = engine.cluster(graph, value, expansion, pruning, progress)
    chosen = max(runs, key=lambda value: round(runs[value].modularity, 9))
    labels, shared, modularity, _ = runs[chosen]
    sizes = np.bincount(labels)

    def clusters(value: float, most: int | None = None) -> list[list[str]]:
        return [names.of(nodes) for nodes in groups(runs[value].labels)[:most]]

    others = {f"cluster at {value:g}": run.labels + 1 for value, run in runs.items() if len(runs) > 1}
    outputs.table(
        lambda: {
            "node": names.names,
            "cluster": labels + 1,
            "shared": np.isin(np.arange(len(names)), shared),
            **others,
        }
    )
    outputs.bars(
        "Nodes in each cluster", Names([str(count + 1) for count in range(len(sizes))]), sizes.astype(float)
    )
    rows = [
        (f"{value:g}", f"{run.labels.max() + 1:,}", f"{run.modularity:.4f}") for value, run in runs.items()
    ]
    lines = columns(rows, ("inflation", "clusters", "modularity")) if len(runs) > 1 else []
    lines.append(
        line(
            (f"{counted(len(sizes), 'cluster')} at inflation {chosen:g}", "bold"),
            f", modularity {modularity:.4f}",
        )
    )
    lines += columns((counted(len(nodes), "node"), _some(nodes)) for nodes in clusters(chosen, MAX_ROWS))
    lines += more(len(sizes) - MAX_ROWS, "-o or --json gives all")
    lines += [line(f"Drawn equally to several clusters: {_some(names.of(shared))}")] * bool(len(shared))

    def described(value: float) -> dict[str, object]:
        run = runs[value]
        return {
            "clusters": clusters(value),
            "shared": names.of(run.shared),
            "inflation": value,
            "modularity": run.modularity,
        }

    return Result(
        lines, lambda: described(chosen) | ({"runs": list(map(described, runs))} if len(runs) > 1 else {})
    )


def _natural(name: str) -> tuple[int, int, str]:
    """Whole numbers in their order, and then the other names."""
    return (0, len(name), name) if name.isdecimal() else (1, 0, name)


def _some(nodes: list[str]) -> str:
    return ", ".join(nodes[:MAX_ROWS]) + ", …" * (len(nodes) > MAX_ROWS)
