"""Explanations as trees of lines."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from expertshell.files.display import as_text
from expertshell.files.numbers import short
from expertshell.inference.drawing import tree_html, tree_lines
from expertshell.rulebase.base import RuleBase
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Expression


class Reason(NamedTuple):
    """One line of an explanation. `figures` has its numbers at full precision."""

    kind: Literal["belief", "rule", "condition", "because", "note"]
    subject: str
    text: str = ""
    parts: Sequence["Reason"] = ()
    figures: Mapping[str, float | None] = MappingProxyType({})

    def __repr__(self) -> str:
        return as_text(tree_lines([self]))

    def _repr_html_(self) -> str:
        return tree_html([self])


def note(text: str) -> Reason:
    return Reason("note", "", text)


def capped(reasons: list[Reason], most: int, noun: str) -> list[Reason]:
    return (
        reasons
        if len(reasons) <= most + 1
        else [*reasons[:most], note(f"and {len(reasons) - most:,} more {noun}")]
    )


def truth(certainty: float) -> str:
    certainty = round(certainty, 12)
    if certainty == 0:
        return "unknown"
    word = "true" if certainty > 0 else "false"
    return word if abs(certainty) == 1 else f"{word} at {short(abs(certainty))}"


def today_in(base: RuleBase, expression: Expression) -> list[Reason]:
    """A line that gives the date, if the expression reads `today()`."""
    if base.today is None or "today()" not in expression_text(expression):
        return []
    return [Reason("belief", "today()", base.today.isoformat())]
