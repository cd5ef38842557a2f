"""From a table of features to the arrays that a network reads."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shelfcast.core.arrays import Floats, Ints, known_mean
from shelfcast.features.matrix import FeatureTable
from shelfcast.models.ml.neural.scaling import Scaling, sample_of
from shelfcast.models.ml.neural.settings import Scale

NUMBER_WIDTH, CODE_WIDTH, PRICE_WIDTH, LABEL_COUNT = 32, 8, 6, 256  # each is padded to a multiple of this


class Batch(NamedTuple):
    """Rows as a network reads them. Widths are padded, so that JAX can reuse what it compiled for other data.

    ``codes`` are positions in one table of all labels, with 0 for none. The rest is as in `FeatureTable`.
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
    """Which columns are numbers, labels and prices, and how the numbers are scaled.

    A column of n labels becomes n - 1 dummies. They are given as the position of the one that is set, since
    looking up a row of weights is the same as multiplying by them, and far cheaper.
    """

    numbers: Ints
    scaling: Scaling
    flagged: Ints  # numbers whose absence is an input of its own
    categories: Ints
    offsets: Ints
    prices: Ints

    @classmethod
    def fit(cls, table: FeatureTable, scale: Scale = "standard") -> "Encoder":
        labels = np.array([column.labels for column in table.columns], np.int64)
        price = np.array([column.price for column in table.columns], np.bool_)
        numbers, categories = np.flatnonzero((labels == 0) & ~price), np.flatnonzero(labels)
        sample = sample_of(table.values)[:, numbers]
        missing, first = np.unique(known_mean(1.0 * np.isnan(sample), 0, 0).round(2), return_index=True)
        offsets = np.cumsum([0, *(labels[categories] - 1)])
        scaling = Scaling.fit(sample, scale)
        return cls(numbers, scaling, first[missing > 0], categories, offsets, np.flatnonzero(price))

    @property
    def labels(self) -> int:
        return padded(int(self.offsets[-1]) + 1, LABEL_COUNT)

    def batch(self, table: FeatureTable) -> Batch:
        raw, codes = table.values.T[self.numbers], np.nan_to_num(table.values.T[self.categories])
        numbers = [self.scaling.apply(raw.T).T, np.isnan(raw[self.flagged])]
        return Batch(
            numbers=_side_by_side(numbers, NUMBER_WIDTH, np.float32),
            codes=_side_by_side([(codes + self.offsets[:-1, None]) * (codes > 0)], CODE_WIDTH, np.int32),
            prices=_side_by_side([np.nan_to_num(table.values.T[self.prices])], PRICE_WIDTH, np.float32),
            anchor=table.anchor,
            noise=table.noise,
            unit=table.unit,
            demand=table.demand,
            weight=table.weight,
        )


def padded(count: int, multiple: int) -> int:
    return max(-(-count // multiple), 1) * multiple


def _side_by_side(blocks: list[np.ndarray], multiple: int, dtype: type) -> np.ndarray:
    """Blocks of columns by rows, as one array of rows by padded columns."""
    columns: np.ndarray = np.concatenate(blocks, dtype=dtype, casting="unsafe")
    out: np.ndarray = np.zeros((columns.shape[1], padded(len(columns), multiple)), dtype)
    for start in range(0, len(out), 1024):  # transposing in pieces stays within the cache
        out[start : start + 1024, : len(columns)] = columns[:, start : start + 1024].T
    return out
