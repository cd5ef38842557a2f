"""The season's screens: transfers, markdowns and the open-to-buy."""

import zlib
from datetime import date
from typing import Any, Literal

import numpy as np
import polars as pl
from fastapi import APIRouter
from pydantic import Field
from starlette.responses import Response

from shelfcast.core.errors import InputError
from shelfcast.merchandising.markdowns import MarkdownPlan
from shelfcast.reporting.wording.formatting import labels, spelled
from shelfcast.reporting.xlsx import Worksheet
from shelfcast.workbench.bench import Replaced
from shelfcast.workbench.catalogue import matching, searchable
from shelfcast.workbench.routes.buy import Edits
from shelfcast.workbench.routes.common import (
    MAX_ROWS,
    Approver,
    Body,
    Caller,
    Id,
    Json,
    Number,
    Page,
    Planner,
    Text,
    Viewer,
    records,
    workbook,
)
from shelfcast.workspace.following import line_edit
from shelfcast.workspace.line_edits import Conflict
from shelfcast.workspace.runs import StoredRun
from shelfcast.workspace.season_plans import PriceChange, with_changes, with_quantities

router = APIRouter(tags=["Season"])
_OPTIONS = {
    "allocate": ("transfer_cost", "reserve"),
    "markdown": ("ladder", "max_changes", "floor", "elasticity"),
}


def _latest(caller: Caller, verb: str, number: int | None = None) -> StoredRun:
    if (run := caller.shop.runs.latest(verb)) is None:
        raise InputError("There is no such plan yet. Make one first.")
    if number not in (None, run.id):
        raise Replaced("A newer plan has replaced this one, so nothing was saved. Look at the new one.")
    return run


@router.get("/season/{verb}")
def about(verb: Literal["allocate", "markdown"], caller: Viewer) -> Json:
    """The options of `allocate` or `markdown`, and its latest `run` if it has one."""
    run, stored = caller.shop.runs.latest(verb), caller.shop.settings.read().get(verb, {})
    facts = run and {
        "id": run.id,
        "created": run.created_at,
        "notices": [spelled(n.message) for n in run.notices],
    }
    return Json({"run": facts, "options": {name: stored.get(name) for name in _OPTIONS[verb]}})


@router.post("/season/{verb}")
def start(
    verb: Literal["allocate", "markdown"], options: dict[str, Text | Number | None], caller: Planner
) -> Json:
    """Keep these options, and start a job that makes the plan."""
    for name in options.keys() - set(_OPTIONS[verb]):
        raise InputError(f"{name!r} cannot be set from the browser. Set it in shelfcast.toml.")
    caller.shop.settings.update(options, verb)
    return Json(caller.start("season", verb=verb).to_dict())


def _moves(caller: Caller, run: StoredRun) -> pl.DataFrame:
    """Each proposed move as it stands, with the gain of its present quantity."""
    table = run.transfers.table
    keys = table[:, : table.get_column_index("from")]
    if table.is_empty():
        return pl.DataFrame(schema={"id": pl.Int64, "order": pl.Float64, "gain": pl.Float64, "po": pl.String})
    lines = caller.shop.proposals.lines(run.id)
    judged = with_quantities(run.transfers, lines["quantity"]).table
    judged = judged.select("gain", "review", id=lines["line"].filter(lines["quantity"] > 0))
    own = lines.select("description", "proposed", "pack_size", "version", "po", id="line", order="quantity")
    named = own.with_columns(labels(keys), *table["from", "to", "reason"], where=keys.to_struct())
    return named.join(judged, on="id", how="left", maintain_order="left")


def _waiting(moves: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    waiting = moves.filter(pl.col("po").is_null(), pl.col("order") > 0)
    return waiting, f"{zlib.crc32(waiting['id', 'order'].write_csv().encode()):08x}"


@router.get("/transfers")
def transfers(page: Page, caller: Viewer, search: Text = "") -> Json:
    """The moves of the latest allocation, and the totals and `seal` of those that wait for approval."""
    moves = _moves(caller, _latest(caller, "allocate"))
    waiting, seal = _waiting(moves)
    if search and len(moves):
        words = moves.select(
            pl.concat_str("label", "description", "from", "to", separator=" ", ignore_nulls=True)
        )
        moves = moves.filter(matching(searchable(words.to_series()), search))
    totals = {
        "lines": len(waiting),
        "units": waiting["order"].sum(),
        "gain": waiting["gain"].sum(),
        "seal": seal,
    }
    return Json(page.of(moves) | {"waiting": totals})


@router.post("/transfers/edits")
def edit_transfers(given: Edits, caller: Planner) -> Json:
    """Change moves, as `/lines/edits` changes lines. Moving more than is there is refused."""
    with caller.bench.changing():
        moves = _moves(caller, run := _latest(caller, "allocate", given.run))
        if any(each.id >= len(moves) for each in given.edits):
            raise InputError("The plan has no such move.")
        edits = [
            line_edit(moves.row(e.id, named=True), e.quantity, e.percent, e.version, given.reason)
            for e in given.edits
        ]
        with_quantities(
            run.transfers,
            moves["order"].clone().scatter([e.line for e in edits], [e.quantity for e in edits]),
        )
        caller.shop.proposals.edit(edits, run.id)
    return Json({})


class SealedRun(Body):
    run: Id
    seal: Text


@router.post("/transfers/approve")
def approve_transfers(given: SealedRun, caller: Approver) -> Json:
    """Make the waiting moves into transfer orders, with pick lists."""
    with caller.bench.changing():
        waiting, seal = _waiting(_moves(caller, _latest(caller, "allocate", given.run)))
        if seal != given.seal or waiting.is_empty():
            raise Conflict("These moves have changed since you looked. Nothing was approved. Look again.")
        return Json({"numbers": caller.shop.orders.approve(given.run, lines=waiting["id"].to_list()).orders})


class Change(Body):
    style: Id
    day: date
    discount: Number | None = Field(default=None, ge=0, lt=1)


class Changes(Body):
    """The changes to a markdown plan, in the order in which they were made."""

    run: Id
    changes: list[Change] = Field(default_factory=list, max_length=MAX_ROWS)

    def plan(self, caller: Caller) -> MarkdownPlan:
        changes = [PriceChange(**each.model_dump()) for each in self.changes]
        return with_changes(_latest(caller, "markdown", self.run).markdowns, changes)


def _accepted(caller: Caller, run: int) -> dict[str, Any] | None:
    saved = (each for each in caller.shop.decisions.all("plan") if each.content.get("markdown_run") == run)
    return next(
        ({"id": d.id, "author": d.author, "changes": d.content.get("changes", [])} for d in saved), None
    )


@router.post("/markdowns/preview")
def markdowns(given: Changes, page: Page, caller: Viewer, search: Text = "") -> Json:
    """Each style's discounts by date under some changes, with its margin. Nothing is saved."""
    plan = given.plan(caller)
    problem, styles = plan.problem, plan.styles
    shown = np.flatnonzero(problem.on_sale.any(axis=0))
    table = styles[:, problem.keys.width :].with_columns(
        labels(problem.keys),
        id=np.arange(len(styles)),
        where=problem.keys.to_struct(),
        discounts=pl.Series(np.where(problem.on_sale, 1 - plan.path, np.nan)[:, shown].round(4)),
        changed=pl.Series(((plan.path != plan.recommended) & problem.on_sale)[:, shown]),
    )
    sums = records(table.select(pl.col("stock", "gain", "^.*(margin|closing_stock)$").sum()))[0]
    table = table.filter(matching(searchable(table["label"]), search)).sort(
        -pl.col("stock") * pl.col("full_price")
    )
    about = {
        "dates": problem.periods.dates(shown).tolist(),
        "sums": sums,
        "accepted": _accepted(caller, given.run),
    }
    return Json(page.of(table) | about)


@router.post("/markdowns/approve")
def approve_markdowns(given: Changes, caller: Approver) -> Json:
    """Save the prices as a decision, in place of earlier markdowns. The next run plans with them."""
    changes = [each.model_dump(mode="json") for each in given.changes]
    saved = caller.shop.decisions.accept_markdowns(
        given.run, changed=(given.plan(caller).planned_prices(), changes)
    )
    return Json({"decision": saved.id})


@router.get("/markdowns.xlsx")
def markdowns_workbook(caller: Viewer) -> Response:
    """The approved prices, or else the recommended ones, by style and date."""
    run = _latest(caller, "markdown").id
    plan = Changes(run=run, changes=(_accepted(caller, run) or {}).get("changes", [])).plan(caller)
    formats = {"discount": "0%", "price": "#,##0.00"}
    return workbook("markdowns.xlsx", Worksheet("Markdowns", plan.table, formats, plan.problem.keys.width))
