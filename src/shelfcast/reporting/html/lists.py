"""The report's searchable lists: their rows, and how lists.js shows each column."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from shelfcast.core import column_names
from shelfcast.core.item_labels import grouping_columns, name_column
from shelfcast.core.panel import Panel
from shelfcast.reporting.html.places import Places
from shelfcast.reporting.summary import RunSummary
from shelfcast.reporting.summary.alerts import Issue
from shelfcast.reporting.summary.overview import style_numbers
from shelfcast.reporting.wording.formatting import stretch, title

MAX_ROWS = 60_000  # A browser still searches and sorts so many without a wait.
MAX_ATTRIBUTES, MAX_GROUPINGS = 10, 3  # More would crowd an item's heading and a list's filters.


@dataclass(frozen=True)
class ListColumn:
    """On a ``phone`` a column stays, goes under the item's name, or is left out unless the list is sorted by
    it. ``total`` columns are added up, and ``alert`` names a column that is true where this one is red."""

    key: str
    title: str
    kind: Literal["item", "text", "amount", "share", "change", "date", "spark", "tag"] = "text"
    phone: Literal["stays", "under", None] = None
    total: bool = False
    alert: str | None = None


@dataclass(frozen=True, eq=False)
class Listing:
    """``rows`` has each column that is named here, and the ``page`` that the row opens.

    filters:  the columns that are offered as filters. ``facts`` can be filtered by from an item's page.
    views:    the names of true-or-false columns that each choose some rows. The list opens on the first.
    group:    the column by which the list is printed, with a total for each of its values.
    """

    name: str
    rows: pl.DataFrame
    columns: tuple[ListColumn, ...]
    sort: str
    filters: tuple[ListColumn, ...] = ()
    facts: tuple[ListColumn, ...] = ()
    views: Mapping[str, str] = field(default_factory=dict)
    group: str | None = None

    def layout(self) -> dict[str, object]:
        """What lists.js needs to show the rows. Columns that hold nothing are left out."""
        filled = {column.name for column in self.rows if column.count()}
        parts = {"columns": self.columns, "filters": self.filters, "facts": self.facts}
        shown = {name: [asdict(c) for c in columns if c.key in filled] for name, columns in parts.items()}
        return {"sort": self.sort, "views": list(self.views.items()), "group": self.group, **shown}


_ITEM, _TREND = ListColumn("label", "Item", "item", "stays"), ListColumn("spark", "Trend", "spark")


def attribute_columns(panel: Panel) -> dict[str, ListColumn]:
    """By the user's name, the columns that describe an item, under keys that cannot clash with ours."""
    texts = [c.name for c in panel.attributes.drop(panel.key_names) if c.dtype == pl.String]
    names = [*_filtered_by(panel), *column_names.among(texts, column_names.STYLE), *texts]
    names = [name for name in dict.fromkeys(names) if name != name_column(panel)]
    return {name: ListColumn(f"a{n}", title(name)) for n, name in enumerate(names[:MAX_ATTRIBUTES])}


def listings(summary: RunSummary, places: Places, sparks: pl.Series) -> Iterator[Listing]:
    """The lists of items, exceptions and any orders. Items and orders are in the order of ``places``."""
    panel, attributes = summary.run.panel, attribute_columns(summary.run.panel)
    filters = tuple(attributes[name] for name in _filtered_by(panel) if name in attributes)
    described = [panel.items[name].cast(pl.String).alias(c.key) for name, c in attributes.items()]
    about = pl.DataFrame([*described, sparks])

    keys, orders = [column.key for column in filters], summary.run.orders
    by_line = about.with_columns(line=orders.rows if orders else -1).filter(pl.col("line") >= 0)
    differing = [key for key in keys if by_line.n_unique(["line", key]) > by_line.n_unique("line")]

    def linked(rows: pl.DataFrame) -> pl.DataFrame:
        """A shared line is not given the trend, the store or the size of just one of its series."""
        rows = places.linked(rows.head(MAX_ROWS))
        rows = rows.with_columns(about[name].gather(rows["series"]) for name in ("spark", *keys))
        return rows.with_columns(pl.when(~pl.col("shared")).then(name) for name in ("spark", *differing))

    yield _items(summary, places, about, filters, tuple(attributes.values()))
    columns = (
        _ITEM,
        _TREND,
        ListColumn("issue", "Issue", "tag", "under"),
        ListColumn("detail", "Detail", phone="under"),
        ListColumn("units", "Units", "amount", "stays"),
        ListColumn("value", "Value", "amount", "stays"),
    )
    sort = "value" if summary.exceptions["value"].count() else "units"
    yield Listing("exceptions", linked(summary.exceptions), columns, sort, (columns[2], *filters))
    if orders:
        yield _orders(linked(summary.stock_lines[places.lines]), filters)


def _filtered_by(panel: Panel) -> list[str]:
    """The first few groupings, and the location, size and colour."""
    variants = column_names.among(panel.attributes.columns, column_names.SIZE_AND_COLOUR)
    names = [*grouping_columns(panel)[:MAX_GROUPINGS], panel.location, *variants]
    return [name for name in dict.fromkeys(names) if name and panel.items[name].n_unique() > 1]


def _items(
    summary: RunSummary,
    places: Places,
    about: pl.DataFrame,
    filters: tuple[ListColumn, ...],
    facts: tuple[ListColumn, ...],
) -> Listing:
    """Beside the list's columns, an item's page needs the place of its order ``line``, the number of its
    ``style``, and its ``alikes``: the places and weights of its look-alikes."""
    run, place = summary.run, places.series.argsort()
    rows = summary.overview.drop("price").hstack(about)
    rows = rows.with_columns(pl.col("note").replace("", None), style=style_numbers(run.panel), place=place)
    if run.orders:
        rows = rows.with_columns(line=np.append(places.lines.argsort(), -1)[run.orders.rows])
    if found := run.look_alikes:
        pairs = pl.DataFrame(
            {"place": place[found.series], "alike": place[found.alike], "weight": found.weight}
        )
        pair = pl.struct("alike", pl.col("weight").cast(pl.Float64).round(2))
        alikes = pairs.filter(pl.col("alike") < MAX_ROWS).group_by("place").agg(alikes=pair)
        rows = rows.join(alikes, on="place", how="left")
    span = stretch(run.forecast.horizon, run.panel.freq)
    columns = (
        _ITEM,
        _TREND,
        ListColumn("sold", f"Last {span}", "amount", total=True),
        ListColumn("forecast", f"Next {span}", "amount", "stays", total=True),
        ListColumn("change", "Change", "change", "stays"),
        ListColumn("value", "Revenue", "amount", total=True),
        ListColumn("wape", "Past error", "share"),
        ListColumn("note", "Note"),
    )
    rows = rows.sort("place").head(MAX_ROWS).drop("place")
    return Listing("items", rows, columns, "forecast", filters, (*facts, ListColumn("stage", "Life cycle")))


def _orders(lines: pl.DataFrame, filters: tuple[ListColumn, ...]) -> Listing:
    columns = (
        _ITEM,
        ListColumn("supplier", "Supplier", phone="under"),
        ListColumn("order", "Order", "amount", "stays", total=True),
        ListColumn("order_value", "Value", "amount", "stays", total=True),
        ListColumn("arrival_date", "Arrives", "date"),
        ListColumn("on_hand", "On hand", "amount"),
        ListColumn("incoming", "On order", "amount"),
        ListColumn("recent_sales", "Sold lately", "amount"),
        ListColumn("stockout_date", "Runs out", "date", alert="runs_short"),
        ListColumn("cover_days_after", "Days of cover after", "amount"),
        ListColumn("review", "Review", phone="under"),
    )
    ordered = pl.col("order") > 0
    rows = lines.with_columns(pl.col("review").replace("", None)).select(
        *(column.key for column in (*columns, *filters)),
        *("page", "name", "serves", "shared", "runs_short"),
        to_buy=ordered & ~pl.col("internal"),
        to_move=ordered & pl.col("internal"),
        to_review=pl.col("review").is_not_null(),
    )
    views = {"to_buy": "To order", "to_move": "To move inside the chain", "to_review": "To review"}
    views["runs_short"] = Issue.RUNS_OUT.value
    views = {key: name for key, name in views.items() if key == "to_buy" or rows[key].any()}
    sort = "order_value" if rows["order_value"].count() else "order"
    return Listing("orders", rows, columns, sort, (columns[1], *filters), views=views, group="supplier")
