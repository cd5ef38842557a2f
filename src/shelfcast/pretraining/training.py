"""The prior's loss, and the loop that lowers it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.scipy.special import ndtri

from shelfcast.models.ml.prior.inputs import Inputs
from shelfcast.models.ml.prior.network import (
    DECODER_LAYERS,
    ENCODER_LAYERS,
    KNOT_LEVELS,
    KNOTS,
    Outputs,
    Weights,
    forward,
    output_count,
)
from shelfcast.pretraining.examples import Revisions, TrainingExamples

ENCODER_WIDTH, DECODER_WIDTH = 224, 96
BATCH, LEARNING_RATE, WEIGHT_DECAY = 1024, 4e-3, 0.05
INPUT_NOISE = 0.15  # added to the features of a series, so that no shop can be learned by heart
PATHS, PATH_SERIES = 16, 160  # drawn for each of so many series of a batch, to score totals
# Tails count for more than their probability, or their few examples would teach nothing.
_KNOT_WEIGHTS = np.exp(-((KNOTS - 0.4) ** 2) / 12) / np.exp(-((KNOTS - 0.4) ** 2) / 12).sum()
SALE_WEIGHT, TOTAL_WEIGHT, MEAN_WEIGHT, REVISION_WEIGHT = (
    0.4,
    0.5,
    0.03,
    0.04,
)  # of each loss, against that of the sizes
REVISED_SERIES = 192  # in a batch
FEW_UNITS = 5  # added to both of two totals that are compared
MAX_SURPRISE, MAX_FALL = (
    8.0,
    2.0,
)  # an outcome, or an earlier forecast, counts as at most so many times the mean


def first_weights(inputs: Inputs, random: np.random.Generator) -> dict[str, Any]:
    """Each layer's shape and the scale of its weights. The output starts near an even mix of candidates."""
    layers = {
        "series": (inputs.series.shape[-1], ENCODER_WIDTH, 1.0),
        **{f"encoder {nth}": (ENCODER_WIDTH, ENCODER_WIDTH, 0.5) for nth in range(ENCODER_LAYERS)},
        "context": (ENCODER_WIDTH, 2 * DECODER_WIDTH, 0.3),
        "steps": (inputs.steps.shape[-1], DECODER_WIDTH, 1.0),
        **{f"decoder {nth}": (DECODER_WIDTH, DECODER_WIDTH, 0.5) for nth in range(DECODER_LAYERS)},
        "output": (DECODER_WIDTH, output_count(inputs), 0.01),
    }
    weights = {
        name: random.normal(0, s / rows**0.5, (rows, width)) for name, (rows, width, s) in layers.items()
    }
    weights |= {f"{name} bias": np.zeros(width) for name, (_, width, _) in layers.items()}
    return {name: jnp.asarray(values, jnp.float32) for name, values in weights.items()}


def losses(weights: Weights, batch: TrainingExamples, key: Array) -> Array:
    """The weighted losses of the sizes, of whether anything sells, of totals, and of their means.

    Each is a proper score in the generated shops, with weights that depend on the history alone.
    """
    batch = jax.tree.map(lambda values: values.astype(jnp.float32), batch)
    (jitter, paths, blur), series = jax.random.split(key, 3), batch.inputs.series
    series += INPUT_NOISE * jax.random.uniform(blur, series.shape, minval=-1, maxval=1)
    out = forward([weights], batch.inputs._replace(series=series), jnp)
    known, demand = ~jnp.isnan(batch.demand), jnp.nan_to_num(batch.demand)
    sold, spread = demand > 0, jnp.exp(batch.inputs.noise[:, :1])
    # A whole number stands for the half unit to each side, so that rounded quantiles are the right ones.
    size = demand + batch.unit[:, None] * jax.random.uniform(jitter, demand.shape, minval=-0.5, maxval=0.5)
    miss = jnp.log(jnp.where(sold, size, 1))[..., None] - out.sizes
    rate, chance = jnp.exp(out.purchases), jnp.exp(batch.inputs.noise[:, 1:2])
    pinball = (miss * (KNOT_LEVELS - (miss < 0))) @ _KNOT_WEIGHTS / (spread + 0.02) ** 0.75 * sold
    sale = jnp.where(sold, -jnp.log(-jnp.expm1(-rate)), rate)
    weight = known / (chance + 0.03) ** 0.35 / known.size
    few = jax.tree.map(lambda values: values[:PATH_SERIES], (out, batch))
    return jnp.stack(
        [
            (weight * pinball).sum(),
            SALE_WEIGHT * (weight * sale).sum(),
            TOTAL_WEIGHT * _total_loss(few[0], few[1], paths),
            MEAN_WEIGHT
            * _mean_loss(
                (jnp.exp(out.mean) * known).sum(axis=1), demand.sum(axis=1), batch.unit, MAX_SURPRISE
            ),
        ]
    )


def _total_loss(out: Outputs, batch: TrainingExamples, key: Array) -> Array:
    """The fair CRPS (Ferro, 2014) of the sum of sample paths, and again of its upper half, which orders use.

    The paths are drawn as a forecast's are. Only the persistence learns from this loss.
    """
    (series, steps), known = batch.demand.shape, ~jnp.isnan(batch.demand)
    shocks = jax.random.normal(key, (2, steps, series, PATHS))

    def carry(lasting: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        lasting = step[0][:, None] * lasting + jnp.sqrt(1 - step[0] ** 2)[:, None] * step[1]
        return lasting, lasting

    lasting = jax.lax.scan(carry, shocks[0, 0], (batch.memory.T, shocks[0]))[1]
    share = out.ar_share.T[..., None]
    scores = (jnp.sqrt(share) * lasting + jnp.sqrt(1 - share) * shocks[1]).transpose(1, 0, 2)
    mean, purchases, sizes = jax.lax.stop_gradient((out.mean, out.purchases, out.sizes))
    selling = jnp.minimum(-jnp.expm1(-jnp.exp(purchases)), 1 - 1e-6)[..., None]
    begin, knots = -ndtri(selling), -ndtri(selling * (1 - KNOT_LEVELS))
    values = jnp.exp(sizes)
    pieces = ((scores[..., None] - knots[:, :, None, :-1]) / (jnp.diff(knots) + 1e-3)[:, :, None]).clip(0, 1)
    paths = (pieces * jnp.diff(values)[:, :, None]).sum(axis=-1) + values[..., :1]
    totals = (paths * ((scores - begin) / 0.3 + 0.5).clip(0, 1) * known[..., None]).sum(axis=1)
    actual, expected = jnp.nansum(batch.demand, axis=1)[:, None], (jnp.exp(mean) * known).sum(axis=1)[:, None]
    scale = jnp.sqrt(((values[..., -4] - values[..., 3]) ** 2 * selling[..., 0] * known).sum(axis=1))
    scale += 0.05 * expected[:, 0] + 0.3 * batch.unit + 0.01

    def crps(draws: Array, outcome: Array) -> Array:
        apart = jnp.abs(draws[:, :, None] - draws[:, None]).sum(axis=(1, 2)) / (2 * PATHS * (PATHS - 1))
        return jnp.abs(draws - outcome).mean(axis=1) - apart

    # Squashing both sides alike keeps the score proper, and keeps a rare huge total from ruling a batch.
    totals, actual = (jnp.arcsinh((each - expected) / (2 * scale[:, None])) for each in (totals, actual))
    return (0.4 * crps(totals, actual) + 2 * crps(totals.clip(0), actual.clip(0))).mean()


def _mean_loss(expected: Array, outcome: Array, unit: Array, most: float) -> Array:
    """Its gradient is the relative error, so it is least where the totals are unbiased.

    The quantile losses hardly see the far tail, and alone they would leave the mean free to stray there.
    """
    few = FEW_UNITS * unit + 1e-3
    surprise = jax.lax.stop_gradient(jnp.minimum((outcome + few) / (expected + few), most))
    logs = jnp.log(expected + few)
    return ((1 - surprise) * (logs - jax.lax.stop_gradient(logs)) + jnp.abs(1 - surprise)).mean()


def revision_loss(weights: Weights, batch: Revisions) -> Array:
    """How far a total moves from its earlier forecast (Van Belle, Crevits and Verbeke, 2023).

    The earlier total counts as one more outcome. This weighs most with noisy series, where the other losses
    are flat, so a plain change of level is still followed.
    """
    batch = jax.tree.map(lambda values: values.astype(jnp.float32), batch)
    later, earlier = (jnp.exp(forward([weights], inputs, jnp).mean).sum(axis=1) for inputs in batch[:2])
    return REVISION_WEIGHT * _mean_loss(later, earlier * batch.anchors, batch.unit, MAX_FALL)


def train(
    examples: TrainingExamples,
    revisions: Revisions,
    epochs: float,
    seed: int,
    report: Callable[[float, Weights], None],
) -> dict[str, Any]:
    """Muon (Jordan and others, 2024) for the hidden layers and Adam for the rest, cooling linearly to zero.

    ``report`` is given the share that is done and the weights, ten times.
    """
    random, count = np.random.default_rng(seed), len(examples.demand)
    weights, size = first_weights(examples.inputs, random), min(BATCH, count)
    steps = max(int(epochs * count / size), 2)
    schedule = optax.join_schedules(
        [optax.linear_schedule(0, 1, steps // 50 + 1), optax.linear_schedule(1, 0, int(0.75 * steps))],
        [steps - int(0.75 * steps)],
    )
    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.multi_transform(
            {
                "hidden": optax.contrib.muon(
                    lambda n: 2 * LEARNING_RATE * schedule(n), ns_steps=4, weight_decay=WEIGHT_DECAY
                ),
                "other": optax.adam(lambda n: LEARNING_RATE / 4 * schedule(n), b2=0.99),
            },
            {name: "other" if name.endswith(("bias", "output")) else "hidden" for name in weights},
        ),
    )

    @jax.jit
    def improve(
        weights: Weights, state: Any, batch: TrainingExamples, revised: Revisions, step: int
    ) -> tuple[Any, Any]:
        key = jax.random.fold_in(jax.random.key(seed), step)
        gradient = jax.grad(
            lambda weights: losses(weights, batch, key).sum() + revision_loss(weights, revised)
        )(weights)
        updates, state = optimiser.update(jax.tree.map(jnp.nan_to_num, gradient), state, weights)
        return optax.apply_updates(weights, updates), state

    state, order = optimiser.init(weights), np.zeros(0, np.int64)
    for step in range(steps):
        if len(order) < size:
            order = random.permutation(count)
        rows, order = order[:size], order[size:]
        revised = _rows(revisions, random.integers(len(revisions.unit), size=REVISED_SERIES))
        weights, state = improve(weights, state, _rows(examples, rows), revised, step)
        if (step + 1) * 10 // steps > step * 10 // steps:
            report((step + 1) / steps, weights)
    return {name: np.asarray(values, np.float16) for name, values in weights.items()}


def _rows(arrays: Any, rows: Any) -> Any:
    return jax.tree.map(lambda values: values[rows], arrays)
