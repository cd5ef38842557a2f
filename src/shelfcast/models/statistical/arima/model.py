"""Regression with seasonal ARIMA errors, and its special cases AR, MA and ARMA."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints, ratio, widen
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.seasonality import profiles, season_index
from shelfcast.models.statistical.arima.kalman import DERIVATIVE_STEP, Process
from shelfcast.models.statistical.arima.order_selection import differenced, differences_needed, search
from shelfcast.models.statistical.blocks import shown_count, trend_clock
from shelfcast.models.statistical.intervals import forecast_variances
from shelfcast.models.statistical.least_squares import (
    Regression,
    coefficient_errors,
    explained,
    parameter_errors,
    regress,
)
from shelfcast.models.statistical.regressors import WithDrivers

STRONG_SEASON = (
    0.64  # the seasonal strength above which the season is differenced away (Wang, Smith and Hyndman 2006)
)
LIMITS = {"p": 60, "d": 2, "q": 60, "seasonal_p": 2, "seasonal_d": 1, "seasonal_q": 2}
OTHER_SIGNS = 1, 0, 0  # of the columns after the drivers: the seasonal profile, the mean and the drift
PARTS = ("ar", "ma", "seasonal_ar", "seasonal_ma")


@dataclass(frozen=True, kw_only=True)
class ARIMA(WithDrivers):
    """Seasonal ARIMA with planned drivers as regressors; any order that you do not give is chosen.

    Once ``p``, ``d`` and ``q`` are all given, so are the seasonal orders: those left out are 0. ``constant``
    is the mean of an undifferenced series, and the drift of one that is differenced once.

    >>> panel = Panel.from_arrays([[10, 12, 15, 16, 19, 20]], "year")
    >>> ARIMA(p=0, d=1, q=0, constant=True).fit(panel, 2).predict(panel).mean.round(3).tolist()
    [[22.0, 24.0]]
    """

    name = "arima"
    highest_order: ClassVar[int] = 3  # that the search goes to

    p: int | None = None
    d: int | None = None
    q: int | None = None
    seasonal_p: int | None = None
    seasonal_d: int | None = None
    seasonal_q: int | None = None
    constant: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for setting, limit in LIMITS.items():
            order = getattr(self, setting)
            valid = order is None or (isinstance(order, int | np.integer) and 0 <= order <= limit)
            self.require(setting, bool(valid), f"a whole number from 0 to {limit}, or leave it to be chosen")

    def seasons(self, panel: Panel) -> Arrays:
        """Daily and weekly data have their season as a regressor, unless seasonal orders are given.

        Seasonal lags of 52 weeks need more years than shops have, and differencing by 7 days would repeat a
        holiday in the next week's forecast.
        """
        as_regressor = not (
            panel.freq.months or self._given or self.seasonal_p or self.seasonal_d or self.seasonal_q
        )
        found = profiles(panel, borrow=as_regressor)
        return {
            "strength": found["strength"] * (not as_regressor),
            "profile": (found["own"] - 1) * as_regressor,
        }

    def estimate_scaled(self, panel: Panel, seasons: Arrays, unit: Floats) -> Arrays:
        demand, columns = panel.demand, self._columns(panel, seasons["profile"], 0)
        spreads = np.hstack(
            [self.driver_spreads(demand, columns, unit), unit, np.full((len(panel), 2), np.inf)]
        )
        differences = self._differences(panel, seasons["strength"], columns, spreads)
        spreads[:, -2:][(differences.sum(axis=1)[:, None] != [0, 1]) | (self.constant is False)] = 0
        slots, lowest, highest = self._bounds(panel)
        process = Process(np.zeros((len(panel), sum(slots))), lowest, differences, slots, panel.freq.season)

        def errors(regression: Regression) -> Floats:
            return ratio(demand - explained(regression.coefficients, columns), unit, demand)

        def regressed(process: Process) -> Regression:
            white = _whitened(process, demand, columns)[0]
            return regress(white[:, 0], white[:, 1:], spreads, self.signs(*OTHER_SIGNS))

        found = regressed(process)
        process = search(errors(found), lowest, highest, process, (found.spreads > 0).sum(axis=1))
        for tolerance in (1e-2, 1e-4):  # the regression and its errors' process barely depend on each other
            process = replace(process, partials=process.fit(errors(found), tolerance=tolerance)[0])
            found = regressed(process)
            weak = (spreads[:, -1] > 0) & (found.coefficients[:, -1] ** 2 < 2 * found.covariance[:, -1, -1])
            if self.constant is None and weak.any():  # the AIC's test of the drift
                spreads[weak, -1] = 0
                found = regressed(process)
        return _summary(process, found, demand - explained(found.coefficients, columns))

    def expected_scaled(self, panel: Panel, estimates: Arrays) -> Floats:
        predicted, variances = self.one_step(panel, estimates)
        return np.where(np.isnan(variances), panel.demand, predicted)

    def one_step(self, panel: Panel, estimates: Arrays) -> tuple[Floats, Floats]:
        """The one-step prediction of each past period, and its variance in units of a shock's."""
        regular = explained(estimates["coefficients"], self._columns(panel, estimates["profile"], 0))
        process = _process(estimates, panel.freq.season)
        predicted, variances, _ = process.predictions((panel.demand - regular)[:, None])
        return regular + predicted[:, 0], variances

    def shocks(self, errors: Floats, estimates: Arrays, horizon: int) -> Floats:
        """The variance of the shock in each period ahead, given the standardised past ``errors``."""
        return np.asarray(estimates["variance"][:, None].repeat(horizon, axis=1))

    def outlook_scaled(self, panel: Panel, estimates: Arrays, horizon: int, intervals: bool) -> Arrays:
        process = _process(estimates, panel.freq.season)
        columns = self._columns(panel, estimates["profile"], horizon)
        regular, shock = explained(estimates["coefficients"], columns), estimates["variance"]
        errors = widen(panel.demand, columns.shape[2]) - regular
        white, predicted, variances, responses = _whitened(
            process, errors, columns[:, : None if intervals else 0], horizon
        )
        noise, total = forecast_variances(self.shocks(white[:, 0, :-horizon], estimates, horizon), responses)
        # What the filter does not know of the present state, after gaps or a short history.
        noise += shock[:, None] * (variances[:, -horizon:] - (responses**2).cumsum(axis=1)).clip(0)
        found = {"mean": (regular + predicted[:, 0])[:, -horizon:], "noise": noise}
        if not intervals:
            return found
        covariance = coefficient_errors(white[:, 0], white[:, 1:], estimates["spreads"], shock)
        from_regression = parameter_errors((columns - predicted[:, 1:])[..., -horizon:], covariance)
        from_process = _process_errors(process, errors, predicted[:, 0, -horizon:])
        return found | {
            "variance": noise + from_regression[0] + from_process[0],
            "total": total + from_regression[1] + from_process[1],
        }

    def describe(self, estimates: Arrays) -> Arrays:
        (p, q, seasonal_p, seasonal_q), (d, seasonal_d) = estimates["orders"].T, estimates["differences"].T
        table = dict(zip(LIMITS, (p, d, q, seasonal_p, seasonal_d, seasonal_q), strict=True))
        for part, values in zip(PARTS, _process(estimates, 1).coefficients(), strict=True):
            table |= {f"{part}{lag}": column for lag, column in enumerate(values.T, 1)}
        *drivers, season, mean, drift = estimates["coefficients"].T
        table |= {"scale": self.scales(estimates), "mean": mean, "drift": drift, "season": season}
        table |= {name: estimates[name] for name in ("variance", "log_likelihood")}
        return table | {
            f"{term.name}_effect": column for term, column in zip(self.terms, drivers, strict=True)
        }

    @property
    def _given(self) -> bool:
        return None not in (self.p, self.d, self.q)

    def _seasonal_order(self, order: int | None, freq: Freq) -> int | None:
        """The order that holds at this frequency; None where it is to be chosen."""
        if freq is Freq.YEAR or (order is None and (self._given or freq is Freq.WEEK)):
            return 0
        return order

    def _bounds(self, panel: Panel) -> tuple[tuple[int, ...], Ints, Ints]:
        """The highest orders of all, then each series' lowest and highest."""
        seasonal = [self._seasonal_order(order, panel.freq) for order in (self.seasonal_p, self.seasonal_q)]
        given, most = (self.p, self.q, *seasonal), (self.highest_order, self.highest_order, 1, 1)
        slots = tuple(
            int(limit if order is None else order) for order, limit in zip(given, most, strict=True)
        )
        lowest = np.tile([order or 0 for order in given], (len(panel), 1))
        short = (shown_count(panel.demand) < 2 * panel.freq.season)[:, None] & (np.arange(4) >= 2)
        return slots, lowest, np.where(short, lowest, slots)

    def _columns(self, panel: Panel, profile: Floats, horizon: int) -> Floats:
        """Series by drivers, seasonal profile, mean and drift by periods."""
        season = profile[:, None, season_index(panel.periods, horizon)]
        constants = np.ones(season.shape), trend_clock(panel.demand, horizon)[:, None]
        return np.concatenate([self.driver_columns(panel, horizon), season, *constants], axis=1)

    def _differences(self, panel: Panel, strength: Floats, columns: Floats, spreads: Floats) -> Ints:
        """Series by d and seasonal D, judged on what the regressors leave."""
        found = regress(panel.demand, columns[:, :-1], spreads[:, :-1], self.signs(*OTHER_SIGNS[:-1]))
        errors = panel.demand - explained(found.coefficients[:, :-1], columns[:, :-2])
        cycle, given = panel.freq.season, self._seasonal_order(self.seasonal_d, panel.freq)
        strong = (strength > STRONG_SEASON) & (shown_count(panel.demand) >= 2 * cycle)
        seasonal = strong if given is None else np.full(len(panel), given > 0)
        needed = np.minimum(differences_needed(differenced(errors, cycle, seasonal)), 2 - seasonal)
        return np.stack([needed if self.d is None else np.full(len(panel), self.d), seasonal], axis=1)


@dataclass(frozen=True, kw_only=True)
class ARMA(ARIMA):
    """ARIMA without differencing, for demand that keeps returning to one level."""

    name = "arma"

    d: int | None = 0
    seasonal_d: int | None = 0


@dataclass(frozen=True, kw_only=True)
class AR(ARMA):
    """Autoregression: demand follows from its own last ``p`` periods."""

    name = "ar"
    highest_order = 8

    q: int | None = 0
    seasonal_q: int | None = 0


@dataclass(frozen=True, kw_only=True)
class MA(ARMA):
    """Moving average of errors: a surprise shows for ``q`` more periods and is then gone."""

    name = "ma"
    highest_order = 8

    p: int | None = 0
    seasonal_p: int | None = 0


def _summary(process: Process, found: Regression, errors: Floats) -> Arrays:
    free = process.free
    loss = process.slopes(errors, np.arange(len(errors)), process.partials, np.zeros_like(free), True)[0]
    freedom = found.freedom - free.sum(axis=1)
    return {
        "partials": process.partials,
        "orders": process.orders,
        "differences": process.differences,
        "slots": np.tile(process.slots, (len(errors), 1)),
        "coefficients": np.where((freedom > 0.5)[:, None], found.coefficients, np.nan),
        "spreads": found.spreads,
        "variance": found.variance * found.freedom / np.maximum(freedom, 1),
        "log_likelihood": -loss - found.count / 2 * (np.log(2 * np.pi) + 1),
    }


def _process(estimates: Arrays, cycle: int) -> Process:
    slots = tuple(estimates["slots"][0])
    return Process(estimates["partials"], estimates["orders"], estimates["differences"], slots, cycle)


def _whitened(process: Process, values: Floats, columns: Floats, horizon: int = 0) -> tuple[Floats, ...]:
    """The values, then the columns, as independent errors of one variance; and `Process.predictions`.

    Least squares on these is generalised least squares on the originals.
    """
    stacked = np.concatenate([values[:, None], columns], axis=1)
    predicted, variances, responses = process.predictions(stacked, horizon)
    stacked -= predicted
    stacked *= variances[:, None] ** -0.5
    return stacked, predicted, variances, responses


def _process_errors(process: Process, errors: Floats, ahead: Floats) -> tuple[Floats, Floats]:
    """What uncertain ARMA coefficients add to the variances of the forecasts ``ahead``: the delta method."""
    free, horizon = process.free, ahead.shape[1]
    rows, slots = np.nonzero(free)
    nudged = process.partials[rows] + DERIVATIVE_STEP * (slots[:, None] == np.arange(free.shape[1]))
    others = Process(nudged, process.orders[rows], process.differences[rows], process.slots, process.cycle)
    moved = others.predictions(errors[rows, None])[0][:, 0, -horizon:]
    slopes = np.zeros((*free.shape, horizon))
    slopes[rows, slots] = (moved - ahead[rows]) / DERIVATIVE_STEP
    information = np.nan_to_num(process.slopes(errors, np.arange(len(free)), process.partials, free, True)[2])
    # Partials lie within (-1, 1), whose uniform variance of 1/3 limits how uncertain they can be.
    return parameter_errors(slopes, np.linalg.inv(information + 3 * np.eye(free.shape[1])))
