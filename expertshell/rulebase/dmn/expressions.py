"""Translates FEEL expressions into formulas and conditions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TypeAlias

from expertshell.errors import ExpertShellError, Span, did_you_mean
from expertshell.rulebase.dmn import functions
from expertshell.rulebase.dmn.draft import Case, Draft
from expertshell.rulebase.dmn.feel import Node, name_in, no_counterpart, string_in, unwrapped
from expertshell.rulebase.dmn.inputs import Input
from expertshell.rulebase.dmn.terms import (
    FALSE,
    NULL,
    TRUE,
    Binding,
    Term,
    Type,
    all_of,
    any_of,
    compared,
    expect,
    negated,
    string,
)

MAX_JOINED_STRINGS = 1000
INTERVALS = ("closed_interval", "open_interval")

_CONSTANTS = {"true": TRUE, "false": FALSE, "null": NULL}


@dataclass
class Function:
    """A business knowledge model. `apply` writes it out for these arguments, under one of these names."""

    parameters: list[str]
    apply: Callable[[dict[str, "Value"], list[str]], "Value"]


# What a FEEL name can stand for. A dict is a structure, such as a decision with several outputs.
Value: TypeAlias = Term | Input | Function | dict[str, "Value"]


@dataclass(frozen=True)
class Scope:
    """The place where an expression stands: the names that it can read, and what it is a part of."""

    draft: Draft
    names: Mapping[str, Value]
    undeclared: Callable[[str, Span], Input]
    owner: str  # a part that needs a name of its own is named after this
    span: Span

    def with_names(self, names: Mapping[str, Value]) -> "Scope":
        return replace(self, names={**self.names, **names})

    def named(self, cases: list[Case], role: str = "part") -> Term:
        """A name for what rules cannot write in place, such as an `if` within a sum."""
        return self.draft.define([f"{self.owner} {role}"], cases, self.span).term

    def term(self, node: Node, wanted: Type | None = None) -> Term:
        """An expression as one formula or condition. An input of no declared type gets the `wanted` one."""
        return as_term(self.value(node, wanted), wanted)

    def condition(self, node: Node) -> Term:
        return expect(self.term(node, Type.BOOLEAN), Type.BOOLEAN)

    def cases(self, node: Node, wanted: Type | None = None) -> list[Case]:
        """An expression as branches, of which the first that holds gives its value."""
        node = unwrapped(node)
        if node.data == "conditional":
            test, then, otherwise = node.children
            holds = self.condition(test)
            first = [Case(all_of([holds, inner]), value) for inner, value in self.cases(then, wanted)]
            return first + self.cases(otherwise, wanted or first[0].value.type)
        return cases_of(self.term(node, wanted))

    def value(self, node: Node, wanted: Type | None = None) -> Value:
        node = unwrapped(node)
        parts = node.children
        match node.data:
            case "number":
                digits = f"{Decimal(str(parts[0])):f}"
                return Term(digits, Type.NUMBER, constant=digits)
            case "string":
                return string(string_in(parts[0]))
            case "temporal":
                return functions.temporal(string_in(parts[0]))
            case "name":
                name = name_in(parts[0])
                if name == "?" and name not in self.names:
                    raise ExpertShellError("`?` stands only in a cell under an input expression")
                if name in _CONSTANTS:
                    return _CONSTANTS[name]
                return self.names[name] if name in self.names else self.undeclared(name, self.span)
            case "path":
                return self._path(unwrapped(parts[0]), name_in(parts[1]))
            case "call":
                return self._call(name_in(parts[0]), parts[1:])
            case "conditional":
                return self.named(self.cases(node, wanted))
            case "negative":
                return functions.negative(self.term(parts[1], Type.NUMBER))
            case "arithmetic":
                return self._arithmetic(parts[0], str(parts[1]), parts[2], wanted)
            case "both":
                return all_of([self.condition(part) for part in parts])
            case "either":
                return any_of([self.condition(part) for part in parts])
            case "comparison":
                sign = str(parts[1])
                left, right = self._pair(parts[0], parts[2], None if sign in ("=", "!=") else Type.NUMBER)
                return compared(left, sign, right)
            case "between":
                subject, low = self._pair(parts[0], parts[1], Type.NUMBER)
                high = self.term(parts[2], subject.type)
                return all_of([compared(subject, ">=", low), compared(subject, "<=", high)])
            case "membership":
                return self.passes(self.term(parts[0], self.type_tested_by(parts[1])), parts[1])
        raise no_counterpart("a list or a range as a value")

    def passes(self, subject: Term, test: Node) -> Term:
        """The condition that a value passes a test, as in a cell or after `in`."""
        test = unwrapped(test)
        parts = test.children
        if test.data in ("group", "items"):
            return any_of([self.passes(subject, each) for each in parts[0].children])
        if test.data == "bound":
            return compared(subject, str(parts[0]), self.limit(parts[1], str(parts[0]), subject.type))
        if test.data in INTERVALS:
            ends = zip(interval_signs(test), parts[:2], strict=True)
            return all_of(
                [compared(subject, sign, self.limit(end, sign, subject.type)) for sign, end in ends]
            )
        other = self.term(test, subject.type)
        if other.type is Type.LIST:
            return functions.list_contains(other, subject)
        return compared(subject, "=", other)

    def limit(self, node: Node, sign: str, wanted: Type) -> Term:
        """What a test compares with. Up to the last second of a day is the same as up to that day."""
        if sign in ("<=", ">") and (day := functions.day_that_ends(node)):
            return day
        return self.term(node, wanted)

    def type_tested_by(self, test: Node) -> Type | None:
        """The type that a test's outermost constant has, if it has one."""
        for node in reversed(list(test.iter_subtrees())):
            word = name_in(node.children[0]) if node.data in ("name", "call") else ""
            if node.data == "temporal" or (
                node.data == "call" and word in ("date", "date and time", "today")
            ):
                return Type.DATE
            if node.data in ("number", "string"):
                return Type(str(node.data))
            if word in ("true", "false"):
                return Type.BOOLEAN
        return Type.NUMBER if test.data in ("bound", *INTERVALS) else None

    def _pair(self, left: Node, right: Node, usual: Type | None) -> tuple[Term, Term]:
        """Two operands. An input of no declared type gets the type of the other one."""
        first, second = self.value(left, usual), self.value(right, usual)
        for each in (first, second):
            known = each.declared.type if isinstance(each, Input) else as_term(each, usual).type
            if known and known is not Type.NULL:
                usual = Type.DATE if known is Type.PERIOD else known
        return as_term(first, usual), as_term(second, usual)

    def _arithmetic(self, left: Node, sign: str, right: Node, wanted: Type | None) -> Term:
        first, second = self._pair(left, right, Type.STRING if wanted is Type.STRING else Type.NUMBER)
        if sign != "+" or Type.STRING not in (first.type, second.type):
            return functions.arithmetic(first, sign, second)
        # Rules cannot join strings, but they can list every outcome.
        starts, ends = cases_of(expect(first, Type.STRING)), cases_of(expect(second, Type.STRING))
        is_free = any(case.value.constant is None for case in starts + ends)
        if is_free or len(starts) * len(ends) > MAX_JOINED_STRINGS:
            hint = "only constants and inputs with a few allowed values can be joined"
            raise no_counterpart("joining strings with `+`", hint)
        joined = [
            Case(
                all_of([start.condition, end.condition]),
                string(f"{start.value.constant}{end.value.constant}"),
            )
            for start in starts
            for end in ends
        ]
        return joined[0].value if joined[0].condition == TRUE else self.named(joined)

    def _path(self, owner: Node, field: str) -> Value:
        parts = owner.children
        if owner.data == "arithmetic" and parts[1] == "-" and field == "days":
            return functions.call("days between", [parts[2], parts[0]], self.term)
        if owner.data == "call" and name_in(parts[0]) == "years and months duration" and field == "years":
            return functions.call("years between", parts[1:], self.term)
        value = self.value(owner)
        if isinstance(value, Input) and value.declared.type is None:
            return value.field(field)
        if isinstance(value, dict):
            if field not in value:
                raise ExpertShellError(f"there is no field `{field}`", did_you_mean(field, value))
            return value[field]
        term = as_term(value, None)
        if term.type is Type.DATE and field in ("year", "month", "day", "weekday"):
            return Term(f"{field}({term.text})", Type.NUMBER, Binding.ATOM)
        raise no_counterpart(f"`.{field}` of a {term.type}")

    def _call(self, name: str, arguments: list[Node]) -> Value:
        function = self.names.get(name)
        if name == "not" and len(arguments) == 1:
            return negated(self.condition(arguments[0]))
        if not isinstance(function, Function):
            return functions.call(name, arguments, self.term)
        if len(arguments) != len(function.parameters):
            raise ExpertShellError(f"`{name}` takes {len(function.parameters)} arguments")
        given = {}
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            if argument.data == "named":
                parameter, argument = name_in(argument.children[0]), argument.children[1]
            given[parameter] = self.value(argument)
        return function.apply(given, [f"{self.owner} {name}"])


def as_term(value: Value, wanted: Type | None) -> Term:
    if isinstance(value, Input):
        return value.term(wanted)
    if isinstance(value, dict):
        raise no_counterpart("a whole structure as a value", "read its fields one by one")
    if isinstance(value, Function):
        raise no_counterpart("a function as a value")
    return value


def cases_of(term: Term) -> list[Case]:
    """A term as branches. No formula copies a name with choices, so that has a branch for each choice."""
    if term.type is Type.STRING and term.name and term.name.has_choices:
        choices = [string(value) for value in term.name.values.values()]
        return [Case(compared(term, "=", choice), choice) for choice in choices]
    return [Case(TRUE, term)]


def interval_signs(interval: Node) -> tuple[str, str]:
    """How a value within an interval compares with its two ends."""
    ends_closed = interval.children[2].children[0] == "]"
    return ">=" if interval.data == "closed_interval" else ">", "<=" if ends_closed else "<"
