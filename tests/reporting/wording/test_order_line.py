import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shelfcast
from shelfcast.inventory.order_terms import OrderBreakdown
from shelfcast.reporting.wording.order_line import ADJUSTMENTS, explain_line, order_rows

WEEKS = [date(2024, 1, 1) + timedelta(weeks=n) for n in range(40)]  # The stock is counted on 29 July.


@pytest.fixture(scope="module")
def forecast():
    sales = pl.DataFrame({"sku": "A", "date": WEEKS[:30], "sales": np.tile([69, 71], 15)})
    return shelfcast.Forecaster("mean", horizon=10).fit(sales).predict()


def explained(forecast, due=None, backorders=False, **stock):
    incoming = due and pl.DataFrame({"sku": ["A"], "date": [due], "quantity": [20]})
    stock = pl.DataFrame({"sku": ["A"], "lead_time": 3, "price": 2.0, "unit_cost": 1.5} | stock)
    orders = shelfcast.Planner(backorders=backorders, tune=False).plan(forecast, stock, incoming=incoming)
    return explain_line(order_rows(orders).row(0, named=True))


def test_a_run_out_has_its_date_cause_money_deliveries_and_missed_day(forecast):
    line = explained(forecast, on_hand=45, due=WEEKS[32])
    assert (line.status, line.tone) == ("Runs out about 2 Aug 2024", "red")
    assert line.cause == (
        "It has 45 on hand, and the open order is not due until 12 Aug 2024. "
        "A new order cannot arrive until 19 Aug 2024, in 21 days."
    )
    assert line.stake == "Sales of about 145 units, worth 290, are likely to be lost."
    assert (line.deadline_missed, "was 12 Jul 2024" in line.deadline) == (True, True)
    assert line.deliveries == [("12 Aug 2024", "On order", 20), ("19 Aug 2024", "This order", line.order)]


@pytest.mark.parametrize(
    ("due", "words"),
    [
        (None, "nothing is on order"),
        (WEEKS[29], "the 20 on order are not enough"),
        (WEEKS[10], "too long overdue to count"),
    ],
)
def test_the_cause_says_what_is_on_order(forecast, due, words):
    assert words in explained(forecast, on_hand=45, due=due).cause


def test_enough_stock_has_a_day_to_order_by_and_too_much_has_its_cost(forecast):
    enough, excess = (explained(forecast, on_hand=units) for units in (425, 5000))
    assert (enough.tone, enough.cause, enough.stake, enough.deadline_missed) == ("green", "", "", False)
    assert enough.deadline == "The last day to order in time is 19 Aug 2024."
    assert (excess.tone, "overstocked by 4,0" in excess.stake) == ("amber", True)


def test_backorders_are_never_called_lost(forecast):
    line = explained(forecast, backorders=True, on_hand=-5)
    assert ("lost" in json.dumps(vars(line)), dict(line.need_terms)["Owed to customers"]) == (False, 5)
    assert line.stake.endswith("wait as backorders.")


@given(
    st.integers(-20, 600),
    st.integers(0, 90),
    st.sampled_from([1, 12, 500]),
    st.booleans(),
    st.integers(28, 39),
)
def test_the_terms_add_up_to_the_need_and_the_order(forecast, on_hand, committed, pack, backorders, due):
    line = explained(forecast, WEEKS[due], backorders, on_hand=on_hand, committed=committed, pack_size=pack)
    assert sum(units for _, units in line.need_terms) == pytest.approx(line.need, abs=0.011)
    assert line.need + sum(units for _, units in line.order_terms) == line.order


def test_every_term_between_need_and_order_has_words():
    assert list(ADJUSTMENTS) == list(OrderBreakdown.__dataclass_fields__)
