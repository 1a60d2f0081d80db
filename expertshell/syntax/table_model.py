"""A decision table whose cells have been read. Cells that are written alike are kept once."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from expertshell.errors import Span

if TYPE_CHECKING:
    from expertshell.syntax.cells import CellTest
    from expertshell.syntax.tree import Conclusion, Expression, Word

# In place of a cell's number: the cell is empty, so it tests nothing or concludes nothing.
NO_CELL = -1


class Policy(StrEnum):
    """What counts where several rows hold."""

    UNIQUE = "unique"
    FIRST = "first"
    ALL = "all"
    SUM = "sum"
    MIN = "min"
    MAX = "max"


@dataclass(eq=False)
class InputColumn:
    header: "Expression"
    tests: "list[CellTest]"
    cell_of_row: list[int]  # for each row, its place in `tests`, or NO_CELL


@dataclass(eq=False)
class OutputColumn:
    name: "Word"
    conclusions: "list[Conclusion]"
    cell_of_row: list[int]  # for each row, its place in `conclusions`, or NO_CELL
    of_numbers: bool


@dataclass(eq=False)
class ReadTable:
    """Rows are counted from 0, below the header. If `has_else`, the last one holds when no other does."""

    span: Span  # of the statement
    name: str
    policy: Policy
    inputs: list[InputColumn]
    outputs: list[OutputColumn]
    row_spans: list[Span]
    has_else: bool

    @property
    def title(self) -> str:
        return f"table {self.name}"

    @property
    def tested_rows(self) -> int:
        """How many rows there are, apart from `else`."""
        return len(self.row_spans) - self.has_else

    def row_number(self, row: int) -> int:
        """From 1 in a rule file; as the spreadsheet shows it in a file of its own."""
        place = self.row_spans[row]
        return row + 1 if place.source is self.span.source else place.line

    def row_title(self, row: int) -> str:
        if row == self.tested_rows:
            return f"the else row of {self.title}"
        return f"row {self.row_number(row)} of {self.title}"

    def tests_of(self, row: int) -> "list[tuple[InputColumn, CellTest]]":
        """The cells of a row that test something, each with its column."""
        return [
            (each, each.tests[each.cell_of_row[row]])
            for each in self.inputs
            if each.cell_of_row[row] != NO_CELL
        ]
