"""Results as table files."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from expertshell.errors import ExpertShellError, listing
from expertshell.files.text import OTHER_TABLES, replacing

# What a spreadsheet would run as a formula, unless it is just a number.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?$"
_CALENDAR = {"days": 7 * 10**7, "ms": 6 * 10**15, "us": 6 * 10**18, "ns": 2**63 - 1}  # from 1970


class Format(StrEnum):
    CSV = ".csv"
    TSV = ".tsv"
    PARQUET = ".parquet"
    JSONL = ".jsonl"


def format_of(path: Path) -> Format:
    """CSV, unless the name asks for something else."""
    suffix = path.suffix.lower().replace(".ndjson", ".jsonl")
    if suffix in list(Format):
        return Format(suffix)
    if suffix in (*OTHER_TABLES, ".json", ".gz"):
        raise ExpertShellError(f"cannot write a table as {path}", f"end its name in {listing(Format, 'or')}")
    return Format.CSV


def _plain(cells: pl.Expr, dtype: Any) -> pl.Expr:
    if dtype == pl.Binary:
        return "0x" + cells.bin.encode("hex")  # so that it never passes for a number
    if dtype == pl.Duration:
        return cells.dt.to_string("iso")
    if isinstance(dtype, pl.List | pl.Array):
        return cells.cast(pl.List(dtype.inner)).list.eval(_plain(pl.element(), dtype.inner))
    if isinstance(dtype, pl.Struct) and dtype.fields:
        numbered = cells.struct.rename_fields([str(at) for at in range(len(dtype.fields))])
        fields = [
            _plain(numbered.struct[str(at)], each.dtype).alias(str(at))
            for at, each in enumerate(dtype.fields)
        ]
        return pl.when(cells.is_not_null()).then(pl.struct(fields).struct.rename_fields([*dict(dtype)]))
    # Older versions of polars lack these two types.
    if type(dtype).__name__ == "Map":
        entries = pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))
        return _plain(cells.map.entries(), entries)
    if hasattr(dtype, "ext_storage"):
        return _plain(cells.ext.storage(), dtype.ext_storage())
    if dtype in (pl.Date, pl.Datetime):
        # Databases write `infinity` as a count past any calendar. It stays that count.
        count, most = cells.to_physical(), _CALENDAR[getattr(dtype, "time_unit", "days")]
        return (
            pl.when(count.is_between(-most, most))
            .then(cells)
            .cast(pl.String)
            .fill_null(count.cast(pl.String))
        )
    return cells.cast(pl.String) if dtype == pl.Time else cells


def plain(column: pl.Series) -> pl.Series:
    """With text, at any depth, for what JSON has no type for. Bytes are in hex."""
    if column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean):
        return column
    return column.to_frame("cells").select(_plain(pl.first(), column.dtype)).to_series().alias(column.name)


def passed_on(column: pl.Series, answers: pl.Series, form: Format | None) -> pl.Series:
    """An input's column as this format can hold it. Its text as `answers` serves where that loses nothing."""
    if form is Format.PARQUET or column.dtype == pl.String:
        return column
    if form is not Format.JSONL and (column.dtype.is_numeric() or column.dtype.is_temporal()):
        return answers
    column = plain(column)
    if form is Format.JSONL or not column.dtype.is_nested():
        return column
    text = column.to_frame("_").to_struct().struct.json_encode()
    return text.str.slice(len('{"_":')).str.head(-1).replace("null", None).alias(column.name)


def spliced(objects: pl.Series, added: pl.DataFrame) -> bytes:
    """JSON Lines: each object's own text, with more keys."""
    starts = (objects.str.head(-1).str.strip_chars_end() + ",").replace("{,", "{")
    rows = starts + added.to_struct().struct.json_encode().str.slice(1)
    rows.to_frame().write_csv(buffer := io.BytesIO(), include_header=False, quote_style="never")
    return buffer.getvalue()


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    texts = [
        column.dtype.categories if isinstance(column.dtype, pl.Enum) else column.alias("")
        for column in frame.select(pl.col(pl.String, pl.Enum))
    ]
    if not texts or not pl.concat(texts).str.contains(_FORMULA).any():
        return frame
    text = pl.col(pl.String, pl.Enum).cast(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return frame.with_columns(pl.when(~is_formula).then(text).otherwise("'" + text))


def _write(frame: pl.DataFrame, form: Format, file: BinaryIO) -> None:
    if form is Format.PARQUET:
        frame.write_parquet(file)
    elif form is Format.JSONL:
        frame.write_ndjson(file)
    else:
        _inert(frame).write_csv(file, include_header=False, separator="\t" if form is Format.TSV else ",")


def encoded(frame: pl.DataFrame, form: Format) -> bytes:
    """Rows as `appending` takes them."""
    _write(frame, form, buffer := io.BytesIO())
    return buffer.getvalue()


def _header(frame: pl.DataFrame, form: Format) -> bytes:
    names = pl.DataFrame([[name] for name in frame.columns], orient="col")
    return encoded(names, form) if form in (Format.CSV, Format.TSV) else b""


def write_table(path: Path, columns: Mapping[str, Any]) -> None:
    frame, form = pl.DataFrame(dict(columns), nan_to_null=True), format_of(path)
    with replacing(path) as file:
        file.write(_header(frame, form))
        _write(frame, form, file)


@contextmanager
def appending(file: BinaryIO, path: Path, empty: pl.DataFrame) -> Iterator[Callable[[bytes], object]]:
    """Write a table with the columns of `empty`, from encoded parts."""
    form = format_of(path)
    if form is not Format.PARQUET:
        file.write(_header(empty, form))
        yield file.write
        return
    # Parquet cannot be appended to. The parts wait beside the output, since the temp folder may be memory.
    with TemporaryDirectory(prefix=".", suffix=".tmp", dir=path.absolute().parent) as folder:
        parts: list[Path] = []

        def add(rows: bytes) -> None:
            if rows:
                parts.append(Path(folder, f"{len(parts)}.parquet"))
                parts[-1].write_bytes(rows)

        add(encoded(empty, form))
        yield add
        try:
            pl.scan_parquet(parts, glob=False).sink_parquet(file)
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error)) from None
