"""Answers of `prob`: fractions with their decimals, bars, and the steps of a derivation."""

import math
import sys
from collections.abc import Mapping
from decimal import Context, Decimal
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from expertshell.shell.output import Line, line
from expertshell.shell.views.bars import bars, columns, more
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Expression, Is, Not, Word
from expertshell.toolkits import probability as engine
from expertshell.toolkits.probability.arithmetic import Value
from expertshell.toolkits.probability.model import values_of
from expertshell.toolkits.probability.notation import Named, Query, Scope, names_in, value_text
from expertshell.toolkits.probability.variables import Kind, Variable

MAX_CASES = 20
MAX_FRACTION_BITS = 100  # about 30 digits above the line and as many below


def as_float(number: Fraction | float) -> float:
    return (
        float(number)
        if -sys.float_info.max <= number <= sys.float_info.max
        else math.inf
        if number > 0
        else -math.inf
    )


def fraction(number: Fraction | float) -> str | None:
    """All its digits. Unlike an int, a Decimal prints at any length."""
    if isinstance(number, float):
        return None
    return "/".join(str(Decimal(part)) for part in number.as_integer_ratio()).removesuffix("/1")


def decimal(number: Fraction | float) -> str:
    """Six digits, or as many more as tell a number from 1 or show all before its point."""
    top, bottom = number.as_integer_ratio()
    near_one = 0 < abs(bottom - top) * 10**6 < bottom
    nines = min(30, int(math.log10(bottom) - math.log10(abs(bottom - top)))) if near_one else 0
    digits = max(6 + nines, min(abs(top) // bottom, 10**15).bit_length() * 3 // 10 + 3)
    rounded = (context := Context(prec=digits)).divide(top, bottom).normalize(context)
    return format(rounded, "f" if -7 < rounded.adjusted() < digits else "e")


def _is_short(number: Fraction | float) -> bool:
    return (
        isinstance(number, Fraction)
        and max(map(int.bit_length, number.as_integer_ratio())) <= MAX_FRACTION_BITS
    )


def both(number: Fraction | float) -> str:
    """`= 9/31 ≈ 0.290323`, and `=` only for what is exact."""
    text = decimal(number)
    equal = "=" if isinstance(number, Fraction) and Fraction(Decimal(text)) == number else "≈"
    if not _is_short(number):
        return f"{equal} {text}"
    return f"= {fraction(number)}" + f" {equal} {text}" * ("/" in str(number))


def brief(number: Fraction | float) -> str:
    """The decimal where that is exact, and otherwise the fraction."""
    text = decimal(number)
    return str(number) if _is_short(number) and Fraction(Decimal(text)) != number else text


def label(value: Value) -> str:
    return (
        value_text(value)
        if isinstance(value, str | bool)
        else brief(value if isinstance(value, float) else Fraction(value))
    )


def distribution_lines(chances: Mapping[str, Fraction | float], top: int) -> list[Line]:
    """The likeliest values, in their own order."""
    kept = set(sorted(chances, key=lambda name: -float(chances[name]))[:top])
    shown = {name: chance for name, chance in chances.items() if name in kept}
    fractions = all(map(_is_short, shown.values())) and all(len(str(each)) < 16 for each in shown.values())
    places, greatest = max(len(decimal(each)) for each in shown.values()), max(shown.values())
    rows = [
        (name, float(chance / greatest), (f"{chance}  " if fractions else "") + decimal(chance).ljust(places))
        for name, chance in shown.items()
    ]
    return bars(rows) + more(len(chances) - len(shown), "--top or --json gives more")


class _Case(NamedTuple):
    text: str
    event: Variable


def _cases(variables: list[Named]) -> list[_Case]:
    """The combinations of values of as many of these variables as give a short list."""
    tests: list[list[_Case]] = []
    for named in variables:
        if not named.variable.is_finite:
            continue
        name, values = named.name, values_of(named)
        if len(values) * math.prod(map(len, tests)) <= MAX_CASES:
            is_truth = named.variable.kind is Kind.TRUTH
            texts = (
                "not " * (not value) + name if is_truth else f"{name} is {label(value)}" for value in values
            )
            tests.append(list(map(_Case, texts, map(named.variable.equals, values))))
    return [
        _Case(
            " and ".join(case.text for case in each),
            engine.apply("and", True, *(case.event for case in each)),
        )
        for each in (product(*tests) if tests else ())
    ]


def _total(text: str, event: Variable, cases: list[_Case]) -> list[Line]:
    rows, terms = [], []
    for case in cases:
        if prior := engine.probability(case.event):
            likelihood = engine.probability(event, case.event)
            rows.append((case.text, brief(prior), brief(likelihood), brief(prior * likelihood)))
            terms.append(rows[-1][-1])
    return [
        line(("Total probability", "bold")),
        *columns(rows, ("case", "P(case)", f"P({text} | case)", "product")),
        line(f"P({text}) = {' + '.join(terms)} {both(engine.probability(event))}", indent=2),
    ]


def _read(scope: Scope, expression: Expression) -> list[Named]:
    keys = dict.fromkeys(name.key for name in names_in(expression))
    return [scope.variables[key] for key in keys if key in scope.variables]


def step_lines(scope: Scope, query: Query) -> list[Line]:
    """How P(A) splits over the causes of A, or how P(A | B) follows from P(B | A)."""
    (subject,), given = query.subjects, scope.given(query)
    text, event, read = expression_text(subject), scope.event(subject), _read(scope, subject)
    if query.given is None or given is None:
        causes = dict.fromkeys(key for named in read for key in named.parents)
        cases = _cases([scope.variables[key] for key in causes] or read[:-1][:1])
        return (
            _total(text, event, cases)
            if cases
            else [line("This follows from one distribution, in no steps.")]
        )
    evidence, prior = expression_text(query.given), engine.probability(event)
    if not prior:
        return [line(f"P({text}) = 0, which no evidence can raise.")]
    cases = _cases(read) if isinstance(subject, Is | Word) else []
    opposite = subject.operand if isinstance(subject, Not) else Not(subject)
    cases = cases or [_Case(text, event), _Case(expression_text(opposite), ~event)]
    likelihood, total = engine.probability(given, event), engine.probability(given)
    figures = [f"({each})" if "/" in each else each for each in map(brief, (likelihood, prior, total))]
    return [
        *_total(evidence, given, cases),
        line(("Bayes' rule", "bold")),
        line(
            f"P({evidence} | {text}) × P({text}) / P({evidence}) = ",
            "{} × {} / {}".format(*figures),
            indent=2,
        ),
    ]
