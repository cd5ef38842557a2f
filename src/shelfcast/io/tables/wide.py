"""Tables with a column per period or per item, and pivots that leave repeated labels blank."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import InputError
from shelfcast.core.text import counted, listed
from shelfcast.io.options import EVERY_COLUMN
from shelfcast.io.parsing.dates import Stamp
from shelfcast.io.parsing.numbers import read_numerals
from shelfcast.io.tables import layout
from shelfcast.io.tables.cells import Cells, count_rows, number_rows, one_row_each
from shelfcast.io.tables.sections import with_sections
from shelfcast.io.tables.table import Table

MIN_BLANK_SHARE = 0.3  # a label that is written once for each block of rows leaves at least so many blank
_MIN_ITEM_COLUMNS = 4  # fewer columns of unknown numbers, with no total beside them, may be measures


def periods_to_rows(table: Table, value: str) -> Table:
    """A table with a column per period as one with a row per period; any other table as it is.

    Words around the periods, as in "Jan 2024 units" and "Jan 2024 price", name a column each. Without such
    words the column is called ``value``.

    >>> from shelfcast.io.tables.table import read_table
    >>> table = read_table(pl.DataFrame({"sku": ["A"], "2024-01": [3], "2024-02": [0]}))
    >>> long = periods_to_rows(table, "sales")
    >>> long.columns, long.numbers("sales").tolist()
    (('sku', 'date', 'sales'), [3.0, 0.0])
    """
    stamps = {table.columns[at]: s for at, s in layout.period_columns(list(table.headers.values())).items()}
    if not stamps or _is_long(table, stamps):
        return table
    guessed = [column for column, stamp in stamps.items() if names.PLANNED.search(stamp.words)]
    if value == "sales" and len(guessed) < len(stamps):
        for column in guessed:
            table.role(column, "left out: a forecast or budget")
        table, stamps = table.drop(*guessed), {c: stamp for c, stamp in stamps.items() if c not in guessed}
    measures: dict[str, dict[object, str]] = {}
    repeats = len({replace(stamp, words="") for stamp in stamps.values()}) < len(stamps)
    for column, stamp in stamps.items():
        named = repeats or names.kind_of(stamp.words) is not Kind.OTHER
        block = measures.setdefault(stamp.words if named else "", {})
        if block.setdefault(replace(stamp, words=""), column) != column:
            raise InputError(
                f"{table.name} has two columns for '{table.header(column)}'. Remove or rename one."
            )
    table = _unfolded(table, list(stamps))
    periods = {period: column for block in measures.values() for period, column in block.items()}
    labels = filled_down(table.drop(*stamps, *_summaries(table.drop(*stamps), after=stamps, whole=table)))
    labels = with_sections(labels, [table.cells[column] for column in stamps])
    long = labels.take(np.tile(np.arange(len(table)), len(periods)))
    texts = pl.Series([table.header(column) for column in periods.values()])
    dates = Cells(texts, np.repeat(np.arange(len(periods), dtype=np.int32), len(table)))
    long, filled = long.with_column("date", dates), np.zeros(len(long), np.bool_)
    for words, block in measures.items():
        parts = [table.cells[block[p]] if p in block else Cells.blanks(len(table)) for p in periods]
        cells = Cells.joined(parts)
        long = long.with_column(names.normalise(words) or value, cells, words or value)
        filled |= _rows_meant(cells, len(table))
    message = f"A column per period: {counted(len(periods), 'period')} from '{texts[0]}' to '{texts[-1]}'."
    table.note("wide", message, len(periods))
    return measures_to_columns(long.take(filled), value)


def _is_long(table: Table, stamps: dict[str, Stamp]) -> bool:
    """Whether rows have a date of their own, so that a column such as "sales w-1" is no period."""
    rest = table.drop(*stamps)
    dates = rest.find_all(*names.DATE)[:1]
    if not any(stamp.year for stamp in stamps.values()) and all(stamp.words for stamp in stamps.values()):
        dates += rest.drop(*rest.find_all(*chain(*names.LISTING.values()))).columns
    return any(map(table.holds_dates, dates))


def items_to_rows(table: Table, date: str) -> Table:
    """A table with a row per date and a column per item as a long one; any other table as it is."""
    others = table.drop(date, *table.find_all(*names.CALENDAR)).columns
    totals = [c for c in others if layout.is_total(table.header(c))]
    unknown = [c for c in others if c not in totals and not names.is_known(table.header(c))]
    drivers = [c for c in others if table.kind(c) is not Kind.OTHER]
    told = table.options.target == EVERY_COLUMN
    if not told and (table.options.target or len(unknown) + len(totals) + len(drivers) != len(others)):
        return table
    items = [c for c in unknown if not names.MONEY.search(c) and table.holds_numbers(c)]
    measures = any(names.UNITS_WORD.search(c) or names.NOT_SOLD.search(c) for c in items)
    evident = len(items) == len(unknown) >= (2 if totals else _MIN_ITEM_COLUMNS) and not measures
    if not items or not (told or evident):
        return table
    long = table.drop(*items, *totals).take(np.tile(np.arange(len(table)), len(items)))
    item = np.repeat(np.arange(len(items), dtype=np.int32), len(table))
    sales = Cells.joined([table.cells[column] for column in items])
    long = long.with_column("item", Cells(pl.Series([table.header(c) for c in items]), item))
    table.note("wide", f"A column per item: {listed(map(table.header, items))}.", len(items))
    long = long.with_column("sales", sales).take(_rows_meant(sales, len(items), by_column=True))
    return replace(long, options=table.options.completed(target=EVERY_COLUMN))


def filled_down(table: Table, columns: list[str] | None = None) -> Table:
    """Repeat labels that a pivot or merged cells give only on the first row of their block."""
    for column in table.columns[:-1] if columns is None else columns:
        blank, place = table.blank(column), table.columns.index(column)
        if not len(table) or blank[0] or blank.mean() < MIN_BLANK_SHARE:
            continue
        # Each block comes once within the labels to its left, and more than one has several rows.
        heads = table.take(~blank)
        blocks = count_rows([heads.codes(c) for c in table.columns[: place + 1]], len(heads))
        long_blocks = (blank[1:] & ~blank[:-1]).sum()
        inner = any(not table.blank(other).any() for other in table.columns[place + 1 :])
        if inner and blocks == len(heads) and long_blocks >= min(2, blocks):
            table = table.with_column(column, table.cells[column].filled_down(~blank))
            message = f"Blank cells of '{table.header(column)}' repeat the label above them."
            table.note("filled-down", message, blank.sum())
    return table


def _unfolded(table: Table, periods: list[str]) -> Table:
    """Excel's compact pivots list each group, with its subtotal, above its items in one column of labels."""
    if (labels := table.find(*names.ROW_LABELS)) is None or len(table) < 3:
        return table
    figures = np.nan_to_num(np.column_stack([table.numbers(column, lenient=True) for column in periods]))
    levels = np.zeros(len(table), np.int64)
    waiting: dict[int, Floats] = {}  # at each level, the sum of the rows that have no group yet
    for row in reversed(range(len(table))):
        if waiting and np.allclose(figures[row], waiting[lowest := min(waiting)]):
            levels[row] = lowest + 1
            del waiting[lowest]
        waiting[levels[row]] = waiting.get(levels[row], 0) + figures[row]
    if len(waiting) > 1 or not levels[0]:
        return table
    for level in range(levels[0], 0, -1):
        group = table.cells[labels].filled_down(levels == level)
        table = table.with_column(f"group_{levels[0] - level + 1}", group)
    return table.without(levels > 0, "total-rows", "of subtotals")


def _summaries(labels: Table, after: Collection[str], whole: Table) -> list[str]:
    """Totals and averages beside the periods. As attributes they would leak the whole history."""
    first = whole.columns.index(next(iter(after)))
    keys = labels.find_all(*labels.options.id, *names.ITEM, *names.LOCATION)
    figures = [column for column in labels.drop(*keys).columns if labels.holds_numbers(column)]
    summaries = [
        c for c in figures if c in whole.columns[first:] or layout.is_total(labels.header(c)) or "total" in c
    ]
    for column in summaries:
        whole.role(column, "left out: sums up the periods")
    return summaries


def _rows_meant(cells: Cells, series: int, by_column: bool = False) -> Bools:
    """Which cells of a wide table become rows.

    Where no zeros are written, a blank is an absent row. Otherwise a blank between two figures is unknown.
    """
    text = cells.as_text()
    numerals = read_numerals(text.values)
    filled = ~text.spread(numerals.blank)
    if not (numerals.with_point == 0).any():
        return filled
    axis = int(by_column)
    grid = filled.reshape((series, -1) if by_column else (-1, series))
    begun = np.logical_or.accumulate(grid, axis)
    return np.asarray(begun & np.flip(np.logical_or.accumulate(np.flip(grid, axis), axis), axis)).ravel()


def measures_to_columns(long: Table, value: str | None = None) -> Table:
    """A table with a row for each measure, such as units and price, as one with a column for each."""
    column, value = long.find(*names.MEASURE), value or long.find(*names.MEASURED)
    if column is None or value is None or value not in long.columns or not len(long):
        return long
    measures, of_row = long.cells[column].ranked()
    labels = long.drop(column, value)
    groups, count = number_rows([cells.ranked()[1] for cells in labels.cells.values()], len(long))
    if not any(map(names.is_known, measures)) or count_rows([groups, of_row], len(long)) < len(long):
        return long
    labels = labels.take(one_row_each(groups, count))
    values = Cells.joined([long.cells[value], Cells.blanks(1)])
    for place, measure in enumerate(measures):
        rows = np.full(count, len(long))
        rows[groups[of_row == place]] = np.flatnonzero(of_row == place)
        labels = labels.with_column(names.normalise(measure) or value, values.take(rows), measure or value)
    return labels
