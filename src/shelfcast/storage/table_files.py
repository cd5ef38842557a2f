"""Tables as files that Excel, pandas and Polars all read rightly."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import polars as pl

Format = Literal["csv", "parquet"]

SIGNIFICANT_DIGITS = 7  # all that the float32 quantile grid holds
# What starts a formula in a spreadsheet (OWASP, "CSV Injection"). A plain signed number is not one.
_FORMULA, _SIGNED_NUMBER = r"^(\s*[=+\-@]|[\t\r])", r"^[+-](\d+([.,]\d+)?)?$"
_DEFUSED = r"^'(\s*[=+\-@]|[\t\r])"


def collected(table: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    return table.collect() if isinstance(table, pl.LazyFrame) else table


def write_table(table: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Stream a table to CSV or Parquet, as the path's suffix says."""
    rows = table.lazy()
    with path.open("wb") as file:
        if path.suffix == ".parquet":
            rows.sink_parquet(file)
        elif rows.collect_schema():
            # Excel needs the byte order mark to see UTF-8. ASCII reads the same without it, in more programs.
            for_spreadsheets(rows).sink_csv(file, include_bom=not _is_ascii(rows))


def read_back(path: Path, text: Sequence[str]) -> pl.DataFrame:
    """A table that `write_table` wrote. The ``text`` columns come back character for character."""
    if path.suffix == ".parquet":
        return pl.read_parquet(path, glob=False)
    table = pl.read_csv(path, infer_schema=False, glob=False)
    table = table.rename({name: re.sub(_DEFUSED, r"\1", name) for name in table.columns})

    def typed(column: pl.Series) -> pl.Series:
        if column.name not in text:
            for converted in (column.cast(pl.Float64, strict=False), column.str.to_date("%F", strict=False)):
                if converted.null_count() == column.null_count():
                    return converted
        return column.str.replace(_DEFUSED, "$1")

    return pl.DataFrame([typed(column) for column in table])


def for_spreadsheets(table: pl.LazyFrame) -> pl.LazyFrame:
    """The table with rounded numbers, and an apostrophe before text that Excel would run as a formula.

    >>> for_spreadsheets(pl.LazyFrame({"sku": ["=1+1", "-5"], "mean": [0.1 + 0.2, 2.0]})).collect().rows()
    [("'=1+1", 0.3), ('-5', 2.0)]
    """
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    numbers = pl.col(pl.Float32, pl.Float64).cast(pl.Float64).fill_nan(None)
    rounded = pl.when(numbers.abs() < 10 ** (SIGNIFICANT_DIGITS - 2)).then(
        numbers.round(9).round_sig_figs(SIGNIFICANT_DIGITS)
    )
    headers = pl.DataFrame({"name": table.collect_schema().names()})
    safe = table.with_columns(_defused(text), rounded.otherwise(numbers.round(2)).name.keep())
    return safe.rename(dict(headers.with_columns(safe=_defused(pl.col("name"))).rows()))


def _defused(text: pl.Expr) -> pl.Expr:
    live = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return pl.when(live).then("'" + text).when(text != "").then(text).name.keep()


def _is_ascii(table: pl.LazyFrame) -> bool:
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    wide = table.select((text.str.len_bytes() > text.str.len_chars()).any()).collect(engine="streaming")
    return "".join(table.collect_schema()).isascii() and not any(column.any() for column in wide)
