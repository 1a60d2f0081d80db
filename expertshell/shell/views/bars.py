"""Numbers as bars, and rows as aligned columns."""

from collections.abc import Iterable, Sequence

from expertshell.files.display import BarChart, TextTable, omitted
from expertshell.shell.output import Line
from expertshell.shell.views.elements import lines_of


def bars(rows: Sequence[tuple[str, float, str]]) -> list[Line]:
    """A label, a bar for a share from −1 to 1, and the figure as text."""
    return lines_of([BarChart(rows)])


def columns(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> list[Line]:
    """The rows as aligned columns. The last column wraps, and nothing is cut."""
    return lines_of([TextTable(list(rows), header)])


def more(count: int, hint: str = "") -> list[Line]:
    """The line `and 3 more (hint)`, or no line if nothing was left out."""
    return lines_of(omitted(count, hint))
