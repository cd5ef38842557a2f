"""The replenishment problem as arrays, apart from any way of solving it.

A plan is the packs ordered, items by cycles. An item's ``level`` in a cycle is all that it has ordered so
far, plus the demand that it has lost, so that ``level * pack - uncovered`` is its closing stock.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.compiled import packed

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

TOLERANCE = 1e-7  # the share by which rounding may seem to break a limit


class LotSizingData(NamedTuple):
    """Each item's own terms and costs. Arrays are per item, items by cycles, or items by cycles by steps.

    min_packs:  the smallest order.
    open:       the cycles in which it can order.
    floor:      the level to which it rises after a cycle, because unmet demand is lost.
    holding:    the cost of a unit of closing stock.
    steps:      each unit by which ``level * pack`` lies below a step costs its ``shortage_penalty``.
    held:       what has to be added to ``level * pack`` to give the stock that takes up room.
    """

    pack: Floats
    min_packs: Ints
    order_cost: Floats
    transport_cost: Floats
    open: Bools
    max_level: Ints
    floor: Ints
    uncovered: Floats
    holding: Floats
    steps: Floats
    shortage_penalty: Floats
    held: Floats

    def select(self, items: Ints | slice = slice(None)) -> "LotSizingData":
        """Some items, in the array layout that kernels are compiled for."""
        parts: list[Any] = [each[items] for each in self]
        return LotSizingData(*(packed(each, each.dtype) for each in parts))

    @property
    def cycles(self) -> int:
        return int(self.open.shape[1])

    def levels(self, plan: Ints) -> Ints:
        levels, carried = np.empty_like(plan), np.zeros(len(plan), plan.dtype)
        for cycle in range(self.cycles):
            levels[:, cycle] = carried + plan[:, cycle]
            carried = np.maximum(levels[:, cycle], self.floor[:, cycle])
        return levels

    def allows(self, plan: Ints) -> Bools:
        """The items whose own terms a plan keeps."""
        ordered = (plan == 0) | (self.open & (plan >= self.min_packs[:, None]))
        return np.asarray((ordered & (self.levels(plan) <= self.max_level)).all(axis=1))

    def room(self, plan: Ints) -> Floats:
        """The units in stock after each delivery."""
        return np.asarray(np.maximum(self.levels(plan) * self.pack[:, None] + self.held, 0))

    def stock_cost(self, levels: Ints) -> Floats:
        """Each item's holding cost and shortage penalty at these levels, over all cycles."""
        units = levels * self.pack[:, None]
        shortage = (self.shortage_penalty * np.maximum(self.steps - units[..., None], 0)).sum(axis=2)
        return np.asarray((self.holding * (units - self.uncovered) + shortage).sum(axis=1))

    def cost(self, plan: Ints) -> Floats:
        buying = self.order_cost * (plan > 0).sum(axis=1) + self.transport_cost * self.pack * plan.sum(axis=1)
        return np.asarray(buying + self.stock_cost(self.levels(plan)))


@dataclass(frozen=True, eq=False)
class Deliveries:
    """Orders that several items share: one supplier's, on one day.

    ``of_order`` numbers each item's delivery in each cycle, or is -1. A delivery that is made has its
    ``cost``, and is worth at min_packs its ``minimum``, at each item's ``value`` for a pack.
    """

    of_order: Ints
    value: Floats
    cost: Floats
    minimum: Floats

    def __len__(self) -> int:
        return len(self.cost)

    def total(self, amounts: Floats | Ints | Bools) -> Floats:
        """Items by cycles, added up by delivery."""
        return np.asarray(np.bincount(self.of_order.ravel() + 1, amounts.ravel(), len(self) + 1)[1:], float)

    def spread(self, values: Floats | Bools, otherwise: float = 0) -> Floats:
        """Each delivery's value, at the items and cycles that are part of it."""
        return np.asarray(np.append(values, otherwise)[self.of_order])

    def any_of(self, numbers: Ints) -> Bools:
        """The deliveries that are among these numbers."""
        return np.isin(np.arange(len(self)), numbers)

    def too_small(self, plan: Ints) -> Bools:
        worth = self.total(plan * self.value[:, None])
        return np.asarray((self.total(plan) > 0) & (worth < self.minimum * (1 - TOLERANCE)))


@dataclass(frozen=True, eq=False)
class Limits:
    """Budgets and storage: ``on_orders @ plan + on_room @ room <= bound``, with items by cycles flattened."""

    on_orders: "csr_array"
    on_room: "csr_array"
    bound: Floats

    def __len__(self) -> int:
        return len(self.bound)

    def freed(self, lots: LotSizingData, plan: Ints, row: int) -> Floats:
        """The most that dropping each order would free of one limit."""
        money, room = (each[[row]].toarray().reshape(plan.shape) for each in (self.on_orders, self.on_room))
        return np.asarray(
            plan * (money + np.maximum.accumulate(room[:, ::-1], 1)[:, ::-1] * lots.pack[:, None])
        )


@dataclass(frozen=True, eq=False)
class ReplenishmentProblem:
    """Ordering nothing is always allowed, so there always is a plan."""

    lots: LotSizingData
    deliveries: Deliveries
    limits: Limits | None = None

    @cached_property
    def matrix(self) -> "csc_array":
        """The shared constraints as ``matrix @ usage <= bound``: each delivery's minimum, then the limits.

        Each item's usage is its orders by cycle, followed by the room that it takes.
        """
        from scipy.sparse import csc_array

        deliveries, limits, width = self.deliveries, self.limits, self.lots.cycles
        items, cycles = np.nonzero(deliveries.of_order >= 0)
        entries = [(-deliveries.value[items], deliveries.of_order[items, cycles], 2 * width * items + cycles)]
        for half, part in enumerate((limits.on_orders.tocoo(), limits.on_room.tocoo()) if limits else ()):
            entries.append(
                (part.data, part.row + len(deliveries), part.col + (part.col // width + half) * width)
            )
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        shape = len(deliveries) + len(limits or ()), 2 * self.lots.open.size
        return csc_array((values.astype(np.float64), (rows, columns)), shape=shape)

    @property
    def limits_room(self) -> bool:
        return bool(self.limits and self.limits.on_room.nnz)

    def used(self, plan: Ints) -> Floats:
        room = self.lots.room(plan) if self.limits_room else np.zeros(plan.shape)
        return np.asarray(self.matrix @ np.hstack([plan, room]).ravel())

    def bound(self, made: Floats | Bools) -> Floats:
        return np.concatenate([-self.deliveries.minimum * made, self.limits.bound if self.limits else []])

    def dual_costs(self, multipliers: Floats) -> tuple[Floats, Floats]:
        """What the shared constraints' multipliers add to each pack ordered and to each unit of room."""
        costs = (self._transposed @ multipliers).reshape(len(self.lots.pack), 2, -1)
        return costs[:, 0], costs[:, 1]

    @cached_property
    def _transposed(self) -> "csr_array":
        return self.matrix.T

    def cost(self, plan: Ints) -> float:
        return float(self.lots.cost(plan).sum() + self.deliveries.cost @ (self.deliveries.total(plan) > 0))

    def exceeded(self, plan: Ints) -> Bools:
        """The limits that a plan breaks."""
        if self.limits is None:
            return np.zeros(0, np.bool_)
        return self.used(plan)[len(self.deliveries) :] > self.limits.bound * (1 + TOLERANCE) + TOLERANCE

    def allows(self, plan: Ints) -> bool:
        broken = self.deliveries.too_small(plan).any() or self.exceeded(plan).any()
        return bool(self.lots.allows(plan).all() and not broken)

    def part(self, items: Ints) -> "ReplenishmentProblem":
        """Some of the items, with their deliveries and without the limits."""
        used, of_order = np.unique(np.append(self.deliveries.of_order[items], -1), return_inverse=True)
        deliveries = replace(
            self.deliveries,
            of_order=of_order[:-1].reshape(len(items), -1) - 1,
            value=self.deliveries.value[items],
            cost=self.deliveries.cost[used[1:]],
            minimum=self.deliveries.minimum[used[1:]],
        )
        return ReplenishmentProblem(self.lots.select(items), deliveries)


@dataclass(frozen=True, eq=False)
class Solution:
    """A plan, its cost, and a cost that no plan can be under."""

    plan: Ints
    cost: float
    bound: float
    timed_out: bool = False

    @property
    def gap(self) -> float:
        return max(self.cost - self.bound, 0.0) / self.cost if self.cost > 0 else 0.0
