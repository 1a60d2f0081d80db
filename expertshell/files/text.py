"""Reading text in whatever encoding it was saved, and writing files whole or not at all."""

import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import CharsetMatch, from_bytes

from expertshell.errors import ExpertShellError, Source

STDIN = Path("-")
MAX_SOURCE_BYTES = 32 * 2**20


@contextmanager
def reporting(action: str, path: Path) -> Iterator[None]:
    """Turn the system's refusal into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise ExpertShellError(f"cannot {action} {path}: {error.strerror or error}") from None


def decoded(data: bytes, name: str) -> CharsetMatch:
    # One soft hyphen can make a short file look a mess, so nothing is ruled out for that, and UTF-8 wins.
    matches = from_bytes(data, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise ExpertShellError(f"{name} is not a text file", "save it as plain text")
    return match


def read_source(path: Path) -> Source:
    name = "<stdin>" if path == STDIN else str(path)
    with reporting("read", path):
        if path == STDIN:
            data = sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1)
        else:
            with path.open("rb") as file:
                data = file.read(MAX_SOURCE_BYTES + 1)
    if len(data) > MAX_SOURCE_BYTES:
        raise ExpertShellError(f"{name} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MB")
    return Source(name, "\n".join(str(decoded(data, name)).splitlines()) + "\n")


def refuse_to_replace(output: Path, inputs: Iterable[Path]) -> None:
    with reporting("write", output):
        if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
            raise ExpertShellError(f"writing {output} would replace an input", "choose another name")


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write a file that appears only once it is complete. `mode` is for a new file."""
    with reporting("write", path):
        if path.exists() and not path.is_file():
            # A pipe or a device is written to, never replaced.
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        draft = target.with_name(f".{os.urandom(6).hex()}.tmp")
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(text.encode(errors="backslashreplace"))
