"""Finding a user's files, and changing them in place."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from expertshell.errors import ExpertShellError, Source
from expertshell.files import examples
from expertshell.files.text import STDIN, decoded, replacing, reporting


class Found(NamedTuple):
    path: Path
    shipped: bool  # an example that was reached by its name, or one that is installed


def gather(names: Iterable[str], suffix: str, noun: str) -> list[Found]:
    """Files, shipped examples and whatever folders hold outside their hidden folders, each once."""
    found: dict[str, Found] = {}
    for name in names:
        folder = examples.expanded(name)
        with reporting("read", folder):
            paths = _within(folder, suffix) if folder.is_dir() else [examples.locate(name, suffix)]
        if not paths:
            raise ExpertShellError(f"there are no {noun} in {name}", f"their names end in {suffix}")
        for path in paths:
            real = os.path.realpath(path)
            by_name = path == examples.FOLDER / f"{name.casefold()}{suffix}"
            found.setdefault(real, Found(path, by_name or Path(__file__).parents[1] in Path(real).parents))
    return list(found.values())


def _within(folder: Path, suffix: str) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob(f"*{suffix}")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts) and not path.is_dir()
    )


def rewrite(file: Found, source: Source, text: str) -> None:
    """Replace the source that was read from a file, in the file's own encoding and line ends.

    An encoding is only ever a guess, and a wrong guess does no harm when it is used in both directions.
    """
    path = file.path
    if file.shipped:
        raise ExpertShellError(f"{path.name} is a shipped example, and is left as it is", "work on a copy")
    with reporting("write", path):
        if path == STDIN or not path.is_file():
            raise ExpertShellError(f"{source.name} is not a file that can be rewritten")
        if not os.access(path, os.W_OK):
            raise ExpertShellError(f"cannot write {path}: it is read-only")
        match = decoded(path.read_bytes(), source.name)
    if str(match).splitlines() != source.lines[:-1]:
        raise ExpertShellError(f"{path} has changed since it was read, and is left as it is", "try again")
    encoding = match.encoding.replace("ascii", "utf_8")
    try:
        data = text.replace("\n", "\r\n" if "\r\n" in str(match) else "\n").encode(
            "utf_8_sig" if match.bom and encoding == "utf_8" else encoding
        )
    except UnicodeError:
        raise ExpertShellError(
            f"the encoding of {path} cannot hold the new text", "save it as UTF-8"
        ) from None
    with replacing(path) as output:
        output.write(data)
