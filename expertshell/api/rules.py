"""Loading rules, and putting them to work."""

import os
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar, overload

from numpy.typing import NDArray

from expertshell.api.consulting import Consultation, Question, question_of
from expertshell.api.results import Result, Shared
from expertshell.api.values import Given
from expertshell.errors import Diagnostic, ExpertShellError, counted
from expertshell.files import examples
from expertshell.files.notation import PLAIN, Notation, parse_locale
from expertshell.files.text import MAX_SOURCE_BYTES, source_of
from expertshell.inference import network
from expertshell.rulebase.base import LoadRequest
from expertshell.syntax import settings

if TYPE_CHECKING:
    import polars as pl

    from expertshell.api.tables import Tables

CalculusName = Literal["bayes", "certainty"]
StrategyName = Literal["needed", "all", "best", "in order"]
Enough = float | Literal["settled"]


class _Pandas(Protocol):
    @property
    def iloc(self) -> Any: ...


Frame = TypeVar("Frame", bound=_Pandas)


class Rules:
    """A rule base, from `load` or `loads`. It never changes, so threads and processes may share it."""

    __slots__ = ("_shared", "_tables")

    def __init__(self, compiled: network.Network) -> None:
        self._shared = Shared(compiled)
        self._tables: Tables | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Rules, (self._shared.network,)

    def __repr__(self) -> str:
        base = self._shared.network.base
        return f"<Rules {base.name}: {counted(len(base.written_rules), 'rule')}, {self.calculus}>"

    @property
    def title(self) -> str:
        return self._shared.network.base.title or self._shared.network.base.name

    @property
    def calculus(self) -> CalculusName:
        return self._shared.network.base.calculus.value

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(map(question_of, self._shared.network.base.questions.values()))

    @property
    def goals(self) -> tuple[str, ...]:
        return tuple(goal.name for goal in self._shared.network.base.goals)

    def evaluate(self, answers: Given) -> Result:
        """One case. What has no answer is unknown."""
        shared = self._shared.up_to_date()
        return shared.accepted(shared.parsed(answers))

    @overload
    def evaluate_many(self, table: "pl.DataFrame", reasons: bool = False) -> "pl.DataFrame": ...
    @overload
    def evaluate_many(self, table: Frame, reasons: bool = False) -> Frame: ...
    @overload
    def evaluate_many(self, table: Mapping[str, Any], reasons: bool = False) -> dict[str, NDArray[Any]]: ...
    def evaluate_many(self, table: Any, reasons: bool = False) -> Any:
        """A case for each row. Gives the columns that `batch` adds, in the same kind of table."""
        network = self._shared.up_to_date().network
        if self._tables is None or self._tables.network is not network:
            from expertshell.api.tables import Tables

            self._tables = Tables(network)
        return self._tables.evaluate(table, bool(reasons))

    def consult(self) -> Consultation:
        return Consultation(self._shared.up_to_date())


def _options(
    calculus: str | None, questions: str | None, enough: Enough | None, today: date | str | None
) -> settings.Options:
    return settings.Options(
        None if calculus is None else settings.parse_calculus(str(calculus)),
        None if questions is None else settings.parse_strategy(str(questions)),
        None if enough is None else settings.parse_enough(str(enough)),
        None if today is None else settings.parse_today(str(today)),
    )


def _notation(locale: str | None) -> Notation:
    return PLAIN if locale is None else parse_locale(str(locale))


def _source(text: str) -> str:
    """As if it had been read from a file."""
    if not isinstance(text, str):
        raise ExpertShellError(
            f"the text of rules is a str, not {type(text).__name__}", "`load` reads a file"
        )
    if len(text) > MAX_SOURCE_BYTES:
        raise ExpertShellError(f"the text is longer than the limit of {MAX_SOURCE_BYTES >> 20} MB")
    return source_of("", text.removeprefix("\ufeff")).text


def load(
    path: str | os.PathLike[str],
    *,
    calculus: CalculusName | None = None,
    questions: StrategyName | None = None,
    enough: Enough | None = None,
    today: date | str | None = None,
    locale: str | None = None,
    encoding: str | None = None,
) -> Rules:
    """A rule file, or the shipped example of that name. The settings win over the file's own."""
    if not isinstance(path, str | os.PathLike) or "\n" in os.fspath(path):
        raise ExpertShellError("`load` takes the name of a file", "`loads` takes the text of rules")
    found = examples.locate(os.fspath(path), examples.RULES, Path()).absolute()
    return Rules(
        network.load(
            LoadRequest(found, "", _options(calculus, questions, enough, today), encoding, _notation(locale))
        )
    )


def loads(
    text: str,
    *,
    calculus: CalculusName | None = None,
    questions: StrategyName | None = None,
    enough: Enough | None = None,
    today: date | str | None = None,
    locale: str | None = None,
) -> Rules:
    """Rules from their text. The files that it names are looked for in the current folder."""
    compiled = network.load(
        LoadRequest(
            None, _source(text), _options(calculus, questions, enough, today), None, _notation(locale)
        )
    )
    if not compiled.base.statements:
        raise ExpertShellError("the text holds no rules")
    return Rules(compiled)


def check_text(text: str) -> list[Diagnostic]:
    """The errors in the text of rules, or if it has none, the warnings."""
    from expertshell.authoring.checks import check

    return check(LoadRequest(None, _source(text)))


def format_text(text: str) -> str:
    """The text of rules in the standard layout."""
    from expertshell.syntax import formatter

    return formatter.format_text(_source(text))
