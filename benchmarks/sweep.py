"""Every verb and every model, timed through the command and the library on small and large shops.

    python -m benchmarks.sweep DATA_FOLDER [--sizes 10 1000 30000] [--verbs ...] [--models ...]

Times are CPU seconds. "cold" is the command with empty compilation caches, and "warm" the same with full
ones. "library" is a further call in the same process, which writes no files. Verbs use the default model, and
models the `forecast` verb. The larger sizes use the machine's own caches, so run the tests once before.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from benchmarks.chains import COMMAND, cost_of, written_apart
from benchmarks.pages import markdown
from shelfcast.models import CATALOGUE
from shelfcast.models.ml.chronos import installed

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
MODELS = [name for name in CATALOGUE if name != "auto" and (name != "chronos" or installed())]

MAX_SERIES = {"chronos": 1_000}  # more would take it hours
SMALL, LARGE = 100, 10_000  # series
_HUB_CACHE = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

_COMMAND_THEN_CALL = """
import contextlib, io, json, sys, psutil, shelfcast.cli

def seconds():
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)])

options = json.loads(sys.argv.pop())
try:
    with contextlib.redirect_stdout(io.StringIO()):
        shelfcast.cli.main()
except SystemExit as end:
    if end.code:
        raise
command = seconds()
getattr(shelfcast, sys.argv[1])(**options).to_frame()
print(json.dumps([command, seconds() - command]))
"""


def tables(
    data: Path,
    sizes: Sequence[int] = SIZES,
    verbs: Sequence[str] = tuple(VERBS),
    models: Sequence[str] = tuple(MODELS),
) -> dict[str, pl.DataFrame]:
    jobs = {("verb", verb): (verb, VERBS[verb]) for verb in verbs}
    jobs |= {("model", model): ("forecast", _FILES | {"model": model}) for model in models}
    rows = {job: {job[0]: f"`{job[1]}`"} for job in jobs}
    for size in sorted(sizes):
        with tempfile.TemporaryDirectory() as name:
            written_apart(data, folder := Path(name), size)
            if "track" in verbs:
                _earlier_run(folder)
            for job, (verb, options) in jobs.items():
                if size <= MAX_SERIES.get(job[1], size):
                    rows[job] |= {
                        f"{size:,}: {way}": time for way, time in _times(verb, options, folder, size).items()
                    }
                    print(json.dumps(rows[job]), file=sys.stderr)
    found = {kind: [row for job, row in rows.items() if job[0] == kind] for kind in ("verb", "model")}
    return {f"{kind}s": pl.DataFrame(each) for kind, each in found.items() if each}


def _times(verb: str, options: dict[str, str], folder: Path, size: int) -> dict[str, str]:
    """Compiling takes as long at any size, and a large run's time is that of its work, so each size shows
    only what it alone can."""
    argument, *named = options.items()
    words = [verb, argument[1], *(f"--{name}={value}" for name, value in named), "--out=out"]
    if size <= SMALL:
        with tempfile.TemporaryDirectory() as cache:
            caches = {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache, "HF_HOME": _HUB_CACHE}
            return {
                way: f"{cost_of([*COMMAND, *words], folder, caches).cpu_seconds:.1f}"
                for way in ("cold", "warm")
            }
    if size < LARGE:
        both = [sys.executable, "-c", _COMMAND_THEN_CALL, *words, json.dumps(options)]
        return dict(
            zip(
                ("warm", "library"),
                (f"{each:.1f}" for each in json.loads(cost_of(both, folder).output)),
                strict=True,
            )
        )
    cost = cost_of([*COMMAND, *words], folder)
    return {"warm": f"{cost.cpu_seconds:.1f}", "GB": f"{cost.peak_gb:.1f}"}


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
    for table in tables(**vars(parser.parse_args())).values():
        print(markdown(table))


if __name__ == "__main__":
    main()
