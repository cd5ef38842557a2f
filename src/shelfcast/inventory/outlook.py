"""The stock if demand is as expected: when it runs out, how long it lasts, what is too much."""

import numpy as np

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.distribution import normal_scores
from shelfcast.inventory.demand import demand_by
from shelfcast.inventory.needs import Needs
from shelfcast.inventory.timing import SLACK

OVERSTOCK_DAYS = 91  # stock that outlasts this much demand, and its own cycle, is in excess
FURTHEST_DAYS = 3650


def stockout_time(needs: Needs) -> Floats:
    """When the stock and the incoming orders first fail to meet demand; infinite if they never do."""
    position = needs.setting.position
    return _time_of_passing(needs, position.supply, position.later)


def cover_time(needs: Needs) -> Floats:
    """When demand has used up the stock and all incoming orders, whenever those arrive."""
    position = needs.setting.position
    everything = np.broadcast_to((position.free + position.incoming)[:, None], needs.mean.shape)
    return _time_of_passing(needs, everything, np.zeros(len(everything)))


def _time_of_passing(needs: Needs, supply: Floats, later: Floats) -> Floats:
    start, horizon = needs.setting.position.start, needs.mean.shape[1]
    missing = needs.coming.cumsum(axis=1) - supply
    passed = (missing > SLACK) & (np.arange(horizon) >= int(start))
    period, rows = passed.argmax(axis=1), np.arange(len(passed))
    within = np.maximum(
        period + 1 - ratio(missing[rows, period], needs.mean[rows, period], 1).clip(0, 1), start
    )
    beyond = horizon + ratio(later - missing[:, -1], needs.rate, np.inf)
    in_sight = beyond < np.minimum(needs.setting.ends, FURTHEST_DAYS / needs.setting.period_days)
    return np.where(passed.any(axis=1), within, np.where(in_sight, beyond, np.inf))


def expected_until(needs: Needs, until: Floats) -> Floats:
    """Demand from the stock count to a time, which may lie past the forecast."""
    times = np.stack(
        [np.full(len(until), needs.setting.position.start), np.minimum(until, needs.setting.ends)], axis=1
    )
    return np.asarray(np.diff(demand_by(needs.mean, times, needs.rate))[:, 0].clip(0))


def excess(needs: Needs) -> Floats:
    setting = needs.setting
    until = np.maximum(
        setting.position.start + OVERSTOCK_DAYS / setting.period_days, setting.cycles.until[:, 0]
    )
    wanted = expected_until(needs, until) + np.maximum(needs.safety[:, 0], 0)
    return np.asarray(np.floor(np.maximum(setting.position.free + setting.position.incoming - wanted, 0)))


def projection(needs: Needs, orders: Floats) -> dict[str, Floats]:
    """Keys by periods: the closing stock under the schedule, with its deciles, and without any new order."""
    position, arrives = needs.setting.position, needs.setting.cycles.arrives
    keys, horizon = needs.mean.shape
    new = np.zeros((keys, horizon + 1))
    periods = np.minimum((arrives[:, :-1] + SLACK).astype(np.int64), horizon)
    np.add.at(new, (np.arange(keys)[:, None], periods), orders)
    arriving = position.arriving + new[:, :-1]
    left = needs.opening_stock(arriving) - needs.coming
    # Later orders make up for earlier surprises, so the stock is never less certain than at a cycle's end.
    settled = np.maximum(arrives[:, 1:2] - position.start, SLACK)
    grown = np.sqrt(np.clip((np.arange(horizon) + 1 - position.start) / settled, 0, 1))
    spread = normal_scores([0.9])[0] * needs.risk.draws.std(axis=1)[:, None] * grown
    without = needs.opening_stock(position.arriving) - needs.coming
    stocks = {"stock": left, "low": left - spread, "high": left + spread, "stock_without": without}
    return {"demand": needs.coming, "arriving": arriving} | {
        name: each.clip(0) for name, each in stocks.items()
    }
