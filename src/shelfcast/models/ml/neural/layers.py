"""Parts that the networks are built from. First weights are NumPy arrays, which cost no compiling."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from shelfcast.models.ml.neural.encoding import Batch

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": jax.nn.relu,
    "gelu": jax.nn.gelu,
    "tanh": jnp.tanh,
    "sigmoid": jax.nn.sigmoid,
}
_NOISE = np.random.default_rng(0).standard_normal(65_521, np.float32)
_NOISIEST = 0.5  # a series whose relative errors are larger gets no more input noise


def zeros(*shape: int) -> Any:
    return np.zeros(shape, np.float32)


class Dense(eqx.Module):
    weights: Array
    bias: Array

    def __init__(self, inputs: int, outputs: int, random: np.random.Generator, gain: float = 1.0) -> None:
        self.weights = zeros(inputs, outputs) + random.normal(
            0, gain * inputs**-0.5, (inputs, outputs)
        ).astype(np.float32)
        self.bias = zeros(outputs)

    def __call__(self, values: Array | Any) -> Array:
        return values @ self.weights + self.bias


class Dummies(eqx.Module):
    """A dense layer over dummy variables, given as the positions of those that are set."""

    weights: Array

    def __init__(self, labels: int, outputs: int) -> None:
        self.weights = zeros(labels, outputs)

    def __call__(self, batch: Batch) -> Array:
        return (self.weights[batch.codes] * (batch.codes > 0)[..., None]).sum(axis=-2)


def with_input_noise(values: Any, noise: Any, amount: float, batch: Batch) -> Any:
    """Add noise to the inputs against overfitting (Bishop 1995), and more of it for noisier series.

    The noise is a slice of a fixed table, whose start depends on the batch. New random numbers would take
    longer than the rest of a training step.
    """
    start = jax.lax.bitcast_convert_type(batch.anchor.sum(), jnp.int32) % len(_NOISE)
    draws = jax.lax.dynamic_slice_in_dim(np.resize(_NOISE, values.size + len(_NOISE)), start, values.size)
    return values + draws.reshape(values.shape) * (amount * jnp.minimum(noise, _NOISIEST))[..., None]
