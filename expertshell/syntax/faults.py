"""Collects a rule file's faults, so that one run reports them all."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from expertshell.errors import (
    MAX_SUGGESTIONS,
    Diagnostic,
    ExpertShellError,
    Severity,
    Source,
    Span,
    did_you_mean,
    shortened,
)
from expertshell.syntax import slips
from expertshell.syntax.tree import Word
from expertshell.values.words import STRING

WARNINGS = (
    "never-fires", "below-threshold", "never-false",
    "unused-question", "unused-choice", "unused-conclusion", "unused-prior",
    "duplicate-rule", "subsumed-rule", "shared-evidence", "same-side", "not-a-sum", "no-else",
    "contradiction", "no-conclusion", "spelling", "swallowed-clause", "unknown-code",
    "table-gap", "table-overlap", "hidden-row",
)  # fmt: skip
# Any other error leaves a file without a meaning.
ALLOWABLE = (*WARNINGS, "counted-twice")

_CODE = re.compile(r"[\w-]+")
# Within other words of a comment, `allow` counts only before a known code.
_ALLOW = re.compile(
    rf"^(?:{STRING}|[^#\n])*+(?=#).*?(?:#[ \t]*allow:|\ballow:?(?=[ \t]+(?:{'|'.join(ALLOWABLE)})))"
    r"[ \t]*([\w-]+(?:[ \t]*,[ \t]*[\w-]+)*)",
    re.IGNORECASE | re.MULTILINE,
)


def allowances(source: Source) -> Iterator[Span]:
    """Each code that an `# allow: CODE, CODE` comment names."""
    for comment in _ALLOW.finditer(source.text) if "allow" in source.text.lower() else ():
        for code in _CODE.finditer(source.text, *comment.span(1)):
            yield Span(source, *code.span())


class Faults:
    def __init__(self) -> None:
        self.found: list[Diagnostic] = []
        # Names in statements that did not parse. What seems to be missing about them may stand there.
        self.excused: set[str] = set()
        # Names with weights that could not be read, and so only seem to be missing.
        self.unweighed: set[str] = set()
        # Whether a file could not be read to its end, which excuses every name.
        self.incomplete = False
        self._allowed: dict[Source, dict[str, list[int]]] = {}  # the lines that allow each code

    def excuses(self, key: str) -> bool:
        return self.incomplete or key in self.excused

    def allows(self, code: str, span: Span) -> bool:
        """Whether a comment on a line of this statement silences the code."""
        if code not in ALLOWABLE:
            return False
        source = span.source
        if source not in self._allowed:
            self._allowed[source] = {}
            for each in allowances(source):
                self._allowed[source].setdefault(each.text.lower(), []).append(each.line)
        lines = self._allowed[source].get(code, [])
        return bool(lines) and (
            bisect_left(lines, span.line) < bisect_left(lines, span._replace(start=span.end).line + 1)
        )

    def add(self, code: str, span: Span, word: Word | None, message: str, help: str = "") -> None:
        """Report a fault at a word of the statement that has this span, or at the whole of it."""
        if self.allows(code, span):
            return
        if word is not None:
            span = Span(span.source, word.start, word.end)
        if code in slips.CODES and len(self.found) < MAX_SUGGESTIONS and (slip := slips.slip_at(span, help)):
            span, message, help = slip
            if any(each.span == span for each in self.found):  # one slip can cause several faults
                return
        severity = Severity.WARNING if code in WARNINGS else Severity.ERROR
        self.found.append(Diagnostic(code, span, shortened(message), shortened(help), severity))

    def give_up(self, span: Span, message: str) -> None:
        self.add("syntax", span, None, message)
        self.incomplete = True

    @contextmanager
    def catching(self, code: str, span: Span, word: Word | None) -> Iterator[None]:
        try:
            yield
        except ExpertShellError as error:
            self.add(code, span, word, error.message, error.help)

    def suggest(self, word: str, candidates: Iterable[str]) -> str:
        return did_you_mean(word, candidates) if len(self.found) < MAX_SUGGESTIONS else ""
