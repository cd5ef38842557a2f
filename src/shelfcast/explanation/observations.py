"""The history as rows for a regression: one per series and period that showed demand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Floats, Ints, group_sums, known_mean, ratio
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.features.response.fixed_effects import MIN_SEGMENT, SEGMENT_DAYS, calendar_columns

MAX_CELLS = 400_000  # more rows narrow the intervals by less than they cost
MAX_LABELS = 12  # of one categorical driver; rarer ones are counted together


@dataclass(frozen=True, eq=False)
class Term:
    """One driver, or one label of a categorical driver. A price is given as its logarithm."""

    name: str
    driver: Driver
    values: Floats


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows run by series, then by period.

    Each *stretch* (about a quarter of one series) has a level and a trend of its own, so a driver is
    judged only on nearby periods of the same series: neither a dear slow seller nor a fading item that is
    marked down passes for a price effect.

    level:      the mean demand of each row's series.
    price_cut:  the logarithm of each price driver over its regular price.
    controls:   calendar columns, shared by all series.
    """

    demand: Floats
    level: Floats
    series: Ints
    period: Ints
    stretch: Ints
    terms: tuple[Term, ...]
    price_cut: dict[str, Floats]
    controls: Floats

    @cached_property
    def time(self) -> Floats:
        """A column that runs through about 1 in each stretch."""
        return ratio(self.period[:, None], np.bincount(self.stretch).max())

    def sums(self, values: Floats) -> Floats:
        """At each row, the sum over its stretch."""
        return group_sums(values, self.stretch)[self.stretch]

    def centred(self, values: Floats, weights: Floats) -> Floats:
        """Columns less their weighted mean in each stretch."""
        sums, total = (
            group_sums(each, self.stretch) for each in (values * weights[:, None], weights[:, None])
        )
        return np.asarray(values - ratio(sums, total, 0)[self.stretch])


def observe(panel: Panel, seed: int = 0) -> Observations:
    """The rows of a panel, or of a seeded sample of its series when it is large."""
    selling = np.flatnonzero(np.nansum(panel.demand, axis=1) > 0)
    if len(selling) > (most := max(MAX_CELLS // len(panel.periods), 20)):
        selling = np.sort(np.random.default_rng(seed).choice(selling, most, replace=False))
    if len(selling):
        panel = panel.select(selling)
    at = series, period = np.nonzero(~np.isnan(panel.demand))
    count, span = len(panel.periods), panel.freq.periods_in(SEGMENT_DAYS, MIN_SEGMENT)
    place = series * count + period * max(count // span, 1) // count
    prices = [(d, d.usual(panel.periods, 0)) for d in panel.drivers_of(Kind.PRICE) if not d.labels]
    return Observations(
        demand=panel.demand[at],
        level=known_mean(panel.demand)[series],
        series=series,
        period=period,
        stretch=np.unique(place, return_inverse=True)[1],
        terms=tuple(term for driver in panel.drivers for term in _terms(panel, driver, at)),
        price_cut={d.name: np.nan_to_num(_log(ratio(panel.filled(d), usual))[at]) for d, usual in prices},
        controls=calendar_columns(panel.periods).T.take(period, axis=1).T,
    )


def log_share(values: Floats, level: Floats) -> Floats:
    """Counts against their level, on a scale where effects that multiply add up, and zero is finite."""
    return np.asarray(np.sign(values) * np.log1p(4 * ratio(np.abs(values), level)))


def _terms(panel: Panel, driver: Driver, at: tuple[Ints, ...]) -> Iterator[Term]:
    if driver.kind in (Kind.OPEN, Kind.UPLIFT):
        return
    values: Floats = panel.filled(driver).astype(np.float64)
    if driver.labels:
        yield from _label_terms(driver, np.nan_to_num(values[at]).astype(np.int64))
        return
    if driver.kind is Kind.PRICE:
        values = _log(values)
    elif driver.kind is Kind.TRAFFIC or not driver.known:  # counts that scale with the series, as demand does
        values = log_share(values, known_mean(np.abs(values))[:, None])
    values = np.where(np.isnan(values), known_mean(values, otherwise=0)[:, None], values)
    yield Term(driver.name, driver, values[at])


def _label_terms(driver: Driver, codes: Ints) -> Iterator[Term]:
    """A column for each label but the reference: none, or the commonest where there always is one."""
    counts = np.bincount(codes, minlength=1)
    reference = 0 if counts[0] else counts.argmax()
    common = [code for code in np.argsort(-counts, kind="stable") if counts[code] and code != reference]
    for code in common[:MAX_LABELS]:
        yield Term(f"{driver.name}: {driver.labels[code]}", driver, 1.0 * (codes == code))
    if rare := common[MAX_LABELS:]:
        yield Term(f"{driver.name}: {len(rare)} rarer ones", driver, 1.0 * np.isin(codes, rare))


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))
