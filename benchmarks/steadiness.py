"""How far forecasts of the same four weeks move when one more week of sales comes in.

python -m benchmarks.steadiness DATA_FOLDER
"""

import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

import shelfcast
from benchmarks.pages import markdown

SERIES, PAIRS, GAP_WEEKS = 400, 4, 7  # the pairs of runs lie so far apart, back from the end of the data
MOVE, MIN_UNITS = 0.3, 10


def month_ahead(sales: pl.DataFrame, cutoff, start, model: str) -> pl.DataFrame:
    """Each item's forecast for the 28 days after ``start``."""
    run = shelfcast.forecast(sales.filter(pl.col("date") <= cutoff), model=model, horizon=35, freq="day")
    month = run.to_frame().filter(pl.col("date").is_between(start, start + timedelta(28), closed="right"))
    return month.group_by("sku").agg(pl.sum("mean"))


def row(sales: pl.DataFrame, model: str) -> dict[str, str]:
    """The error is given too, since a forecast that never moves would be the steadiest."""
    moves, missed, sold = [], 0.0, 0.0
    for nth in range(PAIRS):
        start = sales["date"].max() - timedelta(
            29 + 7 * GAP_WEEKS * nth
        )  # a Thursday, on which the shop trades
        earlier, later = (
            month_ahead(sales, cutoff, start, model) for cutoff in (start - timedelta(7), start)
        )
        actual = sales.filter(pl.col("date").is_between(start, start + timedelta(28), closed="right"))
        both = earlier.join(later, on="sku").join(actual.group_by("sku").agg(pl.sum("sales")), "sku", "left")
        before, after, units = (
            both[name].fill_null(0).to_numpy() for name in ("mean", "mean_right", "sales")
        )
        moves.append((np.abs(after - before) > MOVE * before)[np.maximum(before, after) >= MIN_UNITS])
        missed, sold = missed + np.abs(after - units).sum(), sold + units.sum()
    return {
        "model": f"`{model}`",
        f"moved by over {MOVE:.0%}": f"{np.concatenate(moves).mean():.1%}",
        "worst week": f"{max(map(np.mean, moves)):.1%}",
        "WAPE": f"{missed / sold:.1%}",
    }


def tables(data: Path, models=("auto", "prior", "mean")) -> dict[str, pl.DataFrame]:
    sales = pl.read_parquet(data / "giftware" / "sales.parquet").cast({"date": pl.Date})
    drawn = sales["sku"].unique().sort().sample(SERIES, seed=0)
    sales = sales.filter(pl.col("sku").is_in(drawn.implode()))
    return {"giftware": pl.DataFrame([row(sales, model) for model in models])}


if __name__ == "__main__":
    print(markdown(tables(Path(sys.argv[1]), sys.argv[2:] or ("auto", "prior", "mean"))["giftware"]))
