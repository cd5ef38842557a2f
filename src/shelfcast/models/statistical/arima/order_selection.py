"""Choosing the orders of an ARIMA process, after Hyndman and Khandakar (2008), for all series at once."""

from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, ratio
from shelfcast.models.statistical.arima.kalman import Process
from shelfcast.models.statistical.blocks import shown_count

# The 5% and 1% points of the test of a steady level (Kwiatkowski et al. 1992). A second difference extends
# the latest slope for good, so it takes the stronger evidence.
KPSS_LIMITS = 0.463, 0.739
SEARCH_WINDOW = 200  # the latest periods, on which orders are compared
EXACT_BELOW = 40  # periods, under which the exact likelihood is used
MAX_LOST = 0.05  # the share of periods that differencing across gaps may cost
FIRST_TRIED = np.array([[0, 0, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [1, 1, 0, 0]])
_STEPS_UP = np.vstack([np.eye(4, dtype=np.int64), [1, 1, 0, 0]])
STEPS = np.vstack([_STEPS_UP, -_STEPS_UP])
SEARCH_TOLERANCE = 0.05  # in log likelihood; far less than a parameter costs


def differenced(values: Floats, lag: int, wanted: Bools) -> Floats:
    """The wanted rows less their values ``lag`` periods earlier, and the other rows as they are."""
    earlier = np.pad(values, ((0, 0), (lag, 0)), constant_values=np.nan)[:, :-lag]
    return np.where(wanted[:, None], values - earlier, values)


def kpss(values: Floats) -> Floats:
    """The KPSS statistic against a steady level, with Bartlett weights over 3 sqrt(n) / 13 lags.

    >>> (kpss(np.array([np.arange(30.0), np.arange(30) % 3])) > KPSS_LIMITS[0]).tolist()
    [True, False]
    """
    count, errors = shown_count(values), np.nan_to_num(values - known_mean(values)[:, None])
    lags, long_run = (3 * np.sqrt(count) / 13).astype(np.int64), np.vecdot(errors, errors)
    steady = long_run <= 1e-18 * np.nansum(values**2, axis=1)
    for lag in range(1, lags.max() + 1):
        long_run += 2 * (1 - lag / (lags + 1)).clip(0) * np.vecdot(errors[:, lag:], errors[:, :-lag])
    return ratio((errors.cumsum(axis=1) ** 2 * ~np.isnan(values)).sum(axis=1), count * long_run * ~steady, 0)


def differences_needed(values: Floats) -> Ints:
    """How often each series must be differenced before it passes the KPSS test."""
    needed = np.zeros(len(values), np.int64)
    for done, limit in enumerate(KPSS_LIMITS):
        again = (needed == done) & (kpss(values) > limit)
        values, needed = differenced(values, 1, again), needed + again
    return needed


def search(errors: Floats, lowest: Ints, highest: Ints, start: Process, others: Floats) -> Process:
    """Walk from simple orders to the best neighbour by AICc, until none is better.

    ``errors`` is demand less its regression, which took ``others`` parameters. ``lowest`` and ``highest``
    bound each series' four orders.
    """
    values, differences, exact, count = _searched_on(errors, start)
    sizes = len(values), *(size + 1 for size in start.slots)
    orders, partials, scores = lowest.copy(), start.partials.copy(), np.full(len(values), np.inf)
    rows = np.flatnonzero((highest > lowest).any(axis=1))
    tried, candidates = np.zeros(0, np.int64), np.broadcast_to(FIRST_TRIED, (len(rows), *FIRST_TRIED.shape))
    while len(rows):
        candidates = np.clip(candidates, lowest[rows, None], highest[rows, None]).reshape(-1, 4)
        codes = np.ravel_multi_index((rows.repeat(len(candidates) // len(rows)), *candidates.T), sizes)
        codes = np.setdiff1d(codes, tried)
        tried, (rows, *parts) = np.concatenate([tried, codes]), np.unravel_index(codes, sizes)
        process = Process(
            partials[rows], np.stack(parts, axis=1), differences[rows], start.slots, start.cycle
        )
        found, loss = process.fit(values[rows], exact[rows], tolerance=SEARCH_TOLERANCE)
        used = process.orders.sum(axis=1) + others[rows] + 1
        score = 2 * loss + ratio(2 * used * count[rows], (count[rows] - used - 1).clip(0), np.inf)
        ranked = np.lexsort((score, rows))
        best = ranked[np.unique(rows[ranked], return_index=True)[1]]
        best = best[score[best] < scores[rows[best]]]
        rows = rows[best]
        orders[rows], partials[rows], scores[rows] = process.orders[best], found[best], score[best]
        candidates = orders[rows, None] + STEPS
    return replace(start, orders=orders, partials=partials)


def _searched_on(errors: Floats, process: Process) -> tuple[Floats, Ints, Bools, Ints]:
    """The latest values, the differences still to take, where the likelihood is exact, and the errors' count.

    Conditional least squares on differenced values is several times quicker than the exact likelihood, but
    misleads when a series is short or has many gaps.
    """
    latest = errors.shape[1] - np.isnan(errors[:, ::-1]).argmin(axis=1)
    errors = np.where(np.arange(errors.shape[1]) >= latest[:, None] - SEARCH_WINDOW, errors, np.nan)
    errors = errors[:, np.isnan(errors).all(axis=0).argmin() :]
    values = differenced(errors, process.cycle, process.differences[:, 1] > 0)
    for done in range(2):
        values = differenced(values, 1, process.differences[:, 0] > done)
    count: Ints = shown_count(errors) - process.differences @ np.array([1, process.cycle])
    exact = np.asarray((count < EXACT_BELOW) | (shown_count(values) < (1 - MAX_LOST) * count))
    return np.where(exact[:, None], errors, values), process.differences * exact[:, None], exact, count
