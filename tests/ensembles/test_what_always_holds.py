"""Properties of the default model, on shops large enough for the trees and the network to take part."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.ensembles import auto
from shelfcast.forecasting.pipeline import backtest
from shelfcast.models import Auto

SERIES, WEEKS, HORIZON = 130, 112, 4
SEEDS = st.integers(0, 1000)
few = settings(
    max_examples=2,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.fixture(autouse=True)
def quick_members(monkeypatch):
    monkeypatch.setattr(auto, "INPUT_NOISES", (1.25,))
    monkeypatch.setattr(auto, "STEPS", 300)
    monkeypatch.setattr(auto, "ROWS", 12_000)


def shop(seed, change=lambda sales: None):
    """Fast and slow sellers, some in packs, with a season, prices and page views."""
    random = np.random.default_rng(seed)
    price = random.choice([7, 9, 10, 10], (SERIES, WEEKS + HORIZON)).astype(np.float32)
    season = 1 + 0.3 * np.sin(np.arange(WEEKS) * 2 * np.pi / 52 + seed)
    rates = np.geomspace(0.1, 300, SERIES)[:, None] * season * (price[:, :WEEKS] / 10) ** -2
    sales = 1.0 * random.poisson(rates) * random.choice([1, 1, 6], (SERIES, 1))
    change(sales)
    views = Driver("views", Kind.TRAFFIC, False, np.float32(10 * sales))
    return Panel.from_arrays(sales, drivers=(Driver("price", Kind.PRICE, True, price), views))


def forecast(panel):
    fitted = Auto().fit(panel, HORIZON)
    assert list(fitted.inner.weights) == ["prior", "mlp", "boosting", "ets", "theta"]
    return fitted.predict(panel)


def needs(made):
    return made.totals([0.95]).quantiles[:, -1, 0]


@few
@given(SEEDS)
def test_nothing_after_a_cutoff_reaches_its_forecast(seed):
    def scramble(sales):
        sales[:, -HORIZON:] = np.random.default_rng(seed).choice([0, 900.5, np.nan], (SERIES, HORIZON))

    assert {"mlp", "boosting"} <= set(Auto().members(shop(seed).until(WEEKS - HORIZON)))
    before, after = (
        backtest(Auto(), each, HORIZON, folds=1)[0] for each in (shop(seed), shop(seed, scramble))
    )
    for part in "mean", "grid", "ar_share":
        np.testing.assert_array_equal(getattr(before.forecast, part), getattr(after.forecast, part))


@few
@given(SEEDS)
def test_quantiles_mean_std_totals_and_paths_are_one_distribution(seed):
    made = forecast(shop(seed))
    paths, totals = made.paths(slice(None), 16_384), made.totals([0.5, 0.9])
    assert (np.abs(paths.mean(axis=2) - made.mean) <= 0.005 * made.mean + 0.04 * made.std).all()
    assert np.median(np.abs(paths.std(axis=2) / made.std - 1)) < 0.02
    upper = made.quantiles([0.9])
    assert (paths < upper).mean(axis=2).max() < 0.915
    assert (paths <= upper).mean(axis=2).min() > 0.885
    sums = paths.sum(axis=1)
    np.testing.assert_allclose(sums.mean(axis=1), totals.mean[:, -1], rtol=0.06)
    np.testing.assert_allclose(np.quantile(sums, 0.9, axis=1), totals.quantiles[:, -1, 1], rtol=0.1, atol=1)
    assert (totals.quantiles[..., 0] <= 2 * totals.mean).all()  # Markov's inequality


@few
@given(SEEDS, st.sampled_from([0, 40, 1e9]))
def test_one_series_bad_data_moves_the_others_only_a_little(seed, factor):
    def spoil(sales):
        sales[-10, -9::2] *= factor

    clean, spoiled = (np.delete(needs(forecast(each)), -10) for each in (shop(seed), shop(seed, spoil)))
    assert spoiled.sum() == pytest.approx(clean.sum(), rel=0.03)
    assert np.quantile(np.abs(spoiled - clean) / (clean + 10), 0.95) < 0.08


@few
@given(SEEDS)
def test_one_more_period_or_one_more_series_moves_the_forecast_only_a_little(seed):
    panel = shop(seed)
    whole = forecast(panel).mean
    earlier = forecast(panel.until(WEEKS - 1)).mean
    assert np.abs(earlier[:, 1:] - whole[:, :-1]).sum() < 0.06 * whole[:, :-1].sum()
    assert np.abs(forecast(replace(panel.select(slice(1, None)))).mean - whole[1:]).sum() < 0.03 * whole.sum()


@pytest.mark.parametrize("threshold", [auto.SALES_FOR_TREES[0], auto.SALES_FOR_NETWORKS[0]])
def test_a_member_joins_without_a_leap(threshold):
    sales = np.random.default_rng(0).poisson(30, (threshold // 100 + 1, 100))
    without, joined = (Auto().fit(Panel.from_arrays(each), 2).inner.weights for each in (sales[1:], sales))
    (newcomer,) = joined.keys() - without.keys()
    assert joined[newcomer] < 0.04


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(1, 52))
def test_nothing_switches_on_a_calendar_date(weeks):
    sales = np.random.default_rng(0).poisson(20 + 15 * (np.arange(400) % 365 // 10 == 4), (4, 400))
    panel = Panel.from_arrays(sales, "day")
    first = (np.datetime64(panel.periods.first) + np.timedelta64(7 * weeks, "D")).item()
    means = (
        Auto().fit(each, 21).predict(each).mean for each in (panel, Panel.from_arrays(sales, "day", first))
    )
    np.testing.assert_allclose(*(mean.sum(axis=0) for mean in means), rtol=0.08)
