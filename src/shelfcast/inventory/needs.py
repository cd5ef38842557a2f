"""What each key needs in each review cycle, before packs, minimums and limits."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import in_blocks
from shelfcast.core.distribution import SCORES, normal_scores
from shelfcast.inputs.by_key import ByKey
from shelfcast.inputs.stock_terms import Terms
from shelfcast.inputs.suppliers import Suppliers
from shelfcast.inventory.demand import Demand, closing_rate, demand_by
from shelfcast.inventory.goals import LINGERING, Checks, Goal, as_normal, fractile_of, scores_of, target_of
from shelfcast.inventory.position import Position
from shelfcast.inventory.shortfall import shortfall
from shelfcast.inventory.timing import SLACK, Cycles, delays

KEPT_DRAWS = 256
SMALLEST_PART = 0.01  # of a unit, for goods that are not sold whole
DRAWS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Setting(ByKey):
    """All that is known of each key but its demand. It may be ordered in the cycles that are ``open``."""

    terms: Terms
    suppliers: Suppliers
    position: Position
    cycles: Cycles
    open: Bools
    ends: Floats
    goal: Goal
    internal: Bools  # supplied by another key, so that no money leaves the business
    period_days: float


@dataclass(frozen=True, eq=False)
class Risk(ByKey):
    """The first cycle, read from the sample paths.

    draws:     sorted draws of the least order that would avoid a stock-out in the cycle.
    target:    the order that meets the goal, negative where there is stock to spare,
    fractile:  and the chance of having enough at which it stops.
    chance:    of running out by the cycle's end with no new order,
    at_risk:   the units then missed, and ``before`` those of them missed before this order could arrive,
    lost:      and those of these that no order makes up for.
    """

    draws: Floats
    target: Floats
    fractile: Floats
    chance: Floats
    at_risk: Floats
    before: Floats
    lost: Floats


@dataclass(frozen=True, eq=False)
class Needs(ByKey):
    """Arrays of keys by cycles count units ordered in all cycles up to and including that one.

    uncovered:  what leaves no stock at the cycle's end, if demand is as expected.
    required:   what leaves the safety stock.
    held:       added to the orders so far, gives the stock just after the cycle's delivery.
    """

    setting: Setting
    risk: Risk
    mean: Floats
    whole: Bools
    patient: Bools
    open: Bools
    uncovered: Floats
    required: Floats
    held: Floats

    @property
    def need(self) -> Floats:
        return np.asarray(np.maximum(self.required[:, 0], 0) * self.open[:, 0])

    @property
    def safety(self) -> Floats:
        return np.asarray(self.required - self.uncovered)

    @property
    def rate(self) -> Floats:
        """Demand per period after the forecast's end."""
        ongoing = self.setting.ends > self.mean.shape[1]
        return np.asarray(closing_rate(self.mean, self.setting.period_days) * ongoing)

    @property
    def due(self) -> Bools:
        """Whether the first order is placed within the present review cycle; a shutdown can put it off."""
        waited = self.setting.cycles.ordered[:, 0] - self.setting.position.start
        return np.asarray(
            waited < np.maximum(self.setting.terms.review_period, 7 / self.setting.period_days) - SLACK
        )

    @property
    def coming(self) -> Floats:
        """The expected demand in each period, from the stock count on."""
        return np.asarray(
            self.mean * np.clip(np.arange(self.mean.shape[1]) + 1 - self.setting.position.start, 0, 1)
        )

    def opening_stock(self, arriving: Floats) -> Floats:
        """The stock at each period's start if demand is as expected; negative where units are owed."""
        opening, stock = np.empty(self.mean.shape), self.setting.position.free
        for period, demand in enumerate(self.coming.T):
            opening[:, period] = stock + arriving[:, period]
            stock = opening[:, period] - np.where(self.patient, demand, opening[:, period].clip(0, demand))
        return opening


def needs_of(setting: Setting, checks: Checks, demand: Demand, rows: Ints, textbook: bool) -> Needs:
    """The first cycle from sample paths, and later ones from the mean with a safety stock in proportion."""
    size = max(1, DRAWS_AT_ONCE // (demand.count * demand.head.horizon))

    def judge(block: slice) -> Risk:
        return _risk(setting.select(block), checks.select(block), demand, rows[block], textbook)

    risk = Risk.joined(in_blocks(judge, len(rows), size))
    mean, whole, cycles, position = demand.mean[rows], demand.whole[rows], setting.cycles, setting.position
    gone = demand_by(mean, np.full((len(rows), 1), position.start))
    last_period = np.clip(np.ceil(cycles.until - SLACK).astype(np.int64) - 1, 0, mean.shape[1] - 1)
    supply = np.take_along_axis(position.supply, last_period, axis=1)
    waits = np.full(len(rows), np.inf)
    worst = shortfall(
        mean[..., None], position.supply, position.start, cycles.arrives[:, 0], cycles.until, waits
    )
    first = risk.draws.mean(axis=1, dtype=np.float64)[:, None]
    uncovered = first + worst.until[..., 0] - worst.until[:, :1, 0]
    unit = np.where(whole, 1, SMALLEST_PART)[:, None]
    required = np.rint((uncovered + _later_safety(setting, mean, risk, first)) / unit) * unit
    required[:, :1] = np.ceil(risk.target[:, None] / unit - 1e-3) * unit
    seen = cycles.until <= demand.visible[rows, None] + SLACK
    seen[:, 0] = True
    return Needs(
        setting=setting,
        risk=risk,
        mean=mean,
        whole=whole,
        patient=demand.patience[rows] > 0,
        open=setting.open & seen,
        uncovered=uncovered,
        required=required,
        held=supply + risk.lost[:, None] - (demand_by(mean, cycles.arrives[:, :-1]) - gone),
    )


def _risk(setting: Setting, checks: Checks, demand: Demand, rows: Ints, textbook: bool) -> Risk:
    position, arrival, patience = setting.position, setting.cycles.arrives[:, 0], demand.patience[rows]
    found = shortfall(
        demand.paths(rows),
        position.supply,
        position.start,
        arrival,
        checks.times,
        np.full(len(rows), np.inf) if textbook else patience,
        late=_lateness(setting, demand),
        lumpiness=_lumpiness(demand, rows),
        whole=demand.whole[rows],
    )
    shortfalls = as_normal(found.until) if textbook else found.until
    ordered = np.sort(shortfalls[:, -1], axis=1)
    target = target_of(setting.goal, checks, shortfalls, ordered, _by_cycle(setting, demand.mean[rows]))
    lost = np.maximum(found.before - patience[:, None].astype(np.float32), 0) * (not textbook)
    missed = np.maximum(found.until[:, -1] + lost, found.before)
    step = demand.count // KEPT_DRAWS
    draws = ordered[:, step // 2 :: step].copy()
    return Risk(
        draws=draws,
        target=target,
        fractile=fractile_of(setting.goal, checks, ordered, target),
        chance=(missed > SMALLEST_PART / 10).mean(axis=1),
        at_risk=missed.mean(axis=1, dtype=np.float64),
        before=found.before.mean(axis=1, dtype=np.float64),
        lost=lost.mean(axis=1, dtype=np.float64),
    )


def _by_cycle(setting: Setting, mean: Floats) -> Floats:
    """Expected demand until the arrival, in the first cycle, and in each of the `LINGERING` cycles."""
    arrives = setting.cycles.arrives
    later = arrives[:, 1:2] + setting.terms.review_period[:, None] * np.arange(1, len(LINGERING) + 1)
    times = np.hstack([np.full((len(mean), 1), setting.position.start), arrives[:, :2], later])
    return np.diff(
        demand_by(mean, np.minimum(times, setting.ends[:, None]), closing_rate(mean, setting.period_days))
    )


def _lateness(setting: Setting, demand: Demand) -> Floats | None:
    if not setting.terms.lead_time_std.any():
        return None
    scores = normal_scores((np.arange(demand.count) + 0.5) / demand.count)
    shuffled = np.random.default_rng([demand.seed, 1]).permuted(np.tile(scores, (2, 1)), axis=1)
    this, following = (delays(setting.terms, each) for each in shuffled)
    return np.stack([this, following * ~setting.goal.last[:, None]], axis=2)


def _lumpiness(demand: Demand, rows: Ints) -> Floats:
    """A gamma process with variation v gives part f of a period a share with variance f(1-f) v²/(1+v²)."""
    low, high = np.searchsorted(SCORES, [-1, 1])
    grid, mean = demand.head.grid[rows], demand.head.mean[rows].sum(axis=1)
    spread = (grid[..., high] - grid[..., low]).sum(axis=1) / (SCORES[high] - SCORES[low])
    square = ratio(spread, mean, 0) ** 2 * (1 - demand.head.persistence[rows])
    return np.sqrt(square / (1 + square))


def _later_safety(setting: Setting, mean: Floats, risk: Risk, first: Floats) -> Floats:
    """The first cycle's safety stock, scaled to the demand that each later order has to see through."""
    cycles = setting.cycles
    exposed = (demand_by(mean, cycles.until) - demand_by(mean, cycles.ordered[:, :-1])).clip(0)
    safety = (risk.target[:, None] - first) * ratio(exposed, exposed[:, :1], 0) ** 0.75
    # Before a launch or a season, the first cycle says nothing of the later ones: take Poisson's spread.
    poisson = scores_of(setting.goal.service_level)[:, None] * np.sqrt(exposed)
    safety = np.where(exposed[:, :1] > 0.2 * exposed, safety, poisson)
    return np.where(cycles.until < setting.ends[:, None] - SLACK, safety, 0)
