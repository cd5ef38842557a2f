"""A whole chain, and ten of them, from Parquet to forecasts, orders and the report; and the smallest runs.

python -m benchmarks.scale DATA_FOLDER [--copies 1 10]
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from benchmarks.chains import COMMAND, cost_of, written_apart
from benchmarks.pages import markdown

ORDER = "order sales.parquet --items items.parquet --stock stock.parquet --out out"
_CALL_AGAIN = """
import sys, time, shelfcast
for _ in range(3):
    start = time.perf_counter()
    shelfcast.forecast("sales.parquet", items="items.parquet", effort=sys.argv[1]).tables()
print(time.perf_counter() - start)
"""


def row(what: str, words: str, folder: Path, series: int) -> dict[str, object]:
    cost = cost_of([*COMMAND, *words.split()], folder)
    figures = {"seconds": cost.seconds, "CPU seconds": cost.cpu_seconds, "peak GB": cost.peak_gb}
    return {"run": what, "series": series, **figures}


def chains(data: Path, copies: Sequence[int]) -> pl.DataFrame:
    rows = []
    for count in copies:
        with tempfile.TemporaryDirectory() as name:
            series = written_apart(data, folder := Path(name), None, count)
            rows.append(row("`order`", f"{ORDER} --save-model model", folder, series))
            if count == 1:
                for options in "--effort fast", "--model mean":
                    rows.append(row(f"`order {options}`", f"{ORDER} {options}", folder, series))
                cost_of([*COMMAND, "init"], folder)
                rows.append(
                    row("`order --load-model`, in a workspace", f"{ORDER} --load-model model", folder, series)
                )
    return pl.DataFrame(rows)


def small_runs(data: Path) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as name:
        folder, times = Path(name), {}
        caches = {
            "NUMBA_CACHE_DIR": os.fspath(folder / "cache"),
            "XDG_CACHE_HOME": os.fspath(folder / "cache"),
        }
        times["`shelfcast --help`"] = cost_of([*COMMAND, "--help"], folder).seconds
        for label in "`shelfcast demo`, the first time on a machine", "`shelfcast demo`":
            times[label] = cost_of([*COMMAND, "demo"], folder, caches).seconds
        written_apart(data, folder, 1000)
        for effort in "fast", "normal":
            label = f"A further `forecast` call in Python, to all tables: 1,000 series at `{effort}`"
            times[label] = float(cost_of([sys.executable, "-c", _CALL_AGAIN, effort], folder).output)
    return pl.DataFrame({"run": list(times), "seconds": list(times.values())})


def tables(data: Path, copies: Sequence[int] = (1, 10)) -> dict[str, pl.DataFrame]:
    return {"small": small_runs(data), "scale": chains(data, copies)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    print(*map(markdown, tables(**vars(parser.parse_args())).values()), sep="\n")


if __name__ == "__main__":
    main()
