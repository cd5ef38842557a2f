"""What each series sells for: its full price, and the share of that which is asked in each period."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shelfcast.core import column_names
from shelfcast.core.arrays import Bools, Floats, carry_forward, ratio, widen
from shelfcast.core.drivers import OFFER_DAYS, Driver, Kind, in_one_unit, regular_price
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.panel import Panel


@dataclass(frozen=True, eq=False)
class SellingPrices(ByKey):
    """Shares of the ``full`` price are float32, series by periods, and take in any discount column.

    full:     the highest regular price of the last year, or else the items file's price; NaN if neither.
    past:     for the last year; NaN where the files are silent, and in a promotion that may yet end.
    planned:  for the periods ahead; NaN where the plan is silent.
    assumed:  what a forecast takes for those periods: the plan's, or else the usual price.

    >>> price = Driver("price", Kind.PRICE, True, np.array([[10, 10, 10, 8, np.nan, 5]], np.float32))
    >>> prices = SellingPrices.from_panel(Panel.from_arrays([[4, 4, 4, 6]], drivers=(price,)), 2)
    >>> prices.full.tolist(), prices.assumed.tolist()
    ([10.0], [[1.0, 0.5]])
    """

    full: Floats
    past: Floats
    planned: Floats
    assumed: Floats

    @classmethod
    def from_panel(cls, panel: Panel, horizon: int) -> "SellingPrices":
        now = len(panel.periods)
        first = max(now - panel.freq.year - 1, 0)
        full = np.full(len(panel), np.nan)
        given = np.full((len(panel), now - first + horizon), np.nan, np.float32)
        assumed = np.ones((len(panel), horizon), np.float32)
        price, discount = price_drivers(panel)
        if price:
            price = replace(price, values=in_one_unit(widen(price.values, now + horizon), now), known=True)
            ahead = price.filled(panel.periods, horizon, panel.on_promotion)[:, now:]
            full[:] = np.fmax.reduce(regular_price(price.values[:, first:now], panel.freq), axis=1)
            full[:] = np.where(np.isnan(full), np.fmax.reduce(ahead, axis=1), full).round(4)
            given[:] = price.values[:, first:] / full[:, None]
            assumed[:] = ratio(ahead, full[:, None], 1)
        if discount:  # the price may be before the discount or after it
            left = 1 - widen(discount.values, now + horizon)[:, first:]
            given = np.where((left < 1) | (price is None), np.fmin(given, left), given)
            assumed = np.where(left[:, -horizon:] < 1, np.fmin(assumed, left[:, -horizon:]), assumed)
        offered = _in_promotion(panel)
        given[:, -horizon - offered.shape[1] : -horizon][offered] = np.nan
        for name in column_names.among(panel.attributes.columns, column_names.PRICE)[:1]:
            listed = panel.items[name].cast(pl.Float64, strict=False).to_numpy()
            full = np.where(np.isnan(full), listed, full)
        return cls(full, given[:, :-horizon], given[:, -horizon:], assumed)


def price_drivers(panel: Panel) -> tuple[Driver | None, Driver | None]:
    """The price, and the discount if it is a share of the price."""
    discounts = [d for d in panel.drivers_of(Kind.DISCOUNT) if not d.labels and not (d.values > 1).any()]
    return next(iter(panel.drivers_of(Kind.PRICE)), None), next(iter(discounts), None)


def with_prices_held(panel: Panel, horizon: int, planned: bool = False) -> Panel:
    """The panel with today's price and discount held for the series that have an end date. Left to itself, a
    forecast would take a recent markdown for an offer that is about to end, as it still does a flagged one.

    They replace the plan's prices, unless those are ``planned`` too.
    """
    now, ending = len(panel.periods), ~np.isnan(panel.listing("end_date"))[:, None]
    lasting = ending & ~_in_promotion(panel).any(axis=1, keepdims=True)

    def held(driver: Driver) -> Driver:
        if not (driver.known and ending.any() and driver in price_drivers(panel)):
            return driver
        values = np.array(np.broadcast_to(widen(driver.values, now + horizon), (len(panel), now + horizon)))
        ahead, today = values[:, now:], np.where(lasting, carry_forward(values[:, :now])[:, -1:], np.nan)
        np.copyto(ahead, today, where=ending & (np.isnan(ahead) | (not planned)))
        return replace(driver, values=values)

    return panel.with_drivers(map(held, panel.drivers))


def _in_promotion(panel: Panel) -> Bools:
    """Series by the last few periods: those of a promotion that runs now and has not outlasted an offer."""
    now, offer = len(panel.periods), panel.freq.periods_in(OFFER_DAYS)
    flagged = np.zeros((len(panel), min(offer + 1, now)), np.bool_)
    for promotion in panel.drivers_of(Kind.PROMOTION):
        flagged |= widen(promotion.values, now)[:, -offer - 1 :] > 0
    return np.asarray(flagged & flagged[:, -1:] & ~flagged.all(axis=1, keepdims=True))
