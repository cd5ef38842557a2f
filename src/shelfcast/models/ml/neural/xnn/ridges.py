"""A fitted explainable network as people read it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.models.ml.neural.xnn import ridge_layer
from shelfcast.models.ml.neural.xnn.ridge_layer import Weights

POINTS = 41


@dataclass(frozen=True, eq=False)
class Ridges:
    """Ridge functions of scaled inputs. Those that pruning left are numbered from 1, strongest first.

    ``gamma`` is each ridge's standard deviation in the output's units, ``centres`` its mean, and ``grid``
    holds the projections at which it is drawn.
    """

    names: tuple[str, ...]
    weights: Weights
    gamma: Floats
    centres: Floats
    grid: Floats

    @classmethod
    def from_weights(cls, weights: Weights, names: Sequence[str], scaled: Floats) -> "Ridges":
        """Describe a trained layer over the ``scaled`` rows that it learned from."""
        scaled = ridge_layer.thinned(scaled) if len(scaled) else np.zeros((1, scaled.shape[1]), np.float32)
        beta = weights["beta"]
        # A projection's sign is arbitrary, so its largest coefficient is made positive.
        sign = np.where(beta.max(axis=0) < -beta.min(axis=0), np.float32(-1), np.float32(1))
        weights = weights | {"beta": beta * sign, "first": weights["first"] * sign[:, None, None]}
        projected = scaled @ ridge_layer.directions(weights)
        parts = ridge_layer.shapes(weights, projected)
        low, high = np.quantile(projected, [0.005, 0.995], axis=0)
        grid = np.linspace(low, high, POINTS)
        return cls(tuple(names), weights, parts.std(axis=0), parts.mean(axis=0), grid)

    def parts(self, scaled: Floats) -> Floats:
        """Rows by ridges: what each ridge adds to the mean output."""
        projected = scaled @ ridge_layer.directions(self.weights)
        return np.asarray(ridge_layer.shapes(self.weights, projected) - self.centres)[:, self._order]

    def coefficients(self) -> pl.DataFrame:
        """Each ridge's ``importance`` (they add up to 1) and the ``coefficient`` of each ``input``."""
        beta = ridge_layer.directions(self.weights)[:, self._order]
        inputs, ridge = np.nonzero(beta)
        columns = {
            "ridge": ridge + 1,
            "importance": ratio(self.gamma, self.gamma.sum())[self._order][ridge].astype(np.float64),
            "input": pl.Series([self.names[at] for at in inputs], dtype=pl.String),
            "coefficient": beta[inputs, ridge].astype(np.float64),
        }
        return pl.DataFrame(columns).sort("ridge", -pl.col("coefficient").abs(), "input")

    def shapes(self) -> pl.DataFrame:
        """Points ``x`` (the projection) and ``y`` (what it adds to the mean output) along each ridge."""
        heights = ridge_layer.shapes(self.weights, self.grid) - self.centres
        ridge = np.repeat(np.arange(len(self._order)) + 1, POINTS)
        x, y = (values[:, self._order].T.ravel() for values in (self.grid, heights))
        return pl.DataFrame({"ridge": ridge, "x": x, "y": y})

    @property
    def _order(self) -> Ints:
        return np.argsort(-self.gamma, kind="stable")[: (self.gamma > 0).sum()]
