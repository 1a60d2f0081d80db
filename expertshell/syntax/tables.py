"""The statements that are tables, from their parsed rows."""

import math
from collections.abc import Sequence
from typing import Any

from expertshell.errors import ExpertShellError, Span, listing
from expertshell.files.numbers import SUM_TOLERANCE, parse_number
from expertshell.syntax.faults import Faults
from expertshell.syntax.table_model import Policy
from expertshell.syntax.tree import (
    Call,
    Decision,
    DecisionTable,
    Expression,
    Hypotheses,
    KeywordTable,
    Word,
    first_word,
)


def constant(expression: Expression) -> float:
    """A number, a negative one, or a fraction such as `1/3`."""
    match expression:
        case Word("NUMBER", text):
            return parse_number(text)
        case Call(Word(key="-"), (operand,)):
            return -constant(operand)
        case Call(Word(key="/"), (top, bottom)) if divisor := constant(bottom):
            return constant(top) / divisor
    raise ExpertShellError("expected a number here", "write a number such as 0.25, or a fraction such as 1/4")


def check_distinct(words: Sequence[Word], span: Span, faults: Faults) -> None:
    seen = set()
    for word in words:
        if word.key in seen or not word.key:
            message = f"`{word.text}` is listed twice" if word.key else "a name cannot be empty"
            faults.add("duplicate", span, word, message, "give each its own name")
        seen.add(word.key)


def _cells(row: list[Any]) -> list[Any]:
    """A parsed row without its opening bar, and without the empty cell after a closing bar."""
    return row[1:-1] if row[-1] is None else row[1:]


def table(span: Span, keyword: Word, name: Word, rows: list[list[Any]]) -> KeywordTable:
    return KeywordTable(span, keyword, name, tuple(tuple(_cells(row)) for row in rows))


def decision_table(span: Span, parts: list[Any], faults: Faults) -> DecisionTable | None:
    name, file, sheet, policy, *rows = parts
    if policy and policy.key not in list(Policy):
        hint = faults.suggest(policy.key, Policy) or f"it is {listing(Policy, 'or')}"
        faults.add("table", span, policy, f"`{policy.text}` is no policy for a table's rows", hint)
    elif file and rows:
        faults.add("table", span, rows[0], "this table's rows are in its file", "drop these, or drop `from`")
    elif not file and not rows:
        faults.add("table", span, name, "this table is empty", "give it a header and a row below that")
    else:
        return DecisionTable(
            span, name, Policy(policy.key) if policy else Policy.UNIQUE, tuple(rows), file, sheet
        )
    faults.incomplete = True
    return None


def _grid(span: Span, rows: list[list[Any]], faults: Faults) -> list[list[Any]] | None:
    """The cells of each row, once every row is as wide as the header and has no gap."""
    grid = list(map(_cells, rows))
    if len(grid) < 2 or len(grid[0]) < 2:
        faults.add("table", span, rows[0][0], "this table is empty", "give it a header and a row below that")
        return None
    before = len(faults.found)
    for number, (row, cells) in enumerate(zip(rows, grid, strict=True)):
        if len(cells) != len(grid[0]):
            message = f"this row has {len(cells)} cells, but the header has {len(grid[0])}"
            hint = (
                "the header starts with an empty cell: `| | a | b |`"
                if len(cells) > len(grid[0])
                else "fill in every cell"
            )
            faults.add("table", span, row[0], message, hint)
        elif None in cells[0 if number else 1 :]:
            faults.add("table", span, row[0], "this row has an empty cell", "fill in every cell")
    return grid if len(faults.found) == before else None


def _names(cells: list[Expression], span: Span, faults: Faults) -> list[Word]:
    for cell in cells:
        if not isinstance(cell, Word):
            faults.add("table", span, first_word(cell), "expected a name here", "put it in quotes")
    names = [first_word(cell) for cell in cells]
    check_distinct(names, span, faults)
    return names


def _is_keyword(cell: Expression, keyword: str) -> bool:
    return isinstance(cell, Word) and cell.type == "NAME" and cell.key == keyword


def _probability(cell: Expression, span: Span, faults: Faults) -> float:
    with faults.catching("weight", span, first_word(cell)):
        if 0 <= (probability := constant(cell)) <= 1:
            return probability
        raise ExpertShellError(f"{probability:g} is out of range", "a probability lies between 0 and 1")
    return math.nan


def hypotheses(span: Span, name: Word, rows: list[list[Any]], faults: Faults) -> Hypotheses | None:
    before = len(faults.found)
    if (grid := _grid(span, rows, faults)) is None:
        return None
    columns = _names(grid[0][1:], span, faults)
    body = [(head, tuple(_probability(cell, span, faults) for cell in cells)) for head, *cells in grid[1:]]
    prior_rows = [row for row in body if _is_keyword(row[0], "prior")]
    if len(prior_rows) != 1:
        message = f"`{name.text}` needs exactly one `prior` row"
        faults.add("prior", span, name, message, "write one such as `| prior | 0.6 | 0.4 |`")
        return None
    head, priors = prior_rows[0]
    total = math.fsum(priors)
    if abs(total - 1) > SUM_TOLERANCE:
        hint = "the columns exclude each other and cover every case, so add a column for the rest"
        faults.add("prior", span, head, f"these priors add up to {total:g}, not 1", hint)
    elif 0 in priors or len(priors) < 2:
        message = "a table needs two or more columns, each with a prior above 0"
        faults.add("prior", span, head, message, "no evidence could move a prior of 0 or 1")
    if len(faults.found) > before:
        return None
    findings = tuple(row for row in body if row is not prior_rows[0])
    return Hypotheses(span, name, tuple(columns), tuple(prior / total for prior in priors), findings)


def decision(span: Span, name: Word, rows: list[list[Any]], faults: Faults) -> Decision | None:
    if (grid := _grid(span, rows, faults)) is None:
        return None
    header = grid[0][1:]
    rest = "utility" if len(header) == 1 else "otherwise"
    outcomes = tuple(None if _is_keyword(cell, rest) else cell for cell in header)
    actions = _names([row[0] for row in grid[1:]], span, faults)
    utilities = [tuple(row[1:]) for row in grid[1:]]
    return Decision(span, name, outcomes, tuple(zip(actions, utilities, strict=True)))
