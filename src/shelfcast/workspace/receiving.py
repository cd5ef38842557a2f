"""Booking what has come against the lines that it was ordered on."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

import polars as pl
import sqlalchemy as sa

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.text import counted
from shelfcast.workspace.database import Writing
from shelfcast.workspace.items import shown
from shelfcast.workspace.order_rows import DIGITS, OPEN_UNITS, settle
from shelfcast.workspace.schema import deliveries, order_lines, receipts

RECEIPT = {"order_id": pl.Int64, "line": pl.Int64, "units": pl.Float64, "day": pl.Date}


def allotted(lines: pl.DataFrame, listed: pl.DataFrame) -> pl.DataFrame:
    """The receipts for rows that name an item's ``key``, and maybe an ``order_id``. The line due first is
    filled first, and the last takes any excess."""
    waiting: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for line in (
        lines.select("key", "order_id", "line", "due_date", open=OPEN_UNITS)
        .sort("due_date", "order_id")
        .to_dicts()
    ):
        waiting[line["key"]].append(line)
    found = []
    for row in listed.sort("day", maintain_order=True).iter_rows(named=True):
        own = [line for line in waiting[row["key"]] if row.get("order_id") in (None, line["order_id"])]
        if not own:
            raise InputError(f"{row['place']}: {shown(row['key'])} is not on this order. Check both.")
        left, own = row["units"], [line for line in own if line["open"] > 0] or own
        for line in own:
            units = left if line is own[-1] else min(left, line["open"])
            line["open"], left = line["open"] - units, left - units
            found.append((line["order_id"], line["line"], units, row["day"]))
    return pl.DataFrame(found, RECEIPT, orient="row")


def book_receipts(
    db: Writing,
    found: Sequence[sa.Row[Any]],
    lines: pl.DataFrame,
    came: pl.DataFrame,
    close: bool,
    reason: str,
) -> list[Notice]:
    """Book the receipts that ``came`` for these orders. With ``close``, no more is expected on them.

    A receipt with no day came today. While old sales are replayed, that teaches nothing about lead times.
    """
    keys, numbers = ["order_id", "line"], {order.id: order.po for order in found}
    came = came.filter(pl.col("units") > 0).with_columns(
        known=pl.col("day").is_not_null() | (db.today == date.today()), day=pl.col("day").fill_null(db.today)
    )
    came = came.group_by(*keys, "day").agg(pl.sum("units").round(DIGITS), pl.col("known").all())
    came = came.with_columns(
        delivery_id=pl.struct("order_id", "day").rank("dense").cast(pl.Int64) + db.next_id(deliveries) - 1
    ).join(lines, on=keys)
    made = _deliveries(came, found).with_columns(revision=db.revision)
    db.fill(deliveries, made)
    db.fill(receipts, came.with_columns(quantity="units"))
    after = lines.join(came.group_by(keys).agg(pl.sum("units")), on=keys, how="left")
    after = after.with_columns(received=(pl.col("received") + pl.col("units").fill_null(0)).round(DIGITS))
    touched = pl.col("units").is_not_null() | (close & (OPEN_UNITS > 0))
    after = after.with_columns(touched=touched, cancelled=pl.col("cancelled") + OPEN_UNITS * close)
    changed = after.filter("touched").with_columns(pl.col("version") + 1)
    db.update(order_lines, changed["run", "line", "received", "cancelled", "version"])
    settle(db, found, after)
    entries = made["order_id", "units", "date"].rows()
    db.log(
        "receive",
        [(numbers[order], f"{units:,.10g} units on {day}", reason) for order, units, day in entries],
    )
    short = after.filter(pl.col("cancelled") > 0).group_by("po").agg(pl.sum("cancelled")).sort("po")
    db.log(
        "cancel", [(po, f"{units:,.10g} units will not come", reason) for po, units in short.rows() if close]
    )
    over = changed.filter(pl.col("received") > pl.col("quantity"))
    message = (
        f"More has come than was ordered on {counted(len(over), 'line')}, first of {over['po'].first()!s}."
    )
    return [Notice("over-received", message)] if len(over) else []


def _deliveries(came: pl.DataFrame, found: Sequence[sa.Row[Any]]) -> pl.DataFrame:
    """A row for each order and day. The lead time runs from the sending, or else from the approval."""
    starts = {order.id: order.sent_date or order.order_date for order in found}
    start = pl.col("order_id").replace_strict(starts, return_dtype=pl.Date)
    waited = (pl.col("day") - start).dt.total_days()
    lead = pl.when(pl.col("known") & (waited >= 0)).then(
        (waited - pl.col("paused_days").fill_null(0)).clip(0)
    )
    came = came.with_columns(
        lead_days=lead,
        extra_days=lead - pl.col("stated_days"),
        on_time=pl.when(lead.is_not_null()).then(pl.col("day") <= pl.col("promised_date")),
    )
    means = (
        (
            (pl.col(name) * pl.col("units")).sum() / (pl.col("units") * pl.col(name).is_not_null()).sum()
        ).fill_nan(None)
        for name in ("lead_days", "extra_days", "on_time")
    )
    largest = pl.col("item_id", "stated_days").sort_by("units", "line").last()
    groups = came.group_by("order_id", id="delivery_id", date="day")
    return groups.agg(largest, *means, pl.sum("units")).sort("id")


def take_back_delivery(db: Writing, order: sa.Row[Any], lines: pl.DataFrame, reason: str) -> None:
    """Remove the order's last delivery. What was closed with it is open again."""
    own = deliveries.select().where(deliveries.c.order_id == order.id)
    last = db.rows(own.order_by(deliveries.c.id.desc()))[0]
    came = db.frame(
        sa.select(receipts.c.line, receipts.c.quantity.label("units")).where(
            receipts.c.delivery_id == last.id
        )
    )
    lines = lines.join(came, on="line", how="left").with_columns(
        pl.col("version") + 1,
        received=(pl.col("received") - pl.col("units").fill_null(0)).round(DIGITS),
        cancelled=0.0,
    )
    db.execute(receipts.delete().where(receipts.c.delivery_id == last.id))
    db.execute(deliveries.delete().where(deliveries.c.id == last.id))
    db.update(order_lines, lines["run", "line", "received", "cancelled", "version"])
    settle(db, [order], lines)
    db.log("undo", [(order.po, f"the receipt of {last.units:,.10g} units on {last.date}", reason)])
