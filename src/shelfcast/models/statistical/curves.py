"""The base of models that fit a curve through recent, seasonally adjusted demand."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, known_mean, latest_known, ratio
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.seasonality import profiles, season_index
from shelfcast.models.statistical.blocks import shown_count, trend_clock
from shelfcast.models.statistical.per_series import SeriesModel

LOWEST_FACTOR = 0.2  # periods in a deeper trough of the season say too little about the curve
STEEPEST = 6.0  # a curve may rise above the highest demand at most this many times as fast as the history did
WANDER_POWER = 1.5  # the variance of a departure from the curve grows faster than a random walk's (1)
GROWTH_PERIODS = 4  # the latest periods, which must all show growth before it is compounded
GROWTH_MARGIN, MAX_COMPOUNDING = (
    1.5,
    50,
)  # the ceiling compounds for this many times the periods, up to so many


@dataclass(frozen=True, kw_only=True)
class CurveModel(SeriesModel):
    """``window`` is the number of latest periods with demand that the curve is fitted to."""

    uses = ("season",)
    windows: ClassVar[dict[Freq, int]]
    min_history: ClassVar[int]

    window: int | None = None
    seasonal: bool = True

    def __post_init__(self) -> None:
        enough = self.window is None or self.window >= self.min_history
        self.require("window", enough, f"{self.min_history} periods or more")

    @abstractmethod
    def fit_curve(self, values: Floats, times: Floats) -> Arrays:
        """Parameters for rows of values at times from 1, both padded with NaN at the end."""

    @abstractmethod
    def curve(self, estimates: Arrays, times: Floats) -> Floats:
        """The curve's values."""

    def seasons(self, panel: Panel) -> Arrays:
        flat = np.ones((len(panel), panel.freq.season), np.float32)
        return {"season": profiles(panel)["own"] if self.seasonal else flat}

    def estimate(self, panel: Panel, seasons: Arrays) -> Arrays:
        values = self._adjusted(panel, seasons)
        positions = np.argsort(np.isnan(values), axis=1, kind="stable")[:, : self._window(panel)]
        values, first = np.take_along_axis(values, positions, axis=1), positions[:, 0]
        times = np.where(np.isnan(values), np.nan, positions - first[:, None] + 1)
        with np.errstate(all="ignore"):
            found = self.fit_curve(values, times)
        served = shown_count(values) >= self.min_history
        return found | {"first_day": panel.periods.starts(first).astype(np.int64), "served": served}

    def expected(self, panel: Panel, estimates: Arrays) -> Floats:
        return self._path(panel, estimates, 0)[0] * estimates["season"][:, season_index(panel.periods)]

    def outlook(self, panel: Panel, estimates: Arrays, horizon: int) -> Arrays:
        (path, times), values = self._path(panel, estimates, horizon), self._adjusted(panel, estimates)
        errors = values - path[:, :-horizon]
        factors = estimates["season"][:, season_index(panel.periods, horizon)]
        count, past = shown_count(errors), np.where(np.isnan(errors), np.nan, times[:, :-horizon])
        noise = ratio(np.nansum(errors**2, axis=1), np.maximum(count - 2, 0))
        centre = known_mean(past)[:, None]
        # A straight line's leverage stands in for the curve's.
        spread = np.nansum((past - centre) ** 2, axis=1, keepdims=True)
        leverage = ratio(1, count)[:, None] + ratio((times[:, -horizon:] - centre) ** 2, spread)
        # Autocorrelated errors show that demand drifts away from the curve, so the variance grows with time.
        steps = known_mean(np.diff(errors) ** 2, otherwise=0)
        wander = (steps * (1 - ratio(steps, 2 * noise, 1)).clip(0))[:, None] * np.arange(
            1, horizon + 1
        ) ** WANDER_POWER
        passing, lasting = (
            part * factors[:, -horizon:] ** 2 for part in (noise[:, None], noise[:, None] * leverage + wander)
        )
        total = passing.sum(axis=1) + np.sqrt(lasting).sum(axis=1) ** 2
        return {"mean": (path * factors)[:, -horizon:], "variance": passing + lasting, "total": total}

    def _window(self, panel: Panel) -> int:
        return self.window or self.windows[panel.freq]

    def _adjusted(self, panel: Panel, seasons: Arrays) -> Floats:
        factors = seasons["season"][:, season_index(panel.periods)]
        return latest_known(ratio(panel.demand, factors * (factors > LOWEST_FACTOR)), self._window(panel))

    def _path(self, panel: Panel, estimates: Arrays, horizon: int) -> tuple[Floats, Floats]:
        """The curve over the history and the horizon, and each period's time on it."""
        first = panel.periods.position_of(estimates["first_day"].astype("M8[D]"))
        times = trend_clock(panel.demand, horizon) - first[:, None] + 1.0
        with np.errstate(all="ignore"):
            path = self.curve(estimates, np.where(times >= 1, times, np.nan))
        if horizon:
            path[:, -horizon:] = np.minimum(
                path[:, -horizon:], _ceiling(self._adjusted(panel, estimates), horizon)
            )
        return np.where(estimates["served"][:, None], np.maximum(path, 0), np.nan), times


def _ceiling(values: Floats, horizon: int) -> Floats:
    """The highest forecast that the history supports. So that one spike cannot raise it, the slope is
    measured to the second highest value, and growth is compounded at the lowest rate of the latest
    periods."""
    steps, ranked = np.arange(1, horizon + 1), np.sort(np.pad(np.fmax(values, 0), ((0, 0), (1, 0))), axis=1)
    slope = ratio(ranked[:, -2] - np.fmin.reduce(values, axis=1), shown_count(values) - 2, 0).clip(0)
    growth = ratio(values[:, 1:], values[:, :-1], 0)[:, -GROWTH_PERIODS:].min(axis=1, initial=2)
    compounded = np.fmax(growth, 1)[:, None] ** np.minimum(GROWTH_MARGIN * steps, MAX_COMPOUNDING)
    return np.asarray(
        np.maximum(ranked[:, -1:] + STEEPEST * slope[:, None] * steps, ranked[:, -1:] * compounded)
    )
