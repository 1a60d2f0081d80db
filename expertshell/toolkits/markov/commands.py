"""`markov`: questions about a Markov chain."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.names import Names
from expertshell.files.numbers import short
from expertshell.kernels import Integers
from expertshell.shell.commands import parameters as take
from expertshell.shell.library import MODEL_SUFFIXES
from expertshell.shell.output import Result, line, plain
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views import diagrams
from expertshell.shell.views.bars import columns, more
from expertshell.toolkits.markov.sampling import MAX_DRAWN
from expertshell.toolkits.results import (
    MAX_COLUMNS,
    MAX_ROWS,
    ZEROS_LISTED,
    Outputs,
    by_name,
    distribution_lines,
    matrix_lines,
    number,
    share_bars,
    shown,
)

if TYPE_CHECKING:
    from expertshell.toolkits.markov.files import NamedChain


model_argument = click.argument("model", type=take.model_type("MODEL", *MODEL_SUFFIXES))
from_option = click.option("--from", "origin", type=take.STATE, help="The state to start in.")


def _open(
    shell: Shell, model: str, header: bool | None, output: Path | None = None, plot: Path | None = None
) -> tuple["NamedChain", Outputs]:
    path = shell.models.path(model)
    outputs = Outputs(shell, [path], output, plot)
    return shell.models.chain(shell, path, header), outputs


def _braced(names: Names, states: Integers) -> str:
    return (
        "{"
        + ", ".join(names.of(states[:MAX_COLUMNS]))
        + f", and {len(states) - MAX_COLUMNS:,} more" * (len(states) > MAX_COLUMNS)
        + "}"
    )


def _convergence(model: "NamedChain") -> str:
    chain = model.chain
    if not chain.converges:
        return (
            "The powers of the matrix have no limit, as a closed class is periodic; only their average has."
        )
    if chain.classes.closed.sum() > 1:
        return "The powers of the matrix converge, but the limit depends on the starting state."
    return (
        "The powers of the matrix converge: from any start, the chain tends to its stationary distribution."
    )


@command("markov stationary", Section.MODELS, "markov stationary onegin")
@model_argument
@take.top_option
@take.table_option
@take.plot_option
@take.header_option
@take.data_options
def stationary(
    shell: Shell, model: str, top: int | None, output: Path | None, plot: Path | None, header: bool | None
) -> Result:
    """Find every stationary distribution."""
    named, outputs = _open(shell, model, header, output, plot)
    names, chain, _ = named
    with shell.progress("Solving") as progress:
        found = chain.stationary(progress)
    states, values = (np.concatenate(each) for each in zip(*found, strict=True))
    classes = np.repeat(np.arange(1, len(found) + 1), [len(each.states) for each in found])
    outputs.table(lambda: {"class": classes, "state": names.column(states), "probability": values})
    outputs.bars(
        "Stationary probability" + ", within each closed class" * (len(found) > 1),
        names,
        np.bincount(states, values, len(names)).astype(float),
        top,
    )
    lines = []
    for count, (members, chances) in enumerate(found[:MAX_COLUMNS], 1):
        lines += [line((f"Closed class {count} of {len(found):,}", "bold"))] * (len(found) > 1)
        places = shown(chances, top)
        lines += share_bars(
            names.of(members[places]), chances[places], 0 if top else len(members) - len(places)
        )
    lines += [*more(len(found) - MAX_COLUMNS), line(_convergence(named))]

    def data() -> object:
        zeros = dict.fromkeys(names.of(), 0.0) if len(found) * len(names) <= ZEROS_LISTED else {}
        every = Names(names.of())
        listed = [
            zeros | dict(zip(every.of(members), chances.tolist(), strict=True)) for members, chances in found
        ]
        return {"stationary": listed, "converges": chain.converges}

    return Result(lines, data)


@command("markov classes", Section.MODELS, "markov classes ruin")
@model_argument
@take.table_option
@take.header_option
@take.data_options
def classes(shell: Shell, model: str, output: Path | None, header: bool | None) -> Result:
    """List the communicating classes and their periods."""
    named, outputs = _open(shell, model, header, output)
    names, chain, _ = named
    (labels, closed), periods, members = chain.classes, chain.periods, chain.classes.members()
    outputs.table(
        lambda: {
            "state": names.names,
            "class": labels + 1,
            "closed": closed[labels],
            "period": periods[labels],
        }
    )
    rows = [
        (
            "closed" if closed[place] else "transient",
            f"period {periods[place]}" if periods[place] else "no return",
            _braced(names, members[place]),
        )
        for place in np.argsort(~closed, kind="stable")[:MAX_ROWS]
    ]
    verdict = "irreducible" if len(members) == 1 else f"reducible, into {len(members):,} classes"
    lines = [
        *columns(rows),
        *more(len(members) - MAX_ROWS),
        line(f"The chain is {verdict}. {_convergence(named)}"),
    ]

    def data() -> object:
        every = Names(names.of())
        described = zip(members, closed.tolist(), periods.tolist(), strict=True)
        listed = [
            {"states": every.of(states), "closed": shut, "period": period or None}
            for states, shut, period in described
        ]
        return {"classes": listed, "irreducible": len(members) == 1, "converges": chain.converges}

    return Result(lines, data)


@command("markov reach", Section.MODELS, "markov reach ruin --from 1")
@model_argument
@click.option("--from", "origin", type=take.STATE, required=True, help="The state to start in.")
@take.table_option
@take.header_option
@take.data_options
def reach(shell: Shell, model: str, origin: str, output: Path | None, header: bool | None) -> Result:
    """List the states that can be reached, and in how few steps."""
    (names, chain, _), outputs = _open(shell, model, header, output)
    distances = chain.distances(names.find(origin))
    order = np.argsort(distances, kind="stable")
    reached, beyond = np.split(order, [np.isfinite(distances).sum()])
    steps = distances[reached].astype(np.int64)
    outputs.table(lambda: {"state": names.column(reached), "steps": steps})
    rows = zip(names.of(reached[:MAX_ROWS]), map(str, steps), strict=False)
    lines = columns(rows, ("state", "fewest steps")) + more(len(reached) - MAX_ROWS)
    lines.append(
        line(f"Out of reach: {_braced(names, beyond)}" if len(beyond) else "Every state can be reached.")
    )
    return Result(
        lines,
        lambda: {
            "reachable": dict(zip(names.of(reached), steps.tolist(), strict=True)),
            "unreachable": names.of(beyond),
        },
    )


@command("markov step", Section.MODELS, "markov step onegin 2", "markov step xyz 1e9 --from x")
@model_argument
@click.argument("steps", type=take.number_type("N", 0, 1e18, whole=True))
@from_option
@take.top_option
@take.table_option
@take.plot_option
@take.header_option
@take.data_options
def step(
    shell: Shell,
    model: str,
    steps: int,
    origin: str | None,
    top: int | None,
    output: Path | None,
    plot: Path | None,
    header: bool | None,
) -> Result:
    """Give the N-step matrix, or the distribution N steps after a state."""
    (names, chain, _), outputs = _open(shell, model, header, output, plot)
    if origin is None and plot:
        raise ExpertShellError("--plot draws one distribution", "add --from STATE")
    with shell.progress("Stepping") as progress:
        if origin is None:
            matrix = chain.power(steps, progress)
        else:
            later = chain.step((np.arange(len(names)) == names.find(origin)).astype(float), steps, progress)
    if origin is not None:
        outputs.table(lambda: {"state": names.names, "probability": later})
        outputs.bars(f"{counted(steps, 'step')} after {origin}", names, later, top)
        return Result(distribution_lines(names, later, top), lambda: {"distribution": by_name(names, later)})
    outputs.table(lambda: {"": names.names, **dict(zip(names.of(), matrix.T, strict=True))})
    return Result(
        matrix_lines(names, matrix),
        lambda: {"matrix": {name: by_name(names, row) for name, row in zip(names.of(), matrix, strict=True)}},
    )


@command("markov hitting", Section.MODELS, "markov hitting ruin --to 4")
@model_argument
@click.option(
    "--to",
    "targets",
    type=take.STATE,
    multiple=True,
    required=True,
    help="A state to reach; may be repeated.",
)
@take.table_option
@take.plot_option
@take.header_option
@take.data_options
def hitting(
    shell: Shell,
    model: str,
    targets: tuple[str, ...],
    output: Path | None,
    plot: Path | None,
    header: bool | None,
) -> Result:
    """How likely is a state to be reached, and how soon?

    Where it may never be, the mean number of steps is infinite, and null in JSON.
    """
    (names, chain, _), outputs = _open(shell, model, header, output, plot)
    with shell.progress("Solving") as progress:
        found = chain.hitting(np.array([names.find(target) for target in targets]), progress)
    outputs.table(lambda: {"state": names.names, **found._asdict()})
    outputs.bars(f"Probability of reaching {listing(targets, 'or')}", names, found.probability)
    rows = [
        (names[state], *(number(each[state]) for each in found)) for state in range(min(len(names), MAX_ROWS))
    ]
    lines = columns(rows, ("from", "probability", "mean steps", "if it is reached")) + more(
        len(names) - MAX_ROWS
    )
    return Result(lines, lambda: {name: by_name(names, values) for name, values in found._asdict().items()})


@command("markov absorb", Section.MODELS, "markov absorb ruin")
@model_argument
@take.table_option
@take.header_option
@take.data_options
def absorb(shell: Shell, model: str, output: Path | None, header: bool | None) -> Result:
    """In which closed class does the chain end, and how soon?"""
    (names, chain, _), outputs = _open(shell, model, header, output)
    with shell.progress("Solving") as progress:
        transient, chances, steps = chain.absorption(progress)
    ends, names = chain.classes.ends(), Names(names.of())

    def head(states: Integers) -> str:
        return f"to {names[states[0]] if len(states) == 1 else _braced(names, states)}"

    outputs.table(
        lambda: {
            "state": names.of(transient),
            "steps": steps,
            **dict(zip(map(head, ends), chances.T, strict=True)),
        }
    )
    rows = [
        (names[state], number(mean), *map(number, row[:MAX_COLUMNS]))
        for state, mean, row in zip(transient[:MAX_ROWS], steps, chances, strict=False)
    ]
    lines = columns(rows, ("from", "mean steps", *map(head, ends[:MAX_COLUMNS]))) + more(
        len(transient) - MAX_ROWS
    )
    return Result(
        lines if rows else [line("Every state is in a closed class already.")],
        lambda: {
            "classes": [names.of(states) for states in ends],
            "probability": dict(zip(names.of(transient), chances.tolist(), strict=True)),
            "steps": dict(zip(names.of(transient), steps.tolist(), strict=True)),
        },
    )


@command("markov simulate", Section.MODELS, "markov simulate xyz 20 --from x --seed 7")
@model_argument
@click.argument("steps", type=take.number_type("N", 0, MAX_DRAWN, whole=True), default="20")
@from_option
@take.seed_option
@take.table_option
@take.plot_option
@take.header_option
@take.data_options
def simulate(
    shell: Shell,
    model: str,
    steps: int,
    origin: str | None,
    seed: int,
    output: Path | None,
    plot: Path | None,
    header: bool | None,
) -> Result:
    """Walk N steps at random, 20 unless given.

    Without --from, the first state is drawn from the model's `start`, or else from all states alike.
    """
    (names, chain, start), outputs = _open(shell, model, header, output, plot)
    random = np.random.default_rng(seed)
    first = int(random.choice(len(names), p=start)) if origin is None else names.find(origin)
    with shell.progress("Walking") as progress:
        path = chain.simulate(first, steps, random, progress)
    visits = np.bincount(path, minlength=len(names)) / len(path)
    outputs.table(lambda: {"step": np.arange(len(path)), "state": names.column(path)})
    outputs.bars(f"Share of {counted(len(path), 'visit')}", names, visits)
    lines = [
        line(" ".join(names.of(path[:200])) + " …" * (len(path) > 200)),
        line(("Share of visits", "bold")),
    ]
    return Result(
        lines + distribution_lines(names, visits),
        lambda: {"path": names.of(path), "visits": by_name(names, visits)},
    )


@command("markov graph", Section.MODELS, "markov graph xyz", "markov graph xyz --format mermaid")
@model_argument
@take.diagram_option
@take.header_option
@take.data_options
def graph(shell: Shell, model: str, style: str, header: bool | None) -> Result:
    """Print the chain as DOT or Mermaid."""
    (names, chain, _), _ = _open(shell, model, header)
    sources, targets = chain.matrix.nonzero()
    edges = zip(
        sources.tolist(), targets.tolist(), map(cache(short), chain.matrix.data.tolist()), strict=True
    )
    lines = list(diagrams.diagram(style, names.of(), edges))
    return Result(lines, lambda: {style: plain(lines)})
