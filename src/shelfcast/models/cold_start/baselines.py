"""The simple forecasts of a launch, which look-alikes have to beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shelfcast.core.arrays import Floats, Ints, carry_forward
from shelfcast.core.distribution import LEVELS
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.moments import moments
from shelfcast.core.panel import Panel
from shelfcast.features.response.lift import Lift
from shelfcast.models.cold_start.attributes import Traits
from shelfcast.models.cold_start.launch_curves import LaunchCurves
from shelfcast.models.cold_start.similarity import LAUNCHED, RECENCY, SEASON, matches
from shelfcast.models.cold_start.snapshot import ROWS_AT_ONCE


@dataclass(frozen=True, kw_only=True)
class ColdStartBaseline(Model):
    """Serves new series only, with what some past launches sold at the same age."""

    neighbours: ClassVar[int] = 0  # all of them

    def fit(self, panel: Panel, horizon: int) -> "FittedYardstick":
        return FittedYardstick(horizon, self.neighbours)


class MedianLaunch(ColdStartBaseline):
    """All past launches, so that its median is the median launch at the same age."""

    name = "median launch"


class NearestLaunches(ColdStartBaseline):
    """The ten past launches whose attributes match best, each attribute counting the same."""

    name = "nearest neighbours"
    neighbours = 10


@dataclass(frozen=True)
class FittedYardstick(Fitted):
    horizon: int
    neighbours: int

    def predict(self, panel: Panel) -> Forecast:
        lives = LaunchCurves.of(panel, self.horizon, (), Lift({}))
        mean, grid = (
            np.full((len(panel), self.horizon), np.nan),
            np.zeros((len(panel), self.horizon, len(LEVELS))),
        )
        rows = np.flatnonzero(~panel.started & (lives.launch < lives.now + self.horizon))
        past = np.flatnonzero(lives.launched & (lives.launch > 0))
        if len(rows) and len(past):
            past = past[np.argsort(-lives.launch[past], kind="stable")]  # a tie goes to the latest
            at = lives.launch[past, None].astype(np.int64) + np.arange(self.horizon)
            sold = np.where(at < lives.now, panel.actual[past[:, None], at.clip(max=lives.now - 1)], np.nan)
            sold = sold[self._nearest(lives, rows, past)] if self.neighbours else sold[None]
            ages = (lives.now + np.arange(self.horizon) - lives.launch[rows, None]).astype(np.int64).clip(0)
            which = np.arange(len(rows))[:, None] % len(sold)
            grid[rows] = np.stack([carry_forward(level)[which, ages] for level in _quantiles(sold)], axis=-1)
            mean[rows] = moments(grid[rows], panel.is_integer[rows])[0]
        return Forecast.from_grid(panel, mean, grid)

    def _nearest(self, lives: LaunchCurves, rows: Ints, past: Ints) -> Ints:
        traits, found = Traits.of(lives.panel, lives.price), []
        for start in range(0, len(rows), ROWS_AT_ONCE):
            block = rows[start : start + ROWS_AT_ONCE]
            score = np.zeros((len(block), len(past)), np.float32)
            for name, match in matches(lives, traits, block, past):
                score += 0 if name in (LAUNCHED, RECENCY, SEASON) else match
            found.append(np.argsort(-score, axis=1, kind="stable")[:, : self.neighbours])
        return np.concatenate(found)


def _quantiles(sold: Floats) -> Floats:
    """Levels by series by ages: the quantiles over launches (axis 1), skipping NaN."""
    ordered, last = np.sort(sold, axis=1), np.maximum((~np.isnan(sold)).sum(axis=1, keepdims=True) - 1, 0)
    found = []
    for position in LEVELS[:, None, None, None] * last:
        low, high = (
            np.take_along_axis(ordered, f(position).astype(np.int64), 1) for f in (np.floor, np.ceil)
        )
        found.append((low + (high - low) * (position % 1))[:, 0])
    return np.array(found)
