"""From a plan that nearly meets the shared constraints to a cheap one that meets them all."""

import time

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import kernel
from shelfcast.inventory.programme import TOLERANCE, Programme
from shelfcast.inventory.relaxation import Coupling

_SETTLING, _PRESSING, _POLISHING = 50, 120, 20  # rounds of each stage
_PATIENCE = 30  # rounds of pressing after which a delivery that stays too small is given up


class _Search:
    """Items are offered other plans, and take each one that lowers cost plus an augmented Lagrangian penalty.

    A row's penalty rises at its ``weight`` where it is just met, and steepens with its ``stiffness``.
    """

    def __init__(self, coupling: Coupling, plan: Ints, made: Bools, prices: Floats) -> None:
        self.coupling, self.lots, self.random = coupling, coupling.programme.lots, np.random.default_rng(0)
        self.restart(plan, made)
        # A row's price doubles when it is broken by a few typical orders.
        sizes, usage = abs(coupling.matrix), self.usage.ravel()
        typical = ratio(sizes @ usage, sizes.sign() @ np.sign(usage), 0)
        self.typical = np.maximum(typical, sizes.max(axis=1).toarray() / 10)
        self.weight, self.stiffness = prices, ratio(coupling.scale + prices, 8 * self.typical, 0) + 1e-12

    def restart(self, plan: Ints, made: Bools) -> None:
        coupling, bound = self.coupling, self.coupling.bound(made)
        self.made, self.allowed = made, coupling.programme.deliveries.spread(made, 1) > 0
        self.plan = plan * self.allowed
        self.usage, self.cost = coupling.usage(self.plan), self.lots.cost(self.plan)
        self.excess = coupling.matrix @ self.usage.ravel() - bound - abs(bound) * TOLERANCE / 2

    def improve(self, prices: Floats) -> None:
        """Offer the cheapest plans at prices that each item sees a little differently, then small changes."""
        lots, (per_pack, per_room) = self.lots, self.coupling.charges(prices)
        blur = self.random.lognormal(0, 0.2 * self.random.random() ** 2, (len(lots), 1))
        jitter = self.random.normal(0, 0.2, self.plan.shape) * lots.holding * lots.pack[:, None]
        self._offer(
            self.coupling.sizer.cheapest(0.0, per_pack * blur + jitter, per_room * blur, self.allowed)[0]
        )
        self._offer(self._nudged())

    def _nudged(self) -> Ints:
        """One order of each item made larger or smaller, half of the time at the cost of its next one."""
        plan, items, random = self.plan.copy(), np.arange(len(self.plan)), self.random
        possible = self.allowed & self.lots.open
        cycle = (random.random(plan.shape) * possible).argmax(axis=1)
        size = np.maximum(plan.max(axis=1), self.lots.least) ** random.random(len(plan))
        change = np.maximum(
            np.rint(size).astype(np.int64) * random.choice([-1, 1], len(plan)), -plan[items, cycle]
        )
        plan[items, cycle] += change
        later = possible & (np.arange(plan.shape[1]) > cycle[:, None])
        plan[items, later.argmax(axis=1)] -= change * (later.any(axis=1) & (random.random(len(plan)) < 0.5))
        valid = self.lots.allows(plan) & ~((plan > 0) & ~self.allowed).any(axis=1)
        return np.where(valid[:, None], plan, self.plan)

    def _offer(self, plans: Ints) -> None:
        usage, cost, matrix = self.coupling.usage(plans), self.lots.cost(plans), self.coupling.matrix
        items = self.random.permutation(np.flatnonzero((plans != self.plan).any(axis=1)))
        columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
        rows = self.weight, self.stiffness, self.excess
        taken = items[_take(items, usage - self.usage, cost - self.cost, *columns, *rows)]
        self.plan[taken], self.usage[taken], self.cost[taken] = plans[taken], usage[taken], cost[taken]


def repaired(coupling: Coupling, plan: Ints, made: Bools, prices: Floats, deadline: float) -> Ints:
    """A plan that the programme allows, with no deliveries but those that are to be ``made``."""
    search, programme = _Search(coupling, plan, made, prices), coupling.programme
    # Penalties start soft, so that orders spread out over the dates before any is given up.
    softness = np.maximum(ratio(coupling.scale + prices, coupling.scale, 1), 1) * 10
    search.stiffness = search.stiffness / softness
    for number in range(-_SETTLING, _PRESSING):
        if (number >= 0 and (search.excess <= 0).all()) or time.monotonic() > deadline:
            break
        search.improve(np.maximum(search.weight + search.stiffness * search.excess, 0))
        if number < 0:
            search.weight = np.maximum(search.weight + 0.3 * search.stiffness * search.excess, 0)
            search.stiffness = search.stiffness * softness ** (1 / _SETTLING)
        else:
            broken = search.excess > 0
            search.weight = search.weight + broken * 0.3 * search.stiffness * (search.excess + search.typical)
            search.stiffness = search.stiffness * np.where(broken, 1.4, 1)
        if number > 0 and number % _PATIENCE == 0 and (hopeless := _hopeless(programme, search)).any():
            search = _Search(coupling, search.plan, search.made & ~hopeless, prices)
    plan = _trimmed(programme, search.plan)
    search.restart(plan, programme.deliveries.total(plan) > 0)
    search.weight, search.stiffness = 0 * prices, np.full(len(prices), 1e30)
    for number in range(_POLISHING):
        if time.monotonic() < deadline:
            search.improve(prices * (1 - number % 5 / 4))
    return _trimmed(programme, search.plan)


def _hopeless(programme: Programme, search: _Search) -> Bools:
    """The deliveries that are too small; of those that share a limit, the furthest from its minimum."""
    deliveries, limits = programme.deliveries, programme.limits
    lacking = ratio(search.excess[: len(deliveries)], deliveries.minimum, 0)
    if limits is None:
        return np.asarray(lacking > 0)
    cycle = ratio(
        deliveries.total(np.indices(search.plan.shape)[1]), deliveries.total(np.ones(search.plan.shape)), 0
    )
    worst = np.zeros(search.plan.shape[1])
    np.maximum.at(worst, cycle.round().astype(np.int64), lacking)
    return np.asarray((lacking > 0) & (lacking == worst[cycle.round().astype(np.int64)]))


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
    weight: Floats,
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
            before = max(weight[row] + stiffness[row] * excess[row], 0.0)
            after = max(weight[row] + stiffness[row] * (excess[row] + shifts[entry - first]), 0.0)
            change += (after - before) * (after + before) / (2 * stiffness[row])
        if change < 0:
            taken[place] = True
            for entry in range(first, stop):
                excess[rows[entry]] += shifts[entry - first]
    return taken
