"""The names of a model's states or a graph's nodes."""

import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from expertshell.errors import ExpertShellError, did_you_mean, listing

if TYPE_CHECKING:
    import polars as pl

    from expertshell.kernels import Integers

_CANDIDATES = 5000


def folded(text: str) -> str:
    """What the spellings of one value have in common."""
    return unicodedata.normalize("NFKC", text).casefold()


def symbol_key(text: str) -> str:
    """Single letters keep their case, which may be all that tells them apart."""
    return folded(text) if len(text) > 1 else text


class Names:
    """A list for a model that was typed, or a column for millions that were read."""

    def __init__(self, names: "list[str] | pl.Series", noun: str = "state") -> None:
        self.names, self.noun = names, noun

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, number: "int | np.integer") -> str:
        return str(self.names[int(number)])

    def of(self, numbers: Iterable[int] | None = None) -> list[str]:
        if isinstance(self.names, list):
            places = numbers.tolist() if isinstance(numbers, np.ndarray) else numbers
            return self.names if places is None else [self.names[place] for place in places]
        return (self.names if numbers is None else self.names.gather(np.asarray(numbers, np.int64))).to_list()

    def column(self, numbers: "Integers") -> "pl.Series":
        """The same for a table: millions of names, without a Python string for each."""
        import polars as pl

        return pl.Series(self.names, dtype=pl.String).gather(pl.Series(numbers.astype(np.uint32, copy=False)))

    def some(self) -> list[str]:
        return self.of(range(min(len(self), _CANDIDATES)))

    def find(self, name: str) -> int:
        """In any letter case, if that leaves no doubt."""
        if not isinstance(self.names, list) and (number := self.names.index_of(name)) is not None:
            return number
        found = [number for number, each in enumerate(self.of()) if each.casefold() == name.casefold()]
        found = [number for number in found if self[number] == name] or found
        if len(found) == 1:
            return found[0]
        hint = did_you_mean(name, self.some()) or f"the {self.noun}s are {listing(self.some())}"
        raise ExpertShellError(f"there is no {self.noun} `{name}`", hint)
