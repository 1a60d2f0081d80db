"""A rule file in the one layout. It works on tokens, so brackets, names and numbers stay as written."""

from collections.abc import Iterator
from typing import Any

from expertshell.errors import Diagnostic, FaultyFileError, Source, Span
from expertshell.files.text import source_of
from expertshell.syntax import lexer
from expertshell.syntax.faults import Faults
from expertshell.syntax.layout import INDENT, Piece, lines_of, spelling
from expertshell.syntax.parser import parse
from expertshell.syntax.tree import Statement, Word


def format_text(text: str, name: str = "<text>") -> str:
    """The formatted text. Raises FaultyFileError unless every statement can be read and keeps its meaning."""
    source, faults = source_of(name, text), Faults()
    statements = parse(source, faults)
    if faults.found:
        raise FaultyFileError(faults.found)
    formatted = "".join(f"{line}\n" for line in _lines(source.text))
    if formatted != source.text:
        _verify(source, statements, formatted)
    return formatted


def _comment(line: str) -> str:
    """The comment on a line that holds no token."""
    _, mark, words = line.partition("#")
    return mark + words.rstrip(" \t")


def _lines(text: str) -> Iterator[str]:
    position = 0
    for tokens in lexer.statements(text):
        yield from _between(text[position : tokens[0].start], not position, False)
        yield from lines_of(_pieces(text, tokens))
        position = text.index("\n", tokens[-1].end)
    yield from _between(text[position:], not position, True)


def _pieces(text: str, tokens: list[Word]) -> list[Piece]:
    pieces = [Piece(token.type, spelling(token)) for token in tokens]
    ends = [*(token.start for token in tokens[1:]), text.index("\n", tokens[-1].end)]
    for at, (token, end) in enumerate(zip(tokens, ends, strict=True)):
        if "#" in (gap := text[token.end : end]):
            beside, *below = map(_comment, gap.split("\n"))
            pieces[at].after = [beside] if beside else []
            if below:
                pieces[at + 1].above = list(filter(None, below))
    if pieces[0].text == "rule":
        # Without a label the word says nothing.
        bare = pieces.pop(0)
        pieces[0].after, pieces[0].above = [*bare.after, *pieces[0].above, *pieces[0].after], ()
    return pieces


def _between(gap: str, is_first: bool, is_last: bool) -> list[str]:
    """The comments between two statements, and one empty line wherever the author left any."""
    *rows, margin = gap.split("\n")
    lines: list[str] = []
    # An indented comment right below a statement belongs to it, as a clause that is switched off does.
    attached = not is_first
    for row in rows[not is_first :]:
        attached = attached and row.find("#") > len(margin)
        if comment := _comment(row):
            lines.append(INDENT + comment if attached else comment)
        elif lines[-1] if lines else not is_first:
            lines.append("")
    return lines[:-1] if is_last and lines[-1:] == [""] else lines


def _meaning(part: Any) -> Any:
    """A rule object without its places in the file."""
    if type(part) is Word:
        return part.type, part.text if part.type in (
            "NAME",
            "STRING",
            "NUMBER",
            "DEFAULT",
            "OTHERWISE",
        ) else part.key
    if type(part) is Span:
        return None
    return [type(part), *map(_meaning, part)] if isinstance(part, tuple) else part


def _verify(source: Source, statements: list[Statement], formatted: str) -> None:
    faults = Faults()
    again = parse(Source(source.name, formatted), faults)
    changed = [
        old.span for old, new in zip(statements, again, strict=False) if _meaning(old) != _meaning(new)
    ]
    if changed or faults.found or len(again) != len(statements):
        span = changed[0] if changed else statements[min(len(again), len(statements) - 1)].span
        message = "the standard layout would change the meaning of this statement"
        raise FaultyFileError([Diagnostic("layout", span, message, "put its names in quotes")])
