"""Order lines that are sold by the day and bought by the week are shown by the week.

Such an item sells on a few days and not on others, so its daily chart shows little but chance.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from shelfcast.core.arrays import Floats, Ints, known_mean
from shelfcast.core.forecast import Forecast
from shelfcast.core.periods import Freq, Periods
from shelfcast.inventory.policy.sampling import even_paths
from shelfcast.reporting.figures import INTERVALS, PAST
from shelfcast.results.run import Run

_LEVELS = ("out_of_stock", "promoted", "unit_price")  # A week of these is its mean, not its sum.
# So many evenly spread paths are enough to draw an interval, and a block of them fits in the cache.
_DRAWS, _SERIES_AT_ONCE = 256, 256


@dataclass(frozen=True)
class Weeks:
    """Whole weeks back and ahead from the first day of the forecast, which has ``horizon`` days."""

    history: Periods
    horizon: int

    @classmethod
    def shown_in(cls, run: Run) -> "Weeks | None":
        """None unless orders are a week or more apart, and the days without a sale mostly have no row."""
        panel, horizon = run.panel, run.forecast.horizon
        if (
            not run.orders
            or panel.freq is not Freq.DAY
            or min(run.orders.review_days, horizon, len(panel.periods)) < 7
        ):
            return None
        if np.count_nonzero(panel.absent) <= np.count_nonzero(panel.sales == 0):
            return None
        weeks, days = divmod(len(panel.periods), 7)
        return cls(Periods(Freq.WEEK, panel.periods.first + timedelta(days), weeks), horizon)

    @property
    def ahead(self) -> Periods:
        return self.history.after(self.horizon // 7)

    def summed(self, days: Floats, past: bool = False, mean: bool = False) -> Floats:
        """Days (last axis) that end with the forecast, or with the history if ``past``, as weeks."""
        days = days[..., : days.shape[-1] - (0 if past else self.horizon % 7)]
        days = days[..., days.shape[-1] % 7 :].reshape(*days.shape[:-1], days.shape[-1] // 7, 7)
        if mean:
            return known_mean(days)
        return np.where(np.isnan(days).all(axis=-1), np.nan, np.nansum(days, axis=-1))

    def timelines(self, arrays: Mapping[str, Floats]) -> dict[str, Floats]:
        """The arrays of a demand chart by week, without its intervals."""
        weekly = {
            name: self.summed(days, name in PAST, name in _LEVELS)
            for name, days in arrays.items()
            if name not in INTERVALS
        }
        return {name: values for name, values in weekly.items() if values.shape[-1]}

    def intervals(self, forecast: Forecast, rows: Ints, seed: int) -> dict[str, Floats]:
        """The quantiles of each week's total, which are not the sums of its days'."""
        ranks = (np.array(list(INTERVALS.values())) * _DRAWS).astype(np.int64)

        def quantiles(block: Ints) -> Floats:
            paths = even_paths(forecast.head(7 * len(self.ahead)), block, _DRAWS, seed)
            return np.sort(paths.reshape(len(block), -1, 7, _DRAWS).sum(axis=2))[..., ranks]

        blocks = np.array_split(rows, -(-len(rows) // _SERIES_AT_ONCE))
        return dict(zip(INTERVALS, np.moveaxis(np.concatenate([*map(quantiles, blocks)]), 2, 0), strict=True))
