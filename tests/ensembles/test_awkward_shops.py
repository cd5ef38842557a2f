"""The default model on small, young, sparse and seasonal shops, each generated with a known truth."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import shelfcast
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.core.states import State
from shelfcast.models import Auto


def forecast(panel, horizon=4):
    return Auto().fit(panel, horizon).predict(panel)


def buffer(panel):
    """What each series needs for three periods at a service level of 95%."""
    return forecast(panel, 3).totals([0.95]).quantiles[:, -1, 0]


def sold(means, seed=1):
    random = np.random.default_rng(seed)
    return random.poisson(means * random.gamma(40, 1 / 40, np.shape(means))).astype(float)


def steady(series=16, periods=110):
    return np.geomspace(20, 200, series)[:, None] * np.ones(periods)


def test_slow_sellers_are_neither_dormant_nor_unknown_and_get_a_few_units():
    sales = np.where(np.random.default_rng(0).random((120, 1100)) < 1 / 200, 3, np.nan)
    panel = Panel.from_arrays(sales[~np.isnan(sales).all(axis=1)], "day")
    assert not panel.dormant.any()
    assert not (panel.states == State.UNKNOWN).any()
    totals = forecast(panel, 120).totals([0.95], paths=1024)
    assert totals.mean[:, -1].mean() == pytest.approx(3 * 120 / 200, rel=0.3)
    assert 5 <= np.median(totals.quantiles[:, -1]) <= 9  # Poisson's answer is 6
    assert totals.quantiles[:, -1].max() <= 30


@pytest.mark.parametrize("years", [2, 3])
def test_a_range_that_is_about_to_come_into_season_is_forecast_as_in_earlier_years(years):
    week, means = np.arange(52 * years + 33) % 52, steady(periods=52 * years + 33)
    means[:3] *= np.where((week >= 20) & (week < 33), (week - 16) / 10, 0)
    sales = sold(means[:, :-13])
    panel = Panel.from_arrays(np.where(sales > 0, sales, np.nan))
    assert not panel.dormant.any()
    shares = forecast(panel, 13).mean[:3].sum(axis=1) / means[:3, -13:].sum(axis=1)
    assert 0.7 < shares.min() < shares.max() < 1.55  # the prior is known to be about 40% high here


def test_a_season_that_ended_at_this_time_last_year_ends_again():
    week, means = np.arange(68) % 52, steady(periods=68)
    means[:4] *= np.maximum(np.cos((week - 51) / 52 * 2 * np.pi) - 0.5, 0) ** 0.5 * 2
    assert (
        forecast(Panel.from_arrays(sold(means[:, :60])), 8).mean[:4, 2:].mean() < 0.15 * means[:4, :60].max()
    )


def test_christmas_goods_fall_in_january_in_a_shop_that_is_eleven_months_old():
    days, means = np.arange(341 + 84), steady(30, 341 + 84) / 10
    until_christmas = (24 - days) % 365
    means[:8] *= 0.02 + 6 * np.exp(-((until_christmas / 70) ** 2))
    made = forecast(Panel.from_arrays(sold(means[:, :341]), "day", date(2024, 12, 1)), 84).mean[:8]
    assert made[:, 60:].mean() < 0.15 * means[:8, 334:341].mean()


@pytest.mark.parametrize("peak", [date(2025, 3, 20), date(2025, 11, 12), date(2025, 12, 16)])
def test_a_peak_that_was_seen_once_is_forecast_at_any_time_of_year(peak):
    days, category = np.arange(-440, 12), np.arange(18) % 3
    bump = np.exp(-((((days + 182) % 365 - 182) / 8) ** 2))
    truth = 30 * (1 + np.array([2, 0, -0.5])[category, None] * bump)
    items = pl.DataFrame({"item": [f"{row:02}" for row in range(18)], "category": category.astype(str)})
    first = (np.datetime64(peak) - np.timedelta64(440, "D")).item()
    mean = forecast(Panel.from_arrays(sold(truth[:, :424]), "day", first, items=items), 28).mean
    rising, level, falling = (
        mean[category == each, 12:20].sum() / truth[category == each, -16:-8].sum() for each in range(3)
    )
    assert (rising, level) == pytest.approx((1, 1), abs=0.27)
    assert falling < 1.75  # a flat forecast is 1.85 times the truth; a dip seen once is followed only in part


def test_zeros_written_before_a_launch_change_nothing():
    sales = sold(steady())
    sales[:6, :95] = np.nan
    np.testing.assert_allclose(
        buffer(Panel.from_arrays(np.nan_to_num(sales))), buffer(Panel.from_arrays(sales)), rtol=0.05
    )


@pytest.mark.parametrize("weeks", [[70, 71], [20, 50, 90], [109], [108, 109]])
def test_barcodes_typed_as_quantities_change_no_order(weeks):
    clean = sold(steady())
    sales = clean.copy()
    sales[3, weeks] = 4006381333931
    found, expected = buffer(Panel.from_arrays(sales)), buffer(Panel.from_arrays(clean))
    np.testing.assert_allclose(np.delete(found, 3), np.delete(expected, 3), rtol=0.05)
    assert found[3] < 1.6 * expected[3]


@pytest.mark.parametrize("factor", [100, 0.001])
def test_a_change_of_currency_changes_no_order(factor):
    prices = np.random.default_rng(0).choice([7.5, 10, 10, 10, 10], (16, 110)).astype(np.float32)
    prices[:, 89:91] = 10
    sales = sold(steady() * (prices / 10) ** -2)
    converted = 1000 * prices * np.where(np.arange(110) >= 90, factor, 1).astype(np.float32)
    found, expected = (
        buffer(Panel.from_arrays(sales, drivers=(Driver("price", Kind.PRICE, True, each),)))
        for each in (converted, prices)
    )
    np.testing.assert_allclose(found, expected, rtol=0.03)


def test_a_level_that_fell_four_weeks_ago_stays_down():
    means = steady()
    means[-1, -4:] = 40
    assert 30 < forecast(Panel.from_arrays(sold(means))).mean[-1].mean() < 60


@pytest.mark.parametrize(("flagged", "expected"), [(False, 0.6**-2), (True, 1)])
def test_a_price_cut_that_lasts_is_the_new_price_unless_it_is_a_promotion(flagged, expected):
    offers = (np.arange(110) + np.arange(16)[:, None]) % 9 == 0
    offers[:5, -5:] = False
    prices = np.where(offers, 7.5, 10).astype(np.float32)
    prices[:5, -4:], offers[:5, -4:] = 6, flagged
    drivers = (
        Driver("price", Kind.PRICE, True, prices),
        Driver("promo", Kind.PROMOTION, True, np.float32(offers)),
    )
    mean = forecast(Panel.from_arrays(sold(steady() * (prices / 10) ** -2), drivers=drivers)).mean
    assert mean[:5].sum() == pytest.approx(expected * steady()[:5, :4].sum(), rel=0.15)


def test_five_weeks_of_flat_demand_stay_flat():
    means = steady(100, 5)
    shares = forecast(Panel.from_arrays(sold(means)), 13).mean[:, -1] / means[:, 0]
    assert shares.mean() == pytest.approx(1, abs=0.1)
    assert 0.65 < shares.min() < shares.max() < 1.5


def test_sales_that_climb_through_each_month_fall_back_on_the_first():
    days = np.datetime64("2023-03-01") + np.arange(759).astype("m8[D]")
    means = 500 + 20.0 * (days - days.astype("M8[M]")).astype(int)
    mean = forecast(Panel.from_arrays(sold(means[:731]), "day", days[0].item()), 28).mean[0]
    assert (mean[:7].sum(), mean.sum()) == pytest.approx((means[731:738].sum(), means[731:].sum()), rel=0.1)


def test_last_weeks_in_which_nothing_at_all_sold_are_set_aside_and_named():
    sales, weeks = sold(steady()), pl.date_range(date(2024, 1, 1), date(2026, 2, 2), "1w", eager=True)
    sales[:, -3:] = 0
    run = shelfcast.forecast(
        pl.concat(
            pl.DataFrame({"sku": f"S{nth:02}", "date": weeks, "sales": row}) for nth, row in enumerate(sales)
        )
    )
    assert run.forecast.mean.mean() == pytest.approx(steady().mean(), rel=0.08)
    assert "Nothing at all sold after 2026-01-18" in run.notices[0].message


def test_a_markdown_is_forecast_to_do_what_earlier_ones_did_to_fading_styles():
    age = np.arange(188) - 26 * (np.arange(42) // 6)[:, None] - np.arange(42)[:, None] % 6
    prices = np.select([age > 16, age > 12], [50, 70], 100).astype(np.float32)
    means = 30 * np.exp(-np.abs(age - 3) / 12) * (prices / 100) ** -2
    sales = np.where((age >= 0) & (age < 25), sold(means), np.nan)[:, :166]

    def at(price):
        planned = np.where(np.arange(188) < 166, np.where(age < 0, np.nan, prices), price).astype(np.float32)
        return Panel.from_arrays(sales, drivers=(Driver("price", Kind.PRICE, True, planned),))

    fitted = Auto().fit(at(100), 4)
    assert 3 < fitted.predict(at(50)).mean[-6:].sum() / fitted.predict(at(100)).mean[-6:].sum() < 4.6


@pytest.mark.parametrize("weeks", [6, 60])
def test_a_small_young_item_is_not_pulled_up_by_large_ones(weeks):
    sales = sold(np.full((6, weeks), 5000.0))
    sales[0] = [np.nan] * (weeks - 6) + [3, 2, 4, 3, 3, 3]
    assert 2.2 < forecast(Panel.from_arrays(sales)).mean[0].mean() < 4


def test_a_young_item_does_not_inherit_the_steep_rise_of_a_shops_only_two_launches():
    means = np.full((8, 200), 10.0)
    for row, start in (0, 60), (1, 90):
        means[row] = np.minimum(1 + (np.arange(200) - start).clip(0) ** 1.5, 60)
    means[2] = 5
    sales = sold(means)
    sales[0, :60] = sales[1, :90] = sales[2, :-6] = np.nan
    assert 3 < forecast(Panel.from_arrays(sales, "day"), 28).mean[2].mean() < 10


def test_a_holiday_on_which_the_shop_was_shut_is_learned_and_not_taken_for_a_stock_out():
    holiday = np.float32(np.arange(414) % 45 == 0)[None]
    sales = sold(steady(6, 400) * (1 - holiday[:, :400]))
    mean = forecast(
        Panel.from_arrays(sales, "day", drivers=(Driver("holiday", Kind.EVENT, True, holiday),)), 14
    ).mean
    assert mean[:, 5].sum() < 0.1 * mean[:, 12].sum()


def test_a_holiday_not_yet_seen_does_not_inherit_the_closure_of_another_of_its_kind():
    names, kinds = np.zeros((2, 1, 214), np.float32)
    names[0, [20, 60, 100, 140, 180, 205]], kinds[0, [20, 60, 100, 140, 180, 205]] = np.arange(1, 7), 1
    sales = sold(np.full((12, 200), 20.0))
    sales[:, 100] = 0
    drivers = (
        Driver("holiday", Kind.EVENT, True, names, ("", *"abcdef")),
        Driver("kind of holiday", Kind.EVENT, True, kinds, ("", "public")),
    )
    mean = forecast(Panel.from_arrays(sales, "day", drivers=drivers), 14).mean
    assert mean[:, 5].mean() == pytest.approx(20, rel=0.15)
