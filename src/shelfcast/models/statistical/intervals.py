"""Prediction intervals from a model's one-step errors."""

import math
from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.compiled import kernel, packed
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.models.statistical.blocks import shown_count

HIGHEST_MEAN = 20.0  # times the highest demand on record
WIDEST = 3.0  # no standard deviation passes this many times the larger of the mean and the highest demand
UNTESTED_VARIATION = 0.5  # the spread, as a share of the mean, of a series too short to show its own
MIN_TESTED = 3  # the periods that it takes to show a spread
MEAN_FLOOR = 0.1  # of mean demand: added to each forecast, so that one near zero does not seem certain


def forecast_variances(shocks: Floats, responses: Floats) -> tuple[Floats, Floats]:
    """The variance of each period ahead, and the variance of their sum.

    ``shocks`` is the variance that is new in each period, and ``responses`` the share of a shock that
    shows 0, 1, 2... periods later (Box and Jenkins's psi weights). Both are series by periods ahead.

    >>> forecast_variances(np.ones((1, 2)), np.ones((1, 2)))
    (array([[1., 2.]]), array([5.]))
    """
    variance, total = np.zeros(shocks.shape), np.zeros(len(shocks))
    _carry(packed(shocks), packed(responses), variance, total)
    return variance, total


def total_variance(variance: Floats, errors: Floats) -> Floats:
    """The variance of the sum of the periods ahead, with the autocorrelation of the past ``errors``."""
    products = np.nansum(errors[:, 1:] * errors[:, :-1], axis=1)
    correlation = ratio(products, np.nansum(errors**2, axis=1), 0).clip(0, 1)
    return np.asarray(variance.sum(axis=1) + _covariances(np.sqrt(variance), correlation))


def one_step_variance(demand: Floats, fitted: Floats, mean: Floats, memory: int) -> Floats:
    """The variance of a one-step error at each ``mean`` ahead, from the last ``memory`` periods or so.

    By Taylor's power law, variance grows as a power of the mean. 1.5 lies between that of Poisson counts (1)
    and that of errors in proportion to demand (2).
    """
    rate, floor = np.empty((2, len(demand), 1))
    _one_step_variance(packed(demand), packed(fitted), 1 - 1 / memory, rate, floor)
    return np.asarray(rate * (np.maximum(mean, 0) + floor) ** 1.5)


def with_intervals(panel: Panel, mean: Floats, variance: Floats, total: Floats) -> Forecast:
    """A forecast from each period's mean and variance, and the ``total`` variance of their sum."""
    highest = np.fmax.reduce(panel.demand, axis=1)[:, None]
    mean, std = np.clip(mean, 0, HIGHEST_MEAN * highest), np.sqrt(np.maximum(variance, 0))
    untested = (shown_count(panel.demand) < MIN_TESTED)[:, None] | np.isnan(std)
    std = np.where(untested, np.fmax(std, UNTESTED_VARIATION * mean), std)
    ar_share = ratio(total - np.vecdot(std, std), _covariances(std, Forecast.ar_coefficient), 0)
    std = np.minimum(std, WIDEST * np.maximum(highest, mean))
    return replace(Forecast.from_moments(panel, mean, std), ar_share=np.nan_to_num(ar_share).clip(0, 1))


def _covariances(std: Floats, correlation: Floats | float) -> Floats:
    """The sum of the covariances between different periods, where correlation fades geometrically."""
    earlier, total = np.zeros(len(std)), np.zeros(len(std))
    for now in std.T:
        total += 2 * now * earlier
        earlier = correlation * (earlier + now)
    return total


@kernel
def _carry(shocks: Floats, responses: Floats, variance: Floats, total: Floats) -> None:
    horizon = shocks.shape[1]
    for row in range(len(shocks)):
        so_far = 0.0
        for lag in range(horizon):
            so_far += responses[row, lag]
            total[row] += so_far * so_far * shocks[row, horizon - 1 - lag]
            for start in range(horizon - lag):
                variance[row, start + lag] += responses[row, lag] * responses[row, lag] * shocks[row, start]


@kernel
def _one_step_variance(demand: Floats, fitted: Floats, keep: float, rate: Floats, floor: Floats) -> None:
    for row in range(len(demand)):
        count, sold, squares, exposure = 0.0, 0.0, 0.0, 0.0
        for t in range(demand.shape[1]):
            error = demand[row, t] - fitted[row, t]
            if not np.isnan(error):
                count = count * keep + 1
                sold = sold * keep + demand[row, t]
                squares = squares * keep + error * error
        floor[row, 0] = least = MEAN_FLOOR * sold / count
        for t in range(demand.shape[1]):
            if not np.isnan(demand[row, t] - fitted[row, t]):
                size = max(fitted[row, t], 0.0) + least
                exposure = exposure * keep + size * math.sqrt(size)
        # A small-sample correction: the level was estimated from these same periods.
        rate[row, 0] = squares / exposure * (count + 1) / max(count - 1, 1.0) if exposure > 0 else 0.0
