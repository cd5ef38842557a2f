"""Networks that read a window of history, and forecast each of its rows from the state at its origin."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from shelfcast.models.ml.neural.feedforward import Hidden
from shelfcast.models.ml.neural.head import Head, forecast_loss
from shelfcast.models.ml.neural.layers import Dense, Dummies, with_input_noise, zeros
from shelfcast.models.ml.neural.windows import Windows


class Recurrent(eqx.Module):
    """One LSTM layer (Hochreiter and Schmidhuber 1997), over windows by periods by inputs."""

    inputs: Dense
    recurrent: Array

    def __init__(self, inputs: int, units: int, random: np.random.Generator) -> None:
        self.inputs = Dense(inputs, 4 * units, random)
        self.recurrent = Dense(units, 4 * units, random, gain=0.5).weights

    def __call__(self, values: Array) -> Array:
        def step(carried: tuple[Array, Array], given: Array) -> tuple[tuple[Array, Array], Array]:
            state, cell = carried
            admit, keep, new, show = jnp.split(given + state @ self.recurrent, 4, axis=-1)
            # The forget gate starts open, or early periods would get no gradient (Gers and others, 2000).
            cell = jax.nn.sigmoid(keep + 1) * cell + jax.nn.sigmoid(admit) * jnp.tanh(new)
            state = jax.nn.sigmoid(show) * jnp.tanh(cell)
            return (state, cell), state

        empty = jnp.zeros((len(values), len(self.recurrent)))
        return jax.lax.scan(step, (empty, empty), self.inputs(values.swapaxes(0, 1)))[1].swapaxes(0, 1)


class Convolution(eqx.Module):
    """A causal convolution of each period and the one ``dilation`` before it."""

    dense: Dense
    dilation: int = eqx.field(static=True)

    def __init__(self, inputs: int, units: int, dilation: int, random: np.random.Generator) -> None:
        self.dense, self.dilation = Dense(2 * inputs, units, random, gain=0.5), dilation

    def __call__(self, values: Array) -> Array:
        earlier = jnp.pad(values, ((0, 0), (self.dilation, 0), (0, 0)))[:, : values.shape[1]]
        after = jax.nn.relu(self.dense(jnp.concatenate([values, earlier], axis=-1)))
        return after if self.dilation == 1 else (values + after) * 0.8


class Attention(eqx.Module):
    """Lets each row weigh the states up to its origin, by what they hold and by how long ago they were."""

    query: Dense
    lags: Array

    def __init__(self, inputs: int, units: int, lookback: int, random: np.random.Generator) -> None:
        self.query, self.lags = Dense(inputs, units, random), zeros(lookback)

    def __call__(self, rows: Array, states: Array, places: Array | np.ndarray) -> Array:
        lag = places[..., None] - jnp.arange(states.shape[1])
        scores = self.query(rows) @ states.swapaxes(1, 2) / states.shape[-1] ** 0.5 + self.lags[lag]
        return jax.nn.softmax(scores, where=lag >= 0) @ states


class SequenceNetwork(eqx.Module):
    """The state at a row's origin and the row's own numbers, such as the plan, pass through hidden layers.

    Labels enter the first of those or, if ``wide``, go straight to the last layer (Cheng and others, 2016).
    """

    encoder: list[Recurrent | Convolution]
    attention: Attention | None
    labels: Dummies
    hidden: Hidden
    head: Head
    wide: bool = eqx.field(static=True)
    input_noise: float = eqx.field(static=True)

    def __init__(
        self,
        data: Windows,
        labels: int,
        random: np.random.Generator,
        *,
        encoder: list[Recurrent | Convolution],
        units: int,
        layers: tuple[int, ...],
        input_noise: float,
        attention: bool = False,
        wide: bool = False,
    ) -> None:
        inputs = data.rows.numbers.shape[-1] + units
        self.encoder, self.wide, self.input_noise = encoder, wide, input_noise
        self.attention = Attention(inputs, units, data.history.shape[1], random) if attention else None
        self.labels = Dummies(labels, layers[-1 if wide else 0])
        self.hidden = Hidden((inputs + units * attention, *layers), "relu", random)
        self.head = Head(layers[-1], data.rows.prices.shape[-1])

    def __call__(self, data: Windows) -> tuple[Array, Array]:
        states, labels = jnp.asarray(data.history), self.labels(data.rows)
        for layer in self.encoder:
            states = layer(states)
        at_origin = jax.nn.one_hot(data.places, states.shape[1]) @ states
        inputs = jnp.concatenate([data.rows.numbers, at_origin], axis=-1)
        if self.attention is not None:
            inputs = jnp.concatenate([inputs, self.attention(inputs, states, data.places)], axis=-1)
        hidden = self.hidden(inputs) + labels / 4 if self.wide else self.hidden(inputs, labels)
        return self.head(hidden, data.rows)

    def error(self, data: Windows) -> Array:
        return forecast_loss(*self(data), data.rows)

    def loss(self, data: Windows) -> Array:
        rows = data.rows._replace(
            numbers=with_input_noise(data.rows.numbers, data.rows.noise, self.input_noise, data.rows)
        )
        history = with_input_noise(data.history, rows.noise[:, :1], self.input_noise, rows)
        return self.error(Windows(history, data.places, rows))


def stacked_lstm(
    channels: int, units: int, depth: int, random: np.random.Generator
) -> list[Recurrent | Convolution]:
    return [Recurrent(units if at else channels, units, random) for at in range(depth)]


def dilated_cnn(
    channels: int, units: int, lookback: int, random: np.random.Generator
) -> list[Recurrent | Convolution]:
    """Dilations double until the last layer sees the whole window."""
    depth = max((lookback - 1).bit_length(), 1)
    return [Convolution(units if at else channels, units, 2**at, random) for at in range(depth)]
