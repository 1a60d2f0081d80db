"""`decide` tables: the action with the greatest expected utility is chosen."""

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING

from expertshell.errors import listing
from expertshell.files.numbers import short
from expertshell.inference import operations as op
from expertshell.inference.expressions import Expressions
from expertshell.inference.reasons import Reason
from expertshell.inference.sources.base import BeliefSource, Proof
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.rulebase.dependencies import Read
from expertshell.rulebase.source import ExpressionRole
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Decision, Declaring, Expression, Statement
from expertshell.values.base import ValueType
from expertshell.values.choices import OneOf

if TYPE_CHECKING:
    from expertshell.inference.compiler import Wiring
    from expertshell.inference.evaluation import Evaluation


class Decisions(BeliefSource):
    keyword = "decide"
    is_decision = True

    def declares(self, statement: Statement) -> bool:
        return isinstance(statement, Decision)

    def value_type(self, statement: Declaring, currency: str) -> ValueType:
        actions = _decision(statement).actions
        return OneOf(statement.name.text, {action.key: action.text for action, _ in actions})

    def expressions(self, statement: Declaring) -> Iterator[tuple[ExpressionRole, Expression]]:
        decision = _decision(statement)
        for outcome in decision.outcomes:
            if outcome is not None:
                yield ExpressionRole.BELIEF, outcome
        for _, utilities in decision.actions:
            for utility in utilities:
                yield ExpressionRole.NUMBER, utility

    def compile(self, wiring: "Wiring", variable: Variable) -> None:
        decision, expressions = _decision(variable.declaration), wiring.expressions
        utilities = [_expected_utility(expressions, decision, cells) for _, cells in decision.actions]
        wiring.utilities[variable.key] = utilities
        best = reduce(lambda left, right: expressions.arithmetic("max", left, right), utilities)
        for (action, _), utility in zip(decision.actions, utilities, strict=True):
            wiring.publish((variable.key, action.key), wiring.graph.add(op.COMPARISONS[">="], utility, best))

    def headline(self, evaluation: "Evaluation", fact: Fact, line: Reason) -> Reason:
        variable = evaluation.network.base.variables[fact[0]]
        chosen = [verdict.fact for verdict in evaluation.verdicts(variable)]
        if not chosen:
            return line._replace(subject=variable.name, text="not decided yet")
        return line._replace(text="by expected utility" if fact in chosen else "not chosen")

    def explain(self, proof: Proof, fact: Fact, line: Reason) -> Reason:
        variable = proof.evaluation.network.base.variables[fact[0]]
        decision = _decision(variable.declaration)
        utilities = proof.evaluation.utilities[variable.name].values()
        parts = []
        for (action, cells), utility in zip(decision.actions, utilities, strict=True):
            expected = "unknown" if utility is None else short(utility)
            text = f"{_utilities_text(decision, cells)} → {expected}"
            parts.append(Reason("rule", action.text, text, (), {"utility": utility}))
        return line._replace(parts=[*parts, *super().explain(proof, fact, line).parts])

    def links(self, base: RuleBase, variable: Variable) -> Iterator[tuple[str, list[Read]]]:
        reads = base.dependencies.declared_reads[variable.key]
        labels = [base.label(fact) for fact in base.outline_nodes(base.facts_read(reads))]
        yield f"by {listing(labels)}" if labels else "", reads


def _decision(statement: Declaring | None) -> Decision:
    assert isinstance(statement, Decision)
    return statement


def _expected_utility(expressions: Expressions, decision: Decision, cells: tuple[Expression, ...]) -> int:
    """The row of Σ P(outcome) × utility for one action.

    It is computed as u(last) + Σ P(outcome) × (utility − u(last)). So each probability appears once, which
    keeps the bounds tight, and the last column may be `otherwise`.
    """
    columns = list(zip(decision.outcomes, map(expressions.number, cells), strict=True))
    *others, (_, last) = sorted(columns, key=lambda column: column[0] is None)
    total = last
    for outcome, utility in others:
        if outcome is not None:
            probability = expressions.belief(outcome, as_probability=True)
            gain = expressions.arithmetic("*", probability, expressions.arithmetic("-", utility, last))
            total = expressions.arithmetic("+", total, gain)
    return total


def _utilities_text(decision: Decision, cells: tuple[Expression, ...]) -> str:
    """As in `-1 if rain, 0 otherwise`."""
    terms = []
    for outcome, cell in zip(decision.outcomes, cells, strict=True):
        term = expression_text(cell)
        if outcome is not None:
            term += f" if {expression_text(outcome)}"
        elif len(cells) > 1:
            term += " otherwise"
        terms.append(term)
    return ", ".join(terms)
