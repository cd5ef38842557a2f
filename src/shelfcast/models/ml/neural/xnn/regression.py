"""An explainable network for any table of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.errors import InputError
from shelfcast.models.ml.neural.scaling import Scaling
from shelfcast.models.ml.neural.settings import FIRST_RATES, Optimiser
from shelfcast.models.ml.neural.xnn import ridge_layer
from shelfcast.models.ml.neural.xnn.ridge_layer import Weights
from shelfcast.models.ml.neural.xnn.ridges import Ridges

BATCH = 256
ADAM_RATE = 0.02  # higher than the forecasting networks', as this one has few weights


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
        """A frame that has the inputs' names is read by them, and any other table by position."""
        names, columns = self.ridges.names, [str(name) for name in getattr(x, "columns", ())]
        values = _numbers(x)
        if set(names) <= set(columns):
            values = values[:, [columns.index(name) for name in names]]
        if values.shape[1:] != (len(names),):
            raise InputError(
                f"The network reads rows of {', '.join(names)}, but was given the shape {values.shape}."
            )
        return self.scaling.apply(values)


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
    from shelfcast.models.ml.neural.training import train

    values, target = _numbers(x), _numbers(y, np.float64)
    if values.ndim != 2 or target.shape != values.shape[:1] or not values.size or np.isnan(target).any():
        raise InputError(
            f"An explainable network needs a table of inputs and an outcome for each row, but the inputs "
            f"have the shape {values.shape} and there are {np.isfinite(target).sum()} outcomes."
        )
    if names is None:
        names = getattr(x, "columns", [f"x{at + 1}" for at in range(values.shape[1])])
    if len(names) != values.shape[1] or not 0 < ridges <= ridge_layer.MAX_RIDGES:
        raise InputError(
            f"An explainable network needs a name for each of its {values.shape[1]} inputs, and 1 to "
            f"{ridge_layer.MAX_RIDGES} ridges, but was given {len(names)} names and {ridges} ridges."
        )
    random, scaling, spread = np.random.default_rng(seed), Scaling.fit(values), target.std()
    scaled, standard = scaling.apply(values), ratio(target - target.mean(), spread, 0).astype(np.float32)
    rate = ADAM_RATE if optimiser == "adam" else FIRST_RATES[optimiser]

    def descend(weights: Weights, strength: float, share: float) -> Weights:
        data = scaled, standard, np.full(len(scaled), strength, np.float32)
        count = int(np.ceil(steps * share))
        return train(
            weights, _loss, data, count, BATCH, rate, 0, random, optimiser=optimiser, tolerance=tolerance
        )

    start = ridge_layer.aimed(
        ridge_layer.first_weights(values.shape[1], ridges, random), scaled, standard, random
    )
    prune, renew = partial(ridge_layer.pruned, x=scaled), partial(ridge_layer.renewed, random=random)
    weights = ridge_layer.grown(start, descend, prune, l1, renew)
    weights |= {
        "last": weights["last"] * float(spread),
        "mu": np.asarray(weights["mu"] * spread + target.mean()),
    }
    return RidgeRegression(scaling, Ridges.from_weights(weights, list(map(str, names)), scaled))


def _numbers(table: ArrayLike | pl.DataFrame, dtype: type = np.float32) -> Floats:
    try:
        values: Floats = np.asarray(table, dtype)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"An explainable network needs numbers ({error}). Turn labels into columns of 0 and 1."
        ) from None
    if np.isinf(values).any():
        raise InputError("An explainable network needs finite numbers. Mark a missing input with NaN.")
    return values


def _loss(weights: Weights, batch: tuple[Any, Any, Any]) -> Any:
    x, y, strength = batch
    output, penalty = ridge_layer.forward(weights, x)
    return ((output - y) ** 2).mean() + strength[0] * penalty
