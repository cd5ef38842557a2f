"""Features of a series' own recent past."""

from collections.abc import Iterator

import numpy as np

from shelfcast.core.arrays import Floats, known_mean, ratio
from shelfcast.features.baseline import Baseline
from shelfcast.features.feature import Feature
from shelfcast.features.life_cycle import Stage, launch_periods, stages
from shelfcast.features.rolling import log_ratio, periods_since, smooth
from shelfcast.features.training_rows import FeatureRows

LAGS = 3
LIFE_DAYS = 400  # past this age, a series is simply established


def level_features(baseline: Baseline, rows: FeatureRows) -> Iterator[Feature]:
    """Running means, sales volume, silences and age."""
    panel, lookback, level = baseline.panel, baseline.lookback, rows.at_origin(baseline.level)
    yield Feature("step", np.log(rows.step))
    yield Feature("volume", np.log(level / baseline.unit[rows.series]))
    for half_life in lookback.half_lives:
        yield Feature(f"mean {half_life:g}", log_ratio(rows.at_origin(baseline.mean(half_life)), level))
    roots = np.sqrt(baseline.demand)  # means of roots, which peaks barely move
    for half_life in lookback.half_lives[2::2]:
        typical = rows.at_origin(smooth(roots, half_life, provisional=baseline.provisional)) ** 2
        yield Feature(f"typical {half_life:g}", log_ratio(typical, level))
    zero = np.where(np.isnan(baseline.demand), np.nan, baseline.demand == 0).astype(np.float32)
    for half_life in lookback.medium, lookback.half_lives[-1]:
        yield Feature(f"zeros {half_life:g}", rows.at_origin(smooth(zero, half_life)))
    zeros = np.cumsum((zero == 1) | panel.suspected, axis=1, dtype=np.float32)
    silence = rows.at_origin(zeros - np.maximum.accumulate(zeros * (zero == 0), axis=1))
    yield Feature("silence", np.log1p(silence))
    yield Feature("missed in silence", np.log1p(silence * level / baseline.unit[rows.series]))
    yield Feature("unseen", np.log1p(rows.at_origin(periods_since(~np.isnan(zero) | panel.suspected))))
    sold = zero == 0
    first = np.where(sold.any(axis=1), sold.argmax(axis=1), sold.shape[1])[rows.series]
    age = np.where(first > 0, rows.origin - first, np.inf)  # on sale from the start: older than the history
    yield Feature("age", np.log(np.clip(age, -1, panel.freq.periods_in(LIFE_DAYS, at_least=12)) + 2))
    stage = stages(baseline.demand, launch_periods(panel), panel.freq)
    yield Feature("life cycle", rows.at_origin(stage), labels=len(Stage))
    if baseline.weekday is not None:
        yield Feature("weekday factor", np.log(rows.at(baseline.weekday, rows.cycles_back(7))))
        for weeks in 2, 26:
            same_day = rows.at(smooth(baseline.surprise, weeks, 7), rows.cycles_back(7))
            yield Feature(f"weekday surprise {weeks}", log_ratio(same_day + 1, 1))


def window_features(baseline: Baseline, rows: FeatureRows) -> Iterator[Feature]:
    """Lags, rolling statistics up to kurtosis, and a parabola through the latest periods."""
    width, history = baseline.lookback.window, len(baseline.panel.periods)
    cells, row_of = np.unique(rows.series * history + rows.origin, return_inverse=True)
    series, origin = np.divmod(cells[:, None], history)
    periods = origin - np.arange(width)
    window = np.where(periods >= 0, baseline.demand[series, np.maximum(periods, 0)], np.nan)
    if baseline.provisional is not None:  # a silence still running at the origin looked like plain zeros
        running = ~np.logical_or.accumulate(window > 0, axis=1)
        window[running & baseline.provisional[series, np.maximum(periods, 0)]] = 0
    for name, values in _describe(window / baseline.level[series, origin]):
        yield Feature(name, values[row_of])


def _describe(window: Floats) -> Iterator[tuple[str, Floats]]:
    """``window`` holds the latest period first."""
    for lag in range(LAGS):
        yield f"lag {lag + 1}", log_ratio(window[:, lag], 1)
    mean, count = known_mean(window).astype(np.float32), (~np.isnan(window)).sum(axis=1)
    ordered, each = np.sort(window, axis=1), np.arange(len(window))
    yield "window mean", log_ratio(mean, 1)
    for name, rank in {"minimum": 0, "median": count // 2, "maximum": count - 1}.items():
        yield name, log_ratio(ordered[each, rank], 1)
    centred = np.nan_to_num(window - mean[:, None])
    square = centred * centred
    variance = ratio(square.sum(axis=1), count)
    yield "spread", np.log(np.sqrt(variance) + 0.02)
    yield "skewness", ratio(ratio((square * centred).sum(axis=1), count), variance**1.5 + 1e-6)
    yield "kurtosis", np.log1p(ratio(ratio((square * square).sum(axis=1), count), variance**2 + 1e-8))
    time = np.linspace(1, -1, window.shape[1])
    _, slope, curvature = (
        np.linalg.pinv(np.polynomial.legendre.legvander(time, 2)).astype(np.float32) @ centred.T
    )
    yield "slope", slope
    yield "curvature", curvature


def noise(baseline: Baseline, rows: FeatureRows) -> Floats:
    """The typical size of a series' errors, as a share of its level."""
    surprise = rows.at_origin(smooth(np.abs(baseline.surprise), baseline.lookback.long))
    return np.clip(np.nan_to_num(surprise, nan=0.5), 0.02, 1.5)


def statistical_features(baseline: Baseline, rows: FeatureRows) -> Iterator[Feature]:
    """What exponential smoothing forecast from the same origin."""
    running, level = baseline.running, rows.at_origin(baseline.level)
    yield Feature("forecast", log_ratio(running.forecast(rows.series, rows.origin, rows.step), level))
    yield Feature("level", log_ratio(np.maximum(rows.at_origin(running.level), 0), level))
    yield Feature("trend", np.arcsinh(10 * rows.at_origin(running.trend) / level))
    yield Feature("season", log_ratio(running.factor(rows.series, rows.origin, rows.step), 1))
    yield Feature("trust in season", rows.at_origin(running.trust))
