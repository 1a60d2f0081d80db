"""What numbers, money and dates share: an order, limits, and the values near a given one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import ClassVar, Self

from expertshell.errors import ExpertShellError
from expertshell.files.notation import PLAIN, Notation, without_locale_hint
from expertshell.values.base import UNKNOWN, UNKNOWN_WORDS, Answer, Declaration, ValueType, check_length
from expertshell.values.words import key_of

_WIDE = Context(prec=400)


@dataclass(frozen=True)
class Quantity(ValueType):
    """A scalar on a number line. A subclass gives `keyword`, `noun`, `parse` and `written`."""

    low: float = -math.inf
    high: float = math.inf

    is_scalar = True
    dimension = "number"
    noun: ClassVar[str]
    at_least: ClassVar[str] = "at least"
    at_most: ClassVar[str] = "at most"

    @classmethod
    def declared(cls, declaration: Declaration) -> Self:
        low = cls().literal(declaration.low) if declaration.low else -math.inf
        high = cls().literal(declaration.high) if declaration.high else math.inf
        if low > high:
            hint = f"write `from {declaration.high} to {declaration.low}`"
            raise ExpertShellError("this range is empty", hint)
        return cls(declaration.name, low, high)

    def parse(self, text: str, notation: Notation) -> float | None:
        """The number that stands for a text; None if the text is not of this type."""
        raise NotImplementedError

    def written(self, value: float) -> str:
        """A text that `parse` reads back as the same number."""
        raise NotImplementedError

    def literal(self, text: str) -> float:
        """A value as a rule file writes it, whatever the limits."""
        try:
            value = self.parse(text, PLAIN)
        except ExpertShellError as error:
            raise without_locale_hint(error) from None
        if value is None:
            raise ExpertShellError(f"`{text}` is not {self.noun}")
        return value

    @property
    def decimals(self) -> int | None:
        """How many decimals a sample answer may have; None for any number of them."""
        return None

    @property
    def blank(self) -> tuple[float, ...]:
        return (math.nan,)

    @property
    def limits(self) -> tuple[float | str | None, float | str | None] | None:
        low, high = (self.to_data(end, ()) if math.isfinite(end) else None for end in (self.low, self.high))
        return None if low is None and high is None else (low, high)

    @property
    def wanted(self) -> str:
        words = [self.noun]
        if math.isfinite(self.low):
            words.append(f"from {self.written(self.low)}")
        if math.isfinite(self.high):
            words.append(f"{'to' if math.isfinite(self.low) else 'up to'} {self.written(self.high)}")
        return " ".join(words)

    def allows(self, value: float) -> bool:
        return self.low <= value <= self.high and math.isfinite(value)

    def answer(self, value: float) -> Answer:
        value += 0.0  # never −0
        return Answer(self.written(value), (value,))

    def from_text(self, text: str, notation: Notation = PLAIN) -> Answer:
        check_length(text)
        value = self.parse(text, notation)
        if value is None and key_of(text) in UNKNOWN_WORDS:
            return UNKNOWN
        if value is None or not self.allows(value):
            raise self.refusal(text)
        return self.answer(value)

    def spoken(self, answer: Answer) -> str:
        return answer.text if answer.unknown else self.show(self.to_data(answer.values[0], ()))

    def show_range(self, least: float | str | None, greatest: float | str | None) -> str:
        """`7 to 9`, or with an open end, `at least 17`."""
        if least is None:
            return "unknown" if greatest is None else f"{self.at_most} {self.show(greatest)}"
        return (
            f"{self.at_least} {self.show(least)}"
            if greatest is None
            else f"{self.show(least)} to {self.show(greatest)}"
        )

    def rounded(self, value: float) -> float:
        """The nearest value that a person would give."""
        return value if self.decimals is None else round(value, self.decimals) + 0.0

    def answers(self, values: Iterable[float]) -> list[Answer]:
        """Those of some values that can be answered once they are rounded, in order and each once."""
        rounded = {self.rounded(value) for value in values if math.isfinite(value)}
        return [self.answer(value) for value in sorted(rounded) if self.allows(value)]

    def between(self, low: float, high: float) -> float | None:
        """A value strictly between two others, as round as may be; None if no answer lies there."""
        if math.isinf(low) and math.isinf(high):
            return 0.0
        if math.isinf(low):
            return math.ceil(high) - max(1.0, math.ulp(high))
        if math.isinf(high):
            return math.floor(low) + max(1.0, math.ulp(low))
        middle = low / 2 + high / 2
        for decimals in range(23 if self.decimals is None else self.decimals + 1):
            if low < (value := round(middle, decimals)) < high:
                return value
        return None

    def beside(self, point: float, limit: float) -> list[float]:
        """A round value a little way from a point, short of a limit on that side; or none."""
        toward = ROUND_FLOOR if limit > point else ROUND_CEILING
        first = 0 if point == round(point) or self.decimals == 0 else 1
        for decimals in range(first, 1 if self.decimals == 0 else 16):
            unit = Decimal(1).scaleb(-decimals).copy_sign(Decimal(limit - point))
            value = float(Decimal(repr(point)).quantize(unit, toward, _WIDE) + unit)
            if min(point, limit) < value < max(point, limit) and self.low <= value <= self.high:
                return [value]
        return []

    def samples(self) -> Sequence[Answer]:
        """Five answers spread over the limits; or, with an open end, some of rising size."""
        if math.isfinite(self.low) and math.isfinite(self.high):
            inner = (self.low * (1 - share) + self.high * share for share in (0.25, 0.5, 0.75))
            return self.answers([self.low, *(float(f"{each:.3g}") for each in inner), self.high])
        sizes = (0.0, 1.0, 10.0, 100.0)
        if math.isfinite(self.low):
            return self.answers(self.low + size for size in sizes)
        if math.isfinite(self.high):
            return self.answers(self.high - size for size in sizes)
        return self.answers(sizes)

    def near(self, answer: Answer) -> list[Answer]:
        factors = (0.1, 0.5, 0.75, 0.9, 1.1, 1.25, 1.5, 2, 10)
        return self.answers(float(f"{value * factor:.3g}") for value in answer.values for factor in factors)
