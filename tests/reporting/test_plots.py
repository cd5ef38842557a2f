import numpy as np
import polars as pl
import pytest

import shelfcast
from shelfcast.core.errors import InputError
from shelfcast.datasets.shop import generate_shop


@pytest.fixture(scope="module")
def shop():
    files = generate_shop(0)
    return {
        name: files[name].filter(pl.col("sku").str.starts_with("KI")) for name in ("sales", "items", "stock")
    }


@pytest.fixture(scope="module")
def run(shop):
    return shelfcast.order(**shop, model="mean")


def drawn(figure):
    return {trace.meta or trace.name: list(trace.y) for trace in figure.data}


def test_a_forecast_is_drawn_for_a_series_a_group_or_everything(run):
    means = run.to_frame("forecast").filter(sku="KI002")["mean"].to_list()
    for series in ("KI002", ("Online", "KI002"), {"SKU": "KI002"}):
        assert drawn(run.plot(series))["mean"] == pytest.approx(means, abs=1e-3)
    total = drawn(run.plot({"category": "Kitchen"}))
    assert total == drawn(run.plot())
    assert total["mean"] == pytest.approx(run.forecast.mean.sum(axis=0), abs=1e-3)
    assert np.all(np.less(total["low"], total["mean"]) & np.less(total["mean"], total["high"]))
    assert "stock" in drawn(run.plot("KI002", chart="stock"))


def test_an_unknown_series_or_chart_is_refused_with_a_way_on(run):
    with pytest.raises(InputError, match=r"No series matches 'nothing'.*KI001"):
        run.plot("nothing")
    with pytest.raises(InputError, match="Choose 'demand' or 'stock'"):
        run.plot("KI002", chart="pie")


def test_a_backtest_is_drawn_with_its_own_errors(shop):
    backtest = shelfcast.backtest(shop["sales"], model=["mean", "naive"], horizon=3)
    wape = backtest.to_frame("accuracy_by_horizon").filter(model="naive")["wape"].to_list()
    assert drawn(backtest.plot())["naive"] == pytest.approx(wape, abs=1e-4)
    assert list(drawn(backtest.plot("calibration"))) == ["Ideal", "mean", "naive"]


def test_an_explanation_is_drawn_as_parts_and_as_a_ranking(shop):
    explanation = shelfcast.explain(shop["sales"], model="seasonal-naive", horizon=3, ridges=False)
    parts = drawn(explanation.plot("KI001"))
    assert np.add(parts["baseline"], parts["season"]) == pytest.approx(parts["mean"], abs=1e-3)
    assert list(explanation.plot(chart="drivers").data[0].y) == explanation.drivers["driver"].to_list()
    assert "elasticity" in explanation._repr_html_()


def test_a_simulation_is_drawn_as_a_curve_for_each_policy(shop):
    simulation = shelfcast.simulate(**shop, model="mean")
    assert set(drawn(simulation.plot())) == set(simulation.to_frame()["policy"])


def test_a_notebook_shows_the_summary_and_keeps_markup_as_text(shop):
    page = shelfcast.forecast(
        shop["sales"].with_columns(sku="<b>" + pl.col("sku")), model="mean"
    )._repr_html_()
    assert "Forecast 6 series" in page
    assert "&lt;b&gt;KI001" in page
    assert "<b>KI" not in page
