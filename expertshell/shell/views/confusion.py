"""How predictions compare with the truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from expertshell.kernels import Integers
from expertshell.shell.output import Line, line
from expertshell.shell.views.bars import columns, more

MAX_CLASSES = 20
_ROOM = 78


class Confusion(NamedTuple):
    names: Sequence[str]
    counts: Integers  # by true class and predicted class

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def baseline(self) -> float:
        """The accuracy of always guessing the largest class."""
        return float(self.counts.sum(axis=1).max() / self.counts.sum())

    def data(self) -> dict[str, object]:
        rows = {
            name: dict(zip(self.names, row, strict=True))
            for name, row in zip(self.names, self.counts.tolist(), strict=True)
        }
        return {"accuracy": self.accuracy, "baseline": self.baseline, "confusion": rows}

    def lines(self, title: str = "Accuracy") -> list[Line]:
        largest = self.names[int(self.counts.sum(axis=1).argmax())]
        score = line(
            (f"{title} {self.accuracy:.4f}", "bold"),
            f" ({self.counts.trace():,} of {self.counts.sum():,}); "
            f"always guessing `{largest}` scores {self.baseline:.4f}",
        )
        corner, names = "true \\ guessed", list(self.names[:MAX_CLASSES])
        heads = names
        if len(corner) + sum(len(name) + 2 for name in names) > _ROOM:
            heads, names = (
                [str(place + 1) for place in range(len(names))],
                [f"{place + 1} {name}" for place, name in enumerate(names)],
            )
        rows = [
            (name, *(str(count or "·") for count in row[:MAX_CLASSES]))
            for name, row in zip(names, self.counts.tolist(), strict=False)
        ]
        return [
            score,
            *columns(rows, (corner, *heads)),
            *more(len(self.names) - len(names), "classes; --json gives all"),
        ]


def confusion(names: Sequence[str], truth: Integers, guesses: Integers) -> Confusion:
    size = len(names)
    return Confusion(
        names, np.bincount(truth.astype(np.intp) * size + guesses, minlength=size**2).reshape(size, size)
    )
