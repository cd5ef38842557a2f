from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.core.states import Gaps, State


def steady(series=1, periods=60, rate=80):
    return np.random.default_rng(0).poisson(rate, (series, periods)).astype(float)


def test_an_absent_row_is_zero_for_a_slow_seller_and_unknown_for_a_steady_one():
    sales = np.vstack([steady(), np.tile([1, 0, 0], 20), steady()])
    sales[:2, 31] = np.nan
    panel = Panel.from_arrays(sales)
    assert panel.states[:2, 31].tolist() == [State.UNKNOWN, State.SOLD_NONE]
    assert replace(panel, gaps=Gaps.ZERO).states[:2, 31].tolist() == [State.SOLD_NONE] * 2
    assert replace(panel, gaps=Gaps.UNKNOWN).states[:2, 31].tolist() == [State.UNKNOWN] * 2


def test_zeros_between_steady_sales_are_a_stock_out_unless_stock_was_there():
    sales = steady()
    sales[0, 30:35] = 0
    assert np.flatnonzero(Panel.from_arrays(sales).suspected).tolist() == [30, 31, 32, 33, 34]
    assert (Panel.from_arrays(sales, in_stock=np.ones_like(sales)).demand[0, 30:35] == 0).all()


def test_a_silence_that_comes_every_year_is_a_season():
    sales = steady(periods=150) * (np.arange(150) % 52 < 26)
    panel = Panel.from_arrays(sales)
    assert not panel.suspected.any()
    assert not panel.dormant.any()


def test_a_long_last_silence_is_dormancy_unless_the_series_is_known_to_be_live():
    sales = steady(2)
    sales[0, 40:] = np.nan
    assert Panel.from_arrays(sales).former_rate[0] == pytest.approx(80, rel=0.1)
    assert not Panel.from_arrays(sales, live=np.array([True, False])).dormant.any()


def test_a_location_without_its_latest_feed_is_unknown():
    sales = steady(40, rate=1)
    sales[:20, -1] = np.nan
    items = pl.DataFrame({"store": ["A"] * 20 + ["B"] * 20, "item": [f"{n:02}" for n in range(20)] * 2})
    panel = Panel.from_arrays(sales, key_names=("store", "item"), items=items, location="store")
    assert (panel.states[:20, -1] == State.UNKNOWN).all()
    assert (panel.states[20:, -1] <= State.SOLD_NONE).all()


def test_a_weekday_that_never_sells_is_closed_ahead_too():
    sales = steady(periods=140) * (np.arange(140) % 7 != 6)
    assert Panel.from_arrays(sales, "day").on_sale(7)[0].tolist() == [True] * 6 + [False]


def test_a_part_period_in_stock_is_scaled_up_but_not_scored():
    panel = Panel.from_arrays([[10, 5, 1, 0]], in_stock=np.array([[1, 0.5, 0.1, 0]], np.float32))
    np.testing.assert_array_equal(panel.demand, [[10, 10, np.nan, np.nan]])
    np.testing.assert_array_equal(panel.actual, [[10, np.nan, np.nan, np.nan]])


def test_a_freak_order_is_capped_but_promoted_shared_and_yearly_peaks_are_not():
    sales, promoted = steady(6, 110, rate=20), np.zeros((6, 110), np.float32)
    sales[0, 10] = sales[1, 20] = sales[2, [30, 82]] = sales[3:, 40] = 900
    promoted[1, 20] = 1
    panel = Panel.from_arrays(sales, drivers=(Driver("promo", Kind.PROMOTION, True, promoted),))
    assert np.argwhere(panel.outliers).tolist() == [[0, 10]]
    assert panel.demand[0, 10] < 40


def test_where_the_plan_is_silent_the_price_is_regular_and_nothing_is_promoted():
    price = Driver("price", Kind.PRICE, True, np.array([[10] * 10 + [6, 6, np.nan, 8]], np.float32))
    promo = Driver("promo", Kind.PROMOTION, True, np.array([[0] * 10 + [1, 1]], np.float32))
    panel = Panel.from_arrays(steady(periods=12), drivers=(price, promo))
    assert panel.filled(price, 3)[0, -3:].tolist() == [10, 8, 10]
    assert panel.filled(promo, 3)[0, -3:].tolist() == [0, 0, 0]


@given(st.lists(st.sampled_from([np.nan, 0, 0, 1, 80, 85, 5000]), min_size=2, max_size=60), st.data())
def test_a_cut_panel_means_what_a_panel_of_only_those_periods_means(sales, data):
    count, is_integer = data.draw(st.integers(1, len(sales) - 1)), Panel.from_arrays([sales])
    assert is_integer.demand.shape == (1, len(sales))
    cut, alone = is_integer.until(count), Panel.from_arrays([sales[:count]])
    for meaning in "states", "demand", "former_rate":
        np.testing.assert_array_equal(getattr(cut, meaning), getattr(alone, meaning))


def test_a_rush_that_empties_the_shelf_early_counts_and_a_brief_ordinary_spell_does_not():
    in_stock = np.array([[1, 1, 0.1, 0.1, 0.5, 1]], np.float32)
    demand = Panel.from_arrays([[10, 10, 30, 2, 5, 10]], in_stock=in_stock).demand
    np.testing.assert_array_equal(demand, [[10, 10, 120, np.nan, 10, 10]])
