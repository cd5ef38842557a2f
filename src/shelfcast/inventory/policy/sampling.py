"""Sample paths for keys that are planned alone, spread so evenly that a few hundred do the work of thousands.

Every key is read at the same normal scores, so its paths depend on nothing but its own forecast.
"""

from functools import lru_cache

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.compiled import kernel, packed
from shelfcast.core.distribution import FIRST_SCORE, SCORE_STEP, normal_scores
from shelfcast.core.forecast import Forecast

# How finely the scores are evened out. More of any of these made no quantile of a total more exact.
_SWEEPS, _WINDOW_EDGES, _MIXTURES = 8, 12, 5


def even_paths(forecast: Forecast, rows: Ints, count: int, seed: int) -> Floats:
    """Like `Forecast.paths`, but the draws of different series cannot be added up."""
    scores = _even_scores(forecast.horizon, count, float(forecast.ar_coefficient), seed)
    paths = np.empty((len(rows), forecast.horizon, count), np.float32)
    grid, ar_share = (packed(each[rows], np.float32) for each in (forecast.grid, forecast.ar_share))
    _read_grids(grid, forecast.is_integer[rows], ar_share, scores, paths)
    return paths


@lru_cache(maxsize=256)
def _even_scores(periods: int, count: int, ar_coefficient: float, seed: int) -> Floats:
    """Normal scores of the autoregressive and of the independent errors, each periods by draws.

    An order depends on the total demand over the first or the last so many periods. Random points are moved
    along each such sum in turn, until the sum has exactly the quantiles of a normal distribution. This is the
    iterative distribution transfer of Pitié, Kokaram and Dahyot (2007).
    """
    steps = np.arange(periods)
    innovation = np.where(steps > 0, np.sqrt(1 - ar_coefficient**2), 1)
    lasting = np.tril(ar_coefficient ** np.abs(steps[:, None] - steps)) * innovation
    edges = np.unique(np.linspace(0, periods - 1, _WINDOW_EDGES).round())[:, None]
    windows = np.vstack([steps <= edges[:-1], steps >= edges[::-1]]).astype(np.float64)
    sums = windows @ lasting
    sums, windows = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (sums, windows))
    angles = np.linspace(0, np.pi / 2, _MIXTURES)[:, None]
    directions = np.concatenate([np.sin(angles) * sums[:, None], np.cos(angles) * windows[:, None]], axis=2)
    quantiles = normal_scores((np.arange(count) + 0.5) / count)
    points = np.random.default_rng(seed).permuted(np.tile(quantiles, (2 * periods, 1)), axis=1)
    moves = np.empty(count)
    for direction in np.tile(directions.reshape(-1, 2 * periods), (_SWEEPS, 1)):
        along = direction @ points
        moves[along.argsort()] = quantiles
        points += direction[:, None] * (moves - along)
    return np.stack([lasting @ points[:periods], points[periods:]]).astype(np.float32)


@kernel
def _read_grids(grid: Floats, is_integer: Bools, ar_share: Floats, scores: Floats, paths: Floats) -> None:
    last, first, per_step = np.int32(grid.shape[2] - 2), np.float32(FIRST_SCORE), np.float32(1 / SCORE_STEP)
    for row in range(len(grid)):
        for period in range(grid.shape[1]):
            share = ar_share[row, period]
            lasting, passing = np.sqrt(share), np.sqrt(np.float32(1) - share)
            values, out = grid[row, period], paths[row, period]
            for draw in range(len(out)):
                score = lasting * scores[0, period, draw] + passing * scores[1, period, draw]
                place = (score - first) * per_step
                left = np.uint32(min(max(np.int32(place), np.int32(0)), last))
                low, high = values[left], values[left + np.uint32(1)]
                out[draw] = max(low + (high - low) * (place - np.float32(left)), np.float32(0))
            if is_integer[row]:
                for draw in range(len(out)):
                    out[draw] = np.rint(out[draw])
