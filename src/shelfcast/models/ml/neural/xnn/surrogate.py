"""The explainable network as a surrogate: fitted to another model's forecasts, in order to explain them."""

from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.model import Fitted, unwrap_as
from shelfcast.core.panel import Panel
from shelfcast.features.matrix import GROUPS, FeatureSet
from shelfcast.features.rolling import log_ratio
from shelfcast.features.training_rows import FeatureRows, forecast_rows
from shelfcast.models.ml.neural.one_hot import input_name, with_dummies
from shelfcast.models.ml.neural.xnn.model import FittedXNN
from shelfcast.models.ml.neural.xnn.regression import fit_ridges
from shelfcast.models.ml.neural.xnn.ridges import Ridges

MIN_ROWS, ENOUGH_ROWS, MAX_ROWS = 20, 2000, 30_000
MAX_ORIGINS = 24
JUDGED_SHARE = 0.2
MIN_SPREAD = 0.005  # of log forecasts against the level, under which there is nothing to explain
L1 = 0.02  # twice the default, as a surrogate has to be short enough to read


@dataclass(frozen=True, eq=False)
class Explained:
    """``fidelity`` is the share of a model's variance that its surrogate reproduces on forecasts that it did
    not learn from. It is None when the ridges are the model's own."""

    ridges: Ridges
    fidelity: float | None


def explained(fitted: Fitted, panel: Panel, seed: int = 0, mean: Floats | None = None) -> Explained | None:
    """An `XNN`'s own ridges, and a `surrogate` for any other model."""
    own = unwrap_as(fitted, FittedXNN)
    return Explained(own.ridges, None) if own else surrogate(fitted, panel, seed, mean)


def surrogate(fitted: Fitted, panel: Panel, seed: int = 0, mean: Floats | None = None) -> Explained | None:
    """Ridges for the logarithm of a model's forecasts over each series' recent level.

    None if there are too few forecasts to learn from, or if they all equal that level. ``mean`` is the
    model's forecast of the panel, if that has been made already.

    >>> from shelfcast.models.statistical.baselines import Naive
    >>> panel = Panel.from_arrays(np.random.default_rng(0).poisson(20, (300, 20)))
    >>> found = surrogate(Naive().fit(panel, 1), panel)
    >>> found.ridges.coefficients()["input"][0], found.fidelity > 0.95
    ('window: lag 1', True)
    """
    rows, mean, horizon = _forecasts(fitted, panel, mean)
    if len(rows) < MIN_ROWS:
        return None
    random = np.random.default_rng(seed)
    chosen = np.sort(random.permutation(len(rows))[:MAX_ROWS])
    features = replace(FeatureSet.fit(panel, horizon, 0, seed)[0], groups=GROUPS, columns=())
    table = with_dummies(features.table(features.baseline(panel), rows.take(chosen)), features)
    target = log_ratio(mean[chosen], table.level)
    table, target = table.take(np.isfinite(target)), target[np.isfinite(target)]
    # The forecasts of one series from one origin are much alike, so they are held out together.
    _, case = np.unique(table.rows.series * len(panel.periods) + table.rows.origin, return_inverse=True)
    if len(table) < MIN_ROWS or not case.any() or target.std() < MIN_SPREAD:
        return None
    judged = (random.permutation(case.max() + 1) <= JUDGED_SHARE * case.max())[case]
    names = [input_name(column) for column in table.columns]
    found = fit_ridges(table.values[~judged], target[~judged], names=names, l1=L1, seed=seed)
    misses = found.predict(table.values[judged]) - target[judged]
    return Explained(
        found.ridges, float(1 - ratio(np.mean(misses**2), np.mean((target[judged] - target.mean()) ** 2), 1))
    )


def _forecasts(fitted: Fitted, panel: Panel, latest: Floats | None) -> tuple[FeatureRows, Floats, int]:
    """The model's means for series on sale, and its horizon. A small panel adds earlier origins."""
    periods, parts, count, horizon = len(panel.periods), [], 0, 0
    step = max(periods // (2 * MAX_ORIGINS), 1)
    for cutoff in range(periods, periods // 2, -step)[:MAX_ORIGINS]:
        history = panel if cutoff == periods else panel.until(cutoff)
        mean = latest if history is panel and latest is not None else fitted.predict(history).mean
        horizon = horizon or mean.shape[1]
        mean = mean[:, :horizon]
        rows, live = forecast_rows(history, horizon), history.started & ~history.dormant
        usable = (history.on_sale(horizon) & live[:, None] & np.isfinite(mean)).ravel()
        parts.append([values[usable] for values in (rows.series, rows.origin, rows.step, mean.ravel())])
        if (count := count + int(usable.sum())) >= ENOUGH_ROWS:
            break
    series, origin, steps, means = map(np.concatenate, zip(*parts, strict=True))
    return FeatureRows(series, origin, steps), means, horizon
