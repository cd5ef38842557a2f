import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.inventory.allocation.multi_echelon import fair_share_allocation
from tests.inventory.shops import codes, history, orders

STORES = history(2, item=["tea", "tea"], place=["east", "west"])


def chain(on_hand, mean=10, std=0.0, **options):
    """Two stores, their hub and the hub's plant, each a week from its source."""
    stock = {
        "place": ["east", "west", "hub", "plant"],
        "item": "tea",
        "supplied_by": ["hub", "hub", "plant", None],
        "on_hand": on_hand,
        "lead_time": 1,
    }
    result = orders(stock, mean, std, panel=STORES, **options)
    return {row["place"]: row for row in result.table.rows(named=True)}, result


def test_in_a_steady_chain_each_level_orders_the_end_demand():
    lines, _ = chain([10, 10, 20, 20])
    assert {place: row["order"] for place, row in lines.items()} == {
        "east": 10,
        "west": 10,
        "hub": 20,
        "plant": 20,
    }
    assert (lines["east"]["supplier"], lines["hub"]["supplier"]) == ("hub", "plant")


def test_a_warehouse_orders_net_of_the_stock_below_it():
    lines, _ = chain([500, 10, 10, 10], transfers=False)
    assert [lines[place]["order"] for place in ("east", "west", "hub", "plant")] == [0, 10, 10, 10]


def test_one_stores_surplus_does_not_hide_anothers_need():
    assert chain([10_000, 0, 0, 500], transfers=False)[0]["hub"]["order"] == 10


def test_scarce_stock_is_shared_so_that_the_stores_run_the_same_risk():
    mean = np.array([[100.0], [50]])
    lines, result = chain([100, 50, 150, 5000], mean, mean / 5)
    assert lines["east"]["order"] + lines["west"]["order"] == 150
    assert lines["east"]["service_level"] == pytest.approx(lines["west"]["service_level"], abs=0.06)
    assert "stock-shared-out" in codes(result)


def test_one_warehouse_for_many_stores_pools_their_demand_and_counts_its_stock_once():
    result = orders({"item": "tea", "on_hand": 50, "lead_time": 0}, 100, 20, panel=STORES)
    assert result.table["order"].item() == pytest.approx(200 + 1.645 * 20 * np.sqrt(2) - 50, abs=3)


@given(
    st.lists(st.tuples(st.integers(1, 9), st.sampled_from([1, 4]), st.integers(0, 1)), min_size=1),
    st.integers(0, 80),
)
def test_sharing_gives_out_whole_packs_until_no_more_fit(keys, available):
    packs, pack, groups = np.array(keys).T
    wanted, pack = 1.0 * packs * pack, 1.0 * pack
    shares = fair_share_allocation(wanted[:, None], wanted, pack, pack, groups, np.full(2, float(available)))
    left = available - np.bincount(groups, shares, 2)
    assert ((shares % pack == 0) & (shares <= wanted) & (left[groups] >= 0)).all()
    assert ((shares == wanted) | (pack > left[groups])).all()
