"""The unit of learning: one series, seen from one origin, some periods ahead."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean
from shelfcast.core.panel import Panel

VOLUME_POWER = 0.5  # a series that sells 100 times more is drawn 10 times as often
LARGEST_VOLUME = 0.98  # the quantile above which a series is drawn no more often
MAX_SERIES = 8000  # that rows are drawn from, since each one's whole history has to be described
REPEATS = 8  # the most rows, on average, that share one target period


@dataclass(frozen=True, eq=False)
class FeatureRows:
    """``origin`` is the last period seen, and ``step`` counts from 1 to the period to forecast."""

    series: Ints
    origin: Ints
    step: Ints

    def __len__(self) -> int:
        return len(self.series)

    @cached_property
    def target(self) -> Ints:
        return self.origin + self.step

    @cached_property
    def outcomes(self) -> int:
        """The number of distinct outcomes. Rows that forecast one period of one series share theirs."""
        cells = np.sort(self.series * (self.target.max(initial=0) + 1) + self.target)
        return int(np.count_nonzero(np.diff(cells, prepend=-1)))

    def at(self, values: NDArray[Any], periods: Ints) -> Floats:
        """Each row's value in a period, NaN outside the array. ``values`` may have one row for all series."""
        inside = (periods >= 0) & (periods < values.shape[1])
        places = periods * inside + (self.series * values.shape[1] if len(values) > 1 else 0)
        found = values.ravel().take(places)
        return found if inside.all() else np.where(inside, found, np.nan)

    def at_origin(self, values: NDArray[Any]) -> Floats:
        return self.at(values, self.origin)

    def at_target(self, values: NDArray[Any]) -> Floats:
        return self.at(values, self.target)

    def cycles_back(self, cycle: int) -> Ints:
        """The latest period seen that has the target's place in a cycle."""
        return self.target + self.step // -cycle * cycle

    def of_groups(self, groups: Ints) -> "FeatureRows":
        return replace(self, series=groups[self.series])

    def take(self, which: Bools | Ints | slice) -> "FeatureRows":
        return FeatureRows(self.series[which], self.origin[which], self.step[which])


def forecast_rows(panel: Panel, horizon: int) -> FeatureRows:
    """Every series and step from the last period, series by series."""
    series, step = np.divmod(np.arange(len(panel) * horizon), horizon)
    return FeatureRows(series, np.full(len(series), len(panel.periods) - 1), step + 1)


def training_rows(panel: Panel, horizon: int, most: int, random: np.random.Generator) -> FeatureRows:
    """Up to ``most`` past forecasts to learn from, favouring recent periods and large series."""
    volume = known_mean(panel.demand, otherwise=0) ** VOLUME_POWER
    if not volume.any():
        return FeatureRows(*np.zeros((3, 0), np.int64))
    volume = np.minimum(volume, np.quantile(volume[volume > 0], LARGEST_VOLUME))
    rows = np.arange(len(panel))
    if len(panel) > MAX_SERIES:  # a series that is drawn twice counts twice
        rows, times = np.unique(_drawn(volume, MAX_SERIES, random), return_counts=True)
        volume = times.astype(np.float64)
    shown = ~np.isnan(panel.demand[rows])
    first = shown.argmax(axis=1)
    usable = (shown | panel.suspected[rows]) & (np.arange(shown.shape[1]) > first[:, None])
    usable &= volume[:, None] > 0
    if not (count := min(most, int(usable.sum()) * min(horizon, REPEATS))):
        return FeatureRows(*np.zeros((3, 0), np.int64))
    half_life = max(len(panel.periods) / 3, 3 * horizon)
    recency = 0.5 ** (np.arange(len(panel.periods))[::-1] / half_life)
    chances = usable * recency.astype(np.float32) * volume.astype(np.float32)[:, None]
    series, target = np.divmod(_drawn(chances, count, random), len(panel.periods))
    step = 1 + random.integers(np.minimum(horizon, target - first[series]))
    return FeatureRows(rows[series], target - step, step)


def _drawn(chances: Floats, count: int, random: np.random.Generator) -> Ints:
    """A stratified sample of positions in the flattened ``chances``, in their order."""
    sums = np.cumsum(chances, dtype=np.float64)
    points = (np.arange(count) + random.uniform(0.01, 0.99, count)) * (sums[-1] / count)
    return np.asarray(np.searchsorted(sums, points))
