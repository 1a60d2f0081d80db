"""Rule objects: what a file says, frozen, with its place in the file."""

from enum import StrEnum
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from expertshell.errors import Span
from expertshell.syntax.table_model import OutputColumn, Policy, ReadTable
from expertshell.values.base import Declaration, ValueType
from expertshell.values.choices import YesNo

if TYPE_CHECKING:
    from expertshell.values.tracking import Tracker

# The name of the source that holds what was typed at the prompt.
TYPED = "<typed>"


class Calculus(StrEnum):
    BAYES = "bayes"
    CERTAINTY = "certainty"


class Strategy(StrEnum):
    NEEDED = "needed"
    ALL = "all"
    BEST = "best"
    IN_ORDER = "in order"


Enough: TypeAlias = float | Literal["settled"]


class Word(NamedTuple):
    """A token, and the leaf of every expression: a name of any length, a quoted text, a number or a date."""

    type: str
    text: str
    key: str
    start: int
    end: int


def is_literal(word: Word) -> bool:
    return word.type in ("NUMBER", "DATE")


class Is(NamedTuple):
    name: Word
    value: Word


class Known(NamedTuple):
    name: Word


class Not(NamedTuple):
    operand: "Expression"


class Junction(NamedTuple):
    """`is_short` marks an `or` that was written `x is one of a, b`, and an `and` written `1 <= x < 5`."""

    operator: Literal["and", "or", "unless"]
    operands: tuple["Expression", ...]
    is_short: bool = False


class Comparison(NamedTuple):
    operator: Word
    left: "Expression"
    right: "Expression"


def mirrored(sign: str) -> str:
    """The sign that says the same with its sides swapped."""
    return sign.translate(str.maketrans("<>", "><"))


class Call(NamedTuple):
    """An arithmetic operator or a function."""

    function: Word
    arguments: tuple["Expression", ...]


class Lookup(NamedTuple):
    """What a decision table gives in one column. No file holds this: tables are expanded into it.

    As a condition, `part` is the number of a distinct cell, and it holds if a row with that cell counts. In a
    column of numbers, the conditions are "gives" and "several", and the formulas "number" and "greatest".
    "always" is the condition of a row that tests nothing.
    """

    word: Word  # the table's title, at the column's header
    table: ReadTable
    output: OutputColumn
    part: int | Literal["gives", "several", "number", "greatest", "always"]
    reads: tuple["Expression", ...] = ()  # conditions, or formulas, that stand for its cells


Expression: TypeAlias = Word | Is | Known | Not | Junction | Comparison | Call | Lookup


def parts_of(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case Not(operand):
            return (operand,)
        case Junction(_, parts) | Call(_, parts):
            return parts
        case Comparison(_, left, right):
            return (left, right)
    return ()


def first_word(expression: Expression) -> Word:
    while parts := parts_of(expression):
        expression = parts[0]
    if isinstance(expression, Call):
        return expression.function
    if isinstance(expression, Lookup):
        return expression.word
    assert isinstance(expression, Word | Is | Known)
    return expression if isinstance(expression, Word) else expression.name


class Weights(NamedTuple):
    ls: float | None = None
    ln: float | None = None
    cf: float | None = None
    prior: float | None = None

    @property
    def has_ratio(self) -> bool:
        return self.ls is not None or self.ln is not None

    @property
    def weighted(self) -> bool:
        return self.cf is not None or self.has_ratio


class Conclusion(NamedTuple):
    """`name`, `name is value`, either of them negated, or `name = formula`."""

    name: Word
    value: Word | None = None
    negated: bool = False
    weights: Weights = Weights()
    formula: Expression | None = None
    operator: str = "="  # or `+=` or `-=`, before the formula


class Branch(NamedTuple):
    """`if … then …`, `else if … then …`, or a bare `else …`, which has no condition."""

    condition: Expression | None
    conclusions: tuple[Conclusion, ...]


class Rule(NamedTuple):
    span: Span
    label: str
    branches: tuple[Branch, ...]
    because: str
    heading: str = ""  # for a rule that a table stands for, as in `row 2 of table rates`

    @property
    def conclusions(self) -> list[Conclusion]:
        return [conclusion for branch in self.branches for conclusion in branch.conclusions]

    @property
    def title(self) -> str:
        if self.heading:
            return self.heading
        if self.label:
            return f"rule {self.label}"
        return (
            f"typed rule {self.span.line}"
            if self.span.source.name == TYPED
            else f"rule at line {self.span.line}"
        )


class Question(NamedTuple):
    span: Span
    name: Word
    text: str
    kind: type[ValueType] = YesNo
    choices: tuple[Word, ...] = ()
    limits: tuple[str, str] = ("", "")  # as they are written
    unit: str = ""
    uncertain: bool = False
    required: bool = False
    help: str = ""
    guard: Expression | None = None  # the condition after `when`
    otherwise: Word | None = None  # the answer after `when … else`
    default: Word | None = None
    model: Word | None = None
    ahead: int = 0
    tracker: "Tracker | None" = None  # the model, once the loader has read it

    def declaration(self, currency: str = "") -> Declaration:
        choices = [choice.text for choice in self.choices]
        return Declaration(self.name.text, self.text, choices, *self.limits, self.unit, currency)


class Refusal(NamedTuple):
    """`refuse "…" when …`"""

    span: Span
    text: str
    condition: Expression


class Setting(NamedTuple):
    span: Span
    name: str
    value: str | float


class Include(NamedTuple):
    span: Span
    file: Word


class Goal(NamedTuple):
    span: Span
    names: tuple[Word, ...]
    # For `goal status one of approved, declined`: `one of` or `any of`, and the values of the one name.
    kind: str = ""
    values: tuple[Word, ...] = ()


class Prior(NamedTuple):
    span: Span
    about: Conclusion


class Advice(NamedTuple):
    span: Span
    about: Conclusion
    text: str


class Let(NamedTuple):
    span: Span
    name: Word
    formula: Expression


class Hypotheses(NamedTuple):
    """Columns that exclude each other; each row is a condition with P(row | column)."""

    span: Span
    name: Word
    columns: tuple[Word, ...]
    priors: tuple[float, ...]
    rows: tuple[tuple[Expression, tuple[float, ...]], ...]


class Decision(NamedTuple):
    """Each action's utility in each outcome. The outcome None is whatever the others leave."""

    span: Span
    name: Word
    outcomes: tuple[Expression | None, ...]
    actions: tuple[tuple[Word, tuple[Expression, ...]], ...]


class KeywordTable(NamedTuple):
    """`keyword name` and rows of cells, the header first. The source with this keyword gives it a meaning."""

    span: Span
    keyword: Word
    name: Word
    rows: tuple[tuple[Expression | None, ...], ...]  # None for an empty cell


class DecisionTable(NamedTuple):
    """`table name`, with a token for each of its rows, or else the file that holds them."""

    span: Span
    name: Word
    policy: Policy
    rows: tuple[Word, ...]
    file: Word | None
    sheet: Word | None


# The statements that declare a name.
Declaring: TypeAlias = Question | Let | Hypotheses | Decision | KeywordTable
Statement: TypeAlias = Declaring | Rule | DecisionTable | Setting | Include | Goal | Prior | Advice | Refusal
