"""Reports that write a label or a date once, as a heading over the rows that it holds for."""

from itertools import takewhile

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools
from shelfcast.core.errors import InputError
from shelfcast.core.periods import Freq
from shelfcast.io.parsing.dates import stamps_of
from shelfcast.io.tables.cells import Cells
from shelfcast.io.tables.table import Table
from shelfcast.io.tables.wide import MIN_BLANK_SHARE

_LABEL = "label"
_COUNTED_TWICE = 1.5  # rows that add up to this many times their dates' totals must include subtotals


def without_outline(table: Table) -> Table:
    """A table in which every row has its own item and date; any other table as it is.

    >>> from shelfcast.io.tables.table import read_table
    >>> pivot = pl.DataFrame({"Row Labels": ["Tea", "2024", "Jan", "Feb"], "Sum of Qty": [5, 5, 2, 3]})
    >>> flat = without_outline(read_table(pivot))
    >>> flat.text("item").to_list(), flat.text("date").to_list()
    (['Tea', 'Tea'], ['2024 Jan', '2024 Feb'])
    """
    labels = table.find(*names.ROW_LABELS)
    if labels and not table.find(*names.DATE):
        return _dated_pivot(table, labels)
    return _grouped_report(table) if len(table.columns) > 1 and len(table) > 3 else table


def _dated_pivot(table: Table, labels: str) -> Table:
    """Excel nests items, years, quarters, months and days in one column, each with its subtotal."""
    cells = table.cells[labels].as_text()
    texts = cells.values.fill_null("").str.replace(r"^\d{5,}$", "")  # an item's code, not a serial date
    kinds = cells.spread(np.array([s.grain.value if s else _LABEL for s in stamps_of(texts.to_list())]))
    grains = [freq.value for freq in sorted(Freq, key=lambda freq: freq.days) if (kinds == freq.value).any()]
    if not grains:
        return table
    finest, leaves = kinds == grains[0], kinds == kinds[-1]
    _check_one_level(table.drop(labels), finest, leaves)
    dates = _carried(cells, finest).text()
    if Freq.YEAR.value in grains[1:]:
        years = _carried(cells, kinds == Freq.YEAR.value).text()
        joined = dates + " " + years if grains[0] == Freq.DAY.value else years + " " + dates
        dates = dates.zip_with(dates.str.contains(r"\d{4}").fill_null(False), joined)
    table = table.drop(labels).with_column("date", Cells.from_series(dates))
    if (kinds == _LABEL).any():
        table = table.with_column("item", _carried(cells, kinds == _LABEL))
    return table.without(~leaves, "total-rows", "of headings and subtotals")


def _check_one_level(figures: Table, dates: Bools, leaves: Bools) -> None:
    """Groups of items under a date cannot be told from the items, and would count twice."""
    column = next((column for column in figures.columns if figures.holds_numbers(column)), None)
    if column is not None:
        numbers = figures.numbers(column, lenient=True)
        if np.nansum(numbers[leaves]) > _COUNTED_TWICE * np.nansum(numbers[dates]) > 0:
            raise InputError(
                f"{figures.name} is a pivot table with several levels of labels under each date. In Excel, "
                "choose Design, Report Layout, Show in Tabular Form, and save it again."
            )


def _grouped_report(table: Table) -> Table:
    """Accounting programs print each item, or each date, alone on a row, above its lines."""
    if sum(not cells.take(slice(1)).blank()[0] for cells in table.cells.values()) != 1:
        return table
    table = _one_column_of_headings(table)
    column, rest = table.columns[0], table.drop(table.columns[0])
    first = table.cells[column]
    if not first.is_text or not rest.columns:
        return table
    headings = np.all([cells.blank() for cells in rest.cells.values()], axis=0) & ~first.blank()
    dated = table.take(~headings).holds_dates(column)
    # The headings may share their column with a field of the lines.
    shared = dated or column in table.find_all(*names.STATUS, *names.ORDER)
    if headings.sum() < 2 or not headings[0]:
        return table
    if not dated and table.take(headings).holds_dates(column) and not rest.find(*names.DATE):
        table = table.with_column("date", _carried(first, headings))
        return table.without(headings, "total-rows", "of headings")
    if not shared and first.blank()[~headings].mean() < MIN_BLANK_SHARE:
        return table
    closing = first.matches(r"^(sub)?total|[合小]计") if shared else ~first.blank()
    if names.is_label(table.header(column)):
        table = table.with_column(column, _carried(first, headings))
    elif not table.find(*names.ITEM, *names.OTHER_CODE) and not names.is_personal(table.header(column)):
        table = (table if shared else rest).with_column("item", _coded(table, _carried(first, headings)))
    return table.without(headings | closing, "total-rows", "of headings and subtotals")


def _one_column_of_headings(table: Table) -> Table:
    """In a workbook, each level of headings may be indented into a nameless column of its own."""
    nameless = list(takewhile(lambda column: column.startswith("column_"), table.columns))
    if len(nameless) < 2:
        return table
    texts = pl.DataFrame([table.text(column) for column in reversed(nameless)]).select(pl.coalesce(pl.all()))
    return table.drop(*nameless[1:]).with_column(nameless[0], Cells.from_series(texts.to_series()))


def _coded(table: Table, headings: Cells) -> Cells:
    """The items' codes alone, if the system adds their descriptions and the codes tell them apart."""
    if (pattern := table.profile.quirks.heading_code) is None or not pattern.groups:
        return headings
    codes = [found[1] if text and (found := pattern.search(text)) else text for text in headings.values]
    return Cells(pl.Series(values=codes), headings.codes) if len(set(codes)) == len(codes) else headings


def _carried(cells: Cells, headings: Bools) -> Cells:
    """For each row, the nearest heading at or above it."""
    return Cells.from_series(cells.text().set(pl.Series(~headings), None).forward_fill())
