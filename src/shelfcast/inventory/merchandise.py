"""The stock as a merchandiser sees it: styles in sizes at places, with their demand, prices and end dates."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, group_sums, ratio
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.item_labels import labels_of
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.core.periods import Periods
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.core.supply import RetailTerms, Stock
from shelfcast.core.text import counted, listed
from shelfcast.inventory.expected_sales import scaled_dispersion
from shelfcast.inventory.policy.demand import demand_by
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.position import position_of
from shelfcast.inventory.policy.timing import Clock
from shelfcast.models.cold_start.size_curves import COLOUR, SIZE, column_of, style_columns

CORE_SHARE = 0.6  # of a style's demand. It makes S, M and L the core of five sizes, and M and L that of four
# A store that has never sold an item is expected to sell this share of what its size suggests, with a
# standard deviation as large as that.
UNSOLD_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Merchandise:
    """Arrays have a row per stocked key, and a column for each of the forecast's periods.

    place:        the key column that names the store or warehouse, if there is one.
    about:        the ``category``, ``size`` and ``colour`` of each key's item.
    styles:       the columns that name its style. They are null for an item that is a style by itself.
    warehouse:    the keys of places that sell nothing.
    variance:     what each period adds to the variance of the demand so far.
    price:        what the forecast took it to sell for.
    ends:         the time at which it is delisted; infinite if no end date is given.
    free:         on hand and not promised. ``arriving`` is on order.
    correlation:  of the forecast's errors for one item in two stores.
    """

    stock: Stock
    periods: Periods
    start: float
    place: str | None
    item: Ints
    about: pl.DataFrame
    styles: pl.DataFrame
    warehouse: Bools
    mean: Floats
    variance: Floats
    price: Floats
    full_price: Floats
    unit_cost: Floats
    ends: Floats
    free: Floats
    arriving: Floats
    correlation: float
    size_runs: bool = True

    @classmethod
    def from_forecast(
        cls,
        forecast: Forecast,
        panel: Panel,
        stock: Stock,
        prices: SellingPrices,
        flags: LineFlags,
        as_of: date | None = None,
        size_runs: bool = True,
    ) -> "Merchandise":
        """``panel`` is the forecast's history. Without ``size_runs``, no size depends on another."""
        clock, place = Clock(forecast.periods), place_column(stock, panel.location)
        item = group_numbers(stock.keys, [name for name in stock.keys.columns if name != place])
        places = group_numbers(stock.keys, [place] if place else [])
        sold = stock.any_series(np.ones(len(panel), np.bool_))
        supplying = np.bincount(places, (stock.levels > 0) | (stock.source < 0)) > 0
        warehouse = (supplying & (np.bincount(places, sold) == 0))[places]
        errors = forecast.error_correlation
        correlation = min(errors.common + sum(v for name, v in errors.within.items() if name != place), 1.0)
        mean, variance = demand_by_key(forecast, stock, correlation)
        if (unsold := ~sold & ~warehouse & (np.bincount(item, sold) > 0)[item]).any():
            mean[unsold] = UNSOLD_SHARE * _like_other_stores(mean, item, places, sold)[unsold]
            variance[unsold] = mean[unsold] + np.diff(mean[unsold].cumsum(axis=1) ** 2, prepend=0)
            flags.warn(
                unsold, "never-sold-here", "never sold there, so its demand is taken from other stores"
            )
        about, styles = _descriptions(panel, stock, item)
        position = position_of(stock, clock, clock.start(as_of), False, flags)
        ends = np.full(len(stock) + 1, np.nan)
        np.fmax.at(ends, stock.of_series, np.nan_to_num(panel.listing("end_date"), nan=np.inf))
        ends = np.nan_to_num(or_items(ends[:-1], item) + 1 - len(panel.periods), nan=np.inf, posinf=np.inf)
        regular = or_items(mean_by_key(stock, prices.full), item)
        regular = np.where(np.isnan(regular), or_items(stock.terms.price, item), regular)
        shares = np.nan_to_num(or_items(mean_by_key(stock, prices.assumed), item), nan=1)
        full_price = or_items(retail_terms(stock).full_price, item)
        full_price = np.where(np.isnan(full_price), np.fmax(stock.terms.price, regular), full_price)
        return cls(
            stock=stock,
            periods=forecast.periods,
            start=position.start,
            place=place,
            item=item,
            about=about,
            styles=styles,
            warehouse=warehouse,
            mean=mean,
            variance=variance,
            price=(np.where(np.isnan(regular), full_price, regular)[:, None] * shares).astype(np.float32),
            full_price=full_price,
            unit_cost=or_items(stock.terms.unit_cost, item),
            ends=ends,
            free=position.free.clip(0),
            arriving=position.arriving.astype(np.float32),
            correlation=correlation,
            size_runs=size_runs,
        )

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def clock(self) -> Clock:
        return Clock(self.periods)

    @property
    def horizon(self) -> int:
        return int(self.mean.shape[1])

    @property
    def item_keys(self) -> pl.DataFrame:
        return self.stock.keys.drop(self.place or [])

    @cached_property
    def salvage(self) -> Floats:
        given = self.stock.terms.salvage_value
        return np.nan_to_num(or_items(np.where(given > 0, given, np.nan), self.item))

    @cached_property
    def places(self) -> Ints:
        return group_numbers(self.stock.keys, [self.place] if self.place else [])

    @cached_property
    def style(self) -> Ints:
        """A number from 0 for each key's style."""
        if not self.styles.width:
            return self.item
        nameless = self.styles.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()
        return joint(group_numbers(self.styles, self.styles.columns), (self.item + 1) * nameless)

    @cached_property
    def size_run(self) -> Ints:
        """A number from 0 for each style in one colour. An item with no size is a run by itself."""
        alone = self.about["size"].is_null().to_numpy() | (not self.size_runs)
        return joint(self.style, group_numbers(self.about, ["colour"]), (self.item + 1) * alone)

    @cached_property
    def core(self) -> Floats:
        """Each key's share among the core sizes of its run at its place; 0 for the other sizes.

        Unless the files say which are core, they are the best sellers that make up `CORE_SHARE` of demand.
        """
        demand, run = np.bincount(self.item, self.mean.sum(axis=1)), first_of(self.item, self.size_run)
        order = np.lexsort((-demand, run))
        before = sums_before(demand[order], run[order])
        inferred = (before < CORE_SHARE * np.bincount(run, demand)[run[order]] - 1e-9)[order.argsort()]
        given = or_items(retail_terms(self.stock).core_size, self.item)
        stated = (np.bincount(self.size_run, ~np.isnan(given)) > 0)[self.size_run]
        core = np.where(stated, given > 0, inferred[self.item]) & ~self.warehouse
        shelf = joint(self.size_run, self.places)
        return ratio(core, np.bincount(shelf, core)[shelf], 0)

    def demand(self, first: Floats | float, last: Floats | float) -> tuple[Floats, Floats]:
        """The mean of each key's demand between two times, and its variance over that mean."""
        times = np.stack(np.broadcast_arrays(first, last, self.ends)[:2], axis=1)
        before, total = demand_by(self.mean, times).T
        mean, dispersion = (total - before).clip(0), ratio(demand_by(self.variance, times)[:, 1], total, 1)
        return mean, scaled_dispersion(dispersion, ratio(mean, total, 0))

    def arriving_before(self, time: Floats) -> Floats:
        return np.asarray((self.arriving * (np.arange(self.horizon) < time[:, None])).sum(axis=1), float)

    def lacking(self, wanted: Bools, columns: dict[str, Bools]) -> tuple[Bools, tuple[Notice, ...]]:
        """The ``wanted`` keys that lack any of some columns, and notices that name the columns and the items.

        If that leaves none of them, it is an error.
        """
        missing = {name: rows & wanted for name, rows in columns.items() if (rows & wanted).any()}
        lacking = np.any([np.zeros(len(self), np.bool_), *missing.values()], axis=0)
        found = {name: f"There is no {name} for {self.named(rows)}" for name, rows in missing.items()}
        if missing and (lacking >= wanted).all():
            raise InputError(" ".join(f"{text}. {_REMEDIES[name]}" for name, text in found.items()))
        return lacking, tuple(
            Notice(f"no-{name.replace('_', '-')}", f"{text}, so the plan leaves that out. {_REMEDIES[name]}")
            for name, text in found.items()
        )

    def named(self, rows: Bools) -> str:
        """The items of some keys, for a message."""
        keys = self.item_keys if self.item_keys.width else self.stock.keys
        items = keys.filter(rows).unique(maintain_order=True)
        return f"{counted(len(items), 'item')} ({listed(' / '.join(key) for key in items.head(6).rows())})"


_REMEDIES = {
    "price": "Give a column 'price' in the sales, the items file or the stock file.",
    "unit_cost": "Give a column 'unit_cost' in the stock file or the items file.",
    "end_date": "Give the last day of its season in a column 'end_date' of the items file.",
}


def retail_terms(stock: Stock) -> RetailTerms:
    return stock.retail or RetailTerms.unstated(len(stock))


def place_column(stock: Stock, location: str | None = None) -> str | None:
    """The key in which a warehouse differs from those that it supplies, or else the sales' ``location``."""
    if len(rows := np.flatnonzero(stock.source >= 0)[:1]):
        above, own = stock.keys[stock.source[rows]], stock.keys[rows]
        return next(name for name in own.columns if (above[name] != own[name]).any())
    return location if location in stock.keys.columns else None


def joint(*numbers: Ints) -> Ints:
    """A number from 0 for each combination of some numbers, in their order.

    >>> joint(np.array([1, 0, 1]), np.array([7, 7, 2])).tolist()
    [2, 0, 1]
    """
    table = pl.DataFrame({str(at): each for at, each in enumerate(numbers)})
    return group_numbers(table, table.columns)


def first_of(groups: Ints, values: Ints) -> Ints:
    """The value of each group's first member. Groups are numbered from 0, with none left out."""
    return values[np.unique(groups, return_index=True)[1]]


def sums_before(values: Floats | Ints, groups: Ints) -> Floats:
    """The sum of the earlier values of each one's group. The groups are sorted.

    >>> sums_before(np.array([3, 4, 5]), np.array([0, 0, 1])).tolist()
    [0.0, 3.0, 0.0]
    """
    before = values.cumsum(dtype=float) - values
    return np.asarray(before - before[np.searchsorted(groups, groups)])


def mean_by_key(stock: Stock, values: Floats) -> Floats:
    """For each key, the mean of its series' values that are known."""
    return group_means(values, stock.of_series + 1, len(stock) + 1)[1:]


def group_means(values: Floats, groups: Ints, count: int) -> Floats:
    """The mean of each of ``count`` groups' known values; NaN where it has none."""
    means = np.full((count, *values.shape[1:]), np.nan, values.dtype)
    sums = group_sums(values, groups)
    means[: len(sums)] = ratio(sums, group_sums(~np.isnan(values), groups))
    return means


def or_items(values: Floats, item: Ints) -> Floats:
    """Each key's value, or where it has none the mean of its item's at other places."""
    if not (missing := np.isnan(values)).any():
        return values
    return np.where(missing, group_means(values, item, item.max() + 1)[item], values)


def added_variance(forecast: Forecast) -> Floats:
    """What each period adds to the variance of each series' demand so far."""
    added, carried = forecast.std**2, np.zeros(len(forecast))
    for period in range(forecast.horizon):
        lasting = forecast.std[:, period] * np.sqrt(forecast.ar_share[:, period])
        added[:, period] += 2 * lasting * carried
        carried = forecast.ar_coefficient * (carried + lasting)
    return added


def demand_by_key(forecast: Forecast, stock: Stock, correlation: float) -> tuple[Floats, Floats]:
    """Each key's mean and `added_variance`, where the series that it serves have this ``correlation``."""
    added = added_variance(forecast)

    def summed(values: Floats) -> Floats:
        sums = group_sums(values, stock.of_series + 1)[1:]
        return np.pad(sums, ((0, len(stock) - len(sums)), (0, 0))).astype(np.float32)

    if np.bincount(stock.of_series + 1)[1:].max(initial=0) <= 1:
        return summed(forecast.mean), summed(added)
    together = np.diff(summed(np.sqrt(added.cumsum(axis=1))) ** 2, prepend=0)
    return summed(forecast.mean), (1 - correlation) * summed(added) + correlation * together


def _like_other_stores(mean: Floats, item: Ints, places: Ints, sold: Bools) -> Floats:
    """The item's demand in an average store, times the size of each key's store."""
    usual = ratio(group_sums(mean, item), np.bincount(item, sold)[:, None], 0)[item]
    size = ratio(np.bincount(places, mean.sum(axis=1)), np.bincount(places, usual.sum(axis=1) * sold), 1)
    return np.asarray(usual * size[places, None])


def _descriptions(panel: Panel, stock: Stock, item: Ints) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each key's ``about`` and ``styles``: those of its item's series, where they all agree."""
    blank = pl.lit(None, pl.String)
    named = {"size": column_of(panel, SIZE), "colour": column_of(panel, COLOUR)}
    about = (
        labels_of(panel)
        .select("category")
        .hstack(
            panel.items.with_columns(
                **{f" {k}": pl.col(v).cast(pl.String) if v else blank for k, v in named.items()}
            )
            .select(" size", " colour")
            .rename(str.strip)
        )
    )
    items = pl.Series(" item", np.append(item, -1)[stock.of_series])

    def agreed(table: pl.DataFrame) -> pl.DataFrame:
        if not table.width:
            return table
        same = (pl.when(pl.col(name).n_unique() == 1).then(pl.col(name).first()) for name in table.columns)
        by_item = table.group_by(items).agg(same)
        return (
            pl.DataFrame({" item": item}).join(by_item, " item", "left", maintain_order="left").drop(" item")
        )

    return agreed(about), agreed(panel.items.select(pl.col(style_columns(panel)).cast(pl.String)))
