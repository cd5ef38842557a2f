import numpy as np
import pytest

from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.evaluation.calibration import Calibration
from shelfcast.evaluation.folds import Fold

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
