"""The steps behind a probability: total probability and Bayes' rule."""

import math
from itertools import product
from typing import NamedTuple

from expertshell.files.display import Element, TextTable, text_line
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Expression, Is, Not, Word
from expertshell.toolkits.probability.building import values_of
from expertshell.toolkits.probability.formatting import brief, equation, label
from expertshell.toolkits.probability.notation import NamedVariable, Query, Scope, names_in
from expertshell.toolkits.probability.queries import probability
from expertshell.toolkits.probability.variables import RandomVariable, ValueKind, apply

MAX_CASES = 20


class _Case(NamedTuple):
    text: str
    event: RandomVariable


def _cases(variables: list[NamedVariable]) -> list[_Case]:
    """The combinations of values of as many of these variables as give a short list."""
    tests: list[list[_Case]] = []
    for named in variables:
        if not named.variable.is_finite:
            continue
        name, values = named.name, values_of(named)
        if len(values) * math.prod(map(len, tests)) <= MAX_CASES:
            is_truth = named.variable.kind is ValueKind.TRUTH
            if is_truth:
                texts = [name if value else f"not {name}" for value in values]
            else:
                texts = [f"{name} is {label(value)}" for value in values]
            tests.append(list(map(_Case, texts, map(named.variable.equals, values))))
    return [
        _Case(
            " and ".join(case.text for case in each),
            apply("and", True, *(case.event for case in each)),
        )
        for each in (product(*tests) if tests else ())
    ]


def _total_probability(text: str, event: RandomVariable, cases: list[_Case]) -> list[Element]:
    """The law of total probability for an event, over cases that exclude each other and cover everything."""
    rows, terms = [], []
    for case in cases:
        if prior := probability(case.event):
            likelihood = probability(event, case.event)
            rows.append((case.text, brief(prior), brief(likelihood), brief(prior * likelihood)))
            terms.append(rows[-1][-1])
    return [
        text_line(("Total probability", "bold")),
        TextTable(rows, ("case", "P(case)", f"P({text} | case)", "product")),
        text_line(f"P({text}) = {' + '.join(terms)} {equation(probability(event))}", indent=2),
    ]


def _variables_in(scope: Scope, expression: Expression) -> list[NamedVariable]:
    keys = dict.fromkeys(name.key for name in names_in(expression))
    return [scope.variables[key] for key in keys if key in scope.variables]


def derivation(scope: Scope, query: Query) -> list[Element]:
    """How P(A) splits over the causes of A, or how P(A | B) follows from P(B | A)."""
    (subject,), given = query.subjects, scope.given(query)
    text, event, read = expression_text(subject), scope.event(subject), _variables_in(scope, subject)
    if query.given is None or given is None:
        causes = dict.fromkeys(key for named in read for key in named.parents)
        cases = _cases([scope.variables[key] for key in causes] or read[:-1][:1])
        return (
            _total_probability(text, event, cases)
            if cases
            else [text_line("This follows from one distribution, in no steps.")]
        )
    evidence, prior = expression_text(query.given), probability(event)
    if not prior:
        return [text_line(f"P({text}) = 0, which no evidence can raise.")]
    cases = _cases(read) if isinstance(subject, Is | Word) else []
    opposite = subject.operand if isinstance(subject, Not) else Not(subject)
    cases = cases or [_Case(text, event), _Case(expression_text(opposite), ~event)]
    likelihood, total = probability(given, event), probability(given)
    figures = [f"({each})" if "/" in each else each for each in map(brief, (likelihood, prior, total))]
    return [
        *_total_probability(evidence, given, cases),
        text_line(("Bayes' rule", "bold")),
        text_line(
            f"P({evidence} | {text}) × P({text}) / P({evidence}) = ",
            "{} × {} / {}".format(*figures),
            indent=2,
        ),
    ]
