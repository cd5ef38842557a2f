"""The explainable network as a forecaster."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.panel import Panel
from shelfcast.features.baseline import Baseline
from shelfcast.features.matrix import FeatureSet, FeatureTable
from shelfcast.models.ml.neural.encoding import Batch
from shelfcast.models.ml.neural.mlp import TableNetwork
from shelfcast.models.ml.neural.network import FittedNetwork, Network
from shelfcast.models.ml.neural.one_hot import input_name, with_dummies
from shelfcast.models.ml.neural.xnn import ridge_layer
from shelfcast.models.ml.neural.xnn.ridges import Ridges


@dataclass(frozen=True, kw_only=True)
class XNN(Network):
    """An explainable neural network: a sum of a few curves, each over a few inputs.

    The sum corrects the logarithm of a first guess. Training starts with so many ``ridges``, and ``l1`` sets
    how hard they and their inputs are pruned.

    >>> panel = Panel.from_arrays(np.tile([10, 30], (5, 30)))
    >>> fitted = XNN().fit(panel, 2)
    >>> fitted.predict(panel).mean[0].round(-1).tolist(), fitted.parameters().columns
    ([10.0, 30.0], ['ridge', 'importance', 'input', 'coefficient'])
    """

    name = "xnn"
    ridges: int = 8
    l1: float = 0.02
    steps: int = 3000
    decay: float = 0.02
    blur: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_counts(ridges=ridge_layer.MAX_RIDGES)
        self.require_amounts("l1")

    def fit(self, panel: Panel, horizon: int) -> "FittedXNN":
        features, table = FeatureSet.fit(panel, horizon, self.rows, self.seed, self.features)
        table = with_dummies(table, features)
        network = TableNetwork.fit(self, table)
        encoder = network.encoder
        batch = encoder.batch(table.take(ridge_layer.thinned(np.arange(len(table)))))
        names = [input_name(table.columns[at]) for at in encoder.numbers]
        names += [f"{names[at]} is unknown" for at in encoder.flagged]
        weights = self.restored(network.weights, batch, encoder.labels).ridges
        return FittedXNN(features, network, Ridges.from_weights(weights, names, batch.numbers))

    def build(self, data: Batch, labels: int, random: np.random.Generator) -> Any:
        from shelfcast.models.ml.neural.xnn.ridge_network import RidgeNetwork

        ridges = ridge_layer.first_weights(data.numbers.shape[1], self.ridges, random)
        return RidgeNetwork(data, ridges, self.input_noise, random)

    def taught(self, net: Any, data: Batch, latest: Bools, steps: int, random: np.random.Generator) -> Any:
        def descend(net: Any, strength: float, share: float) -> Any:
            penalised = data, np.full(len(latest), strength, np.float32)
            return Network.taught(self, net, penalised, latest, int(np.ceil(steps * share)), random)

        outcome = np.sqrt(np.minimum(data.demand / data.anchor, 9))
        net = net.with_ridges(ridge_layer.aimed(net.ridges, data.numbers, outcome, random))
        return ridge_layer.grown(
            net, descend, lambda net: net.with_ridges(ridge_layer.pruned(net.ridges, data.numbers)), self.l1
        )


@dataclass(frozen=True, eq=False)
class FittedXNN(FittedNetwork):
    network: TableNetwork
    ridges: Ridges

    def outputs(self, baseline: Baseline, table: FeatureTable) -> tuple[Floats, Floats]:
        return self.network.outputs(with_dummies(table, self.features))

    def parameters(self) -> pl.DataFrame:
        return self.ridges.coefficients()
