"""Open-to-buy and what-ifs, for shops that sell the same every day."""

from datetime import date, timedelta

import openpyxl
import polars as pl
import pytest

import shelfcast

TODAY = date(2025, 3, 1)
DAYS = [TODAY - timedelta(days=day) for day in range(1, 29)]
SALES = pl.DataFrame(
    [(sku, day, 10) for sku in "ABC" for day in DAYS], ["sku", "date", "sales"], orient="row"
)
ITEMS = pl.DataFrame({"sku": [*"ABC"], "category": ["Tops", "Tops", "Shoes"], "price": [10, 20, 50]})
STOCK = pl.DataFrame({"sku": [*"ABC"], "on_hand": 100, "lead_time": 7, "unit_cost": [4, 8, 20]})


def order(budget=None, stock=STOCK, items=ITEMS, sales=SALES, **options):
    budget = None if budget is None else pl.DataFrame(budget)
    quick = {"model": "mean", "errors": "analytic", "tune": False}
    return shelfcast.order(sales, stock=stock, items=items, open_to_buy=budget, **quick, **options)


def months(run, valued_at="cost", **labels):
    return run.to_frame("open_to_buy").filter(valued_at=valued_at, **labels)


def test_orders_keep_within_each_months_budget_after_what_is_on_order(tmp_path):
    budget = {
        "Month": ["Mar 2025", "Apr 2025"],
        "Category": "tops",
        "Budget": [2000, 1000],
        "Received": [100, None],
    }
    incoming = pl.DataFrame({"sku": ["B"], "date": [date(2025, 3, 20)], "quantity": [50]})
    run = order(budget, incoming=incoming, out=tmp_path)
    tops = run.to_frame("schedule").filter(pl.col("sku") != "C")
    spent = dict(tops.group_by(pl.col("arrival_date").dt.month()).agg(pl.sum("value")).rows())
    assert 1490 < spent[3] <= 1500
    assert 990 < spent[4] <= 1000
    table = months(run, category="Tops")
    assert table.select("on_order", "open_to_buy", "planned").rows() == [
        (400, 1500, spent[3]),
        (0, 1000, spent[4]),
    ]
    assert table["left"].to_list() == [1500 - spent[3], 1000 - spent[4]]
    assert table["sales"].sum() == pytest.approx(1200 + 400 + spent[3] + spent[4], rel=0.03)
    assert (
        run.to_frame().filter(sku="C")["order"].item() == order().to_frame().filter(sku="C")["order"].item()
    )
    assert "Open to buy" in openpyxl.load_workbook(tmp_path / "plan.xlsx").sheetnames


def test_the_months_balance_at_cost_and_at_retail():
    cut = pl.DataFrame({"sku": ["C"], "from": ["2025-04-01"], "to": ["2025-04-10"], "price": [30]})
    sales = SALES.join(ITEMS.drop("category"), "sku")
    run = order({"month": ["2025-03", "2025-04"], "budget_at_retail": 1e6}, sales=sales, plan=cut)
    for valued_at, daily in (("cost", 320), ("retail", 800)):
        table = months(run, valued_at)
        assert (table["sales"] + table["markdowns"]).to_list() == pytest.approx(
            [31 * daily, 30 * daily], rel=0.01
        )
        flows = table["on_order"] + table["planned"] - table["sales"] - table["markdowns"]
        assert (table["opening_stock"] + flows).to_list() == pytest.approx(
            table["closing_stock"].to_list(), abs=0.05
        )
        assert table["opening_stock"].to_list() == [10 * daily, table["closing_stock"][0]]
        assert table["complete"].all()
    assert months(run, "retail")["markdowns"].to_list() == pytest.approx([0, 10 * 10 * 20], abs=20)
    assert months(run)["budget"].to_list() == [4e5, 4e5]


def test_a_blank_category_is_for_the_rest_and_a_cut_is_named():
    lines = order({"month": "2025-03", "category": ["Tops", None], "budget": [1e6, 0]}).to_frame()
    assert lines["order"].to_list() == [40, 40, 0]
    assert lines["budget_cut"].to_list() == [0, 0, -40]


def test_months_may_be_columns():
    wide = order({"category": ["Shoes"], "2025-03": [0], "2025-04": [500], "2025-05": [600]})
    assert months(wide, category="Shoes")["budget"].to_list() == [0, 500, 600]


@pytest.mark.parametrize(
    ("budget", "stock", "message"),
    [
        ({"month": ["2025-03"], "budget": 1}, STOCK.drop("unit_cost"), r"no unit_cost for 3 items \('A'"),
        ({"month": ["2025-03"] * 2, "budget": 1}, STOCK, "on an earlier row too"),
        ({"month": ["2025-03"], "department": "x", "budget": 1}, STOCK, "by 'department'"),
        ({"month": ["2025-03"], "category": "Hats", "budget": 1}, STOCK, "'Hats' names no item"),
        ({"month": ["2025-03"], "amount": 1}, STOCK, "no column 'budget'"),
    ],
)
def test_a_budget_that_cannot_be_kept_to_is_refused(budget, stock, message):
    with pytest.raises(shelfcast.InputError, match=message):
        order(budget, stock)


def test_a_what_if_sells_no_more_than_the_stock_and_writes_off_what_is_left():
    items = ITEMS.with_columns(end_date=TODAY + timedelta(days=29))
    stock = STOCK.with_columns(on_hand=pl.Series([300, 400, 1000]), lead_time=60, salvage_value=1)
    double = pl.DataFrame({"from": [TODAY], "to": [TODAY + timedelta(days=90)], "uplift": [2]})
    run = order(stock=stock, items=items, scenario={"double": double})
    plan, busy = run.to_frame("scenarios").iter_rows(named=True)
    assert (plan["units"], busy["demand"], busy["units"]) == pytest.approx((900, 1800, 1300), rel=0.01)
    assert busy["revenue"] == pytest.approx(300 * 10 + 400 * 20 + 600 * 50, rel=0.01)
    assert busy["margin"] == pytest.approx(300 * 6 + 400 * 12 + 600 * 30 - 400 * 19, rel=0.01)
    assert (busy["closing_units"], busy["closing_stock"]) == pytest.approx((400, 8000), rel=0.01)
    assert busy["sell_through"] == pytest.approx(13 / 17, rel=0.01)


def test_stores_sell_no_more_than_their_warehouse_can_send():
    sales = pl.concat(SALES.filter(sku="A").with_columns(store=pl.lit(name)) for name in "xy")
    stock = pl.DataFrame(
        {"store": ["x", "y", "hub"], "sku": "A", "on_hand": [50, 0, 100], "lead_time": [2, 2, 60]}
    )
    stock = stock.with_columns(supplied_by=pl.Series(["hub", "hub", None]), unit_cost=4)
    items = ITEMS.head(1).with_columns(end_date=TODAY + timedelta(days=29))
    same = pl.DataFrame({"date": [TODAY], "uplift": [1.1]})
    totals = order(stock=stock, items=items, sales=sales, scenario={"same": same}).to_frame("scenarios")
    assert totals["units"].to_list() == pytest.approx([150, 150], rel=0.01)
