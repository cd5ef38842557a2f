"""Which column holds the units sold. Where that would be a guess, the user is asked."""

import re

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Floats
from shelfcast.core.errors import Choice, InputError
from shelfcast.core.option_names import option
from shelfcast.core.text import listed
from shelfcast.io.options import EVERY_COLUMN, ONE_EACH
from shelfcast.io.sales.column_roles import ask, distinct, is_a_measure
from shelfcast.io.sales.order_lines import order_column, time_column
from shelfcast.io.tables.cells import Cells
from shelfcast.io.tables.table import Table, named

_SAMPLE_ROWS = 20_000  # enough to show what kind of number a column holds
_EVIDENCE = 10  # fewer rows, or steps, than this show no pattern
_NEARLY_ALL = 0.9  # of the rows must fit a pattern, which leaves room for slips
_MAX_FRACTIONAL = 0.2  # money has cents in more of its rows than this, and units seldom do
# Units and their money are zero on nearly the same rows, and rise and fall together even as prices vary.
_MAX_LONE_ZEROS, _MIN_CORRELATION = 0.05, 0.3
_CENT = 0.011  # with room for rounding
_TINY_STEP = 0.001  # order numbers rise by less than this share of their size
_MIN_CODE = 1000  # smaller numbers can equal a code by chance
_ONE_EACH = Choice("Each row is one unit", {"target": ONE_EACH})
_ITEM_COLUMNS = Choice("Each column is an item", {"target": EVERY_COLUMN})


def choose_target(table: Table, date: str) -> str:
    """The column of units sold: the user's, the profile's, or one with a known name and fitting figures.

    Failing those, it must be the only column of numbers, in a table with a row for each date and item.
    """
    if table.options.target == EVERY_COLUMN:
        return table.require("sales")
    if table.options.target == ONE_EACH:
        return table.require(ONE_EACH)
    if table.options.target:
        return named(table, table.options.target, "target")
    if declared := table.declared("units"):
        return declared[0]
    rest = table.drop(date, *filter(None, map(table.find, table.options.id)))
    by_name = _by_name(rest)
    if len(by_name) > 1:
        ask(table, by_name, "the units sold", "target")
    if by_name and not _doubt(table, date, by_name[0]):
        if by_name[0] not in rest.find_all(*names.UNITS, *names.SALES):
            table.note("target", f"'{table.header(by_name[0])}' is the units sold, by its name.")
        return by_name[0]
    return _by_elimination(table, date, rest, next(iter(by_name), None))


def with_units(table: Table, date: str) -> Table:
    """Add a column of ones to order lines that have no quantity, so that each line counts as one unit."""
    if table.options.target == ONE_EACH and not table.find(ONE_EACH):
        return table.with_column(ONE_EACH, Cells(pl.ones(len(table), eager=True)))
    if table.options.target not in (None, names.LINES_AS_UNITS) or table.find(*names.UNITS, *names.SALES):
        return table
    bought = order_column(table) or any(map(names.is_personal, table.headers.values()))
    if not bought or not _has_items(table):
        return table
    if any(names.UNITS_WORD.search(c) or not _has_cents(table, c) for c in _measures(table.drop(date))):
        return table
    message = (
        f"No column gives a quantity, so each line counts as one unit. If one does, give {option('target')}."
    )
    table.warn("unit-lines", message)
    return table.with_column(names.LINES_AS_UNITS, Cells(pl.ones(len(table), eager=True)))


def _by_name(table: Table) -> list[str]:
    """Columns whose names mean units sold. Beside units, "sales" with cents or a currency are money."""
    units, sales = table.find_all(*names.UNITS), table.find_all(*names.SALES)
    units = [c for c in units if table.holds_numbers(c)] or ([] if sales else units)
    if any("sold" in column for column in units):  # what was ordered was ordered from the supplier
        units = [column for column in units if "order" not in column]
    counts = [] if units else _worded(table.drop(*sales), names.COUNT_WORD)
    if counts and sales:
        rivals = counts if _is_money(table, sales[0]) else list(filter(names.QUANTITY_WORD.search, counts))
        units = [column for column in rivals if _moves_with(table, column, sales[0])]
        # Sales with cents that do not follow a count are a weight beside it, or else its price.
        if (
            not units
            and _has_cents(table, sales[0])
            and (whole := [c for c in rivals if _is_tally(table, c)])
        ):
            return [*whole, sales[0]]
    if units:
        sales = [c for c in sales if table.holds_numbers(c) and not _is_money(table, c)]
    return units + sales or counts or _worded(table, names.UNITS_WORD)


def _by_elimination(table: Table, date: str, rest: Table, doubted: str | None) -> str:
    """Take the only column of figures in a table of totals, and otherwise ask.

    ``doubted`` is a column whose name means units sold, but whose figures do not look like them.
    """
    sample, measures, columns = _sample(table), _measures(rest), listed(table.headers.values(), 30)
    offered = [c for c in measures if not _is_numbering(sample, c) and not _is_code(sample, date, c)]
    offered = list(dict.fromkeys([*offered, *rest.find_all(*names.UNITS, *names.SALES)]))
    offered.sort(key=lambda c: (bool(names.NOT_SOLD.search(c)), _is_money(sample, c), c != doubted))
    labels = [c for c in table.drop(date, *offered).columns if _is_label(table, c)]
    # A known system's items would have been found by its profile.
    items = _has_items(table) or (not table.profile.name and any(_could_name_items(table, c) for c in labels))
    if order_column(table) and not doubted and not items:
        raise InputError(
            f"{table.name} lists orders, but has no items and no units sold among {columns}. Export the "
            f"order lines, with each one's product and quantity; or name the columns with {option('id')} "
            f"and {option('target')}."
        )
    days = np.unique(table.calendar(date, lenient=True).days, return_inverse=True)[1]
    lines = bool(order_column(table)) or distinct(table, labels, days) < len(table)
    if not offered and not (lines and labels):
        raise InputError(
            f"{table.name} has no column of units sold among {columns}. Name it with {option('target')}, or "
            "add one called sales."
        )
    suspect = doubted or (offered[0] if len(offered) == 1 else None)
    doubt = _doubt(table, date, suspect) if suspect else ""
    if suspect and len(measures) == 1 and not lines and not doubt:
        table.warn("target", f"Forecasting '{table.header(suspect)}', the only column of figures.")
        return suspect
    others = [_ONE_EACH] if lines and labels else [_ITEM_COLUMNS] if offered[1:] and not labels else []
    # Lines whose only figures are money most likely come from a till, with one unit each.
    first = others if lines and not doubted and all(_is_money(sample, c) for c in offered) else []
    doubt = doubt or "No column has a known name for the units sold."
    return ask(table, offered, "the units sold", "target", doubt, [] if first else others, first=first)


def _doubt(table: Table, date: str, column: str) -> str:
    """Any reason to doubt that a column is the units sold. A known name outweighs weak signs."""
    header = f"'{table.header(column)}'"
    if not table.holds_numbers(column):
        return ""  # reading it will name the cell that is no number
    sample = _sample(table)
    units, sales = column in table.find_all(*names.UNITS), column in table.find_all(*names.SALES)
    counts = units or names.COUNT_WORD.search(column)
    signed = re.search(r"[$€£¥]", header) or sample.cells[column].matches(r"\p{Sc}").any()
    if sales:  # some shops sell by weight, so cents alone do not make "sales" money
        takings = _has_cents(sample, column) and (bool(order_column(table)) or _is_revenue(sample, column))
    else:
        takings = not counts and _is_money(sample, column)
    if signed or names.CURRENCY.search(column) or takings:
        return f"{header} looks like money, not units."
    if not (units or sales) and _is_numbering(sample, column):
        return f"{header} rises from row to row, as an order or ticket number does."
    if _copies_a_code(sample, column) or (not (units or sales) and _is_code(sample, date, column)):
        return f"{header} looks like a code, not units."
    received = [c for c in table.columns if names.RECEIVED_WORD.search(c) and not _is_dated_or_text(table, c)]
    if received and not names.SOLD_WORD.search(column) and not sales and not names.MONEY.search(received[0]):
        return f"Beside '{table.header(received[0])}', {header} may be what was ordered from a supplier."
    return ""


def _sample(table: Table) -> Table:
    return table.take(np.arange(min(len(table), _SAMPLE_ROWS)))


def _has_items(table: Table) -> bool:
    return bool(table.find(*names.ITEM, *names.DESCRIPTION) or table.declared("item"))


def _with_other_roles(table: Table) -> list[str]:
    return table.find_all(*names.ITEM, *names.OTHER_CODE, *names.LOCATION, *names.ORDER, *names.CALENDAR)


def _measures(table: Table) -> list[str]:
    rest = table.drop(*_with_other_roles(table), *table.find_all(*names.BARE_NUMBER))
    return [c for c in rest.columns if is_a_measure(rest, c) and not names.NUMBERING.search(c)]


def _worded(table: Table, words: re.Pattern[str]) -> list[str]:
    """Columns whose names, such as "Bottles sold" or "Total volume", hold a word for units sold."""
    worded = [c for c in table.columns if words.search(c) and not names.NOT_SOLD.search(c)]
    plain = [c for c in worded if not names.MONEY.search(c.replace("total", "")) and not names.RATE.search(c)]
    return _measures(table.select(*plain))


def _is_label(table: Table, column: str) -> bool:
    """Whether a column holds names or codes, as opposed to figures, dates and times."""
    if column == time_column(table.select(column)) or table.holds_dates(column):
        return False
    coded = names.is_label(table.header(column)) or names.CODED.search(column)
    return bool(coded or not table.holds_numbers(column))


def _could_name_items(table: Table, column: str) -> bool:
    of_the_order = table.find_all(*names.ORDER, *names.STATUS, *names.CUSTOMER, *names.LOCATION)
    return not (
        column in of_the_order or names.STAFF.search(column) or names.is_personal(table.header(column))
    )


def _is_dated_or_text(table: Table, column: str) -> bool:
    return table.holds_dates(column) or not table.holds_numbers(column) or bool(table.blank(column).all())


def _figures(table: Table, column: str) -> Floats:
    """A column's numbers, read only to judge it, so that nothing is asked or recorded about its cells."""
    cells = table.cells[column]
    return cells.spread(table.numerals(column).read(table.options.decimal or "."))


def _moves_with(table: Table, count: str, money: str) -> bool:
    """Whether two columns rise and fall together, as whole units and the money taken for them do."""
    units, taken = (np.nan_to_num(_figures(table, column)) for column in (count, money))
    lone_zeros = ((units == 0) != (taken == 0)).mean()
    if _has_cents(table, count) or not np.ptp(units) or lone_zeros > _MAX_LONE_ZEROS:
        return False
    return bool(np.ptp(taken) and np.corrcoef(units, taken)[0, 1] > _MIN_CORRELATION)


def _is_tally(table: Table, column: str) -> bool:
    """Whether a column holds whole numbers that vary within an item, unlike the volume of its pack."""
    items = table.find_all(*names.ITEM, *names.OTHER_CODE)
    return distinct(table, [*items, column]) > distinct(table, items) and not _has_cents(table, column)


def _has_cents(table: Table, column: str) -> bool:
    numbers = _figures(table, column)
    return bool((numbers > np.floor(numbers)).mean() > _MAX_FRACTIONAL)


def _is_money(table: Table, column: str) -> bool:
    priced = names.MONEY.search(column) or table.matches(column, r"\p{Sc}").any()
    return bool(priced or _has_cents(table, column))


def _is_revenue(table: Table, column: str) -> bool:
    """Whether a column is a whole number of times the price."""
    if (price := table.find(*names.PRICE)) is None:
        return False
    sales, prices = _figures(table, column), _figures(table, price)
    sold = (sales > 0) & (prices > 0)
    rest = sales[sold] - (sales[sold] / prices[sold]).round() * prices[sold]
    return bool(sold.sum() >= _EVIDENCE and (np.abs(rest) < _CENT).mean() > _NEARLY_ALL)


def _is_numbering(table: Table, column: str) -> bool:
    """Whether whole numbers go one way through the rows, in steps of one or tiny beside their size."""
    numbers = _figures(table, column)
    steps = np.diff(numbers := numbers[~np.isnan(numbers)])
    steps = steps[steps != 0]
    if names.DOCUMENT_WORD.fullmatch(column):
        return True
    if len(steps) < _EVIDENCE or (numbers % 1).any():
        return False
    one_way = max((steps > 0).mean(), (steps < 0).mean()) > _NEARLY_ALL
    return bool(one_way and np.median(np.abs(steps)) <= max(1, _TINY_STEP * np.median(numbers)))


def _is_code(table: Table, date: str, column: str) -> bool:
    """Whether the same few whole numbers come on every date, each once, or each always with one item."""
    dates, values = distinct(table, [date]), distinct(table, [column])
    if dates < _EVIDENCE or values < 2 or _has_cents(table, column):
        return False
    items = table.find_all(*names.ITEM, *names.OTHER_CODE, *names.DESCRIPTION)
    once_a_date = distinct(table, [date, column]) == len(table) >= _NEARLY_ALL * dates * values
    return once_a_date or (bool(items) and not _is_tally(table.select(*items, column), column))


def _copies_a_code(table: Table, column: str) -> bool:
    """Whether a column repeats an item's or order's number, as when an export's columns have slipped."""
    numbers = _figures(table, column)
    if len(table) < _EVIDENCE or not (numbers >= _MIN_CODE).mean() > 0.5:
        return False
    codes = [c for c in _with_other_roles(table) if c != column and not table.holds_dates(c)]
    return any((_figures(table, code) == numbers).mean() > _NEARLY_ALL for code in codes)
