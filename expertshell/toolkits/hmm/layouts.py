"""What a hidden Markov model observes, by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from expertshell.errors import listing
from expertshell.toolkits.hmm.emissions import Steps

# The name of a column that the model leaves unnamed; several are numbered.
UNNAMED = "observation"


class Layout(NamedTuple):
    """What is observed: each column in order, with its symbols, or None if it holds numbers."""

    columns: dict[str, list[str] | None]

    @property
    def symbols(self) -> dict[str, list[str]]:
        return {name: symbols for name, symbols in self.columns.items() if symbols is not None}

    @property
    def numbers(self) -> list[str]:
        return [name for name, symbols in self.columns.items() if symbols is None]

    @property
    def vocabulary(self) -> list[str]:
        return [symbol for symbols in self.symbols.values() for symbol in symbols]

    @property
    def alphabets(self) -> list[int]:
        return [len(symbols) for symbols in self.symbols.values()]

    @property
    def step_description(self) -> str:
        """What one step is, in words."""
        if len(self.columns) > 1:
            return f"{listing(self.columns)}, joined by commas"
        return listing(next(iter(self.symbols.values())), "or") if self.symbols else "a number"

    def values(self, steps: Steps) -> list[Any]:
        """Each step's symbol or number, or a list if there are several columns. A gap is None or NaN."""
        found = dict(zip(self.numbers, steps.numbers.tolist(), strict=True))
        for (name, symbols), codes in zip(self.symbols.items(), steps.symbols.tolist(), strict=True):
            found[name] = list(map([*symbols, None].__getitem__, codes))
        columns = [found[name] for name in self.columns]
        return list(map(list, zip(*columns, strict=True)) if len(columns) > 1 else columns[0])

    def texts(self, steps: Steps, spelled: Callable[[float], str] = "{:g}".format) -> list[str]:
        def text(value: str | float | None) -> str:
            if isinstance(value, str):
                return value
            return "?" if value is None or np.isnan(value) else spelled(value)

        return [
            ",".join(map(text, step if isinstance(step, list) else [step])) for step in self.values(steps)
        ]
