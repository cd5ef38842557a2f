"""A panel as the prior reads it: units sold, and the exposure that they were sold in."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfcast.core.arrays import Bools, Floats, Ints, in_rows, own_rows, ratio
from shelfcast.core.compiled import kernel, packed
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.core.states import State

# The periods that are read. Older ones say little that the later ones do not.
MAX_PERIODS = {Freq.DAY: 1200, Freq.WEEK: 320, Freq.MONTH: 120, Freq.QUARTER: 48, Freq.YEAR: 40}
# The half-lives of the running levels, in periods. The fourth is the usual one.
HALF_LIVES = {Freq.DAY: (1.0, 3.5, 10, 28, 90, 400), Freq.WEEK: (0.5, 1.2, 3, 8, 24, 100)}
OTHER_HALF_LIVES = (0.5, 1.2, 3, 6, 15, 50)
USUAL = 3
TINY = 1e-20
JUDGED_DAYS, BLOCK_DAYS = 730, 7  # the span and the steps in which series are compared with each other
as_float32 = partial(packed, dtype=np.float32)  # all the prior's kernels are compiled for this


@dataclass(frozen=True, eq=False)
class ExposureHistory:
    """Arrays are float32, series by periods. The lifts and ``closed`` run on through the horizon.

    sold:        demand, and 0 where it is not known.
    known:       1 from the first sale on, in periods that show demand.
    silent:      1 where a series on sale sold nothing, and that was not taken for its demand.
    price_lift:  the logarithm of what prices multiply demand by, against the recent past,
    other_lift:  and the same for promotions, events and all other drivers.
    closed:      the days off that do not come every week.
    waited:      the periods before the first sale in which the series may have been on sale.
    scale:       the mean sale, by which ``sold`` has been divided so that any size of number is alike.
    unfilled:    the last periods in which no series shows demand, and which so say nothing against any one.
    """

    periods: Periods
    horizon: int
    sold: Floats
    known: Floats
    silent: Floats
    price_lift: Floats
    other_lift: Floats
    closed: Bools
    waited: Floats
    scale: Floats
    is_integer: Bools
    unfilled: int

    @classmethod
    def from_panel(
        cls, panel: Panel, horizon: int, price_lift: Floats, other_lift: Floats
    ) -> "ExposureHistory":
        skipped = max(len(panel.periods) - MAX_PERIODS[panel.freq], 0)
        periods = replace(panel.periods, first=panel.periods.date_of(skipped))
        demand, states, suspected = (
            each[:, skipped:] for each in (panel.demand, panel.states, panel.suspected)
        )
        sold, known, silent = (np.empty(demand.shape, np.float32) for _ in range(3))
        prices, others = (np.empty((len(panel), demand.shape[1] + horizon), np.float32) for _ in range(2))
        scale, waited = np.empty((2, len(panel)))
        recency = decay(demand.shape[1], half_lives(panel.freq)[USUAL + 1])

        def fill(rows: slice) -> None:
            selling = demand[rows] > 0
            begun, units = np.logical_or.accumulate(selling, axis=1), np.fmax(demand[rows], 0)
            scale[rows], waited[rows] = ratio(units.sum(axis=1), selling.sum(axis=1), 1), (~begun).sum(axis=1)
            sold[rows], known[rows] = units / scale[rows, None], begun & ~np.isnan(demand[rows])
            silent[rows] = ((states[rows] == State.UNKNOWN) | suspected[rows]) & begun
            recent = known[rows] * recency + np.float32(TINY)
            for centred, given in (prices, price_lift), (others, other_lift):
                lift = own_rows(given, rows)[:, skipped:].astype(np.float32, copy=False)
                centred[rows] = lift - weighted_mean(lift[:, :-horizon], recent)[:, None]

        in_rows(fill, demand)
        unfilled = int(np.flip(known.any(axis=0)).argmax())
        silent[:, demand.shape[1] - unfilled :] = 0
        launch = np.nan_to_num(panel.listing("launch_date") - skipped).clip(0)
        return cls(
            periods=periods.resized(demand.shape[1]),
            horizon=horizon,
            sold=sold,
            known=known,
            silent=silent,
            price_lift=prices,
            other_lift=others,
            closed=_days_off(panel, horizon)[:, skipped:],
            waited=np.maximum(waited - launch, 0).astype(np.float32),
            scale=scale,
            is_integer=panel.is_integer,
            unfilled=unfilled,
        )

    def __len__(self) -> int:
        return len(self.sold)

    @property
    def freq(self) -> Freq:
        return self.periods.freq

    @property
    def count(self) -> int:
        return len(self.periods)

    def with_zeros(self, expected: Bools) -> "ExposureHistory":
        """The history with its silences taken for zeros where they were ``expected``."""
        return replace(self, known=self.known + self.silent * expected, silent=self.silent * ~expected)

    def residuals(self) -> Floats:
        """Each series' weeks or longer periods against its yearly level, scaled so that all count alike."""
        size = min(self.freq.periods_in(BLOCK_DAYS), self.count)
        count = min(self.count, self.freq.periods_in(JUDGED_DAYS, at_least=24)) // size * size
        exposure = self.known * np.exp((self.price_lift + self.other_lift)[:, : self.count])
        sold, exposure = (v[:, -count:].reshape(len(self), -1, size).sum(2) for v in (self.sold, exposure))
        level, seen = local_level(sold, exposure, self.freq.periods_in(365, 5) // size), exposure > 0
        left = np.sqrt(sold) - np.sqrt(exposure * level)
        left = (left - left.sum(axis=1, keepdims=True) / (seen.sum(axis=1, keepdims=True) + TINY)) * seen
        return np.asarray(left / (np.sqrt(np.vecdot(left, left))[:, None] + 1e-6))

    def select(self, rows: Ints | slice) -> "ExposureHistory":
        arrays: dict[str, Any] = {
            name: own_rows(v, rows) for name, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, **arrays)


def half_lives(freq: Freq) -> tuple[float, ...]:
    return HALF_LIVES.get(freq, OTHER_HALF_LIVES)


def decay(count: int, half_life: float) -> Floats:
    """Weights that halve with each ``half_life`` back from the last period.

    >>> decay(3, 1).tolist()
    [0.25, 0.5, 1.0]
    """
    return np.exp2(np.maximum(np.arange(1 - count, 1) / half_life, -30)).astype(np.float32)


def weighted_mean(values: NDArray[Any], weights: Floats) -> Floats:
    """Along the last axis; 0 where there is no weight."""
    return np.asarray(np.vecdot(weights, values) / (weights.sum(axis=-1) + np.float32(TINY)))


def local_level(sold: Floats, exposure: Floats, span: int) -> Floats:
    """Sales over exposure in the ``span`` periods around each. At the ends the window stays whole.

    >>> local_level(np.array([[1.0, 2, 6, 1]]), np.ones((1, 4)), 3).tolist()
    [[3.0, 3.0, 3.0, 3.0]]
    """
    level = np.empty(sold.shape, np.float32)
    sold, exposure, span = as_float32(sold), as_float32(exposure), min(span, sold.shape[1])
    in_rows(lambda rows: _local_level(sold[rows], exposure[rows], span, level[rows]), level)
    return level


def _days_off(panel: Panel, horizon: int) -> Bools:
    closed = np.zeros((len(panel), len(panel.periods) + horizon), np.bool_)
    for driver in panel.drivers_of(Kind.OPEN):
        closed |= (panel.filled(driver, horizon) == 0) & (driver.usual(panel.periods, horizon) != 0)
    return closed


@kernel
def _local_level(sold: Floats, exposure: Floats, span: int, level: Floats) -> None:
    count = sold.shape[1]
    sums, exposed = np.zeros(count + 1), np.zeros(count + 1)
    for row in range(len(sold)):
        for t in range(count):
            sums[t + 1], exposed[t + 1] = sums[t] + sold[row, t], exposed[t] + exposure[row, t]
        for t in range(count):
            start = min(max(t - span // 2, 0), count - span)
            level[row, t] = (sums[start + span] - sums[start]) / (
                exposed[start + span] - exposed[start] + 1e-9
            )
