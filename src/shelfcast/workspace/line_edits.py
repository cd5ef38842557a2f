"""A change to a line's quantity or date, be it proposed or ordered, and the terms that it may break."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import polars as pl

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.text import counted
from shelfcast.workspace.items import shown
from shelfcast.workspace.order_rows import DIGITS, as_day

_LARGEST = 1e12  # the limit of the stock file
_MOST_NOTICES = 10
AS_PROPOSED = "as proposed"  # the reason of an edit that only keeps a line in step with the decisions
BY_HAND = (pl.col("version") > 0) & (pl.col("reason") != AS_PROPOSED)


@dataclass(frozen=True)
class LineEdit:
    """What is None stays as it is. With the ``version`` that its author saw, the edit is refused if anyone
    has changed the line since."""

    line: int
    quantity: float | None = None
    due_date: date | str | None = None
    reason: str = ""
    version: int | None = None


class Conflict(InputError):
    """Someone else changed these ``lines`` first. Nothing was changed."""

    def __init__(self, message: str = "", lines: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.lines = tuple(lines)


def edited(lines: pl.DataFrame, edits: Sequence[LineEdit], owner: str) -> pl.DataFrame:
    """The ``lines`` that the edits change, as they become, each with its ``reason`` and ``change``.

    The lines have a ``key``, a ``version`` and an ``order_date``. ``owner`` names them all in a message.
    """
    named = lines.filter(pl.col("line").is_in([edit.line for edit in edits]))
    before = {row["line"]: row for row in named.iter_rows(named=True)}
    if strangers := [edit.line for edit in edits if edit.line not in before]:
        raise InputError(f"{owner} has no line {strangers[0]}.")
    if stale := [edit.line for edit in edits if edit.version not in (None, before[edit.line]["version"])]:
        row = before[stale[0]]
        others = f", as was {counted(len(stale) - 1, 'other line')}" * (len(stale) > 1)
        raise Conflict(
            f"{shown(row['key'])} was changed by {row.get('author') or 'someone else'} meanwhile{others}: "
            f"it is now {row['quantity']:,.10g}, due {row['due_date']}. Nothing was saved.",
            stale,
        )
    after = {line: dict(row) for line, row in before.items()}
    for edit in edits:
        row = after[edit.line]
        if edit.quantity is not None:
            if not (math.isfinite(edit.quantity) and 0 <= edit.quantity <= _LARGEST):
                raise InputError(
                    f"{shown(row['key'])} cannot have the quantity {edit.quantity}. Give 0 or more."
                )
            row["quantity"] = round(float(edit.quantity), DIGITS)
        if edit.due_date is not None and (due := as_day(edit.due_date)) != row["due_date"]:
            if due < row["order_date"]:
                raise InputError(
                    f"{shown(row['key'])} cannot be due on {due}, before it is ordered on "
                    f"{row['order_date']}."
                )
            row["due_date"] = due
        row["reason"] = edit.reason
    changed = [
        row | {"version": row["version"] + 1, "change": f"{shown(row['key'])}: {words}"}
        for line, row in after.items()
        if (words := ", ".join(_changes(before[line], row)))
    ]
    return pl.DataFrame(changed, {**lines.schema, "reason": pl.String, "change": pl.String})


def _changes(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    if old["quantity"] != new["quantity"]:
        yield f"{old['quantity']:,.10g} became {new['quantity']:,.10g}"
    if old["due_date"] != new["due_date"]:
        yield f"due {new['due_date']} in place of {old['due_date']}"


def broken_terms() -> pl.Expr:
    """Why a line's quantity does not fit its pack or minimum; empty if it does."""
    units, packs = pl.col("quantity"), pl.col("quantity") / pl.col("pack_size")

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.String).str.strip_suffix(".0")

    broken = (
        pl.when((packs - packs.round()).abs() > 10**-DIGITS).then(
            "not whole packs of " + number("pack_size")
        ),
        pl.when((units > 0) & (units < pl.col("moq"))).then("under the minimum of " + number("moq")),
    )
    return pl.concat_str(broken, separator=" and ", ignore_nulls=True)


def term_notices(lines: pl.DataFrame) -> list[Notice]:
    broken = lines.select("key", "quantity", why=broken_terms()).filter(pl.col("why") != "")
    messages = [
        f"{shown(key)}: {units:,.10g} is {why}." for key, units, why in broken.head(_MOST_NOTICES).rows()
    ]
    if len(broken) > _MOST_NOTICES:
        messages.append(
            f"A pack or a minimum is broken on {counted(len(broken) - _MOST_NOTICES, 'more line')}."
        )
    return [Notice("terms-broken", message) for message in messages]


def minimum_notices(totals: pl.DataFrame) -> list[Notice]:
    """For each ``supplier`` whose ``value`` is under its ``min_order_value``."""
    rows: list[tuple[str, Decimal | None, Decimal | None]] = totals.select(
        "supplier", "value", "min_order_value"
    ).rows()
    return [
        Notice(
            "under-minimum", f"{supplier}'s order is worth {value:,.2f}, under its minimum of {least:,.2f}."
        )
        for supplier, value, least in rows
        if value and least and value < least
    ]
