"""Tables of any kind, in blocks of rows.

Every cell stays text until its user says what it should be, and every row keeps its line number.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from expertshell.engines.kernels import Floats, Integers
from expertshell.errors import ExpertShellError, did_you_mean, listing
from expertshell.files.numbers import MISSING, parse_fraction

MAX_COLUMNS = 20_000
BLOCK_CELLS = 1_000_000
AS_JSON_LINES = "a .jsonl file has one object on each line; `jq -c '.[]'` makes that from an array"


class Block(NamedTuple):
    """Rows of text, in which an empty cell is null."""

    file: str
    cells: pl.DataFrame
    lines: Integers
    typed: pl.DataFrame | None = None  # the same, from a file whose cells have types
    objects: pl.Series | None = None  # each row's own text, from JSON Lines
    separator: str = ""  # between the cells of delimited text
    # For each cell of a file that has types: null if it is text or empty. If it is a number or a date, the
    # currency that its format shows, or else "". Such a cell's text is in no locale's spelling.
    stored: pl.DataFrame | None = None

    def fault(self, row: int, message: str, help: str = "") -> ExpertShellError:
        return ExpertShellError(f"{self.file}:{self.lines[row]}: {message}", help)

    def after(self, rows: int) -> "Block":
        return self.reordered(slice(rows, None))

    def reordered(self, rows: "slice | Integers") -> "Block":
        typed = None if self.typed is None else self.typed[rows]
        objects = None if self.objects is None else self.objects[rows]
        stored = None if self.stored is None else self.stored[rows]
        return Block(self.file, self.cells[rows], self.lines[rows], typed, objects, self.separator, stored)

    def column(self, name: str) -> pl.Series:
        """A column's cells, without its name: polars would take one like `^a$` for a pattern."""
        return self.cells[name].alias("")

    def named(self, name: str) -> str:
        """The column that a user names, in any letter case."""
        names = self.cells.columns
        found = [each for each in names if each == name] or [
            each for each in names if _key(each) == _key(name)
        ]
        if not found:
            hint = did_you_mean(name, names) or f"its columns are {listing(names, most=40)}"
            raise ExpertShellError(f"{self.file} has no column `{name}`", hint)
        return found[0]

    def has(self, name: str) -> bool:
        return has_column(self.cells.columns, name)

    def sequences(self) -> tuple["slice | Integers", Integers]:
        """The rows grouped by any column `sequence`, and where each group starts and the last ends."""
        if not self.has("sequence"):
            return slice(None), np.array([0, self.cells.height])
        names = self.column(self.named("sequence"))
        if names.has_nulls():
            raise self.fault(int(np.argmax(names.is_null().to_numpy())), "this row names no `sequence`")
        runs = names.rle().struct.unnest()
        first = runs.with_row_index().select(pl.col("index").min().over("value")).to_series().to_numpy()
        if (np.diff(first) == 1).all():
            return slice(None), np.append(0, np.cumsum(runs["len"].to_numpy(), dtype=np.int64))
        groups = np.repeat(first, runs["len"].to_numpy())
        sizes = np.bincount(groups)
        return np.argsort(groups, kind="stable"), np.append(0, np.cumsum(sizes[sizes > 0]))

    def known(self, column: str) -> pl.Series:
        """A column in which `?`, `NA` and their like are null."""
        cells = self.column(column)
        return cells.set(cells.is_in(MISSING).fill_null(False), None).alias(column)

    @staticmethod
    def coded(cells: pl.Series) -> tuple[list[str], Integers]:
        """The distinct values in the order of their coming, and each cell's place among them; −1 for null."""
        cells = cells.alias("")
        values = cells.drop_nulls().unique(maintain_order=True)
        return values.to_list(), cells.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(
            -1
        ).to_numpy()

    def numbers(self, cells: pl.Series, what: str) -> Floats:
        """Finite numbers, with NaN for null."""
        values = plain_numbers(cells)
        odd = np.flatnonzero(~np.isfinite(values) & cells.is_not_null().to_numpy())
        for row, text in zip(odd.tolist(), cells.gather(odd), strict=True):
            try:
                values[row] = parse_fraction(text)
            except ExpertShellError as error:
                raise self.fault(row, f"{what}: {error.message}", error.help) from None
        return values


def plain_numbers(cells: pl.Series) -> Floats:
    """NaN for all but plain numbers. A comma is a decimal comma, unless it could all be thousands."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        commas = cells.filter(cells.str.contains(",", literal=True))
        if (
            not commas.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$").all()
            and not cells.str.contains(".", literal=True).any()
        ):
            numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return numbers.to_numpy(writable=True)


def _key(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def has_column(columns: Iterable[str], name: str) -> bool:
    """In any letter case, and with `_` for a space."""
    return _key(name) in map(_key, columns)


def joined(blocks: Iterable[Block]) -> Block:
    """The blocks of one table as a single block."""
    parts = list(blocks)
    typed = [part.typed for part in parts if part.typed is not None]
    objects = [part.objects for part in parts if part.objects is not None]
    stored = [part.stored for part in parts if part.stored is not None]
    return parts[0]._replace(
        cells=pl.concat([part.cells for part in parts]),
        lines=np.concatenate([part.lines for part in parts]),
        typed=pl.concat(typed) if typed else None,
        objects=pl.concat(objects) if objects else None,
        stored=pl.concat(stored) if stored else None,
    )
