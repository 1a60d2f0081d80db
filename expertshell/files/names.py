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
    """The text without differences of letter case or Unicode form, for comparing."""
    return unicodedata.normalize("NFKC", text).casefold()


def symbol_key(text: str) -> str:
    """The same for a symbol, except that a single letter keeps its case: `a` and `A` may be two symbols."""
    return folded(text) if len(text) > 1 else text


class NameIndex:
    """Turns numbers into names and back. The names are a list, or a polars column if read from a table."""

    def __init__(self, names: "list[str] | pl.Series", noun: str = "state") -> None:
        self.names, self.noun = names, noun

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, number: "int | np.integer") -> str:
        return str(self.names[int(number)])

    def of(self, numbers: Iterable[int] | None = None) -> list[str]:
        """The names that have these numbers, or all names, as a new list."""
        if isinstance(self.names, list):
            places = numbers.tolist() if isinstance(numbers, np.ndarray) else numbers
            return list(self.names) if places is None else [self.names[place] for place in places]
        return (self.names if numbers is None else self.names.gather(np.asarray(numbers, np.int64))).to_list()

    def as_list(self) -> "NameIndex":
        """The same names in a list, which is faster than a column for many small look-ups."""
        return NameIndex(self.of(), self.noun)

    def column(self, numbers: "Integers") -> "pl.Series":
        """The names that have these numbers, as a polars column, which spares a Python string for each."""
        import polars as pl

        return pl.Series(self.names, dtype=pl.String).gather(pl.Series(numbers.astype(np.uint32, copy=False)))

    def some(self) -> list[str]:
        """The first few thousand, for suggestions."""
        return self.of(range(min(len(self), _CANDIDATES)))

    def find(self, name: object) -> int:
        """The number of a name. Its letter case is ignored, unless that would match several."""
        name = str(name)
        if not isinstance(self.names, list) and (number := self.names.index_of(name)) is not None:
            return number
        found = [number for number, each in enumerate(self.of()) if each.casefold() == name.casefold()]
        found = [number for number in found if self[number] == name] or found
        if len(found) == 1:
            return found[0]
        hint = did_you_mean(name, self.some()) or f"the {self.noun}s are {listing(self.some())}"
        raise ExpertShellError(f"there is no {self.noun} `{name}`", hint)
