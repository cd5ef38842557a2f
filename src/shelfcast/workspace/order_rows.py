"""The rows of the order book: statuses, money, finding orders by number, and keeping their totals right."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

import polars as pl
import sqlalchemy as sa

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.text import listed
from shelfcast.reporting.purchase_orders.document import line_amount
from shelfcast.workspace.database import MONEY, Reading, Writing
from shelfcast.workspace.schema import order_lines, orders

STATUSES = "draft", "approved", "sent", "part received", "received", "cancelled"
DRAFT, APPROVED, SENT, PART_RECEIVED, RECEIVED, CANCELLED = STATUSES
OPEN = [APPROVED, SENT, PART_RECEIVED]
IS_OPEN = orders.c.status.in_(OPEN)
DIGITS = 6  # of a quantity, so that kilograms which add up to an order leave nothing open
OPEN_UNITS = (pl.col("quantity") - pl.col("received") - pl.col("cancelled")).round(DIGITS).clip(0)

Numbers = str | int | Iterable[str | int]  # one order or several, each as "PO-0012" or as 12


class Outdated(InputError):
    """Orders were approved that this run did not know of, so its own could buy the same goods again."""


@dataclass(frozen=True)
class Outcome:
    """The ``orders`` that a change made or touched, by number, and what its author should hear."""

    orders: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()


def as_money(amounts: pl.Expr) -> pl.Expr:
    """Floats as the decimals that they were read from."""
    return amounts.fill_nan(None).round(DIGITS).cast(pl.String).cast(MONEY)


def amounts_of(lines: pl.DataFrame) -> pl.Series:
    """Each line's amount, as its documents show it."""
    amounts = [
        line_amount(Decimal(repr(units)), cost)
        for units, cost in lines.select("quantity", "unit_cost").rows()
    ]
    return pl.Series("value", amounts, pl.Decimal(28, 2))


def totals_of(lines: pl.DataFrame) -> pl.DataFrame:
    """The columns of each order that sum up its lines. It is due when the first open line is."""
    due = pl.col("due_date")
    return (
        lines.with_columns(amounts_of(lines))
        .group_by(id="order_id")
        .agg(
            pl.col("received", "cancelled").sum().round(DIGITS),
            lines=(pl.col("quantity") > 0).sum(),
            units=pl.sum("quantity").round(DIGITS),
            open=OPEN_UNITS.sum(),
            value=pl.when(pl.col("value").count() > 0).then(pl.sum("value")),
            due_date=pl.coalesce(due.filter(OPEN_UNITS > 0).min(), due.max()),
        )
    )


def settle(db: Writing, found: Sequence[sa.Row[Any]], lines: pl.DataFrame) -> None:
    """Bring the totals and statuses of these orders into line with all of their ``lines``."""
    unreceived = {o.id: DRAFT if o.status == DRAFT else SENT if o.sent_date else APPROVED for o in found}
    some, done = pl.col("received") > 0, pl.col("open") == 0
    status = (
        pl.when(some & done)
        .then(pl.lit(RECEIVED))
        .when(some)
        .then(pl.lit(PART_RECEIVED))
        .when(done)
        .then(pl.lit(CANCELLED))
        .otherwise(pl.col("id").replace_strict(unreceived, return_dtype=pl.String))
    )
    db.update(orders, totals_of(lines).with_columns(status=status).drop("open"))


def find_orders(
    db: Reading, numbers: Numbers, statuses: Sequence[str] = STATUSES, verb: str = ""
) -> list[sa.Row[Any]]:
    """The orders with these numbers. One with another status cannot be what the ``verb`` says."""
    wanted = [str(n).strip() for n in ([numbers] if isinstance(numbers, str | int) else numbers)]
    ids = {
        text: int(digits[1]) for text in wanted if (digits := re.fullmatch(r"(?i)(?:po-?)?(\d{1,9})", text))
    }
    query = orders.select().where(orders.c.po.in_(wanted) | orders.c.id.in_(list(ids.values())))
    rows = db.rows(query)
    known = {row.id: row for row in rows} | {row.po: row for row in rows}
    found = {}
    for text in wanted:
        if (order := known.get(text) or known.get(ids.get(text))) is None:
            raise InputError(f"There is no order {text[:60]!r}. `shelfcast po list` lists them.")
        if order.status not in statuses:
            raise InputError(
                f"{order.po} is {order.status}, and only an order that is {listed(statuses, last='or')} can "
                f"be {verb}. Nothing was changed."
            )
        found[order.id] = order
    return list(found.values())


def lines_of(db: Reading, found: Sequence[sa.Row[Any]]) -> pl.DataFrame:
    """All columns of these orders' lines, with each one's ``po``."""
    numbers = {order.id: order.po for order in found}
    lines = db.frame(order_lines.select().where(order_lines.c.order_id.in_(list(numbers))))
    po = pl.col("order_id").replace_strict(numbers, return_dtype=pl.String)
    return lines.sort("order_id", "line").with_columns(po=po)


def as_day(value: date | str) -> date:
    try:
        return date.fromisoformat(str(value)[:10] if isinstance(value, date) else value.strip())
    except ValueError:
        raise InputError(f"{value!r} is not a date. Write it like 2025-03-31.") from None
