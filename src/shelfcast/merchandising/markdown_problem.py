"""Each style's stock, demand and price rules, and what any path of prices would bring."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, carry_forward, group_sums, ratio
from shelfcast.core.compiled import in_blocks, in_threads, packed
from shelfcast.core.distribution import normal_scores
from shelfcast.core.drivers import SAME_PRICE
from shelfcast.core.periods import Periods
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.features.response.price import PriceResponse
from shelfcast.inventory.merchandise import (
    Merchandise,
    first_of,
    group_means,
    joint,
    mean_by_key,
    or_items,
    retail_terms,
)
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.merchandising.options import MarkdownOptions
from shelfcast.merchandising.path_search import DEMAND_NODES, best_paths, sales_along
from shelfcast.merchandising.sell_through import Shelves

RESPONSES = normal_scores([0.1, 0.3, 0.5, 0.7, 0.9])  # equally likely strengths of the price response
HURDLE = 0.002  # of the stock's full price: a cut that gains less is not worth new labels
REVIEW_DAYS = 7  # prices change at most weekly
MOST_LIFT = 4  # the curves are finest around so many times the demand, where the stock is more than that


@dataclass(frozen=True, eq=False)
class Outcome:
    """Styles by periods, but for the ``margin``, which is the season's, with the stock that is left."""

    units: Floats
    closing: Floats
    margin: Floats


@dataclass(frozen=True, eq=False)
class MarkdownProblem:
    """A row for each style, or style in a store, and a column for each period. A path of prices is an array
    of that shape, which holds shares of the full ``price``.

    today:    the share that is asked today, after so many ``cuts``. No price may be under the ``floor``.
    demand:   at today's price.
    supply:   the stock on hand, with what will have arrived.
    on_sale:  the periods from its launch to its end date.
    curves:   its sales as its demand so far reaches the `DEMAND_NODES` times its ``scale``.
    """

    keys: pl.DataFrame
    periods: Periods
    price: Floats
    unit_cost: Floats
    salvage: Floats
    today: Floats
    cuts: Ints
    floor: Floats
    response: PriceResponse
    demand: Floats
    supply: Floats
    on_sale: Bools
    has_sold: Bools
    curves: Floats
    scale: Floats

    def __len__(self) -> int:
        return len(self.price)

    @property
    def held(self) -> Floats:
        """The path with no further markdown."""
        return np.asarray(self.today[:, None] + np.zeros(self.demand.shape))

    def outcome(self, path: Floats, responses: Floats = RESPONSES) -> Outcome:
        """The mean over some ``responses``, which are in standard deviations from the estimate."""
        sold, each = np.zeros(path.shape), np.empty(path.shape)
        for score in responses.tolist():
            demand = (self.demand * self.lift(path, score)).cumsum(axis=1)
            sales_along(self.curves, packed(demand / self.scale[:, None]), each)
            sold += np.minimum(each, self.supply) / len(responses)
        units, closing = np.diff(sold, prepend=0), self.supply - sold
        revenue = self.price * (units * path).sum(axis=1) + self.salvage * closing[:, -1]
        return Outcome(units, closing, revenue - self.unit_cost * self.supply[:, -1])

    def lift(self, path: Floats, score: float = 0.0) -> Floats:
        """Over the demand at today's price."""
        return np.asarray(self.response.lift(path, score) / self.response.lift(self.today[:, None], score))

    def best_path(self, options: MarkdownOptions) -> Floats:
        """The one with the most expected margin."""
        steps = np.column_stack([self.today, np.tile(1 - np.array(options.discounts), (len(self), 1))])
        lifts = np.stack([self.lift(steps, score) for score in RESPONSES.tolist()], axis=1)
        stride, start = self.periods.freq.periods_in(REVIEW_DAYS), int(self.on_sale.any(axis=0).argmax())
        review = (np.arange(len(self.periods)) - start).clip(0) // stride
        demand = np.pad(group_sums(self.demand.T, review).T.cumsum(axis=1), ((0, 0), (1, 0)))
        stop = ((review + 1) * self.on_sale).max(axis=1)
        launched = (
            self.on_sale[:, start] & self.has_sold
        )  # no style is cut before any sale could show the need
        rules = [
            1 + (steps[:, 1:] > self.today[:, None] - SLACK).sum(axis=1),
            (steps[:, 1:] >= self.floor[:, None] - SLACK).sum(axis=1),
            (options.max_changes - self.cuts).clip(0),
            np.minimum(np.where(launched, 0, review[self.on_sale.argmax(axis=1)] + 1), stop),
            stop,
        ]
        gains, hurdle = (
            self.price[:, None] * steps - self.salvage[:, None],
            HURDLE * self.price * self.supply[:, -1],
        )
        given = [
            *map(packed, (self.curves, demand / self.scale[:, None], lifts, gains)),
            np.column_stack(rules),
            hurdle,
        ]
        paths = np.zeros((len(self), review[-1] + 1), np.int64)
        in_blocks(lambda rows: best_paths(*(each[rows] for each in (*given, paths))), len(self))
        return np.take_along_axis(steps, paths[:, review], axis=1)


@dataclass(frozen=True, eq=False)
class PriceGroups:
    """The planned ``rows`` of the stock, and for each the ``group`` whose price it shares."""

    goods: Merchandise
    rows: Ints
    group: Ints
    stock: Floats  # of every key, by the period: on hand, with what will have arrived

    @classmethod
    def from_merchandise(cls, goods: Merchandise, planned: Bools, by_store: bool) -> "PriceGroups":
        arriving = goods.arriving * (np.arange(goods.horizon) < goods.ends[:, None])
        stock = goods.free[:, None].astype(np.float32) + arriving.cumsum(axis=1)
        if by_store:
            stock, planned = _shared_out(goods, stock), planned & ~goods.warehouse
        rows = np.flatnonzero(planned)
        return cls(goods, rows, joint(goods.style[rows], goods.places[rows] * by_store), stock)

    def keys(self, by_store: bool) -> pl.DataFrame:
        """The style, any store, and the item's own keys where a style is a single item."""
        goods, first = self.goods, first_of(self.group, self.rows)
        single = np.bincount(self.group, goods.item[self.rows] != goods.item[first][self.group]) == 0
        keys = goods.styles[first] if goods.styles.width else pl.DataFrame()
        nameless = any(column.has_nulls() for column in keys)
        own = (
            goods.item_keys.drop(keys.columns, strict=False).get_columns() if single.all() or nameless else []
        )
        shown = [column.gather(first).set(pl.Series(~single), None) for column in own]
        place = [goods.stock.keys[str(goods.place)].gather(first)] if by_store else []
        return pl.DataFrame([*keys, *shown, *place] or goods.stock.keys[first].get_columns())

    def summed(self, values: Floats) -> Floats:
        return group_sums(values[self.rows], self.group)

    def mean(self, values: Floats) -> Floats:
        """Of a value for every key, weighted by its stock."""
        weight = self.stock[:, -1] + SLACK
        return np.asarray(self.summed(values * weight) / self.summed(weight))

    def shares(self, prices: SellingPrices, shares: Floats) -> Floats:
        """The series' ``shares`` of their own full price, as each group's mean share; NaN if unknown."""
        goods = self.goods
        own = ratio(prices.full, np.append(goods.full_price, np.nan)[goods.stock.of_series])
        group = np.zeros(len(goods) + 1, np.int64)
        group[self.rows] = self.group + 1
        shares = shares * np.nan_to_num(own, nan=1).astype(np.float32)[:, None]
        return group_means(shares, group[goods.stock.of_series], self.group.max() + 2)[1:].astype(float)

    def problem(
        self, prices: SellingPrices, response: PriceResponse, started: Bools, options: MarkdownOptions
    ) -> MarkdownProblem:
        """``prices`` and ``response`` are those of the series, of which some have ``started`` to sell."""
        goods, periods = self.goods, np.arange(self.goods.horizon)
        today, cuts = _prices_so_far(self.shares(prices, prices.past), 1 - np.array(options.discounts))
        power, slope = (
            self.mean(np.nan_to_num(or_items(mean_by_key(goods.stock, each), goods.item), nan=each.mean()))
            for each in (response.power, response.slope)
        )
        response = replace(response, power=power, slope=slope)
        own, assumed = response.select(self.group), (goods.price / goods.full_price[:, None])[self.rows]
        coming = (periods + 1 - goods.start).clip(0, 1) * (periods < goods.ends[self.rows, None])
        demand = goods.mean[self.rows] * coming * own.lift(today[self.group, None]) / own.lift(assumed)
        total, supply = group_sums(demand, self.group), self.summed(self.stock)
        scale = np.minimum(supply[:, -1], MOST_LIFT * total.sum(axis=1)).clip(SLACK)
        lowest, floor = (
            np.fmax(retail_terms(goods.stock).min_price, options.floor * goods.unit_cost),
            np.zeros(len(today)),
        )
        np.fmax.at(floor, self.group, (lowest / goods.full_price)[self.rows])
        launched = periods >= np.maximum((total > 0).argmax(axis=1), int(goods.start))[:, None]
        return MarkdownProblem(
            keys=self.keys(options.by_store),
            periods=goods.periods,
            price=self.mean(goods.full_price),
            unit_cost=self.mean(goods.unit_cost),
            salvage=self.mean(goods.salvage),
            today=today,
            cuts=cuts,
            floor=floor,
            response=response,
            demand=total,
            supply=supply,
            on_sale=launched & (group_sums(coming, self.group) > 0),
            has_sold=self.summed(goods.stock.sum_series(started)) > 0,
            curves=self._curves(demand.sum(axis=1), ratio(scale, total.sum(axis=1), 0)),
            scale=scale,
        )

    def _curves(self, demand: Floats, scale: Floats) -> Floats:
        """``demand`` is each row's at today's price. ``scale`` is each group's, over its demand."""
        goods, selling = self.goods, ~self.goods.warehouse[self.rows]
        rows, group, stock = self.rows[selling], self.group[selling], self.stock[:, -1].astype(float)
        forecast, dispersion = (
            each[rows] for each in goods.demand(goods.start, goods.ends.clip(0, goods.horizon))
        )
        shelves = Shelves(
            stock=stock[rows],
            demand=forecast,
            dispersion=dispersion,
            item=goods.item[rows],
            warehouse=np.asarray(np.bincount(goods.item, stock * goods.warehouse), float),
            shelf=joint(goods.size_run[rows], goods.places[rows]),
            core=goods.core[rows],
            correlation=goods.correlation,
        )
        factor = ratio(demand[selling], forecast, 0) * scale[group]
        sales = in_threads(
            lambda node: np.bincount(group, shelves.sales(node * factor), len(scale)), DEMAND_NODES.tolist()
        )
        return np.maximum.accumulate(np.column_stack(sales), axis=1)


def _prices_so_far(past: Floats, ladder: Floats) -> tuple[Floats, Ints]:
    """Today's share of the full price, taken to be a step of the ladder if it is near one, and the number of
    cuts that led to it. An offer after which the price came back is none."""
    past = np.nan_to_num(carry_forward(past), nan=1).clip(SLACK, 1)
    lasting = np.maximum.accumulate(np.pad(past, ((0, 0), (1, 0)), constant_values=1)[:, ::-1], axis=1)
    nearest = ladder[np.abs(past[:, -1:] - ladder).argmin(axis=1)]
    today = np.where(np.abs(past[:, -1] - nearest) <= SAME_PRICE * nearest, nearest, past[:, -1].round(4))
    cut = lasting[:, :-1] < (1 - SAME_PRICE) * lasting[:, 1:]
    # A cut in mid-period shows in two periods' mean prices, first as a price that is on no step.
    on_step = (np.abs(lasting[:, 1:, None] - ladder) <= SAME_PRICE * ladder).any(axis=2)
    halfway = cut & np.pad(cut[:, 1:], ((0, 0), (0, 1))) & ~on_step
    return today, (cut & ~halfway).sum(axis=1) * (today < 1)


def _shared_out(goods: Merchandise, stock: Floats) -> Floats:
    """With the warehouses' stock in the stores, which get it as they lack the chain's weeks of cover."""
    demand = (goods.demand(goods.start, goods.ends.clip(0, goods.horizon))[0] + SLACK) * ~goods.warehouse
    cover = ratio(np.bincount(goods.item, stock[:, -1]), np.bincount(goods.item, demand), 0)[goods.item]
    lacking = (cover * demand - stock[:, -1]).clip(0)
    share = ratio(lacking, np.bincount(goods.item, lacking)[goods.item], 0)
    pooled = group_sums(stock * goods.warehouse[:, None], goods.item)[goods.item]
    return np.asarray((stock + share[:, None] * pooled) * ~goods.warehouse[:, None], np.float32)
