import numpy as np
import polars as pl
import pytest

from shelfcast.core.arrays import group_sums
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.evaluation.folds import Fold
from shelfcast.forecasting.calibration import Calibration

SERIES, HORIZON = 1500, 8


def calibrated(actual, mean, std):
    """What backtests make of a model that always says ``mean`` and ``std``."""
    history, ones = Panel.from_arrays(np.tile(actual[:, :1], 2)), np.ones(actual.shape)
    forecast = Forecast.from_moments(history, mean * ones, std * ones)
    return Calibration.fit([Fold(history, forecast, actual)], HORIZON).apply(forecast)


@pytest.mark.parametrize("claimed", [4, 25])
def test_bands_that_were_too_narrow_or_too_wide_reach_the_true_quantiles(claimed):
    forecast = calibrated(np.random.default_rng(0).normal(100, 10, (SERIES, HORIZON)), 100, claimed)
    np.testing.assert_allclose(forecast.quantiles([0.1, 0.8, 0.95])[0, 3], [87.2, 108.4, 116.4], atol=1.3)


@pytest.mark.parametrize("lasting", [0.0, 0.5])
def test_totals_hold_their_level_whether_errors_last_or_pass(lasting):
    def outcomes(seed):
        random = np.random.default_rng(seed)
        errors = lasting**0.5 * random.normal(size=(SERIES, 1))
        return 100 + 10 * (errors + (1 - lasting) ** 0.5 * random.normal(size=(SERIES, HORIZON)))

    quantiles = calibrated(outcomes(0), 100, 10).totals([0.8, 0.95]).quantiles[:, -1]
    held = (outcomes(1).sum(axis=1, keepdims=True) <= quantiles).mean(axis=0)
    np.testing.assert_allclose(held, [0.8, 0.95], atol=0.03)


def test_whole_units_get_the_quantiles_of_their_own_distribution():
    forecast = calibrated(np.random.default_rng(0).poisson(2, (SERIES, HORIZON)).astype(float), 2, 0.7)
    assert forecast.quantiles([0.25, 0.5, 0.8, 0.97])[0, 0].tolist() == [1, 2, 3, 5]


@pytest.mark.parametrize("by", ["sku", "store", "category"])
def test_a_groups_spread_is_that_of_its_sums_when_stores_and_categories_share_errors(by):
    store, sku = np.divmod(np.arange(10 * 120), 120)
    items = pl.DataFrame({"store": store, "sku": sku, "category": sku // 10}).cast(pl.String)

    def outcomes(periods):
        random = np.random.default_rng(periods)
        shares = ((sku, 0.4), (sku // 10, 0.15), (store, 0.05), (np.arange(len(sku)), 0.4))
        return 100 + 10 * sum(s**0.5 * random.normal(size=(len(sku), periods))[of] for of, s in shares)

    actual = outcomes(40)
    history = Panel.from_arrays(actual[:, :2], items=items, key_names=("store", "sku"))
    forecast = Forecast.from_moments(history, np.full(actual.shape, 100.0), np.full(actual.shape, 10.0))
    groups, keys = history.groups([by]), items.select(by).unique().sort(by)
    pooled = (
        Calibration.fit([Fold(history, forecast, actual)], 40).apply(forecast).head(1).aggregate(groups, keys)
    )
    assert pooled.std.mean() == pytest.approx(group_sums(outcomes(500), groups).std(), rel=0.12)


def upper_band(folds):
    """The safety stock of one period and of all, for a model that says 100, give or take 10."""
    history, ones = Panel.from_arrays(folds[0][:, :2] + 0.5), np.ones(folds[0].shape)
    forecast = Forecast.from_moments(history, 100 * ones, 10 * ones)
    calibration = Calibration.fit([Fold(history, forecast, actual) for actual in folds], HORIZON)
    return calibration.apply(forecast).totals([0.95]).quantiles[1, [0, -1], 0] - [100, 100 * HORIZON]


@pytest.mark.parametrize("spoiled", [np.s_[:, 0], np.s_[1, :]], ids=["one series", "one fold"])
def test_one_wild_series_or_fold_does_not_widen_the_bands(spoiled):
    folds = np.random.default_rng(0).normal(100, 10, (3, 12, HORIZON))
    clean = upper_band(list(folds))
    folds[spoiled] *= 50
    assert (upper_band(list(folds)) < [1.3, 1.6] * clean).all()
