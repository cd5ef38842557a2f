"""A lower bound on the cost of a replenishment problem, by Lagrangian relaxation (Fisher, 1981).

Each shared constraint is replaced by a Lagrange multiplier: a reward for helping a delivery reach its
minimum, or a charge for money or room. Each order also bears a share of its delivery's cost. Every item then
finds its cheapest plan alone. At any multipliers, the sum of those costs gives a bound that no real plan is
under, and subgradient steps move the multipliers to raise it.
"""

import time
from copy import deepcopy

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.inventory.optimisation.lot_sizing import LotSizer
from shelfcast.inventory.optimisation.problem import ReplenishmentProblem

# Step sizes. On generated shops, four times as many steps raised the bound by under 2%.
STEP_SCHEDULE, _STEPS_BETWEEN_FIXINGS = np.geomspace(0.4, 0.01, 120), np.geomspace(0.3, 0.08, 8)
_LATEST_WEIGHT = 0.1  # of each step, in the running averages of deliveries and of excesses
_SHARE_STEP, _SHARE_FLOOR = 2.0, 1e-5  # how fast an order's share of a fee grows, and where it regrows from
_SAME_SIGN, _OTHER_SIGN = 1.25, 0.5  # factors on a limit's step, as in Rprop (Riedmiller and Braun, 1993)
_STEP_RANGE = 0.02, 0.5  # of a limit's step, as shares of the multiplier's scale and of its value
_IN_DOUBT = 0.15  # a delivery that is made, or left out, at least this often is not yet decided
_WORTH_ITS_FEE = 1.05  # times the fee: what its items must gain from a delivery that was mostly left out


class Relaxation:
    """Multipliers that climb towards the best bound. Deliveries can be fixed, to lead to a real plan.

    multipliers:  of each delivery's minimum, and then of each limit. ``scale`` is their likely size.
    shares:       each order's share of its delivery's cost.
    made:         how often each delivery has been made in the latest steps, from 0 to 1.
    fixed:        1 or 0 for a delivery that is to be made or not, and NaN for the others.
    """

    def __init__(self, problem: ReplenishmentProblem) -> None:
        lots, count, sizes = problem.lots, len(problem.deliveries), abs(problem.matrix)
        self.problem, self.sizer = problem, LotSizer.from_lots(lots, problem.limits_room)
        # Moving a unit by one cycle costs its holding, which sets the size of the multipliers.
        holding = np.hstack([lots.holding * lots.pack[:, None], lots.holding]).ravel()
        self.scale = ratio(sizes.sign() @ holding, sizes.sum(axis=1), 0)
        self.multipliers, self.made = np.zeros(len(self.scale)), np.zeros(count)
        self.fixed, self.bound = np.full(count, np.nan), 0.0
        self.plan: Ints = np.zeros(lots.open.shape, np.int64)
        at_stake = (lots.holding * lots.open).sum(axis=1) * lots.pack * lots.max_level.max(axis=1) + 1e-12
        self.shares = self._normalised(np.broadcast_to(at_stake[:, None], lots.open.shape))
        self._usual_excess, self._directions = np.zeros(count), _directions(problem)
        self._step_scale = ratio(self._directions @ self.scale[count:], self._directions.sum(axis=1), 0)
        self._steps, self._signs = self._step_scale.copy(), np.zeros(len(self._step_scale))

    def climb(self, step_sizes: Floats, deadline: float) -> None:
        """Take these steps, or as many as there is time for, and keep the highest ``bound``."""
        for step_size in step_sizes.tolist():
            self.bound = max(self.bound, self._step(step_size))
            if time.monotonic() > deadline:
                return

    def with_deliveries(self, fixed: Floats | Bools) -> "Relaxation":
        """A copy in which deliveries are ``fixed``."""
        other = deepcopy(self, {id(shared): shared for shared in (self.problem, self.sizer)})
        other.fixed[:] = fixed
        return other

    def dive(self, deadline: float) -> Bools:
        """Choose deliveries by relax-and-fix: in the order of time, with the multipliers settling between."""
        own, deliveries = self.with_deliveries(self.fixed), self.problem.deliveries
        while (free := np.isnan(own.fixed)).any():
            own.climb(_STEPS_BETWEEN_FIXINGS, deadline)
            turn = np.flatnonzero(free & (deliveries.total(deliveries.spread(free).cumsum(axis=1) > 1) == 0))
            # Under limits, fixing one changes what suits the others, so half of the doubtful ones wait.
            doubt = np.minimum(own.made, 1 - own.made)[turn]
            waiting = (doubt > _IN_DOUBT).sum() // 2 if self.problem.limits else 0
            turn = turn[np.argsort(doubt, kind="stable")[: len(turn) - waiting]]
            own.fixed[turn] = (own.made[turn] >= 0.5) | own._pays(turn)
        return np.asarray(own.fixed == 1)

    def _step(self, step_size: float) -> float:
        """Plan at the present multipliers, and then move them. Returns the bound, given what is fixed."""
        problem, count = self.problem, len(self.made)
        self.plan, costs = self._cheapest(self.fixed)
        made = np.where(
            np.isnan(self.fixed), problem.deliveries.total(self.shares * (self.plan > 0)), self.fixed
        )
        allowed = problem.bound(made)
        bound = costs.sum() + self._fees @ (self.fixed == 1) - self.multipliers[count:] @ allowed[count:]
        self.made += max(step_size, _LATEST_WEIGHT) * (made - self.made)
        growth = np.exp(_SHARE_STEP * step_size * (self.plan > 0))
        self.shares = self._normalised(self.shares * growth + _SHARE_FLOOR)
        excess = problem.used(self.plan) - allowed
        self._move_minimums(excess[:count], step_size)
        if problem.limits:
            self._move_limits(excess[count:], step_size)
        return float(bound)

    def _pays(self, chosen: Ints) -> Bools:
        """Whether its items gain more from each delivery than it costs. No two may share an item."""
        deliveries = self.problem.deliveries
        marked = deliveries.any_of(chosen)
        without, with_it = (self._cheapest(np.where(marked, value, self.fixed))[1] for value in (0, 1))
        gains = deliveries.total(deliveries.spread(marked) * (without - with_it)[:, None])
        return np.asarray(gains > _WORTH_ITS_FEE * self._fees)[chosen]

    @property
    def _fees(self) -> Floats:
        deliveries = self.problem.deliveries
        return np.asarray(deliveries.cost + deliveries.minimum * self.multipliers[: len(deliveries)])

    def _cheapest(self, fixed: Floats) -> tuple[Ints, Floats]:
        deliveries = self.problem.deliveries
        per_order = self.shares * deliveries.spread(self._fees * np.isnan(fixed))
        allowed = deliveries.spread(fixed == 0) == 0
        return self.sizer.cheapest(per_order, *self.problem.dual_costs(self.multipliers), allowed)

    def _normalised(self, shares: Floats) -> Floats:
        deliveries = self.problem.deliveries
        return np.asarray(shares / deliveries.spread(deliveries.total(shares), np.inf))

    def _move_minimums(self, excess: Floats, step_size: float) -> None:
        """Each multiplier moves by its excess, measured against the root mean square of its latest ones."""
        own, usual = self.multipliers[: len(excess)], self._usual_excess
        usual[:] = np.where(
            usual > 0, np.sqrt(usual**2 + _LATEST_WEIGHT * (excess**2 - usual**2)), abs(excess)
        )
        own[:] = np.maximum(own + step_size * (self.scale[: len(own)] + own) * ratio(excess, usual, 0), 0)

    def _move_limits(self, excess: Floats, step_size: float) -> None:
        """These multipliers can be of any size, so a step grows for as long as its excess keeps its sign."""
        own, signs = self.multipliers[len(self.made) :], np.sign(self._directions @ excess)
        self._steps *= np.select(
            [signs * self._signs > 0, signs * self._signs < 0], [_SAME_SIGN, _OTHER_SIGN], 1
        )
        level = np.where(self._directions > 0, own, np.inf).min(axis=1)
        self._signs = signs * ((level > 0) | (signs > 0))
        shortest, longest = _STEP_RANGE[0] * step_size * self._step_scale, _STEP_RANGE[1] * level
        self._steps = np.clip(self._steps, shortest, self._step_scale + longest)
        own[:] = np.maximum(own + (self._signs * self._steps) @ self._directions, 0)


def _directions(problem: ReplenishmentProblem) -> Floats:
    """The ways in which the limits' multipliers move: each alone, and all budgets up to a date together.

    Orders hop from one date to the next at a slight difference, which would hide a lack of money overall.
    """
    if (limits := problem.limits) is None:
        return np.zeros((0, 0))
    budgets = np.diff(limits.on_orders.indptr) > 0
    return np.vstack([np.eye(len(limits)), (np.tri(len(limits)) * budgets)[budgets][1:]])
