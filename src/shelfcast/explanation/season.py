"""The level beneath a forecast's weekly and yearly pattern, by classical decomposition.

See Hyndman and Athanasopoulos, "Forecasting: Principles and Practice", 3rd edition, 2021, section 3.4.
"""

import numpy as np

from shelfcast.core.arrays import Floats, known_mean, ratio, widen
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq

# So many periods are averaged: a week of days, so that weekdays cancel, and otherwise a few against noise.
SMOOTHING = {Freq.DAY: 7, Freq.WEEK: 5, Freq.MONTH: 3}
POOLED_UNITS = 30.0  # The pattern of all series counts for as much as this many units of a series' own.
MIN_YEAR_SHARE = 0.75  # A series needs this much of a year, or its launch would be taken for a season.
MAX_INDEX = 20  # No time of year sells this many times more or less than usual, other than by chance.


def without_season(mean: Floats, panel: Panel) -> Floats:
    """What a forecast would be on an average day of an average time of year. A flat one has no season."""
    horizon, span = mean.shape[1], SMOOTHING.get(panel.freq, 1)
    shown = np.where(panel.on_sale(horizon), mean, np.nan)
    level = ratio(_moving_mean(shown, span), _moving_mean(shown * 0 + _yearly_index(panel, horizon), span), 0)
    flat = (horizon > 1) & ~(np.abs(shown - known_mean(shown)[:, None]) > 1e-9).any(axis=1)
    return np.where(flat[:, None] | np.isnan(shown), mean, level)


def _yearly_index(panel: Panel, horizon: int) -> Floats:
    """Unpromoted demand at this time in earlier years, over its mean in the year around it."""
    year, past = panel.freq.year, len(panel.periods)
    if year == 1 or past < year:
        return np.ones((len(panel), horizon))
    demand = np.where(panel.promoted(), np.nan, panel.demand)
    expected = _moving_mean(demand, year) + 0 * demand
    expected[(~np.isnan(panel.demand)).sum(axis=1) < MIN_YEAR_SHARE * year] = np.nan
    places = (past + np.arange(horizon)) % year

    def by_place(values: Floats) -> Floats:
        years = widen(values, -(-past // year) * year).reshape(len(panel), -1, year)
        return np.asarray(np.nansum(years[:, :, places], axis=1))

    sold, usual = by_place(demand + 0 * expected), by_place(expected)
    pooled = ratio(sold.sum(axis=0), usual.sum(axis=0), 1)
    return np.asarray(
        ((sold + POOLED_UNITS * pooled) / (usual + POOLED_UNITS)).clip(1 / MAX_INDEX, MAX_INDEX)
    )


def _moving_mean(values: Floats, span: int) -> Floats:
    """The mean of the ``span`` periods around each, skipping NaN. At the ends the window stays whole."""
    width = values.shape[1]
    start = np.clip(np.arange(width) - span // 2, 0, max(width - span, 0))
    stop = np.minimum(start + span, width)
    sums, counts = (np.pad(np.nancumsum(v, axis=1), ((0, 0), (1, 0))) for v in (values, ~np.isnan(values)))
    return ratio(sums[:, stop] - sums[:, start], counts[:, stop] - counts[:, start])
