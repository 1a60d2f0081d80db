"""Python values as answers. Each means what the same cell means in a table."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeAlias

from expertshell.errors import ExpertShellError
from expertshell.files.notation import Notation
from expertshell.files.values import value_text
from expertshell.inference.network import Network
from expertshell.rulebase.answers import check_answerable, column_key
from expertshell.rulebase.base import Variable
from expertshell.values.base import Answer
from expertshell.values.words import key_of

# By name: a text, a boolean, a number, a date, None, a list of choices, or choices with their sureness.
Given: TypeAlias = Mapping[str, object]

_MAX_REMEMBERED = 200_000
_MAX_REMEMBERED_LENGTH = 100
_REMEMBERED_TYPES = frozenset({str, bool, type(None)})


def answer_of(variable: Variable, value: object, notation: Notation, shortcuts: bool = False) -> Answer:
    """`shortcuts` also takes what a person may type: a menu number, or the start of a choice."""
    check_answerable(variable)
    try:
        try:
            return variable.type.from_value(value, notation)
        except ExpertShellError:
            if not shortcuts or not variable.type.menu:
                raise
            return variable.type.from_keys(value_text(value), notation)
    except ExpertShellError as error:
        named = f"`{variable.name}`" in error.message
        message = error.message if named else f"`{variable.name}`: {error.message}"
        raise ExpertShellError(message, error.help or variable.type.hint) from None


class AnswerReader:
    """Reads a caller's answers to one rule base. Threads may share it: at worst an answer is read twice."""

    def __init__(self, network: Network) -> None:
        self.network = network
        # Programs give the same few choices again and again. Numbers, dates and texts are never kept.
        self._remembered: dict[tuple[str, object], tuple[str, Answer]] = {}

    def variable(self, name: str) -> Variable:
        """Letter case does not count, and `_` may stand for a space."""
        base, name = self.network.base, str(name)
        return base.variables.get(key_of(name)) or base.variables.get(column_key(name)) or base.variable(name)

    def parsed(self, given: Given, shortcuts: bool = False) -> dict[str, Answer]:
        """The answers by the keys of their names."""
        if not hasattr(given, "items"):
            raise ExpertShellError(f"answers are a dict, not {type(given).__name__}", "write {name: answer}")
        remembered = self._remembered
        pairs = [
            (type(item[1]) in _REMEMBERED_TYPES and remembered.get(item)) or self._read(*item, shortcuts)
            for item in given.items()
        ]
        answers = dict(pairs)
        if len(answers) < len(pairs):
            counts = Counter(key for key, _ in pairs)
            repeats = [(key, name) for (key, _), name in zip(pairs, given, strict=True) if counts[key] > 1]
            key, name = repeats[-1]
            own = self.network.base.variables[key].name
            raise ExpertShellError(f"`{own}` is answered twice, once as `{name}`", "keep one")
        return answers

    def _read(self, name: str, value: object, shortcuts: bool) -> tuple[str, Answer]:
        variable = self.variable(name)
        found = variable.key, answer_of(variable, value, self.network.base.load_request.notation, shortcuts)
        is_worth_keeping = type(value) in _REMEMBERED_TYPES and len(str(value)) <= _MAX_REMEMBERED_LENGTH
        if is_worth_keeping and not shortcuts and not variable.type.is_scalar:
            if len(self._remembered) >= _MAX_REMEMBERED:
                self._remembered.clear()
            self._remembered[name, value] = found
        return found
