"""One statement's tokens as lines. The lines depend on the tokens and comments, never on the old layout."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, zip_longest

from expertshell.files.numbers import SIGNED
from expertshell.syntax.lexer import TABLE_OPENERS
from expertshell.syntax.printer import label_text
from expertshell.syntax.table_tokens import cells_of
from expertshell.syntax.tree import Word
from expertshell.values.words import quoted

WIDTH = 110
INDENT = "  "

# Where a line may break, from the first resort to the last. Each bracket adds _BRACKET.
_ALWAYS, _CLAUSE, _UNLESS, _OR, _AND, _LIST, _SUM, _PRODUCT, _BRACKET = range(9)
_NEVER = 10**6
_BREAKS = {
    **dict.fromkeys(("_ELSE", "_BECAUSE", "ROW", "CELLS", "POLICY", "HELP", "WHEN", "DEFAULT"), _ALWAYS),
    "_THEN": _CLAUSE,
    "_UNLESS": _UNLESS,
    "_OR": _OR,
    "_AND": _AND,
    "PLUS": _SUM,
    "MINUS": _SUM,
    "TIMES": _PRODUCT,
}
_TYPES = ("CHOICES", "TYPE", "MODEL")
_CLAUSES = (*_TYPES, "UNCERTAIN", "REQUIRED", "HELP", "WHEN", "DEFAULT")
_OPERANDS = ("NAME", "STRING", "NUMBER", "_CLOSE")
_WEIGHT = re.compile(rf"([a-z]++)[\s=:]*+({SIGNED}|inf(?:inity)?|∞)", re.IGNORECASE)
_WEIGHT_NAMES = {"ls": "LS", "ln": "LN", "p": "prior"}


@dataclass(slots=True)
class Piece:
    """A token as it will be written, with the comments on the lines above it and at the end of its own."""

    type: str
    text: str
    above: Sequence[str] = ()
    after: Sequence[str] = ()
    glue: str = " "
    rank: int = _NEVER  # of a break before it


def spelling(token: Word) -> str:
    """Keywords and signs have one spelling. Names and numbers keep the author's."""
    match token.type:
        case "NAME" | "NUMBER" | "CELLS":
            return token.text
        case "FILE":
            return f"from {quoted(token.text)}"
        case "SHEET":
            return f"sheet {quoted(token.text)}"
        case "POLICY":
            return f"rows {token.key}"
        case "STRING":
            return quoted(token.text)
        case "WEIGHTS":
            return _weights(token.text)
        case "RULE":
            return f"rule {label_text(token.text)}" if token.text else "rule"
        case "DEFAULT":
            return f"default {token.text}".rstrip()
        case "OTHERWISE":
            return f"else {token.text}".rstrip()
        case "TYPE":
            return re.sub(" ?/ ?", "/", token.key)
    return token.key


@lru_cache(maxsize=4096)
def _weights(block: str) -> str:
    items = [
        f"{_WEIGHT_NAMES.get(name.lower(), name.lower())} {value}" for name, value in _WEIGHT.findall(block)
    ]
    # Between decimal commas, a further comma is hard to read.
    return "{" + (" " if "," in "".join(items) else ", ").join(items) + "}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
        if unicodedata.category(letter) not in ("Mn", "Me", "Cf")
    )


def lines_of(pieces: list[Piece]) -> Iterator[str]:
    opener = pieces[0].type
    _mark(pieces)
    if opener == "_ASK":
        _mark_clauses(pieces)
    is_table = opener in TABLE_OPENERS
    for piece in pieces if is_table else ():
        piece.rank = _ALWAYS if piece.type == "ROW" else _NEVER
    _settle_comments(pieces)
    head, *parts = _split(pieces, _ALWAYS)
    yield from _wrapped(head, "", INDENT)
    if is_table:
        yield from _table(parts)
        return
    rows = [part for part in parts if part[0].type == "CELLS"]
    for part in parts[: len(parts) - len(rows)]:
        if part[0].type in ("_IF", "_ELSE"):
            yield from _wrapped(part, INDENT if opener == "RULE" else "", INDENT)
        else:
            yield from _wrapped(part, INDENT, INDENT * 2)
    yield from _aligned(rows, [cells_of(row[0].text) for row in rows])


def _mark(pieces: list[Piece]) -> None:
    """Say what stands between each piece and the one before, and how readily a line breaks there."""
    depth, concluding, signed = 0, False, False
    fractions = pieces[0].type in ("_PRIOR", "_HYPOTHESES")
    for before, piece in pairwise(pieces):
        kind = piece.type
        if kind in ("_THEN", "_ELSE", "_IF"):
            concluding = kind != "_IF"
        elif kind == "_COMMA" and concluding and not depth:
            kind = piece.type = "_AND"
            piece.text = "and"
        is_call = kind == "_OPEN" and before.type == "NAME"
        is_fraction = fractions and "/" in (before.text, piece.text)
        if signed or is_call or is_fraction or before.type == "_OPEN" or kind in ("_CLOSE", "_COMMA"):
            piece.glue = ""
        signed = kind == "MINUS" and before.type not in _OPERANDS
        if before.type == "RULE":
            piece.rank = _ALWAYS
        elif before.type == "_COMMA" or (kind == "STRING" and before.type == "STRING"):
            piece.rank = _LIST + depth * _BRACKET
        elif kind in _BREAKS and piece.glue and not signed:
            piece.rank = _BREAKS[kind] + depth * _BRACKET
        depth += (kind == "_OPEN") - (kind == "_CLOSE")
    if pieces[0].type == "_REFUSE":
        next(piece for piece in pieces if piece.type == "WHEN").rank = _CLAUSE
    if pieces[0].type == "_ADVICE":
        # Its text may start a line. The first quoted piece after an operand is where the text begins.
        next(b for a, b in pairwise(pieces) if b.type == "STRING" and a.type in _OPERANDS).rank = _CLAUSE


def _mark_clauses(pieces: list[Piece]) -> None:
    """A type stays beside the question if it is alone or only `required`, and `yes/no` always does."""
    clauses = [piece for piece in pieces if piece.type in _CLAUSES]
    kinds = [piece.type for piece in clauses]
    beside = 0
    if clauses and clauses[0].text == "yes/no":
        beside = 2 if kinds[1:2] in (["UNCERTAIN"], ["REQUIRED"]) else 1
    elif kinds == ["TYPE", "REQUIRED"]:
        beside = 2
    for before, piece in pairwise(pieces):
        # After choices or a condition, `unit` would be read as a part of them.
        if piece.type == "UNIT" and before.type != "TYPE":
            piece.rank = _ALWAYS
    for number, piece in enumerate(clauses):
        piece.rank = _CLAUSE if number < beside or (len(kinds) == 1 and piece.type in _TYPES) else _ALWAYS
    pieces[2].rank = _NEVER


def _settle_comments(pieces: list[Piece]) -> None:
    """Move each comment on to the next place where a line can end, so that a second run finds it there."""
    waiting: list[str] = []
    for before, piece in pairwise(pieces):
        if before.after:
            waiting += before.after
        if piece.rank >= _NEVER:
            waiting += piece.above
            before.after = piece.above = ()
        elif waiting:
            before.after, waiting = waiting, []
    pieces[-1].after = [*waiting, *pieces[-1].after]


def _split(pieces: list[Piece], rank: int) -> list[list[Piece]]:
    cuts = [0, *(at for at, piece in enumerate(pieces) if at and piece.rank == rank), len(pieces)]
    return [pieces[start:end] for start, end in pairwise(cuts)]


def _text(pieces: Sequence[Piece]) -> str:
    return "".join([piece.glue + piece.text for piece in pieces]).removeprefix(" ")


def _line(pieces: list[Piece], indent: str, text: str) -> list[str]:
    return [*(indent + comment for comment in pieces[0].above), "  ".join([indent + text, *pieces[-1].after])]


def _has_comment(pieces: Sequence[Piece]) -> bool:
    return any(before.after or piece.above for before, piece in pairwise(pieces))


def _is_weighed_twice(pieces: list[Piece]) -> bool:
    """Whether a branch has weights before and after `then`. Textbooks spread such a rule, a test a line."""
    kinds = [piece.type for piece in pieces if piece.type in ("WEIGHTS", "_THEN")]
    return "_THEN" in kinds and kinds[0] == kinds[-1] == "WEIGHTS"


def _wrapped(pieces: list[Piece], indent: str, hang: str, spread: bool = False) -> list[str]:
    """One line if that fits, else broken at the loosest joints. Further lines start with `hang`."""
    text, twice = _text(pieces), _is_weighed_twice(pieces)
    if not (spread or twice or _has_comment(pieces)) and len(indent) + _width(text) <= WIDTH:
        return _line(pieces, indent, text)
    rank = min((piece.rank for piece in pieces[1:]), default=_NEVER)
    if rank >= _NEVER or (spread and rank > _AND):
        return _wrapped(pieces, indent, hang) if rank < _NEVER else _line(pieces, indent, text)
    first, *others = _split(pieces, rank) if rank % _BRACKET < _LIST else _filled(pieces, rank, indent, hang)
    # A condition's own joints line up with `then`.
    lines = _wrapped(first, indent, hang if others[0][0].type == "_THEN" else hang + INDENT, twice)
    return lines + [line for part in others for line in _wrapped(part, hang, hang + INDENT)]


def _filled(pieces: list[Piece], rank: int, indent: str, hang: str) -> list[list[Piece]]:
    """Lists and sums take as many members a line as fit."""
    rows: list[list[Piece]] = []
    used, is_open = 0, False
    for member in _split(pieces, rank):
        size, whole = _width(_text(member)), not _has_comment(member)
        if is_open and whole and not member[0].above and used + 1 + size <= WIDTH:
            rows[-1] += member
            used += 1 + size
        else:
            used = len(hang if rows else indent) + size
            rows.append(member)
        is_open = whole and not member[-1].after
    return rows


def _table(rows: list[list[Piece]]) -> Iterator[str]:
    grid = []
    for row in rows:
        bars = [at for at, piece in enumerate(row) if piece.type in ("ROW", "_BAR")]
        ends = bars if row[-1].type == "_BAR" else [*bars, len(row)]
        grid.append([_text(row[start + 1 : end]) for start, end in pairwise(ends)])
    return _aligned(rows, grid)


def _aligned(rows: list[list[Piece]], grid: list[list[str]]) -> Iterator[str]:
    """The lines of a table's rows, whose cells are in `grid`, with their bars below one another."""
    # One outsize cell does not widen every row.
    widths = [
        max((size for size in map(_width, column) if size <= WIDTH), default=0)
        for column in zip_longest(*grid, fillvalue="")
    ]
    for row, cells in zip(rows, grid, strict=True):
        padded = (cell + " " * (size - _width(cell)) for cell, size in zip(cells, widths, strict=False))
        yield from _line(row, INDENT, f"| {' | '.join(padded)} |")
