"""Purchase orders: approving them, their documents, and receiving the goods."""

import io
import tempfile
import zipfile
from datetime import date
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Query
from pydantic import Field
from starlette.responses import Response

from shelfcast.core.errors import InputError
from shelfcast.reporting.purchase_orders import FORMATS
from shelfcast.reporting.wording.formatting import labels, spelled
from shelfcast.workbench.catalogue import matching, searchable
from shelfcast.workbench.routes.common import (
    Approver,
    Body,
    Id,
    Json,
    Number,
    Page,
    Planner,
    Text,
    Viewer,
    download,
    ordered,
    records,
)
from shelfcast.workspace.line_edits import Conflict, LineEdit
from shelfcast.workspace.order_rows import DRAFT, OPEN, Outcome

router = APIRouter(tags=["Purchase orders"])
_VIEWS = {
    "open": pl.col("status").is_in([DRAFT, *OPEN]),
    "late": pl.col("days_late").is_not_null(),
    "received": pl.col("status") == "received",
    "all": pl.col("po").is_not_null(),
}


def _outcome(outcome: Outcome) -> Json:
    return Json({"numbers": outcome.orders, "notices": [spelled(each.message) for each in outcome.notices]})


class Sealed(Body):
    id: Text
    seal: Text


class Approval(Body):
    run: Id
    suppliers: list[Sealed] = Field(min_length=1)
    reason: Text = ""


@router.post("/orders")
def approve(given: Approval, caller: Approver) -> Json:
    """Approve some suppliers' lines. `GET /suppliers` has each `id` and `seal`; an old seal answers 409."""
    with caller.bench.changing(given.run, settled=True):
        caller.shop.proposals.read_workbook(run=given.run)  # approving would take these edits unseen
        snapshot, asked = caller.bench.snapshot(given.run), {each.id: each.seal for each in given.suppliers}
        if snapshot.seals(list(asked)) != asked:
            raise Conflict(
                "These lines have changed since you looked. Nothing was approved. Look again, then approve."
            )
        lines = [line for supplier in asked for line in snapshot.waiting(supplier)["id"]]
        if not lines:
            raise InputError("Nothing is waiting for approval from these suppliers.")
        return _outcome(caller.shop.orders.approve(given.run, lines=lines, reason=given.reason))


@router.get("/orders")
def orders(
    page: Page,
    caller: Viewer,
    view: Literal["open", "late", "received", "all"] = "all",
    search: Text = "",
    sort: Text = "",
) -> Json:
    """The order book, newest first."""
    table = caller.shop.orders.table().reverse()
    if search and len(table):
        table = table.filter(
            matching(searchable(table["po"] + " " + table["supplier"] + " " + table["destination"]), search)
        )
    counts, table = (
        table.select(**{n: v.sum() for n, v in _VIEWS.items()}).row(0, named=True),
        table.filter(_VIEWS[view]),
    )
    table = ordered(table, sort, table.columns) if sort else table
    return Json(
        page.of(table) | {"counts": counts, "value": float(table.filter(~pl.col("transfer"))["value"].sum())}
    )


@router.get("/order")
def order(number: Text, caller: Viewer) -> Json:
    """One order, with its history and the formats that it can be downloaded in."""
    (head,) = records(caller.shop.orders.table(numbers=number))
    history = records(caller.shop.history(head["po"], limit=200))
    formats = [*FORMATS[: 2 if head["transfer"] else None], *caller.shop.settings.read().get("layouts", ())]
    with caller.shop.orders.store.reading() as db:
        return Json(head | {"history": history, "formats": formats, "today": db.today})


@router.get("/order/lines")
def order_lines(number: Text, page: Page, caller: Viewer) -> Json:
    """An order's lines."""
    table = caller.shop.orders.lines(number)
    keys = table[:, : table.get_column_index("po")]
    lines = table.drop(keys.columns).with_columns(labels(keys), id="line", where=keys.to_struct())
    return Json(page.of(lines))


@router.get("/orders/download")
def documents(
    number: Annotated[list[Text], Query(min_length=1)], caller: Viewer, format: Text = "pdf"
) -> Response:
    """The documents of one or more orders. Several files come in a zip."""
    with tempfile.TemporaryDirectory() as folder:
        paths = caller.shop.export(number, format, out=folder)
        if len(paths) == 1:
            return download(paths[0].name, paths[0].read_bytes())
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for path in paths:
                archive.write(path, path.name)
        return download("purchase-orders.zip", packed.getvalue())


class Numbered(Body):
    numbers: list[Text] = Field(min_length=1)
    reason: Text = ""


@router.post("/orders/approve")
def approve_drafts(given: Numbered, caller: Approver) -> Json:
    """Approve orders that are drafts."""
    return _outcome(caller.shop.orders.approve_drafts(given.numbers, reason=given.reason))


@router.post("/orders/send")
def send(given: Numbered, caller: Planner) -> Json:
    """Record that orders went to their suppliers."""
    return _outcome(caller.shop.orders.send(given.numbers, reason=given.reason))


@router.post("/orders/cancel")
def cancel(given: Numbered, caller: Approver) -> Json:
    """Expect nothing more on these orders."""
    return _outcome(caller.shop.orders.cancel(given.numbers, reason=given.reason))


class OneOrder(Body):
    number: Text
    reason: Text = ""


class Receipt(OneOrder):
    """The lines that `quantities` leaves out came in full, or with `rest` false not at all.

    `received` is the order's total as the caller saw it. If that has changed, the answer is 409.
    """

    day: date | None = None
    quantities: dict[Id, Number] = Field(default_factory=dict)
    rest: bool = True
    close: bool = False
    received: Number | None = None


@router.post("/order/receive")
def receive(given: Receipt, caller: Planner) -> Json:
    """Book a delivery. With `close`, what has not come never will."""
    with caller.bench.changing():
        lines = caller.shop.orders.lines(given.number)
        if given.received is not None and abs(float(lines["received"].sum()) - given.received) > 1e-4:
            raise Conflict(
                "Someone has booked a delivery on this order meanwhile. Nothing was saved. Look again."
            )
        quantities = (dict(lines["line", "open"].rows()) if given.rest else {}) | given.quantities
        if not any(quantities.values()) and not given.close:
            raise InputError("Every quantity is 0, so there is nothing to receive.")
        book = caller.shop.orders
        return _outcome(
            book.receive(given.number, quantities, date=given.day, close=given.close, reason=given.reason)
        )


@router.post("/order/undo-receipt")
def undo_receipt(given: OneOrder, caller: Planner) -> Json:
    """Take back the last delivery that was booked."""
    return _outcome(caller.shop.orders.undo_receipt(given.number, reason=given.reason))


class Quantity(Body):
    id: Id
    version: Id
    quantity: Number


class Quantities(OneOrder):
    edits: list[Quantity] = Field(min_length=1)


@router.post("/order/edits")
def edit(given: Quantities, caller: Approver) -> Json:
    """Change the quantities of an order that is approved already."""
    edits = [LineEdit(each.id, each.quantity, None, given.reason, each.version) for each in given.edits]
    return _outcome(caller.shop.orders.edit(given.number, edits))


class DueDate(OneOrder):
    day: date


@router.post("/order/due-date")
def reschedule(given: DueDate, caller: Planner) -> Json:
    """Give all that is still to come on an order a new due date."""
    lines = caller.shop.orders.lines(given.number).filter(pl.col("open") > 0)
    edits = [LineEdit(line, None, given.day, given.reason) for line in lines["line"]]
    return _outcome(caller.shop.orders.edit(given.number, edits))
