"""Delimited text as people save it: any separator, titles above, empty rows, spaces around cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from expertshell.engines.kernels import Integers, Progress, one_ahead, unobserved
from expertshell.errors import ExpertShellError, Notify
from expertshell.files.tables import AS_JSON_LINES, MAX_COLUMNS, Block
from expertshell.files.text import BLOCK_BYTES, STDIN, name_of, text_blocks

_SAMPLE_ROWS = 200
_MAX_TITLES = 12
_COMMENT = re.compile(r"^[ \t]*[#%].*|[ \t]#(?: .*)?$", re.MULTILINE)
_JSON = re.compile(r'[\s\[]*\{\s*"[^"\n]*"\s*:')
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')


class Row(NamedTuple):
    line: int
    cells: list[str]


def _rows(text: str, separator: str, first_line: int, name: str) -> Iterator[Row]:
    """The rows that hold anything."""
    if separator == " ":
        for line, content in enumerate(text.split("\n"), first_line):
            found = (
                [quoted.replace('""', '"') or bare for quoted, bare in _SPACED_CELL.findall(content)]
                if '"' in content
                else content.split()
            )
            if found:
                yield Row(line, found)
        return
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                if reader.line_num + first_line - line > 1 and text.count('"') % 2:
                    raise csv.Error("a quotation is never closed")
                yield Row(line, stripped)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ExpertShellError(
            f"{name}:{line}: this line cannot be read: {error}", 'close each " in its cell'
        ) from None


def _filled(row: Row) -> int:
    return max(place for place, cell in enumerate(row.cells, 1) if cell) if any(row.cells) else 0


class Table:
    """`top` has the first rows, and `titles` what stands above them.

    `loose` allows spaces as separators, and comments. `texts` is for a caller who has begun to read the file.
    """

    def __init__(
        self, path: Path, loose: bool = False, texts: Iterator[str] | None = None, separators: str = ""
    ) -> None:
        self.name, self._loose = name_of(path), loose
        self._size = 0 if path == STDIN or not path.is_file() else path.stat().st_size
        self._texts = map(self._uncommented, texts or text_blocks(path))
        self._head = next(self._texts)
        if _JSON.match(self._head):
            kind = "a JSON array" if self._head.lstrip().startswith("[") else "JSON"
            raise ExpertShellError(f"{self.name} holds {kind}, not rows of cells", AS_JSON_LINES)
        self.separator, sample = self._sniff(separators or "\t;,|" + " " * loose)
        if not sample:
            raise ExpertShellError(f"{self.name} is empty")
        self._raw_width = _usual_width(sample)
        fitting = (place for place, row in enumerate(sample[:_MAX_TITLES]) if self._fits(row, sample))
        first = next(fitting, 0)
        self.titles, self.top = sample[:first], sample[first:]
        self.width = max(_filled(row) for row in self.top if len(row.cells) == self._raw_width)
        if self.width > MAX_COLUMNS:
            raise ExpertShellError(f"{self.name} has more than {MAX_COLUMNS:,} columns")

    def _uncommented(self, text: str) -> str:
        return _COMMENT.sub("", text) if self._loose and ("#" in text or "%" in text) else text

    def _fits(self, row: Row, sample: list[Row]) -> bool:
        """A title that a spreadsheet has padded with separators fills fewer cells than a header does."""
        filled = [sum(map(bool, each.cells)) for each in (row, *sample)]
        has_index = not row.cells[0] and all(row.cells[1:])  # as pandas and R head their row numbers
        is_full = has_index or filled[0] > min(max(filled) // 2, max(filled) - 1)
        return len(row.cells) == self._raw_width and is_full

    def _sniff(self, separators: str) -> tuple[str, list[Row]]:
        """The separator that cuts the most lines into the same number of cells."""
        most = 5 * _SAMPLE_ROWS + len(self._head) - len(self._head.lstrip("\n"))
        lines = "\n".join(self._head.split("\n", most)[:most])
        best: tuple[float, str, list[Row]] | None = None
        failure = None
        only_decimals = not re.search(r"(?<![0-9]),|,(?![0-9])|,[0-9]+,", lines)
        for separator in separators:
            try:
                whole = lines if lines.count('"') % 2 == 0 else self._head
                rows = list(islice(_rows(whole, separator, 1, self.name), _SAMPLE_ROWS))
            except ExpertShellError as error:
                failure = error
                continue
            width = _usual_width(rows)
            score = sum(len(row.cells) == width for row in rows) if width > 1 else 0.0
            score += 0.5 * (separator == " " and only_decimals and width > 2)
            if best is None or score > best[0]:
                best = score, separator, rows
        if best is None or (failure and not best[0]):
            raise failure or ExpertShellError(f"{self.name} is empty")
        is_one_column = best[1] == "," and only_decimals and len(best[2]) > 0 and len(best[2][0].cells) == 1
        if not self._loose and (is_one_column or 2 * best[0] < len(best[2])):
            return "\t", list(islice(_rows(lines, "\t", 1, self.name), _SAMPLE_ROWS))
        return best[1:]

    def blocks(self, progress: Progress = unobserved) -> Iterator[Block]:
        """All rows from the first of `top` on. Can be called once."""
        blocks = self._blocks()
        for block, read in one_ahead(blocks) if self._size > BLOCK_BYTES else blocks:
            yield block
            progress(min(1, read / self._size) if self._size else 0)

    def _blocks(self) -> Iterator[tuple[Block, int]]:
        """Each with the bytes read so far."""
        line, read = self.top[0].line, 0
        for text in chain([self._head.split("\n", line - 1)[-1]], self._texts):
            data = (text if text.endswith("\n") else text + "\n").encode()
            count, read = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))), read + len(data)
            yield self._block(text, data, line, count), read
            line += count

    def _block(self, text: str, data: bytes, line: int, count: int) -> Block:
        names = [str(place) for place in range(self._raw_width)]
        cells = self._regular(data, count, names)
        lines: Integers = np.arange(count)
        if cells is None and b'"' not in data:
            tidy, lines = _tidied(data, self.separator)
            if not len(lines):
                return _block_of(self.name, [], names[: self.width])
            cells = self._regular(tidy, len(lines), names) if tidy != data else None
        if cells is not None:
            return Block(self.name, cells[:, : self.width], lines + line)
        rows = list(_rows(text, self.separator, line, self.name))
        for row in rows:
            if len(row.cells) != self.width and (len(row.cells) < self.width or _filled(row) > self.width):
                message = (
                    f"this line has {len(row.cells)} {'cell' if len(row.cells) == 1 else 'cells'}, "
                    f"where line {self.top[0].line} has {self.width}"
                )
                hint = (
                    "a name with spaces needs quotes, or tabs or commas between cells"
                    if self.separator == " "
                    else ""
                )
                raise ExpertShellError(f"{self.name}:{row.line}: {message}", hint)
        return _block_of(self.name, rows, names[: self.width])

    def _regular(self, data: bytes, count: int, names: list[str]) -> pl.DataFrame | None:
        """A block in which each line is one whole row, read at the library's speed."""
        codes, has_quotes = np.frombuffer(data, np.uint8), b'"' in data
        edges = codes == ord(self.separator)
        if np.count_nonzero(edges) != count * (len(names) - 1) or len(names) > 2000:
            return None
        has_other_spaces = self.separator == " " and (b"\t" in data or "\u00a0".encode() in data)
        if has_other_spaces or (has_quotes and b' "' in data):
            return None
        try:
            cells = pl.read_csv(
                data, has_header=False, separator=self.separator, schema=dict.fromkeys(names, pl.String)
            )
        except pl.exceptions.PolarsError:
            return None
        edges |= codes == ord("\n")
        # As signed bytes, all that may be part of a space of any kind is at most that of " ".
        blank = (codes.view(np.int8) <= ord(" ")) & ~edges
        if has_quotes or blank[0] or (blank[1:] & edges[:-1]).any() or (blank[:-1] & edges[1:]).any():
            cells = cells.select(pl.all().str.strip_chars().replace("", None))
        if cells.height != count or any(cells[name].count() for name in names[self.width :]):
            return None
        has_gaps = any(column.has_nulls() for column in cells[:, : self.width])
        if has_gaps and (
            self.separator == " " or cells.select(pl.all_horizontal(pl.all().is_null()).any()).item()
        ):
            return None
        return cells

    def has_height(self, rows: int) -> bool:
        """As far as the first rows can tell."""
        return len(self.top) == rows or (
            len(self.titles) + len(self.top) == _SAMPLE_ROWS and rows > len(self.top)
        )

    def mention_titles(self, notify: Notify) -> None:
        for line, cells in self.titles:
            notify(f"{self.name}:{line}: skipped as a title: {' '.join(filter(None, cells))[:60]}")


def _tidied(data: bytes, separator: str) -> tuple[bytes, Integers]:
    """Without empty rows, and with one space between spaced cells; and the lines that are left."""
    codes = np.frombuffer(data.replace(b"\t", b" ") if separator == " " else data, np.uint8)
    if separator == " ":
        codes = codes[(codes != ord(" ")) | ~np.isin(np.roll(codes, 1), list(b" \n"))]
        codes = codes[(codes != ord(" ")) | (np.roll(codes, -1) != ord("\n"))]
    is_end = codes == ord("\n")
    starts = np.flatnonzero(np.roll(is_end, 1))
    is_filled = np.logical_or.reduceat(~is_end & (codes != ord(separator)), starts)
    return codes[np.repeat(is_filled, np.diff(starts, append=len(codes)))].tobytes(), np.flatnonzero(
        is_filled
    )


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width > 1), default=0)


def _block_of(file: str, rows: Sequence[Row], names: Sequence[str]) -> Block:
    columns = {name: [row.cells[place] or None for row in rows] for place, name in enumerate(names)}
    return Block(
        file,
        pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String)),
        np.array([row.line for row in rows], np.int64),
    )


def delimited(
    path: Path, notify: Notify, progress: Progress, texts: Iterator[str] | None, separators: str = ""
) -> Iterator[Block]:
    table = Table(path, texts=texts, separators=separators)
    table.mention_titles(notify)
    line, header = table.top[0]
    names = [name or f"column {place}" for place, name in enumerate(header[: table.width], 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ExpertShellError(
            f"{table.name}:{line}: two columns are named `{twice[0]}`", "give each its own name"
        )
    for number, block in enumerate(table.blocks(progress)):
        block.cells.columns = names
        yield block if number else block.after(1)
