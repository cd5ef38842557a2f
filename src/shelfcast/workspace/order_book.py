"""The order book: purchase orders and transfers, from their approval until the goods are in."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl
import sqlalchemy as sa

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.options import PathOrFrame
from shelfcast.core.text import listed
from shelfcast.workspace import approval, receiving
from shelfcast.workspace.database import Reading, Writing
from shelfcast.workspace.items import Items, joined, shown
from shelfcast.workspace.line_edits import LineEdit, broken_terms, edited, minimum_notices, term_notices
from shelfcast.workspace.order_rows import (
    APPROVED,
    CANCELLED,
    DRAFT,
    IS_OPEN,
    OPEN,
    OPEN_UNITS,
    PART_RECEIVED,
    RECEIVED,
    SENT,
    STATUSES,
    Numbers,
    Outcome,
    amounts_of,
    as_day,
    find_orders,
    lines_of,
    settle,
)
from shelfcast.workspace.proposals import current_lines, take_workbooks
from shelfcast.workspace.runs import Runs
from shelfcast.workspace.schema import order_lines, orders
from shelfcast.workspace.store import Store

_LINE_COLUMNS = """item_id po line description supplier_sku quantity received cancelled open due_date
    unit_cost value pack_size moq warning version"""


@dataclass(frozen=True)
class OrderBook:
    """An order is named by its number, as "PO-0012" or 12. Each change is made whole or not at all."""

    store: Store
    runs: Runs

    def table(
        self, status: str | None = None, *, late: bool = False, numbers: Numbers | None = None
    ) -> pl.DataFrame:
        """A row for each order, oldest first. ``status`` is one of `STATUSES`, or "open".

        ``due_date`` is that of the first line still to come, and ``days_late`` is null unless it has passed.
        """
        if status not in (None, "open", *STATUSES):
            raise InputError(f"There is no status {status!r}. Choose {listed(('open', *STATUSES), 9, 'or')}.")
        with self.store.reading() as db:
            query = orders.select().order_by("id")
            if status:
                query = query.where(IS_OPEN if status == "open" else orders.c.status == status)
            if numbers is not None:
                query = query.where(orders.c.id.in_([order.id for order in find_orders(db, numbers)]))
            table, today = db.frame(query), db.today
        overdue = pl.col("status").is_in(OPEN) & (pl.col("due_date") < today)
        return table.filter(overdue | (not late)).select(
            *("po", "status", "supplier", "destination", "transfer", "order_date", "sent_date", "due_date"),
            pl.when(overdue).then((today - pl.col("due_date")).dt.total_days()).alias("days_late"),
            *("lines", "units", "received", "cancelled"),
            pl.col("value", "min_order_value").cast(pl.Decimal(28, 2)),
            *("run", "author"),
        )

    def lines(self, numbers: Numbers | None = None) -> pl.DataFrame:
        """The keys and lines of these orders, or of all open ones. ``open`` is still to come."""
        with self.store.reading() as db:
            lines = lines_of(db, self._named_or_open(db, numbers))
            lines = lines.with_columns(amounts_of(lines), open=OPEN_UNITS, warning=broken_terms())
            return Items.read(db, lines["item_id"]).beside(lines.select(_LINE_COLUMNS.split()))

    def approve(
        self,
        run: int | None = None,
        *,
        suppliers: Collection[str] | None = None,
        lines: Collection[int] | None = None,
        draft: bool = False,
        reason: str = "",
    ) -> Outcome:
        """Order the latest run's lines and drafts, or only those of some ``suppliers`` or ``lines``.

        Edits in its workbook count. A line that is in an order already is passed over, so two who approve at
        once make each order once. A run that has been `Outdated` is refused. With ``draft``, the orders get
        their numbers but wait for `approve_drafts`, and do not count as incoming.
        """
        prefix = self.store.settings.options().number_prefix
        with self.store.writing() as db:
            stored = self.runs.proposing(db, run)
            approval.refuse_outdated(db, stored)
            notices = take_workbooks(db, self.store, stored)[1]
            all_lines = current_lines(db, stored, transfers=True)
            chosen = approval.chosen_lines(all_lines, suppliers, lines)
            ids = approval.make_drafts(db, stored, chosen, prefix)
            ids += [] if draft else chosen.filter(pl.col("status") == DRAFT)["order_id"].unique().to_list()
            made = db.rows(orders.select().where(orders.c.id.in_(ids)).order_by("id"))
            if draft:
                db.log("draft", [(order.po, approval.in_words(order), reason) for order in made])
            else:
                approval.approve_drafts(db, made, reason)
            taken = chosen.filter(pl.col("status").fill_null(DRAFT) == DRAFT, pl.col("quantity") > 0)
            notices += approval.approval_notices(db, stored, all_lines, taken) if made else []
        return Outcome(tuple(order.po for order in made), tuple(dict.fromkeys(notices)))

    def approve_drafts(self, numbers: Numbers, *, reason: str = "") -> Outcome:
        with self.store.writing() as db:
            found = find_orders(db, numbers, [DRAFT], "approved")
            for run in sorted({order.run for order in found}):
                approval.refuse_outdated(db, self.runs.found(db, run))
                approval.approve_drafts(db, [order for order in found if order.run == run], reason)
        return _outcome(found)

    def send(
        self, numbers: Numbers | None = None, *, date: date | str | None = None, reason: str = ""
    ) -> Outcome:
        """Record that these orders, or all approved ones, went out. A transfer has then left its source."""
        with self.store.writing() as db:
            waiting = orders.select().where(orders.c.status == APPROVED).order_by("id")
            found = db.rows(waiting) if numbers is None else find_orders(db, numbers, [APPROVED], "sent")
            day = db.today if date is None else as_day(date)
            sent = orders.update().values(status=SENT, sent_date=day, sent_revision=db.revision)
            db.execute(sent.where(orders.c.id.in_([order.id for order in found])))
            db.log("send", [(order.po, f"on {day}", reason) for order in found])
        return _outcome(found)

    def receive(
        self,
        numbers: Numbers | None = None,
        quantities: Mapping[int, float] | None = None,
        *,
        date: date | str | None = None,
        due_only: bool = False,
        close: bool = False,
        reason: str = "",
    ) -> Outcome:
        """Book the ``quantities`` by line, or else all that is to come on these orders or on every open one.

        The goods came on ``date``, by default today. ``due_only`` takes only the lines due by then. With
        ``close``, the rest of each order will not come.
        """
        day = None if date is None else as_day(date)
        with self.store.writing() as db:
            found = self._named_or_open(db, numbers, OPEN, "received")
            lines = lines_of(db, found)
            came = lines.with_columns(units=OPEN_UNITS, day=pl.lit(day, pl.Date))
            if quantities is not None:
                came = came.with_columns(units=_typed_units(found, lines, quantities))
            came = came.filter(
                pl.col("units") > 0, (pl.col("due_date") <= (day or db.today)) | (not due_only)
            )
            return _received(db, found, lines, came.select(list(receiving.RECEIPT)), close, reason, numbers)

    def receive_file(
        self,
        source: PathOrFrame,
        numbers: Numbers | None = None,
        *,
        date: date | str | None = None,
        close: bool = False,
        reason: str = "",
    ) -> Outcome:
        """Book a table of item keys and ``quantity``, with ``po`` and ``date`` if they are known."""
        from shelfcast.workspace.edited_files import listed_lines, order_rows

        (table, named), day = order_rows(source, "receipts"), None if date is None else as_day(date)
        with self.store.writing() as db:
            found = self._named_or_open(
                db, numbers if named is None else named.unique().to_list(), OPEN, "received"
            )
            if not found:
                raise InputError("No order is open, so nothing can be received.")
            lines = lines_of(db, found)
            keys = Items.read(db, lines["item_id"]).keys_of(lines["item_id"])
            rows = listed_lines(table, keys, receiving=True).with_columns(
                pl.col("day").fill_null(pl.lit(day, pl.Date))
            )
            rows = rows if named is None else rows.with_columns(order_id=_ids(db, named))
            came = receiving.allotted(lines.with_columns(joined(keys)), rows)
            return _received(db, found, lines, came, close, reason, numbers)

    def undo_receipt(self, number: str | int, *, reason: str = "") -> Outcome:
        """Take back the last delivery that was booked on an order."""
        with self.store.writing() as db:
            found = find_orders(db, number, [PART_RECEIVED, RECEIVED], "un-received")
            receiving.take_back_delivery(db, found[0], lines_of(db, found), reason)
        return _outcome(found)

    def cancel(self, numbers: Numbers, *, reason: str = "") -> Outcome:
        """Expect nothing more on these orders. The next run proposes again whatever is still needed."""
        with self.store.writing() as db:
            found = find_orders(db, numbers, [DRAFT, *OPEN], "cancelled")
            nothing = pl.DataFrame(schema=receiving.RECEIPT)
            receiving.book_receipts(db, found, lines_of(db, found), nothing, True, reason)
        return _outcome(found)

    def edit(self, number: str | int, edits: Sequence[LineEdit]) -> Outcome:
        """Change quantities and due dates. A broken pack or minimum is saved, with a notice."""
        with self.store.writing() as db:
            (order,) = find_orders(db, number, [DRAFT, *OPEN], "edited")
            return _edit(db, order, edits)

    def edit_file(self, source: PathOrFrame, *, reason: str = "") -> Outcome:
        """Take the quantities and dates of an order's edited workbook, or of any table with its columns."""
        from shelfcast.workspace.edited_files import listed_lines, order_rows

        table, named = order_rows(source, "orders")
        if named is None:
            raise InputError(f"{table.name} has no column 'po', which says which order each row is on.")
        with self.store.writing() as db:
            found = find_orders(db, named.unique(maintain_order=True).to_list(), [DRAFT, *OPEN], "edited")
            lines = lines_of(db, found)
            keys = Items.read(db, lines["item_id"]).keys_of(lines["item_id"])
            rows = listed_lines(table, keys, receiving=False).with_columns(order_id=_ids(db, named))
            rows = rows.join(
                lines.select("order_id", "line", joined(keys)), on=["order_id", "key"], how="left"
            )
            for place, key in rows.filter(
                pl.col("line").is_null() | pl.struct("order_id", "key").is_duplicated()
            )["place", "key"].rows():
                raise InputError(f"{place}: {shown(key)} is not on this order, or is listed twice.")
            rows = rows.with_columns(pl.col("why").fill_null(reason or "typed in the workbook"))
            outcomes = [
                _edit(db, order, [LineEdit(*row) for row in own["line", "units", "day", "why"].rows()])
                for order in found
                for own in [rows.filter(order_id=order.id)]
            ]
        return Outcome(
            sum((each.orders for each in outcomes), ()), sum((each.notices for each in outcomes), ())
        )

    @staticmethod
    def _named_or_open(
        db: Reading, numbers: Numbers | None, statuses: Sequence[str] = STATUSES, verb: str = ""
    ) -> Sequence[sa.Row[Any]]:
        if numbers is None:
            return db.rows(orders.select().where(IS_OPEN).order_by("id"))
        return find_orders(db, numbers, statuses, verb)


def _outcome(found: Sequence[sa.Row[Any]], notices: Sequence[Notice] = ()) -> Outcome:
    return Outcome(tuple(order.po for order in found), tuple(notices))


def _ids(db: Reading, numbers: pl.Series) -> pl.Series:
    return numbers.replace_strict(
        {n: find_orders(db, n)[0].id for n in numbers.unique()}, return_dtype=pl.Int64
    )


def _typed_units(
    found: Sequence[sa.Row[Any]], lines: pl.DataFrame, quantities: Mapping[int, float]
) -> pl.Expr:
    if len(found) != 1:
        raise InputError("Quantities by line are for one order at a time. Name the order.")
    for line, units in quantities.items():
        if line not in lines["line"]:
            raise InputError(f"{found[0].po} has no line {line}.")
        if not 0 <= units < 1e12:
            raise InputError(f"{units} units cannot be received. Give 0 or more.")
    return pl.col("line").replace_strict(
        {n: float(u) for n, u in quantities.items()}, default=0.0, return_dtype=pl.Float64
    )


def _received(
    db: Writing,
    found: Sequence[sa.Row[Any]],
    lines: pl.DataFrame,
    came: pl.DataFrame,
    close: bool,
    reason: str,
    numbers: Numbers | None,
) -> Outcome:
    """Of the orders that were not named, only those on which something came are touched."""
    touched = set(came.filter(pl.col("units") > 0)["order_id"])
    found = [order for order in found if order.id in touched or (close and numbers is not None)]
    lines = lines.filter(pl.col("order_id").is_in([order.id for order in found]))
    return _outcome(found, receiving.book_receipts(db, found, lines, came, close, reason) if found else ())


def _edit(db: Writing, order: sa.Row[Any], edits: Sequence[LineEdit]) -> Outcome:
    lines = lines_of(db, [order])
    key = joined(Items.read(db, lines["item_id"]).keys_of(lines["item_id"]))
    changed = edited(lines.with_columns(key, order_date=order.order_date), edits, order.po)
    resized = changed.join(lines, on=["line", "quantity"], how="anti")
    for name, received in resized.filter(pl.col("quantity") < pl.col("received"))["key", "received"].rows():
        raise InputError(
            f"{received:,.10g} of {shown(name)} have come already, so {order.po} cannot have fewer."
        )
    if changed.is_empty():
        return Outcome()
    if order.status in (DRAFT, APPROVED):  # once it is sent, a later date is the supplier's delay
        changed = changed.with_columns(promised_date="due_date")
    columns = "run", "line", "quantity", "due_date", "promised_date", "version"
    db.update(order_lines, changed[columns])
    settle(db, [order], lines.update(changed[columns], on="line"))
    db.log("edit", [(order.po, *entry) for entry in changed["change", "reason"].rows()])
    same = orders.c.run == order.run, orders.c.supplier == order.supplier, orders.c.status != CANCELLED
    totals = (
        db.frame(orders.select().where(*same))
        .group_by("supplier")
        .agg(pl.sum("value"), pl.max("min_order_value"))
    )
    return _outcome([order], [*term_notices(changed), *minimum_notices(totals)])
