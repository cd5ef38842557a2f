"""The terms of an allocation for each stocked key: its windows, demand, margin, costs and limits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Bools, Floats, ratio
from shelfcast.core.periods import DAY
from shelfcast.inventory.allocation.layout import Layout
from shelfcast.inventory.allocation.moves import Moves, common_packs
from shelfcast.inventory.allocation.options import (
    DEFAULT_TRANSFER_DAYS,
    DEFAULT_TRANSFER_SHARE,
    AllocationOptions,
)
from shelfcast.inventory.allocation.transfer_search import (
    NEAR,
    SEASON,
)
from shelfcast.inventory.expected_sales import expected_sales
from shelfcast.inventory.merchandise import Merchandise, retail_terms
from shelfcast.inventory.policy.timing import SLACK


@dataclass(frozen=True, eq=False)
class TransferProblem:
    """Only the ``planned`` keys take part. Arrays have a row per stocked key."""

    goods: Merchandise
    options: AllocationOptions
    planned: Bools

    @cached_property
    def layout(self) -> Layout:
        return Layout.from_merchandise(self.goods)

    @cached_property
    def arrival(self) -> Floats:
        """When a unit that leaves today is on sale."""
        goods, days = self.goods, self.options.transfer_days
        usual = (DEFAULT_TRANSFER_DAYS if days is None else days) / goods.periods.freq.days
        own = (goods.stock.source >= 0) & ~np.isnan(goods.stock.terms.lead_time) & (days is None)
        return np.asarray(goods.start + np.where(own, goods.stock.terms.lead_time, usual))

    @cached_property
    def seasonal(self) -> Bools:
        return np.asarray(self.goods.ends <= self.goods.horizon)

    @cached_property
    def until(self) -> Floats:
        """The end of each window. With no end date, stock has to last until a new order could come."""
        goods, terms = self.goods, self.goods.stock.terms
        near = np.maximum(self.arrival, (goods.mean > 0).argmax(axis=1)) + terms.review_period
        replaced = np.nan_to_num(near + terms.lead_time[goods.stock.families], nan=np.inf)
        season = np.where(self.seasonal, goods.ends, replaced).clip(goods.start, goods.horizon)
        return np.stack([np.minimum(near, season), season])

    @cached_property
    def price(self) -> Floats:
        """The mean price of what is expected to sell."""
        goods = self.goods
        weight = goods.mean * (np.arange(goods.horizon) < self.until[SEASON, :, None])
        mean = ratio(np.einsum("kp,kp->k", weight, goods.price), weight.sum(axis=1), goods.price[:, 0])
        return np.nan_to_num(mean).astype(float)

    @cached_property
    def margin(self) -> Floats:
        """What a sale brings over a unit that is left. That is salvaged, or else sold later in place of a
        new one."""
        salvage, cost = self.goods.salvage, self.goods.unit_cost
        left = np.where(self.seasonal | np.isnan(cost), salvage, cost)
        return np.asarray((self.price - left).clip(0) * self.planned)

    @cached_property
    def costs(self) -> tuple[Floats, Floats]:
        """Of a unit that reaches each key from a warehouse, and of one that leaves it for another place."""
        asked, transport = self.options.transfer_cost, self.goods.stock.terms.transport_cost
        between = DEFAULT_TRANSFER_SHARE * self.price if asked is None else np.full(len(transport), asked)
        return np.where(transport > 0, transport, asked or 0.0), between

    @cached_property
    def pack(self) -> Floats:
        """The least that suits the packs of all of an item's stores."""
        own = np.where(self.goods.warehouse, np.nan, self.goods.stock.terms.pack_size)
        return common_packs(own, self.layout.item, self.layout.first_item[-1])[self.layout.item]

    @cached_property
    def held(self) -> Floats:
        """The stock on hand, and that which is due in each window."""
        return np.stack([self.goods.free + self.goods.arriving_before(until) for until in self.until])

    @cached_property
    def ready(self) -> Floats:
        """What can leave each key today."""
        goods, incoming = self.goods, self.goods.stock.incoming
        today = goods.clock.date_of(goods.start)
        last = np.maximum(np.array(self.options.deliveries_until or today, "M8[D]"), today)
        due = (incoming.quantity * (incoming.due < last + DAY)).sum(axis=1)
        counted = goods.arriving_before(np.full(len(goods), goods.clock.time_of(last) + SLACK))
        return np.asarray(goods.free + np.minimum(due, counted) * goods.warehouse)

    @cached_property
    def spare(self) -> Floats:
        """What may leave, over a warehouse's reserve or a store's display minimum."""
        terms = retail_terms(self.goods.stock)
        reserve = np.where(
            np.isnan(terms.reserve), self.options.reserve * self.goods.warehouse * self.ready, terms.reserve
        )
        return np.asarray((self.ready - np.maximum(reserve, self.display_min)).clip(0) * self.planned)

    @cached_property
    def display_min(self) -> Floats:
        on_sale = ~self.goods.warehouse & (self.arrival < self.until[SEASON])
        return np.asarray(retail_terms(self.goods.stock).display_min * on_sale)

    @cached_property
    def room(self) -> Floats:
        """For each place, the units that it has room for."""
        places, capacity = self.goods.places, np.full(self.goods.places.max() + 1, np.inf)
        np.fmin.at(capacity, places, retail_terms(self.goods.stock).store_capacity)
        return np.asarray((capacity - np.bincount(places, self.held[NEAR])).clip(0) + SLACK)

    @cached_property
    def servable(self) -> tuple[Floats, Floats]:
        """For each window, the mean and the dispersion of the demand that is not lost before a move arrives.

        Until then, only what is there can sell. That part varies as far as it is likely to last.
        """
        goods, found = self.goods, []
        arrival = np.minimum(self.arrival, self.until[SEASON])
        early, dispersion = goods.demand(goods.start, arrival)
        there = goods.free + goods.arriving_before(arrival) * (arrival > goods.start)
        sold, but_one = (expected_sales(units, early, dispersion) for units in (there, there - 1))
        lasts, early_variance = (1 - sold + but_one) * (there > 0), early * dispersion
        for until in self.until:
            rest, spread = goods.demand(arrival, until)
            between = np.multiply(*goods.demand(goods.start, until)) - early_variance - rest * spread
            variance = rest * spread + lasts**2 * early_variance + lasts * between.clip(0)
            found.append((sold + rest, ratio(variance, sold + rest, 1)))
        return np.stack([mean for mean, _ in found]), np.stack([spread for _, spread in found])

    def cost_of(self, moves: Moves) -> Floats:
        shipping, between = self.costs
        return moves.units * np.where(
            self.goods.warehouse[moves.giver], shipping[moves.taker], between[moves.giver]
        )
