"""From a table of features to the arrays that a network reads."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shelfcast.core.arrays import Floats, Ints, known_mean
from shelfcast.features.table import Table

MOST_DEVIATIONS = 5.0
_SAMPLE = 20_000


class Batch(NamedTuple):
    """Rows as a network reads them. Widths are padded, so that JAX can reuse what it compiled for other data.

    ``codes`` are positions in one table of all labels, with 0 as padding. The rest is as in `Table`.
    """

    numbers: Floats
    codes: Ints
    prices: Floats
    anchor: Floats
    noise: Floats
    unit: Floats
    demand: Floats
    weight: Floats


@dataclass(frozen=True, eq=False)
class Encoder:
    """Which columns are numbers, labels and prices, and how the numbers are scaled."""

    numbers: Ints
    centre: Floats
    scale: Floats
    flagged: Ints  # numbers whose absence is an input of its own
    categories: Ints
    offsets: Ints
    prices: Ints

    @classmethod
    def fit(cls, table: Table) -> "Encoder":
        labels = np.array([column.labels for column in table.columns], np.int64)
        price = np.array([column.price for column in table.columns], np.bool_)
        numbers, categories = np.flatnonzero((labels == 0) & ~price), np.flatnonzero(labels)
        sample = table.values[:: max(len(table) // _SAMPLE, 1), numbers]
        centre = known_mean(sample, axis=0, otherwise=0)
        scale = np.sqrt(known_mean((sample - centre) ** 2, axis=0, otherwise=0))
        scale = np.maximum(scale, known_mean(np.abs(sample), axis=0, otherwise=1) / 100 + 1e-3)
        missing, first = np.unique(np.isnan(sample).mean(axis=0).round(2), return_index=True)
        offsets = 1 + np.cumsum([0, *labels[categories]])
        centre, scale = centre.astype(np.float32), scale.astype(np.float32)
        return cls(numbers, centre, scale, first[missing > 0], categories, offsets, np.flatnonzero(price))

    @property
    def labels(self) -> int:
        return _padded(int(self.offsets[-1]), 256)

    def batch(self, table: Table) -> Batch:
        raw = table.values.T[self.numbers]
        scaled = np.clip(
            (raw - self.centre[:, None]) / self.scale[:, None], -MOST_DEVIATIONS, MOST_DEVIATIONS
        )
        missing = np.isnan(raw)
        scaled[missing] = 0
        codes = np.nan_to_num(table.values.T[self.categories]) + self.offsets[:-1, None]
        return Batch(
            numbers=_side_by_side([scaled, missing[self.flagged]], 32, np.float32),
            codes=_side_by_side([codes], 8, np.int32),
            prices=_side_by_side([np.nan_to_num(table.values.T[self.prices])], 6, np.float32),
            anchor=table.anchor,
            noise=table.noise,
            unit=table.unit,
            demand=table.demand,
            weight=table.weight,
        )


def _padded(count: int, multiple: int) -> int:
    return max(-(-count // multiple), 1) * multiple


def _side_by_side(blocks: list[np.ndarray], multiple: int, dtype: type) -> np.ndarray:
    """Blocks of columns by rows, as one array of rows by padded columns."""
    columns = np.concatenate(blocks, dtype=dtype, casting="unsafe")
    out: np.ndarray = np.zeros((columns.shape[1], _padded(len(columns), multiple)), dtype)
    for start in range(0, len(out), 1024):  # transposing in pieces stays within the cache
        out[start : start + 1024, : len(columns)] = columns[:, start : start + 1024].T
    return out
