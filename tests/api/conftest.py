from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def sales():
    """Three stores by four items, for 40 weeks."""
    random = np.random.default_rng(0)
    rows = [
        (store, sku, date(2025, 1, 6) + timedelta(weeks=week), int(random.poisson(rate * size)))
        for store, size in (("east", 1), ("north", 2), ("west", 3))
        for sku, rate in (("007", 5), ("7", 10), ("A", 20), ("B", 40))
        for week in range(40)
    ]
    return pl.DataFrame(rows, schema=["store", "sku", "date", "sales"], orient="row")


@pytest.fixture
def items():
    return pl.DataFrame({"sku": ["007", "7", "A", "B"], "category": ["tools", "tools", "toys", "toys"]})


@pytest.fixture
def stock(sales):
    return (
        sales.select("store", "sku")
        .unique(maintain_order=True)
        .with_columns(on_hand=20, lead_time=1, unit_cost=2)
    )


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
