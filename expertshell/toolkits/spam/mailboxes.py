"""Reading messages from files, folders, mbox files, Maildirs and stdin."""

import codecs
import mailbox
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TypeAlias

from expertshell.files.text import STDIN, reporting
from expertshell.toolkits.spam.mail import HEADER_FIELD, MAX_MESSAGE_BYTES, Message, parse

# Called with a path that is left out, and the reason.
Skip: TypeAlias = Callable[[str, str], None]

_NUMBERED = re.compile(r"(.+):([1-9][0-9]{0,9})")
_FROM_LINE_AND_FIELD = re.compile(rb"From .{0,400}\n[!-9;-~]{1,80}:\s")
_FROM_LINE_WITH_TIME = re.compile(rb"From .{0,300}\d:\d\d")


def locate(path: Path) -> tuple[Path, int | None]:
    """The file and the message's number, if `path` is `MBOX:3` and no file has that very name."""
    found = _NUMBERED.fullmatch(str(path))
    if found and not os.path.lexists(path) and os.path.isfile(found[1]):  # noqa: PTH113
        return Path(found[1]), int(found[2])
    return path, None


def message_files(path: Path, skip: Skip) -> Iterator[Path]:
    """The file itself, or those in and below a folder. Nothing hidden is listed."""
    with reporting("read", path):
        if path != STDIN:
            locate(path)[0].stat()  # raises if there is no such file
        if path == STDIN or not path.is_dir():
            yield path
            return
    for folder, inner, names in os.walk(path, onerror=lambda e: skip(e.filename, str(e.strerror))):
        if "cur" in inner or {"new", "tmp"} <= set(inner):
            # The rest of a Maildir is indexes, half-delivered mail and other mailboxes, such as the junk.
            inner[:] = {"cur", "new"}.intersection(inner)
            names.clear()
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


def read_messages(path: Path, skip: Skip) -> Iterator[Message]:
    """The one message in a file, or each message of an mbox."""
    box, number = locate(path)
    if number:
        if message := next(islice(read_messages(box, skip), number - 1, None), None):
            yield message
        else:
            skip(str(path), f"{box} has no message {number}")
        return
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            yield from _messages_in(path, file, skip)
    except (OSError, mailbox.Error) as error:
        skip(str(path), str(getattr(error, "strerror", error)))


def _messages_in(path: Path, file: IO[bytes], skip: Skip) -> Iterator[Message]:
    raw = file.read(MAX_MESSAGE_BYTES)
    start = raw.removeprefix(codecs.BOM_UTF8).lstrip()
    is_mbox = start.startswith(b"From ")
    may_hold_several = b"\nFrom " in start or len(raw) == MAX_MESSAGE_BYTES
    is_in_maildir = path.parent.name in ("cur", "new")
    if not start:
        skip(str(path), "it is empty")
    elif b"\0" in start[:1000] and not HEADER_FIELD.match(start) and not is_mbox:
        skip(str(path), "it is no mail, but compressed, binary or UTF-16")
    elif not (is_mbox and may_hold_several) or is_in_maildir:
        yield parse(start, str(path))
    elif path != STDIN and path.is_file() and start == raw:
        yield from _numbered(path, _mbox_messages(path))
    else:
        # `mailbox` needs a real file, which starts with its first `From ` line.
        with TemporaryDirectory() as folder:
            copy = Path(folder, "mbox")
            with copy.open("wb") as target:
                target.write(start)
                shutil.copyfileobj(file, target)
            yield from _numbered(path, _mbox_messages(copy))


def _numbered(path: Path, messages: Iterator[bytes]) -> Iterator[Message]:
    """Several messages are named `PATH:1`, `PATH:2` and so on. A single one keeps the file's name."""
    first_two = list(islice(messages, 2))
    for number, data in enumerate(chain(first_two, messages), 1):
        yield parse(data, f"{path}:{number}" if len(first_two) > 1 else str(path))


def _mbox_messages(path: Path) -> Iterator[bytes]:
    """`mailbox` splits at every `From ` line, but some programs leave such a sentence unquoted in a body."""
    message, follows_blank_line = bytearray(), False
    for entry in _mbox_entries(path):
        is_envelope = follows_blank_line or _FROM_LINE_WITH_TIME.match(entry)
        if message and is_envelope and _FROM_LINE_AND_FIELD.match(entry):
            yield bytes(message)
            message.clear()
        if len(message) < MAX_MESSAGE_BYTES:
            message += entry
        follows_blank_line = entry.endswith((b"\n\n", b"\n\r\n"))
    yield bytes(message)


def _mbox_entries(path: Path) -> Iterator[bytes]:
    """What stands between one `From ` line and the next. Of a giant entry, only the start and the end."""
    with closing(mailbox.mbox(path, create=False)) as box, path.open("rb") as file:
        for key in box.iterkeys():
            with closing(box.get_file(key, from_=True)) as entry:
                data = entry.read(MAX_MESSAGE_BYTES)
                entry.seek(0, os.SEEK_END)
                unread = entry.tell() - len(data)
            # `mailbox` drops a closing blank line, which counts in the digest if the message goes on.
            ending = min(unread, len(b"\n\r\n"))
            file.seek(len(data) + unread - ending, os.SEEK_CUR)
            data += file.read(ending)
            if not file.peek(1).startswith(b"F"):
                data += file.readline()
            yield data
