"""The safety stock that each later order will call for, if demand until then is as expected.

Sample paths for every cycle would take too long. So the stock at each cycle's end, seen from the day of its
order, is taken as normal, and stands as many standard deviations above zero as the paths chose for today.
"""

import math
from typing import NamedTuple

import numpy as np

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.compiled import kernel, packed

# Today's safety factor carries over in full where today's spread is at least this share of the later one.
# Before a launch or a season the spread is far smaller, and the factor says nothing of later cycles.
_COMPARABLE = 0.3
_CERTAIN = 5.0  # standard deviations above zero, past which stock cannot run out


class CycleDemand(NamedTuple):
    """Arrays are per key, keys by periods (the first four) or keys by cycles.

    risk_from:   the time from which surprises in demand reach the cycle's end.
    uncovered:   all orders so far that leave no stock at the cycle's end, if demand is as expected.
    late_std:    the spread of demand that comes from an uncertain lead time.
    score:       the normal score of the key's service target.
    first:       the safety stock of today's order.
    """

    mean: Floats
    std: Floats
    supply: Floats
    ar_share: Floats
    backordered: Bools
    ordered: Floats
    arrives: Floats
    risk_from: Floats
    uncovered: Floats
    late_std: Floats
    score: Floats
    first: Floats


def safety_stocks(demand: CycleDemand, start: float, ar_coefficient: float) -> Floats:
    """Keys by cycles: what each order has to leave at its cycle's end, if demand is as expected."""
    safety = np.empty(demand.uncovered.shape)
    arrays = CycleDemand._make(map(packed, demand))
    _roll_forward(arrays, float(start), float(ar_coefficient), safety)
    return safety


@kernel
def _roll_forward(demand: CycleDemand, start: float, ar_coefficient: float, safety: Floats) -> None:
    mean, std, supply, ar_share, backordered, ordered, arrives, risk_from, uncovered = demand[:9]
    late_std, score, first = demand[9:]
    periods, orders = mean.shape[1], np.zeros(safety.shape[1])
    for key in range(len(safety)):
        # At the latest order: the time, the stock, the new orders that had come, and all other supply.
        known = start, supply[key, int(start)], 0, supply[key, int(start)]
        level = first_spread = first_score = 0.0
        for cycle in range(len(orders)):
            now, end = min(ordered[key, cycle], periods), min(arrives[key, cycle + 1], periods)
            time, stock, count, received = known
            expected, variance, covariance = stock, 0.0, 0.0
            while time < end:
                known = (time, stock, count, received) if time <= now else known
                period, waiting = int(time), count <= cycle
                delivered, received = supply[key, period] - received, supply[key, period]
                while count <= cycle and arrives[key, count] <= time:
                    delivered, count = delivered + (orders[count] if count < cycle else 0.0), count + 1
                # What could not be sold is lost by the time of each delivery, up to this order's own.
                if waiting and (delivered > 0 or count > cycle) and time > start and not backordered[key]:
                    expected, variance, kept = _above_zero(expected, variance)
                    stock, covariance = max(stock, 0.0), covariance * kept
                stop = min(period + 1.0, end, arrives[key, count] if count <= cycle else end)
                stop = min(stop, now) if time < now else stop
                risky = stop - max(time, risk_from[key, cycle])
                change = delivered - mean[key, period] * (stop - time)
                stock, expected = stock + change, expected + change
                if risky > 0:
                    # On the day of the order this period will be nearer, and as certain as one that near is
                    # today. The spread is scaled by the 3/4 power of the mean (Taylor's law).
                    near, spread = max(period - int(now - start + 1e-6), 0), std[key, period]
                    if near < period and mean[key, near] > 0:
                        growth = mean[key, period] / mean[key, near]
                        spread = min(spread, std[key, near] * math.sqrt(growth * math.sqrt(growth)))
                    lasting = spread * math.sqrt(ar_share[key, near]) * risky
                    independent = spread**2 * (1 - ar_share[key, near]) * risky
                    variance += independent + lasting * (lasting + 2 * covariance)
                    covariance += lasting
                time, covariance = stop, covariance * (ar_coefficient if stop == period + 1 else 1.0)
            # Sales that are lost leave more on the shelf, on average, than the mean forecast shows.
            spread, surplus = math.sqrt(variance + late_std[key, cycle] ** 2), expected - stock
            if cycle == 0:
                first_spread, first_score = spread, (first[key] + surplus) / spread if spread > 0 else 0.0
            trust = min(first_spread / (_COMPARABLE * spread), 1.0) if spread > 0 else 0.0
            wanted = (trust * first_score + (1 - trust) * score[key]) * spread - surplus
            safety[key, cycle] = wanted if cycle else first[key]
            orders[cycle] = max(uncovered[key, cycle] + safety[key, cycle] - level, 0.0)
            level = max(level + orders[cycle], -np.inf if backordered[key] else uncovered[key, cycle])


@kernel
def _above_zero(mean: float, variance: float) -> tuple[float, float, float]:
    """The mean and variance of a normal variable cut off at zero, and its chance of being above that."""
    spread = math.sqrt(variance)
    if abs(mean) >= _CERTAIN * spread:
        return (mean, variance, 1.0) if mean > 0 else (0.0, 0.0, 0.0)
    z = mean / spread
    above, density = 0.5 * math.erfc(-z / math.sqrt(2)), math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    left = z * above + density
    return spread * left, variance * max((1 + z * z) * above + z * density - left * left, 0.0), above
