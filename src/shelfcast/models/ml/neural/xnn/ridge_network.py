"""The explainable network with the shared head on top."""

from typing import cast

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from shelfcast.models.ml.neural.encoding import Batch
from shelfcast.models.ml.neural.head import Head, forecast_loss
from shelfcast.models.ml.neural.layers import Dense, with_input_noise
from shelfcast.models.ml.neural.xnn import ridge_layer
from shelfcast.models.ml.neural.xnn.ridge_layer import Weights

SIDE_UNITS = 8


class RidgeNetwork(eqx.Module):
    """The ridges alone correct the mean. A small ``side`` layer sets the bands and the slope on own price."""

    ridges: Weights
    side: Dense
    head: Head
    input_noise: float = eqx.field(static=True)

    def __init__(
        self, batch: Batch, ridges: Weights, input_noise: float, random: np.random.Generator
    ) -> None:
        self.ridges, self.input_noise = ridges, input_noise
        self.side = Dense(batch.numbers.shape[1], SIDE_UNITS, random)
        self.head = Head(SIDE_UNITS, batch.prices.shape[1])

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        return self._forward(batch)[:2]

    def error(self, data: tuple[Batch, Array]) -> Array:
        return forecast_loss(*self(data[0]), data[0])

    def loss(self, data: tuple[Batch, Array]) -> Array:
        """The strength of the penalty comes with the data, so that all stages share compiled code."""
        batch, strength = data
        numbers = with_input_noise(batch.numbers, batch.noise, self.input_noise, batch)
        mean, grid, penalty = self._forward(batch._replace(numbers=numbers))
        return forecast_loss(mean, grid, batch) + strength[0] * penalty

    def with_ridges(self, ridges: Weights) -> "RidgeNetwork":
        return cast(RidgeNetwork, eqx.tree_at(lambda net: net.ridges, self, ridges))

    def _forward(self, batch: Batch) -> tuple[Array, Array, Array]:
        correction, penalty = ridge_layer.forward(self.ridges, batch.numbers)
        return *self.head(jnp.tanh(self.side(batch.numbers)) / 2, batch, correction), penalty
