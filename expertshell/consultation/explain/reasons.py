"""The wording that `how`, `why` and `whynot` share."""

from collections.abc import Iterator

from expertshell.consultation.session import Consultation
from expertshell.files.numbers import figure
from expertshell.inference.expressions import Clause
from expertshell.inference.reasons import truth
from expertshell.inference.sources.rules import EARLIER_BRANCH
from expertshell.rulebase.base import Fact, Variable
from expertshell.rulebase.dependencies import Read
from expertshell.rulebase.reads import reads_of
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Expression, Junction, Not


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


def reads_of_test(test: Expression) -> list[Read]:
    return [] if test in (EARLIER_BRANCH, Not(EARLIER_BRANCH)) else reads_of(test)


def standing(consultation: Consultation, fact: Fact) -> str:
    """A fact's belief or number, as the running view has it."""
    running, variable = consultation.agenda.running, consultation.base.variables[fact[0]]
    belief = running.belief(fact)
    if variable.type.is_scalar and not running.in_conflict(fact):
        return running.shown(variable)
    if variable.source.is_derived and not variable.source.is_decision:
        return figure(belief)
    return truth(belief or 0)


def is_inapplicable(consultation: Consultation, variable: Variable) -> bool:
    row = consultation.network.wiring.inapplicable.get(variable.key)
    return row is not None and bool(consultation.agenda.running.values[row] > 0)


def is_answered(consultation: Consultation, variable: Variable) -> bool:
    """Whether an answer, and not a rule or a default, gives the name its value."""
    answer = consultation.answers.get(variable.key)
    return answer is not None and not answer.unknown and not is_inapplicable(consultation, variable)


def source_of(consultation: Consultation, variable: Variable) -> str:
    """Where a question's value comes from."""
    answer = consultation.answers.get(variable.key)
    if is_inapplicable(consultation, variable) and variable.question and variable.question.guard:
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
    asked = [each for each in variables if each.source.is_asked or is_answered(consultation, each)]
    sources = [source_of(consultation, each) for each in asked]
    if len(variables) > 1:
        sources = [f"{each.name}: {source}" for each, source in zip(asked, sources, strict=True)]
    return f" ({'; '.join(sources)})" if sources else ""


def is_worked_out(consultation: Consultation, variable: Variable) -> bool:
    """Whether there is more to a name's value than an answer."""
    source = variable.source
    return source.is_derived and (source.is_asked or not is_answered(consultation, variable))


def concluded_in(consultation: Consultation, reads: list[Read]) -> list[Fact]:
    """The facts among these reads that rules, a table, a model or a formula account for."""
    base = consultation.base
    return [fact for fact in base.facts_read(reads) if is_worked_out(consultation, base.variables[fact[0]])]
