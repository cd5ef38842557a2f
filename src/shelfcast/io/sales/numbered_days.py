"""Days that are numbered d_1, d_2 and so on, with their dates in a calendar file."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from shelfcast.core.errors import InputError, Question
from shelfcast.core.option_names import option
from shelfcast.io.sales import column_roles
from shelfcast.io.tables.cells import Cells
from shelfcast.io.tables.sources import SUFFIXES, Source, files_of
from shelfcast.io.tables.table import Table, read_table

_NUMBERED = r"d_?\d+"


def with_dates(table: Table, source: Source | Table) -> Table:
    """The table with dates for its numbered days, be they columns or cells. Any other table as it is."""
    across = [column for column in table.columns if re.fullmatch(_NUMBERED, column)]
    down = None if len(across) > 1 else _day_column(table)
    if (len(across) < 2 and down is None) or any(map(table.holds_dates, table.drop(*across).columns)):
        return table
    days = across if down is None else table.cells[down].values.drop_nulls().str.to_lowercase().to_list()
    calendar = _calendar(table, source, days[0])
    labels, date = _day_column(calendar), column_roles.date_column(calendar)
    if labels is None or date is None:
        raise InputError(f"{calendar.name} needs a column 'date', and a column of days such as {days[0]}.")
    dates = dict(zip(calendar.text(labels).str.to_lowercase(), calendar.dates(date).astype(str), strict=True))
    if missing := [day for day in days if dates.get(day, "NaT") == "NaT"]:
        raise InputError(f"{calendar.name} has no date for {missing[0]} of {table.name}. Add its row.")
    table.note("calendar", f"Numbered days have their dates from {calendar.name}.")
    if down is None:
        return replace(table, headers=table.headers | {day: str(dates[day]) for day in across})
    cells = table.cells[down]
    texts = cells.values.str.to_lowercase().replace_strict(dates, default=None, return_dtype=pl.String)
    return table.with_column(down, Cells(texts, cells.codes))


def _day_column(table: Table) -> str | None:
    """A column such as "d" or "day". Under another name, D1 and D2 would be departments."""
    found = table.find_all("d", "day", "date", "variable", "day_id")
    return next((c for c in found if len(table) and table.matches(c, f"^{_NUMBERED}$").all()), None)


def _calendar(table: Table, source: Source | Table, day: str) -> Table:
    """The file given as ``calendar``, or else the one of that name beside the sales."""
    files = [] if isinstance(source, Table) else files_of(source)[:1]
    beside = filter(Path.exists, (file.with_name(f"calendar{end}") for file in files for end in SUFFIXES))
    if (calendar := next(beside, None) if table.options.calendar is None else table.options.calendar) is None:
        raise Question(
            f"{table.name} numbers its days, as in {day}. Give the file of their dates with "
            f"{option('calendar')}.",
            "calendar",
        )
    return read_table(calendar, "calendar", table.options, table.log)
