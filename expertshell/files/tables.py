"""Tables of any kind, in blocks of rows.

Every cell stays text until its user says what it should be, and every row keeps its line number.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from expertshell.errors import ExpertShellError, did_you_mean, listing
from expertshell.files.notation import PLAIN, Notation, read_number, split_unit, without_locale_hint
from expertshell.files.numbers import MISSING, as_share, parse_fraction
from expertshell.files.survey import Survey, beyond_doubt, has_doubtful_number, plain_numbers
from expertshell.kernels import Floats, Integers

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
    # How numbers and dates are written: by the user's `--locale`, where the command has one; and by column,
    # where that has been worked out for the whole table.
    locale: Notation | None = None
    notations: Mapping[str, Notation] | None = None

    def fault(self, row: int, message: str, help: str = "") -> ExpertShellError:
        return ExpertShellError(f"{self.file}:{self.lines[row]}: {message}", help)

    def after(self, rows: int) -> "Block":
        """The block without its first `rows` rows."""
        return self.reordered(slice(rows, None))

    def reordered(self, rows: "slice | Integers") -> "Block":
        typed = None if self.typed is None else self.typed[rows]
        objects = None if self.objects is None else self.objects[rows]
        stored = None if self.stored is None else self.stored[rows]
        return self._replace(
            cells=self.cells[rows], lines=self.lines[rows], typed=typed, objects=objects, stored=stored
        )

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
        """Group the rows by the column `sequence`. Without that column, they are one group.

        Return the order of rows that brings each group together, and the offsets of the groups in it, with
        the total last.
        """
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
        """The distinct values in order of appearance, and each cell's index among them, or −1 for null."""
        cells = cells.alias("")
        values = cells.drop_nulls().unique(maintain_order=True)
        codes = cells.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(-1)
        return values.to_list(), codes.to_numpy()

    def written(self, name: str) -> pl.Series:
        """The cells of a column that hold text, and so may be in some locale's spelling."""
        cells = self.column(name)
        if cells.dtype != pl.String:
            return pl.Series(dtype=pl.String)
        return cells if self.stored is None else cells.filter(self.stored[name].is_null())

    def number_cells(self, name: str) -> pl.Series:
        """A column in which the file's real numbers have one reading, and any currency that they show."""
        if self.stored is None:
            return self.column(name)
        stored = self.stored[name].alias("")
        return beyond_doubt(self.column(name), stored.is_not_null()) + stored.fill_null("")

    def numbers(self, name: str | None, cells: pl.Series, what: str) -> Floats:
        """The finite numbers in some cells, with NaN for null. A cell may be a fraction or a percentage.

        `name` is the column that the cells were made from; None is the last few columns, one after another.
        """
        notation, texts, written = self.locale or PLAIN, cells, cells
        if self.stored is not None:
            last = len(cells) // max(1, self.stored.height)
            stored = pl.concat([self.stored[name]] if name else self.stored.get_columns()[-last:])
            texts, written = beyond_doubt(cells, stored.is_not_null()), cells.filter(stored.is_null())
        if has_doubtful_number(written, self.separator, notation):
            survey = surveyed([self], notation)
            survey.add("", written)
            notation = survey.notation("", [""])
        values = plain_numbers(texts, notation)
        odd = np.flatnonzero(~np.isfinite(values) & cells.is_not_null().to_numpy())
        for row, text in zip(odd.tolist(), texts.gather(odd), strict=True):
            try:
                digits, unit = split_unit(text)
                number = read_number(digits, notation) if unit in ("", "%") else None
                if number is None:
                    values[row] = parse_fraction(text)
                elif unit == "%":
                    values[row] = as_share(number)
                else:
                    values[row] = number
            except ExpertShellError as error:
                hint = error.help if self.locale else without_locale_hint(error).help
                raise self.fault(row, f"{what}: {error.message}", hint) from None
        return values


def surveyed(blocks: Iterable[Block], locale: Notation, ignored: Collection[str] = ()) -> Survey:
    """What all columns of a table but the `ignored` ones show of how it is written."""
    survey = None
    for block in blocks:
        survey = survey or Survey(block.separator, locale)
        for name in block.cells.columns:
            if name not in ignored:
                survey.add(name, block.written(name))
    assert survey
    return survey


def _key(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def has_column(columns: Iterable[str], name: str) -> bool:
    """Whether `name` is one of the columns, ignoring letter case and taking `_` for a space."""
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
