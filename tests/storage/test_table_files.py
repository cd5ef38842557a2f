import codecs
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.tables import forecast_table, totals_table
from shelfcast.storage.table_files import read_back, write_table


def forecast_of(keys, sales=(9, 11, 10), name="sku"):
    panel = Panel.from_arrays([sales] * len(keys), key_names=(name,), items=pl.DataFrame({name: keys}))
    return Forecast.from_moments(panel, np.full((len(keys), 2), 10.0), np.full((len(keys), 2), 2.0))


def written(table, folder):
    write_table(table, folder / "table.csv")
    return folder / "table.csv"


def test_the_columns_are_those_of_the_interface():
    forecast = forecast_of(["a", "b"])
    table, totals = forecast_table(forecast, [0.1, 0.975]), totals_table(forecast, [0.5])
    assert table.columns == ["sku", "date", "mean", "std", "p10", "p97.5", "note"]
    assert table.select("sku", "date").rows()[1:3] == [("a", date(2024, 1, 29)), ("b", date(2024, 1, 22))]
    assert totals.columns == ["sku", "periods", "mean", "std", "p50"]
    assert totals.select("periods", "mean").rows()[:2] == [(1, 10), (2, 20)]


def test_whole_quantiles_are_written_whole_and_others_are_not_rounded(tmp_path):
    whole = written(forecast_table(forecast_of(["a"]), [0.9]), tmp_path).read_text()
    assert whole.splitlines()[1].endswith(",13,")
    weighed = pl.read_csv(written(forecast_table(forecast_of(["a"], (9.5, 11)), [0.9]), tmp_path))
    assert weighed["p90"][0] == pytest.approx(12.64, abs=0.02)


def test_polars_reads_a_column_that_starts_with_many_round_numbers(tmp_path):
    assert pl.read_csv(written(pl.DataFrame({"mean": [0.0] * 500 + [0.5]}), tmp_path))["mean"].sum() == 0.5


def test_chinese_is_marked_for_excel_and_the_first_name_still_reads_right(tmp_path):
    path = written(forecast_table(forecast_of(["连衣裙"], name="商品"), [0.5]), tmp_path)
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    assert pd.read_csv(path)["商品"][0] == pl.read_csv(path)["商品"][0] == "连衣裙"
    assert written(forecast_table(forecast_of(["a"]), [0.5]), tmp_path).read_bytes().startswith(b"sku,")


def test_formulas_are_defused_in_cells_and_headers_but_not_in_parquet(tmp_path):
    keys = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "007", "1E5", "NA", "-5", "a=b"]
    table = pl.DataFrame({"=sku": keys, "change": [-1.5] * len(keys)})
    back = pd.read_csv(written(table, tmp_path), dtype={"'=sku": str}, keep_default_na=False)
    assert back["'=sku"].tolist() == [f"'{key}" for key in keys[:5]] + keys[5:]
    assert set(back["change"]) == {-1.5}
    write_table(table, tmp_path / "table.parquet")
    assert pl.read_parquet(tmp_path / "table.parquet").equals(table)


@given(st.lists(st.text('=+-@ \t\r\n",0Ea连', min_size=1), min_size=1, max_size=6))
def test_any_key_comes_back_character_for_character(tmp_path_factory, keys):
    path = written(pl.DataFrame({"sku": keys, "mean": 1.5}), tmp_path_factory.mktemp("keys"))
    assert read_back(path, text=["sku"]).rows() == [(key, 1.5) for key in keys]


def test_a_key_named_like_a_result_column_keeps_both():
    table = forecast_table(forecast_of(["C#"], name="note"), [0.5])
    assert table.select("note_key", "note").row(0) == ("C#", "")
