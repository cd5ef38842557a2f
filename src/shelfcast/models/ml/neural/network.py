"""The base of the forecasting networks: their settings, how long they train, and their fitted form.

JAX is imported only once a network is built, so that the catalogue of models loads without it.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, get_args

import numpy as np

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.distribution import LEVELS
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model, is_count
from shelfcast.core.panel import Panel
from shelfcast.features.baseline import Baseline
from shelfcast.features.matrix import GROUPS, FeatureSet, FeatureTable
from shelfcast.features.training_rows import FeatureRows, forecast_rows
from shelfcast.models.ml.neural.settings import FIRST_RATES, TYPICAL_DEVIATIONS, Optimiser, Scale

BATCH = 256  # rows
MIN_TARGETS = 4  # with fewer distinct outcomes, the network is not trained
FEW_TARGETS = 3000  # with fewer, early stopping is the default
MIN_STEPS = 100
MAX_WHOLE_STEPS = 300  # for the optimisers that see thousands of rows at every step
LATEST_SHARE = 0.2  # of the rows, held out for early stopping and for the search
MAX_FITTED_ROWS = 100_000
MAX_STEPS, MAX_ROWS, MAX_LAYERS, MAX_NEURONS = 1_000_000, 5_000_000, 16, 2048


@dataclass(frozen=True, kw_only=True)
class Network(Model):
    """A network over all series, which learns to correct a first guess from ``rows`` past forecasts.

    steps:           the most updates of the weights. Little data gets fewer.
    learning_rate:   Adam's highest rate, or where the other optimisers' own rates start.
    decay, blur:     how hard weights are shrunk, and how much noise is added to inputs in training.
    early_stopping:  stop when the latest periods no longer gain. By default, unless there is much data.
    tolerance:       stop when the training loss is under this.
    """

    uses = ("season", "plan", "past drivers", "attributes")
    trust_in_backtests = 0.3
    rows_per_example: ClassVar[int] = 1

    steps: int = 2000
    optimiser: Optimiser = "adam"
    learning_rate: float | None = None
    decay: float = 0.2
    blur: float = 1.25
    early_stopping: bool | None = None
    tolerance: float = 0.0
    scaling: Scale = "standard"
    rows: int = 150_000
    features: tuple[str, ...] = GROUPS

    def __post_init__(self) -> None:
        self.require_among("optimiser", *get_args(Optimiser))
        self.require_among("scaling", *get_args(Scale))
        self.require_counts(steps=MAX_STEPS, rows=MAX_ROWS)
        rate = self.learning_rate
        self.require("learning_rate", rate is None or 0 < rate < np.inf, "a number above 0")
        self.require_amounts("decay", "blur", "tolerance")

    def require_lists(self, **limits: int) -> None:
        for setting, most in limits.items():
            counts = getattr(self, setting)
            listed = isinstance(counts, tuple | list) and 0 < len(counts) <= MAX_LAYERS
            holds = listed and all(is_count(count, most) for count in counts)
            self.require(setting, holds, f"a list of 1 to {MAX_LAYERS} whole numbers from 1 to {most:,}")

    @abstractmethod
    def build(self, data: Any, labels: int, random: np.random.Generator) -> Any:
        """An untrained network for this data. Called on a batch it gives the mean and the quantile grid, and
        its methods ``loss`` and ``error`` give what to train on and what to judge by."""

    @property
    def input_noise(self) -> float:
        return self.blur * TYPICAL_DEVIATIONS[self.scaling]

    def held_out(self, table: FeatureTable) -> Bools:
        """The rows on which training is stopped; none without early stopping."""
        stops = self.early_stopping
        if stops is None:
            stops = self.optimiser != "adam" or table.rows.outcomes < FEW_TARGETS
        return latest_rows(table) & stops

    def trained(self, table: FeatureTable, data: Any, labels: int, latest: Bools) -> tuple[Floats, ...]:
        """The weights learned from ``data``, which is the table as the network reads it."""
        import jax

        random, targets = np.random.default_rng(self.seed), table.rows.outcomes
        net = self.build(data, labels, random)
        if targets >= MIN_TARGETS:
            steps = min(self.steps, max(targets, MIN_STEPS) if self.optimiser == "adam" else MAX_WHOLE_STEPS)
            net = self.taught(net, data, latest, steps, random)
        return tuple(jax.tree.leaves(net))

    def taught(self, net: Any, data: Any, latest: Bools, steps: int, random: np.random.Generator) -> Any:
        from shelfcast.models.ml.neural.training import train

        rate, size = self.learning_rate or FIRST_RATES[self.optimiser], BATCH // self.rows_per_example
        return train(
            *(net, type(net).loss, data, steps, size, rate, self.decay, random),
            optimiser=self.optimiser,
            latest=latest,
            judge=type(net).error,
            tolerance=self.tolerance,
        )

    def restored(self, weights: tuple[Floats, ...], data: Any, labels: int) -> Any:
        import jax

        untrained = self.build(data, labels, np.random.default_rng(0))
        return jax.tree.unflatten(jax.tree.structure(untrained), weights)

    def outputs(self, weights: tuple[Floats, ...], data: Any, labels: int) -> tuple[Floats, Floats]:
        """The mean and the quantile grid of every row in ``data``."""
        from shelfcast.models.ml.neural.training import PREDICTION_ROWS, predict

        net = self.restored(weights, data, labels)
        mean, grid = predict(type(net).__call__, net, data, PREDICTION_ROWS // self.rows_per_example)
        return mean.ravel(), grid.reshape(-1, len(LEVELS))


@dataclass(frozen=True, eq=False)
class FittedNetwork(Fitted):
    features: FeatureSet

    @abstractmethod
    def outputs(self, baseline: Baseline, table: FeatureTable) -> tuple[Floats, Floats]:
        """The mean and the quantile grid of each of the table's rows."""

    def predict(self, panel: Panel) -> Forecast:
        baseline = self.features.baseline(panel)
        table = self.features.table(baseline, forecast_rows(panel, self.features.horizon))
        return as_forecast(panel, *self.outputs(baseline, table))

    def fitted_values(self, panel: Panel) -> Floats:
        """Forecasts one period ahead, for as many of the latest periods as is quick."""
        values, shown = np.full(panel.demand.shape, np.nan), ~np.isnan(panel.demand)
        wanted = shown & (shown.cumsum(axis=1) > 1)
        wanted[:, : -max(MAX_FITTED_ROWS // len(panel), 1)] = False
        series, target = np.nonzero(wanted)
        if len(series):
            baseline = self.features.baseline(panel)
            table = self.features.table(baseline, FeatureRows(series, target - 1, np.ones_like(target)))
            values[series, target] = self.outputs(baseline, table)[0]
        return values


def as_forecast(panel: Panel, mean: Floats, grid: Floats) -> Forecast:
    return Forecast.from_grid(panel, mean.reshape(len(panel), -1), grid.reshape(len(panel), -1, len(LEVELS)))


def latest_rows(table: FeatureTable) -> Bools:
    """The rows that forecast the latest periods: about `LATEST_SHARE` of them, in whole periods."""
    target = table.rows.target
    if not len(target):
        return np.zeros(0, np.bool_)
    return np.asarray(target >= max(np.quantile(target, 1 - LATEST_SHARE), target.min() + 1))
