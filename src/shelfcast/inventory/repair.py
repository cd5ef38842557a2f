"""From a plan that nearly meets the shared constraints to a cheap one that meets them all."""

import time

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import kernel
from shelfcast.inventory.programme import TOLERANCE, Programme
from shelfcast.inventory.relaxation import Coupling

_SETTLING, _PRESSING, _POLISHING = 40, 80, 25  # rounds of each stage


class _Search:
    """Items are offered other plans, and take each one that lowers cost plus an augmented Lagrangian penalty."""

    def __init__(self, coupling: Coupling, plan: Ints, made: Bools) -> None:
        self.coupling, self.plan, self.made = coupling, plan.copy(), made
        self.allowed = coupling.programme.deliveries.spread(made, 1) > 0
        self.plan *= self.allowed
        self.usage, self.cost = coupling.usage(self.plan), coupling.programme.lots.cost(self.plan)
        bound = coupling.bound(made)
        self.excess = coupling.matrix @ self.usage.ravel() - bound - abs(bound) * TOLERANCE / 2
        self.random = np.random.default_rng(0)

    def offer(self, prices: Floats, weights: Floats, stiffness: Floats, noise: float) -> None:
        """Offers are the cheapest plans at ``prices``, which each item sees a little differently."""
        coupling, shape = self.coupling, self.plan.shape
        per_pack, per_room = coupling.charges(prices)
        lots = coupling.programme.lots
        blur = 1 + noise * self.random.standard_normal((shape[0], 1))
        nudge = noise * self.random.standard_normal(shape) * lots.holding * lots.pack[:, None]
        offers, _ = coupling.sizer.cheapest(
            0.0, per_pack * blur + nudge, per_room * blur.clip(0), self.allowed
        )
        usage, cost, matrix = coupling.usage(offers), lots.cost(offers), coupling.matrix
        items = self.random.permutation(np.flatnonzero((offers != self.plan).any(axis=1)))
        columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
        taken = items[
            _take(items, usage - self.usage, cost - self.cost, *columns, weights, stiffness, self.excess)
        ]
        self.plan[taken], self.usage[taken], self.cost[taken] = offers[taken], usage[taken], cost[taken]


def repaired(coupling: Coupling, plan: Ints, made: Bools, prices: Floats, deadline: float) -> Ints:
    """A plan that the programme allows, with only the deliveries that are to be ``made``."""
    search = _Search(coupling, plan, made)
    # A row's price doubles when it is broken by a few typical orders.
    orders = (
        abs(coupling.matrix) @ search.usage.ravel(),
        (coupling.matrix != 0) @ (search.usage.ravel() > 0).astype(float),
    )
    typical = np.maximum(ratio(*orders, 0), abs(coupling.matrix).max(axis=1).toarray() / 10)
    stiffness = ratio(coupling.scale + prices, 8 * typical, 0) + 1e-12
    weights = prices
    for round_ in range(_SETTLING + _PRESSING):
        broken = search.excess > 0
        if (round_ >= _SETTLING and not broken.any()) or time.monotonic() > deadline:
            break
        pressure = np.maximum(weights + stiffness * search.excess, 0)
        search.offer(pressure, weights, stiffness, 0.15)
        if round_ < _SETTLING:
            weights = np.maximum(weights + 0.3 * stiffness * search.excess, 0)
        else:
            weights = np.where(search.excess > 0, 1.15 * weights + 0.1 * coupling.scale, weights)
            stiffness = np.where(search.excess > 0, 1.3 * stiffness, stiffness)
    if (search.excess > 0).any():
        plan = _trimmed(coupling.programme, search.plan)
        search = _Search(coupling, plan, made & (coupling.programme.deliveries.total(plan) > 0))
    rigid = np.full(len(prices), 1e30)
    for round_ in range(_POLISHING):
        if time.monotonic() < deadline:
            search.offer(prices * (1 - round_ % 5 / 4), 0 * prices, rigid, 0.3)
    return _trimmed(coupling.programme, search.plan)


def _trimmed(programme: Programme, plan: Ints) -> Ints:
    """Drop orders until the plan is allowed, which ordering nothing always is."""
    plan, deliveries, limits = plan.copy(), programme.deliveries, programme.limits
    while True:
        plan[deliveries.spread(deliveries.too_small(plan)) > 0] = 0
        exceeded = programme.exceeded(plan)
        if limits is None or not exceeded.any():
            return plan
        row = int(exceeded.argmax())
        on_orders, on_room = (
            each[[row]].toarray().reshape(plan.shape) for each in (limits.on_orders, limits.on_room)
        )
        earlier = np.maximum.accumulate(on_room[:, ::-1], axis=1)[:, ::-1] * programme.lots.pack[:, None]
        freed = (plan * (on_orders + earlier)).ravel()
        smallest_first = np.argsort(np.where(freed > 0, freed, np.inf))[: np.count_nonzero(freed)]
        over = limits.used(programme.lots, plan)[row] - limits.bound[row]
        plan.ravel()[smallest_first[: np.searchsorted(freed[smallest_first].cumsum(), over) + 1]] = 0


@kernel
def _take(
    items: Ints,
    changes: Floats,
    extra_cost: Floats,
    starts: Ints,
    rows: Ints,
    values: Floats,
    weights: Floats,
    stiffness: Floats,
    excess: Floats,
) -> Bools:
    """Go through the items' offers, keeping ``excess`` up to date. Returns which were taken."""
    taken, width = np.zeros(len(items), np.bool_), changes.shape[1]
    moved = np.zeros(len(excess))
    for place, item in enumerate(items):
        first, stop = starts[item * width], starts[(item + 1) * width]
        for column in range(width):
            for entry in range(starts[item * width + column], starts[item * width + column + 1]):
                moved[rows[entry]] += values[entry] * changes[item, column]
        change, shifts = extra_cost[item], np.empty(stop - first)
        for entry in range(first, stop):
            row = rows[entry]
            shifts[entry - first], moved[row] = moved[row], 0.0
            before = max(weights[row] + stiffness[row] * excess[row], 0.0)
            after = max(weights[row] + stiffness[row] * (excess[row] + shifts[entry - first]), 0.0)
            change += (after - before) * (after + before) / (2 * stiffness[row])
        if change < 0:
            taken[place] = True
            for entry in range(first, stop):
                excess[rows[entry]] += shifts[entry - first]
    return taken
