"""The type of each formula: a number, money, a date or a text. Refuses formulas that mix them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

from expertshell.errors import Span
from expertshell.rulebase.base import Variable
from expertshell.rulebase.reads import reads_of
from expertshell.syntax.faults import Faults
from expertshell.syntax.functions import CONDITION, DATE, FUNCTIONS, NUMBER, ORDERED, PERIOD, TEXT
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Call, Comparison, Expression, Lookup, Word, first_word, is_literal
from expertshell.values.base import ValueType
from expertshell.values.dates import Date
from expertshell.values.money import Money
from expertshell.values.numbers import Number

# By name, each formula that `let` or a rule assigns to it.
Formulas: TypeAlias = dict[str, list[tuple[Span, Expression]]]

_NUMBER, _DATE = Number(), Date()
_TEST_OF_TEXT = 'test a text with `is`, `contains(…, "…")`, `starts with(…, "…")` or `matches(…, …)`'
_USE_OF_PERIOD = "add it to a date, as in `start + days(30)`; for a length of time, write a plain number"


def is_period(expression: Expression) -> bool:
    if not isinstance(expression, Call) or expression.function.key not in FUNCTIONS:
        return False
    return FUNCTIONS[expression.function.key].result == PERIOD


class FormulaTypes:
    """Gives each computed name in `variables` its type. None is the type of what is already at fault."""

    def __init__(self, variables: dict[str, Variable], faults: Faults) -> None:
        self.variables, self.faults = variables, faults
        self._untyped: set[str] = set()

    def give_types(self, formulas: Formulas) -> None:
        self._untyped = {key for key in formulas if not self.variables[key].question}
        for key in _in_dependency_order(formulas):
            variable = self.variables[key]
            found = [(span, formula, self.type_of(formula, span)) for span, formula in formulas[key]]
            known = [own for _, _, own in found if own]
            if key in self._untyped and known:
                self._untyped.remove(key)
                variable = replace(variable, type=_most_specific(known).computed(variable.name))
                self.variables[key] = variable
            for span, formula, own in found:
                if own and own.dimension != variable.type.dimension:
                    hint = f"`{variable.name}` is a {variable.type.dimension}"
                    self._fault(span, formula, f"is a {own.dimension}", hint)

    def check_comparison(self, comparison: Comparison, span: Span) -> None:
        left, right = self.type_of(comparison.left, span), self.type_of(comparison.right, span)
        if left is None or right is None:
            return
        if TEXT in (left.dimension, right.dimension):
            text = comparison.left if left.dimension == TEXT else comparison.right
            self._fault(span, text, "is a text, not a number", _TEST_OF_TEXT)
        elif left.dimension != right.dimension:
            hint = "write a date as 2025-03-31; `year(…)` and `years between(…, …)` give numbers"
            self._fault(span, comparison, f"compares a {left.dimension} with a {right.dimension}", hint)

    def type_of(self, formula: Expression, span: Span) -> ValueType | None:
        if isinstance(formula, Word):
            if is_literal(formula):
                return _DATE if formula.type == "DATE" else _NUMBER
            variable = self.variables.get(formula.key)
            is_typed = variable and variable.type.is_scalar and formula.key not in self._untyped
            return variable.type if variable and is_typed else None
        if isinstance(formula, Lookup):
            known = [own for cell in formula.reads if (own := self.type_of(cell, span))]
            for cell in formula.reads if known else ():
                self.expect(cell, known[0].dimension, span)
            return _most_specific(known) if known else None
        if not isinstance(formula, Call):
            return None
        if formula.function.type == "NAME":
            return self._of_function(formula, span)
        return self._of_operator(formula, span)

    def _of_function(self, call: Call, span: Span) -> ValueType | None:
        function = FUNCTIONS.get(call.function.key)
        if function is None or len(call.arguments) not in function.counts or function.result == CONDITION:
            return None
        if function.result == PERIOD:
            return self._fault(span, call, "is a period, which has no value of its own", _USE_OF_PERIOD)
        if function.result == ORDERED:
            return self._of_alike(call, span)
        found = [
            self.expect(argument, wanted, span)
            for place, argument in enumerate(call.arguments)
            if (wanted := function.parameter(place)) in (NUMBER, DATE)
        ]
        if function.keeps_type:
            return found[0]
        return _DATE if function.result == DATE else _NUMBER

    def _of_alike(self, call: Call, span: Span) -> ValueType | None:
        known = [own for argument in call.arguments if (own := self.type_of(argument, span))]
        dimensions = {own.dimension for own in known}
        if len(dimensions) > 1 or TEXT in dimensions:
            return self._fault(span, call, "needs all numbers or all dates", "")
        return _most_specific(known) if known else None

    def _of_operator(self, call: Call, span: Span) -> ValueType | None:
        sign, operands = call.function.key, call.arguments
        if moved := moved_date(call):
            date, period = moved
            for argument in period.arguments:
                self.expect(argument, NUMBER, span)
            self.expect(date, DATE, span)
            return _DATE
        if any(
            isinstance(each, Word) and not is_literal(each) and each.key not in self.variables
            for each in operands
        ):
            return None  # it may be meant as a period, as in `d + 30 days`
        types = [self.expect(operand, NUMBER, span) for operand in operands]
        money = [own for own in types if isinstance(own, Money)]
        if sign in ("+", "-"):
            return money[0] if money else _NUMBER
        is_scaled = len(money) == 1 and (sign == "*" or (sign == "/" and types[0] is money[0]))
        return money[0] if is_scaled else _NUMBER

    def expect(self, formula: Expression, dimension: str, span: Span) -> ValueType | None:
        own = self.type_of(formula, span)
        if own is None or own.dimension == dimension:
            return own
        hints = {
            NUMBER: "write a date as 2025-03-31",
            DATE: "write `days between(a, b)` for a difference, and `d + days(30)` for a later date",
            TEXT: _TEST_OF_TEXT,
        }
        return self._fault(span, formula, f"is a {own.dimension}, not a {dimension}", hints[own.dimension])

    def _fault(self, span: Span, expression: Expression, message: str, help: str) -> ValueType | None:
        text = expression_text(expression)[:60]
        self.faults.add("type", span, first_word(expression), f"`{text}` {message}", help)
        return None


def moved_date(call: Call) -> tuple[Expression, Call] | None:
    """The date and the period of `d + days(30)`, `days(30) + d` or `d - years(18)`."""
    if call.function.key not in ("+", "-") or len(call.arguments) != 2:
        return None
    date, period = call.arguments
    if call.function.key == "+" and is_period(date):
        date, period = period, date
    return (date, period) if isinstance(period, Call) and is_period(period) else None


def _most_specific(types: list[ValueType]) -> ValueType:
    """The greater of 0 and an amount is an amount."""
    return next((each for each in types if isinstance(each, Money)), types[0])


def _in_dependency_order(formulas: Formulas) -> Iterator[str]:
    """Each name after those that its formulas read, as far as loops allow."""
    seen = set()
    work = [(key, False) for key in reversed(list(formulas))]
    while work:
        key, is_ready = work.pop()
        if is_ready:
            yield key
        elif key not in seen and key in formulas:
            seen.add(key)
            work.append((key, True))
            for _, formula in formulas[key]:
                work += [(read.name.key, False) for read in reads_of(formula, numeric=True)]


def undeclared_dates(
    comparisons: Sequence[Comparison], calls: Sequence[Call], formulas: Formulas
) -> set[str]:
    """The names that are used as dates, for a file that declares no questions."""
    dates: set[str] = set()
    alike: dict[str, set[str]] = defaultdict(set)

    def names_in(formula: Expression) -> list[str]:
        """The names that have this formula's type; and "" if it is a date for certain."""
        if isinstance(formula, Word):
            return [""] if formula.type == "DATE" else [] if is_literal(formula) else [formula.key]
        if isinstance(formula, Lookup):
            return [name for cell in formula.reads for name in names_in(cell)]
        if not isinstance(formula, Call):
            return []
        function = FUNCTIONS.get(formula.function.key)
        if function and function.result == ORDERED:
            return [name for argument in formula.arguments for name in names_in(argument)]
        return [""] if moved_date(formula) or (function and function.result == DATE) else []

    groups = [names_in(each.left) + names_in(each.right) for each in comparisons]
    groups += [[key, *names_in(formula)] for key, own in formulas.items() for _, formula in own]
    for call in calls:
        if moved := moved_date(call):
            groups.append(["", *names_in(moved[0])])
        elif call.function.key in FUNCTIONS and DATE in FUNCTIONS[call.function.key].parameters:
            groups.append(["", *(name for argument in call.arguments for name in names_in(argument))])
    for group in groups:
        for one, other in pairwise(group):
            alike[one].add(other)
            alike[other].add(one)
    work = [""]
    while work:
        if (key := work.pop()) not in dates:
            dates.add(key)
            work += alike[key]
    return dates
