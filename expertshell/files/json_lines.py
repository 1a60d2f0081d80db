"""JSON Lines as a table. A key may hold any kind of value in any row, and no number is rounded."""

import json
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from expertshell.engines.kernels import Integers, Progress
from expertshell.errors import ExpertShellError, Notify
from expertshell.files.tables import AS_JSON_LINES, BLOCK_CELLS, MAX_COLUMNS, Block
from expertshell.files.text import text_blocks
from expertshell.files.values import value_text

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


def _parts(path: Path, size: int) -> Iterator[tuple[list[dict[str, Any]], list[str], Integers]]:
    """Some rows at a time, with their texts and line numbers."""
    first = 1
    for text in text_blocks(path):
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


def json_lines(path: Path, notify: Notify, progress: Progress) -> Iterator[Block]:
    """Read twice, since any row may be the first to have a key, or to give it another kind of value."""
    fitting, height, done = dict[str, set[type[pl.DataType]]](), 0, 0
    for rows, _, _ in _parts(path, _BLOCK_ROWS):
        columns, height = defaultdict[str, list[Any]](list), height + len(rows)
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
    dtypes = {key: min(types, key=_TYPES.index) for key, types in fitting.items()}
    for rows, lines, numbers in _parts(path, min(_BLOCK_ROWS, BLOCK_CELLS // len(dtypes))):
        try:
            both = {_escaped(key): _column([row.get(key) for row in rows], dtypes[key]) for key in dtypes}
        except RecursionError:
            raise ExpertShellError(f"{path} has a value that is nested too deeply") from None
        cells, typed = (pl.DataFrame({name: pair[side] for name, pair in both.items()}) for side in (0, 1))
        yield Block(str(path), cells, numbers, typed, pl.Series(lines))
        progress((done := done + len(rows)) / height)
