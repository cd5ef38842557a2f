from datetime import date

import numpy as np
import pytest
from scipy import stats

from tests.inventory.shops import codes, history, line, orders

PRICED = {"on_hand": 0, "lead_time": 1, "unit_cost": 6, "price": 10, "salvage_value": 2, "holding_cost": 0}


def test_nothing_is_bought_for_after_the_end_date():
    panel = history(2, end_date=[date(2025, 3, 30), date(2025, 3, 9)])
    result = orders({"on_hand": [10, 10], "lead_time": 1}, panel=panel)
    assert result.schedule.select("item", "order").rows() == [("0", 10)] * 3
    assert result.table["note"][1] == "ends before an order could arrive"


def test_a_season_buy_is_stockpyls_newsvendor_with_salvage():
    newsvendor = pytest.importorskip("stockpyl.newsvendor")
    level, _ = newsvendor.newsvendor_normal_explicit(10, 7, 1, 400, 40)
    stock = PRICED | {"unit_cost": 7, "salvage_value": 1}
    found = line(stock, 100, 20, cover="2025-03-17:2025-04-13")
    assert found["order"] == pytest.approx(level, abs=2)
    assert (found["covers_until"], found["note"]) == (date(2025, 4, 13), "last buy")


def test_the_last_order_before_the_end_weighs_leftovers_against_margin():
    panel = history(1, end_date=[date(2025, 3, 16)])
    found = line(PRICED | {"price": 7}, 100, 20, panel=panel)
    assert found["order"] == pytest.approx(stats.norm.ppf(1 / 5, 100, 20), abs=1)


def test_a_season_buy_without_costs_says_that_leftovers_are_unweighed():
    assert codes(orders({"on_hand": 0, "lead_time": 1}, cover="2025-03-17:2025-04-13")) == [
        "unpriced-last-buy"
    ]


def test_a_styles_buy_is_split_over_its_sizes_by_their_chances():
    panel = history(3, item=["coat"] * 3, place=["L", "M", "S"])
    mean = np.array([[20.0], [50], [30]])
    result = orders(PRICED | {"item": "coat"}, mean, mean / 5, panel=panel, cover="2025-03-17:2025-04-13")
    assert result.split["order"].sum() == result.table["order"].item()
    assert result.split["order"].to_list() == pytest.approx([80, 200, 120], abs=3)


@pytest.mark.parametrize(
    ("cover", "problem"),
    [
        ("2025-03-01", "two dates"),
        ("2025-05-01:2025-04-01", "Swap"),
        ("2024-03-01:2024-08-31", "season to come"),
    ],
)
def test_an_impossible_season_is_refused(cover, problem):
    with pytest.raises(ValueError, match=problem):
        line(PRICED, cover=cover)
