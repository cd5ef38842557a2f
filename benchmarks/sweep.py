"""Every verb and every model, timed through the command and the library on small and large shops.

    python -m benchmarks.sweep DATA_FOLDER [--sizes 10 1000 30000] [--verbs ...] [--models ...] [--no-cold]

Times are CPU seconds. "cold" is the command with empty compilation caches, and "command" the same with full
ones. "library" is a further call in that process, which writes no files. Compiling costs the same at any
size, so only the smallest shop is run cold. The largest is run once. Verbs use the default model, and
models the `forecast` verb.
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
from benchmarks.pages import markdown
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

_COMMAND_THEN_CALL = """
import contextlib, io, json, sys, time, shelfcast.cli
options = json.loads(sys.argv.pop())
try:
    with contextlib.redirect_stdout(io.StringIO()):
        shelfcast.cli.main()
except SystemExit as end:
    if end.code:
        raise
command = time.process_time()
getattr(shelfcast, sys.argv[1])(**options).to_frame()
print(json.dumps({"command": command, "library": time.process_time() - command}))
"""


def tables(
    data: Path,
    sizes: Sequence[int] = SIZES,
    verbs: Sequence[str] = tuple(VERBS),
    models: Sequence[str] = tuple(MODELS),
    cold: bool = True,
) -> dict[str, pl.DataFrame]:
    jobs = {("verb", verb): (verb, VERBS[verb]) for verb in verbs}
    jobs |= {("model", model): ("forecast", _FILES | {"model": model}) for model in models}
    rows = {job: {job[0]: f"`{job[1]}`"} for job in jobs}
    for size in sorted(sizes):
        with tempfile.TemporaryDirectory() as name:
            write_chain(data, folder := Path(name), size)
            if "track" in verbs:
                _earlier_run(folder)
            for job, (verb, options) in jobs.items():
                times = _times(verb, options, folder, size, cold)
                rows[job] |= {f"{size:,}: {way}": f"{seconds:.1f}" for way, seconds in times.items()}
                print(json.dumps(rows[job]), file=sys.stderr)
    found = {kind: [row for job, row in rows.items() if job[0] == kind] for kind in ("verb", "model")}
    return {f"{kind}s": pl.DataFrame(each) for kind, each in found.items() if each}


def _times(verb: str, options: dict[str, str], folder: Path, size: int, cold: bool) -> dict[str, float]:
    argument, *named = options.items()
    words = [verb, argument[1], *(f"--{name}={value}" for name, value in named), "--out=out"]
    if size >= max(SIZES):
        return {"command": cost_of([*COMMAND, *words], folder).cpu_seconds}
    times, caches = {}, {}
    with tempfile.TemporaryDirectory() as cache:
        if cold and size <= min(SIZES):
            caches = {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}
            times["cold"] = cost_of([*COMMAND, *words], folder, caches).cpu_seconds
        both = [sys.executable, "-c", _COMMAND_THEN_CALL, *words, json.dumps(options)]
        return times | json.loads(cost_of(both, folder, caches).output)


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
    parser.add_argument("--cold", action=argparse.BooleanOptionalAction, default=True)
    for table in tables(**vars(parser.parse_args())).values():
        print(markdown(table))


if __name__ == "__main__":
    main()
