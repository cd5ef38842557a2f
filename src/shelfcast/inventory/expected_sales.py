"""The sales to expect from a limited stock, E min(stock, demand), given the mean and variance of demand.

Demand follows the Katz family: binomial, Poisson or negative binomial, as its ``dispersion`` (the variance
over the mean) is below, at or above 1. Large quantities are counted in grains of several units.
"""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.compiled import kernel, packed

MAX_GRAINS = 96  # up to the far tail of demand. The error of counting in grains is then under 1%
TAIL = 6.0  # standard deviations above the mean, past which nothing more is sold
MIN_DISPERSION = 0.02  # in grains; a smaller one would underflow


def scaled_dispersion(dispersion: Floats, factor: Floats | float) -> Floats:
    """The dispersion when demand is ``factor`` times as large. Doubt about its level grows with it.

    >>> scaled_dispersion(np.array([0.5, 3.0]), 2).tolist()
    [0.5, 5.0]
    """
    return np.asarray(np.minimum(dispersion, 1) + np.maximum(dispersion - 1, 0) * factor)


def pooled_variance(variance: Floats, groups: Ints, correlation: float) -> Floats:
    """The variance of each group's sum.

    >>> pooled_variance(np.ones(2), np.array([0, 0]), 0.5).tolist()
    [3.0]
    """
    apart, together = np.bincount(groups, variance), np.bincount(groups, np.sqrt(variance)) ** 2
    return np.asarray((1 - correlation) * apart + correlation * together, float)


def expected_sales(stock: Floats, mean: Floats, dispersion: Floats) -> Floats:
    """For arrays that broadcast together.

    >>> expected_sales(np.array([1.0, 50.0]), np.array(1.0), np.array(1.0)).round(3).tolist()
    [0.632, 1.0]
    """
    stock, mean, dispersion = np.broadcast_arrays(stock, mean, dispersion)
    sales = np.empty(stock.shape)
    stock, mean, dispersion = (packed(each.ravel()) for each in (stock, mean, dispersion))
    _sales_of_stock(stock, mean, dispersion, _grains(mean, dispersion), sales.reshape(-1))
    return sales


@dataclass(frozen=True, eq=False)
class SalesTables:
    """For each of some demands, ``length`` rows of ``sales`` from row ``first``: those of 0, 1, 2 and more
    ``grain``s of stock. There is a column for each share of the demand, evenly spaced from 0 to 1."""

    sales: Floats
    first: Ints
    length: Ints
    grain: Floats

    @classmethod
    def from_moments(cls, mean: Floats, dispersion: Floats, shares: int) -> "SalesTables":
        grain = _grains(mean, dispersion)
        length = (_far_tail(mean, dispersion) / grain).astype(np.int64) + 2
        first, sales = length.cumsum() - length, np.zeros((shares, length.sum()))
        for column, share in enumerate(np.linspace(0, 1, shares)[1:], 1):
            spread = scaled_dispersion(dispersion, share)
            _sales_by_grain(mean * share, spread, grain, first, length, sales[column])
        return cls(np.ascontiguousarray(sales.T), first, length, grain)


def _far_tail(mean: Floats, dispersion: Floats) -> Floats:
    return np.asarray(mean + TAIL * np.sqrt(mean * dispersion) + dispersion * (mean > 0))


def _grains(mean: Floats, dispersion: Floats) -> Floats:
    return np.asarray(np.maximum(_far_tail(mean, dispersion) / MAX_GRAINS, 1))


@kernel
def _sales_of_stock(stock: Floats, mean: Floats, dispersion: Floats, grain: Floats, sales: Floats) -> None:
    curve = np.zeros(MAX_GRAINS + 2)
    for row in range(len(stock)):
        if stock[row] <= 0 or mean[row] <= 0:
            sales[row] = 0.0
            continue
        grains = stock[row] / grain[row]
        whole = int(min(grains, MAX_GRAINS))
        _fill_curve(mean[row], dispersion[row], grain[row], curve, 0, whole + 2)
        sales[row] = curve[whole] + (curve[whole + 1] - curve[whole]) * min(grains - whole, 1.0)


@kernel
def _sales_by_grain(
    mean: Floats, dispersion: Floats, grain: Floats, first: Ints, length: Ints, sales: Floats
) -> None:
    for row in range(len(mean)):
        _fill_curve(mean[row], dispersion[row], grain[row], sales, first[row], length[row])


@kernel
def _fill_curve(mean: float, dispersion: float, grain: float, curve: Floats, first: int, length: int) -> None:
    """One more grain of stock sells if demand is above the stock before it."""
    grains, spread = mean / grain, max(dispersion / grain, MIN_DISPERSION)
    chance = np.exp(-grains * (1.0 if abs(spread - 1) < 1e-6 else np.log(spread) / (spread - 1)))
    above = 1 - chance
    for count in range(1, length):
        curve[first + count] = min(curve[first + count - 1] + grain * max(above, 0.0), mean)
        chance *= max(grains + (spread - 1) * (count - 1), 0.0) / (spread * count)
        above -= chance
