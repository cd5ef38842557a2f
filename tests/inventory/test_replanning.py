from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import shelfcast
from shelfcast.inventory.ordering import plan_orders
from shelfcast.inventory.replanning import replan

RATES = np.array([10, 20, 30, 40])


def planned(order_cost=0, **options):
    weeks = [date(2025, 1, 6) + timedelta(weeks=week) for week in range(20)]
    sold = np.random.default_rng(0).poisson(RATES[:, None], (4, 20))
    sales = pl.DataFrame({"sku": np.repeat(list("ABCD"), 20), "date": weeks * 4, "sales": sold.ravel()})
    stock = pl.DataFrame({"sku": list("ABCD"), "on_hand": RATES, "supplier": "Mill"})
    stock = stock.with_columns(lead_time=1, unit_cost=5, pack_size=2)
    suppliers = pl.DataFrame({"supplier": ["Mill"], "order_cost": [order_cost]})
    forecast = shelfcast.Forecaster("mean", 13).fit(sales).predict()
    return shelfcast.Planner(tune=False, **options).plan(forecast, stock, suppliers=suppliers)


def scaled(plan, factor, rows):
    inputs = plan.inputs.select(rows)
    return inputs.with_forecast(inputs.forecast.with_mean(factor * inputs.forecast.mean))


def test_a_line_that_shares_nothing_gets_the_order_of_a_new_run():
    plan, row = planned(), np.array([2])
    whole = plan_orders(scaled(plan, 1.5, np.arange(4))).table["order"][2]
    assert replan(plan, row, scaled(plan, 1.5, row), np.ones(1)).table["order"].item() == whole
    assert whole > plan.table["order"][2]


@pytest.mark.parametrize("shared", [{"order_cost": 20}, {"budget": 300}])
def test_a_line_of_a_joint_order_stays_without_a_change_and_moves_with_its_forecast(shared):
    plan, alone = planned(**shared), planned()
    assert plan.table["order"].to_list() != alone.table["order"].to_list()
    for row, before in zip(np.arange(4)[:, None], plan.table["order"], strict=True):
        orders = [
            replan(plan, row, scaled(plan, factor, row), np.array([factor - 1])).table["order"].item()
            for factor in (0.5, 0.99, 1, 1.01, 2)
        ]
        assert orders == sorted(orders)
        assert orders[2] == before < orders[4]
        assert orders[3] - orders[1] <= 4 + 0.1 * before


def test_a_new_pack_size_is_kept_though_the_need_is_the_same():
    plan, row = planned(order_cost=20), np.array([0])
    stock = (inputs := plan.inputs.select(row)).stock
    stock = replace(stock, terms=replace(stock.terms, pack_size=np.array([49.0])))
    assert replan(plan, row, replace(inputs, stock=stock), np.zeros(1)).table["order"].item() in (49, 98)
