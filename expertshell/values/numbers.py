"""`number` and `whole number`, with an optional unit."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.files.notation import PLAIN, POINT, Notation, read_number, split_unit
from expertshell.files.numbers import MAX_WHOLE, as_share, exact, short
from expertshell.values.base import Answer, Declaration
from expertshell.values.currencies import is_currency_sign, names_currency
from expertshell.values.quantities import Quantity

# A question with this in its text is asked in per cent, even if it declares no unit.
PERCENT_UNIT = re.compile(r"(?<![0-9])(?<![0-9] )%")


def _unit_key(unit: str) -> str:
    """`°C`, `° C` and `℃` are one unit. Letter case counts, since `mg` is not `Mg`."""
    key = "".join(unicodedata.normalize("NFKC", unit.replace("º", "°")).split())
    return key if key[:1] in ("m", "M") else key.casefold()


@dataclass(frozen=True)
class Number(Quantity):
    declared_unit: str = ""
    currency: str = ""  # that of the rule file
    in_percent: bool = False

    keyword = "number"
    noun = "a number"

    @classmethod
    def declared(cls, declaration: Declaration) -> Self:
        unit = declaration.unit.strip()
        in_percent = unit == "%" or (not unit and bool(PERCENT_UNIT.search(declaration.question)))
        limited = super().declared(declaration)
        return replace(limited, declared_unit=unit, currency=declaration.currency, in_percent=in_percent)

    def computed(self, name: str) -> "Number":
        """Twice a weight may be a dose, so a unit does not pass through a formula."""
        return Number(name)

    @property
    def unit(self) -> str:
        return self.declared_unit

    @property
    def wanted(self) -> str:
        return f"{super().wanted}, in {self.unit}" if self.unit else super().wanted

    @property
    def hint(self) -> str:
        return super().hint if self.unit else f"give {self.wanted}, with no unit, or unknown"

    def takes_unit(self, unit: str, locale: str = "") -> bool:
        """Whether a number keeps its meaning with this written before or after it."""
        if unit == "%":
            return self.in_percent
        if self.declared_unit:
            is_same = _unit_key(unit) == _unit_key(self.declared_unit)
            return is_same or (is_currency_sign(unit) and names_currency(unit, self.declared_unit, locale))
        if self.in_percent or not is_currency_sign(unit):
            return False
        return not self.currency or names_currency(unit, self.currency, locale)

    def parse(self, text: str, notation: Notation) -> float | None:
        digits, unit = split_unit(text)
        if unit and not self.takes_unit(unit, notation.locale):
            return self._with_other_unit(digits, unit, notation)
        return read_number(digits, notation)

    def _with_other_unit(self, digits: str, unit: str, notation: Notation) -> float | None:
        number = read_number(digits, notation)
        if number is None:
            return None
        if unit == "%" and not self.unit and self.low >= -1 and self.high <= 1:
            # Such a question wants a share. Any other might want 55 or 0.55 for 55%.
            return as_share(number)
        if self.unit and " " not in unit:
            message = f"`{self.name}` is in {self.unit}, not in `{unit[:40]}`"
            raise ExpertShellError(message, "nothing is converted")
        return None

    def in_bulk(self, notation: Notation) -> Notation:
        """The notation under which whole columns may be read without `parse`."""
        return notation

    def convention(self, cell: str) -> tuple[str, str] | None:
        unit = split_unit(cell)[1]
        is_any_taken = not self.unit and not self.currency
        return ("currencies", unit) if is_any_taken and is_currency_sign(unit) else None

    def written(self, value: float) -> str:
        return exact(value)

    def from_value(self, value: object, notation: Notation = PLAIN) -> Answer:
        is_plain = isinstance(value, float | int | np.integer) and not isinstance(value, bool)
        if is_plain and abs(value) < MAX_WHOLE and self.allows(number := float(value)):  # type: ignore[arg-type]
            return self.answer(number)
        if isinstance(value, str):
            return self.from_cell(value, notation)
        return self.from_cell(self.to_cell(value), Notation(POINT))

    def to_form(self, answer: Answer, notation: Notation = PLAIN) -> tuple[tuple[str, ...], float]:
        return (answer.text.replace(POINT, notation.decimal_mark or POINT),), 1.0

    def spoken(self, answer: Answer) -> str:
        return answer.text if answer.unknown else self._with_unit(answer.text)

    def show(self, data: float | str) -> str:
        number = float(data)
        if 1e9 <= abs(number) <= MAX_WHOLE:
            return self._with_unit(exact(round(number, 2)))
        return self._with_unit(short(number))

    def _with_unit(self, digits: str) -> str:
        return digits + self.unit if self.unit in ("", "%") else f"{digits} {self.unit}"


class WholeNumber(Number):
    keyword = "whole number"
    noun = "a whole number"

    @property
    def decimals(self) -> int:
        return 0

    def allows(self, value: float) -> bool:
        return super().allows(value) and value == int(value)

    def parse(self, text: str, notation: Notation) -> float | None:
        return super().parse(text, self.in_bulk(notation))

    def in_bulk(self, notation: Notation) -> Notation:
        # `12.000` would be an odd way to write 12.
        return notation.doubting_points()
