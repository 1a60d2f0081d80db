"""Answers that are given by name: `today=rain`, or several in a row."""

import re

from expertshell.errors import ExpertShellError
from expertshell.files.notation import PLAIN, Notation
from expertshell.rulebase.base import RuleBase, Variable
from expertshell.values.base import Answer, check_length
from expertshell.values.words import STRING, key_of

_GAP = re.compile(r"[\s,;]+")
_EQUALS_OR_QUOTED = re.compile(f"=|{STRING}")


def column_key(name: str) -> str:
    """The key of a name as programs and tables write it, with `_` for a space."""
    return key_of(name.replace("_", " "))


def check_answerable(variable: Variable) -> None:
    if variable.source.is_decision:
        raise ExpertShellError(f"`{variable.name}` is a decision, which takes no answer")


def parse_answer(
    variable: Variable, text: str, notation: Notation = PLAIN, *, in_full: bool = False
) -> Answer:
    """A typed answer. `in_full` takes no shortcut, which may mean something else once rules are edited."""
    check_answerable(variable)
    return variable.type.from_text(text, notation) if in_full else variable.type.from_keys(text, notation)


def parse_settings(base: RuleBase, text: str, *, in_full: bool = False) -> dict[str, Answer]:
    """`NAME=ANSWER`, or several in a row. One alone may also read `NAME is ANSWER` or `NAME ANSWER`."""
    check_length(text)
    notation = PLAIN if in_full else base.load_request.notation

    def named(start: int, end: int) -> Variable | None:
        return base.variables.get(key_of(text[start:end]).strip('"'))

    signs = [match.span() for match in _EQUALS_OR_QUOTED.finditer(text) if match[0] == "="]
    separators = signs or [match.span() for match in re.finditer(r"\s+(?:is\s)?", text, re.IGNORECASE)][::-1]
    variable, start = next(((found, end) for at, end in separators if (found := named(0, at))), (None, 0))
    if variable is None:
        variable = base.variable(text.partition("=")[0])
        example = next(iter(variable.type.menu.values()), "1")
        raise ExpertShellError(f"`{variable.name}` needs an answer", f"write `{variable.name}={example}`")
    answers = {}
    reach = max(map(len, base.variables)) + 50 if len(signs) > 1 else 0  # with room for quotes and spaces
    for at, end in signs:
        # The next name is the longest one that ends at its `=`.
        gaps = (gap.end() for gap in _GAP.finditer(text, max(start, at - reach), at))
        if gap := next((gap for gap in gaps if named(gap, at)), None):
            answers[variable.key] = parse_answer(
                variable, text[start:gap].rstrip(",; "), notation, in_full=in_full
            )
            variable, start = named(gap, at) or variable, end
    return answers | {variable.key: parse_answer(variable, text[start:], notation, in_full=in_full)}
