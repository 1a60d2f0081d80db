"""Numbers as people type them."""

import math
import re
from fractions import Fraction

from expertshell.errors import ExpertShellError

UNSIGNED = r"(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
SIGNED = rf"[-+−–]?{UNSIGNED}"

MISSING = ("?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A")

# Thirds typed as 0.33 are meant to add up.
SUM_TOLERANCE = 0.0101
MAX_DIGITS = 1000
# Up to here, a float holds every whole number.
MAX_WHOLE = 2**53

_NUMBER = re.compile(SIGNED)
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_MINUS = str.maketrans("−–", "--")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def parse_number(text: str) -> float:
    """A finite number with a decimal point or a decimal comma."""
    if not is_number(text):
        raise ExpertShellError(f"`{text}` is not a number")
    text = text.translate(_MINUS)
    if _THOUSANDS.fullmatch(text):
        whole, fraction = text.replace(",", ""), f"{float(text.replace(',', '.')):g}"
        raise ExpertShellError(
            f"`{text}` could mean {whole} or {fraction}", f"write `{whole}` or `{fraction}`"
        )
    number = float(text.replace(",", "."))
    if not math.isfinite(number):
        raise ExpertShellError(f"`{text}` is too large")
    return number


def check_digits(text: str, number: float) -> None:
    """Refuse a whole number, such as a long account number, that a float would confuse with the next."""
    digits = re.sub("[-+,. ']", "", text) if abs(number) >= MAX_WHOLE else ""
    if digits.isdigit() and len(digits.strip("0")) > 15 and digits != str(MAX_WHOLE):
        raise ExpertShellError(
            f"`{text[:40]}` has too many digits to be held exactly", "a code of that length is a `text`"
        )


def as_share(percentage: float) -> float:
    """A percentage as a fraction of 1, without a rounding error: 85 gives exactly the float 0.85."""
    return float(Fraction(repr(percentage)) / 100)


def parse_fraction(text: str) -> float:
    """A number, or a fraction such as `1/3`."""
    top, slash, bottom = (part.strip() for part in text.partition("/"))
    if slash and not (is_number(top) and is_number(bottom) and parse_number(bottom)):
        raise ExpertShellError(f"`{text}` is not a number")
    return parse_number(top) / parse_number(bottom) if slash else parse_number(top)


def parse_rational(text: str) -> Fraction:
    """A number or a fraction, without rounding: `0.1` is exactly one tenth."""
    parts = [part.strip() for part in text.translate(_MINUS).split("/", 1)]
    if len(text) > MAX_DIGITS or any(re.search("[eE][-+]?0*[1-9][0-9]{3}", part) for part in parts):
        raise ExpertShellError(f"`{text[:40]}` has more than {MAX_DIGITS:,} digits")
    parse_fraction(text)
    top, *bottom = (Fraction(part.replace(",", ".")) for part in parts)
    return top / bottom[0] if bottom else top


def exact(number: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(number).removesuffix(".0")


def short(number: float) -> str:
    """A number for display: at most four decimals, or four significant digits if it is tiny or huge."""
    if abs(number) >= 1e9 or 0 < abs(number) < 0.01:
        return f"{number:.4g}"
    return f"{number + 0.0:.4f}".rstrip("0").removesuffix(".")


def figure(belief: float | None, places: int = 4) -> str:
    """A belief for display. It gets more than `places` decimals if it would otherwise look like 0 or 1."""
    if belief is None or math.isnan(belief):
        return "conflict"
    gap = min(abs(belief), 1 - abs(belief))
    if 1e-12 < gap < (0.01 if abs(belief) < 0.5 else 10.0**-places):
        digits = places if abs(belief) < 0.5 else 1
        places = digits - 1 - math.floor(math.log10(gap))
        if places > 8:
            return f"{belief:.1e}" if abs(belief) < 0.5 else f"{math.trunc(belief * 1e6) / 1e6:.6f}"
    return f"{round(belief, 12) + 0.0:.{places}f}"
