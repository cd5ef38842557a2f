"""Auto's bias against true demand, when stock-outs are imposed on well-stocked series.

python -m benchmarks.stock_outs DATA_FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.calibration import rolling
from benchmarks.pages import markdown
from benchmarks.tasks import panel_in, recorded
from shelfcast.core.arrays import known_mean, ratio
from shelfcast.core.panel import Panel
from shelfcast.io.options import ReadOptions

SERIES, HORIZON = 400, 7
OUTAGE_CHANCE, OUTAGE_DAYS, SHELF_QUANTILE = 0.03, 4, 0.85


def best_stocked(panel: Panel) -> Panel:
    """Only the days in full stock are kept, so that every sale that is left is true demand."""
    stocked = np.ones(panel.sales.shape) if panel.in_stock is None else panel.in_stock
    rows = np.sort(np.argsort(-known_mean(1.0 * (stocked == 1)), kind="stable")[:SERIES])
    whole = replace(panel, sales=np.where(stocked < 1, np.nan, panel.sales), in_stock=None)
    return replace(whole.select(rows))


def with_stock_outs(panel: Panel) -> Panel:
    """Deliveries fail for some days, and on busy days the shelf is empty before closing time."""
    demand, random = panel.sales, np.random.default_rng(0)
    shelf = np.nanquantile(np.where(demand > 0, demand, np.nan), SHELF_QUANTILE, axis=1, method="higher")
    share = ratio(np.fmin(demand, shelf[:, None]), demand, 1)
    begins = random.random(demand.shape) < OUTAGE_CHANCE
    for day in range(OUTAGE_DAYS):
        share[:, day:][begins[:, : demand.shape[1] - day]] = 0
    sales = np.where(panel.is_integer[:, None], np.rint(demand * share), demand * share)
    return replace(panel, sales=sales, in_stock=share.astype(np.float32))


def bias(truth: Panel, seen: Panel) -> str:
    parts = [
        (fitted.predict(history).mean, recorded(truth, history, HORIZON))
        for history, fitted in rolling(seen, HORIZON, gap=3)
    ]
    mean, actual = map(np.concatenate, zip(*parts, strict=True))
    return f"{np.nansum(mean - actual) / np.nansum(actual):+.1%}"


def tables(data: Path) -> dict[str, pl.DataFrame]:
    rows = []
    for name in "fresh_retail", "m5_daily":
        truth = best_stocked(panel_in(data / name, ReadOptions()))
        censored = with_stock_outs(truth)
        rows.append(
            {
                "data": name,
                "sales lost": f"{1 - np.nansum(censored.sales) / np.nansum(truth.sales):.0%}",
                "bias without stock-outs": bias(truth, truth),
                "bias with them": bias(truth, censored),
            }
        )
    return {"bias": pl.DataFrame(rows)}


if __name__ == "__main__":
    print(markdown(tables(Path(sys.argv[1]))["bias"]))
