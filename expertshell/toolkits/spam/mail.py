"""One message: its header fields, its body, and the digest by which a database knows it."""

import codecs
import hashlib
import re
from typing import NamedTuple, TypeAlias

MAX_MESSAGE_BYTES = 8 * 2**20
MAX_HEADER_BYTES = 64 * 2**10

# Each field's name, in lower case, and its undecoded value.
Fields: TypeAlias = list[tuple[bytes, bytes]]

# Where the header ends decides the digest, so it is part of the database's format. The `email` package
# ends a malformed header elsewhere, as at `Subject : x`, and may change its mind between Python versions.
HEADER_FIELD = re.compile(rb"([!-9;-~]{1,100}+)[ \t]*+:(.*+(?:\n[ \t].*+)*+)\n?")
_QUOTED_FROM = re.compile(rb"\n>++From ")
# What mail programs and other filters add on this side. It would give the label away.
_ADDED_ON_DELIVERY = re.compile(
    rb"x-(?:spam|bogosity|rspamd|mozilla-|imap|evolution|gm-thrid|gmail-labels)"
    rb"|(?:status|x-status|x-keywords|x-uid|content-length|lines)$"
)
_IDENTIFYING_FIELDS = (b"message-id", b"date", b"from", b"to", b"cc", b"subject")


class Message(NamedTuple):
    path: str  # the third message of an mbox is `PATH:3`
    fields: Fields
    body: bytes

    @property
    def digest(self) -> bytes:
        """The same for every copy, wherever it was kept. Databases hold it, so it must never change."""
        named = [b" ".join(field(self.fields, name).split()) for name in _IDENTIFYING_FIELDS]
        return hashlib.sha256(b"\n".join([*named, self.body[: 2**21]])).digest()


def field(fields: Fields, name: bytes) -> bytes:
    for each, value in fields:
        if each == name:
            return value.strip()
    return b""


def _split_header(data: bytes) -> tuple[Fields, bytes]:
    """The fields, with their names in lower case, and the body."""
    fields, end = [], 0
    while end < MAX_HEADER_BYTES and (found := HEADER_FIELD.match(data, end)):
        fields.append((found[1].lower(), found[2][:MAX_HEADER_BYTES]))
        end = found.end()
    return fields, data[end:].removeprefix(b"\n")


def parse(data: bytes, path: str = "") -> Message:
    """The message in these bytes, without the marks of where it was kept. Text with no header is all body."""
    data = data[:MAX_MESSAGE_BYTES].removeprefix(codecs.BOM_UTF8).lstrip()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    second_line = data.find(b"\n") + 1
    if data.startswith(b"From ") and HEADER_FIELD.match(data, second_line):
        data = data[second_line:]  # the first is an mbox's envelope line
    fields, body = _split_header(data)
    body = _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body).strip()
    return Message(path, [each for each in fields if not _ADDED_ON_DELIVERY.match(each[0])], body)
