"""The Forecast screen: the forecast by any grouping, and typing over it."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, Depends
from pydantic import Field
from starlette.responses import Response

from shelfcast.core.errors import InputError
from shelfcast.core.tables import beside_keys
from shelfcast.core.text import counted
from shelfcast.reporting.wording.formatting import amount
from shelfcast.reporting.xlsx import Worksheet
from shelfcast.workbench.pivot import EACH_SERIES, Measure, Pivot, steps_of
from shelfcast.workbench.routes.common import (
    MAX_ROWS,
    Body,
    Id,
    Json,
    Number,
    Page,
    Planner,
    Text,
    Viewer,
    Where,
    refuse_unseen,
    workbook,
)
from shelfcast.workbench.snapshot import Snapshot
from shelfcast.workspace.decision import Decision

router = APIRouter(tags=["Forecast"])


@dataclass(frozen=True)
class _Layout:
    where: Where
    by: Text = EACH_SERIES
    step: Text | None = None
    measure: Measure = "units"
    search: Text = ""

    def of(self, snapshot: Snapshot) -> Pivot:
        step = self.step or steps_of(snapshot.run.forecast.periods.freq)[0]
        return Pivot(snapshot, self.where, self.by, step, self.measure, self.search)


Layout = Annotated[_Layout, Depends()]


@router.get("/forecast")
def forecast(layout: Layout, page: Page, caller: Viewer) -> Json:
    """A row for each value of `by`, or with `*` each series. The first row and period are totals."""
    pivot = layout.of(snapshot := caller.bench.snapshot())
    rows = pivot.rows(page.offset, page.limit)
    for row in rows:
        keys = row.pop("keys")
        row["where"] = layout.where | ({} if row["id"] < 0 else keys)
    seen = max((each.id for each in snapshot.plan.decisions or ()), default=0)
    about = {"revision": snapshot.revision, "seen": seen, "step": pivot.step, "periods": pivot.periods}
    return Json(about | {"total": len(pivot), "rows": rows})


@router.get("/groups")
def groups(where: Where, caller: Viewer) -> Json:
    """The keys and attributes by which these series fall into groups, the likeliest first."""
    catalogue = caller.bench.snapshot().catalogue
    series = catalogue.rows(where)
    sizes = {name: len(np.unique(catalogue.groups(name)[series])) for name in catalogue.groupings}
    return Json({"groups": [name for name, size in sizes.items() if 1 < size < len(series)]})


@router.get("/forecast.xlsx")
def forecast_workbook(layout: Layout, caller: Viewer) -> Response:
    """The same table, all of it, for Excel."""
    pivot = layout.of(caller.bench.snapshot())
    table = pivot.frame().filter(pl.col("id") >= 0)
    keys = table["keys"].struct.unnest()
    names = ["Total", *(str(period["first"]) for period in pivot.periods[1:])]
    columns = [table["values"].arr.get(place).alias(name) for place, name in enumerate(names)]
    return workbook(
        "forecast.xlsx",
        Worksheet("Forecast", beside_keys(keys, columns), frozen=keys.width, marked=["Total"]),
    )


class Cell(Body):
    """With neither a value nor a percent, what was typed for this very group in these dates is undone."""

    where: dict[Text, Text] = Field(default_factory=dict)
    first: date
    last: date
    value: Number | None = Field(default=None, ge=0)
    percent: Number | None = Field(default=None, ge=-100, le=100_000)


class Cells(Body):
    """`seen` is from `GET /forecast`: a later change to the same cell by another answers 409."""

    cells: list[Cell] = Field(min_length=1, max_length=MAX_ROWS)
    measure: Measure = "units"
    reason: Text = ""
    seen: Id | None = None


@router.post("/forecast/edits")
def edit(given: Cells, caller: Planner) -> Json:
    """Set the total of a group over some dates, or change it by a percentage. The orders follow."""
    with caller.bench.changing() as snapshot:
        known, cleared = (
            caller.shop.decisions.all(),
            [c for c in given.cells if c.value is None and c.percent is None],
        )
        typed = [cell for cell in given.cells if cell.value is not None or cell.percent is not None]
        made = [_override(snapshot, cell, given) for cell in typed]
        refuse_unseen(known, made, given.seen)
        made = caller.shop.decisions.save(*made) if made else []
        # In a pasted block, a blank is a cell to leave alone.
        undone = [] if typed else [each.id for each in known if any(_lies_in(each, cell) for cell in cleared)]
        if undone:
            caller.shop.decisions.undo(*undone)
        after = caller.bench.snapshot()
    change = float(after.plan.mean.sum() - snapshot.plan.mean.sum())
    message = (
        f"The forecast {'rose' if change > 0 else 'fell'} by {amount(abs(change))} units."
        if abs(change) > 0.005
        else "The total forecast is as it was."
    )
    if not typed:
        message = (
            f"Took back {counted(len(undone), 'change')}. {message}"
            if undone
            else "Nothing was typed in this cell itself. Results lists every decision."
        )
    elif any(_held_back(after, each) for each in made):
        message += (
            " Numbers typed at a finer level, or days when it is not on sale, keep it from your figure."
        )
    return Json({"made": [each.id for each in made], "undone": undone, "message": message})


def _override(snapshot: Snapshot, cell: Cell, given: Cells) -> Decision:
    snapshot.catalogue.rows(cell.where)
    if cell.percent is not None:
        return snapshot.plan.changed_by(cell.percent, cell.where, cell.first, cell.last, given.reason)
    at, units = snapshot.plan.cells(cell.where, cell.first, cell.last), cell.value or 0
    if given.measure == "money":
        mean, prices = snapshot.plan.mean[at], snapshot.catalogue.prices[at]
        if not (price := float((mean * prices).sum() / mean.sum() if mean.any() else prices.mean())):
            raise InputError("These items have no price. Type their forecast in units.")
        units = round(units / price, 4)
    return Decision.override(cell.where, total=units, first=cell.first, last=cell.last, reason=given.reason)


def _lies_in(decision: Decision, cell: Cell) -> bool:
    within = cell.first <= (decision.first or date.min) and (decision.last or date.max) <= cell.last
    return decision.kind == "override" and decision.scope == cell.where and within


def _held_back(snapshot: Snapshot, decision: Decision) -> bool:
    assert decision.first and decision.last
    reached = snapshot.plan.mean[snapshot.plan.cells(decision.scope, decision.first, decision.last)].sum()
    return bool(abs(reached - decision.content.get("total", reached)) > 0.01)
