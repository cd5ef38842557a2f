"""Where the rows of a plan fall: on which series, and on which days or periods."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Dates, Floats, Ints
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.core.periods import DAY, MONTH, Freq, Periods
from shelfcast.core.text import listed
from shelfcast.io.keys.matching import Match, expand
from shelfcast.io.parsing.dates import ends_of
from shelfcast.io.sales import column_roles
from shelfcast.io.tables import limits
from shelfcast.io.tables.cells import Cells, count_rows
from shelfcast.io.tables.table import Table

Levels = list[tuple[Ints, Match]]


@dataclass(frozen=True, eq=False)
class DateRanges:
    """Each row's first and last day, and the ``columns`` that gave them."""

    columns: tuple[str, ...]
    first: Dates
    last: Dates

    @classmethod
    def read(cls, table: Table, panel: Panel) -> Self:
        if table.options.year is not None:
            year = panel.periods.date_of(len(panel.periods)).year
            table = replace(table, options=table.options.completed(year=year))
        date, start, end = date_columns(table)
        first = last = np.full(len(table), np.datetime64("NaT", "D"))
        for column in filter(None, (date, start)):
            begins, ends = _days_named(table, column, panel)
            first, last = np.where(np.isnat(first), begins, first), np.where(np.isnat(first), ends, last)
        if end:
            ends = _days_named(table, end, panel)[1]
            last = np.where(np.isnat(ends), last, ends)
        found = [(table.find(*spellings), days) for days, spellings in names.DURATION.items()]
        lengths = [(c, days) for c, days in found if c and c != date and table.holds_numbers(c) and not end]
        for column, days in lengths:
            length = np.nan_to_num(table.numbers(column) * days).clip(0, limits.MAX_PLAN_DAYS).astype(int)
            last = np.where(length > 0, first + (length - 1) * DAY, last)
        if (wrong := np.isnat(first) | (last < first)).any():
            row = int(wrong.argmax())
            problem = "has no date" if np.isnat(first[row]) else f"runs from {first[row]} back to {last[row]}"
            raise InputError(f"{table.where(row)} {problem}. Correct the dates, or remove the row.")
        return cls(tuple(filter(None, (date, start, end, *dict(lengths)))), first, last)


def with_ends(table: Table) -> Table:
    """Ranges written in one cell, as "4-17 Aug 2025", get a column for their ends."""
    date, start, end = date_columns(table)
    column = str(date or start)
    cells = table.cells[column]
    ranges = [ends_of(text or "") for text in cells.values] if cells.is_text and not end else []
    if not any(ranges):
        return table
    firsts = [ends[0] if ends else text for ends, text in zip(ranges, cells.values, strict=True)]
    lasts = [ends and ends[1] for ends in ranges]
    for name, texts in ((column, firsts), ("end", lasts)):
        table = table.with_column(name, Cells(pl.Series(texts, dtype=pl.String), cells.codes))
    return table


def date_columns(table: Table) -> tuple[str | None, str | None, str | None]:
    """The columns of single dates, of starts and of ends."""
    start, end = table.find(*names.START), table.find(*names.END)
    ends = [c for c in table.columns if names.ENDING.search(c) and table.holds_dates(c)]
    starts = [c for c in table.columns if names.STARTING.search(c) and table.holds_dates(c)]
    if starts and ends and not end:  # such as promo_start and promo_end
        start, end = starts[0], ends[0]
    rest = table.drop(*filter(None, (start, end)))
    date = (table.options.date and rest.find(table.options.date)) or column_roles.date_column(rest)
    if not date and not start:
        raise InputError(
            f"{table.name} has no dates. It needs a column 'date', or the columns 'start' and 'end'; its "
            f"columns are {listed(table.headers.values(), 30)}."
        )
    return date, start, end


def _days_named(table: Table, column: str, panel: Panel) -> tuple[Dates, Dates]:
    """The first and last day of each cell: 2024-W05 is a week, and so is a date in a column called week."""
    calendar = table.calendar(column)
    days, grain = calendar.days, calendar.grain
    if grain is Freq.DAY and panel.freq is Freq.DAY and ("week" in column or column in names.WEEK):
        ending = bool(names.ENDING.search(column) or table.options.week_ends)
        days, grain = days - 6 * DAY * ending, Freq.WEEK
    elif grain is Freq.DAY and not panel.freq.months and column in names.MONTH:
        days, grain = days.astype("M8[M]").astype("M8[D]"), Freq.MONTH
    if grain is Freq.WEEK and panel.freq is Freq.WEEK:  # the panel's week that overlaps it most
        days = days + (3 - ((days - panel.periods.starts(0)).view(np.int64) + 3) % 7) * DAY
    if grain.months:
        return days, (days.astype("M8[M]") + grain.months * MONTH).astype("M8[D]") - DAY
    return days, days + (int(grain.days) - 1) * DAY


@dataclass(frozen=True, eq=False)
class Placement:
    """When each row of a plan applies. Row ``i`` runs from step ``first[i]`` to before ``stop[i]``.

    A step is one of the panel's periods, or a day if some row covers only part of a period.

    ``periods`` is the stretch of the panel's periods that the steps cover, and ``places`` the place of each
    step's period within it.
    """

    levels: Levels
    first: Ints
    stop: Ints
    periods: slice
    places: Ints

    @classmethod
    def from_ranges(cls, table: Table, panel: Panel, levels: Levels, spans: DateRanges) -> Self:
        """A single date stands for its whole period, unless the plan has several dates in one period."""
        clock, first, last = panel.periods, spans.first, spans.last
        start, stop = clock.position_of(first), clock.position_of(last) + 1
        reach = len(clock) + panel.freq.periods_in(limits.MAX_PLAN_DAYS, at_least=12)
        if ((stop <= 0) | (start >= reach)).all():
            raise InputError(
                f"{table.name} runs from {first.min()} to {last.max()}, but the sales run from {clock.first} "
                f"to {clock.ends()[-1]}. Check the plan's years, and the order of day and month."
            )
        covered = slice(max(int(start.min()), 0), min(int(stop.max()), reach))
        single = first == last
        if panel.freq is Freq.DAY:
            whole = np.ones(len(table), np.bool_)
        elif _goes_by_day(levels, first, start, single):
            whole = np.zeros(len(table), np.bool_)
        else:
            whole = single | ((first == clock.dates(start)) & (last == clock.dates(stop - 1)))
        first, last = np.where(whole, clock.starts(start), first), np.where(whole, clock.ends(stop - 1), last)
        if (first == clock.starts(start)).all() and (last == clock.ends(stop - 1)).all():
            own = np.arange(covered.stop - covered.start)
            return cls(levels, start - covered.start, stop - covered.start, covered, own)
        begin, end = clock.starts([covered.start, covered.stop]).tolist()
        days = Periods(Freq.DAY, begin, (end - begin).days)
        places = clock.position_of(days.starts()) - covered.start
        return cls(levels, days.position_of(first), days.position_of(last) + 1, covered, places)

    @property
    def by_day(self) -> bool:
        return bool(len(self.places) > self.periods.stop - self.periods.start)

    def lay(self, numbers: Floats, strength: Floats) -> tuple[Floats, list[tuple[int, int]]]:
        """Numbers by series and step, in one row if no series is named; and the rows that contradict others.

        More specific rows win, then shorter ones, then those of greater ``strength``.
        """
        steps = len(self.places)
        clashes: list[tuple[int, int]] = []
        laid = np.full((1, steps), np.nan, np.float32)
        for rows, match in self.levels:
            lengths = self.stop[rows] - self.first[rows]
            order = np.lexsort((strength[rows], -lengths))
            order = order[~np.isnan(numbers[rows][order])]
            key, rows, lengths = match.of_row[order], rows[order], lengths[order]
            which, step = expand(self.first[rows].clip(0), self.stop[rows].clip(max=steps))
            # The last row serves the series that this level does not name.
            winner = np.full((int(match.of_row.max()) + 2, steps), -1, np.int32)
            np.maximum.at(winner, (key[which], step), which.astype(np.int32))
            won = winner[key[which], step]
            beaten = (numbers[rows[won]] != numbers[rows[which]]) & (lengths[won] == lengths[which])
            clashes += zip(rows[which[beaten]].tolist(), rows[won[beaten]].tolist(), strict=True)
            layer = np.append(numbers[rows], np.nan).astype(np.float32)[winner]
            layer = layer[match.of_series] if match.columns else layer[:1]
            laid = np.where(np.isnan(layer), laid, layer)
        return laid, clashes


def _goes_by_day(levels: Levels, days: Dates, periods: Ints, single: Bools) -> bool:
    """Whether some key has several dates in one period."""
    for rows, match in levels:
        key, rows = match.of_row[single[rows]], rows[single[rows]]
        by_day, by_period = (
            count_rows([key, at[rows] - at.min()], len(rows)) for at in (days.view(np.int64), periods)
        )
        if by_day > by_period:
            return True
    return False
