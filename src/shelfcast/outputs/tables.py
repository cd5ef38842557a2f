"""Forecasts as tables, and tables as files that Excel, pandas and Polars all read rightly."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfcast.core.arrays import Floats
from shelfcast.core.forecast import Forecast

Format = Literal["csv", "parquet"]

SIGNIFICANT_DIGITS = 7  # all that the float32 quantile grid holds
# What starts a formula in a spreadsheet (OWASP, "CSV Injection"). A plain signed number is not one.
_FORMULA, _SIGNED_NUMBER = r"^(\s*[=+\-@]|[\t\r])", r"^[+-](\d+([.,]\d+)?)?$"
_DEFUSED = r"^'(\s*[=+\-@]|[\t\r])"


def quantile_name(level: float) -> str:
    """The column that holds a quantile.

    >>> quantile_name(0.1), quantile_name(0.975)
    ('p10', 'p97.5')
    """
    return f"p{100 * level:.10g}"


def forecast_table(
    forecast: Forecast, levels: Sequence[float], columns: Sequence[pl.Series] = (), **more: Floats
) -> pl.DataFrame:
    """A row for each series and period. ``more`` adds columns from arrays of series by periods."""
    dates = pl.Series("date", np.tile(forecast.periods.dates(), len(forecast)))
    notes = pl.Series("note", forecast.notes.tolist(), pl.String).gather(_rows(forecast))
    numbers = _distribution(forecast, forecast.mean, forecast.std, forecast.quantiles(levels), levels)
    return _with_keys(forecast, [dates, *numbers, notes, *columns, *_columns(more)])


def totals_table(forecast: Forecast, levels: Sequence[float], seed: int = 0) -> pl.DataFrame:
    """A row for each series and each number of periods summed."""
    totals = forecast.totals(levels, seed)
    periods = pl.Series("periods", np.tile(np.arange(1, forecast.horizon + 1), len(forecast)))
    numbers = _distribution(forecast, totals.mean, totals.std, totals.quantiles, levels)
    return _with_keys(forecast, [periods, *numbers])


def beside_keys(keys: pl.DataFrame, columns: Sequence[pl.Series]) -> pl.DataFrame:
    """The keys, then the columns. A key that has one of their names is renamed, as in ``note_key``."""
    taken = {column.name for column in columns}
    return keys.rename({name: f"{name}_key" for name in keys.columns if name in taken}).hstack(list(columns))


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
    """No live formulas and no rounding noise.

    >>> for_spreadsheets(pl.LazyFrame({"sku": ["=1+1", "-5"], "mean": [0.1 + 0.2, 2.0]})).collect().rows()
    [("'=1+1", 0.3), ('-5', 2.0)]
    """
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    numbers = pl.col(pl.Float32, pl.Float64).cast(pl.Float64).fill_nan(None)
    rounded = pl.when(numbers.abs() < 1e5).then(numbers.round(9).round_sig_figs(SIGNIFICANT_DIGITS))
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


def _distribution(
    forecast: Forecast, mean: Floats, std: Floats, quantiles: Floats, levels: Sequence[float]
) -> list[pl.Series]:
    values = quantiles.astype(np.int64 if forecast.whole.all() else np.float64)
    named = {quantile_name(level): values[..., place] for place, level in enumerate(levels)}
    return _columns({"mean": mean, "std": std, **named})


def _columns(arrays: Mapping[str, NDArray[Any]]) -> list[pl.Series]:
    return [pl.Series(name, values.ravel()) for name, values in arrays.items()]


def _rows(forecast: Forecast) -> pl.Series:
    return pl.Series(np.repeat(np.arange(len(forecast)), forecast.horizon))


def _with_keys(forecast: Forecast, columns: Sequence[pl.Series]) -> pl.DataFrame:
    return beside_keys(forecast.keys[_rows(forecast)], columns)
