"""Nonlinear trend regression, with the growth curve chosen by an information criterion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints, known_mean, ratio
from shelfcast.core.periods import Freq
from shelfcast.models.statistical.blocks import shown_count
from shelfcast.models.statistical.curves import CurveModel
from shelfcast.models.statistical.levenberg_marquardt import Derivatives, minimise

POLYNOMIALS = ("constant", "linear", "quadratic", "cubic")
EXACT = 1e-10  # a mean square relative error below this is rounding
MAX_AUTOCORRELATION = 0.9  # of the errors, so that a series always keeps some effective periods


@dataclass(frozen=True)
class Growth:
    """A curve ``a * shape(t, b, c)``. ``shape`` also gives its derivatives by b and c, for times up to 1."""

    shape: Callable[[Floats, Floats, Floats], tuple[Floats, ...]]
    starts: tuple[tuple[float, float], ...]
    lowest: tuple[float, ...]
    highest: tuple[float, ...]


def _exponential(t: Floats, b: Floats, _: Floats) -> tuple[Floats, ...]:
    shape = np.exp(b * t)
    return shape, shape * t


def _power(t: Floats, b: Floats, _: Floats) -> tuple[Floats, ...]:
    shape = t**b
    return shape, shape * np.log(t)


def _logistic(t: Floats, b: Floats, c: Floats) -> tuple[Floats, ...]:
    shape = 1 / (1 + np.exp(-b * (t - c)))
    return shape, shape * (1 - shape) * (t - c), shape * (1 - shape) * -b


def _gompertz(t: Floats, b: Floats, c: Floats) -> tuple[Floats, ...]:
    inner = np.exp(np.minimum(-b * (t - c), 6))
    shape = np.exp(-inner)
    return shape, shape * inner * (t - c), shape * inner * -b


_S_STARTS = tuple(product((-8.0, 3.0, 10.0), (0.15, 0.5, 0.85)))
GROWTH = {
    "exponential": Growth(_exponential, ((-2, 0), (0, 0), (2, 0)), (-12,), (12,)),
    "power": Growth(_power, ((-0.5, 0), (0.3, 0), (1.5, 0)), (-3,), (6,)),
    "logistic": Growth(_logistic, _S_STARTS, (-60, -1), (60, 2)),
    "gompertz": Growth(_gompertz, _S_STARTS, (-60, -1), (60, 2)),
}
CURVES = (*POLYNOMIALS, *GROWTH)
SIZES = np.array([1, 2, 3, 4, *(1 + len(growth.lowest) for growth in GROWTH.values())])
# A curve that bends ever faster is charged for more parameters than it has, since a wrong one costs more.
PARAMETER_COUNTS = SIZES + [{"quadratic": 2, "cubic": 4, "exponential": 1}.get(name, 0) for name in CURVES]


@dataclass(frozen=True, kw_only=True)
class Trend(CurveModel):
    """A growth curve through recent demand: polynomial, exponential, power, logistic or Gompertz.

    ``shape`` names one curve or "polynomial"; by default, all compete.

    >>> from shelfcast.core.panel import Panel
    >>> panel = Panel.from_arrays([100 * 1.1 ** np.arange(10)], "year")
    >>> fitted = Trend().fit(panel, 1)
    >>> fitted.parameters()["shape"][0], fitted.predict(panel).mean.round().tolist()
    ('exponential', [[259.0]])
    """

    name = "trend"
    windows: ClassVar = {Freq.DAY: 112, Freq.WEEK: 78, Freq.MONTH: 48, Freq.QUARTER: 24, Freq.YEAR: 20}
    min_history = 3

    shape: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_among("shape", "auto", "polynomial", *CURVES)

    def fit_curve(self, values: Floats, times: Floats) -> Arrays:
        unit, span, count = known_mean(values), np.fmax.reduce(times, axis=1, initial=1), shown_count(values)
        shown, scaled = 1.0 * ~np.isnan(values), np.nan_to_num(ratio(values, unit[:, None]))
        at = np.nan_to_num(times / span[:, None], nan=1)
        found, errors = np.zeros((len(values), len(CURVES), 4)), np.full((len(CURVES), *values.shape), np.nan)
        for name in {"auto": CURVES, "polynomial": POLYNOMIALS}.get(self.shape, (self.shape,)):
            index = CURVES.index(name)
            size = SIZES[index]
            if name in GROWTH:
                found[:, index, :size] = _fit_growth(GROWTH[name], scaled, at, shown)
            else:
                found[:, index, :size] = _fit_polynomial(size, scaled, at, shown)
            enough = count > size + (self.shape != name)
            errors[index, enough] = (shown * (scaled - _values(name, found[:, index], at)))[enough]
        scores = _scores(errors, count)
        best = scores.argmin(axis=0)
        chosen = np.where(scores.min(axis=0)[:, None] < np.inf, found[np.arange(len(values)), best], np.nan)
        return {"shape": best, "coefficients": chosen, "unit": unit, "span": span}

    def curve(self, estimates: Arrays, times: Floats) -> Floats:
        values, at = np.empty(times.shape), times / estimates["span"][:, None]
        for index in np.unique(estimates["shape"]):
            rows = estimates["shape"] == index
            values[rows] = _values(CURVES[index], estimates["coefficients"][rows], at[rows])
        return np.where(np.isnan(times), np.nan, values * estimates["unit"][:, None])

    def describe(self, estimates: Arrays) -> Arrays:
        """The coefficients in units of demand, for t = 1 in the period that starts on ``first_date``."""
        names, span, unit = np.array(CURVES)[estimates["shape"]], estimates["span"], estimates["unit"]
        a, b, c, _ = estimates["coefficients"].T
        power = names == "power"
        growth = np.stack(
            [a * unit / span ** (b * power), b / np.where(power, 1, span), c * span, 0 * a], axis=1
        )
        polynomial = estimates["coefficients"] * unit[:, None] / span[:, None] ** np.arange(4)
        table = np.where(np.isin(names, POLYNOMIALS)[:, None], polynomial, growth)
        table[(np.arange(4) >= SIZES[estimates["shape"], None]) | ~estimates["served"][:, None]] = np.nan
        shapes = {
            "shape": np.where(np.isnan(table[:, 0]), "", names),
            "first_date": estimates["first_day"].astype("M8[D]"),
        }
        return shapes | dict(zip("abcd", table.T, strict=True))


def _scores(errors: Floats, count: Ints) -> Floats:
    """The BIC (Schwarz 1978), corrected for small samples: curves by series, infinite where not tried."""
    squares = np.nan_to_num(np.vecdot(errors, errors), nan=np.inf) + EXACT * count
    # Autocorrelated errors favour a flexible curve, so the count of periods is cut to its effective size.
    correlation = (np.vecdot(errors[..., 1:], errors[..., :-1]) / squares)[
        squares.argmin(axis=0), np.arange(len(count))
    ]
    # Fitting a curve lowers the autocorrelation by about 2 / n.
    correlation = np.nan_to_num(correlation + 2 / count).clip(0, MAX_AUTOCORRELATION)
    penalty = PARAMETER_COUNTS[:, None] * np.log(count) * count / np.maximum(count - SIZES[:, None] - 1, 1)
    return np.asarray(
        np.nan_to_num(
            count * (1 - correlation) / (1 + correlation) * np.log(squares) + penalty,
            nan=np.inf,
            posinf=np.inf,
        )
    )


def _values(name: str, coefficients: Floats, at: Floats) -> Floats:
    a, b, c, d = coefficients.T[..., None]
    if name in GROWTH:
        return np.asarray(a * GROWTH[name].shape(at, b, c)[0])
    return np.asarray(a + at * (b + at * (c + at * d)))


def _fit_polynomial(size: int, values: Floats, at: Floats, shown: Floats) -> Floats:
    powers = np.cumprod(np.stack([shown, *[at] * (size - 1)], axis=1), axis=1)
    gram = powers @ powers.transpose(0, 2, 1) + 1e-12 * np.eye(size)
    return np.linalg.solve(gram, powers @ values[..., None])[..., 0]


def _fit_growth(growth: Growth, values: Floats, at: Floats, shown: Floats) -> Floats:
    """Least squares by variable projection: for each shape, the best scale is known."""

    def shaped(rows: Ints | slice, tried: Floats) -> tuple[Floats, Floats, Sequence[Floats]]:
        parts = growth.shape(at[rows], tried[:, :1], tried[:, -1:])
        shape, *slopes = (np.asarray(part * shown[rows]) for part in parts)
        return ratio(np.vecdot(shape, values[rows]), np.vecdot(shape, shape), 0)[:, None], shape, slopes

    def evaluate(rows: Ints, tried: Floats) -> Derivatives:
        scale, shape, slopes = shaped(rows, tried)
        errors, count, size = scale * shape - values[rows], shown[rows].sum(axis=1), np.vecdot(shape, shape)
        jacobian = np.stack(
            [scale * (slope - shape * ratio(np.vecdot(shape, slope), size, 0)[:, None]) for slope in slopes],
            axis=1,
        )
        squares = np.vecdot(errors, errors) + EXACT * count
        gradient, curvature = np.vecdot(jacobian, errors[:, None]), jacobian @ jacobian.transpose(0, 2, 1)
        return (
            count / 2 * np.log(squares),
            gradient * (count / squares)[:, None],
            curvature * (count / squares)[:, None, None],
        )

    starts, everyone = np.array(growth.starts, np.float64)[:, : len(growth.lowest)], slice(None)
    fits = [
        (shape * scale * values).sum(axis=1)
        for scale, shape, _ in (shaped(everyone, start[None]) for start in starts)
    ]
    best, _ = minimise(
        evaluate, starts[np.argmax(fits, axis=0)], (growth.lowest, growth.highest), tolerance=1e-3
    )
    return np.hstack([shaped(everyone, best)[0], best])
