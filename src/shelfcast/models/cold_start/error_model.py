"""The distribution around a launch's point forecast, from the errors of replayed launches."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.distribution import LEVELS, SCORES
from shelfcast.core.forecast import AR_COEFFICIENT
from shelfcast.core.periods import Freq
from shelfcast.models.cold_start.point_model import robust_ridge
from shelfcast.models.cold_start.training_cases import KINDS, TrainingCases

# What is assumed until replays show better, which counts as much as `PRIOR_LAUNCHES` of them. The typical
# error in logarithms is a constant, plus a share of the level's error, plus a share of the log steps ahead.
PRIOR_LAUNCHES = 10
PRIOR_SCALE, MIN_SCALE = np.array([0.2, 0.6, 0.02]), 0.05
PRIOR_ERRORS = SCORES / 0.7  # a normal distribution, in units of its typical error
PRIOR_AR_SHARE = np.array([0.75, 0.65, 0.5, 0.4])  # by kind: the less is known, the more of an error lasts
# Errors are skewed near zero, so they are gathered around these log distances from a forecast of no demand.
KNOTS, BANDWIDTH = np.array([0, 0.4, 0.9, 1.5, 2.2, 3.2, 4.5]), 0.35


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """By kind of case: the ``scales`` that give its typical error, the ``errors`` in that unit (`KNOTS` by
    quantile levels), and the share of an error that lasts from period to period."""

    scales: Floats
    errors: Floats
    ar_share: Floats

    @classmethod
    def prior(cls) -> "ErrorModel":
        errors = np.tile(PRIOR_ERRORS, (len(KINDS), len(KNOTS), 1))
        return cls(np.tile(PRIOR_SCALE, (len(KINDS), 1)), errors, PRIOR_AR_SHARE.copy())

    @classmethod
    def fit(
        cls, cases: TrainingCases, point: Floats, demand: Floats, weight: Floats, floor: float
    ) -> "ErrorModel":
        error, model = np.log(demand + floor) - point, cls.prior()
        for kind in KINDS:
            rows = np.flatnonzero(cases.kind == kind)
            part = cases.take(rows)
            model.scales[kind] = robust_ridge(_columns(part), np.abs(error[rows]), weight[rows], PRIOR_SCALE)
            scaled, height = error[rows] / model._scale(part), point[rows] - np.log(floor)
            overall = _quantiles(scaled, weight[rows], PRIOR_ERRORS)
            kernels = np.exp(-(((height.clip(0, KNOTS[-1]) - KNOTS[:, None]) / BANDWIDTH) ** 2))
            model.errors[kind] = [_quantiles(scaled, weight[rows] * near, overall) for near in kernels]
            model.ar_share[kind] = _ar_share(part, scaled, weight[rows], PRIOR_AR_SHARE[kind])
        return model

    def grid(self, cases: TrainingCases, point: Floats, floor: float) -> Floats:
        """Cases by quantile levels. No quantile falls as the point forecast rises."""
        height, scale = (x.astype(np.float32)[:, None] for x in (point - np.log(floor), self._scale(cases)))
        errors, knots = self.errors.astype(np.float32), KNOTS.astype(np.float32)
        below = scale * errors[cases.kind, 0]
        grid = below + np.minimum(height, 0) + np.maximum(height - knots[-1], 0)
        for at in range(1, len(knots)):
            above = np.maximum(knots[at] + scale * errors[cases.kind, at], below)
            grid += (above - below) * np.clip((height - knots[at - 1]) / (knots[at] - knots[at - 1]), 0, 1)
            below = above
        return np.asarray(floor * np.expm1(np.maximum(grid, 0)))

    def _scale(self, cases: TrainingCases) -> Floats:
        return np.asarray(np.maximum((_columns(cases) * self.scales[cases.kind]).sum(axis=-1), MIN_SCALE))


def _columns(cases: TrainingCases) -> Floats:
    return np.column_stack([np.ones(len(cases.step)), cases.level_error, np.log(cases.step)])


def _quantiles(values: Floats, weight: Floats, prior: Floats) -> Floats:
    """Weighted quantiles, pooled with the ``prior``. Beyond the outer deciles, the prior counts for more."""
    if not weight.sum() > 1e-6:
        return prior
    order = np.argsort(values)
    reached = (np.cumsum(weight[order]) - weight[order] / 2) / weight.sum()
    seen = np.interp(LEVELS, reached, values[order])
    evidence = weight.sum() * np.minimum(10 * np.minimum(LEVELS, 1 - LEVELS), 1)
    trust = evidence / (evidence + PRIOR_LAUNCHES / 2)
    return np.sort(trust * seen + (1 - trust) * prior)


def _ar_share(cases: TrainingCases, scaled: Floats, weight: Floats, prior: float) -> float:
    """The correlation between neighbouring errors of one forecast, pooled with the ``prior``."""
    origin, errors = cases.target - cases.step, scaled.clip(*PRIOR_ERRORS[[0, -1]])
    pairs = weight[1:] * ((np.diff(cases.series) == 0) & (np.diff(origin) == 0))
    found = ratio(pairs @ (errors[1:] * errors[:-1]), pairs @ (errors[1:] ** 2 + errors[:-1] ** 2) / 2, prior)
    trust = pairs.sum() / (pairs.sum() + PRIOR_LAUNCHES)
    return float(np.clip(trust * found / AR_COEFFICIENT[Freq.WEEK] + (1 - trust) * prior, 0, 1))
