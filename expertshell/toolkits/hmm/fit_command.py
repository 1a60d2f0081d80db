"""`hmm fit`: a hidden Markov model from data."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files import examples
from expertshell.files.names import Names
from expertshell.kernels import Floats
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import more
from expertshell.toolkits.hmm.commands import data_file, observations, working
from expertshell.toolkits.results import MAX_ROWS, Outputs, cells_of, number

if TYPE_CHECKING:
    from expertshell.toolkits.hmm.fitting import Fit
    from expertshell.toolkits.hmm.layouts import Layout
    from expertshell.toolkits.steps import Cells

STATES = take.number_type("N", 1, 5000, whole=True)
kind_option = click.option(
    "--kind",
    type=take.choice_type("K", ("symbols", "numbers")),
    help="Whether whole numbers are symbols or numbers.",
)
covariance_option = click.option(
    "--covariance",
    type=take.choice_type("C", ("diagonal", "full")),
    help="For several numbers: diagonal or full.",
)
given_option = click.option(
    "--given", type=ArgumentType("COLUMN"), help="The numbers depend on this column's symbol too."
)
model_output = click.option(
    "-o",
    "--output",
    type=take.output_type("a hidden Markov model", examples.HMM, ".yaml", ".yml"),
    help="Write the model, as YAML.",
)


def given_row(cells: "Cells", layout: "Layout", given: str | None) -> int | None:
    if given is not None and cells.named(given) not in layout.symbols:
        raise ExpertShellError(f"--given needs an observed column of symbols, which `{given}` is not")
    return None if given is None else list(layout.symbols).index(cells.named(given))


@command(
    "hmm fit",
    Section.HIDDEN,
    "hmm fit --file hours.txt --states 2 -o mine.hmm.yaml",
    "hmm fit --file hours.txt --init artur",
    "hmm fit --file hours.csv --label state",
    private=True,
)
@observations
@click.option("--states", type=STATES, help="How many hidden states to find.")
@click.option("--init", type=take.model_type("MODEL", examples.HMM), help="Improve this model instead.")
@click.option("--label", type=ArgumentType("COLUMN"), help="Or count, as this column holds the states.")
@kind_option
@covariance_option
@given_option
@click.option(
    "--iterations", type=take.number_type("N", 0, 1e9, whole=True), help="The most; 200 unless given."
)
@click.option(
    "--tolerance",
    type=take.number_type("T", 0, 1e9),
    help="Stop once the log likelihood gains less; 1e-6 for each step unless given.",
)
@click.option("--restarts", type=take.COUNT, help="Random starts, of which the best is kept; 5 unless given.")
@click.option(
    "--variance-floor",
    "floor",
    type=take.number_type("V", 1e-300, 1e300),
    help="A millionth of each column's variance unless given.",
)
@click.option(
    "--smoothing", "added", type=take.number_type("X", 0, 1e9), default="0", help="Add this to every count."
)
@take.seed_option
@model_output
@take.data_options
def fit(
    shell: Shell,
    words: tuple[str, ...],
    file: Path | None,
    chosen: tuple[str, ...],
    states: int | None,
    init: str | None,
    label: str | None,
    kind: str | None,
    covariance: str | None,
    given: str | None,
    iterations: int | None,
    tolerance: float | None,
    restarts: int | None,
    floor: float | None,
    added: float,
    seed: int,
    output: Path | None,
) -> Result:
    """Estimate a model: by Baum-Welch, or by counting when the states are labelled."""
    from expertshell.files.documents import readable
    from expertshell.toolkits.hmm import fitting
    from expertshell.toolkits.hmm import observations as reading
    from expertshell.toolkits.hmm import writing as hmm_text
    from expertshell.toolkits.hmm.emissions import Smoothing
    from expertshell.toolkits.hmm.files import NamedHmm
    from expertshell.toolkits.hmm.parameters import MAX_STATES
    from expertshell.toolkits.steps import data_columns, labels_in

    if sum(each is not None for each in (states, init, label)) != 1:
        raise ExpertShellError(
            "`hmm fit` needs just one of --states, --init and --label", "see `help hmm fit`"
        )
    if init and (kind or covariance or given or (restarts or 1) > 1):
        raise ExpertShellError(
            "--init settles the kind of model and its one start",
            "drop --kind, --covariance, --given and --restarts",
        )
    model_encoding = None if data_file(words, file, None) else shell.encoding
    start = shell.models.hmm(shell.models.path(init), model_encoding) if init else None
    if start and len(start.hmm.layers) > 1:
        raise ExpertShellError(
            "the layers of a multiplex are fitted one by one", "use `hmm train --multiplex`"
        )
    file = data_file(words, file, start and start.layout)
    outputs = Outputs(shell, filter(None, [file, shell.models.path(init) if init else None]), output)
    cells = cells_of(shell, words, file, start and start.layout, bool(chosen or label))
    known, path = labels_in(cells, cells.named(label)) if label else (hmm_text.state_names(states or 0), None)
    if start:
        names, model, layout = start
        record = reading.observed(cells, layout, chosen)
    else:
        if not 0 < len(known) <= min(cells.starts[-1], MAX_STATES):
            raise ExpertShellError(
                f"{counted(len(known), 'state')} cannot be fitted to {counted(cells.starts[-1], 'step')}"
            )
        columns = data_columns(cells, chosen, shell.notify, [cells.named(label)] if label else [])
        names, layout = Names(known), reading.layout_of(cells, columns, kind, shell.notify)
        record = reading.observed(cells, layout)
        model = fitting.blank(
            len(names),
            record.seen.steps,
            layout.alphabets,
            covariance == "full",
            given_row(cells, layout, given),
        )
    if output:
        hmm_text.check_size(len(names), layout, counting=bool(label))
    seen = record.seen
    floors = (
        fitting.default_floor(seen.steps, model) if floor is None else np.full(len(layout.numbers), floor)
    )
    smoothing = Smoothing(floors, added)
    iterations = fitting.ITERATIONS if iterations is None else iterations
    with working(shell, record, "Fitting") as progress:
        if path is not None:
            best = fitting.by_counting(model, seen, path, smoothing)
        else:
            random, count = np.random.default_rng(seed), restarts or fitting.RESTARTS
            starts = [model] if start else list(fitting.guesses(model, seen, smoothing, random, count))
            best = fitting.best_of(starts, seen, smoothing, iterations, tolerance, progress)
    for notice in _notices(best, names, floors):
        shell.notify(notice)
    done = len(best.history) - 1
    how = (
        "by counting"
        if label
        else f"{'converged' if best.converged else 'not converged'} after {counted(done, 'iteration')}"
    )
    size = f"{counted(seen.steps.length, 'step')} in {counted(len(seen.lengths), 'sequence')}"
    summary = f"Fitted to {size}, {how}: log likelihood {number(best.history[-1])}"
    text = hmm_text.hmm_text(NamedHmm(names, best.model, layout), summary)
    if output:
        outputs.text(readable(text, hmm_text.WAY_OUT))
    shown = text.splitlines()[1:] if output is None else []
    return Result(
        [
            line(summary),
            *map(line, shown[: 2 * MAX_ROWS]),
            *more(len(shown) - 2 * MAX_ROWS, "lines; -o writes the model"),
        ],
        lambda: {
            "log_likelihood": best.history[-1],
            "iterations": done,
            "converged": best.converged,
            "history": best.history,
        },
    )


def _notices(best: "Fit", names: Names, floors: Floats) -> Iterator[str]:
    from expertshell.toolkits.hmm.emissions import Gaussian

    def listed(states: "np.typing.ArrayLike") -> str:
        return listing(f"`{name}`" for name in names.of(np.unique(states).tolist()))

    if len(best.never_left):
        yield f"There is no data on what follows {listed(best.never_left)}, so those transitions are a guess."
    if held := [
        state
        for each in best.model.channels
        if isinstance(each, Gaussian)
        for state in np.flatnonzero(each.least(floors) < 1 + 1e-6)
    ]:
        yield f"The variance floor holds in {listed(held)}, whose numbers hardly vary; see --variance-floor."
    if not best.converged and len(best.history) > 1:
        gain = best.history[-1] - best.history[-2]
        yield f"The fit has not converged: its last iteration still gained {gain:.3g}. Raise --iterations."
