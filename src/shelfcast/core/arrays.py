"""Array types, and the NaN-aware arithmetic that every layer needs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Dates = NDArray[np.datetime64]
Texts = NDArray[np.object_]


def ratio(top: ArrayLike, bottom: ArrayLike, otherwise: ArrayLike = np.nan) -> Floats:
    """``top / bottom``, and ``otherwise`` where the bottom is zero or NaN.

    >>> ratio([1, 1], [2, 0], otherwise=0).tolist()
    [0.5, 0.0]
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.abs(bottom) > 0, np.true_divide(top, bottom), otherwise)


def known_mean(values: Floats, axis: int = -1, otherwise: ArrayLike = np.nan) -> Floats:
    """The mean of the values that are not NaN, and ``otherwise`` where there are none."""
    return ratio(np.nansum(values, axis=axis), (~np.isnan(values)).sum(axis=axis), otherwise)


def group_sums(values: NDArray[Any], groups: Ints) -> Floats:
    """Add up the rows of each group, skipping NaN. Groups are numbered from 0.

    >>> group_sums(np.array([[1.0], [np.nan], [4.0]]), np.array([0, 1, 0])).tolist()
    [[5.0], [0.0]]
    """
    sums = np.zeros((groups.max(initial=-1) + 1, *values.shape[1:]))
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len(rows):
            sums[groups[rows[0]]] = np.nansum(values[rows], axis=0, dtype=np.float64)
    return sums


def carry_forward(values: Floats) -> Floats:
    """Replace each NaN by the last number before it in its row."""
    latest = np.where(np.isnan(values), 0, np.arange(values.shape[1], dtype=np.int32))
    return np.take_along_axis(values, np.maximum.accumulate(latest, axis=1), axis=1)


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
