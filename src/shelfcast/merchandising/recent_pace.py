"""A season's demand from each style's own recent sales, along the life cycle that the shop's styles share.

A forecast is made for each size in each store, and a short history teaches it little of how a style fades.
One that does not fade puts markdowns off until it is too late.
"""

from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, group_sums, ratio
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.features.response.fixed_effects import (
    AGE_WEIGHT,
    CALENDAR_STD,
    SEGMENT_DAYS,
    FixedEffectsGLM,
    age_columns,
)
from shelfcast.features.response.lift import planned
from shelfcast.features.response.model import Response
from shelfcast.features.roles import roles_of
from shelfcast.inventory.merchandise import Merchandise

HALF_LIFE_DAYS, MEMORY_DAYS = 14, 91  # of the weight of past sales
TRUSTED_UNITS = 10  # recent units at which their Poisson error is that of a forecast, about 30%
SEASON_YEARS = 1, 2  # of history, between which the forecast comes to know the season and is left as it is
FURTHER_DAYS = 28  # for which the life cycle goes on past the greatest age that the history has seen


def with_recent_pace(goods: Merchandise, panel: Panel, overridden: Bools) -> Merchandise:
    """The forecast of each style with an end date, moved towards that from its recent sales. A style with an
    override or a named season keeps its forecast."""
    now, horizon = len(panel.periods), goods.horizon
    trust = np.interp(now / panel.freq.year, SEASON_YEARS, (1, 0))
    if not trust or not len(rows := np.flatnonzero(~np.isnan(panel.listing("end_date")))):
        return goods
    part = panel if len(rows) == len(panel) else panel.select(rows)
    past = np.arange(max(now - panel.freq.periods_in(MEMORY_DAYS), 0), now)
    lift, demand = _lift(part, past[0], horizon), part.demand[:, past]
    weight = 0.5 ** ((now - 1 - past) * panel.freq.days / HALF_LIFE_DAYS) * ~np.isnan(demand)
    units, exposure = np.nansum(demand * weight, axis=1), (lift[:, : len(past)] * weight).sum(axis=1)
    ahead = ratio(units, exposure, 0)[:, None] * lift[:, len(past) :] * part.on_sale(horizon)
    for uplift in part.drivers_of(Kind.UPLIFT):
        ahead *= part.filled(uplift, horizon)[:, now:]

    keys, count = goods.stock.of_series[rows], goods.style.max() + 1
    style = np.where((keys >= 0) & (exposure > 0), goods.style[keys], count)
    known = goods.stock.any_series(np.isin(np.arange(len(panel)), rows[exposure > 0]))
    forecast = _sums(goods.mean, np.where(known, goods.style, count), count)
    if "season_like" in panel.items.columns:
        overridden = overridden | panel.items["season_like"].is_not_null().to_numpy()
    free = np.bincount(goods.style, goods.stock.any_series(overridden)) == 0
    sold = _sums(units, style, count)
    power = trust * free * sold / (sold + TRUSTED_UNITS)
    factor = (ratio(_sums(ahead, style, count), forecast, 1) ** power[:, None]).astype(np.float32)[
        goods.style
    ]
    return replace(goods, mean=goods.mean * factor, variance=goods.variance * factor)


def _sums(values: Floats, groups: Ints, count: int) -> Floats:
    """Of the first ``count`` groups."""
    sums = group_sums(values, groups)[:count]
    return np.pad(sums, [(0, count - len(sums))] + [(0, 0)] * (values.ndim - 1))


def _lift(panel: Panel, first: int, horizon: int) -> Floats:
    """What prices, the plan and age multiply demand by, from the period ``first`` through the horizon."""
    roles, width = planned(roles_of(panel)), len(panel.periods) + horizon
    logs = np.add(*Response.fit(panel, roles).logs(panel, roles, horizon))
    if not len(segments := FixedEffectsGLM.from_panel(panel)):
        return np.asarray(np.exp(logs[:, first:]) + np.zeros((len(panel), 1), np.float32))
    prior = np.full(segments.calendar.shape[2], CALENDAR_STD)
    ceiling = np.append(np.full(len(prior) - 1, np.inf), 0)  # a rise is not carried on
    effects = segments.common_effects(segments.calendar, prior, ceiling, segments.cells(logs))[0]
    seen = (segments.calendar[..., -1] * ~np.isnan(segments.counts)).max()
    ages = age_columns(panel, np.arange(len(panel)), np.arange(first, width)[None])
    ages[..., -1] = np.minimum(ages[..., -1], seen + AGE_WEIGHT * FURTHER_DAYS / SEGMENT_DAYS)
    return np.asarray(np.exp(logs[:, first:] + ages @ effects[-ages.shape[2] :]))
