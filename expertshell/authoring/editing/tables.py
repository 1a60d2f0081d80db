"""Decision tables in an editor: the names in their cells, and the statement that stands for a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from expertshell.authoring.editing.projects import Project
from expertshell.errors import Diagnostic, Source, Span
from expertshell.files.examples import expanded
from expertshell.files.text import source_of
from expertshell.rulebase.reads import reads_of
from expertshell.rulebase.tables.grids import CellGrid, SheetSource, written_grid
from expertshell.syntax.cells import CellTest
from expertshell.syntax.faults import Faults
from expertshell.syntax.parser import parse
from expertshell.syntax.table_model import NO_CELL, ReadTable
from expertshell.syntax.tree import Conclusion, DecisionTable, Expression, Word, first_word


class Occurrence(NamedTuple):
    """A name, or a value of a name, where it stands in a cell."""

    name: str  # its key
    value: str  # its key; "" for the name itself
    word: Word
    is_concluded: bool = False


def table_statements(source: Source) -> list[DecisionTable]:
    """A rule base holds rules in place of these statements."""
    if "table" not in source.text.lower():
        return []
    return [each for each in parse(source, Faults()) if isinstance(each, DecisionTable)]


def _in_formula(formula: Expression) -> Iterator[Occurrence]:
    """A header may be a number or a condition, and each way of reading it finds only its own names."""
    reads = {
        read.name.start: read for numeric in (True, False) for read in reads_of(formula, numeric=numeric)
    }
    values = {read.value.start: read for read in reads_of(formula) if read.value}
    yield from (Occurrence(read.name.key, "", read.name) for read in reads.values())
    yield from (Occurrence(name.key, value.key, value) for _, name, value in values.values() if value)


def _in_test(header: Expression, test: CellTest) -> Iterator[Occurrence]:
    if isinstance(header, Word):
        yield from (Occurrence(header.key, value.key, value) for value in test.values)
    for limits in test.ranges:
        for limit in limits:
            yield from _in_formula(limit.operand)


def _in_conclusion(conclusion: Conclusion) -> Iterator[Occurrence]:
    if conclusion.value:
        yield Occurrence(conclusion.name.key, conclusion.value.key, conclusion.value, is_concluded=True)
    if conclusion.formula is not None:
        yield from _in_formula(conclusion.formula)


def _in_every_row(
    grid: CellGrid, header: Word, cell_of_row: list[int], distinct: list[list[Occurrence]]
) -> Iterator[Occurrence]:
    """Only the first of the cells that are written alike was read, so its words are moved to the others."""
    column = next(at for at in range(len(grid.rows[0])) if grid.cell(0, at).end > header.start)
    first_starts: dict[int, int] = {}
    for row, cell in enumerate(cell_of_row, 1):
        if cell != NO_CELL and distinct[cell]:
            start = grid.cell(row, column).start
            shift = start - first_starts.setdefault(cell, start)
            for each in distinct[cell]:
                yield each._replace(
                    word=each.word._replace(start=each.word.start + shift, end=each.word.end + shift)
                )


def occurrences(statement: DecisionTable, table: ReadTable) -> Iterator[Occurrence]:
    """Each name and value in a table. Of a table in a file, cells that are written alike count once."""
    columns = []
    for column in table.inputs:
        yield from _in_formula(column.header)
        distinct = [list(_in_test(column.header, test)) for test in column.tests]
        columns.append((first_word(column.header), column.cell_of_row, distinct))
    for output in table.outputs:
        yield Occurrence(output.name.key, "", output.name, is_concluded=True)
        distinct = [list(_in_conclusion(each)) for each in output.conclusions]
        columns.append((output.name, output.cell_of_row, distinct))
    grid = None if statement.file else written_grid(statement)
    for header, cell_of_row, distinct in columns:
        if grid:
            yield from _in_every_row(grid, header, cell_of_row, distinct)
        else:
            yield from (each for found in distinct for each in found)


def in_rule_files(project: Project, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """The diagnostics, with those in a CSV file or a sheet moved to the `table` statement that reads it."""
    if not any(isinstance(each.span.source, SheetSource) for each in diagnostics):
        return diagnostics
    sources = [source_of(str(path), text) for path, text in project.files]
    places: dict[Path, Span] = {}
    for source in sources:
        for table in table_statements(source):
            if table.file:
                name = str(Path(source.name).parent / expanded(table.file.text))
                name += f", sheet `{table.sheet.text}`" if table.sheet else ""
                places.setdefault(Path(name).resolve(), table.span)

    def moved(each: Diagnostic) -> Diagnostic:
        path = Path(each.span.source.name)
        place = str(each.span).replace(str(path), path.name, 1)
        span = places.get(path.resolve(), Span(sources[0], 0, 0))
        return each._replace(span=span, message=f"{place}: {each.message}")

    return [moved(each) if isinstance(each.span.source, SheetSource) else each for each in diagnostics]
