"""The Buy and Items screens: the lines, their totals, and changes to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Depends
from pydantic import Field
from starlette.responses import Response

from shelfcast.core.errors import InputError
from shelfcast.core.tables import beside_keys
from shelfcast.core.text import listed
from shelfcast.reporting.wording.formatting import title
from shelfcast.reporting.xlsx import Worksheet
from shelfcast.workbench.catalogue import matching
from shelfcast.workbench.routes.common import (
    Body,
    Caller,
    Id,
    Json,
    Number,
    Page,
    Planner,
    Text,
    Viewer,
    ordered,
    records,
    workbook,
)
from shelfcast.workbench.snapshot import SHOWN, SPARE, VIEWS, Snapshot
from shelfcast.workspace.following import line_edit
from shelfcast.workspace.line_edits import Conflict, LineEdit

router = APIRouter(tags=["Lines"])
_EXPORTED = """description supplier supplier_sku order order_value proposed need on_hand incoming
    recent_sales forecast cover_days stockout_date arrival_date pack_size unit_cost missed_value excess_value
    review reason po"""


@dataclass(frozen=True)
class _Filter:
    view: Literal["all", "stocked", "order", "review", "edited", "short", "excess"] = "all"
    supplier: Text | None = None
    search: Text = ""
    sort: Text = "id"

    def within(self, snapshot: Snapshot) -> pl.DataFrame:
        """The supplier's lines that match the search, in any view."""
        table = snapshot.table
        if self.supplier is not None and snapshot.lines is not None:
            table = table.filter(supplier_id=self.supplier)
        return table.filter(matching(table["words"], self.search)) if self.search else table

    def shown(self, snapshot: Snapshot, within: pl.DataFrame) -> pl.DataFrame:
        return ordered(
            within if snapshot.lines is None else within.filter(VIEWS[self.view]), self.sort, SHOWN
        )


Filter = Annotated[_Filter, Depends()]


def _counts(snapshot: Snapshot, within: pl.DataFrame) -> dict[str, int]:
    if snapshot.lines is None:
        return {}
    return {"all": len(within)} | within.select(**{n: v.sum() for n, v in VIEWS.items() if n != "all"}).row(
        0, named=True
    )


@router.get("/lines")
def lines(chosen: Filter, page: Page, caller: Viewer) -> Json:
    """A page of the lines. `sort` is a field, after a minus sign for the largest first."""
    snapshot = caller.bench.snapshot()
    if chosen.supplier == SPARE and snapshot.lines is not None:
        return Json(page.of(snapshot.moves) | {"run": snapshot.run.id})
    table = chosen.shown(snapshot, within := chosen.within(snapshot))
    money = [
        name
        for name in ("order_value", "stock_value", "missed_value", "excess_value")
        if name in table.columns
    ]
    return Json(
        {
            "run": snapshot.run.id,
            "total": len(table),
            "counts": _counts(snapshot, within),
            "sums": {name: table[name].sum() for name in money},
            "rows": snapshot.rows(table.slice(page.offset, page.limit), words=True),
        }
    )


@router.get("/lines.xlsx")
def lines_workbook(chosen: Filter, caller: Viewer) -> Response:
    """The same lines, all of them, for Excel."""
    snapshot = caller.bench.snapshot()
    table = chosen.shown(snapshot, chosen.within(snapshot))
    keys = snapshot.catalogue.keys[table["id"]]
    columns = [table[name].alias(title(name)) for name in _EXPORTED.split() if name in table.columns]
    formats = {"Order value": "#,##0.00", "Unit cost": "#,##0.00"}
    return workbook(
        "lines.xlsx", Worksheet("Lines", beside_keys(keys, columns), formats, keys.width, ["Order"])
    )


@router.get("/suppliers")
def suppliers(chosen: Filter, caller: Viewer) -> Json:
    """What waits for approval from each supplier, against its minimum and the budget, with its `seal`."""
    snapshot = caller.bench.snapshot()
    limit, table = snapshot.orders.inputs.options.budget, snapshot.suppliers
    seals = snapshot.seals(table["id"].to_list())
    total = {
        name: table[name].sum() if table[name].count() else None
        for name in ("lines", "units", "value", "to_review")
    }
    budget = None
    if limit is not None:
        placed = caller.shop.orders.table().filter(
            pl.col("run").is_in(
                [run.id for run in caller.shop.runs.all() if run.as_of == snapshot.run.as_of]
            ),
            ~pl.col("transfer") & (pl.col("status") != "cancelled"),
        )
        budget = {"limit": limit, "spent": float(placed["value"].sum()) + float(total["value"] or 0)}
    return Json(
        {
            "revision": snapshot.revision,
            "rows": [row | {"seal": seals[row["id"]]} for row in records(table)],
            "all": total | {"id": None, "label": "All suppliers"},
            "budget": budget,
            "counts": _counts(snapshot, chosen.within(snapshot)),
        }
    )


class Edit(Body):
    """With neither a quantity nor a percent, the line goes back to the proposal."""

    id: Id
    version: Id
    quantity: Number | None = None
    percent: Number | None = Field(default=None, ge=-100)
    reason: Text | None = None


class Edits(Body):
    run: Id
    edits: list[Edit] = Field(min_length=1)
    reason: Text = ""


@router.post("/lines/edits")
def edit(given: Edits, caller: Planner) -> Json:
    """Change all these lines, or none. An old `version` answers 409, with the `rows` as they now are."""
    with caller.bench.changing(given.run) as snapshot:
        known = _lines_by_id(snapshot, [each.id for each in given.edits])
        edits = [
            line_edit(known[each.id], each.quantity, each.percent, each.version, each.reason or given.reason)
            for each in given.edits
        ]
        return _saved(caller, snapshot, edits)


class PastedRow(Body):
    keys: list[Text]
    quantity: Number


class Pasted(Body):
    """Unless `seen` has its version by its id, a line that another person has typed over answers 409."""

    run: Id
    seen: dict[Id, Id] = Field(default_factory=dict)
    rows: list[PastedRow] = Field(min_length=1)


@router.post("/lines/paste")
def paste(given: Pasted, caller: Planner) -> Json:
    """Set quantities by the items' codes. Each row's `keys` must hold all the keys of exactly one line."""
    with caller.bench.changing(given.run) as snapshot:
        found = snapshot.catalogue.lines_named([row.keys for row in given.rows])
        if strangers := [
            " ".join(row.keys) for row, line in zip(given.rows, found, strict=True) if line is None
        ]:
            names = listed(snapshot.orders.inputs.stock.keys.columns)
            raise InputError(
                f"No single line matches {listed(strangers)}. Paste {names}, then the quantity. "
                "Nothing was pasted."
            )
        ids = [line for line in found if line is not None]
        if len(set(ids)) < len(ids):
            raise InputError("An item is in the pasted rows twice. Nothing was pasted.")
        known = _lines_by_id(snapshot, ids)
        edits = []
        for line, row in zip(map(known.__getitem__, ids), given.rows, strict=True):
            unseen = line["version"] if line["edited_by"] in (None, caller.visitor.name) else 0
            edits.append(line_edit(line, row.quantity, None, given.seen.get(line["id"], unseen), "pasted"))
        return _saved(caller, snapshot, edits)


class Fill(Body):
    run: Id
    supplier: Text


@router.post("/lines/fill")
def fill(given: Fill, caller: Planner) -> Json:
    """Add packs of whatever is needed soonest, until the supplier's minimum is met."""
    with caller.bench.changing(given.run, settled=True) as snapshot:
        edits = caller.shop.proposals.edits_to_minimum(given.supplier.removeprefix("buy:"), snapshot.run.id)
        return _saved(caller, snapshot, edits)


def _lines_by_id(snapshot: Snapshot, ids: Sequence[int]) -> dict[int, dict[str, Any]]:
    if strangers := [line for line in ids if line >= len(snapshot.orders.table)]:
        raise InputError(f"The plan has no line {strangers[0]}.")
    rows = snapshot.table.select("id", "order", "proposed", "pack_size", "version", "reason", "edited_by")[
        list(ids)
    ]
    return {row["id"]: row for row in rows.iter_rows(named=True)}


def _saved(caller: Caller, snapshot: Snapshot, edits: Sequence[LineEdit]) -> Json:
    """The edited ``rows``, and the edits that would ``undo`` this."""
    ids = list(dict.fromkeys(edit.line for edit in edits))
    try:
        if edits:
            caller.shop.proposals.edit(edits, snapshot.run.id)
    except Conflict as conflict:
        after = caller.bench.snapshot(snapshot.run.id)
        return Json(
            {"error": str(conflict), "rows": after.rows(after.table[list(conflict.lines)], words=True)}, 409
        )
    before, after = _lines_by_id(snapshot, ids), caller.bench.snapshot(snapshot.run.id)
    rows = after.rows(after.table[ids], words=len(ids) <= 100) if ids else []
    undo = [
        {"id": row["id"], "version": row["version"], "quantity": old["order"], "reason": old["reason"]}
        for row in rows
        for old in [before[row["id"]]]
    ]
    return Json({"rows": rows, "undo": undo})
