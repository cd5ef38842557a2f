"""The page, tables and chart that present a `Tracking`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from shelfcast.reporting import figures, plots
from shelfcast.reporting.markup import render
from shelfcast.results.tracking import Tracking

_SCORES = (
    "periods",
    "actual",
    "naive_wape",
    "model_wape",
    "wape",
    "model_value_added",
    "override_value_added",
)


def tracking_documents(tracking: Tracking) -> dict[str, Callable[[Path], object]]:
    page = render("tracking.html", tracking=tracking, tables=tracking_tables(tracking))
    return {"tracking.html": lambda path: path.write_text(page, encoding="utf-8")}


def tracking_tables(tracking: Tracking) -> dict[str, pl.DataFrame]:
    """The tables that people are shown, by heading."""
    alerts = tracking.to_frame("tracking_alerts")
    keys = alerts.columns[: len(tracking.panel.key_names)]
    return {
        "Overrides, by reason": tracking.to_frame("tracking_overrides").select("reason", *_SCORES, "bias"),
        "By run": tracking.to_frame("tracking_by_run").select("run", *_SCORES, "bias"),
        "By lag": tracking.to_frame("tracking_by_lag").select("lag", *_SCORES, "bias"),
        "Drift alerts": alerts.select(*keys, "alert", "units_off", "wape"),
    }


def plot_tracking(tracking: Tracking) -> Any:
    table = tracking.to_frame("tracking_by_date")
    styles = {
        "naive_wape": ("Naive", figures.GREY),
        "model_wape": ("Model", figures.GREEN),
        "wape": ("Final", figures.BLUE),
    }
    traces = [
        figures.line(*style, mode="lines+markers", x=table["date"].to_list(), y=table[column].to_list())
        for column, style in styles.items()
    ]
    y_axis = {"title": {"text": "Error (WAPE)"}, "tickformat": ".0%", "rangemode": "tozero"}
    return plots.figure({"data": traces, "layout": figures.base_layout({}, y_axis)})
