"""Answers that are picked from a menu: `yes/no`, `one of` and `any of`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self, overload

from expertshell.errors import ExpertShellError, did_you_mean, listing
from expertshell.files.names import folded
from expertshell.files.notation import PLAIN, Notation
from expertshell.files.numbers import SIGNED, exact, is_number
from expertshell.files.values import is_missing, is_several, value_text
from expertshell.values.base import (
    DASHES,
    UNKNOWN,
    UNKNOWN_WORDS,
    Answer,
    Declaration,
    ValueType,
    check_length,
)
from expertshell.values.sureness import HEDGES, parse_sureness
from expertshell.values.words import STRING, key_of, quoted, without_quotes

NONE = "none"
TRUTH_VALUES = {"yes": True, "true": True, "no": False, "false": False}
TRUTH_CELLS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0"), False),
}
# An `any of` question with more choices has too many sets of them to try each.
MAX_CHOICES_IN_SETS = 5

# A comma separates choices, except in a sureness such as `0,8`.
PART = re.compile(rf"(?:{STRING}|(?<=\s0),(?=[0-9])|(?<=\s1),(?=0)|[^,;])+")
_TRAILING_NUMBER = re.compile(rf"(.*\S)\s+({SIGNED}\s*%?)", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[,;"“”„«»]')
_HEDGE_FOR = {level: word for word, level in HEDGES.items()}


class Pick(NamedTuple):
    """The key of a choice, and how sure the answer is of it; None if it does not say."""

    choice: str
    sureness: float | None = None


@dataclass(frozen=True)
class Menu(ValueType):
    """An answer names one choice or several, each with an optional sureness: `rod 0.6, coccus 0.3`."""

    spellings: dict[str, str] = field(default_factory=dict)

    control = "radio"

    @classmethod
    def declared(cls, declaration: Declaration) -> Self:
        spellings = {key_of(choice): choice for choice in declaration.choices}
        return replace(super().declared(declaration), spellings=spellings)

    @property
    def choices(self) -> dict[str, str]:
        return self.spellings

    @cached_property
    def is_numbered(self) -> bool:
        """Whether the menu has numbers. They would be mistaken for choices that are numbers themselves."""
        return not any(map(is_number, self.choices))

    @property
    def wanted(self) -> str:
        return listing(self.menu.values(), "or", 12)

    @property
    def hint(self) -> str:
        return f"answer {listing([*self.menu.values(), 'unknown'], 'or', 12)}"

    def from_text(self, text: str, notation: Notation = PLAIN) -> Answer:
        return self.answer(self.picks(text, shortcuts=False))

    def from_keys(self, text: str, notation: Notation = PLAIN) -> Answer:
        return self.answer(self.picks(text, shortcuts=True))

    def is_gap(self, cell: str) -> bool:
        if key_of(cell) in self.menu or (cell in DASHES and "+" in self.menu):
            return False
        return super().is_gap(cell)

    def from_cell(self, cell: str, notation: Notation = PLAIN) -> Answer:
        key = key_of(cell)
        # A column of whole numbers with gaps is often saved as `2.0`.
        if key not in self.menu and key.removesuffix(".0") in self.menu:
            cell = key.removesuffix(".0")
        return super().from_cell(cell, notation)

    def from_value(self, value: object, notation: Notation = PLAIN) -> Answer:
        """A list is several choices, and a mapping gives each its sureness."""
        if isinstance(value, Mapping):
            named = [(choice, parse_sureness(str(sureness))) for choice, sureness in value.items()]
            picks = [Pick(self._choice(value_text(choice), False), sureness) for choice, sureness in named]
        elif is_several(value):
            texts = [value_text(each) for each in value if not is_missing(each)]
            picks = [pick for text in filter(None, texts) for pick in self.picks(text, shortcuts=False)]
        else:
            return super().from_value(value, notation)
        if len(value) == 0:
            return self.from_text(NONE)
        self._check_together(picks, value_text(value))
        return self.answer(picks)

    def to_cell(self, value: object) -> str:
        return value_text(value, self._listed)

    def _listed(self, choice: object) -> str:
        text = value_text(choice)
        return quoted(text) if _NEEDS_QUOTES.search(text) and key_of(text) in self.menu else text

    def from_form(self, entries: Sequence[str], sureness: float, notation: Notation = PLAIN) -> Answer:
        if strays := [entry for entry in entries if entry not in self.menu]:
            raise ExpertShellError(f"`{strays[0][:60]}` is not one of the choices")
        picks = [Pick(entry, sureness) for entry in dict.fromkeys(entries)]
        if len(picks) > 1 and NONE in entries:
            raise ExpertShellError("“None of these” cannot go with another choice")
        self._check_together(picks, ", ".join(entries))
        return self.answer(picks)

    def to_form(self, answer: Answer, notation: Notation = PLAIN) -> tuple[tuple[str, ...], float]:
        picks = self.picks(answer.text, shortcuts=False)
        return tuple(pick.choice for pick in picks), picks[0].sureness or 1.0

    def spoken(self, answer: Answer) -> str:
        """`dim (probably)` for `dim 0.6`."""
        picks = self.picks(answer.text, shortcuts=False)
        levels = {pick.sureness or 1 for pick in picks}
        if len(levels) != 1 or (level := levels.pop()) not in _HEDGE_FOR:
            return answer.text
        names = ", ".join(self.menu[pick.choice] for pick in picks)
        return names if level == 1 else f"{names} ({_HEDGE_FOR[level]})"

    def samples(self) -> Sequence[Answer]:
        return _EachChoice(self)

    @property
    def has_few_answers(self) -> bool:
        return True

    def picks(self, text: str, shortcuts: bool) -> list[Pick]:
        """The choices that a text names; none for `unknown`. A shortcut is a menu number or a prefix."""
        check_length(text)
        key = key_of(text)
        if key in self.menu:
            return [Pick(key)]
        if key in UNKNOWN_WORDS:
            return []
        parts = [part for part in PART.findall(text) if part.strip()] or [text]
        picks = [self._pick(part.strip(), shortcuts) for part in parts]
        self._check_together(picks, text)
        return picks

    def _check_together(self, picks: list[Pick], text: str) -> None:
        named = {pick.choice for pick in picks}
        if len(named) < len(picks) or (len(picks) > 1 and not named <= self.choices.keys()):
            raise ExpertShellError(f"`{text.strip()}` repeats or contradicts itself", "name each choice once")

    def _pick(self, text: str, shortcuts: bool) -> Pick:
        key = key_of(text)
        if key in self.menu:
            return Pick(key)
        ends_in_number = _TRAILING_NUMBER.fullmatch(text)
        # In `maybe 0.6`, the word may be a choice and not a hedge.
        if not (ends_in_number and key_of(ends_in_number[1]) in self.menu):
            for hedge, sureness in HEDGES.items():
                is_hedged = key == hedge or key.startswith(hedge + " ")
                if is_hedged and (rest := self._after_hedge(key.removeprefix(hedge).strip())):
                    return Pick(self._choice(rest, shortcuts), sureness)
        if ends_in_number and not any(choice.startswith(key) for choice in self.menu):
            return Pick(self._choice(ends_in_number[1], shortcuts), parse_sureness(ends_in_number[2]))
        return Pick(self._choice(text, shortcuts))

    def _after_hedge(self, rest: str) -> str:
        return rest

    def _choice(self, text: str, shortcuts: bool) -> str:
        """The key of the one choice that a text names."""
        menu, key = self.menu, key_of(without_quotes(text))
        if key in menu:
            return key
        if key and shortcuts:
            by_number = {str(number): choice for number, choice in enumerate(menu, 1)}
            if key in by_number and self.is_numbered:
                return by_number[key]
            # `2` is no start of `20`, and yes/no in digits would be 1/0 to some and 1/2 to others.
            started = [] if is_number(key) else [choice for choice in menu if choice.startswith(key)]
            if len(started) == 1:
                return started[0]
            if started:
                message = f"`{text}` could be {listing((menu[choice] for choice in started), 'or')}"
                raise ExpertShellError(message, "type more of it")
        raise self.refusal(text, did_you_mean(text, [*menu.values(), "unknown"]) if key else "")

    def answer(self, picks: Iterable[Pick]) -> Answer:
        sure = {choice: 1.0 if sureness is None else sureness for choice, sureness in picks}
        if not any(sure.values()):
            return UNKNOWN
        in_order = sure if len(sure) == 1 else [choice for choice in self.menu if choice in sure]
        text = ", ".join(self._written(choice, sure[choice]) for choice in in_order)
        return Answer(text, self.certainties(sure))

    def certainties(self, sure: dict[str, float]) -> tuple[float, ...]:
        """The certainty of each slot, given how sure the answer is of the choices that it names."""
        others = -max(sure.values())
        return tuple([sure.get(choice, others) for choice in self.menu])

    def _written(self, choice: str, sureness: float) -> str:
        spelling = self.menu[choice]
        # In quotes, `"type" 0.5` cannot be taken for the start of a choice `type 0.55`.
        clashes = sureness != 1 and any(other.startswith(choice + " ") for other in self.menu)
        if clashes or _NEEDS_QUOTES.search(spelling):
            spelling = quoted(spelling)
        return spelling if sureness == 1 else f"{spelling} {exact(sureness)}"


class _EachChoice(Sequence[Answer]):
    """Each choice as a sure answer. One is made only when wanted, since it has a number for every choice."""

    def __init__(self, menu: Menu) -> None:
        self._menu, self._keys = menu, list(menu.menu)

    def __len__(self) -> int:
        return len(self._keys)

    @overload
    def __getitem__(self, place: int) -> Answer: ...
    @overload
    def __getitem__(self, place: slice) -> list[Answer]: ...
    def __getitem__(self, place: int | slice) -> Answer | list[Answer]:
        if isinstance(place, slice):
            return [self._menu.answer([Pick(key)]) for key in self._keys[place]]
        return self._menu.answer([Pick(self._keys[place])])


class YesNo(Menu):
    keyword = "yes/no"

    @cached_property
    def menu(self) -> dict[str, str]:
        return {"yes": "yes", "no": "no"}

    def from_cell(self, cell: str, notation: Notation = PLAIN) -> Answer:
        truth = TRUTH_CELLS.get(folded(cell.strip()))
        if truth is None:
            return super().from_cell(cell, notation)
        return Answer("yes", (1.0,)) if truth else Answer("no", (-1.0,))

    def convention(self, cell: str) -> tuple[str, str] | None:
        """`T` is true in English, but beside `Y` it is more likely Indonesian for no."""
        word = folded(cell.strip())
        if word in ("y", "yes", "t"):
            return "words for yes", word[0].upper()
        if word in ("n", "no", "f"):
            return "words for no", word[0].upper()
        return None

    def _after_hedge(self, rest: str) -> str:
        return {"": "yes", "not": "no"}.get(rest, rest)

    def _choice(self, text: str, shortcuts: bool) -> str:
        truth = TRUTH_VALUES.get(key_of(without_quotes(text)))
        if truth is None:
            return super()._choice(text, shortcuts)
        return "yes" if truth else "no"

    def certainties(self, sure: dict[str, float]) -> tuple[float, ...]:
        return (sure["yes"] if "yes" in sure else -sure["no"],)


class OneOf(Menu):
    keyword = "one of"
    has_one_choice = True

    def _check_together(self, picks: list[Pick], text: str) -> None:
        super()._check_together(picks, text)
        if len(picks) > 1 and any(pick.sureness in (None, 1) for pick in picks):
            first, second = (self.choices[pick.choice] for pick in picks[:2])
            hint = f"pick one, or say how sure you are of each, as in `{first} 0.6, {second} 0.3`"
            raise ExpertShellError(f"only one choice of `{self.name}` can be certain", hint)


class AnyOf(Menu):
    keyword = "any of"
    control = "checkbox"

    @cached_property
    def menu(self) -> dict[str, str]:
        return self.choices if NONE in self.choices else {**self.choices, NONE: NONE}

    @property
    def slots(self) -> tuple[str, ...]:
        return tuple(self.menu)

    def certainties(self, sure: dict[str, float]) -> tuple[float, ...]:
        """A choice that is not named is ruled out; an unsure `none` rules them out only that far."""
        if sure.keys() <= self.choices.keys():
            return tuple([sure.get(choice, -1.0) for choice in self.menu])
        return super().certainties(sure)

    @property
    def has_few_answers(self) -> bool:
        return len(self.choices) <= MAX_CHOICES_IN_SETS

    def near(self, answer: Answer) -> list[Answer]:
        """With one choice more or less; and, of a short menu, every set of choices."""
        picked = {choice for choice, value in zip(self.choices, answer.values, strict=False) if value > 0}
        sets = [picked ^ {choice} for choice in self.choices]
        if len(self.choices) <= MAX_CHOICES_IN_SETS:
            sizes = range(2, len(self.choices) + 1)
            sets += [set(some) for size in sizes for some in combinations(self.choices, size)]
        return [self.answer(map(Pick, some)) for some in sets if some]
