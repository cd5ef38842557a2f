"""From the sales, plan and items to a panel."""

from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.inputs import availability, limits, names, numbered_days, roles
from shelfcast.inputs.cells import looked_up, one_row_each
from shelfcast.inputs.clock import infer_periods
from shelfcast.inputs.cumulative import per_period
from shelfcast.inputs.grid import Grid
from shelfcast.inputs.history import History, describe
from shelfcast.inputs.items import listed_as_live, marked_live, with_items
from shelfcast.inputs.options import INFER, ReadOptions
from shelfcast.inputs.plan import apply_plan
from shelfcast.inputs.record import Reading, Record, counted
from shelfcast.inputs.rollup import roll_up
from shelfcast.inputs.rows import Rows
from shelfcast.inputs.sales_table import sales_rows
from shelfcast.inputs.sources import Source
from shelfcast.inputs.table import Table, read_table


def read_panel(
    sales: Source | Table,
    *,
    plan: Source | Table | None = None,
    items: Source | Table | None = None,
    stock_history: Source | Table | None = None,
    stock: Source | Table | None = None,
    options: ReadOptions = INFER,
) -> Reading:
    """Read files or frames into a panel, with a record of all that was inferred and cleaned.

    ``stock`` is today's stock file. It may say which series are live, and which shops carry a new item.

    >>> reading = read_panel(pl.DataFrame({"SKU": "007", "Month": ["Jan 2024", "Mar 2024"], "Qty": [4, 6]}))
    >>> reading.panel.sales.tolist(), reading.options.settings()
    ([[4.0, nan, 6.0]], {'id': ['SKU'], 'date': 'Month', 'target': 'Qty', 'freq': 'month'})
    """
    record = Record()
    rows = sales_rows(numbered_days.with_dates(_table(sales, "sales", options, record), sales))
    # The other files are read with the order of day and month that the sales have.
    given = {"plan": plan, "items": items, "stock history": stock_history, "stock": stock}
    tables = {
        what: _table(source, what, rows.table.options, Record() if what == "stock" else record)
        for what, source in given.items()
        if source is not None
    }
    panel = _history(rows, tables.get("plan"))
    if options.freq is not None and options.freq is not panel.freq:
        panel = roll_up(panel, options.freq, rows.table)
    _note_periods(panel, rows.table)
    chosen = _choices(rows, panel)
    del rows  # the largest thing in memory
    panel = _joined(panel, tables)
    final = {driver.name: describe(driver) for driver in panel.drivers}
    record.columns = [
        replace(c, role=final.get(c.column, c.role)) if ", known" in c.role else c for c in record.columns
    ]
    return Reading(panel, record, chosen)


def _table(source: Source | Table, what: str, options: ReadOptions, record: Record) -> Table:
    table = read_table(source, what, options, record)
    wanted = [name for name in options.ignore if what == "sales" and not table.find(name)]
    ignored = [column for name in options.ignore if (column := table.find(name))]
    for name in wanted:
        table.note("ignore", f"--ignore names '{name}', which is no column of the sales.")
    for column in ignored:
        table.role(column, "left out: --ignore")
    return table.drop(*ignored)


def _joined(panel: Panel, tables: dict[str, Table]) -> Panel:
    if "items" in tables:
        panel = with_items(panel, tables["items"], [tables[w] for w in ("plan", "stock") if w in tables])
    if "stock history" in tables:
        panel = availability.with_stock_history(panel, tables["stock history"])
    live = listed_as_live(panel)
    for what in tables.keys() & {"items", "stock"}:
        live |= marked_live(panel, tables[what])
    if "plan" in tables:
        drivers, planned = apply_plan(panel, tables["plan"])
        panel, live = replace(panel, drivers=drivers), live | planned
    return replace(panel, live=live if live.any() else None)


def _choices(rows: Rows, panel: Panel) -> ReadOptions:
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


def _history(rows: Rows, plan: Table | None) -> Panel:
    """The sales in their own periods. Rows after the last sales figure carry only future drivers."""
    table, (series, count) = rows.table, rows.series
    periods = infer_periods(rows, series)
    limits.check_size(table.name, count, periods)
    each_day = periods.position_of(
        rows.days.min() + np.arange(rows.day_numbers.max() + 1).astype("m8[D]")
    ).astype(np.int32)
    grid = Grid(series, looked_up(each_day, rows.day_numbers), (count, len(periods)))
    examples = one_row_each(series, count)
    keys = {table.header(key): table.cells[key].take(examples).text().fill_null("") for key in rows.keys}
    known = [roles.named(table, name, "--known") for name in table.options.known]
    planned = [] if plan is None else table.find_all(*plan.headers.values())
    history = History(
        rows,
        grid,
        _sales(rows, grid, periods),
        pl.DataFrame(keys or {names.LONE_KEY: ["all"]}),
        known,
        planned,
    )
    for column in table.drop(rows.date, rows.target, *rows.keys).columns:
        history.add(column)
    now = int(np.flatnonzero(~np.isnan(history.sales).all(axis=0))[-1]) + 1
    return Panel(
        key_names=tuple(history.keys.columns),
        items=history.keys.with_columns(history.attributes),
        periods=periods.resized(now),
        sales=np.ascontiguousarray(history.sales[:, :now]),
        absent=~grid.present[:, :now],
        in_stock=None if history.in_stock is None else history.in_stock[:, :now],
        drivers=tuple(d if d.known else replace(d, values=d.values[:, :now]) for d in history.drivers),
        location=next(iter(names.among(keys, (*names.LOCATION, "file"))), None),
        gaps=table.options.gaps,
    )


def _sales(rows: Rows, grid: Grid, periods: Periods) -> Floats:
    table, sales = rows.table, grid.sums(rows.units)
    if not grid.one_each:
        totals = int(grid.present.sum())
        message = f"Added {counted(len(rows), 'row')} up to {totals:,} totals by key and {periods.freq}."
        table.note("added-up", message, len(rows) - totals, warn=not rows.lines and not table.options.id)
    if (empty := table.cells[rows.target].blank()).any():
        empty &= grid.positions <= grid.positions[~np.isnan(rows.units)].max()
    if empty.any():
        cells = f"{counted(empty.sum(), 'empty cell')} of '{table.header(rows.target)}'"
        message = f"Read {cells} as unknown, not as zero (first: row {table.rows[empty.argmax()]})."
        table.note("empty-cells", message, empty.sum(), warn=True)
    sales = per_period(sales, periods, table, rows.target)
    if (negative := sales < 0).any():
        message = f"Read {counted(negative.sum(), 'negative total')} as zero: returns do not lower demand."
        table.note("negative", message, negative.sum())
        sales[negative] = 0
    return sales


def _note_periods(panel: Panel, table: Table) -> None:
    periods, freq = panel.periods, panel.freq
    span = f"{counted(len(periods), freq)} from {periods.first} to {periods.date_of(len(periods) - 1)}"
    anchor = f", each dated by its {'last' if periods.ending else 'first'} day" if freq is Freq.WEEK else ""
    table.note("periods", f"{span}{anchor}.", len(periods))
    *before, last = np.nansum(panel.sales[:, -9:], axis=0)
    if freq is not Freq.DAY and len(before) == 8 and last < 0.5 * min(before) - 10:
        message = f"The last {freq} sold {last:,.0f} units, against a usual {np.median(before):,.0f}."
        table.note("low-last-period", f"{message} If it is not over yet, remove its rows.", warn=True)
