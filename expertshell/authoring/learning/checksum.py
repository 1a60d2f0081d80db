"""Tells a file that `learn` wrote, and may replace, from somebody's work."""

import re
import zlib
from contextlib import suppress
from pathlib import Path

from expertshell.errors import ExpertShellError, FaultyFileError
from expertshell.files.text import reporting, source_of
from expertshell.syntax.formatter import format_text

_LINE = "# Checksum {}: `learn` replaces this file only while it is unedited.\n"
_STAMP = re.compile(_LINE.format("[0-9a-f]{8}"))


def stamped(text: str) -> str:
    """The sum is of the formatted text, so that `fmt` is no edit."""
    text = text[old.end() :] if (old := _STAMP.match(text)) else text
    return _LINE.format(f"{zlib.crc32(format_text(text).encode(errors='backslashreplace')):08x}") + text


def refuse_if_edited(path: Path) -> None:
    with reporting("write", path):
        if not path.is_file() or not (
            text := source_of("", path.read_bytes().decode("utf-8-sig", "replace")).text
        ):
            return
    with suppress(FaultyFileError):
        if _STAMP.match(text) and stamped(text) == text:
            return
    cause = (
        "has been edited since `learn` wrote it" if _STAMP.search(text) else "has no checksum from `learn`"
    )
    hint = "choose another name, or delete it first; --refit fits new weights to its rules"
    raise ExpertShellError(f"{path} {cause}, so it is not replaced", hint)
