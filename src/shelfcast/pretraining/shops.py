"""A generated shop: its outline, its customers' purchases, and the flaws in what its files record."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.pretraining import demand
from shelfcast.pretraining.draws import ShopOutline
from shelfcast.pretraining.plans import plan_of

# For each kind of period: its share of the shops, the range of their histories, and that of their horizons.
KINDS = {
    Freq.DAY: (0.43, (30, 1200), (7, 120)),
    Freq.WEEK: (0.35, (6, 320), (4, 52)),
    Freq.MONTH: (0.19, (5, 120), (3, 24)),
    Freq.QUARTER: (0.02, (4, 48), (2, 8)),
    Freq.YEAR: (0.01, (4, 40), (2, 6)),
}
# For slow to huge sellers: their share of the shops, the range of their daily purchases, and how they swing.
VOLUMES = (
    (0.25, (0.004, 0.4), 0.85),
    (0.28, (0.1, 10), 0.85),
    (0.25, (3, 200), 0.65),
    (0.22, (50, 100_000), 0.33),
)
MAX_SERIES = 70


def generate(random: np.random.Generator, seasonal: bool = False) -> tuple[Panel, Floats]:
    """A shop's history with its plan, and the demand in the periods that follow.

    >>> panel, following = generate(np.random.default_rng(0))
    >>> len(panel) == len(following)
    True
    """
    shop = _outline(random, seasonal)
    life = demand.lives(shop)
    plan = plan_of(shop, life)
    steady = shop.chance(0.1)  # nothing moves but chance, so that the prior can tell a pattern from none
    swings = np.zeros(shop.shape) if steady else demand.drift(shop)
    swings += 0 if steady and shop.chance(0.6) and not seasonal else demand.yearly_season(shop)
    effect = life + plan.effect + demand.calendar(shop) + demand.without_growth(shop, swings)
    units = _purchases(shop, np.exp(effect.clip(-30, 6)) * (effect > 0.75 * demand.NOTHING))
    if shop.periods.freq is Freq.DAY and shop.chance(0.25):
        shut = random.random(shop.store.max() + 1) < random.choice([0.7, 1])
        units *= ~(shut[shop.store, None] & (shop.periods.weekdays() == random.integers(7)))
    sales, in_stock = _recorded(shop, units)
    columns = {"store": shop.store, "item": shop.item} | (
        {"category": shop.category} if shop.chance(0.6) else {}
    )
    panel = Panel(
        key_names=("store", "item"),
        items=pl.DataFrame(columns),
        periods=shop.periods.resized(shop.history),
        sales=sales,
        absent=np.isnan(sales),
        in_stock=in_stock,
        drivers=tuple(plan.drivers),
        location="store",
    )
    return panel, units[:, shop.history :]


def _outline(random: np.random.Generator, seasonal: bool) -> ShopOutline:
    def between(low: float, high: float) -> int:
        return round(float(low * (high / low) ** random.random()))

    freq = list(KINDS)[random.choice(len(KINDS), p=[share for share, _, _ in KINDS.values()])]
    _, (shortest, longest), horizons = KINDS[freq]
    history = between(shortest, longest)
    if random.random() < 0.4:  # seasons take the most examples to learn, and a first year's most of all
        history = between(
            max(0.8 * freq.year, shortest), random.choice([longest, longest, max(1.3 * freq.year, 6)])
        )
    elif random.random() < 0.06:
        history = between(1, shortest)
    if seasonal:
        history = max(between(0.9 * freq.year, 2.5 * freq.year), shortest)
    count = between(1, MAX_SERIES) if random.random() < 0.35 else between(10, MAX_SERIES)
    stores = 1 if random.random() < 0.55 else between(2, max(count, 2))
    item, store = np.divmod(np.arange(count), stores)
    category = random.integers(min(between(1, 8), count), size=item.max() + 1)[item]
    first = date(2000, 1, 1) + timedelta(int(random.integers(9000)))
    periods = Periods(freq, first.replace(day=1) if freq.months else first, history + between(*horizons))
    _, (low, high), calm = VOLUMES[random.choice(len(VOLUMES), p=[share for share, _, _ in VOLUMES])]
    rate = low * (high / low) ** random.random() * freq.days**0.45
    calm *= random.lognormal(-0.4 * seasonal, 0.5)
    return ShopOutline(random, periods, history, item, store, category, rate, calm, seasonal)


def _purchases(shop: ShopOutline, factor: Floats) -> Floats:
    """Units, from a number of purchases in each period and the size of each."""
    random, series = shop.random, shop.shape[0]
    volume = shop.rate * np.exp(
        shop.shared(lambda rows: random.normal(size=(rows, 1)), (0.01, 0.5, 0.3, 2, 1))
        * shop.between(0.15, 2)
    )
    if shop.rough(0.4):  # a long tail of items that hardly sell
        seldom = shop.between(0.002, 0.05) * shop.days**0.7 * shop.each(1)
        volume = np.where(shop.some(0.05, 0.4) & (shop.rate < 200), np.minimum(volume, seldom), volume)
    if shop.chance(0.1):  # the large sellers swing less
        factor = factor ** ((volume / np.median(volume)) ** -0.12).clip(0.5, 1.3)
    noise = shop.between(0.06, 0.55) * shop.calm**0.8 / shop.days**0.1 * shop.each(shop.between(0.1, 0.5))
    tails = shop.between(3, 30)
    shocks = shop.shocks(lambda size: random.standard_t(tails, size), (0.5, 0.4, 0.2, 0.5, 3))
    rate = np.minimum(volume * factor * np.exp((noise * shocks).clip(-4, 2.5)), 1e9)
    units = random.poisson(rate).astype(np.float64)
    if shop.chance(0.05):  # customers who reorder at steady intervals
        steady = np.diff(np.floor(rate.cumsum(axis=1) + random.random((series, 1))), axis=1, prepend=0)
        units = np.where(shop.some(0.3, 2), steady, units)
    if shop.chance(0.6 if volume.mean() < 100 else 0.15):
        units = _in_lots(shop, units)
    if shop.rough(0.25):  # now and then a trade order
        bulk = random.random(shop.shape) < shop.between(0.002, 0.03)
        units[bulk] = np.rint(
            units[bulk] * (1 + random.lognormal(np.log(shop.between(1, 6)), 0.8, bulk.sum()))
        )
    if shop.chance(0.03):  # standing orders
        units = np.where(shop.some(0.2, 3), np.ceil(volume) * (shop.between(1, 30) // 1), units)
    if shop.chance(0.1):  # goods sold by weight or by value
        units *= random.lognormal(0, 1.5, (series, 1)) * np.exp(
            random.normal(0, 0.2, shop.shape) / np.sqrt(units + 1)
        )
    return np.asarray(units)


def _in_lots(shop: ShopOutline, purchases: Floats) -> Floats:
    """Each purchase is of one pack or more, with a heavy tail. Sums of many are drawn by their moments."""
    random = shop.random
    usual = shop.between(0.1, 2) if shop.chance(0.55) else shop.between(1, 30)
    more, spread = usual * shop.each(shop.between(0.2, 1)), random.uniform(0.4, 1.5) * shop.each(0.15)
    variance = np.log1p(np.expm1(spread**2) / np.maximum(purchases, 1) ** random.uniform(0.7, 1))
    extra = (
        purchases
        * more
        * np.exp(random.standard_normal(shop.shape).clip(-4, 3.7) * variance**0.5 - variance / 2)
    )
    packs = np.where(
        shop.some(0.03, 1) & shop.chance(0.3), random.choice([2, 5, 6, 10, 12, 24], (shop.shape[0], 1)), 1
    )
    return np.asarray((purchases + np.floor(extra + random.random(shop.shape))) * packs)


def _recorded(shop: ShopOutline, units: Floats) -> tuple[Floats, Floats | None]:
    """The history as the files give it. A stock-out that nobody recorded goes on in ``units`` too."""
    random, now = shop.random, shop.history
    sales, in_stock = units[:, :now].copy(), None
    if shop.rough(0.5):
        every, lasting = shop.between(40, 700) / shop.days + 4, shop.between(1.5, 25) / shop.days
        spells = shop.spells(shop.shape[0], every, lasting) * shop.some(0.2, 2)
        sales *= spells[:, :now] == 0
        if shop.chance(0.3):
            in_stock = (spells[:, :now] == 0).astype(np.float32)
        else:
            units *= (spells == 0) | (spells != spells[:, now - 1 : now])
    if shop.chance(0.08):  # the shop was shut for a while
        sales *= shop.spells(1, 300 / shop.days + 10, shop.between(1, 20) / shop.days)[:, :now] == 0
    if shop.chance(0.06):  # the first or last period was cut short
        edge = -int(random.integers(2))
        sales[:, edge] = np.floor(sales[:, edge] * random.uniform(0.2, 0.9))
    if shop.chance(0.3):  # a till writes a row only where something sold
        sales[sales == 0] = np.nan
    elif shop.chance(0.5):
        sales[~np.logical_or.accumulate(sales > 0, axis=1)] = np.nan
    if shop.chance(0.08):
        sales[random.random(sales.shape) < shop.between(0.005, 0.08)] = np.nan
    return sales, in_stock
