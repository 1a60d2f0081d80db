"""Exact numbers as text: fractions with their decimals, and distributions as bars."""

import math
import sys
from collections.abc import Mapping
from decimal import Context, Decimal
from fractions import Fraction

from expertshell.files.display import BarChart, Element, omitted
from expertshell.toolkits.probability.arithmetic import Value
from expertshell.toolkits.probability.notation import value_text

MAX_FRACTION_BITS = 100  # about 30 digits above the line and as many below


def as_float(number: Fraction | float) -> float:
    if -sys.float_info.max <= number <= sys.float_info.max:
        return float(number)
    return math.inf if number > 0 else -math.inf


def fraction(number: Fraction | float) -> str | None:
    """`9/31`, or None for a rounded number. It goes through Decimal, since `str` refuses a very long int."""
    if isinstance(number, float):
        return None
    return "/".join(str(Decimal(part)) for part in number.as_integer_ratio()).removesuffix("/1")


def decimal(number: Fraction | float) -> str:
    """Six digits, or as many more as tell a number from 1 or show all before its point."""
    top, bottom = number.as_integer_ratio()
    near_one = 0 < abs(bottom - top) * 10**6 < bottom
    nines = min(30, int(math.log10(bottom) - math.log10(abs(bottom - top)))) if near_one else 0
    digits = max(6 + nines, min(abs(top) // bottom, 10**15).bit_length() * 3 // 10 + 3)
    context = Context(prec=digits)
    rounded = context.divide(top, bottom).normalize(context)
    return format(rounded, "f" if -7 < rounded.adjusted() < digits else "e")


def _is_short(number: Fraction | float) -> bool:
    return (
        isinstance(number, Fraction)
        and max(map(int.bit_length, number.as_integer_ratio())) <= MAX_FRACTION_BITS
    )


def equation(number: Fraction | float) -> str:
    """`= 9/31 ≈ 0.290323`, and `=` only for what is exact."""
    text = decimal(number)
    equal = "=" if isinstance(number, Fraction) and Fraction(Decimal(text)) == number else "≈"
    if not _is_short(number):
        return f"{equal} {text}"
    is_whole = number == int(number)
    return f"= {number}" if is_whole else f"= {number} {equal} {text}"


def brief(number: Fraction | float) -> str:
    """The decimal where that is exact, and otherwise the fraction."""
    text = decimal(number)
    return str(number) if _is_short(number) and Fraction(Decimal(text)) != number else text


def label(value: Value) -> str:
    if isinstance(value, str | bool):
        return value_text(value)
    return brief(value if isinstance(value, float) else Fraction(value))


def distribution_bars(chances: Mapping[str, Fraction | float], top: int) -> list[Element]:
    """The likeliest values, in their own order."""
    kept = set(sorted(chances, key=lambda name: -float(chances[name]))[:top])
    shown = {name: chance for name, chance in chances.items() if name in kept}
    fractions = all(map(_is_short, shown.values())) and all(len(str(each)) < 16 for each in shown.values())
    places, greatest = max(len(decimal(each)) for each in shown.values()), max(shown.values())
    rows = [
        (name, float(chance / greatest), (f"{chance}  " if fractions else "") + decimal(chance).ljust(places))
        for name, chance in shown.items()
    ]
    return [BarChart(rows), *omitted(len(chances) - len(shown), "--top or --json gives more")]
