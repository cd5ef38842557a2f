"""The end of a life where no ``end_date`` is given, from how long earlier launches stayed on sale."""

from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.distribution import LEVELS, WEIGHTS
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.features.life_cycle import launch_periods
from shelfcast.models.cold_start.attributes import categories, families
from shelfcast.models.cold_start.launch_curves import life_ends, ramp_up_periods

PRIOR_LIVES = 2  # a wider group counts as this many lives, so that one short life predicts nothing
# Ends are predicted in part from the first share of launches that end, and in full from the second. Where
# most items go on, as in groceries, the few that stop are already among a forecast's ordinary errors.
ENDING_SHARES = (0.5, 0.8)


def with_end_of_life(panel: Panel, forecast: Forecast) -> Forecast:
    """Mix each forecast with no demand at all, by the chance that the item has gone by then."""
    from scipy.special import ndtri

    rows, chance = survival(panel, forecast.horizon)
    if not len(rows):
        return forecast
    part, levels = forecast.select(rows), 1 - (1 - LEVELS) / chance[..., None]
    position = np.interp(ndtri(levels.clip(*LEVELS[[0, -1]])), ndtri(LEVELS), np.arange(len(LEVELS)))
    low, high = (np.take_along_axis(part.grid, f(position).astype(np.int64), 2) for f in (np.floor, np.ceil))
    on_sale = ((WEIGHTS.cumsum() - 1 + chance[..., None]) / WEIGHTS).clip(0, 1)  # of each level's probability
    grid, mean = (low + (high - low) * (position % 1)) * on_sale, part.mean * chance
    part = replace(part, mean=mean, grid=grid.astype(np.float32)).with_mean(mean)
    first_gone = np.where(chance[:, -1] < 0.5, (chance < 0.5).argmax(axis=1), -1)
    for step in np.unique(first_gone[first_gone >= 0]):
        part = part.noted(first_gone == step, f"likely gone by {forecast.periods.date_of(step)}")
    return forecast.with_rows(rows, part)


def survival(panel: Panel, horizon: int) -> tuple[Ints, Floats]:
    """The series that may end, and their chances of still being on sale in each period ahead.

    This is the estimator of Kaplan and Meier (1958), by category. A life counts by the root of its rate of
    sales, since slow sellers' ends are both less certain and less important.
    """
    now, wait, launch = len(panel.periods), ramp_up_periods(panel.freq) // 2, launch_periods(panel)
    rows = np.flatnonzero((launch >= 0) & np.isnan(panel.listing("end_date")) & ~panel.dormant)
    past = np.flatnonzero((launch >= 0) & (launch < now - wait) & (panel.demand > 0).any(axis=1))
    if not len(rows) or not len(past):
        return rows[:0], np.zeros((0, horizon))
    # An end takes some periods of silence to show, so no life is followed through the latest ones.
    end, ended = life_ends(panel)
    length = (np.minimum(np.where(ended, end, now), now - wait) - launch)[past].astype(np.int64).clip(1)
    weight = np.sqrt(np.nansum(panel.demand[past], axis=1) / np.maximum(end - launch, 1)[past])
    weight *= len(np.unique(families(panel)[past])) / weight.sum()
    group = categories(panel)
    lives, ends = np.zeros((2, group.max() + 1, now + horizon))
    np.add.at(lives, (group[past], length - 1), weight)
    np.add.at(ends, (group[past], length - 1), weight * (ended & (end <= now - wait))[past])
    at_risk = lives[:, ::-1].cumsum(axis=1)[:, ::-1]
    # A category with few launches follows the shop, unless it has items that were always there and still are.
    lasting = np.bincount(group, ~(launch >= 0) & ~ended)[:, None]
    prior = ends.sum(axis=0) / (at_risk.sum(axis=0) + PRIOR_LIVES) * PRIOR_LIVES / (PRIOR_LIVES + lasting)
    staying = np.log1p(-(ends + PRIOR_LIVES * prior) / (at_risk + PRIOR_LIVES))
    trust = np.interp(-np.expm1(staying.sum(axis=1)), ENDING_SHARES, (0, 1))
    rows, log_survival = rows[trust[group[rows]] > 0], staying.cumsum(axis=1) - staying
    # The chance runs from an item's last sale, so one that fell silent at the usual age is already gone.
    ages = now + np.arange(-1, horizon) - launch[rows, None].astype(np.int64)
    ages[:, 0] -= np.minimum(now - end[rows], 2 * wait)
    found = log_survival[group[rows, None], ages.clip(0)]
    chance = 1 + trust[group[rows], None] * np.expm1(found[:, 1:] - found[:, :1])
    return rows[chance[:, -1] < 1], chance[chance[:, -1] < 1].clip(1e-9)
