"""Compiles rules and table rows into effects: one node for each thing that one of them bears on."""

import math
from collections import defaultdict
from enum import StrEnum
from typing import NamedTuple

from expertshell.inference import operations as op
from expertshell.inference.calculi import cf_from_ls, ratio_shares
from expertshell.inference.expressions import Clause, Expressions
from expertshell.rulebase.base import Fact, Read, RuleBase
from expertshell.rulebase.findings import findings_of
from expertshell.syntax.tree import Calculus, Conclusion, Hypotheses, Junction, Rule, Word


class Mode(StrEnum):
    """What an effect's row holds."""

    ODDS = "odds"  # the log of a likelihood ratio
    CERTAINTY = "certainty"  # the weight of a certainty factor
    DEFINITION = "definition"  # the condition's own certainty
    NUMBER = "number"  # the number that is assigned
    POINTS = "points"  # the number that is added
    TABLE = "table"  # the log of the factor that scales a column


class Effect(NamedTuple):
    origin: Rule | Hypotheses
    clauses: tuple[Clause, ...]  # a rule's condition, or the outcomes of a table's finding
    reads: list[Read]
    fact: Fact
    mode: Mode
    row: int
    conclusion: Conclusion | None = None
    factors: tuple[float, ...] = ()  # cf; or LS, LN and the sign; or P(outcome | column) for each outcome
    late: bool = False  # its rule reads this very fact
    is_shared: bool = False  # it stands for several branches with this conclusion, one of which must hold

    @property
    def gives_number(self) -> bool:
        return self.mode in (Mode.NUMBER, Mode.POINTS)

    @property
    def title(self) -> str:
        return self.origin.title if isinstance(self.origin, Rule) else f"table {self.origin.name.text}"


EARLIER_BRANCH = Word("NAME", "an earlier branch", "", 0, 0)


def drawn(base: RuleBase, conclusion: Conclusion) -> tuple[Fact, bool]:
    """The fact that a conclusion is about, and whether it speaks against it."""
    fact, denied = base.variables[conclusion.name.key].fact(conclusion.value)
    return fact, denied != conclusion.negated


def rule_effects(expressions: Expressions) -> list[Effect]:
    base = expressions.base
    conclusions = [each for rule in base.rules for branch in rule.branches for each in branch.conclusions]
    draws = [drawn(base, each) for each in conclusions]
    weighed = {
        fact
        for (fact, against), conclusion in zip(draws, conclusions, strict=True)
        if against or conclusion.weights.weighted or base.probability_prior(fact) or fact[0] in base.questions
    }
    effects: list[Effect] = []
    upcoming = iter(draws)
    for rule, reads in zip(base.rules, base.reads, strict=True):
        own = [
            (at, each, *next(upcoming))
            for at, branch in enumerate(rule.branches)
            for each in branch.conclusions
        ]
        facts = expressions.own = {each[2] for each in own}
        first = len(effects)
        late, clauses = _self_read(base, facts, reads), _branch_clauses(expressions, rule)
        for at, conclusion, fact, against in own:
            if fact in expressions.value:
                clause = clauses[at]
                mode, row, factors = _weigh(
                    expressions, clause.row, conclusion, fact, against, fact in weighed
                )
                effects.append(
                    Effect(rule, (clause,), reads, fact, mode, row, conclusion, factors, fact in late)
                )
        if len(clauses) > 1:
            effects += _shared_effects(expressions, effects[first:], weighed)
    expressions.own = ()
    return effects


def _shared_effects(expressions: Expressions, effects: list[Effect], weighed: set[Fact]) -> list[Effect]:
    """One more effect for each conclusion that several branches of a rule draw without weights.

    Its condition is left to be defined once all rules are in. Its parts are the conditions of those branches.
    """
    alike: dict[tuple[Fact, bool], list[Effect]] = defaultdict(list)
    for effect in effects:
        assert effect.conclusion
        if not effect.gives_number and not effect.conclusion.weights.weighted:
            alike[drawn(expressions.base, effect.conclusion)].append(effect)
    shared = []
    for (fact, against), (first, *others) in alike.items():
        branches = tuple({each.clauses[0].row: each.clauses[0] for each in (first, *others)}.values())
        if len(branches) > 1:
            assert first.conclusion
            either = Junction("or", tuple(each.expression for each in branches))
            clause = Clause(either, expressions.graph.new(), branches)
            _, row, _ = _weigh(expressions, clause.row, first.conclusion, fact, against, fact in weighed)
            shared.append(first._replace(clauses=(clause,), row=row, is_shared=True))
    return shared


def _self_read(base: RuleBase, own: set[Fact], reads: list[Read]) -> set[Fact]:
    names = {name for name, _ in own}
    read = set()
    for each in reads:
        _, name, value = each
        if name.key in names:
            read |= (
                {fact for fact in own if fact[0] == name.key}
                if each.is_of_all_values
                else {base.variables[name.key].fact(value)[0]}
            )
    return read


def _branch_clauses(expressions: Expressions, rule: Rule) -> list[Clause]:
    """Each branch's whole condition: its own, and that no earlier branch holds."""
    if len(rule.branches) == 1 and (condition := rule.branches[0].condition):
        return [expressions.condition(condition)]
    clauses = []
    earlier = None
    for condition, _ in rule.branches:
        own = None if condition is None else expressions.condition(condition)
        parts = tuple(filter(None, [earlier and expressions.negation(earlier), own]))
        if len(parts) == 1:
            clauses.append(parts[0])
        else:
            clauses.append(
                expressions.junction(Junction("and", tuple(part.expression for part in parts)), parts)
            )
        if own and earlier:
            own = Clause(EARLIER_BRANCH, expressions.graph.add(op.MAXIMUM, earlier.row, own.row))
        earlier = own
    return clauses


def _weigh(
    expressions: Expressions, condition: int, conclusion: Conclusion, fact: Fact, against: bool, weighed: bool
) -> tuple[Mode, int, tuple[float, ...]]:
    base, graph = expressions.base, expressions.graph
    if conclusion.formula is not None:
        number = expressions.number(conclusion.formula)
        if conclusion.operator == "-=":
            number = expressions.arithmetic("-", expressions.zero, number)
        row = graph.new(op.CHOOSE, expressions.above(condition), number, expressions.missing)
        graph.blank[row] = math.nan
        return Mode.NUMBER if conclusion.operator == "=" else Mode.POINTS, row, ()
    if not weighed:
        return Mode.DEFINITION, graph.new(op.DEFINE, condition, parameters=(expressions.level,)), ()
    weights, prior, sign = conclusion.weights, base.priors.get(fact), -1.0 if against else 1.0
    ls, ln = 1.0 if weights.ls is None else weights.ls, 1.0 if weights.ln is None else weights.ln
    if prior is not None and base.calculus is Calculus.BAYES:
        shares = (*ratio_shares(prior, ls), *ratio_shares(prior, ln), sign)
        return Mode.ODDS, graph.new(op.ODDS_WEIGHT, condition, parameters=shares), (ls, ln, sign)
    cf = weights.cf
    if cf is None:
        cf = cf_from_ls(ls, prior) if prior is not None and weights.has_ratio else 1.0
    row = graph.new(op.CERTAINTY_WEIGHT, condition, parameters=(sign * cf, expressions.level))
    return Mode.CERTAINTY, row, (sign * cf,)


def table_effects(expressions: Expressions, table: Hypotheses) -> list[Effect]:
    graph = expressions.graph
    effects = []
    for finding in findings_of(table, expressions.base):
        clauses = tuple(expressions.condition(condition) for condition in finding.conditions)
        likelihoods = finding.likelihoods
        if not finding.exhaustive:
            either = (
                expressions.junction(Junction("or", finding.conditions), clauses)
                if clauses[1:]
                else clauses[0]
            )
            clauses += (expressions.negation(either),)
            likelihoods += (finding.remainder,)
        overall = [math.fsum(map(float.__mul__, table.priors, outcome)) for outcome in likelihoods]
        reads = finding.reads
        for column, own in zip(table.columns, zip(*likelihoods, strict=True), strict=True):
            ratios = tuple(share / total if total else 0.0 for share, total in zip(own, overall, strict=True))
            row = graph.new(op.LIKELIHOOD, *(clause.row for clause in clauses), parameters=ratios)
            fact = (table.name.key, column.key)
            effects.append(Effect(table, clauses, reads, fact, Mode.TABLE, row, factors=own))
    return effects
