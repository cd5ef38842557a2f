"""Forecasts of launches that came after all training data, over their first six periods.

    python -m benchmarks.launches DATA_FOLDER [--model NAME]

Every model gives an item without sales the same forecast, so the default here is the quick one, ``mean``.
Online Retail has no launch dates: an item that first sells after its eighth week is launched in that week.
Its price is that of its first order line.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.pages import markdown
from shelfcast.core.panel import Panel
from shelfcast.datasets.fashion import generate_launches
from shelfcast.forecasting.cold_start_backtest import Holdout, Scored, launch_scores
from shelfcast.io.dataset import read_panel
from shelfcast.io.options import ReadOptions
from shelfcast.models.cold_start.baselines import MedianLaunch, NearestLaunches
from shelfcast.stages.model_choice import choose_model

Row = dict[str, Any]


def online_retail(data: Path) -> Panel:
    lines = pl.read_parquet(data / "online_retail" / "transactions.parquet").sort("InvoiceDate")
    sold = lines.filter(pl.col("Quantity") > 0, pl.col("UnitPrice") > 0)
    items = sold.group_by("StockCode").agg(
        launch_date=pl.col("InvoiceDate").first().dt.date().dt.truncate("1w"),
        price=pl.col("UnitPrice").first(),
    )
    later = pl.col("launch_date") > pl.col("launch_date").min() + pl.duration(weeks=8)
    items = items.with_columns(pl.when(later).then("launch_date"))
    options = ReadOptions(id="StockCode", freq="week", gaps="zero")
    return replace(read_panel(lines, items=items, options=options).panel, drivers=())


def m5_sample(data: Path) -> Panel:
    """Every sixth item in all stores, without the last months, in which launches all but stop."""
    sales, items = (pl.read_parquet(data / "m5_launches" / f"{name}.parquet") for name in ("sales", "items"))
    kept = pl.col("item").is_in(items["item"].unique().sort().gather_every(6, offset=3).to_list())
    return read_panel(sales.filter(kept), items=items.filter(kept)).panel.until(53)


def holdouts(data: Path) -> Iterator[tuple[str, Holdout]]:
    folder = data / "fashion_launches"
    fashion = read_panel(folder / "sales.parquet", items=folder / "items.parquet").panel
    generated = read_panel(**generate_launches(5500)).panel
    yield (
        "fashion_launches, June 2017 to August 2018",
        Holdout.from_panel(fashion.until(96), reach=8, count=8),
    )
    yield "fashion_launches, later in 2018", Holdout.from_panel(fashion, reach=7, count=2)
    yield "m5_launches", Holdout.from_panel(m5_sample(data), reach=6, count=4)
    yield "online_retail", Holdout.from_panel(online_retail(data), reach=7, count=4)
    yield "generated fashion", Holdout.from_panel(generated, reach=15, count=2)


def tables(data: Path, model: str = "mean") -> dict[str, pl.DataFrame]:
    launches, by_evidence = [], []
    for name, holdout in holdouts(data):
        ours = holdout.trial(choose_model(model), "backtest")
        rivals = (holdout.trial(rival, "backtest") for rival in (MedianLaunch(), NearestLaunches()))
        scores = [
            launch_scores([Scored.from_fold(fold) for fold in trial.folds]) for trial in (ours, *rivals)
        ]
        launches += [{"data": name, **_against(*rows)} for rows in zip(*scores, strict=True)]
        for rows in zip(*map(launch_scores, ours.revealed.values()), strict=True):
            errors = {f"{seen} seen": row["wape"] for seen, row in zip(ours.revealed, rows, strict=True)}
            covered = ", ".join(f"{row['coverage']:.0%}" for row in rows)
            by_evidence.append({"data": name, **_who(rows[0]), **errors, "80% band": covered})
    return {"launches": pl.DataFrame(launches), "by evidence": pl.DataFrame(by_evidence)}


def _who(row: Row) -> Row:
    return {"new to": row["new_to"], "launches": row["launches"]}


def _against(ours: Row, median: Row, nearest: Row) -> Row:
    return _who(ours) | {
        "WAPE": ours["wape"],
        "against median launch": f"{ours['wape'] / median['wape'] - 1:+.1%}",
        "against nearest neighbours": f"{ours['wape'] / nearest['wape'] - 1:+.1%}",
        "80% band": f"{ours['coverage']:.1%}",
        "bias of mean": f"{ours['bias']:+.0%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="mean")
    options = parser.parse_args()
    print(*map(markdown, tables(options.data, options.model).values()), sep="\n")


if __name__ == "__main__":
    main()
