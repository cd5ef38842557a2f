"""The Item screen: one item or group, and what a change to it would do."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from shelfcast.core.errors import InputError
from shelfcast.workbench.item_page import ItemPage
from shelfcast.workbench.routes.common import (
    Body,
    Id,
    Json,
    Number,
    Planner,
    Text,
    Viewer,
    Where,
    decision_record,
    refuse_unseen,
)
from shelfcast.workspace.decision import Decision

router = APIRouter(tags=["Items"])


@router.get("/item")
def item(where: Where, caller: Viewer) -> Json:
    """An item by its keys, or a group by any attributes: its chart, its order in words, and its relatives."""
    page, decisions = ItemPage(caller.bench.snapshot(), where), caller.shop.decisions.all()
    about: dict[str, Any] = {
        "decisions": [decision_record(each) for each in reversed(decisions) if page.is_reached_by(each)][:20],
        "related": page.related(),
        "launches": page.launch_chart(),
        "seen": max((each.id for each in decisions), default=0),
    }
    return Json(page.heading() | page.figures(page.snapshot.plan) | about)


class Change(Body):
    """`percent` changes the whole forecast. `seen` is from `GET /item`: a later change answers 409."""

    where: dict[Text, Text]
    lead_time_days: Number | None = Field(default=None, ge=0, le=730)
    service_level: Number | None = None
    percent: Number | None = Field(default=None, ge=-100, le=100_000)
    reason: Text = ""
    seen: Id | None = None

    def decisions(self, page: ItemPage) -> list[Decision]:
        if self.service_level is not None and not 0 < self.service_level < 1:
            raise InputError("A service level lies above 0% and below 100%.")
        made, periods = [], page.snapshot.run.forecast.periods
        if terms := self.model_dump(include={"lead_time_days", "service_level"}, exclude_none=True):
            if page.line is None:
                raise InputError("A lead time or a service level needs one stocked item.")
            made.append(
                Decision.setting(page.snapshot.catalogue.where(page.line), reason=self.reason, **terms)
            )
        if self.percent:
            dates = page.snapshot.run.first_day, periods.ends()[-1].item()
            made.append(page.snapshot.plan.changed_by(self.percent, page.series_scope, *dates, self.reason))
        return made


@router.post("/item/preview")
def preview(change: Change, caller: Viewer) -> Json:
    """The item's chart and order with a change. Nothing is saved."""
    page = ItemPage(caller.bench.snapshot(), change.where)
    plan = page.snapshot.plan
    return Json(page.figures(plan.under([*(plan.decisions or ()), *change.decisions(page)])))


@router.post("/item/changes")
def save(change: Change, caller: Planner) -> Json:
    """Save a change as decisions. The order follows, and so does every later run."""
    with caller.bench.changing() as snapshot:
        made = change.decisions(ItemPage(snapshot, change.where))
        refuse_unseen(caller.shop.decisions.all(), made, change.seen)
        saved = caller.shop.decisions.save(*made)
        caller.bench.latest()
    return Json({"decisions": [each.id for each in saved]})
