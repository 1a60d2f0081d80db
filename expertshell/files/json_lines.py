"""JSON Lines as a table. A key may hold any kind of value in any row, and no number is rounded."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from expertshell.errors import ExpertShellError
from expertshell.files.formats import stored_marks
from expertshell.files.tables import AS_JSON_LINES, BLOCK_CELLS, MAX_COLUMNS, Block
from expertshell.files.values import value_text
from expertshell.kernels import Integers, Progress

_BLOCK_ROWS = 20_000
_TYPES = (pl.Null, pl.Boolean, pl.Int64, pl.Float64, pl.String)  # a column takes the first that fits


class _Number(str):
    """As it was written."""

    __slots__ = ()


_decode = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number).raw_decode
_encode = json.JSONEncoder(ensure_ascii=False).encode


def _row(path: Path, number: int, line: str) -> dict[str, Any]:
    try:
        row, end = _decode(line)
        if isinstance(row, dict) and end == len(line):
            return row
        cause = "it is an array" if isinstance(row, list) else "it is not one object"
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply")
    raise ExpertShellError(f"{path}:{number}: this line is not a row in JSON: {cause}", AS_JSON_LINES)


def _parts(
    path: Path, texts: Iterator[str], size: int
) -> Iterator[tuple[list[dict[str, Any]], list[str], Integers]]:
    """Some rows at a time, with their texts and line numbers."""
    first = 1
    for text in texts:
        lines = [line.strip() for line in text.split("\n")]
        filled = np.flatnonzero(list(map(bool, lines)))
        for start in range(0, len(filled), size):
            places = filled[start : start + size]
            own, numbers = [lines[place] for place in places.tolist()], places + first
            yield [_row(path, *each) for each in zip(numbers.tolist(), own, strict=True)], own, numbers
        first += len(lines) - 1


def _json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_json, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{_encode(key)}:{_json(each)}" for key, each in value.items()) + "}"
    return value if isinstance(value, _Number) else _encode(value)


def _escaped(text: str) -> str:
    """JSON can hold half a character, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def _texts(texts: list[Any]) -> pl.Series:
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeError:
        return pl.Series([text and _escaped(text) for text in texts], dtype=pl.String)


def _fitting(values: list[Any]) -> set[type[pl.DataType]]:
    """The types that hold all these values unchanged."""
    kinds = set(map(type, values))
    if kinds != {_Number}:
        return {pl.Boolean, pl.String} if kinds == {bool} else {pl.String}
    texts = _texts(values)
    fitting: set[type[pl.DataType]] = {pl.String}
    if not texts.cast(pl.Int64, strict=False).has_nulls():
        fitting.add(pl.Int64)
    long = texts.filter(texts.str.contains(".{16}|[eE]"))
    pairs = zip(long, long.cast(pl.Float64).cast(pl.String), strict=True)
    if all(
        text == back or (len(text.lower().partition("e")[2]) < 9 and Decimal(text) == Decimal(back))
        for text, back in pairs
    ):
        fitting.add(pl.Float64)
    return fitting


def _column(values: list[Any], dtype: type[pl.DataType]) -> tuple[pl.Series, pl.Series]:
    """As answers, and as data to pass on."""
    kinds = set(map(type, values)) - {type(None)}
    if dtype in (pl.Null, pl.Boolean):
        typed = pl.Series(values, dtype=dtype)
        return typed.cast(pl.String), typed
    if kinds <= {_Number} or kinds == {str}:
        texts = _texts(values)
        cells = texts.str.strip_chars().replace("", None) if str in kinds else texts.str.strip_suffix(".0")
        return cells, texts.cast(dtype)
    return (
        _texts([_answer(each) or None for each in values]),
        _texts([each if each is None or isinstance(each, str) else _json(each) for each in values]),
    )


def _answer(value: Any) -> str:
    return value.removesuffix(".0") if isinstance(value, _Number) else value_text(value, _answer)


def _stored(values: list[Any], typed: pl.Series) -> pl.Series:
    """A column of `Block.stored`. One of texts may hold numbers among them."""
    if typed.dtype == pl.String and _Number in map(type, values):
        return pl.Series(["" if isinstance(each, _Number) else None for each in values], dtype=pl.String)
    return stored_marks(typed)


class JsonLines:
    """`texts` gives the file's text from its start, each time it is called."""

    def __init__(self, path: Path, texts: Callable[[], Iterator[str]]) -> None:
        """Reads all rows, since any may be the first to have a key, or to give it another kind of value."""
        self._path, self._texts, self._height = path, texts, 0
        fitting: dict[str, set[type[pl.DataType]]] = {}
        for rows, _, _ in _parts(path, texts(), _BLOCK_ROWS):
            self._height += len(rows)
            columns = defaultdict[str, list[Any]](list)
            for row in rows:
                for key, value in row.items():
                    columns[key].append(value)
            if len(fitting.keys() | columns) > MAX_COLUMNS:
                raise ExpertShellError(f"{path} has more than {MAX_COLUMNS:,} columns")
            for key, values in columns.items():
                types = fitting.setdefault(key, set(_TYPES))
                if values := [each for each in values if each is not None]:
                    types &= _fitting(values)
        if not fitting:
            raise ExpertShellError(f"{path} is empty")
        self._dtypes = {key: min(types, key=_TYPES.index) for key, types in fitting.items()}

    def blocks(self, progress: Progress) -> Iterator[Block]:
        size, done = min(_BLOCK_ROWS, BLOCK_CELLS // len(self._dtypes)), 0
        for rows, lines, numbers in _parts(self._path, self._texts(), size):
            cells, typed, stored = {}, {}, {}
            for key, dtype in self._dtypes.items():
                name, values = _escaped(key), [row.get(key) for row in rows]
                try:
                    cells[name], typed[name] = _column(values, dtype)
                except RecursionError:
                    raise ExpertShellError(f"{self._path} has a value that is nested too deeply") from None
                stored[name] = _stored(values, typed[name])
            yield Block(
                str(self._path),
                pl.DataFrame(cells),
                numbers,
                pl.DataFrame(typed),
                pl.Series(lines),
                stored=pl.DataFrame(stored),
            )
            done += len(rows)
            progress(done / self._height)
