"""Cutting delimited text into rows and cells. All delimited text is read this way.

1. Each quoted cell is set aside, and a placeholder takes its place.
2. What is left is cut at every separator and line end, into one long column of cells.
3. The quoted cells go back to their places.

A cell is quoted only if it both starts and ends with `"`. Any other `"` is part of the text, as in `5" pipe`.
"""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from expertshell.kernels import Integers

_PLACEHOLDER = "\0"  # which the decoder lets no text hold
_NEWLINE = ord("\n")


class SplitRows(NamedTuple):
    """Row r has the `widths[r]` cells from `cells[starts[r]]` on. An empty cell is null."""

    cells: pl.Series
    starts: Integers
    widths: Integers
    lines: Integers  # on which each row starts; the text's first line is 0
    line_count: int  # of all these rows, and of the empty ones among them
    rest: str  # a last row whose quoted cell goes on in the next piece of text
    stray_quotes: Integers  # the lines of rows that could be several rows with two stray quotes


@cache
def _quoted_cell(separator: str, is_last: bool) -> re.Pattern[str]:
    """Matches the separator or line end before a quoted cell (group 1), and that cell's content (group 2)."""
    edge = f"[{re.escape(separator)}\n]"
    spaces = "" if separator == " " else " *+"
    closing = f'"{spaces}(?={edge})'
    if not is_last:
        closing = rf"(?:{closing}|\Z)"

    def without(banned: str) -> str:
        return f'[^"{banned}]*+(?:""[^"{banned}]*+)*+'

    if separator == " ":
        content = without("\n")
    elif separator == "\t":
        # Many programs write tabs and never quote. So `"` joins no lines that have cells of their own.
        content = without("\t") + "|" + without("\n")
    else:
        content = without("")
    return re.compile(f'({edge}){spaces}"({content}){closing}')


def _quotes_are_needless(data: bytes, separator: str) -> bool:
    """Whether the quotes only enclose whole cells that hold no separator, line end or quote."""
    codes = np.frombuffer(data, np.uint8)
    is_quote = codes == ord('"')
    is_edge = (codes == _NEWLINE) | (codes == ord(separator))
    is_inside = np.logical_xor.accumulate(is_quote)  # from an opening quote up to its closing one
    opens, closes = is_quote & is_inside, is_quote & ~is_inside
    is_misplaced = (opens & ~np.roll(is_edge, 1)) | (closes & ~np.roll(is_edge, -1))
    return not (is_misplaced | (is_edge & is_inside)).any()


def _set_aside_quoted(text: str, separator: str, is_last: bool) -> tuple[str, list[str], str]:
    """The text with placeholders, the quoted cells' contents, and any last row that is not complete."""
    if '"' not in text:
        return text, [], ""
    # R and many databases quote every text. Setting all those aside would double the time that `batch` takes.
    if separator != " " and _quotes_are_needless(data := text.encode(), separator):
        return data.translate(None, b'"').decode(), [], ""
    pieces = _quoted_cell(separator, is_last).split("\n" + text)
    quoted = pieces[2::3]
    pieces[2::3] = [_PLACEHOLDER] * len(quoted)
    plain = "".join(pieces)[1:]
    end = plain.rfind("\n") + 1
    if end == len(plain):
        return plain, quoted, ""
    complete = len(quoted) - plain.count(_PLACEHOLDER, end)
    open_lines = sum(cell.count("\n") for cell in quoted[complete:])
    rest = "\n".join(text.rsplit("\n", open_lines + 1)[-open_lines - 1 :])
    return plain[:end], quoted[:complete], rest


def _cut(plain: str, separator: str) -> tuple[pl.Series, Integers]:
    """All cells without the spaces around them, and for each line how many cells there are up to its end."""
    data = plain.encode()
    codes = np.frombuffer(data, np.uint8)
    is_line_end = codes == _NEWLINE
    is_edge = is_line_end | (codes == ord(separator))
    ends = np.flatnonzero(is_line_end[np.flatnonzero(is_edge)]) + 1
    # The heading keeps polars from taking a text that starts `x^` for compressed data.
    one_a_line = b"cell\n" + data.replace(separator.encode(), b"\n")
    cells = pl.read_csv(one_a_line, separator=separator, quote_char=None, schema={"cell": pl.String})["cell"]
    # Stripping is slow, and seldom needed. As signed bytes, any part of any kind of space is at most " ".
    may_be_space = (codes.view(np.int8) <= ord(" ")) & (codes != ord(_PLACEHOLDER)) & ~is_edge
    starts_cell, ends_cell = np.roll(is_edge, 1), np.roll(is_edge, -1)
    if (may_be_space & (starts_cell | ends_cell)).any():
        cells = _stripped(cells)
    return cells, ends


def _stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().replace("", None)


def _filled_up_to(cells: pl.Series, ends: Integers) -> Integers:
    """For each end, how many of the cells before it are not null."""
    return ends - np.searchsorted(cells.is_null().arg_true().to_numpy(), ends)


def _could_be_rows(quoted: pl.Series, separator: str, before: Integers, after: Integers) -> Integers:
    """Which of these cells of several lines would make whole rows if their quotes were just text.

    `before` and `after` count the cells that stand before and after each in its row.
    """
    first_line = quoted.str.extract(r"^([^\n]*)")
    last_line = quoted.str.extract(r"\n([^\n]*)$")
    fills_first = first_line.str.count_matches(separator, literal=True).to_numpy() == after
    fills_last = last_line.str.count_matches(separator, literal=True).to_numpy() == before
    return np.flatnonzero(fills_first & fills_last)


def split_rows(text: str, separator: str, is_last: bool = True) -> SplitRows:
    """The rows of a text that hold anything. A space as `separator` stands for any run of spaces and tabs.

    Unless this `is_last` of a file's pieces, a quoted cell may still be open at its end.
    """
    if not text.endswith("\n"):
        text += "\n"
    if separator == " ":
        text = text.replace("\t", " ").replace("\u00a0", " ")
    plain, contents, rest = _set_aside_quoted(text, separator, is_last)
    cells, ends = _cut(plain, separator)
    if separator == " " and cells.has_nulls():
        cells, ends = cells.drop_nulls(), _filled_up_to(cells, ends)
    widths = np.diff(ends, prepend=0)
    starts = ends - widths
    lines, line_count = np.arange(len(ends)), len(ends)
    stray_quotes = lines[:0]
    if contents:
        quoted = pl.Series(contents, dtype=pl.String)
        places = (cells == _PLACEHOLDER).arg_true().to_numpy().astype(np.int64)
        cells = cells.scatter(places, _stripped(quoted.str.replace_all('""', '"', literal=True)))
        long = quoted.str.contains("\n", literal=True).arg_true().to_numpy()
        if len(long):
            quoted, places = quoted.gather(long), places[long]
            rows = np.searchsorted(ends, places, "right")
            heights = np.ones(len(ends), np.int64)
            np.add.at(heights, rows, quoted.str.count_matches("\n", literal=True).to_numpy())
            lines, line_count = np.cumsum(heights) - heights, int(heights.sum())
            if f"{separator} " not in plain:
                # Here a comma with a space after it is punctuation, as in an address.
                quoted = quoted.str.replace_all(f"{separator} ", " ", literal=True)
            doubtful = _could_be_rows(quoted, separator, places - starts[rows], ends[rows] - places - 1)
            stray_quotes = lines[rows[doubtful]]
    if cells.has_nulls() or not widths.all():
        is_filled = np.diff(_filled_up_to(cells, ends), prepend=0) > 0
        starts, widths, lines = starts[is_filled], widths[is_filled], lines[is_filled]
    return SplitRows(cells, starts, widths, lines, line_count, rest, stray_quotes)
