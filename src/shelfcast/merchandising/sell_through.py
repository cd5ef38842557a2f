"""What stock that is spread over sizes, stores and a warehouse will sell, as its demand grows."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, group_sums, ratio
from shelfcast.inventory.allocation.transfer_solver import REACH
from shelfcast.inventory.expected_sales import expected_sales, pooled_variance, scaled_dispersion


@dataclass(frozen=True, eq=False)
class Shelves:
    """A row for each item in each store, but for ``warehouse``, which has one for each ``item``.

    shelf:  a number for each size run in each store.
    core:   each row's share among the core sizes of its shelf.
    """

    stock: Floats
    demand: Floats
    dispersion: Floats
    item: Ints
    warehouse: Floats
    shelf: Ints
    core: Floats
    correlation: float

    def sales(self, factor: Floats) -> Floats:
        """Each row's expected sales if its demand is ``factor`` times as large.

        As in an allocation, a size sells at the pace of the share of core sizes in stock. The forecast
        already reflects today's gaps, so only further ones slow it.
        """
        sales = self._served(factor)
        if not ((self.core > 0) & (self.core < 1)).any() and (self.core > 0).all():
            return sales
        today = self._pace((self.stock + self.warehouse[self.item] > 0) * 1.0)
        pace = self._pace(ratio(sales, self.demand * factor, 1))
        return self._served(factor * ratio(pace, np.where(today > 1e-6, today, 0), 1).clip(0, 1))

    def _pace(self, in_stock: Floats) -> Floats:
        gap = self.core * (1 - in_stock)
        return np.asarray(1 - np.bincount(self.shelf, gap)[self.shelf] + gap)

    def _served(self, factor: Floats) -> Floats:
        """From each store's own stock, and then from the warehouse, which pools what they lack."""
        demand, dispersion = self.demand * factor, scaled_dispersion(self.dispersion, factor)
        own = expected_sales(self.stock, demand, dispersion)
        if not self.warehouse.any():
            return own
        short, total = (group_sums(each, self.item) for each in (demand - own, demand))
        spread = ratio(pooled_variance(demand * dispersion, self.item, self.correlation), total, 1)
        pooled = expected_sales(self.warehouse[: len(short)], REACH * short, spread)
        return np.asarray(own + (demand - own) * ratio(pooled, short, 0)[self.item])
