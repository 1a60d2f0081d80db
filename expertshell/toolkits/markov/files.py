"""Markov chains from and to files."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from expertshell.errors import ExpertShellError, Notify, counted
from expertshell.files.documents import Item, parse_document, scalar
from expertshell.files.names import NameIndex
from expertshell.files.numbers import SUM_TOLERANCE, exact, parse_fraction
from expertshell.files.text import name_of, read_source
from expertshell.kernels import Floats, Progress, unobserved

if TYPE_CHECKING:
    from expertshell.toolkits.graphs.edges import EdgeList
    from expertshell.toolkits.markov.analysis import Chain

CHANNEL_KEYS = ("emissions", "column", "columns", "symbols", "given")
MODEL_KEYS = ("states", "start", "transitions", *CHANNEL_KEYS, "channels")


class NamedChain(NamedTuple):
    names: NameIndex
    chain: "Chain"
    start: Floats | None = None


class SparseCells(NamedTuple):
    """A matrix, as the row, column and value of each cell that is not 0."""

    rows: Any
    columns: Any
    values: Floats

    def dense(self, height: int, width: int) -> Floats:
        matrix = np.zeros((height, width))
        matrix[self.rows, self.columns] = self.values
        return matrix


def probability(item: Item) -> float:
    # Entering `blamed` only after an error halves the time to read a large model.
    try:
        number = parse_fraction(item.text)
    except ExpertShellError:
        with item.blamed():
            raise
    if not 0 <= number <= 1 + SUM_TOLERANCE:
        raise item.fault(f"{item.text} is no probability", "a probability lies between 0 and 1")
    return number


def listed(item: Item) -> list[Item]:
    """A list, with or without its brackets."""
    if isinstance(item.value, str):
        return [Item(item.span, word) for word in item.text.replace(", ", " ").split()]
    return item.items


def entries(item: Item, numbers: dict[str, int], noun: str = "state") -> Iterator[tuple[int, Item]]:
    """Each entry with the number of its name, from a list with one for each name or from a map."""
    if item.is_map:
        for key, value in item.pairs:
            if (number := numbers.get(key.text)) is None:
                if key.text.isdigit() and not value.value:
                    hint = "inside {…} a number has a decimal point"
                    raise key.fault(f"`{key.text}` stands alone here", hint)
                with key.blamed():
                    number = NameIndex(list(numbers), noun).find(key.text)
            yield number, value
        return
    values = listed(item)
    if len(values) != len(numbers):
        raise item.fault(f"expected {len(numbers)} entries here, one for each {noun}, not {len(values)}")
    yield from enumerate(values)


def normalised(
    matrix: SparseCells,
    names: Sequence[str] | NameIndex,
    fault: Callable[[int, str, str], Exception],
    square: bool = True,
) -> SparseCells:
    """Scale each row to add up to exactly 1. A row that is off by more than rounding is an error."""
    sums = np.bincount(matrix.rows, matrix.values, len(names))
    if (wrong := np.abs(sums - 1) > SUM_TOLERANCE).any():
        row = int(np.argmax(wrong))
        hint = (
            "each row is a distribution"
            if sums[row]
            else "a state that is never left goes to itself with probability 1"
        )
        if (
            square
            and (np.abs(np.bincount(matrix.columns, matrix.values, len(names)) - 1) <= SUM_TOLERANCE).all()
        ):
            hint = (
                "the columns do add up to 1, so the matrix looks transposed: a row says where its state goes"
            )
        raise fault(row, f"the row of `{names[row]}` adds up to {sums[row]:g}, not 1", hint)
    return matrix._replace(values=matrix.values / sums[matrix.rows])


def stochastic(item: Item, rows: dict[str, int], columns: dict[str, int], noun: str = "state") -> SparseCells:
    """A matrix of probabilities with a row for each state."""
    places = dict(entries(item, rows))
    cells = [
        (row, column, probability(cell))
        for row, place in places.items()
        for column, cell in entries(place, columns, noun)
    ]
    table = np.array(cells).reshape(-1, 3).T
    matrix = SparseCells(table[0].astype(np.intp), table[1].astype(np.intp), table[2])
    return normalised(
        matrix,
        list(rows),
        lambda row, message, hint: places.get(row, item).fault(message, hint),
        rows is columns,
    )


def distribution(item: Item, states: dict[str, int]) -> Floats:
    return stochastic(Item(item.span, [item]), {"start": 0}, states).dense(1, len(states)).ravel()


def states_of(document: Item, fields: dict[str, Item]) -> dict[str, int]:
    """Each state's number. The names are those under `states`, or the keys of `transitions`, or 0, 1, …."""
    if "transitions" not in fields:
        raise document.fault("this model has no `transitions`", "a chain is `states` and `transitions`")
    transitions = fields["transitions"]
    if "states" in fields:
        named = fields["states"].items
    else:
        named = (
            [key for key, _ in transitions.pairs]
            if transitions.is_map
            else [Item(row.span, str(number)) for number, row in enumerate(transitions.items)]
        )
    states: dict[str, int] = {}
    for number, state in enumerate(named):
        if states.setdefault(state.text, number) != number:
            raise state.fault(f"the state `{state.text}` is listed twice")
    if not states:
        raise transitions.fault("this model has no states")
    return states


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml", ".json")


def read_chain(
    path: Path,
    notify: Notify,
    header: bool | None = None,
    progress: Progress = unobserved,
    encoding: str | None = None,
    sheet: str | None = None,
) -> NamedChain:
    from scipy import sparse

    from expertshell.toolkits.markov.analysis import Chain

    start = None
    if is_yaml(path):
        document = parse_document(read_source(path, encoding))
        fields = document.fields(MODEL_KEYS)
        states = states_of(document, fields)
        names, matrix = NameIndex(list(states)), stochastic(fields["transitions"], states, states)
        start = distribution(fields["start"], states) if "start" in fields else None
    else:
        from expertshell.toolkits.graphs.files import read_links

        names, matrix = _from_links(path, read_links(path, notify, header, progress, encoding, sheet), notify)
    return NamedChain(
        names, Chain(sparse.csr_array((matrix.values, matrix[:2]), (len(names), len(names)))), start
    )


def _from_links(path: Path, links: "EdgeList", notify: Notify) -> tuple[NameIndex, SparseCells]:
    names, weights = (
        NameIndex(links.names),
        np.ones(len(links.sources)) if links.weights is None else links.weights,
    )
    sums = np.bincount(links.sources, weights, len(names))
    # Weights that cannot be probabilities are counts or strengths.
    if not links.is_matrix and ((weights > 1 + SUM_TOLERANCE).any() or (weights % 1 == 0).all()):
        if uneven := int(np.count_nonzero((sums != 1) & (sums > 0))):
            notify(f"{name_of(path)}: the weights of {counted(uneven, 'state')} were scaled to add up to 1")
        weights = weights / np.where(sums > 0, sums, 1)[links.sources]

    def fault(row: int, message: str, hint: str) -> Exception:
        return ExpertShellError(f"{name_of(path)}:{links.first_lines[row]}: {message}", hint)

    return names, normalised(SparseCells(links.sources, links.targets, weights), names, fault)


def figure_text(value: float) -> str:
    """Twelve digits keep a model readable, and its rows add up well within the tolerance."""
    # Without a point, other readers of YAML would take `1e-05` for text.
    return re.sub(r"^(-?[0-9])e", r"\1.0e", exact(float(f"{value:.12g}")))


def map_text(pairs: Iterable[tuple[str, float]]) -> str:
    return "{" + ", ".join(f"{name}: {figure_text(value)}" for name, value in pairs) + "}"


def chain_text(model: NamedChain) -> str:
    names, matrix = [scalar(name) for name in model.names.of()], model.chain.matrix
    lines = [f"states: [{', '.join(names)}]", "transitions:"]
    for name, start, end in zip(names, matrix.indptr, matrix.indptr[1:], strict=False):
        row = zip(
            map(names.__getitem__, matrix.indices[start:end]), matrix.data[start:end].tolist(), strict=True
        )
        lines.append(f"  {name}: {map_text(row)}")
    return "\n".join(lines) + "\n"
