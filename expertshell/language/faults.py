"""Collects a rule file's faults, so that one run reports them all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from expertshell.errors import Diagnostic, ExpertShellError, Span, did_you_mean
from expertshell.language.syntax import Word

# Each suggestion compares against every name, so a file full of faults would take quadratic time.
MAX_SUGGESTIONS = 30


class Faults:
    def __init__(self) -> None:
        self.found: list[Diagnostic] = []
        # Names in statements that did not parse. What seems to be missing about them may stand there.
        self.excused: set[str] = set()
        # Names with weights that could not be read, and so only seem to be missing.
        self.unweighed: set[str] = set()
        # Whether an included file could not be read, which excuses every name.
        self.incomplete = False

    def excuses(self, key: str) -> bool:
        return self.incomplete or key in self.excused

    def add(self, code: str, span: Span, word: Word | None, message: str, help: str = "") -> None:
        """Report a fault at a word of the statement that has this span, or at the whole of it."""
        if word is not None:
            span = Span(span.source, word.start, word.end)
        self.found.append(Diagnostic(code, span, message, help))

    @contextmanager
    def catching(self, code: str, span: Span, word: Word | None) -> Iterator[None]:
        try:
            yield
        except ExpertShellError as error:
            self.add(code, span, word, error.message, error.help)

    def suggest(self, word: str, candidates: Iterable[str]) -> str:
        return did_you_mean(word, candidates) if len(self.found) < MAX_SUGGESTIONS else ""
