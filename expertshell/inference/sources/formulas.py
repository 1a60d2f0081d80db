"""`let name = formula`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from expertshell.inference import operations as op
from expertshell.inference.reasons import Reason, today_in
from expertshell.inference.sources.base import BeliefSource, Proof
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.rulebase.dependencies import Read
from expertshell.rulebase.source import ExpressionRole
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Declaring, Expression, Let, Statement
from expertshell.values.base import ValueType
from expertshell.values.numbers import Number

if TYPE_CHECKING:
    from expertshell.inference.compiler import Wiring


class LetFormulas(BeliefSource):
    described = "a `let`"
    link_name = "let"

    def declares(self, statement: Statement) -> bool:
        return isinstance(statement, Let)

    def value_type(self, statement: Declaring, currency: str) -> ValueType:
        """A number, until the formula's own type is known."""
        return Number(statement.name.text)

    def expressions(self, statement: Declaring) -> Iterable[tuple[ExpressionRole, Expression]]:
        return [(ExpressionRole.FORMULA, _formula(statement))]

    def compile(self, wiring: "Wiring", variable: Variable) -> None:
        row = wiring.expressions.number(_formula(variable.declaration))
        wiring.publish(variable.facts[0], wiring.graph.new(op.SAME, row))

    def explain(self, proof: Proof, fact: Fact, line: Reason) -> Reason:
        base = proof.evaluation.network.base
        formula = _formula(base.variables[fact[0]].declaration)
        parts = [*super().explain(proof, fact, line).parts, *today_in(base, formula)]
        return line._replace(text=f"{expression_text(formula)} = {line.text}", parts=parts)

    def links(self, base: RuleBase, variable: Variable) -> Iterator[tuple[str, list[Read]]]:
        yield expression_text(_formula(variable.declaration)), base.dependencies.declared_reads[variable.key]


def _formula(statement: Declaring | None) -> Expression:
    assert isinstance(statement, Let)
    return statement.formula
