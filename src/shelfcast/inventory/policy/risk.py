"""The first review cycle on sample paths: the order that meets the target, and the risk without it."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import kernel, packed
from shelfcast.core.distribution import SCORES, normal_scores
from shelfcast.inventory.policy.ageing import sell_oldest_first
from shelfcast.inventory.policy.demand import Demand
from shelfcast.inventory.policy.needs import KEPT_DRAWS, SMALLEST_PART, ItemParameters, Risk
from shelfcast.inventory.policy.shortfall import Paths, Shortfall, demand_until, paths_of, shortfall
from shelfcast.inventory.policy.targets import (
    OVERAGE_CYCLE_WEIGHTS,
    CostCheckpoints,
    as_normal,
    fractile_of,
    order_for_target,
    scores_of,
)
from shelfcast.inventory.policy.timing import SLACK, delays

_SELLABLE_DRAWS = 64  # enough for the mean waste, which is all that is read from them
# A safety stock may always bring the demand covered to this multiple of the most ever sold, and a few units
# more. It may also be that of demand with this coefficient of variation. On small shops cut from real data,
# these limits cost nothing on average, and tighter ones did.
_TIMES_MOST_SOLD, _FEW_UNITS, _MODEST_VARIATION = 2.0, 10, 0.3


@dataclass(frozen=True, eq=False)
class _Waste:
    """Keys by paths: how much of a new order would sell before it expires, and how much could be ordered
    without adding to the waste. Per key: the old stock that expires unsold, in all and within the cycle."""

    sellable: Floats
    harmless: Floats
    waste: Floats
    expiring: Floats


def risk_of(
    params: ItemParameters, checkpoints: CostCheckpoints, demand: Demand, rows: Ints, textbook: bool
) -> Risk:
    """For a block of keys that are sampled alike, and of which all or none are perishable."""
    position, backorder_limit, sampled = params.position, demand.backorder_limit[rows], demand.paths(rows)
    waiting, (_, periods, count) = np.full(len(rows), np.inf) if textbook else backorder_limit, sampled.shape
    late, lumpiness = _lateness(params, count, demand.seed), _lumpiness(demand, rows, periods)
    paths = paths_of(sampled, late, lumpiness, demand.is_integer[rows])
    if params.perishable.any():
        found, aged = _aged(params, checkpoints, demand.mean[rows], paths, waiting)
    else:
        arrival, aged = params.cycles.arrives[:, 0], None
        found = shortfall(paths, position.supply, position.start, arrival, checkpoints.times, waiting)
    shortfalls = as_normal(found.until) if textbook else found.until
    ordered, by_cycle = np.sort(shortfalls[:, -1], axis=1), _by_cycle(params, demand.mean[rows])
    raw_need = order_for_target(
        params.target, checkpoints, shortfalls, ordered, by_cycle, aged.harmless if aged else None
    )
    highest = np.inf if textbook else _highest_need(params, ordered, by_cycle, demand.is_integer[rows])
    limited, raw_need = (raw_need > highest) & (raw_need > 0), np.minimum(raw_need, highest)
    means, step = np.empty((4, len(rows))), count // KEPT_DRAWS
    _average_misses(found.until, found.before, packed(waiting, np.float32), means)
    sellable = np.full((len(rows), _SELLABLE_DRAWS), np.inf, np.float32)
    if aged:
        sellable = np.sort(aged.sellable, axis=1).reshape(*sellable.shape, -1).mean(axis=2)
    return Risk(
        draws=ordered[:, step // 2 :: step].copy(),
        raw_need=raw_need,
        fractile=fractile_of(params.target, checkpoints, ordered, raw_need),
        chance=means[0],
        at_risk=means[1],
        before=means[2],
        lost=means[3],
        sellable=sellable,
        waste=aged.waste if aged else np.zeros(len(rows)),
        expiring=aged.expiring if aged else np.zeros(len(rows)),
        limited=limited,
    )


def _highest_need(params: ItemParameters, ordered: Floats, by_cycle: Floats, is_integer: Bools) -> Floats:
    """The need past which a safety stock would rest on nothing that the item has shown.

    After a first few sales, or before a deeper price cut than any so far, a service level can ask for many
    times the forecast. A buyer would sooner order again. Costs and a last buy are followed where they lead.
    """
    target, expected = params.target, by_cycle[:, :2].sum(axis=1)
    asked = np.where(np.isnan(target.fill_rate), target.service_level, target.fill_rate)
    precedent = _TIMES_MOST_SOLD * params.most_sold + _FEW_UNITS * is_integer - expected
    safety = np.maximum(precedent, _MODEST_VARIATION * scores_of(asked).clip(0) * expected)
    return np.where(target.is_hard_constraint, ordered.mean(axis=1) + safety, np.inf)


@kernel
def _average_misses(until: Floats, before: Floats, backorder_limit: Floats, means: Floats) -> None:
    """`Risk.chance`, ``at_risk``, ``before`` and ``lost``, in one pass over the paths."""
    for key in range(len(before)):
        short = at_risk = early = all_lost = 0.0
        for draw in range(before.shape[1]):
            lost = max(before[key, draw] - backorder_limit[key], 0.0)
            missed = max(until[key, until.shape[1] - 1, draw] + lost, before[key, draw])
            short, at_risk = short + (missed > SMALLEST_PART / 10), at_risk + missed
            early, all_lost = early + before[key, draw], all_lost + lost
        for row, total in enumerate((short, at_risk, early, all_lost)):
            means[row, key] = total / before.shape[1]


def _aged(
    params: ItemParameters, checkpoints: CostCheckpoints, mean: Floats, paths: Paths, backorder_limit: Floats
) -> tuple[Shortfall, _Waste]:
    """`shortfall` for goods that expire. Deliveries due within the cycle are sold before this one."""
    batches, start = params.position.batches, params.position.start
    arrival, end = params.cycles.arrives[:, :1], checkpoints.times[:, -1:]
    expiry, length = arrival + params.terms.shelf_life[:, None], np.diff(params.cycles.arrives[:, :2])

    def by(times: Floats, delay: int = -1) -> Floats:
        """Demand from the stock count until each time. Past its end, a path keeps its lead over the mean,
        scaled by the square root of the demand that remains."""
        edges = np.broadcast_to([start, paths.demand.shape[1]], (len(mean), 2))
        which = np.array([-1, -1, *[delay] * times.shape[1]])
        found = demand_until(paths, np.hstack([edges, times]), which)
        found, expected = (found - found[:, :1]).clip(0), params.expected_by(mean, np.hstack([edges, times]))
        seen, rest = expected[:, 1:2, None], (expected[:, 2:] - expected[:, 1:2]).clip(0)[..., None]
        beyond = (rest + (found[:, 1:2] - seen) * np.sqrt(ratio(rest, seen, 0))).clip(0)
        return np.asarray(found[:, 2:] + beyond, np.float32)

    units = batches.units * (batches.arrives < end - SLACK)
    first, last = sell_oldest_first(
        units, by(np.minimum(batches.arrives, arrival)), by(batches.expires), backorder_limit
    )
    at_arrival, at_end = by(arrival, 0), by(checkpoints.times, 1)
    sold_before = np.minimum(last, at_arrival) - np.minimum(first, at_arrival)
    before = at_arrival - sold_before.sum(axis=1, keepdims=True)
    served = np.maximum(
        last.max(axis=1, keepdims=True, initial=0), at_arrival - backorder_limit[:, None, None]
    )
    served -= owed(params)[:, None, None]
    at_expiry = by(np.hstack([expiry, expiry + length]), 0)
    sellable = (at_expiry - served)[:, 0]
    # A unit that is carried over makes the next order one smaller. If that unit of the next order would have
    # expired too, this one adds nothing to the waste.
    replaced = np.diff(at_expiry, axis=1)[:, 0] < (at_end - at_arrival)[:, -1]
    carried = expiry > end + SLACK
    harmless = np.where(
        replaced & carried, at_end[:, -1].max(axis=1, keepdims=True) - served.min(axis=2), sellable
    )
    unsold = (units - (last - first).mean(axis=2)).clip(0) * np.isfinite(batches.expires)
    expiring = (unsold * (batches.expires < end - SLACK)).sum(axis=1)
    sellable = np.where(np.isfinite(expiry), sellable.clip(0), np.inf).astype(np.float32)
    found = Shortfall((at_end - served).astype(np.float32), before[:, 0].astype(np.float32))
    return found, _Waste(sellable, harmless.astype(np.float32), unsold.sum(axis=1), expiring)


def owed(params: ItemParameters) -> Floats:
    """What is promised to customers beyond all the perishable stock that is there or on order."""
    position = params.position
    return np.asarray((position.batches.units.sum(axis=1) - position.free - position.incoming).clip(0))


def _by_cycle(params: ItemParameters, mean: Floats) -> Floats:
    """Expected demand until the arrival, in the first cycle, and in each of the next few."""
    until = params.covered[:, :1]
    later = until + params.terms.review_period[:, None] * np.arange(1, len(OVERAGE_CYCLE_WEIGHTS) + 1)
    return np.diff(
        params.expected_by(mean, np.hstack([params.cycles.arrives[:, :1], until, later])), prepend=0
    )


def _lateness(params: ItemParameters, count: int, seed: int) -> Floats | None:
    if not params.terms.lead_time_std.any():
        return None
    scores = normal_scores((np.arange(count) + 0.5) / count)
    shuffled = np.random.default_rng([seed, 1]).permuted(np.tile(scores, (2, 1)), axis=1)
    this, following = (delays(params.terms, each) for each in shuffled)
    return np.stack([this, following * ~params.target.last[:, None]], axis=2)


def _lumpiness(demand: Demand, rows: Ints, periods: int) -> Floats:
    """`Paths.lumpiness`, such that a part of a period varies as it would under a gamma process.

    With a coefficient of variation v, the part f gets a share of the demand with variance f(1-f) v²/(1+v²).
    """
    (low, high), forecast = np.searchsorted(SCORES, [-1, 1]), demand.forecast
    spread = (forecast.grid[rows, :periods, high] - forecast.grid[rows, :periods, low]).sum(axis=1)
    variation = ratio(spread / (SCORES[high] - SCORES[low]), forecast.mean[rows, :periods].sum(axis=1), 0)
    square = variation**2 * (1 - forecast.ar_share[rows, :periods].mean(axis=1))
    return np.asarray(np.sqrt(square / (1 + square)))
