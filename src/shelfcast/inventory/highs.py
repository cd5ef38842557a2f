"""The purchasing programme as a mixed-integer programme for HiGHS."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shelfcast.core.arrays import Floats, Ints
from shelfcast.inventory.programme import Lots, Programme, Solution

_NONE = -1  # in place of a column: a term that is left out


@dataclass
class _Model:
    """Columns and rows, added an array at a time."""

    upper: list[Floats] = field(default_factory=list)
    cost: list[Floats] = field(default_factory=list)
    whole: list[Floats] = field(default_factory=list)
    entries: list[tuple[Ints, Ints, Floats]] = field(default_factory=list)
    at_least: list[Floats] = field(default_factory=list)

    def columns(self, upper: Any, cost: ArrayLike = 0.0, whole: bool = False, where: Any = True) -> Ints:
        """Variables from 0 to ``upper``, in its shape. Where there is none, its number is `_NONE`."""
        where = np.broadcast_to(where, np.shape(upper))
        numbers = np.full(where.shape, _NONE)
        numbers[where] = sum(map(len, self.upper)) + np.arange(where.sum())
        for parts, values in ((self.upper, upper), (self.cost, cost), (self.whole, whole)):
            parts.append(np.broadcast_to(values, where.shape)[where].astype(np.float64))
        return numbers

    def rows(self, terms: list[tuple[Ints, Any]], at_least: Any = 0.0, where: Any = True) -> None:
        """For each place, the sum of the terms (columns and coefficients) is at least so much."""
        shape = np.broadcast_shapes(*(columns.shape for columns, _ in terms))
        where = np.broadcast_to(where, shape)
        numbers = self.sums(np.broadcast_to(at_least, shape)[where])
        for columns, coefficients in terms:
            self.add(numbers, *(np.broadcast_to(each, shape)[where] for each in (columns, coefficients)))

    def sums(self, at_least: Floats) -> Ints:
        """New rows, to which `add` gives their terms."""
        self.at_least.append(at_least.astype(np.float64))
        return sum(map(len, self.at_least[:-1])) + np.arange(len(at_least))

    def add(self, rows: Ints, columns: Ints, coefficients: Any) -> None:
        used = (columns != _NONE) & (coefficients != 0)
        self.entries.append((rows[used], columns[used], np.broadcast_to(coefficients, used.shape)[used]))


def solve_exactly(
    programme: Programme, deadline: float, gap: float, start: Solution | None, nodes: int
) -> Solution:
    """Search until within ``gap`` of the best, for at most so many branches or until the deadline."""
    import highspy

    model, lots = _Model(), programme.lots
    orders, levels, placed = _stock_balance(model, lots)
    _shared_deliveries(model, programme, orders, placed)
    _limits(model, programme, orders, levels)
    highs = _loaded(model, offset=-float((lots.holding * lots.uncovered).sum()))
    highs.setOptionValue("mip_rel_gap", gap)
    highs.setOptionValue("mip_max_nodes", nodes)
    highs.setOptionValue("mip_feasibility_tolerance", 1e-8)
    highs.setOptionValue("time_limit", max(deadline - time.monotonic(), 0.01))
    nothing = np.zeros(orders.shape, np.int64)
    best = start or Solution(nothing, programme.cost(nothing), 0.0)
    if start:
        highs.setSolution(
            lots.open.sum(), orders[lots.open].astype(np.int32), start.plan[lots.open].astype(float)
        )
    highs.run()
    plan, status, info = best.plan, highs.getModelStatus(), highs.getInfo()
    if info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible:
        found = np.rint(np.append(highs.getSolution().col_value, 0)[orders]).astype(np.int64)
        plan = found if programme.allows(found) and programme.cost(found) < best.cost else plan
    proven = info.mip_dual_bound if np.isfinite(info.mip_dual_bound) else 0.0
    timed_out = status == highspy.HighsModelStatus.kTimeLimit
    return Solution(plan, programme.cost(plan), max(best.bound, proven), timed_out)


def _stock_balance(model: _Model, lots: Lots) -> tuple[Ints, Ints, Ints]:
    """Each item's own variables and constraints. Returns its orders, levels and which orders are placed."""
    pack, first = lots.pack[:, None], np.zeros((len(lots), 1), np.int64)
    earlier_floor = np.hstack([first, lots.floor[:, :-1]])
    largest = np.minimum.accumulate(lots.most[:, ::-1], axis=1)[:, ::-1] - earlier_floor
    orders = model.columns(largest, lots.transport_cost[:, None] * pack, whole=True, where=lots.open)
    placed = model.columns(np.ones(orders.shape), lots.order_cost[:, None], whole=True, where=lots.open)
    model.rows([(orders, 1), (placed, -lots.least[:, None])], where=lots.open)
    model.rows([(placed, largest), (orders, -1)], where=lots.open)

    levels = model.columns(lots.most, lots.holding * pack)
    growth = lots.floor - earlier_floor
    lost = model.columns(growth, where=growth > 0)
    balance = [(levels, 1), (orders, -1), *((np.hstack([first - 1, x[:, :-1]]), -1) for x in (levels, lost))]
    model.rows(balance)
    model.rows([(columns, -sign) for columns, sign in balance])
    # Demand is lost exactly as far as the level is under its floor.
    runs_out = model.columns(np.ones(orders.shape), whole=True, where=growth > 0)
    model.rows([(levels, 1), (lost, 1)], lots.floor, where=growth > 0)
    model.rows([(runs_out, growth), (lost, -1)], where=growth > 0)
    model.rows([(levels, -1), (lost, -1), (runs_out, lots.floor - lots.most)], -lots.most, where=growth > 0)

    harmful, steps = lots.harm > 0, lots.steps / pack[..., None]
    under = model.columns(np.full(steps.shape, np.inf), lots.harm * pack[..., None], where=harmful)
    model.rows([(under, 1), (levels[..., None], 1)], steps, where=harmful)
    # Two cuts that no whole plan breaks: part of a pack is not to be had, and what is lost was missing.
    part = steps - np.floor(steps)
    model.rows([(under, 1), (levels[..., None], part)], part * np.ceil(steps), where=harmful & (part > 1e-6))
    model.rows([(under, 1), (lost[..., None], -1)], where=harmful & (steps >= lots.floor[..., None] - 1e-6))
    return orders, levels, placed


def _shared_deliveries(model: _Model, programme: Programme, orders: Ints, placed: Ints) -> None:
    deliveries = programme.deliveries
    shared = deliveries.of_order >= 0
    made = model.columns(np.ones(len(deliveries)), deliveries.cost, whole=True)
    model.rows([(np.append(made, _NONE)[deliveries.of_order], 1), (placed, -1)], where=shared)
    worth = model.sums(np.zeros(len(deliveries)))
    model.add(worth, made, -deliveries.minimum)
    model.add(worth[deliveries.of_order[shared]], orders[shared], deliveries.value[shared.nonzero()[0]])


def _limits(model: _Model, programme: Programme, orders: Ints, levels: Ints) -> None:
    if (limits := programme.limits) is None:
        return
    lots, rows = programme.lots, model.sums(-limits.bound)
    counted = np.isin(np.arange(orders.size), limits.on_room.indices).reshape(orders.shape)
    room = model.columns(np.full(orders.shape, np.inf), where=counted)
    model.rows([(room, 1), (levels, -lots.pack[:, None])], lots.held, where=counted)
    for matrix, columns in ((limits.on_orders.tocoo(), orders), (limits.on_room.tocoo(), room)):
        model.add(rows[matrix.row], columns.ravel()[matrix.col], -matrix.data)


def _loaded(model: _Model, offset: float) -> Any:
    import highspy
    from scipy.sparse import csc_array

    upper, at_least = np.concatenate(model.upper), np.concatenate(model.at_least)
    rows, columns, values = map(np.concatenate, zip(*model.entries, strict=True))
    matrix = csc_array((values.astype(np.float64), (rows, columns)), shape=(len(at_least), len(upper)))
    lp: Any = highspy.HighsLp()
    lp.num_row_, lp.num_col_ = matrix.shape
    lp.offset_, lp.col_cost_ = offset, np.concatenate(model.cost)
    lp.col_lower_, lp.col_upper_ = np.zeros(len(upper)), upper
    lp.row_lower_, lp.row_upper_ = at_least, np.full(len(at_least), np.inf)
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = matrix.indptr, matrix.indices, matrix.data
    lp.integrality_ = [highspy.HighsVarType(int(whole)) for whole in np.concatenate(model.whole)]
    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    highs.passModel(lp)
    return highs
