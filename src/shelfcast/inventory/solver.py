"""Solve a purchasing programme: by HiGHS where it is small, and by prices on what items share where it is not."""

import time

import numpy as np

from shelfcast.core.arrays import Bools, Ints
from shelfcast.inventory.highs import solve_exactly
from shelfcast.inventory.programme import Programme, Solution
from shelfcast.inventory.relaxation import Coupling, Relaxation
from shelfcast.inventory.repair import repaired

GOOD_ENOUGH = 0.01  # the gap at which a plan is not worth searching on from
SMALL = 30  # orders to decide, up to which HiGHS proves a plan the best in a moment
_BOUND_STEPS, _DIVE_STEPS = 150, 8


def solve(programme: Programme, deadline: float) -> Solution:
    if programme.lots.open.sum() <= SMALL:
        return solve_exactly(programme, deadline, 0.0, None, 5000)
    return by_prices(programme, deadline)


def by_prices(programme: Programme, deadline: float) -> Solution:
    """Raise the bound, fix the deliveries one after another, and repair what is left."""
    coupling, start = Coupling.of(programme), time.monotonic()
    relaxation, bound, hurried = Relaxation(coupling), 0.0, False
    for pace in np.geomspace(0.4, 0.01, _BOUND_STEPS):
        bound = max(bound, relaxation.step(pace))
        if hurried := time.monotonic() > start + 0.4 * (deadline - start):
            break
    while len(turn := _next_deliveries(programme, np.isnan(relaxation.fixed))):
        relaxation.fixed[turn] = relaxation.made[turn] >= 0.5
        for pace in np.geomspace(0.15, 0.05, _DIVE_STEPS):
            if late := time.monotonic() > start + 0.75 * (deadline - start):
                break
            relaxation.step(pace)
        hurried |= late
    plan = repaired(coupling, relaxation.plan, relaxation.fixed == 1, relaxation.prices, deadline)
    return Solution(plan, programme.cost(plan), bound, hurried or time.monotonic() > deadline)


def _next_deliveries(programme: Programme, free: Bools) -> Ints:
    """The free deliveries that no item has an earlier free one before."""
    deliveries = programme.deliveries
    waiting = deliveries.spread(free).cumsum(axis=1) > 1
    return np.flatnonzero(free & (deliveries.total(waiting) == 0))
