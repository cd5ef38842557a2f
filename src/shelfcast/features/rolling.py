"""Running means that use nothing after the period they stand at."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, carry_forward, ratio
from shelfcast.core.compiled import kernel
from shelfcast.core.periods import Freq


@dataclass(frozen=True)
class Lookback:
    """How far back features look: six half-lives, shortest first, and a plain window, all in periods."""

    half_lives: tuple[float, ...]
    window: int

    @classmethod
    def from_freq(cls, freq: Freq) -> "Lookback":
        return {
            Freq.DAY: cls((1.5, 4, 10, 28, 90, 300), 28),
            Freq.WEEK: cls((1, 2, 4, 9, 26, 100), 13),
            Freq.MONTH: cls((1, 2, 4, 8, 18, 48), 12),
        }.get(freq, cls((0.7, 1.2, 2, 4, 8, 20), 8))

    @property
    def short(self) -> float:
        return self.half_lives[1]

    @property
    def medium(self) -> float:
        return self.half_lives[3]

    @property
    def long(self) -> float:
        return self.half_lives[4]


def smooth(values: Floats, half_life: float, cycle: int = 1, provisional: Bools | None = None) -> Floats:
    """The exponential mean up to each period, skipping NaN. With a ``cycle``, of the same place in it.

    A ``provisional`` period counts as a zero until the next number comes, and then as if it had been NaN:
    that is how a silence looked before it turned out to be a stock-out.

    >>> smooth(np.array([[4, np.nan, 1]]), half_life=1).tolist()
    [[4.0, 4.0, 2.0]]
    """
    out = np.empty(values.shape, np.float32)
    pending = np.zeros((0, 0), np.bool_) if provisional is None else np.require(provisional, None, ["C", "W"])
    _smooth(np.require(values, np.float32, ["C", "W"]), 0.5 ** (1 / half_life), cycle, pending, out)
    return out


@kernel
def _smooth(values: Floats, keep: float, cycle: int, provisional: Bools, out: Floats) -> None:
    for row in range(len(values)):
        for place in range(cycle):
            total, weight, zeros, faded = 0.0, 0.0, 0.0, 1.0
            for t in range(place, values.shape[1], cycle):
                if not np.isnan(values[row, t]):
                    total, weight, zeros, faded = keep * total + values[row, t], keep * weight + 1, 0.0, 1.0
                elif len(provisional) and provisional[row, t]:
                    zeros, faded = keep * zeros + 1, keep * faded
                out[row, t] = faded * total / (faded * weight + zeros) if weight else np.nan


def window_mean(values: Floats, width: int, ahead: int = 0) -> Floats:
    """The mean of the ``width`` periods that end ``ahead`` periods after each one, skipping NaN."""
    out = np.empty(values.shape, np.float32)
    _window_mean(np.require(values, np.float32, ["C", "W"]), width, ahead, out)
    return out


def centred_mean(values: Floats, width: int) -> Floats:
    """The mean of the ``width`` periods around each, skipping NaN. At the ends the window stays whole."""
    count = values.shape[1]
    ends = (np.arange(count) + (width - 1) // 2).clip(min(width, count) - 1, count - 1)
    return window_mean(values, width)[:, ends]


@kernel
def _window_mean(values: Floats, width: int, ahead: int, out: Floats) -> None:
    periods = values.shape[1]
    sums, counts = np.zeros(periods + 1), np.zeros(periods + 1)
    for row in range(len(values)):
        total, count = 0.0, 0.0
        for t in range(periods):
            if not np.isnan(values[row, t]):
                total, count = total + values[row, t], count + 1
            sums[t + 1], counts[t + 1] = total, count
        for t in range(periods):
            start, stop = min(max(t + ahead + 1 - width, 0), periods), min(t + ahead + 1, periods)
            known = counts[stop] - counts[start]
            out[row, t] = max(sums[stop] - sums[start], 0.0) / known if known else np.nan


def delayed(values: Floats, periods: int) -> Floats:
    """Each period's value from so many periods earlier."""
    out = np.full(values.shape, np.nan, np.float32)
    out[:, periods:] = values[:, : max(values.shape[1] - periods, 0)]
    return out


def periods_since(happened: Bools) -> Floats:
    """Periods since the last true one, 0 in that period itself; NaN before the first."""
    now = np.arange(happened.shape[1], dtype=np.float32)
    return now - carry_forward(np.where(happened, now, np.nan))


def log_ratio(top: Floats, bottom: Floats | float) -> Floats:
    """The logarithm of a ratio of sales, kept finite where the top is zero."""
    return np.asarray(np.log(ratio(top, bottom) + 0.1))
