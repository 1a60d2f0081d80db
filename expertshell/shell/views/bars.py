"""Numbers as bars, and rows as aligned columns."""

from collections.abc import Iterable, Sequence

from expertshell.shell.output import Line, Part, line, padded, width

BAR_WIDTH = 20
MAX_LABEL = 44


def bar(share: float, size: int = BAR_WIDTH, style: str = "green") -> list[Part]:
    filled = round(min(abs(share), 1) * size)
    return [("█" * filled, "red" if share < 0 else style), ("░" * (size - filled), "dim")]


def bars(rows: Sequence[tuple[str, float, str]]) -> list[Line]:
    """A label, a bar for a share from −1 to 1, and the figure as text."""
    columns = min(MAX_LABEL, max((width(label) for label, _, _ in rows), default=0))
    figures = max((len(text) for _, _, text in rows), default=0)
    return [
        line(padded(label, columns), "  ", *bar(share), " ", (text.rjust(figures), "bold"), indent=2)
        for label, share, text in rows
    ]


def columns(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> list[Line]:
    """The rows as aligned columns. The last column wraps, and nothing is cut."""
    table = [header, *rows] if header else list(rows)
    widths = [min(MAX_LABEL, max(map(width, column))) for column in zip(*table, strict=True)]
    lines = []
    for number, (*first, last) in enumerate(table):
        style = "dim" if header and not number else ""
        cells = "".join(padded(cell, size) + "  " for cell, size in zip(first, widths, strict=False))
        lines.append(Line([(last, style)], [("  " + cells, style)]))
    return lines


def more(count: int, hint: str = "") -> list[Line]:
    """The line `and 3 more (hint)`, or no line if nothing was left out."""
    if count <= 0:
        return []
    text = f"and {count:,} more"
    if hint:
        text += f" ({hint})"
    return [line((text, "dim"), indent=2)]
