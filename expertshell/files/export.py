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


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    texts = [
        column.dtype.categories if isinstance(column.dtype, pl.Enum) else column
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
