"""Columns that move demand, and what is assumed where they are silent."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from shelfcast.core.arrays import (
    Bools,
    Floats,
    Ints,
    by_blocks,
    carry_forward,
    in_rows,
    known_mean,
    ratio,
    widen,
)
from shelfcast.core.compiled import in_blocks, kernel
from shelfcast.core.periods import Freq, Periods

REGULAR_PRICE_DAYS = 91
REGULAR_PRICE_RANK = 0.7  # above the median, since some items are on offer half of the time
# A new price starts to count as regular after a fortnight, the length of a usual offer, and counts in full
# after another.
OFFER_DAYS = 14
SAME_PRICE = 0.04  # prices within this share of each other are one price, as averages of a till's lines are
UNIT_CHANGE = 7.0  # a price that jumps by this factor is in another currency or for another pack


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

    def filled(self, history: Periods, horizon: int, on_promotion: Bools | None = None) -> Floats:
        """Values for the history and ``horizon`` more periods, with the usual value where none was given.

        NaN remains in drivers known only for the past, and in series for which nothing is known at all.
        """
        values = widen(self.values, len(history) + horizon)
        if not self.known or not np.isnan(values).any():
            return values

        def block(rows: slice) -> Floats:
            own = values[rows].copy()
            if len(gaps := np.flatnonzero(np.isnan(own).any(axis=1))):
                offered = on_promotion if on_promotion is None or self.shared else on_promotion[rows][gaps]
                usual = self.select(rows.start + gaps).usual(history, horizon, offered)
                own[gaps] = np.where(np.isnan(own[gaps]), usual, own[gaps])
            return own

        return by_blocks(block, values.shape)

    def usual(self, history: Periods, horizon: int, on_promotion: Bools | None = None) -> Floats:
        """What is assumed without a plan: the regular price, no promotion, seasonal weather.

        The latest price of a series that is ``on_promotion`` is never taken for its new regular price.
        """
        width = len(history) + horizon
        past = widen(self.values, len(history))
        if self.kind is Kind.PRICE:
            regular = np.pad(regular_price(past, history.freq), ((0, 0), (0, horizon)), mode="edge")
            if horizon:
                offered = np.zeros(len(past), np.bool_)
                if on_promotion is not None:
                    offered |= on_promotion if len(on_promotion) == len(past) else on_promotion.any()
                regular[:, -horizon:] = _price_ahead(past, regular, offered, history.freq)[:, None]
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


def in_one_unit(prices: Floats, history: int) -> Floats:
    """Prices with each jump by `UNIT_CHANGE` undone, so that all are in the unit of the latest.

    The plan is taken at its word, unless its first price shows that the history's last was in another unit.

    >>> in_one_unit(np.array([[10, 8, 1000, 1000, 50]], np.float32), history=4).tolist()
    [[1250.0, 1000.0, 1000.0, 1000.0, 50.0]]
    """
    converted = np.array(prices, np.float32, order="C")
    in_rows(lambda rows: _undo_jumps(converted[rows], history), converted)
    return converted


@kernel
def _undo_jumps(prices: Floats, history: int) -> None:
    for row in range(len(prices)):
        later, factor, planned = np.nan, 1.0, False
        for t in range(prices.shape[1] - 1, -1, -1):
            if np.isnan(prices[row, t]):
                continue
            price = max(prices[row, t], 1e-3)
            if t < history and (later > UNIT_CHANGE * price or (price > UNIT_CHANGE * later and not planned)):
                factor *= later / price
            later, planned, prices[row, t] = price, t >= history, price * factor


def _price_ahead(prices: Floats, regular: Floats, offered: Bools, freq: Freq) -> Floats:
    """The regular price, moved to the latest one as that outlasts the series' earlier offers."""
    ahead, offer = regular[:, prices.shape[1] - 1].copy(), freq.periods_in(OFFER_DAYS)
    _follow_lasting(np.array(prices, np.float32, order="C"), regular, offered, offer, ahead)
    return ahead


@kernel
def _follow_lasting(prices: Floats, regular: Floats, offered: Bools, offer: int, ahead: Floats) -> None:
    for row in range(len(prices)):
        price, before, since, latest, longest = np.nan, np.nan, 0, 0, offer
        for t in range(prices.shape[1]):
            if np.isnan(prices[row, t]):
                continue
            if not abs(prices[row, t] - price) <= SAME_PRICE * price:
                if price < before * (1 - SAME_PRICE) and prices[row, t] >= before * (1 - SAME_PRICE):
                    longest = max(longest, latest + 1 - since)  # an offer, since the price came back
                before, since = regular[row, max(t - 1, 0)], t
            price, latest = prices[row, t], t
        share = min(max(latest + 1 - since - longest, 0) / offer, 1.0)
        if share > 0 and not offered[row]:
            ahead[row] += share * (price - ahead[row])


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
    sums, counts = (
        sum(np.roll(each, shift, axis=1) for shift in range(-reach, reach + 1))
        for each in (np.nan_to_num(profile), (~np.isnan(profile)).astype(np.float32))
    )
    around = ratio(sums, counts)
    lately = known_mean(past[:, -freq.periods_in(91, at_least=3) :], otherwise=known_mean(past))
    return np.where(np.isnan(profile), lately[:, None], around).astype(np.float32)[:, np.arange(width) % year]
