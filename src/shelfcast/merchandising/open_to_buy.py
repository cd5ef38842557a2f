"""Open-to-buy: each month's stock, sales, markdowns and receipts, and what is left of its budget."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, group_sums, ratio
from shelfcast.core.supply import Budgets
from shelfcast.core.tables import beside_keys
from shelfcast.inventory.merchandise import first_of
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.budgets import on_order_by_month
from shelfcast.inventory.policy.demand import demand_by
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.inventory.spend import planned_until
from shelfcast.merchandising.stock_flow import StockFlow


def open_to_buy_table(plan: OrderPlan, budgets: Budgets, flow: StockFlow) -> pl.DataFrame:
    """A row for each of the budgets' groups and each ``month``, ``valued_at`` cost and at retail.

    ``opening_stock + on_order + planned - sales - markdowns - waste = closing_stock``. Of the ``budget``,
    ``open_to_buy`` is not yet ``received`` or on order, and the ``planned`` orders leave ``left``. At retail,
    stock is at its full price, and ``markdowns`` are what the units sold fetch less than that.
    """
    stock, (unconstrained, orders) = plan.inputs.stock, plan.in_stock_order
    clock, params, horizon = unconstrained.clock, unconstrained.needs.params, flow.sold.shape[1]
    first, last = np.array([clock.date_of(params.position.start), clock.last_date_before(horizon)], "M8[M]")
    months = np.arange(first, max(min(last, budgets.months[-1]), first) + 1)
    ends, top = clock.time_of((months + 1).astype("M8[D]")), stock.source < 0
    arrives = clock.date_of(params.cycles.arrives[:, :-1]).astype("M8[M]")
    planned = np.stack([(orders * (arrives == month)).sum(axis=1) * top for month in months], axis=1)
    on_order = on_order_by_month(stock, clock, params.position.start, months)
    sold, waste, revenue = (
        np.diff(demand_by(np.nan_to_num(each), np.tile(ends, (len(stock), 1))), prepend=0)
        for each in (flow.sold, flow.waste, flow.revenue)
    )
    closing = flow.opening[:, None] + (on_order + planned - sold - waste).cumsum(axis=1)
    opening = np.column_stack([flow.opening, closing[:, :-1]])
    example, place = (
        first_of(budgets.group, np.arange(len(stock))),
        (months - budgets.months[0]).astype(np.int64),
    )
    known = (place >= 0) & (place < len(budgets.months))
    amount, received = (
        np.where(known, each[example][:, place.clip(0, len(budgets.months) - 1)], blank)
        for each, blank in ((budgets.amount, np.nan), (budgets.received, 0))
    )
    complete = (
        ends <= np.minimum(planned_until(unconstrained) + stock.terms.lead_time, horizon)[:, None] + SLACK
    )

    def summed(money: Floats) -> Floats:
        """Unknown where it is for any of a group's chains."""
        unknown = group_sums(np.isnan(money) & top[:, None], budgets.group) > 0
        return np.where(unknown, np.nan, group_sums(money * top[:, None], budgets.group))

    def valued(name: str, value: Floats) -> pl.DataFrame:
        def worth(units: Floats, each: Floats = value) -> Floats:
            return summed(np.where(np.abs(units) > SLACK, units * each[:, None], 0))

        # The budget is turned into the other valuation at the mark-up of the month's receipts, or else of
        # all the group's goods.
        goods = (flow.opening.clip(0) + flow.sold.sum(axis=1) + 1)[:, None]
        usual = ratio(worth(goods), worth(goods, budgets.value))
        rate = ratio(worth(on_order + planned), worth(on_order + planned, budgets.value), usual)
        own = (name == "retail") == budgets.at_retail
        budget, spent = (each * (1 if own else rate) for each in (amount, received))
        sales = summed(revenue) + 0 * worth(sold) if name == "retail" else worth(sold)
        columns = {
            "opening_stock": worth(opening),
            "on_order": worth(on_order),
            "planned": worth(planned),
            "sales": sales,
            "markdowns": worth(sold) - sales,
            "waste": worth(waste),
            "closing_stock": worth(closing),
            "budget": budget,
            "received": spent,
            "open_to_buy": budget - spent - worth(on_order),
            "left": budget - spent - worth(on_order) - worth(planned),
        }
        return pl.DataFrame(
            {"month": np.tile(months.astype("M8[D]"), len(example)), "valued_at": name}
            | {title: values.round(2).ravel() + 0 for title, values in columns.items()}
            | {"complete": group_sums(~complete & top[:, None], budgets.group).ravel() == 0},
            nan_to_null=True,
        )

    retail = budgets.value if budgets.at_retail else flow.full_price
    table = pl.concat([valued("cost", flow.unit_cost), valued("retail", retail)])
    if not budgets.labels.width:
        return table
    return beside_keys(budgets.labels[np.tile(np.repeat(example, len(months)), 2)], table.get_columns())


def open_to_buy_summary(table: pl.DataFrame, at_retail: bool) -> list[str]:
    name = "retail" if at_retail else "cost"
    own = table.filter(pl.col("budget").is_not_null(), valued_at=name)
    if not len(own):
        return ["No budget is for a month that the forecast covers, so none limits the orders."]
    free, left, planned = own.select(pl.col("open_to_buy", "left", "planned").clip(0).sum()).row(0)
    line = (
        f"Open to buy, at {name}: {free:,.2f}. The planned orders take {planned:,.2f} and leave {left:,.2f}."
    )
    if overbought := (own["open_to_buy"] < 0).sum():
        line += f" What is on order already exceeds {overbought:,} of the {len(own):,} monthly budgets."
    return [line]
