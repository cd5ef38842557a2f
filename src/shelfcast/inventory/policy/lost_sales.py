"""Why lost sales call for less stock than the newsvendor's formula says, once orders overlap.

With all later orders held as they are, one more unit stays on the shelf until the first stock-out, and then
saves a sale. So at the best order, the cycles that pass before a stock-out number p / h on average, where p
is the cost of a lost sale and h that of holding a unit for a cycle.

With no lead time, stock-outs are independent, and this is the newsvendor's rule: their chance b is
h / (h + p). With a lead time they come in runs, as the next order was placed before anyone knew that nothing
would be left over. If one follows another with the chance g, the mean wait is (1 - b)² / (b (1 - g)). The
newsvendor's rule then holds with p multiplied by (1 - g) / (1 - b). Zipkin (2008) compares the
known policies for lost sales.
"""

from functools import cache
from statistics import NormalDist

import numpy as np

from shelfcast.core.arrays import Floats

_LONGEST = 12  # cycles of lead time, past which the factor moves by under 0.01 a cycle
_SCORES = np.linspace(-3, 4.5, 31)  # the safety factors that are tabulated
_NODES = 15  # of the Gauss-Hermite rule


def lost_sale_factor(odds: Floats, lead_cycles: Floats) -> Floats:
    """The factor on a lost sale's cost, given p / h and the lead time in review cycles.

    >>> lost_sale_factor(np.full(3, 9.0), np.array([0, 1, 4])).round(2).tolist()
    [1.0, 0.82, 0.62]
    """
    log_odds, factors = _table()
    lead, wanted = np.clip(lead_cycles, 0, _LONGEST), np.log(np.clip(odds, 1e-9, 1e9))
    factor = np.zeros(len(lead))
    for cycles in range(int(np.ceil(lead.max(initial=0))) + 1):
        weight = np.maximum(1 - np.abs(lead - cycles), 0)
        factor += weight * np.interp(wanted, log_odds[cycles], factors[cycles])
    return factor


@cache
def _table() -> tuple[Floats, Floats]:
    """Lead times by normal scores: the logarithm of the p / h that makes the score the best, and its factor.

    Demand in a cycle has a standard deviation of 1. Seen from the day of an order, each cycle's closing stock
    is normal, and what of it is above zero goes on to the next.
    """
    z, (news, chances) = _SCORES[:, None], np.polynomial.hermite_e.hermegauss(_NODES)
    served, _, variance = _leftover(z)
    spread, factors = np.ones(z.shape), [np.ones(len(z))]
    for _ in range(_LONGEST):
        nearer, spread = spread, np.sqrt(1 + variance * spread**2)
        # The next order is placed with one more cycle's news of the leftover that it can count on.
        has_left, left, left_variance = _leftover(
            (z * spread + np.sqrt(spread**2 - nearer**2) * news) / nearer
        )
        # After a stock-out there is none, and that order has to serve its cycle alone.
        recovers = _cdf(z * np.sqrt(1 + left_variance * nearer**2) - left * nearer)
        runs_out = chances * (1 - has_left)
        factors.append((recovers * runs_out).sum(axis=1) / runs_out.sum(axis=1) / served[:, 0])
    return np.log(served[:, 0] / (1 - served[:, 0]) / factors), np.array(factors)


def _leftover(z: Floats) -> tuple[Floats, Floats, Floats]:
    """For a closing stock with mean ``z`` and spread 1: the chance, mean and variance of a leftover."""
    chance, density = _cdf(z), np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    mean = z * chance + density
    return chance, mean, ((1 + z**2) * chance + z * density - mean**2).clip(0)


def _cdf(z: Floats) -> Floats:
    return np.asarray(np.vectorize(NormalDist().cdf)(z))
