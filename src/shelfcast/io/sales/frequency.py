"""The period and anchor that a column of dates keeps to."""

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Dates, Ints
from shelfcast.core.errors import Choice, Question
from shelfcast.core.option_names import option
from shelfcast.core.periods import DAY, MONTH, Freq, Periods
from shelfcast.core.text import counted
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.tables.cells import count_rows

_SATURDAY = 5


def infer_periods(rows: SalesRows, series: Ints) -> Periods:
    """The periods of the file as it stands."""
    table, grain, counts = rows.table, rows.grain, np.bincount(rows.day_numbers)
    days, counts = rows.days.min() + np.flatnonzero(counts).astype("m8[D]"), counts[counts > 0]
    freq = grain if grain is not Freq.DAY else _spacing(rows, series, days, counts)
    if freq is Freq.WEEK:
        usual = int(np.bincount(weekdays(days), counts).argmax())
        anchor = days[weekdays(days) == usual][0] + np.timedelta64(
            6 * (grain is Freq.WEEK and table.options.week_ends), "D"
        )
        ending = _weeks_end(rows, usual) if grain is Freq.DAY else table.options.week_ends
    else:
        anchor, ending = _month_anchor(days) if freq.months else (days[0], False)
    around = Periods(freq, anchor.item(), 1, ending)
    first, last = around.position_of(days[[0, -1]])
    periods = Periods(freq, around.date_of(first), int(last - first + 1), ending)
    if freq is Freq.WEEK and grain is Freq.DAY and (off := int(counts[weekdays(days) != usual].sum())):
        message = f"{counted(off, 'row')} dated on another weekday count in the weeks that hold them."
        table.note("off-anchor", message, off)
    return periods


def weekdays(days: Dates) -> Ints:
    return (days.astype(np.int64) + 3) % 7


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
    anchored = np.ptp(day_of_month) <= 3 or day_of_month.min() >= 24
    nearly = np.bincount(day_of_month, counts).max() > 0.98 * counts.sum() and np.median(steps) >= 28
    if (
        months.all() and anchored and not (len(steps) > 1 and (steps % 7 == 0).all() and np.ptp(steps) == 0)
    ) or nearly:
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
    on_weekday = np.bincount(weekdays(days), counts)
    if on_weekday.max() > 0.9 * counts.sum() and np.median(steps) >= 6:
        return Freq.WEEK
    # Shops may begin their weeks on different days, and articles on the day of their launch.
    if len(days) > 8 and len(rows) <= (series.max() + 1) * (steps.sum() // 7 + 1):
        pairs = count_rows([series, weekdays(rows.days)], len(rows))
        if pairs == series.max() + 1 and len(rows) > 4 * pairs:
            return Freq.WEEK
    return Freq.WEEK if hinted[Freq.WEEK] and np.median(steps) == 7 else Freq.DAY


def _weeks_end(rows: SalesRows, weekday: int) -> bool:
    options = rows.table.options
    if options.week_ends or options.week_starts:
        return options.week_ends
    return bool(names.ENDING.search(rows.words)) or (
        weekday >= _SATURDAY and not names.STARTING.search(rows.words)
    )


def _month_anchor(days: Dates) -> tuple[np.datetime64, bool]:
    """Dates in the last days of their months are month ends; others keep their usual day."""
    months = days.astype("M8[M]")
    day_of_month = (days - months).astype(np.int64)
    if np.median(day_of_month) >= 24 and (np.ptp(day_of_month) or day_of_month[0] >= 29):
        return (months[0] + MONTH).astype("M8[D]") - DAY, True
    return days[day_of_month == np.bincount(day_of_month).argmax()][0], False
