"""FEEL's operators, built-in functions and dates, as far as rules have them."""

import re
from collections.abc import Callable
from datetime import date

from expertshell.errors import ExpertShellError
from expertshell.rulebase.dmn.feel import Node, name_in, no_counterpart, string_in, unwrapped
from expertshell.rulebase.dmn.terms import NULL, Binding, Term, Type, condition, expect
from expertshell.syntax.functions import FUNCTIONS

# FEEL's name for a function, and ours. Both take the same arguments.
_SAME = {
    **{name: name for name in ("abs", "sqrt", "log", "exp", "floor", "ceiling", "min", "max", "today")},
    **{name: name for name in ("days between", "years between")},
    "decimal": "round even",
    "round half up": "round",
    "modulo": "mod",
}
_DAY = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:T00:00(?::00(?:\.0+)?)?)?")
_END_OF_DAY = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})T23:59:59(?:\.9+)?")
_PERIOD = re.compile(r"(-?)P(?:(?:([0-9]{1,6})Y)?(?:([0-9]{1,6})M)?|([0-9]{1,6})D)")


def temporal(text: str) -> Term:
    """A date or a duration, from its ISO text."""
    if period := _PERIOD.fullmatch(text):
        sign, years, months, days = period.groups()
        if days:
            return Term(f"days({sign}{int(days)})", Type.PERIOD)
        if years and not months:
            return Term(f"years({sign}{int(years)})", Type.PERIOD)
        return Term(f"months({sign}{12 * int(years or 0) + int(months or 0)})", Type.PERIOD)
    day = _DAY.fullmatch(text)
    if day is None:
        raise no_counterpart(f"the time `{text}`", "rules have whole days, without a time of day or a zone")
    try:
        date.fromisoformat(day[1])
    except ValueError:
        raise ExpertShellError(f"there is no date `{day[1]}`") from None
    return Term(day[1], Type.DATE, constant=day[1])


def day_that_ends(node: Node) -> Term | None:
    """The day of `date and time("2025-12-31T23:59:59")`."""
    parts = node.children
    if node.data != "call" or name_in(parts[0]) != "date and time" or len(parts) != 2:
        return None
    end = _END_OF_DAY.fullmatch(string_in(parts[1].children[0])) if parts[1].data == "string" else None
    return temporal(end[1]) if end else None


def negative(term: Term) -> Term:
    if term.type is Type.NULL:
        return NULL
    text = f"-{expect(term, Type.NUMBER).within(Binding.ATOM)}"
    is_constant = term.constant is not None and term.binding is Binding.ATOM
    return Term(text, Type.NUMBER, Binding.NEGATIVE, text if is_constant else None)


def arithmetic(left: Term, sign: str, right: Term) -> Term:
    if Type.NULL in (left.type, right.type):
        return NULL
    if sign == "+" and left.type is Type.PERIOD:
        left, right = right, left
    if left.type is Type.DATE and sign in ("+", "-"):
        if right.type is Type.DATE:
            raise no_counterpart("the duration between two dates", "write `(a - b).days`")
        return Term(f"{left.text} {sign} {expect(right, Type.PERIOD).text}", Type.DATE, Binding.SUM)
    expect(left, Type.NUMBER)
    expect(right, Type.NUMBER)
    if sign == "/" and right.constant and float(right.constant) == 0:
        return NULL
    if sign == "**":
        return Term(f"{left.within(Binding.ATOM)} ^ {right.within(Binding.ATOM)}", Type.NUMBER, Binding.POWER)
    binding = Binding.SUM if sign in ("+", "-") else Binding.PRODUCT
    return Term(f"{left.within(binding)} {sign} {right.within(binding + 1)}", Type.NUMBER, binding)


def list_contains(items: Term, item: Term) -> Term:
    """Whether a table with a list policy gave this value."""
    if expect(items, Type.LIST).name is None or item.constant is None:
        raise no_counterpart("searching a list for anything but a constant")
    assert items.name
    return condition(f"{items.text} is {items.name.value(list_item(item))}")


def list_item(term: Term) -> str:
    """A constant as a value of a list, in which 2.50 and 2.5 are the same."""
    text = term.constant or ""
    return text.rstrip("0").rstrip(".") if term.type is Type.NUMBER and "." in text else text


def call(name: str, nodes: list[Node], translate: Callable[[Node, Type | None], Term]) -> Term:
    """A call of a built-in function."""
    if any(node.data == "named" for node in nodes):
        raise no_counterpart(f"naming the arguments of `{name}`", "give them in order")
    if name in ("min", "max", "sum", "mean") and len(nodes) == 1 and unwrapped(nodes[0]).data == "items":
        nodes = unwrapped(nodes[0]).children[0].children

    def arguments(wanted: Type) -> list[Term]:
        return [expect(translate(node, wanted), wanted) for node in nodes]

    match name, len(nodes):
        case "date" | "date and time" | "duration", 1:
            given = translate(nodes[0], Type.DATE)
            if given.type is Type.STRING and given.constant is None:
                raise no_counterpart(
                    f"`{name}` of a string that is no constant", "declare the input as a date"
                )
            return temporal(given.constant or "") if given.type is Type.STRING else expect(given, Type.DATE)
        case "date", 3 if all((part.constant or "").isdigit() for part in arguments(Type.NUMBER)):
            year, month, day = (part.text for part in arguments(Type.NUMBER))
            return temporal(f"{year:0>4}-{month:0>2}-{day:0>2}")
        case "contains" | "starts with", 2:
            text, piece = arguments(Type.STRING)
            if text.name is None or text.name.has_choices or piece.constant is None:
                raise no_counterpart(f"`{name}` with anything but a free text and a constant")
            return Term(f"{name}({text.text}, {piece.text})", Type.BOOLEAN)
        case "list contains", 2:
            return list_contains(translate(nodes[0], None), translate(nodes[1], None))
        case "even" | "odd", 1:
            return condition(f"mod({arguments(Type.NUMBER)[0].text}, 2) = {int(name == 'odd')}")
        case "sum" | "mean", count if count:
            terms = arguments(Type.NUMBER)
            total = Term(" + ".join(term.within(Binding.SUM) for term in terms), Type.NUMBER, Binding.SUM)
            return total if name == "sum" else arithmetic(total, "/", Term(str(count), Type.NUMBER))
        case "min" | "max", count if count:
            first = expect(translate(nodes[0], Type.NUMBER), Type.NUMBER, Type.DATE)
            others = [expect(translate(node, first.type), first.type).text for node in nodes[1:]]
            return Term(f"{name}({', '.join([first.text, *others])})", first.type) if others else first
    if name not in _SAME:
        raise no_counterpart(f"the function `{name}`")
    function = FUNCTIONS[_SAME[name]]
    if len(nodes) not in function.counts:
        raise no_counterpart(f"`{name}` with {len(nodes)} arguments")
    texts = [term.text for term in arguments(Type(function.parameter(0)))] if nodes else []
    return Term(f"{_SAME[name]}({', '.join(texts)})", Type(function.result))
