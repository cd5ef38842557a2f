"""Whether dates stand for days, weeks, months, quarters or years, and for which day of each."""

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Dates, Ints
from shelfcast.core.errors import Choice, Question
from shelfcast.core.option_names import option
from shelfcast.core.periods import DAY, MONTH, Freq, Periods, weekdays_of
from shelfcast.core.text import counted
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.tables.cells import count_rows

_SATURDAY = 5  # weeks that are dated by this day or by Sunday are taken to end on it
_MONTH_END = 24  # counted from 0: a later day stands for the month's end, such as its last working day
_WEEKEND_SHIFT = 3  # the days by which a monthly date may move to a working day
# The share of rows that must have one day of the month, or one weekday. The others were booked late.
_SAME_DAY, _SAME_WEEKDAY = 0.98, 0.9


def infer_periods(rows: SalesRows, series: Ints) -> Periods:
    """The periods of the file as it stands."""
    table, grain, counts = rows.table, rows.grain, np.bincount(rows.day_numbers)
    days, counts = rows.days.min() + np.flatnonzero(counts).astype("m8[D]"), counts[counts > 0]
    freq = grain if grain is not Freq.DAY else _spacing(rows, series, days, counts)
    if freq is Freq.WEEK:
        usual = int(np.bincount(weekdays_of(days), counts).argmax())
        to_sunday = 6 * DAY * (grain is Freq.WEEK and table.options.week_ends)
        anchor = days[weekdays_of(days) == usual][0] + to_sunday
        ending = _weeks_end(rows, usual) if grain is Freq.DAY else table.options.week_ends
    else:
        anchor, ending = _month_anchor(days) if freq.months else (days[0], False)
    around = Periods(freq, anchor.item(), 1, ending)
    first, last = around.position_of(days[[0, -1]])
    periods = Periods(freq, around.date_of(first), int(last - first + 1), ending)
    if freq is Freq.WEEK and grain is Freq.DAY and (off := int(counts[weekdays_of(days) != usual].sum())):
        message = f"{counted(off, 'row')} dated on another weekday count in the weeks that hold them."
        table.note("off-anchor", message, off)
    return periods


def _spacing(rows: SalesRows, series: Ints, days: Dates, counts: Ints) -> Freq:
    table, header = rows.table, names.normalise(rows.table.header(rows.date))
    hinted = {Freq.WEEK: "week" in header or header in names.WEEK, Freq.MONTH: header in names.MONTH}
    if len(days) == 1:
        if freq := table.options.freq or next((freq for freq, said in hinted.items() if said), None):
            return freq
        raise Question(
            f"{table.name} has only one date, {days[0]}, so its period is not known. Export a longer "
            f"history, or give {option('freq')}.",
            "freq",
            [Choice(freq.value.capitalize(), {"freq": freq.value}) for freq in Freq],
        )
    if rows.hours is not None and len(days) < 6:
        return Freq.DAY
    steps, months = np.diff(days).astype(np.int64), np.diff(days.astype("M8[M]")).astype(np.int64)
    day_of_month = (days - days.astype("M8[M]")).astype(np.int64)
    anchored = np.ptp(day_of_month) <= _WEEKEND_SHIFT or day_of_month.min() >= _MONTH_END
    nearly = np.bincount(day_of_month, counts).max() > _SAME_DAY * counts.sum() and np.median(steps) >= 28
    every_few_weeks = len(steps) > 1 and (steps % 7 == 0).all() and np.ptp(steps) == 0
    if (months.all() and anchored and not every_few_weeks) or nearly:
        step = np.gcd.reduce(months[months > 0])
        return Freq.YEAR if step % 12 == 0 else Freq.QUARTER if step % 3 == 0 else Freq.MONTH
    if len(steps) > 5 and steps.min() > 7 and np.ptp(steps) == 0:
        if table.options.freq and table.options.freq.days > 2 * steps[0]:
            return Freq.DAY
        longer = "month" if steps[0] < 15 else "quarter"
        raise Question(
            f"{table.name} has a date every {steps[0]} days. Periods can be days, weeks, months, quarters or "
            f"years: export by week or month, or give {option('freq', longer)}.",
            "freq",
            [Choice(longer.capitalize(), {"freq": longer})],
        )
    on_weekday = np.bincount(weekdays_of(days), counts)
    if on_weekday.max() > _SAME_WEEKDAY * counts.sum() and np.median(steps) >= 6:
        return Freq.WEEK
    # Shops may begin their weeks on different days, and articles on the day of their launch.
    if len(days) > 8 and len(rows) <= (series.max() + 1) * (steps.sum() // 7 + 1):
        pairs = count_rows([series, weekdays_of(rows.days)], len(rows))
        if pairs == series.max() + 1 and len(rows) > 4 * pairs:
            return Freq.WEEK
    return Freq.WEEK if hinted[Freq.WEEK] and np.median(steps) == 7 else Freq.DAY


def _weeks_end(rows: SalesRows, weekday: int) -> bool:
    options = rows.table.options
    if options.week_ends or options.week_starts:
        return options.week_ends
    says_end, says_start = (bool(words.search(rows.words)) for words in (names.ENDING, names.STARTING))
    return says_end or (weekday >= _SATURDAY and not says_start)


def _month_anchor(days: Dates) -> tuple[np.datetime64, bool]:
    """Dates in the last days of their months are month ends; others keep their usual day."""
    months = days.astype("M8[M]")
    day_of_month = (days - months).astype(np.int64)
    if np.median(day_of_month) >= _MONTH_END and (np.ptp(day_of_month) or day_of_month[0] >= 29):
        return (months[0] + MONTH).astype("M8[D]") - DAY, True
    return days[day_of_month == np.bincount(day_of_month).argmax()][0], False
