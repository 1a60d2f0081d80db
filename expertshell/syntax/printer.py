"""Rule objects back to text that parses to the same thing."""

import re

from expertshell.files.numbers import exact
from expertshell.syntax.lexer import LABEL, NAME
from expertshell.syntax.tree import (
    Call,
    Comparison,
    Conclusion,
    Expression,
    Is,
    Junction,
    Known,
    Lookup,
    Not,
    Rule,
    Weights,
    Word,
)
from expertshell.values.words import quoted

_BINDING = {"unless": 0, "or": 1, "and": 2, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
_NOT, _TEST, _NEGATIVE, _ATOM = 3, 4, 7, 9


def label_text(label: str) -> str:
    return label if re.fullmatch(LABEL, label) and label == label.strip() else quoted(label)


def _word(word: Word) -> str:
    return word.text if word.type != "STRING" or re.fullmatch(NAME, word.text) else quoted(word.text)


def expression_text(expression: Expression, binding: int = 0) -> str:
    text, own = _text(expression)
    return f"({text})" if own < binding else text


def _text(expression: Expression) -> tuple[str, int]:
    match expression:
        case Lookup(word):
            return word.text, _ATOM
        case Is(name, value):
            return f"{_word(name)} is {_word(value)}", _TEST
        case Not(Is(name, value)):
            return f"{_word(name)} is not {_word(value)}", _TEST
        case Known(name):
            return f"{_word(name)} is known", _TEST
        case Not(Known(name)):
            return f"{_word(name)} is unknown", _TEST
        case Junction("or", tests, True):
            return _list_text(tests, "is"), _TEST
        case Not(Junction("or", tests, True)):
            return _list_text(tests, "is not"), _TEST
        case Junction("and", (first, *others), True):
            links = [each for each in others if isinstance(each, Comparison)]
            rest = [f"{sign.key} {expression_text(right, _TEST + 1)}" for sign, _, right in links]
            return " ".join([expression_text(first), *rest]), _TEST
        case Not(operand):
            return f"not {expression_text(operand, _NOT)}", _NOT
        case Junction(operator, operands):
            own = _BINDING[operator]
            return f" {operator} ".join([expression_text(operand, own + 1) for operand in operands]), own
        case Comparison(sign, left, right):
            return f"{expression_text(left, _TEST + 1)} {sign.key} {expression_text(right, _TEST + 1)}", _TEST
        case Call(Word(key="contains" | "starts with") as function, (text, Word() as wanted)):
            return f"{function.key}({expression_text(text)}, {quoted(wanted.text)})", _ATOM
        case Call(Word(type="NAME") as function, arguments):
            return f"{function.key}({', '.join([expression_text(each) for each in arguments])})", _ATOM
        case Call(_, (operand,)):
            return f"-{expression_text(operand, _NEGATIVE)}", _NEGATIVE
        case Call(sign, (left, right)):
            own = _BINDING[sign.key]
            before, after = (_ATOM, _NEGATIVE) if sign.key == "^" else (own, own + 1)
            return f"{expression_text(left, before)} {sign.key} {expression_text(right, after)}", own
    assert isinstance(expression, Word)
    return _word(expression), _ATOM


def _list_text(tests: tuple[Expression, ...], verb: str) -> str:
    members = [test for test in tests if isinstance(test, Is)]
    return f"{_word(members[0].name)} {verb} one of {', '.join(_word(each.value) for each in members)}"


def conclusion_text(conclusion: Conclusion) -> str:
    if conclusion.formula is not None:
        return f"{_word(conclusion.name)} {conclusion.operator} {expression_text(conclusion.formula)}"
    fact: Expression = Is(conclusion.name, conclusion.value) if conclusion.value else conclusion.name
    return expression_text(Not(fact) if conclusion.negated else fact)


def weights_text(weights: Weights) -> str:
    named = zip(("LS", "LN", "cf", "prior"), weights, strict=True)
    given = ", ".join(f"{name} {exact(round(value, 12))}" for name, value in named if value is not None)
    return f" {{{given}}}" if given else ""


def rule_text(rule: Rule) -> str:
    branches = []
    for condition, conclusions in rule.branches:
        drawn = " and ".join(conclusion_text(each) + weights_text(each.weights) for each in conclusions)
        branches.append(drawn if condition is None else f"if {expression_text(condition)} then {drawn}")
    return " else ".join(branches)
