"""The text of a message as its reader sees it, however it is encoded and however badly."""

import codecs
import email.message
import re
from collections.abc import Iterator
from email.errors import HeaderParseError
from email.header import decode_header
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, cast

from expertshell.toolkits.spam.mail import Fields, Message, field, split_header

MAX_DEPTH = 10
MAX_PARTS = 200
MAX_FIELD_BYTES = 2000
MAX_ENCODED_BYTES = 2**20

# Python's own codecs are no charsets, and some take quadratic time.
_NO_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "ascii")
_DELIMITER = re.compile(rb"--(?<![^\n]--)(.*)")


class Part(NamedTuple):
    kind: str
    fields: Fields
    text: str = ""


def _decoded(data: bytes, charset: str | None) -> str:
    try:
        if charset and codecs.lookup(charset).name not in _NO_CHARSETS:
            return data.decode(charset, "replace")
    except (LookupError, ValueError):
        pass
    return data.decode("utf-8", "replace")


def field_text(value: bytes) -> str:
    value = value[:MAX_FIELD_BYTES]
    if b"=?" in value:
        try:
            pieces = decode_header(b" ".join(value.split()).decode("latin-1"))
        except (HeaderParseError, ValueError):
            pieces = []
        if pieces and isinstance(pieces[0][0], bytes):
            return "".join(_decoded(data, charset) for data, charset in pieces)
    return value.decode("utf-8", "replace")


@lru_cache(256)
def _content_type(value: bytes) -> tuple[str, str | None, bytes]:
    """The type, the charset and the boundary."""
    header = email.message.Message()
    header["content-type"] = value.decode("latin-1")
    try:
        charset, boundary = header.get_content_charset(), header.get_boundary("")
    except (ValueError, TypeError):
        charset, boundary = None, ""
    return header.get_content_type(), charset, boundary.encode("latin-1", "replace")


def _payload(body: bytes, encoding: bytes) -> bytes:
    if encoding.lower() in (b"", b"7bit", b"8bit"):
        return body
    if len(body) > MAX_ENCODED_BYTES:
        body = body[: body.rfind(b"\n", 0, MAX_ENCODED_BYTES) + 1 or MAX_ENCODED_BYTES]
    part = email.message.Message()
    part["content-transfer-encoding"] = encoding.decode("latin-1")
    part.set_payload(body.decode("ascii", "surrogateescape"))
    return cast(bytes, part.get_payload(decode=True))


def _between(body: bytes, boundary: bytes) -> list[bytes]:
    found = (each for each in _DELIMITER.finditer(body) if each[1].rstrip() in (boundary, boundary + b"--"))
    ends = [end for each in islice(found, MAX_PARTS) for end in (each.start(), each.end() + 1)]
    return [body[start:end] for start, end in zip(ends[1::2], [*ends[2::2], None], strict=False)]


def _walk(fields: Fields, body: bytes, depth: int) -> Iterator[Part]:
    # The email package's parser reads every line once for each level of nesting, and attachments too.
    kind, charset, boundary = _content_type(field(fields, b"content-type")[:MAX_FIELD_BYTES])
    inner = []
    if depth < MAX_DEPTH and kind == "message/rfc822":
        inner = [body]
    elif depth < MAX_DEPTH and kind.startswith("multipart/") and boundary:
        inner = _between(body, boundary)
    if inner or not kind.startswith(("text/", "multipart/", "message/")):
        yield Part(kind, fields)
    else:
        data = _payload(body, field(fields, b"content-transfer-encoding"))
        yield Part(kind, fields, _decoded(data, charset))
    for each in filter(bytes.strip, inner):
        yield from _walk(*split_header(each), depth + 1)


def parts(message: Message) -> Iterator[Part]:
    """The message itself, and then its parts. Attachments have no text, and what cannot be split is text."""
    return islice(_walk(message.fields, message.body, 0), MAX_PARTS)
