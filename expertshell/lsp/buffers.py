"""Offsets into a loaded source, to and from an editor's lines and columns."""

import re
from bisect import bisect_right

from lsprotocol import types
from pygls.workspace import PositionCodec

from expertshell.errors import Source


class Buffer:
    """A file's text as the editor has it, which converts between offsets and the editor's positions.

    The loader also breaks lines at a form feed or U+2028, and editors do not. But it puts one character in
    place of each break, so offsets agree once CRLF is one character here too.
    """

    def __init__(self, uri: str, text: str, codec: PositionCodec, version: int | None = None) -> None:
        self.uri, self.text, self.codec, self.version = uri, text, codec, version
        self._source = Source(uri, re.sub(r"\r\n?", "\n", text))

    def offset(self, position: types.Position) -> int:
        source = self._source
        if position.line >= len(source.lines):
            return len(source.text)
        line = source.lines[position.line]
        units = min(position.character, self.codec.client_num_units(line))
        column = self.codec.position_from_client_units([line], types.Position(0, units)).character
        return source.line_starts[position.line] + column

    def position(self, offset: int) -> types.Position:
        source = self._source
        offset = min(offset, len(source.text))
        line = bisect_right(source.line_starts, offset) - 1
        before = source.text[source.line_starts[line] : offset]
        return types.Position(line, len(before) if before.isascii() else self.codec.client_num_units(before))

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self.position(start), self.position(end))

    def between(self, start: int, end: int) -> str:
        return self._source.text[start:end]

    def like_this(self, text: str) -> str:
        """Another text, with this one's line ends and byte-order mark."""
        ending = re.search(r"\r\n?|\n", self.text)
        if ending:
            text = text.replace("\n", ending[0])
        if self.text.startswith("\ufeff"):
            text = "\ufeff" + text
        return text
