"""When orders are placed and when they arrive.

A time counts periods from the start of the forecast, and may fall inside a period.
"""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from shelfcast.core.arrays import Dates, Floats
from shelfcast.core.errors import InputError
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.option_names import option
from shelfcast.core.periods import Periods
from shelfcast.core.supply import Stock, Suppliers, Terms

SLACK = 1e-6  # the error that floating-point rounding may leave in a time or a quantity
AGEING_CYCLES = 4  # sample paths follow a shelf life for this many cycles, and the rest is extrapolated
_LATEST_SCORE = 3.0  # the normal score of the longest delay that is planned for: one in 740 is longer


@dataclass(frozen=True)
class Clock:
    """Converts between times and days. A day is a number, counted as NumPy's dates are.

    >>> from shelfcast.core.periods import Freq
    >>> clock = Clock(Periods(Freq.WEEK, date(2024, 1, 1), 4))
    >>> str(clock.date_of(2.5)), float(clock.time_of(date(2024, 1, 15)))
    ('2024-01-18', 2.0)
    """

    periods: Periods

    @cached_property
    def _first_day(self) -> float:
        return float(self.periods.starts(0).astype(np.int64))

    def day(self, time: ArrayLike) -> Floats:
        if not self.periods.freq.months:
            return np.asarray(self._first_day + np.asarray(time) * self.periods.freq.days)
        period = np.floor(time)
        first, after = (self.periods.starts(period + step).astype(np.int64) for step in (0, 1))
        return np.asarray(first + (time - period) * (after - first))

    def time(self, day: ArrayLike) -> Floats:
        if not self.periods.freq.months:
            return np.asarray(np.round((np.asarray(day) - self._first_day) / self.periods.freq.days, 9))
        period = self.periods.position_of(np.floor(day).astype(np.int64).astype("M8[D]"))
        first, after = (self.periods.starts(period + step).astype(np.int64) for step in (0, 1))
        return np.asarray(np.round(period + (np.asarray(day) - first) / (after - first), 9))

    def time_of(self, when: date | Dates) -> Floats:
        return self.time(np.asarray(when, "M8[D]").astype(np.int64))

    def date_of(self, time: ArrayLike) -> Dates:
        """The day in which each time falls; NaT for NaN and infinity."""
        known = np.isfinite(time)
        days = np.floor(self.day(np.where(known, time, 0)) + SLACK).astype(np.int64).astype("M8[D]")
        return np.where(known, days, np.datetime64("NaT", "D"))

    def last_date_before(self, time: ArrayLike) -> Dates:
        return self.date_of(np.asarray(time) - 10 * SLACK)

    def start(self, as_of: date | None) -> float:
        """The time of the stock count, which is taken on the morning of ``as_of``."""
        if as_of is None:
            return 0.0
        if (time := float(self.time_of(as_of))) < -1:
            last = cast(date, self.periods.ends(-1).item())
            raise InputError(
                f"{option('as_of')} is {as_of}, but the sales run until {last}. Give a stock count from the "
                "end of the sales or later, or leave out the later sales."
            )
        return max(time, 0.0)


@dataclass(frozen=True, eq=False)
class Cycles(ByKey):
    """Each key's coming orders. Order ``k`` has to last until order ``k + 1`` arrives."""

    ordered: Floats
    arrives: Floats

    @property
    def until(self) -> Floats:
        return self.arrives[:, 1:]


def cycles(clock: Clock, terms: Terms, suppliers: Suppliers, start: float, count: int) -> Cycles:
    """``count`` review cycles from ``start``, on the suppliers' order days and around their shutdowns."""
    ordered = np.empty((len(terms.lead_time), count + 1))
    due = np.full(len(ordered), start)
    for cycle in range(count + 1):
        ordered[:, cycle] = clock.time(_order_day(clock.day(due), suppliers, step=1))
        due = ordered[:, cycle] + terms.review_period
    day = clock.day(ordered)
    lead_days = np.where(
        terms.lead_in_days[:, None],
        terms.lead_time[:, None] * clock.periods.freq.days,
        clock.day(ordered + terms.lead_time[:, None]) - day,
    )
    arrival = day + lead_days
    for first, stop in _shutdowns(suppliers):
        arrival += np.where((day < first[:, None]) & (arrival > first[:, None]), (stop - first)[:, None], 0)
    return Cycles(ordered, np.maximum.accumulate(clock.time(arrival), axis=1))


def last_order_time(clock: Clock, terms: Terms, suppliers: Suppliers, needed: Floats) -> Floats:
    """The latest time at which an order still arrives by ``needed``; NaN where that is not finite."""
    known = np.isfinite(needed)
    arrival = np.floor(clock.day(np.where(known, needed, 0)) + SLACK)
    by_periods = clock.day(clock.time(arrival) - terms.lead_time)
    day = np.where(terms.lead_in_days, arrival - terms.lead_time * clock.periods.freq.days, by_periods)
    for first, stop in reversed(_shutdowns(suppliers)):
        day -= np.where((day < stop) & (arrival > first), np.fmin(stop, arrival) - first, 0)
    return np.where(known, clock.time(_order_day(day, suppliers, step=-1)), np.nan)


def longest_delay(terms: Terms) -> Floats:
    """How late a delivery can plausibly be."""
    return delays(terms, np.array([_LATEST_SCORE]))[:, 0]


def delays(terms: Terms, scores: Floats) -> Floats:
    """Keys by normal scores: the lateness of a delivery whose lead time is lognormal."""
    scale = np.maximum(np.maximum(terms.lead_time, terms.lead_time_std), SLACK)[:, None]
    spread = np.sqrt(np.log1p((terms.lead_time_std[:, None] / scale) ** 2))
    return np.asarray(
        np.maximum(scale * np.expm1(spread * scores - spread**2 / 2), -terms.lead_time[:, None])
    )


def reach(stock: Stock, until: Floats) -> Floats:
    """How far ahead each key's demand matters, if its own orders have to last ``until`` these times.

    A warehouse serves orders that look further ahead themselves, and whether goods expire depends on later
    cycles.
    """
    below, life = np.zeros(len(stock)), stock.terms.shelf_life
    ageing = np.where(np.isfinite(life), np.minimum(life, AGEING_CYCLES * stock.terms.review_period), 0)
    own = stock.terms.lead_time + stock.terms.review_period + longest_delay(stock.terms)
    for level in range(stock.levels.max(initial=0)):
        rows = np.flatnonzero((stock.levels == level) & (stock.source >= 0))
        np.maximum.at(below, stock.source[rows], (own + below)[rows])
    return np.asarray(until + longest_delay(stock.terms) + below + ageing)


def _shutdowns(suppliers: Suppliers) -> list[tuple[Floats, Floats]]:
    """Each shutdown's first day and the day after its last, NaN for keys that have fewer."""
    days = np.where(np.isnat(suppliers.shutdowns), np.nan, suppliers.shutdowns.astype(np.int64))
    return [(days[:, at, 0], days[:, at, 1] + 1) for at in range(days.shape[1])]


def _order_day(day: Floats, suppliers: Suppliers, step: int) -> Floats:
    """The nearest day, from ``day`` forwards or backwards, on which the supplier takes orders."""
    shutdowns, rows = _shutdowns(suppliers), np.arange(len(day))
    while True:
        whole = np.floor(day + SLACK)
        moved = np.where(suppliers.weekdays[rows, (whole.astype(np.int64) + 3) % 7], day, whole + step)
        for first, stop in shutdowns:
            moved = np.where((first <= whole) & (whole < stop), stop if step > 0 else first - 1, moved)
        if (moved == day).all():
            return day
        day = moved
