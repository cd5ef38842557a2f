"""Sample paths: a Gaussian copula over the quantile grids."""

from functools import lru_cache

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.compiled import kernel
from shelfcast.core.distribution import FIRST_SCORE, SCORE_STEP, normal_scores


def draw(
    grid: Floats,
    is_integer: Bools,
    tags: Ints,
    ar_share: Floats,
    ar_coefficient: float,
    shared: float,
    count: int,
    seed: int,
) -> Floats:
    """Series by periods by ``count`` draws. ``tags`` identify the series, so that neither their order nor
    their company changes a draw."""
    bank = _bank(grid.shape[1], count, ar_coefficient, seed)
    out = np.empty((*grid.shape[:2], count), np.float32)
    grid, ar_share = np.array(grid, np.float32, order="C"), np.array(ar_share, np.float32, order="C")
    _draw(grid, np.array(is_integer), np.array(tags, np.int64), ar_share, np.float32(shared), bank, out)
    return out


@lru_cache(maxsize=8)
def _bank(horizon: int, count: int, ar_coefficient: float, seed: int) -> Floats:
    """Stratified normal scores: lasting and passing errors, of all series and of one."""
    scores, random = normal_scores((np.arange(count) + 0.5) / count), np.random.default_rng(seed)
    bank = random.permuted(np.tile(scores, (horizon, 4, 1)), axis=2)
    for period in range(1, horizon):
        moved = ar_coefficient * bank[period - 1, :2] + np.sqrt(1 - ar_coefficient**2) * bank[period, :2]
        bank[period, :2] = scores[moved.argsort(axis=1).argsort(axis=1)]
    return bank.astype(np.float32)


@kernel
def _draw(
    grid: Floats,
    is_integer: Bools,
    tags: Ints,
    ar_share: Floats,
    shared: np.float32,
    bank: Floats,
    out: Floats,
) -> None:
    count, last = out.shape[2], grid.shape[2] - 2
    lasting_at, passing_at = np.empty(count, np.int64), np.empty(count, np.int64)
    common, own = np.sqrt(shared), np.sqrt(1 - shared)
    for row in range(len(grid)):
        state = tags[row]
        for order in (lasting_at, passing_at):  # this series' own shuffle of the bank
            for draw in range(count):
                state = (state * 1103515245 + 12345) & 0x7FFFFFFF
                other = (state >> 8) % (draw + 1)
                order[draw] = order[other]
                order[other] = draw
        for period in range(grid.shape[1]):
            lasting, passing = np.sqrt(ar_share[row, period]), np.sqrt(1 - ar_share[row, period])
            scores, values = bank[period], grid[row, period]
            for draw in range(count):
                score = lasting * (common * scores[0, draw] + own * scores[1, lasting_at[draw]])
                score += passing * (common * scores[2, draw] + own * scores[3, passing_at[draw]])
                position = (score - FIRST_SCORE) / SCORE_STEP
                left = min(max(int(position), 0), last)
                value = max(values[left] + (values[left + 1] - values[left]) * (position - left), 0.0)
                out[row, period, draw] = np.rint(value) if is_integer[row] else value
