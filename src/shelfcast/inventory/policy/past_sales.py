"""What each item has sold, in the few figures that an order line is checked against."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, group_sums
from shelfcast.core.compiled import kernel, packed
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.panel import Panel
from shelfcast.core.supply import Stock

RECENT_DAYS = 28
_SPANS = 2 ** np.arange(10)  # in periods; the longest is over a year of days
_WEEKS, _WEEKS_BEFORE = 52, 13  # last year's sales are kept by week, from a quarter before this day of it


@dataclass(frozen=True, eq=False)
class PastSales(ByKey):
    """Figures for each series, or with `by_key` for each stocked key.

    recent:     the units sold in the last four weeks, or the last period if that is longer.
    peaks:      the most demand in any stretch of each of the `_SPANS`, scaled up where the item is younger.
    last_year:  the demand in each week round this time last year; NaN before the item's first sale.
    total:      all its demand so far. A plan that was saved by release 0.3 has none.
    """

    recent: Floats
    peaks: Floats
    last_year: Floats
    total: Floats | None = None

    @classmethod
    def from_panel(cls, panel: Panel) -> "PastSales":
        periods, year = len(panel.periods), panel.freq.year
        edges = periods - year + np.arange(-_WEEKS_BEFORE, _WEEKS + 1) * year / _WEEKS
        peaks = np.zeros((len(panel), len(_SPANS)))
        last_year = np.empty((len(panel), len(edges) - 1), np.float32)
        total = np.empty(len(panel))
        _summarise(packed(panel.demand), _SPANS, edges, peaks, last_year, total)
        recent = np.fmax(panel.sales[:, -panel.freq.periods_in(RECENT_DAYS) :], 0).sum(axis=1)
        return cls(recent, peaks, last_year, total)

    def by_key(self, stock: Stock) -> "PastSales":
        """Added up over the series that each key serves, itself or through the keys below it."""

        def summed(values: Floats) -> Floats:
            own = group_sums(
                np.concatenate([values, values[:1] * 0]), np.append(stock.of_series + 1, len(stock))
            )
            return stock.with_those_below(own[1:])

        last_year = np.where(summed(~np.isnan(self.last_year)) > 0, summed(self.last_year), np.nan)
        total = None if self.total is None else summed(self.total)
        return PastSales(summed(self.recent), summed(self.peaks), last_year, total)

    def peak(self, periods: Floats) -> Floats:
        """The most that each has sold in so many periods, or in one if they are fewer."""
        upper = np.searchsorted(_SPANS, periods).clip(1, len(_SPANS) - 1)
        low, high = (self.peaks[np.arange(len(periods)), at] for at in (upper - 1, upper))
        return np.asarray(low + (high - low) * (periods / _SPANS[upper - 1] - 1).clip(0))

    def most_sold(self, periods: Floats) -> Floats:
        """The `peak` as it really was, however young the item; infinite for one that has never sold."""
        total = np.zeros(len(periods)) if self.total is None else self.total
        return np.where(total > 0, np.minimum(self.peak(periods), total), np.inf)

    def year_ago(self, first: Floats, weeks: int) -> Floats:
        """The demand a year before the stretch that begins ``first`` weeks from now; NaN if not on record."""
        places = np.rint(first).astype(np.int64)[:, None] + _WEEKS_BEFORE + np.arange(weeks)
        inside = (places >= 0) & (places < self.last_year.shape[1])
        found = np.take_along_axis(self.last_year, places * inside, axis=1)
        return np.asarray(np.where(inside, found, np.nan).sum(axis=1))


@kernel
def _summarise(
    demand: Floats, spans: Ints, edges: Floats, peaks: Floats, last_year: Floats, total: Floats
) -> None:
    periods = demand.shape[1]
    sums = np.zeros(periods + 2)
    for row in range(len(demand)):
        first = periods
        for period in range(periods):
            units = 0.0 if np.isnan(demand[row, period]) else demand[row, period]
            sums[period + 1], first = sums[period] + units, min(first, period) if units > 0 else first
        total[row] = sums[periods]
        for at in range(len(spans) if first < periods else 0):
            span, most = min(int(spans[at]), periods - first), 0.0
            for period in range(first, periods - span + 1):
                most = max(most, sums[period + span] - sums[period])
            peaks[row, at] = most * spans[at] / span
        before = np.nan
        for at, edge in enumerate(edges):
            period = min(int(edge), periods)
            within = (sums[period + 1] - sums[period]) * (edge - period)
            upto = sums[period] + within if edge >= first else np.nan
            if at:
                last_year[row, at - 1] = upto - before
            before = upto
