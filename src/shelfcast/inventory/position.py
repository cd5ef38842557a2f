"""The stock that is there already, or on its way."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.inputs.by_key import ByKey
from shelfcast.inputs.stock import Stock
from shelfcast.inventory.remarks import Remarks
from shelfcast.inventory.timing import Clock

STALE_DAYS = 28  # a delivery this late, and later than its lead time, is no longer expected


@dataclass(frozen=True, eq=False)
class Position(ByKey):
    """``free`` is on hand at time ``start`` and not promised; it is negative where units are owed.

    ``arriving`` is keys by periods, on sale from each period's start. ``later`` comes after the last.
    """

    start: float
    free: Floats
    arriving: Floats
    later: Floats

    @property
    def supply(self) -> Floats:
        """Everything that has come in by each period, before any sale."""
        return np.asarray(self.free[:, None] + self.arriving.cumsum(axis=1))

    @property
    def incoming(self) -> Floats:
        return np.asarray(self.arriving.sum(axis=1) + self.later)


def position_of(stock: Stock, clock: Clock, start: float, backorders: bool, remarks: Remarks) -> Position:
    """What the files show, with negative counts and overdue deliveries dealt with."""
    on_hand = stock.on_hand if backorders else np.maximum(stock.on_hand, 0)
    remarks.warn(on_hand > stock.on_hand, "negative-stock", "negative count taken as 0", "Count them again.")
    horizon, quantity = len(clock.periods), stock.incoming.quantity
    today = clock.date_of(start)
    due = np.where(quantity > 0, stock.incoming.due, today)
    days_late = (today - due).astype(np.int64)
    stale = days_late > np.maximum(STALE_DAYS, stock.terms.lead_time * clock.periods.freq.days)[:, None]
    remedy = "Give the new date, or remove the delivery if it came or was cancelled."
    remarks.warn(stale.any(axis=1), "stale-delivery", "delivery long overdue and not counted", remedy)
    overdue = ((days_late > 0) & ~stale).any(axis=1)
    remarks.warn(overdue, "overdue-delivery", "overdue delivery counted as arriving now", remedy)
    arriving = np.zeros((len(stock), horizon + 1))
    period = np.clip(clock.periods.position_of(due), int(start), horizon)
    np.add.at(arriving, (np.arange(len(stock))[:, None], period), quantity * ~stale)
    return Position(start, on_hand - stock.committed, arriving[:, :-1], arriving[:, -1])
