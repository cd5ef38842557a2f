import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import shelfcast
from shelfcast.storage.runs import load_run

KEYS = ["007", "=7", "NA", "连衣裙"]
SALES = pl.DataFrame({"sku": KEYS}).join(
    pl.DataFrame({"date": ["2024-10-31", "2024-11-30", "2024-12-31"], "sales": [4, 6, 9]}), how="cross"
)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_run_is_read_back_as_it_was_made(tmp_path, format):
    stock = pl.DataFrame({"sku": KEYS, "on_hand": 0, "lead_time": 1})
    run = shelfcast.order(SALES, stock=stock, model="mean", horizon=2, out=tmp_path, format=format)
    saved, columns = load_run(tmp_path), ["sku", "date", "mean", "p90"]
    assert (saved.key_names, saved.periods) == (("sku",), run.forecast.periods)
    assert_frame_equal(saved.forecast[columns], run.to_frame("forecast")[columns], check_dtypes=False)
    assert saved.forecast["baseline"].equals(saved.forecast["mean"])
    columns = ["sku", "order", "arrival_date"]
    assert_frame_equal(saved.orders[columns], run.to_frame("orders")[columns], check_dtypes=False)


def test_a_folder_that_is_no_run_or_is_newer_or_damaged_is_refused(tmp_path):
    with pytest.raises(shelfcast.InputError, match=r"has no run\.json"):
        load_run(tmp_path)
    shelfcast.forecast(SALES, model="mean", out=tmp_path)
    (tmp_path / "forecast.csv").write_text("sku,date,mean\n")
    with pytest.raises(shelfcast.InputError, match=r"forecast\.csv has changed"):
        load_run(tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(record | {"format": 99}))
    with pytest.raises(shelfcast.InputError, match="from a newer Shelfcast"):
        load_run(tmp_path)
