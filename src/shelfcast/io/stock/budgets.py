"""The open-to-buy file: what may be received in each month, by category."""

import numpy as np
import polars as pl

from shelfcast.core import column_names
from shelfcast.core.arrays import Ints
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.core.periods import Freq
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.core.supply import Budgets, Stock, attributes_by_key
from shelfcast.core.text import counted, listed
from shelfcast.inventory.merchandise import mean_by_key, or_items
from shelfcast.io.keys.matching import EVERYTHING, respelt, selectors
from shelfcast.io.stock.columns import amounts, column_of, name_unused
from shelfcast.io.tables.table import Table
from shelfcast.io.tables.wide import periods_to_rows

_AT_COST = (
    "budget",
    "budget_at_cost",
    "budget_cost",
    "cost_budget",
    "open_to_buy",
    "otb",
    "预算",
    "presupuesto",
)
_AT_RETAIL = ("budget_at_retail", "budget_retail", "retail_budget")
MAX_MONTHS = 120


def read_budgets(table: Table, panel: Panel, stock: Stock) -> Budgets:
    """A row has a ``month``, any attributes such as a category, and a ``budget`` or a ``budget_at_retail``.

    A row that leaves the attributes blank is for all the items that no row names.
    """
    table = periods_to_rows(table, "budget")
    if not len(table):
        raise InputError(f"{table.name} has no rows. It needs a month and a budget on each.")
    retail = None if table.find(*_AT_COST) else table.find(*_AT_RETAIL)
    column, dates = retail or table.require(*_AT_COST), table.require(*column_names.MONTH, *column_names.DATE)
    table.role(column, "budget")
    table.role(dates, "month")
    calendar, amount = table.calendar(dates), amounts(table, "budget", column)
    table.refuse(dates, np.isnat(calendar.days), "is no month. Write it like 2025-03.")
    if calendar.grain not in (Freq.DAY, Freq.MONTH):
        raise InputError(f"{table.name} has a budget for each {calendar.grain}. Give one for each month.")
    months = calendar.days.astype("M8[M]")
    month = (months - months.min()).astype(np.int64)
    table.refuse(
        dates, month >= MAX_MONTHS, f"is over {MAX_MONTHS // 12} years after the first month. Check it."
    )
    labels, of_key, of_row = _groups(table, panel, stock, table.drop(column, dates))
    again = ~pl.Series(of_row * MAX_MONTHS + month).is_first_distinct().to_numpy()
    table.refuse(
        dates, again & (of_row >= 0), "has a budget for these items on an earlier row too. Keep one."
    )
    by_group = np.full((2, of_key.max() + 2, month.max() + 1), np.nan)
    by_group[:, of_row, month] = amount, amounts(table, "received", column_of(table, "received"))
    name_unused(table, ())

    price = or_items(mean_by_key(stock, SellingPrices.from_panel(panel, 1).full), stock.families)
    price = or_items(np.fmax(stock.terms.price, price), stock.families)
    value, budgeted = price if retail else stock.terms.unit_cost, ~np.isnan(by_group[0, of_key]).all(axis=1)
    if len(lacking := np.flatnonzero(np.isnan(value) & budgeted & (stock.source < 0))):
        items = listed(" / ".join(key) for key in stock.keys[lacking[:6]].rows())
        raise InputError(
            f"There is no {'price' if retail else 'unit_cost'} for {counted(len(lacking), 'item')} "
            f"({items}), which {table.name} needs. Give one in the stock file or the items file."
        )
    first = months.min().astype("M8[D]").item()
    return Budgets(
        labels, of_key, first, by_group[0, of_key], np.nan_to_num(by_group[1, of_key]), value, bool(retail)
    )


def _groups(table: Table, panel: Panel, stock: Stock, rest: Table) -> tuple[pl.DataFrame, Ints, Ints]:
    """Each key's labels and group, which are those of the top of its chain, and each row's group or -1."""
    columns = selectors(rest, panel)
    if unknown := rest.drop(*columns.values()).find(*column_names.GROUPS, *column_names.LOCATION):
        raise InputError(
            f"{table.name} gives budgets by '{table.header(unknown)}', which neither the sales nor the items "
            f"have. Add the column to the items file, or use {listed(panel.attributes.columns, 12, 'or')}."
        )
    if not columns:
        return pl.DataFrame(), np.zeros(len(stock), np.int64), np.zeros(len(table), np.int64)
    own = attributes_by_key(panel.items.select(list(columns)), stock.of_series, stock.source)
    own = own.with_columns(stock.keys.select(name for name in columns if name in stock.keys))[stock.families]
    for name, column in columns.items():
        table.role(column, f"names items by '{name}'")
    rows = pl.DataFrame({name: respelt(table.text(column), own[name]) for name, column in columns.items()})
    rows = rows.select(
        pl.when(~pl.col(name).str.contains(f"(?i){EVERYTHING}")).then(name) for name in columns
    )
    blanks = rows.select(pl.sum_horizontal(pl.all().is_null())).to_series().to_numpy()
    table.refuse(None, (blanks > 0) & (blanks < rows.width), f"fill in all of {listed(columns)}, or none.")
    numbers = group_numbers(pl.concat([own, rows]), own.columns)
    named = pl.Series(np.isin(numbers[: len(own)], numbers[len(own) :]))
    # Without a row for the rest, the other items keep their own labels and have no budget.
    labels = own.select(pl.when(named | (not blanks.any())).then(name).alias(name) for name in own.columns)
    numbers = group_numbers(pl.concat([labels, rows]), own.columns)
    groups, of_key = np.unique(numbers[: len(own)], return_inverse=True)
    matched = np.isin(numbers[len(own) :], groups)
    first = next(iter(columns.values()))
    if not matched.any():
        table.refuse(
            first,
            ~matched,
            f"names no item that is bought. Use {listed(own[:, 0].drop_nulls().unique().sort(), last='or')}.",
        )
    table.warn_rows(~matched & (blanks == 0), "unmatched-keys", "A budget names no item that is bought")
    return labels, of_key, np.where(matched, np.searchsorted(groups, numbers[len(own) :]), -1)
