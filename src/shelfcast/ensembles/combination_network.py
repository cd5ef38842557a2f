"""The network that turns the ladder's sorted blends into one forecast.

It has few cases to learn from, so it starts as their plain mean and cannot stray far: each hidden unit bends
a weighted mean of the blends, never enough to reverse it or to move it at zero. A member that forecasts more
therefore never lowers the result.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.ensembles.combination_weights import RUNGS

CENTRES = np.linspace(0.4, 1.8, 8, dtype=np.float32)  # where the hidden units bend, in recent levels
STEEPNESS = 3
STEPS, BATCH, RATE, DECAY = 600, 128, 0.02, 0.01
MIN_CASES = 4
LARGEST_MISS = 3.0  # beyond this many times the forecast, an outcome is an outlier
CLOSE_ENOUGH = 1e-6
PRIOR_CASES = 0.05  # the pull towards the plain mean, which fades as cases are added


@dataclass(frozen=True, eq=False)
class LadderNetwork:
    """Blends and outcomes are given as multiples of the series' recent level."""

    weights: dict[str, Floats]

    @classmethod
    def fit(cls, blends: Floats, actual: Floats, targets: Ints, seed: int) -> "LadderNetwork":
        """``blends`` are cases by rungs. ``targets`` are the cases' periods, for stopping on the latest."""
        shapes = {"inputs": (RUNGS, len(CENTRES)), "bends": (len(CENTRES),), "outputs": (len(CENTRES),)}
        start = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
        scale = blends.mean(axis=1) + 0.1
        if len(actual) < MIN_CASES or np.mean(((blends.mean(axis=1) - actual) / scale) ** 2) < CLOSE_ENOUGH:
            return cls(start)
        from shelfcast.models.ml.neural.training import train

        pull = np.full(len(actual), PRIOR_CASES / len(actual))
        parts = np.sort(blends), np.minimum(actual, (1 + LARGEST_MISS) * scale), scale, pull
        data, latest = tuple(part.astype(np.float32) for part in parts), targets > np.quantile(targets, 0.5)
        random = np.random.default_rng(seed)
        return cls(train(start, _loss, data, STEPS, BATCH, RATE, DECAY, random, latest=latest))

    def __call__(self, blends: Floats) -> Floats:
        return np.asarray(_output(self.weights, np.sort(blends)))


def _output(weights: dict[str, Any], blends: Any) -> Any:
    xp = blends.__array_namespace__()
    inputs, outputs = (
        xp.exp(weights[name]) / xp.exp(weights[name]).sum(axis=0) for name in ("inputs", "outputs")
    )
    means = blends @ inputs
    bent = xp.tanh(STEEPNESS * (means - CENTRES)) + np.tanh(STEEPNESS * CENTRES)
    return (means + xp.tanh(weights["bends"]) * bent / STEEPNESS) @ outputs


def _loss(weights: dict[str, Any], batch: tuple[Any, ...]) -> Any:
    """Squared percentage error. It is a percentage of the forecast: one of the outcome would pull it low."""
    blends, actual, scale, pull = batch
    size = (weights["bends"] ** 2).sum() + (weights["inputs"] ** 2).mean() + (weights["outputs"] ** 2).mean()
    return (((_output(weights, blends) - actual) / scale) ** 2).mean() + pull[0] * size
