"""The Budget screen: the open-to-buy, and setting its budgets."""

from datetime import date

import numpy as np
import polars as pl
from fastapi import APIRouter
from pydantic import Field

from shelfcast.core.errors import InputError
from shelfcast.storage.atomic_folder import explained
from shelfcast.workbench.routes.common import MAX_ROWS, Body, Json, Number, Planner, Text, Viewer, records
from shelfcast.workbench.snapshot import Snapshot

router = APIRouter(tags=["Season"])
_MOST_GROUPS = 50


@router.get("/budget")
def budget(caller: Viewer) -> Json:
    """The run's open-to-buy at cost, by group and month. Before any budgets, the rows that could have one."""
    snapshot = caller.bench.snapshot()
    run = snapshot.run
    table = _blank(snapshot)
    if "open_to_buy" in run.table_names:
        table = _with_the_rest(run.table("open_to_buy").filter(valued_at="cost"), table, snapshot)
    groups = table[:, : table.get_column_index("month")].select(pl.all().cast(pl.String))
    wheres = groups.to_dicts() if groups.width else [{}] * len(table)
    rows = [
        row
        | {
            "id": place,
            "where": where,
            "label": " · ".join(filter(None, where.values())) or "All other items",
        }
        for place, (row, where) in enumerate(zip(records(table.drop(groups.columns)), wheres, strict=True))
    ]
    return Json({"rows": rows, "total": len(rows)})


def _blank(snapshot: Snapshot) -> pl.DataFrame:
    series, starts = snapshot.catalogue.series, snapshot.run.forecast.periods.starts()
    months = pl.DataFrame({"month": np.unique(starts.astype("M8[M]")).astype("M8[D]")})
    for name in snapshot.catalogue.groupings[:1]:
        if len(groups := series.select(name).unique().sort(name)) <= _MOST_GROUPS:
            return groups.join(months, how="cross", maintain_order="left_right")
    return months


def _with_the_rest(table: pl.DataFrame, blank: pl.DataFrame, snapshot: Snapshot) -> pl.DataFrame:
    """With the budgets of months outside the forecast, which saving must keep, and groups with none."""
    budgets = snapshot.orders.inputs.stock.budgets
    assert budgets
    examples, months = np.unique(budgets.group, return_index=True)[1], budgets.months.astype("M8[D]")
    given = pl.DataFrame(
        {"month": np.tile(months, len(examples)), "budget": budgets.amount[examples].ravel()}
    )
    names = [*budgets.labels.columns, "month"]
    if budgets.labels.width:
        given = budgets.labels[np.repeat(examples, len(months))].cast(pl.String).hstack(given)
    table = table.with_columns(pl.col(names[:-1]).cast(pl.String))
    others = [given.drop_nans("budget")] * (not budgets.at_retail) + [blank] * (blank.columns == names)
    rows = pl.concat([table, *others], how="diagonal_relaxed").unique(
        names, keep="first", maintain_order=True
    )
    return rows.sort(names, nulls_last=True)


class Budget(Body):
    where: dict[Text, Text | None]
    month: date
    budget: Number = Field(ge=0)


class Budgets(Body):
    rows: list[Budget] = Field(max_length=MAX_ROWS)


@router.post("/budget")
def set_budgets(given: Budgets, caller: Planner) -> Json:
    """Replace all the budgets, at cost, and start a run that keeps within them."""
    inputs, known, path = caller.bench.inputs, caller.bench.snapshot().catalogue.series.columns, None
    for name in {name for row in given.rows for name in row.where} - {*known, "supplier"}:
        raise InputError(f"There is no key or attribute called {name!r}.")
    if (budgets := caller.bench.snapshot().orders.inputs.stock.budgets) and budgets.at_retail:
        raise InputError(
            "These budgets are at retail. Change them in their file, and drop it on the Data screen."
        )
    if given.rows:
        rows = [row.where | {"month": f"{row.month:%Y-%m}", "budget": row.budget} for row in given.rows]
        with explained((path := inputs.place_for("open_to_buy", "budgets.parquet")).parent):
            path.parent.mkdir(parents=True)
            pl.DataFrame(rows, infer_schema_length=None).write_parquet(path)
    inputs.use("open_to_buy", path)
    return Json(caller.start("run").to_dict())
