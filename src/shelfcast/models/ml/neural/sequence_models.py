"""The models that read recent history period by period: LSTM, and Wide & Deep."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.panel import Panel
from shelfcast.features.baseline import Baseline
from shelfcast.features.matrix import FeatureSet, FeatureTable
from shelfcast.models.ml.neural.encoding import Encoder
from shelfcast.models.ml.neural.network import MAX_LAYERS, MAX_NEURONS, FittedNetwork, Network
from shelfcast.models.ml.neural.scaling import Scaling
from shelfcast.models.ml.neural.windows import ROWS_PER_WINDOW, WindowLayout, rows_in_windows

MAX_LOOKBACK = 512


@dataclass(frozen=True, kw_only=True)
class SequenceModel(Network):
    """An encoder of ``units`` reads ``lookback`` periods, and hidden ``layers`` forecast from its state."""

    rows_per_example = ROWS_PER_WINDOW
    lookback: int = 32
    units: int = 32
    layers: tuple[int, ...] = (64, 64)
    steps: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_counts(lookback=MAX_LOOKBACK, units=MAX_NEURONS)
        self.require_lists(layers=MAX_NEURONS)

    def fit(self, panel: Panel, horizon: int) -> "FittedSequence":
        draw = partial(rows_in_windows, self.lookback)
        features, table = FeatureSet.fit(panel, horizon, self.rows, self.seed, self.features, draw)
        latest, encoder = self.held_out(table), Encoder.fit(table, self.scaling)
        layout = WindowLayout.from_rows(table.rows, len(panel.periods), self.lookback, apart=latest)
        history = layout.history(features.baseline(panel))
        scaling = Scaling.fit(history.reshape(-1, history.shape[-1]), self.scaling)
        data = layout.windows(history, scaling, encoder.batch(table))
        weights = self.trained(table, data, encoder.labels, latest[layout.members[:, 0]])
        return FittedSequence(features, self, encoder, scaling, weights)


@dataclass(frozen=True, kw_only=True)
class LSTM(SequenceModel):
    """A stacked LSTM over sales, prices and traffic, with the plan for the periods ahead.

    ``depth`` LSTM layers are stacked.

    >>> panel = Panel.from_arrays(np.tile([10, 30], (5, 30)))
    >>> LSTM().fit(panel, 2).predict(panel).mean[0].round(-1).tolist()
    [10.0, 30.0]
    """

    name = "lstm"
    depth: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_counts(depth=MAX_LAYERS)

    def build(self, data: Any, labels: int, random: np.random.Generator) -> Any:
        from shelfcast.models.ml.neural.sequence_networks import SequenceNetwork, stacked_lstm

        encoder = stacked_lstm(data.history.shape[-1], self.units, self.depth, random)
        return SequenceNetwork(
            data,
            labels,
            random,
            encoder=encoder,
            units=self.units,
            layers=self.layers,
            input_noise=self.input_noise,
        )


@dataclass(frozen=True, kw_only=True)
class WideDeep(SequenceModel):
    """Wide & Deep: history through a CNN or RNN, and categorical plans and attributes at the last layer.

    With ``attention``, each forecast also weighs the encoder's earlier states.

    >>> panel = Panel.from_arrays(np.tile([10, 30], (5, 30)))
    >>> WideDeep().fit(panel, 2).predict(panel).mean[0].round(-1).tolist()
    [10.0, 30.0]
    """

    name = "wide-deep"
    encoder: Literal["cnn", "rnn"] = "cnn"
    attention: bool = True
    units: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_among("encoder", "cnn", "rnn")

    def build(self, data: Any, labels: int, random: np.random.Generator) -> Any:
        from shelfcast.models.ml.neural.sequence_networks import SequenceNetwork, dilated_cnn, stacked_lstm

        channels = data.history.shape[-1]
        if self.encoder == "cnn":
            encoder = dilated_cnn(channels, self.units, self.lookback, random)
        else:
            encoder = stacked_lstm(channels, self.units, 1, random)
        return SequenceNetwork(
            data,
            labels,
            random,
            encoder=encoder,
            units=self.units,
            layers=self.layers,
            input_noise=self.input_noise,
            attention=self.attention,
            wide=True,
        )


@dataclass(frozen=True, eq=False)
class FittedSequence(FittedNetwork):
    model: SequenceModel
    encoder: Encoder
    scaling: Scaling
    weights: tuple[Floats, ...]

    def outputs(self, baseline: Baseline, table: FeatureTable) -> tuple[Floats, Floats]:
        layout = WindowLayout.from_rows(table.rows, len(baseline.panel.periods), self.model.lookback)
        data = layout.windows(layout.history(baseline), self.scaling, self.encoder.batch(table))
        mean, grid = self.model.outputs(self.weights, data, self.encoder.labels)
        return layout.by_row(mean), layout.by_row(grid)
