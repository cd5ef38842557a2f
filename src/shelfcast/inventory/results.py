"""What ordering and its simulation give back."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.errors import Notice
from shelfcast.inputs.record import counted
from shelfcast.inventory.boldness import AS_ASKED, Boldness


@dataclass(frozen=True, eq=False)
class Orders:
    """What to buy. The tables start with the stock file's key columns.

    table:       a row per stocked key, grouped by supplier: the order and its reasons.
    schedule:    this and later orders, with ``order_date``, ``arrival_date``, ``order`` and ``value``.
    suppliers:   a row per supplier: ``lines``, ``units``, ``value``, ``min_order_value``, ``order_cost``.
    split:       last and season buys of keys that serve several series, shared out over those series.
    rows:        for each series of the panel, its row in ``table``, or -1 if it has no stock data.
    internal:    the rows of ``table`` that are moves inside a chain,
    missed:      and the units that each cannot serve before an order arrives, be they lost or backordered.
    review_days: the usual time between two orders.
    headline:    when the order arrives, how long it covers, and at what service level.
    gap:         how far the plan's cost may lie above the least possible, as a share; 0 if it is the least.
    boldness:    how replaying the history changed the odds of having enough.
    """

    table: pl.DataFrame
    schedule: pl.DataFrame
    suppliers: pl.DataFrame
    split: pl.DataFrame
    rows: Ints
    internal: Bools
    missed: Floats
    review_days: float
    headline: str
    project: Callable[[], pl.DataFrame]
    add_up: Callable[[], pl.DataFrame]
    notices: tuple[Notice, ...] = ()
    gap: float = 0.0
    boldness: Boldness = AS_ASKED

    @cached_property
    def projection(self) -> pl.DataFrame:
        """A row per stocked key and ``date``: ``demand``, ``arriving``, the expected closing ``stock`` under
        the schedule, its ``low`` and ``high`` deciles, and ``stock_without`` it."""
        return self.project()

    @cached_property
    def spend(self) -> pl.DataFrame:
        """Spend and closing stock by month, category and supplier."""
        return self.add_up()

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {"orders": self.table, "schedule": self.schedule, "spend": self.spend}
        extras = {"supplier_orders": self.suppliers, "split": self.split}
        return tables | {name: table for name, table in extras.items() if len(table)}

    def summary(self) -> list[str]:
        bought, moved = (self.table.filter(rows) for rows in (~self.internal, self.internal))
        placed = bought.filter(pl.col("order") > 0)
        worth = f", worth {placed['order_value'].sum():,.2f}" if placed["order_value"].count() else ""
        if worth and (unpriced := placed["order_value"].null_count()):
            worth += f" without the {counted(unpriced, 'line')} with no unit_cost"
        units = counted(placed["order"].sum(), "unit")
        lines = [f"Order {units} of {len(placed):,} of {counted(len(bought), 'item')}{worth}."]
        if moved["order"].sum():
            lines[0] += f" Move {counted(moved['order'].sum(), 'unit')} inside the chain."
        if waste := round(float(self.table["expected_waste"].sum())):
            lines[0] += f" Expect {counted(waste, 'unit')} to expire, of these and of the stock."
        if flagged := (self.table["review"] != "").sum():
            lines[0] += f" Look at {counted(flagged, 'line')} first: the column 'review' says why."
        return [*lines, self.headline]

    def record(self) -> dict[str, Any]:
        return {"headline": self.headline, "gap": self.gap, "boldness": asdict(self.boldness)}


@dataclass(frozen=True, eq=False)
class Simulation:
    """What ordering would have cost over a stretch of the history.

    policies:  a row per ``policy``: ``cost`` and its parts, ``service_level``, ``fill_rate``, ``stock``.
    curve:     the same for each policy at several settings, to draw service against stock.
    items:     the same for each stocked key, under Shelfcast's policy.
    history:   a row per stocked key and ``date`` under that policy: ``level`` in the chain (0 sells to
               customers), ``demand``, ``sold``, ``order`` and the closing ``on_hand``.
    bullwhip:  a row per ``level``: the variance of its orders over that of end demand, when end demand is
               ``shared`` and when each node forecasts from its ``own_orders``. Empty without a chain.
    """

    policies: pl.DataFrame
    curve: pl.DataFrame
    items: pl.DataFrame
    history: pl.DataFrame
    bullwhip: pl.DataFrame
    headline: str
    notices: tuple[Notice, ...] = ()
