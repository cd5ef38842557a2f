"""A weighted blend of members, with weights earned out of sample and shrunk towards safe ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, known_mean, ratio
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.ensembles.combination_weights import least_squares
from shelfcast.ensembles.members import Members
from shelfcast.ensembles.seasons import swings
from shelfcast.evaluation.folds import Fold

PRIOR_PERIODS = 24  # the safe weights count as much as this many held-out periods of many series
PRIOR_OUTCOMES = 200  # and as this many single outcomes


@dataclass(frozen=True)
class Blend(Fitted):
    """By member: its share of the mean, and of the shape of the distribution around that mean.

    ``unlearned_swing`` is the seasonal move, as a logarithm, at which the learned members' shares are halved.
    """

    members: Members
    weights: dict[str, float]
    band_weights: dict[str, float]
    unlearned_swing: float | None = None

    def predict(self, panel: Panel) -> Forecast:
        return self.mixed(panel, self.members.forecasts(panel))

    def mixed(self, panel: Panel, forecasts: dict[str, Forecast]) -> Forecast:
        """Each series is blended from the members that serve it."""
        means = [
            _served(mean, forecasts[name], weight) for name, mean, weight in self._votes(panel, forecasts)
        ]
        mean = ratio(sum(values for values, _ in means), sum(share for _, share in means))
        banded = {name: forecasts[name] for name, weight in self.band_weights.items() if weight}
        grids = [
            _served(each.with_mean(mean).grid, each, self.band_weights[name]) for name, each in banded.items()
        ]
        grid = ratio(sum(values for values, _ in grids), sum(share for _, share in grids))
        return replace(next(iter(banded.values())), mean=mean, grid=grid.astype(np.float32, copy=False))

    def _votes(
        self, panel: Panel, forecasts: dict[str, Forecast]
    ) -> Iterator[tuple[str, Floats, Floats | float]]:
        """Each member's mean and weight. At a turn of the year that was hardly seen, the learned yield."""
        if self.unlearned_swing is None:
            yield from ((name, forecasts[name].mean, weight) for name, weight in self.weights.items())
            return
        swing = swings(panel, self.members.features)
        for name, weight in self.weights.items():
            mean = forecasts[name].mean
            if name not in self.members.unplanned:
                yield name, mean, weight / (1 + (swing / self.unlearned_swing) ** 2)
            else:  # in daily data, their own season is the week
                yield name, mean * np.exp(swing) if panel.freq is Freq.DAY else mean, weight

    def parameters(self) -> pl.DataFrame:
        rows = [(name, weight, self.band_weights[name]) for name, weight in self.weights.items()]
        return pl.DataFrame(rows, ["member", "weight", "band_weight"], orient="row")


def _served(values: Floats, forecast: Forecast, weight: Floats | float) -> tuple[Floats, Floats]:
    """Weighted values and their weight, both zero for series that the forecast does not serve."""
    share = np.asarray(weight, np.float32) * forecast.served.reshape(-1, *[1] * (values.ndim - 1))
    return np.nan_to_num(values) * share, share


def earned_weights(
    safe: dict[str, float], trials: Sequence[tuple[Fold, dict[str, Forecast]]]
) -> dict[str, float]:
    """The weights that would have erred least in the ``trials``, drawn towards the ``safe`` ones.

    Each series counts by its volume and against its own errors, so that no wild one decides for all.
    """
    if not trials or len(safe) < 2:
        return safe
    prior, parts = np.array(list(safe.values())), []
    for fold, forecasts in trials:
        errors = np.stack([forecasts[name].mean - fold.actual for name in safe], axis=-1)
        scale = ratio(1, np.sqrt(known_mean((errors**2).mean(axis=-1))), 0)
        volume = known_mean(fold.forecast.mean, otherwise=0)
        errors *= (scale * (volume / scale.clip(1e-9)) ** 0.25)[:, None, None]
        parts.append(errors[~np.isnan(errors).any(axis=-1)])
    errors = np.concatenate(parts)
    disagreement = np.square(errors - errors @ prior[:, None]).sum() / len(prior)
    if not disagreement > 0:
        return safe
    periods = trials[-1][0].cutoff + trials[-1][0].forecast.horizon - trials[0][0].cutoff
    pull = PRIOR_PERIODS / periods + PRIOR_OUTCOMES / len(errors)
    offsets = np.eye(len(prior)) - prior[:, None]  # w - prior, for any w that sums to 1
    products = errors.T @ errors / disagreement + pull * offsets.T @ offsets
    weights = least_squares(products[None], np.ones((1, len(prior)), np.bool_))[0]
    return dict(zip(safe, weights.tolist(), strict=True))
