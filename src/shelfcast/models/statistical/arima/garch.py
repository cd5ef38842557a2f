"""GARCH(1,1) variance (Bollerslev 1986) for the shocks of an ARMA mean."""

import math
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints, known_mean, ratio
from shelfcast.core.compiled import kernel, packed
from shelfcast.core.panel import Panel
from shelfcast.models.statistical.arima.model import ARMA
from shelfcast.models.statistical.blocks import shown_count
from shelfcast.models.statistical.levenberg_marquardt import Derivatives, minimise

MIN_HISTORY = 20  # with fewer errors, the variance is taken as constant
# The search is over omega, alpha + beta, and alpha's share of that sum, so that bounds keep it stationary.
BOUNDS = (1e-4, 0.0, 0.0), (10.0, 0.995, 1.0)
STARTS = ((0.1, 0.9, 0.1), (0.6, 0.4, 0.6))
BACKCAST_PERIODS, BACKCAST_DECAY = 75, 0.94  # as in the arch package


@dataclass(frozen=True, kw_only=True)
class GARCH(ARMA):
    """An ARMA mean with GARCH variance, so that bands widen after turbulent periods and narrow after calm.

    The mean is fitted first, and the variance to its errors.

    >>> calm, wild = np.random.default_rng(0).normal(100, [[2], [20]], (2, 60))
    >>> panel = Panel.from_arrays([[*wild, *calm], [*calm, *wild]])
    >>> after_calm, after_wild = GARCH(p=0, q=0).fit(panel, 1).predict(panel).std[:, 0]
    >>> bool(after_wild > 3 * after_calm)
    True
    """

    name = "garch"

    def estimate_scaled(self, panel: Panel, seasons: Arrays, unit: Floats) -> Arrays:
        mean = super().estimate_scaled(panel, seasons, unit)
        predicted, variances = self.one_step(panel, seasons | mean)
        errors = (panel.demand - predicted) / np.sqrt(variances)
        usual, count = known_mean(errors**2, otherwise=0), shown_count(errors)
        scaled = np.tile(ratio(errors, np.sqrt(usual)[:, None]), (len(STARTS), 1))
        first = first_variance(scaled)

        def evaluate(rows: Ints, tried: Floats) -> Derivatives:
            return _follow(scaled, rows, first, tried)[0]

        found, loss = minimise(evaluate, np.repeat(STARTS, len(panel), axis=0), BOUNDS)
        best = np.nan_to_num(loss).reshape(len(STARTS), -1).argmin(axis=0) * len(panel) + np.arange(
            len(panel)
        )
        varying = (count >= MIN_HISTORY) & (usual > 0)
        garch = np.where(varying[:, None], found[best], [1, 0, 0])
        garch[:, 0] *= np.where(varying, usual, mean["variance"])
        likelihood = -loss[best] - count / 2 * np.log(2 * np.pi * np.where(varying, usual, 1))
        return mean | {
            "garch": garch,
            "log_likelihood": np.where(varying, likelihood, mean["log_likelihood"]),
        }

    def shocks(self, errors: Floats, estimates: Arrays, horizon: int) -> Floats:
        garch, shocks = estimates["garch"], np.empty((len(errors), horizon))
        shocks[:, 0] = _follow(errors, np.arange(len(errors)), first_variance(errors), garch)[1]
        for ahead in range(1, horizon):
            shocks[:, ahead] = garch[:, 0] + garch[:, 1] * shocks[:, ahead - 1]
        return shocks

    def describe(self, estimates: Arrays) -> Arrays:
        omega, persistence, share = estimates["garch"].T
        return super().describe(estimates) | {
            "omega": omega,
            "alpha": persistence * share,
            "beta": persistence * (1 - share),
        }


def first_variance(errors: Floats) -> Floats:
    """The variance before the first error: an exponentially weighted mean of the first squares."""
    age = np.cumsum(~np.isnan(errors), axis=1)
    fading = (BACKCAST_DECAY ** np.arange(BACKCAST_PERIODS + 1))[np.minimum(age, BACKCAST_PERIODS)]
    weights = np.where(np.isnan(errors) | (age > BACKCAST_PERIODS), 0, fading)
    return ratio(np.nansum(weights * errors**2, axis=1), weights.sum(axis=1), 0)


def _follow(errors: Floats, rows: Ints, first: Floats, parameters: Floats) -> tuple[Derivatives, Floats]:
    """The quasi-likelihood with its slopes, and the variance of the next period."""
    slopes = (np.zeros(len(rows)), np.zeros((len(rows), 3)), np.zeros((len(rows), 3, 3)))
    following = np.empty(len(rows))
    _recursion(packed(errors), rows, packed(first), packed(parameters), *slopes, following)
    return slopes, following


@kernel
def _recursion(
    errors: Floats,
    rows: Ints,
    first: Floats,
    parameters: Floats,
    loss: Floats,
    gradient: Floats,
    curvature: Floats,
    following: Floats,
) -> None:
    """A period without an error counts as one of the expected size. The curvature is Fisher's information."""
    for problem in range(len(rows)):
        omega, persistence, share = parameters[problem, 0], parameters[problem, 1], parameters[problem, 2]
        variance, started = omega + persistence * first[rows[problem]], False
        slopes = (1.0, first[rows[problem]], 0.0)
        for t in range(errors.shape[1]):
            square = errors[rows[problem], t] ** 2
            if not np.isnan(square):
                started, carried, precision = True, persistence * (1 - share), 1 / variance
                loss[problem] += (math.log(variance) + square * precision) / 2
                for i in range(3):
                    gradient[problem, i] += (1 - square * precision) * precision * slopes[i] / 2
                    for j in range(3):
                        curvature[problem, i, j] += slopes[i] * slopes[j] * precision * precision / 2
            elif started:
                square, carried = variance, persistence
            else:
                continue
            blend = share * square + (1 - share) * variance
            slopes = (
                1 + carried * slopes[0],
                blend + carried * slopes[1],
                persistence * (square - variance) + carried * slopes[2],
            )
            variance = omega + persistence * blend
        following[problem] = variance
