"""Allocations of small cases beside the best of all, by an exact value that the planner does not use.

Customers arrive as Poisson processes, and a size sells at the pace of the share of core sizes in stock. The
planner approximates that, and searches locally. Here each store's stock is a Markov chain, and every way of
placing the units is tried. No later allocation follows.
"""

from dataclasses import replace
from datetime import timedelta
from itertools import product

import numpy as np
import polars as pl
from scipy.linalg import expm

from benchmarks.fashion_season.world import FIRST_DAY, PRICE, TRANSFER_COST
from shelfcast import Allocator
from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.forecast import Forecast, ForecastContext
from shelfcast.core.panel import Panel

CASES, STORES, SIZES, MOST_UNITS = 50, 3, 3, 5
CORE = np.array([True, True, False])


def expected_units(rates: Floats, units: Ints) -> Floats:
    """What a store sells in the season from each stock of up to so many ``units`` of each size."""
    states = np.indices(units + 1).reshape(SIZES, -1)
    flows, count = rates[:, None] * (states > 0) * (states[CORE] > 0).mean(axis=0), states.shape[1]
    generator = np.diag(-flows.sum(axis=0))
    for size in range(SIZES):
        after = np.ravel_multi_index((states - np.eye(SIZES, dtype=int)[:, [size]]).clip(0), units + 1)
        generator[np.arange(count), after] += flows[size]
    return (states.sum(axis=0) - expm(generator) @ states.sum(axis=0)).reshape(units + 1)


def margins(seed: int) -> tuple[float, float]:
    """Of Shelfcast's allocation, and of the best. The last row of ``held`` is the warehouse."""
    random = np.random.default_rng(seed)
    rates = random.lognormal(0.5, 0.6, (STORES, 1)) * random.lognormal(0, 0.3, (STORES, SIZES))
    units = random.integers(2, MOST_UNITS + 1, SIZES)
    held = np.array([random.multinomial(n, random.dirichlet(np.ones(STORES + 1))) for n in units]).T
    sales = [expected_units(own, units) for own in rates]

    def margin(stock: Ints) -> Floats:
        """``stock`` ends in stores and sizes."""
        sold = sum(sales[store][tuple(stock[..., store, :].T)] for store in range(STORES))
        return PRICE * sold - TRANSFER_COST * (stock - held[:-1]).clip(0).sum(axis=(-1, -2))

    ways = [
        [way for way in product(range(n + 1), repeat=STORES) if n - kept <= sum(way) <= n]
        for n, kept in zip(units, held[-1], strict=True)
    ]
    best = margin(np.array(list(product(*ways))).swapaxes(1, 2)).max()
    keys = pl.DataFrame(list(product("ABCW", "LMS")), ["store", "size"], orient="row")
    items = keys.head(rates.size).with_columns(style=pl.lit("X"), end_date=FIRST_DAY + timedelta(days=13))
    panel = Panel.from_arrays(
        rates.reshape(-1, 1), first=FIRST_DAY, items=items, key_names=("store", "size"), location="store"
    )
    forecast = Forecast.from_moments(panel, rates.reshape(-1, 1), np.sqrt(rates.reshape(-1, 1)))
    stock = keys.with_columns(on_hand=held.ravel(), price=PRICE, core_size=np.tile(CORE * 1, STORES + 1))
    allocator = Allocator(TRANSFER_COST, transfer_days=0, keep_back=False)
    plan = allocator.plan(replace(forecast, context=ForecastContext(panel, {})), stock)
    after = plan.allocation.sort("store", "size")["stock_after"].to_numpy().reshape(held.shape)
    return float(margin(after[:-1])), float(best)


def gaps() -> pl.DataFrame:
    ours, best = np.array([margins(seed) for seed in range(CASES)]).T
    row = {
        "Cases": CASES,
        "Margin under the best, in all": f"{1 - ours.sum() / best.sum():.2%}",
        "Cases within 1%": int((ours >= 0.99 * best).sum()),
        "Worst case": f"{(1 - ours / best).max():.1%}",
    }
    return pl.DataFrame([row])
