"""Gathers the priors, and refuses weights that would mislead under the calculus in use."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from expertshell.errors import Span
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.rulebase.dependencies import Way
from expertshell.rulebase.names import Names, use_of
from expertshell.syntax.faults import Faults
from expertshell.syntax.tree import (
    Calculus,
    Conclusion,
    Declaring,
    Expression,
    Is,
    Not,
    Prior,
    Rule,
    Statement,
    Word,
)


def _conclusions(statement: Statement) -> Iterator[Conclusion]:
    if isinstance(statement, Rule):
        for branch in statement.branches:
            yield from branch.conclusions
    elif isinstance(statement, Prior):
        yield statement.about


def gather_priors(statements: list[Statement], names: Names, faults: Faults) -> dict[Fact, float]:
    found: dict[Fact, tuple[float, Span]] = {}
    for statement in statements:
        span = statement.span
        if isinstance(statement, Declaring) and (source := names.sources.declaring(statement)):
            for value, share in source.priors(statement).items():
                found[statement.name.key, value] = share, span
        for conclusion in _conclusions(statement):
            prior = conclusion.weights.prior
            if prior is None or not (variable := names.check(span, use_of(conclusion))):
                continue
            if variable.source.is_distribution and variable.source.is_asked:
                message = f"`{variable.name}` gets its priors from its model"
                faults.add("prior", span, conclusion.name, message, "drop this one")
                continue
            fact, denied = variable.fact(conclusion.value)
            if isinstance(statement, Prior) and denied != conclusion.negated:
                prior = 1 - prior
            first, place = found.setdefault(fact, (prior, span))
            if abs(first - prior) > 1e-12 * first:
                message = f"this prior is {prior:g}, but {place.source.name}:{place.line} gives {first:g}"
                faults.add("prior", span, conclusion.name, message, "a hypothesis has one prior; keep one")
    return {fact: prior for fact, (prior, _) in found.items()}


def implied_calculus(statements: list[Statement], names: Names) -> Calculus:
    weights = [conclusion.weights for statement in statements for conclusion in _conclusions(statement)]
    if any(each.cf is None and each.has_ratio for each in weights):
        return Calculus.BAYES
    if any(each.cf is not None and not each.has_ratio for each in weights):
        return Calculus.CERTAINTY
    bayesian = any(each.has_ratio or each.prior is not None for each in weights)
    bayesian |= any(variable.source.is_distribution for variable in names.variables.values())
    return Calculus.BAYES if bayesian else Calculus.CERTAINTY


class _Test(NamedTuple):
    """A rule whose whole condition is one value of a question."""

    rule: Rule
    conclusion: Conclusion
    value: str
    denied: bool


def check_weights(base: RuleBase, faults: Faults) -> None:
    bayes = base.calculus is Calculus.BAYES
    tests: dict[tuple[Fact, str], list[_Test]] = defaultdict(list)
    for rule, reads in zip(base.rules, base.reads, strict=True):
        drawn: dict[Fact, tuple[int, Conclusion]] = {}
        for number, (condition, conclusions) in enumerate(rule.branches):
            for conclusion in conclusions:
                variable = base.variables[conclusion.name.key]
                fact = variable.fact(conclusion.value)[0]
                if faults.excuses(variable.key) or variable.key in faults.unweighed or not variable.has(fact):
                    continue
                if fault := _weight_fault(base, fact, conclusion):
                    faults.add(fault[0], rule.span, conclusion.name, *fault[1:])
                if not bayes or not conclusion.weights.has_ratio:
                    continue
                branch, earlier = drawn.setdefault(fact, (number, conclusion))
                if branch != number and (_has_ln(earlier) or _has_ln(conclusion)):
                    _counted_twice(base, faults, rule, conclusion, rule, "its `else`")
                if number == 0 and (test := _single_test(base, condition)):
                    tests[fact, test[0].key].append(_Test(rule, conclusion, *test[1:]))
        if bayes and not any(
            each.weights.weighted or each.name.key in faults.unweighed for each in _conclusions(rule)
        ):
            for way, name, value in reads:
                if (
                    way in (Way.CERTAINTY, Way.LISTED, Way.MATCHED)
                    and name.key in base.variables
                    and not faults.excuses(name.key)
                ):
                    _check_plain_read(base, faults, rule, name, value)
    for rivals in tests.values():
        _check_rivals(base, faults, rivals)


def _weight_fault(base: RuleBase, fact: Fact, conclusion: Conclusion) -> tuple[str, str, str] | None:
    weights, has_prior = conclusion.weights, fact in base.priors
    if base.calculus is Calculus.CERTAINTY:
        if has_prior or weights.cf is not None or not weights.has_ratio:
            return None
    elif has_prior == weights.has_ratio and (has_prior or not weights.weighted):
        return None
    label = base.label(fact)
    if not has_prior:
        hint = f"write `prior {label} = 0.1`, with how likely it is before any answer"
        if not weights.has_ratio:
            hint = f"write `calculus certainty`, or give it LS, LN and `prior {label} = …`"
        return "prior", f"`{label}` has weights but no prior", hint
    if weights.weighted:
        hint = "add `{LS …, LN …}`, or write `calculus certainty`"
        return "calculus", f"this gives `{label}` only a cf, which Bayesian odds cannot use", hint
    hint = "write `{LS inf}` if the condition proves it, or the LS that it deserves"
    return "calculus", f"`{label}` has a prior, but this rule for it has no weights", hint


def _check_plain_read(base: RuleBase, faults: Faults, rule: Rule, name: Word, value: Word | None) -> None:
    variable = base.variables[name.key]
    fact = variable.fact(value)[0] if value else variable.facts[0]
    if base.probability_prior(fact) is not None:
        label = base.label(fact)
        message = (
            f"`{label}` is a hypothesis, and a rule without weights would take a mere rise in it as true"
        )
        faults.add("calculus", rule.span, name, message, f"write `belief({label}) > 0.5`")


def _has_ln(conclusion: Conclusion) -> bool:
    return conclusion.weights.ln not in (None, 1)


def _single_test(base: RuleBase, condition: Expression | None) -> tuple[Variable, str, bool] | None:
    negated = isinstance(condition, Not)
    test = condition.operand if isinstance(condition, Not) else condition
    if not isinstance(test, Is | Word):
        return None
    name, value = test if isinstance(test, Is) else (test, None)
    variable = base.variables.get(name.key)
    if variable is None or variable.question is None or variable.type.is_scalar:
        return None
    fact, denied = variable.fact(value)
    return variable, fact[1], denied != negated


def _check_rivals(base: RuleBase, faults: Faults, tests: list[_Test]) -> None:
    first = {(test.value, test.denied): test for test in reversed(tests)}
    affirmed = [test for test in first.values() if not test.denied][:2]
    question = _single_test(base, tests[0].rule.branches[0].condition)
    exclusive = question is not None and question[0].type.has_one_choice
    for test in tests:
        rivals = [first.get((test.value, not test.denied))]
        if exclusive and not test.denied:
            rivals += [other for other in affirmed if other.value != test.value]
        if _has_ln(test.conclusion) and (rival := next(filter(None, rivals), None)):
            _counted_twice(base, faults, test.rule, test.conclusion, rival.rule, rival.rule.title)


def _counted_twice(
    base: RuleBase, faults: Faults, rule: Rule, conclusion: Conclusion, rival: Rule, rival_name: str
) -> None:
    if faults.allows("counted-twice", rival.span):
        return
    label = base.label(base.variables[conclusion.name.key].fact(conclusion.value)[0])
    faults.add(
        "counted-twice",
        rule.span,
        conclusion.name,
        f"one answer would count twice for `{label}`: by the LN of {rule.title}, and by {rival_name}",
        "drop the LN, or end the line with `# allow: counted-twice` if you mean it",
    )
