from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.forecasting.hierarchy import Hierarchy, levels_of
from shelfcast.forecasting.reconciliation import mint_factors
from shelfcast.forecasting.saved_model import SavedModel
from shelfcast.models import Auto

# Two stores crossed with two categories: the total, each store, and each category.
CROSSED = csr_array(np.array([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1.0]]))
FAST, BOTTOM_UP = Auto(effort="fast"), Auto(effort="fast", without=("reconciliation",))


@pytest.mark.parametrize(
    ("mean", "direct", "variance", "expected"),
    [
        ([20, 20, 20, 20], [70, 45, 37, 36, 41], 1, [19.6875, 20.9375, 17.6875, 18.9375]),
        ([10, 30, 5, 55], [112, 38, 69, 13, 90], 2, [9.57112, 30.43578, 5.10294, 59.29016]),
    ],
)
def test_the_reconciled_means_are_those_of_hierarchicalforecast(mean, direct, variance, expected):
    """From its release 1.5.3: MinTrace with wls_struct, and with wls_var on residuals of our variances."""
    mean, direct = (np.array(each, float)[:, None] for each in (mean, direct))
    assert (mean * mint_factors(CROSSED, mean, direct, variance))[:, 0] == pytest.approx(expected, abs=1e-5)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 0.01, 3, 5e6]), min_size=4, max_size=4), st.floats(0.1, 50))
def test_forecasts_that_add_up_already_are_not_changed(mean, variance):
    mean = np.array(mean, float)[:, None]
    assert mint_factors(CROSSED, mean, CROSSED @ mean, variance) == pytest.approx(1)


def chain(truth, seed=0, **fields):
    rows = np.arange(len(truth))
    items = pl.DataFrame({"item": [f"{row:03}" for row in rows], "category": (rows % 4).astype(str)})
    sales = np.random.default_rng(seed).poisson(truth)
    return Panel.from_arrays(sales, "day", date(2025, 1, 6), items=items, **fields)


def test_levels_that_repeat_another_or_are_too_fine_are_left_out():
    rows = np.arange(240)
    columns = {"item": rows // 4, "store": rows % 4, "manager": rows % 4 + 7, "range": rows // 80}
    items = pl.DataFrame(columns).cast(pl.String).with_columns(weight=rows % 2 + 0.5)
    found = levels_of(Panel.from_arrays(np.ones((240, 2)), items=items, key_names=("item", "store")))
    assert found == ((), ("range",), ("manager",), ("range", "manager"))


def test_a_launch_a_stock_out_and_a_price_cut_do_not_move_a_groups_history():
    sales, lift, in_stock = np.full((10, 30), 8.0), np.ones((10, 32), np.float32), np.ones((10, 30))
    sales[:3, :10], sales[4, 20:24], in_stock[4, 20:24] = np.nan, 0, 0
    lift[7, 31] = 3
    lift[5, 12], lift[6, 12], sales[5, 12], sales[6, 12] = 1.5, 0.5, 12, 4
    panel = Panel.from_arrays(sales, in_stock=in_stock)
    history, exposure = Hierarchy.from_panel(panel, ((),), panel.started).history(panel, 2, lift, ())
    assert history.sales[0] == pytest.approx(80, rel=0.01)
    assert exposure[0] == pytest.approx([1, 1.2], rel=0.01)


def test_groups_see_an_effect_that_their_slow_sellers_cannot():
    """A pay day lifts two categories and lowers the others, so it shows only in the categories' sums."""
    pay_day, errors = (np.arange(228) % 10 == 3)[None].astype(np.float32), []
    truth = 0.4 * (1 + pay_day * np.array([0.4, 0.3, -0.3, -0.4])[np.arange(600) % 4, None])
    truth *= np.exp(np.random.default_rng(1).normal(0, 0.5, (600, 1)))
    panel = chain(truth[:, :200], drivers=(Driver("pay day", Kind.EVENT, True, pay_day),))
    for model in FAST, BOTTOM_UP:
        misses = model.fit(panel, 28).predict(panel).mean - truth[:, 200:]
        errors.append(np.square(misses.reshape(-1, 4, 28).sum(axis=0)).mean())
    assert errors[0] < 0.9 * errors[1]


@settings(max_examples=3, derandomize=True, deadline=None)
@given(st.integers(0, 1000))
def test_a_giant_that_leaps_does_not_reach_the_small_series_through_their_total(seed):
    truth, leapt = np.full((80, 120), 0.8), np.full((80, 120), 0.8)
    truth[-1], leapt[-1] = 5000, np.where(np.arange(120) < 112, 5000, 60_000)
    panels = chain(truth, seed), chain(leapt, seed)
    means = [[model.fit(p, 7).predict(p).mean[:-1].mean() for p in panels] for model in (FAST, BOTTOM_UP)]
    reconciled, alone = np.abs(np.diff(np.log(means))).ravel()
    assert reconciled < alone + 0.01


def test_a_saved_model_reconciles_sales_with_a_new_category_or_with_none(tmp_path):
    panel = chain(np.full((80, 60), 0.8))
    fitted = FAST.fit(panel, 7)
    SavedModel.of(fitted, "auto", panel, 7).save(tmp_path)
    loaded = SavedModel.load(tmp_path).fitted
    assert loaded.inner.reconciliation.levels == ((), ("category",))
    assert (loaded.predict(panel).mean == fitted.predict(panel).mean).all()
    renamed = replace(panel, items=panel.items.with_columns(pl.col("category").replace("0", None)))
    for later in renamed, panel.without_column("category"):
        assert loaded.predict(later).mean.mean() == pytest.approx(0.8, rel=0.1)
