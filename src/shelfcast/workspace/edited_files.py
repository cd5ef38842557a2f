"""Files that people hand back: the edited plan.xlsx, an order's workbook, and lists of what was received."""

from pathlib import Path

import numpy as np
import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.errors import InputError
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.text import counted, listed
from shelfcast.io.keys.matching import key_columns, match_on
from shelfcast.io.override_files import AS_WRITTEN, ORDERS_SHEET
from shelfcast.io.stock.columns import amounts, spellings
from shelfcast.io.tables.table import Table, read_table
from shelfcast.workspace.items import joined, positions, shown

_NUMBER = ("po", "po_number", "po_no", "purchase_order", "order_number")


def typed_orders(path: Path, lines: pl.DataFrame, keys: pl.DataFrame, whole: bool) -> pl.DataFrame:
    """Each ``line`` of the Orders sheet with its ``units``, ``day`` and ``why``. ``cell`` says what was typed
    over, and is empty if nothing was. A line is ``stale`` if more or less is on order than the sheet shows.

    A ``whole`` sheet has to hold every line that the run proposes.
    """
    table = read_table(f"{path}#{ORDERS_SHEET}", "orders")
    if (stamp := table.find(AS_WRITTEN)) is None:
        raise InputError(
            f"The {ORDERS_SHEET} sheet of {path} has lost its hidden column '{AS_WRITTEN}', so edits cannot "
            "be told from the proposal. Undo its removal, or delete the file."
        )
    table.refuse(
        None, ~table.cells[stamp].matches(r"^(\|[\d.e+-]+){4}$"), "is a new row. Edit the item's own."
    )
    ordered, units, day, incoming = (
        table.text(stamp).str.split("|").list.slice(1).list.to_struct(fields=list("abcd")).struct.unnest()
    )
    rows = _rows_named(table, keys)
    if (old := (rows >= 0) & (ordered.str.to_date() != lines["order_date"][rows]).to_numpy()).any():
        raise InputError(
            f"{path} holds the orders of {ordered[int(old.argmax())]}, but the run's are of "
            f"{lines['order_date'][int(rows[old.argmax()])]}. Edit the workbook of the latest run."
        )
    if whole and len(gone := lines.filter(~np.isin(np.arange(len(lines)), rows), pl.col("proposed") > 0)):
        raise InputError(
            f"The {ORDERS_SHEET} sheet of {path} lacks {counted(len(gone), 'order line')}, such as "
            f"{shown(gone['key'][0])}. To order nothing, keep the row and type 0."
        )
    order, arrival, reason = table.require("order"), table.require("arrival_date"), table.find("reason")
    typed = pl.DataFrame(
        {"units": amounts(table, "order", order), "day": table.dates(arrival)}, nan_to_null=True
    )
    table.refuse(order, typed["units"].is_null().to_numpy(), "is no quantity. To order nothing, type 0.")
    new_units = pl.when((pl.col("units") - units.cast(pl.Float64)).abs() > 1e-6).then("units")
    new_day = pl.when(pl.col("day") != day.str.to_date()).then("day")
    why = table.text(reason) if reason else pl.lit(None, pl.String)
    own = lines[rows]
    return typed.select(
        line=own["line"],
        stale=(incoming.cast(pl.Float64) - own["incoming"]).abs() > 1e-6,
        units=new_units.fill_null(own["proposed"]),
        day=new_day.fill_null(own["proposed_date"]),
        why=pl.coalesce(why, pl.lit("typed in the workbook")),
        cell=pl.concat_str(new_units, new_day, separator="|", ignore_nulls=True),
    ).filter(rows >= 0)


def order_rows(source: PathOrFrame, what: str) -> tuple[Table, pl.Series | None]:
    """A table of order lines, and the number of each row's order if it gives them."""
    table = read_table(source, what)
    if not len(table):
        raise InputError(f"{table.name} has no rows. It needs one for each line, with the item and quantity.")
    if (column := table.find(*_NUMBER)) is None:
        return table, None
    table.refuse(column, table.cells[column].blank(), "names no order. Fill it in, or remove the row.")
    return table.drop(column), table.text(column)


def listed_lines(table: Table, keys: pl.DataFrame, receiving: bool) -> pl.DataFrame:
    """For each row its ``key`` among these, its ``units``, ``day`` and ``why``, and its ``place``.

    Where every line goes to one place, the file need not name it.
    """
    distinct = keys.unique(maintain_order=True)
    rows = _rows_named(table, distinct)
    table.refuse(None, rows < 0, "this item is on no such order. Check its code.")
    received = table.find(*spellings("received")) if receiving else None
    column = received or table.require(*spellings("quantity"))
    units = amounts(table, "quantity", column)
    table.refuse(column, np.isnan(units) & (not received), "is no quantity. Give the units, or 0.")
    dated = (
        table.find(*spellings("received_date"), "date")
        if receiving
        else table.find("due_date", "arrival_date")
    )
    reason = table.find("reason")
    return pl.DataFrame({"key": joined(distinct).gather(rows), "units": np.nan_to_num(units)}).with_columns(
        day=pl.Series(table.dates(dated)) if dated else pl.lit(None, pl.Date),
        why=table.text(reason) if reason else pl.lit(None, pl.String),
        place=pl.Series([table.where(row) for row in range(len(table))]),
    )


def _rows_named(table: Table, keys: pl.DataFrame) -> Ints:
    """For each row of the table, the one row of ``keys`` that it names, or -1."""
    panel = Panel.from_arrays(np.zeros((len(keys), 1)), key_names=tuple(keys.columns), items=keys)
    renamed = {name: column for name in keys.columns if (column := table.find(f"{name}_key"))}
    columns = key_columns(table, panel) | renamed
    if len(keys) > 1 and (not columns or keys.select(list(columns)).is_duplicated().any()):
        missing = [name for name in keys.columns if name not in columns]
        raise InputError(f"{table.name} has no column {listed(missing)}, so its rows could be several lines.")
    if not columns:
        return np.zeros(len(table), np.int64)
    match = match_on(table, panel, columns)
    return positions(joined(match.keys), joined(keys.select(list(columns))))[match.of_row]
