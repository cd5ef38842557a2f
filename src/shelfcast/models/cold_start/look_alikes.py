"""The look-alikes of new and young series, and the histories that they rebuild."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, carry_forward, group_sums, known_mean, ratio
from shelfcast.models.cold_start.attributes import categories
from shelfcast.models.cold_start.launch_curves import LaunchCurves
from shelfcast.models.cold_start.links import Links
from shelfcast.models.cold_start.snapshot import Snapshot

SHOWN = 10  # as many as a planner will read through
ROWS_AT_ONCE = 256  # a limit on memory
DISTANCE_POWER = 2  # the usual one in inverse distance weighting (Shepard, 1968)
OTHER_CATEGORY = 0.5  # added to the distance, since planners compare within a category where they can
NAMED_PERIODS = 1.0  # look-alikes that the user names count as much as this many periods of own sales


@dataclass(frozen=True, eq=False)
class LookAlikes:
    """Pairs of rows, by series and falling ``weight``: ``alike`` is a look-alike of ``series``, ``named`` if
    by the user. A series' weights add up to 1.

    For each of the series, ``rows``, ``rates`` holds its look-alikes' weighted demand at each age from the
    launch, free of season and promotions, and ``rebuilt`` the same in the series' own season and plan.
    """

    series: Ints
    alike: Ints
    weight: Floats
    named: Bools
    rows: Ints
    rates: Floats
    rebuilt: Floats

    @classmethod
    def find(cls, present: Snapshot, rows: Ints, links: Links, ages: int) -> "LookAlikes":
        """The user's own look-alikes where there are any, and otherwise the nearest."""
        curves, named = present.context.curves, (links.series, links.named, np.ones(len(links.series)))
        parts = [named, *_nearest(present, np.setdiff1d(rows, links.series))]
        series, alike, weight = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.lexsort((-weight, series))
        order = order[weight[order] > 0]
        series, alike, weight = series[order], alike[order], weight[order]
        rows, row_of = np.unique(series, return_inverse=True)
        weight = weight / np.bincount(row_of, weight)[row_of]
        # An age that a look-alike has not shown is filled in from its level and the usual shape of a launch.
        levels = curves.by_age(alike, curves.now) / curves.shape
        levels[~curves.launched[alike]] = np.nan
        first = known_mean(levels[:, curves.spans < curves.ramp_up], otherwise=present.level[0][alike])
        filled = carry_forward(np.column_stack([first, levels]))[:, 1:] * curves.shape
        rates = group_sums(weight[:, None] * filled, row_of)[:, curves.span_of(np.arange(ages))]
        periods = curves.launch[rows, None].astype(np.int64) + np.arange(ages)
        rebuilt = rates * curves.exposure[rows[:, None], periods.clip(0, curves.exposure.shape[1] - 1)]
        return cls(series, alike, weight, order < len(links.series), rows, rates, rebuilt)

    def means(self, curves: LaunchCurves, horizon: int) -> Floats:
        """Rows by periods ahead: the look-alikes' rates, scaled by how each series' own sales compare."""
        ages = (np.arange(curves.now + horizon) - curves.launch[self.rows, None]).astype(np.int64)
        rates = np.take_along_axis(self.rates, ages.clip(0, self.rates.shape[1] - 1), 1)
        expected, sold = rates * curves.exposure[self.rows], curves.demand[self.rows]
        prior = NAMED_PERIODS * self.rates[:, : curves.ramp_up].mean(axis=1) + curves.floor
        so_far = expected[:, : curves.now].sum(axis=1, where=~np.isnan(sold))
        scale = (np.nansum(sold, axis=1) + prior) / (so_far + prior)
        return np.asarray(scale[:, None] * expected[:, curves.now :])

    def history(self, curves: LaunchCurves) -> Floats:
        """Rows by past periods: what each would have sold at its look-alikes' rates, had it been there.

        The rise and fall of a launch is taken out, or a model would carry it on as a trend.
        """
        ages = np.arange(min(curves.ramp_up, self.rates.shape[1]))
        level = ratio(self.rates[:, ages], curves.shape[curves.span_of(ages)], 0)
        repeated = level[:, np.arange(-curves.now, 0) % len(ages)]
        return np.asarray(repeated * curves.exposure[self.rows, : curves.now])


def _nearest(present: Snapshot, rows: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Pairs of some rows and the series with sales whose levels should differ least, with their weights."""
    context, pool = present.context, np.flatnonzero(present.level[1] > 0)
    category = categories(context.curves.panel)
    for block in np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE)):
        distances = context.regression.distances(block, pool, context.variances)
        distances += OTHER_CATEGORY * (category[block, None] != category[pool])
        weights = ratio(block[:, None] != pool, distances**DISTANCE_POWER, 0)
        nearest = np.argsort(-weights, axis=1, kind="stable")[:, :SHOWN]
        chosen = np.take_along_axis(weights, nearest, 1)
        yield np.repeat(block, nearest.shape[1]), pool[nearest].ravel(), chosen.ravel()
