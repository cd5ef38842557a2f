"""The inventory position: the stock that is there already, or on its way."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.supply import Stock
from shelfcast.inventory.policy.ageing import Batches
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.timing import SLACK, Clock

STALE_DAYS = 28  # a delivery this late, and later than its lead time, is no longer expected


@dataclass(frozen=True, eq=False)
class Position(ByKey):
    """Each key's stock at the time ``start``.

    free:      on hand and not promised to customers; negative where units are owed.
    arriving:  keys by periods, on sale from each period's start.
    later:     what arrives after the forecast's end, from the time ``later_from`` on.
    batches:   all of the above by expiry date, for the keys whose goods expire.

    The units ``transferred`` from other stores are among those arriving. Negative ones have left ``free``.
    ``exposure`` is the share of the surprises in its demand that spare stock leaves to its warehouse.
    """

    start: float
    free: Floats
    arriving: Floats
    later: Floats
    later_from: Floats
    batches: Batches
    transferred: Floats | float = 0.0
    exposure: Floats | float = 1.0

    @property
    def supply(self) -> Floats:
        """Everything that has come in by each period, before any sale."""
        return np.asarray(self.free[:, None] + self.arriving.cumsum(axis=1))

    @property
    def incoming(self) -> Floats:
        return np.asarray(self.arriving.sum(axis=1) + self.later)


def position_of(stock: Stock, clock: Clock, start: float, backorders: bool, flags: LineFlags) -> Position:
    """What the files show, with negative counts and overdue deliveries dealt with."""
    on_hand = stock.on_hand if backorders else np.maximum(stock.on_hand, 0)
    flags.warn(on_hand > stock.on_hand, "negative-stock", "negative count taken as 0", "Count them again.")
    horizon, quantity = len(clock.periods), stock.incoming.quantity
    today = clock.date_of(start)
    due = np.where(quantity > 0, stock.incoming.due, today)
    days_late = (today - due).astype(np.int64)
    stale = stale_deliveries(stock, clock, start)
    remedy = "Give the new date, or remove the delivery if it came or was cancelled."
    flags.warn(
        np.asarray(stale.any(axis=1)), "stale-delivery", "delivery long overdue and not counted", remedy
    )
    overdue = np.asarray(((days_late > 0) & ~stale).any(axis=1))
    flags.warn(overdue, "overdue-delivery", "overdue delivery counted as arriving now", remedy)
    arriving = np.zeros((len(stock), horizon + 1))
    period = np.clip(clock.periods.position_of(due), int(start), horizon)
    np.add.at(arriving, (np.arange(len(stock))[:, None], period), quantity * ~stale)
    arrives = np.maximum(clock.time_of(due), start)
    later_from = np.where((period == horizon) & (quantity > 0), arrives, np.inf).min(axis=1, initial=np.inf)
    batches, perishable = _batches(stock, clock, start, on_hand, flags), stock.perishable
    batches = batches.with_orders(arrives, stock.terms.shelf_life, quantity * ~stale * perishable[:, None])
    batches = batches.less(stock.committed - np.minimum(on_hand, 0), start)
    return Position(start, on_hand - stock.committed, arriving[:, :-1], arriving[:, -1], later_from, batches)


def stale_deliveries(stock: Stock, clock: Clock, start: float) -> Bools:
    """Those of the incoming that are no longer expected."""
    days_late = (clock.date_of(start) - stock.incoming.due).astype(np.int64) * (stock.incoming.quantity > 0)
    return np.asarray(
        days_late > np.fmax(STALE_DAYS, stock.terms.lead_time * clock.periods.freq.days)[:, None]
    )


def _batches(stock: Stock, clock: Clock, start: float, on_hand: Floats, flags: LineFlags) -> Batches:
    """The perishable stock on hand. Units without a date are taken to have come with the last delivery, a
    review period ago, and to have at least half of their life left."""
    terms, dated, days = stock.terms, stock.dated, clock.periods.freq.days
    expires = clock.time_of(
        np.where(dated.quantity > 0, dated.due + np.timedelta64(1, "D"), clock.date_of(start))
    )
    expired = np.asarray(((dated.quantity > 0) & (expires <= start)).any(axis=1))
    flags.warn(expired, "expired-stock", "expired stock not counted", "Write it off, or correct its date.")
    left = np.maximum(terms.shelf_life - terms.review_period, terms.shelf_life / 2)
    left = np.ceil(left * days - SLACK) / days
    units = np.column_stack([dated.quantity, (on_hand - dated.quantity.sum(axis=1)) * stock.perishable])
    return Batches.in_order(np.full(units.shape, start), np.column_stack([expires, start + left]), units)
