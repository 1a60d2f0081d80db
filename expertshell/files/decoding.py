"""Bytes to text: UTF-8, UTF-16 by its byte order mark, or the encoding that the user names.

Nothing is guessed. A file that starts with a byte order mark is read by that mark, whatever is named.
"""

import codecs
import io
import re
import shlex
from contextlib import suppress

import webencodings

from expertshell.errors import ExpertShellError

USUAL_ENCODINGS = ("utf-8", "cp1252", "cp1250", "cp1251", "cp850", "macintosh", "shift_jis", "utf-16le")

_CODE_PAGE = re.compile(r"cp[0-9]+|mac-.+|iso8859-[0-9]+")
_SHOWN = 60  # characters on either side of a byte that cannot be read


def encoding_named(label: str | None) -> webencodings.Encoding:
    """The encoding with this name on the web, or the code page with this name in Python. None is UTF-8."""
    if label is None:
        return webencodings.UTF8
    with suppress(LookupError, ValueError):
        encoding = webencodings.lookup(label)
        if encoding and encoding.name != "replacement":  # the web's stand-in for those it does not read
            return encoding
        codec = codecs.lookup(label)
        if _CODE_PAGE.fullmatch(codec.name):
            return webencodings.Encoding(codec.name, codec)
    raise ExpertShellError(
        f"there is no encoding `{label}`", f"the usual ones are {', '.join(USUAL_ENCODINGS)}"
    )


class Decoder:
    """Turns one file's bytes into text, piece by piece. Line ends become `\\n`."""

    def __init__(self, file: str, encoding: str | None) -> None:
        self._file = file
        self._decoder = webencodings.IncrementalDecoder(encoding_named(encoding), errors="strict")
        self._line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        self.line = 1  # the one that the next bytes belong to
        self._line_so_far = ""

    @property
    def encoding(self) -> webencodings.Encoding:
        """The one that is in use, once the first bytes have been read."""
        assert self._decoder.encoding
        return self._decoder.encoding

    @property
    def line_end(self) -> str:
        """How the file ends its lines. Of several ways, Windows' counts first."""
        seen = self._line_ends.newlines or "\n"
        if isinstance(seen, str):
            return seen
        return "\r\n" if "\r\n" in seen else "\n"

    def decode(self, data: bytes, is_last: bool) -> str:
        try:
            text = self._line_ends.decode(self._decoder.decode(data, is_last), is_last)
        except UnicodeDecodeError as error:
            raise self._refusal(error) from None
        if "\0" in text:
            raise self._not_text(text)
        self.line += text.count("\n")
        self._line_so_far = (self._line_so_far + text[-_SHOWN:]).rpartition("\n")[2][-_SHOWN:]
        return text

    def _not_text(self, text: str) -> ExpertShellError:
        number = self.line + text.count("\n", 0, text.index("\0"))
        return ExpertShellError(
            f"{self._file} is not a text file: line {number} holds a NUL character",
            "save it as plain text; UTF-16 without a byte order mark needs --encoding utf-16le or utf-16be",
        )

    def _refusal(self, error: UnicodeDecodeError) -> ExpertShellError:
        """Names the line, and shows it with each unreadable byte spelled like `\\xb5`."""
        decode = self.encoding.codec_info.decode
        before = self._line_ends.decode(decode(error.object[: error.start], "replace")[0], final=True)
        after = decode(error.object[error.start :][:1000], "backslashreplace")[0]
        if "\0" in before + after:
            return self._not_text(before + after)
        number = self.line + before.count("\n")
        start = (self._line_so_far + before).rpartition("\n")[2][-_SHOWN:]
        end = re.split("[\r\n]", after)[0][:_SHOWN]
        name = "the file's encoding, such as cp1252 (Western Windows) or cp1250 (Central European)"
        if self._file.lower().endswith(".rules"):
            hint = (
                f"`fmt --encoding NAME {shlex.quote(self._file)}` rewrites it as UTF-8, and --encoding NAME "
                f"reads it as it is where no table or dialog is read too; NAME is {name}"
            )
        else:
            hint = f"save it as UTF-8, or add --encoding with {name}"
        if not before.isascii():
            hint = f"the lines above read well, so type this one again; or else {hint}"
        return ExpertShellError(
            f"{self._file}:{number}: this line is not {self.encoding.name.upper()}: {start}{end}", hint
        )


def first_utf8_line(data: bytes) -> int | None:
    """The number of the first line that is valid UTF-8, and that another encoding would read differently."""
    for number, line in enumerate(data.splitlines(), 1):
        with suppress(UnicodeDecodeError):
            if not line.decode().isascii():
                return number
    return None
