"""Results as table files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from expertshell.files.text import replacing

# What a spreadsheet would run as a formula, unless it is just a number.
_FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"
_NUMBER = r"^[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?$"


def _inert(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)


def _may_hold_formulas(kind: pl.DataType) -> bool:
    return kind.categories.str.contains(_FORMULA).any() if isinstance(kind, pl.Enum) else kind == pl.String


def write_table(path: Path, columns: Mapping[str, Any]) -> None:
    frame = pl.DataFrame(dict(columns), nan_to_null=True)
    with replacing(path) as file:
        if path.suffix.lower() == ".parquet":
            frame.write_parquet(file)
            return
        header = pl.DataFrame([[name] for name in frame.columns], orient="col")
        for part in (header, frame):
            texts = [
                _inert(pl.nth(place).cast(pl.String)).alias(name)
                for place, name in enumerate(part.columns)
                if _may_hold_formulas(part.dtypes[place])
            ]
            part.with_columns(texts).write_csv(
                file, include_header=False, separator="\t" if path.suffix.lower() == ".tsv" else ","
            )
