"""The Results screen: accuracy, stock and service, suppliers, what changed, and every decision."""

from typing import Any

import polars as pl
from fastapi import APIRouter
from pydantic import Field

from shelfcast.core.states import State
from shelfcast.reporting.wording.formatting import stretch
from shelfcast.reporting.wording.glossary import GLOSSARY
from shelfcast.workbench.catalogue import matching, searchable
from shelfcast.workbench.routes.common import (
    Body,
    Id,
    Json,
    Number,
    Page,
    Planner,
    Text,
    Viewer,
    decision_record,
    records,
)
from shelfcast.workbench.snapshot import Snapshot
from shelfcast.workspace.decision import Decision

router = APIRouter(tags=["Results"])
_QUARTER_DAYS = 91
_MOST_EVENTS = 50_000


@router.get("/results/accuracy")
def accuracy(caller: Viewer) -> Json:
    """The forecast's tests on past sales and, once `tracked`, earlier forecasts against their sales."""
    run, tracked = caller.bench.snapshot().run, caller.shop.runs.latest("track")
    tested = run.values["accuracy"]
    methods = [{"method": name, **run.accuracy[model]} for model, name in tested["methods"].items()]
    tables = ("tracking", "tracking_by_date", "tracking_overrides")
    return Json(
        {
            "tested": tested | {"methods": methods},
            "tracked": tracked
            and {name: records(tracked.table(name)) for name in tables} | {"time": tracked.created_at},
            "terms": [GLOSSARY[key]._asdict() for key in ("wape", "bias", "likely_range")],
        }
    )


@router.get("/results/stock")
def stock(caller: Viewer) -> Json:
    """The stock's value and cover, and its past and planned service, in all and by ABC class."""
    snapshot = caller.bench.snapshot()
    orders, periods = snapshot.orders, snapshot.run.forecast.periods
    classes = caller.shop.classes()[orders.stock_rows]
    table = snapshot.table.head(len(classes)).with_columns(classes["abc"], target=classes["service_level"])
    sold = ~pl.col("internal") | (pl.col("serves") > 0)
    weekly = (
        (pl.col("forecast") * pl.coalesce("unit_cost", "price")).filter(pl.col("serves") > 0).sum()
        * 7
        / (len(periods) * periods.freq.days)
    )
    weights = pl.col("demand") * pl.col("service_level").is_not_null() * sold
    measures = {
        "items": pl.len(),
        "stock_value": pl.when(pl.col("stock_value").count() > 0).then(pl.sum("stock_value")),
        "on_hand": pl.sum("on_hand"),
        "excess_value": pl.sum("excess_value"),
        "missed_value": pl.sum("missed_value"),
        "weeks": pl.sum("stock_value") / weekly,
        "planned": (pl.col("service_level") * weights).sum() / weights.sum(),
        "target": pl.when(pl.min("target") == pl.max("target")).then(pl.min("target")),
    }
    by_class = table.group_by("abc").agg(**measures).sort("abc")
    return Json(
        {
            "all": records(table.select(**measures))[0],
            "classes": records(by_class),
            "in_stock": _in_stock(snapshot),
        }
    )


def _in_stock(snapshot: Snapshot) -> dict[str, Any]:
    """How much of the last quarter the items were in stock: by the stock history, or else by sales."""
    panel = snapshot.run.panel
    count = min(panel.freq.periods_in(_QUARTER_DAYS), len(panel.periods))
    states = panel.states[:, -count:]
    out, selling = states == State.OUT_OF_STOCK, states <= State.SOLD_NONE
    missing = out.sum() + (
        0
        if panel.in_stock is None
        else (1 - panel.in_stock[:, -count:][selling])
        .clip(0)
        .sum(where=panel.in_stock[:, -count:][selling] >= 0)
    )
    listed = (out | selling).sum()
    return {
        "share": 1 - missing / listed if listed else None,
        "stretch": stretch(count, panel.freq),
        "counted": panel.in_stock is not None,
    }


class Target(Body):
    abc: Text
    service_level: Number = Field(gt=0, lt=1)


@router.post("/results/service-level")
def set_service_level(given: Target, caller: Planner) -> Json:
    """Hold every item of an ABC class to a service level. The orders follow."""
    (saved,) = caller.shop.decisions.save(
        Decision.setting({"abc": given.abc}, service_level=given.service_level)
    )
    return Json({"decisions": [saved.id]})


@router.get("/results/suppliers")
def suppliers(caller: Viewer) -> Json:
    """What the last year's receipts show of each supplier."""
    return Json({"rows": records(caller.shop.suppliers())})


@router.get("/changes")
def changes(page: Page, caller: Viewer) -> Json:
    """The lines whose order differs from the run before, by money, each with its `cause`."""
    return Json(page.of(caller.bench.snapshot().changes))


@router.get("/decisions")
def decisions(page: Page, caller: Viewer) -> Json:
    """Overrides, settings, corrections and promotions, newest first, with those that were undone."""
    known = caller.shop.decisions.all(undone=True)[::-1]
    return Json(
        {"total": len(known), "rows": [decision_record(each) for each in known[page.offset :][: page.limit]]}
    )


class Undo(Body):
    ids: list[Id] = Field(min_length=1)
    reason: Text = ""


@router.post("/decisions/undo")
def undo(given: Undo, caller: Planner) -> Json:
    """Take decisions back. They stay in the history."""
    with caller.bench.changing():
        caller.shop.decisions.undo(*given.ids, reason=given.reason)
        caller.bench.latest()
    return Json({})


@router.get("/history")
def history(page: Page, caller: Viewer, search: Text = "") -> Json:
    """Who did what, when and why, newest first. A search looks through the latest 50,000 entries."""
    if not search.strip():
        total = caller.shop.history_length()
        table = caller.shop.history(limit=page.offset + page.limit)
        return Json(page.of(table) | {"total": total})
    table = caller.shop.history(limit=_MOST_EVENTS)
    words = searchable(table.select(pl.concat_str(pl.exclude("at"), separator=" ")).to_series())
    return Json(page.of(table.filter(matching(words, search))))
