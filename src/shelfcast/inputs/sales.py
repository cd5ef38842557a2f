"""From the sales, plan and items to a panel."""

from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.core.periods import Freq, Periods
from shelfcast.inputs import availability, limits, lines, names, repeats, roles, wide
from shelfcast.inputs.cells import Cells, one_row_each
from shelfcast.inputs.clock import infer_periods
from shelfcast.inputs.cumulative import per_period
from shelfcast.inputs.dates import Calendar
from shelfcast.inputs.grid import Grid
from shelfcast.inputs.history import History, describe
from shelfcast.inputs.items import listed_as_live, marked_live, with_items
from shelfcast.inputs.keys import check_not_rounded
from shelfcast.inputs.lines import Rows
from shelfcast.inputs.options import INFER, ReadOptions
from shelfcast.inputs.plan import apply_plan
from shelfcast.inputs.record import Reading, Record, counted
from shelfcast.inputs.rollup import roll_up
from shelfcast.inputs.sources import Source
from shelfcast.inputs.table import Table, read_table

LONE_KEY, LONE_NAME = "series", "all"


def read_panel(
    sales: Source,
    *,
    plan: Source | None = None,
    items: Source | None = None,
    stock_history: Source | None = None,
    stock: Source | None = None,
    options: ReadOptions = INFER,
) -> Reading:
    """Read files or frames into a panel, with a record of all that was inferred and cleaned.

    ``stock`` is today's stock file. It may say which series are live, and which shops carry a new item.

    >>> frame = pl.DataFrame({"SKU": "007", "Week": ["2024-W01", "2024-W03"], "Qty": [4, 6]})
    >>> reading = read_panel(frame)
    >>> reading.panel.sales.tolist(), reading.options.settings()
    ([[4.0, nan, 6.0]], {'id': ['SKU'], 'date': 'Week', 'target': 'Qty', 'freq': 'week', 'week_starts': True})
    """
    record = Record()
    given = {"plan": plan, "items": items, "stock history": stock_history}
    tables = {
        what: _table(source, what, options, record) for what, source in given.items() if source is not None
    }
    panel, chosen = _read_sales(_table(sales, "sales", options, record), tables.get("plan"))
    if stock is not None:
        tables["stock"] = read_table(stock, "stock", options, Record())
    tables = {what: replace(table, options=chosen) for what, table in tables.items()}
    if "items" in tables:
        panel = with_items(
            panel, tables["items"], [tables[what] for what in ("plan", "stock") if what in tables]
        )
    if "stock history" in tables:
        panel = availability.with_stock_history(panel, tables["stock history"])
    live = listed_as_live(panel)
    for what in tables.keys() & {"items", "stock"}:
        live |= marked_live(panel, tables[what])
    if "plan" in tables:
        drivers, planned = apply_plan(panel, tables["plan"])
        panel, live = replace(panel, drivers=drivers), live | planned
    roles_now = {driver.name: describe(driver) for driver in panel.drivers}
    record.columns = [
        replace(c, role=roles_now.get(c.column, c.role)) if "known" in c.role else c for c in record.columns
    ]
    return Reading(replace(panel, live=live if live.any() else None), record, chosen)


def _table(source: Source, what: str, options: ReadOptions, record: Record) -> Table:
    table = read_table(source, what, options, record)
    ignored = [
        roles.named(table, name, "--ignore") for name in options.ignore if what == "sales" or table.find(name)
    ]
    for column in ignored:
        record.role(table.name, table.header(column), "left out: --ignore")
    return table.drop(*ignored)


def _read_sales(table: Table, plan: Table | None) -> tuple[Panel, ReadOptions]:
    options = table.options
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows. Check the export's date range and filters.")
    table, date = _long(table)
    target = roles.choose_target(table, date)
    if date == target:
        raise InputError(
            f"'{table.header(date)}' cannot be both the date and the target. Check --date and --target."
        )
    rows, calendar, are_lines = _rows(table, date, target)
    rows, are_lines = _sales_only(rows, are_lines)
    words = names.normalise(" ".join([table.header(date), *calendar.words]))
    panel = _panel(rows, are_lines, date, target, calendar.grain, words, plan)
    weekly = panel.freq is Freq.WEEK or options.freq is Freq.WEEK
    if options.freq not in (None, panel.freq) and options.freq:
        ending, panel = panel.periods.ending, roll_up(panel, options.freq, rows.table)
        ending = panel.periods.ending if panel.freq is Freq.WEEK else ending
    else:
        ending = panel.periods.ending
    _note_periods(panel, table)
    return panel, options.completed(
        id=[table.header(key) for key in rows.keys],
        date=table.header(date),
        target=wide.EVERY_COLUMN if table.options is not options else table.header(target),
        freq=panel.freq,
        date_order=options.date_order or calendar.order,
        week_ends=weekly and ending,
        week_starts=weekly and not ending,
    )


def _long(table: Table) -> tuple[Table, str]:
    """The table with a row per date, and its date column."""
    if "file" in table.options.id and "file" not in table.columns:
        stems = pl.Series([name.partition(".")[0] for name in table.files])
        table = table.with_column("file", Cells(stems, table.origins))
    if not (table.options.date and table.find(table.options.date)):
        table = wide.periods_to_rows(table, table.options.target or "sales")
    if not len(table):
        raise InputError(f"{table.name} has no figures under its periods. Check the export's filters.")
    table = roles.with_whole_dates(table)
    date = roles.choose_date(table)
    of_order = [
        date,
        *table.find_all(*names.STATUS, *names.CANCELLED, *names.CUSTOMER, *table.options.id[1:]),
    ]
    of_order = [c for c in of_order if c == date or c not in table.find_all(*names.ITEM, *names.VARIANT)]
    table = lines.completed_orders(table, [*of_order, *table.find_all(*names.LOCATION)])
    if not lines.order_column(table):
        labels = [date, *table.find_all(*names.LOCATION, *names.CATEGORY, *names.ITEM)]
        table = wide.filled_down(table, [column for column in table.columns[:3] if column in labels])
    return wide.items_to_rows(table, date), date


def _rows(table: Table, date: str, target: str) -> tuple[Rows, Calendar, bool]:
    """The rows that have a date and a key, and whether they are evidently order lines."""
    calendar = table.calendar(date, lenient=True)
    hours = calendar.hours
    if hours is not None and len(np.unique(hours[:10_000])) <= 2:  # one time of day, give or take summer time
        hours = None
    rows = Rows(table, [], calendar.days, hours, table.numbers(target, lenient=True))
    rows = rows.without(np.isnat(rows.days), "no-date", "without a date", warn=True)
    _require_sales(rows, target)
    are_lines = hours is not None or lines.order_column(table) is not None
    for name in table.options.id:
        if table.find(name) in (date, target):
            raise InputError(
                f"--id names '{name}', which is the date or the target. Name the product or shop."
            )
    keys = roles.choose_keys(rows.table.drop(date, target), rows.day_numbers, are_lines)
    for key in keys:
        check_not_rounded(rows.table, key)
        others = [rows.table.cells[other].ranked()[1] for other in keys if other != key]
        rows = replace(
            rows, table=roles.merge_spellings(rows.table, key, [*others, rows.day_numbers], are_lines)
        )
    optional = table.find_all(*names.VARIANT) if len(keys) > 1 else []
    rows = replace(rows, keys=keys)
    for key in (key for key in keys if key not in optional):
        rows = rows.without(
            rows.table.cells[key].blank(), "blank-keys", f"with a blank '{table.header(key)}'", warn=True
        )
    _require_sales(rows, target)
    for column, role in {date: "date", target: "units sold", **dict.fromkeys(keys, "key")}.items():
        table.record.role(table.name, table.header(column), role)
    return rows, calendar, are_lines


def _require_sales(rows: Rows, target: str | None = None) -> None:
    if np.isnan(rows.units).all():
        left_out = " ".join(f.message for f in rows.table.record.findings if f.message.startswith("Left out"))
        what = f"a date, a key and a number in '{rows.table.header(target)}'" if target else "a sale"
        raise InputError(
            f"{rows.table.name} has no row with {what}. {left_out} Check the export, --date and --target."
        )


def _sales_only(rows: Rows, are_lines: bool) -> tuple[Rows, bool]:
    rows = repeats.newest_files(rows)
    if repeats.repeats_a_date(rows):
        rows = repeats.once_each(rows, are_lines)
        are_lines = are_lines or (repeats.repeats_a_date(rows) and not _is_split(rows))
    rows = lines.paid_lines(rows)
    _require_sales(rows)
    if are_lines:
        rows = lines.net_of_cancellations(lines.goods_only(rows))
        _require_sales(rows)
        rows = lines.whole_days(rows)
    return rows, are_lines


def _is_split(rows: Rows) -> bool:
    """Whether rows of one key and date are parts of a total, such as its shops, or a few stray repeats."""
    table, days = rows.table, rows.day_numbers
    further = [c for c in table.find_all(*names.LOCATION, *names.VARIANT, *names.ITEM) if c not in rows.keys]
    return roles.distinct(table, rows.keys + further, days) > 0.98 * len(rows)


def _panel(
    rows: Rows, are_lines: bool, date: str, target: str, grain: Freq, words: str, plan: Table | None
) -> Panel:
    table, (series, count) = rows.table, rows.series()
    periods = infer_periods(rows, series, date, grain, words)
    limits.check_size(table.name, count, periods)
    grid = Grid(series, periods.position_of(rows.days).astype(np.int32), (count, len(periods)))
    sales = _sales(rows, grid, periods, are_lines, target)
    examples = one_row_each(series, count)
    keys = pl.DataFrame(
        {table.header(k): table.cells[k].take(examples).text().fill_null("") for k in rows.keys}
    )
    keys = keys if rows.keys else pl.DataFrame({LONE_KEY: [LONE_NAME]})
    known = [roles.named(table, name, "--known") for name in table.options.known]
    planned = table.find_all(*plan.headers.values()) if plan is not None else []
    history = History(
        rows, grid, sales, are_lines, known, planned, [group_numbers(keys, [k]) for k in keys.columns]
    )
    others, in_stock = table.drop(date, target, *rows.keys), None
    stock_columns = [column for column in others.find_all(*availability.COLUMNS) if column not in known]
    for column in stock_columns[:1]:
        shares, counts = availability.stocked_shares(table, column)
        in_stock = availability.credible(grid.means(shares), sales) if counts else grid.means(shares)
        table.record.role(table.name, table.header(column), "shows stock-outs")
    for column in others.drop(*stock_columns[:1]).columns:
        history.add(column)
    # Rows after the last sales figure carry only future drivers.
    now = int(np.flatnonzero(~np.isnan(sales).all(axis=0))[-1]) + 1
    location = names.find({key: key for key in keys.columns}, (*names.LOCATION, "file"))
    return Panel(
        key_names=tuple(keys.columns),
        items=keys.with_columns(history.attributes),
        periods=periods.resized(now),
        sales=np.ascontiguousarray(sales[:, :now]),
        absent=~grid.present[:, :now],
        in_stock=None if in_stock is None else in_stock[:, :now],
        drivers=tuple(d if d.known else replace(d, values=d.values[:, :now]) for d in history.drivers),
        location=next(iter(location), None),
        gaps=table.options.gaps,
    )


def _sales(rows: Rows, grid: Grid, periods: Periods, are_lines: bool, target: str) -> Floats:
    table, sales = rows.table, grid.sums(rows.units)
    if not grid.one_each:
        merged = len(rows) - int(grid.present.sum())
        message = f"Added {counted(len(rows), 'row')} up to {len(rows) - merged:,} totals by key and {periods.freq}."
        table.record.note(
            "added-up", table.name, message, merged, warn=not are_lines and not table.options.id
        )
    empty = table.cells[target].blank() & (grid.positions <= grid.positions[~np.isnan(rows.units)].max())
    if empty.any():
        message = (
            f"{counted(empty.sum(), 'empty cell')} of '{table.header(target)}' count as unknown, not as zero"
        )
        table.record.warn(
            "empty-cells",
            table.name,
            f"{message} (first: row {table.rows[empty.argmax()]}).",
            int(empty.sum()),
        )
    sales = per_period(sales, periods, table, target)
    if (negative := sales < 0).any():
        message = f"{counted(negative.sum(), 'negative total')} count as no sales, since returns do not lower demand."
        table.record.note("negative", table.name, message, int(negative.sum()))
        sales[negative] = 0
    return sales


def _note_periods(panel: Panel, table: Table) -> None:
    periods = panel.periods
    anchor = (
        f", each dated by its {'last' if periods.ending else 'first'} day" if panel.freq is Freq.WEEK else ""
    )
    span = f"from {periods.first} to {periods.date_of(len(periods) - 1)}{anchor}"
    table.record.note("periods", table.name, f"{counted(len(periods), panel.freq)} {span}.", len(periods))
    totals = np.nansum(panel.sales[:, -9:], axis=0)
    if panel.freq is not Freq.DAY and len(totals) == 9 and totals[-1] < 0.5 * totals[:-1].min() - 10:
        message = f"The last {panel.freq} sold {totals[-1]:,.0f} units, against a usual {np.median(totals[:-1]):,.0f}."
        table.record.warn("low-last-period", table.name, f"{message} If it is not over yet, remove its rows.")
