"""A few rows dated apart from all others. They would make every series look dormant, or older than it is."""

from collections.abc import Callable
from datetime import date

import numpy as np

from shelfcast.core.arrays import Bools, Dates, Ints
from shelfcast.core.errors import Choice, Question
from shelfcast.core.option_names import option
from shelfcast.core.text import counted
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.tables import limits

_FEW = 0.005  # the share of all rows that can be strays
_RECENT_DATES = 8  # enough to show how many rows a date usually has
# The last days are stray if the usual rate would give them this many rows for each one that they have: if
# their day and month look swapped, or otherwise. Unless they follow a long gap, they must also lack many
# rows. The figures are set so that a holiday or a season's end in a small shop raises no question.
_IF_SWAPPED, _IF_LONG, _MIN_MISSING_ROWS = 15, 100, 500
_LONG_DAYS = 28
_VERY_FEW, _MIN_ROWS = 0.001, 50  # the share of rows with a mistyped year, and the rows needed to judge
_YEAR, _NEARLY_A_YEAR = 366, 300  # in days
_FAR = 10  # a gap of this many years, or this many times the next longest, is no pause in trading
_REGULAR = 1.2  # dates are regular if no step is longer than this many times the usual one
_STEADY = 0.8  # and their rows are steady if no date has less than this share of the usual number
_THIN_AFTER_GAP, _THIN = 4, 20  # a usual date has this many times the rows of a stray one


def without_strays(rows: SalesRows) -> SalesRows:
    """The rows as they are if none is stray or the user keeps them. Otherwise drop them if told, or ask."""
    while rows.table.options.stray_dates != "keep" and (strays := _stray_rows(rows)).any():
        if rows.table.options.stray_dates is None:
            raise _question(rows, strays)
        rows = rows.without(strays, "stray-dates", "dated far from all others", warn=True)
    return rows


def stray_days(days: Dates, counts: Ints) -> Bools:
    """Which of the sorted, distinct days with sales are stray, given the number of rows on each.

    >>> days = np.array([*range(400), 470], "M8[D]")
    >>> stray_days(days, np.array([8] * 400 + [1])).nonzero()
    (array([400]),)
    """
    return far if (far := _years_away(days, counts)).any() else _trailing(days, counts)


def _stray_rows(rows: SalesRows) -> Bools:
    """The stray rows. One without a figure may be a plan for the future, so it must be years away."""
    figures, first = ~np.isnan(rows.units), rows.days.min()
    rounds: list[tuple[Bools | slice, Callable[[Dates, Ints], Bools]]] = [(slice(None), stray_days)]
    if not figures.all():
        rounds = [(slice(None), _years_away), (figures, stray_days)]
    strays = np.zeros(len(rows), np.bool_)
    for among, judge in rounds:
        counts = np.bincount(day_numbers := rows.day_numbers[among])
        numbers = np.flatnonzero(counts)
        if (found := judge(first + numbers.astype("m8[D]"), counts[numbers])).any():
            strays[among] = np.isin(day_numbers, numbers[found])
            break
    return strays


def _years_away(days: Dates, counts: Ints) -> Bools:
    """The days on the smaller side of a gap that only a mistyped year explains."""
    steps, total = np.diff(days).astype(np.int64), int(counts.sum())
    if len(days) < 3:
        return np.zeros(len(days), np.bool_)
    at, others = int(steps.argmax()), np.sort(steps)[:-1]
    late = np.arange(len(days)) > at
    side = late if counts[late].sum() <= counts[~late].sum() else ~late
    usual, longest = float(np.median(others)), others[-1]
    few = counts[side].sum() <= max(2, _VERY_FEW * total) or (side.sum() == 1 and len(days) > _RECENT_DATES)
    # In order lines, one early sale of a seasonal item is no stray unless it is more than a year early.
    least = _NEARLY_A_YEAR if side is late or longest <= _REGULAR * usual else _YEAR
    odd = total >= _MIN_ROWS and steps[at] > max(least, _FAR * longest)
    far = steps[at] > max(_FAR * _YEAR, 12 * usual)
    too_long = steps.sum() > limits.MAX_PERIODS * usual and steps[at] > _YEAR
    return np.asarray(side & ((few and (far or odd)) or too_long))


def _trailing(days: Dates, counts: Ints) -> Bools:
    """The last days, if they stretch the history with next to no rows."""
    later = counts[::-1].cumsum()[::-1]
    starts = np.flatnonzero(later <= max(2, _FEW * later[0]))
    first = next((at for at in starts[starts > _RECENT_DATES] if _is_stray_tail(days, counts, at)), len(days))
    return np.arange(len(days)) >= first


def _is_stray_tail(days: Dates, counts: Ints, at: int) -> bool:
    numbers, recent, tail = days.astype(np.int64), counts[at - _RECENT_DATES : at], counts[at:]
    steps, end = np.diff(numbers[:at]), numbers[at - 1]
    usual, longest = np.median(steps), steps[numbers[1:at] > end - 370].max()
    span, typical, gap = numbers[-1] - end, np.median(recent), numbers[at] - end > longest
    if span <= 2 * longest:
        return False
    steady = recent.min() >= _STEADY * typical and longest <= _REGULAR * usual
    if steady and tail.max() * (_THIN_AFTER_GAP if gap else _THIN) <= typical:
        return True  # every series had a row for every period, until nearly all stopped at once
    rate = min(counts[:at].sum() / (end - numbers[0] + usual), recent.sum() / steps[-_RECENT_DATES:].sum())
    shortfall = rate * span / tail.sum()
    swapped = (_swapped(day) for day in days[at:].tolist())
    if gap and all(day and days[0] <= day <= days[at - 1] for day in swapped):
        return bool(shortfall >= _IF_SWAPPED)
    if gap and span >= _LONG_DAYS:
        return bool(shortfall >= _IF_LONG)
    return bool(rate * span >= _MIN_MISSING_ROWS and shortfall >= _IF_LONG and _THIN * tail.max() <= typical)


def _swapped(day: date) -> date | None:
    return date(day.year, day.day, day.month) if isinstance(day, date) and day.day <= 12 else None


def _question(rows: SalesRows, strays: Bools) -> Question:
    table, row = rows.table, int(strays.argmax())
    day, others = rows.days[row], rows.days[~strays & ~np.isnan(rows.units)]
    nearest = others[np.abs(others - day).argmin()] if len(others) else day
    apart, count = abs(int((day - nearest).astype(np.int64))), int(strays.sum())
    written = "" if (cell := table.cell(row, rows.date)).startswith(str(day)) else f" (written '{cell}')"
    swapped = _swapped(day.item())
    cause = "its day and month" if swapped and 7 < apart < 366 and swapped < nearest < day else "the date"
    examples = table.take(strays).cells[rows.date].examples()
    return Question(
        f"{table.where(row, rows.date)}: {day}{written} is {counted(apart, 'day')} from the other dates, the "
        f"nearest of which is {nearest}. Only {counted(count, 'row')} of {len(rows):,} "
        f"{'is' if count == 1 else 'are'} so far out. Check {cause}, or give "
        f"{option('stray_dates', 'drop')} or {option('stray_dates', 'keep')}.",
        "stray_dates",
        [
            Choice("Leave them out", {"stray_dates": "drop"}, examples),
            Choice("The dates are right", {"stray_dates": "keep"}),
        ],
    )
