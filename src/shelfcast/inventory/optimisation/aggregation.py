"""Which deliveries a tight budget allows, found by taking each supplier's items as one item counted in money.

Prices on single items cannot see that a minimum order takes a large part of one cycle's budget, so that
suppliers have to take turns. This model sees it, and leaves out the items' packs, minimums and order costs
instead. Stock may also pass freely between a supplier's items, so no real plan costs less than its best.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from shelfcast.core.arrays import Bools, Floats, Ints, group_sums, ratio
from shelfcast.inventory.optimisation.column_generation import Master
from shelfcast.inventory.optimisation.lagrangian import Coupling
from shelfcast.inventory.optimisation.linear_model import NONE, LinearModel
from shelfcast.inventory.optimisation.problem import Deliveries, Limits, LotSizingData, ReplenishmentProblem

_STOCK_SLOPES = 20
_LOSS_SLOPES = 4
_GAP = 0.02  # the model is rougher than this
_LEVELS = 300  # of money that the dynamic programme tells apart


@dataclass(frozen=True, eq=False)
class Curve:
    """A convex cost, groups by cycles by pieces: each piece has a ``width`` in money, and a shared slope."""

    slopes: Floats
    widths: Floats

    @classmethod
    def under(cls, slopes: Floats, widths: Floats, groups: Ints, count: int) -> "Curve":
        """The items' pieces, each shared between the two nearest of a few slopes. That keeps the total and
        can only lower the cost on the way."""
        scale = max(float(np.median(np.abs(slopes[widths > 0]))) if widths.any() else 0.0, 1e-9) / 50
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
class Aggregate:
    """Arrays are groups by cycles. A group is the items that share their deliveries and their budgets.

    window:  the limit that each order counts against, or -1 where there is no order.
    demand:  the money that has to come in, or else is ``lost``, before any ``stock`` is left.
    base:    the cost of having just no stock.
    """

    problem: ReplenishmentProblem
    of_order: Ints
    window: Ints
    demand: Floats
    stock: Curve
    lost: Curve
    base: float

    @classmethod
    def from_problem(cls, problem: ReplenishmentProblem, rounding: float) -> "Aggregate | None":
        """Each item is taken to need the share ``rounding`` of its smallest order more, as it cannot be
        bought in less. None if no budget bears on a delivery."""
        assert problem.limits is not None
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
            lots.steps + (rounding * (lots.min_packs * lots.pack - 1).clip(0)[:, None] * lots.open)[..., None]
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
            stock=Curve.under(-saved(edges[..., 1:]), np.diff(edges) * money, groups, _STOCK_SLOPES),
            lost=Curve.under(saved(low), demand, groups, _LOSS_SLOPES),
            base=float(sum(lots.stock_cost(k, lots.floor[:, k]).sum() for k in range(lots.cycles))),
        )

    def by_branching(self, deadline: float, nodes: int) -> tuple[Bools | None, float]:
        """The deliveries that HiGHS chooses, if it finds any in time, and the bound that it proves."""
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
        model.add(worth, made, -deliveries.minimum)
        model.add(worth[self.of_order[shared]], orders[shared], 1.0)
        model.add(spent[self.window[self.window >= 0]], orders[self.window >= 0], -1.0)
        found = model.solve(self.base, deadline, _GAP, nodes)
        return None if found.values is None else found.values[made] > 0.5, found.bound

    def by_diving(self, deadline: float) -> Bools:
        """For many suppliers: mix their cheapest plans, and hold each to one plan's dates, surest first."""
        problem = self._as_items()
        master, allowed = Master(Coupling.from_problem(problem)), problem.lots.open.copy()
        free = np.ones(len(allowed), np.bool_)
        while True:
            mixed = master.solve(np.zeros(0, np.bool_), allowed, deadline)
            if not free.any():
                return self.problem.deliveries.any_of(self.of_order[mixed.plan > 0])
            fixed = free & (mixed.weight >= np.median(mixed.weight[free]) - 1e-6)
            allowed[fixed], free = mixed.plan[fixed] > 0, free & ~fixed

    @property
    def _limits(self) -> Floats:
        assert self.problem.limits is not None
        return self.problem.limits.bound

    def _as_items(self) -> ReplenishmentProblem:
        """Each group as an item whose minimum and order cost are its supplier's."""
        deliveries, floor = self.problem.deliveries, self.demand.cumsum(axis=1)
        edges = floor[..., None] + self.stock.widths.cumsum(axis=2)
        pack = np.maximum(edges.max(axis=(1, 2)) / _LEVELS, 1e-6)
        first = self.of_order[np.arange(len(pack)), (self.of_order >= 0).argmax(axis=1)]
        # Groups that share a delivery share its terms, in proportion to their size.
        share = pack / np.bincount(first + 1, pack)[first + 1]
        minimum, fee = (np.append(each, 0)[first] * share for each in (deliveries.minimum, deliveries.cost))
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
        groups, cycles = np.nonzero(lots.open)
        places = self.window[groups, cycles], groups * lots.cycles + cycles
        spending = csr_array((pack[groups], places), shape=(len(self._limits), floor.size))
        none = Deliveries(np.full(floor.shape, -1), pack, np.zeros(0), np.zeros(0))
        return ReplenishmentProblem(lots, none, Limits(spending, csr_array(spending.shape), self._limits))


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
