"""Weights for the members of a combination, from their out-of-sample errors.

Errors are kept as ``products``: for each series, members by members, the mean product of two members' errors.
"""

import numpy as np

from shelfcast.core.arrays import Bools, Floats, known_mean, ratio

RUNGS = 14
PRIOR_ORIGINS = 4  # the errors of all series count as this many origins of a series' own
STEADYING = 0.05  # of each squared error, added so that members that err alike share their weight
_TINY = 1e-9


def error_products(errors: Floats) -> Floats:
    """From series by origins by steps by members (NaN if unscored), with one more row for all series.

    A series' few errors are drawn towards those of all series. Its products have a mean diagonal of 1.
    A member that gave no forecast is charged the largest of the others' errors.
    """
    scored, known = np.asarray(~np.isnan(errors).all(axis=-1)), np.nan_to_num(errors)
    largest = np.take_along_axis(known, np.abs(known).argmax(axis=-1, keepdims=True), axis=-1)
    flat = np.where(np.isnan(errors), largest, errors).reshape(len(errors), -1, errors.shape[-1])
    own = flat.transpose(0, 2, 1) @ flat
    own = ratio(own, np.einsum("smm->s", own)[:, None, None] / errors.shape[-1])
    pooled = known_mean(own, axis=0, otherwise=np.eye(errors.shape[-1]))
    origins = (scored.any(axis=2).sum(axis=1) * ~np.isnan(own[:, 0, 0]))[:, None, None]
    drawn = (origins * np.nan_to_num(own) + PRIOR_ORIGINS * pooled) / (origins + PRIOR_ORIGINS)
    return np.concatenate([drawn, pooled[None]])


def relative_errors(products: Floats) -> Floats:
    """Each member's root mean squared error, as a multiple of the members' typical one."""
    return np.asarray(np.sqrt(np.diagonal(products, axis1=-2, axis2=-1) + _TINY))


def by_power(errors: Floats, served: Bools, power: float) -> Floats:
    """Weights in proportion to ``errors ** -power``, among the members that serve each series.

    >>> by_power(np.array([[1.0, 3.0, 1.0]]), np.array([[True, True, False]]), 1).tolist()
    [[0.75, 0.25, 0.0]]
    """
    weights = served * errors**-power
    return ratio(weights, weights.sum(axis=-1, keepdims=True), 0)


def ladder(errors: Floats, served: Bools) -> Floats:
    """Series by rungs by members: from equal weights, step by step to the member with the least error.

    >>> ladder(np.array([[1.0, 4.0]]), np.ones((1, 2), bool))[0, [0, 1, 2, 13], 0].round(3).tolist()
    [0.5, 0.667, 0.8, 1.0]
    """
    return np.stack([by_power(errors, served, rung / 2) for rung in range(RUNGS)], axis=1)


def least_squares(products: Floats, served: Bools) -> Floats:
    """The weights, none negative and adding up to 1, under which the errors have the least sum of squares.

    With products L L', they are in proportion to the v >= 0 that brings L' v nearest to the solution of
    L u = 1, since both problems have the same optimality conditions.
    """
    from scipy.optimize import nnls

    weights = np.zeros(served.shape)
    for row in np.flatnonzero(served.any(axis=1)):
        own = products[row][np.ix_(served[row], served[row])]
        lower = np.linalg.cholesky(own + np.diag(STEADYING * np.diag(own) + _TINY))
        found = nnls(lower.T, np.linalg.solve(lower, np.ones(len(own))))[0]
        weights[row, served[row]] = found / found.sum()
    return weights
