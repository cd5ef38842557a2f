"""Columns that move demand, and what is assumed where they are silent."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from shelfcast.core.arrays import Floats, Ints, carry_forward, known_mean, widen
from shelfcast.core.compiled import in_blocks, kernel
from shelfcast.core.periods import Freq, Periods

REGULAR_PRICE_DAYS = 91
REGULAR_PRICE_RANK = 0.7  # above the median, since some items are on offer half of the time


class Kind(StrEnum):
    PRICE = "price"
    DISCOUNT = "discount"  # depth: 0 is none, more is cheaper
    PROMOTION = "promotion"  # 0 or "" is none
    EVENT = "event"  # holidays and operations such as a warehouse move; 0 or "" is none
    OPEN = "open"  # 0 is closed
    UPLIFT = "uplift"  # the planner's own factor on the forecast, 1 for none; never a feature
    WEATHER = "weather"
    TRAFFIC = "traffic"  # views, visitors, impressions, footfall
    OTHER = "other"


@dataclass(frozen=True, eq=False)
class Driver:
    """One column over time.

    ``values`` is float32 with NaN where the files are silent. It has a row per series, or one row when the
    column depends on the date alone. Column 0 is the panel's first period. A ``known`` driver is known ahead
    and may run on past the history, as the plan. A categorical driver holds positions in ``labels``, whose
    first entry is "" for none.
    """

    name: str
    kind: Kind
    known: bool
    values: Floats
    labels: tuple[str, ...] = ()

    @property
    def shared(self) -> bool:
        return len(self.values) == 1

    def select(self, rows: Ints | slice) -> "Driver":
        return self if self.shared else replace(self, values=self.values[rows])

    def filled(self, history: Periods, horizon: int) -> Floats:
        """Values for the history and ``horizon`` more periods, with the usual value where none was given.

        NaN remains in drivers known only for the past, and in series for which nothing is known at all.
        """
        values = widen(self.values, len(history) + horizon)
        if not self.known or not np.isnan(values).any():
            return values
        return np.where(np.isnan(values), self.usual(history, horizon), values).astype(np.float32, copy=False)

    def usual(self, history: Periods, horizon: int) -> Floats:
        """What is assumed without a plan: the regular price, no promotion, seasonal weather."""
        width = len(history) + horizon
        past = widen(self.values, len(history))
        if self.kind is Kind.PRICE:
            regular = np.pad(regular_price(past, history.freq), ((0, 0), (0, horizon)), mode="edge")
            late = np.isnan(regular[:, 0])  # before its first price, a series has the next one given
            first_given = carry_forward(widen(self.values[late], width)[:, ::-1])[:, ::-1]
            regular[late] = np.where(np.isnan(regular[late]), carry_forward(first_given), regular[late])
            return regular
        if self.kind is Kind.OPEN and history.freq is Freq.DAY:
            return (_cycle_mean(past, 7, width, otherwise=1.0) >= 0.5).astype(np.float32)
        if self.kind in (Kind.OPEN, Kind.UPLIFT):
            return np.ones((1, width), np.float32)
        if self.labels or self.kind in (Kind.DISCOUNT, Kind.PROMOTION, Kind.EVENT):
            return np.zeros((1, width), np.float32)
        return _seasonal(past, history.freq, width)


def regular_price(prices: Floats, freq: Freq) -> Floats:
    """At each period, the price that a series had mostly been sold at up to then, offers aside.

    >>> regular_price(np.array([[10, 10, 7, 10, 7]], np.float32), Freq.WEEK).tolist()
    [[10.0, 10.0, 10.0, 10.0, 10.0]]
    """
    prices, regular = np.ascontiguousarray(prices, np.float32), np.empty(prices.shape, np.float32)
    window = freq.periods_in(REGULAR_PRICE_DAYS, at_least=4)
    in_blocks(lambda rows: _rolling_rank(prices[rows], window, regular[rows]), len(prices), 2048)
    return regular


@kernel
def _rolling_rank(values: Floats, window: int, out: Floats) -> None:
    recent, ordered = np.empty(window, np.float32), np.empty(window, np.float32)
    for row in range(values.shape[0]):
        seen = 0
        for t in range(values.shape[1]):
            value = values[row, t]
            if not np.isnan(value):
                if seen < window or recent[seen % window] != value:
                    at = min(seen, window - 1)
                    while seen >= window and ordered[at] != recent[seen % window]:
                        at -= 1
                    while at > 0 and ordered[at - 1] > value:
                        ordered[at] = ordered[at - 1]
                        at -= 1
                    while at + 1 < min(seen + 1, window) and ordered[at + 1] < value:
                        ordered[at] = ordered[at + 1]
                        at += 1
                    ordered[at] = recent[seen % window] = value
                seen += 1
            out[row, t] = ordered[int(REGULAR_PRICE_RANK * min(seen, window))] if seen else np.nan


def _cycle_mean(past: Floats, cycle: int, width: int, otherwise: float = np.nan) -> Floats:
    """Each period's mean over the same place in all past cycles."""
    cycles = widen(past, -(-past.shape[1] // cycle) * cycle).reshape(len(past), -1, cycle)
    return known_mean(cycles, axis=1, otherwise=otherwise).astype(np.float32)[:, np.arange(width) % cycle]


def _seasonal(past: Floats, freq: Freq, width: int) -> Floats:
    """The mean around the same time in past years; without one, the mean of the last quarter."""
    year, reach = round(365.25 / freq.days), int(7 // freq.days)
    profile = _cycle_mean(past, year, year)
    around = known_mean(np.stack([np.roll(profile, shift, axis=1) for shift in range(-reach, reach + 1)]), 0)
    lately = known_mean(past[:, -freq.periods_in(91, at_least=3) :], otherwise=known_mean(past))
    return np.where(np.isnan(profile), lately[:, None], around).astype(np.float32)[:, np.arange(width) % year]
