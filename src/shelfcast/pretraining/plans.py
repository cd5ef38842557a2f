"""The prices, promotions, holidays and weather of a generated shop, which its files show only in part."""

from dataclasses import dataclass, field

import numpy as np
from scipy.signal import lfilter

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.periods import YEAR_DAYS, Freq
from shelfcast.pretraining.demand import NOTHING
from shelfcast.pretraining.draws import ShopOutline


@dataclass
class GeneratedPlan:
    """The logarithm of what the plan multiplies demand by, and the columns that the shop records of it."""

    effect: Floats
    drivers: list[Driver] = field(default_factory=list)

    def record(self, name: str, kind: Kind, values: Floats, labels: tuple[str, ...] = ()) -> None:
        self.drivers.append(Driver(name, kind, True, np.array(values, np.float32, ndmin=2), labels))


def plan_of(shop: ShopOutline, life: Floats) -> GeneratedPlan:
    plan, recorded = GeneratedPlan(np.zeros(shop.shape)), shop.chance(0.6)
    if shop.periods.freq.months > 1:
        return plan
    if shop.chance(0.85) if recorded else shop.rough(0.45):
        _add_offers(shop, plan, life, recorded)
    if shop.rough(0.24):
        _add_campaigns(shop, plan, recorded and shop.chance(0.7))
    if not shop.periods.freq.months and shop.chance(0.55):
        _add_holidays(shop, plan, recorded and shop.chance(0.7))
    if recorded and shop.chance(0.15):
        weather = lfilter([0.6], [1, -0.8], shop.random.standard_normal(shop.shape[1]))
        weather += np.sin(2 * np.pi * shop.day_of_year / YEAR_DAYS) * shop.between(0.3, 3)
        plan.effect += weather * shop.between(0.005, 0.15) * shop.random.normal(0.5, 1, (shop.shape[0], 1))
        plan.record("temperature", Kind.WEATHER, weather)
    if recorded and shop.chance(0.2):  # a flag that does next to nothing
        flag = shop.spells(1, 30 / shop.days + 2, 10 / shop.days) > 0
        plan.effect += flag * shop.random.normal(0, 0.04, (shop.shape[0], 1))
        plan.record("school holiday", Kind.EVENT, 1.0 * flag)
    return plan


def _offers(shop: ShopOutline, rows: int) -> Ints:
    """Numbered spells of offers, at random or in a rhythm."""
    random, lasting = shop.random, max(shop.between(2, 21) / shop.days, 1)
    if shop.chance(0.7):
        return shop.spells(rows, lasting * shop.between(1.5, 25), lasting)
    unit = 7 if shop.days == 1 else 1
    cycle = random.choice([2, 2, 3, 4, 4, 5, 6], (rows if shop.chance(0.5) else 1, 1)) * unit
    slips = (random.random((rows, shop.shape[1])) < shop.between(0.002, 0.12) / unit).cumsum(axis=1) * unit
    time = np.arange(shop.shape[1]) + slips + random.integers(28, size=(rows, 1))
    return np.asarray(
        (time // cycle + 1) * (time % cycle < min(lasting, unit - 2 * (unit > 1) * random.integers(2)))
    )


def _add_offers(shop: ShopOutline, plan: GeneratedPlan, life: Floats, recorded: bool) -> None:
    random, (series, count) = shop.random, shop.shape
    groups = shop.grouping((0.7, 0.3, 0.5, 3, 1.5))
    spells, depth = _offers(shop, int(groups.max()) + 1), shop.between(0.08, 0.45)
    on = (spells > 0)[groups] & shop.some(0.4, 3)
    cut = shop.by_spell(spells, lambda size: random.gamma(3, depth / 3, size).clip(0, 1.2))[groups] * on
    doubt = shop.between(0.1, 0.55) * shop.calm**0.6
    luck = shop.by_spell(spells, lambda size: random.lognormal(0, doubt, size))[groups]
    priced = shop.chance(0.7)
    lasting = np.zeros(shop.shape)
    if shop.chance(0.5):
        changes = random.random(shop.shape) < shop.between(0.2, 4) * shop.days / YEAR_DAYS
        lasting += (
            (changes * random.normal(0, shop.between(0.04, 0.3), shop.shape)).cumsum(axis=1).clip(-1, 1)
        )
    if shop.chance(0.5):  # markdowns as a life fades
        peak = np.maximum.accumulate(life, axis=1)
        lasting -= ((peak - life) / shop.between(0.5, 2)).clip(0, 2).astype(int) * random.uniform(0.2, 0.4)
    elasticity = shop.between(0.4, 3.5) * shop.each(shop.between(0.1, 0.6))[shop.item] * priced
    display = (
        shop.between(0.05, 1) * shop.each(shop.between(0.1, 0.8))[shop.item] * shop.chance(1 - priced / 2)
    )
    lift = elasticity * cut + display * on
    lift = np.minimum(lift * luck, 3.2)
    if shop.days == 1 and shop.chance(0.4):  # an offer does more on some weekdays
        lift *= random.lognormal(0, 0.3, 7)[shop.periods.weekdays()]
    before = np.pad(lift, ((0, 0), (1, 0)))[:, :-1]
    lift -= before * np.where(on, random.uniform(0, 0.3), random.uniform(-0.1, 0.2))
    plan.effect += lift - (elasticity * lasting * min(random.uniform(0.1, 1.5), 1)).clip(-2.2, 2.2)
    if series > 2:
        plan.effect -= (lift.sum(axis=0) - lift) / (series - 1) * max(random.uniform(-0.3, 0.5), 0)
    if not recorded:
        return
    if priced and shop.chance(0.9):
        inflation = np.arange(count) * shop.days / YEAR_DAYS * shop.between(0.02, 0.5) * shop.chance(0.3)
        blur = random.normal(0, shop.between(0.005, 0.06), shop.shape) * shop.chance(0.3)
        plan.record("price", Kind.PRICE, 10 * np.exp(lasting - cut + np.floor(inflation * 25) / 25 + blur))
    if not plan.drivers or shop.chance(0.55):
        plan.record(
            "promotion", Kind.PROMOTION, 1.0 * (on ^ (random.random(shop.shape) < 0.1 * shop.chance(0.2)))
        )


def _add_campaigns(shop: ShopOutline, plan: GeneratedPlan, recorded: bool) -> None:
    """Rare, large peaks: a platform's sale that lifts everything, or one item that is suddenly wanted."""
    random, groups = shop.random, shop.grouping((3, 0.3, 0.5, 1, 1))
    spells = shop.spells(
        int(groups.max()) + 1, shop.between(25, 300) / shop.days + 4, shop.between(1, 10) / shop.days
    )
    height = shop.by_spell(spells, lambda size: random.lognormal(0, 0.5, size))[groups]
    effect = np.minimum(height * shop.between(0.3, 1.5) * shop.each(0.4), 3.2)
    keep = random.uniform(0, 0.6)
    plan.effect += effect * (1 - keep) + lfilter([keep * (1 - keep)], [1, -keep], effect)
    if recorded:
        plan.record("campaign", Kind.PROMOTION, 1.0 * (spells > 0)[groups if groups.any() else [0]])


def _add_holidays(shop: ShopOutline, plan: GeneratedPlan, recorded: bool) -> None:
    """Days on which stores shut, or trade differently, and the days around them."""
    random, count, number = shop.random, shop.shape[1], int(shop.between(1, 13))
    years = np.arange(-1, shop.year[-1] + 2)[:, None]
    dates = (shop.periods.starts(0).astype("M8[Y]") + years.astype("m8[Y]")).astype("M8[D]")
    moving = random.integers(-14, 15, years.shape) * (random.random(number) < 0.35)
    at = shop.periods.position_of(dates + (random.integers(365, size=number) + moving).astype("m8[D]"))
    inside, names = (at >= 0) & (at < count), np.zeros(count, np.int64)
    names[at[inside]] = np.broadcast_to(np.arange(1, number + 1), at.shape)[inside]
    size = np.append(0, random.normal(1, shop.between(0.2, 1.2), number))[names] / shop.days**0.5
    stores = int(shop.store.max()) + 1
    shuts = (random.random((stores, 1)) < random.choice([0, 0, 0.6, 1])) & (random.random(number + 1) < 0.85)
    shut = (shuts[:, names] & (names > 0))[shop.store] & (shop.periods.freq is Freq.DAY)
    plan.effect += (
        size * (random.normal(0, 0.4) + random.normal(0, 0.15, (shop.shape[0], 1))) + NOTHING * shut
    )
    for shift, mean in ((-1, 0.15), (-2, 0.05), (1, 0.0)):
        plan.effect += np.roll(size, shift) * random.normal(mean, 0.12) * shop.each(0.3)
    if not recorded:
        return
    if shut.any() and shop.chance(0.4):
        plan.record("open", Kind.OPEN, 1.0 * ~shut)
    elif shop.chance(0.5):
        plan.record("holiday", Kind.EVENT, 1.0 * (names > 0))
    else:
        plan.record("holiday", Kind.EVENT, 1.0 * names, ("", *map(str, range(number))))
