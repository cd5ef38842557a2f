"""Forecasts of launches that came after all training data, over their first six periods.

    python -m benchmarks.launches DATA_FOLDER [--model NAME]

Every model gives an item without sales the same forecast, so the default here is the quick one, ``mean``.
Online Retail has no launch dates: an item that first sells after its eighth week is launched in that week.
Its price, where used, is that of its first order line.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from shelfcast.api.model_choice import choose_model
from shelfcast.core.panel import Panel
from shelfcast.evaluation.launch_holdout import Holdout, Scored, launch_scores
from shelfcast.inputs.options import ReadOptions
from shelfcast.inputs.sales import read_panel
from shelfcast.learned.launches.yardsticks import MedianLaunch, NearestLaunches
from shelfcast.synthetic.fashion import generate_launches


def online_retail(data: Path, priced: bool) -> Panel:
    lines = pl.read_parquet(data / "online_retail" / "transactions.parquet").sort("InvoiceDate")
    sold = lines.filter(pl.col("Quantity") > 0, pl.col("UnitPrice") > 0)
    items = sold.group_by("StockCode").agg(
        launch_date=pl.col("InvoiceDate").first().dt.date().dt.truncate("1w"),
        price=pl.col("UnitPrice").first(),
    )
    later = pl.col("launch_date") > pl.col("launch_date").min() + pl.duration(weeks=8)
    items = items.with_columns(pl.when(later).then("launch_date")).drop([] if priced else ["price"])
    options = ReadOptions(id="StockCode", freq="week", gaps="zero")
    return replace(read_panel(lines, items=items, options=options).panel, drivers=())


def holdouts(data: Path) -> Iterator[tuple[str, Holdout]]:
    folder = data / "m5_launches"
    m5 = read_panel(folder / "sales.parquet", items=folder / "items.parquet").panel
    # Launches all but stop after January 2015, so the last cut-offs are set in the years that have them.
    yield "m5_launches", Holdout.of(m5.until(53), reach=6, count=4)
    yield "online_retail", Holdout.of(online_retail(data, priced=True), reach=7, count=4)
    yield "online_retail, no price", Holdout.of(online_retail(data, priced=False), reach=7, count=4)
    yield "generated fashion", Holdout.of(read_panel(**generate_launches(5500)).panel, reach=15, count=2)


def tables(data: Path, model: str = "mean") -> dict[str, pl.DataFrame]:
    launches, by_evidence = [], []
    for name, holdout in holdouts(data):
        ours = holdout.trial(choose_model(model), "backtest")
        rivals = (holdout.trial(rival, "backtest") for rival in (MedianLaunch(), NearestLaunches()))
        scores = [launch_scores([Scored.of(fold) for fold in trial.folds]) for trial in (ours, *rivals)]
        for row, median, nearest in zip(*scores, strict=True):
            others = {"median_launch": median["wape"], "nearest": nearest["wape"]}
            launches.append({"data": name, **row, **others, "against_median": row["wape"] / median["wape"]})
        for seen, parts in ours.revealed.items():
            by_evidence += [{"data": name, "periods_seen": seen, **row} for row in launch_scores(parts)]
    return {"launches": pl.DataFrame(launches), "launches_by_evidence": pl.DataFrame(by_evidence)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="mean")
    options = parser.parse_args()
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=3):
        print(*tables(options.data, options.model).values(), sep="\n")


if __name__ == "__main__":
    main()
