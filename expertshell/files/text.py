"""Reading text files, and writing files whole or not at all."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, BinaryIO

from expertshell.errors import ExpertShellError, Source
from expertshell.files.decoding import Decoder, first_utf8_line

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the examples inside the package; a checkout has them beside it.
EXAMPLES = _PACKAGE / "rulebases" if (_PACKAGE / "rulebases").is_dir() else _PACKAGE.parent / "rulebases"

STDIN = Path("-")
DMN = ".dmn"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
OTHER_TABLES = (*WORKBOOKS, ".parquet", *JSON_LINES)  # than delimited text
MAX_SOURCE_BYTES = 32 * 2**20
BLOCK_BYTES = 4 * 2**20

_OTHER_BREAK = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029](?:(?<=\r)\n)?")  # as str.splitlines has them
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/([0-9]{1,9})")
# Real data packs about tenfold. Past this size, a file may not unpack to more than this many times its own.
UNPACKED_BYTES, MAX_PACKING = 64 * 2**20, 200


@contextmanager
def reporting(action: str, path: Path) -> Iterator[None]:
    """Turn an OSError into an ExpertShellError of the form `cannot ACTION PATH: reason`."""
    try:
        yield
    except OSError as error:
        raise ExpertShellError(f"cannot {action} {path}: {error.strerror or error}") from None


def name_of(path: Path) -> str:
    return "<stdin>" if path == STDIN else str(path)


def is_dmn(path: Path) -> bool:
    return path.suffix.lower() == DMN


def refuse_to_change_dmn(path: Path) -> None:
    """A DMN file belongs to the tool that made it, so nothing here writes one."""
    if is_dmn(path) or is_dmn(Path(os.path.realpath(path))):
        hint = "`convert FILE -o NEW.rules` makes a rule file of it"
        raise ExpertShellError(f"{path} names a DMN file, and those are only read", hint)


def open_bytes(path: Path) -> AbstractContextManager[IO[bytes]]:
    """A file, or stdin, which is left open."""
    if path == STDIN:
        if sys.stdin is None:
            raise ExpertShellError("cannot read stdin: it is closed")
        return nullcontext(sys.stdin.buffer)
    with reporting("read", path):
        return path.open("rb")


def require_file(path: Path) -> None:
    """Raise unless `path` is a readable file. Some formats need to seek, so a pipe will not do."""
    with reporting("read", path):
        if path.is_fifo():
            raise ExpertShellError(f"{path} is a pipe, and this format needs a file", "save it to one first")
        path.open("rb").close()


def refuse_sheet(path: Path, sheet: str | None) -> None:
    if sheet is not None and path.suffix.lower() not in WORKBOOKS:
        raise ExpertShellError(f"{name_of(path)} is no workbook, and has no sheets", "leave out --sheet")


def _decoder(path: Path, encoding: str | None) -> Decoder:
    """The decoder for a file. A shipped example is UTF-8, whatever `encoding` says."""
    is_shipped = encoding is not None and path.resolve().parent == EXAMPLES.resolve()
    return Decoder(name_of(path), None if is_shipped else encoding)


def read_text(path: Path, encoding: str | None = None) -> str:
    """A whole rule file or YAML file, with `\\n` for its line ends. `encoding` is UTF-8 unless named."""
    name = name_of(path)
    with reporting("read", path), open_bytes(path) as file:
        data = file.read(MAX_SOURCE_BYTES + 1)
    if len(data) > MAX_SOURCE_BYTES:
        raise ExpertShellError(f"{name} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MB")
    if data.startswith(rb"{\rtf"):
        raise ExpertShellError(f"{name} was saved as rich text (RTF)", "save it as plain text")
    decoder = _decoder(path, encoding)
    text = decoder.decode(data, is_last=True)
    # One --encoding may cover a folder or includes, some of which are already converted or were written here.
    if not decoder.encoding.name.startswith("utf") and (line := first_utf8_line(data)):
        raise ExpertShellError(
            f"{name}:{line}: this line is UTF-8 already, and would be garbled as {encoding}",
            "it needs no --encoding (after `reload`, write --encoding utf-8); "
            "type again any line that is not, or "
            f"convert an older rule file with `fmt --encoding {encoding} FILE`",
        )
    return text


def source_of(name: str, text: str) -> Source:
    """The text as a Source, with every kind of line break turned into `\\n`, and one at the end."""
    return Source(name, _OTHER_BREAK.sub("\n", text).removesuffix("\n") + "\n")


def read_source(path: Path, encoding: str | None = None) -> Source:
    return source_of(name_of(path), read_text(path, encoding))


def check_packing(path: Path, unpacked: int, packed: int) -> None:
    """Raise if a compressed file unpacks to suspiciously many bytes."""
    if unpacked > max(UNPACKED_BYTES, MAX_PACKING * packed):
        message = f"{path} unpacks to more than {MAX_PACKING} times its size"
        raise ExpertShellError(message, "if that is right, give it as plain text")


def _byte_blocks(path: Path, file: IO[bytes]) -> Iterator[bytes]:
    """Yield a file's bytes in blocks, decompressed if its name ends in `.gz`."""
    unpacked = gzip.GzipFile(fileobj=file) if path.suffix == ".gz" else file
    try:
        while data := unpacked.read(BLOCK_BYTES):
            if unpacked is not file and file.seekable():
                check_packing(path, unpacked.tell(), file.tell())
            yield data
    except (EOFError, zlib.error):
        raise ExpertShellError(f"{name_of(path)} is damaged or cut short") from None


def text_blocks(
    path: Path, encoding: str | None = None, opener: Callable[[], IO[bytes]] | None = None
) -> Iterator[str]:
    """A text of any size, in one or more blocks of whole lines. `opener` stands in for opening the path."""
    decoder, text = _decoder(path, encoding), ""
    with reporting("read", path), opener() if opener else open_bytes(path) as file:
        for data in _byte_blocks(path, file):
            end = text.rfind("\n") + 1
            if len(text) - end > MAX_SOURCE_BYTES:
                raise ExpertShellError(
                    f"{name_of(path)}:{decoder.line}: this line is longer than {MAX_SOURCE_BYTES >> 20} MB"
                )
            if end:
                yield text[:end]
            text = text[end:] + decoder.decode(data, is_last=False)
        yield text + decoder.decode(b"", is_last=True)


def refuse_to_replace(output: Path, inputs: Iterable[Path]) -> None:
    with reporting("write", output):
        if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
            raise ExpertShellError(f"writing {output} would replace an input", "choose another name")


def _descriptor_named(path: Path) -> int | None:
    """The open file that a name like /dev/stdout or /dev/fd/3 stands for."""
    name = str(path.absolute())
    numbered = _DESCRIPTOR.fullmatch(name)
    return int(numbered[1]) if numbered else _STANDARD_STREAMS.get(name)


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write a file that appears only once it is complete. `mode` is for a new file."""
    refuse_to_change_dmn(path)
    with reporting("write", path):
        if (descriptor := _descriptor_named(path)) is not None:
            # Opening it anew would empty a log that the caller's `>>` meant to add to.
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                yield stream
            return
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
