"""Tune the buffer on the user's own history, by as much as a short and noisy replay can be trusted.

Costs are tuned by comparing three buffers. A service target is held by feedback: each review moves the odds
by how far its stock-outs were from those allowed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import SupportsFloat

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import in_threads
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.core.supply import Stock
from shelfcast.inventory.policy.adjustment import AS_ASKED, SafetyStockAdjustment, fast
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.policy.targets import service_target_of
from shelfcast.inventory.simulation.engine import InventoryState, Replay, knowledge_of
from shelfcast.inventory.simulation.kpis import COSTS, tallies
from shelfcast.inventory.simulation.policies import ForecastPolicy

TRIALS = (0.6, 1.0, 1 / 0.6)  # the factors whose costs are compared
REVIEWS, MIN_REVIEWS = 10, 4  # scored in a replay
_SAMPLE = 400  # series, about
# The keys with costs, and the stock-outs allowed in a review, under which a replay is mostly chance. Tuning
# grows from nothing there to its full effect at twice as many, so that one more item changes little.
_MIN_PRICED, _MIN_MISSES = 20, 4
_DOUBT = 0.25  # how far off the logarithm of the cheapest odds is thought to be, before the replay
_FLATTEST = 0.08  # the least share by which cost rises with the square of that logarithm
_GAIN = 1.2  # of the feedback, over the reviews that an order takes to show its effect; more would swing
_WORST_REVIEW = 2.0  # times the stock-outs allowed: one extreme week is no reason to double the stock
_LOWEST, _HIGHEST = 1 / 6, 4.0  # the factors that feedback can reach


def periods_to_replay(stock: Stock, reviews: int = REVIEWS) -> int:
    """Enough for the typical key's first order to arrive and be used up, and for so many reviews more."""
    return _typical(stock.terms.lead_time) + (1 + reviews) * _typical(stock.terms.review_period)


def holdout_for(stock: Stock, options: OrderOptions) -> int:
    """The periods that a backtest has to span so that costs can be tuned."""
    return periods_to_replay(stock, MIN_REVIEWS) if options.tune and _tunes_costs(stock) else 0


def tuned_adjustment(
    panel: Panel, holdout_model: Fitted, first: int, stock: Stock, options: OrderOptions, seed: int = 0
) -> SafetyStockAdjustment:
    """Replay the latest periods on a sample of keys. ``holdout_model`` saw only those before ``first``."""
    first, rows = max(first, len(panel.periods) - periods_to_replay(stock)), _sample(stock, seed)
    if len(panel.periods) - first < periods_to_replay(stock, MIN_REVIEWS) or not len(rows):
        return AS_ASKED
    series = np.flatnonzero(np.isin(stock.of_series, rows))
    stock = stock.select(rows, series)
    if not _tunes_costs(stock) and _allowed(stock, options)[0].sum() < _MIN_MISSES:
        return AS_ASKED
    panel = panel.select(series)
    replay = Replay.from_panel(panel, stock, first, options.backorders, seed)
    policy = ForecastPolicy(options.model_copy(update={"as_of": None}), seed=seed, jointly=False)
    trials = [
        replace(policy, adjustment=SafetyStockAdjustment.all(factor))
        for factor in TRIALS
        if _tunes_costs(stock)
    ]
    tuner, origins = Tuner(replay, policy), replay.origins
    with step("Tuning the buffer"):
        known = dict(
            zip(origins, in_threads(knowledge_of(panel, holdout_model.predict), origins), strict=True)
        )
        played = replay.play(known.__getitem__, [policy, *trials])
        for done, (own, *tried) in enumerate(played, 1):
            tuner.learn(done, own, tried)
    return policy.adjustment


@dataclass
class Tuner:
    """Sets a policy's safety stock adjustment as a replay goes on, from what had happened by then."""

    replay: Replay
    policy: ForecastPolicy
    _counted: dict[str, Floats] = field(default_factory=dict)

    def learn(self, done: int, own: InventoryState, trials: Sequence[InventoryState]) -> None:
        """After so many periods, given the policy's own record and those of the `TRIALS`."""
        stock, adjustment = self.replay.stock, self.policy.adjustment
        review = _typical(stock.terms.review_period)
        if (self.replay.periods - done) % review:
            return
        if _tunes_costs(stock):
            weight = _weight(np.count_nonzero(~np.isnan(stock.terms.shortage_cost)), _MIN_PRICED)
            adjustment = replace(adjustment, costs=self._cheapest(done, review, trials) ** weight)
        allowed, missed = self._latest_misses(done, own)
        quick = fast(stock, self.replay.demand[:, :done].mean(axis=1))
        gain = _GAIN / max(_typical(stock.terms.lead_time) / review + 1, 3)
        gain *= _weight(_allowed(stock, self.policy.options)[0].sum(), _MIN_MISSES)

        def moved(factor: float, keys: Bools, least: float) -> float:
            expected = allowed[keys].sum()
            excess = min(missed[keys].sum(), _WORST_REVIEW * expected) - expected
            return float(np.clip(factor * np.exp(gain * excess / (expected + _MIN_MISSES)), least, _HIGHEST))

        slow = moved(adjustment.slow, ~quick, 1.0)
        self.policy.adjustment = replace(adjustment, slow=slow, fast=moved(adjustment.fast, quick, _LOWEST))

    def _latest_misses(self, done: int, own: InventoryState) -> tuple[Floats, Floats]:
        """Each key's stock-outs since the last call: those that its target allows, and those that it had."""
        share, by_units = _allowed(self.replay.stock, self.policy.options)
        total = tallies(self.replay, own, periods=slice(done))
        new = {name: total[name] - self._counted.get(name, 0) for name in total}
        self._counted = total
        # A fill rate's units are counted in cycles' worth, so that they add to the stock-outs.
        usual = ratio(total["demand"], total["cycles"], 0)
        cycles = np.where(by_units, ratio(new["demand"], usual, 0), new["cycles"])
        missed = np.where(by_units, ratio(new["missed"], usual, 0), new["cycles"] - new["served"])
        return cycles * share, missed * (share > 0)

    def _cheapest(self, done: int, review: int, trials: Sequence[InventoryState]) -> float:
        spans = [slice(max(end - review, 0), end) for end in range(done, 0, -review)][:REVIEWS]
        spans = [span for span in spans if self.replay.scored[:, span].any()]
        if len(spans) < MIN_REVIEWS:
            return 1.0
        priced = ~np.isnan(self.replay.stock.terms.shortage_cost)

        def cost(state: InventoryState, span: slice) -> float:
            sums = tallies(self.replay, state, periods=span)
            return float(sum(sums[part][priced].sum() for part in COSTS if part in sums))

        return cheapest_factor(np.array([[cost(state, span) for span in spans] for state in trials]))


def cheapest_factor(costs: Floats) -> float:
    """Step towards the bottom of the parabola through the trials' costs (trials by reviews), less far the
    more that the reviews disagree.

    >>> round(cheapest_factor(np.array([[10.0, 10.0], [10.0, 10.0], [13.0, 13.0]])), 2)
    0.77
    """
    width, (low, middle, high) = np.log(TRIALS[2]), ratio(costs, costs[1].mean(), 1)
    bend = max((low + high - 2 * middle).mean() / (2 * width**2), _FLATTEST)
    shifts = (low - high) / (4 * width * bend)
    trust = _DOUBT**2 / (_DOUBT**2 + shifts.var() / (len(shifts) - 1))
    return float(np.exp(np.clip(trust * shifts.mean(), -3 * _DOUBT, 3 * _DOUBT)))


def _weight(evidence: SupportsFloat, fewest: float) -> float:
    return min(max(float(evidence) / fewest - 1, 0.0), 1.0)


def _tunes_costs(stock: Stock) -> bool:
    return bool(np.count_nonzero(~np.isnan(stock.terms.shortage_cost)) >= _MIN_PRICED)


def _typical(periods: Floats) -> int:
    return int(np.ceil(np.median(periods)))


def _allowed(stock: Stock, options: OrderOptions) -> tuple[Floats, Bools]:
    """The share that each key may miss, 0 with costs or a shelf life; and whether it is a share of units."""
    target = service_target_of(stock.terms, options)
    by_units = ~np.isnan(target.fill_rate)
    return (1 - np.where(by_units, target.fill_rate, target.service_level)) * ~(
        target.priced | stock.perishable
    ), by_units


def _sample(stock: Stock, seed: int) -> Ints:
    """The keys of whole supply chains, drawn at random until they hold enough series."""
    sizes = np.bincount(stock.families, stock.sum_series(np.ones(len(stock.of_series))), len(stock))
    drawn = np.random.default_rng(seed).permutation(np.flatnonzero(sizes))
    count = np.searchsorted(sizes[drawn].cumsum(), _SAMPLE) + 1
    return np.flatnonzero(np.isin(stock.families, drawn[:count]))
