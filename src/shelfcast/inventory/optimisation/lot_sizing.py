"""One item at a time: rounding to packs, and the cheapest lots by dynamic programming.

With no packs, minimums or shortages, the latter is Wagner and Whitin's (1958) problem.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.compiled import in_blocks, kernel
from shelfcast.inventory.optimisation.problem import LotSizingData

_ALL_LEVELS = 64  # up to this many, listing every level is quicker than choosing among them


def in_packs(units: Floats, pack: Floats) -> Ints:
    """The fewest packs that hold so many units.

    >>> in_packs(np.array([0.0, 12.0, 13.0]), np.array([6.0])).tolist()
    [0, 2, 3]
    """
    return np.asarray(np.ceil(units / pack - 1e-6).astype(np.int64))


def round_lots(lots: LotSizingData, required: Floats) -> Ints:
    """Order each cycle's need in that cycle, rounded up or down to whichever costs less."""
    plan = np.zeros(lots.open.shape, np.int64)
    max_level = np.minimum.accumulate(lots.max_level[:, ::-1], axis=1)[:, ::-1]
    by_item = (
        lots.pack,
        lots.min_packs,
        lots.open,
        max_level,
        lots.floor,
        lots.holding,
        lots.steps,
        lots.shortage_penalty,
        required,
    )
    arrays: list[Any] = [np.ascontiguousarray(each) for each in (*by_item, plan)]
    _round(*arrays)
    return plan


@kernel
def _round(
    pack: Floats,
    min_packs: Ints,
    is_open: Bools,
    max_level: Ints,
    floor: Ints,
    holding: Floats,
    steps: Floats,
    shortage_penalty: Floats,
    required: Floats,
    plan: Ints,
) -> None:
    for item in range(len(plan)):
        level, size = 0, pack[item]
        for cycle in range(plan.shape[1]):
            wanted = int(np.ceil(required[item, cycle] / size - 1e-6)) - level if is_open[item, cycle] else 0
            up = min(max(wanted, min_packs[item]), max_level[item, cycle] - level) if wanted > 0 else 0
            up, down = up if up >= min_packs[item] else 0, up - 1 if up > min_packs[item] else 0
            saving = holding[item, cycle] * (up - down) * size
            for step in range(steps.shape[2]):
                missing = steps[item, cycle, step] - (level + down) * size
                saving -= shortage_penalty[item, cycle, step] * min(max(missing, 0.0), (up - down) * size)
            rounded = (level + up) * size > required[item, cycle] + 1e-6
            plan[item, cycle] = down if rounded and saving > 0 else up
            level = max(level + plan[item, cycle], floor[item, cycle])


@dataclass(frozen=True, eq=False)
class LotSizer:
    """Finds each item's cheapest plan exactly, again and again under different extra costs.

    ``levels[starts[i]:starts[i + 1]]`` are the levels at which a cheapest plan for item ``i`` can be.
    """

    lots: LotSizingData
    levels: Ints
    starts: Ints

    @classmethod
    def from_lots(cls, lots: LotSizingData, with_room: bool = False) -> "LotSizer":
        """Costs are linear between corners, so a level is a corner, or some smallest orders from one."""
        steps = np.where(lots.shortage_penalty > 0, lots.steps, 0).reshape(len(lots), -1)
        corners = np.hstack([steps, -lots.held * with_room]) / lots.pack[:, None]
        corners = np.hstack([np.floor(corners + 1e-6), np.ceil(corners - 1e-6), lots.max_level, lots.floor])
        orders, levels = lots.open.sum(axis=1), []
        for item, top in enumerate(lots.max_level.max(axis=1).tolist()):
            if top <= _ALL_LEVELS:
                levels.append(np.arange(top + 1))
                continue
            near = np.unique(np.append(corners[item], 0).astype(np.int64))
            if lots.min_packs[item] > 1:
                near = np.unique(
                    near[:, None] + lots.min_packs[item] * np.arange(-orders[item], orders[item] + 1)
                )
            levels.append(near[(near >= 0) & (near <= top)])
        return cls(
            lots.select(np.arange(len(lots))), np.concatenate(levels), np.cumsum([0, *map(len, levels)])
        )

    def cheapest(
        self,
        per_order: Floats | float = 0.0,
        per_pack: Floats | float = 0.0,
        per_room: Floats | float = 0.0,
        allowed: Bools | bool = True,
    ) -> tuple[Ints, Floats]:
        """Each item's plan and its cost, with extra costs and a ban on some orders, each items by cycles."""
        lots, zeros = self.lots, np.zeros(self.lots.open.shape)
        per_order = np.where(lots.open & allowed, lots.order_cost[:, None] + per_order, np.inf)
        per_pack, per_room = zeros + (lots.transport_cost * lots.pack)[:, None] + per_pack, zeros + per_room
        plan, cost = np.zeros(zeros.shape, np.int64), np.empty(len(lots))
        by_item = (
            lots.pack,
            lots.min_packs,
            lots.max_level,
            lots.floor,
            lots.uncovered,
            lots.holding,
            lots.steps,
        )
        arrays: list[Any] = [
            *by_item,
            lots.shortage_penalty,
            lots.held,
            per_order,
            per_pack,
            per_room,
            plan,
            cost,
        ]

        def work(items: slice) -> None:
            _cheapest(
                self.levels, self.starts[items.start : items.stop + 1], *(each[items] for each in arrays)
            )

        in_blocks(work, len(lots), 512)
        return plan, cost


@kernel
def _cheapest(
    all_levels: Ints,
    starts: Ints,
    pack: Floats,
    min_packs: Ints,
    max_level: Ints,
    floor: Ints,
    uncovered: Floats,
    holding: Floats,
    steps: Floats,
    shortage_penalty: Floats,
    held: Floats,
    per_order: Floats,
    per_pack: Floats,
    per_room: Floats,
    plan: Ints,
    total: Floats,
) -> None:
    cycles, widest = plan.shape[1], 0
    for item in range(len(plan)):
        widest = max(widest, starts[item + 1] - starts[item])
    cost, carried, units = np.empty(widest), np.empty(widest), np.empty(widest)
    came_from, risen_from = np.empty((cycles, widest), np.int32), np.empty((cycles, 2), np.int64)
    for item in range(len(plan)):
        levels = all_levels[starts[item] : starts[item + 1]]
        count, lowest = len(levels), 0
        for at in range(count):
            carried[at], units[at] = np.inf if at else 0.0, levels[at] * pack[item]
        for cycle in range(cycles):
            fixed = per_order[item, cycle]
            price = per_pack[item, cycle]
            best = np.inf
            best_at = 0
            next_at = lowest
            for at in range(lowest, count):
                while levels[next_at] <= levels[at] - min_packs[item]:
                    if carried[next_at] - price * levels[next_at] <= best:
                        best, best_at = carried[next_at] - price * levels[next_at], next_at
                    next_at += 1
                ordering = best + price * levels[at] + fixed
                came_from[cycle, at] = best_at if ordering < carried[at] else at
                cost[at] = min(ordering, carried[at]) if levels[at] <= max_level[item, cycle] else np.inf
            hold, spare, rent = holding[item, cycle], held[item, cycle], per_room[item, cycle]
            zero = uncovered[item, cycle]
            here = units[lowest:count]
            was = cost[lowest:count]
            now = carried[lowest:count]
            for at in range(len(here)):
                now[at] = was[at] + hold * (here[at] - zero) + rent * max(here[at] + spare, 0.0)
            for step in range(steps.shape[2]):
                edge, weight, at = steps[item, cycle, step], shortage_penalty[item, cycle, step], 0
                while weight > 0 and at < len(here) and here[at] < edge:
                    now[at] += weight * (edge - here[at])
                    at += 1
            best_at = lowest
            while levels[lowest] < floor[item, cycle]:
                lowest += 1
                best_at = lowest if carried[lowest] < carried[best_at] else best_at
            carried[lowest], risen_from[cycle, 0], risen_from[cycle, 1] = carried[best_at], lowest, best_at
        at = lowest
        for other in range(lowest, count):
            at = other if carried[other] < carried[at] else at
        total[item] = carried[at]
        for cycle in range(cycles - 1, -1, -1):
            at = risen_from[cycle, 1] if at == risen_from[cycle, 0] else at
            plan[item, cycle], at = levels[at] - levels[came_from[cycle, at]], came_from[cycle, at]
