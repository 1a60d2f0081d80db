"""What a rule base must know about a source of belief in order to check names, before anything is compiled.

`inference/sources/` adds how each source compiles and explains itself.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import ClassVar, NamedTuple

from expertshell.syntax.faults import Faults
from expertshell.syntax.table_model import ReadTable
from expertshell.syntax.tree import Declaring, Expression, KeywordTable, Statement
from expertshell.values.base import ValueType


class ExpressionRole(Enum):
    """What an expression must be, where it stands."""

    CONDITION = auto()
    NUMBER = auto()
    FORMULA = auto()  # a number, a date or a text, which gives the declared name its type
    BELIEF = auto()  # one fact, whose belief is read as a number


@dataclass
class Expansion:
    """What a statement has at hand while it is expanded into others."""

    faults: Faults
    encoding: str | None = None  # of the rule file, and so of the tables beside it
    tables: list[ReadTable] = field(default_factory=list)  # the decision tables that were read
    files: list[Path] = field(default_factory=list)  # the further files that were read


@dataclass(frozen=True)
class SourceKind:
    """A kind of statement that gives names their values. It has no state, so all its instances are equal."""

    # The word that opens its tables, if it is written as `keyword name` and rows.
    keyword: ClassVar[str] = ""
    # Ends the message "`name` gets its value from …".
    described: ClassVar[str] = "a table"
    # It works something out. Only a plain answer does not.
    is_derived: ClassVar[bool] = True
    # Each of its names is a question, and nothing but the answer bears on it.
    is_asked: ClassVar[bool] = False
    # Rules conclude each value on its own.
    is_concluded: ClassVar[bool] = False
    # The values exclude each other, and have probabilities under either calculus.
    is_distribution: ClassVar[bool] = False
    # A value is chosen, not believed. Such a name is always a goal.
    is_decision: ClassVar[bool] = False

    def declares(self, statement: Statement) -> bool:
        """Whether this source gives the statement's name its value."""
        return isinstance(statement, KeywordTable) and statement.keyword.key == self.keyword

    def expand(self, statement: Declaring, expansion: Expansion) -> list[Statement]:
        """The statements that stand for this one. They keep its `span`, so that messages point to it."""
        return [statement]

    def value_type(self, statement: Declaring, currency: str) -> ValueType:
        """The type of the name that the statement declares."""
        raise NotImplementedError

    def expressions(self, statement: Declaring) -> Iterable[tuple[ExpressionRole, Expression]]:
        """What the statement reads. These are type-checked, and their names become its dependencies."""
        return ()

    def priors(self, statement: Declaring) -> dict[str, float]:
        """For a distribution, the prior probability by the key of each value."""
        return {}


class Sources(NamedTuple):
    """All sources of belief. A name that nothing declares belongs to one of the first two."""

    answers: SourceKind
    rules: SourceKind
    others: list[SourceKind]

    def declaring(self, statement: Statement) -> SourceKind | None:
        """The source of the name that a statement declares, or None if it declares no name."""
        if not isinstance(statement, Declaring):
            return None
        for source in self.others:
            if source.declares(statement):
                return source
        return self.answers if self.answers.declares(statement) else None
