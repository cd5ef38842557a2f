"""How long ordering takes after the forecast, on generated shops.

python -m benchmarks.ordering_scale DATA_FOLDER
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.pages import markdown
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.core.supply import Stock
from shelfcast.inventory.optimisation.formulation import problem_of
from shelfcast.inventory.optimisation.problem import ReplenishmentProblem
from shelfcast.inventory.order_inputs import OrderInputs
from shelfcast.inventory.ordering import OrderPlan, plan_orders
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.io.stock.reader import read_stock

LEAD_WEEKS, CYCLES = 2, 13
BUDGETED, SHARES = ((100, 5), (5_000, 100)), (1.1, 1.0, 0.9)


@dataclass(frozen=True)
class Shop:
    forecast: Forecast
    panel: Panel
    stock: Stock
    weekly_spend: float

    def inputs(self, **options: float) -> OrderInputs:
        status = ItemStatus.from_panel(self.panel)
        return OrderInputs(self.forecast, status, self.stock, OrderOptions.model_validate(options))

    def orders(self, **options: float) -> OrderPlan:
        return plan_orders(self.inputs(**options))

    def problem(self, share: float) -> ReplenishmentProblem:
        """What the solver is given when the weekly budget is this share of the usual spend."""
        inputs = self.inputs(budget=share * self.weekly_spend)
        return problem_of(inputs.unconstrained(LineFlags())[1].needs, inputs.options, scarce=True)


def shop(
    items: int,
    suppliers: int = 0,
    freq: Freq = Freq.WEEK,
    seed: int = 0,
    cycles: int = CYCLES,
    **columns: float,
) -> Shop:
    """Items of very different size, with a peak in the ninth week, packs and minimums.

    Each supplier's minimum is one to three weeks of its items' demand, so it binds. Its items were last
    delivered together, so they run low at about the same time.
    """
    random, in_week = np.random.default_rng(seed), round(7 / freq.days)
    weeks = np.arange((LEAD_WEEKS + cycles) * in_week if suppliers or in_week == 1 else 5 * in_week) / in_week
    rate, cost = random.lognormal(2.3, 1.0, items), random.lognormal(2.3, 0.7, items).round(2)
    peak = 1 + random.uniform(0, 1.2, (items, 1)) * np.exp(-(((weeks - 8) / 1.5) ** 2))
    mean = rate[:, None] / in_week * peak * random.lognormal(0, 0.15, (items, len(weeks)))
    panel = Panel.from_arrays(random.poisson(rate[:, None], (items, 8)) + 1, freq, date(2025, 1, 6))
    pack = np.where(rate > 40, random.choice([12, 24], items), random.choice([1, 4, 6, 12], items))
    supplier = random.integers(0, suppliers or items, items)
    spare_weeks = random.uniform(-0.5, 2, items)[supplier] + random.uniform(0, 1, items)
    stock = panel.keys.with_columns(
        on_hand=np.rint(rate * (4.3 + spare_weeks) + 2 * np.sqrt(3 * rate)),
        lead_time_days=7 * LEAD_WEEKS,
        pack_size=pack,
        moq=pack * random.choice([1, 1, 2, 4], items),
        unit_cost=cost,
        **columns,
    )
    terms = None
    if suppliers:
        stock = stock.with_columns(supplier=supplier, order_cost=random.choice([0, 2, 5], items))
        terms = pl.DataFrame(
            {
                "supplier": np.arange(suppliers),
                "min_order_value": np.bincount(supplier, rate * cost) * random.uniform(1, 3, suppliers),
                "order_cost": random.uniform(20, 150, suppliers),
            }
        )
    forecast = Forecast.from_moments(panel, mean, np.sqrt(mean + (0.25 * mean) ** 2))
    return Shop(forecast, panel, read_stock(panel, stock, suppliers=terms), float(rate @ cost))


def timed(case: str, work: Callable[[], object], times: int = 1) -> dict[str, object]:
    """The median of so many ``times``. An order plan also gives its gap."""
    seconds = []
    for _ in range(times):
        start, result = time.process_time(), work()
        seconds.append(time.process_time() - start)
    gap = {"gap": f"{result.gap:.1%}"} if isinstance(result, OrderPlan) else {}
    return {"case": case, "CPU_seconds": float(np.median(seconds))} | gap


def unconstrained() -> pl.DataFrame:
    weekly = shop(30_000)
    shops = {
        "30,000 weekly series": weekly,
        "30,000 weekly series, with costs": shop(30_000, holding_cost=0.2, shortage_cost=1.0),
        "30,000 daily series": shop(30_000, freq=Freq.DAY),
    }
    rows = [timed(case, partial(plan_orders, each.inputs()), 3) for case, each in shops.items()]
    one = partial(weekly.orders().recompute, item="12345")
    rows.append(timed("1 of those weekly series, recomputed", one, 9))
    rows.append(timed("The same, with its projection", lambda: one().projection, 9))
    return pl.DataFrame(rows).drop("gap")


def budgets() -> pl.DataFrame:
    """The time limit is lifted, so that a busy machine finds the same plans."""
    rows = []
    for items, suppliers in BUDGETED:
        chain = shop(items, suppliers)
        for share in SHARES:
            work = partial(chain.orders, budget=share * chain.weekly_spend, time_limit=6000)
            rows.append(
                timed(f"{items:,} items, {suppliers} suppliers, {share:.0%} of the usual spend", work)
            )
    return pl.DataFrame(rows)


def tables(data: Path) -> dict[str, pl.DataFrame]:
    return {"unconstrained": unconstrained(), "budgets": budgets()}


if __name__ == "__main__":
    print(*map(markdown, tables(Path()).values()), sep="\n")
