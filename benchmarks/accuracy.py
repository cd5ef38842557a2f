"""The command at each effort, beside other libraries' recorded results on the same windows.

python -m benchmarks.accuracy DATA_FOLDER [EFFORT ...]

The scoring script and the record of the other libraries lie in the folder ``bench`` beside the data.
"""

import io
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from benchmarks.pages import markdown
from benchmarks.tasks import NAMES

PEERS = {"autogluon": "AutoGluon", "chronos2": "Chronos-2", "mlforecast": "mlforecast", "autoets": "AutoETS"}


def ours(bench: Path, effort: str) -> pl.DataFrame:
    command = [sys.executable, str(bench / "accuracy.py"), f"--effort={effort}"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(printed, flush=True)
    lines = "\n".join(",".join(line.split()) for line in printed.splitlines()[:-1])
    return pl.read_csv(io.StringIO(lines)).with_columns(model=pl.lit(f"Shelfcast, `{effort}`"))


def against_the_best(results: pl.DataFrame) -> pl.DataFrame:
    """Geometric means of each model's error over that of the best other library in the same window."""
    wql, rmsse = (pl.col(f"{metric}/best").log() for metric in ("wql", "rmsse"))
    by_task = (wql.filter(pl.col("task") == name).mean().exp().alias(name) for name in NAMES)
    return results.group_by("model", maintain_order=True).agg(
        *by_task, WQL=wql.mean().exp(), RMSSE=rmsse.mean().exp(), seconds=pl.sum("seconds")
    )


def tables(data: Path, efforts: Sequence[str] = ("fast", "normal")) -> dict[str, pl.DataFrame]:
    bench, errors = data.parent / "bench", pl.col("wql", "rmsse")
    peers = pl.read_ndjson(bench / "peers.jsonl").with_columns(
        (errors / errors.min().over("task", "cutoff")).name.suffix("/best"), pl.col("model").replace(PEERS)
    )
    results = pl.concat([*(ours(bench, effort) for effort in efforts), peers], how="diagonal_relaxed")
    return {"peers": against_the_best(results)}


if __name__ == "__main__":
    print(markdown(tables(Path(sys.argv[1]).resolve(), sys.argv[2:] or ("fast", "normal"))["peers"]))
