"""One cell of a table as an answer. It also takes what programs and spreadsheets write."""

import re
from typing import Any

from expertshell.files.names import folded
from expertshell.files.numbers import MISSING, SIGNED
from expertshell.files.values import is_several, value_text
from expertshell.language.answers import UNKNOWN, Answer, choices_of, parse_answer
from expertshell.language.rulebase import Variable
from expertshell.language.syntax import Kind, key_of
from expertshell.language.unparse import quoted

TRUTH_CELLS = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), True) | dict.fromkeys(
    ("no", "n", "false", "f", "0", "0.0"), False
)
DASHES = ("-", "–", "—")
PERCENTAGE = rf"^({SIGNED})\s*%$"
# Only a question with this in its text takes `55%`, as 55. Any other might want 0.55.
PERCENT_UNIT = re.compile(r"(?<![0-9])(?<![0-9] )%")


def column_key(name: str) -> str:
    return key_of(name.replace("_", " "))


def cell_text(variable: Variable, value: Any) -> str:
    """The cell that holds this value; an empty one for unknown."""
    if variable.tracker and variable.tracker.hidden and is_several(value):
        return variable.tracker.joined([cell_text(variable, step) or "?" for step in value])
    return value_text(value, lambda each: _item(variable, each))


def _item(variable: Variable, value: object) -> str:
    text = cell_text(variable, value)
    return quoted(text) if {*text} & {",", ";"} and key_of(text) in choices_of(variable) else text


def parse_cell(variable: Variable, text: str) -> Answer:
    choices, key, text = choices_of(variable), key_of(text), text.strip()
    if key not in choices:
        if text in MISSING or not key or (text in DASHES and "+" not in choices):
            return UNKNOWN
        if variable.kind is Kind.YES_NO and folded(text) in TRUTH_CELLS:
            text = "yes" if TRUTH_CELLS[folded(text)] else "no"
        elif key.removesuffix(".0") in choices:  # as a column of whole numbers with gaps is often saved
            text = key.removesuffix(".0")
        elif (
            variable.kind is Kind.NUMBER and variable.question and PERCENT_UNIT.search(variable.question.text)
        ):
            text = re.sub(PERCENTAGE, r"\1", text)
    return parse_answer(variable, text)
