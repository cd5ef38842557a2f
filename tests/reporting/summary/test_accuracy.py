import numpy as np
import polars as pl
import pytest
from scipy import stats

import shelfcast
from shelfcast.core.distribution import LEVELS
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.evaluation.folds import Fold
from shelfcast.reporting.summary.accuracy import CHECKED_LEVELS, accuracy_of, calibration


def fold(truth, forecast, whole):
    """Draws from one distribution, beside a forecast that says they come from another."""
    draws = truth.rvs((8000, 2), random_state=0)
    panel = Panel.from_arrays(np.rint(draws) if whole else draws)
    grid = np.tile(forecast.ppf(LEVELS), (len(panel), 1, 1))
    history = panel.until(1)
    return Fold(history, Forecast.from_grid(history, np.ones((len(panel), 1)), grid), panel.sales[:, 1:])


@pytest.mark.parametrize(("truth", "whole"), [(stats.norm(50, 5), False), (stats.gamma(0.5), True)])
def test_a_true_forecast_is_calibrated_also_when_most_sales_are_zero(truth, whole):
    assert calibration([fold(truth, truth, whole)]) == pytest.approx(CHECKED_LEVELS, abs=0.02)


def test_bands_half_as_wide_as_they_should_be_show_it():
    expected = stats.norm.cdf(stats.norm.ppf(CHECKED_LEVELS) / 2)
    assert calibration([fold(stats.norm(50, 6), stats.norm(50, 3), False)]) == pytest.approx(
        expected, abs=0.02
    )


@pytest.mark.parametrize(
    ("model", "verdict"),
    [("naive", "less error than the recent average"), ("mean", "more error than repeating the last month")],
)
def test_a_loss_is_told_as_plainly_as_a_win(model, verdict):
    months = pl.date_range(pl.date(2022, 1, 1), pl.date(2024, 12, 1), "1mo", eager=True)
    run = shelfcast.forecast(pl.DataFrame({"date": months, "sales": range(100, 460, 10)}), model=model)
    assert verdict in accuracy_of(run).headline
