"""Showing the numbers of a result, and writing its table and its chart."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.files.names import NameIndex
from expertshell.files.text import STDIN, refuse_to_replace, write_text
from expertshell.kernels import Floats, Integers
from expertshell.shell.output import Line, Result
from expertshell.shell.views import plots
from expertshell.shell.views.bars import bars, columns, more

if TYPE_CHECKING:
    from expertshell.shell.state import Shell
    from expertshell.toolkits.model_result import ModelResult

MAX_ROWS = 20
MAX_COLUMNS = 8
# Up to this many numbers, JSON also lists the states that a row or a distribution leaves at 0.
ZEROS_LISTED = 100_000
ALL_IN_FILES = "-o or --json gives all"


def number(value: float) -> str:
    """Six decimals, or six digits of what is tiny or huge."""
    if np.isnan(value):
        return "-"
    # Adding 0 turns −0 into 0.
    return f"{value + 0.0:.6f}" if value == 0 or 1e-3 <= abs(value) < 1e9 else f"{value:.6g}"


def abridged(words: Sequence[str], most: int = MAX_ROWS, separator: str = ", ") -> str:
    """The first few words, with an ellipsis if there are more."""
    return separator.join(words if len(words) <= most else [*words[:most], "…"])


def greatest(values: Floats, count: int | None = None) -> Integers:
    """The places of the greatest values, in order. Ties go by place."""
    rounded = -values.astype(np.float32) if count else -values
    if count is None or count >= len(values):
        return np.argsort(rounded, kind="stable")
    candidates = np.flatnonzero(rounded <= np.partition(rounded, count - 1)[count - 1])
    return candidates[np.argsort(rounded[candidates], kind="stable")[:count]]


def shown(values: Floats, top: int | None = None) -> Integers:
    """The places to print: all, in order, if they are few, and otherwise those of the greatest values."""
    if top is None and len(values) <= MAX_ROWS:
        return np.arange(len(values))
    return greatest(values, top or MAX_ROWS)


def share_bars(labels: Sequence[str], values: Floats, hidden: int = 0, scale: float = 0) -> list[Line]:
    scale = scale or values.max(initial=0) or 1
    rows = [
        (label, value / scale, number(value)) for label, value in zip(labels, values.tolist(), strict=True)
    ]
    return bars(rows) + more(hidden, "--top, -o or --json gives more")


def distribution_lines(
    names: NameIndex, values: Floats, top: int | None = None, scale: float = 0
) -> list[Line]:
    places = shown(values, top)
    return share_bars(names.of(places), values[places], 0 if top else len(values) - len(places), scale)


def matrix_lines(names: NameIndex, matrix: Any) -> list[Line]:
    """Of a large matrix, the top left corner."""
    labels = names.of(range(min(len(names), MAX_COLUMNS)))
    rows = [
        (label, *map(number, row))
        for label, row in zip(labels, matrix[: len(labels), : len(labels)].tolist(), strict=True)
    ]
    return columns(rows, ("from \\ to", *labels)) + more(
        len(names) - len(labels), "states; -o or --json gives all"
    )


def by_name(names: NameIndex, values: Floats, places: Integers | None = None) -> dict[str, float]:
    """Each name's value: of all names, or of those at `places`."""
    values = values if places is None else values[places]
    return dict(zip(names.of(places), values.tolist(), strict=True))


def plot_bars(path: Path, title: str, names: NameIndex, values: Floats, top: int | None = None) -> None:
    places = shown(values, min(top, 100) if top else None)
    plots.bar_chart(path, title, names.of(places), values[places].tolist())


def plot_lines(path: Path, title: str, names: NameIndex, steps: Floats, first: int = 0) -> None:
    """A line for each of the ten likeliest names, over the rows of `steps`."""
    places = np.sort(greatest(steps.mean(axis=0), 10))
    plots.line_chart(path, title, {names[place]: steps[:, place].tolist() for place in places}, first)


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    refuse_to_replace(path, inputs)
    if path == STDIN or not path.parent.is_dir():
        raise ExpertShellError(
            f"cannot write {path}", "name a file in a folder that exists; --json prints to stdout"
        )


class Outputs:
    """The files of -o and --plot, which are checked before the work starts."""

    def __init__(
        self, shell: "Shell", inputs: Iterable[Path], table: Path | None, plot: Path | None = None
    ) -> None:
        self.shell, self.table_path, self.plot_path = shell, table, plot
        inputs = list(inputs)
        for path in filter(None, (table, plot)):
            check_output(path, inputs)
        if plot:
            plots.check(plot)

    def text(self, text: str) -> None:
        if self.table_path:
            write_text(self.table_path, text)
            self.shell.notify(f"Wrote {self.table_path}.")

    def deliver(self, result: "ModelResult") -> Result:
        """Write the files that were asked for, and return what the command prints."""
        if self.table_path:
            result.save(self.table_path)
            self.shell.notify(f"Wrote {self.table_path}.")
        if self.plot_path:
            result.plot(self.plot_path)
            self.shell.notify(f"Wrote {self.plot_path}.")
        return Result(result.lines(), result.data)
