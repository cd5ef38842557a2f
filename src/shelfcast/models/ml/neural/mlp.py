"""The feed-forward model, and the search for its layers."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, get_args

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.progress import tracked
from shelfcast.features.baseline import Baseline
from shelfcast.features.matrix import FeatureSet, FeatureTable
from shelfcast.models.ml.neural.encoding import Encoder
from shelfcast.models.ml.neural.network import (
    MAX_LAYERS,
    MAX_NEURONS,
    FittedNetwork,
    Network,
    as_forecast,
    latest_rows,
)
from shelfcast.models.ml.neural.settings import Activation


@dataclass(frozen=True)
class Candidate:
    """Hidden layers, and their RMSE on the latest periods as a share of mean demand; NaN if not tried."""

    layers: tuple[int, ...]
    nrmse: float


@dataclass(frozen=True, kw_only=True)
class MLP(Network):
    """A feed-forward neural network over all series.

    ``layers`` gives the neurons of each hidden layer. With ``search``, every number of layers in ``depths``
    is instead tried with every number of ``neurons``, and the lowest normalised RMSE wins.

    >>> panel = Panel.from_arrays(np.tile([10, 30], (5, 30)))
    >>> MLP().fit(panel, 2).predict(panel).mean[0].round().tolist()
    [10.0, 30.0]
    """

    name = "mlp"
    layers: tuple[int, ...] = (64, 64)
    activation: Activation = "relu"
    search: bool = False
    depths: tuple[int, ...] = (1, 2, 3)
    neurons: tuple[int, ...] = (8, 32, 64)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_among("activation", *get_args(Activation))
        self.require_lists(layers=MAX_NEURONS, depths=MAX_LAYERS, neurons=MAX_NEURONS)

    def fit(self, panel: Panel, horizon: int) -> "FittedMLP":
        features, table = FeatureSet.fit(panel, horizon, self.rows, self.seed, self.features)
        ranking = (self.search and self._ranking(table)) or (Candidate(self.layers, np.nan),)
        return FittedMLP(features, replace(self, layers=ranking[0].layers).learn(table), ranking)

    def learn(self, table: FeatureTable) -> "TableNetwork":
        return TableNetwork.fit(self, table)

    def build(self, data: Any, labels: int, random: np.random.Generator) -> Any:
        from shelfcast.models.ml.neural.feedforward import FeedForward

        return FeedForward(data, labels, self.layers, random, self.activation, self.input_noise)

    def _ranking(self, table: FeatureTable) -> tuple[Candidate, ...]:
        """Each candidate learns from the earlier periods, and is scored on the latest."""
        latest = latest_rows(table)
        earlier, judged, found = table.take(~latest), table.take(latest), []
        if not judged.demand.any():
            return ()
        for depth, width in tracked("Searching layers", sorted(set(product(self.depths, self.neurons)))):
            layers = (width,) * depth
            errors = replace(self, layers=layers).learn(earlier).outputs(judged)[0] - judged.demand
            found.append(Candidate(layers, float(ratio(np.sqrt(np.mean(errors**2)), judged.demand.mean()))))
        return tuple(sorted(found, key=lambda one: (one.nrmse, sum(one.layers))))


@dataclass(frozen=True, eq=False)
class TableNetwork:
    """A trained network that reads nothing but a table of features."""

    model: Network
    encoder: Encoder
    weights: tuple[Floats, ...]

    @classmethod
    def fit(cls, model: Network, table: FeatureTable) -> "TableNetwork":
        encoder = Encoder.fit(table, model.scaling)
        return cls(
            model, encoder, model.trained(table, encoder.batch(table), encoder.labels, model.held_out(table))
        )

    def outputs(self, table: FeatureTable) -> tuple[Floats, Floats]:
        batches = map(self.encoder.batch, table.pieces())
        found = [self.model.outputs(self.weights, batch, self.encoder.labels) for batch in batches]
        return np.concatenate([mean for mean, _ in found]), np.concatenate([grid for _, grid in found])

    def forecast(self, panel: Panel, table: FeatureTable) -> Forecast:
        return as_forecast(panel, *self.outputs(table))


@dataclass(frozen=True, eq=False)
class FittedMLP(FittedNetwork):
    network: TableNetwork
    ranking: tuple[Candidate, ...]

    def outputs(self, baseline: Baseline, table: FeatureTable) -> tuple[Floats, Floats]:
        return self.network.outputs(table)

    def parameters(self) -> pl.DataFrame:
        """The candidates of the search, best first; without one, the layers that were asked for."""
        columns = {
            "layers": [len(one.layers) for one in self.ranking],
            "neurons": [" + ".join(map(str, one.layers)) for one in self.ranking],
            "nrmse": np.array([one.nrmse for one in self.ranking]),
        }
        return pl.DataFrame(columns, nan_to_null=True).with_row_index("rank", 1)
