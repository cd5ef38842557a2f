"""The simple forecasts of a launch, which the cold-start model has to beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shelfcast.core.arrays import Floats, Ints, carry_forward, ratio
from shelfcast.core.distribution import LEVELS
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.moments import moments
from shelfcast.core.panel import Panel
from shelfcast.features.response.lift import Lift
from shelfcast.models.cold_start.attributes import ItemAttributes
from shelfcast.models.cold_start.launch_curves import LaunchCurves
from shelfcast.models.cold_start.look_alikes import ROWS_AT_ONCE


@dataclass(frozen=True, kw_only=True)
class ColdStartBaseline(Model):
    """Serves new series only, with what some past launches sold at the same age."""

    neighbours: ClassVar[int] = 0  # all of them

    def fit(self, panel: Panel, horizon: int) -> "FittedColdStartBaseline":
        return FittedColdStartBaseline(horizon, self.neighbours)


class MedianLaunch(ColdStartBaseline):
    """All past launches, so that its median is the median launch at the same age."""

    name = "median launch"


class NearestLaunches(ColdStartBaseline):
    """The ten past launches whose attributes match best, each attribute counting the same."""

    name = "nearest neighbours"
    neighbours = 10


@dataclass(frozen=True)
class FittedColdStartBaseline(Fitted):
    horizon: int
    neighbours: int

    def predict(self, panel: Panel) -> Forecast:
        curves = LaunchCurves.from_panel(panel, self.horizon, (), Lift({}))
        mean = np.full((len(panel), self.horizon), np.nan)
        grid = np.zeros((*mean.shape, len(LEVELS)))
        rows = np.flatnonzero(~panel.started & (curves.launch < curves.now + self.horizon))
        past = np.flatnonzero(curves.launched & (curves.launch > 0))
        if len(rows) and len(past):
            past = past[np.argsort(-curves.launch[past], kind="stable")]  # a tie goes to the latest
            at = curves.launch[past, None].astype(np.int64) + np.arange(self.horizon)
            sold = np.where(at < curves.now, panel.actual[past[:, None], at.clip(max=curves.now - 1)], np.nan)
            sold = sold[self._nearest(curves, rows, past)] if self.neighbours else sold[None]
            ages = (curves.now + np.arange(self.horizon) - curves.launch[rows, None]).astype(np.int64).clip(0)
            which = np.arange(len(rows))[:, None] % len(sold)
            grid[rows] = np.stack([carry_forward(level)[which, ages] for level in _quantiles(sold)], axis=-1)
            mean[rows] = moments(grid[rows], panel.is_integer[rows])[0]
        return Forecast.from_grid(panel, mean, grid)

    def _nearest(self, curves: LaunchCurves, rows: Ints, past: Ints) -> Ints:
        """Each attribute scores 1 for a full match. A measure scores 0 from two standard deviations apart."""
        attributes, found = ItemAttributes.from_panel(curves.panel, curves.price), []
        measures = [*attributes.measures.values(), ratio(attributes.price, attributes.price.std(), 0)]
        for block in np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE)):
            scores = [np.maximum(1 - np.abs(x[block, None] - x[past]) / 2, 0) for x in measures]
            scores += [(x[block, None] == x[past]) & (x[past] >= 0) for x in attributes.labels.values()]
            scores += [(x[block] @ x[past].T).toarray() for x in attributes.words.values()]
            found.append(np.argsort(-sum(scores), axis=1, kind="stable")[:, : self.neighbours])
        return np.concatenate(found)


def _quantiles(sold: Floats) -> Floats:
    """Levels by series by ages: the quantiles over launches (axis 1), skipping NaN."""
    ordered, last = np.sort(sold, axis=1), np.maximum((~np.isnan(sold)).sum(axis=1, keepdims=True) - 1, 0)
    position = LEVELS[:, None] * last
    low, high = (np.take_along_axis(ordered, f(position).astype(np.int64), 1) for f in (np.floor, np.ceil))
    return np.asarray(low + (high - low) * (position % 1)).swapaxes(0, 1)
