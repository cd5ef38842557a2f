"""A run's folder, read back."""

import os
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl

from shelfcast.core.periods import Freq, Periods
from shelfcast.storage.atomic_folder import locked_for_reading
from shelfcast.storage.manifest import RECORD_FORMAT, damaged, read_record, verify_checksum
from shelfcast.storage.table_files import read_back

_WHAT = "run"
_TEXT_COLUMNS = ("note", "reason", "supplier", "review", "description", "supplier_sku")


@dataclass(frozen=True, eq=False)
class SavedRun:
    """What an earlier `forecast` or `order` published.

    periods:   those that it forecast.
    forecast:  its forecast table, with the keys as text. ``baseline`` is the mean before any override.
    orders:    its orders table, if it ordered.
    record:    all of run.json.
    """

    name: str
    created: datetime
    key_names: tuple[str, ...]
    periods: Periods
    forecast: pl.DataFrame
    orders: pl.DataFrame | None
    record: dict[str, Any]


def load_run(folder: str | os.PathLike[str]) -> SavedRun:
    """Read a run's folder, refusing one that is damaged or from a newer version."""
    with locked_for_reading(folder := Path(folder)):
        record = read_record(folder / "run.json", RECORD_FORMAT, _WHAT)
        try:
            clock, keys = record["periods"], tuple(record["keys"])
            periods = Periods(
                Freq(clock["freq"]), date.fromisoformat(clock["first"]), clock["count"], clock["ending"]
            )
            created = datetime.fromisoformat(record["created"])
        except (KeyError, TypeError, ValueError):
            raise damaged(folder / "run.json", _WHAT, "cannot be read") from None
        forecast, orders = (_table(folder, name, record, keys) for name in ("forecast", "orders"))
    if forecast is None:
        raise damaged(folder / "run.json", _WHAT, "lists no forecast")
    if "baseline" not in forecast.columns:
        forecast = forecast.with_columns(baseline=pl.col("mean"))
    return SavedRun(folder.resolve().name, created, keys, periods, forecast, orders, record)


def _table(folder: Path, stem: str, record: dict[str, Any], keys: tuple[str, ...]) -> pl.DataFrame | None:
    for name in record["files"].keys() & {f"{stem}.csv", f"{stem}.parquet"}:
        return read_back(verify_checksum(folder, name, record, _WHAT), text=(*keys, *_TEXT_COLUMNS))
    return None
