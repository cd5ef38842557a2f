"""What the last run ordered and scheduled, for today's lines to be checked against."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option
from shelfcast.core.panel import series_ids
from shelfcast.core.supply import Stock
from shelfcast.inventory.review import LastRun
from shelfcast.storage.table_files import read_back


def read_last_run(folder: Path, stock: Stock, today: date, period_days: float) -> LastRun:
    """For each of the stock's keys. The tables may have been edited, so their checksums are not asked for."""
    keys = stock.keys.columns
    try:
        orders, schedule = (_lines(folder, name, keys) for name in ("orders", "schedule"))
        ours = pl.DataFrame({" id": series_ids(stock.keys)})
        ours = ours.with_columns(pl.Series(" days", stock.terms.review_period * period_days))
        soon = (pl.col("order_date").cast(pl.Date) - today).dt.total_days() <= pl.col(" days")
        scheduled = schedule.join(ours, on=" id").filter(soon).group_by(" id").agg(scheduled=pl.max("order"))
        found = ours.join(orders.unique(" id"), on=" id", how="left", maintain_order="left")
        found = found.join(scheduled, on=" id", how="left", maintain_order="left")
        order, planned, safety = (
            found[name].cast(pl.Float64).to_numpy() for name in ("order", "scheduled", "safety_stock")
        )
    except (OSError, pl.exceptions.PolarsError):
        raise InputError(
            f"{folder} holds no orders and schedule for these keys. Give {option('last_run')} the folder of "
            "an earlier `order` run."
        ) from None
    return LastRun(np.fmax(order, planned), safety)


def _lines(folder: Path, stem: str, keys: list[str]) -> pl.DataFrame:
    path = folder / f"{stem}.csv"
    path = path if path.is_file() else path.with_suffix(".parquet")
    table = read_back(path, text=[*keys, *(f"{key}_key" for key in keys)])
    names = [f"{key}_key" if f"{key}_key" in table.columns else key for key in keys]
    ids = series_ids(table.select(names))
    return table.drop(names).with_columns(pl.Series(" id", ids, pl.String))
