"""The shop as it stood at an origin, and what its launches had sold by then."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Floats, Ints, carry_forward, ratio
from shelfcast.models.cold_start.attributes import ItemAttributes, families
from shelfcast.models.cold_start.launch_curves import LaunchCurves
from shelfcast.models.cold_start.level_effects import LevelRegression

HALF_LIFE_YEARS = 2  # of a launch's weight in the typical one, long enough to span all seasons
PRIOR_LAUNCHES = 5  # the median of fewer launches is too unsteady to prefer to their mean


@dataclass(frozen=True, eq=False)
class LaunchContext:
    """What the snapshots of one panel share. ``variances`` are those of the ``regression``."""

    curves: LaunchCurves
    regression: LevelRegression
    family: Ints
    variances: dict[str, float]

    @classmethod
    def from_curves(cls, curves: LaunchCurves, variances: dict[str, float] | None = None) -> "LaunchContext":
        attributes = ItemAttributes.from_panel(curves.panel, curves.price)
        regression = LevelRegression.from_attributes(curves, attributes)
        return cls(curves, regression, families(curves.panel), variances or regression.estimate_variances())


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The shop as it stood when ``origin`` periods had passed."""

    context: LaunchContext
    origin: int

    @cached_property
    def level(self) -> tuple[Floats, Floats]:
        return self.context.curves.level(self.origin)

    @cached_property
    def weights(self) -> Floats:
        """Each series' weight in the typical launch. A recent launch counts as one, and so do all series
        together, which thus stand in where launches are few."""
        curves, known = self.context.curves, self.level[1] > 0
        age = np.where(known & curves.launched, self.origin - curves.launch, np.inf)
        recency = 0.5 ** (age / (HALF_LIFE_YEARS * curves.panel.freq.year))
        return np.asarray(recency + ratio(known, known.sum(), 0))

    def mean(self, values: Floats) -> Floats:
        """The mean over past launches of some values by series."""
        return ratio(self.weights @ values, self.weights.sum(), 0)

    def by_age(self, expected: Floats) -> Floats:
        """Two rows by span of age: the mean of launches' log rates less their own log levels, and how far the
        median launch lies above that and its ``expected`` level. Both stay level at unseen ages."""
        curves = self.context.curves
        rows = np.flatnonzero(curves.launched & (self.level[1] > 0))
        rates = curves.log(curves.by_age(rows, self.origin))
        weight = self.weights[rows, None] * ~np.isnan(rates)
        count, shapes = weight.sum(axis=0), rates - curves.log(self.level[0][rows, None])
        shape, found = np.nansum(weight * shapes, axis=0) / (count + 1), np.full((2, len(count)), np.nan)
        for span in np.flatnonzero(count):
            seen = weight[:, span] > 0
            residuals = rates[seen, span] - shape[span] - expected[rows[seen]]
            median = np.quantile(residuals, 0.5, weights=weight[seen, span], method="inverted_cdf")
            found[:, span] = shape[span], median * count[span] / (count[span] + PRIOR_LAUNCHES)
        return np.nan_to_num(carry_forward(found))
