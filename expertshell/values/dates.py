"""`date`: a day of the calendar. The evaluator holds it as the number of days since 1 January 1970."""

import math
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Self

from expertshell.errors import ExpertShellError
from expertshell.files.notation import PLAIN, Notation, read_date
from expertshell.files.values import is_missing
from expertshell.values.base import Answer, Declaration
from expertshell.values.quantities import Quantity

_EPOCH = date(1970, 1, 1)
_YEAR = 365.2425


def day_number(day: date) -> float:
    return float(day.toordinal() - _EPOCH.toordinal())


FIRST_DAY, LAST_DAY = day_number(date.min), day_number(date.max)


class Date(Quantity):
    keyword = "date"
    noun = "a date"
    dimension = "date"
    at_least, at_most = "on or after", "on or before"
    control = "date"

    @classmethod
    def declared(cls, declaration: Declaration) -> Self:
        if declaration.unit:
            raise ExpertShellError("a date takes no `unit`")
        return super().declared(declaration)

    @property
    def decimals(self) -> int:
        return 0

    @property
    def wanted(self) -> str:
        return super().wanted if self.limits else "a date such as 2025-03-31"

    def allows(self, value: float) -> bool:
        return super().allows(value) and FIRST_DAY <= value <= LAST_DAY and value == int(value)

    def parse(self, text: str, notation: Notation) -> float | None:
        day = read_date(text, notation)
        return None if day is None else day_number(day)

    def written(self, value: float) -> str:
        return (_EPOCH + timedelta(days=value)).isoformat()

    def from_value(self, value: object, notation: Notation = PLAIN) -> Answer:
        if isinstance(value, date) and not is_missing(value) and self.allows(day_number(value)):
            return self.answer(day_number(value))
        return super().from_value(value, notation)

    def to_data(self, value: float, answers: Iterable[Answer]) -> str:
        return self.written(value)

    def samples(self) -> Sequence[Answer]:
        """New Year's days over a lifetime, as far as the limits allow; and the limits themselves."""
        days = [day_number(date(year, 1, 1)) for year in (1940, 1970, 2000, 2015, 2025, 2040)]
        if math.isfinite(self.low) and math.isfinite(self.high):
            days = [self.low + (self.high - self.low) * share for share in (0.25, 0.5, 0.75)]
        return self.answers([self.low, *days, self.high])

    def near(self, answer: Answer) -> list[Answer]:
        steps = (1, 7, 31, _YEAR, 10 * _YEAR)
        return self.answers(day + sign * step for day in answer.values for step in steps for sign in (-1, 1))
