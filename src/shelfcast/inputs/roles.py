"""Which columns hold the date and the units sold. Where two could, the user is asked."""

from typing import NoReturn

import numpy as np
import polars as pl

from shelfcast.core.drivers import Kind
from shelfcast.core.errors import InputError
from shelfcast.inputs import names
from shelfcast.inputs.cells import Cells
from shelfcast.inputs.dates import stamps_of
from shelfcast.inputs.options import EVERY_COLUMN
from shelfcast.inputs.record import listed
from shelfcast.inputs.table import Table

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
    year = table.find(*names.YEAR)
    if year is None or any(table.holds_dates(column) for column in table.find_all(*names.DATE)):
        return table
    month, day = table.find(*names.MONTH), table.find(*names.DAY)
    if month and day and table.holds_numbers(day):
        parts, form = [month, day], "{}-{}-{}"
    else:
        forms = {table.find(*names.WEEK): "{}-W{}", month: "{}-{}", table.find(*names.QUARTER): "{}-Q{}"}
        parts, form = next((([c], form) for c, form in forms.items() if c and c != year), ([], ""))
    given = table.options.date and table.find(table.options.date)
    if not parts or (given and given not in (year, *parts)):
        return table
    if any(stamp and stamp.year for stamp in stamps_of([table.cell(0, parts[0])])):
        return table
    bare = [pl.col(column).str.replace(r"^\D*(\d+)(\.0+)?\D*$", "$1") for column in (year, *parts)]
    dates = pl.DataFrame([table.text(column) for column in (year, *parts)]).select(pl.format(form, *bare))
    joined = listed(map(table.header, (year, *parts)))
    table.note("date-parts", f"Dates are made of {joined}.")
    return table.drop(year, *parts[1:]).with_column(parts[0], Cells.of(dates.to_series()))


def date_column(table: Table) -> str | None:
    """The column with a date's name, or else the only one that holds dates."""
    by_name = [column for column in table.find_all(*names.DATE) if _could_be_dates(table, column)]
    vague = table.find_all(*names.YEAR, *names.MONTH, *names.QUARTER)
    if by_name and by_name[0] not in vague:
        return by_name[0]
    others = [c for c in table.columns if c not in table.find_all(*_NOT_THE_DATE) and c not in by_name]
    holding = [c for c in others if not names.is_known(table.header(c)) and table.holds_dates(c)]
    if len(holding) > 1 and not by_name:
        ask(table, holding, "the date", "--date")
    return next(iter((holding if len(holding) == 1 else []) + by_name + table.find_all(*names.DATE)), None)


def choose_date(table: Table) -> str:
    if table.options.date:
        return table.find(table.options.date) or _date_made_of_parts(table)
    if (column := date_column(table)) is None:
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
    if units:  # beside units, sales with cents or a currency are money
        sales = [c for c in sales if rest.holds_numbers(c) and not _is_money(rest, c)]
    taken = rest.find_all(*names.ITEM, *names.OTHER_CODE, *names.LOCATION, *names.ORDER, *names.CALENDAR)
    if not (candidates := units + sales):
        numbers = [c for c in rest.columns if c not in taken and is_a_measure(rest, c)]
        plain = [c for c in numbers if not names.MONEY.search(c) and not names.NOT_SOLD.search(c)]
        candidates = [c for c in plain if names.UNITS_WORD.search(c)] or plain or numbers
    if not candidates:
        raise InputError(
            f"{table.name} has no column of units sold among {listed(table.headers.values(), 30)}. "
            "Name it with --target, or add one called sales."
        )
    if len(candidates) > 1:
        each = ', or give --target "*" if each column is an item' if not units + sales and not taken else ""
        ask(table, candidates, "the units sold", "--target", each)
    if not units + sales:
        message = (
            f"Forecasting '{table.header(candidates[0])}'. If that is not the units sold, give --target."
        )
        table.note("target", message, warn=not names.UNITS_WORD.search(candidates[0]))
    return candidates[0]


def _is_money(table: Table, column: str) -> bool:
    numbers = table.numbers(column, lenient=True)
    priced = names.MONEY.search(column) or table.cells[column].matches(r"\p{Sc}").any()
    return bool(priced or (numbers > np.floor(numbers)).mean() > 0.2)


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
