"""What `learn` and `score` return."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from expertshell.api.rules import Rules, loads
from expertshell.authoring.confusion import ConfusionMatrix
from expertshell.authoring.evaluation import NO_CLASS, Performance
from expertshell.authoring.learning import checksum
from expertshell.errors import ExpertShellError
from expertshell.files.display import Displayable, Element, TextTable, text_line
from expertshell.files.text import refuse_to_replace, write_text
from expertshell.kernels import Integers

if TYPE_CHECKING:
    from expertshell.authoring.learning.weights import WeightFit


@dataclass(repr=False, eq=False)
class LearnedRules(Displayable):
    """A rule file's `text`, and how it was made. After a refit, the last three fields are empty."""

    text: str
    heading: str
    cases: int
    fits: dict[str, "WeightFit"]  # by conclusion
    inputs: list[Path]  # the files that were read, which `save` must not replace
    classes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # the columns, by reason

    @property
    def rules(self) -> Rules:
        """The text, loaded."""
        return loads(self.text)

    @property
    def weights(self) -> dict[str, dict[str, object]]:
        """For each conclusion: the method that was used, its smoothing, and how each method did."""
        return {
            name: {"method": fit.method, "smoothing": fit.smoothing, "cross_validation": fit.trials}
            for name, fit in self.fits.items()
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule file. An existing file is replaced only if `learn` wrote it and it is unedited."""
        if not isinstance(path, str | os.PathLike):
            raise ExpertShellError(f"`save` takes the name of a file, not a {type(path).__name__}")
        refuse_to_replace(Path(path), self.inputs)
        checksum.refuse_if_edited(Path(path))
        write_text(Path(path), checksum.stamped(self.text))

    def elements(self) -> list[Element]:
        elements: list[Element] = [text_line(self.heading)]
        for name, fit in self.fits.items():
            elements.append(text_line(f"{name}: {fit.summary}" if len(self.fits) > 1 else fit.summary))
            rows = [
                (method, f"{each.accuracy:.3f}", f"{each.log_loss:.3f}")
                for method, each in fit.trials.items()
            ]
            if rows:
                elements.append(TextTable(rows, ("cross-validated", "accuracy", "log loss")))
        return elements


class Score(Displayable):
    """How well rules did on cases with known outcomes. The attributes are the keys of `evaluate --json`."""

    def __init__(
        self, classes: Sequence[str], truth: Integers, performance: Performance, questions: int
    ) -> None:
        undecided = performance.guesses == NO_CLASS
        names = [*classes, "(no conclusion)"] if undecided.any() else list(classes)
        self._matrix = ConfusionMatrix.of(
            names, truth, np.where(undecided, len(classes), performance.guesses)
        )
        self._questions, self._dialogs = questions, performance.dialogs
        self.accuracy, self.baseline = self._matrix.accuracy, self._matrix.baseline
        self.confusion = self._matrix.by_name()
        self.log_loss = performance.log_loss
        self.mean_questions = performance.mean_questions
        self.cases = len(truth)
        self.calibration = performance.calibration

    def elements(self) -> list[Element]:
        sample = f" (in a sample of {self._dialogs:,} rows)" if self._dialogs < self.cases else ""
        asked = (f"{self.mean_questions:.1f} questions", "bold")
        elements = [
            *self._matrix.elements(),
            text_line(asked, f" on average, of {self._questions:,}{sample}"),
        ]
        if self.log_loss is not None:
            rows = [
                (f"{low:g} to {high:g}", f"{count:,}", f"{belief:.3f}", f"{right:.3f}")
                for low, high, count, belief, right in self.calibration
            ]
            elements.append(text_line((f"Log loss {self.log_loss:.4f}", "bold")))
            elements.append(TextTable(rows, ("leader's belief", "cases", "mean belief", "share right")))
        return elements
