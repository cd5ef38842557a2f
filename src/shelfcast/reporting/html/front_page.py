"""What the report opens on: the orders by supplier, the exceptions, and totals by category."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import group_sums
from shelfcast.core.item_labels import grouping_columns
from shelfcast.reporting.html.lists import MAX_GROUPINGS, attribute_columns
from shelfcast.reporting.html.packing import SPARK_PERIODS, sparklines
from shelfcast.reporting.html.places import Places
from shelfcast.reporting.summary import RunSummary
from shelfcast.reporting.summary.alerts import Issue, stakes

SHOWN_LINES = SHOWN_SUPPLIERS = 5  # With so many, the first cards fit on a laptop's screen.
TONES = dict(zip(Issue, ("red", "amber", "green", "violet", "grey"), strict=True))


def contents(summary: RunSummary, places: Places) -> dict[str, Any]:
    """The values that front_page.html shows."""
    lines = places.linked(summary.stock_lines) if summary.run.orders else None
    return {
        "suppliers": [] if lines is None else _suppliers(lines),
        "review": None if lines is None else _review(lines),
        "shown_lines": SHOWN_LINES,
        "shown_suppliers": SHOWN_SUPPLIERS,
        "exceptions": list(_exceptions(summary, places)),
        "totals": _summed(summary.overview.with_columns(group=0)).row(0, named=True),
        "groups": list(_group_totals(summary)),
        "attributes": attribute_columns(summary.run.panel),
    }


def _suppliers(lines: pl.DataFrame) -> list[dict[str, Any]]:
    """Each supplier with something to order, the largest order first, and its top lines."""
    lines = lines.filter(pl.col("order") > 0, ~pl.col("internal"))
    lines = lines.sort("order_value", "order", "label", descending=[True, True, False], nulls_last=True)
    totals = lines.group_by("supplier").agg(
        lines=pl.len(),
        units=pl.col("order").sum(),
        value=_total("order_value"),
        arrives=pl.col("arrival_date").min(),
        top=pl.struct("page", "label", "name", "order").head(SHOWN_LINES),
    )
    return totals.sort(-pl.col("value"), -pl.col("units"), "supplier", nulls_last=True).to_dicts()


def _review(lines: pl.DataFrame) -> pl.DataFrame:
    """The order lines to look at, from the most money. A held line counts by its need."""
    units = pl.max_horizontal("order", "need")
    return lines.filter(pl.col("review") != "").sort(
        -units * pl.col("unit_cost"), -units, "label", nulls_last=True
    )


def _exceptions(summary: RunSummary, places: Places) -> Iterator[dict[str, Any]]:
    """Each issue that was looked for, with its size and its first few lines."""
    for issue in Issue:
        rows, listed = (t.filter(issue=issue.value) for t in (summary.all_exceptions, summary.exceptions))
        if len(rows) or (summary.run.orders and issue in (Issue.RUNS_OUT, Issue.OVERSTOCK)):
            yield {
                "issue": issue.value,
                "stakes": stakes(issue, summary.run),
                "count": len(rows),
                "listed": len(listed),
                "tone": TONES[issue],
                "top": places.linked(listed.head(SHOWN_LINES)).to_dicts(),
                **rows.select(_total("units"), _total("value")).row(0, named=True),
            }


def _group_totals(summary: RunSummary) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """For each of the first few columns that group the series, its groups from the largest."""
    panel, mean = summary.run.panel, summary.run.forecast.mean
    for name in grouping_columns(panel)[:MAX_GROUPINGS]:
        groups = panel.groups([name])
        sparks = sparklines(group_sums(panel.sales[:, -SPARK_PERIODS:], groups), group_sums(mean, groups))
        names = panel.items[name].cast(pl.String).gather(np.unique(groups, return_index=True)[1])
        table = _summed(summary.overview.with_columns(group=groups)).with_columns(sparks, group=names)
        yield name, table.sort("forecast", descending=True, maintain_order=True).to_dicts()


def _summed(series: pl.DataFrame) -> pl.DataFrame:
    table = series.group_by("group").agg(
        *map(_total, ("sold", "last_year", "forecast", "value")), series=pl.len()
    )
    against = {
        name: pl.when(pl.col(name) > 0).then(pl.col("forecast") / pl.col(name) - 1)
        for name in ("sold", "last_year")
    }
    return table.with_columns(change=against["sold"], on_last_year=against["last_year"]).sort("group")


def _total(name: str) -> pl.Expr:
    """A sum that is null, not zero, when nothing is known."""
    return pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()).alias(name)
