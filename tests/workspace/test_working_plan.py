from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from shelfcast import Workspace
from shelfcast.core.errors import MissingLeadTimes
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.following import follow
from shelfcast.workspace.line_edits import LineEdit
from shelfcast.workspace.working_plan import WorkingPlan

WEEKS = [date(2025, 1, 6) + timedelta(weeks=week) for week in range(12)]
KEYS = pl.DataFrame({"store": ["east", "west"] * 3, "sku": list("AABBCC")})
SALES = KEYS.join(pl.DataFrame({"date": WEEKS}), how="cross").with_columns(
    sales=np.random.default_rng(0).poisson(20, 72)
)
HUBS = pl.DataFrame({"store": "hub", "sku": list("ABC"), "supplied_by": None})
STOCKS = {
    "by store": KEYS,
    "pooled": KEYS.select("sku").unique(maintain_order=True),
    "a chain": pl.concat([KEYS.with_columns(supplied_by=pl.lit("hub")), HUBS], how="vertical_relaxed"),
}


def ordered(shop, stock):
    stock = stock.with_columns(on_hand=30, lead_time=2)
    return shop.order(sales=SALES, stock=stock, model="mean", tune=False).orders.table


@pytest.mark.parametrize("kind", STOCKS)
def test_lines_follow_decisions_as_a_new_run_would_and_return_when_those_are_undone(kind, tmp_path):
    before = ordered(shop := Workspace.init(tmp_path), STOCKS[kind])
    plan = WorkingPlan.from_run(shop.runs.latest())
    shop.decisions.save(
        Decision.override({"sku": "A"}, percent=60), Decision.setting({"sku": "B"}, lead_time_days=28)
    )
    plan = plan.under(shop.decisions.all()).settled(1).settled()
    again = ordered(shop, STOCKS[kind])
    assert plan.orders.table["order"].to_numpy() == pytest.approx(again["order"].to_numpy(), abs=2)
    assert plan.orders.table["arrival_date"].equals(again["arrival_date"])
    assert again["order"].sum() > before["order"].sum() + 30
    assert plan.under([]).settled().orders.table.rows() == before.rows()


def test_a_second_run_of_the_day_keeps_typed_lines_and_not_those_that_only_followed(tmp_path):
    before = ordered(shop := Workspace.init(tmp_path), KEYS)
    shop.proposals.edit([LineEdit(0, 7)])
    (decision,) = shop.decisions.save(Decision.override(percent=100))
    follow(shop.proposals, WorkingPlan.from_run(shop.runs.latest()).under([decision]).settled())
    assert (shop.proposals.lines()["quantity"] > before["order"]).to_list() == [False] + [True] * 5
    shop.decisions.undo(decision.id)
    ordered(shop, KEYS)
    assert shop.proposals.lines()["quantity"].to_list() == [7, *before["order"][1:]]


def test_a_default_lead_time_fills_only_what_the_files_leave_blank(tmp_path):
    shop, stock = Workspace.init(tmp_path), STOCKS["pooled"].with_columns(on_hand=0, supplier=pl.lit("Mill"))
    files = {"sales": SALES, "stock": stock.with_columns(lead_time_days=pl.Series([7, None, None]))}
    with pytest.raises(MissingLeadTimes) as asked:
        shop.order(**files, model="mean")
    assert asked.value.suppliers == {"Mill": 2}
    shop.decisions.save(Decision.setting({"supplier": "Mill"}, default_lead_time_days=21))
    table = shop.order(**files, model="mean").orders.table
    assert (table["arrival_date"] - table["order_date"]).dt.total_days().to_list() == [7, 21, 21]
    assert not len(WorkingPlan.from_run(shop.runs.latest()).under(shop.decisions.all()).stale)
