"""How much a replay of the history has changed the safety stocks."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.errors import Notice
from shelfcast.core.option_names import option
from shelfcast.core.supply import Stock
from shelfcast.inventory.policy.targets import scale_odds

_LOTS_IN_A_CYCLE = 10  # from which rounding to whole lots hardly raises the service level
_WORTH_A_NOTICE = 0.2  # the logarithm of the smallest change that a run reports


@dataclass(frozen=True)
class SafetyStockAdjustment:
    """Factors on the odds of having enough: for keys with costs, and for the slow and the `fast` ones of
    those with a service level or fill rate.

    >>> SafetyStockAdjustment(costs=0.8).notices(0.95)[0].message.split(", ")[1]
    'items with costs are ordered as if a lost sale cost 20% less. tune=False turns this off.'
    """

    costs: float = 1.0
    slow: float = 1.0
    fast: float = 1.0

    @classmethod
    def all(cls, factor: float) -> "SafetyStockAdjustment":
        return cls(factor, factor, factor)

    def factors(self, stock: Stock, rate: Floats) -> Floats:
        """Each key's factor, given its demand in a period."""
        by_service = np.select([stock.perishable, fast(stock, rate)], [1.0, self.fast], self.slow)
        return np.where(np.isnan(stock.terms.shortage_cost), by_service, self.costs)

    def notices(self, target: float) -> list[Notice]:
        """The changes that matter, told for an item whose service level or fill rate is ``target``."""
        change = f"{abs(self.costs - 1):.0%} {'more' if self.costs > 1 else 'less'}"
        told = [(self.costs, f"items with costs are ordered as if a lost sale cost {change}")]
        for kind, factor in {"slow": self.slow, "fast": self.fast}.items():
            aim = scale_odds(np.array(target), np.array(factor))
            told.append((factor, f"{kind} sellers aim at {aim:.1%} in order to reach {100 * target:.4g}%"))
        changes = [words for factor, words in told if abs(np.log(factor)) > _WORTH_A_NOTICE]
        message = (
            f"After a replay of this run's items, {' and '.join(changes)}. {option('tune', False)} turns "
            "this off."
        )
        return [Notice("buffer-tuned", message)] if changes else []


AS_ASKED = SafetyStockAdjustment()


def fast(stock: Stock, rate: Floats) -> Bools:
    """The fast sellers: keys that are ordered every cycle, in many lots.

    Rounding gives the others more service than they ask for, which is no reason to lower their target.
    """
    terms, suppliers = stock.terms, stock.suppliers
    lot = np.fmax(np.fmax(terms.pack_size, terms.moq), 1)
    lumped = terms.order_cost + suppliers.order_cost + suppliers.min_order_value > 0
    return np.asarray((rate * terms.review_period >= _LOTS_IN_A_CYCLE * lot) & ~lumped)
