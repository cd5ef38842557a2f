"""From the rows of the sales to a panel."""

from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Floats
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.core.text import counted
from shelfcast.io.sales.cumulative import per_period
from shelfcast.io.sales.driver_columns import ColumnSorter
from shelfcast.io.sales.frequency import infer_periods
from shelfcast.io.sales.grid import Grid
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.tables import limits
from shelfcast.io.tables.cells import looked_up, one_row_each
from shelfcast.io.tables.table import Table, named

# The last period looks unfinished if it sold less than this share of each of the periods before it.
_LOW_SHARE, _COMPARED_PERIODS = 0.5, 8
_CHANCE_UNITS = 10  # and by this many units more, which small totals can lack by chance


def sales_panel(rows: SalesRows, plan: Table | None) -> Panel:
    """The sales in their own periods. Rows after the last sales figure carry only future drivers."""
    table, series, count = rows.table, rows.series, rows.series_count
    periods = infer_periods(rows, series)
    limits.check_size(table.name, count, periods)
    days = rows.days.min() + np.arange(rows.day_numbers.max() + 1).astype("m8[D]")
    each_day = periods.position_of(days).astype(np.int32)
    grid = Grid(series, looked_up(each_day, rows.day_numbers), (count, len(periods)))
    examples = one_row_each(series, count)
    keys = {table.header(key): table.cells[key].take(examples).text().fill_null("") for key in rows.keys}
    known = [named(table, name, "known") for name in table.options.known]
    planned = [] if plan is None else table.find_all(*plan.headers.values())
    key_table = pl.DataFrame(keys or {names.LONE_KEY: ["all"]})
    sorter = ColumnSorter(rows, grid, _sales(rows, grid, periods), key_table, known, planned)
    for column in table.drop(rows.date, rows.target, *rows.keys).columns:
        sorter.add(column)
    now = int(np.flatnonzero(~np.isnan(sorter.sales).all(axis=0))[-1]) + 1
    return Panel(
        key_names=tuple(sorter.keys.columns),
        items=sorter.keys.with_columns(sorter.attributes),
        periods=periods.resized(now),
        sales=np.ascontiguousarray(sorter.sales[:, :now]),
        absent=~grid.present[:, :now],
        in_stock=None if sorter.in_stock is None else sorter.in_stock[:, :now],
        drivers=tuple(d if d.known else replace(d, values=d.values[:, :now]) for d in sorter.drivers),
        location=next(iter(names.among(keys, (*names.LOCATION, "file"))), None),
        gaps=table.options.gaps,
    )


def _sales(rows: SalesRows, grid: Grid, periods: Periods) -> Floats:
    table, sales = rows.table, grid.sums(rows.units)
    if not grid.one_each:
        totals = int(grid.present.sum())
        message = f"Added {counted(len(rows), 'row')} up to {totals:,} totals by key and {periods.freq}."
        table.note("added-up", message, len(rows) - totals, warn=not rows.lines and not table.options.id)
    if (empty := table.blank(rows.target)).any():
        empty &= grid.positions <= grid.positions[~np.isnan(rows.units)].max()
    if empty.any():
        cells = f"{counted(empty.sum(), 'empty cell')} of '{table.header(rows.target)}'"
        message = f"Read {cells} as unknown, not as zero (first: row {table.rows[empty.argmax()]})."
        table.warn("empty-cells", message, empty.sum())
    sales = per_period(sales, periods, table, rows.target)
    if (negative := sales < 0).any():
        message = f"Read {counted(negative.sum(), 'negative total')} as zero: returns do not lower demand."
        table.note("negative", message, negative.sum())
        sales[negative] = 0
    return sales


def note_periods(panel: Panel, table: Table) -> None:
    periods, freq = panel.periods, panel.freq
    span = f"{counted(len(periods), freq)} from {periods.first} to {periods.date_of(len(periods) - 1)}"
    anchor = f", each dated by its {'last' if periods.ending else 'first'} day" if freq is Freq.WEEK else ""
    table.note("periods", f"{span}{anchor}.", len(periods))
    *before, last = np.nansum(panel.sales[:, -_COMPARED_PERIODS - 1 :], axis=0)
    comparable = freq is not Freq.DAY and len(before) == _COMPARED_PERIODS
    if comparable and last < _LOW_SHARE * min(before) - _CHANCE_UNITS:
        message = f"The last {freq} sold {last:,.0f} units, against a usual {np.median(before):,.0f}."
        table.warn("low-last-period", f"{message} If it is not over yet, remove its rows.")
