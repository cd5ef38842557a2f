"""Seasonal profiles: a series' own, and the one that it borrows from related series.

Demand is compared with its centred moving average over a cycle, as in the classical decomposition. Odd and
even cycles are added up apart, and a profile is trusted as far as the two halves agree.
"""

from collections.abc import Iterator

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints, group_sums, ratio, widen
from shelfcast.core.compiled import in_blocks, kernel, packed
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.features.rolling import centred_mean

MAX_GROUPINGS = 8
LOWEST_FACTOR = 0.5  # a period in a deeper trough than this says less about the level, not more
UNCONFIRMED_TRUST = 0.5  # in what all series did together in the only cycle on record


def season_index(periods: Periods, horizon: int = 0) -> Ints:
    """Each period's place in the cycle, by the calendar: its weekday, or its week, month or quarter.

    >>> from datetime import date
    >>> season_index(Periods(Freq.MONTH, date(2024, 11, 1), 2), horizon=1).tolist()
    [10, 11, 0]
    """
    positions = np.arange(len(periods) + horizon)
    if periods.freq is Freq.DAY:
        return periods.weekdays(positions)
    return (periods.year_share(positions) * periods.freq.season).astype(np.int64)


def profiles(panel: Panel, borrow: bool = True) -> Arrays:
    """Series by places: the factors ``borrowed`` from others, the series' ``own`` factors, and its own
    ``offsets`` in units.

    ``trust`` is how far the own factors follow the series rather than the others, and ``strength`` is the
    share of its variance around the trend that its season explains.

    >>> profiles(Panel.from_arrays([[5, 15, 10, 10] * 3], Freq.QUARTER))["own"].round(1).tolist()
    [[0.5, 1.5, 1.0, 1.0]]
    """
    cycle, at = panel.freq.season, season_index(panel.periods)
    sums, demand = np.zeros((len(panel), 4, 2, cycle)), panel.demand
    if cycle > 1:
        in_blocks(lambda rows: _against_trend(packed(demand[rows]), at, sums[rows]), len(panel), 1024)
    sold, trend, count, squares = np.moveaxis(sums, 1, 0)
    borrowed: Floats = np.ones((len(panel), cycle))
    if borrow and cycle > 1 and len(panel) > 1:
        # By square roots, so that large series count for more without drowning the others.
        weight = ratio(1, np.sqrt(ratio(trend.sum(axis=(1, 2)), count.sum(axis=(1, 2)), 0)), 0)[:, None, None]
        for groups in groupings(panel):
            borrowed = _with_group(borrowed, sold * weight, trend * weight, groups)
    surplus = sold - trend * borrowed[:, None]
    trust = _agreement(surplus, trend)
    own = borrowed + trust[:, None] * ratio(surplus.sum(axis=1), trend.sum(axis=1), 0)
    offsets = ratio((sold - trend).sum(axis=1), count.sum(axis=1), 0)
    strength = ratio((offsets**2 * count.sum(axis=1)).sum(axis=1), squares.sum(axis=(1, 2)), 0)
    offsets = _agreement(sold - trend, count)[:, None] * (offsets - offsets.mean(axis=1, keepdims=True))
    found = {"borrowed": borrowed, "own": _averaging_one(own), "offsets": offsets, "trust": trust}
    found["strength"] = strength
    return {name: values.astype(np.float32) for name, values in found.items()}


def yearly_sums(demand: Floats, year: int, part: Ints, parts: int) -> Floats:
    """Two by series by ``parts`` of a year: the demand in each, and the mean of the ``year`` around it.

    ``part`` is that of each period. The ratio of the two is a seasonal profile that even one year gives.
    """
    level = centred_mean(demand, year) + 0 * demand
    sums = [widen(group_sums(np.nan_to_num(values).T, part).T, parts) for values in (demand, level)]
    return np.nan_to_num(np.stack(sums))


def groupings(panel: Panel) -> Iterator[Ints]:
    """All series as one group, then the groups of each attribute, from the widest to the narrowest."""
    yield np.zeros(len(panel), np.int64)
    sizes = {column.name: column.n_unique() for column in panel.attributes if not column.dtype.is_float()}
    names = sorted(
        (name for name, size in sizes.items() if 1 < size <= len(panel) / 2), key=sizes.__getitem__
    )
    for name in names[-MAX_GROUPINGS:]:
        yield panel.groups([name])


def _with_group(profile: Floats, sold: Floats, trend: Floats, groups: Ints) -> Floats:
    """Move each profile towards what the other series of its group show."""
    surplus = sold - trend * profile[:, None]
    group_surplus, group_trend = group_sums(surplus, groups), group_sums(trend, groups)
    trust = _agreement(group_surplus, group_trend, 0 if groups.any() else UNCONFIRMED_TRUST)
    others_surplus = group_surplus.sum(axis=1)[groups] - surplus.sum(axis=1)
    everyone = group_trend.sum(axis=1)[groups]
    # Dividing by the whole group's weight shrinks the evidence where the others are a small part of it.
    return _averaging_one(profile + trust[groups, None] * ratio(others_surplus, everyone, 0))


def _agreement(surplus: Floats, weight: Floats, unconfirmed: float = 0.0) -> Floats:
    """The share of a profile's variance that repeats in both halves (axis 1) of the history."""
    halves, whole = ratio(surplus, weight, 0), ratio(surplus.sum(axis=1), weight.sum(axis=1), 0)
    both = (weight > 0).all(axis=1)
    balance = ratio(weight.prod(axis=1), weight.sum(axis=1) ** 2, 0)
    noise = (balance * (halves[:, 0] - halves[:, 1]) ** 2).sum(axis=1)
    trust = (1 - ratio(noise, (both * whole**2).sum(axis=1), 1)).clip(0, 1)
    overlap = both.mean(axis=1)
    return np.where(overlap >= 0.25, trust * np.minimum(2 * overlap, 1), unconfirmed)


def _averaging_one(factors: Floats) -> Floats:
    factors = np.maximum(factors, 0)
    return ratio(factors, factors.mean(axis=1, keepdims=True), 1)


@kernel
def _against_trend(demand: Floats, at: Ints, sums: Floats) -> None:
    """Add up demand, its trend, the periods and the squared gaps, by half of the history and by place."""
    width, cycle = demand.shape[1], sums.shape[3]
    reach, ends = cycle // 2, 0.5 * (1 - cycle % 2)  # an even cycle's window has half of each end
    totals, counts, trend = np.empty(width + 1), np.empty(width + 1), np.empty(width + 1)
    for row in range(len(demand)):
        first, last, totals[0], counts[0] = width, -1, 0.0, 0.0
        for t in range(width):
            shown = not np.isnan(demand[row, t])
            totals[t + 1], counts[t + 1] = totals[t] + (demand[row, t] if shown else 0.0), counts[t] + shown
            if shown:
                first, last = min(first, t), t
        start, stop = first + reach, last - reach
        if stop < start:
            continue
        for t in range(start, stop + 1):
            low, high = t - reach, t + reach
            total = (1 - ends) * (totals[high + 1] - totals[low]) + ends * (totals[high] - totals[low + 1])
            count = (1 - ends) * (counts[high + 1] - counts[low]) + ends * (counts[high] - counts[low + 1])
            trend[t] = total / count if 2 * count >= cycle else np.nan
        span = min(cycle, stop - start)
        early, late = (trend[start + span] - trend[start]) / span, (trend[stop] - trend[stop - span]) / span
        if 4 * span < cycle:  # barely one cycle: a rise through it is taken for growth, not for a season
            before = (totals[start] - totals[first]) / (counts[start] - counts[first])
            after = (totals[last + 1] - totals[start]) / (counts[last + 1] - counts[start])
            early = late = 2 * (after - before) / (last - first + 1)
        for t in range(first, last + 1):
            level = trend[min(max(t, start), stop)]
            if t < start or t > stop:
                moved = early * (t - start) if t < start else late * (t - stop)
                level += max(moved, -0.75 * level)
            if level >= 0 and not np.isnan(demand[row, t]):
                half = (last - t) // cycle % 2
                sums[row, 0, half, at[t]] += demand[row, t]
                sums[row, 1, half, at[t]] += level
                sums[row, 2, half, at[t]] += 1
                sums[row, 3, half, at[t]] += (demand[row, t] - level) ** 2
