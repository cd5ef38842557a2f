from datetime import date

import polars as pl
import pytest

import shelfcast


def test_orders_and_schedule_are_written_with_the_keys_as_given(sales, stock):
    shelfcast.order(sales, stock=stock, model="mean", out="out")
    orders, schedule = (pl.read_csv(f"out/{name}.csv", infer_schema=False) for name in ("orders", "schedule"))
    assert orders.columns[:4] == ["store", "sku", "order", "need"]
    assert orders.select("store", "sku").rows() == stock.select("store", "sku").rows()
    assert schedule.columns[:5] == ["store", "sku", "order_date", "arrival_date", "order"]


def test_the_order_of_rows_changes_no_order(sales, stock):
    shuffled = (table.sample(fraction=1, shuffle=True, seed=1) for table in (sales, stock))
    first, second = (
        shelfcast.order(a, stock=b, model="mean").to_frame() for a, b in [(sales, stock), shuffled]
    )
    assert first.sort("store", "sku").equals(second.sort("store", "sku"))


def test_the_horizon_follows_from_the_lead_time(sales, stock):
    run = shelfcast.order(sales, stock=stock.with_columns(lead_time=15), model="mean", horizon=2)
    assert run.forecast.horizon == 16
    assert "horizon-raised" in [notice.code for notice in run.notices]


def test_an_item_that_never_sold_is_ordered_only_with_a_launch_date(sales, items):
    new = pl.DataFrame({"sku": ["C", "D"], "category": "toys", "launch_date": [date(2025, 10, 20), None]})
    items = pl.concat([items, new], how="diagonal")
    run = shelfcast.order(sales, items=items, stock=items.select("sku", on_hand=0, lead_time=1), model="mean")
    lines = {row["sku"]: row for row in run.to_frame().rows(named=True)}
    assert lines["C"]["order"] > 0
    assert (lines["D"]["order"], lines["D"]["note"]) == (
        0,
        "never sold and has no launch date, so not ordered",
    )


@pytest.mark.parametrize("active", [False, True])
def test_a_steady_seller_silent_for_twenty_weeks_is_reordered_only_if_marked_active(sales, active):
    sales = sales.filter((pl.col("sku") != "B") | (pl.col("date") < date(2025, 5, 26)))
    stock = pl.DataFrame({"sku": ["A", "B"], "on_hand": 0, "lead_time": 1})
    stock = stock.with_columns(active=pl.lit("yes")) if active else stock
    order = shelfcast.order(sales, stock=stock, model="mean").to_frame()["order"][1]
    assert order > 200 if active else order == 0


def test_last_weeks_orders_are_this_weeks_incoming(sales, stock):
    stock = stock.with_columns(on_hand=0)
    first = shelfcast.order(sales, stock=stock, model="mean", out="out").to_frame()
    second = shelfcast.order(sales, stock=stock, incoming="out/orders.csv", model="mean").to_frame()
    assert second["incoming"].to_list() == first["order"].to_list()
    assert (first["order"].min() > 0, second["order"].max()) == (True, pytest.approx(0, abs=1))


@pytest.mark.parametrize("named", [False, True])
def test_a_line_that_has_jumped_since_the_last_run_is_for_review(sales, stock, named):
    stock = stock.with_columns(on_hand=pl.Series([*[0] * (len(stock) - 1), 5000]))
    shelfcast.order(sales, stock=stock, model="mean", out="out")
    place = {"last_run": "out"} if named else {"out": "out"}
    lines = shelfcast.order(sales, stock=stock.with_columns(on_hand=0), model="mean", **place).to_frame()
    assert lines["review"].to_list() == [""] * 11 + ["over twice what the last run ordered or scheduled"]
    with pytest.raises(ValueError, match="`last_run`"):
        shelfcast.order(sales, stock=stock, model="mean", last_run="elsewhere")


def test_a_lone_series_is_ordered_and_published_without_a_key(sales):
    lone, stock = (
        sales.filter(store="east", sku="B").select("date", "sales"),
        {"on_hand": [0], "lead_time": 0},
    )
    for _ in range(2):
        run = shelfcast.order(lone, stock=pl.DataFrame(stock), model="mean", out="out")
    assert 40 < pl.read_csv("out/orders.csv")["order"].item() == run.to_frame()["need"].item() < 60
