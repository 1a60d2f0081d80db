"""Type-checks expressions, and lists the names that they read."""

import math
from itertools import pairwise
from typing import NamedTuple

from expertshell.errors import Source, Span
from expertshell.files.notation import read_date
from expertshell.files.numbers import check_digits, parse_number
from expertshell.rulebase.dependencies import Read, Way
from expertshell.rulebase.source import ExpressionRole, SourceKind
from expertshell.syntax.faults import Faults
from expertshell.syntax.functions import (
    CONDITION,
    FACT,
    FUNCTIONS,
    NAME,
    NUMBER,
    QUOTED,
    TEXT,
    check_argument_count,
)
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import (
    Call,
    Comparison,
    Declaring,
    Expression,
    Is,
    Junction,
    Known,
    Lookup,
    Not,
    Refusal,
    Rule,
    Statement,
    Word,
    first_word,
    is_literal,
)


class PossibleValue(NamedTuple):
    """A bare word where a value of `name` may have been meant: `sex = male`, `colour is red or blue`."""

    span: Span
    name: Word
    word: Word
    operator: str
    concluded: bool = False


class ExpressionChecker:
    """Checks that conditions and numbers stand where they belong, and lists the names that they read."""

    def __init__(self, faults: Faults) -> None:
        self.faults = faults
        self.possible_values: list[PossibleValue] = []
        # Names of which some condition wants two values at once.
        self.joined: set[str] = set()
        # What can be checked only once the names have their types.
        self.comparisons: list[tuple[Span, Comparison]] = []
        self.calls: list[tuple[Span, Call]] = []
        self._span = Span(Source("", ""), 0, 0)
        self._reads: list[Read] = []

    def reads(self, statement: Statement, source: SourceKind | None) -> list[Read]:
        """What a statement reads. `source` is that of the name that it declares, if it declares one."""
        self._span, self._reads = statement.span, []
        match statement:
            case Rule():
                for condition, conclusions in statement.branches:
                    if condition is not None:
                        self._condition(condition)
                    for before, after in pairwise(conclusions):
                        if before.value and not after.value and after.formula is None:
                            self.possible_values.append(
                                PossibleValue(self._span, before.name, after.name, "and", True)
                            )
                    for conclusion in conclusions:
                        if conclusion.formula is not None:
                            self._equation(conclusion.name, conclusion.formula, "=")
                            self._number(conclusion.formula)
            case Refusal():
                self._condition(statement.condition)
            case _ if source and isinstance(statement, Declaring):
                checks = {ExpressionRole.CONDITION: self._condition, ExpressionRole.BELIEF: self._belief}
                for role, expression in source.expressions(statement):
                    checks.get(role, self._number)(expression)
        return self._reads

    def reads_in(self, expression: Expression, numeric: bool) -> list[Read]:
        self._reads = []
        (self._number if numeric else self._condition)(expression)
        return self._reads

    def _fault(self, expression: Expression, message: str, help: str) -> None:
        text = expression_text(expression)[:60]
        self.faults.add("type", self._span, first_word(expression), f"`{text}` {message}", help)

    def _condition(self, expression: Expression) -> None:
        if isinstance(expression, Is):
            self._reads.append(Read(Way.CERTAINTY, expression.name, expression.value))
        elif isinstance(expression, Junction):
            (self._short_junction if expression.is_short else self._junction)(expression)
        elif isinstance(expression, Word) and not is_literal(expression):
            self._reads.append(Read(Way.CERTAINTY, expression))
        elif isinstance(expression, Not):
            self._condition(expression.operand)
        elif isinstance(expression, Lookup):
            for test in expression.reads:
                self._condition(test)
        elif isinstance(expression, Known):
            self._reads.append(Read(Way.KNOWN, expression.name))
        elif isinstance(expression, Comparison):
            if expression.operator.key in ("=", "!="):
                self._equation(expression.left, expression.right, expression.operator.key)
            self._number(expression.left)
            self._number(expression.right)
            self.comparisons.append((self._span, expression))
        elif isinstance(expression, Call) and (_gives_condition(expression) or _is_unknown(expression)):
            self._call(expression)
        else:
            self._fault(expression, "is a number, not a condition", "compare it, as in `… > 0.5`")

    def _short_junction(self, junction: Junction) -> None:
        signs = set()
        for operand in junction.operands:
            if isinstance(operand, Is):
                self._reads.append(Read(Way.LISTED, operand.name, operand.value))
            elif isinstance(operand, Comparison):
                signs.add(operand.operator.key[0])
                self._condition(operand)
        if len(signs) > 1 or "!" in signs:
            hint = "a chain only rises or only falls, as in `18 <= age < 65`; join others with `and`"
            self._fault(junction, "is no range", hint)

    def _junction(self, junction: Junction) -> None:
        wanted: dict[str, str] = {}
        for operand in junction.operands:
            self._condition(operand)
            if junction.operator == "and" and isinstance(operand, Is):
                name, value = operand
                if wanted.setdefault(name.key, value.key) != value.key:
                    self.joined.add(name.key)
        if len(wanted) < len(junction.operands) and junction.operator != "unless":
            self._note_bare_words(junction)

    def _note_bare_words(self, junction: Junction) -> None:
        tested = None
        for before, operand in pairwise(junction.operands):
            if isinstance(operand, Is):
                continue
            while isinstance(before, Junction | Not):
                before = before.operand if isinstance(before, Not) else before.operands[-1]
            tested = before.name if isinstance(before, Is) else tested if isinstance(before, Word) else None
            while isinstance(operand, Junction):
                operand = operand.operands[0]
            if tested and isinstance(operand, Word):
                self.possible_values.append(PossibleValue(self._span, tested, operand, junction.operator))

    def _equation(self, left: Expression, right: Expression, operator: str) -> None:
        if (
            isinstance(left, Word)
            and isinstance(right, Word)
            and not is_literal(left)
            and not is_literal(right)
        ):
            self.possible_values.append(PossibleValue(self._span, left, right, operator))

    def _number(self, expression: Expression) -> None:
        match expression:
            case Word("NUMBER", text):
                with self.faults.catching("number", self._span, expression):
                    check_digits(text, parse_number(text))
            case Word("DATE", text):
                with self.faults.catching("number", self._span, expression):
                    read_date(text)
            case Lookup():
                for formula in expression.reads:
                    self._number(formula)
            case Word():
                self._reads.append(Read(Way.NUMBER, expression))
            case Call() if math.isinf(_power(expression)):
                message = f"`{expression_text(expression)}` is too large"
                self.faults.add(
                    "number", self._span, first_word(expression), message, "the most is about 1e308"
                )
            case Call() if not _gives_condition(expression):
                self._call(expression)
            case _:
                self._fault(
                    expression, "is a condition, not a number", "`belief(…)` gives a belief as a number"
                )

    def _call(self, call: Call) -> None:
        is_operator = call.function.type != "NAME"
        if not is_operator and not self._check_call(call.function, len(call.arguments)):
            return
        self.calls.append((self._span, call))
        for place, argument in enumerate(call.arguments):
            parameter = NUMBER if is_operator else FUNCTIONS[call.function.key].parameter(place)
            if parameter == FACT:
                self._belief(argument)
            elif parameter == QUOTED:
                if not isinstance(argument, Word) or argument.type != "STRING" or not argument.key:
                    self._fault(argument, "is no text to look for", 'write it in quotes, as in "urgent"')
            elif parameter not in (TEXT, NAME):
                self._number(argument)
            elif isinstance(argument, Word) and not is_literal(argument):
                self._reads.append(Read(Way.TEXT if parameter == TEXT else Way.MATCHED, argument))
            else:
                self._fault(argument, "is not a name", f"`{call.function.key}` takes a name here")

    def _check_call(self, function: Word, count: int) -> bool:
        if function.key not in FUNCTIONS:
            hint = (
                self.faults.suggest(function.text, FUNCTIONS) or f"the functions are {', '.join(FUNCTIONS)}"
            )
            self.faults.add(
                "unknown-name", self._span, function, f"there is no function `{function.text}`", hint
            )
            return False
        with self.faults.catching("type", self._span, function):
            check_argument_count(function.key, count)
            return True
        return False

    def _belief(self, expression: Expression) -> None:
        if isinstance(expression, Is):
            self._reads.append(Read(Way.BELIEF, expression.name, expression.value))
        elif isinstance(expression, Word) and expression.type != "NUMBER":
            self._reads.append(Read(Way.BELIEF, expression))
        else:
            self._fault(
                expression, "has no belief of its own", "name one conclusion, as in `tomorrow is rain`"
            )


def _is_unknown(call: Call) -> bool:
    """With one argument, it is more likely a name with its weight in round brackets."""
    return call.function.type == "NAME" and call.function.key not in FUNCTIONS and len(call.arguments) > 1


def _gives_condition(call: Call) -> bool:
    return call.function.key in FUNCTIONS and FUNCTIONS[call.function.key].result == CONDITION


def _power(expression: Expression) -> float:
    """The value of a tower of numbers, such as `9 ^ 9 ^ 9`; NaN for anything else."""
    match expression:
        case Word("NUMBER", text):
            return float(text.replace(",", "."))
        case Call(Word(key="^"), (base, exponent)):
            try:
                return math.pow(_power(base), _power(exponent))
            except OverflowError:
                return math.inf
    return math.nan


def reads_of(expression: Expression, *, numeric: bool = False) -> list[Read]:
    """What a condition or a formula that has already been checked reads."""
    return ExpressionChecker(Faults()).reads_in(expression, numeric)
