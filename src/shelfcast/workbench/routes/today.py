"""The Today screen: what needs a decision, by money."""

from collections.abc import Callable
from typing import Any

import polars as pl
from fastapi import APIRouter

from shelfcast.reporting.wording.formatting import amount, day, spelled
from shelfcast.reporting.wording.order_line import stock_status
from shelfcast.workbench.routes.common import Json, Viewer, records
from shelfcast.workbench.snapshot import VIEWS, Snapshot

router = APIRouter(tags=["Today"])
SHOWN = 5  # rows of each list


@router.get("/today")
def today(caller: Viewer) -> Json:
    """For each kind of decision, its `count`, `value` and `units`, and the `rows` with most at stake."""
    snapshot = caller.bench.snapshot()
    run = snapshot.run
    answer = {
        "accuracy": run.values["accuracy"]["headline"],
        "notices": [spelled(n.message) for n in run.notices],
    }
    if snapshot.plan.orders is None:
        return Json(answer)
    table, suppliers = snapshot.table, snapshot.suppliers.filter(pl.col("lines") > 0)
    late = caller.shop.orders.table(late=True).with_columns(number="po", due="due_date")
    left = pl.col("units") - pl.col("received") - pl.col("cancelled")
    late = late.with_columns(units=left, value=pl.col("value").cast(pl.Float64) * left / pl.col("units"))
    held = pl.max_horizontal("order", "need")
    lists = {
        "suppliers": _ranked(suppliers) | {"lines": suppliers["lines"].sum()},
        "short": _items(
            snapshot, table.filter(VIEWS["short"]), pl.col("missed"), pl.col("missed_value"), _shortage
        ),
        "review": _items(snapshot, table.filter(VIEWS["review"]), held, held * pl.col("unit_cost"), _review),
        "excess": _items(
            snapshot, table.filter(VIEWS["excess"]), pl.col("excess"), pl.col("excess_value"), _excess
        ),
        "late": _ranked(late),
        "changes": _ranked(snapshot.changes.with_columns(units="change")),
    }
    return Json(answer | lists)


def _top(table: pl.DataFrame) -> tuple[dict[str, Any], pl.DataFrame]:
    value = table["value"].sum() if table["value"].count() else None
    top = table.sort(pl.col("value").abs(), pl.col("units").abs(), descending=True, nulls_last=True).head(
        SHOWN
    )
    return {"count": len(table), "value": value, "units": table["units"].sum()}, top


def _ranked(table: pl.DataFrame) -> dict[str, Any]:
    totals, top = _top(table)
    return totals | {"rows": records(top)}


def _items(
    snapshot: Snapshot,
    table: pl.DataFrame,
    units: pl.Expr,
    value: pl.Expr,
    detail: Callable[[dict[str, Any]], str],
) -> dict[str, Any]:
    totals, top = _top(table.with_columns(units=units, value=value))
    rows = [
        {name: row[name] for name in ("label", "description", "units", "value")}
        | {"detail": detail(row), "where": snapshot.catalogue.where(row["id"])}
        for row in top.iter_rows(named=True)
    ]
    return totals | {"rows": rows}


def _shortage(row: dict[str, Any]) -> str:
    return f"{stock_status(row)}; a new order arrives {day(row['arrival_date'])}"


def _review(row: dict[str, Any]) -> str:
    return str(row["review"][:1].upper() + row["review"][1:])


def _excess(row: dict[str, Any]) -> str:
    coming = f" and {amount(row['incoming'])} on order" if row["incoming"] else ""
    return f"{amount(row['on_hand'])} on hand{coming}, against {amount(row['recent_sales'])} sold lately"
