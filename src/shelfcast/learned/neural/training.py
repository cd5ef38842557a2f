"""The training loop that all networks share."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import equinox as eqx
import jax
import numpy as np
import optax
import platformdirs
from jax import Array

from shelfcast.core.arrays import Floats

Net = TypeVar("Net", bound=eqx.Module)
Data = TypeVar("Data")

STEPS_AT_ONCE = 25
PREDICTION_ROWS = 4096

if jax.config.jax_compilation_cache_dir is None:
    jax.config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("shelfcast") / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99))


def train(
    net: Net,
    loss: Callable[[Net, Data], Array],
    data: Data,
    steps: int,
    batch_size: int,
    rate: float,
    decay: float,
    random: np.random.Generator,
) -> Net:
    """Descend on random batches of ``data``, a tuple of NumPy arrays with one row per example."""
    count, rounds = len(jax.tree.leaves(data)[0]), -(-steps // STEPS_AT_ONCE)
    done = (np.arange(rounds * STEPS_AT_ONCE) + 0.5) / (rounds * STEPS_AT_ONCE)
    rates = (rate * np.minimum(done / 0.05, (1 - done) / 0.95)).astype(np.float32).reshape(rounds, -1)
    epochs = -(-rates.size * batch_size // count)
    order = np.concatenate([random.permutation(count) for _ in range(epochs)])[: rates.size * batch_size]
    state = jax.jit(_ADAM.init)(net)
    for round_rates, rows in zip(rates, order.reshape(rounds, STEPS_AT_ONCE, batch_size), strict=True):
        batches = jax.tree.map(partial(np.take, indices=rows, axis=0), data)
        net, state = _descend(
            loss, jax.block_until_ready(net), state, batches, round_rates, np.float32(decay)
        )
    return net


@partial(jax.jit, static_argnums=0)
def _descend(
    loss: Callable[[Net, Any], Array], net: Net, state: Any, batches: Any, rates: Array, decay: Array
) -> Any:
    def step(carried: tuple[Net, Any], given: tuple[Any, Array]) -> tuple[tuple[Net, Any], None]:
        (net, state), (batch, rate) = carried, given
        direction, state = _ADAM.update(jax.grad(loss)(net, batch), state)
        net = jax.tree.map(
            lambda old, change: old - rate * (change + decay * old * (old.ndim > 1)), net, direction
        )
        return (net, state), None

    return jax.lax.scan(step, (net, state), (batches, rates))[0]


@partial(jax.jit, static_argnums=0)
def _apply(function: Callable[[Net, Any], Any], net: Net, batch: Any) -> Any:
    return function(net, batch)


def predict(
    function: Callable[[Net, Data], tuple[Array, ...]], net: Net, data: Data, size: int = PREDICTION_ROWS
) -> list[Floats]:
    """``function`` on all rows of ``data``, in pieces of one shape."""
    count = len(jax.tree.leaves(data)[0])
    pieces = [
        _apply(
            function,
            net,
            jax.tree.map(partial(np.take, indices=np.arange(start, start + size), axis=0, mode="clip"), data),
        )
        for start in range(0, count, size)
    ]
    return [np.concatenate(parts)[:count] for parts in zip(*pieces, strict=True)]
