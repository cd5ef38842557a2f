"""Each series in a line: what it is called, what it sold lately, and what it is expected to sell."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.item_labels import grouping_columns as grouping_columns
from shelfcast.core.item_labels import name_column
from shelfcast.core.tables import quantile_name
from shelfcast.reporting.wording.formatting import labels
from shelfcast.results.run import Run
from shelfcast.results.scenarios import unit_prices


def overview_of(run: Run) -> pl.DataFrame:
    """A row per series. ``sold`` covers as many periods as ``forecast``, and is null if the history is
    shorter. ``value`` is the forecast's revenue, and ``price`` its mean per unit. ``low`` and
    ``high`` are the outermost quantiles of its total."""
    panel, forecast = run.panel, run.forecast
    past, horizon, prices = len(panel.periods), forecast.horizon, unit_prices(panel, forecast.horizon)
    total, value = forecast.mean.sum(axis=1), (forecast.mean * prices).sum(axis=1)

    def sold_from(start: int) -> Floats:
        if start < 0 or start + horizon > past:
            return np.full(len(panel), np.nan)
        return np.asarray(np.fmax(panel.sales[:, start : start + horizon], 0).sum(axis=1))

    name = name_column(panel)
    columns = {
        "label": labels(panel.keys),
        "name": panel.items[name].cast(pl.String)
        if name
        else pl.repeat(None, len(panel), dtype=pl.String, eager=True),
        "sold": sold_from(past - horizon),
        "last_year": sold_from(past - panel.freq.year),
        "forecast": total,
        "change": ratio(total, sold_from(past - horizon)) - 1,
        "price": ratio(value, total, prices[:, 0]),
        "value": value,
        "note": pl.Series(forecast.notes.tolist(), dtype=pl.String),
    }
    if len(run.quantiles) > 1:
        totals = run.panel_frame("totals")[horizon - 1 :: horizon]
        columns |= {
            "low": totals[quantile_name(run.quantiles[0])],
            "high": totals[quantile_name(run.quantiles[-1])],
        }
    scored = run.panel_frame("series").select(
        pl.selectors.by_name("wape", "bias", "stage", require_all=False)
    )
    return pl.DataFrame(columns, nan_to_null=True).hstack(scored.get_columns())
