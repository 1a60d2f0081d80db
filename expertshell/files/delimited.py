"""Delimited text as people save it: any separator, titles above, empty rows, spaces around cells."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from expertshell.errors import ExpertShellError
from expertshell.files.grids import SAMPLE_ROWS, Grid, GridRow, usual_width
from expertshell.files.splitting import SplitRows, split_rows
from expertshell.files.tables import AS_JSON_LINES, Block
from expertshell.files.text import BLOCK_BYTES, MAX_SOURCE_BYTES, STDIN, name_of
from expertshell.kernels import Progress, one_ahead, unobserved

_COMMENT = re.compile(r"^[ \t]*[#%].*|[ \t]#(?: .*)?$", re.MULTILINE)
_JSON = re.compile(r'[\s\[]*\{\s*"[^"\n]*"\s*:')
_NO_DECIMAL_COMMA = re.compile(r"(?<![0-9]),|,(?![0-9])|,[0-9]+,")
_ON_QUOTES = 'a cell that starts with " ends with one, and a " inside it is written ""'


def _uncommented(text: str) -> str:
    return _COMMENT.sub("", text) if "#" in text or "%" in text else text


def _first_rows(text: str, separator: str) -> list[GridRow]:
    rows = split_rows(text, separator)
    cells = rows.cells.fill_null("")
    places = (each[:SAMPLE_ROWS].tolist() for each in (rows.lines, rows.starts, rows.widths))
    return [
        GridRow(line + 1, cells.slice(start, width).to_list())
        for line, start, width in zip(*places, strict=True)
    ]


def _find_separator(head: str, loose: bool) -> tuple[str, list[GridRow]]:
    """The separator that cuts the most lines into the same number of cells, and the first rows."""
    most = 5 * SAMPLE_ROWS + len(head) - len(head.lstrip("\n"))
    text = "\n".join(head.split("\n", most)[:most])
    only_decimals = not _NO_DECIMAL_COMMA.search(text)
    if text.count('"') % 2:  # the cut may have gone through a quoted cell
        text = head
    candidates = "\t;,| " if loose else "\t;,|"
    samples = {each: _first_rows(text, each) for each in candidates if each == "\t" or each in text}

    def score(separator: str) -> float:
        width = usual_width(samples[separator])
        fitting = sum(len(row.cells) == width for row in samples[separator]) if width > 1 else 0
        if separator == " " and only_decimals and width > 2:
            return fitting + 0.5  # wins a tie with the commas of `a b 0,5`
        return fitting

    best = max(samples, key=score)
    rows = samples[best]
    is_column_of_decimals = best == "," and only_decimals and len(rows[0].cells) == 1
    if not loose and (is_column_of_decimals or 2 * score(best) < len(rows)):
        best = "\t"  # a single column
    return best, samples[best]


class DelimitedText(Grid):
    """A table in CSV or similar text. Its rows can be read only once.

    `texts` yields the file's text in blocks of whole lines. `loose` allows comments, and spaces as
    separators.
    """

    def __init__(self, path: Path, texts: Iterator[str], loose: bool = False) -> None:
        name = name_of(path)
        self._size = 0 if path == STDIN or not path.is_file() else path.stat().st_size
        self._texts = map(_uncommented, texts) if loose else texts
        self._head = next(self._texts)
        if _JSON.match(self._head):
            kind = "a JSON array" if self._head.lstrip().startswith("[") else "JSON"
            raise ExpertShellError(f"{name} holds {kind}, not rows of cells", AS_JSON_LINES)
        self.separator, sample = _find_separator(self._head, loose)
        super().__init__(name, sample)

    def blocks(self, progress: Progress = unobserved) -> Iterator[Block]:
        blocks = self._blocks()
        for block, read in one_ahead(blocks) if self._size > BLOCK_BYTES else blocks:
            yield block
            progress(min(1, read / self._size) if self._size else 0)

    def _blocks(self) -> Iterator[tuple[Block, int]]:
        """Yield each block with the number of characters read so far."""
        line, read, rest = self.top[0].line, 0, ""
        for text in chain([self._head.split("\n", line - 1)[-1]], self._texts):
            # A quote that is still open after so much text starts no cell.
            rows = split_rows(rest + text, self.separator, is_last=len(rest) > MAX_SOURCE_BYTES)
            if rows.rest and not rows.line_count and line == self.top[0].line:
                rest = rows.rest  # the first block must hold the first row
                continue
            read += len(text)
            yield self._block(rows, line), read
            line, rest = line + rows.line_count, rows.rest
        if rest:
            yield self._block(split_rows(rest, self.separator), line), read

    def _block(self, rows: SplitRows, first_line: int) -> Block:
        if len(rows.stray_quotes):
            raise ExpertShellError(
                f'{self.name}:{first_line + rows.stray_quotes[0]}: a " on this line and one further down '
                "join lines that look like rows of their own",
                "remove them if they are stray; if this is one cell, take out its line breaks",
            )
        self._check_widths(rows, first_line)
        starts = rows.starts.astype(np.uint32)  # polars' own type of index, which it need not convert
        columns = {str(place): rows.cells.gather(pl.Series(starts + place)) for place in range(self.width)}
        return Block(self.name, pl.DataFrame(columns), rows.lines + first_line, separator=self.separator)

    def _check_widths(self, rows: SplitRows, first_line: int) -> None:
        """Raise if a row is too short, or has a filled cell past the last column."""
        is_wrong = rows.widths < self.width
        if (rows.widths > self.width).any():
            filled = rows.cells.is_not_null().arg_true().to_numpy()
            filled_in_table = np.searchsorted(filled, rows.starts + self.width)
            is_wrong |= np.searchsorted(filled, rows.starts + rows.widths) > filled_in_table
        if not is_wrong.any():
            return
        row = int(is_wrong.argmax())
        cells = rows.cells.slice(int(rows.starts[row]), int(rows.widths[row]))
        hint = ""
        if self.separator == " ":
            hint = "a name with spaces needs quotes, or tabs or commas between cells"
        elif cells.str.contains('["\n]').any():
            hint = _ON_QUOTES
        raise self.wrong_width(first_line + rows.lines[row], len(cells), hint)
