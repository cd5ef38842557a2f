"""The `po` commands."""

from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from shelfcast.cli.workspace_options import (
    HERE,
    Author,
    Folder,
    Format,
    Printed,
    Reason,
    new_app,
    opened,
    pairs,
    show_notices,
    show_table,
)
from shelfcast.core.errors import InputError
from shelfcast.core.text import counted
from shelfcast.workspace.items import joined, shown
from shelfcast.workspace.line_edits import LineEdit
from shelfcast.workspace.order_rows import Outcome
from shelfcast.workspace.workspace import Workspace

po = new_app("The order book: approve a run's orders, send them, and receive the goods.")

Numbers = Annotated[list[str] | None, typer.Argument(metavar="[PO]...", help="Such as PO-0012, or 12.")]
Run = Annotated[int | None, typer.Option(metavar="N", help="The run's number. Default: the latest.")]
Suppliers = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only its lines. May be repeated.")]
Day = Annotated[str | None, typer.Option("--date", metavar="DAY", help="Such as 2025-03-31. Default: today.")]
Items = Annotated[
    list[str] | None,
    typer.Option("--item", metavar="KEY=N", help="An item's units, as in A-12=40. May be repeated."),
]
_SUMMARY = ("po", "status", "supplier", "destination", "due_date", "lines", "units", "received", "value")


@po.command("list")
def list_orders(
    numbers: Numbers = None,
    status: Annotated[str | None, typer.Option(metavar="NAME", help="Such as sent, or open.")] = None,
    late: Annotated[bool, typer.Option("--late", help="Only those that should have come.")] = False,
    lines: Annotated[bool, typer.Option("--lines", help="A row for each line of the orders.")] = False,
    proposed: Annotated[bool, typer.Option("--proposed", help="The lines that await approval.")] = False,
    format: Format = Printed.TABLE,
    workspace: Folder = HERE,
) -> None:
    """List the orders, or the lines of those that are named."""
    with opened(workspace) as shop:
        if proposed:
            table = shop.proposals.lines().filter(pl.col("po").is_null(), pl.col("quantity") > 0)
            return show_table(table.drop("version", "po", "status"), format, "No line awaits approval.")
        table = shop.orders.table(
            status and status.lower().replace("_", " ").replace("-", " "), late=late, numbers=numbers or None
        )
        if numbers or lines:
            return show_table(
                shop.orders.lines(table["po"]).drop("version"), format, "There are no such lines."
            )
        empty = (
            "No order is late."
            if late
            else "There are no orders. `po approve --all` makes those of the latest run."
        )
        return show_table(table if format != Printed.TABLE else table.drop("min_order_value"), format, empty)


@po.command()
def approve(
    numbers: Numbers = None,
    all: Annotated[bool, typer.Option("--all", help="All of the run's lines and drafts.")] = False,
    supplier: Suppliers = None,
    run: Run = None,
    draft: Annotated[bool, typer.Option("--draft", help="Only number them, for another to approve.")] = False,
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Make numbered orders of the latest run's lines, with any edits in its workbook; or approve drafts."""
    with opened(workspace, author) as shop:
        if bool(numbers) == bool(all or supplier) or (numbers and (draft or run)):
            raise InputError("Say what to approve: --all, --supplier NAME, or the numbers of drafts.")
        if numbers:
            outcome = shop.orders.approve_drafts(numbers, reason=reason)
        else:
            outcome = shop.orders.approve(run, suppliers=supplier or None, draft=draft, reason=reason)
        _show(shop, outcome, "Drafted" if draft else "Approved", "The run has nothing left to approve.")


@po.command()
def send(
    numbers: Numbers = None,
    all: Annotated[bool, typer.Option("--all", help="Every approved order.")] = False,
    date: Day = None,
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Record that orders went to their suppliers, or that transfers left."""
    with opened(workspace, author) as shop:
        if bool(numbers) == all:
            raise InputError("Name the orders that were sent, or give --all.")
        outcome = shop.orders.send(numbers or None, date=date, reason=reason)
        _show(shop, outcome, "Marked as sent", "No order is waiting to be sent.")


@po.command()
def receive(
    numbers: Numbers = None,
    all: Annotated[bool, typer.Option("--all", help="All that is open.")] = False,
    due: Annotated[bool, typer.Option("--due", help="The lines that are due by the date.")] = False,
    item: Items = None,
    file: Annotated[
        str | None, typer.Option(metavar="FILE", help="Items and their quantity; maybe po and date.")
    ] = None,
    date: Day = None,
    close: Annotated[bool, typer.Option("--close", help="The rest of the order will not come.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back an order's last receipt.")] = False,
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Record what has come: whole orders, or the quantities that are given."""
    with opened(workspace, author) as shop:
        if undo:
            return _show(
                shop, shop.orders.undo_receipt(_one(numbers), reason=reason), "Took a receipt back from"
            )
        if not (numbers or all or due or file) or (all and numbers) or (file and item):
            raise InputError(
                "Say what has come: the orders' numbers, --due, --all, or --file with the quantities."
            )
        if file:
            outcome = shop.orders.receive_file(file, numbers or None, date=date, close=close, reason=reason)
        else:
            units = _by_line(shop.orders.lines(_one(numbers)), item) if item else None
            outcome = shop.orders.receive(
                numbers or None, units, date=date, due_only=due, close=close, reason=reason
            )
        return _show(shop, outcome, "Received on", "Nothing was waiting to be received.")


@po.command()
def edit(
    number: Annotated[
        str | None, typer.Argument(metavar="[PO]", help="Without it, the proposed lines.")
    ] = None,
    item: Items = None,
    due: Annotated[
        str | None, typer.Option(metavar="DAY", help="The new date: of those items, or of all.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An edited plan.xlsx, or an order's workbook.")
    ] = None,
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Change quantities and due dates, in an order or before approval."""
    with opened(workspace, author) as shop:
        if bool(file) == bool(item or (due and number)):
            raise InputError("Say what to change: --item KEY=N, an order's --due date, or the edited --file.")
        if file and not _is_plan(file):
            return _show(shop, shop.orders.edit_file(file, reason=reason), "Changed", "Nothing differs.")
        if file:
            edited = shop.proposals.read_workbook(file)
        else:
            lines = shop.orders.lines(number) if number else shop.proposals.lines()
            units = _by_line(lines, item) if item else dict.fromkeys(lines.filter(pl.col("open") > 0)["line"])
            edits = [LineEdit(line, quantity, due, reason) for line, quantity in units.items()]
            if number:
                return _show(shop, shop.orders.edit(number, edits), "Changed", "Nothing differs.")
            edited = shop.proposals.edit(edits)
        show_notices(edited.notices)
        return typer.echo(f"Changed {counted(len(edited.lines), 'proposed line')}.")


@po.command()
def cancel(
    numbers: Annotated[list[str], typer.Argument(metavar="PO...", help="Such as PO-0012, or 12.")],
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Expect nothing more on these orders. The next run proposes whatever is still needed."""
    with opened(workspace, author) as shop:
        _show(shop, shop.orders.cancel(numbers, reason=reason), "Cancelled what was open on")


@po.command()
def export(
    numbers: Numbers = None,
    all: Annotated[
        bool, typer.Option("--all", help="Every approved or sent order. This is the default.")
    ] = False,
    format: Annotated[
        str, typer.Option(metavar="NAME", help="pdf, xlsx, odoo, erpnext, shopify or your own.")
    ] = "pdf",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: purchase-orders.")] = None,
    workspace: Folder = HERE,
) -> None:
    """Write orders as documents, or as files that another system imports. A transfer gives a pick list."""
    with opened(workspace) as shop:
        for path in shop.export(numbers or None, format, out=out):
            typer.echo(f"Wrote {path}")


def _show(shop: Workspace, outcome: Outcome, done: str, nothing: str = "") -> None:
    show_notices(outcome.notices)
    if outcome.orders:
        typer.echo(f"{done} {counted(len(outcome.orders), 'order')}.")
    show_table(shop.orders.table(numbers=outcome.orders).select(_SUMMARY), empty=nothing)


def _one(numbers: list[str] | None) -> str:
    if len(numbers or ()) != 1 or numbers is None:
        raise InputError("This is for one order at a time. Give its number.")
    return numbers[0]


def _is_plan(file: Path) -> bool:
    from shelfcast.io.override_files import is_run_workbook

    return is_run_workbook(file)


def _by_line(lines: pl.DataFrame, words: list[str]) -> dict[int, float]:
    """An item is named by any one key that only it has, or by all of them, as in Milan/A-12."""
    keys = lines[:, : min(lines.get_column_index(name) for name in ("po", "line"))]
    names, found = [*keys, joined(keys).str.replace_all("\x1f", "/")], {}
    for name, text in pairs(words, "A-12=N").items():
        rows = lines.filter(pl.any_horizontal(each == name for each in names))
        if len(rows) != 1:
            example = shown(joined(keys)[0]).replace(" / ", "/")
            raise InputError(f"{counted(len(rows), 'line')} match {name!r}. Name one item, as in {example}.")
        try:
            found[rows["line"].item()] = float(text)
        except ValueError:
            raise InputError(f"{text!r} is not a number of units. Write it like {name}=40.") from None
    return found
