from dataclasses import replace

import numpy as np
import pytest

from shelfcast.forecasting.pipeline import train
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.models import ETS, Analogues, Boosting, Mean, Theta
from shelfcast.results.launches import launch_tables, look_alikes

CURVE = (0.5, 1.5, 1.5, 1.2, 1, 1, 1, 1, 1, 0.8, 0.8, 0.7)


@pytest.fixture
def panel(shop, lives):
    launches = [*range(2, 42), 60]
    categories = ["coat", "hat"] * 20 + ["coat"]
    sales, ends = lives([100, 10] * 20 + [100], launches, 60, CURVE), np.add(launches, len(CURVE) - 1)
    return shop(sales, category=categories, launch_date=launches, end_date=ends)


def test_the_rebuilt_history_is_the_weighted_sales_of_the_look_alikes_shown(panel):
    tables = launch_tables(panel, look_alikes(fit_pipeline(Analogues(), panel, 6), panel, 6))
    alike, rebuilt = tables["look_alikes"], tables["rebuilt_history"]
    rows = [int(name[1:]) for name in alike["look_alike_item"]]
    assert all(row % 2 == 0 for row in rows)
    assert alike["weight"].sum() == pytest.approx(1)
    sold = np.array([panel.sales[row, row + 2 : row + 8] for row in rows])
    np.testing.assert_allclose(rebuilt["demand"][:6], alike["weight"].to_numpy() @ sold, rtol=1e-4)
    assert rebuilt["date"][0] == panel.periods.date_of(60)


@pytest.mark.parametrize("model", [Mean(), ETS(), Theta(), Boosting(trees=20)], ids=lambda model: model.name)
def test_any_model_can_forecast_from_the_rebuilt_history(panel, model):
    # Trees on so few series vary by a quarter from seed to seed.
    fits = [Analogues(model=replace(model, seed=seed)).fit(panel, 4) for seed in range(3)]
    mean = np.median([fitted.predict(panel).mean[40] for fitted in fits], axis=0)
    np.testing.assert_allclose(mean, 100 * np.array(CURVE[:4]), rtol=0.25)


def test_bands_calibrated_on_established_items_leave_those_of_new_ones_alone(panel):
    calibrated, own = train(Analogues(), panel, 4).fitted, Analogues().fit(panel, 4)
    np.testing.assert_allclose(calibrated.predict(panel).grid[40], own.predict(panel).grid[40], rtol=1e-5)
    assert "category" in own.parameters()["attribute"]
