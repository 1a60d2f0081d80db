"""Graphs that are written as a matrix: in a table, or in Matrix Market's format."""

import re
from io import BytesIO
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from expertshell.errors import ExpertShellError, Notify
from expertshell.files.grids import Grid
from expertshell.files.numbers import SUM_TOLERANCE
from expertshell.files.tables import joined
from expertshell.files.text import reporting, text_blocks
from expertshell.toolkits.graphs.edges import EdgeList, is_numeric, names_source_and_target, weights_in
from expertshell.toolkits.graphs.graph import MAX_NODES


def column_labels(table: Grid) -> list[str] | None:
    """The names of a matrix's columns; an empty list if it has none; None if this is no matrix."""
    width = table.width
    first, *body = rows = [row.cells[:width] for row in table.top]
    # Without a cell for the corner, the header is one short and passes for a title.
    above = [cell for cell in table.titles[-1].cells if cell] if table.titles else []
    if len(above) == width - 1 > 1 and all(row[0] in above for row in rows):
        return above
    heads, words = {row[0] for row in body}, {cell.casefold() for cell in first[1:]}
    named = [head for head in heads if head.casefold() in words]
    # A matrix with a slip in it is still a matrix, whose reader will name the slip.
    if table.has_height(width) and len(named) < len(heads) and _mostly_fractions(rows):
        return []
    if width > 2 and not first[0] and not names_source_and_target(first):
        return first[1:]
    if (
        width > 3
        and not is_numeric(first[0])
        and 2 * len(named) >= len(body) > 1
        and not names_source_and_target(first)
    ):
        return first[1:]
    if width < 2 or not all(is_numeric(cell or "0") for row in body for cell in row[1:3]):
        return None
    if not is_numeric(first[0]) and len(named) == len(body) > 1:
        return first[1:]
    if not all(is_numeric(head or "0") for head in heads):
        return None
    if table.has_height(width + 1) and _looks_like_matrix(body):
        return first
    return (
        [] if all(map(is_numeric, first)) and table.has_height(width) and _looks_like_matrix(rows) else None
    )


def _mostly_fractions(rows: list[list[str]]) -> bool:
    """Whether the first row and column are both numbers below 1 but for one cell, and so no names."""
    cells = rows[0] + [row[0] for row in rows[1:]]
    return sum(not re.fullmatch(r"0?[.,][0-9]+|0", cell) for cell in cells) <= 1 < len(rows) - 1 and any(
        len(cell) > 1 for cell in rows[0][:2]
    )


def _looks_like_matrix(rows: list[list[str]]) -> bool:
    """Three rows of three numbers could also be three weighted links, whose nodes would be whole numbers."""
    if len(rows[0]) > 3 or any(not cell.isdigit() for row in rows for cell in row[:2]):
        return True
    return {cell for row in rows for cell in row} <= {"0", "1"} and (
        len(rows) == 3 or all(abs(sum(map(int, row)) - 1) < SUM_TOLERANCE for row in rows)
    )


def read_matrix(table: Grid, labels: list[str], notify: Notify) -> EdgeList:
    has_header = bool(labels) and labels == table.top[0].cells[table.width - len(labels) : table.width]
    if labels and not has_header:
        table.titles.pop()
    table.mention_titles(notify)
    block = joined(table.blocks()).after(has_header)
    size = len(labels) or table.width
    names = pl.Series(labels or [str(number) for number in range(size)], dtype=pl.String)
    if block.cells.height != size or names.n_unique() < size or "" in labels:
        problem = (
            f"has {size} columns and {block.cells.height} rows"
            if block.cells.height != size
            else "repeats or lacks a column's name"
        )
        raise ExpertShellError(
            f"{table.name}:{table.top[0].line}: this matrix {problem}",
            "each state has one row and one column",
        )
    order = np.arange(size)
    if size < table.width:
        heads, numbers = block.cells[:, 0].to_list(), {name: number for number, name in enumerate(labels)}
        spellings = {label.casefold(): label for label in labels} | {label: label for label in labels}
        for row, written in enumerate(heads):
            head = spellings.get(written) or spellings.get((written or "").casefold(), written)
            if head not in numbers:
                raise block.fault(
                    row,
                    f"no column is named `{head or ''}`"
                    if head not in labels
                    else f"`{head}` has a second row",
                )
            order[row] = numbers.pop(head)
    cells = pl.concat(block.cells[:, table.width - size :].get_columns())
    values = np.nan_to_num(weights_in(block, cells, np.tile(np.arange(size), size))).reshape(size, size).T
    rows, columns = np.nonzero(values)
    return EdgeList(names, order[rows], columns, values[rows, columns], block.lines[np.argsort(order)], True)


def is_matrix_market(path: Path) -> bool:
    with reporting("read", path):
        if path.name.lower().endswith((".mtx", ".mtx.gz")) or not path.is_file():
            return ".mtx" in path.name.lower()
        with path.open("rb") as file:
            return file.read(14).lower() == b"%%matrixmarket"


def read_matrix_market(path: Path, encoding: str | None) -> EdgeList:
    from scipy import io, sparse

    text = b"".join(block.replace("\u00a0", " ").encode() for block in text_blocks(path, encoding))
    try:
        rows, columns, entries, layout, field, _ = io.mminfo(BytesIO(text))
        if rows != columns or field == "complex":
            raise ValueError(f"this {field} matrix is {rows:,} × {columns:,}; a graph's is real and square")
        if not 0 < rows <= MAX_NODES:
            raise ValueError(f"this matrix has {rows:,} rows; a graph has 1 to {MAX_NODES:,}")
        if entries > 2 * len(text):
            raise ValueError(f"the header promises {entries:,} entries, more than the file holds")
        matrix = sparse.coo_array(io.mmread(BytesIO(text), spmatrix=False))
    except (ValueError, OverflowError, EOFError) as error:
        raise ExpertShellError(
            re.sub(r"^(?:Line (\d+): )?", lambda found: f"{path}:{found[1] or 1}: ", str(error), count=1)
        ) from None
    weights = matrix.data.astype(np.float64)
    if not (good := np.isfinite(weights) & (weights >= 0)).all():
        data = (line for line, row in enumerate(BytesIO(text), 1) if row.strip() and not row.startswith(b"%"))
        line = next(islice(data, 1 + int(np.argmin(good)), None), 1) if layout == "coordinate" else 1
        raise ExpertShellError(
            f"{path}:{line}: the weight {weights[np.argmin(good)]:g} is negative or not finite"
        )
    names = pl.int_range(1, rows + 1, eager=True).cast(pl.String)
    return EdgeList(names, matrix.row, matrix.col, weights, np.ones(rows, np.int64), field != "pattern")
