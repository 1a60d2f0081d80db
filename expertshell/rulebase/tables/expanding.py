"""Turns decision tables into rules, so that they combine with other rules as those do with each other.

Under `rows all` and `rows sum`, each row becomes a rule. Under the other policies the rows compete, and a
rule stands for each distinct conclusion. Its condition is a `Lookup`, which finds the rows through an index.
"""

from collections.abc import Iterator
from pathlib import Path

from expertshell.errors import ExpertShellError, listing
from expertshell.files.examples import expanded
from expertshell.rulebase.dependencies import Way
from expertshell.rulebase.reads import ExpressionChecker
from expertshell.rulebase.source import Expansion, Sources
from expertshell.rulebase.tables.grids import file_grid, written_grid
from expertshell.rulebase.tables.reading import TableReader, whole_span
from expertshell.syntax.cells import CellTest, number_of
from expertshell.syntax.faults import Faults
from expertshell.syntax.table_model import NO_CELL, InputColumn, OutputColumn, Policy, ReadTable
from expertshell.syntax.tree import (
    Branch,
    Conclusion,
    DecisionTable,
    Declaring,
    Expression,
    Goal,
    Junction,
    Lookup,
    Not,
    Question,
    Rule,
    Statement,
    Word,
    first_word,
)
from expertshell.values.quantities import Quantity

# A row that is a rule of its own costs about a hundred times more than one in an index.
MAX_RULE_ROWS = 20_000
# Tests on a text only give samples to try, so a few will do.
_TEXTS_CHECKED = 200


def expand_tables(statements: list[Statement], sources: Sources, expansion: Expansion) -> list[Statement]:
    """The statements with rules in place of each `table`. The tables are added to `expansion.tables`."""
    tables = [each for each in statements if isinstance(each, DecisionTable)]
    if not tables:
        return statements
    readers = {each.span: reader for each in tables if (reader := _reader(each, expansion))}
    numbers = _number_names(statements, sources, list(readers.values()))
    texts = {
        each.name.key for each in statements if isinstance(each, Question) and each.kind.dimension == "text"
    }
    result: list[Statement] = []
    for statement in statements:
        if not isinstance(statement, DecisionTable):
            result.append(statement)
        elif (reader := readers.get(statement.span)) and (table := reader.read(statement.policy, numbers)):
            expansion.tables.append(table)
            result += _rules_of(table, texts, expansion.faults)
        else:
            expansion.faults.incomplete = True
    return result


def _reader(table: DecisionTable, expansion: Expansion) -> TableReader | None:
    try:
        if table.file:
            path = Path(table.span.source.name).parent / expanded(table.file.text)
            expansion.files.append(path.resolve())
            grid = file_grid(path, table.sheet.text if table.sheet else None, expansion.encoding)
        else:
            grid = written_grid(table)
    except ExpertShellError as error:
        expansion.faults.add("table", table.span, table.file or table.name, error.message, error.help)
        return None
    reader = TableReader(table, grid, expansion.faults)
    return None if reader.is_faulty else reader


def _number_names(statements: list[Statement], sources: Sources, readers: list[TableReader]) -> set[str]:
    """The keys of the names that are numbers or dates: as declared, or else by their use anywhere."""
    declared: dict[str, bool] = {}
    used: set[str] = set()
    checker = ExpressionChecker(Faults())
    for statement in statements:
        source = sources.declaring(statement)
        used.update(read.name.key for read in checker.reads(statement, source) if read.way is Way.NUMBER)
        if source and isinstance(statement, Declaring):
            declared[statement.name.key] = isinstance(source.value_type(statement, ""), Quantity)
        elif isinstance(statement, Goal) and statement.values:
            declared[statement.names[0].key] = False
        elif isinstance(statement, Rule):
            used.update(each.name.key for each in statement.conclusions if each.formula is not None)
    for reader in readers:
        adds_up = reader.statement.policy in (Policy.SUM, Policy.MIN, Policy.MAX)
        for header in reader.headers:
            if header.key not in declared and (
                (adds_up and header.concludes) or reader.holds_numbers(header)
            ):
                used.add(header.key)
    return {key for key in used | declared.keys() if declared.get(key, True)}


def _rules_of(table: ReadTable, texts: set[str], faults: Faults) -> list[Rule]:
    if table.policy not in (Policy.ALL, Policy.SUM):
        return [rule for output in table.outputs for rule in _lookup_rules(table, output, texts)]
    if len(table.row_spans) > MAX_RULE_ROWS:
        indexed = listing((f"`{each}`" for each in ("unique", "first", "min", "max")), "and")
        message = f"a table under `rows {table.policy}` has at most {MAX_RULE_ROWS:,} rows"
        faults.add("table", table.span, None, message, f"{indexed} take more")
        faults.incomplete = True
        return []
    return list(_row_rules(table))


def _row_rules(table: ReadTable) -> Iterator[Rule]:
    conditions = [_row_condition(table, row) for row in range(table.tested_rows)]
    if table.has_else:
        conditions.append(Not(Junction("or", tuple(conditions))) if conditions else _always(table))
    operator = "+=" if table.policy is Policy.SUM else "="
    for row, condition in enumerate(conditions):
        conclusions = tuple(
            output.conclusions[output.cell_of_row[row]]._replace(operator=operator)
            for output in table.outputs
            if output.cell_of_row[row] != NO_CELL
        )
        if conclusions:
            yield Rule(table.row_spans[row], "", (Branch(condition, conclusions),), "", table.row_title(row))


def _row_condition(table: ReadTable, row: int) -> Expression:
    tests = tuple(test.condition(column.header) for column, test in table.tests_of(row))
    if not tests:
        return _always(table)
    return tests[0] if len(tests) == 1 else Junction("and", tests)


def _always(table: ReadTable) -> Expression:
    place = table.outputs[0].name
    return Lookup(place._replace(text="always"), table, table.outputs[0], "always")


def _lookup_rules(table: ReadTable, output: OutputColumn, texts: set[str]) -> Iterator[Rule]:
    """Only the first rule lists every test for the type checker. The others list one for each column."""
    samples = [_sample_tests(column, texts) for column in table.inputs]
    every = tuple(test for tests in samples for test in tests)
    few = tuple(test for column in table.inputs for test in _first_test(column))
    word, span = output.name._replace(text=table.title), whole_span(table)

    def rule(condition: Lookup, conclusion: Conclusion) -> Rule:
        return Rule(span, "", (Branch(condition, (conclusion,)),), "", table.title)

    if not output.of_numbers:
        for cell, conclusion in enumerate(output.conclusions):
            yield rule(Lookup(word, table, output, cell, few if cell else every), conclusion)
        return
    formulas = _sample_formulas(output)
    number = Lookup(word, table, output, "number", formulas)
    yield rule(Lookup(word, table, output, "gives", every), Conclusion(output.name, formula=number))
    if table.policy is Policy.UNIQUE:
        # Where several rows hold, `number` is their least. This rule adds their greatest, which must agree.
        greatest = Lookup(word, table, output, "greatest", formulas)
        yield rule(Lookup(word, table, output, "several", few), Conclusion(output.name, formula=greatest))


def _first_test(column: InputColumn) -> list[Expression]:
    return [test.condition(column.header) for test in column.tests[:1]]


def _sample_tests(column: InputColumn, texts: set[str]) -> list[Expression]:
    """Conditions that read all the names and values that a column does. Plain numbers are all alike."""
    kept: dict[object, CellTest] = {}
    for test in column.tests:
        kinds = {
            limit.operand[0] if number_of(limit.operand) is not None else None
            for limits in test.ranges
            for limit in limits
        }
        is_plain = kinds and None not in kinds
        kept.setdefault(frozenset(kinds) if is_plain else test.cell.text, test)
    tests = list(kept.values())
    if first_word(column.header).key in texts:
        tests = tests[:_TEXTS_CHECKED]
    return [test.condition(column.header) for test in tests]


def _sample_formulas(output: OutputColumn) -> tuple[Expression, ...]:
    """Each formula of a column, but only one of its plain numbers and one of its dates."""
    kept: dict[object, Expression] = {}
    for place, conclusion in enumerate(output.conclusions):
        formula = conclusion.formula
        assert formula is not None
        kept.setdefault(
            formula.type if isinstance(formula, Word) and number_of(formula) is not None else place, formula
        )
    return tuple(kept.values())
