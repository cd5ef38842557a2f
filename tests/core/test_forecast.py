from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from shelfcast.core.error_correlation import ErrorCorrelation
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel

LEVELS = [0.05, 0.5, 0.9, 0.91, 0.95]


def flat(mean, std, series=1, horizon=8, is_integer=False, **fields):
    panel, shape = Panel.from_arrays([[1 if is_integer else 1.5]] * series), (series, horizon)
    return replace(Forecast.from_moments(panel, np.full(shape, mean), np.full(shape, std)), **fields)


def test_quantiles_and_deviation_are_those_of_the_gamma_distribution():
    forecast = flat(20.0, 10.0)
    np.testing.assert_allclose(
        forecast.quantiles(LEVELS)[0, 0], stats.gamma(4, scale=5).ppf(LEVELS), rtol=0.01
    )
    np.testing.assert_allclose(forecast.std, 10, rtol=0.01)


def test_totals_of_independent_periods_are_the_sum_of_gammas():
    totals = flat(20.0, 10.0, ar_share=np.zeros(1)).totals(LEVELS)
    np.testing.assert_allclose(totals.quantiles[0, -1], stats.gamma(32, scale=5).ppf(LEVELS), rtol=0.02)


def test_totals_of_errors_that_last_are_the_sum_of_quantiles():
    forecast = flat(20.0, 10.0, ar_share=np.ones(1), ar_coefficient=1.0)
    np.testing.assert_allclose(
        forecast.totals(LEVELS).quantiles[0, -1], forecast.quantiles(LEVELS)[0].sum(axis=0), rtol=0.01
    )


@pytest.mark.parametrize("shared", [0, 0.3])
def test_a_groups_mean_adds_up_and_its_spread_allows_for_shared_errors(shared):
    group = flat(100.0, 5.0, series=20, error_correlation=ErrorCorrelation(shared)).aggregate(
        np.zeros(20, int), pl.DataFrame({"group": ["a"]})
    )
    np.testing.assert_allclose(group.mean, 2000)
    np.testing.assert_allclose(group.std, 5 * np.sqrt(20 + 20 * 19 * shared), rtol=0.06)


def test_a_series_draws_do_not_depend_on_its_company():
    forecast = flat(20.0, 10.0, series=5)
    np.testing.assert_array_equal(
        forecast.paths(slice(5))[3], forecast.select(np.array([3])).paths(slice(1))[0]
    )


@pytest.mark.parametrize("tiny", [0.0, 1e-300, 1e-30, 1e-4])
def test_a_mean_of_next_to_nothing_can_be_raised(tiny):
    forecast = replace(flat(1.0, 1.0), mean=np.full((1, 8), tiny)).with_mean(np.full((1, 8), 400.0))
    np.testing.assert_allclose(forecast.std, 20, rtol=0.02)


@given(st.floats(0, 1e6), st.floats(0, 1e6), st.floats(0, 1e6), st.booleans())
def test_quantiles_are_ordered_finite_and_never_negative_after_rescaling_and_summing(
    mean, std, new, is_integer
):
    forecast = flat(mean, std, horizon=3, is_integer=is_integer).with_mean(np.full((1, 3), new))
    for quantiles in forecast.quantiles(LEVELS), forecast.totals(LEVELS).quantiles:
        assert np.isfinite(quantiles).all()
        assert (np.diff(quantiles, prepend=0) >= 0).all()
        assert not is_integer or (quantiles % 1 == 0).all()
