"""Cuts a file into statements, each a list of tokens, so that one fault never hides the next."""

import re
from collections.abc import Iterator

from expertshell.files.numbers import SIGNED, UNSIGNED
from expertshell.language.syntax import Word, key_of

RESERVED = {
    **{word: f"_{word.upper()}" for word in ("if", "then", "else", "and", "or", "unless", "is")},
    **{word: word.upper() for word in ("not", "known", "unknown")},
}
OPENERS = {
    **dict.fromkeys(("title", "calculus", "questions", "threshold", "enough"), "SETTING"),
    **{word: f"_{word.upper()}" for word in ("include", "ask", "goal", "prior", "let", "advice")},
    "hypotheses": "_HYPOTHESES",
    "decide": "_DECIDE",
    "rule": "RULE",
}
CLAUSES = ("one of", "any of", "yes/no", "number", "uncertain", "help", "when", "default", "because")

# By exclusion, because \w leaves out the combining marks that many scripts need.
_LETTER = r"[^\s\x00-/:-@\[-^`{-\x9f“”„‘’«»≤≥≠−–×÷\u200b\ufeff]"
_JOINER = r"[-–'’.]"
_BLANK = r"(?:[^\S\n]|[\u200b\ufeff])"
_GAP = r"[^\S\n]"
WORD_END = rf"(?!{_JOINER}?{_LETTER})"
_WORD = rf"{_LETTER}++(?:{_JOINER}{_LETTER}++)*+"
_RESERVED = rf"(?ai:{'|'.join(RESERVED)}){WORD_END}"
_NEXT_WORD = rf"{_GAP}++(?!{_RESERVED}){_WORD}"
NAME = rf"(?!{_RESERVED}){_WORD}(?:{_NEXT_WORD})*+"
STRING = r'"(?:[^"\\\n]|\\.)*+"|[“„”«"][^“”»"\n]*+[”“»"]'

_TOKEN = re.compile(
    rf"""{_BLANK}*+(?:
      (?P<reserved>{_RESERVED})
    | (?P<line>(?:\#.*+)?(?:\n(?:[\s\u200b\ufeff]|\#.*+)*+|\Z))
    | (?P<NUMBER>(?>{UNSIGNED.replace("[.,]", "[.]")})(?!{_JOINER}?{_LETTER}|{_NEXT_WORD}))
    | (?P<NAME>{_WORD}(?:{_NEXT_WORD})*+)
    | (?P<WEIGHTS>[{{\[](?:,{_GAP}*\n|[^{{}}\[\]\n])*+[}}\]])
    | (?P<STRING>{STRING})
    | (?P<symbol>[<>!=]=|<>|.)
    )""",
    re.VERBOSE,
)
_OPENER = re.compile(rf"((?ai:{'|'.join(OPENERS)})){WORD_END}(?:{_GAP}*:)?")
_LABEL = re.compile(
    rf"{_GAP}*(?:\#(?=[0-9]))?((?:{_GAP}*(?!(?ai:if){WORD_END}){_WORD})++|{STRING})?{_GAP}*[.:)]?"
)
_NUMBERED = re.compile(rf"\(?({_WORD})[.:)]\s*+(?=(?ai:if){WORD_END})")
_CLAUSE = re.compile(
    rf"""{_BLANK}*+(?:
      (?P<CHOICES>(?:one|any){_GAP}+of{WORD_END}) | (?P<YES_NO>yes{_GAP}*/{_GAP}*no{WORD_END})
    | (?P<NUMERIC>number(?:{_GAP}+from{_GAP}+{SIGNED}{_GAP}+to{_GAP}+{SIGNED})?{WORD_END})
    | (?P<UNCERTAIN>uncertain{WORD_END}) | (?P<HELP>help{WORD_END}) | (?P<WHEN>when{WORD_END})
    | default{WORD_END}{_GAP}*+(?P<DEFAULT>(?:{STRING}|[^\#\n])*+) | (?P<_BECAUSE>because{WORD_END})
    ):?""",
    re.VERBOSE | re.IGNORECASE,
)
_RULER = re.compile(r"\|[-–:| \t]*[-–][-–:| \t]*$", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r",[0-9]+")
_FURTHER_CONCLUSION = re.compile(rf"{NAME}{_GAP}+(?i:is){_GAP}[^{{\[\n]*[{{\[]")
_ESCAPE = re.compile(r'\\(["\\])')

_SYMBOLS = {
    **{sign: ("COMPARE", sign) for sign in ("<", "<=", ">", ">=", "!=")},
    "≤": ("COMPARE", "<="),
    "≥": ("COMPARE", ">="),
    "≠": ("COMPARE", "!="),
    "<>": ("COMPARE", "!="),
    "=": ("EQUALS", "="),
    "==": ("EQUALS", "="),
    "+": ("PLUS", "+"),
    "^": ("POWER", "^"),
    **dict.fromkeys("-−–", ("MINUS", "-")),
    **dict.fromkeys("*×", ("TIMES", "*")),
    **dict.fromkeys("/÷", ("TIMES", "/")),
    **dict.fromkeys(",;", ("_COMMA", ",")),
    "(": ("_OPEN", "("),
    ")": ("_CLOSE", ")"),
    "|": ("_BAR", "|"),
}
# A line that ends in one of these goes on, so the next one starts with a name, never a keyword.
_UNFINISHED = frozenset({
    "_IF", "_THEN", "_ELSE", "_AND", "_OR", "NOT", "_UNLESS", "_IS", "_COMMA", "_OPEN",
    "COMPARE", "EQUALS", "PLUS", "MINUS", "TIMES", "POWER", "CHOICES", "WHEN",
})  # fmt: skip
# No name can go on after one of these, so a clause may follow on the same line.
_CLOSED = frozenset({"STRING", "WEIGHTS", "YES_NO", "NUMERIC", "UNCERTAIN"})
# Outside brackets these have no lists, so `0,5` can only be a number.
_NUMERIC_STATEMENTS = frozenset({"SETTING", "_PRIOR", "_HYPOTHESES", "_DECIDE"})


def unquote(text: str) -> str:
    return _ESCAPE.sub(r"\1", text[1:-1])


def statements(text: str) -> Iterator[list[Word]]:
    """The tokens of each statement. A character that fits nothing becomes a STRAY token."""
    tokens: list[Word] = []
    position, line_start, closed, depth = 0, True, False, 0
    while position < len(text):
        if line_start and (opener := _opener(text, position, tokens)):
            if tokens:
                yield tokens
            tokens, position, line_start, depth = [opener], opener.end, False, 0
            continue
        if (closed or (line_start and not _unfinished(tokens))) and (clause := _clause(text, position)):
            tokens.append(clause)
            position, line_start, closed = clause.end, False, clause.type in _CLOSED
            continue
        match = _TOKEN.match(text, position)
        assert match and match.lastgroup
        kind = match.lastgroup
        start, position = match.span(kind)
        if kind == "line":
            line_start, closed = True, False
            continue
        raw = key = text[start:position]
        if kind == "reserved":
            kind = RESERVED[raw.lower()]
        elif kind == "NAME":
            key = key_of(raw)
        elif kind == "STRING":
            raw = unquote(raw)
            key = key_of(raw)
        elif kind == "symbol":
            kind, key = _SYMBOLS.get(raw, ("STRAY", raw))
            depth += (kind == "_OPEN") - (kind == "_CLOSE")
            if line_start and kind == "_BAR":
                if ruler := _RULER.match(text, start):
                    position = ruler.end()
                    continue
                kind = "ROW"
        elif kind == "NUMBER" and not depth and tokens and tokens[0].type in _NUMERIC_STATEMENTS:
            decimals = _DECIMAL_COMMA.match(text, position)
            position = decimals.end() if decimals else position
            raw = key = text[start:position]
        if line_start and tokens:
            if kind == "NAME" and tokens[-1].type == "WEIGHTS" and _FURTHER_CONCLUSION.match(text, start):
                # Textbooks stack weighted conclusions with no word between them.
                tokens.append(Word("_AND", raw, "and", start, position))
            elif _starts_anew(kind, tokens):
                yield tokens
                tokens, depth = [], 0
        tokens.append(Word(kind, raw, key, start, position))
        line_start, closed = False, kind in _CLOSED
    if tokens:
        yield tokens


def _unfinished(tokens: list[Word]) -> bool:
    return bool(tokens) and tokens[-1].type in _UNFINISHED


def _opener(text: str, position: int, before: list[Word]) -> Word | None:
    if not _unfinished(before) and (match := _OPENER.match(text, position)):
        word = match[1].lower()
        if word != "rule":
            return Word(OPENERS[word], match[1], word, position, match.end())
        heading = _LABEL.match(text, match.end())
        assert heading
        label = heading[1] or ""
        label = unquote(label) if re.fullmatch(STRING, label) else label
        return Word("RULE", label, word, position, position + len(text[position : heading.end()].rstrip()))
    if match := _NUMBERED.match(text, position):
        return Word("RULE", match[1], "rule", position, match.end(1) + 1)
    return None


def _clause(text: str, position: int) -> Word | None:
    match = _CLAUSE.match(text, position)
    if not match or not match.lastgroup:
        return None
    raw = match[match.lastgroup].rstrip()
    return Word(match.lastgroup, raw, key_of(raw), match.start(match.lastgroup), match.end())


def _starts_anew(kind: str, before: list[Word]) -> bool:
    """Whether a line that opens with this kind of token cannot belong to the statement before it."""
    if kind == "_IF":
        return before[-1].type not in ("RULE", "_ELSE")
    if kind not in ("NAME", "STRAY") or _unfinished(before):
        return False
    # Inside a rule's condition, the likelier fault is a missing `and`.
    return before[0].type not in ("RULE", "_IF") or any(token.type == "_THEN" for token in before)
