"""From a run's lines to numbered orders, one for each supplier and destination."""

from collections.abc import Collection, Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import flag
from shelfcast.core.text import counted, listed
from shelfcast.workspace.database import Reading, Writing
from shelfcast.workspace.line_edits import minimum_notices, term_notices
from shelfcast.workspace.order_rows import APPROVED, CANCELLED, DRAFT, Outdated, totals_of
from shelfcast.workspace.proposals import supplier_totals
from shelfcast.workspace.runs import StoredRun
from shelfcast.workspace.schema import order_lines, orders, runs

_ONE_ORDER = ("transfer", "supplier", "destination")


def approved_since(db: Reading, run: StoredRun) -> Sequence[sa.Row[Any]]:
    """The first few orders that were approved from other runs, and that this one does not know of."""
    unseen = orders.c.approved_revision > run.revision, orders.c.run != run.id, orders.c.status != CANCELLED
    return db.rows(orders.select().where(*unseen).order_by("id").limit(4))


def refuse_outdated(db: Reading, run: StoredRun) -> None:
    if later := approved_since(db, run):
        raise Outdated(
            f"Run {run.id} is out of date: it does not know of {listed((order.po for order in later), 3)}, "
            f"approved since from run {later[0].run}, and could buy the same goods again. Nothing was "
            "approved. Run `shelfcast order` again, and approve that."
        )


def chosen_lines(
    lines: pl.DataFrame, suppliers: Collection[str] | None, numbers: Collection[int] | None
) -> pl.DataFrame:
    if suppliers is not None:
        known = lines["supplier"].unique().sort()
        folded = {name.casefold(): name for name in known}
        for name in suppliers:
            if name.casefold() not in folded:
                raise InputError(
                    f"The run has no supplier {name!r}. It has {listed(filter(None, known), 10)}."
                )
        names = [name if name in known else folded[name.casefold()] for name in suppliers]
        lines = lines.filter(pl.col("supplier").is_in(names))
    return lines if numbers is None else lines.filter(pl.col("line").is_in(list(numbers)))


def make_drafts(db: Writing, run: StoredRun, lines: pl.DataFrame, prefix: str) -> list[int]:
    """Orders of the lines that are in none yet."""
    lines = lines.filter(pl.col("po").is_null(), pl.col("quantity") > 0).with_columns(
        order_id=pl.struct(_ONE_ORDER).rank("dense").cast(pl.Int64) + db.next_id(orders) - 1,
        promised_date="due_date",
        received=0.0,
        cancelled=0.0,
        version=0,
    )
    heads = lines.group_by(id="order_id").agg(
        pl.col(*_ONE_ORDER, "min_order_value").first(), pl.min("order_date")
    )
    heads = (
        heads.join(totals_of(lines), on="id")
        .sort("id")
        .with_columns(
            po=prefix + pl.col("id").cast(pl.String).str.zfill(4),
            run=run.id,
            status=pl.lit(DRAFT),
            author=pl.lit(db.author),
            sent_date=None,
            approved_revision=None,
            sent_revision=None,
        )
    )
    db.fill(orders, heads)
    db.fill(order_lines, lines)
    return heads["id"].to_list()


def approve_drafts(db: Writing, drafts: Sequence[sa.Row[Any]], reason: str) -> None:
    """An order that is approved after the day that its run planned it for is dated the day of approval."""
    dates = {
        "id": [order.id for order in drafts],
        "order_date": [max(o.order_date, db.today) for o in drafts],
    }
    changes = {
        "status": pl.lit(APPROVED),
        "author": pl.lit(db.author),
        "approved_revision": pl.lit(db.revision),
    }
    db.update(orders, pl.DataFrame(dates).with_columns(**changes))
    db.log("approve", [(order.po, in_words(order), reason) for order in drafts])


def in_words(order: sa.Row[Any]) -> str:
    worth = "" if order.value is None or order.transfer else f", worth {order.value:,.2f}"
    ends = f" from {order.supplier}" * bool(order.supplier) + f" to {order.destination}" * bool(
        order.destination
    )
    return f"{counted(order.units, 'unit')} on {counted(order.lines, 'line')}{ends}{worth}"


def approval_notices(db: Reading, run: StoredRun, lines: pl.DataFrame, taken: pl.DataFrame) -> list[Notice]:
    """What is worth a second look in the lines that were ``taken`` from all the run's ``lines``."""
    in_orders = pl.col("po").is_not_null() | pl.col("line").is_in(taken["line"].implode())
    totals = supplier_totals(lines.join(taken, on="supplier", how="semi").filter(in_orders))
    notices = [*term_notices(taken.filter(pl.col("version") > 0)), *minimum_notices(totals)]
    if len(left := lines.filter(pl.col("line") >= len(run.proposed), ~in_orders, pl.col("quantity") > 0)):
        message = (
            f"These orders count on spare stock being moved from {listed(left['supplier'].unique().sort())}, "
            f"which is not yet approved. `shelfcast po approve {flag('all')}` takes those moves too."
        )
        notices.append(Notice("transfers-unapproved", message))
    if (budget := run.record["settings"].get("budget")) is not None:
        today = runs.c.as_of == run.as_of, ~orders.c.transfer, orders.c.status.not_in([DRAFT, CANCELLED])
        spent = sum(value or 0 for (value,) in db.rows(sa.select(orders.c.value).join(runs).where(*today)))
        message = f"The orders of {run.as_of} now come to {spent:,.2f}, over the budget of {budget:,.2f}."
        notices += [Notice("over-budget", message)] if round(float(spent) - budget, 2) > 0 else []
    return notices
