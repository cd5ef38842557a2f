"""Demand on each stocked key: that of its customers, and the orders of the keys that it supplies."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, ratio
from shelfcast.core.compiled import kernel, packed
from shelfcast.core.distribution import WEIGHTS
from shelfcast.core.drivers import Kind
from shelfcast.core.forecast import Forecast
from shelfcast.core.item_labels import labels_of
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.panel import Panel
from shelfcast.core.supply import Stock
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.past_sales import PastSales
from shelfcast.inventory.policy.sampling import even_paths

_PRICE_PERIODS = 100  # the latest periods, from which the regular price is read
_NEVER = 1e6  # periods, in place of an infinite time
_DRAWS_AT_ONCE = 2_000_000  # 8 MB of paths for each thread
_RATE_DAYS = 28  # past the forecast's end, demand goes on at the rate of its last days


@dataclass(frozen=True, eq=False)
class ItemStatus(ByKey):
    """What ordering needs to know of each series' history.

    unlaunched:  it never sold, and has no launch date.
    ends:        the time at which it is delisted; infinite if never.
    labels:      its ``description`` and ``category``.
    """

    unlaunched: Bools
    dormant: Bools
    ends: Floats
    price: Floats
    sold: PastSales
    labels: pl.DataFrame

    @classmethod
    def from_panel(cls, panel: Panel) -> "ItemStatus":
        price, periods = np.full(len(panel), np.nan), len(panel.periods)
        for driver in panel.drivers_of(Kind.PRICE)[:1]:
            recent = replace(driver, values=driver.values[:, max(periods - _PRICE_PERIODS, 0) :])
            price[:] = recent.usual(panel.periods.resized(min(periods, _PRICE_PERIODS)), 1)[:, -1]
        return cls(
            unlaunched=~(panel.sales > 0).any(axis=1) & np.isnan(panel.listing("launch_date")),
            dormant=panel.dormant,
            ends=np.nan_to_num(panel.listing("end_date"), nan=np.inf) + 1 - periods,
            price=price,
            sold=PastSales.from_panel(panel),
            labels=labels_of(panel),
        )


@dataclass(eq=False)
class PathCache:
    """Sample paths of one forecast, kept for the next policy to ask until the ``room`` is used up."""

    room: int = 0  # in draws
    kept: dict[tuple[int, int, int, bool, bytes], Floats] = field(default_factory=dict)

    def paths(self, forecast: Forecast, rows: Ints, count: int, seed: int, joint: bool) -> Floats:
        key = forecast.horizon, count, seed, joint, rows.tobytes()
        if (paths := self.kept.get(key)) is None:
            paths = forecast.paths(rows, count, seed) if joint else even_paths(forecast, rows, count, seed)
            if paths.size <= self.room:
                self.kept[key], self.room = paths, self.room - paths.size
        return paths


@dataclass(frozen=True, eq=False)
class PooledDemand:
    """What customers are expected to buy from each stocked key.

    of_series:  each series' key, or -1 if nothing is bought for it.
    ends:       the time at which the last of its series is delisted.
    barred:     keys that are not to be ordered, whatever the forecast.
    """

    forecast: Forecast
    of_series: Ints
    ends: Floats
    barred: Bools
    price: Floats
    sold: PastSales
    path_cache: PathCache = field(default_factory=PathCache)


def pooled_demand_of(
    forecast: Forecast,
    status: ItemStatus,
    stock: Stock,
    flags: LineFlags,
    seed: int = 0,
    pooled: Forecast | None = None,
) -> PooledDemand:
    """Pool the series' forecasts to the stock's keys, unless they are given as ``pooled`` already.

    Nothing is bought for an unlaunched or dormant series, unless a planner has overridden its forecast.
    """
    groups = np.where((status.unlaunched | status.dormant) & ~forecast.overridden, -1, stock.of_series)
    ends = np.full(len(stock) + 1, -np.inf)
    np.maximum.at(ends, groups, status.ends)
    ends = ends[:-1]
    for level in range(stock.levels.max(initial=0)):
        below = (stock.levels == level) & (stock.source >= 0)
        np.maximum.at(ends, stock.source[below], ends[below])
    barred = ends == -np.inf
    never_sold, dormant = (barred & stock.any_series(each) for each in (status.unlaunched, status.dormant))
    remedy = "To have it ordered, give its launch_date in the items file."
    flags.warn(never_sold, "never-sold", "never sold and has no launch date, so not ordered", remedy)
    remedy = "If it is still on sale, give it 'yes' in a column 'active' of the stock file."
    flags.warn(dormant & ~never_sold, "dormant-stock", "dormant, so not ordered", remedy)
    flags.note(barred & ~never_sold & ~dormant, "no sales history, so not ordered")
    pooled = _pooled(forecast, groups, stock, seed) if pooled is None else pooled
    return PooledDemand(
        pooled,
        groups,
        np.where(barred, np.inf, ends),
        barred,
        prices_of(status.price, stock),
        status.sold.by_key(stock),
    )


def prices_of(price: Floats, stock: Stock) -> Floats:
    """Each key's selling price: from the stock file, or else the mean of its series' regular prices."""
    priced = ~np.isnan(price)
    regular = ratio(stock.sum_series(np.where(priced, price, 0)), stock.sum_series(priced))
    return np.where(np.isnan(stock.terms.price), regular, stock.terms.price)


def _pooled(forecast: Forecast, groups: Ints, stock: Stock, seed: int) -> Forecast:
    keys, inside = stock.keys, np.flatnonzero(groups >= 0)
    if np.bincount(groups[inside]).max(initial=0) > 1:
        return forecast.aggregate(groups, keys, seed)
    series = np.full(len(stock), -1)
    series[groups[inside]] = inside
    own = replace(forecast.select(series), keys=keys)
    own.mean[series < 0], own.grid[series < 0], own.is_integer[series < 0] = 0, 0, forecast.is_integer.all()
    return own


@dataclass(frozen=True, eq=False)
class Sampling(ByKey):
    """How many ``periods`` and paths (``count``) are drawn for each key. The keys of supply chains are drawn
    ``jointly``, as a warehouse adds up those of its stores."""

    periods: Ints
    count: Ints
    jointly: Bools


class Demand:
    """Each key's demand in all: its customers', and the dependent demand from the echelons planned so far.

    mean:             keys by all periods of the forecast.
    visible:          the time up to which each key's demand is known.
    backorder_limit:  how many units of unmet demand will wait for stock.
    variance:         for a warehouse, that of its dependent demand in each period.
    requests:         for a warehouse, the sample paths of its dependent demand.
    """

    def __init__(self, pooled: PooledDemand, sampling: Sampling, seed: int, backorders: bool) -> None:
        self.forecast = forecast = pooled.forecast
        self.sampling, self.seed, self.path_cache = sampling, seed, pooled.path_cache
        self.mean, self.is_integer = forecast.mean.copy(), forecast.is_integer.copy()
        self.visible = np.full(len(forecast), float(forecast.horizon))
        self.backorder_limit = np.full(len(forecast), np.inf if backorders else 0.0)
        self.variance, self.requests = np.zeros(forecast.mean.shape), dict[int, Floats]()

    def blocks(self, rows: Ints) -> list[Ints]:
        """Positions in ``rows``, in blocks that are sampled alike and whose paths fit in memory together."""
        own = self.sampling.select(rows)
        kinds = (own.periods * (own.count.max() + 1) + own.count) * 2 + own.jointly
        alike = (np.flatnonzero(kinds == kind) for kind in np.unique(kinds))
        return [
            block
            for places in alike
            for draws in [len(places) * own.periods[places[0]] * own.count[places[0]]]
            for block in np.array_split(places, min(-(-draws // _DRAWS_AT_ONCE), len(places)))
        ]

    def paths(self, rows: Ints) -> Floats:
        """The paths of one of the `blocks`."""
        periods, count, jointly = (each[rows[0]].item() for each in vars(self.sampling).values())
        paths = self.path_cache.paths(self.forecast.head(periods), rows, count, self.seed, jointly)
        if self.requests and jointly:
            paths = paths.copy()  # the drawn ones may be kept for another policy
            for place, row in enumerate(rows.tolist()):
                if row in self.requests:
                    paths[place] += self.requests[row]
        return paths

    def std(self, rows: Ints) -> Floats:
        """Keys by all periods of the forecast. Every third quantile is enough for the later cycles, and takes
        a small part of the time of `Forecast.std`."""
        grid = self.forecast.grid[rows, :, 1::3]
        weights = (WEIGHTS[1::3] / WEIGHTS[1::3].sum()).astype(np.float32)
        grid = grid - grid[..., 3:4]
        return np.asarray(np.sqrt((grid**2 @ weights - (grid @ weights) ** 2).clip(0) + self.variance[rows]))


def closing_rate(mean: Floats, period_days: float) -> Floats:
    """Demand per period at the end of the forecast."""
    return known_mean(mean[:, -max(1, round(_RATE_DAYS / period_days)) :])


def demand_by(mean: Floats, times: Floats, rate: Floats | float = 0.0) -> Floats:
    """Expected demand from the forecast's start until each of a key's times, at ``rate`` past its end.

    >>> demand_by(np.array([[10.0, 20.0]]), np.array([[0.5, 1.5, 9.0]])).tolist()
    [[5.0, 20.0, 30.0]]
    """
    found, rates = np.empty(times.shape), np.zeros(len(mean)) + rate
    _add_up_to(packed(mean), packed(times), rates, found)
    return found


@kernel
def _add_up_to(mean: Floats, times: Floats, rate: Floats, found: Floats) -> None:
    periods = mean.shape[1]
    sums = np.zeros(periods + 1)
    for key in range(len(mean)):
        for period in range(periods):
            sums[period + 1] = sums[period] + mean[key, period]
        for at in range(times.shape[1]):
            time = min(max(times[key, at], 0.0), _NEVER)
            period = min(int(time), periods)
            slope = mean[key, period] if period < periods else rate[key]
            found[key, at] = sums[period] + (time - period) * slope
