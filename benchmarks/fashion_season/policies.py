"""Shelfcast and its rivals, each running a simulated season week by week."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
import polars as pl
from scipy.stats import poisson

from benchmarks.fashion_season import world
from benchmarks.fashion_season.world import LADDER, STYLES, WEEKS, Chain, Season, catalogue, rationed
from shelfcast import Forecaster
from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.selling_prices import with_prices_held
from shelfcast.core.supply import Stock
from shelfcast.io.stock.reader import read_stock
from shelfcast.stages.season_planners import Allocator, MarkdownPlanner

FULL_PRICE = np.zeros(STYLES, np.int64)
# Every way down the ladder: the weeks in which each step is reached, and then each week's step.
CALENDARS = np.array(list(combinations_with_replacement(range(WEEKS + 1), len(LADDER) - 1)))
PATHS = (CALENDARS[..., None] <= np.arange(WEEKS)).sum(axis=1)


@dataclass(frozen=True)
class Office:
    """What the planner sees: last season's and this one's sales, prices and days in stock, and today's stock.

    The model is fitted before the season, and forecasts afresh each week.
    """

    past: Chain

    @cached_property
    def items(self) -> pl.DataFrame:
        return catalogue(self.past.stores.shape)

    @cached_property
    def forecaster(self) -> Forecaster:
        return Forecaster(horizon=WEEKS).fit(self.panel(Chain(self.past.season)))

    def panel(self, chain: Chain) -> Panel:
        cells = chain.stores.size
        sales, in_stock, price = np.full((3, 2 * cells, WEEKS + chain.week), np.nan)
        for number, each in enumerate((self.past, chain)):
            for week in range(each.week):
                at = slice(number * cells, (number + 1) * cells), number * WEEKS + week
                sales[at], in_stock[at] = each.sales[week].ravel(), each.in_stock[week].ravel()
                price[at] = np.repeat(world.PRICE * (1 - LADDER[each.steps[week]]), cells // STYLES)
        order = self.items.select(pl.arg_sort_by("sku", "store")).to_series().to_numpy()
        panel = Panel.from_arrays(
            sales[order],
            first=world.FIRST_DAY,
            key_names=("sku", "store"),
            location="store",
            items=self.items[order].with_columns(price=world.PRICE),
            in_stock=in_stock[order],
            drivers=(Driver("price", Kind.PRICE, True, price[order].astype(np.float32)),),
        )
        return replace(panel, live=order >= cells)

    def forecast(self, chain: Chain) -> Forecast:
        return self.forecaster.predict(with_prices_held(self.panel(chain), WEEKS))

    def stock(self, chain: Chain) -> Stock:
        counts = np.concatenate([chain.stores, chain.warehouse[:, None]], axis=1)
        return replace(self._terms, on_hand=counts.swapaxes(1, 2).ravel().astype(float))

    @cached_property
    def _terms(self) -> Stock:
        stores = self.items.tail(self.past.stores.size).select(
            "sku", "store", supplied_by=pl.lit("Warehouse")
        )
        rows = pl.concat([stores, stores.select("sku", store="supplied_by").unique()], how="diagonal")
        terms = {
            "lead_time_days": int(world.DAYS[0]),
            "unit_cost": world.COST,
            "salvage_value": world.SALVAGE,
        }
        rows = rows.sort("sku", "store").with_columns(on_hand=0, transport_cost=world.SHIPPING_COST, **terms)
        return read_stock(self.panel(Chain(self.past.season)), rows)


def allocated(office: Office, season: Season) -> tuple[float, list[Floats]]:
    """The margin, and each week's forecast."""
    chain, allocator, forecasts = Chain(season), Allocator(world.TRANSFER_COST), []
    styles, stores, sizes = chain.stores.shape
    while chain.week < WEEKS:
        moves = allocator.plan(forecast := office.forecast(chain), office.stock(chain)).moves
        net = moves.net(styles * sizes * (stores + 1)).reshape(styles, sizes, -1).swapaxes(1, 2)[:, :-1]
        forecasts.append(forecast.mean[chain.stores.size :].reshape(styles, sizes, stores, -1).swapaxes(1, 2))
        chain.run_week(FULL_PRICE, net.clip(0).astype(np.int32), (-net).clip(0).astype(np.int32))
    return float(chain.margin.sum()), forecasts


def by_shares(season: Season, forecasts: list[Floats], cover: float | None) -> float:
    """Each week, top the stores up to so many weeks of their forecast, in proportion if there is too little.
    With no ``cover``, share the whole buy out by the forecast before the season."""
    chain = Chain(season)
    for week, demand in enumerate(forecasts):
        if cover is None:
            wanted = demand.sum(axis=-1) * chain.warehouse.sum()
        else:
            weekly = demand[..., : min(int(cover), WEEKS - week)].mean(axis=-1)
            wanted = (np.ceil(cover * weekly) - chain.stores).clip(0)
        chain.run_week(FULL_PRICE, rationed(wanted, chain.warehouse))
    return float(chain.margin.sum())


def marked_down(office: Office, season: Season) -> float:
    chain, planner, steps = Chain(season), MarkdownPlanner(LADDER), FULL_PRICE
    while chain.week < WEEKS:
        if (stocked := chain.units > 0).any():
            path = planner.plan(office.forecast(chain), office.stock(chain)).path
            steps = steps.copy()
            steps[stocked] = np.abs(1 - path[:, :1] - LADDER).argmin(axis=1)
        chain.run_week(steps, chain.replacing())
    return float(chain.margin.sum())


def by_calendars(season: Season) -> Floats:
    """The margin of each of the `PATHS` for each style."""
    chain = Chain(season, (len(PATHS),))
    for steps in PATHS.T:
        chain.run_week(steps[:, None] + FULL_PRICE, chain.replacing())
    return chain.margin


def by_cover(season: Season, ratios: Floats, starts: Ints) -> Floats:
    """From a starting week, go a step down whenever the stock would last over so many times the weeks that
    are left, at the sales of the last two. It gives the margin of each pair of settings."""
    chain, steps = Chain(season, (len(ratios),)), np.zeros((len(ratios), STYLES), np.int64)
    while (week := chain.week) < WEEKS:
        if week:
            rate = np.mean(chain.sales[-2:], axis=0).sum(axis=(-1, -2))
            slow = (chain.units > ratios[:, None] * (WEEKS - week) * rate) & (week >= starts[:, None])
            steps = np.minimum(steps + slow, len(LADDER) - 1)
        chain.run_week(steps, chain.replacing())
    return chain.margin.sum(axis=1)


def by_dynamic_programming(season: Season) -> float:
    """For one shop and one size: the exact optimal policy, which knows the true rates and lifts."""
    policies, gains = [], world.PRICE * (1 - LADDER) - world.SALVAGE
    for style, bought in enumerate(season.bought[:, 0]):
        units, value, policy = np.arange(bought + 1), np.zeros((len(LADDER), bought + 1)), []
        for week in reversed(range(WEEKS)):
            open_days = 1 if week else 1 - world.DAYS[0] / 7
            rates = (season.rate[week, style].sum() * open_days * season.lift[style])[:, None]
            later = [
                np.convolve(*pair)[: bought + 1]
                for pair in zip(poisson.pmf(units, rates), value, strict=True)
            ]
            worth = gains[:, None] * (poisson.sf(units - 1, rates).cumsum(axis=1) - 1) + later
            policy.append([now + worth[now:].argmax(axis=0) for now in range(len(LADDER))])
            value = np.maximum.accumulate(worth[::-1])[::-1]
        policies.append(policy[::-1])
    chain, steps = Chain(season), FULL_PRICE
    while chain.week < WEEKS:
        steps = np.array([p[chain.week][s][n] for p, s, n in zip(policies, steps, chain.units, strict=True)])
        chain.run_week(steps, chain.replacing())
    return float(chain.margin.sum())
