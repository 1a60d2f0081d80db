"""Pieces of rule text, each with its type. All that a DMN file names is spelled here, so it stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

from expertshell.errors import ExpertShellError, Span
from expertshell.rulebase.dmn.feel import MAX_LENGTH, no_counterpart
from expertshell.syntax.lexer import NAME
from expertshell.values.choices import TRUTH_VALUES
from expertshell.values.words import key_of, quoted

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WORDS = re.compile(r"[^\W\d_][\w .-]*")
_LOOKS_LIKE_SYNTAX = re.compile(r"(?i)\b(?:to|one of|any of)\b|\.\.|^(?:yes|no|true|false|inf|nan)$")


class Type(StrEnum):
    NUMBER = "number"
    DATE = "date"
    STRING = "string"
    BOOLEAN = "boolean"
    PERIOD = "duration"
    LIST = "list"
    NULL = "null"


class Binding(IntEnum):
    """How tightly the outermost operator of a piece of rule text binds."""

    OR = 1
    AND = 2
    NOT = 3
    TEST = 4
    SUM = 5
    PRODUCT = 6
    NEGATIVE = 7
    POWER = 8
    ATOM = 9


def one_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())


def spelled(text: str) -> str:
    """A name or a value as rules write it: bare if it is plain words, and in quotes otherwise."""
    text = one_line(text)
    is_plain = _WORDS.fullmatch(text) and re.fullmatch(NAME, text) and not _LOOKS_LIKE_SYNTAX.search(text)
    return text if is_plain else quoted(text)


def prose(text: str) -> str:
    """A quoted text for people to read. Braces would show a name's value, so they become brackets."""
    return quoted(one_line(text).replace("{", "(").replace("}", ")"))


def comment(text: str) -> str:
    """A comment. In one, the bare word `allow` could silence a warning."""
    return "# " + re.sub(r"(?i)\ballow\b", r"'\g<0>'", one_line(text))


@dataclass(eq=False)
class Name:
    """A name of the rule file: a question, or something that is concluded."""

    text: str
    type: Type
    span: Span
    has_choices: bool = False  # for a string: whether it is one of `values`, or else free text
    values: dict[str, str] = field(default_factory=dict)  # by key: all that it is given or tested for
    allowed: dict[str, str] = field(default_factory=dict)  # those of them that the model declares
    is_yes_no: bool = False  # a string that is only ever given words such as "Yes" and "No"

    def is_given(self, values: Sequence["Term"]) -> None:
        """Note all the constants that are concluded for the name."""
        keys = {key_of(value.constant or "") for value in values}
        self.is_yes_no = self.has_choices and bool(keys) and keys <= TRUTH_VALUES.keys()
        if self.is_yes_no and self.type is Type.LIST:
            raise no_counterpart("a list of yes and no", "use another hit policy, or other words")

    def value(self, text: str) -> str:
        """Note one of the name's values, and spell it."""
        key = key_of(one_line(text))
        if not key:
            raise no_counterpart("an empty string", 'write `null`, or a word such as "none"')
        if self.values.setdefault(key, text) != text:
            message = f"`{self.text}` has the values `{one_line(self.values[key])}` and `{one_line(text)}`"
            raise ExpertShellError(
                f"{message}, which rules cannot tell apart", "they ignore case and spacing"
            )
        return spelled(text)

    @property
    def term(self) -> "Term":
        return Term(spelled(self.text), self.type, name=self)


class Term(NamedTuple):
    """A formula or a condition. `constant` is the value as plain text, if the term is just a value."""

    text: str
    type: Type
    binding: Binding = Binding.ATOM
    constant: str | None = None
    name: Name | None = None

    def within(self, binding: int) -> str:
        """The text, in brackets if it binds less tightly than this."""
        if len(self.text) > MAX_LENGTH:
            raise ExpertShellError(f"as a rule, this is longer than the limit of {MAX_LENGTH:,} characters")
        return f"({self.text})" if self.binding < binding else self.text


NULL = Term("", Type.NULL)
TRUE = Term("1 = 1", Type.BOOLEAN, Binding.TEST, "true")
FALSE = Term("1 = 0", Type.BOOLEAN, Binding.TEST, "false")


def string(text: str) -> Term:
    return Term(quoted(one_line(text)), Type.STRING, constant=text)


def condition(text: str) -> Term:
    return Term(text, Type.BOOLEAN, Binding.TEST)


def negated(term: Term) -> Term:
    if term.constant:
        return FALSE if term == TRUE else TRUE
    return Term(f"not {term.within(Binding.ATOM)}", Type.BOOLEAN, Binding.NOT)


def all_of(terms: Sequence[Term]) -> Term:
    return _joined([term for term in terms if term != TRUE] or [TRUE], " and ", Binding.AND)


def any_of(terms: Sequence[Term]) -> Term:
    return _joined([term for term in terms if term != FALSE] or [FALSE], " or ", Binding.OR)


def _joined(terms: list[Term], word: str, binding: Binding) -> Term:
    if len(terms) == 1:
        return terms[0]
    return Term(word.join(term.within(binding) for term in terms), Type.BOOLEAN, binding)


def expect(term: Term, *types: Type) -> Term:
    if term.type not in types:
        shown = term.text or "null"
        raise ExpertShellError(f"`{shown}` is a {term.type}, and rules need a {' or a '.join(types)} here")
    return term


def compared(left: Term, sign: str, right: Term) -> Term:
    """The condition `left sign right`, as rules write it for operands of that type."""
    if sign not in ("=", "!=") and Type.STRING in (left.type, right.type):
        raise no_counterpart(f"comparing strings with `{sign}`")
    if sign not in ("=", "!=") or (left.type in (Type.NUMBER, Type.DATE) and right.type is not Type.NULL):
        expect(right, expect(left, Type.NUMBER, Type.DATE).type)
        return condition(f"{left.within(Binding.SUM)} {sign} {right.within(Binding.SUM)}")
    if left.type is Type.NULL or left.constant is not None:
        left, right = right, left
    if right.type is Type.NULL:
        if left.name is None:
            raise no_counterpart("comparing a formula with `null`", "compare a name with it")
        return condition(f"{left.text} is {'unknown' if sign == '=' else 'known'}")
    expect(right, expect(left, Type.STRING, Type.BOOLEAN).type)
    same = _same(left, right)
    return same if sign == "=" else negated(same)


def _same(left: Term, right: Term) -> Term:
    if left.constant is not None and right.constant is not None:
        return TRUE if left.constant == right.constant else FALSE
    if left.type is Type.BOOLEAN:
        if right.constant:
            return left if right == TRUE else negated(left)
        return any_of([all_of([left, right]), all_of([negated(left), negated(right)])])
    if left.name and right.constant is not None:
        return condition(f"{left.text} is {left.name.value(right.constant)}")
    return Term(f"matches({left.text}, {right.text})", Type.BOOLEAN)
