import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import shelfcast
from shelfcast import InputError
from shelfcast.datasets.shop import generate_shop
from shelfcast.storage.atomic_folder import digest

SHOP = generate_shop()
SALES = SHOP["sales"].filter(pl.col("sku").str.starts_with("JE"))


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shelfcast.forecast(SALES, model="linear", horizon=4, country="IT", save_model="model")


def loaded(sales=SALES, **options):
    return shelfcast.forecast(sales, load_model="model", **options)


def test_a_moved_folder_gives_the_same_forecasts_in_a_new_process(saved):
    Path("model").rename("elsewhere")
    SALES.write_parquet("sales.parquet")
    command = "forecast sales.parquet --load-model elsewhere --format parquet --out out"
    subprocess.run([sys.executable, "-m", "shelfcast", *command.split()], check=True)
    assert_frame_equal(pl.read_parquet("out/forecast.parquet"), saved.to_frame(), check_exact=True)
    assert not any(str(Path.cwd()).encode() in path.read_bytes() for path in Path("elsewhere").glob("*.json"))


def test_next_weeks_run_takes_new_sales_and_new_items_without_a_fit(saved):
    week = SALES.filter(pl.col("date") == pl.col("date").max()).with_columns(
        pl.col("date").dt.offset_by("1w")
    )
    later = loaded(pl.concat([SALES, week, week.head(1).with_columns(sku=pl.lit("NEW"))]), horizon=2)
    assert later.forecast.periods.first == saved.forecast.periods.date_of(1)
    assert (later.forecast.mean.shape, later.folds) == ((len(saved.panel) + 1, 2), ())
    assert (later.forecast.mean > 0).all()


def test_a_column_that_is_gone_takes_its_usual_value_and_the_run_says_so():
    run = loaded(SALES.drop("promotion"))
    assert any(n.code == "model-driver-missing" and "promotion" in n.message for n in run.notices)
    assert (run.forecast.mean > 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 5}, "forecasts 4 weeks, and this run needs 5"),
        ({"freq": "month"}, 'Add freq="week"'),
        ({"id": "sku"}, 'Add id=."store", "sku"'),
        ({"model": "mean"}, "`model`"),
    ],
)
def test_a_job_that_the_model_was_not_fitted_for_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        loaded(**options)


@pytest.mark.parametrize("name", ["model.json", "state.json", "arrays.npz"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"[]", None])
def test_a_damaged_folder_is_refused(name, damage):
    path = Path("model", name)
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(InputError, match=name):
        loaded()


def test_a_newer_format_and_a_class_that_is_no_model_are_refused():
    record, state = json.loads(Path("model/model.json").read_text()), Path("model/state.json")
    state.write_text(state.read_text().replace("Guarded", "pathlib:Path"))
    record["files"]["state.json"] = digest(state)
    for version, message in ((record["format"], "class pathlib:Path"), (99, "from a newer Shelfcast")):
        Path("model/model.json").write_text(json.dumps(record | {"format": version}))
        with pytest.raises(InputError, match=message):
            loaded()
