"""Each key's net requirement in each review cycle, before packs, minimums and limits."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.supply import Suppliers, Terms
from shelfcast.inventory.policy.budgets import BudgetLimits
from shelfcast.inventory.policy.demand import closing_rate, demand_by
from shelfcast.inventory.policy.position import Position
from shelfcast.inventory.policy.targets import ServiceTarget
from shelfcast.inventory.policy.timing import SLACK, Cycles

KEPT_DRAWS = 256  # of each key's shortfall, which give its service level to within 0.2%
SMALLEST_PART = 0.01  # of a unit, for goods that are not sold whole
HALF_YEAR_DAYS = 182  # the most demand that is bought to reach a minimum or to save an order


@dataclass(frozen=True, eq=False)
class ItemParameters(ByKey):
    """All that is known of each key but its demand. It may be ordered in the cycles that are ``open``."""

    terms: Terms
    suppliers: Suppliers
    position: Position
    cycles: Cycles
    open: Bools
    ends: Floats
    target: ServiceTarget
    internal: Bools  # supplied by another key, so that no money leaves the business
    perishable: Bools
    period_days: float
    most_sold: Floats  # in any stretch as long as its first order covers; infinite if that is no guide
    budgets: BudgetLimits | None = None

    @property
    def covered(self) -> Floats:
        """Keys by cycles: until when each order serves, which is the next delivery or its own expiry."""
        return np.minimum(self.cycles.until, self.cycles.arrives[:, :-1] + self.terms.shelf_life[:, None])

    def rate(self, mean: Floats) -> Floats:
        """Demand per period after the forecast's end."""
        return np.asarray(closing_rate(mean, self.period_days) * (self.ends > mean.shape[1]))

    def expected_by(self, mean: Floats, times: Floats) -> Floats:
        """Demand from the stock count to each of a key's times, which may lie past the forecast."""
        start = np.full((len(mean), 1), self.position.start)
        found = demand_by(mean, np.hstack([start, np.minimum(times, self.ends[:, None])]), self.rate(mean))
        return np.asarray((found[:, 1:] - found[:, :1]).clip(0))


@dataclass(frozen=True, eq=False)
class Risk(ByKey):
    """The first review cycle, as the sample paths show it.

    draws:     sorted draws of the smallest order that would avoid a stock-out in the cycle.
    raw_need:  the unrounded order that meets the service target; negative where there is stock to spare.
    fractile:  the chance of having enough with that order.
    chance:    the chance of running out by the cycle's end with no new order.
    at_risk:   the units that are then missed.
    before:    the part of ``at_risk`` that is missed before a new order could arrive.
    lost:      the part of ``before`` that is not backordered.
    sellable:  a few draws of how much of a new order would sell before it expires; infinite if it keeps.
    waste:     the units on hand or on order that expire unsold.
    expiring:  the part of ``waste`` that expires within the cycle.
    limited:   whether the need was lowered to stay near what the key has ever sold.
    """

    draws: Floats
    raw_need: Floats
    fractile: Floats
    chance: Floats
    at_risk: Floats
    before: Floats
    lost: Floats
    sellable: Floats
    waste: Floats
    expiring: Floats
    limited: Bools


@dataclass(frozen=True, eq=False)
class NetRequirements(ByKey):
    """What each key has to order. These four arrays are keys by cycles, and count all orders so far.

    uncovered:  the orders that leave no stock at the cycle's end, if demand is as expected.
    required:   the orders that leave the safety stock.
    held:       what has to be added to the orders to give the stock just after the cycle's delivery.
    fresh:      the most that can be ordered without buying ahead what would expire; infinite if it keeps.

    A key is ``on_hold``, and has no ``open`` cycle, if its smallest order is too large to place unasked.
    """

    params: ItemParameters
    risk: Risk
    mean: Floats
    is_integer: Bools
    backordered: Bools
    open: Bools
    uncovered: Floats
    required: Floats
    held: Floats
    fresh: Floats
    on_hold: Bools

    @property
    def pack(self) -> Floats:
        return pack_of(self.params.terms, self.is_integer)

    @property
    def smallest(self) -> Floats:
        """The smallest order that the pack and the minimum allow."""
        return in_lots(self.pack, self.pack, self.params.terms.moq)

    @property
    def wanted(self) -> Bools:
        """Whether there is a first cycle to order for, be the order on hold or not."""
        return np.asarray(self.params.open[:, 0])

    @property
    def need(self) -> Floats:
        return np.asarray(np.maximum(self.required[:, 0], 0) * self.wanted)

    @property
    def safety(self) -> Floats:
        return np.asarray(self.required - self.uncovered)

    @property
    def rate(self) -> Floats:
        return self.params.rate(self.mean)

    def expected_by(self, times: Floats) -> Floats:
        """Demand from the stock count to one time for each key."""
        return self.params.expected_by(self.mean, times[:, None])[:, 0]

    @property
    def due(self) -> Bools:
        """Whether the first order is placed within the present review cycle; a shutdown can put it off."""
        waited = self.params.cycles.ordered[:, 0] - self.params.position.start
        cycle = np.maximum(self.params.terms.review_period, 7 / self.params.period_days)
        return np.asarray(waited < cycle - SLACK)

    @property
    def coming(self) -> Floats:
        """The expected demand in each period, from the stock count on."""
        return np.asarray(
            self.mean * np.clip(np.arange(self.mean.shape[1]) + 1 - self.params.position.start, 0, 1)
        )

    def opening_stock(self, arriving: Floats) -> Floats:
        """The stock at each period's start if demand is as expected; negative where units are owed."""
        opening, stock = np.empty(self.mean.shape), self.params.position.free
        for period, demand in enumerate(self.coming.T):
            opening[:, period] = stock + arriving[:, period]
            stock = opening[:, period] - np.where(
                self.backordered, demand, opening[:, period].clip(0, demand)
            )
        return opening


def pack_of(terms: Terms, is_integer: Bools) -> Floats:
    return np.where(np.isnan(terms.pack_size), np.where(is_integer, 1, SMALLEST_PART), terms.pack_size)


def in_lots(units: Floats, pack: Floats, moq: Floats) -> Floats:
    """The least order of whole packs, and no less than the minimum, that holds so many units.

    >>> in_lots(np.array([0.0, 1.0, 25.0]), np.array([6.0]), np.array([10.0])).tolist()
    [0.0, 12.0, 30.0]
    """
    return np.asarray(np.ceil((np.maximum(units, moq) - SLACK) / pack) * pack * (units > SLACK))
