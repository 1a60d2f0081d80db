"""Where a warning about a rule points, and how it names another rule."""

from expertshell.inference.effects import Effect
from expertshell.syntax.faults import Faults
from expertshell.syntax.tree import TYPED, Expression, Is, Rule, Word, first_word, parts_of


def extent(expression: Expression) -> Word:
    """An expression from its first word to its last."""
    last = expression
    while parts := parts_of(last):
        last = parts[-1]
    return first_word(expression)._replace(end=(last.value if isinstance(last, Is) else first_word(last)).end)


def place_of(effect: Effect) -> Word:
    """The condition of an effect's branch or table row; for a bare `else`, its conclusion."""
    if not isinstance(effect.origin, Rule):
        return extent(effect.clauses[0].expression)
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
