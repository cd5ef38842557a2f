"""Results as notebooks show them."""

from collections.abc import Mapping

import polars as pl

from shelfcast.reporting.markup import render
from shelfcast.reporting.summary import RunSummary
from shelfcast.results.result import Result
from shelfcast.results.run import Run


def result_html(result: Result, tables: Mapping[str, pl.DataFrame] | None = None) -> str:
    """The summary and notices, then the first rows of ``tables`` or of the result's main table."""
    # Lines with aligned columns are a table for terminals, which the table below repeats.
    lines = [line for line in result.summary() if "  " not in line]
    if tables is None:
        tables = _of_run(result) if isinstance(result, Run) else {"": result.to_frame()}
    return render("notebook.html", result=result, lines=lines, shown=tables)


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
