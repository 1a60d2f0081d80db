"""Finding a user's files, and changing them in place."""

import codecs
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from expertshell.errors import ExpertShellError, Source
from expertshell.files import examples
from expertshell.files.decoding import Decoder
from expertshell.files.text import STDIN, replacing, reporting, source_of

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class FoundFile(NamedTuple):
    path: Path
    shipped: bool  # an example that was reached by its name, or one that is installed


def gather(names: Iterable[str], suffix: str, noun: str) -> list[FoundFile]:
    """The files that `names` stand for, each once. A name is a file, a shipped example or a folder.

    A folder is searched for files that end in `suffix`, skipping hidden ones. `noun` is what an error calls
    such files.
    """
    found: dict[str, FoundFile] = {}
    for name in names:
        folder = examples.expanded(name)
        with reporting("read", folder):
            paths = _within(folder, suffix) if folder.is_dir() else [examples.locate(name, suffix)]
        if not paths:
            raise ExpertShellError(f"there are no {noun} in {name}", f"their names end in {suffix}")
        for path in paths:
            real = os.path.realpath(path)
            by_name = path == examples.FOLDER / f"{name.casefold()}{suffix}"
            found.setdefault(
                real, FoundFile(path, by_name or Path(__file__).parents[1] in Path(real).parents)
            )
    return list(found.values())


def _within(folder: Path, suffix: str) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob(f"*{suffix}")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts) and not path.is_dir()
    )


def _mark_of(data: bytes) -> bytes:
    return next(filter(data.startswith, _MARKS), b"")


def needs_converting(path: Path, source: Source) -> bool:
    """Whether the file that this source was read from could not be read without naming its encoding."""
    with reporting("read", path):
        data = path.read_bytes()
    return not _mark_of(data) and source_of("", data.decode(errors="replace")).text != source.text


def rewrite(
    file: FoundFile, source: Source, text: str, encoding: str | None = None, as_utf8: bool = False
) -> None:
    """Replace the source that was read from a file in this `encoding`.

    The file keeps its line ends and any byte order mark. Unless `as_utf8`, it keeps a named encoding too.
    """
    path = file.path
    if file.shipped:
        raise ExpertShellError(f"{path.name} is a shipped example, and is left as it is", "work on a copy")
    with reporting("write", path):
        if path == STDIN or not path.is_file():
            raise ExpertShellError(f"{source.name} is not a file that can be rewritten")
        if not os.access(path, os.W_OK):
            raise ExpertShellError(f"cannot write {path}: it is read-only")
        old = path.read_bytes()
    decoder, mark = Decoder(source.name, encoding), _mark_of(old)
    if source_of("", decoder.decode(old, is_last=True)).text != source.text:
        raise ExpertShellError(f"{path} has changed since it was read, and is left as it is", "try again")
    codec = codecs.lookup("utf-8") if as_utf8 and not mark else decoder.encoding.codec_info
    try:
        data = mark + codec.encode(text.replace("\n", decoder.line_end))[0]
    except UnicodeError:
        raise ExpertShellError(
            f"the encoding of {path} cannot hold the new text", "save it as UTF-8"
        ) from None
    with replacing(path) as output:
        output.write(data)
