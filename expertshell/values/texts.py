"""`text`: anything that fits on a line.

The evaluator holds only numbers. So a text is encoded as a fingerprint, which says whether two texts are
the same, followed by the outcome of each `contains` and `starts with` that the rules apply to it.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

from expertshell.files.notation import PLAIN, Notation
from expertshell.files.values import is_several
from expertshell.values.base import UNKNOWN, UNKNOWN_WORDS, Answer, ValueType, check_length
from expertshell.values.words import key_of, quoted, without_quotes

# What would be taken for the end of the answer in `set NAME=ANSWER`, or for an option.
_NEEDS_QUOTES = re.compile(r"""[="“”„«»]|(?:^| )['-]|[,;]$""")


class TextTest(NamedTuple):
    """`is`, `contains` or `starts with`, and the key of the text that it looks for."""

    function: str
    wanted: str

    @property
    def slot(self) -> str:
        return f"{self.function} {self.wanted}"

    def holds(self, key: str) -> bool:
        if self.function == "contains":
            return self.wanted in key
        return key.startswith(self.wanted) if self.function == "starts with" else key == self.wanted


def fingerprint(text: str) -> float:
    """A whole number below 2^53 that is the same for two texts only if they have the same key."""
    digest = blake2b(key_of(text).encode(errors="surrogatepass"), digest_size=7).digest()
    return float(int.from_bytes(digest, "big") >> 3)


@dataclass(frozen=True)
class Text(ValueType):
    tests: tuple[TextTest, ...] = ()

    keyword = "text"
    is_scalar = True
    dimension = "text"

    @cached_property
    def _searches(self) -> list[TextTest]:
        """The tests that a fingerprint cannot answer."""
        return [test for test in self.tests if test.function != "is"]

    @property
    def slots(self) -> tuple[str, ...]:
        return ("", *(test.slot for test in self._searches))

    @property
    def blank(self) -> tuple[float, ...]:
        return (math.nan, *(0.0 for _ in self._searches))

    @property
    def wanted(self) -> str:
        return "a text"

    def answer(self, text: str) -> Answer:
        check_length(text)
        text = " ".join(text.split())
        key = key_of(text)
        if not key:
            raise self.refusal("")
        outcomes = (1.0 if test.holds(key) else -1.0 for test in self._searches)
        needs_quotes = key in UNKNOWN_WORDS or _NEEDS_QUOTES.search(text)
        return Answer(quoted(text) if needs_quotes else text, (fingerprint(text), *outcomes))

    def _is_tested_for(self, text: str) -> bool:
        return TextTest("is", key_of(text)) in self.tests

    def from_text(self, text: str, notation: Notation = PLAIN) -> Answer:
        """In quotes, even `"unknown"` is a text."""
        check_length(text)
        return UNKNOWN if key_of(text) in UNKNOWN_WORDS else self.answer(without_quotes(text.strip()))

    def from_cell(self, cell: str, notation: Notation = PLAIN) -> Answer:
        """`NA` marks a gap, unless the rules test for it, as they may for Namibia."""
        cell = cell.strip()
        if (self.is_gap(cell) or key_of(cell) in UNKNOWN_WORDS) and not self._is_tested_for(cell):
            return UNKNOWN
        return self.answer(cell)

    def from_value(self, value: object, notation: Notation = PLAIN) -> Answer:
        if is_several(value) or isinstance(value, Mapping | bytes):
            raise self.refusal(str(value))
        return super().from_value(value, notation)

    def from_form(self, entries: Sequence[str], sureness: float, notation: Notation = PLAIN) -> Answer:
        return self.answer(entries[-1])

    def to_form(self, answer: Answer, notation: Notation = PLAIN) -> tuple[tuple[str, ...], float]:
        return (self.spoken(answer),), 1.0

    def spoken(self, answer: Answer) -> str:
        return without_quotes(answer.text)

    def to_data(self, value: float, answers: Iterable[Answer]) -> str:
        """Rules make no new texts, so a text is one of the answers."""
        return next((self.spoken(each) for each in answers if each.values[:1] == (value,)), "")

    def samples(self) -> Sequence[Answer]:
        """Each text that the rules look for, alone and with the others; and one that they do not."""
        other = next(text for text in ("something else", "0", "…") if self._fails_all(text) or text == "…")
        texts = [test.wanted for test in self.tests]
        contained = " ".join(test.wanted for test in self.tests if test.function == "contains")
        texts.append(contained)
        for test in self._searches:
            texts += [f"{test.wanted} {other}", f"{other} {test.wanted}", f"{test.wanted} {contained}"]
        by_outcome: dict[tuple[bool, ...], str] = {}
        for text in filter(str.strip, [*texts, other]):
            by_outcome.setdefault(tuple(test.holds(key_of(text)) for test in self.tests), text)
        return [self.answer(text) for text in by_outcome.values()]

    def _fails_all(self, text: str) -> bool:
        return not any(test.holds(text) for test in self.tests)
