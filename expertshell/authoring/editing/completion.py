"""Completion in an editor. The lexer says what has been begun at the cursor, and the parser what may come."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from pathlib import Path
from typing import Literal, NamedTuple

from expertshell.authoring.editing.mentions import read, spelled
from expertshell.authoring.editing.projects import Project
from expertshell.errors import ExpertShellError, Source
from expertshell.files.text import source_of
from expertshell.rulebase.base import RuleBase, Variable
from expertshell.rulebase.tables.grids import THEN
from expertshell.syntax import lexer
from expertshell.syntax.cells import read_formula
from expertshell.syntax.functions import FUNCTIONS
from expertshell.syntax.parser import expected_after
from expertshell.syntax.table_model import Policy
from expertshell.syntax.table_tokens import cells_of
from expertshell.syntax.tree import Calculus, Call, Strategy, Word
from expertshell.syntax.weights import RANGES
from expertshell.values.words import STRING, key_of

MAX_OFFERS = 200

# Put at the cursor, so that what is being typed is a token even if it is empty or spells a keyword so far.
_LETTER = "x"
_KEYWORDS = {
    word: next(lexer.statements(f"{word} 1"))[0].type
    for word in (*lexer.RESERVED, *lexer.OPENERS, *lexer.WEAK_OPENERS, *lexer.CLAUSES)
}
_SETTINGS: dict[str, Iterable[str]] = {"calculus": Calculus, "questions": Strategy, "enough": ["settled"]}
_DECLARING = ("_ASK", "_LET", *lexer.TABLE_OPENERS)
# What stands before the entry that is being typed in a cell.
_EARLIER_ENTRIES = re.compile(rf"(?i:not\s+)?(?:(?:{STRING}|[^,\"])*,\s*)*")
# What stands before the name that is being typed in a formula.
_EARLIER_TERMS = re.compile(r"(?i:.*(?:[<>=*/+^(\[,]|\s-|\.\.|\sto\s)\s*)?")


class Offer(NamedTuple):
    """One completion. The menu shows `label`, and choosing it inserts `text`."""

    label: str
    kind: Literal["name", "value", "keyword", "function"]
    text: str
    detail: str = ""


def completions(project: Project, path: Path, offset: int) -> tuple[int, int, list[Offer]]:
    """The start and end of the text that a completion at `offset` replaces, and the completions."""
    text = source_of("", project.texts[path]).text + "\n"
    line_start, line_end = text.rfind("\n", 0, offset) + 1, text.index("\n", offset)
    *earlier, tokens = deque(lexer.statements(text[:offset] + _LETTER), 2) or [[]]
    if not tokens or tokens[-1].end <= offset:
        return offset, offset, []  # a comment
    # The half-written line would add half a name, and could swallow the next statement.
    base = read(project.edited({path: text[:line_start] + text[line_end:]})).base
    last, start, end = tokens[-1], tokens[-1].start, offset
    if tokens[0].type == "DECISION_TABLE":
        typed, found = _in_table(base, tokens)
        if typed.startswith('"') and text.startswith('"', offset):
            end += 1
        return offset - len(typed), end, _matching(found, typed.removeprefix('"'))
    opened = next((each for each in tokens if each.type == "STRAY" and each.start >= line_start), None)
    offers: Iterable[Offer] = ()
    if opened and opened.text in "{[":
        start = last.start + len(last.text) - len(last.text.split()[-1])
        offers = _keywords(RANGES)
    elif opened and opened.text == '"':
        start = opened.start + 1
        if text.startswith('"', offset):
            end += 1  # the closing quote is replaced too
        before = tokens[: tokens.index(opened)]
        found = _matching(_operands(base, before, expected_after(before)), text[start:offset])
        return opened.start, end, [each for each in found if each.kind != "function"]
    elif last.type in ("DEFAULT", "OTHERWISE"):
        start = offset - len(text[last.start : offset].rpartition(",")[2].lstrip())
        variable = base.variables.get(tokens[1].key) if tokens[1:] else None
        offers = _values(variable.type.menu.values()) if variable else ()
    elif last.type == "NAME":
        before = tokens[:-1] or (earlier[0] if earlier else [])
        expected = expected_after(before) if before else set()
        words = [word for word, kind in _KEYWORDS.items() if kind in expected and before]
        if "NAME" not in expected and (not before or before[-1].end <= line_start):
            words += ["if", "table", *lexer.OPENERS, *lexer.WEAK_OPENERS]
        offers = [*_operands(base, before, expected), *_keywords(dict.fromkeys(words))]
        found = _matching(offers, text[start:offset])
        return start, end, found + _following(before, last, text[start:offset])
    return start, end, _matching(offers, text[start:offset])


def _in_table(base: RuleBase, tokens: list[Word]) -> tuple[str, list[Offer]]:
    """What has been typed of a policy or of a cell's entry, and all that may stand there."""
    last = tokens[-1]
    if last.type == "POLICY":
        return last.text.removesuffix(_LETTER), list(_values(Policy))
    if last.type != "CELLS":
        return "", []
    header = next(each for each in tokens if each.type == "CELLS")
    headers, cells = cells_of(header.text), cells_of(last.text)
    cell = cells[-1].removesuffix(_LETTER)
    if last is header:
        then = THEN.match(cell) if cell.lower() != "then" else None
        typed = _after(_EARLIER_TERMS, cell[then.end() :] if then else cell)
        return typed, [*_names(base), *_keywords(["then"] if typed == cell else [])]
    if len(cells) > len(headers):
        return "", []
    return _in_cell(base, headers[len(cells) - 1], cell, is_first=len(cells) == 1)


def _in_cell(base: RuleBase, header: str, cell: str, is_first: bool) -> tuple[str, list[Offer]]:
    then = THEN.match(header)
    header = header[then.end() :] if then else header
    try:
        tested = read_formula(Word("NAME", header, "", 0, len(header)), Source("", header))
    except ExpertShellError:
        return "", []
    variable = base.variables.get(tested.key) if isinstance(tested, Word) else None
    if isinstance(tested, Call) or (variable and variable.type.dimension in ("number", "date")):
        typed = _after(_EARLIER_TERMS, cell)
        offers = [each for each in _names(base) if base.variables[key_of(each.label)].type.is_scalar]
    else:
        typed = cell if then else _after(_EARLIER_ENTRIES, cell)
        if variable:
            offers = list(_values((variable.choices or variable.type.menu).values()))
        else:
            offers = [] if isinstance(tested, Word) else list(_values(["yes", "no"]))
    words = ["-"]
    if not then and isinstance(tested, Word):
        words += ["known", "unknown"]
    if not then:
        words += ["not", "else"] if is_first else ["not"]
    return typed, [*offers, *_keywords(words if typed == cell else [])]


def _after(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return text[match.end() :] if match else text


def _names(base: RuleBase) -> Iterator[Offer]:
    for variable in base.variables.values():
        yield Offer(variable.name, "name", spelled(variable.name, is_value=False), _detail(variable))


def _matching(offers: Iterable[Offer], typed: str) -> list[Offer]:
    """The offers whose label has a word that starts with the typed text."""
    wanted = " " + key_of(typed + _LETTER).removesuffix(_LETTER)
    return list(islice((each for each in offers if wanted in " " + key_of(each.label)), MAX_OFFERS))


def _keywords(words: Iterable[str]) -> list[Offer]:
    return [Offer(word, "keyword", word) for word in words]


def _values(texts: Iterable[str]) -> Iterator[Offer]:
    return (Offer(str(text), "value", spelled(str(text), is_value=True)) for text in texts)


def _detail(variable: Variable) -> str:
    return variable.question.text if variable.question else variable.type.keyword


def _listed_name(before: list[Word]) -> Word | None:
    """The name before `is one of`, if a member of its list comes next."""
    rest = list(dropwhile(lambda word: word.type in ("_COMMA", "NAME", "STRING", "NUMBER"), reversed(before)))
    if before[-1].type not in ("_COMMA", "_ONE_OF") or not rest or rest[0].type != "_ONE_OF":
        return None
    return next(word for word in rest if word.type in ("NAME", "STRING"))


def _operands(base: RuleBase, before: list[Word], expected: set[str]) -> Iterator[Offer]:
    """The names, values and functions that may follow the tokens in `before`."""
    if not before or "NAME" not in expected or before[-1].type in _DECLARING:
        return
    stem = before[:-1] if before[-1].type == "NOT" else before
    if name := _listed_name(before) or (stem[-2] if stem[-1].type == "_IS" else None):
        if variable := base.variables.get(name.key):
            yield from _values((variable.choices or variable.type.menu).values())
    elif before[-1].type == "SETTING":
        yield from _values(_SETTINGS.get(before[-1].key, ()))
    elif "_OPEN" in expected or "NUMBER" not in expected:  # else it is a new choice
        yield from _names(base)
        yield from (Offer(name, "function", f"{name}(") for name in FUNCTIONS if "_OPEN" in expected)


def _following(before: list[Word], last: Word, typed: str) -> list[Offer]:
    """Complete the last word of a name to a keyword, as in `fever an` to `fever and`.

    The lexer reads an unfinished keyword as part of the name before it.
    """
    head, space, begun = typed.rpartition(" ")
    expected = expected_after([*before, last]) if space else set()
    words = (word for word, kind in lexer.RESERVED.items() if kind in expected)
    return [each._replace(text=f"{head} {each.text}") for each in _matching(_keywords(words), begun)]
