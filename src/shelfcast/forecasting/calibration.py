"""Prediction intervals from backtest errors, by recalibration (Kuleshov, Fenner and Ermon, 2018).

Each outcome's probability integral transform (PIT) in its own forecast is taken as a normal score. If the
intervals were right, these scores would be standard normal. Where they are not, future distributions are read
at the scores that outcomes really reached. How errors persist is then set by the errors of totals.

No single series or fold counts for more than the next worst, and the correction is shrunk towards the model's
own intervals. The mean is not changed: the corrected distribution is scaled to fit it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from shelfcast.core.arrays import Floats, Ints, evenly, group_sums, in_rows, known_mean, ratio, widen
from shelfcast.core.compiled import in_threads
from shelfcast.core.distribution import LEVELS, SCORES, at_scores, scores_of
from shelfcast.core.error_correlation import ErrorCorrelation
from shelfcast.core.forecast import AR_COEFFICIENT, Forecast
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.metrics import pinball

MAX_TIERS = 4
SERIES_PER_TIER = 40
MAX_SERIES = 4000
MAX_SERIES_FOR_TOTALS = 500
PRIOR_OUTCOMES = 10  # the model's own intervals count as this many outcomes
PRIOR_SERIES = 25  # and, if they are worth keeping in part, as the backtests of this many series
PASSING_BIAS = 0.7  # the share of the backtests' bias that is taken for luck
WORST_SHARE = 0.02  # of the series, which count only as much as the worst of the others
WORST_FOLD = 1.2  # a fold's errors count up to this multiple of those of the median fold
MAX_STRETCH = 1.6  # of the normal scores of intervals that are kept in part, before they are shrunk
AR_SHARES = np.array([0, 0.05, 0.12, 0.2, 0.3, 0.45, 0.6, 0.8, 0.97])
TIER_SKEW = 0.7  # under 1, so that the tiers of large sellers hold fewer series
TAIL_OUTCOMES = 3  # beyond a level, at which the quantile seen there counts as much as a normal curve's
NORMAL_DECILE_RANGE = 2.563  # from the first to the ninth decile, in standard deviations
EQUAL_LOSS = 0.005  # relative losses that differ by less do about as well
TOTAL_LEVELS = (0.05, 0.2, 0.8, 0.95)


@dataclass(frozen=True, eq=False)
class Calibration:
    """For each tier of volume: the ``scores`` at which to read each step's grid, and the ``ar_share``.

    ``edges`` part the tiers by mean forecast. ``tested`` is the number of steps that backtests reached.
    ``share`` is how far the model's own persistence is moved to that of its tier.
    """

    edges: Floats
    scores: Floats
    ar_share: Floats
    tested: int
    error_correlation: ErrorCorrelation = field(default_factory=ErrorCorrelation)
    share: float = 1.0

    @classmethod
    def fit(
        cls, folds: Sequence[Fold], horizon: int, trust: float = 1.0, totals: bool = True
    ) -> "Calibration":
        """``trust`` under 1 is for a model whose own intervals are worth keeping in part.

        Without ``totals``, the model's own persistence is kept, as for one that was trained on totals.
        """
        parts = [_scored_part(fold) for fold in folds]
        parts = [(forecast, actual) for forecast, actual in parts if len(forecast)]
        if not parts:
            return cls(np.zeros(0), np.tile(SCORES, (1, horizon, 1)), np.full(1, np.nan), 0)
        volume = np.concatenate([_volume(forecast) for forecast, _ in parts])
        tiers = int(np.clip(len(volume) // len(parts) // SERIES_PER_TIER, 1, MAX_TIERS))
        edges = np.unique(np.quantile(volume, (np.arange(1, tiers) / tiers) ** TIER_SKEW))
        reached = np.concatenate(_bounded([_pit_scores(forecast, actual) for forecast, actual in parts]))
        tier = np.searchsorted(edges, volume)
        tested = int(np.flatnonzero(~np.isnan(reached).all(axis=0)).max(initial=-1) + 1)
        misses = np.concatenate([ratio(actual - forecast.mean, forecast.std) for forecast, actual in parts])
        scores = np.stack(
            [_recalibration_map(reached[tier == at], misses[tier == at]) for at in range(len(edges) + 1)]
        )
        if trust < 1:
            series = len(volume) / len(parts)
            trust *= series / (series + PRIOR_SERIES)
            limit = (MAX_STRETCH - 1) * np.maximum(np.abs(SCORES), 1)
            scores = SCORES + trust * (scores - SCORES).clip(-limit, limit)
        periods = cls(edges, scores, np.full(len(scores), np.nan), tested, _error_correlation(folds))
        if not totals:
            return periods
        losses = np.nansum(
            [periods._losses_of_totals(forecast, actual) for forecast, actual in parts], axis=0
        )
        return replace(periods, ar_share=np.array(list(map(_best_ar_share, losses))), share=trust)

    def apply(self, forecast: Forecast) -> Forecast:
        tier, grid = self._tiers(forecast), np.empty_like(forecast.grid)

        def read(block: slice) -> None:
            for at, scores in enumerate(self.scores):
                rows = block.start + np.flatnonzero(tier[block] == at)
                grid[rows] = at_scores(forecast.grid[rows], scores)

        in_rows(read, grid)
        moved = np.nan_to_num(self.share * (self.ar_share[tier, None] - forecast.ar_share))
        return replace(
            forecast,
            grid=grid,
            ar_share=forecast.ar_share + moved,
            ar_coefficient=AR_COEFFICIENT[forecast.periods.freq],
            error_correlation=self.error_correlation,
        )

    def _tiers(self, forecast: Forecast) -> Ints:
        return np.searchsorted(self.edges, _volume(forecast))

    def _losses_of_totals(self, forecast: Forecast, actual: Floats) -> Floats:
        """Tiers by `AR_SHARES`: the pinball loss of running totals over the periods that were scored."""
        rows = evenly(np.arange(len(forecast)), MAX_SERIES_FOR_TOTALS)
        forecast, actual = forecast.select(rows), actual[rows]
        tier, forecast = self._tiers(forecast), self.apply(forecast)
        forecast = forecast.with_mean(np.where(np.isnan(actual), 0, forecast.mean))
        totals, scale = np.nancumsum(actual, axis=1), forecast.std.cumsum(axis=1)
        weight = ratio(1 / np.arange(1, forecast.horizon + 1) ** 0.5, scale + scale[:, -1:] / 100, 0)
        paths = 128 if len(rows) > 100 else 1024

        def loss(ar_share: float) -> Floats:
            tried = replace(forecast, ar_share=np.full(len(rows), ar_share))
            losses = pinball(totals, tried.totals(TOTAL_LEVELS, paths=paths).quantiles, TOTAL_LEVELS)
            return np.asarray((losses * weight)[:, 1:].sum(axis=1))

        losses = np.stack(in_threads(loss, list(AR_SHARES)), axis=1)
        losses *= _capped(losses.mean(axis=1))[:, None]
        return widen(group_sums(losses, tier).T, len(self.scores)).T


def _scored_part(fold: Fold) -> tuple[Forecast, Floats]:
    """The series that had outcomes and any spread to correct."""
    actual = _uncertain(fold.forecast, fold.actual)
    rows = evenly(np.flatnonzero(~np.isnan(actual).all(axis=1) & ~fold.history.dormant), MAX_SERIES)
    return fold.forecast.select(rows), actual[rows]


def _uncertain(forecast: Forecast, actual: Floats) -> Floats:
    return np.where(forecast.grid[..., -1] > forecast.grid[..., 0], actual, np.nan)


def _error_correlation(folds: Sequence[Fold]) -> ErrorCorrelation:
    """Judged on the largest series, which decide a sum's error, and in which ties blur the least."""
    volume = _volume(folds[-1].forecast)
    count = min(MAX_SERIES, max(len(volume) // 2, SERIES_PER_TIER))
    rows = np.sort(np.argsort(-volume, kind="stable")[:count])
    parts = [(fold.forecast.select(rows), fold.actual[rows]) for fold in folds]
    errors = [_pit_scores(forecast, _uncertain(forecast, actual)) for forecast, actual in parts]
    return ErrorCorrelation.fit(parts[-1][0].attributes, np.concatenate(errors, axis=1))


def _volume(forecast: Forecast) -> Floats:
    return known_mean(np.where(forecast.mean > 0, forecast.mean, np.nan), otherwise=0)


def _pit_scores(forecast: Forecast, actual: Floats) -> Floats:
    """Each outcome's normal score. One that ties with a range of them takes a seeded draw from the range."""
    from scipy.special import ndtr, ndtri

    half = forecast.is_integer[:, None] / 2
    low = np.where(actual > half, scores_of(forecast.grid, actual - half), -np.inf)
    high = scores_of(forecast.grid, actual + half)
    share = np.random.default_rng(0).uniform(size=actual.shape)
    within = np.clip(ndtri(ndtr(low) + share * (ndtr(high) - ndtr(low))), np.minimum(low, high), high)
    return np.where(np.isnan(actual), np.nan, np.clip(within, -12, 40))


def _capped(sizes: Floats) -> Floats:
    """The factors that lower the few largest ``sizes`` to the next largest."""
    spared = max(len(sizes) - 2 - int(WORST_SHARE * len(sizes)), 0 if len(sizes) > 2 else len(sizes) - 1)
    return np.minimum(ratio(np.partition(sizes, spared)[spared], sizes, 1), 1)


def _bounded(reached: list[Floats]) -> list[Floats]:
    """The folds' scores, with those of the worst series and of the worst folds drawn in."""
    reached = [scores * _capped(known_mean(np.abs(scores), otherwise=0))[:, None] for scores in reached]
    sizes = np.array([known_mean(np.abs(scores).ravel(), otherwise=0) for scores in reached])
    factors = np.minimum(ratio(WORST_FOLD * np.quantile(sizes, 0.5, method="lower"), sizes, 1), 1)
    return [scores * factor for scores, factor in zip(reached, factors, strict=True)]


def _recalibration_map(reached: Floats, misses: Floats) -> Floats:
    """Steps by levels: where to read a grid so that the outcomes ``reached`` would have been calibrated.

    Most of the bias, which shows in the ``misses`` in standard deviations, is taken for luck and left out.
    """
    counts, steps = (~np.isnan(reached)).sum(axis=0), np.log(np.arange(1, reached.shape[1] + 1))
    if not counts.any():
        return np.tile(SCORES, (len(steps), 1))
    # The spread grows as a power of the step. Past the last step tested it keeps the model's own growth.
    size = np.log(known_mean(np.minimum(np.abs(reached), 5), axis=0, otherwise=1) + 0.05)
    steps = np.minimum(steps, steps[counts > 0].max()) - np.average(steps, weights=counts)
    growth = np.exp(steps * ((counts * steps) @ size / ((counts * steps) @ steps + PRIOR_OUTCOMES)))
    pooled = (reached / growth)[~np.isnan(reached)]
    # An interval that is to hold the next outcome lies a little outside the one that held these.
    count = len(pooled)
    seen = np.quantile(pooled, LEVELS, method="weibull")
    seen -= PASSING_BIAS * known_mean((misses / growth).clip(-5, 5).ravel(), otherwise=0)
    spread = max(
        np.subtract(*np.quantile(pooled, [0.9, 0.1], method="weibull")) / NORMAL_DECILE_RANGE,
        np.sqrt(np.mean(np.minimum(pooled**2, 9))),
    )
    expected = count * np.minimum(LEVELS, 1 - LEVELS)
    evidence = expected / (expected + TAIL_OUTCOMES)
    shape = np.maximum.accumulate(evidence * seen + (1 - evidence) * spread * SCORES)
    share = count / (count + PRIOR_OUTCOMES)
    return np.asarray(share * growth[:, None] * shape + (1 - share) * SCORES)


def _best_ar_share(losses: Floats) -> float:
    """The mean of the candidates that did about as well as the best; NaN if totals could not be tested."""
    if not losses.min() > 0:
        return float("nan")
    return float(np.average(AR_SHARES, weights=np.exp(-(losses / losses.min() - 1) / EQUAL_LOSS)))
