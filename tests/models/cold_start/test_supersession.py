from dataclasses import dataclass

import numpy as np
import pytest

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.model import Model
from shelfcast.forecasting.postprocessing import ForecastPipeline, fit_pipeline
from shelfcast.models import Analogues, Mean, PerGroup, SeasonalNaive
from shelfcast.models.cold_start.supersession import Supersession

NONE = np.nan


def steady(*rates, weeks=30):
    return np.repeat(np.array(rates, float)[:, None], weeks, axis=1)


def test_a_successor_takes_over_from_its_launch_with_the_season(shop, forecast_of):
    old = 50 + 10 * (np.arange(104) % 52)
    panel = shop([old, old * NONE], replaces=[None, "i000"], launch_date=[None, 106])
    forecast = forecast_of(panel, 4, SeasonalNaive())
    assert forecast.mean.tolist() == [[50, 60, 0, 0], [0, 0, 70, 80]]
    assert forecast.notes.tolist() == ["replaced by i001", "replaces i000; new"]


def test_a_ready_forecast_is_completed_in_the_same_way(shop):
    panel = shop(steady(40, NONE), replaces=[None, "i000"])
    pipeline = ForecastPipeline(Mean().fit(panel, 2))
    assert pipeline.complete(panel, pipeline.inner.predict(panel)).mean.tolist() == [[0, 0], [40, 40]]


def test_a_chain_of_successors_keeps_the_whole_history_and_skips_the_gaps(shop):
    sales = steady(40, 40, NONE)
    sales[0, 10:], sales[1, :20] = NONE, NONE
    demand = Supersession.from_panel(shop(sales, replaces=[None, "i000", "i001"])).inherited.demand[2]
    assert demand[~np.isnan(demand)].tolist() == [40] * 20


def test_two_items_merge_and_one_item_splits(shop, forecast_of):
    panel = shop(
        steady(10, 30, NONE, 80, NONE, NONE), replaces=[None, None, "i000, i001", None, "i003", "i003"]
    )
    assert forecast_of(panel, 1).mean[:, 0].tolist() == [0, 0, 40, 0, 40, 40]


def test_items_on_sale_together_share_the_demand_until_the_end_date(shop, forecast_of):
    sales = steady(100, NONE)
    sales[:, 20:] = [[75], [25]]
    mean = forecast_of(shop(sales, replaces=[None, "i000"], end_date=[31, None]), 4).mean
    np.testing.assert_allclose(mean, [[75, 75, 0, 0], [25, 25, 100, 100]])


def test_each_store_inherits_its_own_history_and_a_warehouse_move_does_too(shop, forecast_of):
    keys = {"store": list("AABBC"), "item": ["new", "old", "new", "old", "new"]}
    panel = shop(
        steady(NONE, 10, NONE, 90, NONE), ("store", "item"), replaces=["old", None, "old", None, None], **keys
    )
    assert forecast_of(panel, 1).mean[:4, 0].tolist() == [10, 0, 90, 0]
    for name in "A", "A/x", "A / x":
        keys = {"store": list("AAB"), "item": list("xyx")}
        moved = shop(steady(10, 90, NONE), ("store", "item"), replaces=[None, None, name], **keys)
        assert forecast_of(moved, 1).mean[:, 0].tolist() == [0, 90, 10]


def test_a_style_hands_each_size_to_the_same_size(shop, forecast_of):
    columns = {
        "style": ["old", "old", "new", "new"],
        "size": list("SMMS"),
        "replaces": [None, None, "old", "old"],
    }
    mean = forecast_of(shop(steady(100, 300, NONE, NONE), **columns), 1).mean[:, 0]
    np.testing.assert_allclose(mean, [0, 0, 300, 100], atol=0.5)


def test_past_promotions_come_with_the_history(shop):
    promo = np.array([[0, 1, 0, 0], [NONE, NONE, NONE, 1]], np.float32)
    panel = shop(
        steady(5, NONE, weeks=3), replaces=[None, "i000"], drivers=[Driver("p", Kind.PROMOTION, True, promo)]
    )
    assert Supersession.from_panel(panel).inherited.drivers[0].values[1].tolist() == [0, 1, 0, 1]


def test_an_unknown_predecessor_is_noted_and_a_circle_is_refused(shop, forecast_of):
    forecast = forecast_of(shop(steady(20, NONE), replaces=[None, "typo"]))
    assert forecast.notes[1] == "new; predecessor typo not found"
    assert (forecast.mean > 10).all()
    with pytest.raises(InputError, match=r"circle: i00. -> i00. -> i00."):
        forecast_of(shop(steady(20, 20), replaces=["i001", "i000"]))


@dataclass(frozen=True, kw_only=True)
class GuardsItself(Model):
    def fit(self, panel, horizon):
        return fit_pipeline(Mean(), panel, horizon)


@pytest.mark.parametrize("model", [PerGroup(GuardsItself(), by="range"), Analogues(model=GuardsItself())])
def test_a_pipeline_model_within_another_applies_succession_and_uplift_once(shop, forecast_of, model):
    uplift = Driver("uplift", Kind.UPLIFT, True, np.array([[1] * 30 + [1.5]], np.float32))
    panel = shop(steady(40, NONE), replaces=[None, "i000"], range=["a", "a"], drivers=[uplift])
    assert forecast_of(panel, 1, model).mean.tolist() == [[0], [60]]
