"""The prior, corrected by what the shop has taught its other members, as far as held-out periods earn it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, known_mean, ratio
from shelfcast.core.distribution import SCORES
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.ensembles.combination_weights import least_squares
from shelfcast.ensembles.members import Members
from shelfcast.evaluation.folds import Fold
from shelfcast.features.current_season import followed_seasons
from shelfcast.models.ml.prior.model import FittedPrior

PRIOR = "prior"
PRIOR_PERIODS = 24  # the safe weights count as much as this many held-out periods of many series
PRIOR_OUTCOMES = 200  # and as this many single outcomes
# How far a member may differ from the prior, as a logarithm: so many times the prior's own relative error,
# between these limits, and then times what the series' own backtests allow.
REACH, MIN_REACH, MAX_REACH = 2.0, 0.25, 0.6
UNTESTED = 0.25  # what is allowed a series that sold nothing in the backtests; up to 2 for one that sold much
TESTED_SALES, PROOF_SALES = 2, 12  # held-out periods with a sale, at which a test and a win count half

Trial = tuple[Fold, dict[str, Forecast]]


@dataclass(frozen=True, eq=False)
class Blend(Fitted):
    """By member: its share of the mean, and of the shape of the distribution around that mean.

    ``allowed`` says by series how far its own backtests let the other members pull it from the ``prior``.
    A blend saved in format 1 has no prior, and nothing bounds its members.
    """

    members: Members | None
    weights: dict[str, float]
    band_weights: dict[str, float]
    prior: FittedPrior | None = None
    allowed: dict[str, float] | None = None

    def predict(self, panel: Panel) -> Forecast:
        return self.mixed(panel, self.forecasts(panel))

    def forecasts(self, panel: Panel) -> dict[str, Forecast]:
        found = {PRIOR: self.prior.predict(panel)} if self.prior else {}
        return found | (self.members.forecasts(panel) if self.members else {})

    def mixed(self, panel: Panel, forecasts: dict[str, Forecast]) -> Forecast:
        """Each series is blended from the members that serve it."""
        base = next(forecasts[name] for name in (PRIOR, *self.band_weights) if name in forecasts)
        if len(self.weights) == 1:
            return base
        reach = self._reach(panel, base)
        means = _bounded(forecasts, reach)
        mean = _weighted([(means[name], forecasts[name], weight) for name, weight in self.weights.items()])

        def shape(forecast: Forecast) -> Floats:
            return forecast.grid * ratio(mean, forecast.mean, 1).astype(np.float32)[..., None]

        own, middle = shape(base), mean[..., None].astype(np.float32)
        wider = np.exp(reach)[..., None].astype(np.float32)
        low, high = np.minimum(own, middle) / wider, np.maximum(own, middle) * wider
        high += (reach * base.is_integer[:, None])[..., None].astype(np.float32)  # for rounding
        banded = [(forecasts[name], weight) for name, weight in self.band_weights.items() if weight]
        grids = [(own if each is base else shape(each).clip(low, high), each, w) for each, w in banded]
        return replace(base, mean=mean, grid=_weighted(grids).astype(np.float32, copy=False))

    def _reach(self, panel: Panel, base: Forecast) -> Floats:
        if self.prior is None:
            return np.full((len(panel), 1), 20.0)
        low, high = np.searchsorted(SCORES, [-0.7, 0.8])
        spread = (base.grid[..., high] - base.grid[..., low]).sum(axis=1) / (SCORES[high] - SCORES[low])
        error = np.maximum(ratio(spread, base.mean.sum(axis=1), 1), (base.grid[..., low] == 0).mean(axis=1))
        allowed = np.array([(self.allowed or {}).get(name, UNTESTED) for name in panel.ids])
        reach = (REACH * error).clip(MIN_REACH, MAX_REACH) * allowed
        reach[followed_seasons(panel, 0).rows] = 0  # the other members know nothing of such a season
        return np.asarray(reach[:, None])

    def parameters(self) -> pl.DataFrame:
        rows = [(name, weight, self.band_weights[name]) for name, weight in self.weights.items()]
        return pl.DataFrame(rows, ["member", "weight", "band_weight"], orient="row")

    def taught(self, trials: Sequence[Trial]) -> "Blend":
        """The blend with the weights, and the reach for each series, that backtests of its members earn."""
        if not trials or len(self.weights) < 2:
            return self
        blend, errors = replace(self, allowed=_allowed(self.weights, trials)), []
        for fold, made in trials:
            means = _bounded(made, blend._reach(fold.history, made[PRIOR]))
            errors.append({name: np.subtract(mean, fold.actual) for name, mean in means.items()})
        return replace(blend, weights=stacking_weights(self.weights, [fold for fold, _ in trials], errors))


def _bounded(forecasts: dict[str, Forecast], reach: Floats) -> dict[str, Floats]:
    """Each member's mean, held within ``reach`` of the prior's if there is one."""
    if PRIOR not in forecasts:
        return {name: forecast.mean for name, forecast in forecasts.items()}
    base, wider = forecasts[PRIOR].mean, np.exp(reach)
    return {name: each.mean.clip(base / wider, base * wider) for name, each in forecasts.items()}


def _weighted(parts: list[tuple[Floats, Forecast, float]]) -> Floats:
    """The weighted mean of some values, each counting only for the series that its forecast serves."""
    shares = [
        np.float32(weight) * each.has_forecast.reshape(-1, *[1] * (v.ndim - 1)) for v, each, weight in parts
    ]
    return ratio(
        sum(np.nan_to_num(v) * share for (v, _, _), share in zip(parts, shares, strict=True)), sum(shares)
    )


def _allowed(weights: dict[str, float], trials: Sequence[Trial]) -> dict[str, float]:
    """By series: up to 1 as its backtests hold sales, and up to 1 more as the members erred less there."""
    others = {name: weight for name, weight in weights.items() if name != PRIOR}
    misses, periods = np.zeros((2, len(trials[0][0].actual))), np.zeros(len(trials[0][0].actual))
    for fold, made in trials:
        theirs = _weighted([(made[name].mean, made[name], weight) for name, weight in others.items()])
        errors = np.abs(np.stack([made[PRIOR].mean, theirs]) - fold.actual)
        scored = ~np.isnan(errors).any(axis=0)
        misses += errors.sum(axis=2, where=scored)
        periods += (scored & (fold.actual > 0)).sum(axis=1)
    won = (2 * (1 - ratio(misses[1], misses[0], 1))).clip(0, 1) * periods / (periods + PROOF_SALES)
    allowed = UNTESTED + (1 - UNTESTED) * periods / (periods + TESTED_SALES) + won
    return dict(zip(trials[0][0].history.ids, allowed.round(2).tolist(), strict=True))


def stacking_weights(
    safe: dict[str, float], folds: Sequence[Fold], errors_by_fold: Sequence[dict[str, Floats]]
) -> dict[str, float]:
    """The weights that would have erred least in the ``folds``, drawn towards the ``safe`` ones.

    Each series counts by its volume and against its own errors, so that no wild one decides for all. A member
    with little safe weight is held the harder, so that none comes in with a leap as the data grows.
    """
    prior, parts = np.array(list(safe.values())), []
    for fold, by_member in zip(folds, errors_by_fold, strict=True):
        errors = np.stack([by_member[name] for name in safe], axis=-1)
        scale = ratio(1, np.sqrt(known_mean((errors**2).mean(axis=-1))), 0)
        volume = known_mean(fold.forecast.mean, otherwise=0)
        errors *= (scale * np.minimum(volume, np.quantile(volume, 0.9)) ** 0.5)[:, None, None]
        parts.append(errors[~np.isnan(errors).any(axis=-1)])
    errors = np.concatenate(parts)
    disagreement = np.square(errors - errors @ prior[:, None]).sum() / len(prior)
    if not disagreement > 0:
        return safe
    periods = folds[-1].cutoff + folds[-1].forecast.horizon - folds[0].cutoff
    pull = (PRIOR_PERIODS / periods + PRIOR_OUTCOMES / len(errors)) / np.minimum(len(prior) * prior, 1)
    offsets = np.eye(len(prior)) - prior[:, None]  # w - prior, for any w that sums to 1
    products = errors.T @ errors / disagreement + offsets.T @ (pull[:, None] * offsets)
    weights = least_squares(products[None], np.ones((1, len(prior)), np.bool_))[0]
    return dict(zip(safe, weights.tolist(), strict=True))
