"""The calendar of periods that all series share."""

from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from typing import Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from shelfcast.core.arrays import Dates, Floats, Ints

YEAR_DAYS = 365.25
# NumPy deprecates adding a bare number to a date. Add so many of these instead.
DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")


FreqName = Literal["day", "week", "month", "quarter", "year"]


class Freq(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    QUARTER = "quarter"
    YEAR = "year"

    @property
    def months(self) -> int:
        """Months in a period; 0 for days and weeks."""
        return {Freq.MONTH: 1, Freq.QUARTER: 3, Freq.YEAR: 12}.get(self, 0)

    @property
    def days(self) -> float:
        """The average length of a period."""
        return {Freq.DAY: 1.0, Freq.WEEK: 7.0}.get(self, self.months * YEAR_DAYS / 12)

    @property
    def season(self) -> int:
        """Periods in the main cycle: a week of days, otherwise a year."""
        return 7 if self is Freq.DAY else self.year

    @property
    def year(self) -> int:
        """Periods back to the same time last year; for days, to the same weekday."""
        return 364 if self is Freq.DAY else round(YEAR_DAYS / self.days)

    def periods_in(self, days: float, at_least: int = 1) -> int:
        """The whole number of periods nearest to so many days."""
        return max(at_least, round(days / self.days))


@dataclass(frozen=True)
class Periods:
    """``count`` consecutive periods. ``first`` is the user's own date for period 0.

    With ``ending``, a period's date is its last day. Methods take any positions, also outside the range.

    >>> months = Periods(Freq.MONTH, date(2024, 1, 31), 2, ending=True)
    >>> months.dates().tolist()[-1], months.after(1).first
    (datetime.date(2024, 2, 29), datetime.date(2024, 3, 31))
    """

    freq: Freq
    first: date
    count: int
    ending: bool = False

    def __len__(self) -> int:
        return self.count

    def starts(self, positions: ArrayLike | None = None) -> Dates:
        """The first day of each period."""
        at, first = self._positions(positions), np.datetime64(self.first, "D")
        if months := self.freq.months:
            month = first.astype("M8[M]") - (months - 1) * self.ending * MONTH
            return np.asarray((month + at * months * MONTH).astype("M8[D]"))
        days = int(self.freq.days)
        return np.asarray(first + (at * days - (days - 1) * self.ending) * DAY)

    def ends(self, positions: ArrayLike | None = None) -> Dates:
        """The last day of each period."""
        return np.asarray(self.starts(self._positions(positions) + 1) - DAY)

    def dates(self, positions: ArrayLike | None = None) -> Dates:
        """Each period's date as the user's files write it: its last day, or the same day as in ``first``."""
        if self.ending:
            return self.ends(positions)
        offset = self.first.day - 1 if self.freq.months else 0
        return np.asarray(np.minimum(self.starts(positions) + offset * DAY, self.ends(positions)))

    def date_of(self, position: int) -> date:
        return cast(date, self.dates(position).item())

    def position_of(self, days: ArrayLike | date) -> Ints:
        """The position of the period that holds each day."""
        when, start = np.asarray(days, dtype="M8[D]"), self.starts(0)
        if months := self.freq.months:
            return np.asarray((when.astype("M8[M]") - start.astype("M8[M]")).astype(np.int64) // months)
        return np.asarray((when - start).astype(np.int64) // int(self.freq.days))

    def weekdays(self, positions: ArrayLike | None = None) -> Ints:
        """The weekday on which each period starts; Monday is 0."""
        return weekdays_of(self.starts(positions))

    def year_share(self, positions: ArrayLike | None = None) -> Floats:
        """How far through its year the middle of each period lies, from 0 to 1."""
        starts = self.starts(positions)
        into_year = (starts - starts.astype("M8[Y]")).astype(np.int64) + self.freq.days / 2
        return np.asarray(into_year / YEAR_DAYS % 1)

    def resized(self, count: int) -> "Periods":
        return replace(self, count=count)

    def after(self, count: int) -> "Periods":
        """The ``count`` periods that follow these."""
        return replace(self, first=self.date_of(self.count), count=count)

    def _positions(self, positions: ArrayLike | None) -> Ints:
        return np.arange(self.count) if positions is None else np.asarray(positions, dtype=np.int64)


def weekdays_of(days: Dates) -> Ints:
    """The weekday of each day, with Monday as 0. NumPy counts days from a Thursday."""
    return (days.astype(np.int64) + 3) % 7
