"""The mathematics of the explainable network (Vaughan, Sudjianto, Brahimi, Chen and Nair, 2018).

    f(x) = mu + sum over k of gamma_k h_k(beta_k . x)

Each ridge function h_k is a small network of one input. Its last layer carries gamma_k, which is therefore
the standard deviation of the ridge's output. The functions here run on NumPy and on JAX arrays alike.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfcast.core.arrays import Floats, ratio

Weights = dict[str, Any]

WIDTHS = (12, 6)
MAX_RIDGES = 100
RIDGE_COST = 0.25  # what a ridge pays for existing, against 1 or more for its coefficients
MIN_SHARE = 0.015  # of all ridges' gamma
MIN_COEFFICIENT = 0.07  # in a projection of length 1
SAME_PROJECTION = 0.98  # correlation
STRAIGHT = 0.99  # the correlation of a ridge with its projection
SAMPLE = 4096
_BINS = 8
STAGE_SHARES = 0.4, 0.3, 0.3  # of the steps: before the first pruning, before the second, and after it
LAST_PENALTY = 10  # the L1 penalty is divided by this after the last pruning


def first_weights(inputs: int, ridges: int, random: np.random.Generator) -> Weights:
    """Nearly flat ridges that read no input until they are `aimed`."""
    first, second = WIDTHS
    weights = {
        "beta": np.zeros((inputs, ridges)),
        "first": random.normal(0, 0.8, (ridges, 1, first)),
        "first bias": random.uniform(-1.5, 1.5, (ridges, 1, first)),
        "second": random.normal(0, first**-0.5, (ridges, first, second)),
        "second bias": np.zeros((ridges, 1, second)),
        "last": random.normal(0, 1e-4, (ridges, second, 1)),
        "mu": np.zeros(()),
    }
    return {name: values.astype(np.float32) for name, values in weights.items()}


def aimed(weights: Weights, x: Floats, y: Floats, random: np.random.Generator) -> Weights:
    """Each ridge turned mostly towards one of the inputs that explain ``y`` best alone."""
    x, y, ridges = thinned(x), thinned(y), weights["beta"].shape[1]
    varies = np.flatnonzero(np.ptp(x, axis=0) > 0)
    beta = np.zeros_like(weights["beta"])
    if len(varies):
        beta[varies] = random.normal(0, 0.2 / np.sqrt(len(varies)), (len(varies), ridges))
        beta[np.resize(varies[_strongest(x[:, varies], y, ridges)], ridges), np.arange(ridges)] = 1
    return weights | {"beta": beta}


def directions(weights: Weights) -> Any:
    """Inputs by ridges, each of length 1. A pruned coefficient gets no gradient, and so stays zero."""
    beta = weights["beta"] * (weights["beta"] != 0)
    return beta / ((beta**2).sum(axis=0) + 1e-12) ** 0.5


def shapes(weights: Weights, projected: Any) -> Any:
    """gamma_k h_k at the ``projected`` values, both rows by ridges."""
    tanh = projected.__array_namespace__().tanh
    hidden = tanh(projected.T[..., None] * weights["first"] + weights["first bias"])
    hidden = tanh(hidden @ weights["second"] + weights["second bias"])
    return (hidden @ weights["last"])[..., 0].T * (weights["beta"] != 0).any(axis=0)


def forward(weights: Weights, x: Any) -> tuple[Any, Any]:
    """f(x), and the L1 penalty on gamma and beta over these rows.

    A coefficient costs in proportion to its ridge's gamma. Otherwise it would pay to move the straight part
    of every curve into one shared ridge, and the shapes left behind would not be the true ones.
    """
    beta = directions(weights)
    parts = shapes(weights, x @ beta)
    gamma = (parts.var(axis=0) + 1e-10) ** 0.5
    return weights["mu"] + parts.sum(axis=1), gamma @ (abs(beta).sum(axis=0) + RIDGE_COST)


def pruned(weights: Weights, x: Floats) -> Weights:
    """Without slight coefficients, slight ridges, and ridges that repeat a stronger one's projection."""
    x, beta = thinned(x), directions(weights)
    before = shapes(weights, x @ beta)
    gamma = before.std(axis=0)
    beta = beta * (np.abs(beta) >= np.minimum(MIN_COEFFICIENT, np.abs(beta).max(axis=0)))
    # A straight ridge adds nothing about an input that has a ridge of its own, and only tilts that shape.
    straight = np.abs(np.diag(_correlations(x @ beta, before))) > STRAIGHT
    alone = ((beta != 0).sum(axis=0) == 1) & (gamma > MIN_SHARE * gamma.sum())
    beta = beta * ~np.outer(beta[:, alone].any(axis=1), straight & ~alone)
    alike = np.abs(_correlations(x @ beta, x @ beta)) > SAME_PROJECTION
    kept = np.zeros(len(gamma), np.bool_)
    for ridge in np.argsort(-gamma):
        kept[ridge] = gamma[ridge] > MIN_SHARE * gamma.sum() and not (alike[ridge] & kept).any()
    kept &= beta.any(axis=0)
    mu = weights["mu"] + before[:, ~kept].sum(axis=1).mean()
    return weights | {"beta": (beta * kept).astype(np.float32), "mu": np.asarray(mu, np.float32)}


def renewed(weights: Weights, random: np.random.Generator) -> Weights:
    """The same projections with their ridge functions reset. A trained one may be too saturated to learn the
    part that a pruned ridge had carried."""
    inputs, ridges = weights["beta"].shape
    return first_weights(inputs, ridges, random) | {"beta": directions(weights)}


def grown(
    net: Any,
    descend: Callable[[Any, float, float], Any],
    prune: Callable[[Any], Any],
    l1: float,
    renew: Callable[[Any], Any] = lambda net: net,
) -> Any:
    """Train under the penalty, prune, and train what is left with little of it, to undo its shrinkage.

    ``descend`` takes a network, the strength of the penalty, and the share of all steps to spend.
    """
    net = prune(descend(net, l1, STAGE_SHARES[0]))
    net = prune(descend(renew(net), l1, STAGE_SHARES[1]))
    return descend(net, l1 / LAST_PENALTY, STAGE_SHARES[2])


def thinned(values: NDArray[Any]) -> NDArray[Any]:
    return values[:: len(values) // SAMPLE + 1]


def _correlations(left: Floats, right: Floats) -> Floats:
    left, right = (ratio(side - side.mean(axis=0), side.std(axis=0), 0) for side in (left, right))
    return left.T @ right / len(left)


def _strongest(x: Floats, y: Floats, count: int) -> list[int]:
    """Inputs in the order in which step functions of them explain what the earlier ones left."""
    edges = np.quantile(x, np.arange(1, _BINS) / _BINS, axis=0)
    bins = (x > edges[:, None]).sum(axis=0).T
    left, chosen = y - y.mean(), list[int]()
    for _ in range(min(count, x.shape[1])):
        effects = np.array([ratio(np.bincount(at, left), np.bincount(at), 0)[at] for at in bins])
        gains = (effects**2).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        left = left - effects[chosen[-1]]
    return chosen
