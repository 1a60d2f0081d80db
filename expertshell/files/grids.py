"""Rows of cells from delimited text or a sheet: where the table starts among them, and its columns' names."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from expertshell.errors import ExpertShellError, Notify
from expertshell.files.tables import MAX_COLUMNS, Block
from expertshell.kernels import Progress, unobserved

SAMPLE_ROWS = 200
_MAX_TITLES = 12


class GridRow(NamedTuple):
    line: int
    cells: list[str]


def usual_width(rows: Sequence[GridRow]) -> int:
    """The most common number of cells in a row."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width > 1), default=0)


def _last_filled(row: GridRow) -> int:
    return max((place for place, cell in enumerate(row.cells, 1) if cell), default=0)


def _could_start_table(row: GridRow, most_filled: int) -> bool:
    """Whether a row could be the header or a first row of data, as opposed to a title.

    A title that a spreadsheet has padded with empty cells fills fewer cells than a header does.
    """
    has_index = not row.cells[0] and all(row.cells[1:])  # as pandas and R head their row numbers
    return has_index or sum(map(bool, row.cells)) > most_filled // 2


class Grid(ABC):
    """A table that may have titles above it, and may have a header.

    `top` has its first rows, and `titles` what stands above them. `sample` is the first rows of all.
    """

    def __init__(self, name: str, sample: list[GridRow]) -> None:
        if not sample:
            raise ExpertShellError(f"{name} is empty")
        self.name = name
        usual = usual_width(sample)
        most_filled = max(sum(map(bool, row.cells)) for row in sample)
        starts = (
            place
            for place, row in enumerate(sample[:_MAX_TITLES])
            if len(row.cells) == usual and _could_start_table(row, most_filled)
        )
        first = next(starts, 0)
        self.titles, self.top = sample[:first], sample[first:]
        self.width = max(_last_filled(row) for row in self.top if len(row.cells) == usual)
        if self.width > MAX_COLUMNS:
            raise ExpertShellError(f"{name} has more than {MAX_COLUMNS:,} columns")

    @abstractmethod
    def blocks(self, progress: Progress = unobserved) -> Iterator[Block]:
        """All rows from the first of `top` on, in columns named `0`, `1` and so on."""

    def records(self, notify: Notify, progress: Progress) -> Iterator[Block]:
        """The rows below the header, in columns named by it. There is always a block."""
        self.mention_titles(notify)
        line, header = self.top[0]
        names = [name or f"column {place}" for place, name in enumerate(header[: self.width], 1)]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise ExpertShellError(
                f"{self.name}:{line}: two columns are named `{twice[0]}`", "give each its own name"
            )
        for number, block in enumerate(self.blocks(progress)):
            block.cells.columns = names
            if block.stored is not None:
                block.stored.columns = names
            yield block if number else block.after(1)

    def has_height(self, rows: int) -> bool:
        """Whether the table may have this many rows, judging by the sample."""
        return len(self.top) == rows or (
            len(self.titles) + len(self.top) == SAMPLE_ROWS and rows > len(self.top)
        )

    def mention_titles(self, notify: Notify) -> None:
        for line, cells in self.titles:
            notify(f"{self.name}:{line}: skipped as a title: {' '.join(filter(None, cells))[:60]}")

    def wrong_width(self, line: int, width: int, hint: str = "") -> ExpertShellError:
        cells = "1 cell" if width == 1 else f"{width} cells"
        return ExpertShellError(
            f"{self.name}:{line}: this line has {cells}, where line {self.top[0].line} has {self.width}", hint
        )
