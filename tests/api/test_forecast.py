import inspect
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import shelfcast
from shelfcast import InputError
from shelfcast.models import Fitted, Forecast, Mean, Model


@dataclass(frozen=True)
class FittedFlat(Fitted):
    level: float
    horizon: int

    def predict(self, panel):
        return Forecast.from_moments(panel, np.full((len(panel), self.horizon), self.level))


@dataclass(frozen=True, kw_only=True)
class Flat(Model):
    level: float = 3.0

    def fit(self, panel, horizon):
        return FittedFlat(self.level, horizon)


def test_a_library_call_gives_the_mean_of_the_window_and_writes_nothing(sales):
    table = shelfcast.forecast(sales, horizon=2, model=Mean(window=4), errors="analytic").to_frame()
    expected = sales.group_by("store", "sku").agg(mean=pl.col("sales").tail(4).mean()).sort("store", "sku")
    assert_frame_equal(table.gather_every(2).select("store", "sku", "mean"), expected)
    assert not list(Path().iterdir())


def test_frames_of_both_kinds_and_files_give_the_same_table(sales):
    sales.write_csv("sales.csv")
    first, *others = (
        shelfcast.forecast(source, horizon=2, model="mean").to_frame()
        for source in (sales, sales.to_pandas(), "sales.csv", sales.reverse().lazy())
    )
    for other in others:
        assert_frame_equal(first, other)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_folder_holds_the_tables_and_a_record(sales, format):
    run = shelfcast.forecast(sales, horizon=3, model="mean", quantiles=[0.975, 0.5], out="out", format=format)
    record = json.loads(Path("out/run.json").read_text())
    assert {f"forecast.{format}", f"totals.{format}", "report.html", "plan.xlsx"} <= record["files"].keys()
    assert record["settings"]["sales"] == "<DataFrame>"
    assert (record["sizes"]["series"], record["sizes"]["rows"]) == (12, 480)
    assert run.to_frame().columns == ["store", "sku", "date", "mean", "std", "p50", "p97.5", "note"]
    assert run.to_pandas("totals")["periods"].tolist()[:4] == [1, 2, 3, 1]


def test_a_model_of_ones_own_is_backtested_saved_and_loaded(sales):
    run = shelfcast.forecast(sales, horizon=2, model=Flat(level=9), errors="analytic", save_model="model")
    assert (run.model, set(run.to_frame()["mean"])) == ("Flat:level=9", {9})
    assert_frame_equal(shelfcast.forecast(sales, load_model="model").to_frame(), run.to_frame())
    assert shelfcast.backtest(sales, horizon=2, model=[Flat(), "mean"]).to_frame()["model"][0] == "Flat"


@pytest.mark.parametrize("by", ["Category", ["category", "store"], "total"])
def test_the_means_of_groups_add_up_and_their_bands_do_not(sales, items, by):
    run = shelfcast.forecast(sales, items=items, horizon=2, model="mean", by=by)
    series, groups = run.to_frame(), run.to_frame("groups")
    assert groups["mean"].sum() == pytest.approx(series["mean"].sum())
    assert series["mean"].sum() < groups["p90"].sum() < series["p90"].sum()


def test_lost_sales_are_those_of_the_weeks_without_stock(sales):
    week = pl.col("date").dt.week()
    stocked = sales.with_columns(in_stock=~week.is_in([10, 11])).with_columns(sales=30 * pl.col("in_stock"))
    table = shelfcast.forecast(stocked, horizon=1, model="mean").to_frame("series")
    assert table.select("lost_sales", "periods_out_of_stock").unique().rows() == [(60, 2)]


@pytest.mark.parametrize("split", [None, "store"])
def test_an_option_that_the_model_cannot_use_is_not_dropped_in_silence(sales, split):
    def unused(**options):
        run = shelfcast.forecast(
            sales.with_columns(price=pl.col("date").dt.week() % 3 + 5), horizon=1, split=split, **options
        )
        return [notice.code for notice in run.notices if notice.code.endswith("-unused")]

    plan = pl.DataFrame({"date": ["2025-10-13"], "price": [4]})
    assert unused(model="mean", plan=plan, effort="fast") == ["plan-unused", "effort-unused"]
    assert unused(model="ets", country="IT") == ["plan-unused"]
    assert unused(model="mean") == unused(model="linear", plan=plan) == unused(model=Flat(), plan=plan) == []


def test_effort_reaches_the_default_model(sales):
    assert shelfcast.forecast(sales, horizon=1, effort="fast").model == "auto:effort=fast"


def test_a_country_brings_its_holidays_and_says_first_which_the_history_never_saw(sales):
    run = shelfcast.forecast(sales, horizon=12, model="linear", country="IT")
    assert [notice.code for notice in run.notices[:2]] == ["unseen-season", "unseen-event"]
    assert "Black Friday" in run.notices[1].message
    with pytest.raises(InputError, match="XX"):
        shelfcast.forecast(sales, model="mean", country="XX")


@pytest.mark.parametrize("source", ["exports", "exports/*.csv"])
def test_results_may_not_go_into_the_folder_that_is_read_as_sales(sales, source):
    Path("exports").mkdir()
    sales.write_csv("exports/2025.csv")
    with pytest.raises(InputError, match="would be read"):
        shelfcast.forecast(source, model="mean", out="exports")


def test_the_options_can_be_found_from_python():
    assert {"sales", "plan", "horizon", "id", "out"} <= inspect.signature(
        shelfcast.forecast
    ).parameters.keys()
    assert "horizon: Periods to forecast" in shelfcast.forecast.__doc__
    assert {"forecast", "models"} <= set(dir(shelfcast))


def test_importing_the_package_loads_no_library():
    code = "import shelfcast, sys; assert 'numpy' not in sys.modules; print(shelfcast.models.Mean.name)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "mean"
