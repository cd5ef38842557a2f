"""What is on order and has not yet arrived."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.arrays import Dates, Floats, Ints
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel, series_ids
from shelfcast.inputs import names
from shelfcast.inputs.by_key import ByKey
from shelfcast.inputs.keys import attribute_columns, key_columns, match_on, respelt
from shelfcast.inputs.record import listed
from shelfcast.inputs.stock_columns import amounts, refuse, spellings, warn
from shelfcast.inputs.table import Table

# An open order has two dates, and the one that counts is the day it is due.
_DUE = """arrival_date due_date delivery_date expected_date expected_arrival expected_delivery_date
    eta arrival due 到货日期 预计到货日期 data_consegna data_arrivo"""
_PLACED = "order_date ordered_at purchase_date created_at 下单日期 下单时间 订单日期 data_ordine"


@dataclass(frozen=True, eq=False)
class Incoming(ByKey):
    """Each stocked key's deliveries, padded with NaT and zeros."""

    due: Dates
    quantity: Floats

    @classmethod
    def of(cls, keys: Ints, due: Dates, quantity: Floats, count: int) -> "Incoming":
        """From a list of deliveries, each with its row among ``count`` stocked keys."""
        lines = pl.DataFrame({"key": keys, "due": due, "quantity": quantity})
        lines = lines.group_by("key", "due").sum().sort("key", "due")
        rows = lines["key"].to_numpy()
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        shape = count, places.max(initial=-1) + 1
        incoming = cls(np.full(shape, np.datetime64("NaT"), "M8[D]"), np.zeros(shape))
        incoming.due[rows, places], incoming.quantity[rows, places] = lines["due"], lines["quantity"]
        return incoming

    @classmethod
    def nothing(cls, count: int) -> "Incoming":
        return cls(np.empty((count, 0), "M8[D]"), np.empty((count, 0)))


def read_incoming(table: Table, panel: Panel, keys: pl.DataFrame) -> Incoming:
    """The deliveries for each of the stock file's ``keys``. Rows for one key and day add up."""
    count = max(len(keys), 1)
    if not len(table):
        return Incoming.nothing(count)
    column = table.require(*spellings("quantity"))
    quantity = amounts(table, "quantity")
    refuse(table, column, np.isnan(quantity), "is no quantity. Give the units on order, or remove the row.")
    table, quantity = table.take(quantity > 0), quantity[quantity > 0]
    if not len(table):
        return Incoming.nothing(count)
    undated = table.drop(*table.find_all(*_PLACED.split()))
    column = table.find(*_DUE.split()) or undated.find(*names.DATE) or table.require("date", "arrival_date")
    table.record.role(table.name, table.header(column), "the day of arrival")
    due = table.dates(column)
    refuse(table, column, np.isnat(due), "is no date. Give the day on which the delivery is expected.")
    rows = _stock_rows(table, panel, keys)
    warn(table, rows < 0, "incoming-unmatched", "Left out deliveries of items that the stock file lacks")
    return Incoming.of(rows[rows >= 0], due[rows >= 0], quantity[rows >= 0], count)


def _stock_rows(table: Table, panel: Panel, keys: pl.DataFrame) -> Ints:
    if not keys.width:
        return np.zeros(len(table), np.int64)
    columns = attribute_columns(table, panel) | key_columns(table, panel)
    if missing := [name for name in keys.columns if name not in columns]:
        raise InputError(
            f"{table.name} has no column {listed(missing)}. Stock is counted by {listed(keys.columns)}, so "
            "each delivery has to say where it goes. Add the column."
        )
    match = match_on(table, panel, {name: columns[name] for name in keys.columns})
    named = pl.DataFrame([respelt(match.keys[name], keys[name]) for name in keys.columns])
    places = {key: row for row, key in enumerate(series_ids(keys))}
    return np.array([places.get(key, -1) for key in series_ids(named)], np.int64)[match.of_row]
