"""What receipts show of each supplier: its real lead time and the spread of it, punctuality and fill rate."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import sqlalchemy as sa

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.supply import Stock
from shelfcast.workspace.database import Reading
from shelfcast.workspace.items import positions
from shelfcast.workspace.runs import StoredRun
from shelfcast.workspace.schema import deliveries, items, orders

MIN_ORDERS = 5  # the lines of one order come together, so it counts once; fewer say little about a spread
EVIDENCE_DAYS = 365  # a supplier's habits change, but every season should be seen
_STRAY_DAYS, _STRAY_DEVIATIONS = (
    7,
    5,
)  # an order this far from the median, in both measures, counts as this far
_LEAST_FILL_RATE = 0.5  # a lower one is a fault in the records or the supplier, which buying more cannot mend


def supplier_records(db: Reading, stated_days: Floats | None = None) -> pl.DataFrame:
    """A row for each supplier with receipts in the last year. See `Workspace.suppliers` for the columns.

    ``stated_days`` are today's lead times by item id. Where one has been changed, old delays count against
    it.
    """
    since = db.today - timedelta(EVIDENCE_DAYS)
    totals = orders.c.supplier, orders.c.status, orders.c.units.label("ordered"), orders.c.cancelled
    query = sa.select(deliveries, *totals).join(orders).where(deliveries.c.date >= since, ~orders.c.transfer)
    found = db.frame(query)
    if stated_days is not None:
        changed = pl.Series(stated_days[found["item_id"]], nan_to_null=True) - found["stated_days"]
        found = found.with_columns(pl.col("extra_days") - changed.fill_null(0))
    timed = pl.col("units") * pl.col("lead_days").is_not_null()
    by_order = found.group_by("supplier", "order_id").agg(
        *(
            ((pl.col(n) * timed).sum() / timed.sum()).fill_nan(None)
            for n in ("lead_days", "extra_days", "on_time")
        ),
        filled=pl.when(pl.first("status") == "received").then(
            1 - pl.first("cancelled") / pl.first("ordered")
        ),
    )
    extra = pl.col("extra_days")
    reach = pl.max_horizontal(_STRAY_DEVIATIONS * (extra - extra.median()).abs().median(), _STRAY_DAYS)
    bounded = extra.clip(extra.median() - reach, extra.median() + reach).over("supplier")
    return (
        by_order.with_columns(bounded, lead_days=pl.col("lead_days") + bounded - extra)
        .group_by("supplier")
        .agg(
            orders=pl.len(),
            lead_time_days=pl.mean("lead_days"),
            days_over_stated=extra.mean(),
            lead_time_std_days=extra.std(),
            on_time=pl.mean("on_time"),
            fill_rate=pl.mean("filled"),
            days_added=_beyond_chance(extra),
            fill_rate_used=(1 - _beyond_chance(1 - pl.col("filled"))).clip(_LEAST_FILL_RATE, 1),
        )
        .sort("supplier")
    )


def _beyond_chance(values: pl.Expr) -> pl.Expr:
    """The mean, shrunk to zero as far as its standard error could explain it; null with too few orders."""
    mean, count = values.mean(), values.count()
    return pl.when(count >= MIN_ORDERS).then((mean**3 / (mean**2 + values.var() / count)).fill_nan(0))


def by_key(records: pl.DataFrame, stock: Stock, column: str) -> Floats:
    """A column of the records for each stocked key that is bought from a named supplier; otherwise NaN."""
    names = pl.Series(stock.suppliers.name.tolist(), dtype=pl.String)
    places: Ints = positions(names, records["supplier"])
    values = np.append(records[column].cast(pl.Float64).to_numpy(), np.nan)[places]
    return np.where((stock.source < 0) & (stock.suppliers.name != ""), values, np.nan)


def with_learned_lead_times(stock: Stock, records: pl.DataFrame, period_days: float) -> Stock:
    """Each supplier's delay is added to its items' stated lead times, and its spread is at least theirs."""
    added, terms = by_key(records, stock, "days_added").round(), stock.terms
    learned = ~np.isnan(added)
    spread = np.where(learned, by_key(records, stock, "lead_time_std_days") / period_days, 0)
    moved = learned & (added != 0)
    terms = replace(
        terms,
        lead_time=np.where(moved, (terms.lead_time + added / period_days).clip(0), terms.lead_time),
        lead_in_days=terms.lead_in_days | moved,
        lead_time_std=np.fmax(terms.lead_time_std, spread),
    )
    return replace(stock, terms=terms)


def shown_records(db: Reading, run: StoredRun | None) -> pl.DataFrame:
    """The records against the lead times that a run was given, rounded for people."""
    stated = None
    if run is not None:
        stated = np.full(db.next_id(items), np.nan)
        stated[run.proposed["item_id"]] = run.proposed["stated_days"]
    shares = ("on_time", "fill_rate", "fill_rate_used")
    records = supplier_records(db, stated)
    return records.with_columns(pl.col(pl.Float64).exclude(shares).round(1) + 0, pl.col(shares).round(3))
