"""Graphs from files of any kind."""

from pathlib import Path

from expertshell.engines.kernels import Progress, unobserved
from expertshell.errors import Notify
from expertshell.files.delimited import Table
from expertshell.files.edges import Links, read_edges
from expertshell.files.matrices import column_labels, is_matrix_market, read_matrix, read_matrix_market
from expertshell.files.text import WORKBOOKS
from expertshell.files.workbooks import sheet_rows


def read_links(
    path: Path, notify: Notify, header: bool | None = None, progress: Progress = unobserved
) -> Links:
    """`header` says that this is an edge list, and whether its first line names the columns."""
    if is_matrix_market(path):
        return read_matrix_market(path)
    if path.suffix.lower() in WORKBOOKS:
        table = Table(path, texts=iter(["".join(sheet_rows(path, notify))]), separators="\t")
    else:
        table = Table(path, loose=True)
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
