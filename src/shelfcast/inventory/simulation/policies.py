"""The policies that a replay compares: Shelfcast's, and the rules of thumb that it should beat."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, ratio
from shelfcast.inventory.allocation.multi_echelon import fair_share_allocation
from shelfcast.inventory.constrained import apply_shared_constraints
from shelfcast.inventory.policy.adjustment import AS_ASKED, SafetyStockAdjustment
from shelfcast.inventory.policy.ageing import sell_oldest_first
from shelfcast.inventory.policy.demand import demand_by
from shelfcast.inventory.policy.needs import in_lots, pack_of
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.policy.position import Position
from shelfcast.inventory.policy.targets import scale_odds, scores_of, service_target_of
from shelfcast.inventory.simulation.engine import InventoryState, Review
from shelfcast.inventory.unconstrained import MAX_CYCLES, looks_ahead, plan_unconstrained

_DRAWS = 512  # sample paths at most, as a replay makes many orders and only their average counts
_ORDERS_REMEMBERED = 8  # the cycles from which a warehouse under a rule of thumb forecasts
_LUMPED_CYCLES = 1.5  # for a smaller lot, Ehrhardt and Mosier use the newsvendor's level


@dataclass
class ForecastPolicy:
    """What `order` would have ordered. Unless ``jointly``, it leaves out suppliers' terms and the limits."""

    options: OrderOptions
    adjustment: SafetyStockAdjustment = AS_ASKED
    seed: int = 0
    jointly: bool = True

    def order(self, review: Review, position: Position, state: InventoryState) -> tuple[Floats, Floats]:
        stock = review.stock
        ahead = looks_ahead(stock, self.options) if self.jointly else stock.terms.order_cost.any()
        unconstrained = plan_unconstrained(
            review.pooled,
            stock,
            position,
            self.options,
            adjustment=self.adjustment,
            seed=self.seed,
            max_cycles=MAX_CYCLES if ahead else 1,
            max_draws=_DRAWS,
        )
        constrained = apply_shared_constraints(unconstrained, self.options, self.jointly, thorough=False)
        return constrained.orders[:, 0] * unconstrained.needs.due, constrained.asked


@dataclass(frozen=True, eq=False)
class LeadTimeDemand:
    """What a rule knows of demand over the lead time and review period, and at what chance it aims."""

    periods: Floats
    mean: Floats
    std: Floats
    recent: Floats
    fractile: Floats


@dataclass
class Rule(ABC):
    """Order up to a level whenever stock and open orders are down to a reorder point.

    A warehouse forecasts from the orders that it has received. Orders are rounded up to packs and minimums,
    held back until they reach the supplier's minimum, and cut to fit a budget or a warehouse's stock.
    ``strength`` multiplies the odds of having enough, unless the rule says otherwise.
    """

    options: OrderOptions
    strength: float = 1.0
    jointly: bool = True

    @abstractmethod
    def levels(self, review: Review, ahead: LeadTimeDemand) -> tuple[Floats, Floats]:
        """Each key's reorder point and the level to order up to."""

    def order(self, review: Review, position: Position, state: InventoryState) -> tuple[Floats, Floats]:
        stock, asked = review.stock, np.zeros(len(review.stock))
        pack = pack_of(stock.terms, review.pooled.forecast.is_integer)
        allowed = review.due & ~review.pooled.barred & (stock.terms.lead_time < review.pooled.ends)
        for level in range(stock.levels.max() + 1):
            reorder_at, up_to = self.levels(review, self._demand_for(review, state, asked))
            held = position.free + position.incoming - stock.from_below(asked)
            held -= self.written_off(review, position)
            unit = np.minimum(pack, 1)
            wanted = np.rint((up_to - held) / unit) * unit * (held <= reorder_at)
            asked = np.where(stock.levels == level, in_lots(wanted, pack, stock.terms.moq) * allowed, asked)
        return self._within_limits(review, position, asked, pack), asked

    def written_off(self, review: Review, position: Position) -> Floats | float:
        """The stock that the rule does not count on."""
        return 0.0

    def _demand_for(self, review: Review, state: InventoryState, asked: Floats) -> LeadTimeDemand:
        stock, recent, (mean, variance) = review.stock, review.recent, review.exposure
        terms, periods = stock.terms, stock.terms.lead_time + stock.terms.review_period
        if stock.levels.any():
            cycle = int(terms.review_period[stock.levels > 0].max())
            received = stock.from_below(
                np.column_stack([state.by_period(state.asked, range(review.period)), asked])
            )
            # Before the replay began, it is taken to have been asked for just what was sold.
            earlier = np.repeat(stock.from_below(recent)[:, None], cycle * _ORDERS_REMEMBERED, axis=1)
            window = np.hstack([earlier, received])[:, -earlier.shape[1] :]
            by_cycle = window.reshape(len(stock), _ORDERS_REMEMBERED, cycle).sum(axis=2)
            mean = mean + window.mean(axis=1) * periods
            variance = variance + by_cycle.var(axis=1) * periods / cycle
            recent = recent - stock.from_below(recent) + window.mean(axis=1)
        variance = variance + (mean / periods * terms.lead_time_std) ** 2
        target = service_target_of(terms, self.options, price=review.pooled.price)
        overage = target.holding_cost * terms.review_period
        overage += target.waste_cost * np.minimum(terms.review_period / terms.shelf_life, 1)
        by_cost = target.shortage_cost / (target.shortage_cost + overage)
        fractile = np.where(
            target.priced,
            by_cost,
            np.where(np.isnan(target.fill_rate), target.service_level, target.fill_rate),
        )
        return LeadTimeDemand(periods, mean, np.sqrt(variance), recent, fractile.clip(1e-4, 1 - 1e-4))

    def _within_limits(self, review: Review, position: Position, asked: Floats, pack: Floats) -> Floats:
        stock, order = review.stock, asked.copy()
        terms, inside = stock.terms, stock.source >= 0
        cost = np.nan_to_num(terms.unit_cost) * ~inside
        if self.jointly and self.options.budget is not None and cost @ order > self.options.budget:
            cut = order * self.options.budget / (cost @ order) // pack * pack
            order = np.where(inside, order, cut * (cut >= terms.moq))
        if self.jointly and stock.suppliers.min_order_value.any():
            supplier = stock.suppliers.numbers
            worth = np.bincount(supplier, cost * order)[supplier]
            order *= inside | (worth >= stock.suppliers.min_order_value)
        if len(rows := np.flatnonzero(inside & (order > 0))):
            available = np.maximum(position.supply[:, 0] + order * ~inside * (terms.lead_time == 0), 0)
            wanted = order[rows]
            order[rows] = fair_share_allocation(
                wanted[:, None], wanted, pack[rows], terms.moq[rows], stock.source[rows], available
            )
        return order


class WeeksOfCover(Rule):
    """The recent average over the lead time and review period, and over ``strength`` more weeks."""

    def levels(self, review: Review, ahead: LeadTimeDemand) -> tuple[Floats, Floats]:
        level = ahead.recent * (ahead.periods + self.strength * 7 / review.pooled.forecast.periods.freq.days)
        return level, level


class NormalSafetyStock(Rule):
    """The forecast's mean plus z standard deviations, with periods taken as independent."""

    def levels(self, review: Review, ahead: LeadTimeDemand) -> tuple[Floats, Floats]:
        level = ahead.mean + scores_of(scale_odds(ahead.fractile, np.array(self.strength))) * ahead.std
        return level, level


class EstimatedAgeing(NormalSafetyStock):
    """The normal safety stock, without the stock that would expire before the cycle's last period if demand
    were as expected. This is the rule known as estimated withdrawal and ageing (EWA), by Broekmeulen
    and van Donselaar (2009)."""

    def written_off(self, review: Review, position: Position) -> Floats:
        terms, batches, mean = review.stock.terms, position.batches, review.pooled.forecast.mean
        by_arrival, by_expiry = (
            demand_by(mean, times)[..., None] for times in (batches.arrives, batches.expires)
        )
        backorder_limit = np.full(len(mean), np.inf if self.options.backorders else 0)
        first, last = sell_oldest_first(batches.units, by_arrival, by_expiry, backorder_limit)
        early = batches.expires < (terms.lead_time + terms.review_period)[:, None]
        return np.asarray(((batches.units - (last - first)[..., 0]) * early).sum(axis=1))


class MinMax(NormalSafetyStock):
    """(s, S): by the power approximation where an order has a cost, and else one cycle's demand apart."""

    def levels(self, review: Review, ahead: LeadTimeDemand) -> tuple[Floats, Floats]:
        terms, normal = review.stock.terms, super().levels(review, ahead)[0]
        demand = ahead.mean / ahead.periods * terms.review_period
        holding = terms.holding_cost * terms.review_period
        shortage = holding * self.strength * ahead.fractile / (1 - ahead.fractile)
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = power_approximation(
                demand, ahead.mean, ahead.std, terms.order_cost, holding, shortage
            )
            lumped = ratio(high - low, demand, 0) > _LUMPED_CYCLES
        return np.where(lumped, low, normal), np.where(lumped, high, normal + demand)


def power_approximation(
    demand: Floats, mean: Floats, std: Floats, order_cost: Floats, holding: Floats, shortage: Floats
) -> tuple[Floats, Floats]:
    """Ehrhardt and Mosier's (1984) s and S. ``demand`` and the costs are a cycle's; ``mean`` and ``std``
    are over the lead time and a cycle.

    >>> np.round(power_approximation(*np.array([50, 50, 8, 2.5, 0.18, 0.7])), 2).tolist()
    [40.19, 74.29]
    """
    lot = 1.30 * demand**0.494 * (order_cost / holding) ** 0.506 * (1 + (std / demand) ** 2) ** 0.116
    z = np.sqrt(lot * holding / (np.maximum(std, 1e-9) * shortage))
    reorder_at = 0.973 * mean + std * (0.183 / z + 1.063 - 2.192 * z)
    return reorder_at, reorder_at + lot
