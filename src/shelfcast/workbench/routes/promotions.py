"""The calendar of promotions, and what a new one would do."""

from datetime import date
from typing import Any

import numpy as np
from fastapi import APIRouter
from pydantic import Field

from shelfcast.core.panel import group_numbers
from shelfcast.core.periods import Freq
from shelfcast.workbench.jobs import RUNS
from shelfcast.workbench.pivot import EACH_SERIES, Pivot, steps_of
from shelfcast.workbench.routes.common import Body, Json, Number, Planner, Text, Viewer
from shelfcast.workbench.snapshot import Snapshot
from shelfcast.workspace.promotions import Promotion
from shelfcast.workspace.scopes import described

router = APIRouter(tags=["Promotions"])
_MOST_LANES = 15


@router.get("/promotions")
def promotions(caller: Viewer) -> Json:
    """The promotions that were `saved` here, and by group those that the files have `planned`."""
    snapshot = caller.bench.snapshot()
    clock, known = snapshot.run.forecast.periods, set(snapshot.run.values["decisions"])
    saved = [
        vars(promotion)
        | {"id": each.id, "where": each.scope, "scope": described(each.scope), "author": each.author}
        | {"in_plan": each.fingerprint in known}
        for each in caller.shop.decisions.all("plan")
        if (promotion := Promotion.from_decision(each)) and promotion.last >= snapshot.run.first_day
    ]
    step = "month" if clock.freq is Freq.WEEK and len(clock) > 26 else steps_of(clock.freq)[0]
    periods = Pivot(snapshot, {}, EACH_SERIES, step, "units").periods[1:]
    group = next(iter(snapshot.catalogue.groupings), None)
    return Json(
        {
            "periods": periods,
            "step": step,
            "saved": saved,
            "group": group,
            "planned": _lanes(snapshot, group, periods),
        }
    )


def _lanes(snapshot: Snapshot, group: str | None, periods: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For the largest groups, how many of their series are on offer in each of the periods."""
    catalogue, clock = snapshot.catalogue, snapshot.run.forecast.periods
    groups = catalogue.groups(group) if group else group_numbers(catalogue.series, [])
    offered = np.logical_or.reduceat(
        catalogue.promoted, clock.position_of([p["first"] for p in periods]), axis=1
    )
    lanes = []
    for number in np.argsort(-np.bincount(groups, snapshot.plan.baseline.sum(axis=1)))[:_MOST_LANES]:
        where = {group: catalogue.series[group][int((groups == number).argmax())]} if group else {}
        counts = offered[groups == number].sum(axis=0)
        spans = [period | {"items": count} for period, count in zip(periods, counts, strict=True) if count]
        lanes.append(
            {
                "label": "".join(where.values()) or ("None" if where else "Everything"),
                "where": where,
                "spans": spans,
            }
        )
    return lanes


class Planned(Body):
    """`discount` and `uplift` are shares, such as 0.2."""

    name: Text = "Promotion"
    where: dict[Text, Text] = Field(default_factory=dict)
    first: date
    last: date
    discount: Number | None = Field(default=None, ge=0, lt=1)
    uplift: Number | None = Field(default=None, gt=-1, le=100)

    def promotion(self) -> Promotion:
        return Promotion(self.name, self.where, self.first, self.last, self.discount, self.uplift)


@router.post("/promotions/preview")
def preview(planned: Planned, caller: Planner) -> Json:
    """Start a job whose `result` has the units, revenue, margin and orders `before` and `after` it."""
    planned.promotion().decision(caller.bench.snapshot().run)
    return Json(caller.start("promotion", **vars(planned.promotion())).to_dict())


@router.post("/promotions")
def save(planned: Planned, caller: Planner) -> Json:
    """Save a promotion, and start a `job` that plans with it, unless a run is going or new files wait."""
    bench = caller.bench
    run = bench.snapshot().run
    (saved,) = caller.shop.decisions.save(planned.promotion().decision(run))
    waiting = (
        any(file.get("fresh") for file in bench.inputs.describe(run))
        or "sales" not in caller.shop.settings.inputs()
    )
    busy = bench.jobs.running and bench.jobs.running.kind in RUNS
    return Json({"decision": saved.id, "job": None if waiting or busy else caller.start("run").to_dict()})
