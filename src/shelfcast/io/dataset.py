"""The `Dataset`: the sales, plan and items as one panel, with a log of how they were read."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import polars as pl

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import ForecastContext
from shelfcast.core.option_names import option
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, FreqName
from shelfcast.core.selection import Which, matching_rows
from shelfcast.core.supply import Stock
from shelfcast.core.tables import as_pandas, by_period
from shelfcast.core.text import counted, listed
from shelfcast.features.named_seasons import with_seasons
from shelfcast.io.items.reader import listed_as_live, marked_live, with_items
from shelfcast.io.items.season_profiles import read_profiles
from shelfcast.io.options import INFER, ReadOptions
from shelfcast.io.plan.reader import apply_plan
from shelfcast.io.sales import availability, numbered_days
from shelfcast.io.sales.driver_columns import describe
from shelfcast.io.sales.reader import note_periods, sales_panel
from shelfcast.io.sales.resampling import roll_up
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.sales.sales_table import sales_rows
from shelfcast.io.stock.budgets import read_budgets
from shelfcast.io.stock.bundles import with_bundles
from shelfcast.io.stock.reader import read_stock
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.sources import Source
from shelfcast.io.tables.table import Table, read_table
from shelfcast.storage.atomic_folder import Published
from shelfcast.storage.stored_values import load_stage, save_stage


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A shop's history, ready for a `Forecaster`.

    log:      each column's role, and every inference and cleaning.
    options:  reading the same files with these gives the same panel.
    kits:     the codes of bundles whose sales were moved to their parts.

    >>> Dataset.read(pl.DataFrame({"sku": "A", "month": ["Jan 2024", "Feb 2024"], "qty": [4, 6]}))
    <Dataset of 1 series for 2 months from 2024-01-01>
    """

    panel: Panel
    log: IngestLog
    options: ReadOptions
    kits: pl.Series | None = None

    @staticmethod
    def read(
        sales: PathOrFrame,
        *,
        plan: PathOrFrame | None = None,
        items: PathOrFrame | None = None,
        id: str | Sequence[str] | None = None,
        date: str | None = None,
        target: str | None = None,
        freq: Freq | FreqName | None = None,
        stock: PathOrFrame | None = None,
        stock_history: PathOrFrame | None = None,
        seasons: PathOrFrame | None = None,
        bundles: PathOrFrame | None = None,
        **options: Any,
    ) -> "Dataset":
        """Read files or frames. The ``options`` are the other reading options of `shelfcast.check`.

        Today's ``stock`` is optional here. It says which series are live, and which shops carry a new item.
        """
        asked = ReadOptions.checked(
            "Dataset.read", {"id": id, "date": date, "target": target, "freq": freq, **options}
        )
        dataset = read_panel(
            sales, plan=plan, items=items, stock_history=stock_history, stock=stock, options=asked
        )
        profiles = {} if seasons is None else read_profiles(dataset.table(seasons, "seasons"))
        panel, kits = with_seasons(dataset.panel, profiles), None
        if bundles is not None:
            panel, kits = with_bundles(panel, dataset.table(bundles, "bundles"))
        return replace(dataset, panel=panel, kits=kits)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.log.notices

    def table(self, source: Source, what: str) -> Table:
        """Another file, read with the same order of dates and decimal mark."""
        return read_table(source, what, self.options, self.log)

    def read_stock(
        self,
        stock: Source,
        incoming: Source | None = None,
        suppliers: Source | None = None,
        terms_only: bool = False,
        buying: bool = True,
        amend: Callable[[Stock], Stock] | None = None,
    ) -> Stock:
        """The stock that serves these series. With ``terms_only``, counts are neither needed nor read."""
        files = stock, incoming, suppliers
        return read_stock(
            self.panel,
            *files,
            self.options,
            self.log,
            terms_only=terms_only,
            kits=self.kits,
            buying=buying,
            amend=amend,
        )

    def budgeted(self, stock: Stock, open_to_buy: Source | None) -> Stock:
        """The stock with any budgets by month and category, which its orders then keep within."""
        if open_to_buy is None:
            return stock
        return replace(stock, budgets=read_budgets(self.table(open_to_buy, "budget"), self.panel, stock))

    def stocked(self, stock: Stock) -> "Dataset":
        """The dataset in which series with units on order, or promised to customers, count as live."""
        return replace(self, panel=stock.revive(self.panel))

    def filter(self, which: Which = None, /, **named: object) -> "Dataset":
        """The series with these keys or attributes, as in ``filter(store="Milan", sku=["A", "B"])``."""
        rows = matching_rows(self.panel.items, self.panel.key_names, which, **named)
        return replace(self, panel=self.panel.select(rows))

    def to_frame(self) -> pl.DataFrame:
        """A row for each series and period: the ``sales``, and the ``demand`` that models learn from."""
        panel = self.panel
        return by_period(panel.keys, panel.periods, {"sales": panel.sales, "demand": panel.demand})

    def to_pandas(self) -> Any:
        return as_pandas(self.to_frame())

    def save(self, folder: str | os.PathLike[str]) -> Published:
        return save_stage(folder, "dataset", **self.to_values())

    @staticmethod
    def load(folder: str | os.PathLike[str]) -> "Dataset":
        return Dataset.from_values(load_stage(folder, "dataset"))

    def to_values(self) -> dict[str, Any]:
        """What is stored."""
        log = {"columns": self.log.columns, "findings": self.log.findings}
        return {"panel": self.panel, "log": log, "options": self.options.settings(), "kits": self.kits}

    @staticmethod
    def from_values(values: dict[str, Any]) -> "Dataset":
        log, options = IngestLog(**values["log"]), ReadOptions(**values["options"])
        return Dataset(values["panel"], log, options, values["kits"])

    @staticmethod
    def from_context(context: ForecastContext) -> "Dataset":
        """The history behind a forecast, with an empty log for the files that are read beside it."""
        return Dataset(context.panel, IngestLog(), ReadOptions(**context.read_options), context.kits)

    def context(self) -> ForecastContext:
        """What a forecast of these series carries with it, for the `Planner`."""
        return ForecastContext(self.panel, self.options.settings(), self.kits, notices=self.notices)

    def to_dict(self) -> dict[str, Any]:
        """How it was read, for run.json."""
        return {"settings": self.options.settings(), **self.log.to_dict()}

    def __repr__(self) -> str:
        periods = self.panel.periods
        span = f"{counted(len(periods), periods.freq)} from {periods.date_of(0)}"
        return f"<Dataset of {counted(len(self.panel), 'series')} for {span}>"


def as_dataset(data: object, **options: Any) -> Dataset:
    """A dataset or a panel as it is, and anything else read as sales."""
    if options and isinstance(data, Dataset | Panel):
        raise InputError(
            f"The data is read already, so {listed(options)} cannot act. Give them to Dataset.read."
        )
    if isinstance(data, Panel):
        return Dataset(data, IngestLog(), INFER)
    return data if isinstance(data, Dataset) else Dataset.read(cast(PathOrFrame, data), **options)


def read_panel(
    sales: Source | Table,
    *,
    plan: Source | Table | None = None,
    items: Source | Table | None = None,
    stock_history: Source | Table | None = None,
    stock: Source | Table | None = None,
    options: ReadOptions = INFER,
) -> Dataset:
    """Read files or frames into a panel, with a log of all that was inferred and cleaned.

    ``stock`` is today's stock file. It may say which series are live, and which shops carry a new item.

    >>> dataset = read_panel(pl.DataFrame({"SKU": "007", "Month": ["Jan 2024", "Mar 2024"], "Qty": [4, 6]}))
    >>> dataset.panel.sales.tolist(), dataset.options.settings()
    ([[4.0, nan, 6.0]], {'id': ['SKU'], 'date': 'Month', 'target': 'Qty', 'freq': 'month'})
    """
    log = IngestLog()
    rows = sales_rows(numbered_days.with_dates(_table(sales, "sales", options, log), sales))
    # The other files are read with the order of day and month that the sales have.
    given = {"plan": plan, "items": items, "stock_history": stock_history, "stock": stock}
    tables = read_tables(given, rows.table.options, log)
    panel = sales_panel(rows, tables.get("plan"))
    if options.freq is not None and options.freq is not panel.freq:
        panel = roll_up(panel, options.freq, rows.table)
    note_periods(panel, rows.table)
    chosen, sales_name = _choices(rows, panel), rows.table.name
    del rows  # the largest thing in memory
    from_sales, panel = {driver.name for driver in panel.drivers}, with_tables(panel, tables)
    for driver in panel.drivers:
        if driver.name in from_sales:  # a plan may have made it known ahead
            log.role(sales_name, driver.name, describe(driver))
    return Dataset(panel, log, chosen)


def read_tables(
    sources: Mapping[str, Source | Table | None], options: ReadOptions, log: IngestLog
) -> dict[str, Table]:
    """The files that go with the sales. The stock is left out of the log, since ordering reads it again."""
    return {
        what: _table(source, what.replace("_", " "), options, IngestLog() if what == "stock" else log)
        for what, source in sources.items()
        if source is not None
    }


def _table(source: Source | Table, what: str, options: ReadOptions, log: IngestLog) -> Table:
    table = read_table(source, what, options, log)
    wanted = [name for name in options.ignore if what == "sales" and not table.find(name)]
    ignored = [column for name in options.ignore if (column := table.find(name))]
    for name in wanted:
        table.note("ignore", f"{option('ignore')} names '{name}', which is no column of the sales.")
    for column in ignored:
        table.role(column, f"left out: {option('ignore')}")
    return table.drop(*ignored)


def with_tables(panel: Panel, tables: dict[str, Table]) -> Panel:
    """The panel with what the items, the stock history, the stock and the plan add, where they are given."""
    if "items" in tables:
        panel = with_items(panel, tables["items"], [tables[w] for w in ("plan", "stock") if w in tables])
    if "stock_history" in tables:
        panel = availability.with_stock_history(panel, tables["stock_history"])
    live = listed_as_live(panel)
    for what in tables.keys() & {"items", "stock"}:
        live |= marked_live(panel, tables[what])
    if "plan" in tables:
        drivers, planned = apply_plan(panel, tables["plan"])
        panel, live = replace(panel, drivers=drivers), live | planned
    return replace(panel, live=live if live.any() else None)


def _choices(rows: SalesRows, panel: Panel) -> ReadOptions:
    table, weeks = rows.table, {}
    if panel.freq is Freq.WEEK:
        weeks = {"week_ends": panel.periods.ending, "week_starts": not panel.periods.ending}
    return table.options.completed(
        id=[table.header(key) for key in rows.keys],
        date=table.header(rows.date),
        target=table.options.target or table.header(rows.target),
        freq=panel.freq,
        **weeks,
    )
