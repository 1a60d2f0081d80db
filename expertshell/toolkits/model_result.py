"""The base of all that a chain, an HMM, a classifier or a graph returns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.files.display import visible
from expertshell.shell.output import Line, plain
from expertshell.shell.views import plots
from expertshell.toolkits.inputs import FileName, as_path
from expertshell.toolkits.results import MAX_ROWS, number


class ModelResult(ABC):
    """An answer, with the forms that its command gives: text, `--json`, `-o` and `--plot`."""

    @abstractmethod
    def lines(self) -> list[Line]:
        """What the command prints."""

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """What `--json` prints."""

    @abstractmethod
    def table(self) -> Mapping[str, Any]:
        """The whole result as named columns, which a DataFrame takes."""

    def save(self, path: FileName) -> None:
        """Write the file of `-o`, in the format that its name ends in."""
        from expertshell.files.export import write_table

        write_table(as_path(path), self.table())

    def plot(self, path: FileName) -> None:
        """Draw the chart of `--plot`, as PNG, SVG or PDF."""
        plots.check(as_path(path))
        self._draw(as_path(path))

    def _draw(self, path: Path) -> None:
        raise ExpertShellError("this result has no chart")

    def __repr__(self) -> str:
        return plain(self.lines()).rstrip("\n")

    def _caption(self) -> str:
        """What the printed result says and its table does not."""
        return ""

    def _repr_html_(self) -> str:
        """The top left corner of the table, for notebooks."""
        table = self.table()
        columns = list(islice(table.values(), MAX_ROWS))
        height = len(columns[0])
        rows = [_html_row("th", islice(table, MAX_ROWS))]
        rows += [_html_row("td", row) for row in zip(*(column[:MAX_ROWS] for column in columns), strict=True)]
        caption = self._caption()
        if max(height, len(table)) > MAX_ROWS:
            caption += f" (part of a table of {height:,} × {len(table):,})"
        return f"<table><caption>{escape(visible(caption.strip()))}</caption>{''.join(rows)}</table>"


def _html_row(tag: str, values: Any) -> str:
    texts = [number(float(each)) if isinstance(each, float | np.floating) else str(each) for each in values]
    return "<tr>" + "".join(f"<{tag}>{escape(visible(text))}</{tag}>" for text in texts) + "</tr>"
