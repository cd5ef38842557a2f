"""What moves demand in a generated shop, but for its plan. Each function gives the logarithm of a factor.

The numbers here are the ranges that a shop's traits are drawn from. They are wide on purpose: the prior
learns to tell from a history which kind of shop it is in, and can know no kind that is never drawn.
"""

import numpy as np
from scipy.signal import lfilter

from shelfcast.core.arrays import Floats
from shelfcast.core.periods import YEAR_DAYS, Freq
from shelfcast.pretraining.draws import ShopOutline

NOTHING = -12.0  # the logarithm of no demand


def drift(shop: ShopOutline) -> Floats:
    """Random walks with heavy tails, swings that fade, trends and sudden shifts of level."""
    random, count, years = shop.random, shop.shape[1], shop.days / YEAR_DAYS
    tails = shop.between(3, 12)

    def fading(days: float) -> Floats:
        keep = np.exp(-shop.days / days)

        shocks = shop.shocks(random.standard_normal, (1, 0.4, 0.6, 1, 1.2))
        shocks[:, 1:] *= (1 - keep**2) ** 0.5
        return np.asarray(lfilter([1], [1, -keep], shocks) * min(days / shop.days, 1) ** 0.35)

    steps = shop.shocks(lambda size: random.standard_t(tails, size).clip(-12, 12), (0.6, 0.4, 0.5, 1, 1.2))
    walk = years**0.5 * shop.between(0.04, 0.45)
    level = steps.cumsum(axis=1) * walk
    if shop.chance(0.75):
        level += fading(shop.between(2, 30)) * shop.between(0.04, 0.6)
    if shop.chance(0.5):
        level += fading(shop.between(20, 250)) * shop.between(0.05, 0.6)
    if shop.chance(0.6):
        slope = (
            fading(shop.between(200, 5000))
            + random.normal(-0.1 if shop.rate > 30 else -0.45, 0.7)
            + 0.3 * (shop.calm < 0.5)
        )
        level += slope.cumsum(axis=1) * years * shop.between(0.04, 0.6)
    scale = shop.calm * shop.each(shop.between(0.1, 0.7)) / max(count * years / 4, 1) ** 0.4
    # A walk in logarithms would grow on average.
    level = level * scale - np.arange(count) * (walk * scale) ** 2
    if shop.rough(0.6):
        groups, rate = shop.grouping((0.3, 0.5, 0.3, 1.5, 3)), shop.between(0.1, 1.5) * min(years, 0.1)
        happened = random.random((groups.max() + 1, count)) < rate
        shifts = np.zeros(happened.shape)
        shifts[happened] = random.laplace(-0.06, shop.between(0.1, 0.6) * shop.calm**0.5, happened.sum())
        shifts[happened] *= np.where(
            random.random(happened.sum()) < 0.25, 2.5 - 1.2 * (shifts[happened] > 0), 1
        )
        level += shifts.clip(-3, 2).cumsum(axis=1)[groups]
    level -= level[:, shop.history // 2 : shop.history].mean(axis=1, keepdims=True)
    return np.asarray(np.where(level > 0, 2.5 * np.tanh(level / 2.5), level))


def yearly_season(shop: ShopOutline) -> Floats:
    """Waves, sharp peaks and ranges that sell for a part of the year, none quite the same each year."""
    random, series = shop.random, shop.shape[0]
    if shop.periods.freq is Freq.YEAR or (shop.chance(0.13) and not shop.seasonal):
        return np.zeros(shop.shape)
    angle = 2 * np.pi * shop.day_of_year / YEAR_DAYS
    orders = np.arange(1, random.choice([2, 3, 4, 7, 13, 20]))
    waves = np.concatenate([np.sin(np.outer(orders, angle)), np.cos(np.outer(orders, angle))])
    fall = np.tile(orders ** -random.uniform(0.5, 1.8), 2)
    loadings = shop.shared(lambda rows: random.standard_normal((rows, len(waves))), (1.5, 0.3, 1, 0.8, 0.4))
    season = (
        loadings
        * fall
        @ waves
        * shop.between(0.02, 0.55)
        * shop.calm**0.35
        * shop.each(shop.between(0.15, 0.9))
    )
    if shop.chance(
        0.08 + 0.1 * (shop.days > 7)
    ):  # a climb through the year that ends at once, as with budgets and allowances
        climb = (shop.day_of_year - random.uniform(0, YEAR_DAYS)) % YEAR_DAYS / YEAR_DAYS - 0.5
        steep = random.normal(0, shop.between(0.2, 2), (shop.category.max() + 1, 1))[
            shop.category
        ] * shop.each(0.2)
        season += (
            np.log(climb + 0.5 + shop.between(0.01, 1)) * steep.clip(0) + climb * steep.clip(None, 0) / 2
        )
    season = 5 * np.tanh((season - season.max(axis=1, keepdims=True)) / 5)
    season -= np.log(np.exp(season).mean(axis=1, keepdims=True))
    season *= 1 + shop.between(0.02, 0.25) * shop.calm * random.standard_normal((series, 1)) * np.sin(
        shop.time / shop.between(300, 2000) + random.uniform(0, 7, (series, 1))
    )
    for _ in range(random.choice([0, 0, 1, 1, 2, 3, 5]) + shop.seasonal):
        season += _peak(shop)
    if shop.rough(0.34 if shop.history * shop.days > 0.7 * YEAR_DAYS else 0.08) or (
        shop.seasonal and shop.chance(0.4)
    ):
        groups = shop.grouping((0.4, 0, 2, 2, 0))
        rows = groups.max() + 1
        middle, half = random.uniform(0, YEAR_DAYS, (rows, 1)), random.uniform(25, 110, (rows, 1))
        middle = middle[:1] if shop.chance(0.5) else middle
        if shop.seasonal and shop.chance(0.7):  # the season is about to begin, or to end
            edges = half * random.choice([1, 1, -1])
            middle = (_soon(shop) + edges + random.normal(0, 5, middle.shape)) % YEAR_DAYS
        late = random.normal(0, shop.between(0.5, 8), (rows, shop.year[-1] + 2))
        away = _days_from(shop, middle)
        nth = np.floor(shop.year + (shop.day_of_year - away + 0.5) / YEAR_DAYS).astype(np.int64)
        away = away + np.take_along_axis(late, nth, axis=1)
        inside = 1 / (1 + np.exp(((np.abs(away) - half) / shop.between(0.5, 15)).clip(-30, 30)))
        shape = np.log(inside + (shop.between(0.003, 0.1) if shop.chance(0.45) else 1e-6))
        shape += (away / half).clip(-1, 1) * random.normal(0.2, 0.7) - (away / half).clip(
            -1, 1
        ) ** 2 * random.random()
        season += (shape * (random.random((rows, 1)) < shop.between(0.1, 1.1)))[groups]
    return np.asarray(season)


def _soon(shop: ShopOutline) -> float:
    """A day of the year in or just before the horizon. A season teaches most if it turns there."""
    days = shop.random.uniform(-0.2, 0.7) * (shop.shape[1] - shop.history) * shop.days
    return float((shop.day_of_year[shop.history] + days) % YEAR_DAYS)


def _days_from(shop: ShopOutline, day: Floats | float) -> Floats:
    return np.asarray((shop.day_of_year - day + YEAR_DAYS / 2) % YEAR_DAYS - YEAR_DAYS / 2)


def _peak(shop: ShopOutline) -> Floats:
    """A build-up, a sharper end and often a lull. It keeps its date, its weekday, or neither, as Easter."""
    random, years = shop.random, shop.year[-1] + 1
    moved = random.normal(0, random.choice([0, 0, 0, 1, 10]), years)[shop.year]
    day = random.uniform(30, 335)  # away from the turn of the year, at which `moved` changes
    if shop.seasonal and shop.chance(0.5) and 30 < (soon := _soon(shop)) < 335:
        day = soon
    away = _days_from(shop, day) + moved
    if shop.periods.freq is Freq.DAY and shop.chance(0.35):
        away += (shop.time - away + random.integers(7)) % 7 - 3
    rise = shop.between(0.7, 40)
    widths = np.hypot([rise, rise * shop.between(0.05, 1)], shop.days / 3.5 * (shop.days > 1))
    bump = np.exp(-(np.abs(away / np.where(away < 0, *widths)) ** random.uniform(1, 2.2)))
    bump *= min(2 * rise / shop.days, 1) ** 0.6
    bump -= random.uniform(-0.2, 0.5) * (away > 0) * (1 - bump) * np.exp(-np.abs(away) / (rise + shop.days))
    loading = shop.shared(lambda rows: random.standard_normal((rows, 1)), (0.01, 0.3, 1, 1, 0.3))
    height = (
        shop.between(0.12, 1.7)
        * shop.calm**0.3
        * (1 if shop.chance(0.8) else -1)
        * (1 + loading * shop.between(0.15, 1.2))
    )
    again = random.normal(1, shop.between(0.06, 0.35) * shop.calm**0.5, years)[shop.year]
    return np.asarray(height.clip(-3, 3) * bump * again)


def without_growth(shop: ShopOutline, effect: Floats) -> Floats:
    """The effect, lowered ahead of a history that is too short to show its season and its swings.

    Swings that are even in logarithms rise more than they fall, and a young shop's sales on average do not.
    """
    horizon = shop.shape[1] - shop.history
    unknown = np.clip(1.25 - shop.history * shop.days / YEAR_DAYS * 1.5, 0, 1)
    half = shop.shape[1] // 2
    origins, steps = np.arange(0, half, half // 4 + 1)[:, None], np.minimum(np.arange(1, horizon + 1), half)
    change = np.square(effect[:, origins + steps] - effect[:, origins]).clip(0, 1).mean(axis=(0, 1))
    return np.asarray(effect - np.pad(unknown * change / 2, (shop.history, 0)))


def calendar(shop: ShopOutline) -> Floats:
    """Weekdays, pay days, ordering cycles and working days."""
    random, freq, effect = shop.random, shop.periods.freq, np.zeros(shop.shape)
    if freq is Freq.DAY and shop.chance(0.93):
        weekdays, strength = shop.periods.weekdays(), shop.between(0.05, 0.6)
        week = shop.shared(lambda rows: random.standard_normal((rows, 7)), (3, 1.2, 0.3, 0.4, 0.4)) * strength
        if shop.chance(0.2):  # a day or two on which the shop hardly trades
            groups = shop.grouping((2, 1, 0, 0, 0.5))
            quiet = random.uniform(-4, -0.5, (groups.max() + 1, 1)) * (
                random.random((groups.max() + 1, 1)) < 0.8
            )
            week[:, random.integers(5, 7) :] += quiet[groups]
        effect += week[:, weekdays]
        if shop.chance(0.4):
            change = shop.shared(lambda rows: random.standard_normal((rows, 7)))[:, weekdays]
            effect += change * strength * shop.between(0.1, 0.7) * np.sin(shop.time / shop.between(40, 400))
    starts = shop.periods.starts()
    if not freq.months and shop.chance(0.4):
        day = np.arange(31)
        shapes = [day / 31, np.exp(-day / shop.between(1, 10)), np.exp(-(day % 15) / 3), 1.0 * (day >= 29)]
        month = sum(shape * random.normal(0.3, 1) for shape in shapes if shop.chance(0.5)) + 0 * day
        days = starts[:, None] + np.arange(int(shop.days)).astype("m8[D]")
        month = month[(days - days.astype("M8[M]")).astype(np.int64)].mean(axis=1)
        effect += month * shop.between(0.04, 0.6) * shop.each(shop.between(0.1, 1))
    if shop.chance(0.04):  # customers who order every second, third or fourth week or month
        cycle = 14 if freq is Freq.DAY else random.choice([2, 2, 3, 4])
        turns = shop.shared(lambda rows: random.standard_normal((rows, cycle))) * shop.between(0.1, 1)
        effect += turns[:, np.arange(len(starts)) % cycle]
    if freq is Freq.MONTH and shop.chance(0.6):
        working = np.busday_count(starts, shop.periods.starts(np.arange(1, len(starts) + 1)))
        effect += np.log(working / 21.7) * random.uniform(-0.4, 1.1)
    return effect


def lives(shop: ShopOutline) -> Floats:
    """Launches, fashion lives, endings and pauses."""
    random, (series, count), effect = shop.random, shop.shape, np.zeros(shop.shape)
    days = np.arange(count) * shop.days
    groups = shop.grouping((0, 0.3, 0.2, 3, 2))

    def drawn(values: Floats) -> Floats:
        return np.asarray(values[groups, None])

    if shop.rough(0.14):  # every item has a short life
        life = drawn(shop.between(50, 600) * random.lognormal(0, shop.between(0.1, 0.7), series))
        life = np.maximum(life, 4 * shop.days)
        launch = drawn(shop.history * shop.days - random.uniform(0, 1.6, series) ** 1.3 * life.mean())
        age = np.maximum((days + shop.days - launch) / life, 1e-9)
        rise = shop.between(0.1, 2) * shop.each(0.4)
        effect += rise * np.log(age + shop.between(0.03, 0.3)) - (rise + 1.5) * age * random.uniform(0.7, 2)
        effect = np.where(age > 1e-9, effect - effect.max(axis=1, keepdims=True), NOTHING)
        return np.asarray(effect + NOTHING * (age > shop.between(0.8, 4)))
    span = count * shop.days
    if shop.rough(0.65):
        rate = shop.between(0.04, 1.0) / max(YEAR_DAYS, span / 3)
        age = days - (span - drawn(random.exponential(1 / rate, series))) // shop.days * shop.days
        start = drawn(random.normal(random.normal(0.4, 0.4), 0.5, series))
        settling = np.exp(-np.maximum(age, 0) / (shop.days + shop.between(5, 120)))
        # The first orders may be to stock up.
        filling = (age < shop.days / 2) * shop.chance(0.35) * random.uniform(0.3, 1.8)
        # Many launches fail, and fade to a small part of their first sales.
        failing = drawn(random.exponential(1.5, series) * (random.random(series) < shop.between(0.15, 0.7)))
        faded = -np.expm1(-np.maximum(age, 0) / drawn(shop.between(3, 60) * shop.each(0.5)[:, 0]))
        effect += np.where(age < 0, NOTHING, start * settling + filling - failing * faded)
    if shop.rough(0.65):
        rate = shop.between(0.05, 1.0) / max(YEAR_DAYS, span / 3)
        fade = drawn(shop.between(1, 200) * random.lognormal(0, 1, series))
        ending = np.maximum(days - drawn(random.exponential(1 / rate, series)), 0) / fade
        effect -= np.minimum(ending, drawn(shop.between(3, 40) * shop.each(0.5)[:, 0]))  # some trickle on
    if shop.rough(0.33):
        spells = shop.spells(series, shop.between(150, 2000) / shop.days + 5, shop.between(7, 90) / shop.days)
        effect += (spells > 0) * shop.some(0.1, 1) * NOTHING
    return np.maximum(effect, NOTHING)
