"""Goods with a shelf life, issued first in, first out. Nahmias (1982) reviews the theory.

A batch's fate then depends only on the batches before it. It serves demand from where the last one stopped,
or from its own arrival, until it is used up or expires. These moments are measured by the cumulative demand
since the stock count, so that the same code serves the mean forecast and each sample path.
"""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.keyed_arrays import ByKey


@dataclass(frozen=True, eq=False)
class Batches(ByKey):
    """Keys by batches, oldest first: when each goes on sale, when it ``expires``, and its ``units``."""

    arrives: Floats
    expires: Floats
    units: Floats

    @classmethod
    def in_order(cls, arrives: Floats, expires: Floats, units: Floats) -> "Batches":
        """Sorted, and no wider than the key with most batches needs."""
        order = np.lexsort((expires, arrives, units <= 0))[:, : (units > 0).sum(axis=1).max(initial=0)]
        arrives, expires, units = (np.take_along_axis(a, order, axis=1) for a in (arrives, expires, units))
        return cls(np.where(units > 0, arrives, 0), np.where(units > 0, expires, 0), units.clip(0))

    @classmethod
    def nothing(cls, count: int) -> "Batches":
        return cls(*np.zeros((3, count, 0)))

    def less(self, promised: Floats, start: float) -> "Batches":
        """Without the units that are promised to customers, who get the oldest that can still be sold."""
        sellable = self.units * (self.expires > start)
        taken = np.diff(np.minimum(sellable.cumsum(axis=1), promised[:, None]), axis=1, prepend=0)
        return Batches.in_order(self.arrives, self.expires, self.units - taken)

    def with_orders(self, arrives: Floats, shelf_life: Floats, units: Floats) -> "Batches":
        added = arrives, arrives + shelf_life[:, None], units
        return Batches.in_order(*map(np.hstack, zip(vars(self).values(), added, strict=True)))


def sell_oldest_first(
    units: Floats, by_arrival: Floats, by_expiry: Floats, backorder_limit: Floats
) -> tuple[Floats, Floats]:
    """For each batch, the demand that has passed when it makes its first sale and its last.

    ``by_arrival`` and ``by_expiry`` are the demand by those times: keys by batches by paths.
    ``backorder_limit`` is how many units of unmet demand wait for the next batch.

    With three sold a day, five that expire after one day and five that keep serve the first eight:

    >>> units, by_expiry = np.array([[5.0, 5.0]]), np.array([[[3.0], [99.0]]])
    >>> sell_oldest_first(units, 0 * by_expiry, by_expiry, np.zeros(1))[1].ravel().tolist()
    [3.0, 8.0]
    """
    first, last = np.empty_like(by_arrival), np.empty_like(by_arrival)
    served = np.zeros((len(units), by_arrival.shape[2]), by_arrival.dtype)
    for batch in range(units.shape[1]):
        on_sale = np.where(units[:, [batch]] > 0, by_arrival[:, batch] - backorder_limit[:, None], 0)
        first[:, batch] = np.maximum(served, on_sale)
        used_up = first[:, batch] + units[:, [batch]]
        served = last[:, batch] = np.clip(by_expiry[:, batch], first[:, batch], used_up)
    return first, last
