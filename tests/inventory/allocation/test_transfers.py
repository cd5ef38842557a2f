from dataclasses import replace
from datetime import timedelta
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from shelfcast import Allocator, InputError, TransferPlan
from tests.inventory.chains import COST, PRICE, chain_forecast, chain_stock
from tests.inventory.shops import TODAY, codes

SIZES = ["XS", "S", "M", "L", "XL"]
CURVE = np.array([0.1, 0.22, 0.33, 0.23, 0.12])


def allocate(forecast, on_hand, warehouse=None, columns=(), incoming=None, **options):
    stock = chain_stock(forecast, on_hand, warehouse, **dict(columns))
    return Allocator(**{"transfer_days": 0} | options).plan(forecast, stock, incoming=incoming)


def moves(plan):
    return plan.table.select("sku", "from", "to", "quantity").rows()


def after(plan, shape=-1):
    stores = plan.allocation.filter(pl.col("store") != "DC").sort(pl.col("sku").str.head(1), "store", "sku")
    return stores["stock_after"].to_numpy().reshape(shape)


@pytest.mark.parametrize(("on_hand", "cost"), [([0, 3, 20], 2), ([9, 0, 1], 10), ([1, 1, 30], 0.5)])
def test_moves_of_one_size_are_the_best_for_poisson_demand(on_hand, cost):
    rates, units = np.array([3, 1.5, 0.5]), np.arange(sum(on_hand) + 1)
    sales = stats.poisson(4 * rates[:, None]).sf(units - 1).cumsum(axis=1) - 1

    def margin(stock):
        return PRICE * sales[range(3), stock].sum() - cost * np.maximum(np.subtract(stock, on_hand), 0).sum()

    best = max(margin([a, b, units[-1] - a - b]) for a, b in product(units, units) if a + b <= units[-1])
    plan = allocate(chain_forecast(rates[:, None]), on_hand, transfer_cost=cost, keep_back=False)
    assert margin(after(plan)) == pytest.approx(best, rel=0.002)
    assert plan.gain == pytest.approx(margin(after(plan)) - margin(on_hand), abs=0.01)
    assert plan.table["gain"].sum() == pytest.approx(plan.gain, abs=0.05)


def test_a_move_that_costs_more_than_a_sale_is_not_made():
    plan = allocate(chain_forecast([[5], [0.1]]), [0, 30], transfer_cost=1e12)
    assert moves(plan) == []
    assert plan.summary() == ["No move would gain more than it costs."]


def test_nothing_is_sent_that_would_arrive_after_the_season():
    assert moves(allocate(chain_forecast([[5], [0.1]]), [0, 30], [30], transfer_days=28)) == []


def test_fringe_sizes_go_only_where_the_core_sizes_are():
    forecast = chain_forecast([4 * CURVE, 2 * CURVE], sizes=SIZES)
    on_hand, warehouse = [[0, 0, 0, 0, 0], [0, 3, 3, 3, 0]], [2, 0, 0, 0, 2]
    assert {
        to
        for _, _, to, _ in moves(
            allocate(forecast, on_hand, warehouse, transfer_cost=60, columns={"transport_cost": 1})
        )
    } == {"s1"}
    alone = allocate(forecast, on_hand, warehouse, {"transport_cost": 1}, transfer_cost=60, size_runs=False)
    assert "s0" in alone.table["to"]


def test_broken_size_runs_are_gathered_in_one_store():
    forecast = chain_forecast([CURVE, CURVE], sizes=SIZES)
    plan = allocate(forecast, [[1, 2, 0, 0, 1], [0, 0, 2, 2, 0]], transfer_cost=4)
    assert (after(plan, (2, 5)) > 0).all(axis=1).any()
    assert plan.table["reason"].str.contains("core size|last sizes").all()


def test_the_files_can_name_the_core_sizes():
    forecast = chain_forecast([[1, 5], [1, 5]], core_size=["yes", "no"] * 2)
    plan = allocate(forecast, [[0, 0], [9, 0]], [0, 10], {"transport_cost": 1}, transfer_cost=60)
    assert [to for _, _, to, _ in moves(plan)] == ["s1"]


def test_a_warehouse_keeps_back_what_a_later_allocation_will_place_better():
    forecast, empty = chain_forecast([[2], [2], [2]], weeks=12, spread=2), [0, 0, 0]
    sent = [allocate(forecast, empty, [72], keep_back=keep).table["quantity"].sum() for keep in (True, False)]
    assert 3 * 4 <= sent[0] < 60
    assert sent[1] == 72


def test_a_delivery_is_sent_on_once_it_is_due():
    forecast, due = chain_forecast([[9]]), TODAY + timedelta(days=3)
    incoming = pl.DataFrame({"store": ["DC"], "sku": "A-z0", "date": due, "quantity": 6})
    assert moves(allocate(forecast, [0], [0], incoming=incoming)) == []
    assert moves(allocate(forecast, [0], [0], incoming=incoming, deliveries_until=due)) == [
        ("A-z0", "DC", "s0", 6)
    ]


def test_stock_on_its_way_to_a_store_is_not_sent_twice():
    incoming = pl.DataFrame({"store": ["s0"], "sku": "A-z0", "date": TODAY, "quantity": 80})
    assert moves(allocate(chain_forecast([[9]]), [0], [50], incoming=incoming)) == []


def test_stores_trade_only_with_those_of_their_own_warehouse():
    forecast = chain_forecast([[5], [0.1], [0.1]])
    stock = pl.DataFrame(
        {
            "store": ["s0", "s1", "s2", "East", "West"],
            "sku": "A-z0",
            "on_hand": [0, 4, 50, 0, 50],
            "supplied_by": ["East", "East", "West", None, None],
        }
    )
    assert {giver for _, giver, _, _ in moves(Allocator().plan(forecast, stock))} == {"s1"}


def test_scarce_room_goes_to_the_style_that_earns_most_from_it():
    forecast = chain_forecast([[[5]], [[5]]], price=[20.0, 200.0])
    plan = allocate(forecast, [0, 0], [40, 40], {"store_capacity": [12, 12, None, None]}, keep_back=False)
    assert moves(plan) == [("B-z0", "DC", "s0", 12)]


def test_a_store_that_never_sold_an_item_is_not_taken_for_a_warehouse():
    forecast, sold = chain_forecast([[[4], [4]], [[4], [4]]]), np.arange(3)
    context = replace(forecast.context, panel=forecast.context.panel.select(sold))
    stock = chain_stock(forecast, [0, 0, 0, 0], [40, 40])
    plan = Allocator().plan(replace(forecast.select(sold), context=context), stock)
    assert ("B-z0", "s1") in plan.table.select("sku", "to").rows()
    assert "never-sold-here" in codes(plan)


@settings(max_examples=10)
@given(st.integers(0, 10_000))
def test_a_plan_keeps_every_rule(seed):
    random, shape = np.random.default_rng(seed), (2, 4, 3)
    forecast = chain_forecast(random.gamma(1, 2, shape), weeks=int(random.integers(1, 9)), spread=1.5)
    on_hand, warehouse = random.poisson(random.gamma(0.7, 8, shape)), random.poisson(20, (2, 3))
    pack, least, most, room = (
        int(random.choice([1, 2, 6])),
        int(random.integers(3)),
        25,
        int(random.integers(30, 90)),
    )
    columns = {"pack_size": pack, "display_min": least, "max_stock": most, "store_capacity": room}
    plan = allocate(forecast, on_hand, warehouse, columns, reserve=0.25, transfer_days=2)
    stock, kept = after(plan, shape), plan.allocation.filter(store="DC").sort("sku")["stock_after"].to_numpy()
    assert (stock.sum(axis=1).ravel() + kept == (on_hand.sum(axis=1) + warehouse).ravel()).all()
    assert (kept >= 0.25 * warehouse.ravel()).all()
    assert (plan.table["quantity"] % pack == 0).all()
    assert (np.minimum(on_hand, least) <= stock).all()
    assert (stock <= np.maximum(on_hand, most)).all()
    assert (stock.sum(axis=(0, 2)) <= np.maximum(on_hand.sum(axis=(0, 2)), room)).all()
    assert (plan.table["review"] == "").all()
    assert least or plan.gain >= 0


def test_display_minimums_are_filled_before_the_best_store_gets_more():
    plan = allocate(chain_forecast([[20], [0.01]]), [2, 0], [10], {"display_min": 2})
    assert after(plan).tolist() == [10, 2]
    assert plan.table["reason"][1].startswith("Under its display minimum: s1 has 0")


def test_large_quantities_are_shared_by_demand():
    plan = allocate(chain_forecast([[3e5], [1e5]], spread=100), [0, 0], [1_600_000], keep_back=False)
    assert after(plan) == pytest.approx([1.2e6, 4e5], rel=0.02)


def test_without_an_end_date_a_unit_that_is_left_is_worth_its_cost():
    plan = allocate(chain_forecast([[5], [0]], end_date=None), [0, 3], transfer_cost=1)
    assert plan.gain == pytest.approx(3 * (PRICE - COST - 1), abs=0.01)
    assert "no end_date within the forecast for 1 item ('A-z0')" in plan.notices[0].message


def test_a_missing_price_names_the_column_and_the_items():
    rates, on_hand = [[[5], [0.1]]] * 2, [0, 9, 0, 9]
    plan = allocate(chain_forecast(rates, price=[9.0, 9.0, None, None]), on_hand)
    assert set(plan.table["sku"]) == {"A-z0"}
    assert "no price for 1 item ('B-z0')" in plan.notices[0].message
    with pytest.raises(InputError, match=r"no price for 2 items \('A-z0' and 'B-z0'\)"):
        allocate(chain_forecast(rates, price=None), on_hand)


def test_edited_moves_are_judged_and_checked_after_loading(tmp_path):
    plan = allocate(chain_forecast([[5], [0.5]]), [0, 20], columns={"pack_size": 2})
    plan.save(tmp_path)
    loaded = TransferPlan.load(tmp_path)
    assert loaded.with_moves(plan.table).table.equals(plan.table)
    fewer = loaded.with_moves(plan.table.with_columns(quantity=5))
    assert 0 < fewer.gain < plan.gain
    assert fewer.table["review"].item() == "not whole packs"
    assert loaded.with_moves(plan.table.with_columns(quantity=0)).gain == 0
    with pytest.raises(InputError, match="'A-z0' from 's1' to 's0' takes more than is there"):
        loaded.with_moves(plan.table.with_columns(quantity=21))
    with pytest.raises(InputError, match="no row in the stock file"):
        loaded.with_moves(plan.table.with_columns(to=pl.lit("s9")))
