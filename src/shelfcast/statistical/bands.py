"""From a model's one-step errors to the spread of its forecasts."""

from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel

VARIANCE_POWER = 1.5  # variance grows as the mean to this power: between counts (1) and percentages (2)
HIGHEST_MEAN = 20.0  # times the highest demand on record
WIDEST = 3.0  # no standard deviation passes this many times the larger of the mean and the highest demand
UNTESTED_VARIATION = 0.5  # the spread, as a share of the mean, of a series too short to show its own


def shown_count(demand: Floats) -> Ints:
    """How many periods of each series show demand."""
    return np.asarray(demand.shape[-1] - np.count_nonzero(np.isnan(demand), axis=-1))


def carried_errors(shocks: Floats, responses: Floats) -> tuple[Floats, Floats]:
    """The variance of each period ahead, and the variance of their sum.

    ``shocks`` is the variance that is new in each period, and ``responses`` the share of a shock that
    shows 0, 1, 2... periods later (Box and Jenkins's psi weights). Both are series by periods ahead.

    >>> carried_errors(np.ones((1, 2)), np.ones((1, 2)))
    (array([[1., 2.]]), array([5.]))
    """
    variance, horizon = np.zeros(shocks.shape), shocks.shape[1]
    for lag in range(horizon):
        variance[:, lag:] += responses[:, lag, None] ** 2 * shocks[:, : horizon - lag]
    return variance, (responses.cumsum(axis=1)[:, ::-1] ** 2 * shocks).sum(axis=1)


def lasting_errors(variance: Floats, errors: Floats) -> Floats:
    """The variance of the sum of the periods ahead, if they follow each other as past ``errors`` did."""
    products = np.nansum(errors[:, 1:] * errors[:, :-1], axis=1)
    correlation, std = ratio(products, np.nansum(errors**2, axis=1), 0).clip(0, 1), np.sqrt(variance)
    total = variance.sum(axis=1)
    for lag in range(1, variance.shape[1]):
        total += 2 * correlation**lag * (std[:, lag:] * std[:, :-lag]).sum(axis=1)
    return np.asarray(total)


def scatter(demand: Floats, fitted: Floats, mean: Floats, memory: int) -> Floats:
    """The variance of a one-step error at each ``mean`` ahead, from the last ``memory`` periods or so."""
    errors = np.square(demand - fitted, dtype=np.float32)
    shown = ~np.isnan(errors)
    age = np.cumsum(shown[:, ::-1], axis=1, dtype=np.int32)[:, ::-1].astype(np.float32)
    weights = shown * np.exp(-np.minimum(age / np.float32(memory), 30))
    count, expected = weights.sum(axis=1), np.fmax(fitted, 0, dtype=np.float32)
    floor = 0.1 * ratio((weights * np.fmax(demand, 0)).sum(axis=1), count, 0).astype(np.float32)[:, None]
    exposure = (weights * (expected + floor) ** np.float32(VARIANCE_POWER)).sum(axis=1)
    rate = ratio((weights * np.fmax(errors, 0)).sum(axis=1), exposure, 0)
    variance = rate[:, None] * (np.maximum(mean, 0) + floor) ** VARIANCE_POWER
    # The level that the errors are measured from was itself estimated from them.
    return np.asarray(variance * ((count + 1) / np.maximum(count - 1, 1))[:, None])


def with_bands(panel: Panel, mean: Floats, variance: Floats, total: Floats) -> Forecast:
    """A forecast from each period's mean and variance, and the ``total`` variance of their sum."""
    highest = np.fmax.reduce(panel.demand, axis=1)[:, None]
    mean, std = np.clip(mean, 0, HIGHEST_MEAN * highest), np.sqrt(np.maximum(variance, 0))
    untested = (shown_count(panel.demand) < 3)[:, None] | np.isnan(std)
    std = np.where(untested, np.fmax(std, UNTESTED_VARIATION * mean), std)
    ahead = np.arange(mean.shape[1])
    lags = np.abs(ahead[:, None] - ahead)
    lasting = (np.einsum("si,ij->sj", std, Forecast.memory**lags * (lags > 0)) * std).sum(axis=1)
    persistence = np.nan_to_num(ratio(total - (std**2).sum(axis=1), lasting, 0)).clip(0, 1)
    std = np.minimum(std, WIDEST * np.maximum(highest, mean))
    return replace(Forecast.from_moments(panel, mean, std), persistence=persistence)
