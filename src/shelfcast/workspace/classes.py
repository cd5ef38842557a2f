"""ABC classes by the value of a year's sales, and XYZ classes by how much those sales vary."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, known_mean, ratio
from shelfcast.core.supply import Stock
from shelfcast.core.tables import beside_keys
from shelfcast.inventory.policy.demand import ItemStatus, prices_of

# The customary limits: shares of the value of sales, and coefficients of variation.
ABC_SHARES = (0.8, 0.95)
XYZ_VARIATIONS = (0.5, 1.0)
_WEEKS = 52


def classes_of(status: ItemStatus, stock: Stock) -> pl.DataFrame:
    """A row for each stocked key. A key without a price goes by its cost, or else by the usual price."""
    weekly = status.sold.by_key(stock).last_year[:, -_WEEKS:].astype(np.float64)
    price = prices_of(status.price, stock)
    price = np.where(np.isnan(price), stock.terms.unit_cost, price)
    usual = float(np.median(price[~np.isnan(price)])) if not np.isnan(price).all() else 1
    value, mean = np.nansum(weekly, axis=1) * np.nan_to_num(price, nan=usual), known_mean(weekly)
    variation = ratio(np.sqrt(known_mean((weekly - mean[:, None]) ** 2)), mean)
    abc = np.zeros(len(stock), np.int64)
    for level in np.unique(
        stock.levels
    ):  # a warehouse sells what its shops do, so each level is ranked apart
        abc[stock.levels == level] = abc_classes(value[stock.levels == level])
    columns = [
        pl.Series("abc", list("ABC")).gather(abc),
        pl.Series("xyz", list("XYZ")).gather(np.searchsorted(XYZ_VARIATIONS, variation)),
        pl.Series("yearly_sales", value.round(2)),
        pl.Series("variation", variation.round(3), nan_to_null=True),
    ]
    return beside_keys(stock.keys, columns)


def abc_classes(value: Floats) -> Ints:
    """0 for A, 1 for B and 2 for C, by the share of the value that larger items hold. Equals share a class.

    >>> abc_classes(np.array([70.0, 20, 6, 4, 0])).tolist()
    [0, 0, 1, 2, 2]
    """
    falling = np.sort(value)[::-1]
    above = np.append(0, falling.cumsum())[np.searchsorted(-falling, -value)]
    return np.searchsorted(ABC_SHARES, ratio(above, value.sum(), 1).round(9), "right")
