"""Compiles conditions and arithmetic into nodes."""

from collections.abc import Collection, Sequence
from functools import reduce
from typing import NamedTuple

from expertshell.errors import ExpertShellError
from expertshell.files.numbers import is_number
from expertshell.inference import operations as op
from expertshell.inference.calculi import ROUNDING
from expertshell.inference.graph import Graph
from expertshell.inference.steps import Operation
from expertshell.inference.tables.lookups import TableLookup
from expertshell.inference.tables.registry import Lookups
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.rulebase.formulas import is_period, moved_date
from expertshell.syntax.functions import FUNCTIONS, ROUNDINGS
from expertshell.syntax.tree import (
    Calculus,
    Call,
    Comparison,
    Expression,
    Is,
    Junction,
    Known,
    Lookup,
    Not,
    Word,
)
from expertshell.values.dates import Date, day_number
from expertshell.values.quantities import Quantity
from expertshell.values.texts import Text, TextTest, fingerprint


class Clause(NamedTuple):
    """A condition or a part of one, with the row that holds its certainty."""

    expression: Expression
    row: int
    parts: tuple["Clause", ...] = ()
    lookup: TableLookup | None = None  # if it stands for the rows of a decision table


class Expressions:
    """What has been reported as a fault compiles to unknown, so that loops can still be looked for."""

    def __init__(self, base: RuleBase, graph: Graph) -> None:
        self.base = base
        self.graph = graph
        self.level = base.threshold + ROUNDING
        self.zero = graph.constant(0.0)
        self.missing = graph.missing
        self.today = graph.new()
        graph.blank[self.today] = day_number(base.today) if base.today else 0.0
        # What conditions read: a certainty or a number.
        self.value = {slot: graph.new() for variable in base.variables.values() for slot in variable.slots}
        # Rows that are asked for here and defined once all rules are in.
        self.early: dict[Fact, int] = {}
        # The values of a `goal … one of` as its own rules see them: before any conflict between them.
        self.unopposed: dict[Fact, int] = {}
        self.believed: dict[tuple[Fact, bool, bool], int] = {}
        # Tests that a later answer may turn around, rather than just settle.
        self.revocable: set[int] = set()
        self.lookups = Lookups(self)
        # What the rule at hand concludes, and so sees as its other rules leave it.
        self.own: Collection[Fact] = ()

    def condition(self, expression: Expression) -> Clause:
        if isinstance(expression, Is):
            return Clause(expression, self._is(*expression))
        if isinstance(expression, Call):
            return Clause(expression, self._test(expression))
        if isinstance(expression, Word):
            return Clause(expression, self.certainty(expression, None))
        if isinstance(expression, Junction):
            return self.junction(expression, tuple([self.condition(part) for part in expression.operands]))
        if isinstance(expression, Not):
            return self.negation(self.condition(expression.operand))
        if isinstance(expression, Lookup):
            if expression.part == "always":
                return Clause(expression, self.graph.constant(1.0))
            lookup = self.lookups.of(expression)
            return Clause(expression, lookup.rows[expression.part], lookup=lookup)
        if isinstance(expression, Comparison):
            sign, left, right = expression
            return Clause(
                expression, self.graph.add(op.COMPARISONS[sign.key], self.number(left), self.number(right))
            )
        if isinstance(expression, Known) and (variable := self.base.variables.get(expression.name.key)):
            slots = variable.slots
            early = any(slot in self.own for slot in slots)
            row = self.known(variable, [self._read(slot, early) for slot in slots], self.level)
            self.revocable.add(row)
            return Clause(expression, row)
        return Clause(expression, self.zero)

    def _is(self, name: Word, value: Word) -> int:
        """`name is value`, of a choice, a text, or a number or date in a list."""
        variable, row = self.base.variables.get(name.key), self.certainty(name, value)
        if variable and isinstance(variable.type, Text):
            return self.graph.add(op.SAME_TEXT, row, self.graph.constant(fingerprint(value.text)))
        if variable and isinstance(variable.type, Quantity):
            return self.graph.add(op.COMPARISONS["="], row, self._literal(variable.type, value))
        return row

    def _test(self, call: Call) -> int:
        """`contains`, `starts with` or `matches`."""
        words = [argument for argument in call.arguments if isinstance(argument, Word)]
        if len(words) != 2:
            return self.zero
        if call.function.key == "matches":
            return self._matches(*words)
        return self.value.get((words[0].key, TextTest(call.function.key, words[1].key).slot), self.zero)

    def _matches(self, one: Word, other: Word) -> int:
        first, second = self.base.variables.get(one.key), self.base.variables.get(other.key)
        if first is None or second is None:
            return self.zero
        if first.type.is_scalar:
            same = op.SAME_TEXT if isinstance(first.type, Text) else op.COMPARISONS["="]
            return self.graph.add(same, self.number(one), self.number(other))
        shared = [key for key in first.choices or first.type.menu if key in second.type.menu | second.choices]
        values = [one._replace(key=key) for key in shared]
        both = [self.graph.add(op.MINIMUM, self._is(one, value), self._is(other, value)) for value in values]
        return self.graph.add(op.MAXIMUM, *both) if both else self.zero

    def _literal(self, value_type: Quantity, word: Word) -> int:
        try:
            return self.graph.constant(value_type.literal(word.text))
        except ExpertShellError:
            return self.missing

    def negation(self, clause: Clause) -> Clause:
        return Clause(Not(clause.expression), self.graph.add(op.NOT, clause.row), (clause,))

    def junction(self, junction: Junction, parts: tuple[Clause, ...]) -> Clause:
        rows = [part.row for part in parts]
        if junction.operator == "unless":
            exceptions = [self.above(row) for row in rows[1:]]
            self.revocable.update(exceptions)
            rows[1:] = [self.graph.add(op.NOT, row) for row in exceptions]
        return Clause(
            junction, self.graph.add(op.MAXIMUM if junction.operator == "or" else op.MINIMUM, *rows), parts
        )

    def above(self, row: int, level: float | None = None) -> int:
        return self.graph.add(op.ABOVE, row, parameters=(self.level if level is None else level,))

    def known(self, variable: Variable, rows: Sequence[int], level: float) -> int:
        if variable.type.is_scalar:
            return self.graph.add(op.PRESENT, rows[0])
        if not variable.choices:
            rows = [rows[0], self.graph.add(op.NOT, rows[0])]
        return self.above(self.graph.add(op.MAXIMUM, *rows), level)

    def _read(self, fact: Fact, early: bool) -> int:
        if not early and fact[0] in self.base.exclusive and any(name == fact[0] for name, _ in self.own):
            return self.unopposed.setdefault(fact, self.graph.new())
        if early and fact not in self.early:
            self.early[fact] = self.graph.new()
        return self.early[fact] if early else self.value[fact]

    def _fact(self, name: Word, value: Word | None) -> tuple[Fact, bool] | None:
        variable = self.base.variables.get(name.key)
        found = variable.fact(value) if variable else None
        return found if found and found[0] in self.value else None

    def certainty(self, name: Word, value: Word | None) -> int:
        if (found := self._fact(name, value)) is None:
            return self.zero
        fact, denied = found
        row = self._read(fact, fact in self.own)
        return self.graph.add(op.NOT, row) if denied else row

    def number(self, expression: Expression) -> int:
        match expression:
            case Word("NUMBER", text) if is_number(text):
                return self.graph.constant(float(text.replace(",", ".")))
            case Call(Word(key="-"), (Word("NUMBER", text),)) if is_number(text):
                return self.graph.constant(0.0 - float(text.replace(",", ".")))
            case Lookup():
                return self.lookups.of(expression).rows[expression.part]
            case Word("DATE"):
                return self._literal(Date(), expression)
            case Word():
                return self.certainty(expression, None)
            case Call(Word(key="belief"), (argument,)):
                return self.belief(argument, self.base.calculus is Calculus.BAYES)
            case Call(Word(key="today")):
                return self.today
            case Call() if moved := moved_date(expression):
                return self._moved(*moved, is_back=expression.function.key == "-")
            case Call(function, arguments) if function.key in op.ARITHMETIC and not is_period(expression):
                return self._call(function.key, [self.number(argument) for argument in arguments])
        return self.missing

    def _moved(self, date: Expression, period: Call, is_back: bool) -> int:
        count = self.number(period.arguments[0]) if period.arguments else self.missing
        if is_back:
            count = self.arithmetic("-", self.zero, count)
        return self.arithmetic(period.function.key, self.number(date), count)

    def _call(self, function: str, rows: list[int]) -> int:
        if function in FUNCTIONS and len(rows) not in FUNCTIONS[function].counts:
            return self.missing
        if len(rows) > 1:
            return reduce(lambda left, right: self.arithmetic(function, left, right), rows)
        if function == "-":
            return self.arithmetic(function, self.zero, rows[0])
        if function in ROUNDINGS:
            return self.arithmetic(function, rows[0], self.zero)
        return self.arithmetic(function, rows[0])

    def balanced(self, operation: Operation, rows: list[int]) -> int:
        """Joins rows in pairs, then the pairs, and so on, so that many rows take few steps."""
        while len(rows) > 1:
            pairs = [self.graph.add(operation, *rows[at : at + 2]) for at in range(0, len(rows) - 1, 2)]
            rows = pairs + rows[2 * len(pairs) :]
        return rows[0]

    def arithmetic(self, function: str, *rows: int) -> int:
        return self.graph.add(op.ARITHMETIC[function], *rows)

    def belief(self, about: Expression, as_probability: bool) -> int:
        """A belief as a number. `as_probability` turns a certainty into one, where there is a prior."""
        found = (
            self._fact(*about)
            if isinstance(about, Is)
            else self._fact(about, None)
            if isinstance(about, Word)
            else None
        )
        if found is None:
            return self.missing
        fact, denied = found
        probable = (as_probability and fact in self.base.priors) or self.base.probability_prior(
            fact
        ) is not None
        key = (fact, fact in self.own, probable)
        if key not in self.believed:
            self.believed[key] = self.graph.new()
        row = self.believed[key]
        return self.arithmetic("-", self.graph.constant(float(probable)), row) if denied else row
