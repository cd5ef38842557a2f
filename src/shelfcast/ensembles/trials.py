"""What every ensemble is built from: its members' out-of-sample forecasts, and their weighted mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.evaluation.folds import Fold


@dataclass(frozen=True, eq=False)
class Trials:
    """``means`` are series by origins by steps by members, and ``actual`` is the same without members."""

    cutoffs: Ints
    means: Floats
    actual: Floats

    @classmethod
    def from_folds(cls, folds: Sequence[Fold], means: Sequence[Sequence[Floats]]) -> "Trials":
        """``means`` holds each member's forecast in each fold."""
        cutoffs, actual = np.array([fold.cutoff for fold in folds]), [fold.actual for fold in folds]
        return cls(cutoffs, np.stack([np.stack(each, -1) for each in means], 1), np.stack(actual, 1))

    @property
    def targets(self) -> Ints:
        """Origins by steps: the period that was forecast."""
        return self.cutoffs[:, None] + np.arange(self.actual.shape[-1])

    def errors(self, cutoff: float = np.inf, rows: Ints | slice = slice(None)) -> Floats:
        """The errors that were known at a cut-off; NaN for the others."""
        return self.means[rows] - np.where(self.targets < cutoff, self.actual[rows], np.nan)[..., None]


def weighted_sum(values: Iterable[Floats], weights: Floats) -> Floats:
    """The members' means or grids added up. ``weights`` is series by members, and 0 where there is none.

    >>> weighted_sum([np.array([[2.0]]), np.array([[np.nan]])], np.array([[1.0, 0.0]])).tolist()
    [[2.0]]
    """
    pairs = zip(values, weights.T, strict=True)
    return np.asarray(sum((np.nan_to_num(each).T * weight.astype(each.dtype)).T for each, weight in pairs))
