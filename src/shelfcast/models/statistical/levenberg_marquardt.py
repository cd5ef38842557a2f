"""Levenberg-Marquardt steps within bounds, taken for many small problems at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from shelfcast.core.arrays import Bools, Floats, Ints

# Minus the log likelihood, its gradient, and the Gauss-Newton approximation of its Hessian.
Derivatives = tuple[Floats, Floats, Floats]
# The damping starts low, falls after a step that gains, and rises after one that does not (Marquardt 1963).
FIRST_DAMPING, DAMPING_FALL, DAMPING_RISE, MIN_RAISED_DAMPING = 1e-3, 4, 8, 0.05


def minimise(
    evaluate: Callable[[Ints, Floats], Derivatives],
    start: Floats,
    bounds: tuple[ArrayLike, ArrayLike],
    free: Bools | bool = True,
    tolerance: float = 1e-4,
    steps: int = 40,
) -> tuple[Floats, Floats]:
    """The best parameters (problems by parameters) and their loss. ``evaluate`` gets the open problems' rows.

    A problem is closed when its next step promises to gain less than ``tolerance``.

    >>> def bowl(rows, x): return (x[:, 0] - 3) ** 2, 2 * (x - 3), np.full((len(x), 1, 1), 2.0)
    >>> minimise(bowl, np.zeros((1, 1)), (0, 2))[0].tolist()
    [[2.0]]
    """
    best, (lower, upper) = start.astype(np.float64), map(np.asarray, bounds)
    rows, free, eye = np.arange(len(best)), np.broadcast_to(free, best.shape), np.eye(best.shape[1])
    loss, gradient, curvature = evaluate(rows, best)
    damping, rows = np.full(len(best), FIRST_DAMPING), rows[np.isfinite(loss)]
    for _ in range(steps):
        at, slope = best[rows], gradient[rows]
        moving = free[rows] & ~((at <= lower) & (slope > 0)) & ~((at >= upper) & (slope < 0))
        system, slope = curvature[rows] * (moving[:, None] & moving[..., None]), slope * moving
        diagonal = np.einsum("sii->si", system)
        diagonal += (
            damping[rows, None] * diagonal + 1e-9 * diagonal.max(axis=1, keepdims=True, initial=0) + 1e-12
        )
        step = np.linalg.solve(system + eye * ~moving[:, None], -slope[..., None])[..., 0]
        promising = -(step * slope).sum(axis=1) / 2 > tolerance
        rows, tried = rows[promising], np.clip(at + step, lower, upper)[promising]
        if not len(rows):
            break
        found = evaluate(rows, tried)
        better = (found[0] < loss[rows]) & np.isfinite(found[2]).all(axis=(1, 2))
        for kept, new in zip((best, loss, gradient, curvature), (tried, *found), strict=True):
            kept[rows[better]] = new[better]
        raised = np.maximum(damping[rows] * DAMPING_RISE, MIN_RAISED_DAMPING)
        damping[rows] = np.where(better, damping[rows] / DAMPING_FALL, raised)
    return best, loss
