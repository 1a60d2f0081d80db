"""What the engines' commands share: reading sequences, showing distributions, writing tables and plots."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.files.names import Names
from expertshell.files.text import STDIN, refuse_to_replace, write_text
from expertshell.kernels import Floats, Integers
from expertshell.shell.output import Line
from expertshell.shell.state import Shell
from expertshell.shell.views import plots
from expertshell.shell.views.bars import bars, columns, more

if TYPE_CHECKING:
    from expertshell.toolkits.hmm.layouts import Layout
    from expertshell.toolkits.steps import Cells

MAX_ROWS = 20
MAX_COLUMNS = 8
# Up to this many numbers, JSON also lists the states that a row or a distribution leaves at 0.
ZEROS_LISTED = 100_000


def number(value: float) -> str:
    """Six decimals, or six digits of what is tiny or huge."""
    if not np.isfinite(value):
        return "-" if np.isnan(value) else "inf" if value > 0 else "-inf"
    return f"{value + 0.0:.6f}" if value == 0 or 1e-3 <= abs(value) < 1e9 else f"{value:.6g}"


def greatest(values: Floats, count: int | None = None) -> Integers:
    """The places of the greatest values, in order. Ties go by place."""
    rounded = -values.astype(np.float32) if count else -values
    if count is None or count >= len(values):
        return np.argsort(rounded, kind="stable")
    candidates = np.flatnonzero(rounded <= np.partition(rounded, count - 1)[count - 1])
    return candidates[np.argsort(rounded[candidates], kind="stable")[:count]]


def shown(values: Floats, top: int | None = None) -> Integers:
    """A few states in their own order; of many, the likeliest."""
    return (
        np.arange(len(values))
        if top is None and len(values) <= MAX_ROWS
        else greatest(values, top or MAX_ROWS)
    )


def share_bars(labels: Sequence[str], values: Floats, hidden: int = 0, scale: float = 0) -> list[Line]:
    scale = scale or values.max(initial=0) or 1
    rows = [
        (label, value / scale, number(value)) for label, value in zip(labels, values.tolist(), strict=True)
    ]
    return bars(rows) + more(hidden, "--top, -o or --json gives more")


def distribution_lines(names: Names, values: Floats, top: int | None = None, scale: float = 0) -> list[Line]:
    places = shown(values, top)
    return share_bars(names.of(places), values[places], 0 if top else len(values) - len(places), scale)


def matrix_lines(names: Names, matrix: Any) -> list[Line]:
    """Of a large matrix, the top left corner."""
    labels = names.of(range(min(len(names), MAX_COLUMNS)))
    rows = [
        (label, *map(number, row))
        for label, row in zip(labels, matrix[: len(labels), : len(labels)].tolist(), strict=True)
    ]
    return columns(rows, ("from \\ to", *labels)) + more(
        len(names) - len(labels), "states; -o or --json gives all"
    )


def by_name(names: Names, values: Floats, places: Integers | None = None) -> dict[str, float | None]:
    """JSON has no infinity, so that becomes null."""
    values = values if places is None else values[places]
    return dict(zip(names.of(places), np.where(np.isfinite(values), values, np.nan).tolist(), strict=True))


def cells_of(
    shell: Shell, words: Sequence[str], file: Path | None, layout: "Layout | None", is_table: bool
) -> "Cells":
    from expertshell.toolkits import steps as cells

    if file is None:
        return cells.typed(words, layout)
    with shell.progress("Reading") as progress:
        return cells.read_cells(file, layout, shell.notify, is_table, progress, shell.encoding, shell.sheet)


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    refuse_to_replace(path, inputs)
    if path == STDIN or not path.parent.is_dir():
        raise ExpertShellError(
            f"cannot write {path}", "name a file in a folder that exists; --json prints to stdout"
        )


class Outputs:
    """The files of -o and --plot, which are checked before the work starts."""

    def __init__(
        self, shell: Shell, inputs: Iterable[Path], table: Path | None, plot: Path | None = None
    ) -> None:
        self.shell, self.table_path, self.plot_path = shell, table, plot
        inputs = list(inputs)
        for path in filter(None, (table, plot)):
            check_output(path, inputs)
        if plot:
            plots.check(plot)

    def table(self, columns: Callable[[], Mapping[str, Any]]) -> None:
        if self.table_path:
            from expertshell.files.export import write_table

            write_table(self.table_path, columns())
            self.shell.notify(f"Wrote {self.table_path}.")

    def text(self, text: str) -> None:
        if self.table_path:
            write_text(self.table_path, text)
            self.shell.notify(f"Wrote {self.table_path}.")

    def bars(self, title: str, names: Names, values: Floats, top: int | None = None) -> None:
        if self.plot_path:
            places = shown(values, top and min(top, 100))
            plots.bar_chart(self.plot_path, title, names.of(places), values[places].tolist())
            self.shell.notify(f"Wrote {self.plot_path}.")

    def lines(self, title: str, names: Names, steps: Floats, first: int = 0) -> None:
        """A line for each of the likeliest names, over the rows of `steps`."""
        if self.plot_path:
            series = {
                names[place]: steps[:, place].tolist() for place in np.sort(greatest(steps.mean(axis=0), 10))
            }
            plots.line_chart(self.plot_path, title, series, first)
            self.shell.notify(f"Wrote {self.plot_path}.")
