"""Parses FEEL, the language of DMN's cells and expressions."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from lark import Lark, Tree, UnexpectedInput

from expertshell.errors import ExpertShellError
from expertshell.rulebase.dmn.document import Element

Node: TypeAlias = Tree[Any]

MAX_LENGTH = 100_000  # of one expression, before or after translating

_STRING = r'"(?:[^"\\]|\\.)*+"'
_PLAIN_NAME = re.compile(r"(?!.*\b(?:if|then|else|and|or|in|between)\b)[^\W\d][\w ]*")
_ODD_FUNCTIONS = ("date and time", "years and months duration")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|[\"'\\nrt])")
# What the grammar leaves out, by how it is told.
_LEFT_OUT = {
    r"\bfor\b.*\breturn\b": "a `for` loop",
    r"\b(?:some|every)\b.*\bsatisfies\b": "`some` or `every`",
    r"\binstance\s+of\b": "`instance of`",
    r"\bfunction\s*\(": "a `function`",
    r"[$#]\{": "a JUEL expression",
    r"\{": "a context in braces",
    r"[\w)\]]\[": "a filter on a list",
}


def no_counterpart(what: str, help: str = "") -> ExpertShellError:
    return ExpertShellError(f"{what} has no counterpart in rules", help)


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("feel.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start="tests")


class Feel:
    """A parser for one model. It needs the model's names, since `Profit/Loss` may be one, or a division."""

    def __init__(self, names: Iterable[str]) -> None:
        odd = {
            name for name in names if re.match(r"[^\W\d][^`\"]*$", name) and not _PLAIN_NAME.fullmatch(name)
        }
        longest_first = sorted([*odd, *_ODD_FUNCTIONS], key=len, reverse=True)
        choices = "|".join(r"\s+".join(map(re.escape, name.split())) for name in longest_first)
        self._odd_name = re.compile(rf"{_STRING}|`[^`]*`|(?<!\w)({choices})(?!\w)")
        self._parsed: dict[str, list[Node]] = {}

    def tests(self, element: Element | None) -> list[Node]:
        """What an element's text lists, with commas between. `-` and no text at all list nothing."""
        text = element.text_of("text") if element else ""
        if element is None or text in ("", "-"):
            return []
        language = element.get("expressionLanguage")
        if language and "feel" not in language.lower():
            raise no_counterpart(f"an expression in `{language}`", "write it in FEEL")
        if text not in self._parsed:
            self._parsed[text] = self._parse(text)
        return self._parsed[text]

    def expression(self, element: Element | None) -> Node | None:
        found = self.tests(element)
        if len(found) > 1:
            raise no_counterpart("a list of values, where one is expected,")
        return found[0] if found else None

    def _parse(self, text: str) -> list[Node]:
        if len(text) > MAX_LENGTH:
            raise ExpertShellError(f"this expression is longer than the limit of {MAX_LENGTH:,} characters")
        marked = self._odd_name.sub(lambda match: f"`{match[1]}`" if match[1] else match[0], text)
        code = " ".join(re.sub(_STRING, '""', text).split())
        try:
            # `x instance of y` would pass for one long name.
            if " instance of " not in code:
                return list[Any](_parser().parse(marked).children)
        except UnexpectedInput:
            pass
        for pattern, what in _LEFT_OUT.items():
            if re.search(pattern, code[:2000]):
                raise no_counterpart(what)
        raise ExpertShellError(f"`{' '.join(text.split())}` cannot be read as FEEL")


def name_in(token: object) -> str:
    return " ".join(str(token).strip("`").split())


def string_in(token: object) -> str:
    """The text between a string's quotes, with its escapes read."""

    def unescaped(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "uU":
            return chr(int(code[1:], 16))
        return " " if code in "nrt" else code

    # Two escapes may be the halves of one character.
    return (
        _ESCAPE.sub(unescaped, str(token)[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def unwrapped(node: Node) -> Node:
    """An expression without the brackets around it."""
    while node.data == "group" and len(node.children[0].children) == 1:
        node = node.children[0].children[0]
    return node
