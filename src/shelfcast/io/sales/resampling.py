"""From days to weeks or months, and so on: units add up and prices are averaged."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.core.states import Gaps
from shelfcast.core.text import counted
from shelfcast.io.tables.table import Table
from shelfcast.io.tables.values import adds_up

_MONDAY_AND_NEW_YEAR = date(2001, 1, 1)
MISSING_SHARE = 0.1  # a period that lacks more of its days than this has unknown sales


def roll_up(panel: Panel, freq: Freq, table: Table) -> Panel:
    """The panel in longer periods. A part-filled period at either end is not history."""
    if freq.days < panel.freq.days:
        raise InputError(
            f"{option('freq')} is {freq}, but {table.name} has one figure a {panel.freq}, which cannot be "
            f"split. Leave {option('freq')} out, or export the sales by {freq}."
        )
    table.note("rolled-up", f"Rolled up from {panel.freq}s to {freq}s.")
    panel = _in_days(panel) if panel.freq is Freq.WEEK else panel
    fine = panel.periods
    ending = table.options.week_ends if freq is Freq.WEEK else fine.ending
    calendar = Periods(freq, _MONDAY_AND_NEW_YEAR - timedelta(ending), 1, ending)
    width = max([len(fine), *(driver.values.shape[1] for driver in panel.drivers)])
    places = calendar.position_of(fine.starts(np.arange(width)))
    first, stop = _whole_periods(panel, calendar, places[: len(fine)], table)
    start = int(np.searchsorted(places, first))
    places, past = places[start:] - first, slice(start, int(np.searchsorted(places[: len(fine)], stop)))
    unread = np.isnan(panel.sales) & (~panel.absent | (panel.gaps is Gaps.UNKNOWN))
    absent = _reduced(np.logical_and, panel.absent[:, past], places)
    sales = _reduced(np.add, np.nan_to_num(panel.sales[:, past]), places).round(9)
    sales[absent | (_means(unread[:, past].astype(np.float32), places) > MISSING_SHARE)] = np.nan
    return replace(
        panel,
        periods=Periods(freq, calendar.date_of(first), stop - first, ending),
        sales=sales,
        absent=absent,
        in_stock=None if panel.in_stock is None else _means(panel.in_stock[:, past], places),
        drivers=tuple(
            replace(d, values=rolled(d, d.values[:, start:] if d.known else d.values[:, past], places))
            for d in panel.drivers
        ),
    )


def rolled(driver: Driver, values: Floats, places: Ints) -> Floats:
    """A driver's values in the longer periods that ``places`` number. An event counts in full."""
    if driver.labels or driver.kind is Kind.EVENT:
        return _reduced(np.fmax, values, places)
    if adds_up(driver.name, driver.kind):
        sums = _reduced(np.add, np.nan_to_num(values), places)
        return np.where(_reduced(np.logical_and, np.isnan(values), places), np.float32("nan"), sums)
    return _means(values, places)


def _whole_periods(panel: Panel, calendar: Periods, places: Ints, table: Table) -> tuple[int, int]:
    """The first whole period, and the one after the last. A closed weekday is not counted as missing."""
    fine, first, last = panel.periods, int(places[0]), int(places[-1])
    before = np.arange(int(fine.position_of(calendar.starts(first))), 0)
    after = np.arange(len(fine), int(fine.position_of(calendar.ends(last))) + 1)
    if fine.freq is Freq.DAY and len(fine) >= 14:  # two of each weekday
        trading = np.unique(fine.weekdays()[(panel.sales > 0).any(axis=0)])
        before, after = (days[np.isin(fine.weekdays(days), trading)] for days in (before, after))
    stop = last + (not len(after))
    if stop == first:
        raise InputError(
            f"{table.name} runs from {fine.first} to {fine.ends()[-1]}, which completes no {calendar.freq}. "
            f"Export a longer history, or use a shorter {option('freq')}."
        )
    part_filled = len(before) > MISSING_SHARE * (len(before) + (places == first).sum())
    start = first + (part_filled and stop > first + 1)
    for place, fate in ((first, "left out"), (last, "the first period forecast")):
        if not start <= place < stop:
            units = counted(np.nansum(panel.sales[:, places == place]), "unit")
            period = f"The {calendar.freq} of {calendar.date_of(place)}"
            table.note("part-period", f"{period} is only part-filled ({units}), so it is {fate}.")
    return start, stop


def _in_days(panel: Panel) -> Panel:
    """Weeks spread over their days, so that a week that straddles two months is shared between them."""

    def daily(values: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(values, 7, axis=1)

    weeks = daily(panel.sales)
    shares = np.tile(np.arange(8) / 7, (len(panel.periods), 1))
    upper, lower = weeks * shares[:, 1:].ravel(), weeks * shares[:, :-1].ravel()
    return replace(
        panel,
        periods=Periods(
            Freq.DAY, panel.periods.first - timedelta(6 * panel.periods.ending), 7 * len(panel.periods)
        ),
        sales=np.where(panel.is_integer[:, None], upper.round() - lower.round(), upper - lower),
        absent=daily(panel.absent),
        in_stock=None if panel.in_stock is None else daily(panel.in_stock),
        drivers=tuple(
            replace(d, values=daily(d.values) / (7 if adds_up(d.name, d.kind) else 1)) for d in panel.drivers
        ),
    )


def _reduced(operation: np.ufunc, values: NDArray[Any], places: Ints) -> NDArray[Any]:
    starts = np.flatnonzero(np.diff(places[: values.shape[1]], prepend=places[0] - 1))
    return operation.reduceat(values, starts, axis=1)


def _means(values: Floats, places: Ints) -> Floats:
    given = _reduced(np.add, (~np.isnan(values)).astype(np.float32), places)
    return ratio(_reduced(np.add, np.nan_to_num(values).astype(np.float64), places), given).astype(np.float32)
