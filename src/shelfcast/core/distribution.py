"""The quantile grid: a distribution stored as its values at evenly spaced normal scores.

Between and beyond the scores the quantile function is linear, which is exact for a normal distribution
and gives every other one its tails. For whole units, the grid is read by rounding.
"""

from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np

from shelfcast.core.arrays import Floats, by_blocks, ratio

FIRST_SCORE, SCORE_STEP = -3.0, 0.3
SCORES = FIRST_SCORE + SCORE_STEP * np.arange(22)
LEVELS = np.array([NormalDist().cdf(score) for score in SCORES])
WEIGHTS = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()
_VARIATIONS = np.concatenate([[0], np.geomspace(0.01, 30, 400)])


def normal_scores(levels: Sequence[float] | Floats) -> Floats:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


def at_scores(grid: Floats, scores: Floats) -> Floats:
    """Read grids (last axis) at other normal scores, which may have a row for each period."""
    position = (scores - FIRST_SCORE) / SCORE_STEP
    left = np.clip(np.floor(position), 0, len(SCORES) - 2).astype(np.int64)
    periods = (np.arange(len(scores))[:, None],) if scores.ndim > 1 else ()
    low, high = grid[..., *periods, left], grid[..., *periods, left + 1]
    return np.maximum(low + (high - low) * (position - left).astype(grid.dtype), 0)


def scores_of(grid: Floats, values: Floats) -> Floats:
    """The highest normal score at which each grid is at or under its value: the inverse of `at_scores`."""
    left = np.clip((grid <= values[..., None]).sum(axis=-1) - 1, 0, len(SCORES) - 2)
    low, high = (np.take_along_axis(grid, at[..., None], axis=-1)[..., 0] for at in (left, left + 1))
    return np.asarray(SCORES[left] + SCORE_STEP * ratio(values - low, high - low, 0))


def grid_from_quantiles(levels: Sequence[float] | Floats, quantiles: Floats) -> Floats:
    """The grid through two or more quantiles (last axis) at rising ``levels``."""
    known, quantiles = normal_scores(levels), np.sort(quantiles, axis=-1)
    left = np.clip(np.searchsorted(known, SCORES) - 1, 0, len(known) - 2)
    share = (SCORES - known[left]) / (known[left + 1] - known[left])
    low, high = quantiles[..., left], quantiles[..., left + 1]
    return np.maximum(low + (high - low) * share, 0).astype(np.float32)


def grid_from_moments(mean: Floats, std: Floats) -> Floats:
    """The grid of a gamma distribution: near normal when the spread is small, and never negative."""
    mean, std = np.broadcast_arrays(mean, std)
    return by_blocks(lambda rows: _gamma_grid(mean[rows], std[rows]), (*mean.shape, len(LEVELS)))


def _gamma_grid(mean: Floats, std: Floats) -> Floats:
    variation = np.nan_to_num(ratio(std, mean, 0))
    position = np.interp(variation, _VARIATIONS, np.arange(len(_VARIATIONS)))
    left = np.minimum(position.astype(np.int64), len(_VARIATIONS) - 2)
    grid = _unit_gammas()[left]
    grid += np.diff(_unit_gammas(), axis=0)[left] * (position - left).astype(np.float32)[..., None]
    grid *= mean.astype(np.float32)[..., None]
    return grid


@cache
def _unit_gammas() -> Floats:
    from scipy.special import gammaincinv

    shapes = _VARIATIONS[1:, None] ** -2.0
    return np.vstack([np.ones(len(LEVELS)), gammaincinv(shapes, LEVELS) / shapes]).astype(np.float32)
