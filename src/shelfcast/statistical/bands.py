"""From a model's one-step errors to the spread of its forecasts."""

from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Floats, known_mean, ratio
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.statistical.per_series import Arrays

VARIANCE_POWER = 1.5  # variance grows as the mean to this power: between counts (1) and percentages (2)
WIDEST = 5.0  # no standard deviation passes this many times the larger of the mean and the highest demand
UNTESTED_VARIATION = 0.5  # the spread, as a share of the mean, of a series too short to show its own


def carried_errors(shocks: Floats, responses: Floats) -> Arrays:
    """The ``variance`` of each period ahead and the ``total`` variance of their sum.

    ``shocks`` is the variance that is new in each period, and ``responses`` the share of a shock that
    shows 0, 1, 2... periods later (Box and Jenkins's psi weights). Both are series by periods ahead.

    >>> carried_errors(np.ones((1, 2)), np.ones((1, 2)))
    {'variance': array([[1., 2.]]), 'total': array([5.])}
    """
    variance, horizon = np.zeros(shocks.shape), shocks.shape[1]
    for lag in range(horizon):
        variance[:, lag:] += responses[:, lag, None] ** 2 * shocks[:, : horizon - lag]
    return {"variance": variance, "total": (responses.cumsum(axis=1)[:, ::-1] ** 2 * shocks).sum(axis=1)}


def scatter(demand: Floats, fitted: Floats, mean: Floats, memory: float) -> Floats:
    """The variance of a one-step error at each ``mean`` ahead, from the last ``memory`` periods or so."""
    errors = np.square(demand - fitted, dtype=np.float32)
    shown = ~np.isnan(errors)
    age = np.cumsum(shown[:, ::-1], axis=1, dtype=np.float32)[:, ::-1]
    weights = shown * np.exp(-age / np.float32(memory))
    count, expected = weights.sum(axis=1), np.fmax(fitted, 0, dtype=np.float32)
    floor = 0.1 * ratio((weights * np.fmax(demand, 0)).sum(axis=1), count, 0).astype(np.float32)[:, None]
    exposure = (weights * (expected + floor) ** np.float32(VARIANCE_POWER)).sum(axis=1)
    rate = ratio((weights * np.fmax(errors, 0)).sum(axis=1), exposure, 0)
    variance = rate[:, None] * (np.maximum(mean, 0) + floor) ** VARIANCE_POWER
    # The level that the errors are measured from was itself estimated from them.
    return np.asarray(variance * ratio(count + 1, np.maximum(count - 1, 1), 1)[:, None])


def with_bands(panel: Panel, outlook: Arrays) -> Forecast:
    """A forecast from each period's ``mean`` and ``variance``, and the ``total`` variance of their sum."""
    mean, std = np.maximum(outlook["mean"], 0), np.sqrt(np.maximum(outlook["variance"], 0))
    ahead = np.arange(mean.shape[1])
    lags = np.abs(ahead[:, None] - ahead)
    lasting = ((std @ (Forecast.memory**lags * (lags > 0))) * std).sum(axis=1)
    persistence = np.nan_to_num(ratio(outlook["total"] - (std**2).sum(axis=1), lasting, 0)).clip(0, 1)
    untested = (np.count_nonzero(~np.isnan(panel.demand), axis=1) < 3)[:, None] | ~np.isfinite(std)
    std = np.where(untested, np.fmax(std, UNTESTED_VARIATION * mean), std)
    highest = np.fmax(np.fmax.reduce(panel.demand, axis=1), known_mean(mean))
    std = np.minimum(std, WIDEST * highest[:, None])
    return replace(Forecast.from_moments(panel, mean, std), persistence=persistence)
