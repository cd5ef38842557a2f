"""The last resort for a plan that breaks a shared constraint: drop orders until it does not."""

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.inventory.optimisation.problem import Deliveries, ReplenishmentProblem


def trimmed(problem: ReplenishmentProblem, plan: Ints) -> Ints:
    """Small orders go first, as far as their deliveries can spare them, and then small deliveries."""
    plan, deliveries, limits = plan.copy(), problem.deliveries, problem.limits
    while True:
        plan[deliveries.spread(deliveries.too_small(plan)) > 0] = 0
        exceeded = problem.exceeded(plan)
        if limits is None or not exceeded.any():
            return plan
        row = int(exceeded.argmax())
        freed = taken_by(problem, plan, row)
        over = limits.used(problem.lots, plan)[row] - limits.bound[row]
        if len(orders := _dispensable(deliveries, plan, freed)):
            plan.ravel()[enough(orders, freed.ravel(), over)] = 0
        else:
            whole = deliveries.total(freed)
            plan[deliveries.of_order == np.where(whole > 0, whole, np.inf).argmin()] = 0


def taken_by(problem: ReplenishmentProblem, plan: Ints, row: int) -> Floats:
    """The most that dropping each order would free of a limit."""
    assert problem.limits is not None
    on_orders, on_room = (
        each[[row]].toarray().reshape(plan.shape)
        for each in (problem.limits.on_orders, problem.limits.on_room)
    )
    earlier = np.maximum.accumulate(on_room[:, ::-1], axis=1)[:, ::-1] * problem.lots.pack[:, None]
    return np.asarray(plan * (on_orders + earlier))


def _dispensable(deliveries: Deliveries, plan: Ints, freed: Floats) -> Ints:
    """Places in the flat plan, least ``freed`` first, of orders without which all minimums are still met."""
    worth, orders = plan * deliveries.value[:, None], np.flatnonzero(freed)
    spare = deliveries.spread(deliveries.total(worth) - deliveries.minimum, np.inf).ravel()
    orders = orders[np.lexsort((freed.ravel()[orders], deliveries.of_order.ravel()[orders]))]
    delivery, dropped = deliveries.of_order.ravel()[orders], worth.ravel()[orders].cumsum()
    dropped -= (dropped - worth.ravel()[orders])[np.searchsorted(delivery, delivery)]
    orders = orders[dropped <= spare[orders]]
    return orders[np.argsort(freed.ravel()[orders], kind="stable")]


def enough(candidates: Ints, freed: Floats, over: float) -> Ints:
    """The first of the candidates, as many as free what a limit is ``over``."""
    return candidates[: np.searchsorted(freed[candidates].cumsum(), over) + 1]
