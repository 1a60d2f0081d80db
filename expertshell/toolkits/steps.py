"""Sequences as text: steps typed in a row, a sequence on each line, or a table with a step in each row."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from expertshell.errors import ExpertShellError, Notify, listing
from expertshell.files.names import symbol_key
from expertshell.files.numbers import is_number, parse_fraction
from expertshell.files.text import OTHER_TABLES, name_of, refuse_sheet, text_blocks
from expertshell.kernels import GAP, Floats, Integers, Progress, unobserved
from expertshell.toolkits.hmm.layouts import UNNAMED, Layout
from expertshell.toolkits.sequences import GAPS, numbered, split_line

if TYPE_CHECKING:
    import polars as pl

    from expertshell.files.tables import Block

_TIME_COLUMNS = ("step", "time", "date")
_NOT_OBSERVED = (*_TIME_COLUMNS, "sequence", "index", "state")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}")
_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")


class Cells(Protocol):
    """Steps as text, before it is known what their columns hold."""

    columns: list[str]
    starts: Integers

    def has(self, name: str) -> bool: ...
    def named(self, name: str) -> str: ...
    def symbols(self, column: str) -> tuple[list[str], Integers]: ...
    def numbers(self, column: str) -> Floats: ...
    def sequence_names(self) -> list[str]: ...
    def place(self, step: int) -> str:
        """How a message about this step starts."""


class TextCells:
    """Steps that are held as Python texts. `places` starts the messages about each sequence."""

    def __init__(self, cells: dict[str, list[str]], starts: Integers, places: list[str]) -> None:
        self.columns, self.starts = list(cells), starts
        self._cells, self._places = cells, places

    @staticmethod
    def from_steps(sequences: list[list[str]], columns: list[str], places: list[str]) -> "TextCells":
        """With several columns, each step is their values joined by commas."""
        steps = list(chain.from_iterable(sequences))
        if not steps:
            raise ExpertShellError("there are no observations", "give them in a row, or with --file")
        whole = TextCells({columns[0]: steps}, np.cumsum([0, *map(len, sequences)]), places)
        if len(columns) == 1:
            return whole
        rows = [["?"] * len(columns) if step == "?" else step.split(",") for step in steps]
        for step, row in enumerate(rows):
            if len(row) != len(columns):
                raise ExpertShellError(
                    f"{whole.place(step)}`{steps[step][:60]}` is not one value "
                    f"for each of {listing(columns)}",
                    "join a step's values with commas, and part steps with spaces",
                )
        cells = {name: [row[place] for row in rows] for place, name in enumerate(columns)}
        return TextCells(cells, whole.starts, places)

    def has(self, name: str) -> bool:
        return False

    def named(self, name: str) -> str:
        raise ExpertShellError(f"there is no column `{name}`", "only a table has columns")

    def symbols(self, column: str) -> tuple[list[str], Integers]:
        return numbered([self._cells[column]], frozenset())[:2]

    def numbers(self, column: str) -> Floats:
        cells = self._cells[column]
        try:
            values = np.array([cell if cell not in GAPS else "nan" for cell in cells], float)
            unread: Iterable[int] = np.flatnonzero(np.isinf(values)).tolist()
        except ValueError:
            values, unread = np.empty(len(cells)), range(len(cells))
        for step in unread:
            try:
                values[step] = np.nan if cells[step] in GAPS else parse_fraction(cells[step])
            except ExpertShellError as error:
                raise ExpertShellError(
                    self.place(step) + error.message, error.help or "a gap is `?`"
                ) from None
        return values

    def sequence_names(self) -> list[str]:
        return [str(number) for number in range(1, len(self.starts))]

    def place(self, step: int) -> str:
        sequence = int(np.searchsorted(self.starts, step, "right")) - 1
        return f"{self._places[sequence]}step {step - self.starts[sequence] + 1:,}: "


def _with_gaps(table: "Block") -> "Block":
    """Restore the gaps of a one-column table, which spreadsheets save as empty lines.

    A file with an empty line after every row is only double-spaced, and has no gaps.
    """
    if table.cells.width > 1 or not 0 < np.count_nonzero(np.diff(table.lines) > 1) < len(table.lines) - 1:
        return table
    lines = np.arange(table.lines[0], table.lines[-1] + 1)
    name, places = table.cells.columns[0], table.lines - lines[0]

    def spread(frame: "pl.DataFrame") -> "pl.DataFrame":
        column = frame.to_series().alias("")
        return column.clear(len(lines)).scatter(places, column).to_frame(name)

    stored = None if table.stored is None else spread(table.stored)
    return table._replace(cells=spread(table.cells), lines=lines, typed=None, objects=None, stored=stored)


def _runs_backward(table: "Block", time_column: str, starts: Integers) -> bool:
    """Whether numbers or ISO dates fall from each step to the next."""
    cells = table.column(table.named(time_column))
    if cells.has_nulls() or starts[-1] == len(starts) - 1:
        return False
    times = cells if _ISO_DATE.match(cells[0]) else cells.cast(float, strict=False)
    return bool(np.delete((times[1:] < times[:-1]).fill_null(False).to_numpy(), starts[1:-1] - 1).all())


class _TableCells:
    def __init__(self, table: "Block", notify: Notify) -> None:
        from expertshell.files.case_rows import total_label

        if not table.cells.height:
            raise ExpertShellError(f"{table.file} has no rows")
        if label := total_label(table):
            raise table.fault(-1, f"`{label}` looks like a row of totals, not a step", "delete this row")
        table = _with_gaps(table)
        order, self.starts = table.sequences()
        table, self.columns = table.reordered(order), table.cells.columns
        time_column = next(filter(table.has, _TIME_COLUMNS), None)
        if time_column and _runs_backward(table, time_column, self.starts):
            notify(
                f"{table.file}: `{table.named(time_column)}` runs backward, so it is read from the bottom up."
            )
            ends = np.repeat(self.starts[:-1] + self.starts[1:] - 1, np.diff(self.starts))
            table = table.reordered(ends - np.arange(len(ends)))
        self._table = table

    def has(self, name: str) -> bool:
        return self._table.has(name)

    def named(self, name: str) -> str:
        return self._table.named(name)

    def symbols(self, column: str) -> tuple[list[str], Integers]:
        return self._table.coded(self._table.column(column).fill_null(""))

    def numbers(self, column: str) -> Floats:
        return self._table.numbers(column, self._table.known(column).alias(""), f"`{column}`")

    def sequence_names(self) -> list[str]:
        table = self._table
        return (
            table.column(table.named("sequence")).gather(self.starts[:-1]).to_list()
            if table.has("sequence")
            else ["1"]
        )

    def place(self, step: int) -> str:
        return f"{self._table.file}:{self._table.lines[step]}: "


def _split_steps(line: str, width: int) -> list[str]:
    return split_line(line) if width == 1 else re.sub(r"\s*,\s*", ",", line).replace(";", " ").split()


def _refuse_decimal_commas(lines: Sequence[str], layout: Layout | None) -> None:
    if (
        (layout is None or list(layout.columns.values()) == [None])
        and lines
        and all(map(_DECIMAL_COMMA.fullmatch, lines))
    ):
        one, two = lines[0].replace(",", "."), lines[0].replace(",", " ")
        raise ExpertShellError(f"`{lines[0]}` could be one number or two", f"write `{one}` or `{two}`")


def steps_in(text: str, layout: Layout | None) -> list[str]:
    if layout and text in layout.vocabulary:
        return [text]
    _refuse_decimal_commas([text], layout)
    return _split_steps(text, len(layout.columns) if layout else 1)


def typed_steps(words: Sequence[str], layout: Layout | None) -> list[str]:
    """The steps of one sequence, which was typed as several words or as one text."""
    if len(words) > 1 and (layout is None or len(layout.columns) == 1):
        return [word.rstrip(",;") for word in words if word not in (",", ";")]
    return steps_in(" ".join(words), layout)


def typed(words: Sequence[str], layout: Layout | None) -> Cells:
    return TextCells.from_steps(
        [typed_steps(words, layout)], list(layout.columns) if layout else [UNNAMED], [""]
    )


def _is_table(path: Path, head: str, layout: Layout | None) -> bool:
    """Whether the file has a header: a line that names a column, or one of words that are no observations."""
    lines = [line for line in head[:100_000].split("\n")[:200] if line.strip()]
    rows = [[cell.strip('" ').casefold() for cell in re.split("[\t;,]", line)] for line in lines]
    symbols = set(map(str.casefold, layout.vocabulary if layout else ()))
    names = {"sequence", *map(str.casefold, layout.columns if layout else ())} - symbols
    if any(names.intersection(row) for row in rows[:12]):
        return True
    below = symbols.union(GAPS, *rows[1:])
    return (
        path.suffix.lower() in (".csv", ".tsv")
        and len(rows) > 1
        and len(set(rows[0])) == len(rows[0])
        and not any(is_number(cell) or (cell and cell in below) for cell in rows[0])
    )


def read_cells(
    path: Path,
    layout: Layout | None,
    notify: Notify,
    is_table: bool = False,
    progress: Progress = unobserved,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Cells:
    if path.suffix.lower() in OTHER_TABLES:
        from expertshell.files.opening import open_table
        from expertshell.files.tables import joined

        with open_table(path, notify, encoding, sheet) as table:
            return _TableCells(joined(table.blocks(progress)), notify)
    refuse_sheet(path, sheet)
    texts = text_blocks(path, encoding)
    head = [next(texts)]
    if is_table or _is_table(path, head[0], layout):
        from expertshell.files.delimited import DelimitedText
        from expertshell.files.tables import joined

        return _TableCells(joined(DelimitedText(path, chain(head, texts)).records(notify, progress)), notify)
    numbered_lines = enumerate(map(str.strip, "".join(chain(head, texts)).split("\n")), 1)
    lines = {number: line for number, line in numbered_lines if line.strip(",;") and not line.startswith("#")}
    _refuse_decimal_commas(list(lines.values()), layout)
    columns = list(layout.columns) if layout else [UNNAMED]
    sequences = [_split_steps(line, len(columns)) for line in lines.values()]
    if len(sequences) > 1 and all(len(steps) == 1 for steps in sequences):
        notify(f"{name_of(path)} has one step on each line, so its lines are taken as one sequence.")
        return TextCells.from_steps([list(chain.from_iterable(sequences))], columns, [f"{name_of(path)}: "])
    if not sequences:
        raise ExpertShellError(f"{name_of(path)} holds no observations")
    return TextCells.from_steps(sequences, columns, [f"{name_of(path)}:{number}: " for number in lines])


def _numbers_the_rows(cells: Cells, column: str) -> bool:
    """Whether it counts up by one, or is a text that never repeats."""
    try:
        rises = np.delete(np.diff(cells.numbers(column)), cells.starts[1:-1] - 1)
    except ExpertShellError:
        texts, codes = cells.symbols(column)
        return len(texts) == len(codes) > 20 and not any(map(is_number, texts[:20]))
    return len(rises) > 2 and bool((rises == 1).all())


def data_columns(
    cells: Cells, chosen: Sequence[str], notify: Notify, label: Collection[str] = ()
) -> list[str]:
    """The columns to observe: the `chosen` ones, or else all but row numbers, times, states and labels."""
    if chosen:
        found = list(dict.fromkeys(map(cells.named, chosen)))
        if not set(found).isdisjoint(label):
            raise ExpertShellError("the label cannot be observed as well", "leave it out of --column")
        return found
    found = [name for name in cells.columns if name.casefold() not in _NOT_OBSERVED and name not in label]
    if not found:
        raise ExpertShellError(
            "this table has no column of observations",
            f"name one of {listing(cells.columns, 'or')} with --column",
        )
    counters = [name for name in found if _numbers_the_rows(cells, name)] if len(found) > 1 else []
    if 0 < len(counters) < len(found):
        notify(f"Left out, as just numbering the rows: {listing(f'`{name}`' for name in counters)}.")
        return [name for name in found if name not in counters]
    return found


def labels_in(cells: Cells, column: str) -> tuple[list[str], Integers]:
    """A column's distinct values, and each step's number among them."""
    found, codes = cells.symbols(column)
    keys = {symbol: symbol_key(symbol) for symbol in found if symbol not in GAPS}
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys.values()))}
    spellings = {key: symbol for symbol, key in reversed(keys.items())}
    table = np.array([numbers[keys[symbol]] if symbol in keys else GAP for symbol in found], np.int32)
    return [spellings[key] for key in numbers], table[codes]
