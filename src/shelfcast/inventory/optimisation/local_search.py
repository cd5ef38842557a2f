"""Whole orders for a chosen set of deliveries, by local search on an augmented Lagrangian (Hestenes, 1969).

Each item in turn tries small changes to its orders, and keeps those that lower its cost plus the penalties of
the shared constraints. The penalties start soft and steepen, so large packs settle first and small ones then
fill what is left. An item has its own random numbers, so suppliers that share no limit are independent.
"""

import time
from typing import NamedTuple

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.compiled import kernel, packed
from shelfcast.inventory.optimisation.lagrangian import Relaxation
from shelfcast.inventory.optimisation.problem import TOLERANCE, LotSizingData

# These were chosen on generated shops of 100 and 500 items with tight budgets.
_SWEEPS, _POLISHING_SWEEPS = 300, 20
_MOVES, _MOVES_WHEN_LATE = 16, 2  # that each item tries in a sweep
_GROWTH = 1.035  # of a broken constraint's ``rho`` in a sweep
_FINAL_GROWTH = 1.15, 1.1  # afterwards, for a minimum and for a limit. The minimums have to hold first.
_SWEEPS_TO_GIVE_UP = 200  # after which deliveries that stand in the way are cancelled
_SHIFTS = 0.65  # the share of moves that shift packs between two orders. The others add or remove some.


class _Rows(NamedTuple):
    """The shared constraints: their matrix by column, and each one's penalty and present ``excess``.

    A row's penalty has the slope ``multipliers`` where it is just met, and the curvature ``rho``. No move
    may break one of the ``hard_rows``.
    """

    starts: Ints
    rows: Ints
    values: Floats
    multipliers: Floats
    rho: Floats
    hard_rows: Bools
    excess: Floats


def whole_orders(relaxation: Relaxation, deadline: float) -> Ints:
    """A plan that the problem allows, from a relaxation in which all deliveries are fixed.

    Past the deadline the search tries fewer moves, but it still finishes.
    """
    made = relaxation.fixed == 1
    while True:
        search = _Search(relaxation, made)
        search.settle(deadline)
        if not (infeasible := search.enforce()).any():
            return search.polished()
        made = made & ~infeasible


class _Search:
    def __init__(self, relaxation: Relaxation, made: Bools) -> None:
        self.problem = problem = relaxation.problem
        self.allowed = problem.lots.open & (problem.deliveries.spread(made, 1) > 0)
        matrix, bound = problem.matrix, problem.bound(made)
        self.plan = relaxation.plan * self.allowed
        self.seeds = np.rint(problem.lots.uncovered[:, 0] / TOLERANCE).astype(np.int64)  # from its own data
        size = np.maximum(abs(bound), abs(matrix).max(axis=1).toarray()) + TOLERANCE
        rho = (relaxation.scale + relaxation.multipliers + TOLERANCE) / size
        columns = packed(matrix.indptr, np.int64), packed(matrix.indices, np.int64), matrix.data
        excess = problem.used(self.plan) - bound - (abs(bound) + 1) * TOLERANCE / 2
        self.rows = _Rows(*columns, relaxation.multipliers.copy(), rho, np.zeros(len(rho), np.bool_), excess)

    def settle(self, deadline: float) -> None:
        for _ in range(_SWEEPS):
            moves = _MOVES if time.monotonic() < deadline else _MOVES_WHEN_LATE
            self._sweep(np.arange(len(self.plan)), moves)
            self._increase_penalties(self.rows.excess, _GROWTH)

    def enforce(self) -> Bools:
        """Steepen the broken rows' penalties until they hold. Returns the deliveries that prevent it."""
        rows, sizes, sweeps = self.rows, abs(self.problem.matrix).T, 0
        is_minimum = np.arange(len(rows.rho)) < len(self.problem.deliveries)
        while (broken := rows.excess > 0).any():
            if (sweeps := sweeps + 1) > _SWEEPS_TO_GIVE_UP and self._infeasible_deliveries().any():
                break
            rows.hard_rows[:] = is_minimum & ~broken
            self._increase_penalties(rows.excess * broken, np.where(is_minimum, *_FINAL_GROWTH))
            self._sweep(np.flatnonzero((sizes @ broken).reshape(len(self.plan), -1).any(axis=1)), _MOVES)
        return self._infeasible_deliveries()

    def polished(self) -> Ints:
        self.rows.hard_rows[:] = True
        for _ in range(_POLISHING_SWEEPS):
            self._sweep(np.arange(len(self.plan)), _MOVES)
        return self.plan

    def _increase_penalties(self, excess: Floats, growth: Floats | float) -> None:
        rows = self.rows
        rows.multipliers[:] = np.maximum(rows.multipliers + rows.rho * excess, 0)
        rows.rho[:] *= np.where(excess > 0, growth, 1)

    def _infeasible_deliveries(self) -> Bools:
        """The deliveries that stayed too small; or else the smallest that would mend each broken limit."""
        deliveries, limits = self.problem.deliveries, self.problem.limits
        infeasible, broken = np.split(self.rows.excess > 0, [len(deliveries)])
        for row in np.flatnonzero(broken & ~infeasible.any()).tolist():
            assert limits is not None
            freed = deliveries.total(limits.freed(self.problem.lots, self.plan, row))
            ranked = np.argsort(np.where(freed > 0, freed, np.inf), kind="stable")[: (freed > 0).sum()]
            enough = np.searchsorted(freed[ranked].cumsum(), self.rows.excess[len(deliveries) + row]) + 1
            infeasible[ranked[:enough]] = True
        return infeasible

    def _sweep(self, items: Ints, moves: int) -> None:
        _try_moves(self.problem.lots, self.rows, self.allowed, items, moves, self.seeds, self.plan)


@kernel
def _try_moves(
    lots: LotSizingData, shared: _Rows, allowed: Bools, items: Ints, moves: int, seeds: Ints, plan: Ints
) -> None:
    """Updates the ``plan`` and the rows' excess with each move that is kept."""
    starts, rows, values, multipliers, rho, hard_rows, excess = shared
    cycles, steps, penalty = plan.shape[1], lots.steps, lots.shortage_penalty
    dates, change, usage = np.empty(cycles, np.int64), np.zeros(cycles, np.int64), np.empty(2 * cycles)
    longest = (starts[2 * cycles :: 2 * cycles] - starts[: -1 : 2 * cycles]).max()
    touched, before = np.empty(longest, np.int64), np.empty(longest)
    for item in items:
        count, pack, smallest, seed = 0, lots.pack[item], lots.min_packs[item], seeds[item]
        for cycle in range(cycles):
            dates[count], count = cycle, count + allowed[item, cycle]
        for _ in range(moves if count else 0):
            seed = seed * 6364136223846793005 + 1442695040888963407  # the generator of Knuth's MMIX
            where, kind = (seed >> 48 & 0xFFFF) * count >> 16, (seed >> 38 & 0x3FF) / 0x400
            size, away = (seed >> 26 & 0xFFF) / 0x1000, seed >> 22 & 0xF
            # Packs leave the order at `source` and join that at `to`. Either may be missing, which is -1.
            source, to = (dates[where], -1) if away & 1 else (-1, dates[where])
            if kind < _SHIFTS and count > 1:
                step = 1 + (away >> 1) % (count - 1) * (kind < _SHIFTS / 2)
                source, to = dates[where], dates[(where + (step if away & 1 else count - step)) % count]
            there = plan[item, source] if source >= 0 else max(plan[item, to], smallest)
            packs = 1 + int(1.3 * there * size**3)  # mostly a few, and now and then all
            packs = max(packs, smallest - plan[item, to]) if to >= 0 else packs
            packs = there if source >= 0 and there - packs < smallest else packs
            if not packs:
                continue
            cost, old, new = 0.0, 0, 0
            for cycle in range(cycles):
                was, change[cycle] = plan[item, cycle], packs * (int(cycle == to) - int(cycle == source))
                old, new = old + was, new + was + change[cycle]
                usage[cycle], usage[cycles + cycle] = change[cycle], 0.0
                if change[cycle]:
                    cost += lots.order_cost[item] * (int(was + change[cycle] > 0) - int(was > 0))
                    cost += lots.transport_cost[item] * pack * change[cycle]
                if new != old:
                    cost += lots.holding[item, cycle] * (new - old) * pack
                    cost += 1e300 * (new > lots.max_level[item, cycle])
                    for at in range(steps.shape[2]):
                        edge = steps[item, cycle, at]
                        cost += penalty[item, cycle, at] * (min(old * pack, edge) - min(new * pack, edge))
                    held = lots.held[item, cycle]
                    usage[cycles + cycle] = max(new * pack + held, 0.0) - max(old * pack + held, 0.0)
                old, new = max(old, lots.floor[item, cycle]), max(new, lots.floor[item, cycle])
            entries, first = 0, 2 * cycles * item
            for column in range(2 * cycles):
                for entry in range(
                    starts[first + column], starts[first + column + 1] if usage[column] else 0
                ):
                    row = rows[entry]
                    touched[entries], before[entries], entries = row, excess[row], entries + 1
                    excess[row] += values[entry] * usage[column]
                    low = max(multipliers[row] + rho[row] * before[entries - 1], 0.0)
                    high = max(multipliers[row] + rho[row] * excess[row], 0.0)
                    cost += (high - low) * (high + low) / (2 * rho[row]) * (not hard_rows[row])
            keep = cost < -TOLERANCE
            for entry in range(entries):
                keep &= not (hard_rows[touched[entry]] and excess[touched[entry]] > 0)
            for entry in range(0 if keep else entries, 0, -1):
                excess[touched[entry - 1]] = before[entry - 1]
            for cycle in range(cycles if keep else 0):
                plan[item, cycle] += change[cycle]
        seeds[item] = seed
