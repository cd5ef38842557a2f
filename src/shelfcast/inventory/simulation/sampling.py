"""A sample of a large range, whose replay stands for that of the whole."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, known_mean
from shelfcast.core.panel import Panel
from shelfcast.core.supply import Stock
from shelfcast.inventory.policy.options import OrderOptions


@dataclass(frozen=True, eq=False)
class Sample:
    """The ``stock`` of whole supply chains, their ``series`` in the panel, and the number of keys in the
    whole range that each of its keys ``stands_for``."""

    stock: Stock
    series: Ints
    stands_for: Floats

    @classmethod
    def draw(
        cls, history: Panel, stock: Stock, options: OrderOptions, size: int, seed: int
    ) -> "Sample | None":
        """About ``size`` series. None if there are no more, or if one item's orders depend on the others'.

        A chain's chance grows with the root of its sales in the ``history``, and the draws are spread evenly
        over the chains in order of their sales. Totals are then estimated as by Horvitz and Thompson (1952).
        """
        shared = options.limited or (stock.suppliers.min_order_value + stock.suppliers.order_cost).any()
        tops, chain = np.unique(stock.families, return_inverse=True)
        counts = np.bincount(chain, stock.sum_series(np.ones(len(history))))
        if shared or not 0 < size < counts.sum():
            return None
        sales = np.bincount(chain, stock.sum_series(known_mean(history.demand, otherwise=0)))
        sizes = np.sqrt(sales) + (np.sqrt(sales).mean() or 1)  # so that one yet to launch has a chance too
        chances, order = np.minimum(sizes * size / (sizes @ counts), 1), np.argsort(sales, kind="stable")
        passed = np.floor(chances[order].cumsum() + np.random.default_rng(seed).random())
        drawn = order[np.diff(passed, prepend=0) > 0]
        if not 0 < len(drawn) < len(tops):
            return None
        rows = np.flatnonzero(np.isin(chain, drawn))
        series = np.flatnonzero(np.isin(stock.of_series, rows))
        return cls(stock.select(rows, series), series, 1 / chances[chain[rows]])
