"""All printing goes through here. Control characters are escaped, so the terminal never acts on them."""

import json
import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO, TypeAlias

from expertshell.errors import Diagnostic, ExpertShellError, FaultyFileError, Severity, counted
from expertshell.files.display import visible

if TYPE_CHECKING:
    from rich.console import Console

# Text, or text with a rich style.
Part: TypeAlias = str | tuple[str, str]

_ASCII = str.maketrans(
    {
        "→": "->",
        "×": "x",
        "÷": "/",
        "…": "...",
        "≈": "~",
        "·": "-",
        "█": "#",
        "░": ".",
        "│": "|",
        "├": "|",
        "└": "`",
        "─": "-",
    }
)
_EXCERPT = 100


class Line(NamedTuple):
    """A line of output. If it wraps, `lead` goes before its first row and `hang` before the others."""

    parts: Sequence[Part] = ()
    lead: Sequence[Part] = ()
    hang: str | None = None


class Result(NamedTuple):
    """What a command returns: lines to show, a function that makes the --json data, and an exit status."""

    lines: Iterable[Line] = ()
    data: Callable[[], object] = dict
    status: int = 0


def line(*parts: Part, indent: int = 0) -> Line:
    return Line(parts, [" " * indent])


def _bare(parts: Iterable[Part]) -> str:
    return visible("".join(part if isinstance(part, str) else part[0] for part in parts))


def plain(lines: Iterable[Line]) -> str:
    """The lines as one text, without styles or wrapping."""
    return "".join(_bare((*each.lead, *each.parts)).rstrip() + "\n" for each in lines)


def width(text: str) -> int:
    """How many terminal columns the text takes."""
    if text.isascii():
        return len(visible(text))
    from rich.cells import cell_len

    return cell_len(visible(text))


def padded(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def _is_plain(items: Collection[Any]) -> bool:
    """Whether these need no change. For millions of items, this is many times as fast as looking at each."""
    kinds = set(map(type, items))
    if kinds == {dict}:
        return _is_plain(list(chain.from_iterable(map(dict.values, items))))
    return kinds <= {str, int} or (kinds == {float} and math.isfinite(sum(items)))


def _jsonable(value: object) -> object:
    """The value with named tuples as dicts, NaN as None and infinity as text."""
    if isinstance(value, list | dict) and _is_plain(value.values() if isinstance(value, dict) else value):
        return value
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return str(value) if math.isinf(value) else value
    if isinstance(value, Mapping):
        return {key: _jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        fields = getattr(value, "_fields", None)
        return (
            _jsonable(dict(zip(fields, value, strict=True)))
            if fields
            else [_jsonable(each) for each in value]
        )
    return value


def to_json(data: object) -> str:
    """Valid JSON: NaN becomes null, and infinity the text "inf"."""
    return json.dumps(_jsonable(data), allow_nan=False)


class Screen:
    """An output stream. A terminal gets colour and wrapping; a file or a pipe gets each line whole."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.is_terminal = stream.isatty()
        self._table = {} if (stream.encoding or "utf").lower().startswith("utf") else _ASCII

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        return Console(file=self.stream, color_system=None if os.environ.get("NO_COLOR") else "auto")

    def write(self, text: str) -> None:
        self.stream.write(text)
        self.stream.flush()

    def show(self, lines: Iterable[Line]) -> None:
        if not self.is_terminal:
            self.write(plain(lines).translate(self._table))
            return
        from rich.text import Text

        def styled(parts: Sequence[Part]) -> Text:
            pairs = [(part, "") if isinstance(part, str) else part for part in parts]
            return Text.assemble(*((visible(text).translate(self._table), style) for text, style in pairs))

        rows = []
        for each in lines:
            lead, body = styled(each.lead), styled(each.parts)
            hang = Text(" " * lead.cell_len) if each.hang is None else styled([(each.hang, "dim")])
            room = max(20, self.console.width - max(lead.cell_len, hang.cell_len))
            for number, row in enumerate([body] if body.cell_len <= room else body.wrap(self.console, room)):
                row.rstrip()
                rows.append((hang if number else lead) + row)
        if rows:
            self.console.print(Text("\n").join(rows), soft_wrap=True)


def diagnostic_lines(diagnostic: Diagnostic, label: str = "") -> Iterator[Line]:
    """A diagnostic as a compiler shows it: the message, the source line with carets, and the help."""
    span = diagnostic.span
    style = "bold yellow" if diagnostic.severity is Severity.WARNING else "bold red"
    yield Line(
        [
            (f"{span}: ", "bold"),
            (f"{label or diagnostic.severity}: ", style),
            diagnostic.message,
            (f" [{diagnostic.code}]", "dim"),
        ],
        (),
        "  ",
    )
    text, column = span.source.lines[span.line - 1], span.column - 1
    skipped = max(0, column - _EXCERPT // 2)
    before = text[skipped:column]
    if skipped:
        before = "…" + before
    rest = text[column : skipped + _EXCERPT]
    number = f"{span.line:>4} | "
    excerpt = before + rest
    if len(text) > skipped + _EXCERPT:
        excerpt += "…"
    yield Line([excerpt], [(number, "dim")])
    carets = "^" * max(1, width(rest[: span.end - span.start].rstrip()))
    yield Line([" " * width(before), (carets, style)], [("| ".rjust(len(number)), "dim")])
    yield from _help_lines(diagnostic.help)


def _help_lines(help: str) -> Iterator[Line]:
    for number, text in enumerate(help.split("\n") if help else ()):
        yield Line([text], ["        " if number else ("  help: ", "cyan")])


def error_lines(error: ExpertShellError) -> Iterator[Line]:
    if not isinstance(error, FaultyFileError):
        yield Line([error.message], [("error: ", "bold red")])
        yield from _help_lines(error.help)
        return
    for diagnostic in error.diagnostics:
        yield from diagnostic_lines(diagnostic)
    if len(error.diagnostics) > 1:
        yield line((counted(len(error.diagnostics), "error"), "bold red"))
