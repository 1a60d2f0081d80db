"""The one root error, and diagnostics that point into a file."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from enum import StrEnum
from functools import cached_property
from heapq import nlargest
from itertools import accumulate
from typing import NamedTuple, TypeAlias

# Each suggestion compares against every name, so a file full of faults would take quadratic time.
MAX_SUGGESTIONS = 30

_QUOTATION = re.compile("`[^`\n]*+`")


def shortened(message: str) -> str:
    """A message without the middle of any giant text that it quotes."""
    return _QUOTATION.sub(lambda it: it[0] if len(it[0]) < 300 else f"{it[0][:40]}…{it[0][-20:]}", message)


class ExpertShellError(Exception):
    """Anything a user can put right. `help` says how."""

    def __init__(self, message: str, help: str = "") -> None:
        self.message = shortened(message)
        self.help = shortened(help)
        super().__init__(self.message, self.help)

    def __str__(self) -> str:
        return f"{self.message}\n{self.help}" if self.help else self.message


# Told what a reader has assumed or left out, so that the user can hear of it.
Notify: TypeAlias = Callable[[str], None]


class Source:
    """A file's text, under the name that messages give it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> Sequence[int]:
        return array("q", accumulate((len(line) + 1 for line in self.lines), initial=0))

    def as_written(self, span: "Span") -> "Span":
        """Where the author wrote a stretch of this text. That is elsewhere if the text is a translation."""
        return span

    def place(self, span: "Span") -> str:
        """How messages say where a span starts."""
        return f"{self.name}:{span.line}:{span.column}"


class Span(NamedTuple):
    """A stretch of a source, in characters."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def __str__(self) -> str:
        return self.source.place(self)


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Diagnostic(NamedTuple):
    code: str
    span: Span
    message: str
    help: str = ""
    severity: Severity = Severity.ERROR

    def __str__(self) -> str:
        return f"{self.span}: {self.message}" + (f" ({self.help})" if self.help else "")


def in_reading_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    placed = (each._replace(span=each.span.source.as_written(each.span)) for each in diagnostics)
    return sorted(dict.fromkeys(placed), key=lambda each: (each.span.source.name, each.span.start))


class FaultyFileError(ExpertShellError):
    """Every fault found in a file and the files that it includes, in reading order."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = in_reading_order(diagnostics)
        super().__init__("\n".join(map(str, self.diagnostics)))

    def __reduce__(self) -> tuple[object, ...]:
        return FaultyFileError, (self.diagnostics,)


@contextmanager
def lacking_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the imports of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ExpertShellError(
            f"{feature} needs {error.name}, which is not installed",
            f'install the extra `{extra}`: in a clone, pip install ".[{extra}]"',
        ) from None


def listing(words: Iterable[str], last: str = "and", most: int = 8) -> str:
    """`a, b and c`, cut short when there are many."""
    items = list(words)
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _held(pieces: set[str], text: str) -> int:
    return sum(map(text.__contains__, pieces))


def did_you_mean(word: str, candidates: Iterable[str], likeness: float = 0.6) -> str:
    """A hint with the nearest candidates, or nothing when none is near."""
    spellings = {candidate.casefold(): candidate for candidate in candidates}
    typed = word.casefold()[:200]
    # Comparing takes quadratic time, so the longer the word, the fewer are compared:
    # those that hold most of its pieces, of which a slip spoils few.
    pieces = {typed[start : start + 3] for start in range(len(typed))}
    likely = nlargest(3 + 20_000 // (len(typed) + 1) ** 2, spellings, lambda key: _held(pieces, key))
    nearest = (
        get_close_matches(typed, likely, 3, likeness)
        or [key for key in spellings if len(typed) > 2 and typed in key][:3]
    )
    return f"did you mean {listing((f'`{spellings[key]}`' for key in nearest), 'or')}?" if nearest else ""
