"""Sequences as a hidden Markov model observes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from expertshell.errors import ExpertShellError, Notify, counted, did_you_mean, listing
from expertshell.files.names import folded
from expertshell.files.numbers import is_number
from expertshell.kernels import GAP, Integers
from expertshell.toolkits import arrays
from expertshell.toolkits.hmm.emissions import LARGEST, Steps
from expertshell.toolkits.hmm.layouts import UNNAMED, Layout
from expertshell.toolkits.hmm.parameters import EncodedSequences, ImpossibleError
from expertshell.toolkits.sequences import GAPS
from expertshell.toolkits.steps import Cells, data_columns, labels_in

# A column of whole numbers with at most this many distinct values is taken to hold symbols.
FEW_VALUES = 20


class ParsedObservations(NamedTuple):
    """Observations, with the text that they came from."""

    seen: EncodedSequences
    cells: Cells

    def explained(self, error: ImpossibleError) -> ExpertShellError:
        place = self.cells.place(self.seen.starts[error.sequence] + error.step).partition("step ")[0]
        several = len(self.seen.lengths) > 1
        subject = f"sequence {self.cells.sequence_names()[error.sequence]}" if several else "this sequence"
        message = f"{place}{subject} is impossible at step {error.step + 1:,}"
        return ExpertShellError(message, "no state that the model can be in by then emits that observation")


def _source_columns(cells: Cells, layout: Layout, chosen: Sequence[str]) -> list[str]:
    names = list(layout.columns)
    if not chosen and set(names) <= set(cells.columns):
        return names
    if not chosen and not names[0].startswith(UNNAMED):
        return list(map(cells.named, names))
    # No notice of skipped columns is needed, since their count is checked against the model.
    if len(found := data_columns(cells, chosen, lambda text: None)) != len(names):
        message = f"the model observes {counted(len(names), 'column')}, not {listing(found)}"
        raise ExpertShellError(message, "name each with --column")
    return found


def _symbol_numbers(cells: Cells, column: str, alphabet: list[str], notify: Notify | None) -> Integers:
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
) -> ParsedObservations:
    """Encode the cells for a model. A symbol that it lacks is an error, or with `notify` a gap."""
    sources = dict(zip(layout.columns, _source_columns(cells, layout, chosen), strict=True))
    symbols = [
        _symbol_numbers(cells, sources[name], alphabet, notify) for name, alphabet in layout.symbols.items()
    ]
    numbers = [cells.numbers(sources[name]) for name in layout.numbers]
    for values in numbers:
        if (huge := np.abs(values) > LARGEST).any():
            raise ExpertShellError(f"{cells.place(int(huge.argmax()))}this number is too large to square")
    length = cells.starts[-1]
    steps = Steps(np.array(symbols, np.int32).reshape(-1, length), np.array(numbers).reshape(-1, length))
    return ParsedObservations(EncodedSequences(steps, cells.starts), cells)


def _holds_numbers(cells: Cells, column: str, notify: Notify) -> bool:
    try:
        values = cells.numbers(column)
    except ExpertShellError:
        found = cells.symbols(column)[0]
        numbers = list(filter(is_number, found))
        # Mostly numbers: report the typing error, rather than take every measurement for a symbol.
        if 2 * len(numbers) > len(found) and (
            len(numbers) > FEW_VALUES or not all(map(str.isdecimal, numbers))
        ):
            raise
        return False
    values = values[~np.isnan(values)]
    if not len(values):
        return False
    if (values % 1).any() or len(np.unique(values)) > FEW_VALUES:
        return True
    subject = "The observations are" if column == UNNAMED else f"`{column}` holds"
    notify(f"{subject} a few whole numbers, which are taken as symbols; `--kind numbers` says otherwise.")
    return False


def layout_of(cells: Cells, columns: Sequence[str], kind: str | None, notify: Notify) -> Layout:
    """What the columns seem to hold. `kind` settles it for those that could hold either."""
    arrays.check_choice(kind, "kind", (None, "symbols", "numbers"))
    found: dict[str, list[str] | None] = {}
    for column in columns:
        if kind != "symbols" and _holds_numbers(cells, column, (lambda text: None) if kind else notify):
            found[column] = None
            continue
        symbols = labels_in(cells, column)[0]
        if not symbols:
            raise ExpertShellError(f"{cells.place(0)}`{column}` holds nothing but gaps")
        numeric = kind == "numbers" and (len(columns) == 1 or all(map(is_number, symbols)))
        found[column] = None if numeric else sorted(symbols, key=_symbol_order)
    return Layout(found)


def _symbol_order(symbol: str) -> tuple[int, str]:
    """A sort key: words alphabetically, and then whole numbers in their order."""
    return len(symbol) if symbol.isdecimal() else 0, symbol


def given_row(cells: Cells, layout: Layout, given: str | None) -> int | None:
    """Which of the layout's columns of symbols `given` names."""
    if given is None:
        return None
    column = cells.named(str(given))
    if column not in layout.symbols:
        raise ExpertShellError(f"--given needs an observed column of symbols, which `{given}` is not")
    return list(layout.symbols).index(column)
