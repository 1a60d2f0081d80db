"""`money`: an amount in the rule file's `currency`, shown in whole cents."""

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Self

from expertshell.errors import ExpertShellError
from expertshell.files.notation import Notation
from expertshell.files.numbers import exact
from expertshell.values.base import Answer, Declaration
from expertshell.values.currencies import is_currency_sign, names_currency
from expertshell.values.numbers import Number

_NEEDLESS_DECIMAL = re.compile(r"\.[0-9]{2}0(?![0-9])")


class Money(Number):
    keyword = "money"
    noun = "an amount"

    @classmethod
    def declared(cls, declaration: Declaration) -> Self:
        if declaration.unit:
            raise ExpertShellError("money takes no `unit`", "write `currency EUR` on a line of its own")
        return super().declared(declaration._replace(question=""))

    def computed(self, name: str) -> "Money":
        return Money(name, currency=self.currency)

    @property
    def unit(self) -> str:
        return self.currency

    @property
    def hint(self) -> str:
        return f"give {self.wanted}, or unknown"

    @property
    def decimals(self) -> int:
        from babel.numbers import get_currency_precision

        return get_currency_precision(self.currency) if self.currency else 2

    def takes_unit(self, unit: str, locale: str = "") -> bool:
        return names_currency(unit, self.currency, locale) if self.currency else is_currency_sign(unit)

    def parse(self, text: str, notation: Notation) -> float | None:
        # A price may be 1.859, but `12.000` would be an odd way to write 12.
        if _NEEDLESS_DECIMAL.search(text) and self.decimals < 3:
            notation = notation.doubting_points()
        return super().parse(text, notation)

    def in_bulk(self, notation: Notation) -> Notation:
        return notation.doubting_points()

    def spoken(self, answer: Answer) -> str:
        if answer.unknown or answer.values[0] != self.rounded(answer.values[0]):
            return super().spoken(answer)
        return self.show(answer.values[0])

    def show(self, data: float | str) -> str:
        from babel.numbers import format_currency, format_decimal

        # Halves go away from zero, as `round` has them.
        with localcontext(rounding=ROUND_HALF_UP, prec=400):
            amount = round(Decimal(exact(float(data))), self.decimals) + 0
            if not self.currency:
                return format_decimal(amount, "#,##0.00", locale="en")
            return format_currency(amount, self.currency, locale="en")
