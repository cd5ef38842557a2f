"""The lines that a run proposes, as planners have edited them, until they are approved."""

import heapq
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
import sqlalchemy as sa

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option
from shelfcast.core.text import counted
from shelfcast.storage.atomic_folder import digest
from shelfcast.workspace import schema
from shelfcast.workspace.database import Reading, Writing
from shelfcast.workspace.items import Items, joined, positions, shown
from shelfcast.workspace.line_edits import (
    Conflict,
    LineEdit,
    broken_terms,
    edited,
    minimum_notices,
    term_notices,
)
from shelfcast.workspace.order_rows import amounts_of
from shelfcast.workspace.runs import Runs, StoredRun
from shelfcast.workspace.store import Store

if TYPE_CHECKING:
    from shelfcast.inventory.ordering import OrderPlan

_SHOWN = """item_id line description supplier destination transfer supplier_sku quantity due_date
    unit_cost value proposed proposed_date order_date pack_size moq warning review reason author version po
    status"""
_MOST_FILL_DAYS = 182  # of demand: as in the run itself, more than half a year's is for the buyer to decide
_MOST_FILL_STEPS = 10_000


@dataclass(frozen=True, eq=False)
class Edited:
    """The ``lines`` that changed, as `Proposals.lines` gives them, and the terms that they now break."""

    lines: pl.DataFrame
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Proposals:
    """Each method takes the number of a ``run``. By default it is the latest that proposes orders."""

    store: Store
    runs: Runs

    def lines(self, run: int | None = None) -> pl.DataFrame:
        """The keys and today's state of every line, in the order of the run's own table.

        ``quantity``, ``due_date`` and ``value`` follow the edits, and ``proposed`` and ``proposed_date`` do
        not. ``warning`` names a broken pack or minimum. ``version`` counts a line's edits, and ``author``
        and ``reason`` are those of the last. ``po`` and ``status`` are null until it is in an order.
        """
        with self.store.reading() as db:
            stored = self.runs.proposing(db, run)
            return _for_people(db, current_lines(db, stored, transfers=True))

    def totals(self, run: int | None = None) -> pl.DataFrame:
        """For each supplier with anything to order: its ``lines``, ``units``, ``value`` and
        ``min_order_value``, and the lines ``waiting`` for approval."""
        with self.store.reading() as db:
            return supplier_totals(current_lines(db, self.runs.proposing(db, run), transfers=True))

    def edit(self, edits: Sequence[LineEdit], run: int | None = None) -> Edited:
        """Save all the edits or, on a `Conflict`, none. A broken pack or minimum gets a notice."""
        with self.store.writing() as db:
            stored = self.runs.proposing(db, run)
            changed, notices = edit_lines(db, stored, edits)
            return Edited(_for_people(db, changed), tuple(notices))

    def edits_from(self, plan: "OrderPlan", reason: str = "", run: int | None = None) -> list[LineEdit]:
        """The edits that would make the lines not yet ordered follow a plan that was worked out again."""
        with self.store.reading() as db:
            lines = current_lines(db, self.runs.proposing(db, run)).filter(pl.col("po").is_null())
        places = positions(joined(plan.inputs.stock.keys[plan.stock_rows]), lines["key"])
        return [
            LineEdit(lines["line"][place], units, due, reason, lines["version"][place])
            for place, (units, due) in zip(
                places.tolist(), plan.table["order", "arrival_date"].rows(), strict=True
            )
            if place >= 0
        ]

    def edits_to_minimum(self, supplier: str, run: int | None = None) -> list[LineEdit]:
        """The edits that would bring an order up to its supplier's minimum value. Each pack goes to the item
        whose stock would last the shortest time with it."""
        with self.store.reading() as db:
            lines = current_lines(db, self.runs.proposing(db, run))
        return _fill_to_minimum(lines.filter(pl.col("supplier") == supplier, ~pl.col("transfer")), supplier)

    def read_workbook(self, path: str | os.PathLike[str] | None = None, run: int | None = None) -> Edited:
        """Take the orders and dates that were typed over in a plan.xlsx. With no path, these are the run's
        own workbook and its copies, which approving reads by itself."""
        with self.store.writing() as db:
            stored = self.runs.proposing(db, run)
            changed, notices = take_workbooks(db, self.store, stored, None if path is None else Path(path))
            lines = current_lines(db, stored).filter(pl.col("line").is_in(changed))
            return Edited(_for_people(db, lines), tuple(notices))


def current_lines(db: Reading, run: StoredRun, transfers: bool = False) -> pl.DataFrame:
    """The run's lines with their edits, and the order that each is in. With ``transfers``, any moves of spare
    stock follow the lines of its order table."""
    edits, lines, orders = schema.line_edits, schema.order_lines, schema.orders
    typed = db.frame(edits.select().where(edits.c.run == run.id))
    own = lines.c.line, lines.c.order_id, lines.c.quantity.label("ordered"), lines.c.due_date.label("due")
    heads = sa.select(orders.c.id.label("order_id"), orders.c.po, orders.c.status).where(
        orders.c.run == run.id
    )
    ordered = db.frame(sa.select(*own).where(lines.c.run == run.id)).join(db.frame(heads), on="order_id")
    return (
        (run.with_transfers if transfers else run.proposed)
        .join(typed, on="line", how="left", maintain_order="left")
        .join(ordered, on="line", how="left", maintain_order="left")
        .with_columns(
            pl.col("author", "reason", "workbook", "typed").fill_null(""),
            pl.col("version").fill_null(0),
            run=pl.lit(run.id, pl.Int64),
            quantity=pl.coalesce("ordered", "quantity", "proposed"),
            due_date=pl.coalesce("due", "due_date", "proposed_date"),
        )
        .drop("ordered", "due")
    )


def supplier_totals(lines: pl.DataFrame) -> pl.DataFrame:
    lines = lines.filter(pl.col("quantity") > 0, pl.col("status").ne_missing("cancelled"))
    return (
        lines.with_columns(amounts_of(lines))
        .group_by("supplier", "transfer")
        .agg(
            lines=pl.len(),
            units=pl.sum("quantity"),
            value=pl.when(pl.col("value").count() > 0).then(pl.sum("value")),
            min_order_value=pl.max("min_order_value"),
            waiting=(pl.col("status").fill_null("draft") == "draft").sum(),
        )
        .sort("transfer", "supplier")
    )


def edit_lines(db: Writing, run: StoredRun, edits: Sequence[LineEdit]) -> tuple[pl.DataFrame, list[Notice]]:
    lines = current_lines(db, run, transfers=True)
    changed = edited(lines, edits, f"Run {run.id}").with_columns(author=pl.lit(db.author))
    if len(taken := changed.drop_nulls("po")):
        raise Conflict(
            f"{shown(taken['key'][0])} is in {taken['po'][0]} already. Nothing was saved. Edit that order.",
            taken["line"].to_list(),
        )
    save_edits(db, run.id, changed)
    db.log("edit", [(f"run {run.id}", change, why) for change, why in changed["change", "reason"].rows()])
    after = lines.join(changed, on="supplier", how="semi").update(changed["line", "quantity"], on="line")
    return changed.drop("change"), [*term_notices(changed), *minimum_notices(supplier_totals(after))]


def save_edits(db: Writing, run: int, lines: pl.DataFrame) -> None:
    table, rows = (
        schema.line_edits,
        lines.with_columns(run=pl.lit(run, pl.Int64)).select(schema.line_edits.c.keys()),
    )
    known = pl.col("line").is_in(
        db.frame(sa.select(table.c.line).where(table.c.run == run))["line"].implode()
    )
    db.update(table, rows.filter(known))
    db.fill(table, rows.filter(~known))


def take_workbooks(
    db: Writing, store: Store, run: StoredRun, path: Path | None = None
) -> tuple[list[int], list[Notice]]:
    """The lines that changed. What was typed counts once, so a second reading undoes no later edit."""
    changed: list[int] = []
    notices = []
    for file, own_run in [(path, True)] if path else _edited_workbooks(db, store, run):
        if run.verb != "order":
            if own_run:
                raise InputError(
                    f"{file} has been changed. Run `allocate` with it as {option('moves')}, so that your "
                    "moves are checked against the stock, and approve that run."
                )
            continue
        from shelfcast.workspace.edited_files import typed_orders

        lines, name = current_lines(db, run), str(file.resolve())
        cells = typed_orders(file, lines, Items.read(db).keys_of(lines["item_id"]), own_run)
        cells = cells.join(lines["line", "workbook", "typed", "po", "key", "quantity", "due_date"], on="line")
        restored = (pl.col("cell") == "") & (pl.col("workbook") == name)
        cells = cells.filter(pl.col("cell") != pl.col("typed"), (pl.col("cell") != "") | restored)
        differs = (pl.col("units") != pl.col("quantity")) | (pl.col("day") != pl.col("due_date"))
        for key, po in cells.drop_nulls("po").filter(differs)["key", "po"].head(10).rows():
            message = (
                f"{shown(key)} is in {po} already, so its change in {file.name} was left out. Edit the order."
            )
            notices.append(Notice("edit-too-late", message))
        if stale := cells["stale"].sum():
            message = f"Left out {counted(stale, 'edit')} in {file}, as what is on order has changed since."
            notices.append(Notice("edit-outdated", message))
        if len(cells := cells.filter(pl.col("po").is_null(), ~pl.col("stale"))):
            own, told = edit_lines(
                db, run, [LineEdit(*row) for row in cells["line", "units", "day", "why"].rows()]
            )
            marks = cells.select("line", typed="cell", workbook=pl.lit(name))
            save_edits(
                db, run.id, current_lines(db, run).join(marks, on="line", how="semi").update(marks, on="line")
            )
            changed.extend(own["line"])
            notices += [Notice("workbook-read", f"Took {counted(len(own), 'edit')} from {file}."), *told]
    return changed, notices


def _edited_workbooks(db: Reading, store: Store, run: StoredRun) -> list[tuple[Path, bool]]:
    """The workbooks of the day's runs that someone has saved, the latest last, and which are this run's."""
    table = schema.runs
    rows = db.rows(table.select().where((table.c.as_of == run.as_of) | (table.c.id > run.id)).order_by("id"))
    owners = {store.folder / name: (row, written) for row in rows for name, written in row.workbooks.items()}
    files = [
        (file, row.id == run.id)
        for file, (row, written) in owners.items()
        if (row.as_of, row.verb) == (run.as_of, run.verb) and file.is_file() and digest(file) != written
    ]
    return sorted(files, key=lambda pair: pair[0].stat().st_mtime)


def _for_people(db: Reading, lines: pl.DataFrame) -> pl.DataFrame:
    table = lines.with_columns(amounts_of(lines), warning=broken_terms()).select(_SHOWN.split())
    return Items.read(db, lines["item_id"]).beside(table)


def _fill_to_minimum(lines: pl.DataFrame, supplier: str) -> list[LineEdit]:
    if lines.is_empty():
        raise InputError(f"The run has no supplier called {supplier!r}.")
    lines = lines.cast({"unit_cost": pl.Float64, "min_order_value": pl.Float64})
    placed = lines.filter(pl.col("status").ne_missing("cancelled"))
    missing = (lines["min_order_value"][0] or 0) - float((placed["quantity"] * placed["unit_cost"]).sum())
    rows = lines.filter(
        pl.col("po").is_null(), pl.col("daily_demand") > 0, pl.col("unit_cost") > 0
    ).to_dicts()
    units, least_step = [row["quantity"] for row in rows], missing / _MOST_FILL_STEPS

    def next_step(at: int) -> tuple[float, int, float]:
        row, pack = rows[at], rows[at]["pack_size"] or 1
        wanted = max(units[at] + max(pack, least_step / row["unit_cost"]), row["moq"] or 0)
        wanted = pack * math.floor(wanted / pack + 1e-9)
        wanted += pack * (wanted < (row["moq"] or 0))
        fits = row["room"] is None or wanted <= row["room"]
        return (row["position"] + wanted) / row["daily_demand"] if fits else math.inf, at, wanted

    heapq.heapify(steps := [next_step(at) for at in range(len(rows))])
    while missing > 1e-9:
        if not steps or steps[0][0] > _MOST_FILL_DAYS:
            raise InputError(
                f"Even half a year's demand leaves {supplier} {missing:,.2f} short of its minimum. Choose "
                "the quantities by hand, or wait for a later order."
            )
        _, at, wanted = steps[0]
        missing, units[at] = missing - (wanted - units[at]) * rows[at]["unit_cost"], wanted
        heapq.heapreplace(steps, next_step(at))
    reason = "to reach the supplier's minimum"
    return [
        LineEdit(row["line"], new, None, reason, row["version"])
        for row, new in zip(rows, units, strict=True)
        if new != row["quantity"]
    ]
