import time
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from shelfcast.workbench import bench
from tests.workbench.shops import TODAY, WEEKS, files

WEEK = {"first": str(TODAY), "last": str(TODAY + timedelta(6))}
COATS = {"category": "Coats"}


def typed(api, where, status=200, measure="units", seen=None, **cell):
    return api.write(
        "forecast/edits", status, cells=[{"where": where, **WEEK, **cell}], measure=measure, seen=seen
    )


def first_week(api, **layout):
    return {row["label"]: row["values"][1] for row in api.read("forecast", **layout)["rows"]}


def test_any_grouping_and_step_adds_up_to_the_runs_forecast_beside_last_years_sales(api, shop):
    total, year_ago = shop.runs.latest().forecast.mean.sum(), WEEKS[-52]
    for by, step, measure in [
        ("category", "week", "units"),
        ("size", "month", "units"),
        ("*", "month", "money"),
    ]:
        whole, *rows = api.read("forecast", by=by, step=step, measure=measure, limit=200)["rows"]
        values = np.array([row["values"] for row in rows])
        assert values[:, 1:].sum() == pytest.approx(total * (20 if measure == "money" else 1))
        assert values.sum(axis=0) == pytest.approx(whole["values"])
    sold = files()["sales"].filter(pl.col("date") == year_ago, store="Turin")["sales"].sum()
    assert api.read("forecast", where="store=Turin")["rows"][0]["last_year"][1] == sold


def test_a_typed_total_spreads_in_proportion_and_delete_takes_it_back(api):
    before, others = (
        first_week(api, where="category=Coats", by="style"),
        first_week(api, by="category")["Tees"],
    )
    typed(api, COATS, value=2 * 20 * before["Total"], measure="money")
    assert first_week(api, where="category=Coats", by="style") == pytest.approx(
        {n: 2 * v for n, v in before.items()}, abs=0.01
    )
    typed(api, COATS, percent=-25)
    assert first_week(api, by="category")["Coats"] == pytest.approx(1.5 * before["Total"], abs=0.01)
    assert first_week(api, by="category")["Tees"] == others
    assert len(typed(api, COATS)["undone"]) == 2
    assert first_week(api, where="category=Coats", by="style") == before


def test_the_later_of_two_on_one_cell_is_told(api):
    seen = api.read("forecast")["seen"]
    typed(api, COATS, value=500, seen=seen)
    assert "ann changed this" in typed(api, COATS, 409, value=900, seen=seen)["error"]
    typed(api, {"category": "Tees"}, value=900, seen=seen)
    assert first_week(api, by="category")["Coats"] == 500


def test_after_a_wide_change_approval_waits_until_the_orders_have_followed(api, shop, monkeypatch):
    monkeypatch.setattr(bench, "LINES_IN_A_STEP", 80)
    before, run = api.read("suppliers")["all"]["value"], api.read("state")["run"]["id"]
    with api.bench.changing():  # The thread cannot finish a step meanwhile.
        shop.decisions.save(api.bench.snapshot().plan.changed_by(50, {}, TODAY, TODAY + timedelta(27), ""))
        with pytest.raises(bench.Busy), api.bench.changing(settled=True):
            pass
    while api.read("state")["recomputing"]:
        time.sleep(0.05)
    after = api.read("suppliers")["all"]["value"]
    assert after == float(shop.proposals.totals(run)["value"].sum()) > 1.2 * before


def test_an_items_preview_saves_nothing_and_saving_gives_the_same_order(api, shop):
    change = {
        "where": {"store": "Milan", "sku": "S19-M"},
        "lead_time_days": 28,
        "service_level": 0.99,
        "percent": 30,
    }
    before, revision = api.line("S19-M"), shop.revision
    tried = api.write("item/preview", **change)["line"]
    assert (shop.revision, api.line("S19-M")) == (revision, before)
    made = api.write("item/changes", **change)["decisions"]
    (listed,) = api.read("lines", search="milan s19-m")["rows"]
    assert (listed["order"], listed["arrival_date"]) == (tried["order"], str(TODAY + timedelta(28)))
    assert tried["order"] != before["order"]
    api.write("decisions/undo", ids=made)
    assert api.line("S19-M") | {"version": 0} == before


def test_a_line_that_was_typed_over_does_not_follow_the_forecast(api):
    line = api.line("S19-M")
    api.write(
        "lines/edits",
        run=api.read("state")["run"]["id"],
        edits=[{"id": line["id"], "version": 0, "quantity": 6}],
    )
    api.write("item/changes", where=line["where"], percent=100)
    item = api.read("item", where=["store=Milan", "sku=S19-M"])
    assert item["line"]["order"] == item["story"]["order"] == 6 < line["order"] < item["line"]["proposed"]
    assert item["story"]["need"] + sum(units for _, units in item["story"]["order_terms"]) == 6


def test_an_item_lists_its_sizes_and_stores_with_the_styles_total(api):
    related = api.read("item", where=["store=Milan", "sku=S03-M"])["related"]
    assert (related["where"], len(related["rows"]), related["total"]["on_hand"]) == ({"style": "S03"}, 6, 210)
    assert api.read("item", where="style=S03")["forecast"] == pytest.approx(related["total"]["forecast"])
    api.read("item", 404, where="sku=gone")
