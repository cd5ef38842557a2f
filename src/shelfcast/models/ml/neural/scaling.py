"""Inputs brought to the range in which networks learn."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, known_mean
from shelfcast.models.ml.neural.settings import Scale

MAX_DEVIATIONS = 5.0
_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Scaling:
    """For each column (last axis): ``(value - centre) / scale``, within ``bounds``, and ``blank`` for NaN.

    >>> values = np.array([[10], [20], [np.nan], [50]], np.float32)
    >>> Scaling.fit(values[:2], "min-max").apply(values).ravel().tolist()
    [0.0, 1.0, 0.5, 1.0]
    """

    centre: Floats
    scale: Floats
    blank: Floats
    bounds: tuple[float, float]

    @classmethod
    def fit(cls, values: Floats, kind: Scale = "standard") -> "Scaling":
        """Mean 0 and deviation 1; or the range seen mapped to [0, 1], or to [-1, 1] if "signed"."""
        sample = sample_of(values)
        mean = known_mean(sample, axis=0, otherwise=0)
        least = known_mean(np.abs(sample), axis=0, otherwise=1) / 100 + 1e-3  # rounding is not variation
        if kind == "standard":
            centre, bounds = mean, (-MAX_DEVIATIONS, MAX_DEVIATIONS)
            scale = np.maximum(np.sqrt(known_mean((sample - mean) ** 2, axis=0, otherwise=0)), least)
        else:
            low, high = (
                np.nan_to_num(end.reduce(values, axis=0, initial=np.nan)) for end in (np.fmin, np.fmax)
            )
            centre, scale, bounds = low, np.maximum(high - low, least), (0.0, 1.0)
            if kind == "signed":
                centre, scale, bounds = (low + high) / 2, scale / 2, (-1.0, 1.0)
        centre, scale, blank = (np.asarray(x, np.float32) for x in (centre, scale, (mean - centre) / scale))
        return cls(centre, scale, blank, bounds)

    def apply(self, values: Floats) -> Floats:
        scaled = np.clip((values - self.centre) / self.scale, *self.bounds)
        np.copyto(scaled, self.blank, where=np.isnan(scaled))
        return scaled


def sample_of(values: Floats) -> Floats:
    """Enough evenly spread rows to judge the columns by."""
    return values[:: max(len(values) // _SAMPLE, 1)]
