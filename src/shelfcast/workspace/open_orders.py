"""The order book laid over the stock: what is on its way, and what has moved since the count."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import flag
from shelfcast.core.panel import Panel
from shelfcast.core.supply import Incoming, Stock
from shelfcast.core.text import counted, listed
from shelfcast.io.stock.incoming import listed_deliveries
from shelfcast.io.tables.table import Table
from shelfcast.workspace.database import Reading
from shelfcast.workspace.items import Items, shown
from shelfcast.workspace.order_rows import DRAFT, IS_OPEN, OPEN, OPEN_UNITS
from shelfcast.workspace.schema import deliveries, order_lines, orders, receipts
from shelfcast.workspace.stock_counts import CountTimes

_DELIVERY = {"row": pl.Int64, "due_date": pl.Date, "quantity": pl.Float64}


@dataclass(frozen=True, eq=False)
class Position:
    """``stock`` has the book in it. ``foreign`` are the incoming file's deliveries that the book lacks."""

    stock: Stock
    foreign: pl.DataFrame
    notices: tuple[Notice, ...]


@dataclass(frozen=True, eq=False)
class BookReader:
    """``rows`` gives each item id's row in the stock, and ``fill_rates`` are by row."""

    db: Reading
    items: Items
    rows: Ints
    times: CountTimes
    fill_rates: Floats

    def position(
        self, stock: Stock, file: pl.DataFrame | None, foreign_before: pl.DataFrame | None
    ) -> Position:
        """``file`` is what `file_deliveries` read, and ``foreign_before`` is the last run's, by item."""
        moved = self._receipts()
        recent = orders.c.id.in_(moved.filter("late")["order_id"].unique().to_list())
        wanted = IS_OPEN | recent | (orders.c.transfer & (orders.c.sent_date >= self.times.as_of))
        if file is not None and len(file):
            named = orders.c.po.in_(file["po"].drop_nulls().unique().to_list())
            wanted |= named | (orders.c.due_date >= (file["due_date"].min() or date.max))
        lines = self._lines(wanted).with_columns(
            current=(pl.col("open") > 0)
            | pl.col("order_id").is_in(moved.filter("late")["order_id"].implode())
        )
        notices = [*self._unmatched(lines, stock), *self._late(lines)]
        expected, foreign = lines.filter(pl.col("row") >= 0), pl.DataFrame(schema=_DELIVERY)
        if file is not None:
            before = foreign if foreign_before is None else self._by_row(foreign_before)
            expected, foreign, same = counted_once(expected, file, before)
            message = (
                f"{counted(same, 'line')} of the incoming file are in the order book too, and count once."
            )
            notices += [Notice("orders-in-both", message)] if same else []
        coming = pl.concat([self._as_filled(expected).select(list(_DELIVERY)), foreign]).filter(
            pl.col("quantity") > 0
        )
        arrived = self._sums(moved.filter("late"), "item_id", "quantity", len(stock))
        if arrived.any():
            message = f"Added {counted(arrived.sum(), 'unit')} to the stock, received since it was counted."
            notices.append(Notice("received-since-count", message))
        left, reserved = self._at_source(lines.filter("transfer"), moved, len(stock))
        rows, due, units = (column.to_numpy() for column in coming)
        stock = replace(
            stock,
            on_hand=stock.on_hand + arrived - np.minimum(left, (stock.on_hand + arrived).clip(0)),
            committed=stock.committed + reserved,
            incoming=Incoming.from_lines(rows, due, units, len(stock)),
        )
        return Position(stock, foreign, tuple(notices))

    def _by_row(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(row=pl.Series(self.rows[table["item_id"]], dtype=pl.Int64))

    def _lines(self, wanted: sa.ColumnElement[bool]) -> pl.DataFrame:
        heads = "po status transfer order_date sent_date sent_revision approved_revision"
        own = "order_id line item_id source_item_id quantity received cancelled due_date"
        wanted &= orders.c.status != DRAFT
        head = sa.select(orders.c.id.label("order_id"), *(orders.c[name] for name in heads.split()))
        query = sa.select(*(order_lines.c[name] for name in own.split()))
        lines = self.db.frame(query.where(order_lines.c.order_id.in_(sa.select(orders.c.id).where(wanted))))
        lines = lines.join(self.db.frame(head.where(wanted)), on="order_id").sort("order_id", "line")
        return self._by_row(lines).with_columns(open=OPEN_UNITS * pl.col("status").is_in(OPEN))

    def _receipts(self) -> pl.DataFrame:
        """Those from the run's own day on. The count does not hold the ``late`` ones."""
        when = deliveries.c.order_id, deliveries.c.date, deliveries.c.revision, orders.c.approved_revision
        query = sa.select(receipts, *when).select_from(receipts.join(deliveries).join(orders))
        found = self.db.frame(query.where(deliveries.c.date >= self.times.as_of))
        return found.with_columns(late=self._missed(found, "item_id", "date", "revision"))

    def _missed(self, moves: pl.DataFrame, *columns: str) -> pl.Series:
        return pl.Series(
            self.times.misses(*(moves[name].to_numpy() for name in (*columns, "approved_revision")))
        )

    def _sums(self, table: pl.DataFrame, item: str, units: str, size: int) -> Floats:
        return np.asarray(np.bincount(self.rows[table[item]] + 1, table[units], size + 1)[1:], float)

    def _at_source(self, transfers: pl.DataFrame, moved: pl.DataFrame, size: int) -> tuple[Floats, Floats]:
        """The units that have left each place since its count, and those that it has yet to send."""
        transfers = transfers.drop_nulls("source_item_id")
        sent, unsent = (transfers.filter(pl.col("sent_date").is_null() == b) for b in (False, True))
        sent = sent.filter(self._missed(sent, "source_item_id", "sent_date", "sent_revision"))
        sent = sent.with_columns(units=pl.col("open") + pl.col("received"))
        taken = moved.join(unsent.select("order_id", "line", "source_item_id"), on=["order_id", "line"])
        taken = taken.filter(self._missed(taken, "source_item_id", "date", "revision"))
        left = self._sums(sent, "source_item_id", "units", size)
        left = left + self._sums(taken, "source_item_id", "quantity", size)
        return left, self._sums(unsent, "source_item_id", "open", size)

    def _as_filled(self, lines: pl.DataFrame) -> pl.DataFrame:
        """What a supplier's fill rate says will come. Today's own orders count in full, or a second run would
        top them up; and so does the rest of a line that has begun to arrive."""
        rate = pl.Series(np.nan_to_num(self.fill_rates[lines["row"]], nan=1))
        units = pl.col("open")
        cut = pl.when(units % 1 == 0).then((units * rate).round()).otherwise(units * rate)
        untouched = (pl.col("order_date") < self.times.as_of) & (pl.col("received") == 0)
        return lines.with_columns(quantity=pl.when(untouched).then(cut).otherwise(units))

    def _unmatched(self, lines: pl.DataFrame, stock: Stock) -> list[Notice]:
        lost = lines.filter(pl.col("open") > 0, pl.col("row") < 0)
        if lost.is_empty():
            return []
        keys, numbers = self.items.keys_of(lost["item_id"]), listed(lost["po"].unique(maintain_order=True))
        if keys.width != stock.keys.width:
            raise InputError(
                f"The open orders {numbers} are by {listed(keys.columns)}, but the stock is now by "
                f"{listed(stock.keys.columns)}, so they would be bought again. Give the stock as before, or "
                "receive or cancel them."
            )
        message = (
            f"The stock file lacks {counted(lost['item_id'].n_unique(), 'item')} on the open orders "
            f"{numbers}, such as '{shown(' / '.join(keys.row(0)))}'. If its code has changed, it may be "
            "bought again."
        )
        return [Notice("open-orders-unmatched", message)]

    def _late(self, lines: pl.DataFrame) -> list[Notice]:
        late = lines.filter(pl.col("open") > 0, pl.col("due_date") < self.times.as_of)["po"].unique().sort()
        message = (
            f"{counted(len(late), 'purchase order')} should have come by now: {listed(late)}. Receive what "
            "has come, or it counts both as stock and as incoming. "
            f"`shelfcast po list {flag('late')}` lists them."
        )
        return [Notice("late-orders", message)] if len(late) else []


def file_deliveries(table: Table, panel: Panel, stock: Stock, numbers: Sequence[str]) -> pl.DataFrame:
    """Each row of the incoming file, with the ``po`` of ours that any of its cells names. Settled rows have a
    quantity of 0."""
    rows, due, quantity = listed_deliveries(table, panel, stock.keys)
    ours, po = (
        {number.casefold(): number for number in numbers},
        pl.Series([None] * len(table), dtype=pl.String),
    )
    for column in (name for name in table.columns if table.cells[name].is_text):
        po = po.fill_null(
            table.text(column).str.to_lowercase().replace_strict(ours, default=None, return_dtype=pl.String)
        )
    found = pl.DataFrame({"row": rows, "due_date": due, "quantity": quantity, "po": po})
    return found.cast(_DELIVERY).filter(pl.col("row") >= 0)  # type: ignore[arg-type]


def counted_once(
    book: pl.DataFrame, file: pl.DataFrame, foreign_before: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """The book's lines, the file's other deliveries, and how many lines are in both.

    A row is a line of the book if it has its number; or else its item and due date; or else its item and
    quantity. A row that the last run already found to be another order stays one. The file was exported
    with the stock, so its date and quantity stand, unless the book knows that less is still to come.
    """
    by_number = file.drop_nulls("po").group_by("po", "row").agg(pl.max("due_date"), pl.sum("quantity"))
    taken = book.with_row_index().join(by_number, on=["po", "row"], suffix="_file")
    matches = dict(zip(taken["index"], taken.select("due_date_file", "quantity_file").rows(), strict=True))
    rest = file.join(book, on=["po", "row"], how="anti").filter(pl.col("quantity") > 0)
    known = {(row, due): units for row, due, units in _summed(foreign_before).rows()}
    lines: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for line in book.with_row_index().join(rest, on="row", how="semi").sort("index").iter_rows(named=True):
        lines[line["row"]].append(line)
    foreign, unknown = [], []
    for row, due, units in rest.select(list(_DELIVERY)).sort("due_date").rows():
        old = min(known.get((row, due), 0), units)
        known[row, due] = known.get((row, due), 0) - old
        foreign += [(row, due, old)] if old else []
        unknown += [(row, due, units - old)] if units > old else []
    for alike in (_same_date, _same_quantity):
        left = []
        for row, due, units in unknown:
            free = [line for line in lines[row] if line["index"] not in matches and alike(line, due, units)]
            if free:
                best = min(free, key=lambda line: (not line["current"], abs(line["due_date"] - due)))
                matches[best["index"]] = due, units
            else:
                left.append((row, due, units))
        unknown = left
    listed_as = pl.DataFrame(
        [(index, *found) for index, found in matches.items()],
        {"index": pl.UInt32, "listed_date": pl.Date, "listed": pl.Float64},
        orient="row",
    )
    untouched = pl.col("open") == pl.col("quantity")
    book = (
        book.with_row_index()
        .join(listed_as, on="index", how="left")
        .with_columns(
            due_date=pl.coalesce("listed_date", "due_date"),
            open=pl.when(untouched)
            .then(pl.coalesce("listed", "open"))
            .otherwise(pl.min_horizontal("listed", "open")),
        )
    )
    return book, pl.DataFrame([*foreign, *unknown], _DELIVERY, orient="row"), len(matches)


def _summed(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by("row", "due_date").agg(pl.sum("quantity"))


def _same_date(line: dict[str, Any], due: date, units: float) -> bool:
    return bool(line["due_date"] == due and (line["current"] or units == line["received"]))


def _same_quantity(line: dict[str, Any], due: date, units: float) -> bool:
    return bool(line["current"] and due >= line["order_date"] and units in (line["quantity"], line["open"]))
