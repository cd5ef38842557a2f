"""The commands that make and look after a workspace, record decisions in it, and show what it knows."""

from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

from shelfcast.cli.terminal import on_terminal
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
    show_table,
)
from shelfcast.core.text import counted
from shelfcast.storage.workspace_folder import SETTINGS_FILE, marks_workspace
from shelfcast.workspace.decision import Decision, ItemSettings
from shelfcast.workspace.scopes import described
from shelfcast.workspace.workspace import Workspace

decide = new_app(
    "Overrides, corrections of the history, item settings and promotions that every run applies."
)
show = new_app("What changed, the suppliers' records, ABC classes, the runs and the history.")

Scope = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[NAME=VALUE]...", help="What it is for, such as sku=A or category=toys. Default: all."
    ),
]
First = Annotated[
    str | None, typer.Option("--from", metavar="DAY", help="The first day, such as 2025-03-01.")
]
Last = Annotated[str | None, typer.Option("--to", metavar="DAY", help="The last day.")]
Limit = Annotated[int, typer.Option(metavar="N", min=0, help="The most rows to print; 0 for all.")]


def _value(help: str) -> Any:
    return typer.Option(metavar="N", help=help)


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Default: this folder.", show_default=False)
    ] = HERE,
    database: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Such as postgresql://ann@db/shop. Default: a file in DIR."),
    ] = None,
) -> None:
    """Make a workspace: a folder that remembers its runs, purchase orders and decisions."""
    with on_terminal():
        existed = marks_workspace(folder / SETTINGS_FILE)
        shop = Workspace.init(folder, database=database)
        typer.echo(f"{shop.folder} is a workspace{' already' if existed and not database else ''}.")
        if named := ", ".join(shop.settings.inputs()):
            typer.echo(f"{SETTINGS_FILE} names these files: {named}.")
        typer.echo(
            f"Name your files in {SETTINGS_FILE}, or give them as options. Then run `shelfcast order` there."
        )


def backup(
    target: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A ZIP file or a folder for one.")
    ] = None,
    workspace: Folder = HERE,
) -> None:
    """Copy the workspace to one ZIP file. To restore it, unpack it."""
    with opened(workspace) as shop:
        typer.echo(f"Wrote {shop.backup(target)}")


def prune(
    keep: Annotated[int, _value("The latest runs of each verb that stay whole.")] = 4,
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Free the disk space of old runs, keeping what `track` needs."""
    with opened(workspace, author) as shop:
        typer.echo(f"Pruned {counted(len(shop.prune(keep)), 'run')}.")


@decide.command()
def override(
    scope: Scope = None,
    percent: Annotated[str | None, _value("A change to the forecast, such as 20 or -15.")] = None,
    quantity: Annotated[float | None, _value("The units expected in each period.")] = None,
    total: Annotated[float | None, _value("The units expected over all the dates.")] = None,
    first: First = None,
    last: Last = None,
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Correct the forecast of an item or a group."""
    with opened(workspace, author) as shop:
        amounts: dict[str, Any] = {
            "percent": percent and percent.rstrip("% "),
            "quantity": quantity,
            "total": total,
        }
        _save(
            shop, Decision.override(pairs(scope, "sku=A"), first=first, last=last, reason=reason, **amounts)
        )


@decide.command()
def ignore(
    scope: Scope = None,
    first: First = None,
    last: Last = None,
    units: Annotated[float | None, _value("Only so many units, such as a one-off order's.")] = None,
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Correct the history: learn nothing from a one-off order, or from days on which you were shut."""
    with opened(workspace, author) as shop:
        _save(
            shop,
            Decision.correction(pairs(scope, "sku=A"), first=first, last=last, remove=units, reason=reason),
        )


@decide.command("set")
def set_terms(
    scope: Scope = None,
    lead_time_days: Annotated[float | None, _value("Days from the order to its arrival.")] = None,
    lead_time_std_days: Annotated[float | None, _value("The standard deviation of that.")] = None,
    review_days: Annotated[float | None, _value("Days between two orders.")] = None,
    service_level: Annotated[float | None, _value("The chance of no stock-out, such as 0.98.")] = None,
    fill_rate: Annotated[float | None, _value("The share of demand to serve from stock.")] = None,
    pack_size: Annotated[float | None, _value("The units in a pack.")] = None,
    moq: Annotated[float | None, _value("The fewest units in an order.")] = None,
    max_stock: Annotated[float | None, _value("The most units to hold.")] = None,
    season_like: Annotated[str | None, typer.Option(metavar="NAME", help="Whose season it follows.")] = None,
    end_date: Annotated[
        str | None, typer.Option(metavar="DAY", help="The last day on which it is sold.")
    ] = None,
    discontinued: Annotated[bool | None, typer.Option(help="It is no longer sold or ordered.")] = None,
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Set terms for an item, a group, a supplier or a class, as in abc=A. They outrank the files."""
    values = {name: value for name, value in locals().items() if name in ItemSettings.model_fields}
    with opened(workspace, author) as shop:
        _save(shop, Decision.setting(pairs(scope, "sku=A"), reason=reason, **values))


@decide.command()
def promotion(
    scope: Scope = None,
    first: First = None,
    last: Last = None,
    plan: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Such as price=9.99 or uplift=+50%. May be repeated."),
    ] = None,
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Add a row to the plan."""
    with opened(workspace, author) as shop:
        values = pairs(plan, "price=9.99")
        _save(
            shop, Decision.promotion(pairs(scope, "sku=A"), first=first, last=last, reason=reason, **values)
        )


@decide.command()
def markdowns(
    run: Annotated[int | None, _value("The run's number. Default: the latest of `markdown`.")] = None,
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Accept a markdown plan, so that forecasts and orders follow its prices."""
    with opened(workspace, author) as shop:
        typer.echo(f"Saved the prices as decision {shop.decisions.accept_markdowns(run, reason=reason).id}.")


@decide.command("list")
def list_decisions(
    all: Annotated[bool, typer.Option("--all", help="Those that were undone too.")] = False,
    format: Format = Printed.TABLE,
    workspace: Folder = HERE,
) -> None:
    """List the decisions in force."""
    with opened(workspace) as shop:
        rows = [
            (
                d.id,
                d.kind,
                described(d.scope),
                d.first,
                d.last,
                d.detail,
                d.reason,
                d.author,
                d.created_at,
                d.undone_by,
            )
            for d in shop.decisions.all(undone=all)
        ]
        names = ["id", "kind", "for", "from", "to", "what", "reason", "author", "at", "undone_by"]
        show_table(
            pl.DataFrame(rows, names, orient="row", infer_schema_length=None),
            format,
            "There are no decisions.",
        )


@decide.command()
def undo(
    ids: Annotated[list[int], typer.Argument(metavar="ID...", help="As `decide list` shows them.")],
    reason: Reason = "",
    author: Author = None,
    workspace: Folder = HERE,
) -> None:
    """Withdraw decisions. They stay in the history."""
    with opened(workspace, author) as shop:
        for each in shop.decisions.undo(*ids, reason=reason):
            typer.echo(f"Undid decision {each.id}, the {each}.")


@show.command()
def changes(limit: Limit = 20, format: Format = Printed.TABLE, workspace: Folder = HERE) -> None:
    """How the orders differ from those of the run before, by money, and why."""
    with opened(workspace) as shop:
        table = shop.changes()
        show_table(
            table.head(limit) if limit and format is Printed.TABLE else table, format, "No order has changed."
        )


@show.command()
def suppliers(format: Format = Printed.TABLE, workspace: Folder = HERE) -> None:
    """Each supplier's real lead time, punctuality and fill rate."""
    with opened(workspace) as shop:
        show_table(shop.suppliers(), format, "Nothing has been received in the last year.")


@show.command()
def classes(
    items: Annotated[bool, typer.Option("--items", help="A row for each item.")] = False,
    format: Format = Printed.TABLE,
    workspace: Folder = HERE,
) -> None:
    """The ABC and XYZ classes, and their service levels."""
    with opened(workspace) as shop:
        table, sales = shop.classes(), pl.col("yearly_sales")
        totals = table.group_by("abc", "xyz").agg(
            pl.len().alias("items"), sales.sum().round(), pl.mean("service_level").round(3)
        )
        show_table(
            table if items else totals.with_columns(share=(sales / sales.sum()).round(3)).sort("abc", "xyz"),
            format,
        )


@show.command()
def runs(format: Format = Printed.TABLE, workspace: Folder = HERE) -> None:
    """The runs that were kept, newest first."""
    with opened(workspace) as shop:
        rows = [
            (r.id, r.verb, r.created_at, r.author, r.as_of, r.pruned, str(r.folder)) for r in shop.runs.all()
        ]
        names = ["run", "verb", "at", "author", "as_of", "pruned", "folder"]
        show_table(
            pl.DataFrame(rows, names, orient="row", infer_schema_length=None), format, "There are no runs."
        )


@show.command()
def history(
    subject: Annotated[str | None, typer.Argument(metavar="[SUBJECT]", help="Such as PO-0012.")] = None,
    limit: Limit = 50,
    format: Format = Printed.TABLE,
    workspace: Folder = HERE,
) -> None:
    """Who did what, when and why, newest first."""
    with opened(workspace) as shop:
        table = shop.history(subject, limit=limit if limit and format is Printed.TABLE else None)
        show_table(table, format, "Nothing is on record.")


def _save(shop: Workspace, decision: Decision) -> None:
    (saved,) = shop.decisions.save(decision)
    typer.echo(f"Saved decision {saved.id}, the {saved}. It applies from the next run on.")
