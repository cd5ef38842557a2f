"""The replenishment problem as a mixed-integer programme for HiGHS."""

import numpy as np

from shelfcast.core.arrays import Ints
from shelfcast.inventory.optimisation.linear_model import NONE, LinearModel, SolverError
from shelfcast.inventory.optimisation.problem import LotSizingData, ReplenishmentProblem, Solution


def solve_mip(
    problem: ReplenishmentProblem, deadline: float, gap: float, start: Solution | None, nodes: int
) -> Solution:
    """A plan within ``gap`` of the best, unless the branches or the time run out. Raises `SolverError` if
    there is neither a ``start`` nor a plan from HiGHS."""
    model, lots = LinearModel(), problem.lots
    orders, levels, placed = _stock_balance(model, lots)
    _shared_deliveries(model, problem, orders, placed)
    _limits(model, problem, orders, levels)
    given = (orders[lots.open], start.plan[lots.open].astype(float)) if start else None
    found = model.solve(-float((lots.holding * lots.uncovered).sum()), deadline, gap, nodes, given)
    plans = [start.plan] if start else []
    if found.values is not None:
        plans.append(np.rint(found.values[orders]).astype(np.int64))
    if not (plans := [plan for plan in plans if problem.allows(plan)]):
        raise SolverError("HiGHS found no plan.")
    plan = min(plans, key=problem.cost)
    return Solution(
        plan, problem.cost(plan), max(start.bound if start else 0.0, found.bound), found.timed_out
    )


def _stock_balance(model: LinearModel, lots: LotSizingData) -> tuple[Ints, Ints, Ints]:
    """Each item's own variables and constraints. Returns its orders, levels and which orders are placed."""
    pack, first = lots.pack[:, None], np.zeros((len(lots.pack), 1), np.int64)
    earlier_floor = np.hstack([first, lots.floor[:, :-1]])
    largest = np.minimum.accumulate(lots.max_level[:, ::-1], axis=1)[:, ::-1] - earlier_floor
    orders = model.columns(largest, lots.transport_cost[:, None] * pack, whole=True, where=lots.open)
    placed = model.columns(np.ones(orders.shape), lots.order_cost[:, None], whole=True, where=lots.open)
    model.rows([(orders, 1), (placed, -lots.min_packs[:, None])], where=lots.open)
    model.rows([(placed, largest), (orders, -1)], where=lots.open)

    levels = model.columns(lots.max_level, lots.holding * pack)
    growth = lots.floor - earlier_floor
    lost = model.columns(growth, where=growth > 0)
    balance = [(levels, 1), (orders, -1), *((np.hstack([first - 1, x[:, :-1]]), -1) for x in (levels, lost))]
    model.rows(balance)
    model.rows([(columns, -sign) for columns, sign in balance])
    # Demand is lost exactly as far as the level is under its floor.
    runs_out = model.columns(np.ones(orders.shape), whole=True, where=growth > 0)
    model.rows([(levels, 1), (lost, 1)], lots.floor, where=growth > 0)
    model.rows([(runs_out, growth), (lost, -1)], where=growth > 0)
    model.rows(
        [(levels, -1), (lost, -1), (runs_out, lots.floor - lots.max_level)], -lots.max_level, where=growth > 0
    )

    harmful, steps = lots.shortage_penalty > 0, lots.steps / pack[..., None]
    under = model.columns(
        np.full(steps.shape, np.inf), lots.shortage_penalty * pack[..., None], where=harmful
    )
    model.rows([(under, 1), (levels[..., None], 1)], steps, where=harmful)
    # Two cuts that no whole plan breaks: part of a pack is not to be had, and what is lost was missing.
    part = steps - np.floor(steps)
    model.rows([(under, 1), (levels[..., None], part)], part * np.ceil(steps), where=harmful & (part > 1e-6))
    model.rows([(under, 1), (lost[..., None], -1)], where=harmful & (steps >= lots.floor[..., None] - 1e-6))
    return orders, levels, placed


def _shared_deliveries(model: LinearModel, problem: ReplenishmentProblem, orders: Ints, placed: Ints) -> None:
    deliveries = problem.deliveries
    shared = deliveries.of_order >= 0
    made = model.columns(np.ones(len(deliveries)), deliveries.cost, whole=True)
    model.rows([(np.append(made, NONE)[deliveries.of_order], 1), (placed, -1)], where=shared)
    worth = model.sums(np.zeros(len(deliveries)))
    model.add(worth, made, -deliveries.minimum)
    model.add(worth[deliveries.of_order[shared]], orders[shared], deliveries.value[shared.nonzero()[0]])


def _limits(model: LinearModel, problem: ReplenishmentProblem, orders: Ints, levels: Ints) -> None:
    if (limits := problem.limits) is None:
        return
    lots, rows = problem.lots, model.sums(-limits.bound)
    counted = np.isin(np.arange(orders.size), limits.on_room.indices).reshape(orders.shape)
    room = model.columns(np.full(orders.shape, np.inf), where=counted)
    model.rows([(room, 1), (levels, -lots.pack[:, None])], lots.held, where=counted)
    for matrix, columns in ((limits.on_orders.tocoo(), orders), (limits.on_room.tocoo(), room)):
        model.add(rows[matrix.row], columns.ravel()[matrix.col], -matrix.data)
