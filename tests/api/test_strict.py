from pathlib import Path

import polars as pl
import pytest

import shelfcast


def nightly(sales, stock, **options):
    return shelfcast.order(sales, stock=stock, model="mean", strict=True, out="out", **options)


def published():
    return {path.name: path.read_bytes() for path in Path("out").glob("*.*") if path.is_file()}


def test_another_week_of_sales_is_no_jump(sales, stock):
    nightly(sales.filter(pl.col("date") < pl.col("date").max()), stock)
    before = published()
    nightly(sales, stock)
    assert published()["forecast.csv"] != before["forecast.csv"]


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (lambda sales: sales.filter(pl.col("date").dt.month() > 5), "rows of sales went from 480 to 228"),
        (lambda sales: sales.filter(pl.col("store") != "east"), "series went from 12 to 8"),
        (lambda sales: sales.with_columns(pl.col("sales") * 10), "order value went from"),
    ],
)
def test_a_broken_export_publishes_nothing(sales, stock, broken, message):
    nightly(sales, stock)
    before = published()
    with pytest.raises(shelfcast.InputError, match=message):
        nightly(broken(sales), stock, save_model="model")
    assert published() == before
    assert not Path("model").exists()
    nightly(broken(sales), stock, max_jump=50)
    assert published() != before
