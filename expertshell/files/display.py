"""What a result shows, described once: as lines for a terminal or `print`, and as HTML for a notebook."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple, TypeAlias

BAR_WIDTH = 20
MAX_COLUMN_WIDTH = 44

# Text, or text with a style such as "bold".
Piece: TypeAlias = str | tuple[str, str]

# Control characters, and those that reorder a line's text, are shown as their codes.
_CONTROLS = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_CODES = {code: chr(code).encode("unicode_escape").decode() for code in _CONTROLS}
_CODES |= {ord("\t"): " ", ord("\n"): "\\x0a", ord("\r"): "\\x0d"}


class TextLine(NamedTuple):
    """`lead` goes before the first row of a wrapped line, and `hang` before the others."""

    pieces: Sequence[Piece] = ()
    lead: Sequence[Piece] = ()
    hang: str | None = None


class TextTable(NamedTuple):
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()


class BarChart(NamedTuple):
    rows: Sequence[tuple[str, float, str]]  # a label, a share from −1 to 1, and the figure as text


Element: TypeAlias = TextLine | TextTable | BarChart


class Displayable:
    """A result that prints as it does in the shell, and shows as tables in a notebook."""

    def elements(self) -> list[Element]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.elements())

    def _repr_html_(self) -> str:
        return as_html(self.elements())


def visible(text: str) -> str:
    """The text with each control character written as an escape, such as `\\x1b`."""
    return text.translate(_CODES)


def text_line(*pieces: Piece, indent: int = 0) -> TextLine:
    return TextLine(pieces, [" " * indent])


def omitted(count: int, hint: str = "") -> list[TextLine]:
    """A line that says how many rows are not shown, if there are any."""
    if count <= 0:
        return []
    text = f"and {count:,} more ({hint})" if hint else f"and {count:,} more"
    return [text_line((text, "dim"), indent=2)]


def bar_pieces(share: float, size: int = BAR_WIDTH) -> list[Piece]:
    filled = round(min(abs(share), 1) * size)
    return [("█" * filled, "red" if share < 0 else "green"), ("░" * (size - filled), "dim")]


def _width(text: str) -> int:
    """In a terminal's cells: a Chinese character takes two, and an accent none."""
    spacing = [each for each in visible(text) if unicodedata.category(each) not in ("Mn", "Me", "Cf")]
    return len(spacing) + sum(unicodedata.east_asian_width(each) in ("W", "F") for each in spacing)


def _aligned(cells: Sequence[str]) -> list[str]:
    """The cells of one column, padded to one width. A very long one sticks out."""
    widths = list(map(_width, cells))
    common = min(MAX_COLUMN_WIDTH, max(widths, default=0))
    return [cell + " " * (common - width) for cell, width in zip(cells, widths, strict=True)]


def _table_lines(table: TextTable) -> Iterator[TextLine]:
    """The last column is not padded, so that it can wrap."""
    rows = [table.header, *table.rows] if table.header else table.rows
    columns = [_aligned(column) for column in zip(*(row[:-1] for row in rows), strict=True)]
    for number, row in enumerate(rows):
        style = "dim" if table.header and number == 0 else ""
        lead = "".join(f"{column[number]}  " for column in columns)
        yield TextLine([(row[-1], style)], [(f"  {lead}", style)])


def _chart_lines(chart: BarChart) -> Iterator[TextLine]:
    labels = _aligned([label for label, _, _ in chart.rows])
    longest = max((len(figure) for _, _, figure in chart.rows), default=0)
    for label, (_, share, figure) in zip(labels, chart.rows, strict=True):
        yield text_line(label, "  ", *bar_pieces(share), " ", (figure.rjust(longest), "bold"), indent=2)


def as_lines(elements: Iterable[Element]) -> Iterator[TextLine]:
    for element in elements:
        if isinstance(element, TextTable):
            yield from _table_lines(element)
        elif isinstance(element, BarChart):
            yield from _chart_lines(element)
        else:
            yield element


def _unstyled(piece: Piece) -> str:
    return visible(piece if isinstance(piece, str) else piece[0])


def as_text(elements: Iterable[Element]) -> str:
    rows = ("".join(map(_unstyled, [*line.lead, *line.pieces])) for line in as_lines(elements))
    return "\n".join(row.rstrip() for row in rows)


def pieces_html(pieces: Iterable[Piece]) -> str:
    """Every text is escaped, since rules and tables may come from anyone."""
    html = ""
    for piece in pieces:
        text, style = escape(_unstyled(piece)), "" if isinstance(piece, str) else piece[1]
        if "bold" in style:
            html += f"<b>{text}</b>"
        elif "italic" in style:
            html += f"<i>{text}</i>"
        else:
            html += text
    return html


def _row_html(cells: Iterable[Piece], tag: str = "td") -> str:
    html = "".join(f'<{tag} style="text-align: left">{pieces_html([cell])}</{tag}>' for cell in cells)
    return f"<tr>{html}</tr>"


def _element_html(element: Element) -> str:
    if isinstance(element, TextLine):
        return f'<div style="white-space: pre-wrap">{pieces_html([*element.lead, *element.pieces])}</div>'
    if isinstance(element, BarChart):
        rows = [
            _row_html([label, "".join(map(_unstyled, bar_pieces(share))), (figure, "bold")])
            for label, share, figure in element.rows
        ]
    else:
        rows = [_row_html(element.header, "th")] if element.header else []
        rows += map(_row_html, element.rows)
    return f"<table>{''.join(rows)}</table>" if rows else ""


def as_html(elements: Iterable[Element]) -> str:
    return "".join(map(_element_html, elements))
