"""Play past demand against ordering policies, period by period."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, group_sums, known_mean, latest_known, widen
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.core.states import State
from shelfcast.inputs.stock import Stock
from shelfcast.inventory.demand import Market, Standing, demand_by, market_of
from shelfcast.inventory.position import Position
from shelfcast.inventory.remarks import Remarks
from shelfcast.inventory.timing import SLACK, Clock, cycles, delays

RECENT_DAYS = 91
_MOSTLY_KNOWN = 0.8  # the share of a key's expected demand that has to be on record for a period to be scored

Forecaster = Callable[[Panel], Forecast]


@dataclass(frozen=True, eq=False)
class Review:
    """What was known when the keys that are ``due`` ordered, ``period`` periods into the replay."""

    period: int
    due: Bools
    history: Panel
    market: Market
    stock: Stock

    @cached_property
    def recent(self) -> Floats:
        """Each key's mean demand per period over the last quarter, with that of all the keys below it."""
        window = self.history.freq.periods_in(RECENT_DAYS, at_least=3)
        rates = known_mean(latest_known(self.history.demand[:, -4 * window :], window), otherwise=0)
        return with_those_below(self.stock, self.stock.sum_series(rates))


@dataclass(eq=False)
class Shelves:
    """One policy's stock, and its record so far. Arrays are keys by periods; ``on_hand`` is at the end.

    asked:    orders before a warehouse's stock was shared out. ``ordered`` is after.
    missed:   demand not served from the shelf in its own period.
    """

    stock: Floats
    pipeline: Floats
    asked: Floats
    ordered: Floats
    missed: Floats
    on_hand: Floats


class Policy(Protocol):
    def order(self, review: Review, position: Position, shelves: Shelves) -> tuple[Floats, Floats]:
        """What each key that is due orders, and what it asked for before stock was shared out."""


@dataclass(eq=False)
class Replay:
    """The periods of a panel from ``first`` on. Arrays are keys by periods.

    arrival:  for an order placed in a period, the period in which it is on sale; -1 where none is placed.
    cycle:    the number of the review cycle that a period belongs to, by the orders' planned arrivals.
    demand:   filled in as the replay runs. Where it is not on record, the forecast stands in, unscored.
    """

    panel: Panel
    stock: Stock
    first: int
    backorders: bool
    seed: int
    arrival: Ints
    cycle: Ints
    demand: Floats
    scored: Bools

    @classmethod
    def of(cls, panel: Panel, stock: Stock, first: int, backorders: bool = False, seed: int = 0) -> "Replay":
        stock, periods = in_whole_periods(stock, panel.freq), len(panel.periods) - first
        clock = Clock(panel.periods.resized(first).after(periods))
        timetable = cycles(
            clock, stock.terms, stock.suppliers, 0, int(periods / stock.terms.review_period.min())
        )
        placed, planned = (
            np.ceil(times - SLACK).astype(np.int64) for times in (timetable.ordered, timetable.arrives)
        )
        scores = np.random.default_rng([seed, 2]).standard_normal(planned.shape)
        actual = np.maximum(planned + np.rint(delays(stock.terms, scores)).astype(np.int64), placed)
        arrival, starts = (
            np.full((len(stock), periods + 1), -1),
            np.zeros((len(stock), periods + 1), np.int64),
        )
        keys = np.arange(len(stock))[:, None]
        arrival[keys, placed.clip(max=periods)], starts[keys, planned.clip(max=periods)] = actual, 1
        blank = np.zeros((len(stock), periods))
        return cls(
            panel, stock, first, backorders, seed, arrival[:, :-1], starts.cumsum(1)[:, :-1], blank, blank > 0
        )

    @property
    def periods(self) -> int:
        return int(self.demand.shape[1])

    @cached_property
    def reviewed(self) -> Bools:
        """The periods that begin with a forecast."""
        return np.asarray((self.arrival >= 0).any(axis=0) | (np.arange(self.periods) == 0))

    def play(self, forecaster: Forecaster, policies: Sequence[Policy]) -> Iterator[list[Shelves]]:
        """Run all the policies side by side, yielding their shelves after each period."""
        recorded, all_shelves = _recorded_demand(self.panel)[:, self.first :], list[Shelves]()
        expected, counts_from = np.zeros(recorded.shape), np.full(len(self.stock), self.periods)
        for period in range(self.periods):
            due = self.arrival[:, period] >= 0
            if self.reviewed[period]:
                history = self.panel.until(self.first + period)
                forecast = forecaster(history)
                expected[:, period:] = np.nan_to_num(widen(forecast.mean, self.periods - period))
                market = market_of(forecast, Standing.of(history), self.stock, Remarks(), self.seed)
                review = Review(period, due, history, market, self.stock)
                all_shelves = all_shelves or [self._opening(review) for _ in policies]
                for policy, shelves in zip(policies, all_shelves, strict=True):
                    self._order(policy, review, shelves)
                # The first order only fills the pipeline, so its record starts a cycle after that arrives.
                settled = self.arrival[:, period] + self.stock.terms.review_period.astype(np.int64)
                counts_from = np.where(due & ~market.barred, np.minimum(counts_from, settled), counts_from)
            self._observe(period, recorded[:, period], expected[:, period], counts_from)
            for shelves in all_shelves:
                self._sell(shelves, period)
            yield all_shelves

    def _opening(self, review: Review) -> Shelves:
        """Today's count says nothing of the past, so all policies start with what is expected to sell."""
        terms, mean = self.stock.terms, review.market.forecast.mean
        own = demand_by(mean, (terms.lead_time + terms.review_period)[:, None])[:, 0]
        rate = own / (terms.lead_time + terms.review_period)
        stock = np.ceil(with_those_below(self.stock, rate) * (terms.lead_time + terms.review_period) - SLACK)
        pipeline = np.zeros((len(stock), self.arrival.max(initial=0) + self.periods + 1))
        return Shelves(stock, pipeline, *(np.zeros(self.demand.shape) for _ in range(4)))

    def _order(self, policy: Policy, review: Review, shelves: Shelves) -> None:
        period, horizon = review.period, review.market.forecast.horizon
        coming = shelves.pipeline[:, period:]
        position = Position(
            0.0, shelves.stock, np.nan_to_num(widen(coming, horizon)), coming[:, horizon:].sum(axis=1)
        )
        order, asked = (units * review.due for units in policy.order(review, position, shelves))
        shelves.ordered[:, period], shelves.asked[:, period] = order, asked
        shelves.pipeline[np.arange(len(order)), self.arrival[:, period]] += order
        shelves.stock = shelves.stock - from_below(self.stock, order)

    def _observe(self, period: int, recorded: Floats, expected: Floats, counts_from: Ints) -> None:
        known = ~np.isnan(recorded)
        self.demand[:, period] = self.stock.sum_series(np.where(known, recorded, expected))
        share, weights = (
            self.stock.sum_series((expected + SLACK) * known),
            self.stock.sum_series(expected + SLACK),
        )
        listed = self.stock.any_series(self.panel.states[:, self.first + period] != State.NOT_LISTED)
        counts = (share >= _MOSTLY_KNOWN * weights) & (listed | (self.stock.levels > 0))
        self.scored[:, period] = counts & (period >= counts_from)

    def _sell(self, shelves: Shelves, period: int) -> None:
        stock, demand = shelves.stock + shelves.pipeline[:, period], self.demand[:, period]
        shelves.missed[:, period] = np.maximum(demand - np.maximum(stock, 0), 0)
        shelves.stock = stock - demand if self.backorders else np.maximum(stock - demand, 0)
        shelves.on_hand[:, period] = shelves.stock


def in_whole_periods(stock: Stock, freq: Freq) -> Stock:
    """Sales are known by the period, so lead times are rounded up and review periods to the nearest."""
    terms = replace(
        stock.terms,
        lead_time=np.ceil(stock.terms.lead_time - 0.05).clip(0),
        lead_in_days=np.zeros(len(stock), np.bool_),
        review_period=np.rint(stock.terms.review_period).clip(1),
    )
    weekdays = stock.suppliers.weekdays | (freq is not Freq.DAY)
    return replace(stock, terms=terms, suppliers=replace(stock.suppliers, weekdays=weekdays))


def from_below(stock: Stock, values: Floats) -> Floats:
    """For each key, the sum over the keys that it supplies directly."""
    sums, below = np.zeros(values.shape), stock.source >= 0
    if below.any():
        totals = group_sums(values[below], stock.source[below])
        sums[: len(totals)] = totals
    return sums


def with_those_below(stock: Stock, values: Floats) -> Floats:
    """For each key, its own value and those of all keys further down its chain."""
    total = values
    for _ in range(stock.levels.max()):
        total = values + from_below(stock, total)
    return total


def _recorded_demand(panel: Panel) -> Floats:
    """Sales where they show demand, 0 where nothing could be sold, and NaN where demand is unknown."""
    idle = (panel.states == State.CLOSED) | (panel.states == State.NOT_LISTED)
    return np.where(idle, 0, np.fmax(panel.actual, panel.demand))
