"""Regression of demand on drivers within stretches of a series.

Each stretch has a level of its own, so trends and differences between series drop out. The model is
log-linear with negative binomial variance, and is fitted by reweighted least squares.
"""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, evenly, group_sums, known_mean, ratio
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.smoothing import Spans

MOST_CELLS = 100_000
OVERDISPERSION = 0.1


@dataclass(frozen=True, eq=False)
class Equations:
    """For each stretch, the slope and the curvature of the log likelihood in the effects."""

    slope: Floats
    curvature: Floats

    def of_groups(self, groups: Ints) -> "Equations":
        return Equations(group_sums(self.slope, groups), group_sums(self.curvature, groups))


@dataclass(frozen=True, eq=False)
class Stretches:
    """Evenly spread stretches with sales in them. ``periods`` and ``counts`` are stretches by periods."""

    series: Ints
    periods: Ints
    counts: Floats
    weekdays: Floats  # a column for each, in daily data

    @classmethod
    def of(cls, panel: Panel) -> "Stretches":
        length = min(2 * Spans.of(panel.freq).window, len(panel.periods))
        skipped = len(panel.periods) % length
        series, nth = np.nonzero((panel.demand[:, skipped:] > 0).reshape(len(panel), -1, length).any(axis=2))
        chosen = evenly(np.arange(len(series)), MOST_CELLS // length)
        series, periods = series[chosen], skipped + nth[chosen, None] * length + np.arange(length)
        demand = panel.demand[series[:, None], periods]
        counts = demand / np.where(panel.whole[series], 1, known_mean(demand) / 20)[:, None]
        weekdays = np.eye(7, 7 * (panel.freq is Freq.DAY), dtype=np.float32)[
            panel.periods.weekdays()[periods]
        ]
        return cls(series, periods, counts, weekdays)

    def __len__(self) -> int:
        return len(self.series)

    def cells(self, values: Floats) -> Floats:
        """A driver in the stretches. ``values`` may have one row for all series."""
        return values[self.series[:, None] * (len(values) > 1), self.periods]

    def column(self, values: Floats) -> Floats:
        """A numeric driver as a regressor: stretches by periods by 1."""
        cells = self.cells(values)
        return np.nan_to_num(cells - known_mean(cells)[:, None]).astype(np.float32)[..., None]

    def equations(self, columns: Floats, log_lift: Floats) -> Equations:
        """Newton's equations for the effects of ``columns``, around a present ``log_lift`` of each cell."""
        lift = np.exp(np.clip(log_lift, -10, 10)) * ~np.isnan(self.counts)
        counts, level = np.nan_to_num(self.counts), known_mean(self.counts / np.maximum(lift, 1e-9))[:, None]
        for _ in range(2):
            damping = 1 / (1 + OVERDISPERSION * level * lift)
            level = ratio((counts * damping).sum(axis=1), (lift * damping).sum(axis=1))[:, None]
        weight, miss = (level * lift * damping).astype(np.float32), (counts - level * lift) * damping
        centred = columns - weight[:, None] @ columns / weight.sum(axis=1)[:, None, None]
        dispersion = max(float(ratio(miss**2, weight, 0).sum() / (weight > 0).sum()), 1e-3)
        slope = (miss.astype(np.float32)[:, None] @ centred)[:, 0]
        return Equations(slope / dispersion, (centred * weight[..., None]).mT @ centred / dispersion)

    def common_effects(
        self, columns: Floats, prior_std: Floats, ceiling: Floats, offset: Floats | float = 0
    ) -> Floats:
        """One effect for each column, none above its ``ceiling``, with weekdays allowed for."""
        count, days = len(prior_std), self.weekdays.shape[2]
        columns = np.concatenate([columns, self.weekdays], axis=2)
        prior_std, ceiling = np.append(prior_std, np.ones(days)), np.append(ceiling, np.full(days, np.inf))
        effects, free = np.zeros(len(prior_std), np.float32), np.ones(len(prior_std), np.bool_)
        for _ in range(8):
            found = self.equations(columns, offset + columns @ effects)
            curvature = found.curvature.sum(axis=0) + np.diag(prior_std**-2.0)
            slope = found.slope.sum(axis=0) - effects / prior_std**2
            change = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
            size = np.abs(change / prior_std[free]).max(initial=0)
            effects[free] += change / max(1, size / 2)
            if (over := effects > ceiling).any():
                effects[over], free[over] = ceiling[over], False
            elif size < 0.01:
                break
        return effects[:count]
