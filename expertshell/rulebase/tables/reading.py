"""Reads the cells of a decision table, once it is known which names are numbers."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from expertshell.errors import ExpertShellError, Span, counted
from expertshell.rulebase.tables.grids import MAX_COLUMNS, THEN, CellGrid
from expertshell.syntax import cells
from expertshell.syntax.faults import Faults
from expertshell.syntax.functions import CONDITION, FUNCTIONS
from expertshell.syntax.parser import MAX_FAULTS
from expertshell.syntax.table_model import NO_CELL, InputColumn, OutputColumn, Policy, ReadTable
from expertshell.syntax.tree import Call, DecisionTable, Expression, Word, first_word, is_literal
from expertshell.values.choices import TRUTH_VALUES

Meaning = TypeVar("Meaning")


class Header(NamedTuple):
    column: int
    expression: Expression  # a name, if the column concludes
    concludes: bool

    @property
    def key(self) -> str:
        """The key of its name; "" for a formula."""
        return self.expression.key if isinstance(self.expression, Word) else ""


class TableReader:
    """Reads the header at once, and the other cells on request."""

    def __init__(self, statement: DecisionTable, grid: CellGrid, faults: Faults) -> None:
        self.statement, self.grid, self.faults = statement, grid, faults
        self._before = len(faults.found)
        self.headers = self._headers()
        if not self.is_faulty:
            self._check_widths()

    @property
    def is_faulty(self) -> bool:
        return len(self.faults.found) > self._before

    def _fault(self, row: int, cell: Word | None, message: str, hint: str = "") -> None:
        if len(self.faults.found) < MAX_FAULTS:
            self.faults.add("table", self.grid.spans[row], cell, message, hint)

    def _headers(self) -> list[Header]:
        texts = self.grid.rows[0]
        headers: list[Header] = []
        if sum(map(bool, texts)) > MAX_COLUMNS:
            self._fault(0, None, f"this table has more than {MAX_COLUMNS} columns")
            return []
        for column in (place for place, text in enumerate(texts) if text):
            cell, then = self.grid.cell(0, column), THEN.match(texts[column])
            if then:
                cell = cell._replace(text=cell.text[then.end() :], start=cell.start + then.end())
            try:
                expression = cells.read_formula(cell, self.grid.spans[0].source) if cell.text else None
            except ExpertShellError:
                self._fault(
                    0, cell, f"`{cell.text[:60]}` is neither a name nor a formula", "put a name in quotes"
                )
                continue
            is_name = isinstance(expression, Word) and not is_literal(expression)
            if expression is None or (then and not is_name):
                self._fault(0, cell, "`then` takes a name", "put a name that has signs in it in quotes")
            elif then and any(each.concludes and each.key == first_word(expression).key for each in headers):
                self._fault(0, cell, f"two columns conclude `{cell.text}`", "keep one")
            else:
                headers.append(Header(column, expression, bool(then)))
        if not self.is_faulty and not any(each.concludes for each in headers):
            self._fault(0, None, "no column of this table concludes anything", "head one `then NAME`")
        elif len(self.grid.rows) < 2:
            self._fault(0, None, "this table has no rows", "write some below the header")
        return headers

    def _check_widths(self) -> None:
        width = self.headers[-1].column + 1
        unheaded = [column for column, text in enumerate(self.grid.rows[0][:width]) if not text]
        for number, row in enumerate(self.grid.rows):
            if len(row) < width or any(row[width:]):
                hint = (
                    "put a cell that holds the separator in quotes"
                    if len(row) > width
                    else "fill in every cell"
                )
                self._fault(
                    number,
                    None,
                    f"this row has {counted(len(row), 'cell')}, but the header has {width}",
                    hint,
                )
            elif unheaded and (stray := [column for column in unheaded if row[column]]):
                self._fault(number, self.grid.cell(number, stray[0]), "this cell's column has no header")

    def holds_numbers(self, header: Header) -> bool:
        """Whether some cell of the column is a number or arithmetic."""
        is_numeric = cells.gives_a_number if header.concludes else cells.tests_a_number
        return any(map(is_numeric, {row[header.column] for row in self.grid.rows[1:]}))

    def read(self, policy: Policy, numbers: set[str]) -> ReadTable | None:
        """The table, or None if it has a fault. `numbers` are the keys of the names that are numbers."""
        self._before = len(self.faults.found)
        has_else = self._take_else()
        inputs = [self._input(each, numbers) for each in self.headers if not each.concludes]
        outputs = [self._output(each, numbers) for each in self.headers if each.concludes]
        if policy in (Policy.SUM, Policy.MIN, Policy.MAX):
            for output in (each for each in outputs if not each.of_numbers):
                message = f"`rows {policy}` needs numbers, and `{output.name.text}` is none"
                self._fault(0, output.name, message, "conclude it in a table of its own")
        if not inputs:
            self._fault(0, None, "no column of this table tests anything", "for a fixed value, write a `let`")
        if self.is_faulty:
            return None
        span, name = self.statement.span, self.statement.name.text
        return ReadTable(span, name, policy, inputs, outputs, self.grid.spans[1:], has_else)

    def _take_else(self) -> bool:
        """Whether the last row is `else`. Any other `else` is a fault."""
        columns = [each.column for each in self.headers if not each.concludes]
        last = len(self.grid.rows) - 1
        found = [at for at, row in enumerate(self.grid.rows) if columns and row[columns[0]].lower() == "else"]
        for row in found:
            if row != last:
                self._fault(
                    row, self.grid.cell(row, columns[0]), "`else` must be the last row", "move it down"
                )
            for column in columns[1:]:
                if self.grid.rows[row][column].lower() not in (*cells.EMPTY, "else"):
                    self._fault(
                        row, self.grid.cell(row, column), "an `else` row tests nothing", "empty this cell"
                    )
        return last in found

    def _distinct(
        self, header: Header, meaning: Callable[[Word], Meaning]
    ) -> tuple[list[Meaning], list[int]]:
        """The meaning of each distinct cell of a column, and for each row which of them it has."""
        places = dict.fromkeys(cells.EMPTY, NO_CELL)
        meanings: list[Meaning] = []
        cell_of_row = []
        for number, row in enumerate(self.grid.rows[1:], 1):
            text = row[header.column]
            if text not in places:
                places[text], cell = NO_CELL, self.grid.cell(number, header.column)
                try:
                    cells.refuse_sheet_error(cell)
                    if header.concludes or text.lower() != "else":
                        meanings.append(meaning(cell))
                        places[text] = len(meanings) - 1
                    elif number < len(self.grid.rows) - 1 and not self.is_faulty:
                        self._fault(number, cell, "`else` stands in the first cell of the last row")
                except ExpertShellError as error:
                    self._fault(number, cell, error.message, error.help)
            cell_of_row.append(places[text])
        return meanings, cell_of_row

    def _input(self, header: Header, numbers: set[str]) -> InputColumn:
        expression, source = header.expression, self.grid.spans[0].source
        is_condition = not header.key and not _is_arithmetic(expression)
        of_numbers = header.key in numbers if header.key else not is_condition

        def test(cell: Word) -> cells.CellTest:
            found = cells.read_test(cell, source, of_numbers)
            if found.asks_if_known and not header.key:
                raise ExpertShellError(
                    f"`{cell.text}` tests a name, not a formula", "name the formula with `let`"
                )
            if is_condition and any(value.key not in TRUTH_VALUES for value in found.values):
                raise ExpertShellError("this column's header is a condition", "write yes, no or -")
            return found

        return InputColumn(expression, *self._distinct(header, test))

    def _output(self, header: Header, numbers: set[str]) -> OutputColumn:
        name, source, of_numbers = header.expression, self.grid.spans[0].source, header.key in numbers
        assert isinstance(name, Word)
        conclusions, cell_of_row = self._distinct(
            header, lambda cell: cells.read_conclusion(name, cell, source, of_numbers)
        )
        if not conclusions and not self.is_faulty:
            self._fault(0, name, f"no row concludes `{name.text}`", "fill in a cell, or drop the column")
        return OutputColumn(name, conclusions, cell_of_row, of_numbers)


def _is_arithmetic(expression: Expression) -> bool:
    if not isinstance(expression, Call):
        return False
    function = FUNCTIONS.get(expression.function.key)
    return function is None or function.result != CONDITION


def whole_span(table: ReadTable) -> Span:
    """Where messages about all of a table's cells point: at the statement, or at the header of its file."""
    first = table.row_spans[0]
    return table.span if first.source is table.span.source else Span(first.source, 0, first.start)
