"""The files that hold unsaved answers, so that a closed terminal or a killed shell loses none.

Each shell has its own file in JSON Lines: first how to load the rules, then a line for each answer.
Adding an answer appends one line, so it stays quick in a long dialog. A shell holds a lock on its file.
The system releases the lock however the shell ends, so a file without a lock has been abandoned.
"""

import errno
import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import click

from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, Notify
from expertshell.files.notation import Notation
from expertshell.files.text import STDIN
from expertshell.inference.network import Network
from expertshell.rulebase.base import LoadRequest, RuleBase
from expertshell.syntax import settings
from expertshell.values.base import Answer

_SUFFIX = ".jsonl"


def folder() -> Path:
    return Path(click.get_app_dir("expertshell"), "unsaved")


def _make_private_folder() -> None:
    folder().parent.mkdir(0o700, parents=True, exist_ok=True)
    folder().mkdir(0o700, exist_ok=True)
    _check_owner(folder())
    folder().chmod(0o700)


def _check_owner(path: Path) -> None:
    """Under `sudo`, for one, the home may be another user's."""
    if sys.platform != "win32" and path.stat().st_uid != os.geteuid():
        raise OSError(errno.EPERM, "it belongs to another user")


def _lock(file: BinaryIO, wait: bool) -> None:
    """Lock a file until it is closed. Unless `wait`, raises OSError if another shell holds it."""
    if sys.platform == "win32":
        raise OSError(errno.ENOSYS, "this is not supported on Windows")
    import fcntl

    fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)


def _request_data(base: RuleBase) -> dict[str, object]:
    load_request = base.load_request
    options = load_request.options._replace(today=base.today or load_request.options.today)
    return {
        # The next shell may start in another folder.
        "path": str(load_request.path.absolute()) if load_request.path else None,
        "typed": load_request.typed,
        "options": {name: str(value) for name, value in options._asdict().items() if value},
        "encoding": load_request.encoding,
        "notation": load_request.notation._asdict(),
    }


def _request_from(data: dict[str, Any]) -> LoadRequest:
    options = {name: settings.PARSERS[name](text) for name, text in data["options"].items()}
    return LoadRequest(
        path=Path(data["path"]) if data["path"] else None,
        typed=str(data["typed"]),
        options=settings.Options(**options),
        encoding=str(data["encoding"]) if data["encoding"] else None,
        notation=Notation(**data["notation"]),
    )


class Journal:
    """This shell's file of unsaved answers. If it cannot be written, `notify` is called once."""

    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._has_warned = False
        self._file: BinaryIO | None = None
        # What the file holds.
        self._network: Network | None = None
        self._answers: dict[str, Answer] = {}

    def keep(self, consultation: Consultation) -> bool:
        """Bring the file up to date with the consultation, and say whether that worked."""
        if consultation.base.load_request.path == STDIN:  # such rules cannot be loaded again
            self.discard()
            return False
        if self._network is consultation.network and self._answers == consultation.answers:
            return True
        # Until the write is complete, so that a new file is started after a failure or Ctrl-C.
        network, self._network = self._network, None
        try:
            if network is consultation.network and self._answers.items() <= consultation.answers.items():
                assert self._file
                _append(self._file, _answer_lines(consultation, without=self._answers))
            else:
                self._start_again(consultation)
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                self._notify(
                    f"Cannot keep a copy of your answers in {folder()}: {error.strerror}. "
                    "Use `save` before you close the terminal."
                )
            return False
        self._network, self._answers = consultation.network, dict(consultation.answers)
        return True

    def _start_again(self, consultation: Consultation) -> None:
        """Write all answers to a new file, and only then delete the old one."""
        _make_private_folder()
        path = folder() / f"{os.urandom(8).hex()}{_SUFFIX}"
        file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        try:
            _lock(file, wait=True)
            _append(file, [_request_data(consultation.base), *_answer_lines(consultation, without={})])
        except BaseException:
            _remove(file)
            raise
        self.discard()
        self._file = file

    def discard(self) -> None:
        file, self._file, self._network = self._file, None, None
        if file:
            _remove(file)


def _answer_lines(consultation: Consultation, without: dict[str, Answer]) -> list[dict[str, object]]:
    asked = set(consultation.asked)
    lines: list[dict[str, object]] = []
    for key, answer in consultation.answers.items():
        if key not in without:
            name = consultation.base.variables[key].name
            lines.append({"name": name, "text": answer.text, "was_asked": name in asked})
    return lines


def _append(file: BinaryIO, lines: list[dict[str, object]]) -> None:
    # What is flushed outlives the process. Waiting for the disk as well would slow down every answer.
    file.write("".join(json.dumps(line) + "\n" for line in lines).encode())
    file.flush()


def _remove(file: BinaryIO) -> None:
    """Delete it while it is still locked, so that no other shell takes it for abandoned."""
    with suppress(OSError):
        Path(file.name).unlink()
    with suppress(OSError):
        file.close()


class KeptAnswer(NamedTuple):
    name: str
    text: str
    was_asked: bool


class Abandoned(NamedTuple):
    """What a shell that is no longer running left unsaved."""

    file: BinaryIO
    changed: datetime
    load_request: LoadRequest
    answers: list[KeptAnswer]

    def remove(self) -> None:
        _remove(self.file)


def abandoned(notify: Notify) -> Iterator[Abandoned]:
    """Each abandoned file, the newest first. It is locked against other shells until the next is taken."""
    for path in _newest_first():
        # A file that cannot be opened or locked is another shell's, or was removed just now.
        with suppress(OSError), path.open("rb") as file:
            _check_owner(path)
            _lock(file, wait=False)
            if not path.exists():
                continue
            try:
                found = _read(file)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ExpertShellError):
                notify(f"The unsaved answers in {path} are damaged; delete the file to be rid of them.")
                continue
            if found:
                yield found


def _newest_first() -> list[Path]:
    times = {}
    with suppress(OSError):
        for path in folder().glob(f"*{_SUFFIX}"):
            with suppress(OSError):
                times[path] = path.stat().st_mtime
    return sorted(times, key=times.__getitem__, reverse=True)


def _read(file: BinaryIO) -> Abandoned | None:
    """The contents of an abandoned file, or None if it has no answers, as when it was only just made."""
    # A last line without its line break was cut short.
    lines = [json.loads(line) for line in file if line.endswith(b"\n")]
    if len(lines) < 2:
        return None
    answers = [
        KeptAnswer(str(line["name"]), str(line["text"]), bool(line["was_asked"])) for line in lines[1:]
    ]
    changed = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime)
    return Abandoned(file, changed, _request_from(lines[0]), answers)
