"""The distribution around a launch's centre, from how past launches fell around theirs."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.distribution import LEVELS, SCORES
from shelfcast.models.cold_start.point_model import regression
from shelfcast.models.cold_start.training_cases import KINDS, TrainingCases

# The typical miss in logarithms, before any evidence: a constant, and by doubt and by log steps ahead.
FIRST_SCALE = np.array([0.2, 0.6, 0.02])
KNOTS = np.array([0, 0.4, 0.9, 1.5, 2.2, 3.2, 4.5])  # centres, above that of no demand
KNOT_REACH = 0.35
PRIOR_LAUNCHES = 10
FIRST_PERSISTENCE = np.array([0.75, 0.65, 0.5, 0.4])
_NORMAL = SCORES / 0.7  # in typical misses


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """By kind of case: the ``scales`` that give its typical miss, the ``misses`` in that unit (`KNOTS` by
    quantile levels), and the share of a miss that lasts from period to period."""

    scales: Floats
    misses: Floats
    ar_share: Floats

    @classmethod
    def first(cls) -> "ErrorModel":
        """For a shop without past launches."""
        misses = np.tile(_NORMAL, (len(KINDS), len(KNOTS), 1))
        return cls(np.tile(FIRST_SCALE, (len(KINDS), 1)), misses, FIRST_PERSISTENCE)

    @classmethod
    def learn(
        cls, cases: TrainingCases, centre: Floats, demand: Floats, weight: Floats, floor: float
    ) -> "ErrorModel":
        miss = np.log(demand + floor) - centre
        scales, misses, ar_share = [], [], []
        for kind in KINDS:
            rows = np.flatnonzero(cases.kind == kind)
            part = cases.take(rows)
            scales.append(regression(_columns(part), np.abs(miss[rows]), weight[rows], FIRST_SCALE))
            scaled, height = miss[rows] / _scale(part, scales[-1]), centre[rows] - np.log(floor)
            overall = _quantiles(scaled, weight[rows], _NORMAL)
            nearness = np.exp(-(((height.clip(0, KNOTS[-1]) - KNOTS[:, None]) / KNOT_REACH) ** 2))
            misses.append([_quantiles(scaled, weight[rows] * near, overall) for near in nearness])
            ar_share.append(_persistence(part, scaled, weight[rows], FIRST_PERSISTENCE[kind]))
        return cls(np.array(scales), np.array(misses), np.array(ar_share))

    def grid(self, cases: TrainingCases, centre: Floats, floor: float) -> Floats:
        """Cases by quantile levels. No quantile falls as the centre rises."""
        height = (centre - np.log(floor)).astype(np.float32)[:, None]
        scale = _scale(cases, self.scales[cases.kind]).astype(np.float32)[:, None]
        misses, knots = self.misses.astype(np.float32), KNOTS.astype(np.float32)
        below = scale * misses[cases.kind, 0]
        grid = below + np.minimum(height, 0) + np.maximum(height - knots[-1], 0)
        for at in range(1, len(knots)):
            above = np.maximum(knots[at] + scale * misses[cases.kind, at], below)
            grid += (above - below) * np.clip((height - knots[at - 1]) / (knots[at] - knots[at - 1]), 0, 1)
            below = above
        return np.asarray(floor * np.expm1(np.maximum(grid, 0)))


def _columns(cases: TrainingCases) -> Floats:
    return np.column_stack([np.ones(len(cases)), cases.doubt, np.log(cases.step)])


def _scale(cases: TrainingCases, scales: Floats) -> Floats:
    return np.asarray(np.maximum((_columns(cases) * scales).sum(axis=-1), 0.05))


def _quantiles(values: Floats, weight: Floats, prior: Floats) -> Floats:
    """Weighted quantiles, each pooled with the ``prior`` as far as few outcomes lie beyond it."""
    if not weight.sum() > 1e-6:
        return prior
    order = np.argsort(values)
    reached = (np.cumsum(weight[order]) - weight[order] / 2) / weight.sum()
    seen = np.interp(LEVELS, reached, values[order])
    evidence = weight.sum() * np.minimum(10 * np.minimum(LEVELS, 1 - LEVELS), 1)
    trust = evidence / (evidence + PRIOR_LAUNCHES / 2)
    return np.sort(trust * seen + (1 - trust) * prior)


def _persistence(cases: TrainingCases, scaled: Floats, weight: Floats, prior: float) -> float:
    """The correlation between neighbouring misses of one forecast."""
    origin, clipped = cases.target - cases.step, scaled.clip(-4, 4)
    pairs = weight[1:] * ((np.diff(cases.series) == 0) & (np.diff(origin) == 0))
    found = ratio(
        pairs @ (clipped[1:] * clipped[:-1]), pairs @ (clipped[1:] ** 2 + clipped[:-1] ** 2) / 2, prior
    )
    trust = pairs.sum() / (pairs.sum() + PRIOR_LAUNCHES)
    return float(np.clip(trust * found / 0.95 + (1 - trust) * prior, 0.1, 0.97))
