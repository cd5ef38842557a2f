"""Freak orders: single periods so far above all others that nothing suggests they will come again."""

import numpy as np

from shelfcast.core.arrays import Bools, Floats, group_sums, ratio

TIMES_RUNNER_UP = 4.0
TIMES_TYPICAL = 8.0
LEAST_SALES = 8  # periods with a sale, under which a series has no normal to depart from
MOST_PER_SERIES = 2


def cap_freaks(demand: Floats, explained: Bools, year: int) -> Bools:
    """Lower each freak in place to the highest ordinary value of its series, and say where they were.

    A peak is no freak when a promotion or event ``explained`` it, when other series peaked with it, when
    the periods beside it were high too, or when it also came a year earlier or later.
    """
    freaks = np.zeros(demand.shape, np.bool_)
    if demand.shape[1] <= LEAST_SALES:
        return freaks
    ordinary = np.where(explained | np.isnan(demand), 0, demand).astype(np.float32)
    ceiling = np.partition(ordinary, -MOST_PER_SERIES - 1, axis=1)[:, -MOST_PER_SERIES - 1]
    selling = (ordinary > 0).sum(axis=1)
    rows, periods = np.nonzero(
        (ordinary > TIMES_RUNNER_UP * ceiling[:, None]) & (selling >= LEAST_SALES)[:, None]
    )
    if not len(rows):
        return freaks
    relative = ratio(ordinary, ordinary.sum(axis=1, keepdims=True) / np.maximum(selling, 1)[:, None], 0)
    everyone = np.zeros(len(demand), np.int64)
    peaking, active = (group_sums(relative > least, everyone)[0] for least in (3, 0))
    for row, t in zip(rows, periods, strict=True):
        series = ordinary[row]
        echoes = [at for shift in (0, -year, year) for at in range(t + shift - 1, t + shift + 2) if at != t]
        echo = np.nanmax([0, *(demand[row, at] for at in echoes if 0 <= at < len(series))])
        alone = peaking[t] - 1 <= 0.2 * (active[t] - 1) and echo < series[t] / TIMES_RUNNER_UP
        freaks[row, t] = alone and series[t] > TIMES_TYPICAL * np.median(series[series > 0])
    rows, periods = np.nonzero(freaks)
    demand[rows, periods] = ceiling[rows]
    return freaks
