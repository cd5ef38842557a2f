"""Solve a purchasing programme: by HiGHS where it is small, and else by prices on what items share."""

import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.inventory.optimisation.aggregation import Aggregate
from shelfcast.inventory.optimisation.column_generation import Master
from shelfcast.inventory.optimisation.lagrangian import Coupling, Relaxation
from shelfcast.inventory.optimisation.linear_model import SolverError
from shelfcast.inventory.optimisation.local_search import repaired
from shelfcast.inventory.optimisation.mip import solve_mip
from shelfcast.inventory.optimisation.problem import ReplenishmentProblem, Solution

GOOD_ENOUGH = 0.02  # the gap at which other deliveries are not worth trying
SMALL = 30  # orders to decide, up to which HiGHS proves a plan the best in a moment
MIDDLING = 250  # and up to which it improves on a plan in a few seconds
_FEW_DELIVERIES, _NODES = 160, 100  # up to which HiGHS chooses among them in seconds, in so many branches
_FEW_ITEMS = 1000  # up to which exact prices take no longer than a climb
# The shares of its smallest order that an item may hold on average, likeliest first.
_ROUNDINGS = (0.4, 0.1, 0.8)
_STEP_SCHEDULE, _SETTLE = np.geomspace(0.4, 0.01, 120), np.geomspace(0.3, 0.08, 8)


def solve(problem: ReplenishmentProblem, deadline: float, thorough: bool = True) -> Solution:
    """Where HiGHS fails, the plan is that of the prices, which need nothing from it."""
    size = problem.lots.open.sum()
    if size <= SMALL:
        with suppress(SolverError):
            return solve_mip(problem, deadline, 0.0, None, 5000)
    best = solve_lagrangian(problem, deadline, thorough)
    if thorough and size <= MIDDLING and best.gap > 1e-3 and not best.timed_out:
        with suppress(SolverError):
            return solve_mip(problem, deadline, 1e-3, best, 100)
    return best


def solve_lagrangian(problem: ReplenishmentProblem, deadline: float, thorough: bool = True) -> Solution:
    """Raise the bound, then plan the items for one set of deliveries after another, until a plan is near."""
    relaxation, start = Relaxation(Coupling.from_problem(problem)), time.monotonic()
    best = Solution(relaxation.plan, problem.cost(relaxation.plan), 0.0)
    if problem.limits:
        relaxation.fixed[(_budgets(problem) > problem.limits.bound[:, None]).any(axis=0)] = 0
    for step_size in _STEP_SCHEDULE:
        best = replace(best, bound=max(best.bound, relaxation.step(step_size)))
        if time.monotonic() > start + 0.35 * (deadline - start):
            return replace(_dived(relaxation, best, deadline), timed_out=True)
    if problem.limits is None:
        return _dived(relaxation, best, deadline)
    search = _DeliverySearch(relaxation, best, deadline)
    # The aggregate model is far better under a tight budget, and the dive a little better under a loose one.
    steps: list[Callable[[], None]] = [partial(search.aggregated, rounding) for rounding in _ROUNDINGS]
    steps.insert(1, search.dive)
    for step in [*steps, search.prove] if thorough else steps[:2]:
        if search.best.gap <= GOOD_ENOUGH and search.best.plan.any():
            break
        if time.monotonic() > deadline and search.best.plan.any():
            return replace(search.best, timed_out=True)
        with suppress(SolverError):
            step()
    return search.best


class _DeliverySearch:
    """Tries sets of deliveries under limits, and keeps the ``best`` plan and bound."""

    def __init__(self, relaxation: Relaxation, best: Solution, deadline: float) -> None:
        self.climbed, self.best, self.deadline = relaxation, best, deadline
        self.coupling, self.problem = relaxation.coupling, relaxation.coupling.problem
        self.few = len(self.problem.deliveries) <= _FEW_DELIVERIES

    @cached_property
    def master(self) -> Master | None:
        return Master(self.coupling) if len(self.problem.lots) <= _FEW_ITEMS else None

    def aggregated(self, rounding: float) -> None:
        if (aggregate := Aggregate.from_problem(self.problem, rounding)) is None:
            return
        half_time = (time.monotonic() + self.deadline) / 2
        made = aggregate.by_branching(half_time, _NODES)[0] if self.few else aggregate.by_diving(half_time)
        self.best = replace(self.best, timed_out=self.best.timed_out or time.monotonic() > half_time)
        if made is not None:
            self._try(made)

    def dive(self) -> None:
        before, self.best = self.best, _dived(self._relaxation(), self.best, self.deadline)
        if self.best.cost < before.cost and self.best.gap > GOOD_ENOUGH and self.master:
            self._try(self.problem.deliveries.total(self.best.plan) > 0)

    def prove(self) -> None:
        """Two more bounds: that of the limits alone at their exact prices, and the aggregate model's."""
        if self.master:
            no_terms = np.zeros(len(self.problem.deliveries), np.bool_)
            bound = self.master.solve(no_terms, self.problem.lots.open, self.deadline).bound
            self.best = replace(self.best, bound=max(self.best.bound, bound))
        if self.few and (aggregate := Aggregate.from_problem(self.problem, 0.0)):
            bound = aggregate.by_branching(self.deadline, _NODES)[1]
            self.best = replace(self.best, bound=max(self.best.bound, bound))

    def _relaxation(self) -> Relaxation:
        return deepcopy(self.climbed, {id(self.coupling): self.coupling})

    def _try(self, made: Bools) -> None:
        """Plan the items for these deliveries, unless their bound shows that it cannot pay."""
        deliveries = self.problem.deliveries
        if self.master:
            fees, allowed = float(deliveries.cost @ made), deliveries.spread(made, 1) > 0
            mixed = self.master.solve(made, allowed, self.deadline, self.best.cost - fees)
            bound, plan, multipliers = mixed.bound + fees, mixed.plan, mixed.multipliers
        else:
            relaxation, half_time = self._relaxation(), (time.monotonic() + self.deadline) / 2
            relaxation.fixed[:] = made
            paces = (step_size for step_size in _STEP_SCHEDULE[::2] if time.monotonic() < half_time)
            bound = max(map(relaxation.step, paces), default=0.0)
            plan, multipliers = relaxation.plan, relaxation.multipliers
        if bound < self.best.cost:
            plan = repaired(self.coupling, plan, made, multipliers, self.deadline)
            self.best = _better(self.problem, self.best, plan)


def _better(problem: ReplenishmentProblem, best: Solution, plan: Ints) -> Solution:
    return replace(best, plan=plan, cost=cost) if (cost := problem.cost(plan)) < best.cost else best


def _dived(relaxation: Relaxation, best: Solution, deadline: float) -> Solution:
    """Fix the deliveries in the order of time, letting the prices settle in between, then repair the plan."""
    problem, hurry = relaxation.coupling.problem, (time.monotonic() + deadline) / 2
    budgets = _budgets(problem)
    while True:
        for step_size in _SETTLE if time.monotonic() < hurry else ():
            relaxation.step(step_size)
        if not len(turn := _next_deliveries(problem, relaxation.made, np.isnan(relaxation.fixed))):
            break
        wanted = (relaxation.made[turn] >= 0.5) | relaxation.pays(turn)
        for delivery, value in zip(turn, wanted, strict=True):
            relaxation.fixed[delivery] = value
            if not _affordable(problem, budgets, relaxation.fixed):
                relaxation.fixed[delivery] = 0
    plan = repaired(
        relaxation.coupling, relaxation.plan, relaxation.fixed == 1, relaxation.multipliers, deadline
    )
    return replace(_better(problem, best, plan), timed_out=best.timed_out or time.monotonic() > hurry)


def _next_deliveries(problem: ReplenishmentProblem, made: Floats, free: Bools) -> Ints:
    """The free deliveries that no item has an earlier free one before, the surest first.

    Under limits, fixing one changes what suits the others, so some of the doubtful ones wait.
    """
    deliveries = problem.deliveries
    waiting = deliveries.spread(free).cumsum(axis=1) > 1
    turn = np.flatnonzero(free & (deliveries.total(waiting) == 0))
    doubt = np.minimum(made, 1 - made)[turn]
    put_off = (doubt > 0.15).sum() // 2 if problem.limits else 0
    return turn[np.argsort(doubt, kind="stable")[: len(turn) - put_off]]


def _budgets(problem: ReplenishmentProblem) -> Floats:
    """Limits by deliveries: how much of each limit a delivery's minimum is sure to use."""
    deliveries, limits = problem.deliveries, problem.limits
    if limits is None:
        return np.zeros((0, len(deliveries)))
    value = deliveries.total(np.broadcast_to(deliveries.value[:, None], deliveries.of_order.shape))
    charged = np.array([deliveries.total(row) for row in limits.on_orders.toarray()])
    return np.asarray(ratio(charged, value, 0) * deliveries.minimum)


def _affordable(problem: ReplenishmentProblem, budgets: Floats, fixed: Floats) -> bool:
    return problem.limits is None or bool((budgets @ (fixed == 1) <= problem.limits.bound).all())
