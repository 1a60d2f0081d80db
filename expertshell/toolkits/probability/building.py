"""A model's definitions, checked and made into random variables, parents first."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from itertools import product

from expertshell.errors import Source, Span, listing
from expertshell.files.documents import Item
from expertshell.files.numbers import parse_rational
from expertshell.syntax.tree import Expression, Word
from expertshell.toolkits.probability import notation
from expertshell.toolkits.probability.arithmetic import Value
from expertshell.toolkits.probability.files import VariableDefinition, is_numeric
from expertshell.toolkits.probability.notation import TRUTHS, NamedVariable, Scope, value_text
from expertshell.toolkits.probability.queries import distribution
from expertshell.toolkits.probability.variables import ValueKind, checked, columns_of, together
from expertshell.values.words import key_of

_BLOCK_OR_QUOTED = re.compile(r"""[>|][-+]?\s|'|"[^"]*"$""")


class VariableSet:
    """The random variables that some definitions describe, by the keys of their names."""

    def __init__(self, definitions: Iterable[VariableDefinition] = ()) -> None:
        self.definitions = list(definitions)
        self._definition_of: dict[str, int] = {}
        for number, definition in enumerate(self.definitions):
            for name in definition.names:
                if key_of(name.text) in self._definition_of:
                    raise name.fault(
                        f"`{name.text}` is defined twice", "keep one; letter case does not count"
                    )
                if is_numeric(name.text):
                    raise name.fault(f"`{name.text}` is a number, and cannot name a variable")
                self._definition_of[key_of(name.text)] = number
        listed = (
            value
            for each in self.definitions
            for row in each.rows
            for keys, _ in row.entries
            for value in keys
        )
        # One spelling for each word, so that two variables can be compared.
        self._words = {key_of(value.text): value.text for value in reversed(list(listed))}
        self._vocabulary = self._definition_of.keys() | self._words.keys()
        formulas = {
            number: self._formula(each.formula)
            for number, each in enumerate(self.definitions)
            if each.formula
        }
        self.variables: dict[str, NamedVariable] = {}
        for number in self._in_order(formulas):
            if number in formulas:
                self._add_formula(self.definitions[number], *formulas[number])
            else:
                self._add_table(self.definitions[number])
        self.variables = {key: self.variables[key] for key in self._definition_of}

    def without(self, names: Iterable[str]) -> list[VariableDefinition]:
        """The definitions, but for those that define any of these names."""
        dropped = {self._definition_of.get(key_of(name)) for name in names}
        return [each for number, each in enumerate(self.definitions) if number not in dropped]

    def parse(self, text: str) -> tuple[Expression, Scope]:
        source = Source("<query>", text)
        return notation.parse(Span(source, 0, len(text)), self._vocabulary), Scope(self.variables, source)

    def _formula(self, item: Item) -> tuple[Expression, Source]:
        span = item.span
        if _BLOCK_OR_QUOTED.match(span.text):
            # YAML has rewritten this text, so its faults point into a copy.
            span = Span(Source(str(span), item.text), 0, len(item.text))
        return notation.parse(span, self._vocabulary), span.source

    def _reads(self, expression: Expression) -> tuple[str, ...]:
        names = (name.key for name in notation.names_in(expression))
        return tuple(dict.fromkeys(key for key in names if key in self._definition_of))

    def _in_order(self, formulas: dict[int, tuple[Expression, Source]]) -> list[int]:
        graph = TopologicalSorter[int]()
        for number, definition in enumerate(self.definitions):
            keys = self._reads(formulas[number][0]) if number in formulas else _keys(definition.parents)
            graph.add(number, *(self._definition_of[key] for key in keys if key in self._definition_of))
        try:
            return list(graph.static_order())
        except CycleError as error:
            cycle = [self.definitions[number] for number in error.args[1]]
            names = [each.names[0].text for each in cycle]
            path = " → ".join(names if len(names) < 10 else [*names[:8], "…", names[-1]])
            raise cycle[0].head.fault(
                f"these variables depend on each other in a cycle: {path}",
                "give one of them a table of its own; Bayes' rule finds the other direction",
            ) from None

    def _add_formula(self, definition: VariableDefinition, expression: Expression, source: Source) -> None:
        name, parents = definition.names[0].text, self._reads(expression)
        variable = Scope(self.variables, source).variable(expression)
        values = self.variables[parents[0]].values if variable.kind is ValueKind.WORD else {}
        self.variables[key_of(name)] = NamedVariable(name, variable, values, parents)

    def _column(self, items: Sequence[Item]) -> dict[str, Value]:
        """The values of one variable: yes and no, or else numbers, or else words."""
        keyed = {key_of(item.text): item for item in items}
        if keyed.keys() <= TRUTHS.keys():
            return {key: TRUTHS[key] for key in keyed}
        if not all(map(is_numeric, keyed)):
            return {key: self._words[key] for key in keyed}
        numbers: dict[str, Value] = {}
        for key, item in keyed.items():
            with item.blamed():
                numbers[key] = parse_rational(key)
        return numbers

    def _add_table(self, definition: VariableDefinition) -> None:
        head, names, _, rows, _ = definition
        scope = Scope(self.variables, head.span.source)
        parents = [
            scope.named(Word("NAME", name.text, key_of(name.text), *name.span[1:]))
            for name in definition.parents
        ]
        entries = (keys for row in rows for keys, _ in row.entries)
        columns = [self._column(items) for items in zip(*entries, strict=True)]
        table = {}
        for place, keys, cells in rows:
            given = tuple(scope.value(parent, key) for parent, key in zip(parents, keys, strict=True))
            if given in table:
                raise place.fault("this row is given twice", "keep one")
            chances = defaultdict[tuple[Value, ...], Fraction](Fraction)
            spellings: dict[tuple[Value, ...], str] = {}
            for items, chance in cells:
                values = tuple(column[key] for column, key in zip(columns, _keys(items), strict=True))
                spelt = ", ".join(item.text for item in items)
                if (first := spellings.setdefault(values, spelt)) != spelt:
                    raise items[-1].fault(
                        f"`{first}` and `{spelt}` are the same value", "letter case does not count"
                    )
                # A list may repeat a value, as a die may repeat a face.
                chances[values] += chance
            with place.blamed():
                table[given] = checked(chances)
        with head.blamed():
            variables = columns_of([parent.variable for parent in parents], table)
        _check_rows(head, parents, table.keys())
        for name, variable, column in zip(names, variables, columns, strict=True):
            self.variables[key_of(name.text)] = NamedVariable(
                name.text, variable, column, _keys(definition.parents)
            )


def _keys(items: Iterable[Item]) -> tuple[str, ...]:
    return tuple(key_of(item.text) for item in items)


def values_of(named: NamedVariable) -> list[Value]:
    if named.variable.kind is ValueKind.TRUTH:
        return [True, False]
    return list(dict.fromkeys(named.values.values()) or distribution(named.variable))


def _check_rows(head: Item, parents: Sequence[NamedVariable], present: Collection[tuple[Value, ...]]) -> None:
    """A row may be left out only where it cannot occur."""
    with head.blamed():
        if all(given in present for given in product(*map(values_of, parents))):
            return
        occurring = distribution(together(*(parent.variable for parent in parents)))
    for given in occurring:
        if given not in present:
            tests = (
                f"{parent.name} is {value_text(value)}" for parent, value in zip(parents, given, strict=True)
            )
            raise head.fault(f"this table has no row for when {listing(tests)}")
