import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.evaluation.folds import Fold, cutoffs
from shelfcast.evaluation.metrics import scores


def fold(sales, mean):
    panel, mean = Panel.from_arrays(sales, "year"), np.array(mean, float)
    history = panel.until(len(panel.periods) - mean.shape[1])
    return Fold.from_forecast(panel, history, Forecast.from_moments(history, mean, 0 * mean))


def test_each_metric_is_its_textbook_formula():
    # The naive errors are 2 and 4; the forecast's are +2 and -4, on sales of 10 and 20.
    expected = {
        "wape": 6 / 30,
        "bias": -2 / 30,
        "mape": 0.2,
        "rmse": 10**0.5,
        "nrmse": 10**0.5 / 15,
        "mase": 1.0,
        "rmsse": 1.0,
        "pinball": 6 / 30,
        "coverage": 0.0,
    }
    assert scores([fold([[8, 10, 14, 10, 20]], [[12, 16]])]).row(0, named=True) == pytest.approx(expected)


def test_scores_split_by_series_and_by_horizon():
    folds = [fold([[8, 10, 10, 20], [1, 2, 5, 5]], [[12, 16], [5, 5]])]
    assert scores(folds, "series")["wape"].to_list() == pytest.approx([0.2, 0])
    assert scores(folds, "horizon")["bias"].to_list() == pytest.approx([2 / 15, -4 / 25])


def test_a_series_that_never_sells_and_a_period_without_sales_leave_the_metrics_finite():
    table = scores([fold([[0, 0, 0, 0, 0], [1, 0, 2, 0, 3]], [[0, 0], [1, 1]])])
    assert np.isfinite(table.to_numpy()).all()


@given(st.integers(1, 300), st.integers(1, 60), st.integers(1, 8))
def test_cutoffs_rise_and_leave_periods_on_both_sides(periods, horizon, count):
    found = cutoffs(periods, horizon, count)
    assert found == sorted(set(found))
    assert len(found) <= count
    assert all(periods / 2 <= cutoff < periods for cutoff in found)
