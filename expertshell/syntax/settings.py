"""The values that settings take, wherever they are given: a rule file, a dialog file or an option."""

from collections.abc import Callable
from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from expertshell.errors import ExpertShellError, did_you_mean, listing
from expertshell.files.notation import read_date
from expertshell.files.numbers import is_number, parse_number
from expertshell.syntax.tree import Calculus, Enough, Strategy
from expertshell.values.currencies import parse_currency

Member = TypeVar("Member", bound=StrEnum)


class Options(NamedTuple):
    """Settings that win over the rule file's own."""

    calculus: Calculus | None = None
    questions: Strategy | None = None
    enough: Enough | None = None
    today: date | None = None  # what `today()` gives; without it, the day on which the rules are run

    def over(self, other: "Options") -> "Options":
        return Options._make(own or its for own, its in zip(self, other, strict=True))


def _member(members: type[Member], setting: str, text: str) -> Member:
    try:
        return members(text.lower())
    except ValueError:
        hint = did_you_mean(text, members) or f"write {listing(members, 'or')}"
        raise ExpertShellError(f"`{text}` is not a value of `{setting}`", hint) from None


def parse_calculus(text: str) -> Calculus:
    return _member(Calculus, "calculus", text)


def parse_strategy(text: str) -> Strategy:
    return _member(Strategy, "questions", " ".join(text.replace("-", " ").split()))


def parse_enough(text: str) -> Enough:
    if text.lower() == "settled":
        return "settled"
    if is_number(text) and 0 < (belief := parse_number(text)) <= 1:
        return belief
    raise ExpertShellError(
        f"`{text}` is not a value of `enough`", "write a belief above 0 and up to 1, or `settled`"
    )


def parse_threshold(text: str) -> float:
    if is_number(text) and 0 <= (threshold := parse_number(text)) < 1:
        return threshold
    raise ExpertShellError(f"`{text}` is not a value of `threshold`", "write a number from 0 to below 1")


def parse_today(text: str) -> date:
    if (day := read_date(text)) is None:
        raise ExpertShellError(f"`{text}` is not a date", "write it as 2025-03-31")
    return day


PARSERS: dict[str, Callable[[str], Any]] = {
    "today": parse_today,
    "currency": parse_currency,
    "title": str,
    "calculus": parse_calculus,
    "questions": parse_strategy,
    "enough": parse_enough,
    "threshold": parse_threshold,
}
