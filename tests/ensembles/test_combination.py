from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.ensembles import combination_weights as weighing
from shelfcast.ensembles.combination import default_members, try_members
from shelfcast.ensembles.combination_network import LadderNetwork
from shelfcast.models import Combination, Fitted, Forecast, Model, Naive, Panel, Trend

STEADY = Panel.from_arrays([[100] * 14], "year")
SEEDS = st.integers(0, 10_000)


@dataclass(frozen=True, kw_only=True)
class Always(Model):
    value: float

    def fit(self, panel, horizon):
        return FittedAlways(self.value, horizon)


@dataclass(frozen=True)
class FittedAlways(Fitted):
    value: float
    horizon: int

    def predict(self, panel):
        return Forecast.from_moments(panel, np.full((len(panel), self.horizon), self.value))


def combined(method, *values, panel=STEADY):
    return Combination(members=tuple(Always(value=value) for value in values), method=method).fit(panel, 1)


@pytest.mark.parametrize(
    ("method", "weights"),
    [("equal", [0.5, 0.5]), ("inverse-error", [0.8, 0.2]), ("least-squares", [0.8, 0.2])],
)
def test_weights_follow_from_errors_of_ten_under_and_forty_over(method, weights):
    fitted = combined(method, 90, 140)
    np.testing.assert_allclose(fitted.parameters()["weight"], weights, atol=0.01)
    np.testing.assert_allclose(fitted.predict(STEADY).mean, np.dot(weights, [90, 140]), atol=0.5)


def test_the_ladder_has_fourteen_rungs_with_weights_of_error_to_the_minus_half_k():
    errors = np.array([1.0, 1.5, 3.0])
    expected = [errors ** (-k / 2) / (errors ** (-k / 2)).sum() for k in range(14)]
    np.testing.assert_allclose(weighing.ladder(errors[None], np.ones((1, 3), bool))[0], expected)


def test_the_network_corrects_what_all_blends_get_wrong():
    random = np.random.default_rng(0)
    blends = random.uniform(0.7, 1.4, (400, 1)) + random.normal(0, 0.01, (400, 14))
    network = LadderNetwork.fit(blends, 0.9 * blends.mean(axis=1), np.arange(400), seed=0)
    np.testing.assert_allclose(network(blends), 0.9 * blends.mean(axis=1), rtol=0.03)


@given(SEEDS)
def test_least_squares_beats_every_point_on_a_grid_of_weights(seed):
    errors = np.random.default_rng(seed).normal([0, 1, -0.5], [1, 2, 0.5], (8, 3))
    products = errors.T @ errors
    (weights,) = weighing.least_squares(products[None], np.ones((1, 3), bool))
    products += np.diag(weighing.STEADYING * np.diag(products))
    grid = np.array([(a, b, 20 - a - b) for a, b in product(range(21), repeat=2) if a + b <= 20]) / 20
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert weights @ products @ weights <= ((grid @ products) * grid).sum(axis=1).min() + 1e-6


def test_weights_at_a_cutoff_know_nothing_of_later_sales():
    def products(sales):
        trials = try_members([Naive(), Trend()], Panel.from_arrays(sales, "year"), 3, [7, 9, 11])
        return weighing.error_products(trials.errors(10))

    sales = np.random.default_rng(0).poisson(100, (2, 14))
    later, earlier = (np.where(np.arange(14) >= year, sales + 30, sales) for year in (10, 9))
    np.testing.assert_array_equal(products(later), products(sales))
    assert not np.allclose(products(earlier), products(sales))


@pytest.mark.parametrize("method", ["equal", "inverse-error", "least-squares", "ladder"])
def test_a_member_that_cannot_serve_a_series_gets_no_weight_and_the_others_are_still_judged(method):
    np.testing.assert_allclose(
        combined(method, 90, 140, np.nan).predict(STEADY).mean,
        combined(method, 90, 140).predict(STEADY).mean,
        rtol=0.01,
    )


def test_one_series_of_fourteen_years_is_combined_from_trend_grey_and_a_network():
    truth = 100 * 1.08 ** np.arange(17)
    panel = Panel.from_arrays([truth[:14] * np.random.default_rng(0).normal(1, 0.01, 14)], "year")
    fitted = Combination().fit(panel, 3)
    assert fitted.parameters()["member"].to_list() == ["trend", "grey", "mlp"]
    np.testing.assert_allclose(fitted.predict(panel).mean[0], truth[14:], rtol=0.05)


def test_with_a_plan_every_default_member_reads_it():
    plan = Driver("promo", Kind.PROMOTION, True, np.float32([np.arange(44) % 5 == 0]))
    members = default_members(Panel.from_arrays([[10] * 40], drivers=(plan,)))
    assert all("plan" in member.uses for member in members)


@pytest.mark.parametrize("settings", [{"method": "median"}, {"origins": 0}, {"members": ("trend",)}])
def test_an_impossible_setting_is_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Combination(**settings)
