"""Translates the tests in a table's input cell: into a cell of ours if that can say them, or a condition."""

from expertshell.rulebase.dmn.expressions import INTERVALS, Scope, interval_signs
from expertshell.rulebase.dmn.feel import Node, name_in, unwrapped
from expertshell.rulebase.dmn.terms import TRUE, Term, Type, any_of, compared, negated

_CONDITIONS = ("comparison", "both", "either", "between", "membership")


def _without_not(tests: list[Node]) -> tuple[list[Node], bool]:
    """The tests inside a `not(…)` that fills the cell, and whether there is one."""
    if len(tests) == 1 and tests[0].data == "call" and tests[0].children[0] == "not":
        return tests[0].children[1:], True
    return tests, False


def _reads(test: Node, names: tuple[str, ...]) -> bool:
    return any(name_in(node.children[0]) in names for node in test.find_data("name"))


def as_condition(scope: Scope, subject: Term | None, tests: list[Node], aliases: tuple[str, ...]) -> Term:
    """The condition that a value passes a cell's tests, in which `aliases` such as `?` stand for it."""
    tests, is_negated = _without_not(tests)
    if subject:
        scope = scope.with_names(dict.fromkeys(aliases, subject))
    conditions = []
    for test in tests:
        is_condition = subject and subject.type is not Type.BOOLEAN and unwrapped(test).data in _CONDITIONS
        if (
            subject is None
            or is_condition
            or (_reads(test, aliases) and test.data not in ("bound", *INTERVALS))
        ):
            conditions.append(scope.condition(test))
        else:
            conditions.append(scope.passes(subject, test))
    return negated(any_of(conditions)) if is_negated else any_of(conditions)


def as_cell(scope: Scope, subject: Term, tests: list[Node], aliases: tuple[str, ...]) -> str | None:
    """A cell that makes the same tests, if there is one. `not("a", "b")` gives `not a, b`."""
    tests, is_negated = _without_not(tests)
    if not tests or any(_reads(test, aliases) for test in tests):
        return None
    if len(tests) == 1 and tests[0].data in ("items", "group"):
        tests = tests[0].children[0].children
    if len(tests) == 1 and tests[0].data == "name" and tests[0].children[0] == "null":
        if subject.name is None:
            return None
        return "known" if is_negated else "unknown"
    pieces = []
    for test in tests:
        piece = _test(scope, subject, unwrapped(test))
        if piece is None:
            return None
        pieces.append(piece)
    if subject.type is Type.BOOLEAN:
        if len(pieces) > 1:
            return None
        return "yes" if (pieces[0] == "yes") != is_negated else "no"
    return f"not {', '.join(pieces)}" if is_negated else ", ".join(pieces)


def _test(scope: Scope, subject: Term, test: Node) -> str | None:
    parts = test.children
    if test.data in ("group", "items", *_CONDITIONS) or any(test.find_data("conditional")):
        return None
    if test.data in INTERVALS:
        after, before = interval_signs(test)
        low, high = scope.limit(parts[0], after, subject.type), scope.limit(parts[1], before, subject.type)
        scope.passes(subject, test)  # checks the types
        if low.constant is None or high.constant is None:
            return None
        if (after, before) == (">=", "<="):
            return f"{low.text} to {high.text}"
        return f"{'[' if after == '>=' else '('}{low.text}..{high.text}{']' if before == '<=' else ')'}"
    sign, operand = (str(parts[0]), parts[1]) if test.data == "bound" else ("=", test)
    value = scope.limit(operand, sign, subject.type)
    if value.type in (Type.NULL, Type.LIST):
        return None
    compared(subject, sign, value)  # checks the types
    if subject.type in (Type.NUMBER, Type.DATE):
        if sign == "=":
            return value.constant
        # In a cell, commas and quotes belong to lists of values.
        return None if "," in value.text or '"' in value.text else f"{sign} {value.text}"
    if sign != "=" or value.constant is None:
        return None
    if subject.type is Type.BOOLEAN:
        return "yes" if value == TRUE else "no"
    return subject.name.value(value.constant) if subject.name else None
