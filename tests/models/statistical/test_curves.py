"""The grey model and trend regression."""

from datetime import date

import numpy as np
import pytest
from scipy.optimize import curve_fit

from shelfcast.core.panel import Panel
from shelfcast.core.states import Gaps
from shelfcast.models.statistical.grey import Grey
from shelfcast.models.statistical.trend import Trend

CURVES = {
    "linear": (lambda t, a, b: a + b * t, (40, 3)),
    "quadratic": (lambda t, a, b, c: a + b * t + c * t**2, (200, -16, 1)),
    "cubic": (lambda t, a, b, c, d: a + b * t + c * t**2 + d * t**3, (100, 60, -7, 0.2)),
    "exponential": (lambda t, a, b: a * np.exp(b * t), (50, 0.12)),
    "power": (lambda t, a, b: a * t**b, (30, 0.6)),
    "logistic": (lambda t, a, b, c: a / (1 + np.exp(-b * (t - c))), (500, 0.45, 9)),
    "gompertz": (lambda t, a, b, c: a * np.exp(-np.exp(-b * (t - c))), (500, 0.25, 5)),
}
TIMES = np.arange(1.0, 21)


def fit(model, sales, horizon=1):
    panel = Panel.from_arrays(sales, "year", date(2000, 1, 1), gaps=Gaps.UNKNOWN)
    fitted = model.fit(panel, horizon)
    return fitted.parameters().row(0, named=True), fitted.predict(panel).mean[0]


@pytest.mark.parametrize(
    ("sales", "a", "b", "following"),
    [
        ([71.1, 72.4, 72.4, 72.1, 71.4, 72.0, 71.6], 0.00234379, 72.657270, 71.3946),
        ([2.874, 3.278, 3.337, 3.390, 3.679], -0.03720438, 3.065363, 3.7507),
    ],
)
def test_grey_gives_the_textbook_values(sales, a, b, following):
    found, mean = fit(Grey(), sales)
    assert found["a"] == pytest.approx(a, abs=1e-8)
    assert found["b"] == pytest.approx(b, abs=1e-6)
    assert mean[0] == pytest.approx(following, abs=1e-4)
    assert found["admissible"]


def test_grey_shifts_a_steep_series_just_into_the_admissible_range():
    sales = np.array([10.0, 22, 31, 45, 52, 70])
    found, mean = fit(Grey(), sales)
    shifted = sales + found["shift"]
    assert not found["admissible"]
    assert (shifted[1:] / shifted[:-1]).max() == pytest.approx(np.exp(2 / 7))
    assert mean[0] == pytest.approx(fit(Grey(), shifted + 1e-9)[1][0] - found["shift"])


def test_grey_grades_smooth_growth_as_good_and_noise_as_unqualified():
    assert fit(Grey(), 100 * 1.05 ** np.arange(10))[0]["grade"] == "good"
    noise = fit(Grey(), [100, 104, 97, 103, 96, 105, 98, 102, 97, 103])[0]
    assert (noise["grade"], noise["variance_ratio"] > 0.9) == ("unqualified", True)


@pytest.mark.parametrize("model", [Grey(), Trend()])
def test_a_gap_keeps_its_length_in_time(model):
    sales = 100 * 1.05 ** np.arange(14)
    sales[[3, 7, 8, 13]] = np.nan
    assert fit(model, sales)[1][0] == pytest.approx(100 * 1.05**14, rel=2e-3)


@pytest.mark.parametrize("shape", CURVES)
def test_trend_finds_the_curve_and_its_least_squares_coefficients(shape):
    curve, truth = CURVES[shape]
    sales = curve(TIMES, *truth) + np.random.default_rng(0).normal(0, 0.5, len(TIMES))
    found, mean = fit(Trend(), sales, 2)
    oracle = curve_fit(curve, TIMES, sales, truth)[0]
    assert found["shape"] == shape
    np.testing.assert_allclose([found[name] for name in "abcd"[: len(truth)]], oracle, rtol=2e-3)
    np.testing.assert_allclose(mean, curve(np.array([21, 22]), *oracle), rtol=2e-3)


def test_trend_seldom_bends_to_noise():
    panel = Panel.from_arrays(np.random.default_rng(0).normal(100, 10, (200, 14)), "year")
    assert (Trend().fit(panel, 1).parameters()["shape"] == "constant").mean() > 0.8


@pytest.mark.parametrize("model", [Grey(), Trend(), Trend(shape="exponential")])
def test_one_late_spike_does_not_launch_the_curve(model):
    assert fit(model, [1] * 10 + [2, 90], 12)[1].max() < 100


@pytest.mark.parametrize("model", [Grey(), Trend()])
def test_a_curve_is_fitted_under_the_season_and_keeps_its_dates_in_a_later_export(model):
    truth = 100 * 1.02 ** np.arange(32) * np.tile([0.7, 1, 0.9, 1.4], 8)
    fitted = model.fit(Panel.from_arrays(truth[:24], "quarter", date(2020, 1, 1)), 4)
    later = Panel.from_arrays(truth[3:27], "quarter", date(2020, 10, 1))
    np.testing.assert_allclose(fitted.predict(later).mean[0], truth[27:31], rtol=0.01)


def test_sustained_fast_growth_is_carried_on():
    np.testing.assert_allclose(
        fit(Trend(), 10 * 1.5 ** np.arange(14), 4)[1], 10 * 1.5 ** np.arange(14, 18), rtol=1e-3
    )
