"""What each key's order aims at: a service level, a fill rate or the least expected cost."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, ratio
from shelfcast.core.distribution import normal_scores
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.supply import Terms
from shelfcast.inventory.policy.lost_sales import lost_sale_factor
from shelfcast.inventory.policy.options import DEFAULT_SERVICE_LEVEL, PolicyOptions
from shelfcast.inventory.policy.shortfall import weighted_level
from shelfcast.inventory.policy.timing import Cycles

# The cycles of holding that are charged for a unit that is still surplus in each of the next cycles. The last
# weight stands for all later ones.
OVERAGE_CYCLE_WEIGHTS = np.array([1.0, 1.0, 1.0, 1.0, 3.0])
_CHECKPOINTS_WITHIN = 6  # at most, before a cycle's end: one for each day of a week
_TAYLOR_POWER = 0.75  # spread grows with this power of the mean, between Poisson's law and a constant share


@dataclass(frozen=True, eq=False)
class ServiceTarget(ByKey):
    """A key is priced if it has a ``shortage_cost``. Others have a ``fill_rate`` or ``service_level``.

    last:         no order follows this one, and each unit left over loses ``leftover_cost``.
    waste_cost:   what is lost on a unit that expires unsold.
    capped:       the key weighs waste against its margin, up to its ``service_level``.
    lost_margin:  what a lost sale is worth, for ranking one item against another; NaN if unknown.
    adjustment:   the factor by which tuning multiplies the odds of having enough.
    """

    service_level: Floats
    fill_rate: Floats
    shortage_cost: Floats
    holding_cost: Floats
    last: Bools
    leftover_cost: Floats
    waste_cost: Floats
    capped: Bools
    lost_margin: Floats
    adjustment: Floats

    @property
    def priced(self) -> Bools:
        return ~np.isnan(self.shortage_cost)

    @property
    def is_hard_constraint(self) -> Bools:
        """Where the safety stock is a constraint, not one cost among others."""
        return ~self.priced & ~self.last


def service_target_of(
    terms: Terms,
    options: PolicyOptions,
    last: Bools | bool = False,
    price: Floats | float = np.nan,
    adjustment: Floats | float = 1.0,
) -> ServiceTarget:
    """Costs outrank a row's own target, which outranks the options."""
    last = np.broadcast_to(last, terms.moq.shape)
    asked = options.service_level is not None or options.fill_rate is not None
    margin = np.maximum(price - terms.unit_cost, 0)
    by_margin = last & np.isnan(terms.shortage_cost) & (terms.unit_cost > 0) & (not asked)
    own = ~np.isnan(terms.service_level) | ~np.isnan(terms.fill_rate)
    waste_cost = np.where(np.isfinite(terms.shelf_life) & ~last, np.nan_to_num(terms.waste_cost), 0)
    capped = (waste_cost > 0) & (margin > 0) & np.isnan(terms.shortage_cost) & ~own & (not asked)
    lost_margin = terms.shortage_cost
    for fallback in (np.where(margin > 0, margin, np.nan), terms.unit_cost, price):
        lost_margin = np.where(lost_margin > 0, lost_margin, fallback)
    return ServiceTarget(
        service_level=np.nan_to_num(terms.service_level, nan=options.service_level or DEFAULT_SERVICE_LEVEL),
        fill_rate=np.where(own, terms.fill_rate, options.fill_rate or np.nan),
        shortage_cost=np.where(by_margin | capped, margin, terms.shortage_cost),
        holding_cost=np.nan_to_num(terms.holding_cost),
        last=last,
        leftover_cost=np.where(last, np.nan_to_num(terms.unit_cost - terms.salvage_value), 0),
        waste_cost=waste_cost,
        capped=capped,
        lost_margin=np.where(lost_margin > 0, lost_margin, np.nan),
        adjustment=np.where(last, 1.0, adjustment),
    )


@dataclass(frozen=True, eq=False)
class CostCheckpoints(ByKey):
    """The newsvendor's problem (Arrow, Harris and Marschak, 1951), with costs at several times in a cycle.

    One more unit pays as long as its expected overage is under ``threshold``, the cost of a unit too few.

    times:          when the stock is looked at. The last is the cycle's end.
    weights:        the overage if the unit is unsold at each of those times.
    later_overage:  the overage in each later cycle in which it is still more than would be wanted.
    waste:          the overage if it expires unsold.
    """

    times: Floats
    weights: Floats
    threshold: Floats
    later_overage: Floats
    waste: Floats

    @property
    def fractile(self) -> Floats:
        """The newsvendor's critical fractile, which looks no further than the cycle."""
        return ratio(self.threshold, self.weights.sum(axis=1), 0)


def checkpoints_of(
    target: ServiceTarget, cycles: Cycles, shelf_life: Floats, backorders: bool, textbook: bool
) -> CostCheckpoints:
    """Holding is paid at each period's end. A lost sale is paid for once, and a backorder in each period."""
    arrival, life = cycles.arrives[:, :1], shelf_life[:, None]
    length = np.minimum(np.diff(cycles.arrives[:, :2]), life)
    inner = np.clip(np.ceil(length) - 1, 0, _CHECKPOINTS_WITHIN) * target.priced[:, None]
    places, before_last = np.arange(inner.max()), np.maximum(length - 1, 0)
    step = ratio(before_last, inner, 0)
    within = np.minimum(0.5 + step * (places + 0.5), length)
    times = np.hstack([np.where(places < inner, within, length), length])
    spans = np.hstack([step * (places < inner), length - before_last])
    shortage = np.nan_to_num(target.shortage_cost * target.adjustment)[:, None]
    holding = target.holding_cost[:, None]
    ongoing, lives = ~target.last[:, None] & (not textbook), ratio(life, length, 1)
    waste = target.waste_cost
    if not backorders and target.priced.any():
        # The lead time in cycles, but no more than a leftover would stay fresh for.
        overlap = np.minimum(ratio(arrival - cycles.ordered[:, :1], length, 0), lives - 1) * ongoing
        factor = lost_sale_factor(ratio(shortage, holding * length, np.inf)[:, 0], overlap[:, 0])
        shortage, waste = shortage * factor[:, None], waste * factor  # both fall relative to holding
    at_end = np.arange(len(places) + 1) == len(places)
    short = shortage * np.where(backorders & ~target.last[:, None], spans, at_end)
    weights = holding * spans + short
    weights[:, -1] += target.leftover_cost
    later_overage = (
        holding
        * length
        * ongoing
        * np.clip(lives - 1 - np.arange(len(OVERAGE_CYCLE_WEIGHTS)), 0, OVERAGE_CYCLE_WEIGHTS)
    )
    return CostCheckpoints(arrival + times, weights, short.sum(axis=1), later_overage, waste)


def as_normal(shortfalls: Floats) -> Floats:
    """Draws (last axis) replaced by those of a normal distribution with their mean and standard deviation."""
    count = shortfalls.shape[-1]
    scores = normal_scores((np.arange(count) + 0.5) / count).astype(np.float32)
    return np.asarray(
        shortfalls.mean(axis=-1, keepdims=True) + shortfalls.std(axis=-1, keepdims=True) * scores
    )


def order_for_target(
    target: ServiceTarget,
    checkpoints: CostCheckpoints,
    shortfalls: Floats,
    ordered: Floats,
    demand: Floats,
    sellable: Floats | None = None,
) -> Floats:
    """The order that meets each key's target, negative where there is stock to spare.

    ``ordered`` is the sorted shortfall at the cycle's end. ``demand`` is what is expected before the arrival,
    in the cycle, and in each later cycle. ``sellable`` are draws of the most that could be ordered without
    adding to the waste.
    """
    count = ordered.shape[1]
    rank = np.ceil(scale_odds(target.service_level, target.adjustment) * count - 1e-9).astype(np.int64) - 1
    raw_need: Floats = ordered[np.arange(len(ordered)), rank.clip(0, count - 1)].astype(np.float64)
    if (filled := ~np.isnan(target.fill_rate)).any():
        # The expected loss at q is the largest, over j, of the j worst shortfalls' excess over q.
        allowed = ((1 - scale_odds(target.fill_rate, target.adjustment)) * demand[:, 1] * count)[filled, None]
        worst = ordered[filled, ::-1].cumsum(axis=1, dtype=np.float64)
        raw_need[filled] = ((worst - allowed) / np.arange(1, count + 1)).max(axis=1)
    if (priced := target.priced).any():
        rows = slice(None) if priced.all() else priced
        best = _cheapest(
            checkpoints.select(rows),
            shortfalls[rows],
            demand[rows],
            None if sellable is None else sellable[rows],
        )
        best = np.where(target.capped[priced], np.minimum(best, raw_need[priced]), best)
        raw_need[priced] = np.where(checkpoints.threshold[priced] > 0, best, np.minimum(best, 0))
    return raw_need


def _cheapest(
    checkpoints: CostCheckpoints, shortfalls: Floats, demand: Floats, sellable: Floats | None
) -> Floats:
    """The order with the least expected cost.

    A leftover costs nothing more if the next order can simply be smaller. It goes on costing while it exceeds
    a later cycle's demand and safety stock, as happens to slow sellers and after a peak.
    """
    count, later = shortfalls.shape[1], demand[:, 2:]
    growth = ratio(later, demand[:, :2].sum(axis=1, keepdims=True), 1)
    spread = shortfalls[:, -1].std(axis=1)[:, None] * growth**_TAYLOR_POWER
    wanted = (
        later.cumsum(axis=1) + scores_of(checkpoints.fractile.clip(0.5, 0.999).round(3))[:, None] * spread
    )
    which = [*range(count), *[count - 1] * len(OVERAGE_CYCLE_WEIGHTS)]
    shifts, weights = (
        np.pad(wanted, ((0, 0), (count, 0))),
        np.hstack([checkpoints.weights, checkpoints.later_overage]),
    )
    if sellable is not None:
        shortfalls, which = np.concatenate([shortfalls, sellable[:, None]], axis=1), [*which, count]
        shifts, weights = np.pad(shifts, ((0, 0), (0, 1))), np.column_stack([weights, checkpoints.waste])
    return weighted_level(shortfalls, np.array(which), shifts, weights, checkpoints.threshold)


def scores_of(chances: Floats) -> Floats:
    """Normal scores of many chances, most of which are the same."""
    distinct, places = np.unique(chances, return_inverse=True)
    return normal_scores(distinct)[places]


def fractile_of(
    target: ServiceTarget, checkpoints: CostCheckpoints, ordered: Floats, raw_need: Floats
) -> Floats:
    """The critical fractile: the target's own, moved to within the chances that the chosen order gives."""
    nominal = np.where(
        target.priced, checkpoints.fractile, scale_odds(target.service_level, target.adjustment)
    )
    edge = raw_need.astype(ordered.dtype)[:, None]
    under, up_to = (
        np.count_nonzero(each, axis=1) / ordered.shape[1] for each in (ordered < edge, ordered <= edge)
    )
    return np.asarray(np.clip(nominal, under, up_to))


def scale_odds(chance: Floats, adjustment: Floats) -> Floats:
    """A chance with its odds multiplied.

    >>> scale_odds(np.array([0.5]), np.array([3.0])).tolist()
    [0.75]
    """
    return np.asarray(chance * adjustment / (1 + chance * (adjustment - 1)))
