"""Which order lines are demand. Cancelled lines, returns, write-offs and postage are not."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core import vocabulary
from shelfcast.core.arrays import Bools, Ints
from shelfcast.core.text import counted, listed
from shelfcast.io.sales import statuses
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.tables.cells import Cells, number_rows
from shelfcast.io.tables.table import Table

_NOT_GOODS = vocabulary.cells("not_goods")
# Excel keeps a bare time on the last day of 1899.
_CLOCK = r"^(1899-12-3\d )?\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$"
_MIN_ORDERS = 5  # more than this many must start at the same line number
_MIN_TIMES = 30  # a column with no known name needs more distinct times than opening hours would have
_LOOK_BACK_LINES = 200  # bounds the search for the line that a cancellation undoes
# The last day was cut short if nearly all of a week or more of days went on later, with many of their lines.
_MIN_DAYS, _LATER_DAYS, _LATER_LINES = 7, 0.9, 0.2
_ANONYMOUS = r"^(0|na|n/a|nan|null|none|guest)$"


def order_column(table: Table) -> str | None:
    """The column of order numbers."""
    found = table.find_all(*names.ORDER)
    found += table.find_all(*names.BARE_NUMBER) if table.find(*names.UNITS) else []
    return next((column for column in found if column not in map(table.find, table.options.id)), None)


def numbers_lines(table: Table, column: str) -> bool:
    """Whether a column such as "Item #" counts the lines of each order, as 1, 2, 3 or 10, 20, 30."""
    order = order_column(table)
    if order is None or not table.cells[column].as_text().matches(r"^0*\d{1,4}$").all():
        return False
    frame = pl.DataFrame({"order": table.text(order), "line": table.numbers(column)})
    orders = frame.group_by("order").agg(first=pl.min("line"), lines=pl.len())
    return len(orders) > _MIN_ORDERS and bool(orders["first"].n_unique() == 1 and (orders["lines"] > 1).any())


def time_column(table: Table) -> str | None:
    """Times of day beside the dates. A few different ones under another name may be opening hours."""
    for column, cells in table.cells.items():
        enough = len(cells.values) > (2 if column in names.TIME else _MIN_TIMES)
        enough = enough and not cells.values.dtype.is_numeric()
        if enough and cells.take(slice(50)).as_text().matches(_CLOCK).all():
            return column
    return None


def completed_orders(table: Table, date: str) -> Table:
    """Give every line of an order the date, status and shop that stand only on its first line."""
    order = str(order_column(table))
    # Some systems leave even the number blank after an order's first line.
    follows = table.blank(order) & table.blank(date)
    if follows.any() and not follows[0]:
        table = table.with_column(order, table.cells[order].filled_down(~follows))
    asked = [c for c in table.find_all(*table.options.id) if c not in table.find_all(*names.OF_THE_ITEM)]
    shared = table.find_all(*names.CANCELLED, *names.CUSTOMER, *names.LOCATION)
    for column in dict.fromkeys([date, *statuses.status_columns(table), *shared, *asked]):
        if (blank := table.blank(column)).any() and not blank.all():
            # Two shops' files may number their orders alike.
            texts = {"order": table.text(order), "value": table.text(column)}
            frame = pl.DataFrame({"file": table.origins, **texts})
            given = pl.when(pl.col("order").is_not_null()).then(pl.col("value").max().over("file", "order"))
            table = table.with_column(
                column, Cells.from_series(frame.select(pl.coalesce("value", given)).to_series())
            )
    return table


def names_a_fee(cells: Cells) -> Bools:
    """Lines for postage, tips and the like."""
    return cells.says(_NOT_GOODS)


def goods_only(rows: SalesRows) -> SalesRows:
    """Leave out postage and fees, and lines that correct the stock: they have no price and no customer."""
    table, series, count = rows.table, rows.series, rows.series_count
    named = np.zeros(len(rows), np.bool_)
    goods = [key for key in rows.keys if key not in table.find_all(*names.LOCATION, *names.VARIANT)]
    for column in {*goods, *table.find_all(*names.DESCRIPTION)}:
        named |= names_a_fee(table.cells[column])
    fees = (2 * np.bincount(series, named, count) > np.bincount(series))[series] if goods else named
    if fees.any() and not fees.all():
        codes = table.take(fees).text(goods[0]).unique().sort().to_list() if goods else []
        rows = rows.without(fees, "not-goods", f"of postage and fees {listed(codes, 12)}".strip())
    table = rows.table
    if (price := table.find(*names.PRICE)) is None or not table.holds_numbers(price):
        return rows
    customer = _customers(table)
    nobody = np.zeros(len(rows), np.bool_) if customer is None else customer < 0
    free = table.numbers(price, lenient=True) == 0
    return rows.without(
        free & ((rows.units < 0) | nobody), "write-offs", "of stock write-offs and corrections"
    )


def net_of_cancellations(rows: SalesRows) -> SalesRows:
    """Take each negative line off the order that it cancels. Those that cancel none are returns.

    A line cancels the latest earlier one for the same item that is at least as large, an equal one first.
    That line must be of the same order, or else of the same customer and day. If the negative line is marked
    as a cancellation, it may be of any day.
    """
    negative = rows.units < 0
    if not negative.any():
        return rows
    series, units, days = rows.series, rows.units.copy(), rows.day_numbers
    time = days + (0 if rows.hours is None else rows.hours / 24)
    order, customer, marked = order_column(rows.table), _customers(rows.table), _marked(rows.table)
    links = [] if order is None else [(_ids(rows.table, order), np.ones(len(rows), np.bool_))]
    links += [] if customer is None else [(customer, marked)]
    # Lines with no customer count as those of one customer, on the same day only.
    anonymous = np.zeros(len(rows), np.int64) if customer is None else np.where(customer < 0, 0, -1)
    links.append((anonymous, np.zeros(len(rows), np.bool_)))
    for link, any_day in links:
        group = number_rows([series, link + 1], len(rows))[0]
        involved = np.flatnonzero((link >= 0) & np.isin(group, group[units < 0]))
        sold: dict[int, list[int]] = defaultdict(list)
        for row in involved[np.lexsort((-units[involved], time[involved]))].tolist():
            earlier = sold[group[row]]
            if units[row] > 0:
                earlier.append(row)
            elif units[row] < 0:
                near = [r for r in earlier[:-_LOOK_BACK_LINES:-1] if any_day[row] or days[r] == days[row]]
                large = [r for r in near if units[r] >= -units[row]]
                if fits := [r for r in large if units[r] == -units[row]] or large:
                    units[fits[0]], units[row] = units[fits[0]] + units[row], 0
    if (matched := negative & (units == 0)).any():
        message = f"Took {counted(matched.sum(), 'cancellation')} off their orders"
        message += f", with {counted(-rows.units[matched].sum(), 'unit')}."
        rows.table.note("cancellations", message, matched.sum())
    rows = replace(rows, units=units).take((units != 0) | (rows.units == 0))
    return rows.without(rows.units < 0, "returns", "of returns, which do not lower demand")


def _marked(table: Table) -> Bools:
    """Lines that are cancellations by their status, or by an invoice number such as C536379."""
    marked = statuses.cancellations(table)
    if order := order_column(table):
        marked |= table.matches(order, r"^C-?\d")
    return marked


def _customers(table: Table) -> Ints | None:
    """A number per customer and -1 for none, if most lines have one."""
    known = (_ids(table, column) for column in table.find_all(*names.CUSTOMER))
    return next((ids for ids in known if len(ids) and (ids >= 0).mean() > 0.5), None)


def _ids(table: Table, column: str) -> Ints:
    cells = table.cells[column]
    return np.where(cells.blank() | cells.matches(_ANONYMOUS), -1, cells.ranked()[1])


def whole_days(rows: SalesRows) -> SalesRows:
    """Leave out a last day that the export cut short, as shown by the time at which its lines stop."""
    last = rows.days == rows.days.max()
    if rows.hours is None or len(earlier := np.unique(rows.days[~last])) < _MIN_DAYS:
        return rows
    stop = rows.hours[last].max()
    later = (rows.hours > stop) & ~last
    usually_later = len(np.unique(rows.days[later])) > _LATER_DAYS * len(earlier)
    if not usually_later or later.sum() < _LATER_LINES * (~last).sum():
        return rows
    clock = f"{int(stop):02}:{int(stop % 1 * 60):02}"
    what = f"of {rows.days.max()}, which stops at {clock} and is forecast instead"
    return rows.without(last, "part-period", what)
