"""The first review cycle, read from sample paths: the order that meets the goal, and what is at stake."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.distribution import SCORES, normal_scores
from shelfcast.inventory.policy.ageing import sell_oldest_first
from shelfcast.inventory.policy.demand import Demand
from shelfcast.inventory.policy.needs import KEPT_DRAWS, SMALLEST_PART, ItemParameters, Risk
from shelfcast.inventory.policy.shortfall import Shortfall, demand_until, shortfall
from shelfcast.inventory.policy.targets import LINGERING, CostCheckpoints, as_normal, fractile_of, target_of
from shelfcast.inventory.policy.timing import SLACK, delays

_SELLABLE_DRAWS = 64  # enough for the mean waste, which is all that is read from them


@dataclass(frozen=True, eq=False)
class _Waste:
    """Keys by paths: how much of a new order would sell before it expires, and how much could be ordered
    without adding to the waste. Per key: the old stock that expires unsold, in all and within the cycle."""

    sellable: Floats
    harmless: Floats
    waste: Floats
    expiring: Floats


def risk_of(
    setting: ItemParameters, checks: CostCheckpoints, demand: Demand, rows: Ints, textbook: bool
) -> Risk:
    """For a block of keys that are sampled alike, and of which all or none are perishable."""
    position, patience, paths = setting.position, demand.patience[rows], demand.paths(rows)
    waiting = np.full(len(rows), np.inf) if textbook else patience
    late, lumpiness = (
        _lateness(setting, paths.shape[2], demand.seed),
        _lumpiness(demand, rows, paths.shape[1]),
    )
    if setting.perishable.any():
        found, aged = _aged(setting, checks, demand, rows, paths, waiting, late, lumpiness)
    else:
        arrival, aged = setting.cycles.arrives[:, 0], None
        found = shortfall(
            paths,
            position.supply,
            position.start,
            arrival,
            checks.times,
            waiting,
            late=late,
            lumpiness=lumpiness,
            is_integer=demand.is_integer[rows],
        )
    shortfalls = as_normal(found.until) if textbook else found.until
    ordered, by_cycle = np.sort(shortfalls[:, -1], axis=1), _by_cycle(setting, demand.mean[rows])
    target = target_of(setting.goal, checks, shortfalls, ordered, by_cycle, aged.harmless if aged else None)
    lost = np.maximum(found.before - patience[:, None].astype(np.float32), 0) * (not textbook)
    missed, step = np.maximum(found.until[:, -1] + lost, found.before), paths.shape[2] // KEPT_DRAWS
    sellable = np.full((len(rows), _SELLABLE_DRAWS), np.inf, np.float32)
    if aged:
        sellable = np.sort(aged.sellable, axis=1).reshape(*sellable.shape, -1).mean(axis=2)
    return Risk(
        draws=ordered[:, step // 2 :: step].copy(),
        target=target,
        fractile=fractile_of(setting.goal, checks, ordered, target),
        chance=np.count_nonzero(missed > SMALLEST_PART / 10, axis=1) / missed.shape[1],
        at_risk=missed.mean(axis=1).astype(np.float64),
        before=found.before.mean(axis=1).astype(np.float64),
        lost=lost.mean(axis=1).astype(np.float64),
        sellable=sellable,
        waste=aged.waste if aged else np.zeros(len(rows)),
        expiring=aged.expiring if aged else np.zeros(len(rows)),
    )


def _aged(
    setting: ItemParameters,
    checks: CostCheckpoints,
    demand: Demand,
    rows: Ints,
    paths: Floats,
    patience: Floats,
    late: Floats | None,
    lumpiness: Floats,
) -> tuple[Shortfall, _Waste]:
    """`shortfall` for goods that expire. Deliveries due within the cycle are sold before this one."""
    batches, start, mean = setting.position.batches, setting.position.start, demand.mean[rows]
    arrival, end = setting.cycles.arrives[:, :1], checks.times[:, -1:]
    expiry, length = arrival + setting.terms.shelf_life[:, None], np.diff(setting.cycles.arrives[:, :2])

    def by(times: Floats, delay: int = -1) -> Floats:
        """Demand from the stock count on. Past the paths, each keeps its lead over the mean, in proportion
        to the spread that the longer stretch has."""
        edges = np.broadcast_to([start, paths.shape[1]], (len(rows), 2))
        which = np.array([-1, -1, *[delay] * times.shape[1]])
        found = demand_until(
            paths, np.hstack([edges, times]), which, late, lumpiness, demand.is_integer[rows]
        )
        found, expected = (found - found[:, :1]).clip(0), setting.expected_by(mean, np.hstack([edges, times]))
        seen, rest = expected[:, 1:2, None], (expected[:, 2:] - expected[:, 1:2]).clip(0)[..., None]
        beyond = (rest + (found[:, 1:2] - seen) * np.sqrt(ratio(rest, seen, 0))).clip(0)
        return np.asarray(found[:, 2:] + beyond, np.float32)

    units = batches.units * (batches.arrives < end - SLACK)
    first, last = sell_oldest_first(
        units, by(np.minimum(batches.arrives, arrival)), by(batches.expires), patience
    )
    at_arrival, at_end = by(arrival, 0), by(checks.times, 1)
    before = at_arrival - (np.minimum(last, at_arrival) - np.minimum(first, at_arrival)).sum(
        axis=1, keepdims=True
    )
    served = np.maximum(last.max(axis=1, keepdims=True, initial=0), at_arrival - patience[:, None, None])
    served -= owed(setting)[:, None, None]
    at_expiry = by(np.hstack([expiry, expiry + length]), 0)
    sellable = (at_expiry - served)[:, 0]
    # A unit that is carried over takes the place of one in the next order, which replaces this cycle's sales.
    # Where that one would have expired as well, this one adds nothing to the waste.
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


def owed(setting: ItemParameters) -> Floats:
    """What is promised to customers beyond all the perishable stock that is there or on order."""
    position = setting.position
    return np.asarray((position.batches.units.sum(axis=1) - position.free - position.incoming).clip(0))


def _by_cycle(setting: ItemParameters, mean: Floats) -> Floats:
    """Expected demand until the arrival, in the first cycle, and in each of the `LINGERING` cycles."""
    until = setting.covered[:, :1]
    later = until + setting.terms.review_period[:, None] * np.arange(1, len(LINGERING) + 1)
    return np.diff(
        setting.expected_by(mean, np.hstack([setting.cycles.arrives[:, :1], until, later])), prepend=0
    )


def _lateness(setting: ItemParameters, count: int, seed: int) -> Floats | None:
    if not setting.terms.lead_time_std.any():
        return None
    scores = normal_scores((np.arange(count) + 0.5) / count)
    shuffled = np.random.default_rng([seed, 1]).permuted(np.tile(scores, (2, 1)), axis=1)
    this, following = (delays(setting.terms, each) for each in shuffled)
    return np.stack([this, following * ~setting.goal.last[:, None]], axis=2)


def _lumpiness(demand: Demand, rows: Ints, periods: int) -> Floats:
    """A gamma process with variation v gives part f of a period a share with variance f(1-f) v²/(1+v²)."""
    (low, high), forecast = np.searchsorted(SCORES, [-1, 1]), demand.forecast
    spread = (forecast.grid[rows, :periods, high] - forecast.grid[rows, :periods, low]).sum(axis=1)
    variation = ratio(spread / (SCORES[high] - SCORES[low]), forecast.mean[rows, :periods].sum(axis=1), 0)
    square = variation**2 * (1 - forecast.ar_share[rows, :periods].mean(axis=1))
    return np.asarray(np.sqrt(square / (1 + square)))
