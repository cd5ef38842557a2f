from datetime import date

import numpy as np
import polars as pl
import pytest

import shelfcast
from shelfcast.core.errors import InputError


def test_simulate_compares_four_policies_and_draws_their_curves(sales, stock):
    stock = stock.drop("on_hand").with_columns(holding_cost=0.2, shortage_cost=1)
    result = shelfcast.simulate(sales, stock=stock, model="mean", periods=12, out="out")
    policies = pl.read_csv("out/simulation.csv")
    assert policies["policy"].to_list() == ["shelfcast", "weeks of cover", "(s, S)", "normal safety stock"]
    assert policies["cost"][0] < policies["cost"][1]
    for _, curve in result.to_frame("service_curve").group_by("policy"):
        assert curve["stock"].is_sorted()
        assert curve["fill_rate"][-1] > curve["fill_rate"][0]
    history = result.to_frame("simulation_history")
    cost = 0.2 * history["on_hand"].sum() + (history["demand"] - history["sold"]).sum()
    assert policies["cost"][0] == pytest.approx(cost)


def test_later_sales_change_no_earlier_order(sales, stock):
    cut = date(2025, 9, 15)
    changed = sales.with_columns(pl.col("sales") * pl.when(pl.col("date") >= cut).then(3).otherwise(1))
    first, second = (
        shelfcast.simulate(each, stock=stock, model="mean", periods=8).to_frame("simulation_history")
        for each in (sales, changed)
    )
    known = (first["date"] <= cut).to_numpy()
    assert np.array_equal(first["order"].to_numpy()[known], second["order"].to_numpy()[known])
    assert first["order"].sum() < second["order"].sum()


def test_sharing_end_demand_damps_the_bullwhip(sales):
    places = {
        "store": ["east", "north", "west", "hub", "plant"],
        "supplied_by": ["hub"] * 3 + ["plant", None],
    }
    stock = pl.DataFrame(places).join(pl.DataFrame({"sku": ["A", "B"], "lead_time": 1}), how="cross")
    result = shelfcast.simulate(sales, stock=stock, model="mean", periods=24)
    bullwhip = result.to_frame("bullwhip")
    assert bullwhip["level"].to_list() == [0, 1, 2]
    assert bullwhip["own_orders"].is_sorted()
    assert bullwhip["shared"][2] < bullwhip["own_orders"][2]
    assert result.to_frame()["service_level"][0] > 0.85
    assert result.to_frame("simulation_history")["on_hand"].min() >= 0


def test_a_history_too_short_to_replay_is_refused(sales, stock):
    with pytest.raises(InputError, match="fewer `periods`"):
        shelfcast.simulate(sales, stock=stock, model="mean", periods=35)
