"""The shortfall on each sample path: the least order that would avoid running out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.compiled import kernel, packed

_PRECISION = 0.004  # units, which is under half of the smallest part that is ordered
# Powers of the plastic number, whose multiples spread evenly over the unit square with no random state.
_IRRATIONAL = 0.7548776662, 0.5698402910


@dataclass(frozen=True, eq=False)
class Shortfall:
    """Per key and path, with no new order.

    until:   keys by checkpoints by paths: the units missing between the arrival and each checkpoint.
             Negative where stock is left.
    before:  the units missing before the arrival. If sales are lost, no order makes up for them.
    """

    until: Floats
    before: Floats


class Paths(NamedTuple):
    """Sample paths of demand, and what else is random on them. Build them with `paths_of`.

    demand:     keys by periods by paths.
    late:       keys by paths by two: the delay of this delivery and of the next. One path may stand for all.
    lumpiness:  the share of a period's demand that comes at one random moment. The rest comes evenly. This
                gives a part of a period enough variance.
    """

    demand: Floats
    late: Floats
    lumpiness: Floats
    is_integer: Bools


def paths_of(
    demand: Floats,
    late: Floats | None = None,
    lumpiness: Floats | float = 0,
    is_integer: Bools | bool = False,
) -> Paths:
    zeros = np.zeros(len(demand))
    late = np.zeros((len(demand), 1, 2)) if late is None else packed(late)
    return Paths(packed(demand, np.float32), late, zeros + lumpiness, (zeros > 0) | is_integer)


def shortfall(
    paths: Paths, supply: Floats, start: float, arrival: Floats, checkpoints: Floats, backorder_limit: Floats
) -> Shortfall:
    """Run the stock down along each path.

    ``supply`` is all that has come in by each period. ``backorder_limit`` is how many units of unmet demand
    wait for the arrival: none under lost sales, and all under backorders.

    Ten on hand and four a week for three weeks leave the third week two short:

    >>> paths, supply = paths_of(np.full((1, 3, 1), 4.0)), np.full((1, 3), 10.0)
    >>> found = shortfall(paths, supply, 0, np.array([2.0]), np.array([[3.0]]), np.zeros(1))
    >>> found.until.item(), found.before.item()
    (2.0, 0.0)
    """
    keys, periods, count = paths.demand.shape
    until = np.empty((keys, checkpoints.shape[1], count), np.float32)
    before = np.empty((keys, count), np.float32)
    supply, arrival, checkpoints = packed(supply[:, :periods]), packed(arrival), packed(checkpoints)
    _run_down(paths, float(start), supply, arrival, checkpoints, packed(backorder_limit), until, before)
    return Shortfall(until, before)


def demand_until(paths: Paths, times: Floats, delayed_by: Ints) -> Floats:
    """Keys by times by paths: the demand from the first period until each time, or until the paths end.

    ``delayed_by`` says for each column of times which of the two delays in ``late`` moves it; -1 for neither.
    """
    found = np.empty((*times.shape, paths.demand.shape[2]), np.float32)
    _add_up(paths, packed(times), packed(delayed_by, np.int64), found)
    return found


def weighted_level(values: Floats, which: Ints, shifts: Floats, weights: Floats, threshold: Floats) -> Floats:
    """Per key, the least ``q`` at which the weighted sum of several chances reaches the threshold. This is
    where one more unit stops paying.

    ``values`` is keys by outcomes by draws. Chance ``c`` is that of outcome ``which[c]``, moved by
    ``shifts[:, c]``, being at most ``q``.

    >>> values, one = np.arange(10.0).reshape(1, 1, 10), np.ones((1, 1))
    >>> weighted_level(values, np.array([0]), one, 4 * one, np.array([3.0])).tolist()
    [8.0]
    """
    levels = np.empty(len(values))
    values, shifts = packed(values, np.float32), packed(shifts, np.float32)
    extremes = np.stack([values.min(axis=2), values.max(axis=2)])
    _bisect(values, extremes, packed(which, np.int64), shifts, packed(weights), packed(threshold), levels)
    return levels


@kernel
def _run_down(
    sampled: Paths,
    start: float,
    supply: Floats,
    arrival: Floats,
    checkpoints: Floats,
    backorder_limit: Floats,
    until: Floats,
    before: Floats,
) -> None:
    paths, late, lumpiness, is_integer = sampled
    periods, count = paths.shape[1:]
    sums, (time, arrived, gone, sold, stocked, worst, lost) = (
        np.zeros((periods + 1, count)),
        np.empty((7, count)),
    )
    for key in range(len(paths)):
        _accumulate(paths[key], sums)
        time[:], arrived[:] = start, -1.0
        _demand_by(sums, time, lumpiness[key], is_integer[key], gone)
        for check in range(-1, checkpoints.shape[1]):  # the first is the arrival
            wanted, delay = (
                (arrival[key], late[key, :, 0]) if check < 0 else (checkpoints[key, check], late[key, :, 1])
            )
            owed, opening = (
                0.0 if check < 0 else -np.inf,
                supply[key, int(start)],
            )  # what is owed is never lost
            for draw in range(count):
                time[draw] = min(max(wanted + delay[draw if len(delay) > 1 else 0], time[draw]), periods)
                stocked[draw], worst[draw] = opening, worst[draw] if check > 0 else owed
            _demand_by(sums, time, lumpiness[key], is_integer[key], sold)
            # Demand only grows, so the stock is lowest just before a delivery or at a checkpoint.
            for period in range(int(start) + 1, periods):
                earlier, now = max(supply[key, period - 1], owed), supply[key, period]
                for draw in range(count if now != supply[key, period - 1] else 0):
                    if arrived[draw] < period < time[draw]:
                        worst[draw] = max(worst[draw], sums[period, draw] - gone[draw] - earlier)
                    if period < time[draw] or period <= arrived[draw]:
                        stocked[draw] = now
            for draw in range(count):
                worst[draw] = max(worst[draw], sold[draw] - gone[draw] - max(stocked[draw], owed))
            for draw in range(count if check < 0 else 0):
                before[key, draw], arrived[draw] = worst[draw], time[draw]
                lost[draw] = max(worst[draw] - backorder_limit[key], 0.0)
            for draw in range(count if check >= 0 else 0):
                until[key, check, draw] = worst[draw] - lost[draw]


@kernel
def _add_up(sampled: Paths, times: Floats, delayed_by: Ints, found: Floats) -> None:
    paths, late, lumpiness, is_integer = sampled
    periods, count = paths.shape[1:]
    sums, time = np.zeros((periods + 1, count)), np.empty(count)
    for key in range(len(paths)):
        _accumulate(paths[key], sums)
        for at, which in enumerate(delayed_by):
            for draw in range(count):
                delay = late[key, draw if late.shape[1] > 1 else 0, which] if which >= 0 else 0.0
                time[draw] = min(max(times[key, at] + delay, 0.0), periods)
            _demand_by(sums, time, lumpiness[key], is_integer[key], found[key, at])


@kernel
def _accumulate(paths: Floats, sums: Floats) -> None:
    for period in range(len(paths)):
        for draw in range(paths.shape[1]):
            sums[period + 1, draw] = sums[period, draw] + paths[period, draw]


@kernel
def _demand_by(sums: Floats, times: Floats, lumpiness: float, is_integer: bool, found: Floats) -> None:
    """Each path's demand until its own time. As a rule that is the same period's end on all of them."""
    period, others = int(times[0]), 0
    for draw in range(len(times)):
        found[draw], others = sums[period, draw], others + (times[draw] != period)
    for draw in range(len(times) if others else 0):
        period = int(times[draw])
        passed, earlier = times[draw] - period, sums[period, draw]
        moment, chance = (draw * _IRRATIONAL[0] * (period + 1)) % 1, (draw * _IRRATIONAL[1]) % 1
        share = (1 - lumpiness) * passed + lumpiness * (moment < passed)
        part = (sums[period + 1, draw] - earlier) * share if passed else 0.0
        found[draw] = earlier + (np.floor(part + chance) if is_integer else part)


@kernel
def _bisect(
    values: Floats,
    extremes: Floats,
    which: Ints,
    shifts: Floats,
    weights: Floats,
    threshold: Floats,
    levels: Floats,
) -> None:
    count = values.shape[2]
    for key in range(len(values)):
        low, high = np.float32(np.inf), np.float32(-np.inf)
        for check, outcome in enumerate(which):
            low = min(low, extremes[0, key, outcome] + shifts[key, check] - np.float32(1))
            high = max(high, extremes[1, key, outcome] + shifts[key, check])
        while high - low > _PRECISION + 1e-6 * abs(high):
            middle, reached = (low + high) / np.float32(2), 0.0
            for check, outcome in enumerate(which):
                edge, draws, under = middle - shifts[key, check], values[key, outcome], np.int32(0)
                if weights[key, check] > 0 and edge >= extremes[0, key, outcome]:
                    for draw in range(count):
                        under = np.int32(under + (draws[draw] <= edge))
                    reached += weights[key, check] * under / count
            low, high = (low, middle) if reached >= threshold[key] * (1 - 1e-9) else (middle, high)
        levels[key] = high
        for check, outcome in enumerate(which):
            if high >= extremes[0, key, outcome] + shifts[key, check]:
                for value in values[key, outcome]:
                    if low < value + shifts[key, check] < levels[key]:
                        levels[key] = value + shifts[key, check]
