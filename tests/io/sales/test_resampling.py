import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.errors import InputError
from shelfcast.io.dataset import read_panel
from shelfcast.io.options import ReadOptions


def test_units_and_visits_add_up_while_prices_and_flags_are_averaged(read, weekly):
    days = weekly(step=1, A=[1] * 14).with_columns(
        price=pl.Series([10.0] * 13 + [3.0]), promo=pl.Series([0] * 13 + [1]), visits=2, in_stock=1
    )
    panel = read(days, freq="week").panel
    assert (panel.sales.tolist(), panel.in_stock.tolist()) == ([[7, 7]], [[1, 1]])
    np.testing.assert_allclose(
        [d.values[0] for d in panel.drivers], [[10, 9], [0, 1 / 7], [14, 14]], rtol=1e-6
    )


@given(st.lists(st.integers(1, 50), min_size=91, max_size=91), st.sampled_from(["week", "month", "quarter"]))
def test_whole_periods_keep_the_total(units, freq):
    days = pl.DataFrame({"date": np.datetime64("2024-01-01") + np.arange(91).astype("m8[D]"), "sales": units})
    assert read_panel(days, options=ReadOptions(freq=freq, cumulative=False)).panel.sales.sum() == sum(units)


def test_sparse_days_keep_each_items_total(read, weekly, totals):
    a, b = [1, 2, None, None, None, 4], [None, None, 8, *[None] * 5, 16]
    assert totals(read(weekly(step=1, A=a, B=b, C=[1] * 14), freq="week")) == {"A": 7, "B": 24, "C": 14}


def test_part_filled_periods_are_no_drop_and_the_last_is_forecast(read, weekly, findings):
    dataset = read(weekly(step=1, first="2024-01-05", A=[1] * 19), freq="week")
    assert dataset.panel.sales.tolist() == [[7, 7]]
    assert str(dataset.panel.periods.date_of(2)) == "2024-01-22"
    assert "(2 units), so it is the first period forecast" in findings(dataset)["part-period"].message


def test_a_week_is_whole_without_the_days_on_which_the_shop_never_opens(read, weekly):
    assert read(weekly(step=1, A=([1] * 6 + [None]) * 3), freq="week").panel.sales.tolist() == [[6, 6, 6]]


def test_weeks_can_be_dated_by_their_end(read, weekly):
    assert (
        str(read(weekly(step=1, A=[1] * 14), freq="week", week_ends=True).panel.periods.first) == "2024-01-07"
    )


def test_a_week_with_an_unreadable_day_is_unknown(read, weekly):
    text = weekly(step=1, A=[1] * 14).write_csv().replace("01-03,1", "01-03,?")
    np.testing.assert_array_equal(read(text, freq="week").panel.sales, [[np.nan, 7]])


def test_weeks_are_shared_between_the_months_that_they_straddle(read, weekly):
    assert read(weekly(A=[70] * 13), freq="month").panel.sales.tolist() == [[310, 290, 310]]


def test_periods_cannot_be_split(read, weekly):
    with pytest.raises(InputError, match="cannot be split"):
        read(weekly(A=[1, 2]), freq="day")
