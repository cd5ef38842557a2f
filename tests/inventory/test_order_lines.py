"""An order line: its sum, the lines to review, and what the run says of them."""

from dataclasses import fields
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelfcast.inventory.order_terms import OrderBreakdown
from shelfcast.inventory.policy.adjustment import SafetyStockAdjustment
from tests.inventory.shops import codes, history, line, orders

TERMS = [field.name for field in fields(OrderBreakdown)]
EMPTY = {"on_hand": 0, "lead_time": 0, "unit_cost": 1, "supplier": "Mill"}
CHEAP_TO_MISS = {"holding_cost": 1, "shortage_cost": 1}
CHAIN = {"place": ["east", "hub"], "item": "0", "supplied_by": ["hub", None], "lead_time": [0, 1]}


def mill(**terms):
    return {"suppliers": {"supplier": "Mill"} | terms}


@pytest.mark.parametrize(
    ("stock", "others", "terms", "note"),
    [
        ({"pack_size": 6, "moq": 25}, {}, {"pack_rounding": 2, "item_minimum": 18}, "raised to the minimum"),
        ({"pack_size": 9} | CHEAP_TO_MISS, {}, {"pack_rounding": -1}, "rounded down"),
        ({"moq": 90} | CHEAP_TO_MISS, {}, {"item_minimum": -10}, "minimum would cost more"),
        ({}, mill(min_order_value=30), {"supplier_minimum": 20}, "to reach its supplier's minimum"),
        ({"order_cost": 40, "holding_cost": 1}, {}, {"bought_ahead": 20}, "the next is on 2025-03-24"),
        (
            {"holding_cost": 1},
            mill(min_order_value=15, order_cost=40),
            {"supplier_minimum": 5, "bought_ahead": 15},
            "supplier's minimum; bought ahead to save an order",
        ),
        ({}, {"budget": 20, "mean": [10, 30, 10]}, {"bought_ahead": 10}, "a later cycle's limit"),
        ({"order_cost": 500} | CHEAP_TO_MISS, {}, {"postponed": -10}, "left for a later order"),
        ({}, mill(shutdown_dates="2025-03-01:2025-03-16"), {"postponed": -10}, "shut down"),
        ({"moq": 270}, {}, {"held": -10}, "held"),
        ({"pack_size": 100_000}, {}, {"held": -10}, "held"),
        ({}, mill(min_order_value=280), {"held": -10}, "under its supplier's minimum"),
        ({}, {"budget": 7}, {"budget_cut": -3}, "cut to meet the budget"),
        ({}, {"budget": 7, "storage": 50}, {"budget_cut": -3}, "cut to meet the budget"),
        ({}, {"budget": 20} | mill(min_order_value=30), {"budget_cut": -10}, "minimum is over the budget"),
        ({}, {"budget": 50, "storage": 7}, {"room_cut": -3}, "cut to meet the storage limit"),
        ({"max_stock": 8}, {"budget": 5}, {"room_cut": -2, "budget_cut": -3}, "budget; cut to its max_stock"),
    ],
)
def test_each_unit_between_the_need_and_the_order_has_its_true_cause(stock, others, terms, note):
    found = line(EMPTY | stock, **others)
    assert {name: found[name] for name in TERMS if found[name]} == terms
    assert (found["need"], found["order"]) == (10, 10 + sum(terms.values()))
    assert note in found["note"]


@settings(max_examples=12, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([{}, {"backorders": True}, {"budget": 90}, {"storage": 150}]))
def test_every_line_is_a_sum_that_ends_in_its_order(seed, options):
    random = np.random.default_rng(seed)

    def one_of(*values):
        return pl.Series([values[at] for at in random.integers(len(values), size=3)], dtype=pl.Float64)

    stock = {
        "on_hand": one_of(-3, 0, 15, 200),
        "committed": one_of(0, 0, 20),
        "lead_time_days": one_of(0, 10, 14),
        "pack_size": one_of(None, 6, 50),
        "moq": one_of(0, 30, 5000),
        "max_stock": one_of(None, None, 40),
        "shelf_life_days": one_of(None, None, 3, 12),
        "shortage_cost": one_of(None, 0.01, 3),
    }
    incoming = {"item": ["0", "1", "1"], "date": ["2025-03-04", "2025-03-20", "2025-09-01"], "quantity": 9}
    supplier = mill(min_order_value=random.choice([0, 80]), order_cost=random.choice([0, 5]))
    table = orders(EMPTY | stock, 20, 12, horizon=4, incoming=incoming, **supplier, **options).table
    for row in table.rows(named=True):
        wanted = row["demand"] + row["safety_stock"] + row["committed"] + row["expiring"]
        there = row["on_hand"] + row["incoming"] - row["incoming_later"] + row["lost_before_arrival"]
        there += row["transferred"]
        assert row["need"] == pytest.approx(max(wanted - there, 0), abs=1e-4)
        assert row["order"] == row["need"] + sum(terms := [row[name] for name in TERMS])
        assert min(terms) >= 0 or max(terms) <= 0
        assert row["lost_before_arrival"] <= row["demand"]


def test_what_is_lost_before_the_arrival_is_never_more_than_the_demand_shown():
    found = line({"on_hand": 0, "lead_time": 4}, 1, 30)
    assert (found["lost_before_arrival"], found["demand"]) == (4, 5)


def test_a_minimum_is_held_only_past_half_a_years_demand_and_until_it_is_released():
    stock = EMPTY | {"moq": [250, 270, 270], "release": [None, "no", "yes"]}
    result = orders(stock)
    assert result.table["order"].to_list() == [250, 0, 270]
    assert result.table["review"][1].startswith("held")
    assert ("1" not in result.schedule["item"], codes(result)) == (True, ["minimum-held"])


def test_one_unit_of_a_slow_seller_is_no_minimum():
    assert line({"on_hand": 0, "lead_time": 0}, 0.01, 0.5)["order"] == 1


SUMMER = [100.0] * 14 + [0.0] * 38 + [100.0] * 13  # last year's season ended a week from now


@pytest.mark.parametrize(
    ("stock", "others", "reason"),
    [
        ({}, {"mean": 24}, ""),
        ({}, {"mean": 26}, "over twice what it has ever sold in such a stretch"),
        ({"review_period": 3}, {"mean": 21}, ""),
        ({"review_period": 3}, {"mean": 23}, "over twice what it has ever sold in such a stretch"),
        ({"lead_time": 3}, {"mean": 90, "panel": history(1, sales=SUMMER)}, "arrives after its season"),
        (
            {"lead_time": 3},
            {"mean": 600, "panel": history(1, sales=[200.0] * 14 + [60.0] * 38 + [900.0] * 13)},
            "",
        ),
        (
            {"lead_time": 2, "moq": 30},
            {"mean": [40, 40] + [2] * 10},
            "arrives after its season; mostly its minimum",
        ),
        ({"lead_time": 3}, {"mean": 90, "panel": history(1, sales=[100.0] * 16 + [10.0] + [100.0] * 48)}, ""),
        ({"moq": 60}, {}, ""),
        ({"moq": 80}, {}, "mostly its minimum"),
        ({"pack_size": 80}, {}, "mostly a pack"),
        ({}, mill(min_order_value=100), "mostly its supplier's minimum"),
        ({"moq": 30, "shelf_life_days": 7}, {}, "mostly its minimum"),
    ],
)
def test_a_line_is_for_review_only_with_a_reason(stock, others, reason):
    assert line(EMPTY | stock, **others)["review"] == reason


@pytest.mark.parametrize(("weeks", "marked"), [(3, False), (8, True)])
def test_a_long_order_that_rests_on_one_week_of_sales_is_for_review(weeks, marked):
    panel = history(1, sales=[float("nan")] * 7 + [10.0])
    found = line({"on_hand": 0, "lead_time": 0, "review_period": weeks}, panel=panel)
    assert (found["order"], "ever sold" in found["review"]) == (10 * weeks, marked)


def test_an_order_that_would_outlast_its_end_date_is_for_review():
    panel = history(1, end_date=[date(2025, 3, 9)])
    found = line({"on_hand": 0, "lead_time": 0, "moq": 30, "release": "yes"}, panel=panel)
    assert found["review"].startswith("most of it would be left at its end date")


def test_a_line_shows_its_description_recent_sales_and_cover_after_the_order():
    panel = history(1, description=["Green tea"], supplier_sku=["007"])
    found = line({"on_hand": 15, "lead_time": 1, "pack_size": 30}, panel=panel)
    assert (found["description"], found["supplier_sku"]) == ("Green tea", "007")
    assert (found["recent_sales"], found["cover_days_after"]) == (40, 24.5)


def test_sales_lost_before_an_arrival_inside_a_period_take_nothing_from_the_order():
    result = orders({"on_hand": 10, "lead_time_days": 3, "pack_size": 100}, 70)
    assert (result.table["cover_days_after"].item(), result.projection["stock"][0]) == (10, pytest.approx(60))


def test_a_delivery_that_is_far_off_is_neither_cover_nor_excess():
    incoming = {"item": ["0"], "date": ["2025-08-01"], "quantity": [1000]}
    found = line({"on_hand": 20, "lead_time": 2}, incoming=incoming)
    assert (found["cover_days"], found["excess"], found["incoming_later"]) == (14, 0, 1000)
    lasting = line({"on_hand": 150, "lead_time": 2}, incoming=incoming)
    assert (lasting["cover_days"], lasting["excess"]) == (105, 20)


def test_the_headline_is_true_of_every_line():
    stock = {"on_hand": [0, 0], "lead_time": [0, 2], "unit_cost": 1}
    assert "arrives between 2025-03-03 and 2025-03-17" in orders(stock).headline
    cut = orders(stock | {"lead_time": 0, "price": [2, 9]}, budget=10).headline
    assert cut.endswith(
        "at service level 50% on average: 1 of 2 items get less than they need, and reach 0%."
    )


def test_a_tuned_buffer_is_told_as_the_service_level_that_it_aims_at():
    assert (
        "fast sellers aim at 94.7% in order to reach 90%"
        in SafetyStockAdjustment(fast=2).notices(0.9)[0].message
    )


def test_spend_and_closing_stock_are_by_month_category_and_supplier():
    panel = history(3, category=["tea", "tea", "cake"])
    stock = {"on_hand": [20, 20, 500], "lead_time": 2, "unit_cost": [2, 3, 5], "supplier": ["A", "A", "B"]}
    spend = orders(stock | {"pack_size": 20}, 10, panel=panel, horizon=10).spend
    tea, cake = (spend.filter(category=name) for name in ("tea", "cake"))
    assert tea.select(pl.col("month").dt.month(), "supplier", "spend", "complete").rows() == [
        (3, "A", 300, True),  # the orders of 3, 17 and 31 March
        (4, "A", 100, False),
        (5, "A", 0, False),
    ]
    assert cake["closing_stock"][0] == pytest.approx(5 * (500 - 10 * 29 / 7), abs=0.01)


def test_a_move_inside_the_chain_is_not_spend():
    stock = CHAIN | {"on_hand": [0, 6], "unit_cost": 2, "supplier": [None, "Mill"]}
    result = orders(stock, panel=history(1, place=["east"]))
    store, hub = (result.table.filter(place=place).row(0, named=True) for place in ("east", "hub"))
    assert (store["order"], store["source_cut"], store["order_value"]) == (6, -4, None)
    bought = result.schedule.filter(place="hub")["order"].sum()
    assert result.spend["spend"].sum() == result.schedule["value"].sum() == 2 * bought
    assert result.summary()[0].startswith(
        f"Order {hub['order']} units of 1 of 1 item, worth {2 * hub['order']}.00. Move 6"
    )
