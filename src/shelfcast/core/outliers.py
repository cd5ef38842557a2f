"""Outliers: periods so far above all others that nothing suggests they will come again."""

import numpy as np

from shelfcast.core.arrays import Bools, Floats, group_sums, ratio

TIMES_RUNNER_UP = 4.0
TIMES_TYPICAL = 8.0
MIN_SALES = 8  # periods with a sale, under which a series has no normal to depart from
MAX_PER_SERIES = 2
SHARED_PEAK, SHARED_BY = 3, 0.2  # a peak is shared if this share of the others sold so many times their mean
# No promotion or season leaps this far over every lower period. A barcode typed as the quantity does.
IMPOSSIBLE_LEAP = 100.0
MAX_IMPOSSIBLE_SHARE = 0.25  # of a series' sales; more are a change of level or of unit
MIN_IMPOSSIBLE_UNITS = 1000.0  # one unit and then a few hundred is only a launch or a trade order


def cap_outliers(demand: Floats, explained: Bools, year: int) -> Bools:
    """Lower each outlier in place to the highest ordinary value of its series, and say where they were.

    A peak is no outlier when a promotion or event ``explained`` it, when other series peaked with it, when
    the periods beside it were high too, or when it also came a year earlier or later. None of these excuses
    an `IMPOSSIBLE_LEAP`.

    >>> demand = np.array([[9.0, 12, 8e9, 8e9, 11, 10, 9, 12]])
    >>> int(cap_outliers(demand, np.zeros(demand.shape, bool), 52).sum()), float(demand.max())
    (2, 12.0)
    """
    return _cap_impossible(demand) | _cap_lone_peaks(demand, explained, year)


def _cap_impossible(demand: Floats) -> Bools:
    capped = np.zeros(demand.shape, np.bool_)
    for row in np.flatnonzero(np.fmax.reduce(demand, axis=1, initial=0) >= MIN_IMPOSSIBLE_UNITS):
        sales = np.sort(demand[row, demand[row] > 0])
        ordinary = sales[-int(MAX_IMPOSSIBLE_SHARE * len(sales)) - 1 :]
        leaps = ordinary[1:] >= np.maximum(IMPOSSIBLE_LEAP * ordinary[:-1], MIN_IMPOSSIBLE_UNITS)
        if leaps.any():
            ceiling = ordinary[leaps.argmax()]
            capped[row] = demand[row] > ceiling
            demand[row, capped[row]] = ceiling
    return capped


def _cap_lone_peaks(demand: Floats, explained: Bools, year: int) -> Bools:
    capped = np.zeros(demand.shape, np.bool_)
    if demand.shape[1] <= MIN_SALES:
        return capped
    ordinary = np.where(explained | np.isnan(demand), 0, demand).astype(np.float32)
    ceiling = np.partition(ordinary, -MAX_PER_SERIES - 1, axis=1)[:, -MAX_PER_SERIES - 1]
    selling = (ordinary > 0).sum(axis=1)
    rows, periods = np.nonzero(
        (ordinary > TIMES_RUNNER_UP * ceiling[:, None]) & (selling >= MIN_SALES)[:, None]
    )
    if not len(rows):
        return capped
    relative = ratio(ordinary, ordinary.sum(axis=1, keepdims=True) / np.maximum(selling, 1)[:, None], 0)
    everyone = np.zeros(len(demand), np.int64)
    peaking, active = (group_sums(relative > least, everyone)[0] for least in (SHARED_PEAK, 0))
    for row, t in zip(rows, periods, strict=True):
        series = ordinary[row]
        echoes = [at for shift in (0, -year, year) for at in range(t + shift - 1, t + shift + 2) if at != t]
        echo = np.nanmax([0, *(demand[row, at] for at in echoes if 0 <= at < len(series))])
        alone = peaking[t] - 1 <= SHARED_BY * (active[t] - 1) and echo < series[t] / TIMES_RUNNER_UP
        capped[row, t] = alone and series[t] > TIMES_TYPICAL * np.median(series[series > 0])
    rows, periods = np.nonzero(capped)
    demand[rows, periods] = ceiling[rows]
    return capped
