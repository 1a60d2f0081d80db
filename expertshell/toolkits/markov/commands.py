"""`markov`: questions about a Markov chain."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from expertshell.errors import ExpertShellError
from expertshell.shell.commands import parameters as take
from expertshell.shell.library import MODEL_SUFFIXES
from expertshell.shell.output import Result, line
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell
from expertshell.toolkits.markov.sampling import MAX_DRAWN
from expertshell.toolkits.results import Outputs

if TYPE_CHECKING:
    from expertshell.toolkits.markov.named import ChainModel

model_argument = click.argument("model", type=take.model_type("MODEL", *MODEL_SUFFIXES))
from_option = click.option("--from", "origin", type=take.STATE, help="The state to start in.")


def _open(
    shell: Shell, model: str, header: bool | None, output: Path | None = None, plot: Path | None = None
) -> tuple["ChainModel", Outputs]:
    path = shell.models.path(model)
    outputs = Outputs(shell, [path], output, plot)
    return shell.models.chain(shell, path, header), outputs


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
    chain, outputs = _open(shell, model, header, output, plot)
    return outputs.deliver(chain.stationary(top=top))


@command("markov classes", Section.MODELS, "markov classes ruin")
@model_argument
@take.table_option
@take.header_option
@take.data_options
def classes(shell: Shell, model: str, output: Path | None, header: bool | None) -> Result:
    """List the communicating classes and their periods."""
    chain, outputs = _open(shell, model, header, output)
    return outputs.deliver(chain.classes())


@command("markov reach", Section.MODELS, "markov reach ruin --from 1")
@model_argument
@click.option("--from", "origin", type=take.STATE, required=True, help="The state to start in.")
@take.table_option
@take.header_option
@take.data_options
def reach(shell: Shell, model: str, origin: str, output: Path | None, header: bool | None) -> Result:
    """List the states that can be reached, and in how few steps."""
    chain, outputs = _open(shell, model, header, output)
    return outputs.deliver(chain.reach(origin))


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
    chain, outputs = _open(shell, model, header, output, plot)
    if origin is not None:
        return outputs.deliver(chain.step(origin, steps, top=top))
    if plot:
        raise ExpertShellError("--plot draws one distribution", "add --from STATE")
    return outputs.deliver(chain.power(steps))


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
    chain, outputs = _open(shell, model, header, output, plot)
    return outputs.deliver(chain.hitting(targets))


@command("markov absorb", Section.MODELS, "markov absorb ruin")
@model_argument
@take.table_option
@take.header_option
@take.data_options
def absorb(shell: Shell, model: str, output: Path | None, header: bool | None) -> Result:
    """In which closed class does the chain end, and how soon?"""
    chain, outputs = _open(shell, model, header, output)
    return outputs.deliver(chain.absorb())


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
    chain, outputs = _open(shell, model, header, output, plot)
    return outputs.deliver(chain.simulate(origin, steps, seed=seed))


@command("markov graph", Section.MODELS, "markov graph xyz", "markov graph xyz --format mermaid")
@model_argument
@take.diagram_option
@take.header_option
@take.data_options
def graph(shell: Shell, model: str, style: str, header: bool | None) -> Result:
    """Print the chain as DOT or Mermaid."""
    chain, _ = _open(shell, model, header)
    text = chain.diagram(style)
    return Result(map(line, text.splitlines()), lambda: {style: text})
