import numpy as np
import polars as pl
import pytest

import shelfcast
from shelfcast.datasets.fashion import generate_launches


def test_launches_are_held_out_and_scored_beside_the_median_launch():
    shop = generate_launches(140)
    result = shelfcast.backtest(
        **shop, model="mean", launches=True, drop="Category,fabric,price", horizon=40, folds=1
    )
    wape = dict(result.to_frame().select("model", "wape").rows())
    assert list(wape) == ["mean", "mean without category,fabric,price", "median launch", "nearest neighbours"]
    assert wape["mean"] < wape["mean without category,fabric,price"]
    assert result.to_frame("launches_by_evidence")["periods_seen"].to_list() == [0, 1, 2, 4] * 2

    aged = shop["sales"].join(shop["items"], on="article")
    aged = aged.with_columns(age=(pl.col("date") - pl.col("launch_date")).dt.total_days() // 7)
    scored = (
        result.forecasts()
        .drop_nulls("actual")
        .filter(model="median launch")
        .join(aged, on=["article", "date"])
    )
    cutoff = scored["cutoff"][0]
    assert (scored["launch_date"] > cutoff).all()
    assert sorted(set(scored["age"])) == list(range(6))
    past = aged.filter(pl.col("date") <= cutoff, pl.col("launch_date") > pl.col("date").min())
    scored = scored.join(past.group_by("age").agg(usual=pl.col("sales").median()), on="age")
    np.testing.assert_allclose(scored["p50"], scored["usual"], atol=0.5)


def test_items_new_to_one_store_are_reported_apart(sales):
    late = pl.col("date") < pl.date(2025, 7, 1)
    sales = sales.filter(
        ~(late & ((pl.col("sku") == "A") | (pl.col("sku") == "B") & (pl.col("store") == "east")))
    )
    table = shelfcast.backtest(sales, model="mean", launches=True, horizon=2).to_frame()
    assert table.filter(model="mean").select("model", "new_to", "launches").rows() == [
        ("mean", "chain", 3),
        ("mean", "location", 1),
    ]


def test_dropping_the_driver_that_matters_costs_accuracy(sales, items):
    promo = pl.Series("promo", np.random.default_rng(0).random(len(sales)) < 0.3)
    sales = sales.with_columns(promo, sales=pl.col("sales") * (1 + 2 * promo.cast(pl.Int64)))
    options = {"model": "linear", "drop": "promo", "per_group": "category", "horizon": 4, "folds": 1}
    wape = dict(shelfcast.backtest(sales, items=items, **options).to_frame().select("model", "wape").rows())
    assert wape["linear without promo"] > 2 * max(wape["linear"], wape["linear per category"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": "colour"}, "Choose from.*category"),
        ({"drop": "sku"}, "neither"),
        ({"launches": True}, "No launch"),
    ],
)
def test_what_cannot_be_tested_is_refused_with_the_cause(sales, items, options, message):
    with pytest.raises(shelfcast.InputError, match=message):
        shelfcast.backtest(sales, items=items, model="mean", **options)
