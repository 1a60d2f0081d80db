"""Sequences of symbols: cut from a line, from a text by words or letters, or from numbers by ranges."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from expertshell.files.numbers import MISSING, SIGNED, exact
from expertshell.files.text import text_blocks
from expertshell.kernels import GAP, Floats, Integers

GAPS = frozenset({*MISSING, ""})

_MARKS = r"\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_SPACED_NUMBERS = re.compile(rf"(?:{SIGNED}|\?)(?: +(?:{SIGNED}|\?))++")
_PARTING_COMMA = re.compile(r"(?<![0-9]),|,(?![0-9])")
_WORD = re.compile(rf"[\w{_MARKS}]+(?:['’-][\w{_MARKS}]+)*")


class Sequences(NamedTuple):
    """All steps end to end, each a number into `symbols` or a GAP."""

    symbols: list[str]
    steps: Integers
    starts: Integers  # of each sequence, and then the end


def numbered(sequences: Iterable[Sequence[str]], gaps: frozenset[str] = GAPS) -> Sequences:
    numbers = dict.fromkeys(gaps, GAP)
    steps: list[int] = []
    starts = [0]
    for sequence in filter(None, sequences):
        for symbol in dict.fromkeys(sequence):
            numbers.setdefault(symbol, len(numbers) - len(gaps))
        steps += map(numbers.__getitem__, sequence)
        starts.append(len(steps))
    return Sequences(list(numbers)[len(gaps) :], np.array(steps, np.int64), np.array(starts))


def split_line(line: str) -> list[str]:
    """Symbols between commas, semicolons or tabs if the line has any, and else between spaces."""
    separator = next((each for each in "\t;," if each in line), None)
    if separator is None or _SPACED_NUMBERS.fullmatch(line.strip()):  # whose commas are decimal ones
        return line.split()
    line = line.strip().rstrip(";,")
    # In `36,6, 36,7` the commas that part the symbols have a space after them, and the others are decimal.
    symbols = _PARTING_COMMA.split(line) if separator == "," and ", " in line else line.split(separator)
    return [symbol.strip() for symbol in symbols]


def from_text(
    path: Path, by_words: bool, groups: Mapping[str, str], first: int | None, encoding: str | None
) -> Sequences:
    """One sequence, in lower case.

    With groups, each letter stands for its group, `*` is all others, and the rest are dropped.
    """
    text = unicodedata.normalize("NFC", "".join(text_blocks(path, encoding))).lower()
    if by_words:
        return numbered([_WORD.findall(text)[:first]], frozenset())
    group_of = {
        letter: name
        for name, letters in groups.items()
        for letter in unicodedata.normalize("NFC", letters).lower()
    }
    rest = group_of.pop("*", None)
    symbols = {
        letter: group_of.get(letter, rest if groups else letter)
        for letter in set(text)
        if letter.isalpha() or letter in group_of
    }
    return numbered([list(filter(None, map(symbols.get, text)))[:first]], frozenset())


def in_ranges(values: Floats, cuts: Sequence[float]) -> tuple[list[str], Integers]:
    ends = [exact(cut) for cut in sorted(set(cuts))]
    symbols = [f"up to {ends[0]}", *(f"{low} to {high}" for low, high in pairwise(ends)), f"over {ends[-1]}"]
    return symbols, np.where(np.isnan(values), GAP, np.searchsorted(sorted(set(cuts)), values))
