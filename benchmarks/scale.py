"""A whole chain, and ten of them, from Parquet to forecasts, orders and the report.

python -m benchmarks.scale DATA_FOLDER [--copies 1 10] [--model NAME]
"""

import argparse
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl

from benchmarks.chains import COMMAND, cost_of, write_chain
from benchmarks.pages import markdown


def tables(data: Path, copies: Sequence[int] = (1, 10), model: str = "auto") -> dict[str, pl.DataFrame]:
    rows = []
    for count in copies:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # In a process of its own, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                series = pool.submit(write_chain, data, folder, None, count).result()
            words = (
                f"order sales.parquet --items items.parquet --stock stock.parquet --model {model} --out out"
            )
            cost = cost_of([*COMMAND, *words.split()], folder)
            rows.append(
                {
                    "model": f"`{model}`",
                    "series": series,
                    "rows": pl.scan_parquet(folder / "sales.parquet").select(pl.len()).collect().item(),
                    "seconds": cost.seconds,
                    "CPU seconds": cost.cpu_seconds,
                    "peak GB": cost.peak_gb,
                    "report MB": (folder / "out/report.html").stat().st_size / 1e6,
                }
            )
    return {"scale": pl.DataFrame(rows)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--model", default="auto")
    print(markdown(tables(**vars(parser.parse_args()))["scale"]))


if __name__ == "__main__":
    main()
