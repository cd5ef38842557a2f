import polars as pl
import pytest

import shelfcast


def test_the_scores_are_those_of_the_forecasts_beside_the_sales(sales):
    result = shelfcast.backtest(sales, model="naive,mean", horizon=4, folds=2, out="out")
    made = result.forecasts().join(sales, on=["store", "sku", "date"])
    assert len(made) == 2 * 2 * 4 * 12
    assert (made["date"] > made["cutoff"]).all()
    wape = made.group_by("model").agg((pl.col("mean") - pl.col("sales")).abs().sum() / pl.col("sales").sum())
    accuracy = pl.read_csv("out/accuracy.csv")
    assert dict(accuracy.select("model", "wape").rows()) == pytest.approx(dict(wape.rows()))
    assert "seconds" in accuracy.columns
    assert [len(result.to_frame(f"accuracy_by_{by}")) for by in ("series", "horizon")] == [24, 8]


def test_a_short_history_is_tested_as_far_as_it_goes(sales):
    early = sales.filter(pl.col("date").dt.month() == 1)
    result = shelfcast.backtest(early, model="mean", horizon=8)
    assert {"few-folds", "horizon-untested"} <= {notice.code for notice in result.notices}
    with pytest.raises(shelfcast.InputError, match="at least 3 weeks"):
        shelfcast.backtest(early.filter(pl.col("date").dt.day() < 14), model="mean")
