import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelfcast.core.distribution import at_scores, grid_from_moments
from shelfcast.core.forecast import Forecast
from shelfcast.core.moments import moments
from shelfcast.core.panel import Panel

MEANS, VARIATIONS = st.floats(0.01, 5000), st.floats(0.02, 4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(MEANS, VARIATIONS, st.booleans())
def test_the_moments_are_those_of_a_fine_sum_over_the_grid(mean, variation, is_integer):
    grid = grid_from_moments(np.full((1, 1), mean), np.full((1, 1), mean * variation))
    scores = np.linspace(-4.2, 4.5, 200_001)
    values, weights = at_scores(grid.astype(float), scores)[0, 0], np.exp(-(scores**2) / 2)
    values = np.rint(values) if is_integer else values
    first = np.average(values, weights=weights)
    found = moments(grid, np.array([is_integer]))
    assert found[0].item() == pytest.approx(first, rel=0.01, abs=1e-4)
    assert found[1].item() == pytest.approx(
        np.average((values - first) ** 2, weights=weights), rel=0.04, abs=1e-3
    )


@settings(max_examples=40, deadline=None, derandomize=True)
@given(MEANS, VARIATIONS, st.floats(0.05, 20))
def test_a_forecast_moved_to_another_mean_has_that_mean_in_whole_units(mean, variation, factor):
    ones = np.ones((1, 2))
    moved = Forecast.from_moments(Panel.from_arrays([[1]]), mean * ones, mean * variation * ones).with_mean(
        factor * mean * ones
    )
    np.testing.assert_allclose(moments(moved.grid, moved.is_integer)[0], factor * mean, rtol=0.01)
