"""Which column holds the date, and how the user is asked about the role of any column."""

from collections.abc import Sequence
from typing import NoReturn

import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core import vocabulary
from shelfcast.core.arrays import Ints
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import Choice, InputError, Question
from shelfcast.core.option_names import option
from shelfcast.core.periods import Freq
from shelfcast.core.text import listed
from shelfcast.io.parsing.dates import stamps_of
from shelfcast.io.tables.cells import Cells, count_rows
from shelfcast.io.tables.table import Table, named
from shelfcast.io.tables.wide import MIN_BLANK_SHARE

_MAX_CHOICES = 8
_JOINED = {Freq.WEEK: "{}-W{}", Freq.MONTH: "{}-{}", Freq.QUARTER: "{}-Q{}"}
_NOT_THE_DATE = (
    *(name for name in names.LISTING["launch_date"] if name not in names.START),
    "end_date",
    *names.CANCELLED,
)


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
        if (blank := table.blank(column)).mean() > MIN_BLANK_SHARE and not blank[0]:
            table = table.with_column(column, Cells.from_series(table.text(column).forward_fill()))
    bare = [pl.col(column).str.replace(r"^\D*(\d+)(\.0+)?\D*$", "$1") for column in (year, *parts)]
    dates = pl.DataFrame([table.text(column) for column in (year, *parts)]).select(pl.format(form, *bare))
    joined = listed(map(table.header, (year, *parts)))
    table.note("date-parts", f"Dates are made of {joined}.")
    return table.drop(year, *parts[1:]).with_column(parts[0], Cells.from_series(dates.to_series()))


def _date_parts(table: Table) -> dict[Freq, str]:
    """The columns of years, months and so on: by their names, or by what a column called date holds."""
    parts = (Freq.YEAR, Freq.QUARTER, Freq.MONTH, Freq.WEEK)
    columns = {freq: column for freq in parts if (column := table.find(*vocabulary.names(freq)))}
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
    others = table.drop(*table.find_all(*_NOT_THE_DATE), *by_name).columns
    holding = [c for c in others if not names.is_known(table.header(c)) and table.holds_dates(c)]
    if not holding and not by_name:
        holding = [c for c in others if names.DATE_WORD.search(c) and _could_be_dates(table, c)]
    holding = [c for c in holding if names.DATE_WORD.search(c) or c.endswith("_at")] or holding
    holding = [c for c in holding if not names.AFTER_THE_SALE.search(c)] or holding
    holding = [c for c in holding if names.ORDERED.search(c)] or holding
    if len(holding) > 1 and not by_name:
        ask(table, holding, "the date", "date")
    return next(iter((holding if len(holding) == 1 else []) + by_name + table.find_all(*names.DATE)), None)


def choose_date(table: Table) -> str:
    if table.options.date:
        return table.find(table.options.date) or _date_made_of_parts(table)
    spans = [column for column in table.find_all(*names.START, *names.END) if table.holds_dates(column)]
    if (column := date_column(table) or next(iter(spans), None)) is None:
        raise InputError(
            f"{table.name} has no column of dates among {listed(table.headers.values(), 30)}. "
            f"Name it with {option('date')}, or add one with dates such as 2024-01-31."
        )
    if names.NOT_THE_SALE.search(column) and column not in table.find_all(*names.DATE):
        ask(table, [column], "the date", "date", "No column is named as the date of the sale.")
    return column


def _date_made_of_parts(table: Table) -> str:
    name = str(table.options.date)
    joined = names.normalise(name) in names.YEAR and date_column(table)
    return joined or named(table, name, "date")


def _could_be_dates(table: Table, column: str) -> bool:
    cells = table.cells[column]
    if cells.values.dtype.is_temporal():
        return table.holds_dates(column)
    stamps = stamps_of(Cells(cells.values.drop_nulls().head(20)).text().to_list())
    return 2 * sum(bool(stamp and stamp.year) for stamp in stamps) > len(stamps)


def distinct(table: Table, columns: list[str], days: Ints | None = None) -> int:
    """How many combinations of some columns, and of the date if given, the rows have."""
    codes = [table.codes(column) for column in columns]
    return count_rows(codes if days is None else [*codes, days], len(table))


def is_a_measure(table: Table, column: str) -> bool:
    """Whether a column holds numbers that are no driver, code, flag or row number."""
    header = table.header(column)
    if names.kind_of(header) is not Kind.OTHER or names.is_personal(header) or names.is_row_number(header):
        return False
    flags = table.find_all(*names.IN_STOCK, *names.OUT_OF_STOCK, *names.DESCRIPTIVE, *names.UNIT_SIZE)
    coded = names.CODED.search(column) and not names.UNITS_WORD.search(column)
    return not (coded or column in flags or table.blank(column).all()) and table.holds_numbers(column)


def ask(
    table: Table,
    columns: list[str],
    role: str,
    name: str,
    doubt: str = "",
    more: Sequence[Choice] = (),
    beside: Sequence[str] = (),
    first: Sequence[Choice] = (),
) -> NoReturn:
    """Ask which of the ``columns`` has a ``role``, to be answered in the option ``name``.

    The choices ``first`` come before the columns, and ``more`` after. A key joins the keys ``beside`` it.
    """
    choices = []
    for column in columns[:_MAX_CHOICES]:
        answer = [*map(table.header, (*beside, column))] if name == "id" else table.header(column)
        choices.append(Choice(table.header(column), {name: answer}, table.cells[column].examples()))
    sentences = [*filter(None, [doubt]), *map(_offered, first)]
    if choices:
        which = "which" if columns[1:] else "so"
        sentences.append(f"{listed(map(table.header, columns), _MAX_CHOICES, 'or')} could be {role}.")
        sentences.append(f"Say {which} with {option(name)}, as in {_typed(choices[0])}.")
    sentences += map(_offered, more)
    raise Question(f"{table.name}: {' '.join(sentences)}", name, [*first, *choices, *more])


def _offered(choice: Choice) -> str:
    return f"If {choice.label[0].lower()}{choice.label[1:]}, give {_typed(choice)}."


def _typed(choice: Choice) -> str:
    ((name, answer),) = choice.options.items()
    return option(name, answer)
