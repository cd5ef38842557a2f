"""Play past demand against ordering policies, period by period."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, latest_known
from shelfcast.core.forecast import Forecast
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.core.states import State
from shelfcast.core.supply import Incoming, Stock
from shelfcast.inventory.policy.ageing import Batches
from shelfcast.inventory.policy.demand import ItemStatus, PathCache, PooledDemand, demand_by, pooled_demand_of
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.position import Position
from shelfcast.inventory.policy.timing import SLACK, Clock, cycles, delays

RECENT_DAYS = 91  # the history that the weeks-of-cover rule averages
_MOSTLY_KNOWN = 0.8  # the share of a key's expected demand that has to be on record for a period to be scored
_DRAWS_KEPT = 120_000_000  # about 500 MB of sample paths, which the policies at a review share
_NEARLY_WHOLE = 0.05  # of a period: a lead time this little over whole periods is not rounded up


@dataclass(frozen=True, eq=False)
class Known:
    """What the history up to a review says of each series. ``rate`` is its last quarter's mean demand."""

    forecast: Forecast
    status: ItemStatus
    rate: Floats

    @classmethod
    def from_history(cls, history: Panel, forecast: Forecast) -> "Known":
        window = history.freq.periods_in(RECENT_DAYS, at_least=3)
        rate = known_mean(latest_known(history.demand[:, -4 * window :], window), otherwise=0)
        return cls(forecast, ItemStatus.from_panel(history), rate)


Knowledge = Callable[[int], Known]  # what was known after so many periods of the history


def knowledge_of(panel: Panel, forecaster: Callable[[Panel], Forecast]) -> Knowledge:
    def known(origin: int) -> Known:
        history = panel.until(origin)
        return Known.from_history(history, forecaster(history))

    return known


@dataclass(frozen=True, eq=False)
class Outcomes(ByKey):
    """What happened to each series in the replayed periods.

    recorded:  its sales where they show demand, 0 where nothing could be sold, and otherwise NaN.
    listed:    whether it was in the range.
    price:     its latest regular price.
    """

    recorded: Floats
    listed: Bools
    price: Floats

    @classmethod
    def from_panel(cls, panel: Panel, first: int) -> "Outcomes":
        states, shown = (
            panel.states[:, first:],
            np.fmax(panel.actual_in(slice(first, None)), panel.demand[:, first:]),
        )
        recorded = np.where((states == State.CLOSED) | (states == State.NOT_LISTED), 0, shown)
        return cls(recorded, states != State.NOT_LISTED, ItemStatus.from_panel(panel).price)


@dataclass(frozen=True, eq=False)
class Review:
    """What was known when the keys that are ``due`` ordered, ``period`` periods into the replay."""

    period: int
    due: Bools
    rate: Floats
    pooled: PooledDemand
    stock: Stock

    @cached_property
    def recent(self) -> Floats:
        """Each key's mean demand per period over the last quarter, with that of all the keys below it."""
        return self.stock.with_those_below(self.stock.sum_series(self.rate))

    @cached_property
    def exposure(self) -> tuple[Floats, Floats]:
        """The mean and variance of each key's own demand over its lead time and review period, with periods
        taken as independent."""
        forecast, periods = self.pooled.forecast, self.stock.terms.lead_time + self.stock.terms.review_period
        mean, variance = (
            demand_by(each, periods[:, None])[:, 0] for each in (forecast.mean, forecast.std**2)
        )
        return mean, variance


@dataclass(eq=False)
class InventoryState:
    """One policy's stock, and its record so far. A replay holds dozens, so only ``left`` has every period.

    coming:   by period, the units that go on sale in it.
    left:     keys by periods: the stock less the period's demand, negative where that was not enough.
    asked:    by period of review, orders before a warehouse's stock was shared out. ``ordered`` is after.
    received: by period, the perishable units that went on sale in it, and ``wasted`` those that expired.
    """

    stock: Floats
    left: Floats
    coming: dict[int, Floats] = field(default_factory=dict)
    asked: dict[int, Floats] = field(default_factory=dict)
    ordered: dict[int, Floats] = field(default_factory=dict)
    received: dict[int, Floats] = field(default_factory=dict)
    wasted: dict[int, Floats] = field(default_factory=dict)

    def by_period(self, units: dict[int, Floats], periods: range) -> Floats:
        """One of the records above as keys by periods."""
        spread = np.zeros((len(self.stock), len(periods)), order="F")
        for period in units.keys() & periods:
            spread[:, period - periods.start] = units[period]
        return spread


@dataclass(frozen=True, eq=False)
class PolicyRecord:
    """What a policy did, keys by periods. ``on_hand`` is at a period's end, and ``missed`` is the demand not
    served from the shelf in its own period."""

    asked: Floats
    ordered: Floats
    missed: Floats
    on_hand: Floats
    wasted: Floats


class Policy(Protocol):
    def order(self, review: Review, position: Position, state: InventoryState) -> tuple[Floats, Floats]:
        """What each key that is due orders, and what it asked for before stock was shared out."""


@dataclass(eq=False)
class Replay:
    """The periods of the ``clock`` from ``first`` on. Arrays are keys by periods.

    arrival:  for an order placed in a period, the period in which it is on sale; -1 where none is placed.
    cycle:    the number of the review cycle that a period belongs to, by the orders' planned arrivals.
    demand:   filled in as the replay runs. Where it is not on record, the forecast stands in, unscored.
    """

    clock: Periods
    outcomes: Outcomes
    stock: Stock
    first: int
    backorders: bool
    seed: int
    arrival: Ints
    cycle: Ints
    demand: Floats
    scored: Bools

    @classmethod
    def from_panel(
        cls, panel: Panel, stock: Stock, first: int, backorders: bool = False, seed: int = 0
    ) -> "Replay":
        return cls.from_outcomes(panel.periods, Outcomes.from_panel(panel, first), stock, backorders, seed)

    @classmethod
    def from_outcomes(
        cls, clock: Periods, outcomes: Outcomes, stock: Stock, backorders: bool = False, seed: int = 0
    ) -> "Replay":
        """The ``outcomes`` are those of the clock's last periods."""
        stock, periods = in_whole_periods(stock, clock.freq), outcomes.recorded.shape[1]
        first = len(clock) - periods
        timetable = cycles(
            Clock(clock.resized(first).after(periods)),
            stock.terms,
            stock.suppliers,
            0,
            int(periods / stock.terms.review_period.min()),
        )
        placed, planned = (
            np.ceil(times - SLACK).astype(np.int64) for times in (timetable.ordered, timetable.arrives)
        )
        scores = np.random.default_rng([seed, 2]).standard_normal(planned.shape)
        actual = np.maximum(planned + np.rint(delays(stock.terms, scores)).astype(np.int64), placed)
        arrival = np.full((len(stock), periods + 1), -1)
        starts = np.zeros((len(stock), periods + 1), np.int64)
        keys = np.arange(len(stock))[:, None]
        arrival[keys, placed.clip(max=periods)], starts[keys, planned.clip(max=periods)] = actual, 1
        blank = np.zeros((len(stock), periods), order="F")  # as a replay goes period by period
        arrival, cycle = (np.asfortranarray(each[:, :-1]) for each in (arrival, starts.cumsum(1)))
        return cls(clock, outcomes, stock, first, backorders, seed, arrival, cycle, blank, blank > 0)

    @property
    def periods(self) -> int:
        return int(self.demand.shape[1])

    @property
    def ageing(self) -> bool:
        return self._longest_life > 0

    @cached_property
    def _longest_life(self) -> int:
        life = self.stock.terms.shelf_life
        return int(life[np.isfinite(life)].max(initial=0))

    @cached_property
    def reviewed(self) -> Bools:
        """The periods that begin with a forecast."""
        return np.asarray((self.arrival >= 0).any(axis=0) | (np.arange(self.periods) == 0))

    @property
    def origins(self) -> list[int]:
        """The numbers of periods after which it asks what was known."""
        return list(map(int, self.first + np.flatnonzero(self.reviewed)))

    def play(self, knowledge: Knowledge, policies: Sequence[Policy]) -> Iterator[list[InventoryState]]:
        """Run all the policies side by side, yielding their states after each period."""
        states, counts_from = list[InventoryState](), np.full(len(self.stock), self.periods)
        for period in range(self.periods):
            if self.reviewed[period]:
                expected, ordering = self._review(period, knowledge(self.first + period), policies, states)
                # The first order only fills the pipeline, so its record starts a cycle after that arrives.
                settled = self.arrival[:, period] + self.stock.terms.review_period.astype(np.int64)
                counts_from = np.where(ordering, np.minimum(counts_from, settled), counts_from)
            self._observe(period, next(expected, np.zeros(len(self.stock.of_series))), counts_from)
            for state in states:
                self._sell(state, period)
            yield states

    def record(self, state: InventoryState, periods: slice = slice(None)) -> PolicyRecord:
        left, span = state.left[:, periods].astype(np.float64), range(self.periods)[periods]
        wasted = state.by_period(state.wasted, span)
        return PolicyRecord(
            asked=state.by_period(state.asked, span),
            ordered=state.by_period(state.ordered, span),
            missed=np.clip(0 - left, 0, self.demand[:, periods]),
            on_hand=(left if self.backorders else np.maximum(left, 0)) - wasted,
            wasted=wasted,
        )

    def _review(
        self,
        period: int,
        known: Known,
        policies: Sequence[Policy],
        states: list[InventoryState],
    ) -> tuple[Iterator[Floats], Bools]:
        """Let each policy order. Returns expected demand, period by period, and the keys that could order."""
        pooled = pooled_demand_of(known.forecast, known.status, self.stock, LineFlags(), self.seed)
        pooled = replace(pooled, path_cache=PathCache(_DRAWS_KEPT))
        review = Review(period, self.arrival[:, period] >= 0, known.rate, pooled, self.stock)
        if not states:
            states += [self._opening(review) for _ in policies]
        for policy, state in zip(policies, states, strict=True):
            self._order(policy, review, state)
        return iter(np.nan_to_num(known.forecast.mean).T), review.due & ~pooled.barred

    def _opening(self, review: Review) -> InventoryState:
        """Today's count says nothing of the past, so all policies start with what is expected to sell."""
        periods = self.stock.terms.lead_time + self.stock.terms.review_period
        stock = np.ceil(self.stock.with_those_below(review.exposure[0] / periods) * periods - SLACK)
        return InventoryState(
            stock, np.zeros_like(self.demand, np.float32), received={0: stock} if self.ageing else {}
        )

    def _order(self, policy: Policy, review: Review, state: InventoryState) -> None:
        period, horizon = review.period, review.pooled.forecast.horizon
        coming = state.by_period(state.coming, range(period, max([period + horizon, *state.coming]) + 1))
        later, batches = coming[:, horizon:].sum(axis=1), self._batches(state, period, coming)
        position = Position(
            0.0, state.stock, coming[:, :horizon], later, np.full(len(later), horizon), batches
        )
        order, asked = (units * review.due for units in policy.order(review, position, state))
        state.ordered[period] = order
        state.asked[period] = order if np.array_equal(order, asked) else asked  # as a rule, one array
        for arrival in np.unique(self.arrival[order > 0, period]).tolist():
            arriving = order * (self.arrival[:, period] == arrival)
            state.coming[arrival] = state.coming.get(arrival, 0) + arriving
        state.stock = state.stock - self.stock.from_below(order)

    def _batches(self, state: InventoryState, period: int, coming: Floats) -> Batches:
        """The perishable stock by age. The oldest is sold first, so the shelf holds what came last."""
        if not self.ageing:
            return Batches.nothing(len(self.stock))
        life = self.stock.terms.shelf_life[:, None]
        received = state.by_period(state.received, range(max(period - self._longest_life, 0), period + 1))
        newer = np.minimum(received[:, ::-1].cumsum(axis=1), state.stock.clip(0)[:, None])
        units = np.hstack([np.diff(newer, axis=1, prepend=0), coming]) * np.isfinite(life)
        came = np.concatenate([-np.arange(newer.shape[1]), np.arange(coming.shape[1])]) + np.zeros(life.shape)
        return Batches.in_order(came.clip(0), came + life, units).less(-state.stock.clip(max=0), 0)

    def _observe(self, period: int, expected: Floats, counts_from: Ints) -> None:
        recorded = self.outcomes.recorded[:, period]
        known = ~np.isnan(recorded)
        self.demand[:, period] = self.stock.sum_series(np.where(known, recorded, expected))
        share = self.stock.sum_series((expected + SLACK) * known)
        weights = self.stock.sum_series(expected + SLACK)
        listed = self.stock.any_series(self.outcomes.listed[:, period])
        counts = (share >= _MOSTLY_KNOWN * weights) & (listed | (self.stock.levels > 0))
        self.scored[:, period] = counts & (period >= counts_from)

    def _sell(self, state: InventoryState, period: int) -> None:
        arrived = state.coming.pop(period, np.zeros(len(self.stock)))
        left = state.stock + arrived - self.demand[:, period]
        state.left[:, period], state.stock = left, left if self.backorders else np.maximum(left, 0)
        if self.ageing:
            life = self.stock.terms.shelf_life
            state.received[period] = state.received.get(period, 0) + arrived
            state.received.pop(period - self._longest_life, None)
            good = sum(units * (came + life > period + 1) for came, units in state.received.items())
            state.wasted[period] = np.where(np.isfinite(life), np.maximum(left - good, 0), 0)
            state.stock = state.stock - state.wasted[period]


def in_whole_periods(stock: Stock, freq: Freq) -> Stock:
    """Sales are known by the period, so lead times are rounded up, and review periods and shelf lives to the
    nearest. No buyer is there to release a large minimum, so all count as released."""
    terms = replace(
        stock.terms,
        lead_time=np.ceil(stock.terms.lead_time - _NEARLY_WHOLE).clip(0),
        lead_in_days=np.zeros(len(stock), np.bool_),
        review_period=np.rint(stock.terms.review_period).clip(1),
        shelf_life=np.rint(stock.terms.shelf_life).clip(1),
        released=np.ones(len(stock), np.bool_),
    )
    weekdays = stock.suppliers.weekdays | (freq is not Freq.DAY)
    return replace(
        stock,
        terms=terms,
        dated=Incoming.nothing(len(stock)),
        suppliers=replace(stock.suppliers, weekdays=weekdays),
    )
