import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import shelfcast
from shelfcast.core.forecast import Forecast
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.reporting.timelines import item_chart

WEEKS = [date(2024, 1, 1) + timedelta(weeks=n) for n in range(68)]


@pytest.fixture(scope="module")
def forecast():
    sold = np.random.default_rng(0).poisson(20, 4 * 60)
    keys = {"store": np.repeat(["north", "south"], 120), "sku": np.tile(np.repeat(["A", "B"], 60), 2)}
    sales = pl.DataFrame({**keys, "date": WEEKS[:60] * 4, "sales": sold})
    return shelfcast.Forecaster("mean", horizon=8).fit(sales).predict()


def planned(forecast, **options):
    stock = pl.DataFrame({"sku": ["A", "B"], "on_hand": [50, 0], "lead_time": 4, "supplier": ["Zed", "Abe"]})
    incoming = pl.DataFrame({"sku": ["A"], "date": [WEEKS[63]], "quantity": [30]})
    return shelfcast.Planner(**options).plan(forecast, stock, incoming=incoming)


def points(forecast, orders, sku):
    line = orders.table["sku"].index_of(sku)
    figure = item_chart(forecast, np.flatnonzero(orders.rows == line), orders, line)
    traces = json.loads(json.dumps(figure, allow_nan=False))["data"]
    return {t["meta"]: {x: y for x, y in zip(t["x"], t["y"], strict=True) if y is not None} for t in traces}


def test_an_item_is_charted_from_a_stored_forecast_and_plan(forecast, tmp_path):
    orders = planned(forecast)
    forecast.save(tmp_path / "forecast"), orders.save(tmp_path / "orders")
    drawn = points(Forecast.load(tmp_path / "forecast"), OrderPlan.load(tmp_path / "orders"), "A")
    line = orders.table.filter(sku="A").row(0, named=True)
    assert list(drawn["mean"].values()) == pytest.approx(forecast.filter(sku="A").mean.sum(axis=0), abs=1e-3)
    closing = orders.projection.filter(sku="A")["stock"]
    assert list(drawn["stock"].values()) == pytest.approx([50, *closing], abs=1e-3)
    assert drawn["on_order"] == {str(WEEKS[63]): 30}
    assert drawn["this_order"] == {str(WEEKS[64]): line["order"]}
    assert drawn["runs_out"] == {str(line["stockout_date"]): 0}


def test_stock_is_drawn_from_the_day_of_its_count(forecast):
    drawn = points(forecast, planned(forecast, as_of=WEEKS[61]), "A")
    assert next(iter(drawn["stock"].items())) == (str(WEEKS[61] - timedelta(1)), 50)


def test_one_series_is_charted_without_stock_and_beside_last_year(forecast):
    drawn = {trace["meta"]: trace["y"] for trace in item_chart(forecast, np.array([2]))["data"]}
    sales = forecast.context.panel.sales[2].tolist()
    assert (drawn["sales"], drawn["last_year"], "stock" in drawn) == (sales, sales[8:16], False)


def test_the_likely_stock_is_never_more_than_is_on_hand_and_has_arrived(forecast):
    orders = planned(forecast)
    assert list(points(forecast, orders, "B")["stock_high"].values())[:5] == [0] * 5
    assert max(list(points(forecast, orders, "A")["stock_high"].values())[:4]) <= 50
