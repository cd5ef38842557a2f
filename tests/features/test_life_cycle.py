from datetime import date

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.life_cycle import Stage, launch_periods, life_cycle, stages


def test_a_slow_sellers_late_first_sale_is_no_launch_but_a_steady_sellers_is():
    sales = np.full((3, 40), np.nan)
    sales[0], sales[1, 5::9], sales[2, 5:] = 9, 1, 9
    np.testing.assert_array_equal(launch_periods(Panel.from_arrays(sales)), [np.nan, np.nan, 5])


def test_a_launch_date_outranks_the_first_sale_unless_sales_came_long_before_it():
    sales = np.full((3, 20), 9.0)
    sales[0, :6] = np.nan
    days = [date(2024, 1, 29), date(2023, 12, 18), date(2024, 4, 1)]
    items = pl.DataFrame({"item": list("abc"), "launch_date": days})
    np.testing.assert_array_equal(launch_periods(Panel.from_arrays(sales, items=items)), [4, -2, np.nan])


def test_noise_and_seasons_are_mostly_maturity():
    season = 1 + 0.6 * np.sin(2 * np.pi * np.arange(182) / 52)
    for expected in np.full(182, 2), np.full(182, 200), 200 * season:
        found = life_cycle(Panel.from_arrays(np.random.default_rng(0).poisson(expected, (100, 182))))
        assert (found == "maturity").mean() > 0.9


def test_a_dormant_series_has_ended():
    assert life_cycle(Panel.from_arrays([[50] * 40, [50] * 20 + [np.nan] * 20])).tolist() == [
        "maturity",
        "ended",
    ]


@given(st.lists(st.integers(0, 100), min_size=2, max_size=40), st.sampled_from(Freq))
def test_a_stage_never_depends_on_later_sales(sales, freq):
    demand, launch = np.array([sales], float), np.ones(1)
    found = stages(demand, launch, freq)
    assert found[0, 0] == Stage.NOT_LAUNCHED
    np.testing.assert_array_equal(stages(demand[:, :-1], launch, freq), found[:, :-1])
