"""How much of each period had stock: from a flag or a count in the sales, or from a stock history."""

from dataclasses import replace

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Floats, carry_forward
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.io.keys.matching import match_keys
from shelfcast.io.sales import column_roles
from shelfcast.io.sales.grid import Grid
from shelfcast.io.tables.cells import number_rows, one_row_each
from shelfcast.io.tables.table import Table
from shelfcast.io.tables.wide import periods_to_rows

COLUMNS = (*names.IN_STOCK, *names.OUT_OF_STOCK, *names.STOCK_LEVEL)
_OFTEN_FULL = 0.2  # a column is a percentage, not a count, if so many of its values are exactly 100


def stocked_shares(table: Table, column: str) -> tuple[Floats, bool]:
    """Each row's share of its period with stock, and whether that comes from a count at one moment."""
    counts_outs = column in table.find_all(*names.OUT_OF_STOCK)
    out = table.matches(column, r"^(out|sold out|oos|esaurito|缺货|无货)")
    if out.any() and not table.holds_numbers(column):
        numbers = np.where(table.blank(column), np.nan, out if counts_outs else ~out)
    else:
        numbers = table.numbers(column, lenient=True)
    most = np.fmax.reduce(numbers, initial=0)
    if counts_outs:
        return 1 - (np.nan_to_num(numbers) / (100 if most > 1 else 1)).clip(0, 1), False
    flagged = column in table.find_all(*names.IN_STOCK)
    if flagged and most <= 1:
        return numbers.clip(0, 1), False
    if flagged and most == 100 and (numbers == 100).mean() > _OFTEN_FULL:
        return numbers.clip(0, 100) / 100, False
    return np.where(np.isnan(numbers), np.nan, numbers > 0), True


def credible(shares: Floats, sales: Floats) -> Floats:
    """Make the share unknown where a period has sales and a count of zero, as it had stock for a time."""
    return np.where((shares == 0) & (sales > 0), np.nan, shares).astype(np.float32)


def with_stock_history(panel: Panel, table: Table) -> Panel:
    """Take ``in_stock`` from past stock counts or flags. A count of zero holds until the next count."""
    table = column_roles.with_whole_dates(periods_to_rows(table, "stock"))
    column, date = table.find(*COLUMNS, *names.UNITS), column_roles.date_column(table)
    if column is None or date is None:
        raise InputError(
            f"{table.name} needs the keys, a column 'date' and a column 'on_hand' or 'in_stock'."
        )
    days = table.calendar(date, lenient=True).days
    positions = panel.periods.position_of(np.where(np.isnat(days), panel.periods.starts(-1), days))
    within = (positions >= 0) & (positions < len(panel.periods))
    if not within.any():
        span = f"{panel.periods.first} to {panel.periods.ends()[-1]}"
        raise InputError(
            f"{table.name} has no date within the sales, {span}. Export the stock for those dates."
        )
    table, days, positions = table.take(within), days[within], positions[within]
    match, (shares, counts) = match_keys(table.drop(column, date), panel), stocked_shares(table, column)
    key_day, size = number_rows([match.of_row, (days - days.min()).astype(np.int32)], len(table))
    anywhere, rows = Grid(key_day, 0 * key_day, (size, 1)).largest(shares)[:, 0], one_row_each(key_day, size)
    shape = (int(match.of_row.max()) + 2, len(panel.periods))  # the last row serves the series not named
    in_stock = Grid(match.of_row[rows], positions[rows], shape).means(anywhere)[match.of_series]
    if counts:
        between = np.isnan(in_stock) & ~np.isnan(carry_forward(in_stock[:, ::-1])[:, ::-1])
        latest = carry_forward(np.where(np.isnan(in_stock) & (panel.sales > 0), 1, in_stock))
        in_stock = credible(np.where(between & (latest == 0), 0, in_stock), panel.sales)
    table.role(date, "date")
    table.role(column, "shows stock-outs")
    if panel.in_stock is not None:
        in_stock = np.where(np.isnan(in_stock), panel.in_stock, in_stock)
    return replace(panel, in_stock=in_stock)
