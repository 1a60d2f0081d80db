"""The spam filter: mail, the database and the scores brought together."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from expertshell.errors import ExpertShellError, Notify
from expertshell.toolkits.spam.mail import Message, field, parse
from expertshell.toolkits.spam.mailboxes import locate, message_files, read_messages
from expertshell.toolkits.spam.mime import field_text
from expertshell.toolkits.spam.scoring import SCORERS, Clue, Counts, SpamMethod, SpamVerdict
from expertshell.toolkits.spam.store import Store, transaction
from expertshell.toolkits.spam.tokens import TOKENS

# The path of a message, an mbox, a Maildir or a folder; or the bytes of one message; or several of these.
Source: TypeAlias = str | os.PathLike[str] | bytes
Mail: TypeAlias = Source | Iterable[Source]

MAX_REMEMBERED = 500_000


class Judgement(NamedTuple):
    path: str
    subject: str
    score: float
    verdict: SpamVerdict
    trained: SpamVerdict | None  # the label under which the database holds this very message
    clues: list[Clue]  # the deciding tokens, strongest first, if they were asked for


class Changes(NamedTuple):
    """Numbers of messages."""

    added: int
    moved: int
    forgotten: int
    unchanged: int
    totals: Counts  # in the database afterwards


class SpamFilter:
    """Each call is one transaction on the file `db`, and nothing stays open between calls.

    A database keeps the `method` that it was first trained with: fisher, unless graham is given.
    `notify` is told of mail that is left out, and `progress` of the share of the files that has been read.
    """

    def __init__(
        self,
        db: str | os.PathLike[str],
        method: str | None = None,
        *,
        notify: Notify = lambda text: None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        if method and method not in SCORERS:
            raise ExpertShellError(f"there is no method `{method}`", f"write {' or '.join(SpamMethod)}")
        self.db, self.method = Path(db), SpamMethod(method) if method else None
        self.notify, self.progress = notify, progress
        self.skipped: list[tuple[str, str]] = []  # each path that has been left out, and why

    def train(self, *, ham: Mail = (), spam: Mail = ()) -> Changes:
        """A message counts once, under its latest label. One that is given under both is left as it was."""
        mail = [(SpamVerdict.HAM, self._read(ham)), (SpamVerdict.SPAM, self._read(spam))]
        before: dict[bytes, SpamVerdict | None] = {}
        after: dict[bytes, SpamVerdict | None] = {}
        hams: dict[bytes, str] = {}
        with transaction(self.db, "create", self.notify) as store:
            if self.method and not any(store.messages()):
                store.set_method(self.method)
            tokens_of = TOKENS[self._method(store)]
            for label, messages in mail:
                for message in messages:
                    digest = message.digest
                    now = store.label(digest)
                    before.setdefault(digest, now)
                    after[digest] = label
                    if label is SpamVerdict.HAM:
                        hams[digest] = message.path
                    elif digest in hams:
                        self._skip(message.path, f"it is given as spam, but as ham in {hams[digest]}")
                        after[digest] = before[digest]
                    new = after[digest]
                    if now is not new:
                        tokens = store.remove(digest) if now else tokens_of(message)
                        if new:
                            store.add(digest, new, tokens)
            added = sum(label is None and after[digest] is not None for digest, label in before.items())
            same = sum(label is after[digest] for digest, label in before.items())
            return Changes(added, len(before) - added - same, 0, same, store.messages())

    def forget(self, mail: Mail) -> Changes:
        """Leave the counts as if these messages had never been trained."""
        messages, known = self._read(mail), dict[bytes, bool]()
        with transaction(self.db, "write", self.notify) as store:
            for message in messages:
                digest = message.digest
                now = store.label(digest)
                if now:
                    store.remove(digest)
                known.setdefault(digest, now is not None)
            forgotten = sum(known.values())
            return Changes(0, 0, forgotten, len(known) - forgotten, store.messages())

    def classify(self, mail: Mail, *, explain: bool = False) -> list[Judgement]:
        """A judgement for each message, in order. `explain` keeps the clues."""
        messages, judgements = self._read(mail), []
        with transaction(self.db, "read", self.notify) as store:
            totals, chosen = store.messages(), self._method(store)
            if missing := [label for label, count in totals._asdict().items() if not count]:
                options = " ".join(f"--{label} PATH" for label in missing)
                raise ExpertShellError(
                    f"{self.db} has been trained on no {' and no '.join(missing)}",
                    f"add some with `spam train --db {self.db} {options}`",
                )
            scorer, unseen, known = SCORERS[chosen], Counts(), dict[str, Clue]()
            for message in messages:
                if len(known) > MAX_REMEMBERED:
                    known.clear()
                tokens = dict.fromkeys(TOKENS[chosen](message))
                new = [token for token in tokens if token not in known]
                found = store.counts(new)
                for token in new:
                    counts = found.get(token, unseen)
                    known[token] = Clue(token, scorer.probability(counts, totals), *counts)
                clues = scorer.deciding(map(known.__getitem__, tokens))
                score = scorer.combine(clues)
                subject = " ".join(field_text(field(message.fields, b"subject")).split())
                verdict, trained = scorer.verdict(score), store.label(message.digest)
                kept_clues = clues if explain else []
                judgements.append(Judgement(message.path, subject, score, verdict, trained, kept_clues))
        return judgements

    def _method(self, store: Store) -> SpamMethod:
        method = store.method()
        if self.method not in (None, method):
            raise ExpertShellError(
                f"{self.db} was trained with --method {method}, not {self.method}",
                f"train a second database with `spam train --method {self.method}`",
            )
        return method

    def _skip(self, path: str, reason: str) -> None:
        self.skipped.append((path, reason))
        self.notify(f"Left out {path}: {reason}.")

    def _read(self, mail: Mail) -> Iterator[Message]:
        """Lists the files at once, so that a wrong path is refused before the database is touched."""
        sources: list[Path | bytes] = []
        for source in [mail] if isinstance(mail, str | os.PathLike | bytes) else mail:
            if isinstance(source, bytes):
                sources.append(source)
            elif files := list(message_files(Path(source), self._skip)):
                sources += files
            else:
                self._skip(os.fspath(source), "it holds no mail")
        db = Path(os.path.realpath(self.db))

        def messages() -> Iterator[Message]:
            own = db.stat()
            for number, source in enumerate(sources):
                self.progress(number / len(sources))
                if isinstance(source, bytes):
                    yield parse(source)
                # To open the database a second time, and close it, would drop its lock.
                elif not _is_file(locate(source)[0], own):
                    yield from read_messages(source, self._skip)

        return messages()


def _is_file(path: Path, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.stat(), status)
    except OSError:
        return False
