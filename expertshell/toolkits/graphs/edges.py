"""Edge lists: `source target [weight]`. Names stay as they are written, and a header is never a link."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from expertshell.errors import ExpertShellError, Notify, counted, listing
from expertshell.files.grids import Grid
from expertshell.files.numbers import is_number
from expertshell.files.tables import Block
from expertshell.kernels import Floats, Integers, Progress

_ENDING = r"(?:[ _-]?(?:node|page|state|vertex))?(?:[ _-]?id)?"
_SOURCE = re.compile(rf"(?:source|src|from|start|origin|citing|parent|tail|follower|sender){_ENDING}")
_TARGET = re.compile(
    rf"(?:target|tgt|dst|dest|destination|to|end|cited|child|head|followee|receiver){_ENDING}"
)
_WEIGHT = re.compile(r"weight|value|count|probability|prob|p|w|score")
_PAIR = re.compile(r"(\D{2,}?)[ _-]?(?:1 \1[ _-]?2|a \1[ _-]?b)|u v|i j|x y")
_TYPED_NODES = 100_000


class EdgeList(NamedTuple):
    names: pl.Series
    sources: Integers
    targets: Integers
    weights: Floats | None
    first_lines: Integers  # where each node first stands, or its row of a matrix
    is_matrix: bool = False


def is_numeric(cell: str) -> bool:
    return all(map(is_number, cell.split("/"))) or cell.lower().lstrip("+-") in ("nan", "inf", "infinity")


def weights_in(block: Block, cells: pl.Series, rows: Integers | None = None) -> Floats:
    """`rows` gives each cell's row, if the cells are not one column."""
    block = block if rows is None else block._replace(lines=block.lines[rows])
    weights = block.numbers(cells.name if rows is None else None, cells, "a weight")
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise block.fault(row, f"the weight {cells[row]} is negative", "a weight is 0 or more")
    return weights


def read_edges(table: Grid, notify: Notify, header: bool | None, progress: Progress) -> EdgeList:
    _check_titles(table)
    table.mention_titles(notify)
    columns = _columns(table, notify)
    weighted = len(columns) == 3
    if header is None and (
        list(columns) != list(range(table.width)) or (weighted and _has_weight_header(table))
    ):
        header = True
    ends, weights, lines = [], [], []
    for number, whole in enumerate(table.blocks(progress)):
        block = whole.after(bool(header) and not number)
        cells = block.cells[:, list(columns)]
        if any(column.has_nulls() for column in cells):
            gaps = cells.select(pl.any_horizontal(pl.all().is_null())).to_numpy()
            raise block.fault(int(np.argmax(gaps)), "this line has an empty cell")
        ends.append(cells[:, :2])
        lines.append(block.lines)
        if weighted:
            weights.append(weights_in(block, cells[:, 2]))
    names, sources, targets, first_rows = _number_nodes(pl.concat(ends))
    links = EdgeList(
        names,
        sources,
        targets,
        np.concatenate(weights) if weighted else None,
        np.concatenate(lines)[first_rows],
    )
    if header is None and not weighted and _starts_with_header(links, table, notify):
        links = EdgeList(links.names[2:], sources[1:] - 2, targets[1:] - 2, None, links.first_lines[2:])
    if not len(links.sources):
        raise ExpertShellError(f"{table.name} holds no links")
    _mention_lookalikes(links, table, notify)
    return links


def _number_nodes(ends: pl.DataFrame) -> tuple[pl.Series, Integers, Integers, Integers]:
    """Number the nodes of a table of sources and targets, in the order in which they first appear.

    Returns the names, the sources and the targets as numbers, and the row in which each node first appears.
    """
    count = ends.height
    names = pl.concat(ends.get_columns())
    # In reading order, row i's source has the position 2i and its target 2i + 1.
    even = np.arange(0, 2 * count, 2, dtype=np.uint32)
    cells = pl.DataFrame({"name": names, "position": np.concatenate([even, even + 1])})
    first_positions = cells.select(pl.col("position").min().over("name")).to_series().to_numpy()
    is_first = np.zeros(2 * count, bool)
    is_first[first_positions] = True
    numbers = (np.cumsum(is_first, dtype=np.uint32) - 1)[first_positions]
    rows, sides = np.divmod(np.flatnonzero(is_first), 2)
    # Adding "" copies the names, which would otherwise keep the whole file in memory.
    return names.gather(sides * count + rows) + "", numbers[:count], numbers[count:], rows


def _mention_lookalikes(links: EdgeList, table: Grid, notify: Notify) -> None:
    """Names stay as written, but in a list short enough to be typed, `Home` beside `home` may be a slip."""
    if len(links.names) > _TYPED_NODES:
        return
    keys = links.names.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    if len(later := (~keys.is_first_distinct()).arg_true()):
        second = later[0]
        pair = f"`{links.names[keys.index_of(keys[second]) or 0]}` and `{links.names[second]}`"
        others = f", as are {counted(len(later) - 1, 'more such name')}" if len(later) > 1 else ""
        notify(f"{table.name}:{links.first_lines[second]}: {pair} look alike, but are kept apart{others}")


def _check_titles(table: Grid) -> None:
    """Refuse a line that was taken for a title but looks like a link with the wrong number of cells."""
    nodes = {cell for row in table.top for cell in row.cells[:2]}
    for line, cells in table.titles:
        filled = list(filter(None, cells))
        if len(filled) > 1 and all(map(is_numeric, filled[2:])) and not nodes.isdisjoint(filled[:2]):
            raise ExpertShellError(
                f"{table.name}:{line}: this line has {len(filled)} cells, where most have {table.width}"
            )


def names_source_and_target(cells: Sequence[str]) -> bool:
    return all(any(kind.fullmatch(cell.lower()) for cell in cells) for kind in (_SOURCE, _TARGET))


def _columns(table: Grid, notify: Notify) -> Sequence[int]:
    """Where the source, the target and any weight stand: as the header names them, or else in that order."""
    line, cells = table.top[0]
    found = [
        place
        for kind in (_SOURCE, _TARGET, _WEIGHT)
        for place, cell in enumerate(cells)
        if kind.fullmatch(cell.lower())
    ]
    if (
        names_source_and_target(cells)
        and len(found) <= 3
        and (table.width > 3 or len(found) == table.width or not cells[0])
    ):
        if unused := listing(f"`{cell}`" for place, cell in enumerate(cells) if cell and place not in found):
            notify(f"{table.name}: links run one way, from `{cells[found[0]]}`; not used: {unused}")
        return found
    if names_source_and_target(cells) and table.width == 3:
        notify(f"{table.name}: `{cells[2]}` is taken as the weight of each link")
    if table.width == 2 and cells[1].lower() == "weight" and _SOURCE.fullmatch(cells[0].lower()):
        raise ExpertShellError(f"{table.name}:{line}: this header names no target", "add a column `target`")
    if table.width not in (2, 3):
        message = f"{table.name}:{line}: this line has {counted(table.width, 'cell')}"
        raise ExpertShellError(
            message, "a link is `source target`, with an optional weight; a matrix is square"
        )
    return range(table.width)


def _has_weight_header(table: Grid) -> bool:
    """A first line that has a word for its weight is a header, unless its names are those of nodes."""
    first, *others = (row.cells for row in table.top)
    is_link = any(name in row[:2] for row in others for name in first[:2]) and not _WEIGHT.fullmatch(
        first[2].lower()
    )
    return not is_numeric(first[2] or "0") and not is_link


def _starts_with_header(links: EdgeList, table: Grid, notify: Notify) -> bool:
    """Whether the first link of an unweighted list is in fact its header. A header's words are no nodes."""
    words, others = [word.lower() for word in links.names[:2]], [name.lower() for name in links.names[2:202]]
    recur = any((ends[1:] < 2).any() for ends in (links.sources, links.targets))
    if len(words) < 2 or recur or links.targets[0] == 0 or any(map(is_numeric, words)):
        return False
    if (others and all(map(is_numeric, others))) or (
        _SOURCE.fullmatch(words[0]) and _TARGET.fullmatch(words[1])
    ):
        return True
    shapes = {re.sub(r"[0-9]+|\b\w$", "#", name) for name in words + others[:2]}
    if len(shapes) == 1 or not others:  # as `a b` and `n1 n2` are, above more of their kind
        return False
    if _PAIR.fullmatch(" ".join(words)):
        return True
    single = np.bincount(np.concatenate([links.sources, links.targets])) == 1
    doubt = (
        f"{table.name}:{table.top[0].line}: `{' '.join(links.names[:2])}` "
        f"could be a header, or a link apart from all others"
    )
    if np.count_nonzero(single[links.sources] & single[links.targets]) == 1:
        raise ExpertShellError(doubt, "say which with --header or --no-header")
    notify(f"{doubt}; it is taken as a link, like others of its kind, unless you add --header")
    return False
