"""Graphs from files of any kind."""

from pathlib import Path

from expertshell.errors import Notify
from expertshell.files.delimited import DelimitedText
from expertshell.files.grids import Grid
from expertshell.files.text import WORKBOOKS, refuse_sheet, text_blocks
from expertshell.files.workbooks.sheets import read_sheet
from expertshell.kernels import Progress, unobserved
from expertshell.toolkits.graphs.edges import EdgeList, read_edges
from expertshell.toolkits.graphs.matrices import (
    column_labels,
    is_matrix_market,
    read_matrix,
    read_matrix_market,
)


def read_links(
    path: Path,
    notify: Notify,
    header: bool | None = None,
    progress: Progress = unobserved,
    encoding: str | None = None,
    sheet: str | None = None,
) -> EdgeList:
    """`header` says that this is an edge list, and whether its first line names the columns."""
    refuse_sheet(path, sheet)
    if is_matrix_market(path):
        return read_matrix_market(path, encoding)
    table: Grid
    if path.suffix.lower() in WORKBOOKS:
        table = read_sheet(path, notify, sheet)
    else:
        table = DelimitedText(path, text_blocks(path, encoding), loose=True)
    labels = column_labels(table) if header is None else None
    is_square = table.width == len(table.top) <= 3 and all(
        cell.isdigit() for row in table.top for cell in row.cells
    )
    if header is None and is_square:
        taken = (
            "links; a matrix needs the states' names"
            if labels is None
            else "a matrix; --no-header reads links"
        )
        notify(f"{table.name} could be a matrix or a list of links. It is taken as {taken}.")
    return (
        read_edges(table, notify, header, progress) if labels is None else read_matrix(table, labels, notify)
    )
