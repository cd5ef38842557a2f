"""The last layer of every forecasting network: a true mean and ordered quantiles, and their loss."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from shelfcast.core.distribution import LEVELS, SCORE_STEP, SCORES
from shelfcast.models.ml.neural.encoding import Batch
from shelfcast.models.ml.neural.layers import zeros

_KNOTS = np.array([-0.5, -0.25, -0.08, 0.08, 0.4], np.float32)  # of the response to a change in log price
_MIDDLE = int(np.abs(SCORES).argmin())
# Sums each level's gap to its inner neighbour outwards from the median.
_OUTWARDS = np.float32(SCORE_STEP) * np.array(
    [
        [(_MIDDLE < gap <= level) - (level <= gap < _MIDDLE) for level in range(len(SCORES))]
        for gap in range(len(SCORES))
    ],
    np.float32,
)
# The outer quantiles get more weight than their probability, as few rows fall beyond them.
_LEVEL_WEIGHTS = (np.exp(-(SCORES**2) / 8) / np.exp(-(SCORES**2) / 8).sum()).astype(np.float32)
_LOG_CORRECTIONS = -6, 4  # the mean stays between 1/400 and 55 times the anchor
_UNIT_GAP = 0.55  # its softplus is 1, so that an untrained network gives a normal distribution
_PINBALL_WEIGHT = 4  # brings the quantile loss to about the size of the deviance


class Head(eqx.Module):
    """Learns corrections to a first forecast (the anchor) and to the series' usual spread.

    Own prices come in here and nowhere else, through slopes that cannot be positive: whatever the layers
    before have learned, a lower price never lowers the mean.
    """

    weights: Array
    bias: Array
    price_weights: Array

    def __init__(self, width: int, prices: int) -> None:
        outputs = 1 + len(SCORES) + prices * (len(_KNOTS) - 1)
        self.weights, self.bias = zeros(width, outputs), zeros(outputs)
        self.price_weights = zeros(2 * prices, len(SCORES))

    def __call__(self, hidden: Array, batch: Batch, correction: Array | None = None) -> tuple[Array, Array]:
        """The mean (rows) and the quantile grid (rows by levels). Any leading axes may stand for rows.

        A network that works out the ``correction`` to the logarithm of the anchor itself passes it in.
        """
        out = hidden @ self.weights + self.bias
        level, shape, slopes = out[..., 0], out[..., 1 : 1 + len(SCORES)], out[..., 1 + len(SCORES) :]
        pieces = jnp.clip(batch.prices[..., None], _KNOTS[:-1], _KNOTS[1:]) - np.clip(
            0, _KNOTS[:-1], _KNOTS[1:]
        )
        response = -(jax.nn.softplus(2 * slopes - 2) * pieces.reshape(slopes.shape)).sum(axis=-1)
        correction = level * jnp.sqrt(batch.noise) if correction is None else correction
        mean = jnp.exp(jnp.clip(correction + response, *_LOG_CORRECTIONS)) * batch.anchor
        moves = jnp.tanh(3 * batch.prices)
        shape += jnp.concatenate([moves, jnp.abs(moves)], axis=-1) @ self.price_weights
        gaps = jax.nn.softplus(shape + _UNIT_GAP)
        offsets = gaps @ _OUTWARDS + shape[..., _MIDDLE, None]
        spread = mean * batch.noise + batch.unit * jnp.sqrt(mean + 0.05) * batch.noise / 3
        return mean, mean[..., None] + spread[..., None] * offsets


def forecast_loss(mean: Array, grid: Array, batch: Batch) -> Array:
    """Poisson deviance for the mean plus pinball loss for the grid, relative to the anchor.

    A whole-unit outcome stands for the half unit to each side of it. Quantiles learned so, and then rounded,
    are exactly the quantiles of the whole numbers.
    """
    anchor, demand = batch.anchor, batch.demand
    deviance = (
        mean - demand + jax.scipy.special.xlogy(demand, demand / anchor) - demand * jnp.log(mean / anchor)
    ) / anchor
    miss, half = demand[..., None] - grid, batch.unit[..., None] / 2
    within = jnp.maximum(half - jnp.abs(miss), 0)
    pinball = (miss * (LEVELS.astype(np.float32) - (miss < 0)) + within**2 / 2) @ _LEVEL_WEIGHTS
    losses = _PINBALL_WEIGHT * pinball / (anchor + batch.unit / 10) + deviance / (2 * batch.noise + 0.1)
    return jnp.mean(batch.weight * losses)
