"""What an order plan's stock will sell, in units and in money, when demand beyond it is lost."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, group_sums, ratio
from shelfcast.inventory.expected_sales import expected_sales
from shelfcast.inventory.merchandise import demand_by_key, group_means, mean_by_key, or_items
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.projection import StockProjection


@dataclass(frozen=True, eq=False)
class StockFlow:
    """Arrays have a row for each stocked key, and flows a column for each period. Stock is counted for a
    whole supply chain, on the row at its top.

    served:    the share of a key's own demand that is sold.
    opening:   with what is on its way inside the chain.
    received:  from outside suppliers: what is on order, and what the plan orders.
    """

    served: Floats
    opening: Floats
    received: Floats
    sold: Floats
    waste: Floats
    revenue: Floats
    unit_cost: Floats
    full_price: Floats
    written_off: Floats  # the cost, less any salvage, of a unit that is left at the forecast's end

    @property
    def closing(self) -> Floats:
        """At the end of the forecast."""
        return np.asarray((self.opening + (self.received - self.sold - self.waste).sum(axis=1)).clip(0))

    @classmethod
    def from_orders(cls, plan: OrderPlan, full_price: Floats, shares: Floats) -> "StockFlow":
        """Each series sells for its ``shares``, by period, of its ``full_price`` or else of its key's."""
        stock, (unconstrained, orders) = plan.inputs.stock, plan.in_stock_order
        params, forecast, families = unconstrained.needs.params, plan.inputs.forecast, stock.families
        position, periods, internal = params.position, np.arange(forecast.horizon), params.internal[:, None]

        def by_chain(values: Floats) -> Floats:
            sums = group_sums(values, families)
            return np.pad(sums, [(0, len(stock) - len(sums))] + [(0, 0)] * (values.ndim - 1))

        ordered = StockProjection(unconstrained.needs, orders)
        arriving = np.where(internal, position.arriving, ordered.arriving[:, :-1])
        waste = ordered.waste[:, :-1] if params.perishable.any() else 0 * arriving
        demand, added = demand_by_key(forecast, stock, forecast.error_correlation.closest)
        demand = demand * (periods + 1 - position.start).clip(0, 1)
        # Later orders make up for earlier surprises, so only those of the first cycle can cost sales.
        reordered = (by_chain(orders[:, 1:].sum(axis=1) * ~params.internal) > 0)[families]
        added = added * ~(reordered[:, None] & (periods >= params.cycles.until[families, :1]))
        supply = position.free[:, None] + (arriving - waste).cumsum(axis=1)
        store = internal & (stock.levels == 0)[:, None]
        waiting = plan.inputs.options.backorders
        own = _sales(supply * store, demand, added, waiting)
        # The rest of a store's demand falls on its warehouse, once a delivery from there can have arrived.
        in_time = (periods + 1 - params.cycles.arrives[:, :1]).clip(0, 1)
        asked = (demand - own) * np.where(store & (not waiting), in_time, 1)
        doubt = by_chain(added * ratio(asked, demand, 0).clip(0, 1))
        pooled = _sales(by_chain(supply * ~store), by_chain(asked), doubt, waiting)
        sold = own + asked * ratio(pooled, by_chain(asked), 0)[families]

        full = mean_by_key(stock, full_price)
        full = or_items(np.where(np.isnan(full), unconstrained.price, full), families)
        asking = full[:, None] * np.nan_to_num(mean_by_key(stock, shares), nan=1)
        full_price, cost = group_means(full, families, len(stock)), or_items(stock.terms.unit_cost, families)
        return cls(
            served=ratio(sold, demand, 0),
            opening=by_chain(position.free + (arriving * internal).sum(axis=1)),
            received=by_chain(arriving * ~internal),
            sold=by_chain(sold),
            waste=by_chain(waste),
            revenue=by_chain(sold * asking) + 0 * full_price[:, None],
            unit_cost=cost,
            full_price=full_price,
            written_off=(cost - stock.terms.salvage_value) * (params.ends <= forecast.horizon),
        )


def _sales(supply: Floats, demand: Floats, added_variance: Floats, waiting: bool) -> Floats:
    """Each period's expected sales, given the ``supply`` so far. Unless customers are ``waiting``, the sales
    lost so far are the most by which demand has yet run ahead of it."""
    so_far = demand.cumsum(axis=1)
    unserved = so_far - expected_sales(
        supply, so_far, ratio(added_variance.cumsum(axis=1), so_far, 1).clip(0)
    )
    sold = so_far - (unserved if waiting else np.maximum.accumulate(unserved, axis=1))
    return np.diff(np.maximum.accumulate(sold, axis=1), prepend=0)
