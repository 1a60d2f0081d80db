"""Queries and formulas over random variables, in the rule language's conditions and arithmetic."""

import re
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from typing import NamedTuple

from expertshell.errors import Source, Span, counted, did_you_mean, listing
from expertshell.files.documents import Item
from expertshell.files.numbers import parse_rational
from expertshell.syntax import lexer
from expertshell.syntax.functions import check_argument_count
from expertshell.syntax.parser import parse_expression
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import (
    Call,
    Comparison,
    Expression,
    Is,
    Junction,
    Not,
    Word,
    first_word,
    parts_of,
)
from expertshell.toolkits.probability.arithmetic import Value
from expertshell.toolkits.probability.files import is_numeric
from expertshell.toolkits.probability.queries import (
    deviation,
    distribution,
    expectation,
    probability,
    variance,
)
from expertshell.toolkits.probability.variables import (
    RandomVariable,
    ValueKind,
    apply,
    bernoulli,
    binomial,
    constant,
    geometric,
    integers,
    normal,
    uniform,
)
from expertshell.values.words import STRING, key_of

TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_STANDARD: dict[str, tuple[Callable[..., RandomVariable], tuple[str, ...]]] = {
    "bernoulli": (bernoulli, ("chance",)),
    "binomial": (binomial, ("trials", "chance")),
    "geometric": (geometric, ("chance",)),
    "integers": (integers, ("low", "high")),
    "uniform": (uniform, ("low", "high")),
    "normal": (normal, ("mean", "sd")),
}
_MEASURES: dict[str, Callable[[RandomVariable, RandomVariable | None], Fraction | float]] = {
    "p": probability,
    "e": expectation,
    "var": variance,
    "sd": deviation,
}
QUERIES = ("P", "E", "Var", "sd", "distribution", "independent")
_ARITHMETIC = ("abs", "sqrt", "log", "exp", "round", "min", "max")
_BRACKETS = re.compile(rf"({STRING})|(\[)|\]")


class NamedVariable(NamedTuple):
    name: str
    variable: RandomVariable
    values: Mapping[str, Value]  # by key, where a table lists them
    parents: tuple[str, ...]  # by key


class Query(NamedTuple):
    """`function(subjects | given)`. Several events, there or in P, are joined by `and`."""

    function: Word
    subjects: tuple[Expression, ...]
    given: Expression | None


def value_text(value: Value) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def parse(span: Span, vocabulary: Collection[str]) -> Expression:
    text = _BRACKETS.sub(lambda match: match[1] or ("(" if match[2] else ")"), span.text)
    tokens = []
    for token in lexer.words(text, 0, len(text)):
        if token.type == "_BAR":
            # To the grammar, the bar is one more argument.
            comma = token._replace(type="_COMMA")
            tokens += [comma, token._replace(type="NAME"), comma]
        elif token.type == "NAME" and token.key not in vocabulary and not _is_value(tokens):
            # In a rule `X-1` is a name. Here it is one only if the model has it.
            for part in re.finditer("[-–]|[^-–]+", token.text):
                tokens += lexer.words(text, token.start + part.start(), token.start + part.end())
        else:
            tokens.append(token)
    if not tokens:
        raise Item(span, "").fault("an expression is missing here")
    shift = span.start
    return parse_expression([t._replace(start=t.start + shift, end=t.end + shift) for t in tokens], span)


def _is_value(before: list[Word]) -> bool:
    kinds = [token.type for token in before[-2:]]
    return kinds[-1:] == ["_IS"] or kinds == ["_IS", "NOT"]


def names_in(expression: Expression) -> list[Word]:
    if isinstance(expression, Word | Is):
        return [first_word(expression)]
    return [name for part in parts_of(expression) for name in names_in(part)]


def _is_bar(expression: Expression) -> bool:
    return isinstance(expression, Word) and expression[:2] == ("NAME", "|")


def _joined(events: tuple[Expression, ...]) -> Expression:
    return Junction("and", events) if events[1:] else events[0]


class Scope:
    """Turns expressions into random variables over a model's names. Faults point into `source`."""

    def __init__(self, variables: Mapping[str, NamedVariable], source: Source) -> None:
        self.variables, self.source = variables, source

    def place(self, expression: Expression) -> Item:
        word = expression.function if isinstance(expression, Call) else first_word(expression)
        return Item(Span(self.source, word.start, word.end), "")

    def query(self, expression: Expression) -> Query | None:
        if not isinstance(expression, Call) or expression.function.key not in map(key_of, QUERIES):
            return None
        function, arguments = expression
        bars = [place for place, each in enumerate(arguments) if _is_bar(each)]
        if len(bars) > 1:
            raise self.place(arguments[bars[1]]).fault("a query has one `|`", "join conditions with `and`")
        bar = bars[0] if bars else len(arguments)
        subjects, given = arguments[:bar], arguments[bar + 1 :]
        subjects = (_joined(subjects),) if function.key == "p" else subjects
        wanted = 2 if function.key == "independent" else 1
        if len(subjects) != wanted:
            message = f"`{function.text}` takes {counted(wanted, 'argument')}, not {len(subjects)}"
            raise self.place(expression).fault(message, "a number here has a decimal point: `2.5`")
        return Query(function, subjects, _joined(given) if given else None)

    def given(self, query: Query) -> RandomVariable | None:
        return None if query.given is None else self.event(query.given)

    def event(self, expression: Expression) -> RandomVariable:
        if (variable := self.variable(expression)).kind is not ValueKind.TRUTH:
            text = expression_text(expression)[:60]
            example = "is …" if variable.kind is ValueKind.WORD else "> 0"
            raise self.place(expression).fault(
                f"`{text}` is a {variable.kind}, not a condition",
                f"test it, as in `{text} {example}`; `distribution({text})` lists its values",
            )
        return variable

    def number(self, expression: Expression) -> Fraction | float:
        """The value of what does not depend on chance, such as `1/3` or `1 - P(rain)`."""
        variable = self.variable(expression)
        if not self._is_fixed(expression):
            text = expression_text(expression)[:60]
            asked = "P" if variable.kind is ValueKind.TRUTH else "distribution" if variable.is_finite else "E"
            raise self.place(expression).fault(
                f"`{text}` depends on chance, and a plain number is needed here",
                f"ask about it, as in `{asked}({text})`",
            )
        with self.place(expression).blamed():
            (value,) = distribution(variable)
        return value if isinstance(value, float) else Fraction(value)

    def _is_fixed(self, expression: Expression) -> bool:
        if isinstance(expression, Call):
            if expression.function.key in _STANDARD:
                return False
            return expression.function.key in _MEASURES or all(map(self._is_fixed, expression.arguments))
        return isinstance(expression, Word) and expression.type == "NUMBER"

    def variable(self, expression: Expression) -> RandomVariable:
        match expression:
            case Word("NUMBER", text):
                with self.place(expression).blamed():
                    return constant(parse_rational(text))
            case Word():
                return self.named(expression).variable
            case Is(name, value):
                return self._is(name, value)
            case Not(operand):
                return ~self.event(operand)
            case Junction("unless", (first, *others)):
                return apply("and", self.event(first), *(~self.event(other) for other in others))
            case Junction(operator, operands):
                return apply(operator, *map(self.event, operands))
            case Comparison(sign, Word() as name, Word() as value) if (
                sign.key in ("=", "!=")
                and "NUMBER" not in (name.type, value.type)
                and value.key not in self.variables
            ):
                return self._is(name, value) if sign.key == "=" else ~self._is(name, value)
            case Comparison(sign, left, right):
                with self.place(sign).blamed():
                    return apply(sign.key, self.variable(left), self.variable(right))
            case Call():
                return self._call(expression)
        raise self.place(expression).fault("`known` and `unknown` have no meaning in a probability model")

    def named(self, name: Word) -> NamedVariable:
        if _is_bar(name):
            raise self.place(name).fault("`|` means “given”, and stands only in a query", "or write `or`")
        if name.key not in self.variables:
            names = [each.name for each in self.variables.values()]
            owners = [each.name for each in self.variables.values() if name.key in each.values]
            hint = (
                f"it is a value: write `{owners[0]} is {name.text}`"
                if owners
                else did_you_mean(name.text, names)
            )
            known = (
                f"there are {listing(names)}" if names else "name a model first, or define it with `prob let`"
            )
            raise self.place(name).fault(f"there is no variable `{name.text[:60]}`", hint or known)
        return self.variables[name.key]

    def value(self, named: NamedVariable, item: Item) -> Value:
        """A value of a variable, however it is spelt."""
        key, kind = key_of(item.text), named.variable.kind
        if kind is ValueKind.NUMBER and is_numeric(key):
            with item.blamed():
                return parse_rational(key)
        values = {**TRUTHS, "1": True, "0": False} if kind is ValueKind.TRUTH else named.values
        if key in values:
            return values[key]
        choices = (
            ["yes", "no"]
            if kind is ValueKind.TRUTH
            else list(map(value_text, values.values())) or ["a number"]
        )
        hint = did_you_mean(key, choices) or f"it is {listing(choices, 'or')}"
        raise item.fault(f"`{item.text[:60]}` is no value of `{named.name}`", hint)

    def _is(self, name: Word, value: Word) -> RandomVariable:
        named = self.named(name)
        return named.variable.equals(self.value(named, self.place(value)._replace(value=value.text)))

    def _call(self, call: Call) -> RandomVariable:
        name, arguments, place = call.function.key, call.arguments, self.place(call)
        if query := self.query(call):
            if name not in _MEASURES:
                raise place.fault(f"`{name}` gives no number, so it stands alone")
            subject = (self.event if name == "p" else self.variable)(query.subjects[0])
            return constant(_MEASURES[name](subject, self.given(query)))
        if name in _STANDARD:
            build, parameters = _STANDARD[name]
            if len(arguments) != len(parameters):
                raise place.fault(
                    f"write `{name}({', '.join(parameters)})`", "a number here has a decimal point"
                )
            with place.blamed():
                numbers = list(map(self.number, arguments))
                variable = build(*numbers)
            variable.is_rounded = any(isinstance(number, float) for number in numbers)
            return variable
        if call.function.type == "NAME":
            functions = [*QUERIES, *_STANDARD, *_ARITHMETIC]
            if name not in functions:
                hint = did_you_mean(name, functions) or f"there are {listing(functions, most=30)}"
                raise place.fault(f"there is no function `{call.function.text[:60]}`", hint)
            with place.blamed():
                check_argument_count(name, len(arguments))
        operands = list(map(self.variable, arguments))
        with place.blamed():
            if name == "-" and len(operands) == 1:
                return -operands[0]
            return apply(name, *operands)
