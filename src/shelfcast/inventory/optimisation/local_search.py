"""From a plan that nearly meets the shared constraints to a cheap one that meets them all."""

import time

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import kernel
from shelfcast.inventory.optimisation.feasibility import enough, taken_by, trimmed
from shelfcast.inventory.optimisation.lagrangian import Coupling
from shelfcast.inventory.optimisation.problem import TOLERANCE, ReplenishmentProblem

_SETTLING, _PRESSING, _POLISHING = 50, 60, 20  # rounds of each stage
_HALVINGS = 6  # of a top-up, after which it is under a thirtieth of what is lacking
_HURRIED = 5  # rounds of pressing made in one
_ATTEMPTS = 4  # each after the first gives up the deliveries that stood in the way


class _Search:
    """Items are offered other plans, and take each one that lowers cost plus an augmented Lagrangian penalty.

    A row's penalty rises at its ``weight`` where it is just met, and steepens with its ``rho``.
    Rows that are ``hard_rows`` cannot be broken at all.
    """

    def __init__(self, coupling: Coupling, plan: Ints, made: Bools, multipliers: Floats) -> None:
        self.coupling, self.lots, self.random = coupling, coupling.problem.lots, np.random.default_rng(0)
        self.restart(plan, made)
        # A row's price doubles when it is broken by a few typical orders.
        sizes, usage = abs(coupling.matrix), self.usage.ravel()
        typical = ratio(sizes @ usage, sizes.sign() @ np.sign(usage), 0)
        self.typical = np.maximum(typical, sizes.max(axis=1).toarray() / 10)
        self.weight, self.rho = multipliers, ratio(coupling.scale + multipliers, 8 * self.typical, 0) + 1e-12
        self.hard_rows = np.zeros(len(multipliers), np.bool_)

    @property
    def multipliers(self) -> Floats:
        return np.asarray(np.maximum(self.weight + self.rho * self.excess, 0))

    def restart(self, plan: Ints, made: Bools) -> None:
        coupling, bound = self.coupling, self.coupling.bound(made)
        self.made, self.allowed = made, coupling.problem.deliveries.spread(made, 1) > 0
        self.plan = plan * self.allowed
        self.usage, self.cost = coupling.usage(self.plan), self.lots.cost(self.plan)
        self.excess = coupling.matrix @ self.usage.ravel() - bound - abs(bound) * TOLERANCE / 2

    def improve(self, multipliers: Floats) -> None:
        """Offer the cheapest plans at prices that each item sees a little differently, then small changes."""
        lots, (per_pack, per_room) = self.lots, self.coupling.dual_costs(multipliers)
        blur = self.random.lognormal(0, 0.2 * self.random.random() ** 2, (len(lots), 1))
        jitter = self.random.normal(0, 0.2, self.plan.shape) * lots.holding * lots.pack[:, None]
        self._offer(
            self.coupling.sizer.cheapest(0.0, per_pack * blur + jitter, per_room * blur, self.allowed)[0]
        )
        self._offer(self._nudged())

    def fill(self) -> None:
        """Use up what the limits have to spare: offer each order larger by what its item lacks later on, then
        by half of that, and so on."""
        lots = self.lots
        wanted = (
            np.ceil(np.where(lots.shortage_penalty > 0, lots.steps, 0).max(axis=2) / lots.pack[:, None])
            * lots.open
        )
        for cycle in np.flatnonzero(lots.open.any(axis=0)).tolist():
            lacking = (wanted - lots.levels(self.plan))[:, cycle:].max(axis=1).clip(0) * self.allowed[
                :, cycle
            ]
            for halvings in range(min(int(lacking.max()).bit_length() + 1, _HALVINGS)):
                plan = self.plan.copy()
                plan[:, cycle] += np.ceil(lacking / 2**halvings).astype(np.int64)
                self._offer(np.where(lots.allows(plan)[:, None], plan, self.plan))

    def _nudged(self) -> Ints:
        """One order of each item made larger or smaller, half of the time at the cost of its next one."""
        plan, items, random = self.plan.copy(), np.arange(len(self.plan)), self.random
        possible = self.allowed & self.lots.open
        cycle = (random.random(plan.shape) * possible).argmax(axis=1)
        size = np.maximum(plan.max(axis=1), self.lots.min_packs) ** random.random(len(plan))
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
        rows = self.weight, np.where(self.hard_rows, 1e30, self.rho), self.excess
        taken = items[_take(items, usage - self.usage, cost - self.cost, *columns, *rows)]
        self.plan[taken], self.usage[taken], self.cost[taken] = plans[taken], usage[taken], cost[taken]


def repaired(coupling: Coupling, plan: Ints, made: Bools, multipliers: Floats, deadline: float) -> Ints:
    """A plan that the programme allows, with no deliveries but those that are to be ``made``."""
    problem, rounds = coupling.problem, _SETTLING
    for _ in range(_ATTEMPTS):
        search = _settled(_Search(coupling, plan, made, multipliers), rounds, deadline)
        unwanted = search.weight[: len(made)].copy()
        _increase_penalties(search, deadline)
        plan, hopeless = search.plan, _infeasible_deliveries(problem, search, unwanted)
        if not hopeless.any() or time.monotonic() > deadline:
            break
        made, rounds = made & ~hopeless, _SETTLING // 2
    plan = trimmed(problem, plan)
    search.restart(plan, problem.deliveries.total(plan) > 0)
    search.hard_rows[:], search.weight = True, 0 * multipliers
    for number in range(_POLISHING):
        if time.monotonic() < deadline:
            search.improve(multipliers * (1 - number % 5 / 4))
    if problem.limits and time.monotonic() < deadline:
        search.fill()
    return trimmed(problem, search.plan)


def _settled(search: _Search, rounds: int, deadline: float) -> _Search:
    """Penalties start soft, so that orders spread out over the dates before any is given up."""
    scale = search.coupling.scale
    softness = np.maximum(ratio(scale + search.weight, scale, 1), 1) * 10
    rho, half_time = search.rho, (time.monotonic() + deadline) / 2
    for number in range(rounds):
        if time.monotonic() > half_time:
            break
        search.rho = rho / softness ** (1 - number / rounds)
        search.improve(search.multipliers)
        search.weight = np.maximum(search.weight + 0.3 * search.rho * search.excess, 0)
    search.rho = rho
    return search


def _increase_penalties(search: _Search, deadline: float) -> None:
    """Raise the penalties of the minimums until they hold, and only then those of the limits.

    Pressed together, the two drive each other's prices far beyond what any item gains or loses. Past the
    deadline it takes a few long strides, since a delivery left just short of its minimum would be lost whole.
    """
    minimums = np.arange(len(search.excess)) < len(search.made)
    for rows, growth in (minimums, 1.4), (~minimums, 1.15):
        rounds = _PRESSING
        while rounds > 0:
            broken, search.hard_rows = rows & (search.excess > 0), minimums & (search.excess <= 0)
            if not broken.any():
                break
            stride = _HURRIED if time.monotonic() > deadline else 1
            rounds -= stride
            pull = np.where(broken, search.excess + search.typical, search.excess * ~minimums)
            search.weight = np.maximum(search.weight + 0.3 * search.rho * pull, 0)
            search.rho = search.rho * np.where(broken, growth**stride, 1)
            search.improve(search.multipliers)
        if (search.excess[rows] > 0).any():
            return


def _infeasible_deliveries(problem: ReplenishmentProblem, search: _Search, unwanted: Floats) -> Bools:
    """The deliveries that stayed too small; or else, for each limit still broken, its most ``unwanted``."""
    deliveries, ranked = problem.deliveries, np.argsort(-unwanted, kind="stable")
    hopeless, broken = np.split(search.excess > 0, [len(deliveries)])
    for row in np.flatnonzero(broken & ~hopeless.any()).tolist():
        freed = deliveries.total(taken_by(problem, search.plan, row))
        hopeless[enough(ranked[freed[ranked] > 0], freed, search.excess[len(deliveries) + row])] = True
    return hopeless


@kernel
def _take(
    items: Ints,
    changes: Floats,
    extra_cost: Floats,
    starts: Ints,
    rows: Ints,
    values: Floats,
    weight: Floats,
    rho: Floats,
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
            before = max(weight[row] + rho[row] * excess[row], 0.0)
            after = max(weight[row] + rho[row] * (excess[row] + shifts[entry - first]), 0.0)
            change += (after - before) * (after + before) / (2 * rho[row])
        if change < 0:
            taken[place] = True
            for entry in range(first, stop):
                excess[rows[entry]] += shifts[entry - first]
    return taken
