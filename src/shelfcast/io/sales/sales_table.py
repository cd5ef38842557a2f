"""From the sales table as it was saved to the rows that are sales."""

from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Floats
from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option
from shelfcast.io.keys.matching import check_not_rounded
from shelfcast.io.parsing.dates import hours_of
from shelfcast.io.sales import column_roles, duplicates, key_inference, order_lines, statuses
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.sales.stray_dates import without_strays
from shelfcast.io.sales.target import choose_target, with_units
from shelfcast.io.sales.units_of_measure import in_one_unit
from shelfcast.io.tables import outlines, sections, wide
from shelfcast.io.tables.cells import Cells
from shelfcast.io.tables.table import Table

_TOTALS_SHARE = 0.98  # totals have this share of distinct keys and dates, allowing for stray repeats
_MAX_RETURNS = 10  # negative figures beyond this many, and twice the positive ones, are not returns


def sales_rows(table: Table) -> SalesRows:
    """Choose the date, the target and the key, and leave out what is no sale or is there twice."""
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows. Check the export's date range and filters.")
    rows = _keyed(_dated(*_long(table)))
    rows = duplicates.newest_files(rows)
    if duplicates.repeats_a_date(rows):
        rows = duplicates.once_each(rows)
        rows = replace(rows, lines=rows.lines or not _are_totals(rows))
    rows = in_one_unit(without_strays(_with_sales(statuses.paid_lines(rows))))
    if rows.lines:
        rows = _with_sales(order_lines.goods_only(rows))
        rows = order_lines.whole_days(_with_sales(order_lines.net_of_cancellations(rows)))
    return rows


def _long(table: Table) -> tuple[Table, str]:
    """The table in long form, with a date and all its labels on every row, and the column of dates."""
    options = table.options
    if "file" in options.id and "file" not in table.columns:
        stems = pl.Series([name.partition("#")[2] or name.partition(".")[0] for name in table.files])
        table = table.with_column("file", Cells(stems, table.origins.astype(np.int32)))
    if not (options.date and table.find(options.date) and table.holds_dates(str(table.find(options.date)))):
        table = wide.periods_to_rows(table, options.target or "sales")
    if not len(table):
        raise InputError(f"{table.name} has no figures under its periods. Check the export's filters.")
    table = column_roles.with_whole_dates(outlines.without_outline(wide.measures_to_columns(table)))
    date = column_roles.choose_date(table)
    table = with_units(table, date)
    if order_lines.order_column(table):
        return sections.only_wanted(order_lines.completed_orders(table, date)), date
    labels = [date, *table.find_all(*options.id, *names.LOCATION, *names.CATEGORY, *names.ITEM)]
    table = wide.filled_down(table, [column for column in table.columns[:3] if column in labels])
    return sections.only_wanted(wide.items_to_rows(table, date)), date


def _dated(table: Table, date: str) -> SalesRows:
    target = choose_target(table, date)
    if date == target or {date, target} & set(map(table.find, table.options.id)):
        raise InputError(
            f"{option('id')}, {option('date')} and {option('target')} name the same column twice. Give each "
            "its own."
        )
    calendar = table.calendar(date, lenient=True)
    if calendar.hours is None and (clock := order_lines.time_column(table)):
        times = table.cells[clock].as_text()
        hours = hours_of(times.values)
        calendar = replace(calendar, hours=None if hours is None else times.spread(hours))
    # Some programs write every date with the same time of day, or with two because of summer time.
    timed = calendar.hours is not None and pl.Series(calendar.hours).n_unique() > 2
    order = table.options.date_order or calendar.order
    table = replace(table, options=table.options.completed(date_order=order))
    rows = SalesRows(
        table,
        date,
        target,
        days=calendar.days,
        hours=calendar.hours if timed else None,
        units=_signed_as_sales(table, target),
        grain=calendar.grain,
        words=names.normalise(" ".join([table.header(date), *calendar.words, *_side(table, date)])),
        lines=timed or order_lines.order_column(table) is not None,
    )
    table.role(date, "date")
    table.role(target, "units sold")
    return _with_sales(rows.without(np.isnat(rows.days), "no-date", "without a date", warn=True))


def _side(table: Table, date: str) -> list[str]:
    """Dates under "from" start their periods, and those under "to" end them."""
    sides = {"start": names.START, "end": names.END}
    return [side for side, spellings in sides.items() if date in table.find_all(*spellings)]


def _signed_as_sales(table: Table, target: str) -> Floats:
    """A stock ledger writes sales as negative movements, and receipts as positive ones."""
    units, header = table.numbers(target, lenient=True), table.header(target)
    negative, positive = np.count_nonzero(units < 0), np.count_nonzero(units > 0)
    if negative > 2 and not positive:
        table.warn("negated", f"All of '{header}' is negative, so it is read as units going out.")
        return 0 - units
    if negative > _MAX_RETURNS + 2 * positive:
        raise InputError(
            f"{table.name}: {negative:,} figures of '{header}' are negative and only {positive:,} positive, "
            "as in a ledger of stock movements. Export the sales alone, or name another column with "
            f"{option('target')}."
        )
    return units


def _keyed(rows: SalesRows) -> SalesRows:
    table, days = rows.table, rows.day_numbers
    keys = key_inference.choose_keys(table.drop(rows.date, rows.target), days, rows.lines)
    for key in keys:
        check_not_rounded(table, key)
        table = key_inference.merge_spellings(table, key, keys, days, rows.lines)
        table.role(key, "key")
    rows = replace(rows, table=table, keys=tuple(keys))
    # Not every item has a size, nor every web order a shop.
    optional = table.find_all(*names.VARIANT, *names.LOCATION) if len(keys) > 1 else []
    for key in (key for key in keys if key not in optional):
        blank = rows.table.blank(key)
        rows = rows.without(blank, "blank-keys", f"with a blank '{table.header(key)}'", warn=True)
    return _with_sales(rows)


def _are_totals(rows: SalesRows) -> bool:
    """Whether rows are totals by period, perhaps split more finely than the key, with few stray repeats."""
    table = rows.table
    finer = table.drop(*rows.keys).find_all(*names.LOCATION, *names.VARIANT, *names.ITEM)
    returns = (rows.units < 0).any() and not (rows.units == 0).any()
    share = column_roles.distinct(table, [*rows.keys, *finer], rows.day_numbers) / len(rows)
    return share == 1 or (share > _TOTALS_SHARE and not returns)


def _with_sales(rows: SalesRows) -> SalesRows:
    """The rows as they are, unless the cleaning has left no sale at all."""
    if np.isnan(rows.units).all():
        table = rows.table
        left_out = "".join(f" {message}" for message in table.log.left_out)
        raise InputError(
            f"{table.name} has no sale with a date in '{table.header(rows.date)}' and a number in "
            f"'{table.header(rows.target)}'.{left_out} Check the export, {option('date')} and "
            f"{option('target')}."
        )
    return rows
