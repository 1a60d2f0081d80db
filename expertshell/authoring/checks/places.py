"""Where a warning about a rule points, and how it names another rule."""

from expertshell.errors import Span
from expertshell.inference.effects import Effect
from expertshell.syntax.faults import Faults
from expertshell.syntax.table_model import ReadTable
from expertshell.syntax.tree import TYPED, Expression, Is, Lookup, Rule, Word, first_word, parts_of


def extent(expression: Expression) -> Word:
    """An expression from its first word to its last."""
    last = expression
    while parts := parts_of(last):
        last = parts[-1]
    return first_word(expression)._replace(end=(last.value if isinstance(last, Is) else first_word(last)).end)


def table_head(table: ReadTable) -> Span:
    """A table's statement, as far as it stands above the rows."""
    first = table.row_spans[0]
    if first.source is not table.span.source:
        return table.span
    return table.span._replace(end=first.source.text.rfind("\n", 0, first.start))


def indexed_table(rule: object) -> ReadTable | None:
    """The table whose competing rows a rule stands for; None for any other rule."""
    condition = rule.branches[0].condition if isinstance(rule, Rule) else None
    return condition.table if isinstance(condition, Lookup) and condition.part != "always" else None


def place_in_table(rule: Rule) -> Word:
    """The row that a rule stands for; or if it stands for several, the first cell with its conclusion."""
    if indexed_table(rule):
        return rule.conclusions[0].value or rule.conclusions[0].name
    return Word("CELLS", "", "", rule.span.start, rule.span.end)


def place_of(effect: Effect) -> Word:
    """The condition of an effect's branch or table row; for a bare `else`, its conclusion."""
    if not isinstance(effect.origin, Rule):
        return extent(effect.clauses[0].expression)
    if effect.origin.heading:
        return place_in_table(effect.origin)
    assert effect.conclusion
    start = effect.conclusion.name.start
    branch = next(each for each in effect.origin.branches if each.conclusions[-1].name.start >= start)
    return extent(branch.condition or effect.conclusion.name)


def cited(other: Effect, here: Effect) -> str:
    """How a warning at `here` refers to the rule of `other`: by name, with its line or file if needed."""
    span = other.origin.span
    if not isinstance(other.origin, Rule):
        return f"the row at line {span._replace(start=place_of(other).start).line}"
    if span.source is not here.origin.span.source and span.source.name != TYPED:
        return f"{other.title} of {span.source.name}"
    return f"{other.title} (line {span.line})" if other.origin.label else other.title


def report_pair(faults: Faults, code: str, effect: Effect, other: Effect, message: str, help: str) -> None:
    """Add a warning about two rules at `effect`, unless a comment on either rule allows its code."""
    if not faults.allows(code, other.origin.span):
        faults.add(code, effect.origin.span, place_of(effect), message, help)
