"""Reading stdin or a pipe more than once."""

import io
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from expertshell.files.text import STDIN, open_bytes, reporting


class _Recording:
    """A pipe, and a copy of all that has been read from it. Readers in several threads may share it."""

    def __init__(self, pipe: IO[bytes], copy: IO[bytes]) -> None:
        self._pipe, self._copy = pipe, copy
        self._lock = threading.Lock()
        self._has_ended = False

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._copy.seek(offset)
            data = self._copy.read(size)
            if not data and not self._has_ended:
                data = self._pipe.read(size)
                self._has_ended = len(data) < size
                with reporting("write a copy of the piped input in", Path(tempfile.gettempdir())):
                    self._copy.write(data)
                    self._copy.flush()
            return data


class _Reader(io.RawIOBase):
    """Reads a recording from its start."""

    def __init__(self, recording: _Recording) -> None:
        self._recording, self._offset = recording, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._recording.read(self._offset, len(buffer))
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)


@contextmanager
def rereadable(path: Path) -> Iterator[Callable[[], IO[bytes]]]:
    """Gives a function that opens the file at its start, as often as it is called.

    What comes through a pipe is copied to a temporary file, which has no name and only its owner can read.
    """
    with reporting("read", path):
        is_file = path != STDIN and path.is_file()
    if is_file:
        yield lambda: path.open("rb")
        return
    with open_bytes(path) as pipe, tempfile.TemporaryFile() as copy:
        recording = _Recording(pipe, copy)
        try:
            yield lambda: io.BufferedReader(_Reader(recording))
        finally:
            with suppress(OSError):  # closing tries a failed write again, which was reported
                copy.close()
