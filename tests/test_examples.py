"""Each example runs as a script, and its results say what it sets out to show."""

import runpy
from pathlib import Path

import polars as pl
import pytest

EXAMPLES = sorted((Path(__file__).parent.parent / "examples").glob("*.py"))


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda method: runpy.run_path(str(EXAMPLES[method - 1]), run_name="__main__")


def test_retail_replenishment_ends_in_a_schedule_of_orders(example):
    found = example(1)
    wape = found["accuracy"]["wape"]
    assert wape[-2:].max() < wape[0]  # the learned models, against the window mean
    assert found["run"].to_frame("schedule")["order"].sum() > 0


def test_the_lstm_keeps_up_with_ar_and_is_plotted(example, tmp_path):
    errors = example(2)["errors"]
    assert errors["lstm"].item() < 1.1 * errors["ar"].item()
    assert '"fitted"' in (tmp_path / "lstm.html").read_text("utf-8").lower()


def test_the_fashion_network_is_searched_and_keeps_up_with_the_time_series_models(example):
    found = example(3)
    errors = dict(found["errors"])
    assert len(found["ranking"]) == 2
    assert errors["network"] < 1.1 * min(errors[name] for name in ("ar", "ma", "arma", "arima"))


def test_the_supply_chain_shows_the_bullwhip_and_a_ridge(example, tmp_path):
    top = example(4)["chain"].to_frame("bullwhip").filter(pl.col("level") == 2)
    assert top["own_orders"].item() > 1
    assert (tmp_path / "ridge.html").exists()


def test_the_combination_beats_its_worst_member(example):
    errors = {name: error.abs().mean() for name, error in example(5)["errors"].items()}
    assert errors.pop("combination") < max(errors.values())
