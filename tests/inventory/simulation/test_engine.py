"""Replays and tuning, on demand whose distribution is known."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.simulation import kpis
from shelfcast.inventory.simulation.engine import Replay, knowledge_of
from shelfcast.inventory.simulation.policies import ForecastPolicy, MinMax, WeeksOfCover, power_approximation
from shelfcast.inventory.simulation.tuning import Tuner, tuned_adjustment
from shelfcast.io.stock.reader import read_stock
from tests.inventory.shops import normal_forecast

FIRST = 4


@dataclass(frozen=True)
class Believes(Fitted):
    """Demand is truly normal, with mean 100 and standard deviation 20."""

    mean: float = 100
    std: float = 20

    def predict(self, panel):
        return normal_forecast(panel, self.mean, self.std)


def shop(items, weeks, seed=0, **terms):
    panel = Panel.from_arrays(np.random.default_rng(seed).normal(100, 20, (items, FIRST + weeks)).round())
    return panel, read_stock(panel, panel.keys.with_columns(**terms), terms_only=True)


def played(panel, stock, policy, model, tune=False):
    replay = Replay.from_panel(panel, stock, FIRST, policy.options.backorders)
    tuner = Tuner(replay, policy)
    for done, (state,) in enumerate(replay.play(knowledge_of(panel, model.predict), [policy]), 1):
        if tune:
            tuner.learn(done, state, [])
    figures = kpis.figures(kpis.in_all(kpis.tallies(replay, state)))
    return replay, replay.record(state), {name: value.item() for name, value in figures.items()}


@pytest.mark.parametrize("target", [{"service_level": 0.9}, {"fill_rate": 0.98}])
@pytest.mark.parametrize("review", [1, 3])
def test_with_the_true_distribution_the_target_is_achieved(target, review):
    policy = ForecastPolicy(OrderOptions(**target))
    figures = played(*shop(200, 18 * review, lead_time=2, review_period=review), policy, Believes())[2]
    ((name, wanted),) = target.items()
    assert 1 - figures[name] == pytest.approx(1 - wanted, rel=0.17)


@pytest.mark.parametrize("std", [15, 28])
def test_feedback_holds_the_service_level_under_wrong_bands(std):
    world, options = shop(150, 40, lead_time=1), OrderOptions(service_level=0.9)
    plain, tuned = (
        played(*world, ForecastPolicy(options), Believes(std=std), tune)[2] for tune in (False, True)
    )
    assert abs(plain["service_level"] - 0.9) > 0.04
    assert tuned["service_level"] == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize(("mean", "low", "high"), [(90, 1.3, 3), (100, 0.75, 1.33), (110, 0.3, 0.75)])
def test_a_replay_moves_the_buffer_against_the_forecasts_bias(mean, low, high):
    panel, stock = shop(100, 13, lead_time=2, holding_cost=0.2, shortage_cost=1)
    assert low < tuned_adjustment(panel, Believes(mean), FIRST, stock, OrderOptions()).costs < high


@pytest.mark.parametrize(("items", "terms"), [(21, {"holding_cost": 0.2, "shortage_cost": 1}), (82, {})])
def test_a_shop_that_is_just_large_enough_to_tune_on_is_hardly_tuned(items, terms):
    panel, stock = shop(items, 13, lead_time=2, **terms)
    factors = vars(tuned_adjustment(panel, Believes(80), FIRST, stock, OrderOptions())).values()
    assert 1 < max(factors) < 1.07


@settings(max_examples=12)
@given(
    st.integers(0, 3),
    st.integers(1, 3),
    st.booleans(),
    st.sampled_from([ForecastPolicy, WeeksOfCover, MinMax]),
)
def test_stock_balances_in_each_period_of_a_replay(lead_time, review, backorders, kind):
    world = shop(3, 10, lead_time=lead_time, review_period=review, pack_size=12)
    replay, record, _ = played(*world, kind(OrderOptions(backorders=backorders)), Believes(80))
    arrived = np.pad(record.ordered, ((0, 0), (lead_time, 0)))[:, :10]
    taken = replay.demand - record.missed * (not backorders)
    assert np.diff(record.on_hand) == pytest.approx((arrived - taken)[:, 1:])
    assert (record.ordered % 12 == 0).all()
    assert not record.ordered[:, np.arange(10) % review > 0].any()


@pytest.mark.parametrize(("holding", "shortage", "fixed"), [(0.18, 0.7, 2.5), (1, 9, 600)])
def test_s_and_capital_s_are_stockpyls(holding, shortage, fixed):
    oracle = pytest.importorskip("stockpyl.ss")
    found = power_approximation(*np.array([100, 100, 20, fixed, holding, shortage]))
    assert found == pytest.approx(oracle.s_s_power_approximation(holding, shortage, fixed, 100, 20))


def test_a_replay_of_s_and_capital_s_costs_what_stockpyl_expects():
    oracle = pytest.importorskip("stockpyl.ss")
    low, high = oracle.s_s_power_approximation(1, 9, 600, 100, 20)
    edges = stats.norm.cdf(np.arange(-0.5, 501), 100, 20)
    expected = oracle.s_s_cost_discrete(
        int(low), round(high), 1, 9, 600, False, None, 500, np.diff(edges).tolist()
    )
    world = shop(40, 61, lead_time=0, holding_cost=1, shortage_cost=9, order_cost=600)
    replay, _, figures = played(*world, MinMax(OrderOptions(backorders=True)), Believes())
    assert figures["cost"] / replay.scored.sum() == pytest.approx(expected, rel=0.03)
