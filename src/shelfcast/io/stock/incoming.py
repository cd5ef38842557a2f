"""What is on order and has not yet arrived."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Dates, Floats, Ints
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel, series_ids
from shelfcast.core.supply import Incoming
from shelfcast.core.text import listed
from shelfcast.io.keys.matching import attribute_columns, key_columns, match_on, respelt
from shelfcast.io.stock.columns import YES, amounts, column_of, name_unused, spellings
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.table import Table

_SETTLED = ("received", "cancelled", "received_date")
_PART_RECEIVED = r"(?i)part|parzial|部分"
_OPEN = (
    r"(?i)^(not |un|to |await|pending|open|order|purchase|sent|issued|submitted|approved|confirmed|"
    r"released|active|new|late|overdue|delayed|back ?order|in.?(transit|progress|production)|on.?order|"
    r"shipped|dispatched|apert|ordinat|confermat|在途|待|未|已发货|已下单)"
)
_CLOSED = (
    r"(?i)cancel|void|reject|closed|complete|received|delivered|arrived|done|draft|quot|rfq|annullat|chius|"
    r"ricevut|bozza|取消|关闭|完成|已收|已到|已入库|草稿"
)


def read_incoming(table: Table, panel: Panel, keys: pl.DataFrame) -> Incoming:
    """The deliveries for each of the stock file's ``keys``. Rows for one key and day add up."""
    rows, due, quantity = listed_deliveries(table, panel, keys)
    coming = (rows >= 0) & (quantity > 0)
    return Incoming.from_lines(rows[coming], due[coming], quantity[coming], max(len(keys), 1))


def listed_deliveries(table: Table, panel: Panel, keys: pl.DataFrame) -> tuple[Ints, Dates, Floats]:
    """For each row its place in ``keys``, its day and the units still to come. A settled row has no day."""
    rows, due = np.full(len(table), -1), np.full(len(table), np.datetime64("NaT", "D"))
    ours = bool(len(table)) and _written_by_us(table)
    quantity = _still_open(table, ours) if len(table) else np.zeros(0)
    if (coming := quantity > 0).any():
        rows[coming], due[coming] = _places_and_days(table.take(coming), panel, keys, ours)
    if not coming.all():
        with suppress(InputError):  # what is settled need not say where it went
            rows[~coming] = _stock_rows(replace(table.take(~coming), log=IngestLog()), panel, keys)
    return rows, due, quantity


def _places_and_days(table: Table, panel: Panel, keys: pl.DataFrame, ours: bool) -> tuple[Ints, Dates]:
    # An open order has two dates, and the one that counts is the day on which it is due.
    others = table.drop_named(*spellings("order_date"))
    column = table.find(*spellings("arrival_date")) or others.find(*names.DATE)
    column = column or table.require("date", "arrival_date")
    table.role(column, "the day of arrival")
    due = table.dates(column)
    table.refuse(column, np.isnat(due), "is no date. Give the day on which the delivery is expected.")
    rows = _stock_rows(table, panel, keys)
    table.warn_rows(rows < 0, "incoming-unmatched", "Left out deliveries of items that the stock file lacks")
    if not ours:
        harmless = ("supplier", "supplier_sku", "unit_cost", "price", "order_date", "po")
        name_unused(table, chain(panel.attributes.columns, *map(spellings, harmless)))
    return rows, due


def _written_by_us(table: Table) -> bool:
    """Whether this is the orders table of an earlier run, whose ``order`` is what is now on its way."""
    if not {"order", "order_date", "arrival_date"} <= set(table.columns):
        return False
    if "need" not in table.columns:
        if table.find(*spellings("quantity"), *spellings("outstanding")):
            return False
        raise InputError(
            f"{table.name} looks like a schedule, whose later orders have not been placed. Give that run's "
            "orders.csv, or name the column of units on order 'quantity'."
        )
    if "incoming" in table.columns:
        what = "Only this run's own orders are counted. Add any earlier ones that have still not arrived"
        table.warn_rows(amounts(table, "incoming", "incoming") > 0, "earlier-orders", what)
    return True


def _still_open(table: Table, ours: bool) -> Floats:
    """The units that are still to come on each row."""
    outstanding = column_of(table, "outstanding")
    column = "order" if ours else outstanding or table.require(*spellings("quantity"))
    for name in [column, *(table.find_all(*spellings("quantity")) if outstanding else ())]:
        table.role(name, "units on order")
    quantity = amounts(table, "quantity", column)
    received, cancelled, dated = (_settled(table, name, quantity) for name in _SETTLED)
    counted = bool(outstanding) | ~np.isnan(received)
    closed = _closed(table, counted) | ((dated > 0) & ~counted)
    problem = "is no quantity. Give the units on order, or remove the row."
    table.refuse(column, np.isnan(quantity) & ~closed, problem)
    if not outstanding:
        quantity = quantity - np.nan_to_num(received) - np.nan_to_num(cancelled)
    table.without(closed, "closed-orders", "that are received, cancelled or not yet placed")
    return np.where(closed, 0, quantity).clip(0)


def _settled(table: Table, name: str, quantity: Floats) -> Floats:
    """The units that a column says are received or cancelled. A yes or a date stands for all of them."""
    if (column := column_of(table, name)) is None:
        return np.full(len(table), np.nan)
    cells = table.cells[column]
    if table.holds_dates(column):
        return np.where(cells.blank(), np.nan, quantity)
    if cells.values.dtype == pl.Boolean or cells.matches(r"^\p{L}+$").any():
        return np.where(cells.as_text().matches(YES), quantity, np.nan)
    return amounts(table, name, column)


def _closed(table: Table, counted: Bools) -> Bools:
    """The rows whose status says that nothing more will come. ``counted`` rows say how much has come."""
    if (column := table.find(*spellings("status"))) is None:
        return np.zeros(len(table), np.bool_)
    table.role(column, "whether the order is open")
    cells = table.cells[column].as_text()
    part, is_open, closed = (cells.matches(words) for words in (_PART_RECEIVED, _OPEN, _CLOSED))
    problem = "does not say how much has come. Add a column 'received', or give the units still to come."
    table.refuse(column, part & closed & ~counted, problem)
    problem = "is not a status that we know. Write open, received or cancelled, or leave it blank."
    table.refuse(column, ~(part | is_open | closed | cells.blank()), problem)
    ended = cells.matches(r"(?i)cancel|closed|^(order )?complete")
    return np.asarray(closed & (ended | ~(part | is_open)))


def _stock_rows(table: Table, panel: Panel, keys: pl.DataFrame) -> Ints:
    if not keys.width:
        return np.zeros(len(table), np.int64)
    columns = attribute_columns(table, panel) | key_columns(table, panel)
    if missing := [name for name in keys.columns if name not in columns]:
        raise InputError(
            f"{table.name} has no column {listed(missing)}. Stock is counted by {listed(keys.columns)}, so "
            "each delivery has to say where it goes. Add the column."
        )
    for name in keys.columns:
        table.role(columns[name], f"names stock by '{name}'")
    match = match_on(table, panel, {name: columns[name] for name in keys.columns})
    named = pl.DataFrame([respelt(match.keys[name], keys[name]) for name in keys.columns])
    places = {key: row for row, key in enumerate(series_ids(keys))}
    return np.array([places.get(key, -1) for key in series_ids(named)], np.int64)[match.of_row]
