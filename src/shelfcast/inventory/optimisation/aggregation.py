"""The deliveries that a tight budget allows, with each supplier's items taken as one and counted in money.

Multipliers on single items cannot see that a minimum order takes a large part of one cycle's budget, so that
suppliers have to take turns. This model sees that, and leaves out the items' packs, minimums and order costs
instead.
"""

import time
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, group_sums, ratio
from shelfcast.inventory.optimisation.linear_model import NONE, LinearModel, SolverError, check, new_highs
from shelfcast.inventory.optimisation.lot_sizing import LotSizer
from shelfcast.inventory.optimisation.problem import TOLERANCE, LotSizingData, ReplenishmentProblem

_STOCK_SLOPES, _LOSS_SLOPES = 20, 4  # the straight pieces of the two cost curves
_FLAT = 1 / 50  # of the median slope: smaller slopes are spaced evenly, and larger ones in proportion
_GAP, _NODES = 0.02, 100  # the gap and the branches at which HiGHS stops, as the model is rougher than that
_LEVELS = 300  # of money that the dynamic programme tells apart
# Times each minimum, since whole packs seldom add up to it exactly. Many suppliers need more, because their
# minimums can fill a budget to the brim; among few, that much would keep two from sharing a budget.
_HEADROOM_OF_FEW, _HEADROOM_OF_MANY = 1.005, 1.02
_FIXED_AT_ONCE = 0.25  # the share of the free suppliers whose dates are fixed in a step of the dive
_DIVES = 10  # after the first. Each plans so many suppliers again, or this share of them if that is fewer.
_FREED, _FREED_SHARE = 12, 0.6
_ROUNDS = 40  # of column generation at most. Generated shops took 10 to 30.
_BREACH = 3  # times the most that a unit of money can save: the cost of a unit over the budget


@dataclass(frozen=True, eq=False)
class ConvexCost:
    """A convex cost, groups by cycles by pieces: each piece has a ``width`` in money, and a shared slope."""

    slopes: Floats
    widths: Floats

    @classmethod
    def under(cls, slopes: Floats, widths: Floats, groups: Ints, count: int) -> "ConvexCost":
        """The items' pieces, each shared between the two nearest of a few slopes. That keeps the total and
        can only lower the cost on the way."""
        scale = max(float(np.median(np.abs(slopes[widths > 0]))) if widths.any() else 0.0, 1e-9) * _FLAT
        ends = np.arcsinh(np.array([slopes.min(), slopes.max() + 1e-9]) / scale)
        grid = scale * np.sinh(np.linspace(ends[0], ends[1], count))
        lower = (np.searchsorted(grid, slopes) - 1).clip(0, count - 2)
        upper_share = ((slopes - grid[lower]) / np.diff(grid)[lower]).clip(0, 1)
        shape = groups.max() + 1, slopes.shape[1], count
        places = ((groups[:, None] * shape[1] + np.arange(shape[1]))[..., None] * count + lower).ravel()
        shared = [
            np.bincount(places + up, (widths * part).ravel(), np.prod(shape))
            for up, part in enumerate((1 - upper_share, upper_share))
        ]
        return cls(grid, (shared[0] + shared[1]).reshape(shape))


@dataclass(frozen=True, eq=False)
class SupplierModel:
    """Arrays are groups by cycles. A group is the items that share their deliveries and their budgets.

    window:  the limit that each order counts against, or -1 where there is no order.
    demand:  the money that has to come in, or else is ``lost``, before any ``stock`` is left.
    base:    the cost of having just no stock.
    """

    problem: ReplenishmentProblem
    of_order: Ints
    window: Ints
    demand: Floats
    stock: ConvexCost
    lost: ConvexCost
    base: float

    @classmethod
    def from_problem(cls, problem: ReplenishmentProblem, allowance: float) -> "SupplierModel | None":
        """Each item is taken to need the share ``allowance`` of its smallest order more, as it cannot be
        bought in less. None if no budget bears on a delivery."""
        if problem.limits is None:
            return None
        spending, window = problem.limits.on_orders.tocoo(), np.full(problem.lots.open.shape, -1)
        window.ravel()[spending.col] = spending.row
        items = np.flatnonzero((window >= 0).any(axis=1))
        if not (problem.deliveries.of_order[items] >= 0).any():
            return None
        lots, cost = problem.lots.select(items), (problem.deliveries.value / problem.lots.pack)[items]
        groups, timetables = _grouped(np.stack([problem.deliveries.of_order, window], axis=1)[items])
        low, high = (
            (each * lots.pack[:, None])[..., None]
            for each in (lots.floor, np.maximum(lots.max_level, lots.floor))
        )
        steps = (
            lots.steps
            + (allowance * (lots.min_packs * lots.pack - 1).clip(0)[:, None] * lots.open)[..., None]
        )
        edges = np.concatenate([low, np.sort(steps).clip(low, high), high], axis=2)
        money = cost[:, None, None]

        def saved(levels: Floats) -> Floats:
            """By each unit of money just under these levels."""
            above = steps[:, :, None] >= levels[..., None] - 1e-9
            return np.asarray(
                ((lots.shortage_penalty[:, :, None] * above).sum(axis=3) - lots.holding[..., None]) / money
            )

        demand = np.diff(low, axis=1, prepend=0) * money
        return cls(
            problem=problem,
            of_order=timetables[:, 0],
            window=timetables[:, 1],
            demand=group_sums(demand[..., 0], groups),
            stock=ConvexCost.under(-saved(edges[..., 1:]), np.diff(edges) * money, groups, _STOCK_SLOPES),
            lost=ConvexCost.under(saved(low), demand, groups, _LOSS_SLOPES),
            base=float(lots.stock_cost(lots.floor).sum()),
        )

    def by_branching(self, deadline: float) -> Bools:
        """The deliveries that HiGHS chooses. Raises `SolverError` if it finds none in time."""
        model, deliveries, limits = LinearModel(), self.problem.deliveries, self._limits
        stock, lost = (model.columns(c.widths, c.slopes, where=c.widths > 0) for c in (self.stock, self.lost))
        max_level = np.minimum(limits[self.window], self.demand + self.stock.widths.sum(axis=2))
        orders = model.columns(max_level, where=self.window >= 0)
        made = model.columns(np.ones(len(deliveries)), deliveries.cost, whole=True)
        carried = np.pad(stock[:, :-1], ((0, 0), (1, 0), (0, 0)), constant_values=NONE)
        coming = np.concatenate([orders[..., None], lost, carried], axis=2)
        balance = [
            *((each, 1) for each in coming.transpose(2, 0, 1)),
            *((each, -1) for each in stock.transpose(2, 0, 1)),
        ]
        model.rows(balance, self.demand)
        model.rows([(columns, -sign) for columns, sign in balance], -self.demand)
        shared = self.of_order >= 0
        model.rows([(made[self.of_order], max_level), (orders, -1)], where=shared)
        worth, spent = model.sums(np.zeros(len(deliveries))), model.sums(-limits)
        model.add(worth, made, -self._minimums(_HEADROOM_OF_FEW))
        model.add(worth[self.of_order[shared]], orders[shared], 1.0)
        model.add(spent[self.window[self.window >= 0]], orders[self.window >= 0], -1.0)
        found = model.solve(self.base, deadline, _GAP, _NODES)
        if found.values is None:
            raise SolverError("HiGHS found no deliveries.")
        return np.asarray(found.values[made] > 0.5)

    def by_diving(self, deadline: float) -> Bools:
        """Fix all groups' dates by a dive. Then free a few at a time and dive again, keeping what is better,
        which is large neighbourhood search (Shaw, 1998). Those with most to gain are the likeliest freed."""
        master, random = _MasterProblem(self._as_items(), self.window, self._limits), np.random.default_rng(0)
        best, count = master.dive(master.lots.open, master.lots.pack > 0, deadline), len(self.window)
        for _ in takewhile(lambda _: time.monotonic() < deadline, range(_DIVES)):
            ranks = (-(best.regret + best.regret.mean()) * random.random(count)).argsort().argsort()
            other = master.dive(best.dates, ranks < min(_FREED, _FREED_SHARE * count), deadline)
            best = other if other.cost < best.cost else best
        return self.problem.deliveries.any_of(self.of_order[best.dates])

    @property
    def _limits(self) -> Floats:
        assert self.problem.limits is not None
        return self.problem.limits.bound

    def _minimums(self, headroom: float) -> Floats:
        return np.asarray(np.minimum(self.problem.deliveries.minimum * headroom, self._limits.max()))

    def _as_items(self) -> LotSizingData:
        """Each group as an item whose minimum and order cost are its supplier's."""
        deliveries, floor = self.problem.deliveries, self.demand.cumsum(axis=1)
        edges = floor[..., None] + self.stock.widths.cumsum(axis=2)
        pack = np.maximum(edges.max(axis=(1, 2)) / _LEVELS, 1e-6)
        first = self.of_order[np.arange(len(pack)), (self.of_order >= 0).argmax(axis=1)]
        # Groups that share a delivery share its terms, in proportion to their size.
        share = pack / np.bincount(first + 1, pack)[first + 1]
        terms = self._minimums(_HEADROOM_OF_MANY), deliveries.cost
        minimum, fee = (np.append(each, 0)[first] * share for each in terms)
        pack = np.where(minimum > pack, minimum / np.ceil(ratio(minimum, pack, 1)).clip(1), pack)
        loss = ratio(self.lost.widths @ self.lost.slopes, self.demand, 0)
        holding = max(self.stock.slopes[-1], 0.0)
        shortage_penalty = np.broadcast_to(np.diff(self.stock.slopes, append=holding), edges.shape)
        lots = LotSizingData(
            pack=pack,
            min_packs=np.ceil(minimum / pack - 1e-6).astype(np.int64).clip(1),
            order_cost=fee,
            transport_cost=np.zeros(len(pack)),
            open=self.window >= 0,
            max_level=np.maximum.accumulate(np.ceil(edges[..., -1] / pack[:, None]), axis=1).astype(np.int64),
            floor=(floor // pack[:, None]).astype(np.int64),
            uncovered=floor,
            holding=np.full(floor.shape, holding),
            steps=np.concatenate([floor[..., None], edges], axis=2),
            shortage_penalty=np.concatenate(
                [(loss + self.stock.slopes[0]).clip(0)[..., None], shortage_penalty], axis=2
            ),
            held=-floor,
        )
        return lots.select()


class _Dive(NamedTuple):
    """When each item orders, what that costs, and what each would gain by other dates at the multipliers."""

    dates: Bools
    cost: float
    regret: Floats


class _MasterProblem:
    """Column generation (Dantzig and Wolfe, 1960). A linear programme mixes each item's plans within the
    budgets, and at its multipliers each item offers its cheapest plan, until none has a better one.
    """

    def __init__(self, lots: LotSizingData, window: Ints, budgets: Floats) -> None:
        self.lots, self.window, self.sizer, self.highs = lots, window, LotSizer.from_lots(lots), new_highs()
        self.budgets = np.append(budgets * (1 + TOLERANCE), np.inf)
        self.plans, self.items = lots.floor[:0], np.zeros(0, np.int64)
        # HiGHS fails on large costs, so money and costs are counted in budgets.
        self.unit, self.rows, ones = max(budgets.mean(), TOLERANCE), len(budgets), np.ones(len(window))
        lower, upper = np.append(np.full(self.rows, -np.inf), ones), np.append(budgets / self.unit, ones)
        check(self.highs.addRows(len(lower), lower, upper, 0, [], [], []))
        self.breach = _BREACH * lots.shortage_penalty.sum(axis=(1, 2)).max() + 1
        for row in range(self.rows):
            self.highs.addCol(self.breach, 0, np.inf, 1, [row], [-1.0])
        self.duals = np.zeros(len(lower))

    def dive(self, dates: Bools, free: Bools, deadline: float) -> _Dive:
        """Keep the ``dates`` of the items that are not ``free``. Of the free ones, hold those that are mixed
        least to their main plan's dates, if their smallest orders fit into the budgets, and solve again."""
        lots, window, dates = self.lots, self.window, dates & ~free[:, None]
        smallest, free = (lots.min_packs * lots.pack)[:, None], free.copy()
        unspent = self.budgets - np.bincount(window[dates], (smallest * dates)[dates], len(self.budgets))
        while True:
            allowed = dates | (lots.open & free[:, None] & (smallest <= unspent[window]))
            plan, weight = self._solve(allowed, dates, deadline)
            if not free.any():
                break
            surest = np.flatnonzero(free)[np.argsort(-weight[free], kind="stable")]
            for item in surest[: 1 + int(_FIXED_AT_ONCE * len(surest))].tolist():
                if (smallest[item] <= unspent[window[item]])[plan[item] > 0].all():
                    dates[item], free[item] = plan[item] > 0, False
                    unspent[window[item, dates[item]]] -= smallest[item]
        regret = self.duals[self.rows :] * self.unit - self.sizer.cheapest(0.0, self._per_pack)[1]
        return _Dive(dates, self.highs.getInfo().objective_function_value, regret.clip(0))

    @property
    def _per_pack(self) -> Floats:
        return np.asarray(-self.duals[: self.rows][self.window] * self.lots.pack[:, None])

    def _solve(self, allowed: Bools, forced: Bools, deadline: float) -> tuple[Ints, Floats]:
        """Each item's main plan, and its weight in the mixture."""
        lots, rows, highs = self.lots, self.rows, self.highs
        usable = ~np.where(self.plans > 0, ~allowed[self.items], forced[self.items]).any(axis=1)
        upper = np.where(usable, np.inf, 0)
        check(highs.changeColsBounds(len(upper), rows + np.arange(len(upper)), 0.0 * usable, upper))
        self.duals[rows:][~np.isin(np.arange(len(lots.pack)), self.items[usable])] = np.inf
        bonus = forced * self.breach * (lots.min_packs * lots.pack)[:, None] * lots.cycles
        for number in range(_ROUNDS):
            plan = self.sizer.cheapest(-bonus, self._per_pack, 0.0, allowed)[0]
            cost = lots.cost(plan) / self.unit
            reduced = cost + (self._per_pack * plan).sum(axis=1) / self.unit - self.duals[rows:]
            better = np.flatnonzero(reduced < -TOLERANCE)
            if number and (not len(better) or time.monotonic() > deadline):
                break
            self.plans, self.items = np.vstack([self.plans, plan[better]]), np.append(self.items, better)
            for item in better.tolist():
                spent = np.bincount(self.window[item] + 1, plan[item] * lots.pack[item] / self.unit, rows + 1)
                highs.addCol(cost[item], 0, np.inf, rows + 1, [*range(rows), rows + item], [*spent[1:], 1])
            check(highs.run())
            self.duals = np.array(highs.getSolution().row_dual)
        weights = np.array(highs.getSolution().col_value[rows:])
        main = np.lexsort((weights, self.items))[np.bincount(self.items).cumsum() - 1]
        return self.plans[main], weights[main]


def _grouped(timetables: Ints) -> tuple[Ints, Ints]:
    """Each item's group, and each group's deliveries and budgets by cycle. An item joins a group that agrees
    with it in all the cycles in which it orders."""
    distinct, of_item = np.unique(timetables, axis=0, return_inverse=True)
    numbers, kept = np.zeros(len(distinct), np.int64), np.zeros(0, np.int64)
    for row in np.argsort(-(distinct[:, 1] >= 0).sum(axis=1), kind="stable").tolist():
        agrees = ((distinct[kept] == distinct[row]) | (distinct[row, 1] < 0)).all(axis=(1, 2))
        numbers[row] = agrees.argmax() if agrees.any() else len(kept)
        kept = kept if agrees.any() else np.append(kept, row)
    return numbers[of_item.ravel()], distinct[kept]
