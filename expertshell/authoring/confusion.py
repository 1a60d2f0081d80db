"""A confusion matrix: how predictions compare with the truth."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from expertshell.files.display import Element, TextTable, omitted, text_line
from expertshell.kernels import Integers

MAX_CLASSES = 20
_LINE_WIDTH = 78
_CORNER = "true \\ guessed"


class ConfusionMatrix(NamedTuple):
    names: Sequence[str]
    counts: Integers  # by true class and predicted class

    @classmethod
    def of(cls, names: Sequence[str], truth: Integers, guesses: Integers) -> Self:
        """`truth` and `guesses` hold a place in `names` for each case."""
        size = len(names)
        cells = truth.astype(np.intp) * size + guesses
        return cls(names, np.bincount(cells, minlength=size**2).reshape(size, size))

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def baseline(self) -> float:
        """The accuracy of always guessing the largest class."""
        return float(self.counts.sum(axis=1).max() / self.counts.sum())

    def by_name(self) -> dict[str, dict[str, int]]:
        return {
            name: dict(zip(self.names, row, strict=True))
            for name, row in zip(self.names, self.counts.tolist(), strict=True)
        }

    def data(self) -> dict[str, object]:
        return {"accuracy": self.accuracy, "baseline": self.baseline, "confusion": self.by_name()}

    def elements(self, title: str = "Accuracy") -> list[Element]:
        largest = self.names[int(self.counts.sum(axis=1).argmax())]
        summary = text_line(
            (f"{title} {self.accuracy:.4f}", "bold"),
            f" ({self.counts.trace():,} of {self.counts.sum():,}); "
            f"always guessing `{largest}` scores {self.baseline:.4f}",
        )
        heads = names = list(self.names[:MAX_CLASSES])
        if len(_CORNER) + sum(len(name) + 2 for name in names) > _LINE_WIDTH:
            # The names do not fit side by side, so the columns go by the numbers of the rows.
            heads = [str(number) for number in range(1, len(names) + 1)]
            names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
        rows = [
            (name, *(str(count or "·") for count in row[:MAX_CLASSES]))
            for name, row in zip(names, self.counts.tolist(), strict=False)
        ]
        hidden = len(self.names) - len(names)
        return [summary, TextTable(rows, (_CORNER, *heads)), *omitted(hidden, "classes; --json gives all")]
