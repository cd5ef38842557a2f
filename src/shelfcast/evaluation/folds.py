"""A forecast made at a past cut-off, beside what then happened."""

import hashlib
from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, widen
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel

MIN_DAYS, MIN_PERIODS = 56, 12  # that the backtests span, if the history can spare them
MANY_SERIES = 200
MAX_HELD_OUT = 4000  # series: more would cost as much as the forecast, and hardly move a weight or a band
FEW_OUTCOMES, MANY_OUTCOMES = (
    300,
    200_000,
)  # of one origin: up to the first there are six, past the second one


@dataclass(frozen=True, eq=False)
class Fold:
    """``actual`` is series by periods ahead, and NaN where there is nothing to score."""

    history: Panel
    forecast: Forecast
    actual: Floats
    seconds: float = 0.0

    @classmethod
    def from_forecast(cls, panel: Panel, history: Panel, forecast: Forecast, seconds: float = 0.0) -> "Fold":
        """Score the series that had sold by the cut-off. Zeros before a launch are no history."""
        actual = widen(panel.actual_in(slice(len(history.periods), None)), forecast.horizon)
        sold = (history.sales > 0).any(axis=1, keepdims=True)
        return cls(history, forecast, np.where(sold, actual, np.nan), seconds)

    @property
    def cutoff(self) -> int:
        """The number of periods that the forecast could see."""
        return len(self.history.periods)

    def rows_in(self, panel: Panel) -> Ints:
        """The row of each of its series in the panel, of which it may hold a sample."""
        return np.flatnonzero(pl.Series(panel.ids).is_in(self.history.ids))


def cutoffs(periods: int, horizon: int, count: int) -> list[int]:
    """Up to ``count`` rising cut-offs, a horizon apart, that leave half of the history to learn from.

    >>> cutoffs(40, 8, 3), cutoffs(10, 8, 3), cutoffs(2, 1, 3)
    ([20, 26, 32], [5, 6, 7], [])
    """
    earliest = max((periods + 1) // 2, 2)
    if periods <= earliest:
        return []
    latest = max(periods - horizon, min(earliest + count - 1, periods - 1))
    step = max(1, min(horizon, (latest - earliest) // max(count - 1, 1)))
    return sorted(range(latest, earliest - 1, -step)[:count])


def holdout_sample(panel: Panel) -> Panel:
    """The series on which a model is tried before its final fit: all, or `MAX_HELD_OUT` of them.

    They are drawn by their keys, so the sample stays nearly the same as other series come and go.
    """
    if len(panel) <= MAX_HELD_OUT:
        return panel
    draws = [hashlib.blake2b(name.encode(), digest_size=8).digest() for name in panel.ids]
    return panel.select(np.sort(np.frombuffer(b"".join(draws), "<u8").argsort()[:MAX_HELD_OUT]))


def holdout_origins(panel: Panel, horizon: int, holdout: int = 0, brief: bool = False) -> list[int]:
    """The numbers of periods from which a model is tried before its final fit.

    The fewer the series, the more origins it takes to see enough errors. If ``brief``, many series have one.
    """
    periods = len(panel.periods)
    count = 1 if len(panel) * horizon > MANY_OUTCOMES else 3 if len(panel) * horizon > FEW_OUTCOMES else 6
    span = max(holdout, horizon + max(horizon // 2 if count == 3 else horizon // 4, 1) * (count - 1))
    if count > 1:  # a few weeks may be all calm, or all Christmas
        span = max(span, min(panel.freq.periods_in(MIN_DAYS, at_least=MIN_PERIODS), periods // 6))
        count = max(count, min(span // horizon, 6))
    first = max(periods - span, (periods + 1) // 2, 2)
    if first >= periods:
        return []
    last = max(periods - horizon, min(first + count - 1, periods - 1))
    origins = np.unique(np.linspace(first, last, count).round())
    return list(map(int, origins[:1] if brief and len(panel) >= MANY_SERIES else origins))
