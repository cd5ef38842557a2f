"""From the chance of a sale and the quantiles of its size to a quantile grid."""

import numpy as np

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.compiled import kernel
from shelfcast.core.distribution import SCORES
from shelfcast.models.ml.prior.history import as_float32
from shelfcast.models.ml.prior.network import KNOT_LEVELS


def hurdle_grid(purchases: Floats, sizes: Floats, anchor: Floats, is_integer: Bools) -> Floats:
    """Series by periods by levels, from the network's outputs and each series' ``anchor`` in units.

    >>> grid = hurdle_grid(np.log([[0.3]]), np.zeros((1, 1, 13)), np.array([6.0]), np.array([True]))
    >>> np.rint(grid[0, 0, [10, 11, 14, 20]]).tolist()
    [0.0, 0.0, 6.0, 6.0]
    """
    from scipy.special import ndtri

    # Each knot's normal score in the whole distribution, after that at which sales begin.
    tails = np.append(1, 1 - KNOT_LEVELS).astype(np.float32)
    scores = -ndtri(np.minimum(-np.expm1(-np.exp(purchases, dtype=np.float64)), 1 - 1e-9)[..., None] * tails)
    grid = np.empty((*purchases.shape, len(SCORES)), np.float32)
    _fill(
        as_float32(scores),
        as_float32(sizes),
        as_float32(anchor),
        np.array(is_integer),
        as_float32(SCORES),
        grid,
    )
    return grid


@kernel
def _fill(
    scores: Floats, sizes: Floats, anchor: Floats, is_integer: Bools, wanted: Floats, grid: Floats
) -> None:
    last, spacing = sizes.shape[2] - 2, wanted[1] - wanted[0]
    for row in range(len(grid)):
        for step in range(grid.shape[1]):
            begin, knots, logs, left = scores[row, step, 0], scores[row, step, 1:], sizes[row, step], 0
            for at in range(len(wanted)):
                score = wanted[at]
                while left < last and knots[left + 1] < score:
                    left += 1
                share = min(max((score - knots[left]) / (knots[left + 1] - knots[left] + 1e-6), 0.0), 2.0)
                value = anchor[row] * np.exp(logs[left] + share * (logs[left + 1] - logs[left]))
                # A level stands for the scores around it, and only some of them may hold a sale.
                selling = min(max((score - begin) / spacing + 0.5, 0.0), 1.0)
                if is_integer[row] and value < 2:
                    # Rounding gives a unit from a half up, so the grid is to cross a half where sales begin.
                    rise = max(0.5 + 0.5 * (score - begin) / spacing, 0.0)
                    grid[row, step, at] = rise if rise < 0.5 else max(min(rise, value), value * selling, 0.5)
                else:
                    grid[row, step, at] = value * selling
