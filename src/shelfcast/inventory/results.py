"""What ordering and its simulation give back."""

from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.errors import Notice
from shelfcast.inputs.record import counted
from shelfcast.inventory.boldness import AS_ASKED, Boldness


@dataclass(frozen=True, eq=False)
class Orders:
    """What to buy. The tables start with the stock file's key columns.

    table:       a row per stocked key, grouped by supplier: the order and its reasons.
    schedule:    this and later orders, with ``order_date``, ``arrival_date``, ``order`` and ``value``.
    suppliers:   a row per supplier: ``lines``, ``units``, ``value``, ``min_order_value``, ``order_cost``.
    projection:  a row per stocked key and ``date``: ``demand``, ``arriving``, the expected closing
                 ``stock`` under the schedule, its ``low`` and ``high`` deciles, and ``stock_without`` it.
    split:       last and season buys of keys that serve several series, shared out over those series.
    rows:        for each series of the panel, its row in ``table``, or -1 if it has no stock data.
    headline:    when the order arrives, how long it covers, and at what service level.
    gap:         how far the plan's cost may lie above the least possible, as a share; 0 if it is the least.
    boldness:    how replaying the history changed the odds of having enough.
    """

    table: pl.DataFrame
    schedule: pl.DataFrame
    suppliers: pl.DataFrame
    projection: pl.DataFrame
    split: pl.DataFrame
    rows: Ints
    headline: str
    notices: tuple[Notice, ...] = ()
    gap: float = 0.0
    boldness: Boldness = AS_ASKED

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {"orders": self.table, "schedule": self.schedule}
        extras = {"supplier_orders": self.suppliers, "split": self.split}
        return tables | {name: table for name, table in extras.items() if len(table)}

    def summary(self) -> list[str]:
        placed = self.table.filter(pl.col("order") > 0)
        worth = f", worth {placed['order_value'].sum():,.2f}" if placed["order_value"].count() else ""
        units = counted(placed["order"].sum(), "unit")
        return [
            f"Order {units} of {len(placed):,} of {counted(len(self.table), 'item')}{worth}.",
            self.headline,
        ]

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
