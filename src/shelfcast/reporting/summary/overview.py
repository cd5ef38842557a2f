"""Each series in a line: what it is called, what it sold lately, and what it is expected to sell."""

import numpy as np
import polars as pl

from shelfcast.core import column_names
from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.item_labels import name_column
from shelfcast.core.panel import Panel
from shelfcast.core.tables import quantile_name
from shelfcast.features.life_cycle import launch_periods
from shelfcast.reporting.wording.formatting import labels
from shelfcast.reporting.wording.glossary import LIKELY
from shelfcast.results.run import Run
from shelfcast.results.scenarios import unit_prices


def overview_of(run: Run) -> pl.DataFrame:
    """A row per series. ``sold`` covers as many periods as ``forecast``, and is null if the history is
    shorter. ``low`` and ``high`` are the forecast's likely range, ``value`` is its revenue, and ``price`` its
    mean per unit. ``launch`` is the date that the user gave, or else the first period on sale."""
    panel, forecast = run.panel, run.forecast
    past, horizon, prices = len(panel.periods), forecast.horizon, unit_prices(panel, forecast.horizon)
    total, value = forecast.mean.sum(axis=1), (forecast.mean * prices).sum(axis=1)

    def sold_from(start: int) -> Floats:
        if start < 0 or start + horizon > past:
            return np.full(len(panel), np.nan)
        return np.asarray(np.fmax(panel.sales[:, start : start + horizon], 0).sum(axis=1))

    if set(LIKELY) <= set(run.quantiles):
        totals = run.panel_frame("totals")[horizon - 1 :: horizon]
        low, high = (totals[quantile_name(level)].to_numpy() for level in LIKELY)
    else:
        low, high = forecast.totals(LIKELY, run.seed).quantiles[:, -1].T
    name = name_column(panel)
    columns = {
        "label": labels(panel.keys),
        "name": pl.Series(panel.items[name] if name else [None] * len(panel)).cast(pl.String),
        "sold": sold_from(past - horizon),
        "last_year": sold_from(past - panel.freq.year),
        "forecast": total,
        # A rare, large sale can put the mean outside the deciles. A wider range still holds its 80%.
        "low": np.minimum(low, total),
        "high": np.maximum(high, total),
        "change": ratio(total, sold_from(past - horizon)) - 1,
        "price": ratio(value, total, prices[:, 0]),
        "value": value,
        "launch": _launch_dates(panel),
        "note": pl.Series(forecast.notes.tolist(), dtype=pl.String),
    }
    scored = pl.selectors.by_name("wape", "bias", "stage", require_all=False)
    return pl.DataFrame(columns, nan_to_null=True).hstack(run.panel_frame("series").select(scored))


def style_numbers(panel: Panel) -> Ints:
    """A number for each series, which the other sizes, colours and stores of its style share."""
    variants = column_names.among(panel.key_names, column_names.SIZE_AND_COLOUR)
    keys = [name for name in panel.key_names if name not in (*variants, panel.location)]
    numbers = panel.groups(keys) if keys else np.arange(len(panel))
    for style in column_names.among(panel.attributes.columns, column_names.STYLE)[:1]:
        named = panel.items[style].cast(pl.String).fill_null("") != ""
        numbers = np.where(named, len(panel) + panel.groups([style]), numbers)
    return numbers


def _launch_dates(panel: Panel) -> pl.Series:
    periods = launch_periods(panel)
    first = pl.Series(panel.periods.dates(np.nan_to_num(periods)))
    seen = pl.when(pl.Series(panel.started & ~np.isnan(periods))).then(first)
    return pl.select(pl.coalesce(panel.items.get_column("launch_date", default=None), seen)).to_series()
