"""The second stage of ordering: what keys share. That is suppliers, money, room and a warehouse's stock."""

import time
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.inventory.allocation.multi_echelon import fair_share_allocation
from shelfcast.inventory.optimisation.formulation import problem_of, shares_deliveries
from shelfcast.inventory.optimisation.problem import Solution
from shelfcast.inventory.optimisation.solver import solve
from shelfcast.inventory.policy.needs import NetRequirements
from shelfcast.inventory.policy.options import PolicyOptions
from shelfcast.inventory.unconstrained import UnconstrainedPlan


@dataclass(frozen=True, eq=False)
class Decision:
    """The ``orders`` (units, keys by cycles), and today's as they were ``asked`` before stock was shared out.

    ``limited`` says that a budget or storage limit changed them.
    """

    orders: Floats
    asked: Floats
    solution: Solution | None = None
    limited: bool = False


def apply_shared_constraints(
    draft: UnconstrainedPlan, options: PolicyOptions, jointly: bool = True, thorough: bool = True
) -> Decision:
    """Unless ``thorough``, the first good plan for suppliers and limits is taken, as a replay needs many."""
    needs, orders, solution, limited = draft.needs, draft.orders, None, False
    if jointly and (options.limited or shares_deliveries(needs).any()):
        orders, solution, limited = _jointly(needs, orders, options, thorough)
    asked = orders[:, 0] * needs.due
    if (draft.source >= 0).any() and not needs.setting.goal.last.all():
        orders = _rationed(draft, orders)
    return Decision(np.round(orders, 6), asked, solution, limited)


def _jointly(
    needs: NetRequirements, orders: Floats, options: PolicyOptions, thorough: bool
) -> tuple[Floats, Solution | None, bool]:
    """Change the orders to meet the suppliers' terms, and then the limits if those bind."""
    deadline, pack = time.monotonic() + options.time_limit, needs.pack[:, None]
    programme, solution = problem_of(needs, options, scarce=False), None
    plan: Ints = np.zeros(programme.lots.open.shape, np.int64)
    plan[:, : orders.shape[1]] = np.rint(orders / pack)
    if len(items := np.flatnonzero(shares_deliveries(needs))) and not programme.exceeded(plan).any():
        solution = solve(
            programme.part(items), deadline - options.limited * 0.6 * options.time_limit, thorough
        )
        plan[items] = solution.plan
    if limited := bool(programme.exceeded(plan).any()):
        solution = solve(problem_of(needs, options, scarce=True), deadline, thorough)
        plan = solution.plan
    return plan[:, : orders.shape[1]] * pack, solution, limited


def _rationed(draft: UnconstrainedPlan, orders: Floats) -> Floats:
    """Cut today's transfers to what each warehouse has. What is cut is asked for again in the next cycle."""
    needs, position = draft.needs, draft.needs.setting.position
    available = np.maximum(position.supply[:, int(position.start)] - draft.own_demand, 0)
    at_once = (needs.setting.cycles.arrives[:, 0] <= position.start) & (draft.source < 0)
    available += orders[:, 0] * at_once
    today = orders[:, 0] * needs.due * (draft.source >= 0)
    short = np.bincount(draft.source + 1, today, len(today) + 1)[1:] > available + 1e-6
    rows = np.flatnonzero((today > 0) & short[draft.source])
    if not len(rows):
        return orders
    pack, orders = needs.pack[rows], orders.copy()
    given = fair_share_allocation(
        needs.risk.draws[rows],
        today[rows],
        pack,
        needs.setting.terms.moq[rows],
        draft.source[rows],
        available,
    )
    if orders.shape[1] > 1:
        again = (orders[rows, 1] + today[rows] - given) * needs.open[rows, 1]
        orders[rows, 1] = np.where(again >= needs.setting.terms.moq[rows], again, orders[rows, 1])
    orders[rows, 0] = given
    return orders
