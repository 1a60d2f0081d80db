"""Explanations as trees, and the wording that they share."""

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from expertshell.consultation.explain.drawing import tree_html, tree_lines
from expertshell.consultation.session import Consultation
from expertshell.files.display import as_text
from expertshell.files.numbers import figure, short
from expertshell.inference.effects import EARLIER_BRANCH
from expertshell.inference.expressions import Clause
from expertshell.rulebase.base import Fact, Origin, Read, RuleBase, Variable
from expertshell.rulebase.reads import reads_of
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Expression, Junction, Not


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


def tests_in(clause: Clause) -> Iterator[Clause]:
    """The single tests of a condition, each with its own `not`."""
    inner = clause
    while isinstance(inner.expression, Not):
        inner = inner.parts[0]
    if isinstance(inner.expression, Junction) and not inner.expression.is_short:
        for part in inner.parts:
            yield from tests_in(part)
    else:
        yield clause


def today_in(base: RuleBase, expression: Expression) -> list[Reason]:
    """A line that gives the date, if the expression reads `today()`."""
    if base.today is None or "today()" not in expression_text(expression):
        return []
    return [Reason("belief", "today()", base.today.isoformat())]


def facts_read(base: RuleBase, reads: list[Read]) -> list[Fact]:
    facts: list[Fact] = []
    for read in reads:
        variable = base.variables[read.name.key]
        facts += variable.facts if read.is_of_all_values else [variable.fact(read.value)[0]]
    return list(dict.fromkeys(facts))


def reads_of_test(test: Clause) -> list[Read]:
    return [] if test.expression in (EARLIER_BRANCH, Not(EARLIER_BRANCH)) else reads_of(test.expression)


def standing(consultation: Consultation, fact: Fact) -> str:
    """A fact's belief or number, as the running view has it."""
    running, variable = consultation.agenda.running, consultation.base.variables[fact[0]]
    belief = running.belief(fact)
    if variable.type.is_scalar and not running.in_conflict(fact):
        return running.shown(variable)
    return truth(belief or 0) if variable.origin in (Origin.ANSWER, Origin.DECISION) else figure(belief)


def is_barred(consultation: Consultation, variable: Variable) -> bool:
    row = consultation.network.wiring.barred.get(variable.key)
    return row is not None and bool(consultation.agenda.running.values[row] > 0)


def is_answered(consultation: Consultation, variable: Variable) -> bool:
    """Whether an answer, and not a rule or a default, gives the name its value."""
    answer = consultation.answers.get(variable.key)
    return answer is not None and not answer.unknown and not is_barred(consultation, variable)


def source_of(consultation: Consultation, variable: Variable) -> str:
    """Where a question's value comes from."""
    answer = consultation.answers.get(variable.key)
    if is_barred(consultation, variable) and variable.question and variable.question.guard:
        applies = f"applies only when {expression_text(variable.question.guard)}"
        otherwise = variable.question.otherwise
        return f"{applies}, and is otherwise {otherwise.text}" if otherwise else applies
    if variable.key in consultation.agenda.needed:
        return "not asked yet"
    said = "not asked"
    if answer:
        said = f"you said {variable.type.spoken(answer) if variable.type.is_scalar else answer.text}"
    if variable.question and variable.question.default and (answer is None or answer.unknown):
        return f"{said}, so the default {variable.question.default.text} stands in"
    return said


def sources_of(consultation: Consultation, reads: list[Read]) -> str:
    """Where the answers behind one test come from, in brackets; nothing if it reads only conclusions."""
    variables = {read.name.key: consultation.base.variables[read.name.key] for read in reads}.values()
    asked = [
        each
        for each in variables
        if each.origin in (Origin.ANSWER, Origin.MODEL) or is_answered(consultation, each)
    ]
    named = len(variables) > 1
    sources = [f"{each.name}: " * named + source_of(consultation, each) for each in asked]
    return f" ({'; '.join(sources)})" if sources else ""


def concluded_in(consultation: Consultation, reads: list[Read]) -> list[Fact]:
    """The facts among these reads that rules, a table, a model or a formula account for."""
    variables = consultation.base.variables
    return [
        fact
        for fact in facts_read(consultation.base, reads)
        if variables[fact[0]].tracker
        or (
            variables[fact[0]].origin is not Origin.ANSWER
            and not is_answered(consultation, variables[fact[0]])
        )
    ]
