"""Any models' forecasts, combined by how well each did out of sample (Bates and Granger, 1969)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, known_mean, latest_known, widen
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.core.progress import tracked
from shelfcast.ensembles import combination_weights as weighing
from shelfcast.ensembles.combination_network import LadderNetwork
from shelfcast.ensembles.trials import Trials, weighted_sum
from shelfcast.features.roles import roles_of
from shelfcast.forecasting.postprocessing import ForecastPipeline
from shelfcast.models.ml.neural.mlp import MLP
from shelfcast.models.statistical.arima.model import AR
from shelfcast.models.statistical.grey import Grey
from shelfcast.models.statistical.linear import Linear
from shelfcast.models.statistical.per_series import FittedSeries, SeriesModel
from shelfcast.models.statistical.smoothing.ets import ETS
from shelfcast.models.statistical.smoothing.theta import Theta
from shelfcast.models.statistical.trend import Trend

Method = Literal["equal", "inverse-error", "least-squares", "ladder"]

SHORT_HISTORY = 20  # periods
MIN_HISTORY = 4
REFIT_GROWTH = 1.3  # a member is fitted again once the history is this many times as long
SETTLED = 200  # periods, under which a model of one series is fitted at every origin
MAX_LADDER_SERIES = 2000
MAX_ORIGINS = 200


@dataclass(frozen=True, kw_only=True)
class Combination(Model):
    """A blend of any models, weighted by their earlier out-of-sample errors.

    The ``members`` are by default trend, grey and mlp for yearly or short series; linear, ar and mlp for
    others with a plan; and ets, theta and mlp without one. They are tried from the latest ``origins``
    cut-offs, seeing only what was known then.

    >>> from shelfcast.models.statistical.baselines import Naive
    >>> panel = Panel.from_arrays([10.0 * np.arange(1, 15)], "year")
    >>> fitted = Combination(members=(Naive(), Trend()), method="least-squares").fit(panel, 1)
    >>> fitted.parameters()["weight"].round(2).to_list(), fitted.predict(panel).mean.round().tolist()
    ([0.0, 1.0], [[150.0]])
    """

    name = "combination"
    uses = ("season", "plan")
    members: tuple[Model, ...] = ()
    method: Method = "ladder"
    origins: int = 6

    def __post_init__(self) -> None:
        object.__setattr__(self, "members", tuple(self.members))
        self.require_among("method", *get_args(Method))
        self.require_counts(origins=MAX_ORIGINS)
        models = all(isinstance(member, Model) for member in self.members)
        self.require("members", models, "models, such as (Trend(), Grey())")

    def fit(self, panel: Panel, horizon: int) -> "FittedCombination":
        members = [replace(one, seed=self.seed or one.seed) for one in self.members or default_members(panel)]
        cutoffs = self._cutoffs(len(panel.periods), horizon)
        trials = try_members(members, panel, horizon, [] if self.method == "equal" else cutoffs)
        return FittedCombination(
            self.method,
            tuple(member.name for member in members),
            tuple(_bare(member, panel, horizon) for member in members),
            panel.key_names,
            panel.ids,
            weighing.error_products(trials.errors()),
            _ladder_network(trials, panel, self.seed) if self.method == "ladder" else None,
        )

    def _cutoffs(self, periods: int, horizon: int) -> list[int]:
        step = int(np.clip(horizon // 4, 1, max(periods // (2 * self.origins), 1)))
        return sorted(range(periods - step, max(periods // 2, MIN_HISTORY) - 1, -step)[: self.origins])


def default_members(panel: Panel) -> tuple[Model, ...]:
    shown = (~np.isnan(panel.demand)).sum(axis=1)
    if panel.freq is Freq.YEAR or (shown > SHORT_HISTORY).sum() * 2 <= (shown > 0).sum():
        return Trend(), Grey(), MLP()
    if any(role.known for role in roles_of(panel)):
        return Linear(), AR(), MLP()
    return ETS(), Theta(), MLP()


def try_members(members: Sequence[Model], panel: Panel, horizon: int, cutoffs: list[int]) -> Trials:
    means = np.full((len(panel), len(cutoffs), horizon, len(members)), np.nan, np.float32)
    fits: dict[int, tuple[int, Fitted]] = {}
    for origin, cutoff in enumerate(tracked("Trying the members", cutoffs)):
        history = panel.until(cutoff)
        for at, member in enumerate(members):
            unsettled = isinstance(member, SeriesModel) and cutoff < SETTLED
            if at not in fits or unsettled or cutoff >= REFIT_GROWTH * fits[at][0]:
                fits[at] = cutoff, _bare(member, history, horizon)
            means[:, origin, :, at] = _means(fits[at][1], history)
    starts = np.array(cutoffs, np.int64)
    actual = widen(panel.actual, len(panel.periods) + horizon)[:, starts[:, None] + np.arange(horizon)]
    return Trials(starts, means, actual)


def _ladder_network(trials: Trials, panel: Panel, seed: int) -> LadderNetwork:
    """Trained on each origin's blends, under the weights that the origins before it gave."""
    rows = np.arange(0, len(panel), len(panel) // MAX_LADDER_SERIES + 1)
    actual = trials.actual[rows]
    blends = np.full((*actual.shape, weighing.RUNGS), np.nan)
    for origin, cutoff in list(enumerate(trials.cutoffs))[1:]:
        means, level = trials.means[rows, origin], _recent_level(panel.demand[rows, :cutoff])
        errors = weighing.relative_errors(weighing.error_products(trials.errors(cutoff, rows))[:-1])
        rungs = weighing.ladder(errors, np.isfinite(means).all(axis=1))
        blends[:, origin] = _blends(means, rungs) / level[..., None]
        actual[:, origin] /= level
    cases = np.isfinite(blends[..., 0] + actual)
    targets = np.broadcast_to(trials.targets, cases.shape)
    return LadderNetwork.fit(blends[cases], actual[cases], targets[cases], seed)


@dataclass(frozen=True, eq=False)
class FittedCombination(Fitted):
    """``products`` has a row for each of ``ids``, and a last one that serves any other series."""

    method: Method
    names: tuple[str, ...]
    members: tuple[Fitted, ...]
    key_names: tuple[str, ...]
    ids: tuple[str, ...]
    products: Floats
    network: LadderNetwork | None

    def predict(self, panel: Panel) -> Forecast:
        forecasts = [member.predict(panel) for member in self.members]
        served = np.stack([forecast.has_forecast for forecast in forecasts], axis=1)
        known = {name: row for row, name in enumerate(self.ids)}
        products = self.products[[known.get(name, -1) for name in panel.ids]]
        rungs = self._weights(products, served)
        blends = _blends(np.stack([one.mean for one in forecasts], axis=2), rungs)
        grid = weighted_sum((one.grid for one in forecasts), rungs.mean(axis=1))
        forecast = Forecast.from_grid(panel, blends.mean(axis=2), grid)
        if self.network is None:
            return forecast
        level = _recent_level(panel.demand)
        return forecast.with_mean(self.network(blends / level[..., None]) * level)

    def parameters(self) -> pl.DataFrame:
        """For each series and ``member``: its ``weight``, and its ``error`` against the members' typical one.

        For the ladder, the weight is the mean over its rungs.
        """
        products, count = self.products[:-1], len(self.names)
        weights = self._weights(products, np.ones((len(products), count), np.bool_)).mean(axis=1)
        errors = weighing.relative_errors(products) * (np.nan if self.method == "equal" else 1)
        keys = [name.split("\x1f") for name in self.ids for _ in range(count)]
        table = pl.DataFrame(keys, dict.fromkeys(self.key_names, pl.String), orient="row")
        columns = {"member": self.names * len(products), "weight": weights.ravel(), "error": errors.ravel()}
        return table.hstack(
            [
                pl.Series(f"{name}_parameter" if name in self.key_names else name, values, nan_to_null=True)
                for name, values in columns.items()
            ]
        )

    def _weights(self, products: Floats, served: Bools) -> Floats:
        """Series by sets of weights by members. Only the ladder has more than one set."""
        if self.method == "least-squares":
            return weighing.least_squares(products, served)[:, None]
        errors = weighing.relative_errors(products)
        if self.method == "ladder":
            return weighing.ladder(errors, served)
        return weighing.by_power(errors, served, float(self.method == "inverse-error"))[:, None]


def _bare(member: Model, panel: Panel, horizon: int) -> Fitted:
    """A fitted member without safeguards of its own: the planner's uplift must be applied only once."""
    fitted = member.fit(panel, horizon)
    return fitted.inner if isinstance(fitted, ForecastPipeline) else fitted


def _means(fitted: Fitted, panel: Panel) -> Floats:
    return fitted.means(panel) if isinstance(fitted, FittedSeries) else fitted.predict(panel).mean


def _blends(means: Floats, rungs: Floats) -> Floats:
    """Series by steps by rungs; NaN for a series that no member serves."""
    blends = np.nan_to_num(means) @ rungs.transpose(0, 2, 1)
    return np.where(rungs.any(axis=(1, 2), keepdims=True), blends, np.nan)


def _recent_level(demand: Floats) -> Floats:
    """A positive column: the mean of each series' last three periods, steadied by that of all of them."""
    level = 0.9 * known_mean(latest_known(demand, 3)) + 0.1 * known_mean(demand)
    return np.where(level > 0, level, 1)[:, None]
