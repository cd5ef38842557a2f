"""The schedule in money: what is spent and what is in stock, by month, category and supplier."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.inventory.policy.projection import StockProjection
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.inventory.unconstrained import UnconstrainedPlan


def spend_by_month(
    unconstrained: UnconstrainedPlan, orders: Floats, category: pl.Series, supplier: pl.Series
) -> pl.DataFrame:
    """A row per ``month``, ``category`` and ``supplier``, which is the outside one at the top of each chain.

    ``units`` and ``spend`` are those of the orders placed in the month; moves inside a chain are neither.
    ``closing_units`` and ``closing_stock``, at cost, are expected at its end. A month is ``complete`` if the
    forecast reaches far enough to plan all its orders.
    """
    needs, clock, params = unconstrained.needs, unconstrained.clock, unconstrained.needs.params
    start, horizon = params.position.start, needs.mean.shape[1]
    first, last = np.array([clock.date_of(start), clock.last_date_before(horizon)], "M8[M]")
    months = np.arange(first, last + 1)
    ends = clock.time_of((months + 1).astype("M8[D]"))
    bought = orders * ~params.internal[:, None]
    month_of = np.searchsorted(ends, params.cycles.ordered[:, :-1] + SLACK)
    units = np.stack([(bought * (month_of == month)).sum(axis=1) for month in range(len(months))], axis=1)
    period = np.ceil(ends - SLACK).astype(np.int64).clip(1, horizon) - 1
    unsold = needs.mean[:, period] * (period + 1 - ends).clip(0)  # in the days after the month's end
    closing = (StockProjection(needs, orders).closing[:, period] + unsold).clip(0)
    cost = params.terms.unit_cost[:, None]
    columns = {
        "month": np.tile(months.astype("M8[D]"), len(orders)),
        "units": units,
        "spend": units * cost,
        "closing_units": closing,
        "closing_stock": closing * cost,
        "complete": ends <= np.minimum(planned_until(unconstrained), horizon)[:, None] + SLACK,
    }
    rows = np.repeat(np.arange(len(orders)), len(months))
    table = pl.DataFrame({name: values.ravel() for name, values in columns.items()}, nan_to_null=True)
    sums = [
        pl.when(pl.col(name).count() > 0).then(pl.col(name).sum().round(2))
        for name in ("units", "spend", "closing_units", "closing_stock")
    ]
    return (
        table.with_columns(category=category.gather(rows), supplier=supplier.gather(rows))
        .group_by("month", "category", "supplier")
        .agg(*sums, pl.col("complete").all())
        .sort("month", "category", "supplier", nulls_last=True)
    )


def planned_until(unconstrained: UnconstrainedPlan) -> Floats:
    """The time of each key's first order that is not in the schedule, for want of a forecast."""
    needs, params = unconstrained.needs, unconstrained.needs.params
    unplanned = np.column_stack([params.open & ~needs.open, params.open[:, -1]])
    unplanned &= ~(needs.on_hold | params.internal | params.target.last)[:, None]
    return np.asarray(np.where(unplanned, params.cycles.ordered, np.inf).min(axis=1))
