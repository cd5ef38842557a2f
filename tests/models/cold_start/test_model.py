from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shelfcast.core.drivers import Driver, Kind
from shelfcast.datasets.fashion import generate_launches
from shelfcast.forecasting.cold_start_backtest import Holdout, Scored, launch_scores
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.io.dataset import read_panel
from shelfcast.models.cold_start import model
from shelfcast.models.cold_start.baselines import MedianLaunch, NearestLaunches
from shelfcast.models.cold_start.model import ColdStartModel
from shelfcast.models.statistical.baselines import Mean
from shelfcast.storage.codec import from_plain, to_plain

CURVE = (0.5, 1, 1.5, 1.5, 1.2, 1, 0.8, 0.6, 0.5, 0.4, 0.3, 0.3)


@pytest.fixture(scope="module")
def fashion():
    return Holdout.from_panel(read_panel(**generate_launches(1500)).panel, reach=26, count=1)


@pytest.fixture
def coats_and_hats(shop, lives):
    """Forty past launches, of coats at 100 and hats at 10, and then a coat and a hat in week 62."""
    launches = [*range(2, 42), 62, 62]
    sales = lives([100, 10] * 21, launches, 60, CURVE)
    return shop(sales, category=["coat", "hat"] * 21, launch_date=launches)


def median(forecast):
    return forecast.quantiles([0.5])[..., 0]


def test_launches_beat_the_simple_rules_with_honest_intervals_and_improve_with_sales(fashion):
    trials = [fashion.trial(model, "analytic") for model in (Mean(), MedianLaunch(), NearestLaunches())]
    ours, usual, nearest = (next(launch_scores([Scored.from_fold(trial.folds[0])])) for trial in trials)
    assert ours["wape"] < min(0.9 * usual["wape"], nearest["wape"])
    assert 0.75 <= ours["coverage"] <= 0.85
    assert abs(ours["bias"]) < 0.1
    errors = [next(launch_scores(parts))["wape"] for parts in trials[0].revealed.values()]
    assert errors == sorted(errors, reverse=True)


def test_what_predicts_sales_counts_and_the_model_is_plain_data(fashion):
    history, arrays = fashion.panel.until(fashion.cutoffs[0]), []
    learned = ColdStartModel.fit(history, 8)
    assert 2 * learned.variances["colour"] < min(learned.variances[name] for name in ("category", "fabric"))
    copy, new = (
        from_plain(to_plain(learned, arrays), dict(enumerate(arrays))),
        np.flatnonzero(~history.started),
    )
    np.testing.assert_array_equal(copy.predict(history, new).grid, learned.predict(history, new).grid)


def test_a_new_item_follows_its_categorys_launches_from_its_launch_date(coats_and_hats, forecast_of):
    forecast = forecast_of(coats_and_hats, 10)
    assert not forecast.mean[40:, :2].any()
    np.testing.assert_allclose(median(forecast)[40, 2:8], 100 * np.array(CURVE[:6]), rtol=0.25)
    np.testing.assert_allclose(median(forecast)[41, 2:], 10 * np.array(CURVE[:8]), rtol=0.25, atol=2)
    assert forecast.notes[40:].tolist() == ["new", "new"]


def test_launches_that_have_ended_do_not_pull_an_item_with_a_later_end_to_zero(coats_and_hats, forecast_of):
    ends = pl.Series("end_date", [None] * 40 + [date(2030, 1, 1)] * 2)
    panel = replace(coats_and_hats, items=coats_and_hats.items.with_columns(ends))
    assert forecast_of(panel, 26).mean[40, -1] > 15


def test_a_strong_month_moves_the_next_launch_only_if_it_comes_every_year(shop, lives):
    launches = np.append(np.repeat(np.arange(2, 124), 2), [126, 170])
    luck = np.random.default_rng(0).lognormal(0, 0.3, len(launches))

    def next_month_and_next_year(strong):
        panel = shop(lives(40 * luck * np.where(strong, 2, 1), launches, 124), launch_date=launches)
        found = median(ColdStartModel.fit(panel, 48).predict(panel, np.array([244, 245])))
        return found[0, 3], found[1, 47]

    after_once, year_after_once = next_month_and_next_year((launches >= 116) & (launches < 122))
    after_yearly, year_after_yearly = next_month_and_next_year((launches - 12) % 52 < 6)
    assert max(after_once, after_yearly, year_after_once) < 56
    assert year_after_yearly > 60


def test_past_launch_dates_are_inferred_from_first_sales(coats_and_hats, forecast_of):
    future = pl.when(pl.int_range(pl.len()) >= 40).then("launch_date")
    undated = replace(coats_and_hats, items=coats_and_hats.items.with_columns(future))
    np.testing.assert_allclose(
        forecast_of(undated).mean[40:], forecast_of(coats_and_hats).mean[40:], rtol=0.02
    )


def test_without_a_launch_date_an_item_starts_at_once_and_past_the_horizon_never(shop, forecast_of):
    sales = np.repeat([[20], [20], [np.nan], [np.nan]], 30, axis=1)
    mean = forecast_of(shop(sales, launch_date=[None, None, None, 40])).mean
    assert (mean[2] > 10).all()
    assert not mean[3].any()


def test_a_launch_late_in_its_period_sells_for_that_part_only(shop, forecast_of):
    sales = np.repeat([[70], [70], [np.nan]], 30, axis=1)
    found = median(forecast_of(shop(sales, launch_date=[None, None, 30 + 5 / 7])))[2]
    np.testing.assert_allclose(found[:2], [20, 70], rtol=0.1)


def test_a_known_item_in_a_new_store_and_a_new_item_in_a_known_store(shop, forecast_of):
    rates = np.outer([1, 2, 4], [5, 10, 20, 40, 80, 160]).ravel()
    sales = np.random.default_rng(0).poisson(rates[:, None], (18, 30)).astype(float)
    sales[[5, 13]] = np.nan
    panel = shop(sales, ("store", "item"), store=np.repeat(list("ABC"), 6), item=list("uvwxyz") * 3)
    np.testing.assert_allclose(median(forecast_of(panel))[[5, 13], 0], rates[[5, 13]], rtol=0.3)


def test_unseen_attribute_values_get_the_usual_launch_with_wider_intervals(coats_and_hats, forecast_of):
    items = coats_and_hats.items.with_columns(coats_and_hats.items["category"].clone().scatter(41, "boot"))
    low, middle, high = forecast_of(replace(coats_and_hats, items=items)).quantiles([0.1, 0.5, 0.9])[40:, 3].T
    assert 15 < middle[1] < 60
    assert high[1] / low[1] > 1.5 * high[0] / low[0]


def test_words_of_the_description_find_look_alikes_among_established_items(shop, forecast_of):
    names = [
        f"{tone} {thing}"
        for tone in ("red", "blue", "grey", "teal", "pink")
        for thing in ("jumbo bag", "clock")
    ]
    sales = np.repeat([[200], [8]] * 5, 30, axis=1).astype(float)
    sales[8:] = np.nan
    found = median(forecast_of(shop(sales, description=names)))[8:, 0]
    assert found[0] > max(100, 3 * found[1])


def test_a_launch_is_moved_to_its_own_season(shop, forecast_of):
    season = 1 + 0.7 * np.cos(2 * np.pi * np.arange(156) / 52)
    sales = np.vstack([np.random.default_rng(0).poisson(100 * season, (6, 156)), np.full((1, 156), np.nan)])
    found = median(forecast_of(shop(sales), 27))[6]
    np.testing.assert_allclose(found[[0, 26]], [170, 30], rtol=0.25)


def test_the_forecast_moves_steadily_from_look_alikes_to_own_sales(shop, lives, forecast_of):
    levels = [*np.random.default_rng(1).lognormal(np.log(50), 0.4, 40), 150]
    launches = [*range(2, 42), 60]
    panel = shop(lives(levels, launches, 74, (1,) * 20), launch_date=launches)
    means = np.array([forecast_of(panel.until(60 + seen), 1).mean[40, 0] for seen in (0, 1, 2, 4, 8, 12)])
    assert 40 < means[0] < 70 < means[1] < means[3]
    np.testing.assert_allclose(means[3:], 150, rtol=0.15)


def test_named_look_alikes_set_the_forecast_and_an_unknown_name_is_noted(coats_and_hats, forecast_of):
    named = pl.Series("look_alikes", [None] * 40 + ["i001; nope", "i000, i002"])
    forecast = forecast_of(replace(coats_and_hats, items=coats_and_hats.items.with_columns(named)), 8)
    past = [coats_and_hats.sales[row, row + 2 : row + 8] for row in range(3)]
    np.testing.assert_allclose(forecast.mean[40:, 2:], [past[1], (past[0] + past[2]) / 2], rtol=1e-4)
    assert "look-alike nope not found" in forecast.notes[40]


def test_a_model_fitted_before_an_item_was_listed_serves_it(coats_and_hats):
    fitted = fit_pipeline(Mean(), coats_and_hats.select(slice(40)), 6)
    assert fitted.launches is None
    assert 75 < fitted.predict(coats_and_hats).mean[40, 3] < 130


def test_a_large_panel_is_cut_to_the_series_that_matter(shop, forecast_of, monkeypatch):
    monkeypatch.setattr(model, "MAX_CELLS", 0)
    monkeypatch.setattr(model, "MIN_SERIES", 30)
    rates = np.tile(np.geomspace(5, 500, 50), 4)
    sales = np.repeat(rates[:, None].round(), 20, axis=1)
    sales[49] = np.nan
    items = [f"{number * 7 % 50:02}" for number in range(50)] * 4
    panel = shop(sales, ("store", "item"), store=np.repeat(list("ABCD"), 50), item=items)
    assert median(forecast_of(panel))[49, 0] == pytest.approx(500, rel=0.3)


@pytest.mark.parametrize("elasticity", [-1.5, 1])
def test_a_lower_planned_price_never_lowers_a_new_items_mean(shop, elasticity):
    random = np.random.default_rng(0)
    launches = np.append(random.integers(2, 50, 300), [58, 60])
    prices = random.lognormal(3, 0.4, (302, 1)) * random.choice([0.7, 1, 1, 1], (302, 64))
    sales = random.poisson(40 * (prices[:, :60] / 20) ** elasticity).astype(float)
    listed = np.arange(64) >= launches[:, None]
    sales[~listed[:, :60]], prices[~listed] = np.nan, np.nan

    def priced():
        return shop(
            sales, launch_date=launches, drivers=[Driver("price", Kind.PRICE, True, prices.astype("f4"))]
        )

    fitted = fit_pipeline(Mean(), priced(), 4)
    for row, period in (300, 61), (301, 60), (301, 62):
        means = []
        for prices[row, period] in 60, 30, 20, 12, 5:
            means.append(fitted.predict(priced()).mean[row, period - 60])
        assert (np.diff(means) >= -1e-4).all()
        assert elasticity > 0 or means[-1] > 2 * means[0]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 10_000),
    series=st.integers(1, 8),
    weeks=st.integers(1, 30),
    scale=st.sampled_from([0, 0.01, 1, 1e6]),
)
def test_any_shop_gets_finite_ordered_forecasts(shop, forecast_of, seed, series, weeks, scale):
    random = np.random.default_rng(seed)
    sales, starts = scale * random.poisson(2.0, (series, weeks)), random.integers(-3, weeks + 5, series)
    sales = np.where((np.arange(weeks) < starts[:, None]) | (random.random(sales.shape) < 0.1), np.nan, sales)

    def some(values):
        return [values[at] for at in random.integers(len(values), size=series)]

    panel = shop(
        sales,
        launch_date=[start if random.random() < 0.5 else None for start in starts],
        style=some(["a", "b", None]),
        size=some(["S", "M", None]),
        weight=some([0.0, 2.5, None]),
        look_alikes=some(["i000", "a", None]),
    )
    forecast = forecast_of(panel, 3)
    assert np.isfinite(forecast.mean).all()
    assert (np.diff(forecast.grid) >= -1e-4 * forecast.grid[..., 1:]).all()


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_how_much_a_part_filled_first_week_sells_is_learned(shop, lives, forecast_of, power):
    weeks, days = np.array([*range(2, 50), 60]), np.arange(49) % 7
    sales = lives([200] * 49, weeks, 60)
    sales[np.arange(48), weeks[:48]] = (
        sales[np.arange(48), weeks[:48]] * (1 - days[:48] / 7) ** power
    ).round()
    found = median(forecast_of(shop(sales, launch_date=weeks + (days + 0.1) / 7), 2))[48]
    np.testing.assert_allclose(found, [200 / 7**power, 200], rtol=0.2)


def test_listed_launches_that_never_arrived_are_no_flops_unless_they_had_stock(shop, lives, forecast_of):
    launches = [*range(2, 42), *range(40, 60), 60]
    sales = lives([100] * 61, launches, 60)
    sales[40:] = np.nan
    assert median(forecast_of(shop(sales, launch_date=launches)))[60] == pytest.approx([100] * 6, rel=0.15)
    stocked = shop(sales, launch_date=launches, in_stock=np.ones(sales.shape))
    assert median(forecast_of(stocked))[60].max() < 70
