"""The files that the generated shop would export: sales, plan, items, stock, deliveries and suppliers."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.panel import group_numbers
from shelfcast.core.periods import Freq, Periods
from shelfcast.datasets.assortment import CATEGORIES, LIFE, ONLINE, assortment

WEEKS, AHEAD = 143, 13
CLOCK = Periods(Freq.WEEK, date(2024, 1, 8), WEEKS + AHEAD)
PROMOTION_LIFT, BLACK_FRIDAY_LIFT = 1.25, 1.5  # on top of what the lower price brings
KEYS = ["store", "sku"]

_SUPPLIERS = pl.DataFrame(
    [
        ("Izmir Jersey", 3, 1500, 120),
        ("Ningbo Home", 5, 2000, 250),
        ("Porto Outerwear", 2, 2500, 150),
        ("Prato Knit & Weave", 1, 500, 40),
        ("Veneto Linens", 2, 800, 60),
    ],
    schema=["supplier", "lead_time", "min_order_value", "order_cost"],
    orient="row",
)


@dataclass(frozen=True)
class _Trade:
    """Series by weeks, over the history and the weeks ahead."""

    listed: Bools
    price: Floats
    promotion: Bools
    black_friday: Bools
    interest: Floats
    expected: Floats


def generate_shop(seed: int = 0) -> dict[str, pl.DataFrame]:
    """Each file of the shop, by the name of the option that takes it.

    >>> shop = generate_shop()
    >>> list(shop), shop["sales"].columns[:4]
    (['sales', 'plan', 'items', 'stock', 'incoming', 'suppliers'], ['store', 'sku', 'date', 'sales'])
    """
    random = np.random.default_rng(seed)
    categories = pl.DataFrame(CATEGORIES).drop("price", "rate").rename({"name": "category"})
    series = assortment(CLOCK.first, CLOCK.date_of(WEEKS - 1), random)
    series = series.join(categories, on="category", maintain_order="left")
    series = series.join(_SUPPLIERS, on="supplier", maintain_order="left")
    trade = _trade(series, random)
    stock, incoming = _stock(series, trade, random)
    attributes = ["description", "department", "category", "style", "colour", "size", "fabric"]
    return {
        "sales": _sales(series, trade, random),
        "plan": _by_week(series, trade, trade.listed & (np.arange(len(CLOCK)) >= WEEKS)),
        "items": series.select(*KEYS, *attributes, "launch_date", "end_date"),
        "stock": stock,
        "incoming": incoming,
        "suppliers": _SUPPLIERS.drop("lead_time"),
    }


def _trade(series: pl.DataFrame, random: np.random.Generator) -> _Trade:
    def column(name: str) -> Floats:
        return series[name].to_numpy()[:, None]

    def by_style(values: Floats) -> Floats:
        return values[group_numbers(series, ["style"])]

    shape = series["style"].n_unique(), len(CLOCK)
    launch, starts = series["launch_date"].to_numpy()[:, None], CLOCK.starts()
    seasonal = ~np.isnat(launch)
    age = np.where(seasonal, (starts - launch).astype(np.int64) // 7, 0)
    life = np.where(seasonal, (age.clip(0) + 1.5) / 6 * np.exp(1 - (age.clip(0) + 1.5) / 6) + 0.15, 1)
    year = np.exp(column("swing") * np.cos(2 * np.pi * (CLOCK.year_share() - column("peak") / 52)))
    mood = by_style(np.exp(random.normal(0, 0.025, shape).cumsum(axis=1) + random.normal(0, 0.06, shape)))

    fridays = [day + timedelta(days=4) for day in starts.tolist()]
    black_friday = np.array([day.month == 11 and 23 <= day.day <= 29 for day in fridays])
    offer = by_style(random.choice([0, 0.15, 0.25], shape, p=[0.9, 0.05, 0.05]))
    offer = np.where(black_friday, 0.3, offer)
    discount = np.maximum(offer, 0.3 * (age >= LIFE.days // 7 - 4))  # the last four weeks are a clearance
    interest = column("rate") * life * year * mood * np.linspace(0.9, 1.1, len(CLOCK))
    interest *= np.where(offer > 0, PROMOTION_LIFT, 1) * np.where(black_friday, BLACK_FRIDAY_LIFT, 1)
    return _Trade(
        listed=(age >= 0) & (age < LIFE.days // 7),
        price=(column("price") * (1 - discount)).round(2),
        promotion=offer > 0,
        black_friday=np.broadcast_to(black_friday, offer.shape),
        interest=interest,
        expected=interest * (1 - discount) ** -column("elasticity"),
    )


def _sales(series: pl.DataFrame, trade: _Trade, random: np.random.Generator) -> pl.DataFrame:
    shape = trade.expected.shape
    # A stock-out starts within one week, and half of them last through the next.
    runs_out = random.random(shape) < 0.015
    stays_out = np.roll(runs_out & (random.random(shape) < 0.5), 1, axis=1)
    in_stock = np.where(stays_out, 0, np.where(runs_out, random.integers(2, 6, shape) / 7, 1)).round(2)
    sales = random.poisson(trade.expected * in_stock * random.gamma(60, 1 / 60, shape))
    views = random.poisson(28 * trade.interest * random.lognormal(0, 0.08, shape))
    shown = trade.listed & (np.arange(len(CLOCK)) < WEEKS)
    table = _by_week(series, trade, shown, in_stock=in_stock, page_views=views)
    table = table.insert_column(3, pl.Series("sales", sales[shown]))
    return table.with_columns(pl.when(pl.col("store") == ONLINE).then("page_views"))


def _by_week(series: pl.DataFrame, trade: _Trade, shown: Bools, **more: Floats | Ints) -> pl.DataFrame:
    rows, weeks = np.nonzero(shown)
    columns = {
        "date": CLOCK.dates(weeks),
        "price": trade.price[shown],
        "promotion": trade.promotion[shown].astype(np.int64),
        "event": np.where(trade.black_friday[shown], "Black Friday", ""),
        **{name: values[shown] for name, values in more.items()},
    }
    return series.select(KEYS)[rows].hstack(pl.DataFrame(columns))


def _stock(
    series: pl.DataFrame, trade: _Trade, random: np.random.Generator
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Most items are about right, a few are nearly out, and a few are overstocked or left over."""
    count, lead_time, pack = len(series), series["lead_time"].to_numpy(), series["pack"].to_numpy()
    selling = trade.listed[:, WEEKS - 1]
    rate = trade.expected[:, WEEKS - 4 : WEEKS].mean(axis=1) * selling
    luck = random.choice([0.25, 1, 9], count, p=[0.1, 0.83, 0.07]) * random.lognormal(0, 0.2, count)
    on_order = np.rint(rate * lead_time * random.uniform(0.3, 0.8, count) / pack) * pack
    stock = series.select(
        *KEYS,
        "supplier",
        on_hand=pl.Series(np.rint(rate * (1.3 + lead_time / 2) * luck).astype(np.int64)),
        lead_time="lead_time",
        service_level=0.95,
        pack_size="pack",
        moq=pl.col("pack") * pl.when(pl.col("department") == "Home").then(2).otherwise(1),
        unit_cost=(0.42 * pl.col("price")).round(2),
    )
    incoming = series.select(
        *KEYS,
        date=pl.Series(CLOCK.dates(WEEKS + random.integers(0, lead_time))),
        quantity=pl.Series(on_order.astype(np.int64)),
    )
    live = trade.listed[:, WEEKS:].any(axis=1)
    return stock.filter(live | selling), incoming.filter(live & (on_order > 0))
