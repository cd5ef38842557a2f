"""The history as rows for a regression: one per series and period that showed demand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Floats, Ints, group_sums, known_mean, ratio
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.features.response.fixed_effects import MIN_SEGMENT, SEGMENT_DAYS, calendar_columns

MAX_CELLS = 400_000  # More rows would narrow the intervals by less than they cost.
MIN_SERIES = 20  # A sample keeps at least so many series, so that errors can be clustered by series.
MAX_LABELS = 12  # The rarer labels of a categorical driver are counted together, to keep the fit small.
LOG_OFFSET = (
    0.25  # This share of the mean is added before taking a logarithm, so that a zero is not an outlier.
)


@dataclass(frozen=True, eq=False)
class DriverColumn:
    """One driver, or one label of a categorical driver. A price is given as its logarithm."""

    name: str
    driver: Driver
    values: Floats


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows run by series, then by period.

    Each *segment* (about a quarter of one series) has a level and a trend of its own, so a driver is
    judged only on nearby periods of the same series. Otherwise an expensive slow seller, or a fading item
    that is marked down, would be mistaken for a price effect.

    level:      the mean demand of each row's series.
    price_cut:  the logarithm of each price driver over its regular price.
    controls:   calendar columns, shared by all series.
    """

    demand: Floats
    level: Floats
    series: Ints
    period: Ints
    segment: Ints
    regressors: tuple[DriverColumn, ...]
    price_cut: dict[str, Floats]
    controls: Floats

    @cached_property
    def time(self) -> Floats:
        """The period as a column, scaled so that it rises by about 1 over a segment."""
        return ratio(self.period[:, None], np.bincount(self.segment).max())

    def sums(self, values: Floats) -> Floats:
        """At each row, the sum over its segment."""
        return group_sums(values, self.segment)[self.segment]

    def centred(self, values: Floats, weights: Floats) -> Floats:
        """Columns less their weighted mean in each segment."""
        sums, total = (
            group_sums(each, self.segment) for each in (values * weights[:, None], weights[:, None])
        )
        return np.asarray(values - ratio(sums, total, 0)[self.segment])


def observe(panel: Panel, seed: int = 0) -> Observations:
    """The rows of a panel, or of a seeded sample of its series when it is large."""
    selling = np.flatnonzero(np.nansum(panel.demand, axis=1) > 0)
    if len(selling) > (most := max(MAX_CELLS // len(panel.periods), MIN_SERIES)):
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
        segment=np.unique(place, return_inverse=True)[1],
        regressors=tuple(
            regressor for driver in panel.drivers for regressor in _regressors(panel, driver, at)
        ),
        price_cut={d.name: np.nan_to_num(_log(ratio(panel.filled(d), usual))[at]) for d, usual in prices},
        controls=calendar_columns(panel.periods).T.take(period, axis=1).T,
    )


def log_share(values: Floats, level: Floats) -> Floats:
    """The logarithm of counts over their level, offset so that zero stays zero."""
    return np.asarray(np.sign(values) * np.log1p(ratio(np.abs(values), level) / LOG_OFFSET))


def _regressors(panel: Panel, driver: Driver, at: tuple[Ints, ...]) -> Iterator[DriverColumn]:
    if driver.kind in (Kind.OPEN, Kind.UPLIFT):
        return
    values: Floats = panel.filled(driver).astype(np.float64)
    if driver.labels:
        yield from _label_regressors(driver, np.nan_to_num(values[at]).astype(np.int64))
        return
    if driver.kind is Kind.PRICE:
        values = _log(values)
    elif driver.kind is Kind.TRAFFIC or not driver.known:  # These scale with the series, as demand does.
        values = log_share(values, known_mean(np.abs(values))[:, None])
    values = np.where(np.isnan(values), known_mean(values, otherwise=0)[:, None], values)
    yield DriverColumn(driver.name, driver, values[at])


def _label_regressors(driver: Driver, codes: Ints) -> Iterator[DriverColumn]:
    """A column for each label except the reference, which is no label or else the commonest one."""
    counts = np.bincount(codes, minlength=1)
    reference = 0 if counts[0] else counts.argmax()
    common = [code for code in np.argsort(-counts, kind="stable") if counts[code] and code != reference]
    for code in common[:MAX_LABELS]:
        yield DriverColumn(f"{driver.name}: {driver.labels[code]}", driver, 1.0 * (codes == code))
    if rare := common[MAX_LABELS:]:
        yield DriverColumn(f"{driver.name}: {len(rare)} rarer ones", driver, 1.0 * np.isin(codes, rare))


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))
