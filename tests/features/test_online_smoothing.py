import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.features.online_smoothing import running_forecasts

WEEK = np.array([0.5, 0.7, 0.8, 1.0, 1.2, 1.8, 1.0])


@given(st.integers(0, 99), st.integers(0, 58), st.sampled_from([1, 4, 7, 52]))
def test_no_forecast_changes_with_what_follows_its_origin(seed, last, cycle):
    random = np.random.default_rng(seed)
    demand = np.where(random.random((3, 60)) < 0.2, np.nan, random.poisson([[0.3], [5], [900]], (3, 60)))
    asked = np.arange(3)[:, None], np.array(last), np.arange(1, 70)
    whole, cut = (
        running_forecasts(values, cycle).forecast(*asked) for values in (demand, demand[:, : last + 1])
    )
    np.testing.assert_array_equal(whole, cut)
    assert (np.isfinite(cut).all(axis=1) == ~np.isnan(demand[:, : last + 1]).all(axis=1)).all()


def test_forecasts_find_the_weekday_pattern_and_a_new_level():
    truth = np.tile(WEEK, 40) * np.repeat([100, 200], 140)
    running = running_forecasts(np.random.default_rng(0).poisson(truth)[None].astype(float), 7)
    for last in 100, 250:
        found = running.forecast(np.array(0), np.array(last), np.arange(1, 15))
        np.testing.assert_allclose(found, truth[last + 1 : last + 15], rtol=0.15)


def test_noise_is_not_trusted_as_a_season():
    running = running_forecasts(np.random.default_rng(0).poisson(3, (200, 156)).astype(float), 52)
    assert running.factor(np.arange(200)[:, None], np.array(155), np.arange(1, 53)).std() < 0.08
