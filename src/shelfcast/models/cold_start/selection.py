"""Which series are new or young, and how their forecasts join those of the model that was asked for."""

from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.features.life_cycle import launch_periods
from shelfcast.models.cold_start.launch_curves import ramp_up_periods

# Once a series has sold, the cold start has to earn its weight. With no past launch to learn from, it has a
# fifth, which falls evenly over the ramp-up. With so many, it has half of the rest too, and falls as the
# square root of the ramp-up that is left.
UNEARNED_SHARE, EARNING_LAUNCHES, MIN_POWER = 0.2, 15, 0.1
FIRST_ERROR = 1.4  # how far a launch's log demand may lie from that of its first week; more weeks narrow it
HALVING_CONFLICT = 2  # a gap between the two forecasts of so many such errors halves the cold start's weight


@dataclass(frozen=True, eq=False)
class ColdStartItems:
    """The ``rows`` of new and young series, and the ``weight`` that the cold start has in their forecasts:
    1 without sales, falling smoothly to 0 at the end of the ramp-up. ``error`` is the standard error with
    which their own sales so far measure their log demand.

    >>> panel = Panel.from_arrays([[5] * 9, [np.nan] * 9, [np.nan] * 6 + [5] * 3], "month")
    >>> found = ColdStartItems.from_panel(panel, 2)
    >>> found.rows.tolist(), found.weight.round(2).tolist()
    ([1, 2], [1.0, 0.1])
    """

    rows: Ints
    weight: Floats
    error: Floats

    @classmethod
    def from_panel(cls, panel: Panel, horizon: int) -> "ColdStartItems":
        now, span = len(panel.periods), ramp_up_periods(panel.freq)
        seen = (~np.isnan(panel.demand)).sum(axis=1)
        if not (seen < span).any() or not seen.any():
            return cls.none()
        launch, ended = launch_periods(panel), panel.dormant | (panel.listing("end_date") < now)
        young = (launch > now - span) & (launch < now + horizon)
        rows = np.flatnonzero(young & ~ended)
        past = int(((launch >= 0) & (launch <= now - span)).sum())
        doubt = EARNING_LAUNCHES / (EARNING_LAUNCHES + past)
        power, earned = max(doubt, MIN_POWER), 1 - (1 - UNEARNED_SHARE) * doubt
        # The first period counts as half, since an item reaches the shelves at some time within it.
        weeks = np.maximum(seen[rows] - 0.5, 0) * min(panel.freq.days / 7, 1)
        units = np.nansum(panel.demand[rows], axis=1)
        error = ratio(FIRST_ERROR, np.sqrt(weeks), np.inf) + panel.is_integer[rows] / np.sqrt(units + 0.5)
        return cls(rows, (1 - seen[rows] / span) ** power * np.where(units > 0, earned, 1), error)

    @classmethod
    def none(cls) -> "ColdStartItems":
        return cls(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))

    def without(self, rows: Ints) -> "ColdStartItems":
        kept = ~np.isin(self.rows, rows)
        return ColdStartItems(self.rows[kept], self.weight[kept], self.error[kept])

    def __len__(self) -> int:
        return len(self.rows)

    def blended(self, forecast: Forecast, launches: Forecast) -> Forecast:
        """``launches`` has a row for each of these series.

        The means are averaged as logarithms, since either can be wrong by a multiple, and the larger would
        otherwise decide alone. The quantiles are averaged around that mean. A cold-start forecast that a
        series' own sales plainly contradict loses its weight.
        """
        own = forecast.select(self.rows)
        gap = np.log(ratio(launches.mean.sum(axis=1), own.mean.sum(axis=1), 1).clip(1e-9))
        conflict = np.nan_to_num(np.abs(gap) / self.error)
        weight = np.where(own.has_forecast, self.weight / (1 + (conflict / HALVING_CONFLICT) ** 4), 1)

        def mix(mine: Floats, theirs: Floats) -> Floats:
            share = weight.reshape(-1, *[1] * (mine.ndim - 1)).astype(mine.dtype)
            return share * mine + (1 - share) * np.nan_to_num(theirs)

        both = (launches.mean > 0) & (own.mean > 0)
        logs = (np.log(np.where(both, each.mean, 1)) for each in (launches, own))
        mean = np.where(both, np.exp(mix(*logs)), mix(launches.mean, own.mean))
        grid = mix(*(each.with_mean(np.where(both, mean, each.mean)).grid for each in (launches, own)))
        mixed = replace(own, mean=mean, grid=grid, ar_share=mix(launches.ar_share, own.ar_share))
        return forecast.with_rows(self.rows, mixed)
