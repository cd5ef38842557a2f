"""A lower bound for large programmes, by Lagrangian relaxation.

What items share is turned into prices: a reward for helping a delivery reach its minimum, a charge for money
and room, and for each item a share of its delivery's cost. Each item then finds its cheapest plan alone. At any
prices their sum is a cost that no real plan can be under, and the prices are moved to raise it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.inventory.lot_sizing import LotSizer
from shelfcast.inventory.programme import Programme


@dataclass(frozen=True, eq=False)
class Coupling:
    """The shared constraints as ``matrix @ usage <= bound``: first each delivery's minimum, then the limits.

    An item's usage is its orders followed by the room that it takes. ``scale`` is a likely price for each row.
    """

    programme: Programme
    sizer: LotSizer
    matrix: csc_array
    scale: Floats

    @classmethod
    def of(cls, programme: Programme) -> "Coupling":
        lots, deliveries, limits = programme.lots, programme.deliveries, programme.limits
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
        scale = ratio((matrix != 0) @ holding, abs(matrix).sum(axis=1), 0)
        return cls(programme, LotSizer.of(lots, bool(limits and limits.on_room.nnz)), matrix, scale)

    def usage(self, plan: Ints) -> Floats:
        limits = self.programme.limits
        room = self.programme.lots.room(plan) if limits and limits.on_room.nnz else np.zeros(plan.shape)
        return np.hstack([plan, room])

    def bound(self, made: Floats | Bools) -> Floats:
        limits = self.programme.limits
        return np.concatenate([-self.programme.deliveries.minimum * made, limits.bound if limits else []])

    def charges(self, prices: Floats) -> tuple[Floats, Floats]:
        """What the rows' prices add to each pack ordered and to each unit of room."""
        per_pack, per_room = np.hsplit((prices @ self.matrix).reshape(len(self.programme.lots), -1), 2)
        return per_pack, per_room


class Relaxation:
    """Prices that climb towards the best bound. Deliveries can be fixed, to lead the way to a real plan.

    made:   how often each delivery has been made of late, from 0 to 1.
    fixed:  1 or 0 for a delivery that is to be made or not, and NaN for the others.
    """

    def __init__(self, coupling: Coupling) -> None:
        lots, deliveries = coupling.programme.lots, coupling.programme.deliveries
        self.coupling, self.prices = coupling, np.zeros(len(coupling.scale))
        self.made, self.fixed = np.zeros(len(deliveries)), np.full(len(deliveries), np.nan)
        self.plan = np.zeros(lots.open.shape, np.int64)
        at_stake = (lots.holding * lots.open).mean(axis=1) * lots.pack * lots.most.max(axis=1) + 1e-12
        self._shares = self._normalised(np.broadcast_to(at_stake[:, None], lots.open.shape))
        self._typical, self._last = np.zeros(len(self.prices)), np.zeros(len(self.prices))
        self._strides = coupling.scale.copy()

    def step(self, pace: float) -> float:
        """Plan each item at the present prices, then move them. Returns the bound, given what is fixed."""
        coupling, deliveries = self.coupling, self.coupling.programme.deliveries
        free, count = np.isnan(self.fixed), len(deliveries)
        fees = deliveries.cost + deliveries.minimum * self.prices[:count]
        self.plan, costs = coupling.sizer.cheapest(
            self._shares * deliveries.spread(fees * free),
            *coupling.charges(self.prices),
            allowed=deliveries.spread(self.fixed == 0) == 0,
        )
        made = np.where(free, deliveries.total(self._shares * (self.plan > 0)), self.fixed)
        bound = costs.sum() + fees @ (self.fixed == 1) - (self.prices * coupling.bound(made))[count:].sum()
        self.made += 0.15 * (made - self.made)
        self._shares = self._normalised(self._shares * np.exp(2 * pace * (self.plan > 0)) + 1e-9)
        self._move_prices(coupling.matrix @ coupling.usage(self.plan).ravel() - coupling.bound(made), pace)
        return float(bound)

    def _normalised(self, shares: Floats) -> Floats:
        deliveries = self.coupling.programme.deliveries
        return np.asarray(shares / deliveries.spread(deliveries.total(shares), np.inf))

    def _move_prices(self, excess: Floats, pace: float) -> None:
        """A minimum's price moves by its excess against the usual one. A limit's can be of any size, so its
        stride grows while the excess keeps its sign, and shrinks when that turns."""
        count, scale = len(self.made), self.coupling.scale
        self._typical = np.where(
            self._typical > 0, np.sqrt(0.9 * self._typical**2 + 0.1 * excess**2), abs(excess)
        )
        moves = pace * (scale + self.prices) * ratio(excess, self._typical, 0)
        sign = np.sign(excess) * ((self.prices > 0) | (excess > 0))
        self._strides *= np.select([sign * self._last > 0, sign * self._last < 0], [1.3, 0.5], 1)
        self._strides = np.clip(self._strides, 0.02 * pace * scale, scale + 0.5 * self.prices)
        moves[count:], self._last = (sign * self._strides)[count:], sign
        self.prices = np.maximum(self.prices + moves, 0)
