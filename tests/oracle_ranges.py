"""The oracle's knowledge of unknown answers: ranges, and what is still possible, by trying every case."""

import math
import operator
from itertools import pairwise

from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Call, Comparison, Is, Junction, Known, Not, Word, parts_of

ANY = (-math.inf, math.inf)
SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def order(a, b):
    return 0 if math.isclose(a, b, rel_tol=1e-13) else -1 if a < b else 1


def compared(sign, left, right):
    """1, −1 or 0 for two ranges."""
    if left is None or right is None:
        return 0
    outcomes = {
        SIGNS[sign](each, 0) for each in range(order(left[0], right[1]), order(left[1], right[0]) + 1)
    }
    return 0 if len(outcomes) > 1 else 1 if True in outcomes else -1


def computed(function, ranges):
    if None in ranges:
        return None
    if function == "sqrt":
        return tuple(map(math.sqrt, ranges[0])) if ranges[0][0] >= 0 else None
    (a, b), (c, d) = ranges if len(ranges) == 2 else [(0, 0), *ranges]
    if function in ("min", "max"):
        pick = min if function == "min" else max
        return pick(a, c), pick(b, d)
    if function in "+-":
        return (a + c, b + d) if function == "+" else (a - d, b - c)
    if function == "*":
        corners = [x * y if x and y else 0 for x in (a, b) for y in (c, d)]
    elif c <= 0 <= d:
        return None
    else:
        corners = [x / y for x in (a, b) for y in (c, d) if not math.isnan(x / y)]
    return min(corners), max(corners)


def hull(ranges):
    return (
        None
        if not ranges or None in ranges
        else (min(low for low, _ in ranges), max(high for _, high in ranges))
    )


def point(found):
    return found[0] if found and order(*found) == 0 and math.isfinite(found[0]) else None


class Unassigned(Exception):
    def __init__(self, subject, cases):
        self.subject, self.cases = subject, cases


class Cases:
    """Gives each subject of some conditions every value in turn. None is a subject that stays undecided."""

    def __init__(self, oracle, claims):
        """`claims` has, for each branch: its tests, the facts that its rule concludes, and its claim."""
        self.oracle, self.claims = oracle, claims
        self.cuts = sorted({0.0, *(cut for rule in oracle.base.rules for cut in numbers_in(rule))})

    def failure(self, assigned=None, so_far=1, best=-1):
        """How certain it is at most that no condition holds, or that two with different claims do."""
        assigned = assigned or {}
        try:
            made = {
                claim
                for tests, own, claim in self.claims
                if all(self.value(test, own, assigned) == (1 if holds else -1) for test, holds in tests)
            }
        except Unassigned as needed:
            for case, certainty in needed.cases:
                if min(so_far, certainty) > best:
                    best = self.failure(assigned | {needed.subject: case}, min(so_far, certainty), best)
            return best
        return best if len(made) == 1 else so_far

    def value(self, test, own, assigned):
        oracle = self.oracle

        def case_of(subject, cases):
            if subject not in assigned:
                raise Unassigned(subject, cases())
            return assigned[subject]

        def presumed(subject, certainty):
            return case_of(subject, lambda: [(1, certainty), (-1, -certainty)])

        match test:
            case Not(inner):
                return -self.value(inner, own, assigned)
            case Junction("unless", (first, *others)):
                held = [
                    presumed(
                        ("unless", self.key(each, own)),
                        1 if oracle.holds(oracle.condition(each, own)) else -1,
                    )
                    for each in others
                ]
                return -1 if 1 in held else self.value(first, own, assigned)
            case Junction(word, parts):
                return (min if word == "and" else max)(self.value(part, own, assigned) for part in parts)
            case Known():
                return presumed(self.key(test, own), oracle.condition(test, own))
            case Comparison(sign, left, right):
                subject = self.key(left, own)
                if isinstance(right, Word) and right.type == "NUMBER":
                    number = case_of(subject, lambda: self.numbers(left, own))
                    return 0 if number is None else 1 if SIGNS[sign.key](number, float(right.text)) else -1
                raise NotImplementedError("the generators compare only with numbers")
        fact, sign = oracle.fact(*test) if isinstance(test, Is) else oracle.fact(test, None)
        variable = oracle.base.variables[fact[0]]
        if branches := oracle.definition(fact, fact in own):
            return sign * max(
                min(self.value(each, its, assigned) * (1 if holds else -1) for each, holds in tests)
                for tests, its in branches
            )
        is_choice = not variable.source.is_derived and variable.type.keyword == "one of"
        facts = variable.facts if is_choice else [fact]
        case = case_of(
            variable.key if is_choice else (fact, fact in own), lambda: self.choices(variable, facts, own)
        )
        return 0 if case is None else sign * (1 if case == fact else -1)

    def key(self, expression, own):
        return expression_text(expression), frozenset(
            fact for fact in own if self.oracle.reads(expression, fact)
        )

    def choices(self, variable, facts, own):
        oracle = self.oracle
        cases = [(fact, oracle.certainty(fact, oracle.belief(fact, fact in own))) for fact in facts]
        cases += [("not", -cases[0][1])] if len(facts) == 1 else []
        is_decided = any(oracle.holds(certainty) for _, certainty in cases)
        return (
            cases
            if is_decided or (not variable.source.is_derived and oracle.applies(variable))
            else [*cases, (None, 1)]
        )

    def numbers(self, formula, own):
        found = self.oracle.span(formula, own)
        ends = sorted({*self.cuts, *(end for end in found or () if math.isfinite(end))})
        tried = [ends[0] - 1, *ends, *((a + b) / 2 for a, b in pairwise(ends)), ends[-1] + 1]
        variable = self.oracle.base.variables.get(formula.key) if isinstance(formula, Word) else None
        if variable and variable.type.keyword == "whole number":
            tried = {*map(math.floor, tried), *map(math.ceil, tried)}
        if found is None:
            return [(each, 1) for each in [*tried, None]]
        return [(each, 1) for each in tried if found[0] <= each <= found[1]]


def numbers_in(rule):
    work = [branch.condition for branch in rule.branches if branch.condition]
    while work:
        part = work.pop()
        work += parts_of(part)
        if isinstance(part, Word) and part.type == "NUMBER":
            yield float(part.text)


def is_belief(formula):
    return isinstance(formula, Call) and formula.function.key == "belief"
