"""Results as notebooks show them."""

import polars as pl

from shelfcast.reporting.markup import render
from shelfcast.reporting.summary import RunSummary
from shelfcast.reporting.tracking import tracking_tables
from shelfcast.results.backtest import Backtest
from shelfcast.results.explanation import Explanation
from shelfcast.results.result import Result
from shelfcast.results.run import Run
from shelfcast.results.tracking import Tracking


def result_html(result: Result) -> str:
    """The summary and notices, then the first rows of the result's main tables."""
    # After its first line, a backtest's summary is a table for terminals, which the table below repeats.
    lines = result.summary()[: 1 if isinstance(result, Backtest) else None]
    return render("notebook.html", result=result, lines=lines, shown=_main_tables(result))


def _main_tables(result: Result) -> dict[str, pl.DataFrame]:
    if isinstance(result, Explanation):
        return {"Drivers": result.drivers, "Lift and elasticity": result.overall_effects.drop("group")}
    if isinstance(result, Tracking):
        return tracking_tables(result)
    return _of_run(result) if isinstance(result, Run) else {"": result.to_frame()}


def _of_run(run: Run) -> dict[str, pl.DataFrame]:
    summary = RunSummary(run)
    tables = {}
    if run.orders:
        lines = summary.stock_lines.filter(pl.col("order") > 0).sort("order", descending=True)
        tables["Largest orders"] = lines.select("label", "supplier", "order", "order_value", "arrival_date")
    first = summary.exceptions.group_by("issue", maintain_order=True).head(2)
    tables["First exceptions"] = first.select("issue", "label", "detail", "units", "value")
    largest = summary.overview.sort("forecast", descending=True)
    tables["Largest series, over the horizon"] = largest.select("label", "sold", "forecast", "note")
    return {heading: table.rename({"label": "series"}) for heading, table in tables.items()}
