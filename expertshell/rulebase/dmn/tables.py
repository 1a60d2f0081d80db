"""Translates one decision table."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from expertshell.errors import ExpertShellError, counted
from expertshell.rulebase.dmn.cells import as_cell, as_condition
from expertshell.rulebase.dmn.document import Element, reading
from expertshell.rulebase.dmn.draft import Case, Line
from expertshell.rulebase.dmn.expressions import Scope, Value, as_term
from expertshell.rulebase.dmn.feel import Feel, no_counterpart
from expertshell.rulebase.dmn.functions import list_item
from expertshell.rulebase.dmn.inputs import Declared, Input, ItemDefinitions
from expertshell.rulebase.dmn.terms import NULL, TRUE, Name, Term, Type, comment, expect

# A hit policy with its aggregation, and the word after `rows` that does the same.
_ROWS = {
    "UNIQUE": "unique",
    "ANY": "unique",
    "FIRST": "first",
    "PRIORITY": "first",
    "RULE ORDER": "all",
    "OUTPUT ORDER": "all",
    "COLLECT": "all",
    "COLLECT SUM": "sum",
    "COLLECT COUNT": "sum",
    "COLLECT MIN": "min",
    "COLLECT MAX": "max",
}
_ONE = Term("1", Type.NUMBER, constant="1")
_WIDEST_ALIGNED = 60


@dataclass
class Column:
    header: str
    cells: dict[Element, str] = field(default_factory=dict)  # by rule; the table's own is the `else` row


class Table:
    """`limit` holds a value to a list of allowed values. `declared` is the type of the decision."""

    def __init__(
        self,
        element: Element,
        scope: Scope,
        feel: Feel,
        items: ItemDefinitions,
        limit: Callable[[Term, Element], None],
        declared: Declared,
    ) -> None:
        self.element, self.scope, self.feel, self.items = element, scope, feel, items
        self.limit, self.declared = limit, declared
        self.rules, self.inputs, self.outputs = (element.all(tag) for tag in ("rule", "input", "output"))
        self.policy = element.get("hitPolicy") or "UNIQUE"
        if self.policy == "COLLECT":
            self.policy = f"COLLECT {element.get('aggregation')}".strip()
        self.tested: list[Column] = []
        self.conditions: dict[str, Column] = {}  # a yes/no column for each test that no cell can say
        self.concluded: list[Column] = []
        self.ranks: dict[Element, list[int]] = {rule: [] for rule in self.rules}

    def translate(self, wishes: list[str]) -> Value:
        """Write the table. With one output, that gets the first of the wished names that is free."""
        self._check_shape()
        for place, column in enumerate(self.inputs):
            with reading(column):
                self._add_input(column, [rule.all("inputEntry")[place] for rule in self.rules])
        results: dict[str, Value] = {}
        for place, column in enumerate(self.outputs):
            own = column.get("name") or column.get("label") or f"output {place + 1}"
            names = wishes if len(self.outputs) == 1 else [own, f"{wishes[0]}.{own}"]
            with reading(column):
                entries = [rule.all("outputEntry")[place] for rule in self.rules]
                results[own] = self._add_output(column, entries, names).term
        if self.policy == "PRIORITY" and not any(self.ranks.values()):
            raise ExpertShellError("a PRIORITY table needs an output that lists its values in order")
        if self.concluded:
            self._write(wishes[0])
        return results if len(self.outputs) > 1 else next(iter(results.values()))

    def _check_shape(self) -> None:
        if self.policy not in _ROWS:
            raise no_counterpart(f"the hit policy `{self.policy}`")
        if not self.outputs or not self.rules:
            raise ExpertShellError(f"this table has no {'rules' if self.outputs else 'output'}")
        for rule in self.rules:
            for tag, columns in (("inputEntry", self.inputs), ("outputEntry", self.outputs)):
                if len(rule.all(tag)) != len(columns):
                    with reading(rule):
                        found = counted(len(rule.all(tag)), f"`{tag}` element")
                        raise ExpertShellError(f"this rule has {found}, and its table needs {len(columns)}")

    def _subject(self, column: Element, entries: list[Element]) -> Term | None:
        """What an input column tests. Camunda may leave that out, and write conditions in the cells."""
        expression = column.first("inputExpression")
        node = self.feel.expression(expression)
        if node is None:
            return None
        scope = replace(self.scope, span=column.span)
        declared = self.items.of(expression)
        wanted = declared.type
        for entry in [*column.all("inputValues"), *entries]:
            with reading(entry):
                for test in self.feel.tests(entry) if wanted is None else ():
                    wanted = wanted or scope.type_tested_by(test)
        value = scope.value(node, wanted)
        if isinstance(value, Input):
            subject = value.term(wanted, declared, column.get("label"))
        else:
            subject = as_term(value, wanted)
        if subject.type is Type.LIST:
            return subject
        is_formula = subject.type in (Type.NUMBER, Type.DATE) and subject.constant is None
        if subject.name is None and not is_formula:
            subject = scope.named([Case(TRUE, subject)], "input")
        for allowed in column.all("inputValues"):
            self.limit(subject, allowed)
        return subject

    def _add_input(self, element: Element, entries: list[Element]) -> None:
        subject = self._subject(element, entries)
        aliases = ("?", element.get("inputVariable") or "cellInput")
        column = Column(subject.text if subject else "")
        for rule, entry in zip(self.rules, entries, strict=True):
            with reading(entry):
                tests = self.feel.tests(entry)
                if not tests:
                    continue
                scope = replace(self.scope, span=entry.span)
                if subject and (cell := as_cell(scope, subject, tests, aliases)):
                    column.cells[rule] = cell
                    continue
                holds = as_condition(scope, subject, tests, aliases)
                if holds.text not in self.conditions:
                    name = holds if holds.name else scope.named([Case(TRUE, holds)], "condition")
                    self.conditions[holds.text] = Column(name.text)
                self.conditions[holds.text].cells[rule] = "yes"
        if column.cells:
            self.tested.append(column)

    def _add_output(self, element: Element, entries: list[Element], wishes: list[str]) -> Name:
        declared = self.items.of(element)
        if not element.get("typeRef"):
            component = self.declared.fields.get(element.get("name"))
            declared = self.declared if len(self.outputs) == 1 else self.items.of(component)
        places = dict(zip(self.rules, entries, strict=True))
        if default := element.first("defaultOutputEntry"):
            places[self.element] = default
        values = {}
        for rule, entry in places.items():
            with reading(entry):
                if self.policy == "COLLECT COUNT" and rule is not self.element:
                    values[rule] = _ONE
                elif node := self.feel.expression(entry):
                    values[rule] = replace(self.scope, span=entry.span).term(node, declared.type)
        values = {rule: value for rule, value in values.items() if value != NULL}
        type = next((value.type for value in values.values()), Type.NUMBER)
        name = self.scope.draft.new_name(wishes, type, element.span)
        if _ROWS[self.policy] == "all":
            name.type = Type.LIST
        name.has_choices = name.type in (Type.STRING, Type.LIST)
        listed = self._listed(element.all("outputValues") or declared.allowed)
        for each in listed if name.type is Type.STRING else ():
            name.value(each)
        column = Column(f"then {name.term.text}")
        for rule, value in values.items():
            with reading(places[rule]):
                column.cells[rule] = self._conclusion(name, value)
        name.is_given(list(values.values()))
        if name.type is Type.NUMBER and all(value.name for value in values.values()):
            # Bare names alone would be read as the values of a name with choices.
            column.cells = {rule: f"1 * {cell}" for rule, cell in column.cells.items()}
        if self.policy == "PRIORITY" and listed:
            self._rank(listed, values, places)
        if values:
            self.concluded.append(column)
        else:
            name.has_choices = False
            self.scope.draft.leave_empty(name)
        return name

    def _listed(self, allowed: list[Element]) -> list[str]:
        """An output's values, the most urgent first. A range lists none."""
        tests = self.feel.tests(allowed[0]) if allowed else []
        if any(test.data not in ("string", "number", "negative", "name", "call") for test in tests):
            return []
        terms = [self.scope.term(test) for test in tests if test.children[0] != "not"]
        return [list_item(term) for term in terms if term.constant is not None]

    def _rank(self, listed: list[str], values: dict[Element, Term], places: dict[Element, Element]) -> None:
        for rule in self.rules:
            value = values.get(rule)
            if value and (value.constant is None or list_item(value) not in listed):
                with reading(places[rule]):
                    raise ExpertShellError(f"`{value.text}` has no priority: the output does not list it")
            self.ranks[rule].append(listed.index(list_item(value)) if value else len(listed))

    def _conclusion(self, name: Name, value: Term) -> str:
        """An output cell. The numbers of a list become its values, since a name has only one number."""
        if _ROWS[self.policy] in ("sum", "min", "max"):
            expect(value, Type.NUMBER)
        if name.type is not Type.LIST:
            expect(expect(value, name.type), Type.NUMBER, Type.DATE, Type.STRING, Type.BOOLEAN)
        if name.type in (Type.NUMBER, Type.DATE):
            return value.text
        if value.constant is None:
            raise no_counterpart(f"an output that is a computed {name.type}", "write a constant in the cell")
        if name.type is Type.BOOLEAN:
            return "yes" if value == TRUE else "no"
        return name.value(list_item(value))

    def _write(self, title: str) -> None:
        # A table of ours must test something, even if every row always holds.
        tested = [*self.tested, *self.conditions.values()] or [Column(TRUE.text)]
        rows = [(self.element, [column.header for column in tested + self.concluded], "")]
        numbered = sorted(enumerate(self.rules, 1), key=lambda each: self.ranks[each[1]])
        for number, rule in numbered:
            cells = [column.cells.get(rule, "-") for column in tested]
            cells += [column.cells.get(rule, "") for column in self.concluded]
            notes = [f"rule {number}"] if self.policy == "PRIORITY" else []
            notes += [rule.text_of("description"), *(n.text_of("text") for n in rule.all("annotationEntry"))]
            rows.append((rule, cells, "; ".join(filter(None, notes))))
        defaults = [column.cells.get(self.element, "") for column in self.concluded]
        if any(defaults):
            rows.append((self.element, ["else", *[""] * (len(tested) - 1), *defaults], ""))
        columns = zip(*(cells for _, cells, _ in rows), strict=True)
        widths = [min(max(map(len, column)), _WIDEST_ALIGNED) for column in columns]
        lines = [
            Line(f"table {self.scope.draft.table_title(title)}", self.element.span),
            Line(f"  rows {_ROWS[self.policy]}", self.element.span),
        ]
        for element, cells, note in rows:
            text = " | ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
            lines.append(Line(f"  | {text} |  {comment(note) if note else ''}".rstrip(), element.span))
        self.scope.draft.add(lines)
