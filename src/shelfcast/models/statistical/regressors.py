"""The base of models with drivers as regressors: their columns, and whether effects add or multiply."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from shelfcast.core.arrays import Arrays, Bools, Floats, known_mean, ratio
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.models.statistical.least_squares import regress
from shelfcast.models.statistical.per_series import SeriesModel

MAX_LABELS = 40
LARGEST_EFFECT = 10.0  # the prior's standard deviation for a driver's effect, in multiples of mean demand
LOG_EVIDENCE = 5.0  # by how much the log likelihood must favour logarithms
WIDEST_LOG_VARIANCE = 1.5  # beyond it, a lognormal's mean would rest on its far tail
SIGNS = {Kind.PRICE: -1, Kind.DISCOUNT: 1}
MAX_LOG_MEAN = 60  # keeps an exponential finite in single precision


@dataclass(frozen=True)
class Regressor:
    """A numeric driver, or one ``label`` of a categorical one."""

    driver: str
    kind: Kind
    label: str = ""

    @property
    def name(self) -> str:
        return f"{self.driver}={self.label}" if self.label else self.driver


@dataclass(frozen=True, kw_only=True)
class WithDrivers(SeriesModel):
    """``drivers`` names the known-ahead columns to use, by default all. Fitting turns them into ``terms``.

    On the "log" ``scale``, effects multiply. By default a series is put on it when its drivers clearly fit
    better there. A series with a zero always stays in units.
    """

    uses = ("season", "plan")

    drivers: tuple[str, ...] | None = None
    scale: Literal["auto", "units", "log"] = "auto"
    terms: tuple[Regressor, ...] = ()

    def __post_init__(self) -> None:
        self.require_among("scale", "auto", "units", "log")

    @abstractmethod
    def estimate_scaled(self, panel: Panel, seasons: Arrays, unit: Floats) -> Arrays:
        """`estimate` on each series' scale, on which ``unit`` is an effect as large as its mean demand."""

    @abstractmethod
    def expected_scaled(self, panel: Panel, estimates: Arrays) -> Floats:
        """`expected` on each series' scale."""

    @abstractmethod
    def outlook_scaled(self, panel: Panel, estimates: Arrays, horizon: int, intervals: bool) -> Arrays:
        """`outlook` on each series' scale, with ``noise``: the variance that known parameters would leave.

        Without ``intervals``, only that and the mean.
        """

    def settled(self, panel: Panel) -> Self:
        usable = {d.name: d for d in panel.drivers if d.known and d.kind not in (Kind.OPEN, Kind.UPLIFT)}
        names = tuple(usable) if self.drivers is None else self.drivers
        needed = f"a tuple of columns that are known ahead: {', '.join(usable) or 'this data has none'}"
        self.require("drivers", set(names) <= set(usable), needed)
        return replace(self, terms=tuple(term for name in names for term in _terms(usable[name], panel)))

    def estimate(self, panel: Panel, seasons: Arrays) -> Arrays:
        # Later periods may hold a zero, which then counts as half of the least that had sold.
        floor = np.where(self._logged(panel), np.fmin.reduce(panel.demand, axis=1) / 2, 0)
        unit = np.where(floor > 0, 1, known_mean(panel.demand, otherwise=0))[:, None]
        return self.estimate_scaled(_scaled(panel, floor), seasons, unit) | {"floor": floor}

    def expected(self, panel: Panel, estimates: Arrays) -> Floats:
        expected = self.expected_scaled(_scaled(panel, estimates["floor"]), estimates)
        logged = estimates["floor"] > 0
        expected[logged] = _lognormal_mean(expected[logged], estimates["variance"][logged, None])
        return expected

    def means(self, panel: Panel, estimates: Arrays, horizon: int, intervals: bool = False) -> Arrays:
        found = self.outlook_scaled(_scaled(panel, estimates["floor"]), estimates, horizon, intervals)
        logged = estimates["floor"] > 0
        # The variance from uncertain parameters is left out of the lognormal mean. It grows with the size of
        # a price change, and so could make a higher price raise the forecast.
        found["mean"][logged] = _lognormal_mean(found["mean"][logged], found.pop("noise")[logged])
        return found

    def outlook(self, panel: Panel, estimates: Arrays, horizon: int) -> Arrays:
        found, logged = self.means(panel, estimates, horizon, intervals=True), estimates["floor"] > 0
        variance = found["mean"][logged] ** 2 * np.expm1(
            np.minimum(found["variance"][logged], WIDEST_LOG_VARIANCE)
        )
        found["total"][logged] *= ratio(
            np.nansum(variance, axis=1), np.nansum(found["variance"][logged], axis=1), 0
        )
        found["variance"][logged] = variance
        return found

    def scales(self, estimates: Arrays) -> NDArray[Any]:
        return np.where(estimates["floor"] > 0, "log", "units")

    def driver_columns(self, panel: Panel, horizon: int) -> Floats:
        """Series by terms by periods."""
        columns = np.zeros((len(panel), len(self.terms), len(panel.periods) + horizon))
        given = {driver.name: driver for driver in panel.drivers if driver.known}
        filled: dict[str, Floats] = {}
        for index, term in enumerate(self.terms):
            if (driver := given.get(term.driver)) is None:
                raise InputError(
                    f"The {self.name} model was fitted with the column {term.driver!r}, which is not among "
                    "these files' known-ahead columns. Add it, or fit the model again."
                )
            if term.driver not in filled:
                values = driver.filled(panel.periods, horizon, panel.on_promotion)
                usual = known_mean(values, otherwise=0)[:, None]
                filled[term.driver] = np.where(np.isnan(values), usual, values)
            if not term.label:
                columns[:, index] = filled[term.driver]
            elif term.label in driver.labels:
                columns[:, index] = filled[term.driver] == driver.labels.index(term.label)
        return columns

    def driver_spreads(self, demand: Floats, columns: Floats, unit: Floats) -> Floats:
        """The prior's standard deviation for each term's coefficient; 0 where the history saw no change."""
        shown, columns = ~np.isnan(demand)[:, None], columns[:, : len(self.terms)]
        low = columns.min(axis=2, where=shown, initial=np.inf)
        high = columns.max(axis=2, where=shown, initial=-np.inf)
        # A price's effect is scaled by the price, not by its range, which may be a single cent.
        prices = np.array([term.kind is Kind.PRICE for term in self.terms], np.bool_)
        size = np.where(high - low > 1e-6 * np.abs(high), np.where(prices, np.abs(high), high - low), 0)
        return ratio(LARGEST_EFFECT * unit, size, 0)

    def signs(self, *others: int) -> Floats:
        """The sign that each term's coefficient must not go against (0 for none), followed by ``others``."""
        return np.array([0 if term.label else SIGNS.get(term.kind, 0) for term in self.terms] + [*others])

    def _logged(self, panel: Panel) -> Bools:
        """Box and Cox's (1964) test between the two scales, by a regression on the drivers and a line."""
        positive = np.fmin.reduce(panel.demand, axis=1) > 0
        if self.scale != "auto" or not self.terms or not positive.any():
            return np.asarray(positive & (self.scale == "log"))
        logs = np.log(np.where(positive[:, None], panel.demand, np.nan))
        line = np.broadcast_to(
            np.arange(logs.shape[1]) ** np.arange(2)[:, None], (len(logs), 2, logs.shape[1])
        )
        columns = np.concatenate([self.driver_columns(panel, 0), line], axis=1)
        spreads = np.hstack(
            [self.driver_spreads(logs, columns, np.ones((1, 1))), np.full((len(logs), 2), np.inf)]
        )
        relative = np.exp(logs - known_mean(logs)[:, None])  # in geometric means, both errors have one unit
        in_units, in_logs = (
            regress(values, columns, spreads, self.signs(0, 0)) for values in (relative, logs)
        )
        evidence = in_logs.freedom / 2 * np.log((in_units.variance + 1e-12) / (in_logs.variance + 1e-12))
        return np.asarray(positive & (in_logs.spreads[:, :-2] > 0).any(axis=1) & (evidence > LOG_EVIDENCE))


def _scaled(panel: Panel, floor: Floats) -> Panel:
    if not (logged := floor > 0).any():
        return panel
    demand = panel.demand.copy()
    demand[logged] = np.log(np.maximum(demand[logged], floor[logged, None]))
    return panel.with_demand(demand)


def _lognormal_mean(mean: Floats, variance: Floats) -> Floats:
    return np.asarray(
        np.exp(np.minimum(mean, MAX_LOG_MEAN) + np.minimum(np.nan_to_num(variance), WIDEST_LOG_VARIANCE) / 2)
    )


def _terms(driver: Driver, panel: Panel) -> list[Regressor]:
    if not driver.labels:
        return [Regressor(driver.name, driver.kind)]
    codes = np.nan_to_num(driver.values[:, : len(panel.periods)]).astype(np.int32)
    counts = np.bincount(codes.ravel(), minlength=len(driver.labels))[1:]
    common = sorted(code for code in np.argsort(-counts, kind="stable")[:MAX_LABELS] if counts[code])
    return [Regressor(driver.name, driver.kind, driver.labels[code + 1]) for code in common]
