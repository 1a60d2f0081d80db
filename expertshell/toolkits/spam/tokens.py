"""The tokens that each method counts in a message. No token holds a line break."""

import html
import re
import string
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import filterfalse, islice, pairwise

from expertshell.toolkits.spam.mail import Fields, Message
from expertshell.toolkits.spam.mime import MAX_FIELD_BYTES, MimePart, field_text, parts
from expertshell.toolkits.spam.scoring import SpamMethod

MAX_TEXT = 128 * 2**10
# Reading further did worse in cross-validation: what follows is quotation, footer or padding.
MAX_WORDS = 100
MAX_TOKENS = 5000

# Times, and the many fields in which a mailing list says the same.
_IGNORED_FIELDS = re.compile(rb"list-(?!id)|x-beenthere|errors-to|x-mailman-version|precedence|.+-date$")
_FIELDS_WITH_FORMAT = (b"date", b"message-id", b"from", b"to", b"content-type")
_FIELDS_WITH_DOMAINS = (b"received", b"from", b"return-path", b"message-id", b"reply-to")
_DOMAIN = re.compile(r"(?<![a-z0-9_-])[a-z0-9_-]++\.[a-z]{2,4}+(?![a-z0-9_.])")
_SHAPES = str.maketrans(string.ascii_letters + string.digits + "\t\n", f"{'a' * 26}{'A' * 26}{'0' * 10}  ")
_REPEATS = re.compile(r"(?<=a)a+|(?<=A)A+|(?<=0)0+")
_PUNCTUATION = re.compile("[\x80-\xbf×÷\u2000-\u2bff\u3000-\u303f\uff01-\uff0f\uff1a-\uff1f]")
_CJK_PAIR = re.compile("[\u3040-\u9fff]{1,2}")
# A style sheet goes with its tags, or it would use up the words that are read.
_TAG = re.compile(r"<(?:(?i:style\b(?:[^<]++|<(?!/?style))*+</style))?[^<>]*+>")


def _splitter(inner: str) -> Callable[[str], list[str]]:
    """Words in lower case, of letters, digits and `inner`. A table is several times as fast as a pattern."""
    table = bytes(
        code if code > 127 or chr(code).isalnum() or chr(code) in inner else 32 for code in range(256)
    )

    def split(text: str) -> list[str]:
        text = text if text.isascii() else _PUNCTUATION.sub(" ", text)
        return text.lower().encode(errors="replace").translate(table).decode().split()

    return split


_words, _field_words = _splitter("-'$"), _splitter("-$.")


def graham_tokens(message: Message) -> list[str]:
    """Every occurrence, in the header and the body as they stand, without numbers and HTML comments."""
    header = b"".join(b"%b:%b\n" % each for each in message.fields)
    first, *rest = (header + message.body).decode(errors="replace").split("<!--")
    text = first + "".join(each.partition("-->")[2] if "-->" in each else f" {each}" for each in rest)
    return list(filterfalse(str.isdigit, _words(text)))


@lru_cache(4096)
def _field_tokens(key: bytes, value: bytes) -> tuple[str, ...]:
    if _IGNORED_FIELDS.match(key):
        return ()
    prefix = f"{key.decode()}:"
    tokens = [prefix]
    if key in _FIELDS_WITH_FORMAT:
        # `Mon, 5 Jan` has the shape `Aa, 0 Aa`.
        shape = value[:100].replace(b"\0", b"?").strip().decode("ascii", "replace").translate(_SHAPES)
        tokens.append(f"{key.decode()}-shape:{_REPEATS.sub('', shape)}")
    if key in _FIELDS_WITH_DOMAINS:
        tokens += [f"domain:{each}" for each in _DOMAIN.findall(value.lower().decode("latin-1"))]
    if key == b"date":
        value = b" ".join(value.split()[5:])  # the time zone
    words = _field_words(field_text(value))
    if key not in (b"received", b"date"):
        words += [f"{first} {second}" for first, second in pairwise(words)]
    return (*tokens, *[prefix + word for word in words])


def _header_tokens(fields: Fields) -> list[str]:
    # The order of the fields, like the shape of some, tells which program wrote them.
    tokens = [f"order:{first},{second}" for first, second in pairwise([key.decode() for key, _ in fields])]
    for key, value in fields:
        without_time = value.rpartition(b";")[0] if key == b"received" else b""
        tokens += _field_tokens(key, (without_time or value)[:MAX_FIELD_BYTES])
    return tokens


def _text_tokens(part: MimePart) -> Iterator[str]:
    text = part.text[:MAX_TEXT]
    if part.kind == "text/html":
        text = _TAG.sub(" ", text)
    text = " ".join(text.split(maxsplit=3 * MAX_WORDS)[: 3 * MAX_WORDS])
    if part.kind == "text/html":
        with suppress(ValueError):  # a character's number with thousands of digits
            text = html.unescape(text)
    if not text.isascii():
        # Chinese and Japanese have no spaces, so pairs of characters stand in for words.
        text = _CJK_PAIR.sub(r" \g<0> ", text)
    words = filterfalse(str.isdigit, _words(text))
    return islice((word for word in words if 2 < len(word) < 20 or "\u3040" < word < "\ua000"), MAX_WORDS)


def fisher_tokens(message: Message) -> list[str]:
    """Each token once: the words of the decoded text, and each field's words and pairs after its name."""
    tokens: list[str] = []
    for part in parts(message):
        tokens += _text_tokens(part)
        tokens += _header_tokens(part.fields)
        if len(tokens) > MAX_TOKENS:
            break
    return list(dict.fromkeys(tokens))[:MAX_TOKENS]


TOKENS: dict[SpamMethod, Callable[[Message], list[str]]] = {
    SpamMethod.FISHER: fisher_tokens,
    SpamMethod.GRAHAM: graham_tokens,
}
