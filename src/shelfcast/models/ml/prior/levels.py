"""Running levels under each candidate profile, and how well each has forecast the next period.

A level is discounted sales over discounted exposure, as in the Poisson-gamma filter (Harvey and Fernandes,
1989). Periods of little exposure, such as an off season, hardly move it.
"""

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.compiled import kernel
from shelfcast.models.ml.prior.history import USUAL, as_float32

SLOWEST_EXPOSURE = 0.02  # the slowest level counts for this much exposure in each of the others
FIRST_YEAR_FADES = 0.15  # the years of later history at which the errors of a first year count half


def running_levels(
    sold: Floats, exposure: Floats, profiles: Floats, half_lives: tuple[float, ...], year: int
) -> tuple[Floats, Floats]:
    """The latest levels, series by half-lives by profiles; and the errors of each, series by two (recent
    and long-run) by half-lives by profiles. An error is a mean squared share of demand.

    In the first ``year`` the yearly profiles have seen the answers, and so are given the errors of none.

    >>> sold, rates = np.array([[4.0, 4, 4, 8, 8, 8]]), (0.1, 1, 2, 4, 8, 1e9)
    >>> running_levels(sold, np.ones((1, 6)), np.ones((1, 2, 6)), rates, 52)[0][0, ::5, 0].round().tolist()
    [8.0, 6.0]
    """
    shape = len(sold), len(half_lives), profiles.shape[1]
    levels, errors = np.zeros(shape, np.float32), np.zeros((len(sold), 2, *shape[1:]), np.float32)
    keep = as_float32(0.5 ** (1 / np.array(half_lives)))
    _filter(as_float32(sold), as_float32(exposure), as_float32(profiles), keep, year, levels, errors)
    return levels, errors


@kernel
def _filter(
    sold: Floats, exposure: Floats, profiles: Floats, keep: Floats, year: int, levels: Floats, errors: Floats
) -> None:
    rates, kinds = levels.shape[1:]
    size, tiny, prior = rates * kinds, np.float32(1e-9), np.float32(SLOWEST_EXPOSURE)
    keeps, exposed, slowest = np.repeat(keep, kinds), np.empty(size, np.float32), np.empty(size, np.float32)
    quick, slow = keep[USUAL], keep[rates - 1]
    for row in range(len(sold)):
        level, recent, lasting = levels[row].ravel(), errors[row, 0].ravel(), errors[row, 1].ravel()
        units, exposures = np.zeros(size, np.float32), np.zeros(size, np.float32)
        recent_sum, lasting_sum, begun, second_year = tiny, tiny, np.float32(0), sold.shape[1]
        for t in range(sold.shape[1]):
            if t == year:
                _copy_first_profile(errors[row])
            if t == second_year:  # only from here on can a series' own profile show its worth
                fade = np.float32(1 / (1 + ((sold.shape[1] - t) / (FIRST_YEAR_FADES * year + 1)) ** 2))
                for at in range(size):
                    recent[at], lasting[at] = fade * recent[at], fade * lasting[at]
                recent_sum, lasting_sum = fade * recent_sum, fade * lasting_sum
            if exposure[row, t] <= 0:
                continue
            if not begun and year > 1:
                second_year = t + year
            actual = sold[row, t]
            for kind in range(kinds):
                now, last = exposure[row, t] * profiles[row, kind, t], size - kinds + kind
                long_run = (slow * units[last] + actual) / (slow * exposures[last] + now)
                for at in range(kind, size, kinds):
                    exposed[at], slowest[at] = now, long_run
            for at in range(size):
                forecast = level[at] * exposed[at]
                error = begun * (actual - forecast) ** 2 / (actual + forecast + tiny) + tiny
                recent[at], lasting[at] = quick * recent[at] + error, slow * lasting[at] + error
                units[at] = keeps[at] * units[at] + actual + tiny
                exposures[at] = keeps[at] * exposures[at] + exposed[at]
                level[at] = (units[at] + prior * slowest[at]) / (exposures[at] + prior)
            recent_sum, lasting_sum = quick * recent_sum + actual, slow * lasting_sum + actual
            begun = np.float32(1)
        if sold.shape[1] <= year:
            _copy_first_profile(errors[row])
        for at in range(size):
            recent[at], lasting[at] = 2 * recent[at] / (recent_sum + tiny), 2 * lasting[at] / lasting_sum


@kernel
def _copy_first_profile(errors: Floats) -> None:
    """To all but the last, which is not a yearly one."""
    for memory in range(errors.shape[0]):
        for rate in range(errors.shape[1]):
            for kind in range(1, errors.shape[2] - 1):
                errors[memory, rate, kind] = errors[memory, rate, 0]
