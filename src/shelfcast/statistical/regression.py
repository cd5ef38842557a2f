"""Drivers as regressors, and least squares that stays sane when a driver barely varied."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shelfcast.core.arrays import Floats, known_mean, ratio
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.statistical.per_series import SeriesModel

MOST_LABELS = 40
LARGEST_EFFECT = 10.0  # the prior's standard deviation for a driver's effect, in multiples of mean demand
SIGNS = {Kind.PRICE: -1, Kind.DISCOUNT: 1}


@dataclass(frozen=True)
class Term:
    """A numeric driver, or one ``label`` of a categorical one."""

    driver: str
    kind: Kind
    label: str = ""

    @property
    def name(self) -> str:
        return f"{self.driver}={self.label}" if self.label else self.driver


@dataclass(frozen=True, kw_only=True)
class WithDrivers(SeriesModel):
    """``drivers`` names the known-ahead columns to use, by default all. Fitting turns them into ``terms``."""

    uses = ("season", "plan")

    drivers: tuple[str, ...] | None = None
    terms: tuple[Term, ...] = ()

    def settled(self, panel: Panel) -> Self:
        usable = {d.name: d for d in panel.drivers if d.known and d.kind not in (Kind.OPEN, Kind.UPLIFT)}
        names = tuple(usable) if self.drivers is None else self.drivers
        needed = f"columns that are known ahead: {', '.join(usable) or 'this data has none'}"
        self.require("drivers", set(names) <= set(usable), needed)
        return replace(self, terms=tuple(term for name in names for term in _terms(usable[name], panel)))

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
                values = driver.filled(panel.periods, horizon)
                filled[term.driver] = np.where(
                    np.isnan(values), known_mean(values, otherwise=0)[:, None], values
                )
            if not term.label:
                columns[:, index] = filled[term.driver]
            elif term.label in driver.labels:
                columns[:, index] = filled[term.driver] == driver.labels.index(term.label)
        return columns

    def driver_spreads(self, demand: Floats, columns: Floats) -> Floats:
        """The prior's standard deviation for each coefficient; 0 where the history never saw it vary."""
        shown = ~np.isnan(demand)[:, None]
        low, high = (
            columns.min(axis=2, where=shown, initial=np.inf),
            columns.max(axis=2, where=shown, initial=-np.inf),
        )
        varied = high - low > 1e-6 * np.abs(high)
        # A price is measured against itself, so that one odd cent does not pass for its whole range.
        size = np.where(
            np.array([term.kind is Kind.PRICE for term in self.terms], np.bool_), high, high - low
        )
        return np.abs(
            ratio(LARGEST_EFFECT * np.nan_to_num(known_mean(demand))[:, None], np.where(varied, size, 0), 0)
        )

    def signs(self, others: int) -> Floats:
        """The sign that each term's coefficient must not go against, then 0 for ``others`` columns."""
        return np.array(
            [0 if term.label else SIGNS.get(term.kind, 0) for term in self.terms] + [0] * others, np.float64
        )


@dataclass(frozen=True, eq=False)
class Regression:
    """``spreads`` is 0 for the columns that were left out. ``freedom`` is the errors' degrees of freedom."""

    coefficients: Floats
    spreads: Floats
    variance: Floats
    freedom: Floats
    covariance: Floats


def regress(values: Floats, columns: Floats, spreads: Floats, signs: Floats) -> Regression:
    """Least squares for each series, skipping NaN values, under weak normal priors of the given ``spreads``.

    A coefficient that comes out against its sign is held at 0.

    >>> line = np.array([[[1.0, 1, 1], [0, 1, 2]]])
    >>> regress(np.array([[1.0, 3, 5]]), line, np.full((1, 2), np.inf), np.zeros(2)).coefficients.round(6)
    array([[1., 2.]])
    """
    shown = ~np.isnan(values)
    values, columns, count = np.nan_to_num(values), np.where(shown[:, None], columns, 0), shown.sum(axis=1)
    gram, moments = _gram(columns), columns @ values[..., None]
    variance, settling = ratio(np.vecdot(values, values), count, 0) / 100, 2
    while True:
        inverse = _inverse(gram, spreads, variance)
        coefficients = (inverse @ moments)[..., 0]
        errors = values - (coefficients[:, None] @ columns)[:, 0]
        freedom = count - np.einsum("sij,sij->s", inverse, gram)
        variance = np.vecdot(errors, errors) / np.maximum(freedom, 1)
        against, settling = coefficients * signs < 0, settling - 1
        if settling <= 0 and not against.any():
            return Regression(coefficients, spreads, variance, freedom, inverse * variance[:, None, None])
        spreads = np.where(against & (settling <= 0), 0, spreads)


def coefficient_errors(values: Floats, columns: Floats, spreads: Floats, variance: Floats) -> Floats:
    """The covariance of the coefficients, from the periods in which ``values`` is not NaN."""
    gram = _gram(np.where(np.isnan(values)[:, None], 0, columns))
    return _inverse(gram, spreads, variance) * variance[:, None, None]


def parameter_errors(slopes: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """What uncertain parameters add to the variance of each forecast, and of their sum.

    ``slopes`` is series by parameters by periods: how the forecasts move with each parameter.
    """
    moved = covariance @ slopes
    return (moved * slopes).sum(axis=1).clip(0), np.vecdot(moved.sum(axis=2), slopes.sum(axis=2)).clip(0)


def _terms(driver: Driver, panel: Panel) -> list[Term]:
    if not driver.labels:
        return [Term(driver.name, driver.kind)]
    codes = np.nan_to_num(driver.values[:, : len(panel.periods)]).astype(np.int32)
    counts = np.bincount(codes.ravel(), minlength=len(driver.labels))[1:]
    common = sorted(code for code in np.argsort(-counts, kind="stable")[:MOST_LABELS] if counts[code])
    return [Term(driver.name, driver.kind, driver.labels[code + 1]) for code in common]


def _gram(columns: Floats) -> Floats:
    return columns @ columns.transpose(0, 2, 1)


def _inverse(gram: Floats, spreads: Floats, variance: Floats) -> Floats:
    """The inverse of the penalised Gram matrix, with zeros for the columns left out."""
    diagonal, eye = np.einsum("sii->si", gram), np.eye(gram.shape[1])
    scale = ratio(spreads > 0, np.sqrt(diagonal), 0)
    penalty = ratio(variance[:, None], spreads**2, 0) * scale**2 + 1e-11 + (scale == 0)
    scales = scale[:, None] * scale[..., None]
    return np.asarray(np.linalg.inv(gram * scales + penalty[:, None] * eye) * scales)
