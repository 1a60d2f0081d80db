"""Questions about random variables. An answer is a Fraction where it is exact, and otherwise a float."""

import math
import sys
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache
from typing import Any

from expertshell.errors import ExpertShellError
from expertshell.toolkits.probability.arithmetic import NotExactError, Outcome, Polynomial, computed, terms_of
from expertshell.toolkits.probability.factor_graph import FactorGraph
from expertshell.toolkits.probability.factors import WorkBudget
from expertshell.toolkits.probability.laws import Cell, InfiniteDistribution
from expertshell.toolkits.probability.variables import Constant, Formula, RandomVariable, ValueKind, together

_ALWAYS = Constant(True)
# Below this, the tails of a normal or geometric draw have lost their digits.
_SMALLEST_RELIABLE = Fraction(1, 10**290)


class ImpossibleConditionError(ExpertShellError):
    """The condition has probability 0."""


def _conjuncts(event: RandomVariable | None) -> list[RandomVariable]:
    """The parts of an event that must all hold. Observed one by one, they keep the factors small."""
    if event is None:
        return []
    if not isinstance(event, RandomVariable) or event.kind is not ValueKind.TRUTH:
        raise ExpertShellError("an event is a variable that is true or false, such as `x.equals(3)`")
    parts, seen, stack = [], set(), [(event, True)]
    while stack:
        if (entry := stack.pop()) in seen:
            continue
        seen.add(entry)
        part, holds = entry
        name = part.name if isinstance(part, Formula) else ""
        if name == "not":
            stack += [(parent, not holds) for parent in part.parents]
        elif name == ("and" if holds else "or"):  # by De Morgan, a false `or` is an `and` of false parts
            stack += [(parent, holds) for parent in part.parents]
        else:
            parts.append(part if holds else ~part)
    return parts


def _conditioned(
    target: RandomVariable, given: RandomVariable | None, budget: WorkBudget
) -> tuple[FactorGraph, int]:
    graph = FactorGraph(target, _conjuncts(given), budget)
    total = sum(case.weight for case in graph.cases)
    if not total or (not graph.is_exact and total < graph.scale * _SMALLEST_RELIABLE):
        doubt = "" if graph.is_exact else ", or too near 0 to compute"
        raise ImpossibleConditionError(
            f"the condition is impossible: its probability is 0{doubt}", "nothing can be inferred from it"
        )
    return graph, total


def _answer(number: Fraction, is_exact: bool) -> Fraction | float:
    if not is_exact and abs(number) > sys.float_info.max:
        raise ExpertShellError("the answer is too large")
    return number if is_exact else float(number)


def probability(event: RandomVariable, given: RandomVariable | None = None) -> Fraction | float:
    budget = WorkBudget()
    condition, total = _conditioned(_ALWAYS, given, budget)

    def share(event: RandomVariable) -> Fraction | float:
        both = FactorGraph(_ALWAYS, _conjuncts(event) + _conjuncts(given), budget)
        weight = sum(case.weight for case in both.cases)
        chance = min(Fraction(weight * condition.scale, both.scale * total), Fraction(1))
        return _answer(chance, both.is_exact)

    # "Any of many" is easier as "none of them", unless rounding would swallow a small answer.
    is_union = isinstance(event, Formula) and event.name == "or"
    if is_union:
        neither = share(~event)
        if isinstance(neither, Fraction) or neither < 0.5:
            return 1 - neither
    return share(event)


def distribution(
    variable: RandomVariable, given: RandomVariable | None = None
) -> dict[Any, Fraction | float]:
    """The probability of each value that can occur. Numbers come in order, and words as in their table."""
    graph, total = _conditioned(variable, given, WorkBudget())
    if any(isinstance(case.value, Polynomial) for case in graph.cases):
        raise NotExactError("its values cannot be listed")
    graph.budget.spend(2 * len(graph.cases), total.bit_length(), total.bit_length())
    weights: dict[Outcome, int] = defaultdict(int)
    for value, _, weight in graph.cases:
        weights[value] += weight
    order = (
        list(weights)
        if variable.kind is ValueKind.WORD
        else sorted(weights, reverse=variable.kind is ValueKind.TRUTH)
    )
    return {value: _answer(Fraction(weights[value], total), graph.is_exact) for value in order}


def _moment(variable: RandomVariable, given: RandomVariable | None, central: bool) -> Fraction | float:
    if variable.kind is ValueKind.WORD:
        raise ExpertShellError("the values here are words, which have no mean or variance")
    graph, total = _conditioned(variable, given, WorkBudget())
    is_exact = graph.is_exact

    @cache
    def mean_in(law: InfiniteDistribution, power: int, cell: Cell) -> Fraction:
        return law.moment(power, *cell) / law.moment(0, *cell)

    def mean_of(value: Outcome, cells: dict[InfiniteDistribution, Cell]) -> Outcome:
        if not isinstance(value, Polynomial):
            return value
        graph.budget.spend(10 * len(value.terms))
        mean: Outcome = 0
        for draws, coefficient in value.terms:
            means = (
                mean_in(law, power, cells.get(law, (None, None))) for law, power in Counter(draws).items()
            )
            mean += coefficient * math.prod(means)
        return mean

    first, second = Fraction(0), Fraction(0)
    for value, cells, weight in graph.cases:
        # With rounded numbers taken as fractions, the subtraction below loses no digits.
        if any(isinstance(coefficient, float) for coefficient in terms_of(value).values()):
            terms = frozenset((draws, Fraction(each)) for draws, each in terms_of(value).items())
            value, is_exact = Polynomial(terms), False
        first += weight * mean_of(value, cells)
        second += weight * mean_of(value * value, cells) if central else 0
        bits = second.denominator.bit_length() + first.denominator.bit_length()
        graph.budget.spend(3, bits, first.numerator.bit_length())
    return _answer(second / total - (first / total) ** 2 if central else first / total, is_exact)


def expectation(variable: RandomVariable, given: RandomVariable | None = None) -> Fraction | float:
    return _moment(variable, given, central=False)


def variance(variable: RandomVariable, given: RandomVariable | None = None) -> Fraction | float:
    return _moment(variable, given, central=True)


def deviation(variable: RandomVariable, given: RandomVariable | None = None) -> Fraction | float:
    """The standard deviation."""
    root = computed("sqrt", (variance(variable, given),))
    return root if isinstance(root, float) else Fraction(root)


def independent(first: RandomVariable, second: RandomVariable, given: RandomVariable | None = None) -> bool:
    """Whether two events, or two variables in all their values, are independent."""
    if not (first.is_finite and second.is_finite):
        raise NotExactError("only events and variables with a list of values can be tested for independence")
    pairs = distribution(together(first, second), given)
    left, right = defaultdict[Any, Any](int), defaultdict[Any, Any](int)
    for (one, other), chance in pairs.items():
        left[one] += chance
        right[other] += chance
    return len(pairs) == len(left) * len(right) and all(
        math.isclose(chance, left[one] * right[other], rel_tol=1e-12)
        if isinstance(chance, float)
        else chance == left[one] * right[other]
        for (one, other), chance in pairs.items()
    )
