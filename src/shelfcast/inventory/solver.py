"""Solve a purchasing programme: by HiGHS where it is small, and else by prices on what items share."""

import time
from copy import deepcopy
from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.inventory.branching import Forest
from shelfcast.inventory.highs import solve_exactly
from shelfcast.inventory.programme import Programme, Solution
from shelfcast.inventory.relaxation import Coupling, Relaxation
from shelfcast.inventory.repair import repaired

GOOD_ENOUGH = 0.005  # the gap at which a plan is not worth searching on from
SMALL = 30  # orders to decide, up to which HiGHS proves a plan the best in a moment
MIDDLING = 250  # and up to which it improves on a plan in a few seconds
_BRANCHES = 40
_POOR, _MARGINS = 0.03, (0.08, 0.04, 0.16)  # past this gap, deliveries are chosen again with limits to spare
_CLIMB, _SETTLE = np.geomspace(0.4, 0.01, 120), np.geomspace(0.3, 0.08, 8)


def solve(programme: Programme, deadline: float, thorough: bool = True) -> Solution:
    size = programme.lots.open.sum()
    if size <= SMALL:
        return solve_exactly(programme, deadline, 0.0, None, 5000)
    best = by_prices(programme, deadline, thorough)
    if thorough and size <= MIDDLING and best.gap > 1e-3 and not best.timed_out:
        return solve_exactly(programme, deadline, 1e-3, best, 100)
    return best


def by_prices(programme: Programme, deadline: float, thorough: bool = True) -> Solution:
    """Raise the bound and find a plan near it. If they stay apart, branch to improve both."""
    relaxation, start = Relaxation(Coupling.of(programme)), time.monotonic()
    best = Solution(relaxation.plan, programme.cost(relaxation.plan), 0.0)
    for pace in _CLIMB:
        worth = relaxation.limits_worth
        best = replace(best, bound=max(best.bound, relaxation.step(pace).sum() - worth))
        if time.monotonic() > start + 0.35 * (deadline - start):
            return replace(_dived(relaxation, best, deadline), timed_out=True)
    climbed = time.monotonic()
    best = _dived(_copy(relaxation), best, deadline)
    reserve = 1.5 * (time.monotonic() - climbed)
    for margin in _MARGINS[: None if thorough else 1] if programme.limits else ():
        if best.gap <= _POOR:
            break
        if time.monotonic() > deadline - reserve:
            return replace(best, timed_out=True)
        best = _dived(_tightened(relaxation, margin), best, deadline, relaxation.coupling)
    if thorough and best.gap > GOOD_ENOUGH and len(programme.deliveries):
        searched = _copy(relaxation)
        searched.frozen = True
        forest = Forest(searched, np.max([searched.step(_CLIMB[-1]) for _ in range(3)], axis=0))
        for _ in range(_BRANCHES):
            if time.monotonic() > deadline - reserve:
                best = replace(best, timed_out=True)
            if best.gap <= GOOD_ENOUGH or best.timed_out or not forest.grow():
                break
            best = replace(best, bound=max(best.bound, forest.bound))
        forest.load_best(relaxation)
        if best.gap > GOOD_ENOUGH and _affordable(programme, _budgets(programme), relaxation.fixed):
            best = _dived(relaxation, best, deadline)
    return best


def _copy(relaxation: Relaxation) -> Relaxation:
    return deepcopy(relaxation, {id(relaxation.coupling): relaxation.coupling})


def _tightened(relaxation: Relaxation, margin: float) -> Relaxation:
    """Deliveries chosen for the whole of a limit may, once rounded, leave no plan that keeps it."""
    tight, programme = _copy(relaxation), relaxation.coupling.programme
    limits = programme.limits and replace(programme.limits, bound=programme.limits.bound * (1 - margin))
    tight.coupling = replace(tight.coupling, programme=replace(programme, limits=limits))
    for pace in _CLIMB[40::2]:
        tight.step(pace)
    return tight


def _dived(relaxation: Relaxation, best: Solution, deadline: float, real: Coupling | None = None) -> Solution:
    """Fix the deliveries in the order of time, letting the prices settle in between, then repair the plan.

    The repair keeps the ``real`` limits, if the relaxation has others.
    """
    programme, hurry = relaxation.coupling.programme, (time.monotonic() + deadline) / 2
    budgets = _budgets(programme)
    while True:
        for pace in _SETTLE if time.monotonic() < hurry else ():
            relaxation.step(pace)
        if not len(turn := _next_deliveries(programme, relaxation.made, np.isnan(relaxation.fixed))):
            break
        wanted = (relaxation.made[turn] >= 0.5) | relaxation.pays(turn)
        for delivery, value in zip(turn, wanted, strict=True):
            relaxation.fixed[delivery] = value
            if not _affordable(programme, budgets, relaxation.fixed):
                relaxation.fixed[delivery] = 0
    plan = repaired(
        real or relaxation.coupling, relaxation.plan, relaxation.fixed == 1, relaxation.prices, deadline
    )
    if (cost := programme.cost(plan)) < best.cost:
        best = replace(best, plan=plan, cost=cost)
    return replace(best, timed_out=best.timed_out or time.monotonic() > hurry)


def _next_deliveries(programme: Programme, made: Floats, free: Bools) -> Ints:
    """The free deliveries that no item has an earlier free one before, the surest first.

    Under limits, fixing one changes what suits the others, so some of the doubtful ones wait.
    """
    deliveries = programme.deliveries
    waiting = deliveries.spread(free).cumsum(axis=1) > 1
    turn = np.flatnonzero(free & (deliveries.total(waiting) == 0))
    doubt = np.minimum(made, 1 - made)[turn]
    put_off = (doubt > 0.15).sum() // 2 if programme.limits else 0
    return turn[np.argsort(doubt, kind="stable")[: len(turn) - put_off]]


def _budgets(programme: Programme) -> Floats:
    """Limits by deliveries: how much of each limit a delivery's minimum is sure to use."""
    deliveries, limits = programme.deliveries, programme.limits
    if limits is None:
        return np.zeros((0, len(deliveries)))
    value = deliveries.total(np.broadcast_to(deliveries.value[:, None], deliveries.of_order.shape))
    charged = np.array([deliveries.total(row) for row in limits.on_orders.toarray()])
    return np.asarray(ratio(charged, value, 0) * deliveries.minimum)


def _affordable(programme: Programme, budgets: Floats, fixed: Floats) -> bool:
    return programme.limits is None or bool((budgets @ (fixed == 1) <= programme.limits.bound).all())
