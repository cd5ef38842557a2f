"""The report's searchable lists: their rows, and how each column is shown."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from typing import Literal

import numpy as np
import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.item_labels import grouping_columns, name_column
from shelfcast.inventory.order_terms import OrderBreakdown
from shelfcast.reporting.summary import RunSummary
from shelfcast.reporting.wording.formatting import stretch, title
from shelfcast.results.run import Run

MAX_ROWS = 60_000
MAX_ATTRIBUTES = 10


@dataclass(frozen=True)
class ListColumn:
    """``narrow`` columns stay on a phone."""

    key: str
    title: str
    kind: Literal["series", "text", "amount", "share", "chance", "change", "date", "spark", "tag"]
    narrow: bool = False


@dataclass(frozen=True, eq=False)
class Listing:
    """``rows`` has the ``columns``, those that ``facts`` and ``filters`` name, and the ``series`` to open."""

    name: str
    rows: pl.DataFrame
    columns: tuple[ListColumn, ...]
    sort: str
    filters: tuple[ListColumn, ...] = ()
    facts: tuple[ListColumn, ...] = ()

    def layout(self) -> dict[str, object]:
        """What lists.js needs to show the rows. Columns that hold nothing are left out."""
        filled = {column.name for column in self.rows if column.count()}
        parts = {"columns": self.columns, "filters": self.filters, "facts": self.facts}
        shown = {name: [asdict(c) for c in columns if c.key in filled] for name, columns in parts.items()}
        return {"sort": self.sort, **shown}


def attribute_columns(summary: RunSummary) -> dict[str, ListColumn]:
    """By the user's name, the columns that describe an item, under keys that cannot clash with ours."""
    panel = summary.run.panel
    texts = [column.name for column in panel.attributes.drop(panel.key_names) if column.dtype == pl.String]
    names = [name for name in dict.fromkeys([*grouping_columns(panel), *texts]) if name != name_column(panel)]
    return {name: ListColumn(f"a{n}", title(name), "text") for n, name in enumerate(names[:MAX_ATTRIBUTES])}


def listings(summary: RunSummary, order: Ints, sparks: pl.Series) -> Iterator[Listing]:
    """``order`` holds the panel's rows in the order of the report, which links by place in it."""
    run, attributes = summary.run, attribute_columns(summary)
    groups = tuple(attributes[name] for name in grouping_columns(run.panel)[:3] if name in attributes)
    described = run.panel.items.select(
        pl.col(name).cast(pl.String).alias(c.key) for name, c in attributes.items()
    )
    described = pl.DataFrame([*described, sparks, pl.Series("series", np.argsort(order))])

    def linked(rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.head(MAX_ROWS)
        wanted = ["series", "spark", *(column.key for column in groups)]
        return rows.with_columns(described[name].gather(rows["series"]) for name in wanted)

    span, trend = stretch(run.forecast.horizon, run.panel.freq), ListColumn("spark", "Trend", "spark")
    items = summary.overview.hstack(described).with_columns(pl.col("note").replace("", None))
    if run.orders:
        items = items.with_columns(stocked=run.orders.rows)
    items = items.join(_look_alikes(run, described["series"]), on="series", how="left", maintain_order="left")
    yield Listing(
        "items",
        items.drop("price")[order[:MAX_ROWS]],
        (
            ListColumn("label", "Item", "series", True),
            trend,
            ListColumn("sold", f"Last {span}", "amount"),
            ListColumn("forecast", f"Next {span}", "amount", True),
            ListColumn("change", "Change", "change", True),
            ListColumn("value", "Revenue", "amount"),
            ListColumn("wape", "Past error", "share"),
            ListColumn("note", "Note", "text"),
        ),
        "forecast",
        groups,
        (*attributes.values(), ListColumn("stage", "Life cycle", "text")),
    )
    yield Listing(
        "exceptions",
        linked(summary.exceptions).drop("stocked"),
        (
            ListColumn("label", "Item", "series", True),
            trend,
            ListColumn("issue", "Issue", "tag"),
            ListColumn("detail", "Detail", "text", True),
            ListColumn("units", "Units", "amount", True),
            ListColumn("value", "Value", "amount"),
        ),
        "value" if summary.exceptions["value"].count() else "units",
        (ListColumn("issue", "Issue", "text"), *groups),
    )
    if run.orders:
        yield _orders(linked(summary.stock_lines), groups)


def _look_alikes(run: Run, places: pl.Series) -> pl.DataFrame:
    """For each series that has them, ``alikes``: pairs of a place in the report and a weight."""
    if not (found := run.look_alikes):
        return places.clear().to_frame()
    pairs = pl.DataFrame(
        {"series": places[found.series], "alike": places[found.alike], "weight": found.weight}
    )
    pair = pl.struct("alike", pl.col("weight").cast(pl.Float64).round(2))
    return pairs.filter(pl.col("alike") < MAX_ROWS).group_by("series").agg(alikes=pair)


def _orders(lines: pl.DataFrame, groups: tuple[ListColumn, ...]) -> Listing:
    supplier = ListColumn("supplier", "Supplier", "text")
    columns = (
        ListColumn("label", "Item", "series", True),
        supplier,
        ListColumn("order", "Order", "amount", True),
        ListColumn("order_value", "Value", "amount", True),
        ListColumn("arrival_date", "Arrives", "date"),
        ListColumn("on_hand", "On hand", "amount"),
        ListColumn("incoming", "Incoming", "amount"),
        ListColumn("recent_sales", "Sold lately", "amount"),
        ListColumn("stockout_date", "Runs out", "date"),
        ListColumn("cover_days_after", "Days of cover after", "amount"),
        ListColumn("review", "Review", "text"),
    )
    facts = (
        supplier,
        ListColumn("arrival_date", "Arrives", "date"),
        ListColumn("covers_until", "Covers until", "date"),
        ListColumn("service_level", "Service level with the order", "chance"),
        ListColumn("stockout_chance", "Chance of running out without it", "chance"),
        ListColumn("last_order_day", "Last day to order in time", "date"),
        ListColumn("expected_waste", "Units expected to expire", "amount"),
    )
    reasons = ("demand", "safety_stock", "committed", "lost_before_arrival", "need", "note")
    terms = [
        name
        for name in ("incoming_later", "expiring", *(f.name for f in fields(OrderBreakdown)))
        if (lines[name] != 0).any()
    ]
    kept = dict.fromkeys(
        ["series", "name", *reasons, *terms, *(column.key for column in (*columns, *facts, *groups))]
    )
    rows = lines.select(*kept).with_columns(
        pl.col("note", "review").replace("", None),
        checked=pl.when(pl.col("review") != "").then(pl.lit("Review")),
    )
    sort = "order_value" if rows["order_value"].count() else "order"
    return Listing(
        "orders", rows, columns, sort, (supplier, ListColumn("checked", "Check", "text"), *groups[:2]), facts
    )
