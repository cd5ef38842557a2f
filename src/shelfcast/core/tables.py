"""Arrays as tables beside their keys."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfcast.core.errors import InputError
from shelfcast.core.text import listed

if TYPE_CHECKING:  # these load Numba, which the order book's commands do without
    from shelfcast.core.arrays import Floats, Ints
    from shelfcast.core.forecast import Forecast
    from shelfcast.core.periods import Periods

DEFAULT_QUANTILES = (0.1, 0.5, 0.9)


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


def _distribution(
    forecast: Forecast, mean: Floats, std: Floats, quantiles: Floats, levels: Sequence[float]
) -> list[pl.Series]:
    values = quantiles.astype(np.int64 if forecast.is_integer.all() else np.float64)
    named = {quantile_name(level): values[..., place] for place, level in enumerate(levels)}
    return _columns({"mean": mean, "std": std, **named})


def _columns(arrays: Mapping[str, NDArray[Any]]) -> list[pl.Series]:
    return [pl.Series(name, values.ravel()) for name, values in arrays.items()]


def _rows(forecast: Forecast) -> pl.Series:
    return pl.Series(np.repeat(np.arange(len(forecast)), forecast.horizon))


def _with_keys(forecast: Forecast, columns: Sequence[pl.Series]) -> pl.DataFrame:
    return beside_keys(forecast.keys[_rows(forecast)], columns)


def keyed(keys: pl.DataFrame, rows: Ints | slice, columns: Mapping[str, Any]) -> pl.DataFrame:
    """Columns beside their rows' keys. A number that is not finite is left blank."""
    table = pl.DataFrame(dict(columns), nan_to_null=True)
    floats = pl.col(pl.Float32, pl.Float64)
    return beside_keys(keys[rows], table.with_columns(pl.when(floats.is_finite()).then(floats)).get_columns())


def by_period(keys: pl.DataFrame, periods: Periods, arrays: Mapping[str, Floats]) -> pl.DataFrame:
    """A row for each series and period, from arrays of series by periods."""
    columns = {name: values.ravel() for name, values in arrays.items()}
    rows = np.repeat(np.arange(len(keys)), len(periods))
    return keyed(keys, rows, {"date": np.tile(periods.dates(), len(keys)), **columns})


def as_pandas(table: pl.DataFrame) -> Any:
    """The table as a pandas frame. It goes through NumPy, so that PyArrow is not needed."""
    import pandas as pd

    return pd.DataFrame({column.name: column.to_numpy() for column in table})


def check_table_name(name: str, names: Collection[str]) -> None:
    if name not in names:
        raise InputError(f"There is no table called {name!r}. Choose {listed(names, 10, 'or')}.")
