"""What ordering costs in the long run against the exact optimum, for one item with steady daily demand.

python -m benchmarks.exact_policies

Every state of the shelf is given to `plan_orders` as an item of its own. The cost of following its answers,
and the least cost of any policy, both come from relative value iteration.
"""

import itertools
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

from benchmarks.pages import markdown
from shelfcast.core.distribution import SCORES
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.inventory.order_inputs import OrderInputs
from shelfcast.inventory.ordering import plan_orders
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.io.stock.reader import read_stock

TODAY = date(2025, 3, 3)


@dataclass(frozen=True)
class Case:
    """Demand is negative binomial, and unmet demand is lost. ``life`` is in days, or 0 for goods that keep.

    A state is the stock by age, oldest first, and then the deliveries from today on.
    """

    life: int
    lead: int
    holding: float
    shortage: float
    waste: float = 0.0
    mean: float = 4.0
    variance: float = 4.01
    most: int = 12

    @property
    def ages(self) -> int:
        return self.life - 1 if self.life else 1

    @property
    def shape(self) -> tuple[int, ...]:
        on_hand = (self.most + 1,) * self.ages if self.life else (2 * self.most + 1,)
        return on_hand + (self.most + 1,) * self.lead

    @property
    def states(self) -> np.ndarray:
        return np.array(list(itertools.product(*map(range, self.shape))))

    @property
    def cumulative(self) -> np.ndarray:
        share = self.mean / self.variance
        return stats.nbinom.cdf(np.arange(3 * self.most), self.mean * share / (1 - share), share)

    def orders(self) -> np.ndarray:
        """Shelfcast's order in each state."""
        states = self.states
        panel = Panel.from_arrays(np.full((len(states), 7), 4), Freq.DAY, TODAY - timedelta(7))

        def dated(columns: np.ndarray, day: str, units: str) -> pl.DataFrame:
            return pl.concat(
                panel.keys.with_columns(**{day: TODAY + timedelta(days), units: column})
                for days, column in enumerate(columns.T)
            )

        stock = dated(states[:, : self.ages], "expiry_date", "on_hand").with_columns(
            lead_time=self.lead, review_days=1, holding_cost=self.holding, shortage_cost=self.shortage
        )
        perishable = {"shelf_life_days": self.life, "waste_cost": self.waste}
        stock = stock.with_columns(**perishable) if self.life else stock.drop("expiry_date")
        incoming = dated(states[:, self.ages :], "date", "quantity") if self.lead else None
        scores = stats.norm.ppf(self.cumulative.clip(0, 1 - 1e-12))
        grid = np.interp(SCORES, [scores[0] - 1, *scores], np.arange(len(scores) + 1) - 0.5)
        shape = len(panel), self.lead + max(self.life, 5) + 1
        forecast = Forecast.from_grid(panel, np.full(shape, self.mean), np.tile(grid, (*shape, 1)))
        forecast = replace(forecast, ar_share=np.zeros(len(panel)))
        found = plan_orders(
            OrderInputs(
                forecast, ItemStatus.from_panel(panel), read_stock(panel, stock, incoming), OrderOptions()
            )
        )
        return found.table["order"].to_numpy().clip(0, self.most)

    def day(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The chance of each demand; the expected cost by state and order; the next state, by demand too."""
        chances = np.diff(self.cumulative[self.cumulative < 1 - 1e-7], prepend=0, append=1)
        state, order, demand = np.indices((len(self.states), self.most + 1, len(chances)))
        places = [*np.unravel_index(state, self.shape), order]
        shelf, coming = places[: self.ages + 1], places[self.ages + 1 :]
        for age, units in enumerate(shelf):
            shelf[age], demand = np.maximum(units - demand, 0), np.maximum(demand - units, 0)
        wasted, kept = (shelf[0], shelf[1:]) if self.life else (0, [sum(shelf)])
        cost = self.holding * sum(shelf) + self.shortage * demand + self.waste * wasted
        return chances, cost @ chances, np.ravel_multi_index([*kept, *coming], self.shape, mode="clip")

    def costs(self) -> tuple[float, float]:
        """The mean cost of a day under Shelfcast's orders, and the least possible."""
        chances, cost, following = self.day()
        chosen = np.arange(len(cost))[:, None], self.orders()[:, None]
        return _mean_cost(chances, cost[chosen], following[chosen]), _mean_cost(chances, cost, following)


def _mean_cost(chances: np.ndarray, cost: np.ndarray, following: np.ndarray) -> float:
    values = np.zeros(len(cost))
    while True:
        gain = (cost + values[following] @ chances).min(axis=1) - values
        if np.ptp(gain) < 1e-4:
            return float(gain.mean())
        values += 0.8 * (gain - gain[0])  # damped, as a short life makes the states come round in turn


CASES = [
    *(Case(0, lead, 1, shortage, mean=5, variance=5.01) for lead in (1, 2) for shortage in (4, 19)),
    *(
        Case(life, lead, 0.1, shortage, waste, variance=variance, most=14)
        for life, lead in ((2, 0), (2, 1), (2, 2), (3, 0), (3, 1))
        for shortage, waste, variance in ((5, 5, 4.01), (8, 2, 8), (2, 6, 8))
    ),
]


def tables(data: Path) -> dict[str, pl.DataFrame]:
    rows = [(case.life, case.lead, ours / best - 1) for case in CASES for ours, best in [case.costs()]]
    found = pl.DataFrame(rows, ["shelf_life", "lead_time", "over"], orient="row")
    over = {"mean_over_the_optimum": pl.col("over").mean(), "worst": pl.col("over").max()}
    table = found.group_by("shelf_life", "lead_time", maintain_order=True).agg(cases=pl.len(), **over)
    shares = pl.col(*over).map_elements("{:.1%}".format, pl.String)
    return {"exact": table.with_columns(shares, pl.col("shelf_life").cast(pl.String).replace("0", "keeps"))}


if __name__ == "__main__":
    print(markdown(tables(Path())["exact"]))
