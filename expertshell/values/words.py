"""Names and quoted texts, which rules and answers spell alike."""

import re
import unicodedata
from functools import lru_cache

STRING = r'(?<!\\)"(?:[^"\\\n]|\\.)*+"|“(?:[^“”"\n]|“[^“”\n]*+”)*+”|[“„”«"][^“„”«»"\n]*+[”“»"]'

_STRING = re.compile(STRING)
_ESCAPE = re.compile(r'\\(["\\])')
_SAME = str.maketrans("’‘–‑", "''--", "\u00ad\u200b\u200e\u200f\u2060")


@lru_cache(maxsize=1 << 16)
def key_of(text: str) -> str:
    """What two spellings of one name have in common: letter case and spacing do not count."""
    plain = text.lower() if text.isascii() else unicodedata.normalize("NFC", text.translate(_SAME).casefold())
    return " ".join(plain.split())


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquote(text: str) -> str:
    """What stands between the quotes of a quoted text."""
    return _ESCAPE.sub(r"\1", text[1:-1])


def without_quotes(text: str) -> str:
    """The same for a text that may or may not be quoted."""
    return unquote(text) if _STRING.fullmatch(text) else text
