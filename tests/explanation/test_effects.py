import numpy as np
import polars as pl
import pytest
from scipy.signal import detrend

from benchmarks.explain import ELASTICITY, LIFT, shop
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.explanation.effects import measure_effects, rank_drivers


def effect(table, measure, group="all"):
    return table.row(by_predicate=(pl.col("measure") == measure) & (pl.col("group") == group), named=True)


@pytest.mark.parametrize(
    "settings",
    [{}, {"seed": 1}, {"level": 0.7, "series": 300, "periods": 300, "freq": Freq.DAY}, {"freq": Freq.MONTH}],
)
def test_known_lift_and_elasticity_are_recovered_and_noise_ranks_last(settings):
    panel = shop(**settings)
    effects = measure_effects(panel)
    assert effect(effects, "lift")["value"] == pytest.approx(LIFT, rel=0.1)
    assert effect(effects, "elasticity")["value"] == pytest.approx(ELASTICITY, rel=0.1)
    last = rank_drivers(panel).row(-1, named=True)
    assert last["driver"] == "noise"
    assert abs(last["coefficient"]) < 0.02


@pytest.mark.parametrize(
    "size", [{"series": 4}, {"series": 300, "periods": 300, "level": 0.7, "freq": Freq.DAY}]
)
def test_intervals_hold_the_truth_about_as_often_as_they_say(size):
    found = [effect(measure_effects(shop(seed, **size)), "elasticity") for seed in range(40)]
    assert sum(row["low"] <= ELASTICITY <= row["high"] for row in found) >= 35


def test_traffic_that_a_promotion_brings_does_not_hide_its_lift():
    panel = shop()
    views = Driver("views", Kind.TRAFFIC, False, (10 * panel.sales).astype(np.float32))
    panel = panel.with_drivers([*panel.drivers, views])
    assert effect(measure_effects(panel), "lift")["value"] == pytest.approx(LIFT, rel=0.1)
    assert rank_drivers(panel)["driver"][0] == "views"


def test_a_deal_that_always_has_the_same_cut_is_flagged_and_only_the_joint_lift_is_given():
    panel = shop(locked=True)
    effects, ranking = measure_effects(panel), rank_drivers(panel)
    assert effect(effects, "lift")["value"] is None
    assert effect(effects, "elasticity")["value"] is None
    joint = effect(effects, "lift with price cut")["value"]
    assert joint == pytest.approx((1 + LIFT) * 0.8**ELASTICITY - 1, rel=0.1)
    flagged = dict(ranking.select("driver", "collinear_with").iter_rows())
    assert flagged == {"price": "deal", "deal": "price", "noise": None}


def test_standardised_coefficients_equal_those_of_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    panel = shop(series=1, periods=24, freq=Freq.WEEK).until(23)
    noise, price, deal = (driver.values[0, :23].astype(float) for driver in panel.drivers)
    target = np.log(panel.demand[0] + panel.demand.mean() / 4)
    columns = detrend(np.column_stack([target, noise, np.log(price), deal]), axis=0)
    standard = columns / columns.std(axis=0)
    oracle = sm.OLS(standard[:, 0], standard[:, 1:]).fit()
    ours = dict(rank_drivers(panel).select("driver", "coefficient").iter_rows())
    assert [ours["noise"], ours["price"], ours["deal"]] == pytest.approx(oracle.params, abs=1e-5)


def test_marking_down_what_is_fading_does_not_pass_for_a_weak_price_effect():
    random, time = np.random.default_rng(0), np.arange(104)
    cycle = np.sin(2 * np.pi * (time / 52 + random.random((80, 1))))
    fading = np.diff(cycle, prepend=0) < -0.08
    price = np.where(fading, 7.0, 10.0) * random.choice([1, 0.9], cycle.shape)
    sales = random.poisson(100 * np.exp(cycle) * (price / 10) ** ELASTICITY)
    panel = Panel.from_arrays(sales, drivers=(Driver("price", Kind.PRICE, True, price.astype(np.float32)),))
    assert effect(measure_effects(panel), "elasticity")["value"] == pytest.approx(ELASTICITY, rel=0.1)


def test_each_named_campaign_and_each_group_has_its_own_lift():
    random = np.random.default_rng(0)
    campaign = random.choice(3, (40, 80), p=[0.7, 0.15, 0.15])
    strength = np.where(np.arange(40) < 20, 1.0, 2.0)[:, None]
    panel = Panel.from_arrays(
        random.poisson(100 * (1 + strength * np.array([0, 0.5, 1.0])[campaign])),
        items=pl.DataFrame({"item": [f"{n:02}" for n in range(40)], "aisle": ["a"] * 20 + ["b"] * 20}),
        drivers=(Driver("campaign", Kind.PROMOTION, True, campaign.astype(np.float32), ("", "mail", "tv")),),
    )
    effects = measure_effects(panel, by="aisle")
    lifts = {(group, driver): value for group, driver, value in effects["group", "driver", "value"].rows()}
    assert lifts["a", "campaign: mail"] == pytest.approx(0.5, rel=0.1)
    assert lifts["b", "campaign: tv"] == pytest.approx(2.0, rel=0.1)


@pytest.mark.parametrize("sales", [np.zeros((2, 30)), np.full((2, 30), 12), np.ones((1, 1)), [[np.nan] * 9]])
def test_histories_with_nothing_to_learn_give_no_effect(sales):
    deal = (np.arange(np.shape(sales)[1]) % 4 == 0).astype(np.float32)[None]
    panel = Panel.from_arrays(sales, drivers=(Driver("deal", Kind.PROMOTION, True, deal),))
    assert rank_drivers(panel)["coefficient"].abs().sum() < 1e-6
    assert measure_effects(panel)["value"].abs().sum() < 1e-6
