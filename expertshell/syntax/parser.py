"""Text to statements, by lark's LALR parser. A statement that fails is reported and left out."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeAlias

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from expertshell.errors import FaultyFileError, Source, Span
from expertshell.syntax import lexer
from expertshell.syntax.faults import Faults
from expertshell.syntax.literals import check_literals
from expertshell.syntax.statements import StatementBuilder
from expertshell.syntax.syntax_errors import explain
from expertshell.syntax.tree import (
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

# An operator adds a level to an expression's tree, and a bracket up to three.
MAX_NESTING = 150
_BRACKET = 3
MAX_TOKENS = 2_000_000  # in one file: about 100,000 rules
MAX_FAULTS = 1000

Plan: TypeAlias = Callable[[list[Word]], Any]


class _Expressions:
    """A builder for each kind of expression. Statements stay trees, for `StatementBuilder`."""

    equality = Is._make

    @staticmethod
    def unless(operands: Sequence[Expression]) -> Junction:
        return Junction("unless", tuple(operands))

    @staticmethod
    def either(operands: Sequence[Expression]) -> Junction:
        return Junction("or", tuple(operands))

    @staticmethod
    def both(operands: Sequence[Expression]) -> Junction:
        return Junction("and", tuple(operands))

    @staticmethod
    def negation(parts: Sequence[Expression]) -> Not:
        return Not(parts[1])

    @staticmethod
    def inequality(words: Sequence[Word]) -> Not:
        return Not(Is(words[0], words[2]))

    @staticmethod
    def knowledge(words: Sequence[Word]) -> Known | Not:
        name, negation, state = words
        return Known(name) if (state.type == "KNOWN") == (negation is None) else Not(Known(name))

    @staticmethod
    def comparison(parts: Sequence[Any]) -> Comparison:
        return Comparison(parts[1], parts[0], parts[2])

    @staticmethod
    def chain(parts: Sequence[Any]) -> Junction:
        signs = range(1, len(parts), 2)
        return Junction(
            "and", tuple(Comparison(parts[at], parts[at - 1], parts[at + 1]) for at in signs), True
        )

    @staticmethod
    def member(words: Sequence[Any]) -> Word:
        minus, value = words
        if minus is not None:
            return Word(value.type, f"-{value.text}", f"-{value.key}", minus.start, value.end)
        return Word(*value)

    @staticmethod
    def membership(parts: Sequence[Any]) -> Junction | Not:
        name, negation, *values = parts
        either = Junction("or", tuple(Is(name, value) for value in values), True)
        return either if negation is None else Not(either)

    @staticmethod
    def operation(parts: Sequence[Any]) -> Call:
        return Call(parts[1], (parts[0], parts[2]))

    @staticmethod
    def call(parts: Sequence[Any]) -> Call:
        return Call(parts[0], tuple(parts[1:]))

    @staticmethod
    def text(strings: Sequence[Word]) -> str:
        return " ".join(string.text for string in strings)

    @staticmethod
    def fact(words: Sequence[Any]) -> Conclusion:
        before, name, after, value = words
        return Conclusion(name, value, (before is None) != (after is None))

    @staticmethod
    def assignment(parts: Sequence[Any]) -> Conclusion:
        return Conclusion(parts[0], formula=parts[2], operator=parts[1].key)


class _Shapes(Lexer):
    """Hands lark the types of a statement's tokens. Each token's value is its place in the statement."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, text: str) -> Iterator[Token]:  # type: ignore[override]
        return (Token(kind, place) for place, kind in enumerate(text.split()))


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer=_Shapes)


@lru_cache(maxsize=1024)
def _plan(shape: str) -> Plan:
    """How to build any statement of these token types. A long file has few shapes, so each is parsed once."""
    return _planned(_parser().parse(shape))


def _planned(node: Tree[Token] | Token | None) -> Plan:
    if not isinstance(node, Tree):
        return (lambda tokens: None) if node is None else itemgetter(int(node))
    build = getattr(_Expressions, node.data, partial(Tree, str(node.data)))
    if len(node.children) > 1 and all(isinstance(child, Token) for child in node.children):
        pick = itemgetter(*(int(str(child)) for child in node.children))
        return lambda tokens: build(pick(tokens))
    parts = list(map(_planned, node.children))
    return lambda tokens: build([part(tokens) for part in parts])


def parse(source: Source, faults: Faults) -> list[Statement]:
    statements: list[Statement] = []
    if start := lexer.start_of_token(source.text, MAX_TOKENS):
        faults.give_up(
            Span(source, start, start + 1), f"a rule file holds at most {MAX_TOKENS:,} names and signs"
        )
        return statements
    for tokens in lexer.statements(source.text):
        span = Span(source, tokens[0].start, tokens[-1].end)
        if len(faults.found) >= MAX_FAULTS:
            faults.give_up(span, f"after {MAX_FAULTS:,} faults, the rest is not read")
            break
        if statement := _statement(tokens, span, faults):
            statements.append(statement)
        else:
            faults.excused.update(_names_in(tokens))
    return statements


def parse_expression(tokens: list[Word], span: Span) -> Expression:
    faults = Faults()
    opener = Word("_QUERY", "", "", span.start, span.start)
    expression: Expression | None = _parsed([opener, *tokens], span, faults)
    if expression is None:
        raise FaultyFileError(faults.found)
    return expression


def expected_after(tokens: Sequence[Word]) -> set[str]:
    """The types of token that may follow the start of a statement; none if it has already gone wrong."""
    parser = _parser().parse_interactive(" ".join([token.type for token in tokens]))
    try:
        parser.exhaust_lexer()
    except UnexpectedToken:
        return set()
    return set(parser.accepts())  # type: ignore[no-untyped-call]


def _statement(tokens: list[Word], span: Span, faults: Faults) -> Statement | None:
    tree = _parsed(tokens, span, faults)
    if tree is None:
        return None
    check_literals(tokens, span, faults)
    return StatementBuilder(span, faults).build(tree)


def _parsed(tokens: list[Word], span: Span, faults: Faults) -> Any:
    if len(tokens) > MAX_NESTING // _BRACKET and (deepest := _too_deep(tokens)):
        message = f"this is nested deeper than {MAX_NESTING // _BRACKET} brackets or {MAX_NESTING} operators"
        faults.add("too-deep", span, deepest, message, "name its parts with `let` or with rules of their own")
        return None
    try:
        plan = _plan(" ".join([token.type for token in tokens]))
    except UnexpectedToken as error:
        at_end = error.token.type == "$END"
        found = Word("$END", "", "", span.end, span.end) if at_end else tokens[int(error.token)]
        faults.add("syntax", span, *explain(tokens, found, error.expected, span.source.text))
        return None
    return plan(tokens)


def _too_deep(tokens: list[Word]) -> Word | None:
    """The token at which an expression's tree would pass the limit."""
    outer: list[int] = []
    depth = 0
    for token in tokens:
        if token.type == "_OPEN":
            depth += _BRACKET
            outer.append(depth)
        elif token.type == "_CLOSE" and outer:
            depth = max(depth, outer.pop()) - _BRACKET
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
