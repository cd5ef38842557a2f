import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast import OrderPlan
from tests.inventory.shops import history, orders

PLACES = ["busy", "slow", "hub"]


def chain(on_hand, mean=(10, 1), std=0.0, columns=(), **options):
    """Two stores a week from their hub, which buys with four weeks' lead time."""
    stock = {"place": PLACES, "item": "x", "on_hand": on_hand, "lead_time": [1, 1, 4], "unit_cost": 5}
    stock |= {"supplied_by": ["hub", "hub", None], **dict(columns)}
    panel = history(2, place=PLACES[:2], item=["x", "x"])
    return orders(stock, np.array(mean)[:, None], std, panel=panel, horizon=16, **options)


def column(plan, name):
    return dict(plan.table.select("place", name).rows())


def test_spare_stock_covers_the_chain_until_its_next_purchase_could_arrive():
    plan = chain([10, 500, 0])
    assert plan.transfers.select("item", "from", "to", "quantity").rows() == [("x", "slow", "busy", 60)]
    assert column(plan, "transferred") == {"busy": 60, "slow": -60, "hub": 0}
    assert column(plan, "on_hand") == {"busy": 10, "slow": 500, "hub": 0}
    assert plan.table["order"].sum() == plan.table["incoming"].sum() == 0
    assert column(chain([10, 500, 0], transfers=False), "order")["hub"] > 0


def test_with_enough_to_spare_no_second_safety_stock_is_bought():
    assert column(chain([10, 500, 0], std=3), "order")["hub"] == 0


def test_a_store_keeps_a_quarter_of_its_own_demand_and_its_display():
    assert column(chain([10, 20, 0]), "transferred")["slow"] == -7
    assert column(chain([10, 20, 0], columns={"display_min": 16}), "transferred")["slow"] == -4


def test_the_warehouses_own_stock_is_used_first():
    assert column(chain([10, 500, 45]), "transferred")["busy"] == 15
    assert chain([10, 500, 200]).transfers.is_empty()


@pytest.mark.parametrize("given", [{"transfer_cost": 5}, {"columns": {"shelf_life_days": 200}}])
def test_goods_that_are_cheaper_to_buy_or_that_expire_are_not_moved(given):
    assert "transfers" not in chain([10, 500, 0], **given).tables()


def test_the_moves_are_kept_with_a_saved_plan(tmp_path):
    plan = chain([10, 500, 0])
    plan.save(tmp_path)
    loaded = OrderPlan.load(tmp_path)
    assert loaded.transfers.equals(plan.transfers)
    assert loaded.recompute(place="busy").table.equals(plan.table.filter(place="busy"))


@given(st.lists(st.integers(0, 150), min_size=3, max_size=3), st.sampled_from([1, 4]))
def test_moves_are_whole_packs_and_a_term_of_each_sum(on_hand, pack):
    plan = chain(on_hand, std=2, columns={"pack_size": pack})
    lines = plan.table
    assert lines["transferred"].sum() == 0
    assert ((lines["transferred"] % pack == 0) & (lines["on_hand"] + lines["transferred"] >= 0)).all()
    there = pl.sum_horizontal("on_hand", "transferred", "lost_before_arrival")
    need = lines.select((pl.col("demand") + pl.col("safety_stock") - there).clip(0)).to_series()
    assert need.to_list() == pytest.approx(lines["need"].to_list(), abs=0.02)
