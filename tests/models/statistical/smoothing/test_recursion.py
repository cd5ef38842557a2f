"""ETS, Theta and Holt-Winters."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from shelfcast.core.panel import Panel
from shelfcast.features.seasonality import season_index
from shelfcast.models.statistical.smoothing.ets import ETS
from shelfcast.models.statistical.smoothing.holt_winters import FORMS, HoltWinters
from shelfcast.models.statistical.smoothing.theta import Theta

MONTHS = 1 + 0.3 * np.sin(np.arange(12) * np.pi / 6)


def local_level(alpha, shape, seed=0):
    shocks = np.random.default_rng(seed).normal(0, 5, shape)
    return 500 + shocks + alpha * (shocks.cumsum(axis=1) - shocks)


def forecast(model, panel, horizon):
    return model.fit(panel, horizon).predict(panel)


@pytest.mark.parametrize("season", FORMS)
@pytest.mark.parametrize("phi", [1.0, 0.9])
def test_holt_winters_with_given_parameters_matches_statsmodels(season, phi):
    sales = (100 + np.arange(72)) * np.tile(MONTHS, 6) + np.random.default_rng(0).normal(0, 4, 72)
    panel = Panel.from_arrays(sales, "month")
    model = HoltWinters(season=season, alpha=0.3, beta=0.1, gamma=0.2, phi=phi)
    fitted = model.fit(panel, 11)
    level, trend, *seasons = model.start(panel.demand, season_index(panel.periods), fitted.estimates).states[
        0, FORMS.index(season)
    ]
    start = {"initial_level": level, "initial_trend": trend, "initial_seasonal": seasons}
    oracle = ExponentialSmoothing(
        sales,
        trend="add",
        damped_trend=phi < 1,
        seasonal=season,
        seasonal_periods=12,
        initialization_method="known",
        **start,
    ).fit(0.3, 0.1, 0.2, damping_trend=phi if phi < 1 else None, optimized=False)
    np.testing.assert_allclose(fitted.fitted_values(panel)[0], oracle.fittedvalues, rtol=1e-5)
    np.testing.assert_allclose(fitted.predict(panel).mean[0], oracle.forecast(11), rtol=1e-5)
    assert fitted.parameters().row(0)[1:] == pytest.approx((season, 0.3, 0.1, 0.2, phi))


def test_holt_winters_tells_a_season_that_grows_from_one_that_does_not():
    level, wave = 50 + 3 * np.arange(96), np.tile(MONTHS, 8)
    sales = np.array([level + 100 * (wave - 1), level * wave]) + np.random.default_rng(0).normal(
        0, 1, (2, 96)
    )
    assert HoltWinters().fit(Panel.from_arrays(sales, "month"), 1).parameters()["season"].to_list() == list(
        FORMS
    )


@pytest.mark.parametrize("model", [ETS(trend="none", season="none"), Theta(), HoltWinters(beta=0, gamma=0)])
@pytest.mark.parametrize("alpha", [0.1, 0.5])
def test_alpha_is_recovered_from_simulated_levels(model, alpha):
    found = model.fit(Panel.from_arrays(local_level(alpha, (60, 300)), "day"), 1).parameters()
    assert found["alpha"].median() == pytest.approx(alpha, rel=0.35)


def test_bands_and_totals_of_a_wandering_level_cover_what_they_claim():
    sales = local_level(0.4, (600, 112))
    found = forecast(ETS(), Panel.from_arrays(sales[:, :100]), 12)
    for quantiles, actual in (
        (found.quantiles([0.1, 0.9]), sales[:, 100:]),
        (found.totals([0.1, 0.9]).quantiles, sales[:, 100:].cumsum(axis=1)),
    ):
        covered = (quantiles[..., 0] <= actual) & (actual <= quantiles[..., 1])
        np.testing.assert_allclose(covered.mean(axis=0)[[0, -1]], 0.8, atol=0.08)


def test_theta_equals_the_mean_of_its_two_theta_lines():
    """The original recipe: extend the straight line, and smooth the doubled curvature."""
    times = np.arange(80)
    sales = local_level(0.6, (1, 80))[0] + 2 * times
    panel = Panel.from_arrays(sales, "year")
    fitted = Theta(theta=2).fit(panel, 4)
    line, alpha, level = (
        np.polynomial.Polynomial.fit(times, sales, 1),
        fitted.parameters()["alpha"][0],
        sales[0],
    )
    for value in 2 * sales - line(times):
        level += alpha * (value - level)
    np.testing.assert_allclose(
        fitted.predict(panel).mean[0], (line(np.arange(80, 84)) + level) / 2, rtol=1e-5
    )


@pytest.mark.parametrize("model", [ETS(), Theta(), HoltWinters()])
def test_a_stock_out_is_skipped_and_the_season_keeps_its_place(model):
    truth = 200 * np.tile(MONTHS, 6)
    in_stock = np.ones((1, 60), np.float32)
    in_stock[0, [*range(20, 25), *range(55, 60)]] = 0
    panel = Panel.from_arrays(truth[:60] * in_stock, "month", in_stock=in_stock)
    np.testing.assert_allclose(forecast(model, panel, 12).mean[0], truth[60:], rtol=0.06)


@pytest.mark.parametrize("model", [ETS(), Theta(), HoltWinters()])
def test_a_young_weekly_item_borrows_the_season_of_its_own_category(model):
    wave = np.cos(np.arange(182) * 2 * np.pi * 7 / 365.25)
    truth = 100 * (1 + 0.6 * np.repeat([1, -1], 12)[:, None] * wave)
    sales = np.random.default_rng(0).poisson(truth[:, :156]).astype(float)
    sales[[0, -1], :136] = np.nan
    items = pl.DataFrame(
        {"item": [f"{n:02}" for n in range(24)], "category": ["coats"] * 12 + ["shorts"] * 12}
    )
    mean = forecast(model, Panel.from_arrays(sales, items=items), 26).mean
    np.testing.assert_allclose(mean[[0, -1]], truth[[0, -1], 156:], atol=40)


def test_one_year_of_shared_growth_is_not_taken_for_a_season():
    sales = np.random.default_rng(0).poisson(np.linspace(100, 200, 55), (20, 55))
    assert forecast(ETS(), Panel.from_arrays(sales), 8).mean.mean(axis=0).min() > 190


def test_the_season_follows_the_calendar_when_a_later_export_starts_elsewhere():
    truth = 200 * np.tile(MONTHS, 6)
    fitted = ETS().fit(Panel.from_arrays(truth[:48], "month", date(2020, 1, 1)), 6)
    later = Panel.from_arrays(truth[5:55], "month", date(2020, 6, 1))
    np.testing.assert_allclose(fitted.predict(later).mean[0], truth[55:61], rtol=0.01)


def test_sparse_sales_do_not_blow_up_the_multiplicative_forms():
    sales = np.random.default_rng(0).poisson(0.1, (300, 200)) * 12
    found = forecast(ETS(season="multiplicative"), Panel.from_arrays(sales, "day"), 28)
    assert found.mean.mean() == pytest.approx(1.2, rel=0.15)
    assert found.mean.max() < 12
