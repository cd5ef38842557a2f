"""What a series' latest periods look like once its plan, calendar and likeliest season are taken out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.compiled import kernel
from shelfcast.core.periods import Freq
from shelfcast.models.ml.prior.history import (
    TINY,
    USUAL,
    as_float32,
    decay,
    half_lives,
    local_level,
    weighted_mean,
)

# The latest known periods that are summarised, and the periods in a block of them. Twelve blocks are shown.
SPANS = {Freq.DAY: (336, 7), Freq.WEEK: (96, 2)}
OTHER_SPANS = (48, 2)
SHOWN_PERIODS, SHOWN_BLOCKS = 8, 12
SHARES = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 1.0)  # at which the sizes of sales are shown
FLOOR = 0.01  # of the level, added before a logarithm is taken


@dataclass(frozen=True, eq=False)
class Recent:
    """The known periods of each series, closed up and ending in the last column.

    ``expected`` is the usual level times each period's factors, and ``spread`` is the usual relative error.
    """

    freq: Freq
    sold: Floats
    expected: Floats
    spread: Floats

    @classmethod
    def from_history(cls, freq: Freq, sold: Floats, expected: Floats, spread: Floats) -> "Recent":
        closed_up = np.zeros((2, len(sold), SPANS.get(freq, OTHER_SPANS)[0]), np.float32)
        _close_up(as_float32(sold), as_float32(expected), closed_up)
        return cls(freq, closed_up[0], closed_up[1], spread)

    @cached_property
    def known(self) -> Floats:
        return (self.expected > 0).astype(np.float32)

    def weights(self, nth: int) -> Floats:
        return decay(self.sold.shape[1], half_lives(self.freq)[nth])

    def relative(self, values: Floats) -> Floats:
        """Ratios to the usual level, as logarithms in units of the series' usual error."""
        spread = self.spread.reshape(-1, *[1] * (values.ndim - 1))
        return np.asarray(np.arcsinh(np.log((values + FLOOR) / (1 + FLOOR)) / spread))

    @cached_property
    def sizes(self) -> Floats:
        """Series by `SHARES`: the quantiles of the sales over what was expected, where there were any."""
        span = self.sold.shape[1] // 2
        sold = self.sold[:, -span:]
        ordered = np.sort(np.where(sold > 0, sold / (self.local[:, -span:] + TINY), np.inf), axis=1)
        ranks = np.rint(((sold > 0).sum(axis=1, keepdims=True) - 1).clip(0) * np.array(SHARES)).astype(int)
        return np.asarray(np.nan_to_num(np.take_along_axis(ordered, ranks, axis=1), posinf=1.0))

    @cached_property
    def local(self) -> Floats:
        """The size of sale that each period's neighbours lead one to expect."""
        span = 4 * int(half_lives(self.freq)[USUAL])
        return local_level(self.sold, self.expected * (self.sold > 0), span) * self.expected

    @cached_property
    def robust_level(self) -> Floats:
        """The usual level with the largest sales lowered, as a share of that level."""
        capped = np.minimum(self.sold, self.local * self.sizes[:, SHARES.index(0.75), None])
        return np.asarray(capped @ self.weights(USUAL) / (self.expected @ self.weights(USUAL) + TINY))

    @cached_property
    def shift(self) -> tuple[Floats, Floats, Floats]:
        """The likeliest recent change of level: the level since, its log likelihood ratio, and its age."""
        found = np.zeros((3, len(self.sold)), np.float32)
        _find_shifts(self.sold, self.expected, 3 * int(half_lives(self.freq)[USUAL]), found)
        return found[0], found[1], found[2]

    def trend(self, nth: int) -> Floats:
        """The relative change in a period, by least squares with weights of the ``nth`` half-life."""
        weights, time = self.weights(nth), np.arange(1 - self.sold.shape[1], 1, dtype=np.float32)
        exposure, first, second = (self.expected @ (weights * time**power) for power in range(3))
        units, middle = self.sold @ weights, first / (exposure + TINY)
        moved = (self.sold @ (weights * time) - units * middle) / (units + FLOOR * exposure + TINY)
        return np.asarray(moved / (second / (exposure + TINY) - middle**2 + 1))

    def features(self) -> Iterator[Floats]:
        """Columns, or blocks of columns, that describe each series."""
        yield from self._course()
        yield from self._sales()
        yield from self._persistence()
        level, evidence, age = self.shift
        yield from (self.relative(level), np.arcsinh(evidence / 4), np.log1p(age) / 2)
        yield self.relative(self.robust_level)
        for nth in range(USUAL - 1, USUAL + 2):
            yield np.arcsinh(self.trend(nth) * half_lives(self.freq)[nth] / self.spread * 4)

    def _course(self) -> Iterator[Floats]:
        block = SPANS.get(self.freq, OTHER_SPANS)[1]
        for size, count in ((1, SHOWN_PERIODS), (block, SHOWN_BLOCKS), (8 * block, 3)):
            sold, expected = (_blocks(v[:, -size * count :], size) for v in (self.sold, self.expected))
            yield self.relative(sold / (expected + TINY)) * (expected > 0) / 2

    def _sales(self) -> Iterator[Floats]:
        selling = (self.sold > 0).astype(np.float32)
        for nth in range(1, 6):
            sales, periods = selling @ self.weights(nth), self.known @ self.weights(nth)
            yield np.log((sales + 0.05) / (periods - sales + 0.05).clip(0.05)) / 4
        yield self.relative(self.sizes) / 2
        yield np.log(self.sizes[:, [1, 3, 5, 7]] + FLOOR)
        count, time = selling.sum(axis=1), np.arange(selling.shape[1], dtype=np.float32)
        latest = np.maximum.accumulate(selling * time, axis=1)
        gaps = (time[1:] - latest[:, :-1]) * selling[:, 1:] * (latest[:, :-1] > 0)
        usual, silence = (gaps.sum(axis=1) + 1) / count.clip(1), time[-1] - latest[:, -1]
        yield np.log((np.vecdot(gaps, gaps) + 2 * usual**2) / count.clip(1) / usual**2)
        yield from (np.log1p(silence) / 2, np.log1p(silence / usual), np.log1p(silence / (gaps.max(1) + 1)))
        recent_size = weighted_mean(self.sold, selling * self.weights(USUAL))
        yield np.log(recent_size + FLOOR)
        yield np.log(np.take_along_axis(self.sold, latest[:, -1:].astype(np.int64), axis=1) + FLOOR)
        yield from (np.log(self.sold.max(axis=1) + FLOOR) / 2, np.log1p(weighted_mean(self.sold**2, selling)))

    def _persistence(self) -> Iterator[Floats]:
        """How far sums over short and long blocks differ from the block before, against single periods."""
        first, block = None, SPANS.get(self.freq, OTHER_SPANS)[1]
        for size in (1, block, 2 * block, 4 * block, 8 * block):
            sold, expected = _blocks(self.sold, size), _blocks(self.expected, size)
            rate = sold / (expected + TINY)
            weights = decay(sold.shape[1] - 1, half_lives(self.freq)[USUAL + 1] / size)
            weights = weights * np.minimum(expected[:, 1:], expected[:, :-1])
            scatter = weighted_mean(np.diff(np.sqrt(rate)) ** 2, weights) + 1e-6
            scatter = np.log(scatter / (weighted_mean(rate[:, 1:], weights) + FLOOR)) / 2
            first = scatter if first is None else first
            yield (scatter / 3 + 0.5 if size == 1 else scatter - first) * (weights.sum(axis=1) > 0)
        errors = np.sqrt(self.sold) - np.sqrt(
            self.expected * local_level(self.sold, self.expected, 8 * block)
        )
        errors = (errors - weighted_mean(errors, self.known)[:, None]) * self.known
        errors *= np.sqrt(self.weights(USUAL + 1))
        variance = np.vecdot(errors, errors) + 1e-9
        for lag in (1, 2, 3):
            yield 2 * np.vecdot(errors[:, lag:], errors[:, :-lag]) / variance
        yield np.arcsinh(np.vecdot(errors**2, errors) / variance * np.sqrt(self.known.sum(1) / variance))


def _blocks(values: Floats, size: int) -> Floats:
    return values if size == 1 else values.reshape(len(values), -1, size) @ np.ones(size, np.float32)


@kernel
def _close_up(sold: Floats, expected: Floats, out: Floats) -> None:
    for row in range(len(sold)):
        at = out.shape[2]
        for t in range(sold.shape[1] - 1, -1, -1):
            if expected[row, t] > 0 and at > 0:
                at -= 1
                out[0, row, at], out[1, row, at] = sold[row, t], expected[row, t]


@kernel
def _find_shifts(sold: Floats, expected: Floats, reach: int, found: Floats) -> None:
    """Split the last two reaches where a quasi-Poisson model with two levels fits best."""
    count = sold.shape[1]
    for row in range(len(sold)):
        units, exposure, scatter, pairs = 1e-6, 1e-6, 1e-6, 1e-3
        for t in range(max(count - 2 * reach, 1), count):
            units, exposure = units + sold[row, t], exposure + expected[row, t]
            if expected[row, t - 1] > 0:
                both, share = sold[row, t] + sold[row, t - 1], expected[row, t]
                share /= expected[row, t] + expected[row, t - 1]
                scatter += (sold[row, t] - both * share) ** 2
                pairs += both * share * (1 - share)
        level, best, age, since, exposed = units / exposure, 0.0, 2 * reach, 0.0, 0.0
        for back in range(1, min(reach, count - 1) + 1):
            if expected[row, count - back - 1] <= 0:
                break
            since, exposed = since + sold[row, count - back], exposed + expected[row, count - back]
            before = max(units - since, 1e-6)
            gain = since * np.log((since + 1e-6) / exposed) - units * np.log(units / exposure)
            gain += before * np.log(before / max(exposure - exposed, 1e-6))
            if gain > best:
                level, best, age = since / exposed, gain, back
        found[0, row], found[1, row], found[2, row] = level, best / (scatter / pairs + 1e-4), age
