"""What a cell's number format adds to its value: a percent sign or a currency."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, TypeAlias

Place: TypeAlias = tuple[int, int]  # a row and a column, each from 0

# The parts of a format code such as `#,##0.00\ "zł";[Red]…` that are not digits' places.
_PART = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(?P<bare>[^0#?,.()+-])'
)
_CURRENCY_WORD = re.compile(
    r"[A-Z]{3}|zł|Kč|kr\.?|Ft|lei|Fr\.?|Rp|Rs\.?|RM|R|TL|kn|лв\.?|руб\.?|р\.|грн\.?|元|円"
)


class NumberFormat(NamedTuple):
    is_percentage: bool = False  # shows 0.85 as 85%
    has_percent_sign: bool = False  # also true of `0"%"`, which shows 85 as 85%
    currency: str = ""


PLAIN = NumberFormat()
PERCENTAGE = NumberFormat(is_percentage=True, has_percent_sign=True)


@dataclass
class Details:
    """What a sheet says besides its values."""

    formats: dict[Place, NumberFormat] = field(default_factory=dict)  # all but the plain ones
    merged: list[tuple[Place, Place]] = field(default_factory=list)  # each range's first and last cell
    uncomputed: Place | None = None  # the first formula that has no stored value


@cache
def number_format(code: str) -> NumberFormat:
    """The meaning of one of Excel's format codes, such as `0.0%` or `[$€-407] #,##0.00`."""
    literal = ""
    for part in _PART.finditer(code.replace("General", "")):
        if part["currency"]:
            return NumberFormat(currency=part["currency"].strip())
        if part["bare"] == "%":
            return PERCENTAGE
        if part["bare"] == ";":  # what follows is for negative numbers and zero
            break
        literal += part["quoted"] or part["escaped"] or part["bare"] or ""
    literal = literal.strip()
    has_currency_sign = any(unicodedata.category(letter) == "Sc" for letter in literal)
    if has_currency_sign or _CURRENCY_WORD.fullmatch(literal):
        return NumberFormat(currency=literal)
    return NumberFormat(has_percent_sign=literal == "%")
