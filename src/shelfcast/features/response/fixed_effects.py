"""Regression of demand on drivers within segments of a series.

Each segment has a level and a trend of its own, so that neither a dear slow seller nor a fading item that is
marked down passes for a price effect. The model is log-linear with negative binomial variance, and is
fitted by iteratively reweighted least squares (Nelder and Wedderburn, 1972).
"""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, evenly, group_sums, known_mean, ratio
from shelfcast.core.compiled import kernel
from shelfcast.core.panel import Panel
from shelfcast.core.periods import YEAR_DAYS, Freq, Periods

MAX_CELLS = 100_000
OVERDISPERSION = 0.1  # the variance is the mean plus this share of its square
CALENDAR_STD = 0.7  # of the effect of a weekday or a yearly wave, before any sales
# The priors of all effects but prices have heavy tails, as Student's t with this freedom. So a holiday on
# which the shop shuts keeps that effect to itself, and does not pass it to a column that says "holiday".
PRIOR_FREEDOM = 3.0
SEGMENT_DAYS, MIN_SEGMENT = 91, 12  # short enough for a season or a life cycle to be nearly a straight line
RAMP_DAYS = 10  # over which a launch builds up to two thirds of its pace
AGE_WEIGHT = 3.0  # widens the prior of the life cycle against that of the calendar, as it can be steep
TREND_PRECISION = 0.25  # of the change in log demand over a segment, before any sales: slow sellers need it


@dataclass(frozen=True, eq=False)
class Equations:
    """For each segment, the gradient and the negative Hessian of the log likelihood in the effects."""

    gradient: Floats
    hessian: Floats

    def of_groups(self, groups: Ints) -> "Equations":
        return Equations(group_sums(self.gradient, groups), group_sums(self.hessian, groups))


@dataclass(frozen=True, eq=False)
class FixedEffectsGLM:
    """Evenly spread segments with sales in them. ``periods`` and ``counts`` are segments by periods."""

    series: Ints
    periods: Ints
    counts: Floats
    calendar: Floats  # the `calendar_columns` of each cell, and those of its age

    @classmethod
    def from_panel(cls, panel: Panel) -> "FixedEffectsGLM":
        count = max(round(len(panel.periods) / panel.freq.periods_in(SEGMENT_DAYS, MIN_SEGMENT)), 1)
        length = len(panel.periods) // count
        skipped = len(panel.periods) % length
        series, nth = np.nonzero((panel.demand[:, skipped:] > 0).reshape(len(panel), -1, length).any(axis=2))
        chosen = evenly(np.arange(len(series)), MAX_CELLS // length)
        series, periods = series[chosen], skipped + nth[chosen, None] * length + np.arange(length)
        demand = panel.demand[series[:, None], periods]
        last_sale = len(panel.periods) - 1 - (panel.demand[:, ::-1] > 0).argmax(axis=1)
        # The silence of an item that has gone says nothing of its last price.
        demand[panel.dormant[series, None] & (periods > last_sale[series, None])] = np.nan
        counts = demand / np.where(panel.is_integer[series], 1, known_mean(demand) / 20)[:, None]
        controls = calendar_columns(panel.periods)[periods], age_columns(panel, series, periods)
        return cls(series, periods, counts, np.concatenate(controls, axis=2, dtype=np.float32))

    def __len__(self) -> int:
        return len(self.series)

    def cells(self, values: Floats) -> Floats:
        """A driver in the segments. ``values`` may have one row for all series."""
        return values[self.series[:, None] * (len(values) > 1), self.periods]

    def column(self, values: Floats) -> Floats:
        """A numeric driver as a regressor: segments by periods by 1."""
        cells = self.cells(values)
        return np.nan_to_num(cells - known_mean(cells)[:, None]).astype(np.float32)[..., None]

    def equations(self, columns: Floats, log_lift: Floats, summed: bool = False) -> Equations:
        """Newton's equations for the effects of ``columns``, around a present ``log_lift`` of each cell.

        If ``summed``, all segments give one set of equations, which is much quicker.
        """
        weight, miss = np.empty((2, *self.counts.shape), np.float32)
        time = np.linspace(-0.5, 0.5, self.counts.shape[1], dtype=np.float32)
        _fit_lines(self.counts, np.exp(np.clip(log_lift, -10, 10), dtype=np.float64), time, weight, miss)
        total = weight.sum(axis=1, keepdims=True)
        time = time - (weight @ time)[:, None] / total
        precision = (weight * time**2).sum(axis=1, keepdims=True) + np.float32(TREND_PRECISION)
        # What each segment's own level and trend explain of the columns is taken out of the equations.
        sums = np.stack([weight / np.sqrt(total), weight * time / np.sqrt(precision), miss], axis=1) @ columns
        gradient, lines = (
            sums[:, 2] - sums[:, 0] * miss.sum(axis=1, keepdims=True) / np.sqrt(total),
            sums[:, :2],
        )
        weighted = columns * np.sqrt(weight)[..., None]
        if summed:
            weighted, lines = (each.reshape(1, -1, columns.shape[2]) for each in (weighted, lines))
            gradient = gradient.sum(axis=0, keepdims=True)
        hessian = weighted.mT @ weighted - lines.mT @ lines
        # The median over segments keeps one series' bad data from weakening the evidence of all.
        scatter = ratio(miss**2, weight, 0).sum(axis=1) / np.maximum((weight > 0).sum(axis=1) - 2, 1)
        dispersion = max(float(np.minimum(scatter, 10 * np.median(scatter)).mean()), 1e-3)
        return Equations(gradient / dispersion, hessian / dispersion)

    def common_effects(
        self,
        columns: Floats,
        prior_std: Floats,
        ceiling: Floats,
        offset: Floats | None = None,
        prior_mean: Floats | float = 0,
    ) -> tuple[Floats, Floats]:
        """One effect for each column, none above its ``ceiling``, and the log lift of each cell.

        The effects add to the log lift ``offset``. Without one, the calendar's effects are fitted with them.
        """
        count, expected = len(prior_std), prior_mean + 0 * prior_std
        if offset is None:
            offset, more = np.zeros(self.counts.shape, np.float32), (0, self.calendar.shape[2])
            columns, expected = np.concatenate([columns, self.calendar], axis=2), np.pad(expected, more)
            prior_std = np.pad(prior_std, more, constant_values=CALENDAR_STD)
            ceiling = np.pad(1.0 * ceiling, more, constant_values=np.inf)
        effects, free = np.zeros(len(prior_std), np.float32), np.ones(len(prior_std), np.bool_)
        for _ in range(8):
            found = self.equations(columns, offset + columns @ effects, summed=True)
            outlying = np.isinf(ceiling) * (effects - expected) ** 2 / PRIOR_FREEDOM
            precision = 1 / (prior_std**2 + outlying)
            hessian = found.hessian[0] + np.diag(precision)
            gradient = found.gradient[0] - (effects - expected) * precision
            change = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
            size = np.abs(change / prior_std[free]).max(initial=0)
            effects[free] += change / max(1, size / 2)
            if (over := effects > ceiling).any():
                effects[over], free[over] = ceiling[over], False
            elif size < 0.03:
                break
        return effects[:count], offset + columns @ effects


def calendar_columns(periods: Periods) -> Floats:
    """Periods by regressors: the weekdays, and as many yearly waves as the history can tell from the rest."""
    years, freq = len(periods) / periods.freq.year, periods.freq
    columns: list[Floats] = [np.zeros((len(periods), 0))]
    if freq is Freq.DAY:
        columns += [1.0 * (periods.weekdays() == day) for day in range(1, 7)]
    waves = min(6 if years >= 2 else 2 if years >= 1 else 0, freq.year // 2, len(periods) // 8)
    share = np.arange(len(periods)) / freq.year if freq.months else periods.year_share()
    for wave in range(1, waves + 1):
        columns += [np.sin(2 * np.pi * wave * share), np.cos(2 * np.pi * wave * share)]
    return np.column_stack(columns)


def age_columns(panel: Panel, series: Ints, periods: Ints) -> Floats:
    """Regressors for a life cycle that a season's goods share, if any series has an end date.

    Their sales build up and then fade, and markdowns come late. Against a straight line, much of a markdown's
    lift would be lost in that curve.
    """
    if np.isnan(panel.listing("end_date")).all():
        return np.zeros((*periods.shape, 0))
    launch = panel.listing("launch_date")[series]
    launch = np.where(np.isnan(launch), (panel.sales[series] > 0).argmax(axis=1), launch)
    days = ((periods - launch[:, None]) * panel.freq.days).clip(0, YEAR_DAYS).astype(np.float32)
    return np.asarray(AGE_WEIGHT * np.stack([np.exp(-days / RAMP_DAYS), days / SEGMENT_DAYS], axis=2))


@kernel
def _fit_lines(counts: Floats, lift: Floats, time: Floats, weight: Floats, miss: Floats) -> None:
    """Fit each segment's level and trend, and give each cell's weight and weighted residual."""
    for row in range(len(counts)):
        sold, exposure = 0.0, 0.0
        for t in range(len(time)):
            if not np.isnan(counts[row, t]):
                sold, exposure = sold + counts[row, t], exposure + lift[row, t]
        level, trend = sold / exposure, 0.0
        for _ in range(5):
            total, first, second, gap, turn = 0.0, 0.0, TREND_PRECISION, 0.0, -TREND_PRECISION * trend
            line, growth = level * np.exp(trend * time[0]), np.exp(trend / max(len(time) - 1, 1))
            for t in range(len(time)):
                shown, mean = not np.isnan(counts[row, t]), line * lift[row, t]
                damping, line = 1 / (1 + OVERDISPERSION * mean), line * growth
                share, error = (mean * damping, (counts[row, t] - mean) * damping) if shown else (0.0, 0.0)
                weight[row, t], miss[row, t] = share, error
                total, first, second = total + share, first + share * time[t], second + share * time[t] ** 2
                gap, turn = gap + error, turn + error * time[t]
            step = min(max((turn - gap * first / total) / (second - first**2 / total), -2.0), 2.0)
            level, trend = level * np.exp(min(max((gap - step * first) / total, -1.0), 1.0)), trend + step
