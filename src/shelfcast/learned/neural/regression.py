"""An explainable network for any table of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.errors import InputError
from shelfcast.learned.neural import ridge_layer
from shelfcast.learned.neural.ridge_layer import Weights
from shelfcast.learned.neural.ridges import Ridges
from shelfcast.learned.neural.scaling import Scaling
from shelfcast.learned.neural.settings import FIRST_RATES, Optimiser

BATCH = 256


@dataclass(frozen=True, eq=False)
class RidgeRegression:
    """The ``ridges`` read each input in standard deviations from its mean."""

    scaling: Scaling
    ridges: Ridges

    def predict(self, x: ArrayLike | pl.DataFrame) -> Floats:
        return np.asarray(ridge_layer.forward(self.ridges.weights, self._scaled(x))[0])

    def parts(self, x: ArrayLike | pl.DataFrame) -> Floats:
        """Rows by ridges: what each ridge adds to the mean prediction."""
        return self.ridges.parts(self._scaled(x))

    def _scaled(self, x: ArrayLike | pl.DataFrame) -> Floats:
        return self.scaling.apply(np.asarray(x, np.float32))


def fit_ridges(
    x: ArrayLike | pl.DataFrame,
    y: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    ridges: int = 8,
    l1: float = 0.01,
    steps: int = 3000,
    optimiser: Optimiser = "adam",
    tolerance: float = 0.0,
    seed: int = 0,
) -> RidgeRegression:
    """An explainable network for ``y`` by least squares. ``x`` is rows by inputs, NaN where missing.

    It starts with so many ``ridges``, and ``l1`` sets how hard they and their inputs are pruned. Each stage
    of training ends once the loss, as a share of the variance of ``y``, is under a ``tolerance``.

    >>> x = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    >>> found = fit_ridges(x, x[:, 0] ** 2, names=["price", "noise"], steps=1000)
    >>> found.ridges.coefficients().rows()
    [(1, 1.0, 'price', 1.0)]
    """
    from shelfcast.learned.neural.training import train

    names = getattr(x, "columns", None) if names is None else names
    values, target = np.asarray(x, np.float32), np.asarray(y, np.float64)
    if (
        values.ndim != 2
        or target.shape != values.shape[:1]
        or not values.size
        or not np.isfinite(target).all()
    ):
        raise InputError(
            f"An explainable network needs a table of inputs and a finite outcome for each row, but the "
            f"inputs have the shape {values.shape} and {np.isfinite(target).sum()} outcomes are finite."
        )
    random, scaling, spread = np.random.default_rng(seed), Scaling.fit(values), target.std()
    scaled, standard = scaling.apply(values), ratio(target - target.mean(), spread, 0).astype(np.float32)
    rate = 0.02 if optimiser == "adam" else FIRST_RATES[optimiser]

    def descend(weights: Weights, strength: float, share: float) -> Weights:
        data = scaled, standard, np.full(len(scaled), strength, np.float32)
        count = int(np.ceil(steps * share))
        return train(
            weights, _loss, data, count, BATCH, rate, 0, random, optimiser=optimiser, tolerance=tolerance
        )

    start = ridge_layer.aimed(
        ridge_layer.first_weights(values.shape[1], ridges, random), scaled, standard, random
    )
    weights = ridge_layer.grown(start, descend, lambda found: ridge_layer.pruned(found, scaled), l1)
    weights |= {
        "last": weights["last"] * float(spread),
        "mu": np.asarray(weights["mu"] * spread + target.mean()),
    }
    labels = [f"x{at + 1}" for at in range(values.shape[1])] if names is None else list(map(str, names))
    return RidgeRegression(scaling, Ridges.of(weights, labels, scaled))


def _loss(weights: Weights, batch: tuple[Any, Any, Any]) -> Any:
    x, y, strength = batch
    output, penalty = ridge_layer.forward(weights, x)
    return ((output - y) ** 2).mean() + strength[0] * penalty
