"""Demand on each stocked key: that of its customers, and the orders of the keys that it supplies."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean
from shelfcast.core.drivers import Kind
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.inputs.stock import Stock
from shelfcast.inventory.remarks import Remarks

_RATE_DAYS = 28  # the end of the forecast, from which demand is carried on past it


@dataclass(frozen=True, eq=False)
class Market:
    """What customers are expected to buy from each stocked key.

    ends:     the time at which the last of its series is delisted; infinite if never.
    barred:   keys that are not to be ordered, whatever the forecast.
    """

    forecast: Forecast
    ends: Floats
    barred: Bools
    price: Floats


def market_of(forecast: Forecast, panel: Panel, stock: Stock, remarks: Remarks, seed: int = 0) -> Market:
    """Pool the series' forecasts to the stock's keys, without those that nothing should be bought for."""
    unlaunched, dormant = left_out(forecast, panel)
    wanted = ~unlaunched & ~dormant
    groups = np.where(wanted, stock.of_series, -1)
    ends = np.full(len(stock) + 1, -np.inf)
    last_period = np.nan_to_num(panel.listing("end_date"), nan=np.inf) - len(panel.periods)
    np.maximum.at(ends, groups, last_period + 1)
    ends = ends[:-1]
    for level in range(stock.levels.max(initial=0)):
        below = (stock.levels == level) & (stock.source >= 0)
        np.maximum.at(ends, stock.source[below], ends[below])
    barred = ends == -np.inf
    never_sold = barred & stock.any_series(unlaunched)
    remedy = "To have it ordered, give its launch_date in the items file."
    remarks.warn(never_sold, "never-sold", "never sold and has no launch date, so not ordered", remedy)
    remedy = "If it is still on sale, mark it active in the items file."
    remarks.warn(
        barred & ~never_sold & stock.any_series(dormant), "dormant-stock", "dormant, so not ordered", remedy
    )
    remarks.note(
        barred & ~stock.any_series(np.ones(len(panel), np.bool_)), "no sales history, so not ordered"
    )
    price = np.where(np.isnan(stock.terms.price), _regular_price(panel, stock), stock.terms.price)
    return Market(_pooled(forecast, groups, stock, seed), np.where(barred, np.inf, ends), barred, price)


def left_out(forecast: Forecast, panel: Panel) -> tuple[Bools, Bools]:
    """Series that never sold and have no launch date, and dormant ones. A planner's override outranks both."""
    overridden = np.array(["overridden" in note for note in forecast.notes], np.bool_)
    unlaunched = ~(panel.sales > 0).any(axis=1) & np.isnan(panel.listing("launch_date"))
    return unlaunched & ~overridden, panel.dormant & ~overridden


def _pooled(forecast: Forecast, groups: Ints, stock: Stock, seed: int) -> Forecast:
    keys, inside = (
        stock.keys if stock.keys.width else pl.DataFrame({"all": [""]}),
        np.flatnonzero(groups >= 0),
    )
    if np.bincount(groups[inside]).max(initial=0) > 1:
        return forecast.pooled(groups, keys, seed)
    series = np.full(len(stock), -1)
    series[groups[inside]] = inside
    own = replace(forecast.select(series), keys=keys)
    own.mean[series < 0], own.grid[series < 0], own.whole[series < 0] = 0, 0, forecast.whole.all()
    return own


def _regular_price(panel: Panel, stock: Stock) -> Floats:
    for driver in panel.drivers_of(Kind.PRICE):
        recent = replace(driver, values=driver.values[:, max(len(panel.periods) - 100, 0) :])
        usual = recent.usual(panel.periods.resized(min(len(panel.periods), 100)), 1)[:, -1]
        known = np.broadcast_to(~np.isnan(usual), len(panel)) & (stock.of_series >= 0)
        rows, prices = stock.of_series[known], np.broadcast_to(usual, len(panel))[known]
        counts = np.bincount(rows, minlength=len(stock))
        return np.where(counts > 0, np.bincount(rows, prices, len(stock)) / counts.clip(1), np.nan)
    return np.full(len(stock), np.nan)


@dataclass(eq=False)
class Demand:
    """The draws of a market's first periods, and what warehouses are asked for as the keys below are planned.

    mean:      keys by all periods of the forecast.
    visible:   the time up to which each key's demand is known.
    patience:  how many units of unmet demand will wait.
    """

    head: Forecast
    count: int
    seed: int
    mean: Floats
    whole: Bools
    visible: Floats
    patience: Floats
    requests: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, forecast: Forecast, periods: int, count: int, seed: int, backorders: bool) -> "Demand":
        visible = np.full(len(forecast), float(forecast.horizon))
        patience = np.full(len(forecast), np.inf if backorders else 0.0)
        return cls(
            forecast.head(periods),
            count,
            seed,
            forecast.mean.copy(),
            forecast.whole.copy(),
            visible,
            patience,
        )

    def paths(self, rows: Ints) -> Floats:
        paths = self.head.paths(rows, self.count, self.seed)
        for place, row in enumerate(rows.tolist() if self.requests else ()):
            if row in self.requests:
                paths[place] += self.requests[row]
        return paths


def closing_rate(mean: Floats, period_days: float) -> Floats:
    """Demand per period at the end of the forecast."""
    return known_mean(mean[:, -max(1, round(_RATE_DAYS / period_days)) :])


def demand_by(mean: Floats, times: Floats) -> Floats:
    """Expected demand from the forecast's start until each of a key's times, and none past its end.

    >>> demand_by(np.array([[10.0, 20.0]]), np.array([[0.5, 1.5, 9.0]])).tolist()
    [[5.0, 20.0, 30.0]]
    """
    times = np.clip(times, 0, mean.shape[1])
    period = np.minimum(times.astype(np.int64), mean.shape[1] - 1)
    own, through = (np.take_along_axis(values, period, axis=1) for values in (mean, mean.cumsum(axis=1)))
    return np.asarray(through - own * (period + 1 - times))
