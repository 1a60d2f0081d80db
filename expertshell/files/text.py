"""Reading text in whatever encoding it was saved, and writing files whole or not at all."""

import codecs
import gzip
import io
import math
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, BinaryIO, cast

from charset_normalizer import CharsetMatch, from_bytes

from expertshell.errors import ExpertShellError, Source

STDIN = Path("-")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
OTHER_TABLES = (*WORKBOOKS, ".parquet", ".jsonl", ".ndjson")  # than delimited text
MAX_SOURCE_BYTES = 32 * 2**20
BLOCK_BYTES = 4 * 2**20

_OTHER_BREAK = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029](?:(?<=\r)\n)?")  # as str.splitlines has them
# Real data packs about tenfold. Past this size, a file may not unpack to more than this many times its own.
UNPACKED_BYTES, MAX_PACKING = 64 * 2**20, 200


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


def name_of(path: Path) -> str:
    return "<stdin>" if path == STDIN else str(path)


def read_text(path: Path) -> str:
    name = name_of(path)
    with reporting("read", path):
        if path == STDIN:
            data = sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1)
        else:
            with path.open("rb") as file:
                data = file.read(MAX_SOURCE_BYTES + 1)
    if len(data) > MAX_SOURCE_BYTES:
        raise ExpertShellError(f"{name} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MB")
    if data.startswith(rb"{\rtf"):
        raise ExpertShellError(f"{name} was saved as rich text (RTF)", "save it as plain text")
    return str(decoded(data, name))


def source_of(name: str, text: str) -> Source:
    """Every kind of line break becomes `\\n`, and one ends the text."""
    return Source(name, _OTHER_BREAK.sub("\n", text).removesuffix("\n") + "\n")


def read_source(path: Path) -> Source:
    return source_of(name_of(path), read_text(path))


def check_packing(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > max(UNPACKED_BYTES, MAX_PACKING * packed):
        message = f"{path} unpacks to more than {MAX_PACKING} times its size"
        raise ExpertShellError(message, "if that is right, give it as plain text")


def text_blocks(path: Path) -> Iterator[str]:
    """A text of any size, in blocks of whole lines. Its encoding is judged by the first block."""
    name = name_of(path)
    with reporting("read", path), ExitStack() as stack:
        file: IO[bytes] = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        packed = file
        file = cast(IO[bytes], gzip.GzipFile(fileobj=file)) if path.suffix == ".gz" else file
        lines, rest = 0, ""
        try:
            data = file.read(BLOCK_BYTES)
            sample = data if len(data) < BLOCK_BYTES else data[: data.rfind(b"\n")] or data
            encoding = decoded(sample, name).encoding.replace("ascii", "utf_8")
            decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
            rest, data = decoder.decode(data).removeprefix("\ufeff"), file.read(BLOCK_BYTES)
            while data:
                if file is not packed and packed.seekable():
                    check_packing(path, file.tell(), packed.tell())
                end = rest.rfind("\n") + 1
                # A quoted cell may hold line breaks.
                while end and '"' in rest and rest.count('"', 0, end) % 2 and len(rest) - end < 100_000:
                    end = rest.rfind("\n", 0, rest.rfind('"', 0, end)) + 1
                if len(rest) - end > MAX_SOURCE_BYTES:
                    raise ExpertShellError(
                        f"{name}:{lines + 1}: this line is longer than {MAX_SOURCE_BYTES >> 20} MB"
                    )
                if end:
                    yield rest[:end]
                    lines += rest.count("\n", 0, end)
                rest, data = rest[end:] + decoder.decode(data), file.read(BLOCK_BYTES)
            yield rest + decoder.decode(b"", final=True)
        except UnicodeError as error:
            line = lines + rest.count("\n") + data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise ExpertShellError(
                f"{name}:{line}: the encoding changes here", "save it all as UTF-8"
            ) from None
        except (EOFError, zlib.error):
            raise ExpertShellError(f"{name} is damaged or cut short") from None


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
