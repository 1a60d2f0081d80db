"""`from model`: an answer that a Markov model turns into a probability for each of its states."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from expertshell.errors import ExpertShellError, listing
from expertshell.files.notation import PLAIN, Notation
from expertshell.files.values import is_several, value_text
from expertshell.values.base import UNKNOWN, UNKNOWN_WORDS, Answer, ValueType, check_length
from expertshell.values.choices import OneOf
from expertshell.values.sureness import mb_minus_md
from expertshell.values.words import key_of

if TYPE_CHECKING:
    from expertshell.values.tracking import Tracker


@dataclass(frozen=True)
class ChainState(OneOf):
    """The present state of a chain, picked from a menu."""

    tracker: "Tracker" = field(kw_only=True)

    def certainties(self, sure: dict[str, float]) -> tuple[float, ...]:
        # What the answer leaves unsure stays with the prior.
        total, prior = sum(sure.values()), self.tracker.prior
        moved = [sure.get(choice, 0.0) for choice in self.choices] @ self.tracker.leap
        shares = (moved + max(0, 1 - total) * prior) / max(1, total)
        return tuple(mb_minus_md(shares, prior).tolist())


@dataclass(frozen=True)
class Observations(ValueType):
    """What a hidden Markov model has observed, oldest first: `quiet ? explosion`."""

    tracker: "Tracker" = field(kw_only=True)

    keyword = "observations"
    has_one_choice = True

    @cached_property
    def choices(self) -> dict[str, str]:
        return {key_of(state): state for state in self.tracker.states}

    @cached_property
    def menu(self) -> dict[str, str]:
        return {key_of(symbol): symbol for symbol in self.tracker.symbols}

    @property
    def wanted(self) -> str:
        columns = self.tracker.layout.columns
        kinds = [listing(symbols, "or", 12) if symbols else "a number" for symbols in columns.values()]
        named = ", ".join(f"{name} ({kind})" for name, kind in zip(columns, kinds, strict=True))
        step = kinds[0] if len(kinds) == 1 else f"{named}, joined by commas,"
        between = "semicolons" if ";" in self.tracker.joined(["", ""]) else "spaces"
        return f"{step} for each step; oldest first, with {between} between; ? for a gap"

    def from_text(self, text: str, notation: Notation = PLAIN) -> Answer:
        check_length(text)
        text, tracker = text.strip(), self.tracker
        if key_of(text) in UNKNOWN_WORDS - self.menu.keys():
            return UNKNOWN
        if not text.strip(",; "):
            raise ExpertShellError(f"`{self.name}` needs observations", "give them oldest first, or unknown")
        steps, beliefs = tracker.follow(text)
        if not steps:
            return UNKNOWN
        certainties = mb_minus_md(beliefs[-1] @ tracker.leap, tracker.prior)
        return Answer(tracker.joined(steps), tuple(certainties.tolist()))

    def is_gap(self, cell: str) -> bool:
        return key_of(cell) not in self.menu and super().is_gap(cell)

    def to_cell(self, value: object) -> str:
        """A list has an item for each step, which is itself a list if the model observes several columns."""
        return (
            self.tracker.joined([self._step(step) for step in value])
            if is_several(value)
            else value_text(value)
        )

    def _step(self, step: object) -> str:
        if is_several(step):
            return ",".join(value_text(each) or "?" for each in step)
        return value_text(step) or "?"

    def samples(self) -> Sequence[Answer]:
        return self._possible(self.tracker.typical()) or [UNKNOWN]

    def near(self, answer: Answer) -> list[Answer]:
        return [] if answer.unknown else self._possible(self.tracker.nearby(answer.text))

    def _possible(self, texts: Iterable[str]) -> list[Answer]:
        """Without those that the model cannot emit."""
        answers = []
        for text in dict.fromkeys(texts):
            with suppress(ExpertShellError):
                answers.append(self.from_text(text))
        return answers


def type_of_model(name: str, tracker: "Tracker") -> ValueType:
    if tracker.hidden:
        return Observations(name, tracker=tracker)
    return ChainState(name, {key_of(state): state for state in tracker.states}, tracker=tracker)
