"""The mean and variance of a quantile grid, exactly as sample paths read it, and grids made to fit a mean."""

from statistics import NormalDist

import numpy as np

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.compiled import in_blocks, kernel
from shelfcast.core.distribution import FIRST_SCORE, SCORE_STEP, SCORES

TOLERANCE = 0.002  # the share by which a grid's mean may differ from the one asked for
MAX_ROUNDS = 24
_BEYOND, _PARTS = 4, 8  # pieces added past each end of the grid, and the parts that each piece is cut in
_SMOOTH_RISE = 4.0  # in a piece that rises by more units, rounding up and rounding down cancel


def _pieces() -> Floats:
    """For each piece between two scores: the chance of lying in it above each of its parts' edges; then the
    first and the second moment of the position within it."""
    edges = np.arange(-_BEYOND, len(SCORES) + _BEYOND - 1)[:, None] + np.linspace(0, 1, _PARTS + 1)
    under = np.vectorize(NormalDist().cdf)(FIRST_SCORE + SCORE_STEP * edges)
    under[0, 0], under[-1, -1] = 0, 1
    middles = (np.arange(_PARTS) + 0.5) / _PARTS
    return np.column_stack([under[:, -1:] - under, np.diff(under) @ middles, np.diff(under) @ middles**2])


_PIECES = _pieces()


def moments(grid: Floats, is_integer: Bools) -> tuple[Floats, Floats]:
    """Series by periods: each grid's mean and variance, after rounding for series of ``is_integer`` units.

    >>> mean, variance = moments((100 + 10 * SCORES)[None, None], np.array([False]))
    >>> mean.round(1).item(), np.sqrt(variance).round(1).item()
    (100.0, 10.0)
    """
    found, grid, is_integer = (
        np.empty((*grid.shape[:2], 2)),
        np.require(grid, np.float32, ["C", "W"]),
        np.array(is_integer),
    )
    in_blocks(lambda rows: _all_moments(grid[rows], is_integer[rows], _PIECES, found[rows]), len(grid), 512)
    return found[..., 0], found[..., 1]


def with_mean(grid: Floats, is_integer: Bools, mean: Floats) -> Floats:
    """The grids, each scaled until its mean is ``mean``. Rounding makes that a search for slow sellers."""
    grid, is_integer, mean = (
        np.array(grid, np.float32, order="C"),
        np.array(is_integer),
        np.array(mean, float, order="C"),
    )
    in_blocks(lambda rows: _match(grid[rows], is_integer[rows], mean[rows], _PIECES), len(grid), 512)
    return grid


@kernel
def _moments(values: Floats, scale: float, is_integer: bool, pieces: Floats) -> tuple[float, float]:
    last, first, second = len(values) - 1, 0.0, 0.0
    centre = np.rint(scale * values[last // 2]) if is_integer else scale * values[last // 2]
    high = max(scale * (values[0] - _BEYOND * (values[1] - values[0])), 0.0)
    for piece in range(len(pieces)):
        at = piece + 1 - _BEYOND
        left = min(max(at, 0), last - 1)
        low, high = high, max(scale * (values[left] + (at - left) * (values[left + 1] - values[left])), 0.0)
        rise, chance = high - low, pieces[piece, 0]
        if not is_integer or rise > _SMOOTH_RISE:
            start, middle, square = low - centre, pieces[piece, _PARTS + 1], pieces[piece, _PARTS + 2]
            first += start * chance + rise * middle
            second += start * start * chance + 2 * start * rise * middle + rise * rise * square
            continue
        units = np.rint(low)
        first, second = first + (units - centre) * chance, second + (units - centre) ** 2 * chance
        for _ in range(int(np.rint(high) - units) if rise > 0 else 0):
            position = min(max((units + 0.5 - low) / rise, 0.0), 0.999999) * _PARTS
            part = int(position)
            above = pieces[piece, part] + (position - part) * (pieces[piece, part + 1] - pieces[piece, part])
            first, second, units = first + above, second + (2 * (units - centre) + 1) * above, units + 1
    return centre + first, max(second - first * first, 0.0)


@kernel
def _all_moments(grid: Floats, is_integer: Bools, pieces: Floats, found: Floats) -> None:
    unscaled = float(np.float64(1))
    for row in range(len(grid)):
        for step in range(grid.shape[1]):
            found[row, step, 0], found[row, step, 1] = _moments(
                grid[row, step], unscaled, is_integer[row], pieces
            )


@kernel
def _match(grid: Floats, is_integer: Bools, mean: Floats, pieces: Floats) -> None:
    for row in range(len(grid)):
        for step in range(grid.shape[1]):
            values, wanted = grid[row, step], mean[row, step]
            if not (values[-1] > 0 and wanted > 0):
                continue
            scale, low, high = float(np.float64(1)), 0.0, np.inf
            for attempt in range(MAX_ROUNDS):
                found = _moments(values, scale, is_integer[row], pieces)[0]
                if abs(found - wanted) <= TOLERANCE * wanted:
                    break
                low, high = (scale, high) if found < wanted else (low, scale)
                guess = scale * wanted / found if found > 0 else max(2 * scale, 0.5 / values[-1])
                bracketed = low > 0 and high < np.inf
                scale = (
                    np.sqrt(low * high) if bracketed and (attempt > 2 or not low < guess < high) else guess
                )
            for at in range(len(values)):
                values[at] *= scale
