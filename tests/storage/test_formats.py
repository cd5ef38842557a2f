"""Folders written by earlier versions, which `samples/make.py` stored."""

import shutil
from functools import cache
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import shelfcast
from shelfcast.forecasting.saved_model import MODEL_FORMAT
from shelfcast.models import CATALOGUE
from shelfcast.storage.manifest import RECORD_FORMAT
from shelfcast.storage.runs import load_run
from shelfcast.storage.stored_values import STAGE_FORMAT

SAMPLES = Path(__file__).parent / "samples"
FILES = {name: SAMPLES / f"{name}.parquet" for name in ("sales", "plan", "items")}


def samples(kind):
    found = sorted(SAMPLES.glob(f"{kind}-*/*.zip"))
    return pytest.mark.parametrize("sample", found, ids=[f"{path.parent.name}/{path.stem}" for path in found])


def test_every_format_and_every_model_has_a_sample():
    for kind, newest in (("model", MODEL_FORMAT), ("run", RECORD_FORMAT), ("stages", STAGE_FORMAT)):
        assert all(any(SAMPLES.glob(f"{kind}-{number}/*.zip")) for number in range(1, newest + 1))
    assert CATALOGUE.keys() - {path.stem for path in SAMPLES.glob(f"model-{MODEL_FORMAT}/*")} == {"chronos"}


@cache
def fresh_forecast(split):
    return shelfcast.forecast(**FILES, model="mean", horizon=3, split=split).to_frame()


@samples("model")
def test_a_stored_model_still_gives_its_forecasts(sample, tmp_path):
    shutil.unpack_archive(sample, tmp_path)
    expected = pl.read_csv(tmp_path / "expected.csv", try_parse_dates=True)
    found = shelfcast.forecast(**FILES, load_model=tmp_path).to_frame().select(expected.columns)
    established, new = pl.col("sku").str.starts_with("KI"), pl.col("sku").str.starts_with("CO26")
    # A model that holds the prior forecasts with the weights of the release that loads it.
    has_prior = any('"FittedPrior"' in file.read_text("utf-8") for file in tmp_path.rglob("*.json"))
    tolerance = 0.1 if has_prior else 0.01
    assert_frame_equal(found.filter(established), expected.filter(established), rel_tol=tolerance)
    # The cold start decides a new item's forecast. Formats 1 and 2 have it fitted again as they are used.
    refitted = sample.parent.name in ("model-1", "model-2")
    launches = fresh_forecast("category" if sample.stem == "split" else None) if refitted else expected
    assert_frame_equal(found.filter(new), launches.filter(new).select(expected.columns), rel_tol=0.01)
    # How a young item's first sales are weighed against it is decided at each run, and may improve.
    assert found.filter(~established, ~new)["mean"].sum() == pytest.approx(
        expected.filter(~established, ~new)["mean"].sum(), rel=0.15
    )


@samples("run")
def test_a_stored_run_can_still_be_tracked(sample, tmp_path):
    shutil.unpack_archive(sample, tmp_path)
    run = load_run(tmp_path)
    assert run.key_names == ("store", "sku")
    assert run.orders["order"].sum() == run.record["sizes"]["order_units"] > 0
    assert 0 < shelfcast.track(tmp_path, sales=FILES["sales"]).to_frame()["wape"].item() < 1


@samples("stages")
def test_stored_stages_still_open_and_lead_to_the_same_orders(sample, tmp_path):
    shutil.unpack_archive(sample, tmp_path)
    stored, forecast = shelfcast.OrderPlan.load(tmp_path), shelfcast.Forecast.load(tmp_path)
    assert shelfcast.Dataset.load(tmp_path).panel.keys.equals(forecast.keys)
    assert shelfcast.Forecaster.load(tmp_path).predict().mean.sum() == pytest.approx(
        forecast.mean.sum(), rel=0.3
    )
    assert stored.spend["spend"].sum() == pytest.approx(stored.schedule["value"].sum())
    for again in (
        stored.recompute(),
        shelfcast.Planner.load(tmp_path).plan(forecast, SAMPLES / "stock.parquet"),
    ):
        assert again.to_frame()["order"].sum() == pytest.approx(stored.to_frame()["order"].sum(), rel=0.1)
