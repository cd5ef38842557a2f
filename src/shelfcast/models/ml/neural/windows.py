"""Stretches of history for networks that read a sequence, each serving several forecasts.

A window is one series over ``lookback`` periods, and the origins of its rows lie anywhere in the later half.
One pass over it so gives several losses. Its values are relative to running means and to nothing later,
which lets every position be an origin.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio, widen
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.core.states import State
from shelfcast.features.baseline import Baseline
from shelfcast.features.rolling import delayed, log_ratio, smooth
from shelfcast.features.training_rows import FeatureRows, training_rows
from shelfcast.models.ml.neural.encoding import Batch, padded
from shelfcast.models.ml.neural.scaling import Scaling

ROWS_PER_WINDOW = 8


class Windows(NamedTuple):
    """``history`` is windows by periods by channels. The others are windows by rows; ``places`` are the rows'
    origins within the window."""

    history: Floats
    places: Ints
    rows: Batch


@dataclass(frozen=True, eq=False)
class WindowLayout:
    """Which of a table's rows (``members``) each window serves. Where not ``filled``, a member is padding."""

    series: Ints
    periods: Ints
    members: Ints
    filled: Bools
    places: Ints

    @classmethod
    def from_rows(
        cls, rows: FeatureRows, history: int, lookback: int, apart: Bools | bool = False
    ) -> "WindowLayout":
        """Rows that are ``apart`` share no window with the others.

        >>> rows = FeatureRows(np.array([0, 0, 1]), np.array([9, 8, 9]), np.ones(3, int))
        >>> layout = WindowLayout.from_rows(rows, 10, 4)
        >>> layout.periods.tolist(), layout.places[0, :2].tolist()
        ([[6, 7, 8, 9], [6, 7, 8, 9]], [3, 2])
        """
        ends = _window_ends(rows.origin, history, lookback)
        keys = (rows.series * history + ends) * 2 + apart
        order = np.argsort(keys, kind="stable")
        slot = (np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])) % ROWS_PER_WINDOW
        first, window = order[slot == 0], np.cumsum(slot == 0) - 1
        members = np.repeat(first[:, None], ROWS_PER_WINDOW, axis=1)
        filled = np.zeros(members.shape, np.bool_)
        members[window, slot], filled[window, slot] = order, True
        periods = ends[first, None] + np.arange(1 - lookback, 1)
        places = (rows.origin[members] - periods[:, :1]).astype(np.int32)
        return cls(rows.series[first], periods, members, filled, places)

    def history(self, baseline: Baseline) -> Floats:
        """Windows by periods by channels, NaN where nothing is known."""
        before, periods = self.periods < 0, np.maximum(self.periods, 0)
        channels = [
            np.where(before, np.nan, values[self.series[:, None] * (len(values) > 1), periods]).astype(
                np.float32
            )
            for values in _channels(baseline)
        ]
        shown = (~np.isnan(channels[0])).astype(np.float32)
        spare = [np.zeros_like(shown)] * (padded(len(channels) + 1, 8) - len(channels) - 1)
        return np.stack([*channels, shown, *spare], axis=-1)

    def windows(self, history: Floats, scaling: Scaling, batch: Batch) -> Windows:
        rows = Batch._make(values[self.members] for values in batch)
        return Windows(scaling.apply(history), self.places, rows._replace(weight=rows.weight * self.filled))

    def by_row(self, values: Floats) -> Floats:
        """Results for all members, window by window, put back in the order of the table's rows."""
        out = np.empty((int(self.filled.sum()), *values.shape[1:]), values.dtype)
        out[self.members[self.filled]] = values[self.filled.ravel()]
        return out


def rows_in_windows(
    lookback: int, panel: Panel, horizon: int, most: int, random: np.random.Generator
) -> FeatureRows:
    """`training_rows`, but in groups that share a window."""
    drawn, history = training_rows(panel, horizon, most, random), len(panel.periods)
    leaders = np.arange(len(drawn)) // ROWS_PER_WINDOW * ROWS_PER_WINDOW
    series, ends = drawn.series[leaders], _window_ends(drawn.origin[leaders], history, lookback)
    first = np.maximum(ends - _span(lookback) + 1, (~np.isnan(panel.demand)).argmax(axis=1)[series])
    origin = random.integers(first, np.minimum(ends, history - 2), endpoint=True)
    return FeatureRows(series, origin, 1 + random.integers(np.minimum(horizon, history - 1 - origin)))


def _span(lookback: int) -> int:
    return max(lookback // 2, 1)


def _window_ends(origin: Ints, history: int, lookback: int) -> Ints:
    """Counted back from the last period, so that a real forecast always has a whole window behind it."""
    return origin + (history - 1 - origin) % _span(lookback)


def _channels(baseline: Baseline) -> Iterator[Floats]:
    """Series by periods, or one row for all: sales, then every driver."""
    panel, long = baseline.panel, baseline.lookback.long
    # A suspected stock-out looked like plain zeros at the time.
    demand = (
        baseline.demand
        if baseline.provisional is None
        else np.where(baseline.provisional, 0, baseline.demand)
    )
    before = np.where(np.isnan(earlier := delayed(baseline.level, 1)), baseline.level, earlier)
    yield log_ratio(demand, before)
    yield np.minimum(demand / before, 10)
    yield np.where(np.isnan(demand), np.nan, demand == 0)
    yield np.log(baseline.level / before)
    for role, values in baseline.drivers.items():
        past = widen(values, len(panel.periods))
        if role.labels:
            yield 1.0 * (past > 0)
        elif role.is_price:
            yield past - smooth(past, long)
        elif role.known:
            yield past
        else:
            past = np.where(panel.states == State.CLOSED, np.nan, past)
            yield np.arcsinh(2 * ratio(past - smooth(past, long), smooth(np.abs(past), long)))
            if role.kind is Kind.TRAFFIC:
                conversion = ratio(panel.demand, past)
                yield log_ratio(conversion, smooth(conversion, long))
