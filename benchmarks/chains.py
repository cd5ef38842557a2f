"""Shops of any size, cut or copied from the M5 data, and the cost of a process that works on one."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import polars as pl

KEYS = ["item", "store"]
COMMAND = (sys.executable, "-m", "shelfcast")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    output: str


def cost_of(command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None) -> Cost:
    """Run a process to its end. The memory is its peak resident size."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, env={**os.environ, **(environment or {})}, stdout=subprocess.PIPE, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9, output)


def write_chain(data: Path, folder: Path, series: int | None = None, copies: int = 1) -> int:
    """Write sales, items and stock for so many of the series, in so many copies of each store.

    Returns the number of series. The stock is generated: a week and a half of sales, with a week's lead time.
    """
    sales, items = (
        pl.scan_parquet(data / "m5_full" / f"{name}.parquet").with_columns(pl.col(KEYS).cast(pl.String))
        for name in ("sales", "items")
    )
    if series is not None:
        items = items.collect().sample(series, seed=0).lazy()
        sales = sales.join(items, on=KEYS, how="semi")
    stock = sales.group_by(KEYS).agg(
        on_hand=(10 * pl.col("sales").mean()).round(), unit_cost=0.6 * pl.col("price").max()
    )
    stock = stock.collect(engine="streaming").with_columns(lead_time_days=7, pack_size=2)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {"sales": sales, "items": items, "stock": stock.lazy()}.items():
        renamed = [table.with_columns(pl.col("store") + f"-{copy}") for copy in range(copies)]
        pl.concat(renamed, parallel=False).sink_parquet(folder / f"{name}.parquet")
    return len(stock) * copies


def written_apart(data: Path, folder: Path, series: int | None = None, copies: int = 1) -> int:
    """`write_chain` in a process of its own, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(write_chain, data, folder, series, copies).result()
