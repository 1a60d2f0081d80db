"""`if … then …`: each conclusion becomes an effect, and the effects on a fact combine into its belief."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from expertshell.inference import operations as op
from expertshell.inference.calculi import cf_from_ls, ratio_shares
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Clause, Expressions
from expertshell.inference.questions import BeliefRows
from expertshell.inference.reasons import Reason, note
from expertshell.inference.sources.base import BeliefSource, Proof
from expertshell.inference.sources.conclusions import Assignment, CertaintyFactor, Definition, Odds, Points
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.rulebase.dependencies import Read
from expertshell.syntax.tree import Calculus, Conclusion, Junction, Rule, Word, first_word

if TYPE_CHECKING:
    from expertshell.inference.compiler import Wiring

# Stands in an explanation for the conditions before an `else`.
EARLIER_BRANCH = Word("NAME", "an earlier branch", "", 0, 0)


class IfThenRules(BeliefSource):
    is_concluded = True

    def effects(self, expressions: Expressions, variables: list[Variable]) -> list[Effect]:
        base = expressions.base
        claims = [list(_claims(base, rule)) for rule in base.rules]
        weighed = {claim.fact for own in claims for claim in own if _needs_weighing(base, claim)}
        effects = []
        for rule, reads, own in zip(base.rules, base.reads, claims, strict=True):
            effects += _effects_of(expressions, rule, reads, own, weighed)
        return effects

    def compile(self, wiring: "Wiring", variable: Variable) -> None:
        effects = {slot: wiring.effects_on[slot] for slot in variable.slots}
        final = early = [_combined(wiring, variable, slot, own) for slot, own in effects.items()]
        if any(effect.reads_own_fact for own in effects.values() for effect in own):
            early = [
                _combined(wiring, variable, slot, [each for each in own if not each.reads_own_fact])
                for slot, own in effects.items()
            ]
        rows = BeliefRows(final, early)
        if variable.question:
            rows = wiring.questions.beliefs(variable, concluded=rows)
        wiring.publish_all(variable, rows)

    def explain(self, proof: Proof, fact: Fact, line: Reason) -> Reason:
        parts = proof.effects(fact)
        question = proof.evaluation.network.base.variables[fact[0]].question
        if question and question.default:
            parts.append(note(f"where the rules leave it unknown, the default is {question.default.text}"))
        return line._replace(parts=parts)

    def links(self, base: RuleBase, variable: Variable) -> Iterator[tuple[str, list[Read]]]:
        """None, because a rule may bear on several names. The outline draws rules by themselves."""
        return iter(())


class _Claim(NamedTuple):
    """A conclusion, with the number of its branch, its fact, and whether it speaks against that."""

    branch: int
    conclusion: Conclusion
    fact: Fact
    against: bool


def _claims(base: RuleBase, rule: Rule) -> Iterator[_Claim]:
    for number, branch in enumerate(rule.branches):
        for conclusion in branch.conclusions:
            yield _Claim(number, conclusion, *base.concluded_fact(conclusion))


def _needs_weighing(base: RuleBase, claim: _Claim) -> bool:
    """Whether it makes the rules for its fact evidence. Otherwise they are a definition of it."""
    has_prior = base.probability_prior(claim.fact) is not None
    return claim.against or claim.conclusion.weights.weighted or has_prior or claim.fact[0] in base.questions


def _effects_of(
    expressions: Expressions, rule: Rule, reads: list[Read], claims: list[_Claim], weighed: set[Fact]
) -> list[Effect]:
    facts = expressions.own = {claim.fact for claim in claims}
    self_read, clauses = _self_read(expressions.base, facts, reads), _branch_clauses(expressions, rule)
    effects = []
    # By fact and side, the unweighted conclusions.
    alike: dict[tuple[Fact, bool], list[tuple[_Claim, Effect]]] = defaultdict(list)
    for claim in claims:
        if claim.fact not in expressions.value:  # it was reported as a fault
            continue
        clause = clauses[claim.branch]
        kind, row, factors = _weigh(expressions, clause.row, claim, claim.fact in weighed)
        effect = kind(
            rule, (clause,), reads, claim.fact, row, claim.conclusion, factors, claim.fact in self_read
        )
        effects.append(effect)
        if len(clauses) > 1 and not effect.gives_number and not claim.conclusion.weights.weighted:
            alike[claim.fact, claim.against].append((claim, effect))
    for group in alike.values():
        effects += _shared_effect(expressions, group, weighed)
    expressions.own = ()
    return effects


def _shared_effect(
    expressions: Expressions, group: list[tuple[_Claim, Effect]], weighed: set[Fact]
) -> list[Effect]:
    """One more effect, if several branches of a rule draw the same conclusion without weights.

    Its condition is left to be defined once all rules are in. Its parts are the conditions of those branches.
    """
    branches = tuple({effect.clauses[0].row: effect.clauses[0] for _, effect in group}.values())
    if len(branches) < 2:
        return []
    claim, first = group[0]
    either = Junction("or", tuple(each.expression for each in branches))
    clause = Clause(either, expressions.graph.new(), branches)
    _, row, _ = _weigh(expressions, clause.row, claim, claim.fact in weighed)
    return [replace(first, clauses=(clause,), row=row, is_shared=True)]


def _self_read(base: RuleBase, own: set[Fact], reads: list[Read]) -> set[Fact]:
    """The facts that a rule reads of the names that it concludes."""
    names = {name for name, _ in own}
    return set(base.facts_read([read for read in reads if read.name.key in names]))


def _branch_clauses(expressions: Expressions, rule: Rule) -> list[Clause]:
    """Each branch's whole condition: its own, and that no earlier branch holds."""
    clauses = []
    earlier = None
    for condition, _ in rule.branches:
        own = None if condition is None else expressions.condition(condition)
        if earlier is None:
            assert own
            clauses.append(own)
            earlier = own
        elif own is None:
            clauses.append(expressions.negation(earlier))
        else:
            parts = (expressions.negation(earlier), own)
            both = Junction("and", tuple(part.expression for part in parts))
            clauses.append(expressions.junction(both, parts))
            earlier = Clause(EARLIER_BRANCH, expressions.graph.add(op.MAXIMUM, earlier.row, own.row))
    return clauses


def _weigh(
    expressions: Expressions, condition: int, claim: _Claim, is_weighed: bool
) -> tuple[type[Effect], int, tuple[float, ...]]:
    """The kind of effect that a conclusion has, the new row that holds it, and its factors."""
    base, graph, conclusion = expressions.base, expressions.graph, claim.conclusion
    if conclusion.formula is not None:
        number = expressions.number(conclusion.formula)
        if conclusion.operator == "-=":
            number = expressions.arithmetic("-", expressions.zero, number)
        row = graph.new(op.CHOOSE, expressions.above(condition), number, expressions.missing)
        graph.blank[row] = math.nan
        return Assignment if conclusion.operator == "=" else Points, row, ()
    if not is_weighed:
        return Definition, graph.new(op.DEFINE, condition, parameters=(expressions.level,)), ()
    weights, prior = conclusion.weights, base.priors.get(claim.fact)
    sign = -1.0 if claim.against else 1.0
    ls = 1.0 if weights.ls is None else weights.ls
    ln = 1.0 if weights.ln is None else weights.ln
    if prior is not None and base.calculus is Calculus.BAYES:
        shares = (*ratio_shares(prior, ls), *ratio_shares(prior, ln), sign)
        return Odds, graph.new(op.ODDS_WEIGHT, condition, parameters=shares), (ls, ln, sign)
    cf = weights.cf
    if cf is None:
        cf = cf_from_ls(ls, prior) if prior is not None and weights.has_ratio else 1.0
    row = graph.new(op.CERTAINTY_WEIGHT, condition, parameters=(sign * cf, expressions.level))
    return CertaintyFactor, row, (sign * cf,)


def _combined(wiring: "Wiring", variable: Variable, fact: Fact, effects: list[Effect]) -> int:
    """The row of the belief, or the number, that these effects on a fact give together."""
    graph = wiring.graph
    if variable.type.is_scalar:
        return _combined_number(wiring, fact, [effect for effect in effects if effect.gives_number])
    if effects and isinstance(effects[0], Definition):
        return graph.new(op.MAXIMUM, *(effect.row for effect in effects))
    total = wiring.expressions.zero
    if effects:
        total = graph.add(op.TOTAL, *(effect.row for effect in sorted(effects, key=_order_of_adding)))
    prior = wiring.base.probability_prior(fact)
    if prior is None:
        return graph.new(op.CERTAINTY, total)
    return graph.new(op.PROBABILITY, total, parameters=(prior,))


def _combined_number(wiring: "Wiring", fact: Fact, effects: list[Effect]) -> int:
    graph = wiring.graph
    if any(isinstance(effect, Points) for effect in wiring.effects_on[fact]):
        wiring.assigned.setdefault(fact, graph.missing)
        return wiring.unknowns.points(sorted(effects, key=_order_of_adding))
    lookups = {effect.clauses[0].lookup for effect in effects}
    # A decision table that alone gives the number knows its range, so nothing needs to be worked out again.
    table = lookups.pop() if len(lookups) == 1 else None
    if table and len(effects) == 1:
        wiring.assigned.setdefault(fact, graph.missing)
        return graph.new(op.OR_ELSE, effects[0].row, table.rows["number"])
    rows = [effect.row for effect in effects] or [graph.missing]
    least = graph.add(op.LEAST, *rows)
    wiring.assigned.setdefault(fact, least)
    agreed = graph.new(op.AGREED, least, graph.add(op.GREATEST, *rows))
    if table:
        spread = graph.add(op.SELECT, table.rows["several"], graph.missing, table.rows["number"])
        return graph.new(op.OR_ELSE, agreed, spread)
    return wiring.unknowns.assigned(effects, agreed, least) if effects else agreed


def _order_of_adding(effect: Effect) -> tuple[tuple[float, ...], str]:
    """Adding by weight and wording keeps even the last bit of a sum independent of the file's order."""
    assert isinstance(effect.origin, Rule) and effect.origin.branches[0].condition
    source, _, end = effect.origin.span
    if effect.origin.heading:
        return effect.factors, f"{effect.origin.heading} {effect.origin.conclusions[0].name.key}"
    return effect.factors, source.text[first_word(effect.origin.branches[0].condition).start : end]
