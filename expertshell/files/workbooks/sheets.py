"""The table in a workbook: which sheet holds it, and its rows with merged cells filled in."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl

from expertshell.errors import ExpertShellError, Notify, listing
from expertshell.files.grids import SAMPLE_ROWS, Grid, GridRow
from expertshell.files.tables import Block
from expertshell.files.text import check_packing
from expertshell.files.workbooks.reader import Sheet, read_sheets
from expertshell.kernels import Progress, unobserved

# Given the names of a sheet's columns, says how many of them are wanted.
CountWanted: TypeAlias = Callable[[list[str]], int]


class SheetGrid(Grid):
    """Its rows can be read any number of times."""

    def __init__(self, path: Path, sheet: Sheet) -> None:
        self.sheet = sheet
        super().__init__(str(path), list(map(GridRow, sheet.lines[:SAMPLE_ROWS], sheet.rows)))
        self._first = len(self.titles)
        self._fill_merged(path)

    def _fill_merged(self, path: Path) -> None:
        """Give each cell of a merged range its value. A title or a column's name does not spread sideways."""
        _, lines, rows, stored, merged, _ = self.sheet
        packed, added = path.stat().st_size, 0
        for (top, left), (bottom, right) in merged:
            first, end = bisect_left(lines, top), bisect_right(lines, bottom)
            if first == end or lines[first] != top:
                continue
            columns = range(left, min(right + 1, self.width)) if first > self._first else [left]
            added += (end - first) * len(columns) * (len(rows[first][left]) + 1)
            check_packing(path, added, packed)
            for row in range(first, end):
                for column in columns:
                    rows[row][column], stored[row][column] = rows[first][left], stored[first][left]

    def blocks(self, progress: Progress = unobserved) -> Iterator[Block]:
        lines, rows = self.sheet.lines[self._first :], self.sheet.rows[self._first :]
        for line, row in zip(lines, rows, strict=True):
            if any(row[self.width :]):
                raise self.wrong_width(line, len(row), "give each column a name, or delete the stray cell")
        kinds = self.sheet.stored[self._first :]
        cells = {str(place): [row[place] or None for row in rows] for place in range(self.width)}
        stored = {str(place): [row[place] for row in kinds] for place in range(self.width)}
        schema = dict.fromkeys(cells, pl.String)
        yield Block(
            self.name, pl.DataFrame(cells, schema), np.array(lines), stored=pl.DataFrame(stored, schema)
        )
        progress(1)


def read_sheet(path: Path, notify: Notify, name: str | None, wanted: CountWanted | None = None) -> SheetGrid:
    """The sheet of this name; or the first that has the most `wanted` columns; or the first with anything."""
    sheets, visible = read_sheets(path, name, only_first=wanted is None)
    if not sheets:
        raise ExpertShellError(f"{path} is empty" if name is None else f"sheet `{name}` of {path} is empty")
    grids = [SheetGrid(path, sheet) for sheet in sheets if sheet.rows]
    counts = [wanted(grid.top[0].cells) if wanted else 0 for grid in grids]
    best = [grid for grid, count in zip(grids, counts, strict=True) if count == max(counts)]
    # Where no sheet fits, one that could not be read may be the one that is meant.
    for sheet in [best[0].sheet] if any(counts) else sheets:
        if sheet.error:
            raise ExpertShellError(*sheet.error)
    chosen, *others = best
    if name is None and visible > 1:
        notice = f"{path} has {visible} sheets; `{chosen.sheet.name}` is the one that is read."
        if others and any(counts):
            notice += f" {listing(f'`{grid.sheet.name}`' for grid in others)} would fit as well."
        notify(f"{notice} --sheet NAME reads another.")
    return chosen
