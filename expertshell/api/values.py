"""Python values as answers. Each means what the same cell means in a table."""

from collections.abc import Mapping
from struct import Struct
from typing import TypeAlias

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.inference.evaluation import Evaluation, evaluate
from expertshell.inference.network import Cases, Network
from expertshell.language.answers import Answer, allowed
from expertshell.language.cells import cell_text, column_key, parse_cell
from expertshell.language.rulebase import Variable
from expertshell.language.syntax import Kind, key_of

# By name: a text, a boolean, a number, None, a list of choices, or a mapping from choices to sureness.
Given: TypeAlias = Mapping[str, object]

_MAX_REMEMBERED = 200_000
_MAX_REMEMBERED_LENGTH = 100

# A row of the network and the number that an answer puts there. Bytes are the quickest to join.
_PACKED = Struct("=qd")
_UNPACKED = np.dtype([("row", np.int64), ("number", np.float64)])


def answer_of(variable: Variable, value: object) -> Answer:
    try:
        return parse_cell(variable, cell_text(variable, value))
    except ExpertShellError as error:
        named = f"`{variable.name}`" in error.message
        message = error.message if named else f"`{variable.name}`: {error.message}"
        raise ExpertShellError(message, error.help or allowed(variable)) from None


class _Remembered(dict[object, bytes]):
    """One question's answers, packed. Threads may share it: at worst an answer is parsed twice."""

    def __init__(self, variable: Variable, rows: tuple[int, ...], room: int) -> None:
        self._variable, self._rows, self._room = variable, rows, room
        limits = variable.question and variable.question.limits
        self._limits = (limits or (-1e308, 1e308)) if variable.kind is Kind.NUMBER else None

    def __missing__(self, value: object) -> bytes:
        if self._limits and type(value) in (int, float) and self._limits[0] <= value <= self._limits[1]:  # type: ignore[operator]
            return _PACKED.pack(self._rows[0], value)
        packed = b"".join(map(_PACKED.pack, self._rows, answer_of(self._variable, value).values))
        # As keys, True and 1 are the same, which they are as answers only to a yes/no question.
        if (
            len(value) <= _MAX_REMEMBERED_LENGTH
            if isinstance(value, str)
            else value is None or (self._variable.kind is Kind.YES_NO and isinstance(value, int | np.bool_))
        ):
            if len(self) >= self._room:
                self.clear()
            self[value] = packed
        return packed


class Reader:
    """Reads a caller's answers to one rule base."""

    def __init__(self, network: Network) -> None:
        self.network = network
        variables, inputs = network.base.variables, network.wiring.inputs
        room = max(8, _MAX_REMEMBERED // max(1, len(inputs)))
        self._remembered = {
            variables[key].name: _Remembered(variables[key], rows, room) for key, rows in inputs.items()
        }

    def variable(self, name: str) -> Variable:
        """Letter case does not count, and `_` may stand for a space."""
        base, name = self.network.base, str(name)
        return base.variables.get(key_of(name)) or base.variables.get(column_key(name)) or base.variable(name)

    def spelt(self, given: Given) -> dict[str, str]:
        """The same answers as texts, under the rule file's own names."""
        if not hasattr(given, "items"):
            raise ExpertShellError(f"answers are a dict, not {type(given).__name__}", "write {name: answer}")
        texts: dict[str, str] = {}
        for name, value in given.items():
            variable = self.variable(name)
            if variable.name in texts:
                raise ExpertShellError(f"`{variable.name}` is answered twice, once as `{name}`", "keep one")
            texts[variable.name] = cell_text(variable, value)
        return texts

    def parsed(self, given: Given) -> dict[str, Answer]:
        named = ((self.variable(name), text) for name, text in self.spelt(given).items())
        return {variable.key: answer_of(variable, text) for variable, text in named}

    def evaluated(self, given: Given) -> tuple[Evaluation, Given]:
        """The result, and a copy of the answers that the caller cannot change."""
        try:
            return self._from_memory(kept := {**given}), kept
        except (KeyError, TypeError):  # another spelling of a name, or a list
            texts = self.spelt(given)
        if texts.keys() <= self._remembered.keys():
            return self._from_memory(texts), texts
        return evaluate(self.network, self.parsed(texts)), texts

    def _from_memory(self, given: Given) -> Evaluation:
        known = map(self._remembered.__getitem__, given)
        cells = np.frombuffer(b"".join(map(dict.__getitem__, known, given.values())), _UNPACKED)
        values = self.network.blank.copy()
        values[cells["row"]] = cells["number"]
        return Evaluation(self.network, self.network.run(Cases(values)))
