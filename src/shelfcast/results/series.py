"""A row for each series: what its history holds, and how well it was forecast."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Dates, Floats, Ints, ratio
from shelfcast.core.compiled import in_blocks
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.states import State
from shelfcast.core.tables import beside_keys
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.metrics import scores
from shelfcast.features.life_cycle import life_cycle

_RATE_DAYS = 28  # on each side of a stock-out: four of each weekday, and short enough to follow a season


def series_table(panel: Panel, forecast: Forecast, folds: Sequence[Fold]) -> pl.DataFrame:
    """``sold`` and ``lost_sales`` cover the whole history, and ``forecast`` the whole horizon."""
    columns: dict[str, Any] = {
        "stage": list(life_cycle(panel)),
        "forecast": forecast.mean.sum(axis=1),
        "sold": np.nansum(panel.sales, axis=1),
        "lost_sales": lost_sales(panel),
        "periods_with_demand": (panel.states <= State.SOLD_NONE).sum(axis=1),
        "periods_out_of_stock": (panel.states == State.OUT_OF_STOCK).sum(axis=1),
        "last_sale": sale_dates(panel, panel.last_sale),
        "former_rate": panel.former_rate,
    }
    if folds:
        scored = scores(folds, "series")
        for name in "wape", "bias":
            columns[name] = np.full(len(panel), np.nan)
            columns[name][folds[0].rows_in(panel)] = scored[name].to_numpy()
    notes = pl.Series("note", forecast.notes.tolist(), pl.String)
    return beside_keys(panel.keys, [*pl.DataFrame(columns, nan_to_null=True), notes])


def sale_dates(panel: Panel, positions: Ints) -> Dates:
    """The date of one period for each series, or NaT for a series that has never sold."""
    sold = (panel.sales > 0).any(axis=1)
    return np.where(sold, panel.periods.dates(positions), np.datetime64("NaT", "D"))


def lost_sales(panel: Panel) -> Floats:
    """Units that each series would have sold with stock, at its rate in the periods around each stock-out.

    >>> in_stock = np.array([[1, 1, 0, 0.5, 1]])
    >>> lost_sales(Panel.from_arrays([[10, 10, 0, 5, 10]], in_stock=in_stock)).tolist()
    [15.0]
    """
    reach, width = panel.freq.periods_in(_RATE_DAYS, at_least=2), len(panel.periods)

    def lost(rows: slice) -> Floats:
        demand, sales = panel.demand[rows], np.fmax(panel.sales[rows], 0)
        shown = ~np.isnan(demand)
        packed = np.take_along_axis(demand, np.argsort(~shown, axis=1, kind="stable"), axis=1)
        sums = np.pad(np.nancumsum(packed, axis=1), ((0, 0), (1, 0)))
        seen = shown.cumsum(axis=1)
        start, stop = np.maximum(seen - reach, 0), np.minimum(seen + reach, seen[:, width - 1 :])
        around = ratio(
            np.take_along_axis(sums, stop, 1) - np.take_along_axis(sums, start, 1), stop - start, 0
        )
        missed = np.where(panel.states[rows] == State.OUT_OF_STOCK, around, demand) - sales
        return np.asarray(np.fmax(missed, 0).sum(axis=1))

    return np.concatenate(in_blocks(lost, len(panel), 2048))
