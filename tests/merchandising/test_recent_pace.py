from datetime import date

import numpy as np
import polars as pl
import pytest

from shelfcast import Forecaster, MarkdownPlanner
from shelfcast.core.panel import Panel


def season_units(overrides=None, **options):
    """Of twenty styles that fade by 8% a week, in the six weeks after their first ten, at full price."""
    sales = np.random.default_rng(0).poisson(60 * 0.92 ** np.arange(10), (20, 10))
    items = pl.DataFrame(
        {"item": [f"{n:02}" for n in range(20)], "end_date": date(2024, 4, 21), "price": 9.0}
    )
    forecaster = Forecaster("mean", 6, errors="analytic").fit(Panel.from_arrays(sales, items=items))
    stock = items.select("item", on_hand=5000, unit_cost=3)
    plan = MarkdownPlanner(max_changes=0, **options).plan(forecaster.predict(overrides=overrides), stock)
    return plan.table["units"].sum()


def test_a_flat_forecast_is_moved_to_the_fading_sales():
    truth = 20 * (60 * 0.92 ** np.arange(10, 16)).sum()
    assert season_units() == pytest.approx(truth, rel=0.2)
    assert season_units(recent_pace=False) > 1.6 * truth


def test_an_override_stands():
    assert season_units(pl.DataFrame({"quantity": [2000], "from": "2024-03-11"})) == pytest.approx(
        12_000, rel=0.02
    )
