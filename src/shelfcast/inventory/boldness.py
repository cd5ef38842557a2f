"""How much a replay of the history has changed the buffer."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.errors import Notice
from shelfcast.inputs.stock import Stock

_LOTS_IN_A_CYCLE = 10
_WORTH_A_NOTICE = 0.2  # as a logarithm


@dataclass(frozen=True)
class Boldness:
    """Factors on the odds of having enough: for keys with costs, and for the slow and the `fast` ones of
    those with a service level or fill rate.

    >>> Boldness(costs=0.8).notices()[0].message.split(". ")[0]
    'After a replay of the recent history, items with costs get a smaller buffer (odds x 0.80)'
    """

    costs: float = 1.0
    slow: float = 1.0
    fast: float = 1.0

    @classmethod
    def all(cls, factor: float) -> "Boldness":
        return cls(factor, factor, factor)

    def of(self, stock: Stock, rate: Floats) -> Floats:
        """Each key's factor, given its demand in a period."""
        by_service = np.select([stock.perishable, fast(stock, rate)], [1.0, self.fast], self.slow)
        return np.where(np.isnan(stock.terms.shortage_cost), by_service, self.costs)

    def notices(self) -> list[Notice]:
        factors = {"items with costs": self.costs, "slow sellers": self.slow, "fast sellers": self.fast}
        changes = [
            f"{kind} get a {'larger' if factor > 1 else 'smaller'} buffer (odds x {factor:.2f})"
            for kind, factor in factors.items()
            if abs(np.log(factor)) > _WORTH_A_NOTICE
        ]
        message = f"After a replay of the recent history, {' and '.join(changes)}. --no-tune turns this off."
        return [Notice("buffer-tuned", message)] if changes else []


AS_ASKED = Boldness()


def fast(stock: Stock, rate: Floats) -> Bools:
    """Keys that are ordered every cycle, in many lots. Rounding gives the others more service than they
    ask for, which is no reason to promise them less."""
    terms, suppliers = stock.terms, stock.suppliers
    lot = np.fmax(np.fmax(terms.pack_size, terms.moq), 1)
    lumped = terms.order_cost + suppliers.order_cost + suppliers.min_order_value > 0
    return np.asarray((rate * terms.review_period >= _LOTS_IN_A_CYCLE * lot) & ~lumped)
