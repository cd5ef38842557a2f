"""What every model in the catalogue must do. A new model is tested here by being listed there."""

import importlib.util
from dataclasses import fields, replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.model import Model
from shelfcast.core.panel import Panel
from shelfcast.forecasting.pipeline import backtest, fitted_values, train
from shelfcast.models import CATALOGUE
from shelfcast.storage.codec import from_plain, to_plain

LEVELS = [0.1, 0.5, 0.9, 0.91, 0.95]
QUICK = {"steps": 100, "lookback": 8, "origins": 3}  # the contract does not depend on a model's size


def quick(kind: type[Model]) -> Model:
    return kind(**{field.name: QUICK[field.name] for field in fields(kind) if field.name in QUICK})


@pytest.fixture(params=CATALOGUE)
def model(request):
    if request.param == "chronos" and not importlib.util.find_spec("chronos"):
        pytest.skip("needs the extra 'pretrained'")
    return quick(CATALOGUE[request.param])


@pytest.fixture(
    params=[name for name, kind in CATALOGUE.items() if "plan" in kind.uses and name != "chronos"]
)
def planning_model(request):
    return quick(CATALOGUE[request.param])


def noisy(mean, shape, seed=0):
    return np.random.default_rng(seed).poisson(mean, shape).astype(float)


def driver(name, kind, values, known=True):
    return Driver(name, kind, known, np.array(values, np.float32, ndmin=2))


def forecast_of(model, panel, horizon=4):
    forecast = train(model, panel, horizon).fitted.predict(panel)
    assert forecast.mean.shape == (len(panel), horizon)
    assert forecast.periods == panel.periods.after(horizon)
    for values in forecast.mean, forecast.std, forecast.grid:
        assert np.isfinite(values).all()
        assert (values >= 0).all()
    for quantiles in forecast.quantiles(LEVELS), forecast.totals(LEVELS).quantiles:
        assert (np.diff(quantiles) >= 0).all()
        assert (quantiles[forecast.is_integer] % 1 == 0).all()
    return forecast


def test_zeros_stay_near_zero_and_a_late_jump_does_not_explode(model):
    zeros, jump = np.zeros(24), np.append(np.zeros(22), [2, 90])
    assert forecast_of(model, Panel.from_arrays([zeros], "month")).mean.max() < 0.1
    together = forecast_of(model, Panel.from_arrays([zeros, jump], "month"))
    assert together.mean[0].max() < 0.5
    assert together.mean[1].max() < 400


def test_a_single_week_beside_longer_series_is_forecast_with_a_note(model):
    sales = noisy(20, (4, 30))
    sales[3, :-1] = np.nan
    forecast = forecast_of(model, Panel.from_arrays(sales))
    assert "short" in forecast.notes[3]
    assert not any("short" in note for note in forecast.notes[:3])
    assert 8 < forecast.mean[3].mean() < 40


def test_constant_sales_are_forecast_and_fitted_as_that_constant(model):
    panel = Panel.from_arrays([[12] * 30])
    fitted = train(model, panel, 4).fitted
    np.testing.assert_allclose(fitted.predict(panel).mean, 12, atol=0.1)
    assert (fitted.predict(panel).quantiles([0.5]) == 12).all()
    if (values := fitted_values(fitted, panel)) is not None:
        np.testing.assert_allclose(values[~np.isnan(values)], 12, atol=0.1)


@pytest.mark.parametrize("weeks", [1, 2, 51, 52, 53, 104, 105])
def test_every_length_around_whole_years_gives_a_sensible_forecast(model, weeks):
    sales = noisy(100 + 15 * np.sin(np.arange(105) * 2 * np.pi / 52), 105)
    mean = forecast_of(model, Panel.from_arrays([sales[:weeks]])).mean
    assert 55 < mean.min() <= mean.max() < 155


def test_falling_sales_never_turn_negative(model):
    assert forecast_of(model, Panel.from_arrays([np.arange(60, 0, -5)]), 12).mean.max() <= 65


@pytest.mark.parametrize("freq", ["day", "month", "quarter", "year"])
def test_every_kind_of_period_works_with_a_horizon_of_one(model, freq):
    mean = forecast_of(model, Panel.from_arrays(noisy(100, (2, 30)), freq, date(1990, 1, 1)), 1).mean
    np.testing.assert_allclose(mean, 100, rtol=0.3)


def test_a_horizon_longer_than_any_backtest_has_its_bands_marked(model):
    assert "untested" in forecast_of(model, Panel.from_arrays(noisy(20, (1, 15))), 20).notes[0]


def test_stock_outs_weeks_before_launch_and_freak_orders_do_not_move_the_level(model):
    sales, in_stock = noisy(100, (4, 60)), np.ones((4, 60), np.float32)
    sales[0, 25:], in_stock[0, 25:] = 0, 0
    sales[1, :39] = 0
    sales[2, ::2], in_stock[2, ::2] = sales[2, ::2] // 2, 0.5
    sales[3, -3] = 5000
    mean = forecast_of(model, Panel.from_arrays(sales, in_stock=in_stock)).mean
    np.testing.assert_allclose(mean.mean(axis=1), 100, rtol=0.3)


def test_nothing_is_forecast_for_dormant_closed_or_delisted_periods(model):
    sales = noisy(80, (3, 60))
    sales[0, 40:] = np.nan
    items = pl.DataFrame({"item": ["0", "1", "2"], "end_date": [None, None, date(2025, 3, 5)]})
    opening = np.ones((3, 64))
    opening[1, 61] = 0
    panel = Panel.from_arrays(sales, items=items, drivers=(driver("open", Kind.OPEN, opening),))
    forecast = forecast_of(model, panel)
    assert "dormant" in forecast.notes[0]
    assert forecast.mean[0].max() < 2
    assert (forecast.mean[1:] > 0).tolist() == [[True, False, True, True], [True, True, False, False]]


def test_a_fitted_model_serves_longer_histories_and_unseen_keys(model):
    sales = noisy(50, (5, 44))
    sales[4] = np.nan
    items = pl.DataFrame(
        {"store": list("AAABC"), "item": list("12345"), "colour": ["red", "blue", "red", "blue", "green"]}
    )
    panel = Panel.from_arrays(sales, key_names=("store", "item"), items=items)
    forecast = train(model, panel.select(slice(3)).until(40), 4).fitted.predict(panel)
    assert forecast.periods == panel.periods.after(4)
    np.testing.assert_allclose(forecast.mean[:4].mean(axis=1), 50, rtol=0.35)
    assert "new" in forecast.notes[4]
    assert 0 < forecast.mean[4].mean() < 100


def test_changing_sales_and_views_after_a_cutoff_leaves_that_fold_identical(model):
    def fold(sales):
        views = driver("views", Kind.TRAFFIC, 10 * sales, known=False)
        return backtest(model, Panel.from_arrays(sales, drivers=(views,)), 4, folds=1)[0]

    sales = noisy(30, (3, 40))
    before = fold(sales)
    sales[:, before.cutoff :] = [[0], [900.5], [np.nan]]
    after = fold(sales)
    np.testing.assert_array_equal(before.forecast.mean, after.forecast.mean)
    np.testing.assert_array_equal(before.forecast.quantiles(LEVELS), after.forecast.quantiles(LEVELS))


def test_a_fitted_model_is_plain_data(model):
    panel = Panel.from_arrays(noisy(30, (3, 40)))
    fitted, arrays = train(model, panel, 4).fitted, []
    copy = from_plain(to_plain(fitted, arrays), dict(enumerate(arrays)))
    np.testing.assert_array_equal(copy.predict(panel).grid, fitted.predict(panel).grid)


def test_a_planned_promotion_lifts_its_week_only(planning_model):
    promo = np.random.default_rng(1).random((3, 88)) < 0.2
    promo[:, 80:] = np.arange(8) == 4
    plan = driver("promo", Kind.PROMOTION, promo)
    panel = Panel.from_arrays(noisy(50 + 100 * promo[:, :80], (3, 80)), drivers=(plan,))
    fitted = train(planning_model, panel, 8).fitted
    planned = fitted.predict(panel).mean.mean(axis=0)
    removed = fitted.predict(panel.with_drivers([replace(plan, values=plan.values[:, :80])])).mean.mean(
        axis=0
    )
    np.testing.assert_allclose(planned, 50 + 100 * promo[0, 80:], rtol=0.25)
    np.testing.assert_allclose(removed, 50, rtol=0.25)


@pytest.mark.parametrize("elasticity", [-2, 1])
def test_a_lower_price_never_lowers_the_mean(planning_model, elasticity):
    prices = np.random.default_rng(2).choice([7.0, 9.0, 10.0, 10.0], (6, 84))
    panel = Panel.from_arrays(noisy(50 * (prices[:, :80] / 10) ** elasticity, (6, 80)))
    fitted = train(planning_model, panel.with_drivers([driver("price", Kind.PRICE, prices)]), 4).fitted
    means = []
    for price in 14, 10, 9, 8, 7, 3:
        prices[0, 82] = price
        means.append(fitted.predict(panel.with_drivers([driver("price", Kind.PRICE, prices)])).mean[0, 2])
    assert (np.diff(means) >= -1e-4).all()
    assert elasticity > 0 or means[4] > 1.5 * means[1]
