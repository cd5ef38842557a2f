"""The search for each style's path down the price ladder, as compiled kernels.

A style's expected sales so far depend only on its demand so far, whatever prices brought that about. So one
curve of sales against demand values every path, as in the inventory-dependent demand of Smith and Achabal
(1998), Clearance Pricing and Inventory Policies for Retail Chains, Management Science 44(3).

Demand is measured in units of a scale for each style, and a curve holds the sales at `DEMAND_NODES`.
"""

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.compiled import kernel

NODES = 40  # closest together where demand is less than the stock, and a tenth apart where they are equal
DEMAND_NODES = np.arange(NODES) / (NODES - np.arange(NODES))


@kernel
def _sold(curve: Floats, demand: float) -> float:
    node = min(int(NODES * demand / (1 + demand)), NODES - 2)
    low, high = DEMAND_NODES[node], DEMAND_NODES[node + 1]
    return float(curve[node] + (curve[node + 1] - curve[node]) * min((demand - low) / (high - low), 1.0))


@kernel
def sales_along(curves: Floats, demand: Floats, sold: Floats) -> None:
    """Styles by periods: what is ``sold`` so far, given the ``demand`` so far."""
    for style in range(len(curves)):
        for period in range(demand.shape[1]):
            sold[style, period] = _sold(curves[style], demand[style, period])


@kernel
def _value(
    curve: Floats, demand: Floats, lifts: Floats, gains: Floats, steps: Ints, times: Ints, cuts: int
) -> float:
    """The mean gain over the responses when ``steps[n]`` holds from ``times[n]``; minus infinity if those
    are out of order."""
    for cut in range(cuts + 1):
        if times[cut] > times[cut + 1]:
            return -np.inf
    total = 0.0
    for response in range(len(lifts)):
        so_far = before = 0.0
        for cut in range(cuts + 1):
            so_far += lifts[response, steps[cut]] * (demand[times[cut + 1]] - demand[times[cut]])
            sold = _sold(curve, so_far)
            total, before = total + gains[steps[cut]] * (sold - before), sold
    return total / len(lifts)


@kernel
def _best_times(
    curve: Floats,
    demand: Floats,
    lifts: Floats,
    gains: Floats,
    steps: Ints,
    times: Ints,
    cuts: int,
    first: int,
) -> float:
    """Shift one cut or two, by ever smaller strides, while that gains. None comes before ``first``."""
    last = len(demand) - 1
    for cut in range(1, cuts + 2):
        times[cut] = first + (last - first) * cut // (cuts + 1)
    best, stride = _value(curve, demand, lifts, gains, steps, times, cuts), max((last - first) // 4, 1)
    while stride:
        before = best
        for one in range(1, cuts + 1):
            for other in range(one, cuts + 1):
                for way in range(2 if one == other else 4):
                    shift, more = stride * (way % 2 * 2 - 1), stride * (way // 2 * 2 - 1) * (one != other)
                    times[one] += shift
                    times[other] += more
                    value = _value(curve, demand, lifts, gains, steps, times, cuts)
                    if value > best + 1e-9 * abs(best) and times[1] >= first:
                        best = value
                    else:
                        times[one] -= shift
                        times[other] -= more
        stride = stride if best > before else stride // 2
    return best


@kernel
def best_paths(
    curves: Floats, demand: Floats, lifts: Floats, gains: Floats, rules: Ints, hurdle: Floats, paths: Ints
) -> None:
    """Set each style's step at each review. Step 0 is today's price.

    demand:  styles by reviews and one more: the demand before each, at today's price.
    lifts:   styles by equally likely responses by steps.
    gains:   styles by steps: the price over the salvage value.
    rules:   for each style, the first and last step allowed, the most cuts, the first review at which it
             may be cut, and the number of its reviews.
    hurdle:  what each cut has to gain.
    """
    steps, times = np.zeros(gains.shape[1] + 1, np.int64), np.zeros(gains.shape[1] + 2, np.int64)
    for style in range(len(curves)):
        lowest, highest, most, first, stop = rules[style]
        best, own = -np.inf, demand[style, : stop + 1]
        for choice in range(1 << max(highest - lowest + 1, 0)):
            cuts = 0 * choice  # a constant would be compiled for apart
            for step in range(lowest, highest + 1):
                if choice >> (step - lowest) & 1:
                    cuts += 1
                    steps[cuts] = step
            if cuts > most:
                continue
            value = _best_times(curves[style], own, lifts[style], gains[style], steps, times, cuts, first)
            if value - cuts * hurdle[style] > best:
                best = value - cuts * hurdle[style]
                for cut in range(cuts + 1):
                    for review in range(times[cut], paths.shape[1] if times[cut] < stop else 0):
                        paths[style, review] = steps[cut]
