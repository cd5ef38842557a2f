"""The library as a typed program uses it. It is never run: mypy checks it, and fails on an unused ignore."""

from pathlib import Path
from typing import assert_type

import pandas as pd
import polars as pl

import shelfcast
from shelfcast.models import ETS


def verbs(sales: pd.DataFrame, stock: Path) -> None:
    run = shelfcast.forecast(sales, horizon=8, freq="week", id="store,sku", model=ETS(), quantiles=[0.5, 0.9])
    assert_type(run, shelfcast.Run)
    assert_type(run.forecast, shelfcast.Forecast)
    assert_type(shelfcast.order("sales.csv", stock=stock, as_of="2025-03-01").to_frame(), pl.DataFrame)
    assert_type(shelfcast.backtest(sales, model=["ets", ETS()], folds=2), shelfcast.Backtest)
    shelfcast.forecast(sales, freq="fortnight")  # type: ignore[arg-type]
    shelfcast.forecast(sales, horizn=8)  # type: ignore[call-arg]
    shelfcast.order(sales)  # type: ignore[call-arg]


def stages(sales: pl.DataFrame, stock: pl.DataFrame) -> None:
    data = shelfcast.Dataset.read(sales, plan="plan.csv", freq="week")
    forecaster = shelfcast.Forecaster(model="auto", horizon=8).fit(data)
    orders = shelfcast.Planner(service_level=0.95).plan(forecaster.predict(sales), stock)
    assert_type(orders.recompute(sku="A"), shelfcast.OrderPlan)
    assert_type(shelfcast.Forecaster.load("model").predict().to_frame(), pl.DataFrame)
    shelfcast.Planner(service_level="high")  # type: ignore[arg-type]
