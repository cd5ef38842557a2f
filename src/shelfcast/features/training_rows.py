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
    sold = panel.demand > 0
    shown = ~np.isnan(panel.demand)
    first = shown.argmax(axis=1)
    usable = (
        (shown | panel.suspected)
        & (np.arange(shown.shape[1]) > first[:, None])
        & sold.any(axis=1, keepdims=True)
    )
    count = min(most, int(usable.sum()) * min(horizon, REPEATS))
    if not count:
        return FeatureRows(*np.zeros((3, 0), np.int64))
    half_life = max(len(panel.periods) / 3, 3 * horizon)
    recency = 0.5 ** (np.arange(len(panel.periods))[::-1] / half_life)
    volume = known_mean(panel.demand, otherwise=0) ** VOLUME_POWER
    volume = np.minimum(volume, np.quantile(volume[volume > 0], LARGEST_VOLUME))
    chances = np.cumsum(
        usable * recency.astype(np.float32) * volume.astype(np.float32)[:, None], dtype=np.float64
    )
    points = (np.arange(count) + random.uniform(0.01, 0.99, count)) * (chances[-1] / count)
    series, target = np.divmod(np.searchsorted(chances, points), len(panel.periods))
    step = 1 + random.integers(np.minimum(horizon, target - first[series]))
    return FeatureRows(series, target - step, step)
