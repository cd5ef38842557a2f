"""Rows laid out as series by periods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import in_blocks


@dataclass(frozen=True, eq=False)
class Grid:
    """The series and period of each row. Rows that share both are combined.

    >>> Grid(np.array([0, 0]), np.array([1, 1]), (1, 2)).sums(np.array([2.0, 3.0])).tolist()
    [[nan, 5.0]]
    """

    series: Ints
    positions: Ints
    shape: tuple[int, int]

    @cached_property
    def _cells(self) -> Ints:
        cells = np.multiply(self.series, self.shape[1], dtype=np.int64)
        cells += self.positions
        return cells

    @cached_property
    def present(self) -> Bools:
        present = np.zeros(self.shape, np.bool_)
        present.ravel()[self._cells] = True
        return present

    @cached_property
    def one_each(self) -> bool:
        return bool(np.count_nonzero(self.present) == len(self.series))

    def sums(self, values: Floats, dtype: type[np.floating] = np.float64) -> Floats:
        """NaN where no row has a number. Rounding makes the sum the same in any order of rows."""
        if self.one_each:
            return self._placed(values, dtype)
        given = ~np.isnan(values)
        return np.where(
            self._added(given) > 0, self._added(np.where(given, values, 0)).round(9), np.nan
        ).astype(dtype)

    def means(self, values: Floats, weights: Floats | None = None) -> Floats:
        if self.one_each:
            return self._placed(values, np.float32)
        weight = ~np.isnan(values) * (1.0 if weights is None else np.fmax(weights, 1e-6))
        return ratio(
            self._added(weight * np.nan_to_num(values).astype(np.float64)), self._added(weight)
        ).astype(np.float32)

    def largest(self, values: Floats) -> Floats:
        if self.one_each:
            return self._placed(values, np.float32)
        largest = np.full(self.shape, np.nan, np.float32)
        np.fmax.at(largest.ravel(), self._cells, values.astype(np.float32))
        return largest

    def _placed(self, values: Floats, dtype: type[np.floating]) -> Floats:
        size = self.present.size
        placed = np.empty(size, dtype) if len(values) == size else np.full(size, np.nan, dtype)

        def place(rows: slice) -> None:
            placed[self._cells[rows]] = values[rows]

        in_blocks(place, len(values), 1 << 20)
        return placed.reshape(self.shape)

    def _added(self, values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(self._cells, values, self.present.size), np.float64).reshape(self.shape)
