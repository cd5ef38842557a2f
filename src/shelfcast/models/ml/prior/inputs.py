"""Everything that the prior's network is given, made in the same way for pretraining and for forecasts.

The network does not see raw sales. It is given candidate forecasts, each a level times a yearly profile, and
the evidence on how far to believe them. The small divisors, offsets and limits in the formulas only bring
each feature to a range of about -2 to 2, and are not tuned. Any change here needs new weights.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from shelfcast.core.arrays import Floats, Ints, by_blocks, group_sums, in_rows, own_rows
from shelfcast.core.compiled import in_blocks
from shelfcast.core.periods import Freq
from shelfcast.models.ml.prior import patterns
from shelfcast.models.ml.prior.history import (
    TINY,
    USUAL,
    ExposureHistory,
    as_float32,
    decay,
    half_lives,
    local_level,
    weighted_mean,
)
from shelfcast.models.ml.prior.levels import running_levels
from shelfcast.models.ml.prior.seasons import BY_DATE, LAST_YEAR, Pools, earlier_sums
from shelfcast.models.ml.prior.summary import FLOOR, Recent

BLOCK_CELLS = 60_000  # series times periods worked on at once, so that the arrays stay in the cache
SHARED_VARIANCE = 0.1  # of a period's relative demand, which no volume of sales averages out
MIN_SPREAD = 0.002
MIN_LEVEL = 0.03  # of the long-run level: what the features of a series that has stopped are measured by
CHOICE_PERIODS = 30  # at most this many periods' evidence decides between profiles, since errors last
YEAR_PARTS = 12
SHARED_FEATURES = 22  # the first features of a series, whose means over its relatives are features too
UNTESTED_YEARS = 0.15  # after the first, until which the yearly profiles are doubted
# The days around a period that give its level, and the half-life in days of the evidence: for weekday
# factors, and for those of the parts of a month. Each window holds whole cycles.
WEEKDAY_WINDOW, WEEKDAY_HALF_LIFE, MONTH_WINDOW, MONTH_HALF_LIFE = 21, 120, 61, 500
RECENT_WEEKDAY_HALF_LIFE = 28  # for a late change in the weekday pattern
MAX_STEP_DAYS = 730  # periods further ahead look as far as this


class Inputs(NamedTuple):
    """Arrays with a row for each series. All but the first three have a column for each period ahead.

    series:    the features of the series.
    levels:    candidate levels by profiles, as logarithms over ``anchor``.
    noise:     the logarithms of the usual relative error, of the chance of a sale, and of the mean sale over
               ``anchor``; and the anchor, which is the usual level in units.
    steps:     the features of each period.
    profiles:  the logarithms of the profiles times the factors of the calendar and of all drivers but price.
    effects:   logarithms of further factors, which the network applies as far as it believes them.
    price:     the logarithm of the price's lift.
    """

    series: Any
    levels: Any
    noise: Any
    steps: Any
    profiles: Any
    effects: Any
    price: Any


def inputs_of(history: ExposureHistory, groupings: Sequence[Ints], season: Floats | None = None) -> Inputs:
    """``groupings`` number the groups of related series, the closest relation last. A ``season`` that the
    user has named is taken as given, and the candidates describe what is left of demand without it."""
    count, groups = history.count, [np.zeros(len(history), np.int64), *groupings]
    season = np.ones((1, count + history.horizon), np.float32) if season is None else as_float32(season)
    history, exposure = _without_lift(history, season[:, -history.horizon - count : -history.horizon])
    weekday, month = _calendar(history, exposure, _purchases_in_a_unit(history.sold, exposure, 1), groups)
    yearly = local_level(
        history.sold, exposure, round(365 / history.freq.days) if history.freq.year > 1 else 5
    )
    weight = np.maximum(
        *(_purchases_in_a_unit(history.sold, exposure, lag) for lag in (1, history.freq.year))
    )

    def sold(rows: slice) -> Floats:
        return np.asarray(history.sold[rows] * weight[rows, None])

    def expected(rows: slice) -> Floats:
        return np.asarray(yearly[rows] * exposure[rows] * weight[rows, None])

    pools = Pools.from_groups(
        by_blocks(sold, yearly.shape),
        by_blocks(expected, yearly.shape),
        groups,
        history.freq,
        history.horizon,
    )

    def describe(rows: slice) -> Inputs:
        own = earlier_sums(sold(rows), expected(rows), history.freq, history.horizon)
        profiles, evidence = pools.profiles(rows, own)
        seen = np.stack([own[:, 1, BY_DATE, count:], evidence[:, count:]], axis=-1)
        # The yearly level has served, and gives its place to the demand that each period should have had.
        found, yearly[rows] = _candidates(history.select(rows), exposure[rows], profiles, yearly[rows])
        steps = np.concatenate([found.steps, np.log1p(10 * seen.clip(0, 100)) / 3], axis=-1, dtype=np.float32)
        return found._replace(steps=steps)

    blocks = in_blocks(describe, len(history), max(BLOCK_CELLS // count, 32))
    found = Inputs(*map(np.concatenate, zip(*blocks, strict=True)))
    del blocks
    calendar = [np.log(weekday), np.log(month), history.other_lift[:, count:]]
    further, kinds = _further_patterns(history, yearly, weight, groups)
    effects = np.concatenate([found.effects, np.stack([*calendar, *further], axis=-1)], axis=-1)
    strength, ahead = np.sqrt(np.exp(found.noise[:, :1, None])), _ahead(history, groups[0])

    def steps(rows: slice) -> Floats:
        shown = np.arcsinh(3 * effects[rows] / strength[rows]) / 2
        return np.concatenate([found.steps[rows], shown, kinds[rows], ahead[rows]], axis=-1, dtype=np.float32)

    return found._replace(
        series=_columns([found.series, *_of_related(history, found.series, groups)]),
        steps=by_blocks(steps, (len(history), *steps(slice(0)).shape[1:])),
        profiles=found.profiles + sum(calendar, np.log(season[:, -history.horizon :]))[..., None],
        effects=effects,
    )


def _without_lift(history: ExposureHistory, season: Floats) -> tuple[ExposureHistory, Floats]:
    """The history, and its exposure under the plan and a named ``season``.

    A lift is itself uncertain, so a lifted period counts for no more than an ordinary one.
    """
    sold, exposure, count = np.empty_like(history.sold), np.empty_like(history.sold), history.count

    def fill(rows: slice) -> None:
        lift = np.exp(history.price_lift[rows, :count] + history.other_lift[rows, :count])
        sold[rows] = history.sold[rows] / lift.clip(1)
        exposure[rows] = lift.clip(0, 1) * history.known[rows] * own_rows(season, rows)

    in_rows(fill, sold)
    return replace(history, sold=sold), exposure


def _purchases_in_a_unit(sold: Floats, exposure: Floats, lag: int) -> Floats:
    """How many independent purchases a unit sold stands for: the inverse of the index of dispersion.

    It is measured between periods a ``lag`` apart, and is low where sales come in lots or swing widely.
    """
    return np.concatenate(in_rows(lambda rows: _inverse_dispersion(sold[rows], exposure[rows], lag), sold))


def _inverse_dispersion(sold: Floats, exposure: Floats, lag: int) -> Floats:
    both = sold[:, lag:] + sold[:, :-lag]
    share = exposure[:, lag:] / (exposure[:, lag:] + exposure[:, :-lag] + TINY)
    gap, pairs = sold[:, lag:] - both * share, np.vecdot(both, share * (1 - share))
    dispersion = (np.vecdot(gap, gap) + 0.1) / (pairs + 0.05)
    return np.asarray(1 / (dispersion + SHARED_VARIANCE * sold.sum(axis=1) / (exposure.sum(axis=1) + TINY)))


def _calendar(
    history: ExposureHistory, exposure: Floats, weight: Floats, groups: list[Ints]
) -> tuple[Floats, Floats]:
    """Take the factors of the weekday and of the part of the month into the ``exposure``, and give those of
    the periods ahead."""
    periods, freq = history.periods.resized(history.count + history.horizon), history.freq

    def ahead(all_kinds: Iterable[Ints], window: int, half_life: int) -> Floats:
        expected = local_level(history.sold, exposure, window)
        expected *= exposure
        factors = np.ones((len(history), history.horizon), np.float32)
        for kinds in all_kinds:
            found = patterns.factors(history.sold, expected, kinds, half_life, weight, groups)
            patterns.multiply([expected, exposure], found, kinds)
            factors *= patterns.in_periods(found, kinds[:, history.count :])
        return factors

    none = np.ones((len(history), history.horizon), np.float32)
    if freq.months:
        return none, none
    weekday = (
        ahead([periods.weekdays()[None]], WEEKDAY_WINDOW, WEEKDAY_HALF_LIFE) if freq is Freq.DAY else none
    )
    return weekday, ahead(
        patterns.month_parts(periods), *map(freq.periods_in, (MONTH_WINDOW, MONTH_HALF_LIFE))
    )


def _candidates(
    history: ExposureHistory, exposure: Floats, profiles: Floats, yearly: Floats
) -> tuple[Inputs, Floats]:
    """The inputs that a series' own past decides, and the demand to expect of each past period."""
    count, rates, sold = history.count, half_lives(history.freq), history.sold
    levels, errors = running_levels(sold, exposure, profiles, rates, history.freq.year)
    errors, periods = np.log(errors + MIN_SPREAD**2), history.known.sum(axis=1)
    by_profile, best = errors[:, 1].min(axis=1), errors[:, 1].min(axis=(1, 2))
    shares = np.exp((best[:, None] - by_profile) * np.minimum(periods, CHOICE_PERIODS)[:, None])
    shares[:, 1:-1] *= np.clip(count / history.freq.year - 1, 0, UNTESTED_YEARS) / UNTESTED_YEARS
    shares[:, 0] += TINY
    shares /= shares.sum(axis=1, keepdims=True)
    levels = np.maximum(levels, 1e-8)
    usual = levels[:, USUAL] + MIN_LEVEL * levels[:, -1]
    anchor = usual[:, 0]
    likeliest = ((shares * usual)[:, None] @ profiles)[:, 0]
    # A single period or two show no error, and are given a moderate one.
    spread = np.sqrt(np.exp(np.minimum(best, errors[:, 0].min(axis=(1, 2))) / 2 + best / 2) + 0.5**periods)
    spread = spread.clip(MIN_SPREAD, 1.5)
    recent = Recent.from_history(
        history.freq, sold, exposure * likeliest[:, :count], np.sqrt(spread) * spread**0.25
    )
    overall = sold.sum(axis=1) / (exposure.sum(axis=1) + history.waited + TINY)
    extra = [share[:, None] * usual for share in (recent.robust_level, recent.shift[0])]
    extra += [np.broadcast_to(level[:, None], usual.shape) for level in (yearly[:, -1], overall, anchor)]
    levels = np.concatenate([levels, np.stack(extra, axis=1)], axis=1)
    selling = history.known * decay(count, rates[USUAL + 1])
    chance = (np.vecdot(selling, sold > 0) + 0.05) / (selling.sum(axis=1) + 0.1)
    size = weighted_mean(sold, (selling + 1e-9) * (sold > 0)) + 1e-6
    gains = np.arcsinh(10 * (errors - errors.min(axis=(2, 3), keepdims=True))) / 2
    moves = recent.relative(levels / usual[:, None])
    shared = [
        np.log(spread) / 2 + 0.5,
        np.log(chance) / 3,
        (moves @ shares[..., None])[:, [1, 2, 4, 5], 0],
        (gains[:, 1] @ shares[..., None])[:, [0, 2, 5], 0],
        np.arcsinh(20 * (by_profile[:, 1:] - by_profile[:, :1])),
        np.log(periods.clip(1) / count) / 2,
        np.log(levels[:, USUAL, 0] / levels[:, len(rates) - 1, 0] + FLOOR) / 2,
        _course_of_year(history, exposure, levels[:, USUAL - 1, 0], yearly[:, -1]),
    ]
    series = [
        *shared,
        *recent.features(),
        *_standing(history, anchor),
        *_seasonal_evidence(history, exposure, profiles, yearly),
        gains[:, 1].reshape(len(sold), -1),
        gains[:, 0].min(axis=1),
        (gains[:, 0] @ shares[..., None])[..., 0],
        errors[:, 0].min(axis=(1, 2)) - best,
        (moves @ shares[..., None])[..., 0],
        np.log(levels[..., 0] / anchor[:, None] + FLOOR),
        np.log(usual[:, 1:] / anchor[:, None] + FLOOR),
    ]
    ahead = profiles[..., count:].transpose(0, 2, 1)
    steps = [
        recent.relative(ahead * usual[:, None] / likeliest[:, count:, None]),
        np.log(ahead[..., 1:-1] + FLOOR) / 1.5,
        np.log(likeliest[:, count:, None] / anchor[:, None, None] + FLOOR),
    ]
    found = Inputs(
        series=_columns(series),
        levels=np.log(levels / anchor[:, None, None] + 1e-4),
        noise=np.stack(
            [np.log(spread), np.log(chance), np.log(size / anchor), anchor * history.scale], axis=1
        ),
        steps=np.concatenate(steps, axis=-1),
        profiles=np.log(ahead),
        effects=_trends(history, recent, yearly),
        price=history.price_lift[:, count:],
    )
    fitted = exposure * likeliest[:, :count]
    return found, local_level(sold, fitted, 2 * int(rates[USUAL]) + 1) * fitted


def _course_of_year(history: ExposureHistory, exposure: Floats, level: Floats, yearly: Floats) -> Floats:
    """The last year's parts against its mean, after three features of how well its two ends meet.

    A year that ends where it began, far from its middle, is likely to be a season and not a trend.
    """
    count, year = history.count, max(history.freq.year, 4)
    size = max(year // YEAR_PARTS, 1)
    start = max(count - year - size // 2, 0)
    starts = np.append(start, (count - size * np.arange(1, YEAR_PARTS + 1)).clip(0))
    cells = np.minimum(starts[:, None] + np.arange(size), count - 1)
    sold, exposed = (values[:, cells].sum(axis=2) for values in (history.sold, exposure))
    # Each part is shrunk by a small part of a sale, and a series that had not begun sold nothing.
    waiting = (starts + size <= history.known.argmax(axis=1)[:, None]) & (history.waited > 0)[:, None]
    parts = np.log(
        (sold + FLOOR * size * yearly[:, None] + 0.02) / ((exposed + size * waiting) * yearly[:, None] + 0.02)
    )
    parts[:, 1:] *= size * np.arange(YEAR_PARTS) < count
    then, now = parts[:, 0], np.log(level / (yearly + TINY) + FLOOR)
    near = np.clip(4 * count / year - 2, 0, 1)
    ends = near * np.column_stack(
        [np.abs(now - then), np.arcsinh(now * then), np.minimum(now, then) - parts.min(1)]
    )
    return np.asarray(np.column_stack([ends, parts]).clip(-5, 5) / 2)


def _standing(history: ExposureHistory, anchor: Floats) -> Iterator[Floats]:
    """The series' age and volume, what is missing from it, and how much its plan has moved."""
    count, known, days = history.count, history.known, history.freq.days
    sales, age = (history.sold > 0).sum(axis=1), count - known.argmax(axis=1)
    yield np.broadcast_to([1.0 * (history.freq is freq) for freq in Freq], (len(history), len(Freq)))
    yield 1.0 * history.is_integer
    yield history.is_integer * np.log(anchor * history.scale + 1e-4).clip(-7, 8) / 3
    yield history.is_integer * np.log(history.scale).clip(0, 4) / 2
    yield history.is_integer * weighted_mean(
        history.sold * history.scale[:, None] < 1.01, 1.0 * (history.sold > 0)
    )
    yield from (np.log(values + 1) / 2 - 1.5 for values in (sales, age, known.sum(axis=1), history.waited))
    yield from (
        np.minimum(age * days / 365, 4) - 1,
        np.tanh((age * days - 365) / 60),
        np.log(age * days / 365) / 2,
    )
    yield np.log1p(history.waited * (sales - 1).clip(0) / age) / 2
    yield np.log1p((known[:, ::-1].argmax(axis=1) - history.unfilled).clip(0))
    yield np.sqrt(history.silent.sum(axis=1) / age) * 2
    yield history.silent[:, -1]
    rates = half_lives(history.freq)
    for lift in history.price_lift[:, :count], history.other_lift[:, :count]:
        yield 2 * np.sqrt(weighted_mean(lift**2, known * decay(count, rates[USUAL + 1])))
        yield from (2 * weighted_mean(lift, known * decay(count, rates[nth])) for nth in (0, 2, USUAL))


def _seasonal_evidence(
    history: ExposureHistory, exposure: Floats, profiles: Floats, yearly: Floats
) -> Iterator[Floats]:
    """For each profile, how much it swings, and how far the series has followed those swings."""
    weights = exposure * yearly * decay(history.count, half_lives(history.freq)[-1])
    weights[:, : history.freq.year] = 0
    weights /= weights.sum(axis=1, keepdims=True) + TINY
    swing = np.sqrt(profiles[:, 1:, : history.count]) - 1
    surprise = np.minimum(history.sold / (exposure * yearly + TINY), 1000) - 1
    variance = np.vecdot(swing**2, weights[:, None])
    yield np.log(variance + 1e-4) / 3 + 1.5
    yield np.arcsinh(np.vecdot(swing, (weights * surprise)[:, None]) / (2 * variance + 1e-4))
    for years in (1, 2):
        earlier = yearly[:, max(history.count - 1 - years * history.freq.year, 0)]
        yield (
            np.arcsinh(5 * np.log((yearly[:, -1] + 1e-6) / (earlier + 1e-6)).clip(-3, 3)) * (earlier > 0) / 2
        )


def _trends(history: ExposureHistory, recent: Recent, yearly: Floats) -> Floats:
    """Where each of a quick, a slow and a year-on-year trend would take the level, fading with distance."""
    rates, year = half_lives(history.freq), history.freq.year
    steps, found = np.arange(1, history.horizon + 1, dtype=np.float32), []
    for nth in (USUAL - 1, USUAL + 1):
        reach = 2 * rates[nth]
        found.append(np.tanh(recent.trend(nth)[:, None] * reach * -np.expm1(-(steps + 1) / reach)))
    back = max(min(year, history.count - 1 - year // 2), 1)
    earlier = yearly[:, max(history.count - 1 - year // 2 - back, 0)]
    growth = np.log((yearly[:, -1] + 1e-6) / (earlier + 1e-6)).clip(-1, 1) * (earlier > 0)
    found.append(np.tanh(growth[:, None] * np.minimum((steps + rates[2]) / year, 5)))
    return np.stack(found, axis=-1)


def _further_patterns(
    history: ExposureHistory, expected: Floats, weight: Floats, groups: list[Ints]
) -> tuple[list[Floats], Floats]:
    """The log factors of patterns that the candidates left over, and features of each period's kinds."""
    count, freq = history.count, history.freq
    periods, rates = history.periods.resized(count + history.horizon), half_lives(freq)
    nothing = np.zeros((len(history), history.horizon), np.float32)

    def effect(
        kinds: Ints, half_life: float, sold: Floats = history.sold, usual: Floats = expected
    ) -> Floats:
        """Each pattern is taken into ``usual``, so that the next explains only what is left."""
        if not kinds.any():
            return nothing
        found = patterns.factors(sold, usual, kinds, half_life, weight, groups)
        patterns.multiply([usual], found, kinds)
        return np.log(patterns.in_periods(found, kinds[:, count:]))

    planned = history.other_lift.any() or history.closed.any()
    promotions, days_off = (
        patterns.occasions(history) if planned else np.zeros((2, 1, len(periods)), np.int64)
    )
    weekdays = periods.weekdays()[None] * (freq is Freq.DAY)
    effects = [effect(days_off, rates[-1]), effect(promotions, rates[-1])]
    if freq.months:
        effects.append(effect(patterns.working_days(periods), rates[-1]))
    else:
        effects.append(
            effect((weekdays + 1).astype(np.uint8) * ((promotions == 1) | (promotions == 2)), rates[-1])
        )
    effects.append(effect(weekdays, RECENT_WEEKDAY_HALF_LIFE))
    cycles = (*patterns.CYCLES.get(freq, ()), 1, 1, 1)[: patterns.MAX_CYCLES]
    effects += [effect(np.arange(len(periods))[None] % cycle, 1.5 * rates[USUAL]) for cycle in cycles]
    selling = (history.sold > 0).astype(np.float32)
    chance = weighted_mean(selling, history.known)[:, None] * history.known
    features = [effect(kinds, rates[-1], selling, chance) for kinds in (weekdays, days_off)]
    features += [nothing + (promotions[:, count:] == kind) for kind in (1, 2, 3)]
    features += [nothing + (days_off[:, count:] == kind) for kind in (1, 2, 3)]
    return effects, np.stack(features, axis=-1)


def _ahead(history: ExposureHistory, everyone: Ints) -> Floats:
    """How far ahead each period is, and how much of the shop was shut on its date a year earlier."""
    count, freq = history.count, history.freq
    steps = np.minimum(np.arange(1, history.horizon + 1), max(MAX_STEP_DAYS / freq.days, 8))
    columns = [np.log(steps) / 1.5 - 1, 1 / steps, np.minimum(steps * freq.days / 180, 3)]
    shop = (group_sums(values, everyone) for values in (history.silent, history.silent + history.known))
    sums = earlier_sums(next(shop), next(shop), freq, history.horizon)[0, :, :, count:]
    columns += [2 * sums[0, way] / (sums[1, way] + TINY) for way in (BY_DATE, LAST_YEAR)]
    return np.broadcast_to(np.stack(columns, axis=-1), (len(history), history.horizon, len(columns)))


def _of_related(history: ExposureHistory, series: Floats, groups: list[Ints]) -> Iterator[Floats]:
    """The mean features of the other series in the shop and in the closest group, and their rate of sales."""
    sales = (history.sold > 0).sum(axis=1)
    rate = (
        np.minimum(sales, 30) / (history.known.sum(axis=1) + history.waited + 1) * np.maximum(sales / 30, 1)
    )
    counted, shared = (sales > 0)[:, None], series[:, :SHARED_FEATURES]
    terms = np.column_stack([np.ones(len(sales)), rate, rate**2, shared.clip(-3, 3)]) * counted
    for group in groups[0], groups[-1]:
        others = group_sums(terms, group)[group] - terms
        size = others[:, :1]
        means = others[:, 1:] / (size + 1)
        usual, square = (others[:, 1:3] / size.clip(1)).T + 1e-6
        yield from (np.log1p(size).clip(0, 4) / 2, 2 * means[:, 2:])
        yield np.log(usual / (rate + 1e-6)).clip(-4, 4) / 2 * (size[:, 0] > 0)
        yield np.log(square / usual**2 - 0.99 + 1e-6 * size[:, 0]).clip(-4, 3) / 2 * (size[:, 0] > 1)


def _columns(parts: Iterable[Floats]) -> Floats:
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1, dtype=np.float32)
