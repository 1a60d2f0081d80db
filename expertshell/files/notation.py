"""Numbers and dates as people write them around the world. Each has one reading, or is refused.

`1.250,50` and `13.02.2024` can be read in only one way. `1,200` and `03/04/2025` can be read in two,
and a `Notation` says which is meant. It comes from a locale, or from the other cells of a table.
"""

import math
import re
import unicodedata
from contextlib import suppress
from datetime import date
from functools import cache
from typing import NamedTuple

from expertshell.errors import ExpertShellError
from expertshell.files.numbers import check_digits, exact

POINT, COMMA = ".", ","
DAY_FIRST, MONTH_FIRST = "day first", "month first"


class Notation(NamedTuple):
    """What is known of how numbers and dates are written. An empty field is not known."""

    decimal_mark: str = ""
    date_order: str = ""
    locale: str = ""  # for the names of months and the signs of currencies
    # Where nothing settles it, `25.000` is 25, unless something suggests that points may group thousands.
    doubts_points: bool = False

    def settles(self, written: str) -> str:
        """The decimal mark to assume for `25.000` or `25,000`, or "" to refuse it as ambiguous.

        `written` is the mark that the number has.
        """
        if written == COMMA:
            return self.decimal_mark
        return "" if self.doubts_points else self.decimal_mark or POINT

    def doubting_points(self) -> "Notation":
        return self if self.decimal_mark else self._replace(doubts_points=True)


PLAIN = Notation()


def without_locale_hint(error: ExpertShellError) -> ExpertShellError:
    """The error without its advice to use `--locale`, for places that have no such option."""
    return ExpertShellError(error.message, error.help.partition(", or say how")[0])


def parse_locale(code: str) -> Notation:
    """The notation of a locale such as `de` or `en_GB`."""
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol

    try:
        locale = Locale.parse(code.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise ExpertShellError(
            f"there is no locale `{code}`", "give one such as de, fr_CH or en_US"
        ) from None
    fields = re.sub("[^dMy]", "", locale.date_formats["short"].pattern)
    if fields.startswith("y") or str(locale) == "en":
        order = ""  # English is written both ways, and a year-first locale says nothing of 03/04/2025
    else:
        order = DAY_FIRST if fields.startswith("d") else MONTH_FIRST
    return Notation(COMMA if get_decimal_symbol(locale) == COMMA else POINT, order, str(locale))


_SPACES, _APOSTROPHES = " \u00a0\u202f\u2009\u2007", "'’ʼ"


def _number_pattern(decimal_mark: str, group_mark: str) -> str:
    """The same pattern serves Python and polars, so it uses only what both know."""
    in_threes = [rf"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in (group_mark, _SPACES, _APOSTROPHES)]
    in_lakhs = [r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if group_mark == COMMA else []
    grouped = "|".join([*in_threes, *in_lakhs])
    decimals = rf"[{decimal_mark}][0-9]+"
    return rf"[-+]?(?:(?:[0-9]+(?:{decimals})?|{decimals})(?:[eE][-+]?[0-9]+)?|(?:{grouped})(?:{decimals})?)"


# By decimal mark, a number that is written with it or needs none.
NUMBER_PATTERNS = {POINT: _number_pattern(POINT, COMMA), COMMA: _number_pattern(COMMA, POINT)}
GROUP_MARKS = {POINT: f"[,{_SPACES}{_APOSTROPHES}]", COMMA: f"[.{_SPACES}{_APOSTROPHES}]"}

_SIGNS = str.maketrans(
    dict(zip("−–٫٬，．", "--.',.", strict=True))
    | dict.fromkeys(_SPACES, " ")
    | dict.fromkeys(_APOSTROPHES, "'")
    | dict.fromkeys("\u200e\u200f\u061c", "")
)
_NUMBERS = {mark: re.compile(pattern) for mark, pattern in NUMBER_PATTERNS.items()}
_WITH_UNIT = re.compile(
    r"([-+]?)([^\d\s.,+-][^\d+-]*?)? ?([-+]?[.,]?\d(?:[\d., ']*\d)?(?:[eE][-+]?\d+)?)(.*)"
)
_NO_CENTS = re.compile(r"^[.,]-{1,2}|^\.$")  # `12.–`, `12,-` and `12.`


def normalised(text: str) -> str:
    """With the digits of any script as 0 to 9, and one spelling of each sign."""
    if text.isascii():
        return text.strip()
    letters = (str(unicodedata.decimal(letter, letter)) for letter in text.translate(_SIGNS))
    return "".join(letters).strip()


def split_unit(text: str) -> tuple[str, str]:
    """A number and the unit before or after it: `-$1,200.50` gives `-1,200.50` and `$`."""
    text = normalised(text)
    if len(text) >= 2000:
        return text, ""
    in_brackets = text.startswith("(") and text.endswith(")")
    match = _WITH_UNIT.fullmatch(text[1:-1].strip() if in_brackets else text)
    if match is None:
        return text, ""
    sign, before, number, after = match.groups("")
    unit = f"{before} {_NO_CENTS.sub('', after)}".strip()
    if in_brackets:
        # Accountants write a negative amount so.
        sign = "-" + sign
    return sign + number, unit


def number_readings(text: str) -> dict[str, float]:
    """By decimal mark, each number that a text could be. `1,200` gives `{".": 1200, ",": 1.2}`."""
    return {
        mark: float(re.sub(GROUP_MARKS[mark], "", text).replace(COMMA, POINT))
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(text)
    }


def read_number(text: str, notation: Notation = PLAIN) -> float | None:
    """Parse a number without a unit. Return None if it is none, and raise if it is ambiguous."""
    readings = number_readings(text)
    if not readings:
        return None
    if len(set(readings.values())) == 1:
        number = next(iter(readings.values()))
    elif mark := notation.settles(POINT if POINT in text else COMMA):
        number = readings[mark]
    else:
        greater, smaller = (exact(each) for each in sorted(readings.values(), key=abs, reverse=True))
        # With three decimals, it would be as doubtful as before.
        decimal = smaller + "0" if len(smaller.partition(POINT)[2]) == 3 else smaller
        raise ExpertShellError(
            f"`{text}` could mean {greater} or {smaller}",
            f"write `{greater}` or `{decimal}`, or say how numbers are written: `--locale en`, `--locale de`",
        )
    if not math.isfinite(number):
        raise ExpertShellError(f"`{text}` is too large")
    check_digits(text, number)
    return number


# Two small numbers and a year, of which either could be the day.
YEAR_LAST = r"([0-9]{1,2}) ?[-./] ?([0-9]{1,2}) ?[-./] ?([0-9]{4})\.?"

_YEAR_LAST = re.compile(YEAR_LAST)
_YEAR_FIRST = re.compile(
    r"([0-9]{4})(?:[-./年년] ?([0-9]{1,2})[-./月월] ?([0-9]{1,2})[.日일]?|([01][0-9])([0-3][0-9]))"
)
_SHORT_YEAR = re.compile(r"[0-9]{1,2}[-./ ]+(?:[0-9]{1,2}|[^\W\d]+)[-./ ]+[0-9]{2}\.?")
_TIME = re.compile(
    r"(?:T|,? )[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)? ?(?:[ap]m|Z|UTC|[-+][0-9:]+)?$", re.I
)
_FILLERS = frozenset({"st", "nd", "rd", "th", "of", "the", "de", "del", "er", "r", "г"})


@cache
def _calendar_words(locale: str) -> dict[str, int]:
    """The number of each month's name, whole or short, in English and in a locale. A weekday has 0."""
    from babel.dates import get_day_names, get_month_names

    words: dict[str, int] = {}
    for code in dict.fromkeys(["en", "en_GB", locale or "en"]):
        words |= dict.fromkeys(get_day_names("wide", locale=code).values(), 0)
        words |= dict.fromkeys(get_day_names("abbreviated", locale=code).values(), 0)
        for context in ("format", "stand-alone"):
            words |= {name: month for month, name in get_month_names("wide", context, code).items()}
            words |= {name: month for month, name in get_month_names("abbreviated", context, code).items()}
    return {name.casefold().rstrip("."): month for name, month in words.items()}


def _with_month_name(text: str, locale: str) -> tuple[str, str, str] | None:
    """The year, month and day of `13 Feb 2024` or `Tuesday, February 13th, 2024`."""
    numbers = sorted(re.findall("[0-9]+", text), key=len)
    if len(numbers) != 2 or len(numbers[0]) > 2 or len(numbers[1]) != 4:
        return None
    known = _calendar_words(locale)
    words = [word for word in re.findall(r"[^\s0-9,./-]+", text.casefold()) if word not in _FILLERS]
    months = [known[word] for word in words if known.get(word)]
    if len(months) != 1 or not all(word in known for word in words):
        return None
    return numbers[1], str(months[0]), numbers[0]


def date_readings(text: str, locale: str = "") -> dict[str, date]:
    """By order, each date that a text could be. The order is "" where the text leaves no question of it."""
    text = _TIME.sub("", normalised(text)[:200])
    candidates: dict[str, tuple[str, ...]] = {}
    if match := _YEAR_FIRST.fullmatch(text):
        candidates[""] = tuple(filter(None, match.groups()))
    elif match := _YEAR_LAST.fullmatch(text):
        first, second, year = match.groups()
        candidates = {DAY_FIRST: (year, second, first), MONTH_FIRST: (year, first, second)}
    elif _SHORT_YEAR.fullmatch(text):
        raise ExpertShellError(f"`{text}` does not say which century", "write the year with four digits")
    elif parts := _with_month_name(text, locale):
        candidates[""] = parts
    readings = {}
    for order, (year, month, day) in candidates.items():
        with suppress(ValueError):
            readings[order] = date(int(year), int(month), int(day))
    if candidates and not readings:
        raise ExpertShellError(f"there is no such day as `{text}`")
    return readings


def read_date(text: str, notation: Notation = PLAIN) -> date | None:
    """Parse a date. Return None if it is none, and raise if it is ambiguous."""
    readings = date_readings(text, notation.locale)
    if len(set(readings.values())) < 2:
        return next(iter(readings.values()), None)
    if notation.date_order:
        return readings[notation.date_order]
    one, other = readings[DAY_FIRST], readings[MONTH_FIRST]
    raise ExpertShellError(
        f"`{text.strip()}` could mean {one.day} {one:%B} or {other.day} {other:%B}",
        f"write `{one}` or `{other}`, or say how dates are written: `--locale en_GB`, `--locale en_US`",
    )
