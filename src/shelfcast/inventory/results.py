"""What ordering and its simulation give back."""

from dataclasses import dataclass

import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.errors import Notice


@dataclass(frozen=True, eq=False)
class Orders:
    """What to buy. The tables start with the stock file's key columns.

    table:       a row per stocked key, grouped by supplier: the order and its reasons.
    schedule:    this and later orders, with ``order_date``, ``arrival_date``, ``order`` and ``value``.
    suppliers:   a row per supplier: ``lines``, ``units``, ``value``, ``min_order_value``, ``order_cost``.
    projection:  a row per stocked key and ``date``: ``demand``, ``arriving``, the expected closing
                 ``stock``, its ``low`` and ``high`` deciles, and ``stockout_chance``.
    rows:        for each series of the panel, its row in ``table``, or -1 if it has no stock data.
    headline:    when the order arrives, how long it covers, and at what service level.
    gap:         how far the plan's cost may lie above the least possible, as a share; 0 if it is the least.
    """

    table: pl.DataFrame
    schedule: pl.DataFrame
    suppliers: pl.DataFrame
    projection: pl.DataFrame
    rows: Ints
    headline: str
    notices: tuple[Notice, ...] = ()
    gap: float = 0.0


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
