"""The level beneath a forecast's weekly and yearly pattern, by classical decomposition.

See Hyndman and Athanasopoulos, "Forecasting: Principles and Practice", 3rd edition, 2021, section 3.4.
"""

import numpy as np

from shelfcast.core.arrays import Floats, known_mean, ratio
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.rolling import centred_mean
from shelfcast.features.seasonality import yearly_sums

# So many periods are averaged: a week of days, so that weekdays cancel, and otherwise a few against noise.
SMOOTHING = {Freq.DAY: 7, Freq.WEEK: 5, Freq.MONTH: 3}
POOLED_UNITS = 30.0  # The pattern of all series counts for as much as this many units of a series' own.
MIN_YEAR_SHARE = 0.75  # A series needs this much of a year, or its launch would be taken for a season.
MAX_INDEX = 20  # No time of year sells this many times more or less than usual, other than by chance.


def without_season(mean: Floats, panel: Panel) -> Floats:
    """What a forecast would be on an average day of an average time of year. A flat one has no season."""
    horizon, span = mean.shape[1], SMOOTHING.get(panel.freq, 1)
    shown = np.where(panel.on_sale(horizon), mean, np.nan)
    level = ratio(centred_mean(shown, span), centred_mean(shown * 0 + _yearly_index(panel, horizon), span), 0)
    flat = (horizon > 1) & ~(np.abs(shown - known_mean(shown)[:, None]) > 1e-9).any(axis=1)
    return np.where(flat[:, None] | np.isnan(shown), mean, level)


def _yearly_index(panel: Panel, horizon: int) -> Floats:
    """Unpromoted demand at this time in earlier years, over its mean in the year around it."""
    year, past = panel.freq.year, len(panel.periods)
    if year == 1 or past < year:
        return np.ones((len(panel), horizon))
    demand = np.where(panel.promoted(), np.nan, panel.demand)
    demand[(~np.isnan(panel.demand)).sum(axis=1) < MIN_YEAR_SHARE * year] = np.nan
    part = np.arange(past + horizon) % year
    sold, usual = yearly_sums(demand, year, part[:past], year)[..., part[past:]]
    pooled = ratio(sold.sum(axis=0), usual.sum(axis=0), 1)
    return np.asarray(
        ((sold + POOLED_UNITS * pooled) / (usual + POOLED_UNITS)).clip(1 / MAX_INDEX, MAX_INDEX)
    )
