"""The spam filter's counts, in one SQLite file."""

import json
import os
import sqlite3
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Literal

from expertshell.errors import ExpertShellError, Notify
from expertshell.files.text import STDIN, reporting
from expertshell.toolkits.spam.scoring import Counts, SpamMethod, SpamVerdict

APPLICATION_ID = int.from_bytes(b"xSpm")
FORMAT = 1
MAX_PENDING = 500_000

# A message keeps the tokens that it added, so it can be taken back whatever a later release counts.
# They are zlib of UTF-8, one a line, and sorted so that the text cannot be read off.
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE messages (digest BLOB PRIMARY KEY, label TEXT NOT NULL, tokens BLOB NOT NULL)",
    "CREATE INDEX labels ON messages (label)",
    "CREATE TABLE tokens (token TEXT PRIMARY KEY, ham INTEGER NOT NULL, spam INTEGER NOT NULL) WITHOUT ROWID",
    "INSERT INTO settings VALUES ('method', 'fisher')",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_UNTRAINED = "start with `spam train --db F --ham PATH --spam PATH`"


class Store:
    """Reads and changes the counts, within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        # Tokens that wait to be written, by label and sign.
        self._pending: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)

    def method(self) -> SpamMethod:
        return SpamMethod(self._run("SELECT value FROM settings WHERE name = 'method'").fetchone()[0])

    def set_method(self, method: SpamMethod) -> None:
        self._run("REPLACE INTO settings VALUES ('method', ?)", [method])

    def messages(self) -> Counts:
        return Counts(**dict(self._run("SELECT label, count(*) FROM messages GROUP BY label")))

    def label(self, digest: bytes) -> SpamVerdict | None:
        row = self._run("SELECT label FROM messages WHERE digest = ?", [digest]).fetchone()
        return SpamVerdict(row[0]) if row else None

    def counts(self, tokens: list[str]) -> dict[str, Counts]:
        """The counts of each token. One that was never trained is left out."""
        query = "SELECT key, ham, spam FROM json_each(?) CROSS JOIN tokens ON token = value"
        return {tokens[at]: Counts(ham, spam) for at, ham, spam in self._run(query, [json.dumps(tokens)])}

    def add(self, digest: bytes, label: SpamVerdict, tokens: list[str]) -> None:
        packed = zlib.compress("\n".join(sorted(tokens)).encode(), 1)
        self._run("INSERT INTO messages VALUES (?, ?, ?)", [digest, label, packed])
        self._count(tokens, label, 1)

    def remove(self, digest: bytes) -> list[str]:
        """Returns the tokens that the message had added."""
        label, packed = self._run("SELECT label, tokens FROM messages WHERE digest = ?", [digest]).fetchone()
        self._run("DELETE FROM messages WHERE digest = ?", [digest])
        text = zlib.decompress(packed).decode()
        tokens = text.split("\n") if text else []
        self._count(tokens, label, -1)
        return tokens

    def _count(self, tokens: list[str], label: str, sign: int) -> None:
        self._pending[label, sign].update(tokens)
        if len(self._pending[label, sign]) > MAX_PENDING:
            self.flush()

    def flush(self) -> None:
        # One JSON object goes in faster than a row at a time. Additions go first, so no count is negative.
        for (label, sign), tokens in sorted(self._pending.items(), key=lambda each: -each[0][1]):
            listed = json.dumps(tokens)
            ham_sign, spam_sign = (sign, 0) if label == "ham" else (0, sign)
            self._run(
                "INSERT INTO tokens SELECT key, value * ?, value * ? FROM json_each(?) ORDER BY key"
                " ON CONFLICT (token) DO UPDATE SET ham = ham + excluded.ham, spam = spam + excluded.spam",
                [ham_sign, spam_sign, listed],
            )
            if sign < 0:
                self._run(
                    "DELETE FROM tokens WHERE token IN (SELECT key FROM json_each(?)) AND ham + spam = 0",
                    [listed],
                )
        self._pending.clear()


def _begin(connection: sqlite3.Connection, writing: bool, waiting: str, notify: Notify) -> None:
    """Waits for as long as it takes, but in short stretches, so that Ctrl-C is heard."""
    for attempt in count():
        try:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("BEGIN EXCLUSIVE" if writing else "BEGIN")
            connection.execute("PRAGMA schema_version")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            connection.rollback()
            if attempt == 8:
                notify(waiting)


@contextmanager
def transaction(path: Path, mode: Literal["read", "write", "create"], notify: Notify) -> Iterator[Store]:
    """All changes are kept, or none. SQLite gives the journal the permissions of the file."""
    foreign = ExpertShellError(f"{path} is not a spam database", "give --db another name")
    with reporting("open", path):
        target = Path(os.path.realpath(path))
        if path == STDIN or (target.exists() and not target.is_file()):
            raise foreign
        if mode == "create":
            with suppress(FileExistsError):
                target.touch(0o600, exist_ok=False)
            if not target.stat().st_size:
                target.chmod(0o600)
        elif not target.exists():
            raise ExpertShellError(f"there is no database {path}", _UNTRAINED)
    try:
        uri = f"{target.as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, timeout=0.25, isolation_level=None, uri=True)) as connection:
            _begin(connection, mode != "read", f"Waiting for another program to finish with {path}.", notify)
            if not target.stat().st_size:
                if mode != "create":
                    raise ExpertShellError(f"{path} has not been trained", _UNTRAINED)
                for statement in _SCHEMA:
                    connection.execute(statement)
            if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise foreign
            if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise ExpertShellError(
                    f"{path} has format {version}, from a newer release", "upgrade expertshell"
                )
            connection.execute("PRAGMA cache_size = -65536")
            store = Store(connection)
            yield store
            store.flush()
            connection.commit()
    except (sqlite3.Error, zlib.error) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            raise foreign from None
        raise ExpertShellError(f"cannot use {path}: {error}", "it is as it was before") from None
