from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.explanation.contributions import PARTS, contributions, shared_as_measured
from shelfcast.explanation.effects import measure_effects
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.models.statistical.baselines import Mean, SeasonalNaive

PAST = 40


@dataclass(frozen=True)
class KnownSum(Fitted):
    """100, less 5 a unit of price over 10, plus 30 on a deal, 7 at a fair, and a tenth of extra views."""

    def predict(self, panel):
        price, deal, fair, views = (panel.filled(driver, 4) for driver in panel.drivers)
        mean = 100 - 5 * (price - 10) + 30 * deal + 7 * fair + (views[:, PAST - 1 : PAST] - 500) / 10
        return Forecast.from_moments(panel, mean[:, PAST:])


def split(fitted, panel, **options):
    return contributions(fitted, panel, fitted.predict(panel).mean, **options)


def test_each_driver_gets_the_units_that_the_model_gave_it():
    def row(usual, *last):
        return np.array([[usual] * PAST + list(last)], np.float32)

    drivers = (
        Driver("price", Kind.PRICE, True, row(10, 10, 8, 10, np.nan)),
        Driver("deal", Kind.PROMOTION, True, row(0, 0, 1, 1, 0)),
        Driver("fair", Kind.EVENT, True, row(0, 1, 0, 0, 0)),
        Driver("views", Kind.TRAFFIC, False, row(500, 600)[:, 1:]),
    )
    parts = split(KnownSum(), Panel.from_arrays(np.full(PAST, 100), drivers=drivers))
    assert {name: values[0].tolist() for name, values in parts.items()} == {
        "baseline": [100] * 4,
        "season": [0] * 4,
        "price": [0, 10, 0, 0],
        "promotion": [0, 30, 30, 0],
        "events": [7, 0, 0, 0],
        "traffic": [10] * 4,
        "other": [0] * 4,
    }


def test_what_two_drivers_add_only_together_is_shared_equally():
    class Product(Fitted):
        def predict(self, panel):
            price, deal = (panel.filled(driver, 1)[:, PAST:] for driver in panel.drivers)
            return Forecast.from_moments(panel, 1000 / price * (1 + 2 * deal))

    price, deal = np.array([[[10] * PAST + [5]], [[0] * PAST + [1]]], np.float32)
    drivers = Driver("price", Kind.PRICE, True, price), Driver("deal", Kind.PROMOTION, True, deal)
    parts = split(Product(), Panel.from_arrays(np.full(PAST, 100), drivers=drivers))
    assert [parts[name].item() for name in ("baseline", "price", "promotion")] == [100, 100 + 100, 200 + 100]


@pytest.mark.parametrize(("freq", "horizon"), [(Freq.DAY, 14), (Freq.WEEK, 8), (Freq.MONTH, 3)])
def test_a_peak_counts_as_season_even_when_it_fills_the_horizon(freq, horizon):
    wave = 300 * np.cos(2 * np.pi * np.arange(4 * freq.season) / freq.season)
    panel = Panel.from_arrays(1000 + wave[: 3 * freq.season], freq)
    parts = split(SeasonalNaive().fit(panel, horizon), panel)
    assert parts["baseline"] == pytest.approx(np.full((1, horizon), 1000), rel=0.01)
    assert parts["season"][0] == pytest.approx(wave[:horizon], abs=10)
    assert not split(Mean().fit(panel, horizon), panel)["season"].any()


@given(st.integers(0, 1000), st.integers(1, 70), st.integers(1, 9), st.sampled_from(list(Freq)))
def test_the_parts_are_finite_and_add_up_to_the_mean(seed, periods, horizon, freq):
    random = np.random.default_rng(seed)
    sales = np.where(random.random((3, periods)) < 0.2, np.nan, random.poisson(4, (3, periods)))
    uplift = Driver("uplift", Kind.UPLIFT, True, random.uniform(0, 2, (3, periods + 3)).astype(np.float32))
    panel = Panel.from_arrays(sales, freq, drivers=(uplift,))
    fitted = fit_pipeline(SeasonalNaive(), panel, horizon)
    assert sum(split(fitted, panel).values()) == pytest.approx(fitted.predict(panel).mean, abs=1e-9)


def test_a_model_that_credits_only_the_promotion_is_split_as_the_history_measures():
    """Demand has an elasticity of -2 and a lift of 50%, and the model gives all of both to the flag."""
    random = np.random.default_rng(0)
    deal = np.hstack([random.random((30, 100)) < 0.2, np.tile([1, 0], (30, 1))]).astype(np.float32)
    price = 10 - deal * random.uniform(0.5, 3.5, deal.shape).astype(np.float32)
    price[:, 100:] = 8, 10
    mean = 100 * (price / 10) ** -2 * (1 + deal / 2)
    drivers = Driver("price", Kind.PRICE, True, price), Driver("deal", Kind.PROMOTION, True, deal)
    items = pl.DataFrame({"item": map(str, range(30)), "range": ["all", "some"] * 15})
    panel = Panel.from_arrays(random.poisson(mean[:, :100]), drivers=drivers, items=items)
    added = mean[:, 100:] - 100
    parts = dict.fromkeys(PARTS, 0 * added) | {"promotion": added}

    effects = measure_effects(panel, "range")
    shared = shared_as_measured(parts, panel, effects, "range")
    share = np.log(0.8**-2) / np.log(0.8**-2 * 1.5)
    assert shared["price"] == pytest.approx(added * share, rel=0.06)
    assert sum(shared.values()) == pytest.approx(added)
    assert set(effects["group"]) == {"all", "range all", "some"}
