"""A feed-forward network over a table of features."""

from itertools import pairwise

import equinox as eqx
import numpy as np
from jax import Array

from shelfcast.models.ml.neural.encoding import Batch
from shelfcast.models.ml.neural.head import Head, forecast_loss
from shelfcast.models.ml.neural.layers import ACTIVATIONS, Dense, Dummies, with_input_noise

# By activation: the size of the first weights, and what brings the last layer to a size that suits the head.
_SIZES = {"relu": (1, 0.25), "gelu": (1, 0.25), "tanh": (1, 0.25), "sigmoid": (3, 0.5)}


class Hidden(eqx.Module):
    """Hidden layers, with a residual connection between those of equal width (He and others, 2016)."""

    layers: list[Dense]
    activation: str = eqx.field(static=True)

    def __init__(self, widths: tuple[int, ...], activation: str, random: np.random.Generator) -> None:
        self.layers = [Dense(*pair, random, _SIZES[activation][0]) for pair in pairwise(widths)]
        self.activation = activation

    def __call__(self, numbers: Array | np.ndarray, labels: Array | float = 0.0) -> Array:
        activate = ACTIVATIONS[self.activation]
        hidden = activate(self.layers[0](numbers) + labels)
        for layer in self.layers[1:]:
            after = activate(layer(hidden))
            hidden = hidden + after if hidden.shape == after.shape else after
        return hidden * _SIZES[self.activation][1]


class FeedForward(eqx.Module):
    labels: Dummies
    hidden: Hidden
    head: Head
    input_noise: float = eqx.field(static=True)

    def __init__(
        self,
        batch: Batch,
        labels: int,
        layers: tuple[int, ...],
        random: np.random.Generator,
        activation: str = "relu",
        input_noise: float = 1.5,
    ) -> None:
        self.labels = Dummies(labels, layers[0])
        self.hidden = Hidden((batch.numbers.shape[-1], *layers), activation, random)
        self.head = Head(layers[-1], batch.prices.shape[-1])
        self.input_noise = input_noise

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        return self.head(self.hidden(batch.numbers, self.labels(batch)), batch)

    def error(self, batch: Batch) -> Array:
        return forecast_loss(*self(batch), batch)

    def loss(self, batch: Batch) -> Array:
        return self.error(
            batch._replace(numbers=with_input_noise(batch.numbers, batch.noise, self.input_noise, batch))
        )
