"""Buying budgets by month and category, as limits on the orders that arrive in each month."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Dates, Floats, Ints, group_sums
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.supply import Stock
from shelfcast.inventory.policy.position import stale_deliveries
from shelfcast.inventory.policy.timing import Clock


@dataclass(frozen=True, eq=False)
class BudgetLimits(ByKey):
    """Keys by review cycles: the number of the budget that an order is charged to, or -1, and what is
    ``left`` of that after the units on order. A unit takes its key's ``value`` from it."""

    number: Ints
    left: Floats
    value: Floats

    def unspent(self, orders: Floats) -> Floats:
        """For each key, what these orders leave of the budget of today's order."""
        spent = np.bincount(self.number.ravel() + 1, np.nan_to_num(orders * self.value[:, None]).ravel())
        return np.asarray(self.left[:, 0] - spent[self.number[:, 0] + 1])


def budget_limits(stock: Stock, clock: Clock, start: float, arrives: Floats) -> BudgetLimits | None:
    """Those of orders that arrive at these times, if the stock has budgets."""
    if (budgets := stock.budgets) is None:
        return None
    months = budgets.months
    on_order = on_order_by_month(stock, clock, start, months) * budgets.value[:, None]
    left = budgets.amount - budgets.received - group_sums(on_order, budgets.group)[budgets.group]
    month = (clock.date_of(arrives).astype("M8[M]") - months[0]).astype(np.int64)
    place = month.clip(0, len(months) - 1)
    own = np.take_along_axis(left, place, axis=1)
    charged = (month == place) & ~np.isnan(own) & (stock.source < 0)[:, None]
    number = np.where(charged, budgets.group[:, None] * len(months) + month, -1)
    return BudgetLimits(number, np.where(charged, own.clip(0), np.inf), budgets.value)


def on_order_by_month(stock: Stock, clock: Clock, start: float, months: Dates) -> Floats:
    """Keys by months: the units due from outside suppliers. Those that are overdue count as due today."""
    due = np.maximum(stock.incoming.due, clock.date_of(start)).astype("M8[M]")
    units = stock.incoming.quantity * ~stale_deliveries(stock, clock, start) * (stock.source < 0)[:, None]
    return np.stack([(units * (due == month)).sum(axis=1) for month in months], axis=1)
