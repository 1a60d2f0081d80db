"""A classifier of sequences that takes tables and returns names. `hmm train` and `hmm classify` call this."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.documents import readable
from expertshell.files.names import NameIndex
from expertshell.files.text import write_text
from expertshell.kernels import Floats, Integers
from expertshell.shell.output import Line, line
from expertshell.shell.views.bars import columns, more
from expertshell.shell.views.confusion import ConfusionView, confusion
from expertshell.toolkits import arrays
from expertshell.toolkits.hmm import classifier as engine
from expertshell.toolkits.hmm import writing
from expertshell.toolkits.hmm.files import NamedClassifier, read_classifier
from expertshell.toolkits.hmm.observations import given_row, layout_of, observed
from expertshell.toolkits.hmm.parameters import MAX_STATES
from expertshell.toolkits.inputs import DataFile, FileName, as_names, as_path, cells_of
from expertshell.toolkits.model_result import ModelResult
from expertshell.toolkits.reporting import AS_WARNINGS, Reporter
from expertshell.toolkits.results import ALL_IN_FILES, MAX_COLUMNS, MAX_ROWS, matrix_lines, number
from expertshell.toolkits.steps import Cells, data_columns, labels_in


class ClassifierModel:
    """Comes from `load_model` or `ClassifierModel.train`.

    A table has a step in each row, and a column `sequence` that tells the sequences apart.
    """

    def __init__(self, classifier: NamedClassifier, reporter: Reporter = AS_WARNINGS) -> None:
        self.names, self._classifier, self.layout, self.label = classifier
        self._reporter = reporter

    @classmethod
    def read(
        cls, path: Path, encoding: str | None = None, reporter: Reporter = AS_WARNINGS
    ) -> "ClassifierModel":
        return cls(read_classifier(path, encoding), reporter)

    def __repr__(self) -> str:
        return f"<ClassifierModel of `{self.label}`: {listing(self.classes, 'or')}>"

    @property
    def classes(self) -> list[str]:
        return self.names.of()

    def classify(self, data: Any, *, columns: Iterable[str] = ()) -> "ClassificationResult":
        """Each sequence's likeliest class, and the accuracy if the table has labels."""
        chosen = as_names(columns)
        cells = cells_of(data, self.layout, self._reporter, bool(chosen))
        seen, sequences = (
            observed(cells, self.layout, chosen, self._reporter.notify).seen,
            cells.sequence_names(),
        )
        with self._reporter.progress("Classifying") as progress:
            chances = np.exp(self._classifier.log_posteriors(seen, progress))
        impossible = np.flatnonzero(np.isnan(chances[:, 0]))
        if len(impossible):
            place, name = cells.place(cells.starts[impossible[0]]), sequences[impossible[0]]
            raise ExpertShellError(f"{place}sequence {name} is impossible in every class")
        return ClassificationResult(self, sequences, chances, self._confusion(cells, chances.argmax(axis=1)))

    def _confusion(self, cells: Cells, guesses: Integers) -> ConfusionView | None:
        """The guesses against the table's labels, if it has any. A label may be one that the model lacks."""
        if not cells.has(self.label):
            return None
        labels, truth = _sequence_labels(cells, cells.named(self.label))
        if not labels:
            return None
        spellings = {name.casefold(): name for name in self.classes}
        for name in labels:
            spellings.setdefault(name.casefold(), name)
        numbers = np.array([list(spellings).index(name.casefold()) for name in labels])
        known = truth >= 0
        return confusion(list(spellings.values()), numbers[truth[known]], guesses[known])

    @classmethod
    def train(
        cls,
        table: Any,
        label: str,
        *,
        columns: Iterable[str] = (),
        multiplex: bool = False,
        states: int | None = None,
        covariance: str | None = None,
        given: str | None = None,
        independent: bool = False,
        kind: str | None = None,
        priors: str = "counted",
        folds: int = engine.FOLDS,
        seed: int = 0,
        for_saving: bool = False,
        reporter: Reporter = AS_WARNINGS,
    ) -> "TrainingResult":
        """Train a model for each class in the column `label`, and cross-validate in so many `folds`.

        What `states`, `covariance` and `given` leave open is chosen by cross-validation too.
        `for_saving` refuses a classifier that is too large for a file before the work, and not after it.
        """
        states, seed = (
            arrays.optional_count(states, "states", MAX_STATES),
            arrays.whole(seed, "seed", 0, 2**128),
        )
        folds = arrays.whole(folds, "folds", 0, 1000)
        arrays.check_choice(covariance, "covariance", (None, "diagonal", "full"))
        arrays.check_choice(priors, "priors", ("counted", "equal"))
        if folds == 1:
            raise ExpertShellError("one fold leaves nothing to train on")
        if given and independent:
            raise ExpertShellError("--given contradicts --independent")
        cells = cells_of(DataFile(table) if isinstance(table, str) else table, None, reporter, True)
        label = cells.named(str(label))
        names, labels = _training_labels(cells, label)
        observed_columns = data_columns(cells, as_names(columns), reporter.notify, [label])
        layout = layout_of(cells, observed_columns, kind, reporter.notify)
        if for_saving:
            writing.check_size(states or min(engine.STATES), layout, len(names))
        equal = np.full(len(names), 1 / len(names)) if priors == "equal" else None
        data = engine.Training(observed(cells, layout).seen, labels, len(names), layout.alphabets, equal)
        full = None if covariance is None else covariance == "full"
        designs = engine.candidates(
            data, states, full, multiplex, given_row(cells, layout, given), independent
        )
        if single := [f"`{names[each]}`" for each in data.single_classes()]:
            reporter.notify(f"There is no cross-validation, since {listing(single)} has only one sequence.")
            folds = 0
        with reporter.progress("Choosing") as progress:
            design = engine.choose(data, designs, seed, progress)
        with reporter.progress("Training") as progress:
            trained = NamedClassifier(
                NameIndex(names, "class"), engine.train(data, design, seed, progress), layout, label
            )
        validation = None
        if folds:
            with reporter.progress("Cross-validating") as progress:
                guesses = engine.cross_validate(data, design, folds, seed, progress).argmax(axis=1)
            validation = confusion(names, labels, guesses)
        return TrainingResult(cls(trained, reporter), trained, design, len(labels), validation)


def _sequence_labels(cells: Cells, column: str) -> tuple[list[str], Integers]:
    """The classes, and each sequence's number among them: that of any labelled row, or else −1."""
    names, codes = labels_in(cells, column)
    if len(names) > engine.MAX_CLASSES:
        raise ExpertShellError(f"`{column}` has more than {engine.MAX_CLASSES:,} classes")
    labels = np.maximum.reduceat(codes, cells.starts[:-1])
    differs = (codes >= 0) & (codes != np.repeat(labels, np.diff(cells.starts)))
    if differs.any():
        raise ExpertShellError(
            f"{cells.place(int(differs.argmax()))}this row's sequence has more than one `{column}`",
            "a column `sequence` tells the sequences apart, and each has one class",
        )
    return names, labels


def _training_labels(cells: Cells, column: str) -> tuple[list[str], Integers]:
    names, labels = _sequence_labels(cells, column)
    if labels.min() < 0:
        raise ExpertShellError(f"{cells.place(cells.starts[labels.argmin()])}this sequence has no `{column}`")
    if len(names) < 2:
        raise ExpertShellError(
            f"every sequence's `{column}` is `{names[0]}`", "a classifier needs two classes or more"
        )
    return names, labels


class TrainingResult(ModelResult):
    """The `model`, the `states`, `covariance` and `given` that it has, and its cross-validated `accuracy`."""

    def __init__(
        self,
        model: ClassifierModel,
        trained: NamedClassifier,
        design: engine.Design,
        sequences: int,
        validation: ConfusionView | None,
    ) -> None:
        self.model = model
        self.states = design.states
        self.covariance = "full" if design.full else "diagonal"
        self.given = None if design.given is None else list(model.layout.symbols)[design.given]
        self.accuracy = validation.accuracy if validation else None
        self._trained, self._validation = trained, validation
        self._switching = trained.classifier.switching
        parts = [counted(design.states, "state")]
        if design.multiplex:
            parts.insert(0, counted(len(self._switching), "layer"))
        elif len(model.layout.numbers) > 1:
            parts.append(f"{self.covariance} covariance")
        self._summary = (
            f"{len(model.names):,} classes from {counted(sequences, 'sequence')}, each with {listing(parts)}"
        )

    def lines(self) -> list[Line]:
        lines, layout = [line(self._caption())], self.model.layout
        if 1 < len(self._switching) <= MAX_COLUMNS:
            layers = [name for name in [*layout.symbols, *layout.numbers] if name != self.given]
            lines += [line(("Layer switches", "bold")), *matrix_lines(NameIndex(layers), self._switching)]
        if self._validation:
            lines += self._validation.lines("Cross-validated accuracy")
        return lines

    def data(self) -> dict[str, Any]:
        return {
            "classes": self.model.classes,
            "states": self.states,
            "covariance": self.covariance,
            "given": self.given,
            "switching": self._switching.tolist(),
            **(self._validation.data() if self._validation else {}),
        }

    def table(self) -> dict[str, Any]:
        table = {"class": self.model.classes, "prior": self._trained.classifier.priors}
        if self._validation:
            guessed = zip(self.model.classes, self._validation.counts.T, strict=True)
            table |= {f"guessed {name}": counts for name, counts in guessed}
        return table

    def save(self, path: FileName) -> None:
        """Write the classifier, as YAML."""
        text = writing.classifier_text(self._trained, self._summary)
        write_text(as_path(path), readable(text, writing.TOO_LARGE_HINT))

    def _caption(self) -> str:
        return f"{self._summary}, the numbers given `{self.given}`" if self.given else self._summary


class ClassificationResult(ModelResult):
    """For each of `sequences`, its likeliest class in `predictions`. `accuracy` is None without labels."""

    def __init__(
        self, model: ClassifierModel, sequences: list[str], chances: Floats, comparison: ConfusionView | None
    ) -> None:
        self.sequences = sequences
        self.predictions = model.names.of(chances.argmax(axis=1))
        self.accuracy = comparison.accuracy if comparison else None
        self._model, self._chances, self._comparison = model, chances, comparison

    @property
    def distributions(self) -> list[dict[str, float]]:
        """For each sequence, the probability of each class."""
        classes = self._model.classes
        return [dict(zip(classes, row, strict=True)) for row in self._chances.tolist()]

    def lines(self) -> list[Line]:
        rows = zip(
            self.sequences[:MAX_ROWS], self.predictions, map(number, self._chances.max(axis=1)), strict=False
        )
        table = columns(rows, ("sequence", self._model.label, "probability"))
        if self._comparison is None:
            return table + more(len(self.sequences) - MAX_ROWS, ALL_IN_FILES)
        if len(self.sequences) > MAX_ROWS:
            return self._comparison.lines()
        return table + self._comparison.lines()

    def data(self) -> dict[str, Any]:
        return {
            "predictions": self.predictions,
            "probabilities": self._chances.max(axis=1).tolist(),
            "sequences": self.sequences,
            **(self._comparison.data() if self._comparison else {}),
        }

    def table(self) -> dict[str, Any]:
        by_class = {
            f"P({name})": column for name, column in zip(self._model.classes, self._chances.T, strict=True)
        }
        return {"sequence": self.sequences, "prediction": self.predictions, **by_class}

    def _caption(self) -> str:
        return "" if self.accuracy is None else f"Accuracy {self.accuracy:.4f}"
