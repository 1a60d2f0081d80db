"""`{name}` in a question, its help, advice, a `because` or a refusal stands for that name's value."""

import re
from collections.abc import Callable, Iterator, Mapping

from expertshell.rulebase.base import Variable
from expertshell.syntax.tree import Advice, Question, Refusal, Rule, Statement
from expertshell.values.words import key_of

_PLACEHOLDER = re.compile(r"\{\{(?P<escaped>[^{}]+)\}\}|\{(?P<name>[^{}]+)\}")


def texts_of(statement: Statement) -> list[str]:
    """The texts of a statement that may show values."""
    if isinstance(statement, Question):
        return [statement.text, statement.help]
    if isinstance(statement, Advice | Refusal):
        return [statement.text]
    return [statement.because] if isinstance(statement, Rule) else []


def placeholders(text: str, variables: Mapping[str, Variable]) -> Iterator[tuple[Variable, int, int]]:
    """Each name that a text shows, with where it starts and ends there."""
    for match in _PLACEHOLDER.finditer(text):
        if match["name"] and (variable := variables.get(key_of(match["name"]))):
            yield variable, *match.span("name")


def shown_in(text: str, variables: Mapping[str, Variable]) -> list[Variable]:
    return [variable for variable, _, _ in placeholders(text, variables)] if "{" in text else []


def filled(text: str, variables: Mapping[str, Variable], shown: Callable[[Variable], str]) -> str:
    """The text with each name's value. `{{name}}` gives `{name}`; braces around anything else stay."""

    def replacement(match: re.Match[str]) -> str:
        variable = variables.get(key_of(match["name"] or match["escaped"]))
        if variable is None:
            return match[0]
        return shown(variable) if match["name"] else match[0][1:-1]

    return _PLACEHOLDER.sub(replacement, text)
