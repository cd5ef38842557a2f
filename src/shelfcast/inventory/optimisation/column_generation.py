"""Exact prices for the shared constraints once the deliveries are chosen, by column generation.

A linear programme mixes the plans that each item has offered so far. At its dual prices, each item then
offers its cheapest plan, until none has a better one (Dantzig and Wolfe's decomposition).
"""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array, vstack

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.inventory.optimisation.lagrangian import Coupling
from shelfcast.inventory.optimisation.linear_model import check, new_highs

_ROUNDS, _CLOSE_ENOUGH = 100, 0.002  # generated shops took 20 to 40 rounds to come this close
_SMOOTHING = 0.7  # the weight of the best prices so far, which keeps the prices from swinging
_BREACH = 100  # times the highest price that an item would pay, for a unit of a constraint that is broken


@dataclass(frozen=True, eq=False)
class Mixture:
    """Each item's main ``plan`` and its ``weight``, the ``multipliers``, and a ``bound`` on the cost."""

    plan: Ints
    weight: Floats
    multipliers: Floats
    bound: float


class Master:
    """The linear programme. It keeps the plans that it was offered, so that it is quick to solve again."""

    def __init__(self, coupling: Coupling) -> None:
        self.coupling, self.lots, self.highs = coupling, coupling.problem.lots, new_highs()
        self.rows, count, none = coupling.matrix.shape[0], len(self.lots), np.zeros(0, np.int32)
        lower, upper = np.append(np.full(self.rows, -np.inf), np.ones(count)), np.ones(self.rows + count)
        check(self.highs.addRows(len(lower), lower, upper, 0, none, none, np.zeros(0)))
        worth = self.lots.shortage_penalty.sum(axis=(1, 2)) * self.lots.pack + self.lots.order_cost
        entries = coupling.matrix.tocoo()
        paid = np.zeros(self.rows)
        np.maximum.at(
            paid,
            entries.row,
            (worth + 1)[entries.col // (2 * self.lots.cycles)] / np.abs(entries.data).clip(1e-9),
        )
        places = np.arange(self.rows, dtype=np.int32)
        self._add(_BREACH * paid + 1, csc_array((-np.ones(self.rows), places, np.append(places, self.rows))))
        self.plans, self.items = np.zeros((0, self.lots.cycles), np.int64), np.zeros(0, np.int64)
        self._offer(np.zeros(self.lots.open.shape, np.int64), np.arange(count))

    def solve(self, made: Bools, allowed: Bools, deadline: float, cutoff: float = np.inf) -> Mixture:
        """With the minimums of the deliveries that are ``made``, and orders only where ``allowed``. It stops
        early once the bound passes the ``cutoff``."""
        coupling, highs, limits = self.coupling, self.highs, self.coupling.bound(made)
        check(
            highs.changeRowsBounds(
                self.rows, np.arange(self.rows, dtype=np.int32), np.full(self.rows, -np.inf), limits
            )
        )
        usable = np.where(((self.plans > 0) & ~allowed[self.items]).any(axis=1), 0, np.inf)
        columns = self.rows + np.arange(len(usable), dtype=np.int32)
        check(highs.changeColsBounds(len(usable), columns, np.zeros(len(usable)), usable))
        bound, best = -np.inf, np.zeros(self.rows)
        for number in range(_ROUNDS):
            check(highs.run())
            solution, cost = highs.getSolution(), highs.getInfo().objective_function_value
            weights, duals = np.array(solution.col_value)[self.rows :], np.array(solution.row_dual)
            multipliers = (-duals[: self.rows]).clip(0)
            for smoothing in (_SMOOTHING, 0) if number else (0,):
                tried = smoothing * best + (1 - smoothing) * multipliers
                plan, costs = coupling.sizer.cheapest(0.0, *coupling.dual_costs(tried), allowed)
                if (proven := costs.sum() - tried @ limits) > bound:
                    bound, best = proven, tried
                priced = self.lots.cost(plan) + (
                    np.hstack(coupling.dual_costs(multipliers)) * coupling.usage(plan)
                ).sum(axis=1)
                if len(better := np.flatnonzero(priced < duals[self.rows :] - 1e-6)):
                    self._offer(plan, better)
                    break
            if (
                not len(better)
                or cost - bound < _CLOSE_ENOUGH * abs(cost)
                or bound > cutoff
                or time.monotonic() > deadline
            ):
                break
        plan, weight, lightest_first = (
            np.zeros_like(plan),
            np.zeros(len(plan)),
            weights.argsort(kind="stable"),
        )
        plan[self.items[lightest_first]] = self.plans[lightest_first]
        weight[self.items[lightest_first]] = weights[lightest_first]
        return Mixture(plan, weight, best, float(bound))

    def _offer(self, plan: Ints, items: Ints) -> None:
        usage, each = self.coupling.usage(plan)[items], np.arange(len(items) + 1)
        places = (items[:, None] * usage.shape[1] + np.arange(usage.shape[1])).ravel()
        used = csc_array(
            (usage.ravel(), places, each * usage.shape[1]), (self.coupling.matrix.shape[1], len(items))
        )
        one_each = csc_array((np.ones(len(items)), items, each), (len(self.lots), len(items)))
        self._add(self.lots.cost(plan)[items], vstack([self.coupling.matrix @ used, one_each], format="csc"))
        self.plans, self.items = np.vstack([self.plans, plan[items]]), np.append(self.items, items)

    def _add(self, costs: Floats, columns: Any) -> None:
        columns.eliminate_zeros()
        entries = (
            columns.nnz,
            columns.indptr[:-1].astype(np.int32),
            columns.indices.astype(np.int32),
            columns.data,
        )
        check(
            self.highs.addCols(len(costs), costs, np.zeros(len(costs)), np.full(len(costs), np.inf), *entries)
        )
