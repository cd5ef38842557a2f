"""One item at a time: rounding to packs, and the cheapest lots by dynamic programming.

With no packs, minimums or shortages, the latter is Wagner and Whitin's (1958) problem.
"""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.compiled import in_blocks, kernel, packed
from shelfcast.inventory.optimisation.problem import LotSizingData

_ALL_LEVELS = 64  # up to this many, listing every level is quicker than choosing among them
_ITEMS_AT_ONCE = 512  # for a thread, which then has milliseconds of work


def in_packs(units: Floats, pack: Floats) -> Ints:
    """The fewest packs that hold so many units.

    >>> in_packs(np.array([0.0, 12.0, 13.0]), np.array([6.0])).tolist()
    [0, 2, 3]
    """
    return np.asarray(np.ceil(units / pack - 1e-6).astype(np.int64))


def round_lots(lots: LotSizingData, required: Floats) -> Ints:
    """Order each cycle's need in that cycle, rounded up or down to whichever costs less."""
    plan = np.zeros(lots.open.shape, np.int64)
    highest = np.minimum.accumulate(lots.max_level[:, ::-1], axis=1)[:, ::-1]
    _round(lots, packed(highest, np.int64), packed(required), plan)
    return plan


@kernel
def _round(lots: LotSizingData, max_level: Ints, required: Floats, plan: Ints) -> None:
    pack, min_packs, is_open, floor, holding = lots.pack, lots.min_packs, lots.open, lots.floor, lots.holding
    steps, shortage_penalty = lots.steps, lots.shortage_penalty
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
        """Costs are linear between corners, so a best level is a corner, or some smallest orders from one."""
        steps = np.where(lots.shortage_penalty > 0, lots.steps, 0).reshape(len(lots.pack), -1)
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
        return cls(lots, np.concatenate(levels), np.cumsum([0, *map(len, levels)]))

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
        plan, cost = np.zeros(zeros.shape, np.int64), np.empty(len(zeros))

        def work(at: slice) -> None:
            _cheapest(
                lots, at.start, at.stop, self.levels, self.starts, per_order, per_pack, per_room, plan, cost
            )

        in_blocks(work, len(plan), _ITEMS_AT_ONCE)
        return plan, cost


@kernel
def _cheapest(
    lots: LotSizingData,
    first: int,
    stop: int,
    all_levels: Ints,
    starts: Ints,
    per_order: Floats,
    per_pack: Floats,
    per_room: Floats,
    plan: Ints,
    total: Floats,
) -> None:
    """``carried`` is the least cost of each level after a cycle, and ``cost`` that after the next order."""
    pack, min_packs, _, _, _, max_level, floor, uncovered, holding, steps, shortage_penalty, held = lots
    cycles, widest = plan.shape[1], (starts[first + 1 : stop + 1] - starts[first:stop]).max()
    cost, carried, units = np.empty(widest), np.empty(widest), np.empty(widest)
    came_from, risen_from = np.empty((cycles, widest), np.int32), np.empty((cycles, 2), np.int64)
    for item in range(first, stop):
        levels = all_levels[starts[item] : starts[item + 1]]
        count, lowest = len(levels), 0
        for at in range(count):
            carried[at], units[at] = np.inf if at else 0.0, levels[at] * pack[item]
        for cycle in range(cycles):
            fixed, price = per_order[item, cycle], per_pack[item, cycle]
            best, best_at, next_at = np.inf, 0, lowest
            for at in range(lowest, count):
                while levels[next_at] <= levels[at] - min_packs[item]:
                    if carried[next_at] - price * levels[next_at] <= best:
                        best, best_at = carried[next_at] - price * levels[next_at], next_at
                    next_at += 1
                ordering = best + price * levels[at] + fixed
                came_from[cycle, at] = best_at if ordering < carried[at] else at
                cost[at] = min(ordering, carried[at]) if levels[at] <= max_level[item, cycle] else np.inf
            hold, spare, rent = holding[item, cycle], held[item, cycle], per_room[item, cycle]
            zero, here = uncovered[item, cycle], units[lowest:count]
            was, now = cost[lowest:count], carried[lowest:count]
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
