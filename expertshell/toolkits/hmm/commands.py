"""`hmm`: questions about a hidden Markov model."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from expertshell.errors import ExpertShellError, counted
from expertshell.files import examples
from expertshell.kernels import Floats, Progress
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Line, Result, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import bar, columns, more
from expertshell.toolkits.markov.sampling import MAX_DRAWN
from expertshell.toolkits.results import (
    MAX_ROWS,
    Outputs,
    by_name,
    cells_of,
    distribution_lines,
    greatest,
    number,
)

if TYPE_CHECKING:
    from expertshell.toolkits.hmm.files import NamedHmm
    from expertshell.toolkits.hmm.layouts import Layout
    from expertshell.toolkits.hmm.observations import Record

MAX_STEPS_SHOWN = 30
MAX_STATES_SHOWN = 6

model_argument = click.argument("name", type=take.model_type("MODEL", examples.HMM))
columns_option = click.option(
    "--column",
    "chosen",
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
    """One word that is no observation may name the file."""
    if file and words:
        raise ExpertShellError("give observations or --file, not both")
    if option := next((word for word in words if word.startswith("--")), None):
        raise ExpertShellError(f"there is no option `{option}`", "`help hmm COMMAND` lists them")
    symbols = layout.vocabulary if layout else []
    is_file = len(words) == 1 and words[0] not in symbols and (words[0] == "-" or os.path.isfile(words[0]))  # noqa: PTH113
    return Path(words[0]) if is_file else file


@contextmanager
def working(shell: Shell, record: "Record", label: str) -> Iterator[Progress]:
    from expertshell.toolkits.hmm.parameters import ImpossibleError

    try:
        with shell.progress(label) as progress:
            yield progress
    except ImpossibleError as error:
        raise record.explained(error) from None


def _open(
    shell: Shell,
    name: str,
    words: Sequence[str],
    file: Path | None,
    chosen: Sequence[str],
    output: Path | None = None,
    plot: Path | None = None,
) -> tuple["NamedHmm", "Record", Outputs]:
    from expertshell.toolkits.hmm.observations import observed

    path = shell.models.path(name)
    # Where a file of observations is read, --encoding is for that. One word alone may name such a file.
    has_data_file = data_file(words, file, None) is not None
    model = shell.models.hmm(path, None if has_data_file else shell.encoding)
    file = data_file(words, file, model.layout)
    outputs = Outputs(shell, filter(None, [path, file]), output, plot)
    cells = cells_of(shell, words, file, model.layout, bool(chosen))
    return model, observed(cells, model.layout, chosen), outputs


def _labelled(names: Sequence[str], numbers: Any) -> Any:
    """Millions of names, without a Python string for each."""
    import polars as pl

    places = pl.Series(numbers.astype(np.uint32, copy=False))
    return pl.Series(names, dtype=pl.Enum(list(dict.fromkeys(names)))).gather(places)


def _places(starts: Any, names: Sequence[str]) -> dict[str, Any]:
    lengths = np.diff(starts)
    return {
        "sequence": _labelled(names, np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)),
        "step": np.arange(1, starts[-1] + 1, dtype=np.uint32)
        - np.repeat(starts[:-1].astype(np.uint32), lengths),
    }


def _step_lines(
    model: "NamedHmm", record: "Record", header: Sequence[str], cells: Callable[[int], Sequence[str]]
) -> list[Line]:

    starts, names = record.seen.starts, record.cells.sequence_names()
    texts = model.layout.texts(record.seen.steps.at(slice(MAX_STEPS_SHOWN)))
    owners = np.searchsorted(starts, np.arange(len(texts)), "right") - 1
    rows = [
        (names[owner], str(step - starts[owner] + 1), text[:24] + "…" * (len(text) > 24), *cells(step))
        for step, (owner, text) in enumerate(zip(owners, texts, strict=True))
    ]
    skipped = len(names) == 1
    table = columns((row[skipped:] for row in rows), ("sequence", "step", "observed", *header)[skipped:])
    return table + more(starts[-1] - len(rows), "-o or --json gives all")


def _totals(record: "Record", key: str, totals: Floats, **each: Sequence[object]) -> dict[str, object]:
    described = {
        "name": record.cells.sequence_names(),
        "length": record.seen.lengths.tolist(),
        key: totals.tolist(),
        **each,
    }
    listed = [dict(zip(described, values, strict=True)) for values in zip(*described.values(), strict=True)]
    return {key: float(totals.sum()), "sequences": listed}


def _beliefs(shell: Shell, smoothing: bool, **options: Any) -> Result:
    from expertshell.toolkits.hmm import inference

    model, record, outputs = _open(shell, **options)
    with working(shell, record, "Smoothing" if smoothing else "Filtering") as progress:
        totals, beliefs = (inference.smoothed if smoothing else inference.filtered)(
            model.hmm, record.seen, progress
        )
    names = model.names.of()
    headers = [f"state {name}" if name in ("sequence", "step") else name for name in names]
    outputs.table(
        lambda: (
            _places(record.seen.starts, record.cells.sequence_names())
            | dict(zip(headers, beliefs.T, strict=True))
        )
    )
    outputs.lines(
        "Smoothed probability" if smoothing else "Filtered probability", model.names, beliefs[:10_000], 1
    )
    states = np.sort(greatest(beliefs[:MAX_STEPS_SHOWN].max(axis=0), MAX_STATES_SHOWN))

    def cells(step: int) -> list[str]:
        size = 10 if len(states) <= 2 else 4 if len(states) == 3 else 0
        return [
            f"{''.join(part[0] for part in bar(share, size))} {share:.6f}".lstrip()
            for share in beliefs[step, states]
        ]

    lines = _step_lines(model, record, model.names.of(states), cells) + more(
        len(names) - len(states), "states"
    )
    return Result(
        [*lines, line(f"Log likelihood {number(totals.sum())}")],
        lambda: {
            "steps": [dict(zip(names, row, strict=True)) for row in beliefs.tolist()],
            **_totals(record, "log_likelihood", totals),
        },
    )


@command("hmm filter", Section.HIDDEN, "hmm filter artur quiet quiet", "hmm filter artur", private=True)
@model_argument
@observations
@take.table_option
@take.plot_option
@take.data_options
def filter_states(shell: Shell, **options: Any) -> Result:
    """Give each step's belief, from the observations up to it.

    Without observations it runs live: type one, and see the new belief.
    """
    if shell.wants_json or any(value for key, value in options.items() if key != "name"):
        return _beliefs(shell, False, **options)
    from expertshell.toolkits.hmm.live import Live

    path = shell.models.path(options["name"])
    shell.live = Live(path.name.partition(".")[0], shell.models.hmm(path, shell.encoding))
    return Result(shell.live.greeting())


@command("hmm smooth", Section.HIDDEN, "hmm smooth artur quiet ? explosion", private=True)
@model_argument
@observations
@take.table_option
@take.plot_option
@take.data_options
def smooth(shell: Shell, **options: Any) -> Result:
    """Give each step's belief, from all the observations."""
    return _beliefs(shell, True, **options)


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
def predict(shell: Shell, ahead: int, **options: Any) -> Result:
    """Give the belief some steps after the observations."""
    from expertshell.toolkits.hmm import inference
    from expertshell.toolkits.markov.sampling import advance

    model, record, outputs = _open(shell, **options)
    with working(shell, record, "Filtering") as progress:
        totals, beliefs = inference.filtered(model.hmm, record.seen, progress)
        later = advance(beliefs[record.seen.starts[1:] - 1], model.hmm.transitions, ahead)
    names = record.cells.sequence_names()
    outputs.table(lambda: {"": names, **dict(zip(model.names.of(), later.T, strict=True))})
    outputs.bars(f"{counted(ahead, 'step')} after sequence {names[-1]}", model.names, later[-1])
    lines = []
    for name, row in zip(names[:MAX_STATES_SHOWN], later, strict=False):
        lines += [line((f"Sequence {name}", "bold"))] * (len(names) > 1) + distribution_lines(
            model.names, row, scale=1
        )

    def data() -> object:
        each = [by_name(model.names, row) for row in later]
        return {
            "distribution": each[0] if len(each) == 1 else None,
            **_totals(record, "log_likelihood", totals, distribution=each),
        }

    return Result(lines + more(len(names) - MAX_STATES_SHOWN, "-o or --json gives all"), data)


@command("hmm decode", Section.HIDDEN, "hmm decode artur quiet quiet explosion", private=True)
@model_argument
@observations
@take.table_option
@take.data_options
def decode(shell: Shell, **options: Any) -> Result:
    """Find the likeliest path of states, by Viterbi's algorithm."""
    from expertshell.toolkits.hmm import inference

    model, record, outputs = _open(shell, **options)
    with working(shell, record, "Decoding") as progress:
        totals, path = inference.decode(model.hmm, record.seen, progress)
    outputs.table(
        lambda: (
            _places(record.seen.starts, record.cells.sequence_names())
            | {"state": _labelled(model.names.of(), path)}
        )
    )
    lines = _step_lines(model, record, ["state"], lambda step: [model.names[path[step]]])
    return Result(
        [*lines, line(f"Log probability {number(totals.sum())}")],
        lambda: {"path": model.names.of(path.tolist()), **_totals(record, "log_probability", totals)},
    )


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
def score(shell: Shell, **options: Any) -> Result:
    """Give the log likelihood of the observations."""
    from expertshell.toolkits.hmm import inference

    model, record, outputs = _open(shell, **options)
    with working(shell, record, "Scoring") as progress:
        totals = inference.score(model.hmm, record.seen, progress).checked()
    names, lengths = record.cells.sequence_names(), record.seen.lengths
    outputs.table(lambda: {"sequence": names, "steps": lengths, "log_likelihood": totals})
    rows = zip(names[:MAX_ROWS], map(str, lengths), map(number, totals), strict=False)
    lines = columns(rows, ("sequence", "steps", "log likelihood")) + more(
        len(names) - MAX_ROWS, "-o or --json gives all"
    )
    total = line(f"Log likelihood {number(totals.sum())}, over {counted(int(lengths.sum()), 'step')}")
    return Result([*lines * (len(names) > 1), total], lambda: _totals(record, "log_likelihood", totals))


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

    if steps * count > MAX_DRAWN:
        raise ExpertShellError(f"{steps * count:,} steps is past the limit of {MAX_DRAWN:,.0f}")
    names, model, layout = shell.models.hmm(path := shell.models.path(name), shell.encoding)
    outputs = Outputs(shell, [path], output)
    with shell.progress("Drawing") as progress:
        states, seen = model.sample(steps, count, np.random.default_rng(seed), progress)

    def table() -> dict[str, Any]:
        found = dict(zip(layout.numbers, seen.steps.numbers, strict=True)) | {
            column: _labelled([*symbols, "?"], codes % (len(symbols) + 1))
            for (column, symbols), codes in zip(layout.symbols.items(), seen.steps.symbols, strict=True)
        }
        places = _places(seen.starts, [str(each + 1) for each in range(count)])
        return (
            places
            | {"state": _labelled(names.of(), states)}
            | {column: found[column] for column in layout.columns}
        )

    outputs.table(table)
    texts = layout.texts(seen.steps.at(slice(MAX_STEPS_SHOWN)))
    rows = [(str(step % steps + 1), names[states[step]], text) for step, text in enumerate(texts)]

    def data() -> object:
        values: list[Any] = layout.values(seen.steps)
        return {"path": names.of(states.tolist()), "observations": values, "lengths": seen.lengths.tolist()}

    return Result(
        columns(rows, ("step", "state", "observed"))
        + more(len(states) - len(rows), "-o or --json gives all"),
        data,
    )
