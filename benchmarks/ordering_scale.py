"""How long ordering takes after the forecast, on generated shops.

python -m benchmarks.ordering_scale DATA_FOLDER
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.inputs.stock import Stock, read_stock
from shelfcast.inventory.demand import Standing
from shelfcast.inventory.options import OrderOptions
from shelfcast.inventory.ordering import plan_orders
from shelfcast.inventory.results import Orders

LEAD_WEEKS, CYCLES = 2, 13


@dataclass(frozen=True)
class Shop:
    forecast: Forecast
    panel: Panel
    stock: Stock
    weekly_spend: float

    def orders(self, **options: float) -> Orders:
        return plan_orders(
            self.forecast, Standing.of(self.panel), self.stock, OrderOptions.model_validate(options)
        )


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


def timed(case: str, work: Callable[[], Orders]) -> dict[str, object]:
    wall, cpu = time.perf_counter(), time.process_time()
    orders = work()
    return {
        "case": case,
        "seconds": round(time.perf_counter() - wall, 1),
        "CPU_seconds": round(time.process_time() - cpu, 1),
        "gap": f"{orders.gap:.2%}",
    }


def tables(data: Path) -> dict[str, pl.DataFrame]:
    costs = {"holding_cost": 0.2, "shortage_cost": 1.0}
    shop(60, 3, **costs).orders(budget=1000)  # compiles
    weekly, priced, daily = shop(30_000), shop(30_000, **costs), shop(30_000, freq=Freq.DAY)
    chain = shop(5_000, 100)
    cases = {
        "30,000 weekly series": weekly.orders,
        "30,000 weekly series, with costs": priced.orders,
        "30,000 daily series": daily.orders,
        "5,000 items, 100 suppliers, a binding budget": lambda: chain.orders(
            budget=1.35 * chain.weekly_spend
        ),
        "the same, with a budget a tenth over the usual demand": lambda: chain.orders(
            budget=1.1 * chain.weekly_spend
        ),
        "the same, with a budget a tenth under it": lambda: chain.orders(budget=0.9 * chain.weekly_spend),
    }
    return {"ordering_scale": pl.DataFrame([timed(case, work) for case, work in cases.items()])}


if __name__ == "__main__":
    with pl.Config(tbl_rows=-1, tbl_width_chars=160, fmt_str_lengths=60):
        print(tables(Path())["ordering_scale"])
