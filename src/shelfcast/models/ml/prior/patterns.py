"""Factors for periods of one kind, such as Mondays or the days before a holiday.

Each is a ratio of sales to what was expected. It is found for the whole shop, then for groups, then for each
series, and every step is shrunk by empirical Bayes (Efron and Morris, 1975): it is kept as far as it stands
out from its own noise.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from shelfcast.core.arrays import Floats, Ints, group_sums, in_rows, own_rows
from shelfcast.core.compiled import kernel, packed
from shelfcast.core.periods import Freq, Periods
from shelfcast.models.ml.prior.history import TINY, ExposureHistory, as_float32, decay

MIN_FACTOR, MAX_FACTOR = 0.03, 8.0
SIGNIFICANT = 1.5  # the standard errors by which a pattern's variance must pass that of chance
LIKE_OTHERS = 0.5  # how far a series is expected to have as strong a pattern of its own as the others have
SHARED_NOISE = 0.05  # the correlation assumed between the errors of two series
FIRST_VARIANCE = 0.15  # the relative variance that counts as one period's evidence on a series' noise
MARKED_LIFT = 0.12  # the log lift from which a period counts as promoted or as a day off
CYCLES = {Freq.DAY: (14,), Freq.WEEK: (2, 3, 4), Freq.MONTH: (2, 3)}  # of offers that nobody flagged
MAX_CYCLES = 3


def factors(
    sold: Floats, expected: Floats, kinds: Ints, half_life: float, weight: Floats, groups: Sequence[Ints]
) -> Floats:
    """Series by kinds: the factor on ``expected`` demand. ``kinds`` numbers the periods, in one row if it is
    the same for all series, and ``weight`` is what a unit of each series counts for in its ``groups``.

    >>> sold, kinds = np.tile([5.0, 15.0], (1, 20)), np.tile([0, 1], (1, 20))
    >>> factors(sold, np.full((1, 40), 10.0), kinds, 20, np.ones(1), []).round(1).tolist()
    [[0.5, 1.5]]
    """
    count, recency = int(kinds.max()) + 1, decay(sold.shape[1], half_life)
    sums = np.zeros((len(sold), 8, count))
    sold, expected, kinds = as_float32(sold), as_float32(expected), packed(kinds, np.uint8)
    in_rows(lambda at: _add_by_kind(sold[at], expected[at], own_rows(kinds, at), recency, sums[at]), sold)
    units, exposed, squares, products, exposed_squares, repeated, periods, sales = sums.transpose(1, 0, 2)
    own, total = units / (exposed + TINY), exposed_squares.sum(axis=1)
    scatter = (squares - 2 * own * products + own**2 * exposed_squares).sum(axis=1).clip(0)
    freedom = (total - (repeated / (exposed_squares + TINY)).sum(axis=1) * total / count).clip(0)
    typical = total / (periods.sum(axis=1) + TINY)
    variance = ((scatter + FIRST_VARIANCE * typical) / (freedom + typical + TINY))[:, None] * repeated
    # Whether a slow seller sells at all is chance, however well its few sales happen to fit.
    unsold = (1 - sales.sum(axis=1) / (periods.sum(axis=1) + TINY)) ** 2
    variance = np.maximum(
        variance, (unsold * units.sum(axis=1) / (sales.sum(axis=1) + TINY))[:, None] * exposed / 2
    )
    found = np.ones(units.shape)
    for group in groups if len(sold) > 1 else ():
        terms = np.stack([units, exposed * found, np.sqrt(variance), variance * weight[:, None]], axis=1)
        pooled, wanted, together, apart = group_sums(terms * weight[:, None, None], group).transpose(1, 0, 2)
        found *= _shrunk(pooled, wanted, apart + SHARED_NOISE * (together**2 - apart))[group]
    found *= _shrunk(units, exposed * found, variance)
    return found.clip(MIN_FACTOR, MAX_FACTOR).astype(np.float32)


def _shrunk(units: Floats, expected: Floats, variance: Floats) -> Floats:
    seen = expected > 1e-6 * expected.max(axis=1, keepdims=True)
    expected = np.where(seen, expected, 1)
    gap, noise = np.minimum(units / expected, MAX_FACTOR) - 1, variance / expected**2 + 1e-6
    precision = seen / (noise + 0.01)
    total, excess = precision.sum(axis=1) + TINY, (precision * (gap**2 - noise)).sum(axis=1)
    error = np.sqrt(2 * ((precision * noise) ** 2).sum(axis=1))
    own = np.maximum(excess - SIGNIFICANT * error, 0) / total
    usual = max((excess / total).clip(-0.25, 0.25) @ total - SIGNIFICANT * np.sqrt(error @ error), 0)
    signal = np.maximum(own, LIKE_OTHERS * usual / total.sum())[:, None]
    return np.asarray(np.maximum(1 + seen * gap * signal / (signal + noise), MIN_FACTOR))


def in_periods(found: Floats, kinds: Ints) -> Floats:
    """Each period's factor, given its kind."""
    return found.take(kinds[0], axis=1) if len(kinds) == 1 else np.take_along_axis(found, kinds, axis=1)


def multiply(arrays: Sequence[Floats], found: Floats, kinds: Ints) -> None:
    """Multiply the ``arrays`` in place by the factors of their periods, which may be only the first ones."""

    def block(rows: slice) -> None:
        factors = in_periods(found[rows], own_rows(kinds, rows)[:, : arrays[0].shape[1]])
        for values in arrays:
            values[rows] *= factors

    in_rows(block, arrays[0])


def month_parts(periods: Periods) -> Iterator[Ints]:
    """Where in its month each day or week lies: in one of a few parts, and for days also exactly."""
    if periods.freq.months:
        return
    middle = periods.starts() + np.timedelta64(int(periods.freq.days // 2), "D")
    month = middle.astype("M8[M]")
    day = (middle - month).astype(np.int64)
    length = ((month + np.timedelta64(1, "M")).astype("M8[D]") - month).astype(np.int64)
    yield (day * (10 if periods.freq is Freq.DAY else 6) // length)[None]
    if periods.freq is Freq.DAY:
        yield np.where(day < 25, day, day + 31 - length)[None]


def working_days(periods: Periods) -> Ints:
    """From 0 to 4, with 2 for the usual: a month's working days against those of that month in any year."""
    starts, stops = periods.starts(), periods.starts(np.arange(1, len(periods) + 1))
    surplus = np.busday_count(starts, stops) - 5 / 7 * (stops - starts).astype(np.int64)
    return np.asarray(np.rint(surplus).clip(-2, 2).astype(np.int64)[None] + 2)


def occasions(history: ExposureHistory) -> tuple[Ints, Ints]:
    """Two kinds for each period, from the drivers other than price.

    Promotions:  0 none, 1 the first period of one, 2 a later one, 3 the period after.
    Days off:    0 none, 1 the eve of one, 2 the day itself, 3 the day after, 4 a day between two.
    """
    blocks = in_rows(lambda rows: _occasions(history.select(rows)), history.closed)
    promotions, days_off = map(np.concatenate, zip(*blocks, strict=True))
    return promotions, days_off


def _occasions(history: ExposureHistory) -> tuple[Ints, Ints]:
    lift = history.other_lift
    lift = lift - np.median(lift[:, max(history.count - 120, 0) : history.count], axis=1, keepdims=True)
    high = lift > np.maximum(0.3 * lift[:, : history.count].max(axis=1, keepdims=True), MARKED_LIFT / 2)
    low = lift < np.minimum(0.5 * lift[:, : history.count].min(axis=1, keepdims=True), -MARKED_LIFT)
    high, low = (np.pad(cells, ((0, 0), (1, 1))).astype(np.uint8) for cells in (high, low | history.closed))
    promotions = np.where(high[:, 1:-1], 1 + high[:, :-2], 3 * high[:, :-2])
    return promotions, np.where(low[:, 1:-1], 2, low[:, 2:] + 3 * low[:, :-2])


@kernel
def _add_by_kind(sold: Floats, expected: Floats, kinds: Ints, recency: Floats, sums: Floats) -> None:
    for row in range(len(sold)):
        own, total = kinds[row if len(kinds) > 1 else 0], sums[row]
        for t in range(sold.shape[1]):
            units, wanted, weight, kind = sold[row, t], expected[row, t], recency[t], own[t]
            if wanted > 0:
                total[0, kind] += weight * units
                total[1, kind] += weight * wanted
                total[2, kind] += weight * units * units
                total[3, kind] += weight * units * wanted
                total[4, kind] += weight * wanted * wanted
                total[5, kind] += (weight * wanted) ** 2
                total[6, kind] += weight
                total[7, kind] += weight * (units > 0)
