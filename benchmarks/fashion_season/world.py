"""A simulated fashion chain, whose customers follow rules that the planner is not told and does not assume.

The planner assumes a constant elasticity, and that a style sells in proportion to its core sizes in stock.
Here demand grows exponentially with the discount, at a rate of each style's own. A style that lacks any core
size leaves the main display, and one that lacks them all is hardly seen. Each style has its own life cycle
and lasting luck, and each store its own taste and its own size curve.
"""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints

WEEKS, STYLES = 14, 8
FIRST_DAY = date(2025, 1, 6)
LADDER = np.array([0, 0.2, 0.3, 0.5])
SIZES, CORE = ("XS", "S", "M", "L", "XL"), slice(1, 4)
SIZE_CURVE = np.array([0.1, 0.22, 0.33, 0.23, 0.12])
DISPLAY = np.array([1, 0.5, 0.1])  # the demand left with all, some and none of the core sizes in stock
DAYS = np.array([3, 2, 2])  # the parts of a week; what is sent on Monday arrives after the first
PRICE, COST, SALVAGE = 60.0, 24.0, 6.0
SHIPPING_COST, TRANSFER_COST = 0.5, 3.0  # for a unit from the warehouse, and from another store
WEEKLY_UNITS = 30  # of a typical style in the whole chain, at full price
CATEGORY_RESPONSE = (1.8, 3.2)  # log lift over discount: half price sells from 2.5 to 5 times as much


@dataclass(frozen=True)
class Season:
    """Arrays end in styles, stores and sizes.

    rate:       weeks first: the true demand at full price, with every core size in stock.
    lift:       styles by ladder steps.
    customers:  by week, part of the week, ladder step and display. A customer who buys at one price would
                buy at any lower one, so that all policies meet the same people.
    bought:     the season's stock of each style and size, which starts in the warehouse.
    planned:    the share of a style that the buyer expects each store to sell.
    """

    rate: Floats
    lift: Floats
    customers: Ints
    bought: Ints
    planned: Floats

    def sell(self, stock: Ints, arriving: Ints, week: int, steps: Ints) -> tuple[Ints, Floats]:
        """A week's sales and share of days in stock. ``stock`` is changed, and may have leading axes, as
        may the ladder ``steps`` of the styles."""
        sold, in_stock = np.zeros_like(stock), np.zeros(stock.shape, np.float32)
        style, store = np.ogrid[: stock.shape[-3], : stock.shape[-2]]
        for part, days in enumerate(DAYS):
            stock += arriving * (part == 1)
            there = stock[..., CORE] > 0
            display = (2 - there.any(axis=-1) - there.all(axis=-1)) * (stock.shape[-1] > 1)
            asked = self.customers[week, part][steps[..., None], display, style, store]
            served = np.minimum(asked, stock)
            in_stock += days / 7 * np.where(asked > stock, stock / (asked + 1), stock > 0)
            sold += served
            stock -= served
        return sold, in_stock.round(3)


def draw_seasons(seed: int, cover: float, stores: int = 6, sizes: int = 5) -> tuple[Season, Season]:
    """Last season and this one. The buyer aims at ``cover`` times the demand at full price, and misses."""
    random = np.random.default_rng(seed)
    traffic = random.lognormal(0, 0.6, stores)
    usual = SIZE_CURVE if sizes > 1 else np.ones(1)
    curves = usual * np.exp(random.normal(0, 0.2, (stores, 1)) * (np.arange(sizes) - sizes // 2))
    shares = (traffic / traffic.sum())[:, None] * curves / curves.sum(axis=1, keepdims=True)
    responses = random.uniform(*CATEGORY_RESPONSE, 2)[np.arange(STYLES) % 2]

    def season() -> Season:
        age = np.arange(WEEKS)[:, None]
        life = (1 - 0.4 * np.exp(-age)) * np.exp(-random.uniform(0.01, 0.1, STYLES) * age)
        luck = random.normal(0, 0.07, life.shape).cumsum(axis=0) + random.normal(0, 0.12, life.shape)
        weekly = life / life.mean(axis=0) * np.exp(luck + random.normal(0, 0.1, (WEEKS, 1)))
        appeal = WEEKLY_UNITS * random.lognormal(0, 0.5, STYLES)
        taste = random.lognormal(-(0.35**2) / 2, 0.35, (STYLES, stores, 1))
        rate = (weekly * appeal)[..., None, None] * taste * shares
        lift = np.exp((responses * random.lognormal(0, 0.25, STYLES))[:, None] * LADDER)
        buy = cover * WEEKS * appeal * random.lognormal(-(0.35**2) / 2, 0.35, STYLES)
        bought = np.rint(buy[:, None] * usual).astype(np.int32)
        return Season(rate, lift, _customers(random, rate, lift), bought, shares.sum(axis=1))

    return season(), season()


def _customers(random: np.random.Generator, rate: Floats, lift: Floats) -> Ints:
    pull = (lift.T[:, None] * DISPLAY[:, None]).reshape(-1, STYLES)
    order = pull.argsort(axis=0)
    more = np.diff(np.take_along_axis(pull, order, axis=0), axis=0, prepend=0)[..., None, None]
    counts = random.poisson(rate[:, None, None] * (DAYS / 7)[:, None, None, None, None] * more).cumsum(axis=2)
    counts = counts[:, :, order.argsort(axis=0), np.arange(STYLES)]
    return counts.reshape(WEEKS, len(DAYS), len(LADDER), len(DISPLAY), *rate.shape[1:]).astype(np.int32)


def rationed(wanted: Floats | Ints, available: Ints) -> Ints:
    """Whole units for each store, in proportion to what it wants where the warehouse has too little."""
    total = wanted.sum(axis=-2, keepdims=True)
    share = np.minimum(available[..., None, :] / np.maximum(total, 1e-9), 1)
    return np.diff(np.rint((wanted * share).cumsum(axis=-2)), axis=-2, prepend=0).astype(np.int32)


@dataclass
class Chain:
    """A season in progress, under ``copies`` policies at once. ``margin`` is by copy and style."""

    season: Season
    copies: tuple[int, ...] = ()
    sales: list[Ints] = field(default_factory=list)
    in_stock: list[Floats] = field(default_factory=list)
    steps: list[Ints] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.stores = np.zeros((*self.copies, *self.season.rate.shape[1:]), np.int32)
        self.warehouse = self.season.bought + np.zeros((*self.copies, 1, 1), np.int32)
        self.margin = (SALVAGE - COST) * self.warehouse.sum(axis=-1)

    @property
    def week(self) -> int:
        return len(self.steps)

    @property
    def units(self) -> Ints:
        return self.stores.sum(axis=(-1, -2)) + self.warehouse.sum(axis=-1)

    def replacing(self) -> Ints:
        """A rule that needs no forecast: send half of the buy as the buyer planned, then what has sold."""
        if self.stores.shape[-2] == 1:
            return self.warehouse[..., None, :].copy()
        opening = 0.5 * self.warehouse[..., None, :] * self.season.planned[:, None]
        return rationed(self.sales[-1] if self.sales else opening, self.warehouse)

    def run_week(self, steps: Ints, received: Ints, given: Ints | None = None) -> None:
        """Stores have ``received`` units, first those that other stores have ``given``."""
        given = np.zeros_like(received) if given is None else given
        shipped = (received - given).sum(axis=-2)
        self.warehouse -= shipped
        self.stores -= given
        assert min(self.warehouse.min(), self.stores.min()) >= 0, "more was sent than there is"
        sold, in_stock = self.season.sell(self.stores, received, self.week, steps)
        self.margin += (PRICE * (1 - LADDER[steps]) - SALVAGE) * sold.sum(axis=(-1, -2))
        self.margin -= SHIPPING_COST * shipped.sum(axis=-1) + TRANSFER_COST * given.sum(axis=(-1, -2))
        self.sales.append(sold)
        self.in_stock.append(in_stock)
        self.steps.append(steps)


def last_season(season: Season, seed: int) -> Chain:
    """The history to learn from. Each style had two or three cuts, at times of its own."""
    random, chain = np.random.default_rng([seed, 1]), Chain(season)
    cuts = np.sort(random.integers(5, WEEKS + 1, (STYLES, len(LADDER) - 1)), axis=1)
    for week in range(WEEKS):
        chain.run_week((cuts <= week).sum(axis=1), chain.replacing())
    return chain


def catalogue(shape: tuple[int, ...]) -> pl.DataFrame:
    """A row for each style of both seasons, store and size, in the order of the arrays."""
    style, store, size = np.indices((2 * STYLES, *shape[1:])).reshape(3, -1)
    launch = np.datetime64(FIRST_DAY) + style // STYLES * np.timedelta64(7 * WEEKS, "D")
    return pl.DataFrame(
        {
            "style": [f"A{number:02}" for number in style],
            "store": [f"S{number:02}" for number in store],
            "size": np.array(SIZES)[size],
            "category": np.array(["Dresses", "Tops"])[style % 2],
            "launch_date": launch,
            "end_date": launch + np.timedelta64(7 * WEEKS - 1, "D"),
        }
    ).with_columns(sku=pl.format("{}-{}{}", "style", pl.Series(size), "size"))
