"""Whole schedules under order costs, suppliers' terms and limits."""

from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from shelfcast.core.errors import InputError
from shelfcast.inventory.optimisation import solver
from tests.inventory.shops import TODAY, codes, orders


def by_week(result, column, items, weeks):
    """Items by weeks: the units of the schedule, by their order or arrival date."""
    units = np.zeros((items, weeks))
    for item, day, order in result.schedule.select("item", column, "order").rows():
        units[int(item), (day - TODAY).days // 7] += order
    return units


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shared", [False, True])
def test_with_known_demand_the_schedule_is_wagner_and_whitins(seed, shared):
    oracle = pytest.importorskip("stockpyl.wagner_whitin")
    random = np.random.default_rng(seed)
    demand, fixed = random.integers(10, 120, 8), int(random.integers(100, 600))
    stock = {
        "on_hand": 0,
        "lead_time": 0,
        "holding_cost": 2,
        "supplier": "Mill",
        "order_cost": fixed * (not shared),
    }
    result = orders(stock, demand, suppliers={"supplier": "Mill", "order_cost": fixed * shared})
    plan = by_week(result, "order_date", 1, 8)[0]
    left = (plan - demand).cumsum()
    assert left.min() == 0
    assert fixed * (plan > 0).sum() + 2 * left.sum() == oracle.wagner_whitin(8, 2, fixed, demand.tolist())[1]


def test_a_suppliers_minimum_is_reached_with_what_sells():
    stock = {"on_hand": [0, 0], "lead_time": 0, "unit_cost": 10, "supplier": "Mill"}
    result = orders(stock, [[20], [1]], suppliers={"supplier": "Mill", "min_order_value": 600})
    assert result.suppliers["value"].item() >= 600
    assert 20 < result.table["order"][0] <= 80
    assert 1 <= result.table["order"][1] <= 4


def test_a_minimum_worth_years_of_demand_is_not_bought_silently():
    stock = {"on_hand": 0, "lead_time": 0, "unit_cost": 1, "supplier": "Mill"}
    result = orders(stock, suppliers={"supplier": "Mill", "min_order_value": 5000})
    assert (result.table["order"].item(), codes(result)) == (0, ["minimum-out-of-reach"])


def test_a_budget_goes_to_the_better_margin_and_says_what_was_given_up():
    stock = {"on_hand": [0, 0], "lead_time": 0, "unit_cost": 5, "price": [6, 20]}
    result = orders(stock, budget=60)
    assert result.table["order"].to_list() == [2, 10]
    assert "Given up today: 8 units of 1 item" in result.notices[0].message
    assert result.table["note"][0] == "cut to meet the budget"


def test_a_peak_that_one_budget_cannot_buy_is_bought_ahead():
    result = orders({"on_hand": 0, "lead_time": 0, "unit_cost": 1}, [10, 10, 40, 10], budget=20)
    assert by_week(result, "order_date", 1, 4).tolist() == [[20, 20, 20, 10]]


def test_a_limit_that_cannot_be_measured_is_refused():
    with pytest.raises(InputError, match="no unit_cost, which `budget` needs"):
        orders({"on_hand": 0, "lead_time": 0}, budget=20)


def test_lines_are_grouped_by_supplier_and_zero_orders_are_kept():
    result = orders({"on_hand": [0, 99, 0], "lead_time": 0, "supplier": ["B", "A", "B"]})
    assert result.table.select("supplier", "item", "order").rows() == [
        ("A", "1", 0),
        ("B", "0", 10),
        ("B", "2", 10),
    ]


def test_a_search_that_is_cut_short_gives_a_plan_within_the_limits_and_says_so():
    stock = {"on_hand": [0] * 8, "lead_time": 0, "unit_cost": 5, "order_cost": 3}
    result = orders(stock, budget=300, time_limit=1e-9)
    assert "time-limit" in codes(result)
    assert 0 < result.table["order_value"].sum() <= 300


@settings(max_examples=10)
@example(seed=210, items=2, on_budget=False, in_store=True)  # loses part of a pack
@example(seed=2, items=7, on_budget=True, in_store=True)  # too large for HiGHS alone
@given(st.integers(0, 10_000), st.integers(1, 3), st.booleans(), st.booleans())
def test_stock_balances_and_every_constraint_holds(seed, items, on_budget, in_store):
    random, weeks = np.random.default_rng(seed), 7
    demand = random.integers(0, 30, (items, weeks))
    on_hand, pack, cost = (
        random.integers(0, 20, items),
        random.choice([1, 6], items),
        random.integers(1, 9, items),
    )
    moq, supplier, minimum = (
        random.choice([0, 20], items),
        random.integers(0, 2, items),
        random.choice([0, 250], 2),
    )
    stock = {"on_hand": on_hand, "lead_time": 1, "pack_size": pack, "moq": moq, "unit_cost": cost}
    budget, storage = 90 * items if on_budget else None, 30 * items if in_store else None
    terms = {"supplier": [0, 1], "min_order_value": minimum, "order_cost": 5}
    stock |= {"supplier": supplier, "max_stock": 70}
    with patch.multiple(solver, SMALL=12, MIDDLING=0, _ALLOWANCES=(0.4,)):  # any plan will do
        result = orders(stock, demand, suppliers=terms, budget=budget, storage=storage)
    placed, arriving = (by_week(result, column, items, weeks) for column in ("order_date", "arrival_date"))
    assert (arriving[:, 1:] == placed[:, :-1]).all()
    assert (placed % pack[:, None] == 0).all()
    assert ((placed == 0) | (placed >= moq[:, None])).all()
    for number in (0, 1):
        worth = (cost * (supplier == number)) @ placed
        assert ((worth == 0) | (worth >= minimum[number])).all()
    assert (cost @ placed <= (budget or np.inf)).all()
    projected = (
        result.projection.sort(pl.col("item").cast(int), "date")["stock"].to_numpy().reshape(items, -1)
    )
    for week in range(weeks):
        opening = on_hand + arriving[:, week]
        assert opening.sum() <= (storage or np.inf)
        assert opening.max() <= 70
        on_hand = np.maximum(opening - demand[:, week], 0)
        assert projected[:, week] == pytest.approx(on_hand)
