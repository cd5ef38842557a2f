"""Orders and forecasts for many small shops, cut at random from the data sets.

python -m benchmarks.shops DATA_FOLDER

The script that cuts and scores them lies in the folder ``bench`` beside the data. Seeds 0 and 32 were in view
during development, and the others were run only on the finished model.
"""

import re
import subprocess
import sys
from pathlib import Path

import polars as pl

from benchmarks.pages import markdown

SEEDS = (0, 32, 51, 52)
COLUMNS = ("data", "lines", "cost", "WQL", "overbuy", "absurd", "missed")


def scored(data: Path, seed: int) -> pl.DataFrame:
    """A row for each data set, and a last one for all."""
    command = [sys.executable, str(data.parent / "bench" / "shops.py"), f"--seed={seed}"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(printed, flush=True)
    *lines, last = printed.splitlines()[2:]
    _, count, cost, loss, overbuy, absurd, missed, _ = re.findall(r"[\d.]+(?:e\+\d+)?|nan", last)
    rows = [*(line.split()[:-1] for line in lines), ["all", count, cost, loss, overbuy, absurd, missed]]
    table = pl.DataFrame(rows, COLUMNS, orient="row")
    table = table.with_columns(pl.exclude("data").cast(pl.Float64, strict=False).fill_nan(None))
    return table.cast({"lines": pl.Int64, "absurd": pl.Int64})


def tables(data: Path) -> dict[str, pl.DataFrame]:
    by_seed = {seed: scored(data, seed) for seed in SEEDS}
    totals = [
        table[-1].select(pl.lit(str(seed)).alias("seed"), pl.exclude("data"), worst_cost=table["cost"].max())
        for seed, table in by_seed.items()
    ]
    return {"seeds": pl.concat(totals), "data": by_seed[SEEDS[0]][:-1]}


if __name__ == "__main__":
    print(*map(markdown, tables(Path(sys.argv[1]).resolve()).values()), sep="\n")
