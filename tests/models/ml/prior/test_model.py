"""The prior alone, on generated shops whose true demand is known."""

import subprocess
import sys
from datetime import date
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.moments import moments
from shelfcast.core.panel import Panel
from shelfcast.models import Prior
from shelfcast.models.ml.prior.model import WEIGHTS_FILE


def forecast(panel, horizon):
    return Prior().fit(panel, horizon).predict(panel)


def test_the_weights_are_small_and_run_without_jax():
    assert len(files("shelfcast.models.ml.prior").joinpath(WEIGHTS_FILE).read_bytes()) < 10_000_000
    code = (
        "import sys, polars as pl, shelfcast;"
        "sales = pl.DataFrame({'date': [f'2025-{month:02}-01' for month in range(1, 13)], 'sales': 5});"
        "shelfcast.forecast(sales, effort='fast').to_frame();"
        "assert not {'jax', 'lightgbm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("freq", "rate", "periods"), [("day", 0.1, 300), ("week", 4, 80), ("month", 300, 40)]
)
def test_totals_of_steady_poisson_sales_hold_their_service_level(freq, rate, periods):
    random = np.random.default_rng(0)
    rates = rate * random.lognormal(0, 0.5, (200, 1))
    totals = forecast(Panel.from_arrays(random.poisson(rates, (200, periods)), freq), 8).totals([0.95])
    assert totals.mean[:, -1].sum() == pytest.approx(8 * rates.sum(), rel=0.1)
    # In whole units, even the true quantile of a slow seller holds well over 95%.
    exact = stats.poisson.cdf(stats.poisson.ppf(0.95, 8 * rates), 8 * rates).mean()
    assert 0.92 < stats.poisson.cdf(totals.quantiles[:, -1], 8 * rates).mean() < max(0.99, exact + 0.02)


def test_the_grid_has_nearly_the_networks_own_mean_before_it_is_made_to_fit():
    random = np.random.default_rng(0)
    sales = random.poisson(np.geomspace(0.02, 500, 60)[:, None], (60, 200)) * np.tile([1, 6], 30)[:, None]
    made = forecast(Panel.from_arrays(sales, "day"), 7)
    np.testing.assert_allclose(moments(made.grid, made.is_integer)[0], made.mean, rtol=0.2)


def test_the_early_periods_do_not_depend_on_the_horizon():
    panel = Panel.from_arrays(np.random.default_rng(0).poisson(20, (5, 70)))
    np.testing.assert_allclose(forecast(panel, 30).mean[:, :3], forecast(panel, 3).mean, rtol=0.01)


@pytest.mark.parametrize("factor", [1e-4, 1e6])
def test_goods_sold_by_weight_are_forecast_alike_in_any_unit(factor):
    sales = np.random.default_rng(0).gamma(5, 3, (4, 60))
    scaled = forecast(Panel.from_arrays(sales * factor), 4).mean
    np.testing.assert_allclose(scaled, factor * forecast(Panel.from_arrays(sales), 4).mean, rtol=0.01)


def test_a_price_moves_the_mean_by_exactly_the_elasticity_that_explain_reports():
    from shelfcast.explanation.effects import measure_effects

    random = np.random.default_rng(0)
    prices = random.choice([7, 9, 10, 10], (8, 84)).astype(np.float32)
    sales = random.poisson(60 * (prices[:, :80] / 10) ** -1.7)

    def at(price):
        planned = np.hstack([prices[:, :80], np.full((8, 4), price, np.float32)])
        return Panel.from_arrays(sales, drivers=(Driver("price", Kind.PRICE, True, planned),))

    fitted, elasticity = Prior().fit(at(10), 4), measure_effects(at(10))["value"].item()
    assert elasticity == pytest.approx(-1.7, abs=0.1)
    assert fitted.predict(at(5)).mean.sum() / fitted.predict(at(10)).mean.sum() == pytest.approx(
        0.5**elasticity, rel=0.02
    )


def test_a_young_shop_is_not_promised_the_full_lift_of_a_cut_that_it_has_never_tried():
    random = np.random.default_rng(0)
    prices = random.choice([8, 10, 10], (8, 22)).astype(np.float32)
    prices[:, 20:] = 8, 3
    sales = random.poisson(200 * (prices[:, :20] / 10) ** -3)
    mean = forecast(Panel.from_arrays(sales, drivers=(Driver("price", Kind.PRICE, True, prices),)), 2).mean
    tried, untried = mean.mean(axis=0) / 200
    assert tried == pytest.approx(0.8**-3, rel=0.1)
    assert 2 * tried < untried < 0.3 * 0.3**-3


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([np.nan, 0, 0, 1, 2, 0.001, 80, 1e9]), min_size=1, max_size=70),
    st.sampled_from(["day", "week", "month", "quarter", "year"]),
)
def test_any_history_gets_a_finite_ordered_forecast(sales, freq):
    panel = Panel.from_arrays([sales, sales[::-1]], freq, date(1950, 1, 1))
    made = forecast(panel, 3).select(np.flatnonzero(panel.started))
    assert made.has_forecast.all()
    assert (np.diff(made.grid) >= -1e-5 * made.grid[..., 1:]).all()
    assert (made.mean <= 20 * np.nanmax([0, *sales])).all()
