"""Cuts a file into statements, each a list of tokens, so that one fault never hides the next."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, takewhile

from expertshell.files.numbers import SIGNED, UNSIGNED
from expertshell.syntax.tree import Word
from expertshell.values import TYPES
from expertshell.values.words import STRING, key_of, unquote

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
TABLE_OPENERS = ("_HYPOTHESES", "_DECIDE", "TABLE")
# These open a statement only where they can be neither a label nor a further conclusion.
WEAK_OPENERS = {"currency": "SETTING", "refuse": "_REFUSE"}
# The types whose keyword is not followed by choices.
_PLAIN_TYPES = [keyword for keyword in TYPES if not keyword.endswith(" of")]
CLAUSES = (
    *TYPES, "from model", "ahead", "unit", "uncertain", "required", "help", "when", "default", "because",
)  # fmt: skip

# By exclusion, because \w leaves out the combining marks that many scripts need.
_LETTER = r"[^\s\x00-/:-@\[-^`{-\x9f“”„‘’«»≤≥≠⩽⩾≦≧∧∨¬−–×÷\u200b\ufeff]"
_JOINER = r"[-–'’.]"
_BLANK = r"(?:[^\S\n]|[\u200b\ufeff])"
_GAP = r"[^\S\n]"
WORD_END = rf"(?!{_JOINER}?{_LETTER})"
_WORD = rf"{_LETTER}++(?:{_JOINER}{_LETTER}++)*+"
_RESERVED = rf"(?ai:{'|'.join(RESERVED)}){WORD_END}"
_NEXT_WORD = rf"{_GAP}++(?!{_RESERVED}){_WORD}"
NAME = rf"(?!{_RESERVED}){_WORD}(?:{_NEXT_WORD})*+"


_TOKEN = re.compile(
    rf"""{_BLANK}*+ ((?:[\n\#](?:(?<=\#).*+)?+[\s\u200b\ufeff]*+)++)?+ (
      (?P<reserved>{_RESERVED})
    | (?P<NUMBER>(?>{UNSIGNED.replace("[.,]", "[.]")})(?!{_JOINER}?{_LETTER}|{_NEXT_WORD}))
    | (?P<NAME>{_WORD}(?:{_NEXT_WORD})*+)
    | (?P<WEIGHTS>[{{\[](?:,{_GAP}*\n|[^{{}}\[\]\n])*+[}}\]])
    | (?P<STRING>{STRING})
    | (?P<symbol>[-−–+<>!=]=|<>|.)
    )""",
    re.VERBOSE,
)
_OPENER = re.compile(rf"((?ai:{'|'.join(OPENERS)})){WORD_END}(?:{_GAP}*:)?")
_WEAK_OPENER = re.compile(rf"((?ai:{'|'.join(WEAK_OPENERS)})){WORD_END}(?:{_GAP}*:)?")
# Any other word opens a table, if a name follows it and a row stands below.
_TABLE = re.compile(rf"({_WORD}){_GAP}++(?:{NAME}|{STRING})(?:{_GAP}*+(?:\#.*+)?+\n)++{_GAP}*+\|")
LABEL = rf"(?:{_GAP}*(?!(?ai:if){WORD_END}){_WORD})++"
_LABEL = re.compile(rf"{_GAP}*(?:\#(?=[0-9]))?(?:({LABEL})|({STRING}))?{_GAP}*[.:)]?")
_NUMBERED = re.compile(rf"\(?([0-9]+|{_WORD})[.:)]\s*+(?=(?ai:if){WORD_END})")
_TYPE = "|".join(
    keyword.replace(" ", f"{_GAP}+").replace("/", f"{_GAP}*/{_GAP}*") for keyword in _PLAIN_TYPES
)
_LIMIT = rf"(?:[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}|{SIGNED})"
_ANSWER = rf"(?:{STRING}|[^\#\n])*+"
_OTHERWISE = re.compile(rf"{_GAP}*+({_ANSWER})")
_ONE_OF = re.compile(rf"one{_GAP}+of{WORD_END}", re.IGNORECASE)
_GOAL_CHOICES = re.compile(rf"{_GAP}+(?:one|any){_GAP}+of{WORD_END}", re.IGNORECASE)
_CLAUSE = re.compile(
    rf"""(?:
      (?P<CHOICES>(?:one|any){_GAP}+of{WORD_END})
    | (?P<TYPE>(?:{_TYPE})(?:{_GAP}+from{_GAP}+{_LIMIT})?(?:{_GAP}+to{_GAP}+{_LIMIT})?{WORD_END})
    | (?P<UNIT>unit{WORD_END}) | (?P<REQUIRED>required{WORD_END})
    | (?P<MODEL>from{_GAP}+model{WORD_END}) | (?P<AHEAD>ahead{_GAP}+{SIGNED}{WORD_END})
    | (?P<UNCERTAIN>uncertain{WORD_END}) | (?P<HELP>help{WORD_END}) | (?P<WHEN>when{WORD_END})
    | default{WORD_END}{_GAP}*+(?P<DEFAULT>{_ANSWER}) | (?P<_BECAUSE>because{WORD_END})
    ):?""",
    re.VERBOSE | re.IGNORECASE,
)
_RULER = re.compile(r"\|[:| \t]*+[-–][-–:| \t]*+$", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r",[0-9]+")
_FURTHER_CONCLUSION = re.compile(rf"{NAME}{_GAP}+(?i:is){_GAP}[^{{\[\n]*[{{\[]")

_SYMBOLS = {
    **{sign: ("COMPARE", sign) for sign in ("<", "<=", ">", ">=", "!=")},
    **dict.fromkeys("≤⩽≦", ("COMPARE", "<=")),
    **dict.fromkeys("≥⩾≧", ("COMPARE", ">=")),
    "∧": ("_AND", "and"),
    "∨": ("_OR", "or"),
    "¬": ("NOT", "not"),
    "≠": ("COMPARE", "!="),
    "<>": ("COMPARE", "!="),
    "=": ("EQUALS", "="),
    "==": ("EQUALS", "="),
    "+=": ("ADDS", "+="),
    **dict.fromkeys(("-=", "−=", "–="), ("ADDS", "-=")),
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
    "COMPARE", "EQUALS", "ADDS", "PLUS", "MINUS", "TIMES", "POWER", "CHOICES", "WHEN", "_ONE_OF",
})  # fmt: skip
# No name can go on after one of these, so a clause may follow on the same line.
_CLOSED = frozenset({"STRING", "WEIGHTS", "TYPE", "AHEAD", "UNCERTAIN", "REQUIRED"})
_WITHIN_A_RULE = frozenset(RESERVED.values()) - {"_IF"}
# How many tokens back the context of one may lie, so that a giant statement takes linear time.
_REACH = 200
# A file has many tokens, and this is twice as fast as calling the class.
_new_word: Callable[[tuple[str, str, str, int, int]], Word] = partial(tuple.__new__, Word)


def statements(text: str) -> Iterator[list[Word]]:
    """The tokens of each statement. A character that fits nothing becomes a STRAY token."""
    tokens: list[Word] = []
    meanings: dict[str, tuple[str, str, str]] = {}
    position, kind = 0, ""
    while match := _TOKEN.match(text, position):
        raw, line_start, closed = match[2], match[1] or not position, kind in _CLOSED
        start, position = match.span(2)
        kind, spelling, key = meanings.get(raw) or meanings.setdefault(raw, _meaning(match))
        token = _new_word((kind, spelling, key, start, position))
        if kind == "NAME" and key.startswith("one of") and _starts_list(text, token, tokens):
            token = _list_opener(text, token)
            kind, position = token.type, token.end
        elif kind == "NAME" and len(tokens) == 1 and tokens[0].type == "_GOAL":
            token = _goal_name(text, token)
            position = token.end
        elif (
            len(tokens) == 2
            and tokens[0].type == "_GOAL"
            and not line_start
            and (clause := _clause(text, start, tokens))
        ):
            token, kind, position = clause, clause.type, clause.end
        elif kind == "_ELSE" and tokens and tokens[0].type == "_ASK" and _follows_when(tokens):
            token = _otherwise(text, token)
            kind, position = token.type, token.end
        elif (line_start or closed or kind == "NUMBER") and kind not in _WITHIN_A_RULE:
            token, starts_anew = _in_context(text, token, tokens, bool(line_start), closed)
            kind, position = token.type, token.end
            if starts_anew and tokens:
                yield tokens
                tokens = []
            if kind == "RULER":
                continue
        tokens.append(token)
    if tokens:
        yield tokens


def start_of_token(text: str, number: int) -> int | None:
    """Where the token after that many starts, if there is one. This is far quicker than making them."""
    # Without a last token, the search would start afresh at each of the blanks that end the text.
    matches = _TOKEN.finditer(text + "\n.") if len(text) > number else iter(())
    match = next(islice(matches, number, None), None)
    return match.start(2) if match and match.start(2) < len(text) else None


def words(text: str, start: int, end: int) -> list[Word]:
    """The tokens of a lone expression, in which no word opens a statement or a clause."""
    found = []
    while match := _TOKEN.match(text, start, end):
        found.append(Word(*_meaning(match), *match.span(2)))
        start = match.end()
    return found


def _meaning(match: re.Match[str]) -> tuple[str, str, str]:
    """A token's type, text and key, wherever it stands."""
    raw = match[2]
    if match["reserved"]:
        return RESERVED[raw.lower()], raw, raw.lower()
    if match["NAME"] or match["STRING"]:
        text = raw if match["NAME"] else unquote(raw)
        return "NAME" if match["NAME"] else "STRING", text, key_of(text)
    kind, key = (
        _SYMBOLS.get(raw, ("STRAY", raw))
        if match["symbol"]
        else ("NUMBER" if match["NUMBER"] else "WEIGHTS", raw)
    )
    return kind, raw, key


def _in_context(
    text: str, token: Word, before: list[Word], line_start: bool, closed: bool
) -> tuple[Word, bool]:
    """What a token is at the start of a line or a clause, and whether it opens a statement."""
    kind, start = token.type, token.start
    if kind == "_IF":
        return token, line_start and not (before and before[-1].type in ("RULE", "_ELSE"))
    if line_start and (opener := _opener(text, start, before)):
        return opener, True
    if (
        kind == "NAME"
        and (closed or (line_start and not _unfinished(before)))
        and (clause := _clause(text, start, before))
    ):
        return clause, False
    if kind == "NUMBER" and (decimals := _DECIMAL_COMMA.match(text, token.end)) and _takes_no_list(before):
        return Word(kind, token.text + decimals[0], token.text + decimals[0], start, decimals.end()), False
    if not line_start:
        return token, False
    if kind == "_BAR":
        ruler = _RULER.match(text, start)
        return token._replace(type="RULER", end=ruler.end()) if ruler else token._replace(type="ROW"), False
    if kind == "NAME" and before and before[-1].type == "WEIGHTS" and _FURTHER_CONCLUSION.match(text, start):
        # Textbooks stack weighted conclusions with no word between them.
        return Word("_AND", "and", "and", start, start), False
    if kind == "NAME" and not _unfinished(before) and (weak := _WEAK_OPENER.match(text, start)):
        return Word(WEAK_OPENERS[weak[1].lower()], weak[1], weak[1].lower(), start, weak.end()), True
    if kind == "NAME" and not _unfinished(before) and (table := _TABLE.match(text, start)):
        return Word("TABLE", table[1], table[1].lower(), start, table.end(1)), True
    if kind not in ("NAME", "STRAY") or not before or _unfinished(before):
        return token, False
    # Inside a rule's condition, the likelier fault is a missing `and`.
    concluding = any(each.type == "_THEN" for each in before[-_REACH:])
    return token, concluding or before[0].type not in ("RULE", "_IF")


def _takes_no_list(before: list[Word]) -> bool:
    """Whether `0,5` can only be a number here: in a table, a prior or a setting, and in no brackets."""
    if not before or before[0].type not in ("SETTING", "_PRIOR", *TABLE_OPENERS):
        return False
    kinds = (each.type for each in islice(reversed(before), _REACH))
    cell = list(takewhile(lambda kind: kind not in ("_BAR", "ROW"), kinds))
    return len(cell) < _REACH and cell.count("_OPEN") == cell.count("_CLOSE")


def _unfinished(tokens: list[Word]) -> bool:
    return bool(tokens) and tokens[-1].type in _UNFINISHED


def _opener(text: str, position: int, before: list[Word]) -> Word | None:
    if not _unfinished(before) and (match := _OPENER.match(text, position)):
        word = match[1].lower()
        if word != "rule":
            return Word(OPENERS[word], match[1], word, position, match.end())
        heading = _LABEL.match(text, match.end())
        assert heading
        label = heading[1] or (unquote(heading[2]) if heading[2] else "")
        return Word("RULE", label, word, position, position + len(text[position : heading.end()].rstrip()))
    # A wrapped statement may end in `b)`, right above the next `if`.
    if (match := _NUMBERED.match(text, position)) and not ("\n" in match[0] and _unfinished(before)):
        return Word("RULE", match[1], "rule", position, match.end(1) + 1)
    return None


def _clause(text: str, position: int, before: list[Word]) -> Word | None:
    match = _CLAUSE.match(text, position)
    if not match or not match.lastgroup:
        return None
    # Outside a question, `date` and `unit` may start the name of a further conclusion.
    if match.lastgroup in ("TYPE", "UNIT", "REQUIRED") and before and before[0].type != "_ASK":
        return None
    raw = match[match.lastgroup].rstrip()
    return Word(match.lastgroup, raw, key_of(raw), match.start(match.lastgroup), match.end())


def _follows_when(before: list[Word]) -> bool:
    return not _unfinished(before) and any(token.type == "WHEN" for token in before)


def _otherwise(text: str, keyword: Word) -> Word:
    """The answer after `when … else`, which is the rest of its line."""
    match = _OTHERWISE.match(text, keyword.end)
    assert match
    raw = match[1].rstrip()
    return Word("OTHERWISE", raw, key_of(raw), match.start(1), match.end())


def _list_opener(text: str, token: Word) -> Word:
    match = _ONE_OF.match(text, token.start)
    return Word("_ONE_OF", "one of", "one of", token.start, match.end() if match else token.start)


def _starts_list(text: str, token: Word, before: list[Word]) -> bool:
    """Whether `one of` starts a list here: after `is` in a condition, and before a value and a comma.

    Anywhere else it is the start of a value, as in `suspect is one of us`.
    """
    kinds = [each.type for each in before[-2:]]
    if kinds[-1:] != ["_IS"] and kinds != ["_IS", "NOT"]:
        return False
    parts = (each.type for each in reversed(before) if each.type in ("_IF", "_THEN", "_ELSE"))
    if next(parts, "_IF") != "_IF" or not (opener := _ONE_OF.match(text, token.start)):
        return False
    return _list_follows(text, opener.end())


def _list_follows(text: str, position: int) -> bool:
    following = islice(_TOKEN.finditer(text, position), 3)
    kinds = [kind for kind, _, _ in map(_meaning, following) if kind != "MINUS"]
    return kinds[1:2] == ["_COMMA"] and kinds[0] in ("NAME", "STRING", "NUMBER")


def _goal_name(text: str, token: Word) -> Word:
    """The name in `goal status one of approved, declined`, which was read together with what follows it."""
    choices = _GOAL_CHOICES.search(text, token.start, token.end)
    if choices is None or not _list_follows(text, choices.end()):
        return token
    name = text[token.start : choices.start()]
    return Word("NAME", name, key_of(name), token.start, choices.start())
