"""Array types, and the NaN-aware arithmetic that every layer needs."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shelfcast.core.compiled import in_blocks, kernel, packed

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Dates = NDArray[np.datetime64]
Texts = NDArray[np.object_]
T = TypeVar("T")

BLOCK_CELLS = 200_000


def ratio(top: ArrayLike, bottom: ArrayLike, otherwise: ArrayLike = np.nan) -> Floats:
    """``top / bottom``, and ``otherwise`` where the bottom is zero or NaN.

    >>> ratio([1, 1], [2, 0], otherwise=0).tolist()
    [0.5, 0.0]
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        quotient, usable = np.asarray(np.true_divide(top, bottom)), np.abs(bottom) > 0
    if type(otherwise) not in (int, float):
        return np.where(usable, quotient, otherwise)
    if not usable.all():
        np.copyto(quotient, otherwise, where=~usable)
    return quotient


def by_blocks(work: Callable[[slice], ArrayLike], shape: tuple[int, ...]) -> Floats:
    """A float32 array whose rows ``work`` gives a block at a time, so that its own arrays stay small.

    >>> by_blocks(lambda rows: np.arange(3)[rows, None], (3, 2)).tolist()
    [[0.0, 0.0], [1.0, 1.0], [2.0, 2.0]]
    """
    found = np.empty(shape, np.float32)
    in_rows(lambda rows: found.__setitem__(rows, work(rows)), found)
    return found


def in_rows(work: Callable[[slice], T], values: NDArray[Any]) -> list[T]:
    """``work`` on blocks of the rows of ``values`` that fit in the cache, on all cores."""
    return in_blocks(work, len(values), max(BLOCK_CELLS // max(math.prod(values.shape[1:]), 1), 1))


def own_rows(values: NDArray[Any], rows: Ints | slice) -> NDArray[Any]:
    """Some rows of an array that may have one row for all series."""
    return values if len(values) == 1 else values[rows]


def known_mean(values: Floats, axis: int = -1, otherwise: ArrayLike = np.nan) -> Floats:
    """The mean of the values that are not NaN, and ``otherwise`` where there are none."""
    rows = packed(np.moveaxis(values, axis, -1), None)
    sums, counts = np.empty(rows.shape[:-1]), np.empty(rows.shape[:-1])
    _add_known(rows.reshape(sums.size, rows.shape[-1]), sums.reshape(-1), counts.reshape(-1))
    return ratio(sums, counts, otherwise)


def group_sums(values: NDArray[Any], groups: Ints) -> Floats:
    """Add up the rows of each group, skipping NaN. Groups are numbered from 0.

    >>> group_sums(np.array([[1.0], [np.nan], [4.0]]), np.array([0, 1, 0])).tolist()
    [[5.0], [0.0]]
    """
    sums = np.zeros((groups.max(initial=-1) + 1, math.prod(values.shape[1:])))
    _add_by_group(packed(values, None).reshape(len(values), sums.shape[1]), np.array(groups, np.int64), sums)
    return sums.reshape(len(sums), *values.shape[1:])


def carry_forward(values: Floats) -> Floats:
    """Replace each NaN by the last number before it in its row."""
    filled = np.array(values, order="C")
    _carry(filled)
    return filled


def latest_known(values: Floats, count: int) -> Floats:
    """Blank all but the last ``count`` numbers of each row."""
    from_end = np.cumsum(~np.isnan(values[:, ::-1]), axis=1, dtype=np.int32)[:, ::-1]
    return np.where(from_end <= count, values, np.nan)


def evenly(rows: Ints, most: int) -> Ints:
    """At most so many of the rows, spread from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(np.int64)]


def widen(values: Floats, width: int) -> Floats:
    """Cut rows to ``width`` columns, or extend them with NaN."""
    missing = width - values.shape[1]
    return (
        values[:, :width] if missing <= 0 else np.pad(values, ((0, 0), (0, missing)), constant_values=np.nan)
    )


@kernel
def _add_known(values: Floats, sums: Floats, counts: Floats) -> None:
    for row in range(len(values)):
        total, count = 0.0, 0
        for at in range(values.shape[1]):
            known = not np.isnan(values[row, at])
            total, count = total + (values[row, at] if known else 0.0), count + known
        sums[row], counts[row] = total, count


@kernel
def _add_by_group(values: Floats, groups: Ints, sums: Floats) -> None:
    for row in range(len(values)):
        total = sums[groups[row]]
        for at in range(values.shape[1]):
            total[at] += 0.0 if np.isnan(values[row, at]) else values[row, at]


@kernel
def _carry(values: Floats) -> None:
    for row in range(len(values)):
        for at in range(1, values.shape[1]):
            if np.isnan(values[row, at]):
                values[row, at] = values[row, at - 1]


Arrays = dict[str, NDArray[Any]]


def positions_in(rows: Ints, part: Ints) -> Ints:
    """The position in the sorted ``part`` of each of the ``rows`` that it holds.

    >>> positions_in(np.array([2, 5, 9]), np.array([1, 5, 7, 9])).tolist()
    [1, 3]
    """
    return np.searchsorted(part, rows[np.isin(rows, part)])
