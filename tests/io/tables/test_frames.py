"""The types that pandas, PyArrow and Parquet have beyond numbers and text."""

from datetime import date
from decimal import Decimal
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shelfcast

DAYS = [date(2024, 1, 1), date(2024, 1, 2)] * 2


@pytest.fixture(params=["pandas", "arrow", "polars", "parquet"])
def as_source(request, tmp_path):
    def convert(**columns):
        table = pa.table({"date": DAYS, "sales": [1, 2, 3, 4]} | columns)
        pq.write_table(table, path := tmp_path / "sales.parquet")
        if request.param in ("pandas", "arrow"):
            return table.to_pandas(types_mapper=pd.ArrowDtype if request.param == "arrow" else None)
        return pl.read_parquet(path) if request.param == "polars" else path

    return convert


@pytest.mark.parametrize(
    "keys",
    [
        [Decimal(123456789012345678), Decimal(123456789012345679)],
        [Decimal(10**25 + 1), Decimal(10**25 + 2)],
        [UUID(int=1), UUID(int=2**127)],
        ["A ", "B"],
        ["A", "A "],
    ],
)
def test_keys_of_any_type_come_back_exactly(read, totals, as_source, keys):
    source = as_source(sku=[keys[0], keys[0], keys[1], keys[1]], tags=[["x"], [], None, ["y", "z"]])
    assert totals(read(source)) == {str(keys[0]): 3, str(keys[1]): 7}


def test_decimals_are_numbers_whatever_the_decimal_mark(read, as_source):
    source = as_source(sku=list("AABB"), sales=[Decimal("1.125"), Decimal("2.000"), None, Decimal("3.500")])
    assert read(source, decimal=",").panel.sales[0].tolist() == [1.125, 2]


def test_numbers_among_text_keep_their_point(read):
    frame = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=2), "sales": [1.125, "12,5"]})
    assert read(frame).panel.sales.tolist() == [[1.125, 12.5]]


@pytest.mark.parametrize("freq", ["D", "W-SAT", "W-FRI", "W-SUN", "M", "Q-DEC", "Y"])
@pytest.mark.parametrize("place", ["column", "index", "headers", "parquet"])
def test_periods_cover_the_days_that_pandas_says(read, tmp_path, freq, place):
    periods = pd.period_range("2024-01-10", periods=3, freq=freq)
    frame = pd.DataFrame({"sku": "A", "date": periods, "sales": [1, 2, 3]})
    frame.to_parquet(path := tmp_path / "sales.parquet")
    wide = frame.pivot(index="sku", columns="date", values="sales")
    found = read({"column": frame, "index": frame.set_index("date"), "headers": wide, "parquet": path}[place])
    assert found.panel.periods.starts().tolist() == list(periods.start_time.date)
    assert found.panel.periods.ends().tolist() == list(periods.end_time.date)


def test_hive_partitions_keep_their_columns(read, totals, tmp_path):
    table = pa.table(
        {"store": ["007", "007", "a/b c", "a/b c"], "sku": ["A"] * 4, "date": DAYS, "sales": [1, 2, 3, 4]}
    )
    pq.write_to_dataset(table, tmp_path / "sales", ["store", "date"])
    assert totals(read(tmp_path / "sales")) == {"A/007": 3, "A/a/b c": 7}
    parts = shelfcast.forecast(tmp_path / "sales", split="store", model="mean", horizon=1, errors="analytic")
    assert parts.to_frame().select("store", "mean").rows() == [("007", 1.5), ("a/b c", 3.5)]


def test_a_key_with_a_space_still_matches_other_files(read):
    dataset = read("sku,date,sales\nA ,2024-01-01,1\nA ,2024-01-02,2", items="sku,brand\nA,Acme")
    assert dataset.panel.items.rows() == [("A ", "Acme")]
    assert read("sku , date , sales\nA , 2024-01-01 , 1\nA , 2024-01-02 , 2").panel.keys.rows() == [("A",)]
