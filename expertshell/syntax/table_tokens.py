"""The tokens of a `table` statement. Its cells have a syntax of their own, so each row is one token."""

import re

from expertshell.syntax.tree import Word
from expertshell.values.words import STRING, key_of, unquote

_GAP = r"[^\S\n]"
_LINE_END = rf"{_GAP}*+(?:\#.*+)?+\n"
_NAME = rf"(?P<name>{STRING}|[^\s\"|\#{{\[](?:[^\n\"|\#{{\[])*?)"
_FILE = rf"{_GAP}++from{_GAP}*+(?P<file>{STRING})(?:\s*+sheet{_GAP}*+(?P<sheet>{STRING}))?"
# `table` opens a statement only before a file, a policy or a row, so it can still start a name.
HEAD = re.compile(
    rf"table:?{_GAP}++{_NAME}(?:{_FILE}|:?(?=(?:{_LINE_END})++{_GAP}*+(?:\||rows\b)))", re.IGNORECASE
)
_POLICY = re.compile(rf"(?:{_LINE_END})*+{_GAP}*+(rows\b:?{_GAP}*+(\w*))", re.IGNORECASE)
_ROW = re.compile(rf"(?:{_LINE_END})++{_GAP}*+(\|(?:{STRING}|[^\#\n])*+)")
_CELL = re.compile(rf"\|((?:{STRING}|[^|])*+)")
# Markdown's line below a header. A row of single dashes is a row that holds for anything.
_RULER = re.compile(r"\|(?:[ \t]*+:?[-–]{2,}:?[ \t]*+\|?)++")


def table_tokens(text: str, head: re.Match[str]) -> list[Word]:
    """All tokens of the statement whose first line `HEAD` has matched."""
    tokens = [Word("DECISION_TABLE", "table", "table", head.start(), head.start() + len("table"))]
    for group, kind in (("name", "NAME"), ("file", "FILE"), ("sheet", "SHEET")):
        if raw := head[group]:
            is_quoted = re.fullmatch(STRING, raw) is not None
            spelling = unquote(raw) if is_quoted else raw
            kind = "STRING" if is_quoted and kind == "NAME" else kind
            tokens.append(Word(kind, spelling, key_of(spelling), *head.span(group)))
    position = head.end()
    if policy := _POLICY.match(text, position):
        tokens.append(Word("POLICY", policy[2], policy[2].lower(), *policy.span(1)))
        position = policy.end()
    while row := _ROW.match(text, position):
        raw, position = row[1].rstrip(), row.end()
        if not _RULER.fullmatch(raw):
            tokens.append(Word("CELLS", raw, "|".join(cells_of(raw)), row.start(1), row.start(1) + len(raw)))
    return tokens


def cells_of(row: str) -> list[str]:
    """`| a | "b|c" |` has the cells `a` and `"b|c"`."""
    cells = [cell.strip() for cell in _CELL.findall(row)]
    return cells[:-1] if row.endswith("|") else cells


def end_of(text: str, tokens: list[Word]) -> int:
    """Where the statement ends, with any rulers below its last row."""
    position = tokens[-1].end + text.startswith(":", tokens[-1].end)
    while row := _ROW.match(text, position):
        position = row.end()
    return position
