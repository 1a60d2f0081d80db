"""Says what is wrong with a statement that did not parse, in an author's words."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from expertshell.errors import listing
from expertshell.syntax.lexer import CLAUSES, OPENERS, RESERVED, WEAK_OPENERS
from expertshell.syntax.tree import Word

_RULE = "a rule reads `if sky is overcast and not windy then rain {cf 0.7}`"
_SHAPES = {
    "RULE": _RULE,
    "_IF": _RULE,
    "_ASK": 'a question reads `ask sky "What is the sky like?" one of overcast, clear`',
    "_GOAL": "a goal is a name alone, as in `goal tomorrow`",
    "_PRIOR": "a prior reads `prior tomorrow is rain = 0.5`",
    "_LET": "a formula reads `let bmi = weight / height ^ 2`",
    "_ADVICE": 'advice reads `advice tomorrow is rain "Take an umbrella."`',
    "_REFUSE": 'a refusal reads `refuse "That day has not come yet." when born > today()`',
    "_INCLUDE": 'write `include "other.rules"`',
    "_HYPOTHESES": "a name comes first, then rows such as `| fever | 0.9 | 0.1 |`",
    "_DECIDE": "a name comes first, then rows such as `| take | -1 | -1 |`",
    "TABLE": "a table has a keyword and a name, then rows such as `| fever | 0.9 | 0.1 |`",
    "_QUERY": "a query reads `P(difficulty is easy | solved)` or `E(X * Y)`",
    "SETTING": 'a setting takes one value, as in `calculus bayes` or `title "The weather"`',
}
_STRAYS = {
    **dict.fromkeys('"“„”«»', "this quotation is never closed on its line"),
    **dict.fromkeys("{[", "these weights are never closed"),
    **dict.fromkeys("}]", "this closes weights that were never opened"),
}
_STRAY_HINTS = {
    **dict.fromkeys('"“„”«»', 'end it with `"`; a long text may go on in a second pair of quotes'),
    **dict.fromkeys("{[}]", "weights read `{cf 0.7}` or `[LS 2.5, LN 0.6]`"),
    **dict.fromkeys("'‘’", 'use double quotes, as in "does not start"'),
    "&": "write `and`",
    "!": "write `not`",
    "%": "write a share as a number from 0 to 1, so 95% is 0.95",
    ".": "a statement ends without a full stop",
}


def explain(tokens: list[Word], found: Word, expected: Collection[str], text: str) -> tuple[Word, str, str]:
    """The word to point at, the message and a hint."""
    index = len(tokens) if found.type == "$END" else tokens.index(found)
    shown = text[found.start : found.end][:40]
    if index == 0:
        keywords = [*OPENERS, *WEAK_OPENERS, "if", "then", "else", "and", *CLAUSES]
        close = get_close_matches(found.key.partition(" ")[0], keywords, 1) if found.type == "NAME" else []
        hint = "a statement starts with `if`, `rule`, `ask`, `goal` or another keyword; a comment with `#`"
        return found, f"no statement starts with `{shown}`", f"did you mean `{close[0]}`?" if close else hint
    last = tokens[index - 1]
    hint = _hint(tokens, index, found, text) or _SHAPES[tokens[0].type]
    if found.type == "STRAY":
        message = _STRAYS.get(found.text, f"`{shown}` has no meaning here")
        return found, message, _STRAY_HINTS.get(found.text, "put a name that holds it in double quotes")
    wanted = _wanted(tokens[:index], expected)
    if found.type == "$END":
        return last, f"{wanted or 'something'} is missing after `{text[last.start : last.end][:40]}`", hint
    return found, f"expected {wanted}, not `{shown}`" if wanted else f"`{shown}` does not belong here", hint


def _wanted(before: list[Word], expected: Collection[str]) -> str:
    kinds = [token.type for token in before]
    if "NAME" in expected:
        return "a value" if "_IS" in kinds[-2:] or "CHOICES" in kinds else "a name"
    if kinds.count("_OPEN") > kinds.count("_CLOSE"):
        return "`)`"
    if kinds.count("_IF") > kinds.count("_THEN"):
        return "`then`"
    if kinds[0] == "_PRIOR":
        return "" if "EQUALS" in kinds else "`=`"
    if kinds[0] == "_ADVICE":
        return "" if "STRING" in kinds[2:] else "a text in quotes"
    words = {"_IF": "`if`", "STRING": "a text in quotes", "EQUALS": "`=`", "ROW": "a row"}
    return listing([word for kind, word in words.items() if kind in expected], "or") * (len(expected) <= 2)


def _hint(tokens: list[Word], index: int, found: Word, text: str) -> str:
    last = tokens[index - 1]
    same_line = "\n" not in text[last.end : found.start]
    if found.type == "AHEAD" or any(token.type == "MODEL" for token in tokens[max(0, index - 3) : index]):
        return 'write `from model "artur"`, or `from model "artur" ahead 2` for the state two steps on'
    if found.type == "_COMMA" and last.type == "NUMBER" and text[found.end : found.end + 1].isdigit():
        if re.match(",[0-9]{3}(?![0-9])", text[found.start : found.start + 5]):
            return "write thousands without a separator, and decimals after a point: `1200`, `2.5`"
        return "outside weights and tables, a number has a decimal point: `2.5`"
    if last.type == "WEIGHTS" and found.type in ("_AND", "_OR", "_UNLESS"):
        return "weights follow the whole condition, just before `then`"
    if last.type == "_IS" and found.type in ("COMPARE", "EQUALS"):
        return "compare a number without `is`, as in `age >= 65`"
    if found.type in ("COMPARE", "EQUALS") and index > 1 and tokens[index - 2].type == "COMPARE":
        return "join `=` to another comparison with `and`; only `<` and `>` chain, as in `18 <= age < 65`"
    if last.type == "TYPE" and found.key.startswith(("from ", "to ")) and found.key.endswith("today"):
        return 'a limit is a fixed date; write `refuse "…" when born > today()`'
    if found.type == "STRING" and (keyword := re.search(r" (because|help)$", last.key)):
        return f"`{keyword[1]}` starts a line of its own"
    if last.type == "_ELSE" and tokens[index - 2].type == "NAME" and found.type != "NAME":
        return _reserved(last)
    if not same_line:
        return "is an `and` or `then` missing at the start of this line?" if found.type == "NAME" else ""
    if found.type == "_OR" and tokens[0].type == "_ASK":
        return "separate the choices with commas, or put a choice that holds `or` in quotes"
    if found.type == "_ELSE" and last.type == "NAME":
        return _reserved(found)
    if found.type == "_OR" and any(token.type == "_THEN" for token in tokens[:index]):
        return "a rule cannot conclude one thing or another; give each a weight and join them with `and`"
    in_rule = tokens[0].type in ("RULE", "_IF")
    if found.type in RESERVED.values() and not (in_rule and found.type in ("_THEN", "_IF", "_ELSE")):
        in_name = last.type == "NAME" and (found.type != "_IS" or tokens[0].type == "_ASK")
        if in_name or found.type in ("KNOWN", "UNKNOWN"):
            return _reserved(found)
    return ""


def _reserved(word: Word) -> str:
    return f'`{word.text}` is reserved; put a name that holds it in quotes, as in "does not start"'
