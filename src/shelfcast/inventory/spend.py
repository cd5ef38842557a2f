"""The schedule in money: what is spent and what is in stock, by month, category and supplier."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.inventory.policy.projection import Outlook
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.inventory.unconstrained import UnconstrainedPlan


def spend_by_month(
    draft: UnconstrainedPlan, orders: Floats, category: pl.Series, supplier: pl.Series
) -> pl.DataFrame:
    """A row per ``month``, ``category`` and ``supplier``, which is the outside one at the top of each chain.

    ``units`` and ``spend`` are those of the orders placed in the month; moves inside a chain are neither.
    ``closing_units`` and ``closing_stock``, at cost, are expected at its end. A month is ``complete`` if the
    forecast reaches far enough to plan all its orders.
    """
    needs, clock, setting = draft.needs, draft.clock, draft.needs.setting
    start, horizon = setting.position.start, needs.mean.shape[1]
    months = np.arange(
        *(
            day.astype("M8[M]") + n
            for n, day in enumerate([clock.date_of(start), clock.last_date_before(horizon)])
        )
    )
    ends = clock.time_of((months + 1).astype("M8[D]"))
    bought = orders * ~setting.internal[:, None]
    month_of = np.searchsorted(ends, setting.cycles.ordered[:, :-1] + SLACK)
    units = np.stack([(bought * (month_of == month)).sum(axis=1) for month in range(len(months))], axis=1)
    period = np.ceil(ends - SLACK).astype(np.int64).clip(1, horizon) - 1
    unsold = needs.mean[:, period] * (period + 1 - ends).clip(
        0
    )  # the rest of a period that runs past the month
    closing = (Outlook(needs, orders).closing[:, period] + unsold).clip(0)
    cost = setting.terms.unit_cost[:, None]
    columns = {
        "month": np.tile(months.astype("M8[D]"), len(orders)),
        "units": units,
        "spend": units * cost,
        "closing_units": closing,
        "closing_stock": closing * cost,
        "complete": ends <= np.minimum(_planned_until(draft), horizon)[:, None] + SLACK,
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


def _planned_until(draft: UnconstrainedPlan) -> Floats:
    """The time of each key's first order that is not in the schedule, for want of a forecast."""
    needs, setting = draft.needs, draft.needs.setting
    unplanned = np.column_stack([setting.open & ~needs.open, setting.open[:, -1]])
    unplanned &= ~(needs.on_hold | setting.internal | setting.goal.last)[:, None]
    return np.asarray(np.where(unplanned, setting.cycles.ordered, np.inf).min(axis=1))
