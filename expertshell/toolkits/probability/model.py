"""The public probability model, which takes and returns names. The `prob` command calls it too."""

import os
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from expertshell.errors import ExpertShellError, listing
from expertshell.files import examples
from expertshell.files.display import Displayable, Element, TextTable
from expertshell.files.text import read_source
from expertshell.files.values import value_text
from expertshell.toolkits.probability import queries
from expertshell.toolkits.probability.answers import QueryAnswer, answer
from expertshell.toolkits.probability.building import VariableSet, values_of
from expertshell.toolkits.probability.files import VariableDefinition, read_definitions
from expertshell.toolkits.probability.formatting import label
from expertshell.toolkits.probability.variables import RandomVariable
from expertshell.values.words import key_of, quoted

# A condition as a query writes it, such as "sky is rain and not late"; or a value for each of some variables.
Event: TypeAlias = str | Mapping[str, object]


def load(path: str | os.PathLike[str], encoding: str | None = None) -> "ProbabilityModel":
    """The model in a YAML file, or the shipped example of that name."""
    if not isinstance(path, str | os.PathLike):
        raise ExpertShellError(f"a model is loaded from the name of a file, not from a {type(path).__name__}")
    found = examples.locate(os.fspath(path), examples.PROB, Path())
    return ProbabilityModel(read_definitions(read_source(found, encoding)))


class ProbabilityModel(Displayable):
    """Named random variables. An answer is a Fraction where it is exact, and otherwise a float.

    >>> load("exam").probability("difficulty is easy", given={"solved": True})
    Fraction(9, 31)
    """

    def __init__(self, definitions: Iterable[VariableDefinition] = ()) -> None:
        self.built = VariableSet(definitions)

    def __reduce__(self) -> tuple[object, ...]:
        return ProbabilityModel, (self.built.definitions,)

    @property
    def variables(self) -> dict[str, str]:
        """Each variable's name, with its formula, or else its values and parents."""
        return dict(self._descriptions)

    @cached_property
    def _descriptions(self) -> dict[str, str]:
        found = {}
        for definition in self.built.definitions:
            for name in definition.names:
                if definition.formula:
                    found[name.text] = definition.formula.text
                    continue
                values = values_of(self.built.variables[key_of(name.text)])
                found[name.text] = listing(map(label, values), "or")
                if definition.parents:
                    found[name.text] += f"; given {listing(each.text for each in definition.parents)}"
        return found

    def elements(self) -> list[Element]:
        return [TextTable(list(self.variables.items()))]

    def query(self, text: str, *, steps: bool = False, top: int | None = None) -> QueryAnswer:
        """Any query of `prob`, such as "P(solved | difficulty is easy)". The answer prints as it does there.

        `steps` adds the derivation of a probability, and `top` limits the bars of a distribution.
        """
        if top is not None and not (isinstance(top, int) and top > 0):
            raise ExpertShellError(f"`top` is a whole number above 0, not `{top}`")
        expression, scope = self.built.parse(_checked_text(text))
        return answer(scope, expression, steps, top)

    def probability(self, event: Event, given: Event | None = None) -> Fraction | float:
        return queries.probability(self._event(event), self._given(given))

    def distribution(self, formula: str, given: Event | None = None) -> dict[Any, Fraction | float]:
        """The probability of each value of a variable or formula: a word, a number, True or False."""
        return queries.distribution(self._variable(formula), self._given(given))

    def expectation(self, formula: str, given: Event | None = None) -> Fraction | float:
        return queries.expectation(self._variable(formula), self._given(given))

    def variance(self, formula: str, given: Event | None = None) -> Fraction | float:
        return queries.variance(self._variable(formula), self._given(given))

    def deviation(self, formula: str, given: Event | None = None) -> Fraction | float:
        """The standard deviation."""
        return queries.deviation(self._variable(formula), self._given(given))

    def independent(self, first: str, second: str, given: Event | None = None) -> bool:
        return queries.independent(self._variable(first), self._variable(second), self._given(given))

    def _variable(self, formula: str) -> RandomVariable:
        expression, scope = self.built.parse(_checked_text(formula))
        return scope.variable(expression)

    def _event(self, event: Event) -> RandomVariable:
        if isinstance(event, Mapping):
            tests = (f"{quoted(str(name))} is {quoted(value_text(value))}" for name, value in event.items())
            event = " and ".join(tests)
        expression, scope = self.built.parse(_checked_text(event))
        return scope.event(expression)

    def _given(self, given: Event | None) -> RandomVariable | None:
        if given is None or (isinstance(given, Mapping) and not given):
            return None
        return self._event(given)


def _checked_text(text: object) -> str:
    if not isinstance(text, str):
        raise ExpertShellError(
            f"a query or a part of one is a str, not {type(text).__name__}", 'write it as in "sky is rain"'
        )
    return text
