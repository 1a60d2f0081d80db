"""`hmm train` and `hmm classify`: a model for each class of sequences."""

from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.names import Names
from expertshell.kernels import Integers
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns, more
from expertshell.shell.views.confusion import confusion
from expertshell.toolkits.hmm.commands import columns_option
from expertshell.toolkits.hmm.fit_command import (
    STATES,
    covariance_option,
    given_option,
    given_row,
    kind_option,
    model_output,
)
from expertshell.toolkits.results import MAX_COLUMNS, MAX_ROWS, Outputs, cells_of, matrix_lines, number

if TYPE_CHECKING:
    from expertshell.toolkits.steps import Cells

_GIVEN_TRIED = 3

table_argument = click.argument("table", type=take.file_type())


def _classes(cells: "Cells", column: str) -> tuple[list[str], Integers]:
    """The classes, and each sequence's, which any one of its rows may give; negative if none does."""
    from expertshell.toolkits.hmm.classifier import MAX_CLASSES
    from expertshell.toolkits.steps import labels_in

    names, codes = labels_in(cells, column)
    if len(names) > MAX_CLASSES:
        raise ExpertShellError(f"`{column}` has more than {MAX_CLASSES:,} classes")
    labels = np.maximum.reduceat(codes, cells.starts[:-1])
    if (other := (codes >= 0) & (codes != np.repeat(labels, np.diff(cells.starts)))).any():
        raise ExpertShellError(
            f"{cells.place(int(other.argmax()))}this row's sequence has more than one `{column}`",
            "a column `sequence` tells the sequences apart, and each has one class",
        )
    return names, labels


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
def train(
    shell: Shell,
    table: Path,
    label: str,
    chosen: tuple[str, ...],
    multiplex: bool,
    states: int | None,
    covariance: str | None,
    given: str | None,
    independent: bool,
    kind: str | None,
    priors: str,
    folds: int,
    seed: int,
    output: Path | None,
) -> Result:
    """Train a classifier of sequences, and cross-validate it.

    What --states, --covariance and --given leave open is chosen by cross-validation too.
    """
    from expertshell.files.documents import readable
    from expertshell.toolkits.hmm import classifier as engine
    from expertshell.toolkits.hmm import observations as reading
    from expertshell.toolkits.hmm.files import NamedClassifier
    from expertshell.toolkits.hmm.writing import WAY_OUT, check_size, classifier_text
    from expertshell.toolkits.steps import data_columns

    if folds == 1 or (given and independent):
        raise ExpertShellError(
            "one fold leaves nothing to train on" if folds == 1 else "--given contradicts --independent"
        )
    outputs, cells = Outputs(shell, [table], output), cells_of(shell, (), table, None, True)
    names, labels = _classes(cells, label := cells.named(label))
    if labels.min() < 0:
        raise ExpertShellError(f"{cells.place(cells.starts[labels.argmin()])}this sequence has no `{label}`")
    if len(names) < 2:
        raise ExpertShellError(
            f"every sequence's `{label}` is `{names[0]}`", "a classifier needs two classes or more"
        )
    layout = reading.layout_of(cells, data_columns(cells, chosen, shell.notify, [label]), kind, shell.notify)
    if output:
        check_size(states or min(engine.STATES), layout, len(names))
    equal = np.full(len(names), 1 / len(names)) if priors == "equal" else None
    data = engine.Training(reading.observed(cells, layout).seen, labels, len(names), layout.alphabets, equal)
    few = [
        row
        for row, size in enumerate(layout.alphabets)
        if size <= reading.FEW_VALUES and layout.numbers and not independent
    ]
    options = product(
        [states] if states else engine.STATES,
        [covariance == "full"] if covariance or multiplex or len(layout.numbers) < 2 else [False, True],
        [given_row(cells, layout, given)] if given else [None, *few[:_GIVEN_TRIED]],
    )
    designs = [engine.Design(size, full and not multiplex, row, multiplex) for size, full, row in options]
    if lone := [f"`{names[each]}`" for each in np.flatnonzero(np.bincount(labels) < 2)]:
        shell.notify(f"There is no cross-validation, since {listing(lone)} has only one sequence.")
        designs, folds = [next((each for each in designs if each.states > 1), designs[0])], 0
    with shell.progress("Choosing") as progress:
        design = engine.choose(data, designs, seed, progress)
    with shell.progress("Training") as progress:
        found = engine.train(data, design, seed, progress)
    depends = None if design.given is None else list(layout.symbols)[design.given]
    parts = [f"{counted(len(found.switching), 'layer')}"] * multiplex + [counted(design.states, "state")]
    parts += [f"{'full' if design.full else 'diagonal'} covariance"] * (
        len(layout.numbers) > 1 and not multiplex
    )
    summary = f"{len(names):,} classes from {counted(len(labels), 'sequence')}, each with {listing(parts)}"
    lines = [line(summary + f", the numbers given `{depends}`" * bool(depends))]
    if output:
        text = classifier_text(NamedClassifier(Names(names), found, layout, label), summary)
        outputs.text(readable(text, WAY_OUT))
    if 1 < len(found.switching) <= MAX_COLUMNS:
        layers = [name for name in [*layout.symbols, *layout.numbers] if name != depends]
        lines += [line(("Layer switches", "bold")), *matrix_lines(Names(layers), found.switching)]
    described = {
        "classes": names,
        "states": design.states,
        "covariance": "full" if design.full else "diagonal",
        "given": depends,
        "switching": found.switching.tolist(),
    }
    if not folds:
        return Result(lines, lambda: described)
    with shell.progress("Cross-validating") as progress:
        matrix = confusion(
            names, labels, engine.cross_validate(data, design, folds, seed, progress).argmax(axis=1)
        )
    return Result(lines + matrix.lines("Cross-validated accuracy"), lambda: described | matrix.data())


@command("hmm classify", Section.HIDDEN, "hmm classify speakers.yaml new.csv")
@click.argument("name", type=take.model_type("MODEL"))
@table_argument
@columns_option
@take.table_option
@take.data_options
def classify(shell: Shell, name: str, table: Path, chosen: tuple[str, ...], output: Path | None) -> Result:
    """Give each sequence its likeliest class, and the accuracy if the table has labels."""
    from expertshell.toolkits.hmm.files import read_classifier
    from expertshell.toolkits.hmm.observations import observed

    path = shell.models.path(name)
    outputs = Outputs(shell, [path, table], output)
    names, classifier, layout, label = shell.models.cached(
        path, "classifier", lambda encoding, _: read_classifier(path, encoding)
    )
    cells = cells_of(shell, (), table, layout, bool(chosen))
    seen, sequences = observed(cells, layout, chosen, shell.notify).seen, cells.sequence_names()
    with shell.progress("Classifying") as progress:
        chances = np.exp(classifier.log_posteriors(seen, progress))
    if (impossible := np.isnan(chances[:, 0])).any():
        first = int(impossible.argmax())
        raise ExpertShellError(
            f"{cells.place(cells.starts[first])}sequence {sequences[first]} is impossible in every class"
        )
    guesses = chances.argmax(axis=1)
    predictions, sureness = names.of(guesses.tolist()), chances.max(axis=1)
    outputs.table(
        lambda: {
            "sequence": sequences,
            "prediction": predictions,
            **{f"P({each})": column for each, column in zip(names.of(), chances.T, strict=True)},
        }
    )
    rows = zip(sequences[:MAX_ROWS], predictions, map(number, sureness), strict=False)
    lines = columns(rows, ("sequence", label, "probability")) + more(
        len(sequences) - MAX_ROWS, "-o or --json gives all"
    )
    data: dict[str, object] = {
        "predictions": predictions,
        "probabilities": sureness.tolist(),
        "sequences": sequences,
    }
    found, truth = _classes(cells, cells.named(label)) if cells.has(label) else ([], guesses)
    if found:
        every = {each.casefold(): each for each in names.of()}
        every |= {each.casefold(): each for each in found if each.casefold() not in every}
        numbers = np.array([list(every).index(each.casefold()) for each in found])
        matrix = confusion(list(every.values()), numbers[truth[truth >= 0]], guesses[truth >= 0])
        lines, data = lines * (len(sequences) <= MAX_ROWS) + matrix.lines(), data | matrix.data()
    return Result(lines, lambda: data)
