"""Goods that expire."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.exact_policies import Case
from shelfcast.core.periods import Freq
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.simulation.policies import EstimatedAgeing, ForecastPolicy, NormalSafetyStock
from tests.inventory.shops import codes, history, line, orders
from tests.inventory.simulation.test_engine import Believes, played, shop

DAILY = history(1, Freq.DAY)
FRESH = {"on_hand": 0, "lead_time": 0, "review_days": 1, "unit_cost": 3, "price": 5}


@pytest.mark.parametrize(
    "case",
    [
        Case(2, 0, 0.1, 8, 2, variance=8, most=14),
        Case(2, 1, 0.1, 5, 5),
        Case(3, 0, 0.1, 5, 5),
        Case(3, 1, 0.5, 2, 6, mean=3, variance=6, most=8),
    ],
)
def test_the_cost_is_within_two_hundredths_of_the_optimum_by_value_iteration(case):
    ours, least = case.costs()
    assert least - 1e-3 <= ours < 1.02 * least


def test_goods_that_last_a_day_are_the_newsvendors_and_so_is_their_waste():
    found = line(FRESH | {"shelf_life_days": 1}, 100, 20, panel=DAILY)
    z = stats.norm.ppf(2 / 5)
    assert found["order"] == pytest.approx(100 + 20 * z, abs=1)
    assert found["expected_waste"] == pytest.approx(20 * (stats.norm.pdf(z) + z * 2 / 5), abs=0.4)


def test_a_target_that_is_asked_for_is_met_whatever_the_waste():
    found = line(FRESH | {"shelf_life_days": 1}, 100, 20, panel=DAILY, service_level=0.95)
    assert found["order"] == pytest.approx(133, abs=1)


def test_a_long_shelf_life_changes_nothing():
    stock = FRESH | {"on_hand": 150, "lead_time": 2, "shelf_life_days": [None, 700]}
    keeps, lasts = orders(stock, 100, 20, panel=history(2, Freq.DAY)).table.rows(named=True)
    assert (lasts["order"], lasts["expected_waste"]) == (pytest.approx(keeps["order"], abs=2), 0)


@pytest.mark.parametrize(("review", "next_order"), [({}, 5), ({"review_days": 7}, 10)])
def test_no_order_is_for_longer_than_its_goods_last(review, next_order):
    result = orders({"on_hand": 0, "lead_time": 0, "shelf_life_days": 2} | review, panel=DAILY, horizon=21)
    assert result.schedule.select("order", pl.col("order_date").dt.day()).rows()[:2] == [
        (20, 3),
        (20, next_order),
    ]
    assert result.table["covers_until"].item() == date(2025, 3, 4)
    assert codes(result) == ["short-shelf-life"] * len(review)


def test_stock_that_expires_first_is_sold_first_and_the_rest_of_it_is_not_counted_on():
    lots = {"item": "0", "on_hand": [7, 25, 12], "expiry_date": ["2025-03-01", "2025-03-03", "2025-03-20"]}
    result = orders(lots | {"lead_time": 1, "review_days": 3}, panel=DAILY)
    found = result.table.row(0, named=True)
    assert (found["order"], found["expiring"], found["expected_waste"]) == (18, 22, 22)
    assert (found["cover_days"], codes(result)) == (2.2, ["expired-stock"])
    assert result.projection["stock"][:4].to_list() == [12, 20, 10, 0]


def test_undated_stock_came_with_the_last_delivery():
    found = line({"on_hand": 99, "lead_time": 0, "review_days": 3, "shelf_life_days": 4}, panel=DAILY)
    assert (found["order"], found["expected_waste"]) == (10, 79)


def test_nothing_is_bought_ahead_that_would_expire_and_no_pack_that_would_mostly_go_to_waste():
    stock = FRESH | {"shelf_life_days": 3}
    assert set(orders(stock | {"order_cost": 15}, panel=DAILY).schedule["order"]) == {30}
    assert [line(stock | {"pack_size": pack}, panel=DAILY)["order"] for pack in (24, 200)] == [24, 0]


def test_the_schedule_replaces_what_each_order_wastes():
    stock = {"on_hand": 0, "lead_time": 0, "review_days": 1, "shelf_life_days": 2, "pack_size": 50}
    assert orders(stock, panel=DAILY).schedule["order_date"].dt.day().to_list() == [3, 5, 7, 9, 11, 13]


@settings(max_examples=8, derandomize=True)
@given(st.integers(0, 2), st.integers(1, 4), st.sampled_from([ForecastPolicy, EstimatedAgeing]))
def test_a_replay_wastes_what_a_shelf_of_dated_units_does(lead_time, life, kind):
    world = shop(1, 12, lead_time=lead_time, shelf_life_weeks=life, pack_size=90)
    replay, record, _ = played(*world, kind(OrderOptions()), Believes(200))
    arrived, shelf = np.pad(record.ordered[0], (lead_time, 0)), [life] * 200 * (lead_time + 1)
    for week, demand in enumerate(replay.demand[0].astype(int)):
        shelf = [left - 1 for left in (shelf + [life] * int(arrived[week]))[demand:]]
        assert (record.wasted[0, week], record.on_hand[0, week]) == (shelf.count(0), np.count_nonzero(shelf))
        shelf = [left for left in shelf if left]


def test_in_a_replay_the_rules_that_know_of_ageing_lose_less():
    world = shop(30, 14, lead_time=1, shelf_life_weeks=1, unit_cost=1, shortage_cost=2)
    kinds = ForecastPolicy, EstimatedAgeing, NormalSafetyStock
    ours, ageing, normal = (played(*world, kind(OrderOptions()), Believes())[2]["cost"] for kind in kinds)
    assert ours < ageing < normal
