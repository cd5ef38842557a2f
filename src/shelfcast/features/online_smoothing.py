"""Exponential smoothing that knows only the past at every period: a forecast from each origin in one pass."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.compiled import in_blocks, kernel, packed
from shelfcast.features.seasonality import LOWEST_FACTOR

PHI = 0.95  # the damping of the trend (Gardner and McKenzie, 1985)
_SETS = 16
_ALPHAS = np.tile(np.array([0.01, 0.03, 0.06, 0.12, 0.2, 0.35, 0.6, 0.9], np.float32), 2)
_BETAS = _ALPHAS * np.repeat(np.array([0, 0.08], np.float32), 8)
_LEVEL, _TREND, _LOSS, _WEIGHT = range(0, 4 * _SETS, _SETS)


@dataclass(frozen=True, eq=False)
class Running:
    """float32 states, series by periods, each as it stood after that period; NaN before any demand.

    ``season`` is the departure from 1 of the factor for the period's place in the cycle, and ``trust`` is the
    share of such departures that had been coming true.
    """

    level: Floats
    trend: Floats
    season: Floats
    trust: Floats
    cycle: int

    def forecast(self, rows: Ints, last: Ints, ahead: Ints) -> Floats:
        """The forecast made after period ``last`` for ``ahead`` (from 1) periods later. They broadcast."""
        level = self.level[rows, last] + self.trend[rows, last] * (PHI * (1 - PHI**ahead) / (1 - PHI))
        return np.asarray(np.maximum(level, 0) * self.factor(rows, last, ahead), np.float32)

    def factor(self, rows: Ints, last: Ints, ahead: Ints) -> Floats:
        """The seasonal factor in that forecast."""
        latest = last - (-ahead) % self.cycle
        return np.asarray(
            1 + self.trust[rows, last] * self.season[rows, np.maximum(latest, 0)] * (latest >= 0)
        )


def running_forecasts(demand: Floats, cycle: int) -> Running:
    """Smooth series by periods of demand, skipping NaN. No state depends on a later period or another series.

    Sixteen smoothers of level and damped trend are weighted by their errors so far.

    >>> running = running_forecasts(np.array([[10.0, 30.0] * 40]), cycle=2)
    >>> running.forecast(np.array(0), np.array(79), np.array([1, 2])).round().tolist()
    [10.0, 30.0]
    """
    states = np.empty((4, *demand.shape), np.float32)
    # Weekdays are remembered for more cycles than years are, since there are more to learn from.
    memory, fading = (1 - 1 / 14, 1 - 1 / 200) if cycle == 7 else (1 - 1 / 3, 1 - 1 / (4 * cycle))

    def work(rows: slice) -> None:
        level, trend, season, trust = states[:, rows]
        block = packed(demand[rows])
        _follow_season(block, cycle, memory, fading, season, trust)
        _follow_level(block, cycle, season, trust, level, trend)

    in_blocks(work, len(demand), 512)
    return Running(states[0], states[1], states[2], states[3], cycle)


@kernel
def _follow_season(
    demand: Floats, cycle: int, memory: float, fading: float, season: Floats, trust: Floats
) -> None:
    """A factor is discounted demand at its place over the discounted mean of the cycles that ended there."""
    sold, usual = np.empty(cycle), np.empty(cycle)
    for row in range(len(demand)):
        for place in range(cycle):
            sold[place], usual[place] = 0.0, 0.0
        total, count, age, place, came_true, promised = 0.0, 0, 0, 0, 0.0, 0.0
        for t in range(demand.shape[1]):
            value = demand[row, t]
            if t >= cycle and not np.isnan(demand[row, t - cycle]):
                total, count = total - demand[row, t - cycle], count - 1
            if not np.isnan(value):
                total, count, age = total + value, count + 1, age + 1
                if 2 * age > cycle and total > 1e-9:
                    mean = total / count
                    departure = season[row, t - cycle] if t >= cycle else 0.0
                    came_true = came_true * fading + departure * (value - mean)
                    promised = promised * fading + departure * departure * mean
                    sold[place], usual[place] = sold[place] * memory + value, usual[place] * memory + mean
            season[row, t] = sold[place] / usual[place] - 1 if usual[place] > 0 else 0.0
            trust[row, t] = min(max(came_true / promised, 0.0), 1.0) if promised > 0 else 0.0
            place = place + 1 if place + 1 < cycle else 0


@kernel
def _follow_level(
    demand: Floats, cycle: int, season: Floats, trust: Floats, level: Floats, trend: Floats
) -> None:
    work, phi, keep, tiny = (
        np.empty(4 * _SETS, np.float32),
        np.float32(PHI),
        np.float32(0.98),
        np.float32(1e-15),
    )
    for row in range(len(demand)):
        for k in range(4 * _SETS):
            work[k] = 0.0 if k < _WEIGHT else 1 / _SETS
        seen, now, slope = 0, np.float32(np.nan), np.float32(np.nan)
        for t in range(demand.shape[1]):
            if not np.isnan(demand[row, t]):
                factor = np.float32(1 + trust[row, t - 1] * season[row, t - cycle] if t >= cycle else 1.0)
                value, gain = np.float32(demand[row, t]), np.float32(1 / max(float(factor), LOWEST_FACTOR))
                warm, later = np.float32(1 / (seen + 1)), np.float32(seen > 0)
                seen, now, slope = seen + 1, np.float32(0), np.float32(0)
                for k in range(_SETS):
                    step = phi * work[_TREND + k]
                    error = value - (work[_LEVEL + k] + step) * factor
                    moved = work[_LEVEL + k] + step + max(_ALPHAS[k], warm) * error * gain
                    step += _BETAS[k] * error * gain * later
                    work[_LEVEL + k] = moved if abs(moved) > tiny else np.float32(0)
                    work[_TREND + k] = step if abs(step) > tiny else np.float32(0)
                    work[_LOSS + k] = work[_LOSS + k] * keep + error * error * later + tiny
                if seen % 4 == 0:
                    _reweigh(work)
                for k in range(_SETS):
                    now += work[_WEIGHT + k] * work[_LEVEL + k]
                    slope += work[_WEIGHT + k] * work[_TREND + k]
            level[row, t], trend[row, t] = now, slope


@kernel
def _reweigh(work: Floats) -> None:
    """Weights fall with the 16th power of the loss, as Akaike weights do over some thirty periods."""
    least, total = work[_LOSS], np.float32(0)
    for k in range(_SETS):
        least = min(least, work[_LOSS + k])
    for k in range(_SETS):
        work[_WEIGHT + k] = max(least / work[_LOSS + k], np.float32(0.2)) ** 16
        total += work[_WEIGHT + k]
    for k in range(_SETS):
        work[_WEIGHT + k] /= total
