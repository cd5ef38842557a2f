"""The stock if demand is as expected: when it runs out, how long it lasts, what is too much."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.distribution import normal_scores
from shelfcast.inventory.policy.ageing import Batches, sell_oldest_first
from shelfcast.inventory.policy.needs import NetRequirements
from shelfcast.inventory.policy.timing import SLACK

OVERSTOCK_DAYS = 91  # stock that outlasts this much demand, and its own cycle, is in excess
FURTHEST_DAYS = 3650  # stock that would last longer is said never to run out


@dataclass(frozen=True, eq=False)
class StockProjection:
    """What happens to the stock with these new ``orders``: units, keys by the first so many cycles."""

    needs: NetRequirements
    orders: Floats

    @cached_property
    def arriving(self) -> Floats:
        """Keys by periods, with a last column for all that comes after the forecast."""
        position, times = self.needs.params.position, self._arrivals + SLACK
        return np.asarray(
            np.column_stack([position.arriving, position.later]) + self._by_period(times, self.orders)
        )

    @cached_property
    def waste(self) -> Floats:
        """Like `arriving`: the units that expire unsold."""
        batches, unsold = self._unsold
        return self._by_period(batches.expires - SLACK, unsold)

    @cached_property
    def closing(self) -> Floats:
        """The stock at each period's end; negative where units are missed or owed."""
        return self._closing(self.arriving - self.waste)

    @cached_property
    def unserved(self) -> Floats:
        """By period, the demand that finds no stock; negative where stock is left that will still sell."""
        return -(self._closing(self._sellable) if self._unsold[1].any() else self.closing)

    @cached_property
    def _sellable(self) -> Floats:
        """`arriving`, without what will expire unsold, as that serves no demand."""
        batches, unsold = self._unsold
        return self.arriving - self._by_period(batches.arrives + SLACK, unsold)

    def runs_out(self, after: Floats | None = None) -> Floats:
        """When the stock first fails to meet demand, from now or ``after`` some time; infinite if never."""
        needs, batches, closing = self.needs, self._unsold[0], -self.unserved
        position, horizon = needs.params.position, needs.mean.shape[1]
        after = np.full(len(needs.mean), position.start) if after is None else after
        passed = (closing < -SLACK) & (np.arange(horizon) + 1 > after[:, None] + SLACK)
        period, rows = passed.argmax(axis=1), np.arange(len(passed))
        within = period + 1 - ratio(-closing[rows, period], needs.mean[rows, period], 1).clip(0, 1)
        beyond = horizon + ratio(closing[:, -1].clip(0), needs.rate, np.inf)
        in_time = (beyond >= position.later_from) | (after >= horizon)
        beyond += np.where(in_time, ratio(self._sellable[:, -1], needs.rate, 0), 0)
        in_sight = beyond < np.minimum(needs.params.ends, FURTHEST_DAYS / needs.params.period_days)
        time = np.where(passed.any(axis=1), within, np.where(in_sight, beyond, np.inf))
        gone = np.where(needs.params.perishable, batches.expires.max(axis=1, initial=0), np.inf)
        return np.maximum(np.minimum(time, gone), after)

    def excess(self) -> Floats:
        """What is left over the safety stock after a quarter. Deliveries due later than that do not count."""
        needs, params, horizon = self.needs, self.needs.params, self.needs.mean.shape[1]
        until = np.maximum(
            params.position.start + OVERSTOCK_DAYS / params.period_days, params.cycles.until[:, 0]
        )
        due = np.column_stack(
            [np.arange(horizon) < until[:, None] - SLACK, params.position.later_from < until]
        )
        supply = params.position.free + (self.arriving * due).sum(axis=1)
        wanted = needs.expected_by(until) + np.maximum(needs.safety[:, 0], 0)
        return np.asarray(np.floor(np.maximum(supply - wanted, 0)))

    @property
    def _arrivals(self) -> Floats:
        return self.needs.params.cycles.arrives[:, : self.orders.shape[1]]

    @cached_property
    def _unsold(self) -> tuple[Batches, Floats]:
        needs, params = self.needs, self.needs.params
        if not params.perishable.any():
            return params.position.batches, params.position.batches.units
        new = self.orders * params.perishable[:, None]
        batches = params.position.batches.with_orders(self._arrivals, params.terms.shelf_life, new)
        by_arrival, by_expiry = (
            params.expected_by(needs.mean, t)[..., None] for t in (batches.arrives, batches.expires)
        )
        first, last = sell_oldest_first(
            batches.units, by_arrival, by_expiry, np.where(needs.backordered, np.inf, 0)
        )
        return batches, (batches.units - (last - first)[..., 0]).round(6) * np.isfinite(batches.expires)

    def _by_period(self, times: Floats, units: Floats) -> Floats:
        keys, horizon = self.needs.mean.shape
        periods = np.clip(times, int(self.needs.params.position.start), horizon).astype(np.int64)
        places = np.arange(keys)[:, None] * (horizon + 1) + periods
        sums = np.bincount(places.ravel(), units.ravel(), keys * (horizon + 1))
        return sums.reshape(keys, -1).astype(float, copy=False)

    def _closing(self, arriving: Floats) -> Floats:
        return np.asarray(self.needs.opening_stock(arriving + self._missed) - self.needs.coming)

    @cached_property
    def _missed(self) -> Floats | float:
        """The sales lost in the first order's own period before it arrives, which take nothing from it."""
        needs, arrival = self.needs, self._arrivals[:, :1]
        if not self.orders[:, :1][arrival % 1 > SLACK].any():
            return 0.0
        period = arrival.astype(np.int64).clip(max=needs.mean.shape[1] - 1)
        closing, mean = (
            np.take_along_axis(each, period, axis=1)
            for each in (StockProjection(needs, self.orders[:, :0]).unserved, needs.mean)
        )
        lost = (closing - mean * (period + 1 - arrival)).clip(0)
        return self._by_period(arrival, lost * ((self.orders[:, :1] > 0) & ~needs.backordered[:, None]))


def projection(needs: NetRequirements, orders: Floats) -> dict[str, Floats]:
    """Keys by periods: the closing stock under the schedule, with its deciles, and without any new order."""
    planned, without = StockProjection(needs, orders), StockProjection(needs, orders[:, :0])
    start, left = needs.params.position.start, planned.closing
    # Later orders make up for earlier surprises, so the stock is never less certain than at a cycle's end.
    settled = np.maximum(needs.params.cycles.arrives[:, 1:2] - start, SLACK)
    grown = np.sqrt(np.clip((np.arange(left.shape[1]) + 1 - start) / settled, 0, 1))
    spread = normal_scores([0.9])[0] * needs.risk.draws.std(axis=1)[:, None] * grown
    # Even if nothing sells, the stock is no more than what was there and has arrived.
    high = np.minimum(
        left + spread, needs.params.position.free[:, None] + planned.arriving[:, :-1].cumsum(axis=1)
    )
    stocks = {"stock": left, "low": left - spread, "high": high, "stock_without": without.closing}
    flows = {"demand": needs.coming, "arriving": planned.arriving[:, :-1]}
    flows |= {"waste": planned.waste[:, :-1]} if needs.params.perishable.any() else {}
    return flows | {name: each.clip(0) for name, each in stocks.items()}
