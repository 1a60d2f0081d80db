"""What every type of value can do."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from expertshell.errors import ExpertShellError
from expertshell.files.notation import PLAIN, Notation
from expertshell.files.numbers import MISSING
from expertshell.files.values import value_text
from expertshell.values.words import key_of

MAX_ANSWER_LENGTH = 10_000
UNKNOWN_WORDS = frozenset({"unknown", "?", "don't know", "dont know", "i don't know", "not sure"})
DASHES = ("-", "–", "—")


class Answer(NamedTuple):
    """An answer as it is saved, and as the evaluator takes it: one number for each slot of its type.

    `text` reads back as the same answer under any locale. An unknown answer has no `values`.
    """

    text: str
    values: tuple[float, ...] = ()

    @property
    def unknown(self) -> bool:
        return not self.values


UNKNOWN = Answer("unknown")


class Declaration(NamedTuple):
    """What a rule file says about one name, from which its type is made."""

    name: str
    question: str = ""
    choices: Sequence[str] = ()
    low: str = ""
    high: str = ""
    unit: str = ""
    currency: str = ""


@dataclass(frozen=True)
class ValueType:
    """The type of one name. A subclass gives at least `keyword`, `from_text`, `wanted` and `samples`."""

    name: str = ""

    keyword: ClassVar[str]
    # A scalar has one value, such as an amount, and NaN for none. Any other has a certainty for each choice.
    is_scalar: ClassVar[bool] = False
    # What formulas can do with a scalar: treat it as a "number", a "date" or a "text".
    dimension: ClassVar[str] = ""
    # Whether it has choices of which only one can hold.
    has_one_choice: ClassVar[bool] = False
    # The kind of HTML control that takes an answer.
    control: ClassVar[str] = "text"

    @classmethod
    def declared(cls, declaration: Declaration) -> Self:
        """The type that a declaration describes. Refuses what does not fit it."""
        if declaration.unit or declaration.low or declaration.high:
            raise ExpertShellError(f"a question of the type `{cls.keyword}` has no unit and no limits")
        return cls(declaration.name)

    def computed(self, name: str) -> "ValueType":
        """The type of a name that a formula gives a value of this type."""
        return type(self)(name)

    @property
    def choices(self) -> dict[str, str]:
        """The values that rules can name, as in `sky is clear`: each spelling, by its key."""
        return {}

    @property
    def menu(self) -> dict[str, str]:
        """What a person may pick, in order: each spelling, by its key."""
        return self.choices

    @property
    def slots(self) -> tuple[str, ...]:
        """What each number of an answer stands for: a choice, or "" for the name itself."""
        return tuple(self.choices) or ("",)

    @property
    def blank(self) -> tuple[float, ...]:
        """The numbers that stand for no answer."""
        return (0.0,) * len(self.slots)

    @property
    def limits(self) -> tuple[float | str | None, float | str | None] | None:
        """The least and the greatest answer as plain data, if either is set."""
        return None

    @property
    def unit(self) -> str:
        return ""

    @property
    def wanted(self) -> str:
        """What to give, in words: `a number from 30 to 45`."""
        raise NotImplementedError

    @property
    def hint(self) -> str:
        """The help for an answer that was refused."""
        return f"give {self.wanted}, or unknown"

    def refusal(self, text: str, hint: str = "") -> ExpertShellError:
        shown = f"`{text.strip()[:60]}`" if text.strip() else "an empty line"
        return ExpertShellError(f"{shown} is not an answer to `{self.name}`", hint or self.hint)

    def from_text(self, text: str, notation: Notation = PLAIN) -> Answer:
        """An answer that is written in full, as saved answers are."""
        raise NotImplementedError

    def from_keys(self, text: str, notation: Notation = PLAIN) -> Answer:
        """An answer that a person types, who may take shortcuts."""
        return self.from_text(text, notation)

    def is_gap(self, cell: str) -> bool:
        return not key_of(cell) or cell in MISSING or cell in DASHES

    def from_cell(self, cell: str, notation: Notation = PLAIN) -> Answer:
        """A table's cell. It takes no shortcuts, but it may mark a gap as programs do."""
        cell = cell.strip()
        return UNKNOWN if self.is_gap(cell) else self.from_text(cell, notation)

    def from_value(self, value: object, notation: Notation = PLAIN) -> Answer:
        """A Python value. A text means what the same cell means."""
        if isinstance(value, str):
            return self.from_cell(value, notation)
        return self.from_cell(self.to_cell(value))

    def to_cell(self, value: object) -> str:
        """The cell that means the same as a Python value; an empty one for unknown."""
        return value_text(value)

    def from_form(self, entries: Sequence[str], sureness: float, notation: Notation = PLAIN) -> Answer:
        """What the controls of a page hold: the typed text, or the keys of the ticked choices."""
        return self.from_text(entries[-1], notation)

    def to_form(self, answer: Answer, notation: Notation = PLAIN) -> tuple[tuple[str, ...], float]:
        """What the controls hold for a known answer, and how sure it is."""
        return (answer.text,), 1.0

    def convention(self, cell: str) -> tuple[str, str] | None:
        """What a cell takes for granted that its whole column must share: `("currencies", "$")`."""
        return None

    def spoken(self, answer: Answer) -> str:
        """An answer as a person would read it."""
        return answer.text

    def to_data(self, value: float, answers: Iterable[Answer]) -> float | str:
        """A scalar's value as JSON holds it. `answers` are those of its case."""
        return value

    def show(self, data: float | str) -> str:
        """What `to_data` gives, as a person would read it."""
        return str(data)

    def samples(self) -> Sequence[Answer]:
        """Sure answers that stand for all that can be answered, for `check`, `flip` and `best` to try."""
        raise NotImplementedError

    @property
    def has_few_answers(self) -> bool:
        """Whether `samples` and `near` together give every sure answer."""
        return False

    def near(self, answer: Answer) -> list[Answer]:
        """Further answers to try in place of a given one."""
        return []


def check_length(text: str) -> None:
    if len(text) > MAX_ANSWER_LENGTH:
        raise ExpertShellError(f"an answer is at most {MAX_ANSWER_LENGTH:,} characters long")
