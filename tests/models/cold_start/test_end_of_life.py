import numpy as np
import pytest
from scipy.stats import CensoredData, ecdf

from shelfcast.core.forecast import Forecast
from shelfcast.core.moments import moments
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.models import Auto, PerGroup
from shelfcast.models.cold_start import end_of_life
from shelfcast.models.cold_start.end_of_life import survival, with_end_of_life


def selling(launches, lengths, weeks=60):
    ages = np.arange(weeks) - np.array(launches)[:, None]
    return np.where((ages >= 0) & (ages < np.array(lengths)[:, None]), 50.0, np.nan)


def test_new_and_running_items_stop_at_the_age_at_which_earlier_ones_did(shop, forecast_of):
    launches = [*range(2, 22), 45, 60, 60]
    panel = shop(selling(launches, [20] * 23), launch_date=launches, end_date=[None] * 22 + [90])
    forecast = forecast_of(panel, 24)
    on_sale = np.arange(24) < np.array([[5], [20], [24]])
    np.testing.assert_allclose(forecast.quantiles([0.5])[20:, :, 0], 50 * on_sale, rtol=0.1)
    assert forecast.mean[20:][~on_sale].max() < 1
    assert forecast.notes[20:].tolist() == [
        "likely gone by 2025-03-31",
        "likely gone by 2025-07-14; new",
        "new",
    ]


def test_the_chances_are_those_of_kaplan_and_meier(shop, monkeypatch):
    monkeypatch.setattr(end_of_life, "PRIOR_LIVES", 1e-4)
    random = np.random.default_rng(0)
    launches, lengths = random.integers(2, 50, 60), random.integers(8, 20, 60)
    rows, chance = survival(shop(selling([*launches, 60], [*lengths, 1]), launch_date=[*launches, 60]), 18)
    followed = 54 - launches
    lives = CensoredData.right_censored(np.minimum(lengths, followed), lengths > followed)
    np.testing.assert_allclose(chance[rows == 60][0], ecdf(lives).sf.evaluate(np.arange(18)), atol=1e-4)


def test_an_uncertain_end_lowers_the_mean_by_its_chance_and_hardly_the_high_quantiles(shop):
    launches = [*range(2, 22), 60]
    panel = shop(selling(launches, [8, 8, 16, 16, 16] * 4 + [1]), launch_date=launches)
    found = with_end_of_life(panel, Forecast.from_moments(panel, np.full((21, 12), 50), np.full((21, 12), 5)))
    assert found.mean[20, [7, 8]] == pytest.approx([50, 30], rel=0.02)
    assert found.quantiles([0.3, 0.7, 0.94])[20, 8] == pytest.approx([0, 50, 56], abs=3)
    np.testing.assert_allclose(moments(found.grid, found.is_integer)[0][20], found.mean[20], rtol=0.01)


@pytest.mark.parametrize("lengths", [[12], [12, 99, 99] * 6], ids=["one short life", "most go on"])
def test_no_end_is_predicted_where_few_launches_end(shop, lengths):
    launches = [0] * 5 + [*range(2, 2 + len(lengths)), 60]
    assert not len(survival(shop(selling(launches, [99] * 5 + lengths + [1])), 26)[0])


def test_a_category_of_lasting_items_does_not_end_with_the_others(shop):
    launches = [0] * 5 + [*range(2, 22), 60, 60, 60]
    category = ["basic"] * 5 + ["dress"] * 20 + ["basic", "dress", "never sold"]
    panel = shop(selling(launches, [99] * 5 + [12] * 23), category=category)
    assert survival(panel, 26)[0].tolist() == [26, 27]


def test_a_model_for_each_group_lowers_the_mean_by_that_chance_only_once(shop):
    launches = [*range(2, 22), 55]
    panel = shop(
        selling(launches, [8, 8, 16, 16, 16] * 4 + [5]), launch_date=launches, category=["dress"] * 21
    )
    whole, grouped = (
        fit_pipeline(model, panel, 8).predict(panel).mean[20]
        for model in (Auto(effort="fast"), PerGroup(Auto(effort="fast"), by="category"))
    )
    assert whole[5] < 0.8 * whole[0]
    assert grouped[5] / grouped[0] == pytest.approx(whole[5] / whole[0], rel=0.15)
