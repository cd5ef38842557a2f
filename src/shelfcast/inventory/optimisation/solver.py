"""Solve a replenishment problem: exactly if it is small, and otherwise by choosing its deliveries first."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Bools, Ints
from shelfcast.inventory.optimisation.aggregation import SupplierModel
from shelfcast.inventory.optimisation.lagrangian import STEP_SCHEDULE, Relaxation
from shelfcast.inventory.optimisation.linear_model import SolverError
from shelfcast.inventory.optimisation.local_search import whole_orders
from shelfcast.inventory.optimisation.mip import solve_mip
from shelfcast.inventory.optimisation.problem import ReplenishmentProblem, Solution

GOOD_ENOUGH = 0.02  # the gap at which the search ends
# The possible orders up to which HiGHS proves a plan the best in a moment, or improves one in seconds, and
# the branches that it may take for each.
SMALL, MIDDLING, _SMALL_NODES, _MIDDLING_NODES = 30, 250, 5000, 100
# The shares of the time limit by which the bound and the choice of deliveries have to be done.
_BOUND_BY, _CHOICE_BY = 0.3, 0.7
# The `SupplierModel`s that are tried, best first on generated shops. A large problem gets only the first.
_ALLOWANCES = (0.4, 0.3, 0.55, 0.15, 0.7)
_FEW_ITEMS = 1000  # up to which whole orders take a second or two, so that many models can be tried
_FEW_DELIVERIES = 160  # up to which HiGHS chooses among them in seconds


def solve(problem: ReplenishmentProblem, deadline: float, thorough: bool = True) -> Solution:
    """Where HiGHS fails, the plan is that of `solve_lagrangian`, which can do without it."""
    size = problem.lots.open.sum()
    with suppress(SolverError):
        if size <= SMALL:
            return solve_mip(problem, deadline, 0.0, None, _SMALL_NODES)
    best = solve_lagrangian(problem, deadline, thorough)
    with suppress(SolverError):
        if thorough and problem.limits and size <= MIDDLING and best.gap > GOOD_ENOUGH and not best.timed_out:
            return solve_mip(problem, deadline, GOOD_ENOUGH / 2, best, _MIDDLING_NODES)
    return best


def solve_by_supplier(problem: ReplenishmentProblem, suppliers: Ints, deadline: float) -> Solution:
    """For a problem with no limits. Each supplier gets the plan that it would get alone.

    Small ones are solved one by one while time allows. The others share a search, in which they never meet.
    """
    sizes, now = np.bincount(suppliers, problem.lots.open.sum(axis=1)), time.monotonic()
    plan, bound, timed_out = np.zeros(problem.lots.open.shape, np.int64), 0.0, False
    left = np.ones(len(suppliers), np.bool_)
    for supplier in [*np.unique(suppliers[sizes[suppliers] <= SMALL]), None]:
        if supplier is not None and time.monotonic() > now + _BOUND_BY * (deadline - now):
            timed_out = True
        elif len(items := np.flatnonzero(left if supplier is None else suppliers == supplier)):
            found, left[items] = solve(problem.part(items), deadline), False
            plan[items], bound, timed_out = found.plan, bound + found.bound, timed_out or found.timed_out
    return Solution(plan, problem.cost(plan), bound, timed_out)


def solve_lagrangian(problem: ReplenishmentProblem, deadline: float, thorough: bool = True) -> Solution:
    """Raise the bound, and then find whole orders for one set of deliveries after another."""
    now, root = time.monotonic(), Relaxation(problem)
    bound_by, choice_by = (now + share * (deadline - now) for share in (_BOUND_BY, _CHOICE_BY))
    root.climb(STEP_SCHEDULE, bound_by)
    late, best = time.monotonic() > bound_by, Solution(root.plan, np.inf, root.bound)
    models = 0 if late else len(_ALLOWANCES) if thorough and len(problem.lots.pack) <= _FEW_ITEMS else 1
    for made in _sets_of_deliveries(root, _ALLOWANCES[:models], choice_by):
        candidate = root.with_deliveries(made)
        candidate.climb(STEP_SCHEDULE[::2], choice_by)
        late |= time.monotonic() > choice_by
        if candidate.bound < best.cost:
            plan = whole_orders(candidate, deadline)
            best = min(best, Solution(plan, problem.cost(plan), root.bound), key=lambda each: each.cost)
        if late or best.gap <= GOOD_ENOUGH:
            break
    return replace(best, timed_out=late or time.monotonic() > deadline)


def _sets_of_deliveries(root: Relaxation, allowances: Sequence[float], deadline: float) -> Iterator[Bools]:
    """Under a tight budget suppliers have to take turns, which only `SupplierModel` sees."""
    problem, found = root.problem, False
    few = len(problem.deliveries) <= _FEW_DELIVERIES
    for allowance in allowances:
        with suppress(SolverError):
            if model := SupplierModel.from_problem(problem, allowance):
                yield model.by_branching(deadline) if few else model.by_diving(deadline)
                found = True
    # A budget is loose if, at its multipliers, it is worth less than the plan's costs.
    if not found or root.multipliers @ problem.bound(root.made * 0) < root.bound:
        yield root.dive(deadline)
