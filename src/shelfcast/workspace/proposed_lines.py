"""A run's orders as the lines that the order book takes."""

from datetime import date

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.column_names import among
from shelfcast.core.item_labels import labels_of
from shelfcast.core.panel import Panel
from shelfcast.core.supply import Stock, attributes_by_key
from shelfcast.inventory.allocation.moves import Moves
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.workspace.items import joined
from shelfcast.workspace.order_rows import as_money

_BARCODES = ("barcode", "ean", "upc", "gtin", "variant_barcode")

# `row` and `source_row` are in the stock, and give way to item ids when the run is kept. A transfer's
# `supplier` is the place that it comes from. `daily_demand` and `position` say how long an order lasts.
COLUMNS = {
    "line": pl.Int64,
    "row": pl.Int64,
    "source_row": pl.Int64,
    "key": pl.String,
    "supplier": pl.String,
    "destination": pl.String,
    "transfer": pl.Boolean,
    "description": pl.String,
    "supplier_sku": pl.String,
    "barcode": pl.String,
    "proposed": pl.Float64,
    "order_date": pl.Date,
    "proposed_date": pl.Date,
    "unit_cost": pl.Float64,
    "min_order_value": pl.Float64,
    "pack_size": pl.Float64,
    "moq": pl.Float64,
    "stated_days": pl.Float64,
    "paused_days": pl.Float64,
    "daily_demand": pl.Float64,
    "incoming": pl.Float64,
    "position": pl.Float64,
    "room": pl.Float64,
    "review": pl.String,
}


def in_book_form(lines: pl.DataFrame) -> pl.DataFrame:
    """With all the `COLUMNS`, and money as decimals."""
    known = (pl.col(n) if n in lines.columns else pl.lit(None).alias(n) for n in COLUMNS)
    lines = lines.select(known).cast(COLUMNS)  # type: ignore[arg-type]
    return lines.with_columns(
        pl.col(pl.Float64).fill_nan(None), pl.col("supplier", "destination", "review").fill_null("")
    ).with_columns(as_money(pl.col("unit_cost", "min_order_value")))


def lines_of_plan(
    plan: OrderPlan, location: str | None, labels: pl.DataFrame, stated_days: Floats
) -> pl.DataFrame:
    """A line for every stocked key, so that one with no order can be given one."""
    stock, rows, table = plan.inputs.stock, plan.stock_rows, plan.table
    terms, keys, days = stock.terms.select(rows), stock.keys[rows], plan.inputs.forecast.periods.freq.days
    waits = (table["arrival_date"] - table["order_date"]).dt.total_days().to_numpy()
    covered = (table["covers_until"] - table["order_date"]).dt.total_days() + 1
    shutdowns = ~np.isnat(stock.suppliers.shutdowns[rows]).all(axis=(1, 2))
    position = table["on_hand"] - table["committed"] + table["incoming"]
    codes = among(labels.select(pl.col(pl.String, pl.Int64)).columns, _BARCODES)
    place = location if location in keys.columns else None
    return in_book_form(
        table.select(
            "supplier",
            "supplier_sku",
            "order_date",
            "unit_cost",
            "review",
            "incoming",
            barcode=labels[codes[0]].gather(rows) if codes else None,
            line=pl.int_range(pl.len()),
            row=pl.Series(rows),
            source_row=pl.Series(stock.source[rows]).replace(-1, None),
            key=joined(keys),
            destination=keys[place] if place else pl.lit(""),
            transfer=pl.Series(plan.internal),
            description="description" if "description" in table else None,
            proposed="order",
            proposed_date="arrival_date",
            min_order_value=pl.Series(stock.suppliers.min_order_value[rows] * ~plan.internal),
            pack_size=pl.Series(terms.pack_size),
            moq=pl.Series(terms.moq),
            stated_days=pl.Series(stated_days[rows]),
            paused_days=pl.Series((waits - np.ceil(terms.lead_time * days)).clip(0) * shutdowns),
            daily_demand=table["demand"] / covered,
            position=position,
            room=pl.Series(terms.max_stock) - position,
        )
    )


def lines_of_transfers(
    table: pl.DataFrame, moves: Moves, stock: Stock, panel: Panel, today: date, first_line: int = 0
) -> pl.DataFrame:
    """A line for each of the ``moves`` and row of their ``table``, as an order from the place that gives."""
    giver, taker = moves.giver, moves.taker
    names = attributes_by_key(labels_of(panel), stock.of_series, stock.source)["description"]
    lines = {
        "line": first_line + np.arange(len(table)),
        "row": taker,
        "source_row": giver,
        "key": joined(stock.keys[taker]),
        "supplier": table["from"],
        "destination": table["to"],
        "transfer": np.ones(len(table), np.bool_),
        "description": names.gather(taker),
        "proposed": table["quantity"],
        "order_date": np.full(len(table), np.datetime64(today)),
        "proposed_date": table["arrival_date"],
        "pack_size": stock.terms.pack_size[taker],
        "review": table.get_column("review", default=None),
    }
    return in_book_form(pl.DataFrame(lines))
