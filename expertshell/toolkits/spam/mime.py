"""The parts of a MIME message and their decoded text, read by the `email` package."""

import codecs
import email.message
from collections.abc import Iterator
from email.errors import HeaderParseError
from email.header import decode_header
from email.policy import compat32
from itertools import islice
from typing import Any, NamedTuple, cast

from expertshell.toolkits.spam.mail import Fields, Message

MAX_DEPTH = 10
MAX_PARTS = 200
MAX_FIELDS = 5000
MAX_FIELD_BYTES = 2000
# Any line that starts with `--` may open a part, so the body is read only up to this many of them.
MAX_BOUNDARY_LINES = 2000

# Python's own codecs are no charsets, and some take quadratic time.
_NO_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "ascii")


class MimePart(NamedTuple):
    kind: str  # such as "text/html"
    fields: Fields
    text: str = ""


class _BoundedPart(email.message.Message):
    """A part that limits the parser's work. Spam may nest without end, or have giant or malformed fields."""

    depth = 0

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        super().attach(payload)

    def set_raw(self, name: str, value: str) -> None:
        if len(self) < MAX_FIELDS:
            super().set_raw(name, value[:MAX_FIELD_BYTES].strip())

    def get_content_type(self) -> str:
        """The parser splits no further what is called plain text here."""
        kind = super().get_content_type()
        if kind.startswith("multipart/") or kind == "message/rfc822":
            return kind if self.depth < MAX_DEPTH else "text/plain"
        return "text/plain" if kind.startswith("message/") else kind

    def get_param(self, *arguments: Any, **options: Any) -> Any:
        """A malformed charset or boundary counts as none."""
        try:
            return super().get_param(*arguments, **options)
        except (ValueError, TypeError):
            return ""


_POLICY = compat32.clone(message_factory=_BoundedPart)


def _decoded(data: bytes, charset: str | None) -> str:
    try:
        if charset and codecs.lookup(charset).name not in _NO_CHARSETS:
            return data.decode(charset, "replace")
    except (LookupError, ValueError):
        pass
    return data.decode("utf-8", "replace")


def field_text(value: bytes) -> str:
    """A header field's value, with encoded words such as `=?utf-8?q?caf=C3=A9?=` decoded."""
    value = value[:MAX_FIELD_BYTES]
    if b"=?" in value:
        try:
            pieces = decode_header(b" ".join(value.split()).decode("latin-1"))
        except (HeaderParseError, ValueError):
            pieces = []
        if pieces and isinstance(pieces[0][0], bytes):
            return "".join(_decoded(data, charset) for data, charset in pieces)
    return value.decode("utf-8", "replace")


def _text_of(part: email.message.Message) -> str:
    if part.is_multipart() or part.get_content_maintype() not in ("text", "multipart"):
        return ""
    try:
        charset = part.get_content_charset()
    except ValueError:
        charset = None
    return _decoded(cast(bytes, part.get_payload(decode=True)), charset)


def _fields_of(part: email.message.Message) -> Fields:
    return [
        (name.lower().encode(), value.encode("ascii", "surrogateescape")) for name, value in part.raw_items()
    ]


def parts(message: Message) -> Iterator[MimePart]:
    """The message itself, and then its parts. Attachments have no text, and what cannot be split is text."""
    header = b"".join(b"%b:%b\n" % each for each in message.fields if each[0].startswith(b"content-"))
    body = b"\n--".join(message.body.split(b"\n--", MAX_BOUNDARY_LINES)[:MAX_BOUNDARY_LINES])
    try:
        root = email.message_from_bytes(header + b"\n" + body, policy=_POLICY)
    except ValueError:  # a boundary in a charset that cannot be looked up
        root = email.message_from_bytes(b"\n" + body, policy=_POLICY)
    yield MimePart(root.get_content_type(), message.fields, _text_of(root))
    for part in islice(root.walk(), 1, MAX_PARTS):
        yield MimePart(part.get_content_type(), _fields_of(part), _text_of(part))
