from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.forecasting.overrides import Override, apply_overrides

PANEL = Panel.from_arrays([[10] * 4, [30] * 4, [0, 1, 0, 0]], first=date(2024, 1, 1))
FORECAST = Forecast.from_moments(PANEL, np.repeat([[10.0], [30.0], [0.2]], 4, axis=1), np.full((3, 4), 2.0))
WEEK = [date(2024, 1, 29), date(2024, 2, 5), date(2024, 2, 12), date(2024, 2, 19)]


def rule(rows, amount, value, first=None, last=None, reason=""):
    return Override({}, np.array(rows, int), amount, value, first, last, reason)


def applied(*rules):
    return apply_overrides(FORECAST, PANEL, rules)


def test_a_percentage_moves_the_mean_and_quantiles_of_its_dates_only():
    result = applied(rule([1], "percent", 50, WEEK[1], date(2024, 2, 14), "fair"))
    assert result.final.mean[1].tolist() == [30, 45, 45, 30]
    assert result.final.quantiles([0.5])[1, :, 0].tolist() == [30, 45, 45, 30]
    assert result.baseline[1].tolist() == [30] * 4
    assert result.reasons[1].tolist() == ["", "fair", "fair", ""]
    assert result.final.notes.tolist() == ["", "overridden", ""]


def test_a_typed_quantity_stands_whatever_the_order_of_the_rules():
    rules = (
        rule([0], "quantity", 100),
        rule([0, 1], "percent", 20),
        rule([0, 1], "quantity", 150, *[WEEK[0]] * 2),
    )
    for order in (rules, rules[::-1]):
        assert applied(*order).final.mean[:2, :2].tolist() == [[100, 100], [50, 36]]


def test_of_two_equal_rules_the_later_wins_and_the_other_says_so():
    result = applied(rule([0], "quantity", 5), rule([0], "quantity", 7))
    assert result.final.mean[0].tolist() == [7] * 4
    assert result.table()["outcome"].to_list() == ["replaced", "applied"]


def test_a_total_whose_dates_have_begun_keeps_only_the_share_that_is_left():
    result = applied(rule([0, 1], "total", 800, date(2024, 1, 15), WEEK[1]))
    assert result.final.mean[:2].tolist() == [[50, 50, 10, 10], [150, 150, 30, 30]]


def test_a_slow_seller_raised_a_lot_gets_bands_around_its_new_mean():
    low, median, high = applied(rule([2], "quantity", 100)).final.quantiles([0.1, 0.5, 0.9])[2, 0]
    assert 30 < low < 80 < median < 105 < high < 200


def test_nothing_is_sold_after_an_end_date_and_the_run_says_that_the_rule_was_idle():
    items = pl.DataFrame({"item": ["0"], "end_date": [date(2024, 1, 28)]})
    panel = Panel.from_arrays([[5] * 4], items=items)
    result = apply_overrides(
        Forecast.from_moments(panel, np.zeros((1, 2))), panel, [rule([0], "quantity", 9)]
    )
    assert not result.final.mean.any()
    assert "not on sale" in result.notices[0].message


def test_rules_outside_the_horizon_change_nothing():
    result = applied(
        rule([0], "quantity", 9, last=date(2024, 1, 22)), rule([0], "total", 9, date(2025, 1, 1))
    )
    assert (result.final.mean == FORECAST.mean).all()
    assert result.table()["outcome"].to_list() == ["ended", "after the horizon"]


@given(
    st.lists(
        st.tuples(
            st.sets(st.integers(0, 2), min_size=1).map(sorted),
            st.sampled_from(["percent", "quantity", "total"]),
            st.floats(0, 1e4),
            st.none() | st.sampled_from(WEEK),
        ),
        min_size=1,
        max_size=5,
    )
)
def test_quantiles_stay_ordered_and_baseline_plus_override_is_the_mean(rules):
    result = applied(*(rule(*each) for each in rules))
    quantiles = result.final.quantiles([0.5, 0.9, 0.91, 0.95])
    assert (quantiles >= 0).all()
    assert (np.diff(quantiles) >= 0).all()
    baseline, override, _ = result.columns()
    assert (baseline + override).to_numpy() == pytest.approx(result.final.mean.ravel())
