"""The second stage of ordering: the constraints that keys share, from suppliers, limits and warehouses."""

import time
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.inventory.allocation.multi_echelon import fair_share_allocation
from shelfcast.inventory.optimisation.formulation import is_limited, problem_of, shares_deliveries
from shelfcast.inventory.optimisation.problem import Solution
from shelfcast.inventory.optimisation.solver import solve, solve_by_supplier
from shelfcast.inventory.policy.needs import NetRequirements
from shelfcast.inventory.policy.options import PolicyOptions
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.inventory.unconstrained import UnconstrainedPlan

_TIME_FOR_LIMITS = 0.6  # the share of the time limit that is kept for the harder search, under limits


@dataclass(frozen=True, eq=False)
class ConstrainedPlan:
    """The orders once the shared constraints hold.

    orders:   units, keys by review cycles.
    asked:    today's orders before a warehouse's stock was rationed.
    limited:  whether a budget or a storage limit changed any order.
    """

    orders: Floats
    asked: Floats
    solution: Solution | None = None
    limited: bool = False


def apply_shared_constraints(
    unconstrained: UnconstrainedPlan, options: PolicyOptions, jointly: bool = True, thorough: bool = True
) -> ConstrainedPlan:
    """Meet suppliers' terms and the limits, if ``jointly``, and then ration each warehouse's stock.

    Unless ``thorough``, the search stops at its first good plan, since a replay needs many.
    """
    needs, orders, solution, limited = unconstrained.needs, unconstrained.orders, None, False
    if jointly and (is_limited(needs, options) or shares_deliveries(needs).any()):
        orders, solution, limited = _jointly(needs, orders, options, thorough)
    asked = orders[:, 0] * needs.due
    if (unconstrained.source >= 0).any() and not needs.params.target.last.all():
        orders = _rationed(unconstrained, orders)
    return ConstrainedPlan(np.round(orders, 6), asked, solution, limited)


def _jointly(
    needs: NetRequirements, orders: Floats, options: PolicyOptions, thorough: bool
) -> tuple[Floats, Solution | None, bool]:
    """Change the orders to meet the suppliers' terms, and then the limits if those are exceeded."""
    deadline, pack = time.monotonic() + options.time_limit, needs.pack[:, None]
    problem, solution = problem_of(needs, options, scarce=False), None
    plan: Ints = np.zeros(problem.lots.open.shape, np.int64)
    plan[:, : orders.shape[1]] = np.rint(orders / pack)
    if len(items := np.flatnonzero(shares_deliveries(needs))) and not problem.exceeded(plan).any():
        kept = is_limited(needs, options) * _TIME_FOR_LIMITS * options.time_limit
        part, suppliers = problem.part(items), needs.params.suppliers.numbers[items]
        until = deadline - kept
        solution = solve_by_supplier(part, suppliers, until) if thorough else solve(part, until, thorough)
        plan[items] = solution.plan
    if limited := bool(problem.exceeded(plan).any()):
        solution = solve(problem_of(needs, options, scarce=True), deadline, thorough)
        plan = solution.plan
    return plan[:, : orders.shape[1]] * pack, solution, limited


def _rationed(unconstrained: UnconstrainedPlan, orders: Floats) -> Floats:
    """Cut today's transfers to what each warehouse has. What is cut is asked for again in the next cycle."""
    needs, position = unconstrained.needs, unconstrained.needs.params.position
    available = np.maximum(position.supply[:, int(position.start)] - unconstrained.own_demand, 0)
    at_once = (needs.params.cycles.arrives[:, 0] <= position.start) & (unconstrained.source < 0)
    available += orders[:, 0] * at_once
    today = orders[:, 0] * needs.due * (unconstrained.source >= 0)
    short = np.bincount(unconstrained.source + 1, today, len(today) + 1)[1:] > available + SLACK
    rows = np.flatnonzero((today > 0) & short[unconstrained.source])
    if not len(rows):
        return orders
    pack, moq, orders = needs.pack[rows], needs.params.terms.moq[rows], orders.copy()
    sources = unconstrained.source[rows]
    given = fair_share_allocation(needs.risk.draws[rows], today[rows], pack, moq, sources, available)
    if orders.shape[1] > 1:
        again = (orders[rows, 1] + today[rows] - given) * needs.open[rows, 1]
        orders[rows, 1] = np.where(again >= moq, again, orders[rows, 1])
    orders[rows, 0] = given
    return orders
