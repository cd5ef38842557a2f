"""The turns of the year that a short history has shown only once or twice.

Trees and networks learn what last year says of a season only from the years after the first, so they miss
such peaks. Last year's sales of related series need no such lesson.
"""

import numpy as np

from shelfcast.core.arrays import Bools, Floats, group_sums, known_mean
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.ensembles.members import without_lift
from shelfcast.features.smoothing import window_mean
from shelfcast.features.table import FeatureSet
from shelfcast.statistical.seasons import groupings, places, profiles

FIRST_SWING, SEASONED_YEARS = 0.15, 4
YEAR, RECENT_DAYS, SMOOTHED_DAYS = 365, 28, 3
PRIOR_UNITS = 30.0  # the daily sales at which a group's last year counts as much as the wider group's


def unlearned_swing(panel: Panel) -> float | None:
    """The swing at which the learned members' weights are halved; None if the history is long enough."""
    years = len(panel.periods) / panel.freq.year
    if panel.freq is Freq.YEAR or years > SEASONED_YEARS:
        return None
    return float(FIRST_SWING * 3 ** max(years - 2, 0))


def swings(panel: Panel, features: FeatureSet) -> Floats:
    """Series by periods ahead: the logarithm of the season against that of the latest weeks."""
    horizon = features.horizon
    if panel.freq is Freq.DAY:
        days = _year_end(panel, horizon)
        return np.log(_last_year(panel, features)) * days if days.any() else np.zeros((len(panel), horizon))
    season = profiles(without_lift(features.baseline(panel)))["borrowed"]
    season = season[:, places(panel.periods, horizon)] + 0.05
    lately = season[:, :-horizon][:, -panel.freq.periods_in(56, at_least=3) :].mean(axis=1, keepdims=True)
    return np.asarray(np.log(season[:, -horizon:] / lately))


def _year_end(panel: Panel, horizon: int) -> Bools:
    """The days ahead from 4 December to 20 January, if the history reaches a year back.

    At other times the peaks of daily sales, such as Easter or Black Friday, move from year to year.
    """
    days = panel.periods.after(horizon).starts() + 28
    within = (days - days.astype("M8[Y]")).astype(np.int64) < 48
    return np.asarray(within & (np.arange(horizon) < YEAR) & (len(panel.periods) >= YEAR + 7))


def _last_year(panel: Panel, features: FeatureSet) -> Floats:
    """Demand on the same dates a year ago, as a multiple of that in the weeks before them."""
    baseline, origin = features.baseline(panel), len(panel.periods) - YEAR
    units = baseline.demand / baseline.unit[:, None]
    if baseline.weekday is not None:  # in a steep rise all seven factors grow, and would hide a part of it
        units *= window_mean(baseline.weekday, 7)
    before = known_mean(units[:, max(origin - RECENT_DAYS, 0) : origin])[:, None]
    then = np.minimum(origin + np.arange(features.horizon), len(panel.periods) - 1)
    sold = window_mean(units, SMOOTHED_DAYS, SMOOTHED_DAYS // 2)[:, then] + 0 * before
    usual, factor = before + 0 * sold, np.ones(sold.shape)
    for groups in [*groupings(panel), np.arange(len(panel))]:
        expected = group_sums(usual * factor, groups)
        surprise = group_sums(sold - usual * factor, groups) / (expected + PRIOR_UNITS)
        sizes = np.bincount(groups)[:, None]  # in a few series, it may have been a promotion or a launch
        factor = factor * (1 + surprise / (1 + sizes**-2.0))[groups]
    return factor.clip(0.1, 10)
