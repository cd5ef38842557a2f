"""Every verb and every model, timed through the command and the library on small and large shops.

    python -m benchmarks.sweep DATA_FOLDER [--sizes 10 1000 30000] [--verbs ...] [--models ...] [--cpu]

"cold" is the command with empty compilation caches, and "warm" the same command again. "library" is the
second call in one Python process, and writes no files. Compiling costs the same at any size, so only the
smallest shop is run cold. Verbs use the default model, and models the `forecast` verb.
"""

import argparse
import importlib.util
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from benchmarks.chains import COMMAND, cost_of, write_chain
from shelfcast.models import CATALOGUE

SIZES = (10, 1_000, 30_000)
_FILES = {"sales": "sales.parquet", "items": "items.parquet"}
VERBS = {
    "check": _FILES,
    "forecast": _FILES,
    "order": _FILES | {"stock": "stock.parquet"},
    "backtest": _FILES,
    "simulate": _FILES | {"stock": "stock.parquet"},
    "explain": _FILES,
    "track": {"runs": "earlier", "sales": "sales.parquet"},
}
MODELS = [name for name in CATALOGUE if name != "chronos" or importlib.util.find_spec("chronos")]

_SECOND_CALL = """
import json, sys, time, shelfcast
verb, options = getattr(shelfcast, sys.argv[1]), json.loads(sys.argv[2])
for _ in range(2):
    wall, cpu = time.perf_counter(), time.process_time()
    verb(**options).to_frame()
print(json.dumps({"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}))
"""


def tables(
    data: Path,
    sizes: Sequence[int] = SIZES,
    verbs: Sequence[str] = tuple(VERBS),
    models: Sequence[str] = tuple(MODELS),
    cpu: bool = False,
) -> dict[str, pl.DataFrame]:
    jobs = {("verb", verb): (verb, VERBS[verb]) for verb in verbs}
    jobs |= {("model", model): ("forecast", _FILES | {"model": model}) for model in models}
    rows = {job: {job[0]: job[1]} for job in jobs}
    for size in sorted(sizes):
        with tempfile.TemporaryDirectory() as name:
            write_chain(data, folder := Path(name), size)
            if "track" in verbs:
                _earlier_run(folder)
            for job, (verb, options) in jobs.items():
                times = _times(verb, options, folder, size == min(sizes), "cpu_seconds" if cpu else "seconds")
                rows[job] |= {f"{size:,} {way}": seconds for way, seconds in times.items()}
                print(rows[job], file=sys.stderr)
    found = {kind: [row for job, row in rows.items() if job[0] == kind] for kind in ("verb", "model")}
    return {f"{kind} times": pl.DataFrame(each) for kind, each in found.items() if each}


def _times(verb: str, options: dict[str, str], folder: Path, cold: bool, clock: str) -> dict[str, float]:
    argument, *named = options.items()
    command = [*COMMAND, verb, argument[1], *(f"--{name}={value}" for name, value in named), "--out=out"]
    times = {}
    with tempfile.TemporaryDirectory() as cache:
        caches = {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache} if cold else {}
        for way in ("cold", "warm") if cold else ("warm",):
            times[way] = getattr(cost_of(command, folder, caches), clock)
        call = cost_of([sys.executable, "-c", _SECOND_CALL, verb, json.dumps(options)], folder, caches)
    return times | {"library": json.loads(call.output)[clock]}


def _earlier_run(folder: Path) -> None:
    """A run made four weeks before the sales end, for `track` to score."""
    sales = pl.scan_parquet(folder / "sales.parquet")
    sales.filter(pl.col("date") <= pl.col("date").max().dt.offset_by("-4w")).sink_parquet(
        folder / "early.parquet"
    )
    cost_of([*COMMAND, "forecast", "early.parquet", "--model=mean", "--out=earlier"], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--verbs", nargs="*", choices=VERBS, default=list(VERBS))
    parser.add_argument("--models", nargs="*", default=MODELS)
    parser.add_argument(
        "--cpu", action="store_true", help="count CPU seconds, for a machine that is not quiet"
    )
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=1):
        for table in tables(**vars(parser.parse_args())).values():
            print(table)


if __name__ == "__main__":
    main()
