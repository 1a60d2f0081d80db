"""`hypotheses` tables: Bayes' rule over columns that exclude each other, given independent findings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from expertshell.files.numbers import figure, short
from expertshell.inference import calculi
from expertshell.inference import operations as op
from expertshell.inference.calculi import ROUNDING, Array
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Clause, Expressions
from expertshell.inference.reasons import Reason
from expertshell.inference.sources.base import BeliefSource, Proof
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.rulebase.dependencies import Read
from expertshell.rulebase.findings import findings_of
from expertshell.rulebase.reads import reads_of
from expertshell.rulebase.source import ExpressionRole
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Declaring, Expression, Hypotheses, Junction, Statement
from expertshell.values.base import ValueType
from expertshell.values.choices import OneOf

if TYPE_CHECKING:
    from expertshell.inference.compiler import Wiring
    from expertshell.inference.evaluation import Evaluation
    from expertshell.inference.network import Network

# A lead this small could be a tie once rounded.
LEAD_MARGIN = 1e-9


@dataclass(slots=True)
class Likelihood(Effect):
    """The row holds the log of the factor by which one finding scales one column."""

    mode = "table"
    is_weight = True
    noun = "row"

    def title_for(self, clause: Clause, values: Array) -> str:
        return expression_text(clause.expression)

    def fires(self, certainty: float, threshold: float) -> bool:
        return certainty > ROUNDING

    def culprits(self, values: Array) -> list[str]:
        return [f"the row on {self.reads[0].name.text}" if self.reads else self.title]

    def beliefs_in_turn(self, evaluation: "Evaluation", rows: list[int]) -> Array:
        facts = evaluation.network.base.variables[self.fact[0]].facts
        return self.distributions_in_turn(evaluation, rows)[:, facts.index(self.fact)]

    def distributions_in_turn(self, evaluation: "Evaluation", rows: list[int]) -> Array:
        """As `beliefs_in_turn`, with a column for each column of the table."""
        base = evaluation.network.base
        facts = base.variables[self.fact[0]].facts
        # A finding's effects have consecutive rows, one for each column.
        cells = np.array(rows)[:, None] + np.arange(len(facts)) - facts.index(self.fact)
        weights = np.vstack([np.zeros(len(facts)), evaluation.values[cells]]).cumsum(axis=0)
        priors = np.array([base.priors[each] for each in facts])
        return calculi.posterior(weights, weights.max(axis=1, keepdims=True), priors)

    def arithmetic(
        self, evaluation: "Evaluation", clause: Clause, before: float, after: float
    ) -> tuple[float, str]:
        certainty = float(evaluation.values[clause.row])
        likelihood = short(self.factors[self.clauses.index(clause)])
        sure = "" if certainty == 1 else f" at {short(certainty)}"
        return float(np.exp(evaluation.values[self.row])), f"× {likelihood}{sure} → {figure(after)}"


class HypothesesTables(BeliefSource):
    keyword = "hypotheses"
    link_name = "row"
    is_distribution = True

    def declares(self, statement: Statement) -> bool:
        return isinstance(statement, Hypotheses)

    def value_type(self, statement: Declaring, currency: str) -> ValueType:
        return OneOf(statement.name.text, {column.key: column.text for column in _table(statement).columns})

    def expressions(self, statement: Declaring) -> list[tuple[ExpressionRole, Expression]]:
        return [(ExpressionRole.CONDITION, condition) for condition, _ in _table(statement).rows]

    def priors(self, statement: Declaring) -> dict[str, float]:
        table = _table(statement)
        return {column.key: prior for column, prior in zip(table.columns, table.priors, strict=True)}

    def effects(self, expressions: Expressions, variables: list[Variable]) -> list[Effect]:
        return [
            effect for each in variables for effect in _likelihoods(expressions, _table(each.declaration))
        ]

    def compile(self, wiring: "Wiring", variable: Variable) -> None:
        table, graph = _table(variable.declaration), wiring.graph
        facts = [(variable.key, column.key) for column in table.columns]
        totals = []
        for fact in facts:
            rows = [effect.row for effect in wiring.effects_on[fact]]
            totals.append(graph.add(op.TOTAL, *(rows or [wiring.expressions.zero])))
        greatest, posterior = graph.add(op.GREATEST, *totals), op.posterior()
        for fact, total, prior in zip(facts, totals, table.priors, strict=True):
            wiring.publish(fact, graph.new(posterior, total, greatest, parameters=(prior,)))

    def keeps_lead(self, network: "Network", goal: Variable, low: Array, high: Array) -> bool:
        """Compares the leader with each other column, taking for each open finding its worst outcome."""
        columns = [network.wiring.effects_on[fact] for fact in goal.facts]
        with np.errstate(all="ignore"):
            standing = np.log([network.base.priors[fact] for fact in goal.facts])
            outcomes = []
            for effects in zip(*columns, strict=True):
                rows = [effect.row for effect in effects]
                if (low[rows] < high[rows]).any():
                    possible = high[[clause.row for clause in effects[0].clauses]] > 0
                    outcomes.append(np.log([effect.factors for effect in effects])[:, possible])
                else:
                    standing += low[rows]
            leader = int(np.argmax(standing))
            lead = standing[leader] - standing
            for likelihoods in outcomes:
                lead += (likelihoods[leader] - likelihoods).min(axis=1, initial=0)
        # NaN, where an answer could rule the leader out, fails this test as it should.
        return bool((np.delete(lead, leader) > LEAD_MARGIN).all())

    def explain(self, proof: Proof, fact: Fact, line: Reason) -> Reason:
        return line._replace(parts=proof.effects(fact))

    def links(self, base: RuleBase, variable: Variable) -> Iterator[tuple[str, list[Read]]]:
        for condition, _ in _table(variable.declaration).rows:
            yield expression_text(condition), reads_of(condition)


def _table(statement: Declaring | None) -> Hypotheses:
    assert isinstance(statement, Hypotheses)
    return statement


def _likelihoods(expressions: Expressions, table: Hypotheses) -> Iterator[Likelihood]:
    """An effect for each finding and column. A finding is a group of rows that exclude each other."""
    for finding in findings_of(table, expressions.base):
        clauses = tuple(expressions.condition(condition) for condition in finding.conditions)
        likelihoods = finding.likelihoods
        if not finding.exhaustive:
            any_row = clauses[0]
            if len(clauses) > 1:
                any_row = expressions.junction(Junction("or", finding.conditions), clauses)
            clauses += (expressions.negation(any_row),)
            likelihoods += (finding.remainder,)
        overall = [math.fsum(map(float.__mul__, table.priors, outcome)) for outcome in likelihoods]
        reads = finding.reads
        for column, own in zip(table.columns, zip(*likelihoods, strict=True), strict=True):
            ratios = tuple(share / total if total else 0.0 for share, total in zip(own, overall, strict=True))
            row = expressions.graph.new(op.LIKELIHOOD, *(clause.row for clause in clauses), parameters=ratios)
            yield Likelihood(table, clauses, reads, (table.name.key, column.key), row, factors=own)
