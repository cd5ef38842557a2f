"""The prior's network. It is written once, for NumPy in forecasts and for JAX in pretraining.

An encoder reads each series, and a decoder each period ahead. The decoder weighs the candidate forecasts into
a mean, and gives a hurdle distribution (Cragg, 1971) around it: the chance of any sale, and the quantiles of
its size. Training on generated data alone follows prior-data fitted networks (Müller and others, 2022).
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from shelfcast.models.ml.prior.inputs import Inputs

Weights = Mapping[str, Any]

# The normal scores at which the size of a sale is given. Its logarithm is linear between them.
KNOTS = np.array([-3.0, -2.1, -1.5, -0.95, -0.45, 0, 0.45, 0.9, 1.35, 1.8, 2.25, 2.75, 3.3], np.float32)
KNOT_LEVELS = np.array([NormalDist().cdf(score) for score in KNOTS], np.float32)
_EDGES = [0.0, *(NormalDist().cdf((low + high) / 2) for low, high in pairwise(KNOTS)), 1.0]
KNOT_WEIGHTS = np.diff(_EDGES).astype(np.float32)
_RISES = (np.tri(len(KNOTS), len(KNOTS) - 1, -1) * np.diff(KNOTS)).T.astype(np.float32)
ENCODER_LAYERS, DECODER_LAYERS = 2, 2  # after the first of each
SHAPE_OUTPUTS = len(KNOTS) + 2  # the gaps between knots, their common width, and two for the chance of a sale
MAX_CORRECTION = 2.0  # as a logarithm, over the weighted candidates


class Outputs(NamedTuple):
    """Series by periods ahead.

    mean:         the logarithm of the mean over the anchor.
    purchases:    the logarithm of the rate of purchases. No sale has the chance exp(-rate).
    sizes:        by `KNOTS`, the logarithms of the quantiles of a period's sales, given any, over the anchor.
    ar_share:     the share of the error that lasts from one period into the next.
    """

    mean: Any
    purchases: Any
    sizes: Any
    ar_share: Any


def forward(networks: Sequence[Weights], inputs: Inputs, xp: Any = np) -> Outputs:
    """The average of some ``networks``. ``xp`` is NumPy or its JAX twin."""
    each = zip(*(_one_network(weights, inputs, xp) for weights in networks), strict=True)
    mean, shape, lasting = (sum(values[1:], values[0]) / len(networks) for values in each)
    spread, chance, size = (inputs.noise[:, at, None] for at in range(3))
    usual = xp.log(-xp.log1p(-xp.exp(chance)))
    purchases = usual + shape[..., 0] + (mean - size - chance) * (0.5 + 0.5 * xp.tanh(shape[..., 1]))
    purchases = xp.clip(purchases, -14, 2.8)
    rises = xp.exp(xp.clip(shape[..., 3:] + shape[..., 2:3] + 0.75 * spread[..., None] - 0.5, -9, 1)) @ _RISES
    sizes = rises - xp.log(xp.exp(rises) @ KNOT_WEIGHTS)[..., None]
    sizes += (mean - xp.log(-xp.expm1(-xp.exp(purchases))))[..., None]
    return Outputs(mean, purchases, sizes, 0.49 + 0.49 * xp.tanh(lasting - 0.8))


def _one_network(weights: Weights, inputs: Inputs, xp: Any) -> tuple[Any, Any, Any]:
    """The log mean, and the raw values of the distribution's shape and of how far errors last.

    The price multiplies the mean outside the network, so that its effect is exactly the shop's price
    response, and shapes only the distribution around that mean.
    """
    series, steps = inputs.steps.shape[:2]

    def dense(name: str, values: Any) -> Any:
        return values @ weights[name] + weights[f"{name} bias"]

    def residual(name: str, layers: int, hidden: Any) -> Any:
        for layer in range(layers):
            hidden = hidden + xp.maximum(dense(f"{name} {layer}", hidden), 0)
        return hidden

    encoded = residual("encoder", ENCODER_LAYERS, xp.maximum(dense("series", inputs.series), 0))
    gain, shift = xp.split(dense("context", encoded)[:, None], 2, axis=-1)
    hidden = dense("steps", inputs.steps.reshape(series * steps, -1)).reshape(series, steps, -1)
    hidden = xp.maximum(hidden * (1 + gain) + shift, 0).reshape(series * steps, -1)
    out = dense("output", residual("decoder", DECODER_LAYERS, hidden)).reshape(series, steps, -1)
    cuts = np.cumsum([*inputs.levels.shape[1:], inputs.effects.shape[-1], 1, 1, SHAPE_OUTPUTS, SHAPE_OUTPUTS])
    by_level, by_profile, belief, correction, lasting, shape, slope, bend = xp.split(
        out, cuts.tolist(), axis=-1
    )
    candidates = _softmax(by_level, xp) @ xp.exp(inputs.levels) * xp.exp(inputs.profiles)
    mean = xp.log((_softmax(by_profile, xp) * candidates).sum(axis=-1))
    correction = correction[..., 0] * xp.exp(inputs.noise[:, :1] / 2) + (belief * inputs.effects).sum(axis=-1)
    mean += xp.clip(correction, -10, MAX_CORRECTION) + inputs.price

    cut = xp.tanh(inputs.price)[..., None]
    return mean, shape + cut * slope + xp.abs(cut) * bend, lasting[..., 0]


def output_count(inputs: Inputs) -> int:
    return int(sum(inputs.levels.shape[1:]) + inputs.effects.shape[-1] + 2 + 3 * SHAPE_OUTPUTS)


def _softmax(values: Any, xp: Any) -> Any:
    powers = xp.exp(xp.clip(values, -20, 20))
    return powers / powers.sum(axis=-1, keepdims=True)
