"""Multiple linear regression on drivers, trend and season."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.features.seasonality import season_index
from shelfcast.models.statistical.blocks import shown_count, trend_clock
from shelfcast.models.statistical.intervals import total_variance
from shelfcast.models.statistical.least_squares import (
    coefficient_errors,
    explained,
    parameter_errors,
    regress,
)
from shelfcast.models.statistical.regressors import LARGEST_EFFECT, WithDrivers

MIN_FOR_TREND = 6
MIN_CYCLES = 1.5  # with fewer, a season cannot be told from a trend
MAX_HARMONICS = 25  # the shortest wave is then about two weeks


@dataclass(frozen=True, kw_only=True)
class Linear(WithDrivers):
    """Regression on price, promotions and other planned drivers, with a trend and a season.

    Weekdays, months and quarters have an effect each. In daily and weekly data the year is ``harmonics``
    pairs of waves.

    >>> panel = Panel.from_arrays([np.arange(10, 30, 2)])
    >>> fitted = Linear().fit(panel, 2)
    >>> fitted.predict(panel).mean.round().tolist(), round(fitted.parameters()["trend"][0], 6)
    ([[30.0, 32.0]], 2.0)
    """

    name = "linear"

    trend: bool = True
    seasonal: bool = True
    harmonics: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(
            "harmonics", 0 <= self.harmonics <= MAX_HARMONICS, f"a whole number from 0 to {MAX_HARMONICS}"
        )

    def estimate_scaled(self, panel: Panel, seasons: Arrays, unit: Floats) -> Arrays:
        first_day = panel.periods.starts(np.zeros(len(panel), np.int64)).astype(np.int64)
        columns, demand = self._columns(panel, first_day, 0), panel.demand
        count, (_, cycles) = shown_count(demand)[:, None], self._calendar(panel.periods, 0)
        # Half of the periods may be closed or out of stock, as long as the history stretches far enough.
        span = np.minimum(demand.shape[1] - np.isnan(demand).argmin(axis=1)[:, None], 2 * count)
        spreads = [
            self.driver_spreads(demand, columns, unit),
            np.full(count.shape, np.inf),
            np.where(self.trend & (count >= MIN_FOR_TREND), np.inf, 0),
            np.where(span >= MIN_CYCLES * cycles, LARGEST_EFFECT * unit, 0),
        ]
        found = regress(demand, columns, np.hstack(spreads), self.signs(0, 0, *0 * cycles))
        return {
            "coefficients": np.where(count > 0, found.coefficients, np.nan),
            "errors": np.sqrt(np.einsum("sii->si", found.covariance)),
            "spreads": found.spreads,
            "variance": found.variance,
            "first_day": first_day,
        }

    def expected_scaled(self, panel: Panel, estimates: Arrays) -> Floats:
        return explained(estimates["coefficients"], self._columns(panel, estimates["first_day"], 0))

    def outlook_scaled(self, panel: Panel, estimates: Arrays, horizon: int, intervals: bool) -> Arrays:
        columns, noise = self._columns(panel, estimates["first_day"], horizon), estimates["variance"]
        path = explained(estimates["coefficients"], columns)
        found = {"mean": path[:, -horizon:], "noise": noise[:, None].repeat(horizon, axis=1)}
        if not intervals:
            return found
        covariance = coefficient_errors(panel.demand, columns[..., :-horizon], estimates["spreads"], noise)
        variance, total = parameter_errors(columns[..., -horizon:], covariance)
        total += total_variance(found["noise"], panel.demand - path[:, :-horizon])
        return found | {"variance": variance + found["noise"], "total": total}

    def describe(self, estimates: Arrays) -> Arrays:
        """Each coefficient beside its standard error. One that was left out is 0."""
        names = [*(term.name for term in self.terms), "intercept", "trend"]
        names += [f"season_{number}" for number in range(1, estimates["errors"].shape[1] - len(names) + 1)]
        table = {"scale": self.scales(estimates), "error_std": np.sqrt(estimates["variance"])}
        for index, name in enumerate(names):
            name = f"{name}_{index}" if name in table else name
            table |= {name: estimates["coefficients"][:, index], f"{name}_std": estimates["errors"][:, index]}
        return table

    def _columns(self, panel: Panel, first_day: Ints, horizon: int) -> Floats:
        """Series by drivers, intercept, trend and season by periods."""
        calendar, _ = self._calendar(panel.periods, horizon)
        first = panel.periods.position_of(first_day.astype("M8[D]"))
        times = (trend_clock(panel.demand, horizon) - first[:, None])[:, None]
        parts = np.ones(times.shape), times, np.broadcast_to(calendar, (len(panel), *calendar.shape))
        return np.concatenate([self.driver_columns(panel, horizon), *parts], axis=1)

    def _calendar(self, periods: Periods, horizon: int) -> tuple[Floats, Floats]:
        """The seasonal columns, and the length of the cycle that each belongs to."""
        freq = periods.freq
        effects = freq.season * (self.seasonal and freq not in (Freq.WEEK, Freq.YEAR))
        pairs = self.harmonics * (self.seasonal and not freq.months)
        year = 2 * np.pi * periods.year_share(np.arange(len(periods) + horizon))
        angles, dummies = np.outer(np.arange(1, pairs + 1), year), np.eye(effects, freq.season)
        columns = np.vstack([dummies[:, season_index(periods, horizon)], np.sin(angles), np.cos(angles)])
        return columns, np.repeat([freq.season, freq.year], [effects, 2 * pairs])
