"""The simple forecasts that every other model has to beat."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, carry_forward, known_mean, latest_known, ratio, widen
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel

DEFAULT_WINDOWS = {"day": 28, "week": 13}  # other periods take 6


@dataclass(frozen=True, kw_only=True)
class Mean(Model):
    """The mean of the latest periods that showed demand.

    ``window`` defaults to 28 days, 13 weeks, or 6 longer periods.

    >>> panel = Panel.from_arrays([[4, 6, 8]])
    >>> Mean(window=2).fit(panel, 2).predict(panel).mean.tolist()
    [[7.0, 7.0]]
    """

    name = "mean"
    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            self.require_counts(window=100_000)

    def fit(self, panel: Panel, horizon: int) -> "FittedMean":
        return FittedMean(horizon, self.window or DEFAULT_WINDOWS.get(panel.freq, 6))


@dataclass(frozen=True, kw_only=True)
class Naive(Model):
    """The last period that showed demand, repeated."""

    name = "naive"

    def fit(self, panel: Panel, horizon: int) -> "FittedNaive":
        return FittedNaive(horizon, 1)


@dataclass(frozen=True, kw_only=True)
class SeasonalNaive(Model):
    """The same weekday last week, or the same period last year."""

    name = "seasonal-naive"
    uses = ("season",)

    def fit(self, panel: Panel, horizon: int) -> "FittedNaive":
        return FittedNaive(horizon, panel.freq.season)


@dataclass(frozen=True)
class FittedMean(Fitted):
    horizon: int
    window: int

    def predict(self, panel: Panel) -> Forecast:
        level = known_mean(latest_known(panel.demand, self.window))
        return Forecast.from_moments(panel, np.repeat(level[:, None], self.horizon, axis=1))

    def fitted_values(self, panel: Panel) -> Floats:
        shown = ~np.isnan(panel.demand)
        closed_up = np.take_along_axis(panel.demand, np.argsort(~shown, axis=1, kind="stable"), axis=1)
        sums = np.pad(np.nancumsum(closed_up, axis=1), ((0, 0), (1, 0)))
        stop = np.maximum(shown.cumsum(axis=1) - shown, shown)  # the first period stands for itself
        start = np.maximum(stop - self.window, 0)
        return ratio(np.take_along_axis(sums, stop, 1) - np.take_along_axis(sums, start, 1), stop - start)


@dataclass(frozen=True)
class FittedNaive(Fitted):
    horizon: int
    season: int

    def predict(self, panel: Panel) -> Forecast:
        expected = self._expected(panel, self.horizon)
        mean, errors = expected[:, -self.horizon :], panel.demand - expected[:, : -self.horizon]
        step = np.sqrt(known_mean(errors**2, otherwise=mean[:, 0] ** 2 / 4))
        return Forecast.from_moments(
            panel, mean, step[:, None] * np.sqrt(np.arange(self.horizon) // self.season + 1)
        )

    def fitted_values(self, panel: Panel) -> Floats:
        expected = self._expected(panel, 0)
        return np.where(np.isnan(expected), panel.demand, expected)

    def _expected(self, panel: Panel, horizon: int) -> Floats:
        """The latest demand at the same place in the season, or failing that the latest of all."""
        demand = widen(panel.demand, len(panel.periods) + horizon)
        expected = np.full(demand.shape, np.nan)
        expected[:, 1:] = carry_forward(demand)[:, :-1]
        for place in range(min(self.season, demand.shape[1])):
            earlier = carry_forward(demand[:, place :: self.season])[:, :-1]
            later = expected[:, place :: self.season][:, 1:]
            np.copyto(later, earlier, where=~np.isnan(earlier))
        return expected
