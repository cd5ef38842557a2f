from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from shelfcast.core.panel import Panel
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.models.statistical.baselines import Mean


@pytest.fixture
def shop():
    """Builds a weekly panel from rows of sales and columns of items. Launches and ends are week numbers."""

    def build(sales, keys=("item",), drivers=(), in_stock=None, **columns):
        for name in {"launch_date", "end_date"} & set(columns):
            weeks = columns[name]
            columns[name] = [
                None if w is None else date(2024, 1, 1) + timedelta(weeks=float(w)) for w in weeks
            ]
        items = pl.DataFrame({"item": [f"i{row:03}" for row in range(len(sales))]} | columns)
        location = "store" if "store" in keys else None
        fields = {"drivers": tuple(drivers), "in_stock": in_stock, "location": location}
        return Panel.from_arrays(sales, key_names=keys, items=items, **fields)

    return build


@pytest.fixture
def forecast_of():
    return lambda panel, horizon=6, model=None: fit_pipeline(model or Mean(), panel, horizon).predict(panel)


@pytest.fixture
def lives():
    """Sales over ``weeks`` of launches that follow ``curve`` at their own level and then have no rows."""

    def draw(levels, launches, weeks, curve=(1,) * 12):
        sales = np.full((len(levels), max(weeks, *launches) + len(curve)), np.nan)
        for row, (level, launch) in enumerate(zip(levels, launches, strict=True)):
            sales[row, launch : launch + len(curve)] = level * np.array(curve)
        sales, random = sales[:, :weeks], np.random.default_rng(0)
        return np.where(np.isnan(sales), np.nan, random.poisson(np.nan_to_num(sales)))

    return draw
