"""A tighter bound, by branching on which deliveries are made.

At fixed prices for the limits, suppliers have nothing to do with each other. So each has a search tree of
its own, and one relaxation works on a branch of every tree at once.
"""

import heapq
from dataclasses import dataclass, field, replace

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.inventory.relaxation import Relaxation

_PACES = np.geomspace(0.35, 0.03, 18)
_DECIDED = 0.1  # a delivery made less or more often than this leaves nothing to branch on


@dataclass(order=True)
class _Branch:
    """What is fixed of one group's deliveries, and the prices to start from."""

    bound: float
    fixed: Floats = field(compare=False)
    made: Floats = field(compare=False)
    prices: Floats = field(compare=False)
    shares: Floats = field(compare=False)


@dataclass
class _Tree:
    items: Ints
    deliveries: Ints
    waiting: list[_Branch] = field(default_factory=list)
    best: _Branch | None = None

    @property
    def bound(self) -> float:
        return min(branch.bound for branch in (*self.waiting[:1], self.best) if branch)

    @property
    def done(self) -> bool:
        return self.best is not None and self.best.bound <= self.bound

    def load(self, relaxation: Relaxation, branch: _Branch) -> None:
        relaxation.fixed[self.deliveries], relaxation.made[self.deliveries] = branch.fixed, branch.made
        relaxation.prices[self.deliveries], relaxation.shares[self.items] = branch.prices, branch.shares

    def grow(self, relaxation: Relaxation, bound: float) -> None:
        """Record the branch that the relaxation has worked on, and split it at its least decided delivery."""
        state = (each[self.deliveries] for each in (relaxation.fixed, relaxation.made, relaxation.prices))
        fixed, made, prices = state
        branch = _Branch(bound, fixed, made, prices, relaxation.shares[self.items])
        doubt = np.minimum(made, 1 - made) * np.isnan(fixed)
        if doubt.max(initial=0) < _DECIDED:
            self.best = min(self.best or branch, branch)
            return
        chosen = np.arange(len(made)) == doubt.argmax()
        for value in (0, 1):
            heapq.heappush(self.waiting, replace(branch, fixed=np.where(chosen, value, fixed)))


class Forest:
    """The trees of all groups, grown from a relaxation whose groups have the given ``bounds``."""

    def __init__(self, relaxation: Relaxation, bounds: Floats) -> None:
        of_item, of_delivery = relaxation.coupling.programme.groups
        self.relaxation, relaxation.frozen = relaxation, True
        self.trees = {
            group: _Tree(np.flatnonzero(of_item == group), np.flatnonzero(of_delivery == group))
            for group in np.unique(of_delivery).tolist()
        }
        self._rest = bounds.sum() - bounds[list(self.trees)].sum() - relaxation.limits_worth
        for group, tree in self.trees.items():
            tree.grow(relaxation, bounds[group])

    @property
    def bound(self) -> float:
        return float(self._rest + sum(tree.bound for tree in self.trees.values()))

    def grow(self) -> bool:
        """Work on the most promising branch of each tree. False if all are done."""
        branches = {group: heapq.heappop(tree.waiting) for group, tree in self.trees.items() if not tree.done}
        if not branches:
            return False
        for group, branch in branches.items():
            self.trees[group].load(self.relaxation, branch)
        bounds = np.max([self.relaxation.step(pace) for pace in _PACES], axis=0)
        for group, branch in branches.items():
            self.trees[group].grow(self.relaxation, max(bounds[group], branch.bound))
        return True

    def load_best(self, relaxation: Relaxation) -> None:
        """Fix each group's deliveries as in its best finished branch, or else its most promising one."""
        for tree in self.trees.values():
            best = tree.best and replace(
                tree.best, fixed=np.where(np.isnan(tree.best.fixed), tree.best.made.round(), tree.best.fixed)
            )
            tree.load(relaxation, best or tree.waiting[0])
