"""The prior, corrected by what the shop has taught its other members, as far as held-out periods earn it.

The means are stacked (Breiman, 1996), and the quantiles around them are averaged level by level
(Lichtendahl, Grushka-Cockayne and Winkler, 2013).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, by_blocks, known_mean, ratio
from shelfcast.core.distribution import SCORES
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.ensembles.combination_weights import least_squares
from shelfcast.ensembles.members import Members
from shelfcast.ensembles.trials import Trials, weighted_sum
from shelfcast.evaluation.folds import Fold
from shelfcast.features.current_season import followed_seasons
from shelfcast.forecasting.reconciliation import Reconciliation
from shelfcast.models.ml.prior.model import FittedPrior

PRIOR = "prior"
# The default weights count as much as so many held-out periods, and as so many single outcomes. Weights that
# followed the backtests more closely did no better on the accuracy benchmark.
DEFAULT_PERIODS, DEFAULT_OUTCOMES = 60, 200
LARGE_VOLUME = 0.9  # the quantile of volume above which a series counts for no more in the weights
# How far a member may differ from the prior, as a logarithm: so many times the prior's own relative error,
# between these limits, and then times what the series' own backtests allow. The limits widen with the data:
# tight ones keep a small shop's members from undoing a change of level, but cut off a large shop's holidays.
REACH, MIN_REACH, MAX_REACH = 2.0, (0.15, 0.4), (0.3, 0.8)
# Where the standard deviation is so many times the mean, the reach is halved. On such lumpy sales the members
# are no more accurate than the prior, and move far more from week to week.
LUMPY = 2.5
UNTESTED = 0.2  # what is allowed a series that sold nothing in the backtests; up to 2 for one that sold much
TESTED_SALES, PROOF_SALES = 2, 12  # held-out periods with a sale, at which a test and a win count half
UNBOUNDED = 20.0
_LOW, _HIGH = np.searchsorted(SCORES, [-0.7, 0.8])  # the grid's levels next to the quartiles


@dataclass(frozen=True, eq=False)
class Blend(Fitted):
    """By member: its share of the mean, and of the prediction intervals around that mean.

    ``allowed`` says by series how far its own backtests let the other members pull it from the ``prior``.
    One that was in no backtest is judged by its sales in as many periods as were ``held_out``.
    A blend saved in format 1 has no prior, and nothing bounds its members.
    """

    members: Members | None
    weights: dict[str, float]
    interval_weights: dict[str, float]
    prior: FittedPrior | None = None
    allowed: dict[str, float] | None = None
    evidence: float = 0.0  # from 0 to 1, as the data comes to be enough for the networks
    reconciliation: Reconciliation | None = None
    held_out: int = 0

    def predict(self, panel: Panel) -> Forecast:
        return self.mixed(panel, self.forecasts(panel))

    def forecasts(self, panel: Panel) -> dict[str, Forecast]:
        found = {PRIOR: self.prior.predict(panel)} if self.prior else {}
        return found | (self.members.forecasts(panel) if self.members else {})

    def mixed(self, panel: Panel, forecasts: dict[str, Forecast]) -> Forecast:
        """The members' forecasts as one, reconciled with those of the groups."""
        blended = self._blended(panel, forecasts)
        if not (self.reconciliation and self.prior):
            return blended
        return self.reconciliation.apply(panel, blended, self.prior, forecasts[PRIOR])

    def _blended(self, panel: Panel, forecasts: dict[str, Forecast]) -> Forecast:
        """Each series is blended from the members that have a forecast for it."""
        base = forecasts[next(iter(self.weights))]
        if len(self.weights) == 1:
            return base
        reach = self._reach(panel, base)
        mean = weighted_sum(self._bounded(forecasts, reach), _shares(self.weights, forecasts))

        weights = {name: weight for name, weight in self.interval_weights.items() if weight}
        shares = _shares(weights, forecasts)

        def grid(rows: slice) -> Floats:
            def shape(forecast: Forecast) -> Floats:
                factors = ratio(mean[rows], forecast.mean[rows], 1).astype(np.float32)
                return np.asarray(forecast.grid[rows] * factors[..., None])

            own, middle = shape(base), mean[rows, :, None].astype(np.float32)
            wider = np.exp(reach[rows, :, None]).astype(np.float32)
            low, high = np.fmin(own, middle) / wider, np.fmax(own, middle) * wider
            high += (reach[rows] * base.is_integer[rows, None])[..., None].astype(np.float32)  # for rounding
            grids = (own if name == PRIOR else shape(forecasts[name]).clip(low, high) for name in weights)
            return weighted_sum(grids, shares[rows])

        return replace(base, mean=mean, grid=by_blocks(grid, base.grid.shape))

    def parameters(self) -> pl.DataFrame:
        rows = [(name, weight, self.interval_weights[name]) for name, weight in self.weights.items()]
        return pl.DataFrame(rows, ["member", "weight", "band_weight"], orient="row")

    def taught(self, folds: Sequence[Fold], forecasts: Sequence[dict[str, Forecast]]) -> "Blend":
        """The blend with the weights, and the reach for each series, that its members' backtests earn."""
        if len(self.weights) < 2:
            return self
        raw = Trials.from_folds(folds, [[made[name].mean for name in self.weights] for made in forecasts])
        default = np.array(list(self.weights.values()))
        allowed = dict(zip(folds[0].history.ids, _allowed(default, raw), strict=True))
        blend = replace(self, allowed=allowed, held_out=int(np.ptp(raw.targets)) + 1)
        means = [
            blend._bounded(made, blend._reach(fold.history, made[PRIOR]))
            for fold, made in zip(folds, forecasts, strict=True)
        ]
        weights = stacking_weights(default, Trials.from_folds(folds, means))
        return replace(blend, weights=dict(zip(self.weights, weights.tolist(), strict=True)))

    def _reach(self, panel: Panel, base: Forecast) -> Floats:
        if self.prior is None:
            return np.full((len(panel), 1), UNBOUNDED)
        low, high = base.grid[..., _LOW], base.grid[..., _HIGH]
        spread = (high - low).sum(axis=1) / (SCORES[_HIGH] - SCORES[_LOW])
        error = np.maximum(ratio(spread, base.mean.sum(axis=1), 1), (low == 0).mean(axis=1))
        by_sales = _allowed_by_sales(
            (panel.demand[:, max(len(panel.periods) - self.held_out, 0) :] > 0).sum(axis=1)
        )
        allowed = np.array(list(map((self.allowed or {}).get, panel.ids, by_sales)))
        least, most = (np.interp(self.evidence, (0, 1), limits) for limits in (MIN_REACH, MAX_REACH))
        noise = ratio(base.std.sum(axis=1), base.mean.sum(axis=1), 1)
        reach = (REACH * error).clip(least, most) * allowed / (1 + (noise / LUMPY) ** 4)
        reach[followed_seasons(panel, base.horizon).rows] = 0  # only the prior knows of such a season
        return np.asarray(reach[:, None])

    def _bounded(self, forecasts: dict[str, Forecast], reach: Floats) -> list[Floats]:
        """Each member's mean, held within ``reach`` of the prior's if there is one."""
        means, wider = [forecasts[name].mean for name in self.weights], np.exp(reach)
        return [mean.clip(means[0] / wider, means[0] * wider) for mean in means] if self.prior else means


def _shares(weights: dict[str, float], forecasts: dict[str, Forecast]) -> Floats:
    """Series by members: the weights, shared among the members that have a forecast for the series."""
    shares = np.column_stack([weight * forecasts[name].has_forecast for name, weight in weights.items()])
    return ratio(shares, shares.sum(axis=1, keepdims=True))


def _allowed(weights: Floats, trials: Trials) -> list[float]:
    """By series: up to 1 as its backtests hold sales, and up to 1 more as the members erred less there than
    the prior, which comes first."""
    errors = trials.errors()
    others = ratio(np.nan_to_num(errors[..., 1:]) @ weights[1:], ~np.isnan(errors[..., 1:]) @ weights[1:])
    misses = np.abs(np.stack([errors[..., 0], others]))
    scored = ~np.isnan(misses).any(axis=0)
    misses, periods = misses.sum(axis=(2, 3), where=scored), (scored & (trials.actual > 0)).sum(axis=(1, 2))
    won = (2 * (1 - ratio(misses[1], misses[0], 1))).clip(0, 1) * periods / (periods + PROOF_SALES)
    return list(map(float, (_allowed_by_sales(periods) + won).round(2)))


def _allowed_by_sales(periods: Ints) -> Floats:
    return UNTESTED + (1 - UNTESTED) * periods / (periods + TESTED_SALES)


def stacking_weights(default: Floats, trials: Trials) -> Floats:
    """The weights that would have erred least in the ``trials``, drawn towards the ``default`` ones.

    Each series counts by the root of its volume and against its own errors, so that no wild one decides for
    all. A member with little default weight is held the harder, so that none comes in with a leap.
    """
    errors, volume = trials.errors(), known_mean(trials.means @ default, otherwise=0)
    scale = ratio(1, np.sqrt(known_mean((errors**2).mean(axis=-1))), 0)
    errors *= (scale * np.minimum(volume, np.quantile(volume, LARGE_VOLUME)) ** 0.5)[..., None, None]
    errors = errors[~np.isnan(errors).any(axis=-1)]
    disagreement = np.square(errors - errors @ default[:, None]).sum() / len(default)
    if not disagreement > 0:
        return default
    pull = DEFAULT_PERIODS / (np.ptp(trials.targets) + 1) + DEFAULT_OUTCOMES / len(errors)
    pull = pull / np.minimum(len(default) * default, 1)
    offsets = np.eye(len(default)) - default[:, None]  # w - default, for any w that sums to 1
    products = errors.T @ errors / disagreement + offsets.T @ (pull[:, None] * offsets)
    return np.asarray(least_squares(products[None], np.ones((1, len(default)), np.bool_))[0])
