"""Messages from files, folders, mbox files, Maildirs and stdin."""

import codecs
import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

from expertshell.files.text import STDIN, reporting

MAX_MESSAGE_BYTES = 8 * 2**20
MAX_HEADER_BYTES = 64 * 2**10

Fields: TypeAlias = list[tuple[bytes, bytes]]
# Told of a path that is left out, and why.
Skip: TypeAlias = Callable[[str, str], None]

_FIELD = re.compile(rb"([!-9;-~]{1,100}+)[ \t]*+:(.*+(?:\n[ \t].*+)*+)\n?")
# Not every program quotes a sentence that starts with "From", so a header must follow.
_SEPARATOR = re.compile(
    rb"\nFrom (?:(?<=\n\nFrom )|(?<=\n\r\nFrom )|(?=.{0,300}\d:\d\d)).{0,400}\n(?=[!-9;-~]{1,80}:\s)"
)
_NUMBERED = re.compile(r"(.+):([1-9][0-9]{0,9})")
_QUOTED_FROM = re.compile(rb"\n>++From ")
# What mail programs and other filters add on this side. It would give the label away.
_LOCAL = re.compile(
    rb"x-(?:spam|bogosity|rspamd|mozilla-|imap|evolution|gm-thrid|gmail-labels)"
    rb"|(?:status|x-status|x-keywords|x-uid|content-length|lines)$"
)
_IDENTITY = (b"message-id", b"date", b"from", b"to", b"cc", b"subject")


class Message(NamedTuple):
    path: str  # the third message of an mbox is `PATH:3`
    fields: Fields
    body: bytes

    @property
    def digest(self) -> bytes:
        """The same for every copy, wherever it was kept. Databases hold it, so it must never change."""
        named = [b" ".join(field(self.fields, name).split()) for name in _IDENTITY]
        return hashlib.sha256(b"\n".join([*named, self.body[: 2**21]])).digest()


def field(fields: Fields, name: bytes) -> bytes:
    for each, value in fields:
        if each == name:
            return value.strip()
    return b""


def split_header(data: bytes) -> tuple[Fields, bytes]:
    """The fields, with their names in lower case, and the body."""
    fields, end = [], 0
    while end < MAX_HEADER_BYTES and (found := _FIELD.match(data, end)):
        fields.append((found[1].lower(), found[2][:MAX_HEADER_BYTES]))
        end = found.end()
    return fields, data[end:].removeprefix(b"\n")


def parse(data: bytes, path: str = "") -> Message:
    """Text without a header is all body."""
    data = data[:MAX_MESSAGE_BYTES].removeprefix(codecs.BOM_UTF8).lstrip()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.startswith(b"From ") and _FIELD.match(data, start := data.find(b"\n") + 1):
        data = data[start:]
    fields, body = split_header(data)
    body = _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body).strip()
    return Message(path, [each for each in fields if not _LOCAL.match(each[0])], body)


def locate(path: Path) -> tuple[Path, int | None]:
    """The file and the message's number, if `path` is `MBOX:3` and no file has that very name."""
    found = _NUMBERED.fullmatch(str(path))
    if found and not os.path.lexists(path) and os.path.isfile(found[1]):  # noqa: PTH113
        return Path(found[1]), int(found[2])
    return path, None


def message_files(path: Path, skip: Skip) -> Iterator[Path]:
    """The file itself, or those in and below a folder. Nothing hidden is listed."""
    with reporting("read", path):
        if path == STDIN or (locate(path)[0].stat() and not path.is_dir()):
            yield path
            return
    for folder, inner, names in os.walk(path, onerror=lambda e: skip(e.filename, str(e.strerror))):
        if "cur" in inner or {"new", "tmp"} <= set(inner):
            # The rest of a Maildir is indexes, half-delivered mail and other mailboxes, such as the junk.
            inner[:], names = {"cur", "new"}.intersection(inner), []
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        for name in inner:
            if Path(folder, name).is_symlink():
                skip(str(Path(folder, name)), "a link to a folder is read only when it is named")
        for name in sorted(names):
            if not name.startswith("."):
                if (file := Path(folder, name)).is_file():
                    yield file
                else:
                    skip(str(file), "it is not a file")


def _mbox(file: IO[bytes], rest: bytes) -> Iterator[bytes]:
    while True:
        *whole, rest = _SEPARATOR.split(rest)
        yield from whole
        if not (block := file.read(MAX_MESSAGE_BYTES)):
            yield rest
            return
        # The middle of a giant message is dropped. Its end may hold half a separator.
        rest = rest[:MAX_MESSAGE_BYTES] + rest[MAX_MESSAGE_BYTES:][-1000:] + block


def read_messages(path: Path, skip: Skip) -> Iterator[Message]:
    """One message, or each of an mbox."""
    box, wanted = locate(path)
    if wanted:
        if message := next(islice(read_messages(box, skip), wanted - 1, None), None):
            yield message
        else:
            skip(str(path), f"{box} has no message {wanted}")
        return
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            data = file.read(MAX_MESSAGE_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
            if not data:
                skip(str(path), "it is empty")
            elif b"\0" in data[:1000] and not _FIELD.match(data) and not data.startswith(b"From "):
                skip(str(path), "it is no mail, but compressed, binary or UTF-16")
            elif not data.startswith(b"From ") or path.parent.name in ("cur", "new"):
                yield parse(data, str(path))
            else:
                pieces = _mbox(file, data)
                first, second = next(pieces), next(pieces, None)
                yield parse(first, f"{path}:1" if second else str(path))
                for number, piece in enumerate(chain([second], pieces) if second else (), 2):
                    yield parse(piece, f"{path}:{number}")
    except OSError as error:
        skip(str(path), str(error.strerror))
