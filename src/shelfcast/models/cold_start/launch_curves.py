"""Every series' demand by age, with the season and the plan taken out, as it stood at any past origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, carry_forward, ratio, widen
from shelfcast.core.drivers import REGULAR_PRICE_RANK, Kind
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.life_cycle import IMPLAUSIBLE_WAIT, launch_periods
from shelfcast.features.response.lift import Lift
from shelfcast.features.roles import Role
from shelfcast.features.seasonality import profiles, season_index

# Ages are pooled into spans that widen as sales settle. These are their first ages.
_DAILY_SPANS = np.array([0, 1, 3, 7, 14, 21, 28, 42, 56, 84, 112, 168, 252, 364])
_OTHER_SPANS = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 26, 32, 40, 52, 78])
MIN_SEASON = 0.1  # sales are divided by the season, and a deeper trough would only magnify their noise
MIN_FOR_SEASON, MIN_FOR_WAIT = 100, 10  # the launches needed for a profile by week, and for a usual wait
SEASON_YEARS = (1.5, 2)  # the profile is judged where years overlap, so it is phased in over this history
PRIOR_PERIODS = 0.1  # each place in that profile is pulled to 1 by this share of a usual place's sales
ROUNDS = 4  # of alternating between launches' levels, ages and seasons, after which they hardly move
EVEN_OPENING = 0.2  # the log odds, before any launch, that a part of a period sells only that part
FLOP_SHARE = 0.25  # a launch that falls silent before this share of launches do has failed, not ended
FLOOR_SHARE = 0.2  # of the median rate; below it, differences between rates count less than their ratio
MIN_EXPOSURE = 1e-3  # less is rounding error in the running sums
WRITTEN_ZEROS = 0.02  # if more series than this have rows of no sales, the file spells out its zeros


def ramp_up_periods(freq: Freq) -> int:
    """The periods after a launch in which earlier launches still have something to add."""
    return {Freq.DAY: 56, Freq.WEEK: 12, Freq.MONTH: 6}.get(freq, 3)


@dataclass(frozen=True, eq=False)
class LaunchCurves:
    """``launch`` is as from `launch_periods`. The other arrays are series by periods.

    demand:    NaN also after a series has ended, and for one that never arrived.
    exposure:  what multiplies a series' rate in a period: the season, the plan, and the share of the period
               that came after the launch. It runs on through the horizon.
    opening:   per series, the last of those in its first period.
    price:     per series, the logarithm of its regular price, or NaN.
    """

    panel: Panel
    launch: Floats
    demand: Floats
    exposure: Floats
    opening: Floats
    price: Floats

    @classmethod
    def from_panel(cls, panel: Panel, horizon: int, roles: tuple[Role, ...], lift: Lift) -> "LaunchCurves":
        launch, width = launch_periods(panel), len(panel.periods) + horizon
        demand = _until_ended(panel, launch)
        demand[_never_arrived(panel, launch)] = np.nan
        price, season = _regular_price(panel, launch), np.ones((len(panel), width), np.float32)
        planned = _planned(panel, horizon, roles, lift, price)
        if (~np.isnan(demand)).sum(axis=1).max(initial=0) > panel.freq.season:
            factors = profiles(panel.with_demand(demand / planned[:, : len(panel.periods)]))["borrowed"]
            season = np.maximum(factors, MIN_SEASON)[:, season_index(panel.periods, horizon)]
        exposure, opening = season * planned, _opening(panel, launch)
        first = np.flatnonzero((launch >= 0) & (launch < width))
        exposure[first, launch[first].astype(np.int64)] *= opening[first]
        further = _season_of_launches(panel, launch, demand, exposure)
        return cls(panel, launch, demand, exposure * further, opening, price)

    @property
    def now(self) -> int:
        return len(self.panel.periods)

    @property
    def ramp_up(self) -> int:
        return ramp_up_periods(self.panel.freq)

    @property
    def spans(self) -> Ints:
        return _DAILY_SPANS if self.panel.freq is Freq.DAY else _OTHER_SPANS

    def span_of(self, ages: Floats | Ints) -> Ints:
        return np.maximum(np.searchsorted(self.spans, ages, side="right") - 1, 0)

    @cached_property
    def launched(self) -> Bools:
        """Series whose launch the history shows."""
        return np.asarray((self.launch >= 0) & (self.launch < self.now))

    @cached_property
    def end(self) -> Ints:
        """The position after each series' last evidence; 0 without any."""
        shown = ~np.isnan(self.demand)
        return np.asarray((self.now - shown[:, ::-1].argmax(axis=1)) * shown.any(axis=1))

    @cached_property
    def floor(self) -> float:
        """A small quantity, added to rates so that zeros have a logarithm."""
        rates = ratio(self._running[0][:, -1], self._running[1][:, -1], 0)
        typical = float(np.median(rates[rates > 0])) if rates.any() else 0.0
        return max(FLOOR_SHARE * typical, 0.5 * float(self.panel.is_integer.mean() >= 0.5), 1e-6)

    def log(self, rates: Floats) -> Floats:
        return np.asarray(np.log(rates + self.floor))

    def by_age(self, rows: Ints, origin: int) -> Floats:
        """Rows by `spans`: the rate of each launch at each age that it had reached by the origin, or NaN."""
        edges = np.nan_to_num(self.launch[rows, None], nan=origin) + np.r_[self.spans, 2 * self.spans[-1]]
        sold, exposure = (np.diff(_at(sums, rows[:, None], edges, origin)) for sums in self._running)
        return ratio(sold, exposure * (exposure > MIN_EXPOSURE))

    @cached_property
    def shape(self) -> Floats:
        """By span of age, how a launch sells against its own early mean. It stays level past the evidence."""
        rates = self.by_age(np.flatnonzero(self.launched), self.now)
        known, shape = ~np.isnan(rates), np.ones(len(self.spans))
        for _ in range(ROUNDS):
            level = ratio(np.nansum(rates, axis=1), known @ shape, 0)[:, None]
            weight = known * ratio(1, np.sqrt(level), 0)
            prior = 2 * np.sqrt(level).sum() / max(len(level), 1)  # as much as two launches that stayed level
            found = ratio(np.nansum(weight * rates, axis=0) + prior, (weight * level).sum(axis=0) + prior, 1)
            shape = np.nan_to_num(carry_forward(np.where(known.any(axis=0), found, np.nan)[None])[0], nan=1)
            shape /= shape[self.span_of(np.arange(self.ramp_up))].mean()
        return shape

    def is_launch(self, origin: int) -> Bools:
        """The launches that are young, ended or still to come. Their level is that of their first periods."""
        return np.asarray((self.launch > origin - self.ramp_up) | (self.launched & (self.end < origin - 1)))

    def level(self, origin: int, window: int | None = None) -> tuple[Floats, Floats]:
        """Each series' rate at the origin, and the periods of evidence for it.

        That is over its latest periods, or where `is_launch` over its first, allowing for their age.
        """
        rows, is_launch = np.arange(len(self.launch)), self.is_launch(origin)
        stop = np.minimum(self.end, origin)
        stop = np.where(is_launch, np.fmin(stop, self.launch + self.ramp_up), stop)
        start = stop - (window or self.ramp_up)
        sums = (*self._running, self._running_by_age)
        sold, exposure, aged = (_at(x, rows, stop, origin) - _at(x, rows, start, origin) for x in sums)
        evidence = np.where(is_launch, aged, exposure)
        evidence = np.where(evidence > MIN_EXPOSURE, evidence, 0)
        return ratio(sold, evidence), evidence

    @cached_property
    def _running(self) -> tuple[Floats, Floats]:
        return _running(self.demand), _running(self.exposure[:, : self.now] + 0 * self.demand)

    @cached_property
    def _running_by_age(self) -> Floats:
        ages = np.arange(self.now, dtype=np.int32) - np.nan_to_num(self.launch).astype(np.int32)[:, None]
        shape = self.shape[self.span_of(np.arange(self.ramp_up))].astype(np.float32)
        return _running(self.exposure[:, : self.now] * shape.take(ages, mode="clip") + 0 * self.demand)


def _at(sums: Floats, rows: Ints, positions: Floats | Ints, origin: int) -> Floats:
    return sums[rows, np.clip(positions, 0, origin).astype(np.int64)]


def _opening(panel: Panel, launch: Floats) -> Floats:
    """The share of a whole period's demand that each series' first period holds.

    That is a power of the share of its days: 1 if demand is even, less if a launch starts with a rush, and 0
    if the file counts weeks from each launch. The likeliest is found from past launches' first two periods.
    """
    if "launch_date" not in panel.items.columns:
        return np.ones(len(panel))
    at, days = np.nan_to_num(launch).astype(np.int64), panel.items["launch_date"].to_numpy().astype("M8[D]")
    start, stop = panel.periods.starts(at), panel.periods.starts(at + 1)
    dated = panel.listing("launch_date") == launch
    share = np.where(dated, (stop - days) / (stop - start), 1)
    rows = np.flatnonzero(dated & (at >= 0) & (at + 1 < len(panel.periods)))
    sold = panel.demand[rows[:, None], at[rows, None] + np.arange(2)]
    first, second = np.nan_to_num(ratio(sold, sold.sum(axis=1, keepdims=True))).T
    shares, group = np.unique(share[rows], return_inverse=True)
    powers, ramps = np.linspace(0, 1, 11), np.geomspace(0.1, 10, 93)
    odds = ramps[:, None, None] * shares ** powers[:, None]
    fit = np.log(odds) @ np.bincount(group, first) - np.log1p(odds) @ np.bincount(group, first + second)
    return np.asarray(share ** powers[(fit.max(axis=0) + EVEN_OPENING * powers).argmax()])


def _running(values: Floats) -> Floats:
    return np.pad(np.nancumsum(values, axis=1, dtype=np.float64), ((0, 0), (1, 0)))


def life_ends(panel: Panel) -> tuple[Ints, Bools]:
    """The position after each series' last sale, and whether its life is over: it is past its ``end_date``,
    dormant, or silent for implausibly long."""
    now, sold = len(panel.periods), panel.demand > 0
    end = now - sold[:, ::-1].argmax(axis=1)
    zeros = ((panel.demand == 0) & (np.arange(now) < end[:, None])).sum(axis=1)
    silent = (zeros + 0.5) / (zeros + sold.sum(axis=1) + 1)
    ended = (silent ** (now - end) < IMPLAUSIBLE_WAIT) & (now - end >= ramp_up_periods(panel.freq) // 2)
    return end, ended | panel.dormant | (panel.listing("end_date") < now - 1)


def _until_ended(panel: Panel, launch: Floats) -> Floats:
    """Demand without the silence after a series' life, which says nothing about the next launch."""
    demand, now, (end, ended) = panel.demand.astype(np.float32), len(panel.periods), life_ends(panel)
    aged = (launch >= 0) & (launch <= now - 2 * ramp_up_periods(panel.freq))
    usual_life = np.quantile(np.where(ended, end - launch, now)[aged], FLOP_SHARE) if aged.any() else 0
    stop = np.where(ended, np.fmax(end, np.where(launch >= 0, launch + usual_life, 0)), now)
    # In a file that spells out its zeros, a series ends where its rows do.
    if ((demand == 0) & ~panel.absent).any(axis=1).sum() > WRITTEN_ZEROS * panel.started.sum():
        stop = np.minimum(stop, now - (~panel.absent)[:, ::-1].argmax(axis=1))
    demand[np.arange(now) >= stop[:, None]] = np.nan
    return demand


def _never_arrived(panel: Panel, launch: Floats) -> Bools:
    """Launches without a row or any stock, for longer than others waited for their first sale. They are
    late, cancelled or left out of the export, and taken for flops they would drag every launch down."""
    sold = panel.sales > 0
    waits = (sold.argmax(axis=1) - launch)[(launch >= 0) & sold.any(axis=1)]
    usual = np.quantile(waits, 1 - IMPLAUSIBLE_WAIT) if len(waits) >= MIN_FOR_WAIT else np.inf
    unstocked = panel.in_stock is None or ~(panel.in_stock > 0).any(axis=1)
    return np.asarray(panel.absent.all(axis=1) & unstocked & (len(panel.periods) - launch > usual))


def _season_of_launches(panel: Panel, launch: Floats, demand: Floats, exposure: Floats) -> Floats:
    """By period, the season that launches show beyond their exposure, as far as odd and even years agree.

    Items that live for a few weeks have no seasonal profiles, so only launches can show the season.
    """
    now, year, rows = len(panel.periods), panel.freq.year, np.flatnonzero((launch >= 0) & panel.started)
    if panel.freq.season != year or now < SEASON_YEARS[0] * year or year == 1 or len(rows) < MIN_FOR_SEASON:
        return np.ones(1, np.float32)
    calendar = season_index(panel.periods, exposure.shape[1] - now)
    at = launch[rows, None].astype(np.int64) + np.arange(2 * ramp_up_periods(panel.freq))
    inside = at.clip(max=now - 1)
    sold = np.where(at < now, demand[rows[:, None], inside], np.nan)
    base, place = exposure[rows[:, None], inside] * ~np.isnan(sold), calendar[inside]
    weight = ratio(1, np.sqrt(ratio(np.nansum(sold, axis=1), base.sum(axis=1), 0)), 0)[:, None]
    sold = np.nan_to_num(sold) * weight
    by_age: Floats = np.ones(at.shape[1])
    by_place: Floats = np.ones(year)
    for _ in range(ROUNDS):
        level = ratio(sold.sum(axis=1), (base * by_age * by_place[place]).sum(axis=1), 0)[:, None]
        by_age = ratio(sold.sum(axis=0), (level * base * by_place[place]).sum(axis=0), 1)
        cells = (place + year * (inside // year % 2)).ravel()
        fitted = level * base * by_age
        seen, expected = (np.bincount(cells, x.ravel(), 2 * year).reshape(2, year) for x in (sold, fitted))
        prior = PRIOR_PERIODS * expected.mean()
        by_place = ratio(seen.sum(axis=0) + prior, expected.sum(axis=0) + prior, 1)
    odd, even = ratio(seen + prior, expected + prior, 1) - 1
    both = ratio(expected.prod(axis=0), expected.sum(axis=0), 0)
    trust = np.clip(ratio(both @ (odd * even), both @ ((odd + even) / 2) ** 2, 0), 0, 1)
    trust *= np.interp(now / year, SEASON_YEARS, (0, 1))
    return np.maximum(1 + trust * (by_place - 1), MIN_SEASON).astype(np.float32)[calendar]


def _regular_price(panel: Panel, launch: Floats) -> Floats:
    """The logarithm of a high rank among a launch's first prices, which come before any markdown, or among an
    established series' latest. Only a series that has neither sales nor prices goes by the plan."""
    now, window = len(panel.periods), ramp_up_periods(panel.freq)
    if not (drivers := panel.drivers_of(Kind.PRICE)):
        return np.full(len(panel), np.nan)
    prices = widen(drivers[0].values, max(drivers[0].values.shape[1], now))
    given = np.tile(prices > 0, (len(panel) // len(prices), 1))
    given[given[:, :now].any(axis=1) | panel.started, now:] = False
    count = np.cumsum(given, axis=1, dtype=np.int16)
    given &= np.where(launch[:, None] >= 0, count <= window, count > count[:, -1:] - window)
    rank = (REGULAR_PRICE_RANK * given.sum(axis=1)).astype(np.int64)
    return np.asarray(np.log(np.sort(np.where(given, prices, np.nan), axis=1)[np.arange(len(panel)), rank]))


def _planned(panel: Panel, horizon: int, roles: tuple[Role, ...], lift: Lift, price: Floats) -> Floats:
    """The plan's lift against the regular price and no promotion, which a new series has no history of."""
    width, present = len(panel.periods) + horizon, {driver.name for driver in panel.drivers}
    first_price = next((driver.name for driver in panel.drivers_of(Kind.PRICE)), None)
    drivers = {}
    for role in (role for role in roles if role.name in lift.effects and role.name in present):
        values = role.values(panel, horizon)
        if role.name == first_price:
            values, usual = np.broadcast_to(values, (len(panel), width)), price[:, None]
        elif role.labels or role.kind in (Kind.DISCOUNT, Kind.PROMOTION, Kind.EVENT):
            usual = np.zeros((len(values), 1))
        else:
            usual = np.full((len(values), 1), np.nanmean(values[:, : len(panel.periods)]))
        drivers[role] = np.hstack([usual, values], dtype=np.float32)
    return lift.factor(drivers, 1, width + 1)[:, 1:]
