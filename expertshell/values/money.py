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

_THREE_DECIMALS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_ACCOUNTING_ZERO = re.compile(r"(?:([^\s\d]+) *)?[-–](?: *([^\s\d]+))?")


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
        zero = _ACCOUNTING_ZERO.fullmatch(text.strip())
        units = list(filter(None, zero.groups())) if zero else []
        if len(units) == 1 and self.takes_unit(units[0], notation.locale):
            return 0.0  # spreadsheets show it as `€ -`
        return super().parse(text, self.in_bulk(notation))

    def in_bulk(self, notation: Notation) -> Notation:
        # In a currency with cents, `12.345` is more likely twelve thousand than twelve.
        return notation.doubting_points()

    def written(self, value: float) -> str:
        """With a fourth decimal where three could be taken for thousands."""
        text = super().written(value)
        return text + "0" if _THREE_DECIMALS.fullmatch(text) else text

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
