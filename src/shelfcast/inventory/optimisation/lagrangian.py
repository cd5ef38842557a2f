"""A lower bound for large programmes, by Lagrangian relaxation.

What items share is turned into prices: a reward for helping a delivery reach its minimum, a charge for money
and room, and for each item a share of its delivery's cost. Each item then finds its cheapest plan alone.
At any prices their sum is a cost that no real plan can be under, and the prices are moved to raise it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.inventory.optimisation.lot_sizing import LotSizer
from shelfcast.inventory.optimisation.problem import ReplenishmentProblem


@dataclass(frozen=True, eq=False)
class Coupling:
    """The shared constraints as ``matrix @ usage <= bound``: first each delivery's minimum, then the limits.

    An item's usage is its orders followed by the room that it takes. ``scale`` is each row's likely price.
    """

    problem: ReplenishmentProblem
    sizer: LotSizer
    matrix: csc_array
    scale: Floats

    @classmethod
    def from_problem(cls, problem: ReplenishmentProblem) -> "Coupling":
        lots, deliveries, limits = problem.lots, problem.deliveries, problem.limits
        items, cycles = np.nonzero(deliveries.of_order >= 0)
        entries = [
            (-deliveries.value[items], deliveries.of_order[items, cycles], 2 * lots.cycles * items + cycles)
        ]
        for half, part in enumerate((limits.on_orders.tocoo(), limits.on_room.tocoo()) if limits else ()):
            columns = part.col + (part.col // lots.cycles + half) * lots.cycles
            entries.append((part.data, part.row + len(deliveries), columns))
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        shape = len(deliveries) + len(limits or ()), 2 * lots.open.size
        matrix = csc_array((values.astype(np.float64), (rows, columns)), shape=shape)
        # Moving a unit by one cycle costs its holding, which sets the size of the prices.
        holding = np.hstack([lots.holding * lots.pack[:, None], lots.holding]).ravel()
        scale = ratio(abs(matrix).sign() @ holding, abs(matrix).sum(axis=1), 0)
        return cls(problem, LotSizer.from_lots(lots, bool(limits and limits.on_room.nnz)), matrix, scale)

    def usage(self, plan: Ints) -> Floats:
        limits = self.problem.limits
        room = self.problem.lots.room(plan) if limits and limits.on_room.nnz else np.zeros(plan.shape)
        return np.hstack([plan, room])

    def bound(self, made: Floats | Bools) -> Floats:
        limits = self.problem.limits
        return np.concatenate([-self.problem.deliveries.minimum * made, limits.bound if limits else []])

    def dual_costs(self, multipliers: Floats) -> tuple[Floats, Floats]:
        """What the rows' prices add to each pack ordered and to each unit of room."""
        per_pack, per_room = np.hsplit((multipliers @ self.matrix).reshape(len(self.problem.lots), -1), 2)
        return per_pack, per_room


class Relaxation:
    """Prices that climb towards the best bound. Deliveries can be fixed, to lead the way to a real plan.

    multipliers:  of each delivery's minimum, then of each limit.
    shares:  each order's share of its delivery's cost.
    made:    how often each delivery has been made of late, from 0 to 1.
    fixed:   1 or 0 for a delivery that is to be made or not, and NaN for the others.
    """

    def __init__(self, coupling: Coupling) -> None:
        lots, deliveries = coupling.problem.lots, coupling.problem.deliveries
        self.coupling, self.multipliers = coupling, np.zeros(len(coupling.scale))
        self.made, self.fixed = np.zeros(len(deliveries)), np.full(len(deliveries), np.nan)
        self.plan: Ints = np.zeros(lots.open.shape, np.int64)
        at_stake = (lots.holding * lots.open).mean(axis=1) * lots.pack * lots.max_level.max(axis=1) + 1e-12
        self.shares = self._normalised(np.broadcast_to(at_stake[:, None], lots.open.shape))
        self._typical, self._directions = np.zeros(len(deliveries)), _directions(coupling.problem)
        self._scale = ratio(
            self._directions @ coupling.scale[len(deliveries) :], self._directions.sum(axis=1), 0
        )
        self._strides, self._signs = self._scale.copy(), np.zeros(len(self._scale))

    def step(self, step_size: float) -> float:
        """Plan at the present prices, then move them. Returns the bound, given what is fixed."""
        coupling, deliveries = self.coupling, self.coupling.problem.deliveries
        free, fees, count = np.isnan(self.fixed), self._fees, len(self.made)
        worth = self.multipliers[count:] @ coupling.bound(self.made)[count:]
        self.plan, costs = self._cheapest(self.fixed)
        made = np.where(free, deliveries.total(self.shares * (self.plan > 0)), self.fixed)
        self.made += max(step_size, 0.1) * (made - self.made)
        self.shares = self._normalised(self.shares * np.exp(2 * step_size * (self.plan > 0)) + 1e-5)
        excess = coupling.matrix @ coupling.usage(self.plan).ravel() - coupling.bound(made)
        self._price_minimums(excess[: len(made)], step_size)
        self._price_limits(excess[len(made) :], step_size)
        return float(costs.sum() + fees @ (self.fixed == 1) - worth)

    def pays(self, chosen: Ints) -> Bools:
        """Whether its items gain more from each delivery than it costs. No two may share an item."""
        costs, deliveries = [], self.coupling.problem.deliveries
        marked = deliveries.any_of(chosen)
        for value in (0, 1):
            costs.append(self._cheapest(np.where(marked, value, self.fixed))[1])
        gains = deliveries.total(deliveries.spread(marked) * (costs[0] - costs[1])[:, None])
        return np.asarray(gains > 1.05 * self._fees)[chosen]

    @property
    def _fees(self) -> Floats:
        deliveries = self.coupling.problem.deliveries
        return np.asarray(deliveries.cost + deliveries.minimum * self.multipliers[: len(deliveries)])

    def _cheapest(self, fixed: Floats) -> tuple[Ints, Floats]:
        deliveries = self.coupling.problem.deliveries
        return self.coupling.sizer.cheapest(
            self.shares * deliveries.spread(self._fees * np.isnan(fixed)),
            *self.coupling.dual_costs(self.multipliers),
            allowed=deliveries.spread(fixed == 0) == 0,
        )

    def _normalised(self, shares: Floats) -> Floats:
        deliveries = self.coupling.problem.deliveries
        return np.asarray(shares / deliveries.spread(deliveries.total(shares), np.inf))

    def _price_minimums(self, excess: Floats, step_size: float) -> None:
        """Each price moves by its excess, measured against the usual one."""
        multipliers, scale = self.multipliers[: len(excess)], self.coupling.scale[: len(excess)]
        self._typical = np.where(
            self._typical > 0, np.sqrt(0.9 * self._typical**2 + 0.1 * excess**2), abs(excess)
        )
        multipliers[:] = np.maximum(
            multipliers + step_size * (scale + multipliers) * ratio(excess, self._typical, 0), 0
        )

    def _price_limits(self, excess: Floats, step_size: float) -> None:
        """These prices can be of any size, so a stride grows while its excess keeps its sign, and shrinks
        when that turns."""
        multipliers = self.multipliers[len(self.made) :]
        signs = np.sign(self._directions @ excess)
        self._strides *= np.select([signs * self._signs > 0, signs * self._signs < 0], [1.25, 0.5], 1)
        level = np.where(self._directions > 0, multipliers, np.inf).min(axis=1, initial=np.inf)
        signs *= (level > 0) | (signs > 0)
        self._strides = np.clip(self._strides, 0.02 * step_size * self._scale, self._scale + 0.5 * level)
        multipliers[:], self._signs = (
            np.maximum(multipliers + (signs * self._strides) @ self._directions, 0),
            signs,
        )


def _directions(problem: ReplenishmentProblem) -> Floats:
    """The ways in which the limits' prices move: each alone, and all budgets up to a date together.

    Orders hop from one date to the next at a slight difference in price, which hides a lack of money overall.
    """
    if (limits := problem.limits) is None:
        return np.zeros((0, 0))
    budgets = np.diff(limits.on_orders.indptr) > 0
    return np.vstack([np.eye(len(limits)), (np.tri(len(limits)) * budgets)[budgets][1:]])
