"""The codes and signs of currencies. Babel knows them, and is imported only when one is met."""

import re
import unicodedata
from functools import lru_cache

from expertshell.errors import ExpertShellError

_CODE = re.compile("[A-Z]{3}")


def parse_currency(text: str) -> str:
    """The ISO code that a rule file names."""
    from babel.numbers import is_currency

    if not is_currency(text.upper()):
        raise ExpertShellError(f"`{text}` is not the code of a currency", "write one such as EUR, USD or PLN")
    return text.upper()


def is_currency_sign(unit: str) -> bool:
    """Whether it holds a sign such as `$` or `€`, or is a code such as `CHF`."""
    if len(unit) <= 4 and any(unicodedata.category(letter) == "Sc" for letter in unit):
        return True
    if not _CODE.fullmatch(unit):
        return False
    from babel.numbers import is_currency

    return is_currency(unit)


@lru_cache(maxsize=256)
def names_currency(unit: str, code: str, locale: str = "") -> bool:
    """Whether a unit is this currency's code, or its name or sign in English, in a locale or at home."""
    if unit.upper() == code:
        return True
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_currency_name, get_currency_symbol

    locales = ["en", "en_001", locale or "en"]
    try:
        # The first two letters of most codes are those of the country.
        locales.append(str(Locale.parse(f"und_{code[:2]}")))
    except (UnknownLocaleError, ValueError):
        locales.append("en")
    spellings = [get_currency_symbol(code, each) for each in locales]
    spellings += [get_currency_name(code, count, each) for each in locales for count in (1, 2)]
    if code == "CHF":
        spellings += ["Fr", "SFr"]  # as the Swiss write it, though their locale does not
    return _plain(unit) in map(_plain, spellings)


def _plain(spelling: str) -> str:
    return unicodedata.normalize("NFKC", spelling).casefold().rstrip(".")
