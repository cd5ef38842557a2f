"""The time and memory to allocate and mark down a large chain, after its forecast."""

import resource
import time
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from benchmarks.fashion_season.world import COST, FIRST_DAY, PRICE, SIZE_CURVE, SIZES
from shelfcast import Allocator, MarkdownPlanner
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.forecast import Forecast, ForecastContext
from shelfcast.core.panel import Panel

PAST, AHEAD = 13, 13


def large_chain(styles: int, stores: int) -> tuple[Forecast, pl.DataFrame]:
    """Halfway through a season, with uneven stock in the stores and a third of it in the warehouse."""
    random, shape = np.random.default_rng(0), (styles, len(SIZES), stores)
    rate = random.lognormal(1, 0.5, (styles, 1, 1)) * SIZE_CURVE[:, None] * random.lognormal(0, 0.5, stores)
    style, size, store = (pl.Series(each) for each in np.indices(shape).reshape(3, -1))
    items = pl.select(
        style=style.cast(pl.String).str.zfill(4),
        size=pl.Series(SIZES).gather(size),
        store=store.cast(pl.String).str.zfill(2),
        end_date=FIRST_DAY + timedelta(weeks=PAST + AHEAD, days=-1),
    ).with_columns(sku=pl.format("{}-{}", "style", size))
    offers = np.where(random.random((styles, PAST)) < 0.2 * (np.arange(PAST) < PAST - 2), 0.7, 1)
    share = offers.astype(np.float32)[style.to_numpy()]
    panel = Panel.from_arrays(
        random.poisson(rate.reshape(-1, 1) * share**-2),
        first=FIRST_DAY,
        items=items,
        key_names=("sku", "store"),
        location="store",
        drivers=(Driver("price", Kind.PRICE, True, np.float32(PRICE) * share),),
    )
    mean = np.repeat(rate.reshape(-1, 1), AHEAD, axis=1)
    forecast = Forecast.from_moments(panel, mean, np.sqrt(mean + 0.1 * mean**2))
    bought = AHEAD * rate * random.lognormal(0.2, 0.4, (styles, 1, 1))
    held = items.select(
        "sku", "store", on_hand=random.poisson(bought * random.gamma(2, 1 / 3, shape)).ravel()
    )
    kept = items.select("sku").unique(maintain_order=True)
    kept = kept.with_columns(store=pl.lit("DC"), on_hand=random.poisson(bought.sum(axis=2) / 3).ravel())
    panel.demand.sum()  # a forecast would have worked this out already
    stock = pl.concat([held, kept]).with_columns(unit_cost=COST)
    return replace(forecast, context=ForecastContext(panel, {})), stock


def timings(styles: int = 2000, stores: int = 50) -> pl.DataFrame:
    """From the forecast and the stock table to the result tables. Memory is the whole process's peak."""
    stages = {"allocate": Allocator(), "markdown": MarkdownPlanner()}
    small, (forecast, stock), rows = large_chain(3, 3), large_chain(styles, stores), []
    for name, stage in stages.items():
        stage.plan(*small).tables()  # compiles
        start = time.process_time()
        lines = len(next(iter(stage.plan(replace(forecast), stock).tables().values())))
        seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        rows.append({"Verb": name, "Lines": lines, "CPU seconds": seconds, "Peak GB so far": peak / 1e6})
    return pl.DataFrame(rows)
