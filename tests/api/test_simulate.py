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


def test_a_sample_of_a_large_range_gives_about_its_totals_unless_a_budget_binds_them():
    random, weeks = (
        np.random.default_rng(0),
        pl.date_range(date(2025, 1, 6), date(2025, 7, 28), "1w", eager=True),
    )
    skus = pl.DataFrame({"sku": [f"S{n}" for n in range(600)]})
    rates = np.repeat(random.lognormal(1.5, 1.3, 600), len(weeks))
    sales = skus.join(weeks.alias("date").to_frame(), how="cross").with_columns(sales=random.poisson(rates))
    stock = skus.with_columns(lead_time=1, unit_cost=2.0, price=5.0)
    options = {"stock": stock, "model": "mean", "errors": "analytic", "periods": 8, "tune": False}
    sampled, whole = (shelfcast.simulate(sales, sample=size, **options) for size in (150, 0))
    assert len(sampled.to_frame("simulation_items")) == pytest.approx(150, abs=8)
    assert sampled.notices[0].code == "replay-sampled"
    for column, error in (("stock", 0.06), ("fill_rate", 0.005)):
        assert sampled.to_frame()[column].to_numpy() == pytest.approx(
            whole.to_frame()[column].to_numpy(), rel=error
        )
    few = sales.head(20 * len(weeks))
    limited = shelfcast.simulate(
        few, sample=5, budget=1e6, **options | {"stock": stock.head(20), "periods": 2}
    )
    assert len(limited.to_frame("simulation_items")) == 20
