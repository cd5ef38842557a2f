"""A feed-forward network over a table of features."""

from itertools import pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from shelfcast.learned.neural.encoding import Batch
from shelfcast.learned.neural.head import Head, forecast_loss

BLUR = 1.5
_NOISE = np.random.default_rng(0).standard_normal(65_521, np.float32)


def blurred(batch: Batch, amount: float | Array) -> Batch:
    """Numbers with noise added, the more the noisier their series, so that luck cannot be memorised by them."""
    start = jax.lax.bitcast_convert_type(batch.anchor.sum(), jnp.int32) % len(_NOISE)
    size = batch.numbers.size
    noise = jax.lax.dynamic_slice_in_dim(np.resize(_NOISE, size + len(_NOISE)), start, size).reshape(
        batch.numbers.shape
    )
    return batch._replace(numbers=batch.numbers + noise * (amount * jnp.minimum(batch.noise, 0.5))[..., None])


class FeedForward(eqx.Module):
    labels: Array
    weights: list[Array]
    biases: list[Array]
    head: Head

    def __init__(
        self, batch: Batch, labels: int, layers: tuple[int, ...], random: np.random.Generator
    ) -> None:
        widths = (batch.numbers.shape[1], *layers)
        self.labels = jnp.asarray(np.zeros((labels, layers[0]), np.float32))
        self.weights = [
            jnp.asarray(random.normal(0, a**-0.5, (a, b)).astype(np.float32)) for a, b in pairwise(widths)
        ]
        self.biases = [jnp.asarray(np.zeros(width, np.float32)) for width in layers]
        self.head = Head(layers[-1], batch.prices.shape[1])

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        hidden = batch.numbers @ self.weights[0] + self.biases[0] + self.labels[batch.codes].sum(axis=1)
        hidden = jax.nn.relu(hidden)
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            after = jax.nn.relu(hidden @ weights + bias)
            hidden = hidden + after if hidden.shape == after.shape else after
        return self.head(hidden / 4, batch)

    def loss(self, batch: Batch) -> Array:
        return forecast_loss(*self(blurred(batch, BLUR)), batch)
