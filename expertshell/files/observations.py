"""What a hidden Markov model is shown: steps typed in a row, a sequence on each line, or a table."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from expertshell.engines.hmm.emissions import Steps
from expertshell.engines.hmm.model import ImpossibleError, Observations
from expertshell.engines.kernels import GAP, Floats, Integers, Progress, unobserved
from expertshell.errors import ExpertShellError, Notify, counted, did_you_mean, listing
from expertshell.files.hmms import UNNAMED, Layout
from expertshell.files.names import folded
from expertshell.files.numbers import is_number, parse_fraction
from expertshell.files.sequences import GAPS, numbered, split_line
from expertshell.files.text import OTHER_TABLES, name_of, text_blocks

if TYPE_CHECKING:
    from expertshell.files.tables import Block

# Whole numbers of no more values than this are taken for symbols.
FEW_VALUES = 20

_NOT_OBSERVED = ("sequence", "step", "time", "date", "index", "state")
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


class _Typed:
    def __init__(self, sequences: list[list[str]], columns: list[str], places: list[str]) -> None:
        self.columns, self._places = columns, places
        self.starts: Integers = np.cumsum([0, *map(len, sequences)])
        steps = list(chain.from_iterable(sequences))
        if not steps:
            raise ExpertShellError("there are no observations", "give them in a row, or with --file")
        self._cells = {columns[0]: steps}
        if len(columns) > 1:
            rows = [["?"] * len(columns) if step == "?" else step.split(",") for step in steps]
            if (
                odd := next((place for place, row in enumerate(rows) if len(row) != len(columns)), None)
            ) is not None:
                message = (
                    f"{self.place(odd)}`{steps[odd][:60]}` is not one value for each of {listing(columns)}"
                )
                raise ExpertShellError(
                    message, "join a step's values with commas, and part steps with spaces"
                )
            self._cells = dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True))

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
            odd: Iterable[int] = np.flatnonzero(np.isinf(values)).tolist()
        except ValueError:
            values, odd = np.empty(len(cells)), range(len(cells))
        for step in odd:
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


class _Tabled:
    def __init__(self, table: "Block") -> None:
        if not table.cells.height:
            raise ExpertShellError(f"{table.file} has no rows")
        order, self.starts = table.sequences()
        self._table = table._replace(cells=table.cells[order], lines=table.lines[order])
        self.columns = table.cells.columns

    def has(self, name: str) -> bool:
        return self._table.has(name)

    def named(self, name: str) -> str:
        return self._table.named(name)

    def symbols(self, column: str) -> tuple[list[str], Integers]:
        return self._table.coded(self._table.cells[column].fill_null(""))

    def numbers(self, column: str) -> Floats:
        return self._table.numbers(self._table.known(column), f"`{column}`")

    def sequence_names(self) -> list[str]:
        table = self._table
        return (
            table.cells[table.named("sequence")].gather(self.starts[:-1]).to_list()
            if table.has("sequence")
            else ["1"]
        )

    def place(self, step: int) -> str:
        return f"{self._table.file}:{self._table.lines[step]}: "


def _steps(line: str, width: int) -> list[str]:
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
    return _steps(text, len(layout.columns) if layout else 1)


def one_sequence(steps: list[str], layout: Layout | None) -> Cells:
    return _Typed([steps], list(layout.columns) if layout else [UNNAMED], [""])


def typed(words: Sequence[str], layout: Layout | None) -> Cells:
    """One sequence, as words or as one text."""
    if len(words) > 1 and (layout is None or len(layout.columns) == 1):
        return one_sequence([word.rstrip(",;") for word in words if word not in (",", ";")], layout)
    return one_sequence(steps_in(" ".join(words), layout), layout)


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
        and not any(is_number(cell) or (cell and cell in below) for cell in rows[0])
    )


def read_cells(
    path: Path, layout: Layout | None, notify: Notify, is_table: bool = False, progress: Progress = unobserved
) -> Cells:
    is_binary = path.suffix.lower() in OTHER_TABLES
    texts = text_blocks(path)
    head = [] if is_table or is_binary else [next(texts)]
    if not head or _is_table(path, head[0], layout):
        from expertshell.files.tables import joined, records

        return _Tabled(joined(records(path, notify, progress, chain(head, texts))))
    numbered_lines = enumerate(map(str.strip, "".join(chain(head, texts)).split("\n")), 1)
    lines = {number: line for number, line in numbered_lines if line.strip(",;") and not line.startswith("#")}
    _refuse_decimal_commas(list(lines.values()), layout)
    columns = list(layout.columns) if layout else [UNNAMED]
    sequences = [_steps(line, len(columns)) for line in lines.values()]
    if len(sequences) > 1 and all(len(steps) == 1 for steps in sequences):
        notify(f"{name_of(path)} has one step on each line, so its lines are taken as one sequence.")
        return _Typed([list(chain.from_iterable(sequences))], columns, [f"{name_of(path)}: "])
    if not sequences:
        raise ExpertShellError(f"{name_of(path)} holds no observations")
    return _Typed(sequences, columns, [f"{name_of(path)}:{number}: " for number in lines])


class Record(NamedTuple):
    """Observations, with the text that they came from."""

    seen: Observations
    cells: Cells

    def explained(self, error: ImpossibleError) -> ExpertShellError:
        place = self.cells.place(self.seen.starts[error.sequence] + error.step).partition("step ")[0]
        several = len(self.seen.lengths) > 1
        subject = f"sequence {self.cells.sequence_names()[error.sequence]}" if several else "this sequence"
        message = f"{place}{subject} is impossible at step {error.step + 1:,}"
        return ExpertShellError(message, "no state that the model can be in by then emits that observation")


def data_columns(cells: Cells, chosen: Sequence[str], others: Collection[str] = ()) -> list[str]:
    """Those chosen, or else all but those that number the rows or give away the state."""
    found = [name for name in cells.columns if name.casefold() not in _NOT_OBSERVED and name not in others]
    if not chosen and not found:
        raise ExpertShellError(
            "this table has no column of observations", f"its columns are {listing(cells.columns)}"
        )
    return list(dict.fromkeys(map(cells.named, chosen))) or found


def _sources(cells: Cells, layout: Layout, chosen: Sequence[str]) -> list[str]:
    names = list(layout.columns)
    if not chosen and set(names) <= set(cells.columns):
        return names
    if not chosen and not names[0].startswith(UNNAMED):
        return list(map(cells.named, names))
    if len(found := data_columns(cells, chosen)) != len(names):
        message = f"the model observes {counted(len(names), 'column')}, not {listing(found)}"
        raise ExpertShellError(message, "name each with --column")
    return found


def _translated(cells: Cells, column: str, alphabet: list[str], notify: Notify | None) -> Integers:
    found, codes = cells.symbols(column)
    numbers = {folded(symbol): number for number, symbol in reversed(list(enumerate(alphabet)))}
    numbers = dict.fromkeys(GAPS, GAP) | numbers | {symbol: number for number, symbol in enumerate(alphabet)}
    if lacking := [symbol for symbol in found if symbol not in numbers and folded(symbol) not in numbers]:
        place = cells.place(int(np.argmax(codes == found.index(lacking[0]))))
        if notify is None:
            hint = did_you_mean(lacking[0], alphabet) or f"its symbols are {listing(alphabet)}; a gap is `?`"
            raise ExpertShellError(f"{place}the model has no symbol `{lacking[0][:60]}`", hint)
        unseen = listing(f"`{each}`" for each in lacking)
        notify(f"{place}not seen in training, and so taken as a gap: {unseen}")
    return np.array([numbers.get(symbol, numbers.get(folded(symbol), GAP)) for symbol in found], np.int32)[
        codes
    ]


def observed(
    cells: Cells, layout: Layout, chosen: Sequence[str] = (), notify: Notify | None = None
) -> Record:
    """With `notify`, a symbol that the model lacks is a gap and no error."""
    sources = dict(zip(layout.columns, _sources(cells, layout, chosen), strict=True))
    symbols = [
        _translated(cells, sources[name], alphabet, notify) for name, alphabet in layout.symbols.items()
    ]
    numbers = [cells.numbers(sources[name]) for name in layout.numbers]
    for values in numbers:
        if (huge := np.abs(values) > 1e150).any():
            raise ExpertShellError(f"{cells.place(int(huge.argmax()))}this number is too large to square")
    length = cells.starts[-1]
    steps = Steps(np.array(symbols, np.int32).reshape(-1, length), np.array(numbers).reshape(-1, length))
    return Record(Observations(steps, cells.starts), cells)


def labels_in(cells: Cells, column: str) -> tuple[list[str], Integers]:
    """A column's distinct values, and each step's number among them. Only single letters keep their case."""
    found, codes = cells.symbols(column)
    keys = {symbol: folded(symbol) if len(symbol) > 1 else symbol for symbol in found if symbol not in GAPS}
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys.values()))}
    spellings = {key: symbol for symbol, key in reversed(keys.items())}
    table = np.array([numbers[keys[symbol]] if symbol in keys else GAP for symbol in found], np.int32)
    return [spellings[key] for key in numbers], table[codes]


def _holds_numbers(cells: Cells, column: str, notify: Notify) -> bool:
    try:
        values = cells.numbers(column)
    except ExpertShellError:
        found = cells.symbols(column)[0]
        numbers = list(filter(is_number, found))
        # A slip among measurements is no reason to take them all for symbols.
        if 2 * len(numbers) > len(found) and (
            len(numbers) > FEW_VALUES or not all(map(str.isdecimal, numbers))
        ):
            raise
        return False
    values = values[~np.isnan(values)]
    if (values % 1).any() or len(np.unique(values)) > FEW_VALUES:
        return True
    subject = "The observations are" if column == UNNAMED else f"`{column}` holds"
    notify(f"{subject} a few whole numbers, which are taken as symbols; `--kind numbers` says otherwise.")
    return False


def layout_of(cells: Cells, columns: Sequence[str], kind: str | None, notify: Notify) -> Layout:
    """What the columns seem to hold. `kind` settles it for those that could hold either."""
    found: dict[str, list[str] | None] = {}
    for column in columns:
        if kind != "symbols" and _holds_numbers(cells, column, (lambda text: None) if kind else notify):
            found[column] = None
            continue
        symbols = labels_in(cells, column)[0]
        if not symbols:
            raise ExpertShellError(f"{cells.place(0)}`{column}` holds nothing but gaps")
        numeric = kind == "numbers" and (len(columns) == 1 or all(map(is_number, symbols)))
        found[column] = (
            None
            if numeric
            else sorted(symbols, key=lambda symbol: (len(symbol) * symbol.isdecimal(), symbol))
        )
    return Layout(found)
