"""Text to statements, by lark's LALR parser. A statement that fails is reported and left out."""

from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Transformer, UnexpectedToken
from lark.lexer import Lexer

from expertshell.errors import Source, Span
from expertshell.language import lexer
from expertshell.language.faults import Faults
from expertshell.language.statements import Drafter
from expertshell.language.syntax import (
    Call,
    Comparison,
    Conclusion,
    Expression,
    Is,
    Junction,
    Known,
    Not,
    Statement,
    Word,
)
from expertshell.language.syntax_errors import explain

MAX_NESTING = 100


class _Builder(Transformer[Word, Any]):
    """Builds expressions while parsing. Statements stay trees, for a Drafter that knows their file."""

    def unless(self, operands: list[Expression]) -> Junction:
        return Junction("unless", tuple(operands))

    def either(self, operands: list[Expression]) -> Junction:
        return Junction("or", tuple(operands))

    def both(self, operands: list[Expression]) -> Junction:
        return Junction("and", tuple(operands))

    def negation(self, parts: list[Expression]) -> Not:
        return Not(parts[1])

    def equality(self, words: list[Word]) -> Is:
        return Is(words[0], words[1])

    def inequality(self, words: list[Word]) -> Not:
        return Not(Is(words[0], words[2]))

    def knowledge(self, words: list[Word]) -> Known | Not:
        name, negation, state = words
        return Known(name) if (state.type == "KNOWN") == (negation is None) else Not(Known(name))

    def comparison(self, parts: list[Any]) -> Comparison:
        return Comparison(parts[1], parts[0], parts[2])

    def operation(self, parts: list[Any]) -> Call:
        return Call(parts[1], (parts[0], parts[2]))

    def call(self, parts: list[Any]) -> Call:
        return Call(parts[0], tuple(parts[1:]))

    def text(self, strings: list[Word]) -> str:
        return " ".join(string.text for string in strings)

    def fact(self, words: list[Any]) -> Conclusion:
        before, name, after, value = words
        return Conclusion(name, value, (before is None) != (after is None))

    def assignment(self, parts: list[Any]) -> Conclusion:
        return Conclusion(parts[0], formula=parts[2])


class _Fed(Lexer):
    """Tokens are fed to the parser one by one, so lark needs no lexer of its own."""

    __future_interface__ = True

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Any:
        return iter(())


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer=_Fed, transformer=_Builder())


def parse(source: Source, faults: Faults) -> list[Statement]:
    statements = []
    for tokens in lexer.statements(source.text):
        span = Span(source, tokens[0].start, tokens[-1].end)
        before = len(faults.found)
        statement = _statement(tokens, span, faults)
        if statement is not None:
            statements.append(statement)
        if len(faults.found) > before:
            faults.excused.update(_names_in(tokens))
    return statements


def _statement(tokens: list[Word], span: Span, faults: Faults) -> Statement | None:
    if len(tokens) > MAX_NESTING and (deepest := _too_deep(tokens)):
        message = f"this is nested more than {MAX_NESTING} deep"
        faults.add("too-deep", span, deepest, message, "name its parts with `let` or with rules of their own")
        return None
    feed: Any = _parser().parse_interactive("").parser_state.feed_token
    token = Word("$END", "", "", span.end, span.end)
    end = token
    try:
        for token in tokens:
            feed(token)
        token = end
        tree = feed(end, True)
    except UnexpectedToken as error:
        faults.add("syntax", span, *explain(tokens, token, error.expected, span.source.text))
        return None
    return Drafter(span, faults).draft(tree)


def _too_deep(tokens: list[Word]) -> Word | None:
    """The token at which an expression's tree would pass the limit. Each operator adds a level."""
    outer: list[int] = []
    depth = 0
    for token in tokens:
        if token.type == "_OPEN":
            depth += 1
            outer.append(depth)
        elif token.type == "_CLOSE" and outer:
            depth = max(depth, outer.pop()) - 1
        elif token.type in ("NOT", "PLUS", "MINUS", "TIMES", "POWER"):
            depth += 1
        elif token.type in ("_AND", "_OR", "_UNLESS", "_COMMA", "_BAR", "ROW", "_THEN", "_ELSE"):
            depth = outer[-1] if outer else 0
        if depth > MAX_NESTING:
            return token
    return None


def _names_in(tokens: list[Word]) -> set[str]:
    names = {token.key for token in tokens}
    # A misspelt keyword is read as the first word of a name.
    return names | {name.partition(" ")[2] for name in names}
