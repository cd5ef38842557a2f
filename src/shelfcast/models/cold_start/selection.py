"""Which series are new or young, and how their forecasts join those of the model that was asked for."""

from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.features.life_cycle import launch_periods
from shelfcast.models.cold_start.launch_curves import youth

MANY_LAUNCHES = 150
# How far, as a logarithm, a launch's demand may lie from that of its first week. It narrows with each week.
FIRST_DOUBT, MAX_CONFLICT = 1.4, 2.5


@dataclass(frozen=True, eq=False)
class ColdStartItems:
    """The ``rows`` of new and young series, and the ``weight`` that look-alikes have in each one's forecast:
    1 without sales, falling smoothly to 0 at the end of its `youth`. ``doubt`` is how little its own sales
    say so far, as the standard error of a logarithm.

    >>> none = np.nan
    >>> found = ColdStartItems.of(Panel.from_arrays([[5] * 9, [none] * 9, [none] * 6 + [5] * 3], "month"), 2)
    >>> found.rows.tolist(), found.weight.tolist()
    ([1, 2], [1.0, 0.5])
    """

    rows: Ints
    weight: Floats
    doubt: Floats

    @classmethod
    def of(cls, panel: Panel, horizon: int) -> "ColdStartItems":
        now, span = len(panel.periods), youth(panel.freq)
        seen = (~np.isnan(panel.demand)).sum(axis=1)
        if not (seen < span).any() or not seen.any():
            return cls.none()
        launch, ended = launch_periods(panel), panel.dormant | (panel.listing("end_date") < now)
        young = (launch > now - span) & (launch < now + horizon)
        rows = np.flatnonzero(young & ~ended)
        # The more launches there were to learn from, the longer their lesson is worth following.
        power = max(1 / (1 + ((launch >= 0) & (launch <= now - span)).sum() / MANY_LAUNCHES), 0.25)
        weeks, units = seen[rows] * min(panel.freq.days / 7, 1), np.nansum(panel.demand[rows], axis=1)
        doubt = ratio(FIRST_DOUBT, np.sqrt(weeks), np.inf) + panel.is_integer[rows] / np.sqrt(units + 0.5)
        return cls(rows, (1 - seen[rows] / span) ** power, doubt)

    @classmethod
    def none(cls) -> "ColdStartItems":
        return cls(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))

    def without(self, rows: Ints) -> "ColdStartItems":
        kept = ~np.isin(self.rows, rows)
        return ColdStartItems(self.rows[kept], self.weight[kept], self.doubt[kept])

    def __len__(self) -> int:
        return len(self.rows)

    def blended(self, forecast: Forecast, launches: Forecast) -> Forecast:
        """``launches`` has a row for each newcomer. Quantiles are averaged, as are means.

        Look-alikes that a series' own sales plainly contradict lose their weight.
        """
        own = forecast.select(self.rows)
        gap = np.log(ratio(launches.mean.sum(axis=1), own.mean.sum(axis=1), 1).clip(1e-9))
        conflict = np.nan_to_num(np.abs(gap) / self.doubt)
        weight = np.where(own.has_forecast, self.weight / (1 + (conflict / 2) ** 4), 1)
        excess = gap * ratio(conflict - MAX_CONFLICT, conflict, 0).clip(0)
        launches = launches.with_mean(launches.mean * np.exp(-np.nan_to_num(excess))[:, None])

        def mix(mine: Floats, theirs: Floats) -> Floats:
            share = weight.reshape(-1, *[1] * (mine.ndim - 1)).astype(mine.dtype)
            return share * mine + (1 - share) * np.nan_to_num(theirs)

        mixed = replace(
            own,
            mean=mix(launches.mean, own.mean),
            grid=mix(launches.grid, own.grid),
            ar_share=mix(launches.ar_share, own.ar_share),
        )
        return forecast.with_rows(self.rows, mixed)
