"""Which columns hold the date and the units sold. Where two could, the user is asked."""

from typing import NoReturn

import numpy as np
import polars as pl

from shelfcast.core.drivers import Kind
from shelfcast.core.errors import InputError
from shelfcast.core.periods import Freq
from shelfcast.inputs import names
from shelfcast.inputs.cells import Cells, count_rows
from shelfcast.inputs.dates import stamps_of
from shelfcast.inputs.lines import order_column
from shelfcast.inputs.options import EVERY_COLUMN
from shelfcast.inputs.record import listed
from shelfcast.inputs.table import Table

_JOINED = {Freq.WEEK: "{}-W{}", Freq.MONTH: "{}-{}", Freq.QUARTER: "{}-Q{}"}
_NOT_THE_DATE = (*names.LISTING["launch_date"][:4], "end_date", *names.CANCELLED)


def named(table: Table, name: str, option: str) -> str:
    if (column := table.find(name)) is None:
        raise InputError(
            f"{option} names '{name}', but {table.name} has no such column. "
            f"Choose from {listed(table.headers.values(), 30, 'or')}."
        )
    return column


def with_whole_dates(table: Table) -> Table:
    """Join a column of years and one of months, weeks or quarters into a column of dates."""
    columns = _date_parts(table)
    year = columns.pop(Freq.YEAR, None)
    if year is None or any(table.holds_dates(c) for c in table.find_all(*names.DATE) if c != year):
        return table
    month, day = columns.get(Freq.MONTH), table.find(*names.DAY)
    if month and day and table.holds_numbers(day):
        parts, form = [month, day], "{}-{}-{}"
    else:
        parts, form = next((([columns[f]], form) for f, form in _JOINED.items() if f in columns), ([], ""))
    given = table.options.date and table.find(table.options.date)
    if not parts or (given and given not in (year, *parts)):
        return table
    if any(stamp and stamp.year for stamp in stamps_of([table.cell(0, parts[0])])):
        return table
    for column in (year, *parts):  # a pivot gives each of them once
        if (blank := table.cells[column].blank()).mean() > 0.3 and not blank[0]:
            table = table.with_column(column, Cells.of(table.text(column).forward_fill()))
    bare = [pl.col(column).str.replace(r"^\D*(\d+)(\.0+)?\D*$", "$1") for column in (year, *parts)]
    dates = pl.DataFrame([table.text(column) for column in (year, *parts)]).select(pl.format(form, *bare))
    joined = listed(map(table.header, (year, *parts)))
    table.note("date-parts", f"Dates are made of {joined}.")
    return table.drop(year, *parts[1:]).with_column(parts[0], Cells.of(dates.to_series()))


def _date_parts(table: Table) -> dict[Freq, str]:
    """The columns of years, months and so on: by their names, or by what a column called date holds."""
    spellings = {
        Freq.YEAR: names.YEAR,
        Freq.QUARTER: names.QUARTER,
        Freq.MONTH: names.MONTH,
        Freq.WEEK: names.WEEK,
    }
    columns = {freq: column for freq, spelt in spellings.items() if (column := table.find(*spelt))}
    date = table.drop(*columns.values()).find(*names.DATE)
    if columns and date and len(table) and (stamp := stamps_of([table.cell(0, date)])[0]):
        columns.setdefault(stamp.grain, date)
    return columns


def date_column(table: Table) -> str | None:
    """The column with a date's name, or else the only one that holds dates."""
    by_name = [column for column in table.find_all(*names.DATE) if _could_be_dates(table, column)]
    vague = table.find_all(*names.YEAR, *names.MONTH, *names.QUARTER)
    if by_name and by_name[0] not in vague:
        return by_name[0]
    others = [c for c in table.columns if c not in table.find_all(*_NOT_THE_DATE) and c not in by_name]
    holding = [c for c in others if not names.is_known(table.header(c)) and table.holds_dates(c)]
    if not holding and not by_name:
        holding = [c for c in others if names.DATE_WORD.search(c) and _could_be_dates(table, c)]
    holding = [c for c in holding if names.DATE_WORD.search(c) or c.endswith("_at")] or holding
    holding = [c for c in holding if not names.AFTER_THE_SALE.search(c)] or holding
    holding = [c for c in holding if names.ORDERED.search(c)] or holding
    if len(holding) > 1 and not by_name:
        ask(table, holding, "the date", "--date")
    return next(iter((holding if len(holding) == 1 else []) + by_name + table.find_all(*names.DATE)), None)


def choose_date(table: Table) -> str:
    if table.options.date:
        return table.find(table.options.date) or _date_made_of_parts(table)
    spans = [column for column in table.find_all(*names.START, *names.END) if table.holds_dates(column)]
    if (column := date_column(table) or next(iter(spans), None)) is None:
        raise InputError(
            f"{table.name} has no column of dates among {listed(table.headers.values(), 30)}. "
            "Name it with --date, or add one with dates such as 2024-01-31."
        )
    return column


def _date_made_of_parts(table: Table) -> str:
    name = str(table.options.date)
    joined = names.normalise(name) in names.YEAR and date_column(table)
    return joined or named(table, name, "--date")


def _could_be_dates(table: Table, column: str) -> bool:
    cells = table.cells[column]
    if cells.values.dtype.is_temporal():
        return table.holds_dates(column)
    stamps = stamps_of(Cells(cells.values.drop_nulls().head(20)).text().to_list())
    return 2 * sum(bool(stamp and stamp.year) for stamp in stamps) > len(stamps)


def choose_target(table: Table, date: str) -> str:
    """A column of units by its name; failing that, the only column of numbers that is nothing else."""
    if table.options.target == EVERY_COLUMN:
        return table.require("sales")
    if table.options.target:
        return named(table, table.options.target, "--target")
    rest = table.drop(date, *filter(None, map(table.find, table.options.id)))
    units, sales = rest.find_all(*names.UNITS), rest.find_all(*names.SALES)
    units = [c for c in units if rest.holds_numbers(c)] or ([] if sales else units)
    if any("sold" in column for column in units):  # what was ordered was ordered from the supplier
        units = [column for column in units if "order" not in column]
    by_name, counts = units + sales, [] if units else _counts(rest.drop(*sales))
    if counts and sales:
        rivals = counts if _is_money(rest, sales[0]) else list(filter(names.QUANTITY_WORD.search, counts))
        units = [column for column in rivals if _moves_with(rest, column, sales[0])]
        # Sales with cents that do not follow a count are a weight beside it, or else its price.
        if not units and _has_cents(rest, sales[0]) and (whole := [c for c in rivals if _is_tally(rest, c)]):
            ask(table, [*whole, sales[0]], "the units sold", "--target")
    if units:  # beside units, sales with cents or a currency are money
        sales = [c for c in sales if rest.holds_numbers(c) and not _is_money(rest, c)]
    if not (candidates := units + sales):
        numbers = _measures(rest)
        plain = [c for c in numbers if not names.MONEY.search(c) and not names.NOT_SOLD.search(c)]
        candidates = counts or [c for c in plain if names.UNITS_WORD.search(c)] or plain or numbers
    if not candidates:
        raise InputError(
            f"{table.name} has no column of units sold among {listed(table.headers.values(), 30)}. "
            "Name it with --target, or add one called sales."
        )
    if len(candidates) > 1:
        each = (
            ', or give --target "*" if each column is an item'
            if not units + sales and not _taken(rest)
            else ""
        )
        ask(table, candidates, "the units sold", "--target", each)
    if candidates[0] not in by_name:
        message = (
            f"Forecasting '{table.header(candidates[0])}'. If that is not the units sold, give --target."
        )
        table.note("target", message, warn=bool(by_name) or not names.UNITS_WORD.search(candidates[0]))
    return candidates[0]


def with_units(table: Table, date: str) -> Table:
    """Order lines that have nothing like a quantity are one unit each."""
    if table.options.target not in (None, names.LINES_AS_UNITS) or table.find(*names.UNITS, *names.SALES):
        return table
    bought = order_column(table) or any(map(names.is_personal, table.headers.values()))
    if not bought or not table.find(*names.ITEM, *names.DESCRIPTION):
        return table
    if any(names.UNITS_WORD.search(c) or not _has_cents(table, c) for c in _measures(table.drop(date))):
        return table
    message = "No column gives a quantity, so each line counts as one unit. If one does, give --target."
    table.note("unit-lines", message, warn=True)
    return table.with_column(names.LINES_AS_UNITS, Cells(pl.ones(len(table), eager=True)))


def _taken(table: Table) -> list[str]:
    return table.find_all(*names.ITEM, *names.OTHER_CODE, *names.LOCATION, *names.ORDER, *names.CALENDAR)


def _measures(table: Table) -> list[str]:
    rest = table.drop(*_taken(table))
    return [c for c in rest.columns if is_a_measure(rest, c) and not names.NUMBERING.search(c)]


def _counts(table: Table) -> list[str]:
    """Columns whose names, such as "Bottles sold" or "Total volume", speak of units going out."""
    worded = [c for c in table.columns if names.COUNT_WORD.search(c) and not names.NOT_SOLD.search(c)]
    plain = [c for c in worded if not names.MONEY.search(c.replace("total", "")) and not names.RATE.search(c)]
    return _measures(table.drop(*(column for column in table.columns if column not in plain)))


def _moves_with(table: Table, count: str, money: str) -> bool:
    """Whether two columns rise and fall together, as whole units and the money taken for them do."""
    units, taken = (np.nan_to_num(table.numbers(column, lenient=True)) for column in (count, money))
    if _has_cents(table, count) or not np.ptp(units) or ((units == 0) != (taken == 0)).mean() > 0.05:
        return False
    return bool(np.corrcoef(units, taken)[0, 1] > 0.3)


def _is_tally(table: Table, column: str) -> bool:
    """Whether a column holds whole numbers that vary within an item, unlike the volume of its pack."""
    items = [table.cells[key].ranked()[1] for key in table.find_all(*names.ITEM, *names.OTHER_CODE)]
    varies = count_rows([*items, table.cells[column].ranked()[1]], len(table)) > count_rows(items, len(table))
    return varies and not _has_cents(table, column)


def _has_cents(table: Table, column: str) -> bool:
    numbers = table.numbers(column, lenient=True)
    return bool((numbers > np.floor(numbers)).mean() > 0.2)


def _is_money(table: Table, column: str) -> bool:
    priced = names.MONEY.search(column) or table.cells[column].matches(r"\p{Sc}").any()
    return bool(priced or _has_cents(table, column))


def is_a_measure(table: Table, column: str) -> bool:
    header = table.header(column)
    if names.kind_of(header) is not Kind.OTHER or names.is_personal(header) or names.is_row_number(header):
        return False
    flags = table.find_all(*names.IN_STOCK, *names.OUT_OF_STOCK, *names.DESCRIPTIVE)
    coded = names.CODED.search(column) and not names.UNITS_WORD.search(column)
    return not (coded or column in flags or table.cells[column].blank().all()) and table.holds_numbers(column)


def ask(table: Table, columns: list[str], role: str, option: str, more: str = "") -> NoReturn:
    headers = [table.header(column) for column in columns]
    raise InputError(
        f"{table.name}: {listed(headers, 8, 'or')} could be {role}. Say which with {option}, as in {option} "
        f'"{headers[0]}"{more}.'
    )
